"""One test set for several properties, of which each may lack some specimens. Needs no database."""

from collections.abc import Sequence

import numpy as np

from analysis.recipes.holdout import LEAST_SPECIMENS, Training
from analysis.recipes.joining import merged
from analysis.recipes.samples import Task

# One for an outer fold, one for an inner fold, and one to learn from.
UNITS_THAT_STAY = 3


def shared_test_specimens(sets: Sequence[Training], share: float, seed: int) -> set[int]:
    """About `share` of the units of every property and of every class. No unit of any set is cut.

    Units come up in random order, and each is taken if that brings the shares nearer. No measured value plays a part.
    """
    specimens = np.concatenate([each.samples.specimens for each in sets])
    units, strata = [], []
    least: list[int] = []
    for at, each in enumerate(sets):
        samples = each.samples
        own = np.unique(samples.units_at(each.level), return_inverse=True)[1]
        units.append(own + at * len(specimens))
        if samples.task is Task.SPECIES:
            names, classes = np.unique(np.asarray(samples.y), return_inverse=True)
            strata.append(len(least) + classes)
            least += [UNITS_THAT_STAY] * len(names)
        else:
            strata.append(np.full(len(samples), len(least)))
            # Enough units to hold the specimens that a fit needs, even if they are the smallest.
            sizes = np.sort(np.bincount(np.unique(np.column_stack([own, samples.specimens]), axis=0)[:, 0]))
            least.append(max(UNITS_THAT_STAY, int(np.searchsorted(sizes.cumsum(), LEAST_SPECIMENS)) + 1))
    unit, stratum = np.unique(np.concatenate(units), return_inverse=True)[1], np.concatenate(strata)
    whole = np.unique(merged(unit, specimens), return_inverse=True)[1]

    counts = np.zeros((whole.max() + 1, len(least)))
    np.add.at(counts, tuple(np.unique(np.column_stack([whole, stratum, unit]), axis=0).T[:2]), 1)
    sizes, taken, chosen = counts.sum(axis=0), np.zeros(len(least)), []
    spare = np.maximum(sizes - least, 0)

    def distance(held: np.ndarray) -> float:
        return float(np.sum((held - np.minimum(share * sizes, spare)) ** 2 / sizes))

    for candidate in np.random.default_rng(seed).permutation(len(counts)).tolist():
        if np.all((more := taken + counts[candidate]) <= spare) and distance(more) < distance(taken):
            taken = more
            chosen.append(candidate)
    return set(specimens[np.isin(whole, chosen)].tolist())
