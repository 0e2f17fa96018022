"""Means of groups, with 95 % intervals that count trees, and the part of a model's error that averaging leaves."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

# With fewer groups among a model's reference specimens, they say too little about any other group.
GROUPS_THAT_SPEAK_FOR_OTHERS = 5


@dataclass(frozen=True)
class Means:
    """One entry for each group. A mean needs one unit and an interval two; otherwise they are NaN."""

    mean: np.ndarray
    units: np.ndarray
    # The interval's two parts, as half-widths: from the scatter of the units, and from the models.
    scatter: np.ndarray
    shared: np.ndarray

    @property
    def half_width(self) -> np.ndarray:
        return np.hypot(self.scatter, self.shared)


def group_means(
    values: np.ndarray,
    groups: np.ndarray,
    trees: np.ndarray | None,
    shared: np.ndarray | float = 0.0,
    weights: np.ndarray | None = None,
    n_groups: int = 0,
) -> Means:
    """Pieces are averaged within each tree, by their `weights`, and the trees then count alike.

    `groups` are numbered from 0. Where each group is a tree, `trees` is None and the pieces are the units. `shared`
    is the half-width of the error that each piece shares with its group. It is averaged like the values, so it does
    not shrink with their number, and several models are taken to err alike.
    """
    shared, weights = np.broadcast_to(shared, values.shape), np.ones(len(values)) if weights is None else weights
    if trees is not None:
        unit, groups = _cells(groups, trees)
        values, shared = (_averages(each, unit, weights) for each in (values, shared))
        weights = np.ones(len(values))
    units = np.bincount(groups, minlength=n_groups)
    mean = _averages(values, groups, weights, n_groups)
    shares = weights / np.bincount(groups, weights)[groups]
    freedom = np.where(units > 1, units - 1, np.nan)
    variance = np.bincount(groups, (shares * (values - mean[groups])) ** 2, n_groups) * units / freedom
    return Means(mean, units, _student(freedom) * np.sqrt(variance), _averages(shared, groups, weights, n_groups))


@dataclass(frozen=True)
class SharedError:
    """95 % half-widths of a model's error in the mean of a group; infinite where its held-out errors cannot tell."""

    # For a group that gave some of the model's reference specimens, and for any other.
    of_known: float = np.inf
    of_other: float = np.inf


def shared_error(errors: np.ndarray, groups: np.ndarray, trees: np.ndarray, held_out_with: np.ndarray) -> SharedError:
    """Averages a model's held-out errors as its predictions will be averaged, and sees how much of them is left.

    Each error has its group's number, its tree, and the unit that it was held out with.
    """
    if (n_trees := len(np.unique(trees))) < 3:
        return SharedError()
    groups = np.unique(groups, return_inverse=True)[1]
    cell, group_of_cell = _cells(groups, trees)
    of_trees = _averages(errors, cell)
    of_groups, sizes = _averages(of_trees, group_of_cell), np.bincount(group_of_cell)
    # Fewer groups speak only for themselves, and this factor already reaches past the worst of them.
    observed = _student(max(len(sizes), GROUPS_THAT_SPEAK_FOR_OTHERS)) * np.sqrt(np.mean(of_groups**2))
    # A model is fitted to its groups' references, so it takes on their chance errors, and these cancel when held out.
    of_one_tree = _student(n_trees - 1) * np.sqrt(np.mean(of_trees**2))
    by_chance = of_one_tree * np.sqrt(np.mean(1 / sizes))
    half_width = float(np.hypot(max(observed, by_chance), of_one_tree / np.sqrt(n_trees)))
    were_whole = len(_cells(groups, held_out_with)[1]) == len(sizes)
    return SharedError(half_width, half_width if were_whole and len(sizes) >= GROUPS_THAT_SPEAK_FOR_OTHERS else np.inf)


def _student(freedom: np.ndarray | float) -> np.ndarray:
    """Thousands of groups have only a few sizes, and each quantile is slow."""
    distinct, at = np.unique(freedom, return_inverse=True)
    return stdtrit(distinct, 0.975)[at]


def _cells(groups: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers each pair of a group and a unit. Gives each piece's number, and each number's group."""
    count = max(len(units), 1)
    pairs, cell = np.unique(groups * count + np.unique(units, return_inverse=True)[1], return_inverse=True)
    return cell, pairs // count


def _averages(values: np.ndarray, at: np.ndarray, weights: np.ndarray | None = None, count: int = 0) -> np.ndarray:
    totals = np.bincount(at, weights, count)
    sums = np.bincount(at, values if weights is None else values * weights, count)
    return sums / np.where(totals > 0, totals, np.nan)
