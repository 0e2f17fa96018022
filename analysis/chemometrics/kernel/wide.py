"""The wide route, for subsets with more columns than rows: one product with the n × n kernel X X' for each component.

Neighbouring subsets pay once for the columns that they share, so nested subsets cost little more than their components.
"""

import math

import numpy as np

from .components import held_out_squares, new_lanes, orthogonalise, regress, score_length, start
from .products import GRAM_BLOCK, LANES, add_gram, dot, find_true, mirror, set_lane_products
from .simd import WIDTH, Floats, Indices, Masks, aligned_zeros, entry_point

# Subsets are the leaves of a binary tree this deep, and each node holds the kernel of the columns common to its leaves.
DEPTH = 6
BATCH = 2**DEPTH


def added_columns(masks: Masks) -> Masks:
    """(level, node, column): what each node of the tree adds to its parent. Level 0 holds up to `BATCH` subsets."""
    added = np.zeros((DEPTH + 1, *masks.shape), bool)
    common = masks
    for level in range(DEPTH):
        parents = common[::2].copy()
        parents[: len(common) // 2] &= common[1::2]
        added[level, : len(common)] = common > parents.repeat(2, axis=0)[: len(common)]
        common = parents
    added[DEPTH, 0] = common[0]
    return added


def wide_press(
    columns: Floats, y: Floats, masks: Masks, training: Masks, n_components: int, worst_condition: float
) -> Floats:
    """(subset, component): squared held-out errors summed over the rows of `training`; NaN where ill-conditioned."""
    width = len(y)
    press = np.zeros((len(masks), n_components))
    kernels = aligned_zeros(DEPTH + 2, width + LANES, width)
    block = aligned_zeros(GRAM_BLOCK, width + WIDTH)
    counting = np.arange(max(width, GRAM_BLOCK))
    _fit(columns, y, added_columns(masks), training, worst_condition, kernels, block, counting, press)
    return press


@entry_point
def _fit(
    columns: Floats,
    y: Floats,
    added: Masks,
    training: Masks,
    worst_condition: float,
    kernels: Floats,
    block: Floats,
    counting: Indices,
    press: Floats,
) -> None:
    n_subsets, n_components = press.shape
    n_folds, n_rows = training.shape
    lanes = new_lanes(n_components, len(y))
    found = np.empty(len(columns), np.intp)
    kernel = kernels[0]

    for subset in range(n_subsets):
        for level in range(DEPTH, -1, -1):
            if subset % (1 << level) == 0:
                count = find_true(added[level, subset >> level], found)
                add_gram(kernels[level], kernels[level + 1], columns, found[:count], block, counting)
        mirror(kernel)
        trace = 0.0
        for row in range(n_rows):
            trace += kernel[row, row]

        for first_fold in range(0, n_folds, LANES):
            n_lanes = min(LANES, n_folds - first_fold)
            for lane in range(n_lanes):
                start(lanes, lane, y, training[first_fold + lane])
            for component in range(1, n_components + 1):
                set_lane_products(lanes.scores[component], lanes.residuals, kernel, counting[:n_rows], len(y))
                orthogonalise(lanes, component, n_lanes)
                for lane in range(n_lanes):
                    length, residuals = score_length(lanes, lane, component), lanes.residuals[lane]
                    is_accurate = length * worst_condition > trace * math.sqrt(dot(residuals, residuals))
                    regress(lanes, lane, component, length)
                    press[subset, component - 1] += held_out_squares(lanes, lane) if is_accurate else np.nan
