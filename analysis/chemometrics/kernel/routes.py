"""Which route fits a subset fastest.

Costs count multiply-adds, with other work converted at rates measured on AVX2. They depend on shapes alone, so the
same call takes the same routes, and gives the same bits, on any number of threads.
"""

from enum import IntEnum
from itertools import pairwise

import numpy as np

from .direct import ALONE_COST
from .narrow import extends_previous
from .products import LANES
from .simd import Floats, Indices, Masks
from .wide import BATCH, TEAM

# One task of a thread: a few milliseconds, which dwarfs the cost of handing it over.
TASK_COST = 6e7
# Bounds on memory: 400 MB for X'X of all folds, and 150 MB for the kernels of one thread.
MOST_GRAM_CELLS = 5e7
MOST_WIDE_ROWS = 1500


class Route(IntEnum):
    DIRECT = 0
    WIDE = 1
    NARROW = 2


def cheapest(masks: Masks, sizes: Indices, n_rows: int, n_folds: int, n_components: int) -> Indices:
    """A `Route` for each subset. One fold means a fit to all rows, for its coefficients."""
    routes = np.full(len(masks), Route.DIRECT)
    if n_folds == 1:
        costs = ALONE_COST * direct_cost(sizes, n_rows, n_components)
    else:
        costs = n_folds * direct_cost(sizes, n_rows, n_components)
        if n_rows <= min(MOST_WIDE_ROWS, 2 * sizes.max(initial=0)) and len(masks) > 1:
            wide_costs = _wide_cost(masks, sizes, n_rows, n_folds, n_components)
            routes[wide_costs < costs] = Route.WIDE
            costs = np.minimum(costs, wide_costs)

    savings = costs - narrow_cost(masks, sizes, n_rows, n_folds, n_components)
    is_narrow = savings > 0
    cells = n_folds * np.count_nonzero(masks[is_narrow].any(axis=0)) ** 2
    if cells <= MOST_GRAM_CELLS and savings[is_narrow].sum() > cells * (0.8 * n_rows / n_folds + 150) + n_folds * 5e6:
        routes[is_narrow] = Route.NARROW
    return routes


def is_worth_rotating(masks: Masks, n_models: int, n_rows: int, n_components: int) -> bool:
    """Whether models that use all the columns repay a QR factorisation, which leaves as many columns as rows."""
    n_columns = masks.shape[1]
    savings = n_models * (2.3 * n_components * (n_columns - n_rows) - n_columns)
    return savings > 8 * n_columns * n_rows and len(masks) == 1 and bool(masks.all())


def direct_cost(sizes: Indices, n_rows: int, n_components: int) -> Floats:
    """Of one model, not of all folds."""
    return n_components * n_rows * (2.3 * sizes + 3.0 * n_components + 12)


def narrow_cost(masks: Masks, sizes: Indices, n_rows: int, n_folds: int, n_components: int) -> Floats:
    per_cell = (20.0 + 4 * n_components) / np.where(extends_previous(masks), 3, 1)
    solving = sizes**2 * per_cell + n_components * (n_components + 10) * (3 * sizes + 100)
    return n_folds * solving + (n_folds > 1) * n_rows * n_components * sizes


def _wide_cost(masks: Masks, sizes: Indices, n_rows: int, n_folds: int, n_components: int) -> Floats:
    changed = np.count_nonzero(masks != np.roll(masks, 1, axis=0), axis=1)
    added = np.minimum(np.minimum(sizes, 1.5 * masks.shape[1] / TEAM), 8 * changed) + sizes / BATCH
    n_lanes = n_folds + -n_folds % LANES
    products = n_rows**2 * (0.6 * added + 1.1 * n_lanes * n_components + 20)
    return products + n_folds * direct_cost(np.zeros_like(sizes), n_rows, n_components)


def tasks(costs: Floats, multiple: int = 1) -> list[slice]:
    """Consecutive slices of about `TASK_COST` each, cut at multiples of `multiple`."""
    task_of_item = np.cumsum(costs)[::multiple] // TASK_COST
    cuts = [0, *((np.flatnonzero(np.diff(task_of_item)) + 1) * multiple), len(costs)]
    return [slice(start, stop) for start, stop in pairwise(cuts)]
