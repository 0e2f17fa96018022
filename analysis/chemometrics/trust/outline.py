"""How far a spectrum's coarse outline lies from every one in a calibration, given how noisy the spectrum is.

On rough surfaces such as bark, scatter and a few noisy scans widen the other distances' limits until another material
fits inside them. A few broad bins average the noise away, and whitening them leaves scatter no more say than chemistry.
"""

import numpy as np

from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.folds import fold_of_row, splits

from .limits import held_out_limit

BINS = (8, 16)
N_FOLDS = 10
ROWS_PER_DIRECTION = 4
# Stray scans would otherwise make their own direction look usual.
TRIMMED = 0.05
# The share of a usual scan's squared distance that its noise is taken to add.
NOISE_SHARE = 0.5
FOURTH_DIFFERENCE = (1.0, -4.0, 6.0, -4.0, 1.0)
# Spectra kept in single precision, or as text, differ by this share of their size, so no limit is set below it.
RESOLUTION = 1e-6


def coarse_slopes(columns: int, bins: int, *, normalised: bool) -> op.Chain:
    means = op.bin_means(np.linspace(0, columns, bins, endpoint=False).astype(int), columns)
    return [means, _sliding((-1.0, 1.0), bins), *[op.Normalise(float(np.finfo(float).tiny))] * normalised]


def outline_distances(X: np.ndarray, group: np.ndarray, level: float) -> op.Chain:
    """Gives a column for each kind of outline, as a share of the limit that `level` of new spectra keep to in all."""
    noise, size = _noise(X), float(np.abs(X).max()) or 1.0
    leeway, folds = op.through(noise, X)[:, 0], list(splits(fold_of_row(X[:, 0], N_FOLDS, group)))
    chains, held_out = [], []
    for bins in BINS:
        for normalised in (False, True):
            outline = coarse_slopes(X.shape[1], bins, normalised=normalised)
            slopes, least = op.through(outline, X), RESOLUTION * (1 if normalised else size)
            found = np.empty(len(X))
            for kept, held in folds:
                found[held] = op.through(_to_nearest(slopes[kept], least, normalised), slopes[held])[:, 0]
            chains.append([*outline, *_to_nearest(slopes, least, normalised)])
            held_out.append(found / leeway)
    # Whitened distances are near 1, unless the spectra are copies of each other.
    usual = np.maximum(np.quantile(held_out, 0.75, axis=1), 0.1)
    limit = max(held_out_limit(np.max(held_out / usual[:, None], axis=0), group, level), 1.0)
    return [op.Branches([*chains, noise]), op.Ratio(), op.linear(np.diag(1 / (usual * limit)))]


def _sliding(weights: tuple[float, ...], columns: int) -> op.Band:
    outputs = columns - len(weights) + 1
    return op.Band(columns, np.arange(outputs), np.tile(weights, (outputs, 1)))


def _noise(X: np.ndarray) -> op.Chain:
    """Gives √(1 + share × (roughness / usual roughness)²): a noisy scan may lie further out than a clean one."""
    roughness = [_sliding(FOURTH_DIFFERENCE, X.shape[1]), op.Length()]
    usual = max(float(np.median(op.through(roughness, X))), RESOLUTION * float(np.abs(X).max())) or 1.0
    return [*roughness, op.linear(np.array([[NOISE_SHARE**0.5 / usual, 0]]), np.array([0, 1.0])), op.Length()]


def _to_nearest(slopes: np.ndarray, least: float, is_normalised: bool) -> op.Chain:
    kept = slopes
    for _round in range(3):
        centre = op.Scale(kept.mean(axis=0))
        variances, axes = np.linalg.eigh(centre(kept).T @ centre(kept) / len(kept))
        # Directions that few rows cannot measure, or that centring has emptied, count as the last one that they can.
        weakest = max(int(is_normalised), len(variances) - 1 - len(kept) // ROWS_PER_DIRECTION)
        floor = max(variances[weakest], 1e-8 * variances[-1], least**2)
        whiten = op.linear(axes / np.sqrt(np.maximum(variances, 0) + floor))
        scores = whiten(centre(slopes))
        lengths = np.vecdot(scores, scores)
        kept = slopes[lengths <= np.quantile(lengths, 1 - TRIMMED, method="higher")]
    return [centre, whiten, op.Nearest(scores)]
