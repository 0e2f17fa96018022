"""Where pieces lie in the stem: classes of position, and the share of a disc that each piece stands for."""

import math

import numpy as np

MOST_CLASSES = 20


def class_width(positions: np.ndarray, most: int = MOST_CLASSES) -> float:
    """0 where there are few enough positions to keep each, and otherwise a round width. NaN is no position."""
    distinct = np.unique(positions[~np.isnan(positions)])
    if len(distinct) <= most:
        return 0.0
    least = np.ptp(distinct) / (most - 1)
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10) if step * power >= least)


def class_centres(positions: np.ndarray, width: float) -> np.ndarray:
    """A class includes its lower edge, also where division leaves 0.3 / 0.1 a little short of 3."""
    return ((np.floor(np.round(positions / width, 9)) + 0.5) * width).round(12) if width else positions


def area_shares(distances: np.ndarray, discs: np.ndarray) -> np.ndarray:
    """Each piece's share of its disc's area, from the distances of the pieces' centres from the pith.

    A piece stands for the ring that reaches halfway to its neighbours, and as far again at either end, but not past the
    pith. Pieces at one distance, on either side of the pith, share their ring.
    """
    if not len(distances):
        return np.zeros(0)
    order = np.lexsort((np.abs(distances), discs))
    radius, disc = np.abs(distances)[order], discs[order]
    is_new = np.r_[True, (np.diff(radius) != 0) | (np.diff(disc) != 0)]
    ring, radius, disc = np.cumsum(is_new) - 1, radius[is_new], disc[is_new]
    half_gaps = np.where(np.diff(disc) == 0, np.diff(radius) / 2, np.nan)
    inwards, outwards = np.r_[np.nan, half_gaps], np.r_[half_gaps, np.nan]
    inner = np.maximum(radius - np.where(np.isnan(inwards), outwards, inwards), 0)
    outer = radius + np.where(np.isnan(outwards), inwards, outwards)
    # A disc's only ring is all of it.
    area = np.nan_to_num(outer**2 - inner**2, nan=1.0)
    disc = np.unique(disc, return_inverse=True)[1]
    shares = np.empty(len(order))
    shares[order] = (area / np.bincount(disc, area)[disc] / np.bincount(ring))[ring]
    return shares
