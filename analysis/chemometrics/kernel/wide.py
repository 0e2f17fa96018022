"""The wide route, for subsets with more columns than rows: one product with the n × n kernel X X' for each component.

The kernels of a few subsets come from one running sum over their columns: each subset notes the sum where a stretch of
its own columns begins and ends. In Gray-code order those stretches are few, so that a column is multiplied once for
the whole team rather than once for each subset. Columns common to a batch, as in nested subsets, are summed first.
"""

import math
from typing import NamedTuple

import numpy as np

from .components import held_out_squares, new_lanes, orthogonalise, regress, score_length, start
from .products import LANES, clear, cross_products, dot, set_lane_products
from .simd import (
    WIDTH,
    Floats,
    Indices,
    Masks,
    aligned_zeros,
    entry_point,
    helper,
    load,
    multiply_add,
    spread,
    spread_from,
    store,
)

# Subsets that share a running sum. Each further one doubles the number of stretches.
TEAM = 6
BATCH = 10 * TEAM
# Rows of a kernel that are summed in registers at once.
TILE = 4


class _Work(NamedTuple):
    ranks: Indices  # (column): the place of its pattern of subsets in the Gray code; 0 if the team does not need it
    starts: Indices  # (rank)
    order: Indices  # the columns needed, by rank
    panels: Floats  # (row // WIDTH, place in `order` · WIDTH + row % WIDTH): X, laid out to be read straight through
    marks: Indices  # (mark, 3): a place in `order`, a subset, and -1 or 1 as its stretch begins or ends there
    tiles: Floats  # (subset, TILE · WIDTH)
    kernels: Floats  # (subset, row, row)
    counting: Indices  # 0, 1, 2 and so on, for the rows


def wide_press(
    columns: Floats, y: Floats, masks: Masks, training: Masks, n_components: int, worst_condition: float
) -> Floats:
    """(subset, component): squared held-out errors summed over the rows of `training`; NaN where ill-conditioned."""
    is_common = masks.all(axis=0)
    is_varying = masks.any(axis=0) > is_common
    common, varying = cross_products(columns[is_common]), np.flatnonzero(is_varying)
    masks, width = masks.take(varying, axis=1), len(y)
    work = _Work(
        ranks=np.zeros(len(varying), np.intp),
        starts=np.zeros(2**TEAM + 1, np.intp),
        order=np.zeros(len(varying), np.intp),
        panels=aligned_zeros(width // WIDTH, len(varying) * WIDTH),
        marks=np.zeros((2**TEAM, 3), np.intp),
        tiles=aligned_zeros(TEAM, TILE * WIDTH),
        kernels=aligned_zeros(min(TEAM, len(masks)), width, width),
        counting=np.arange(training.shape[1]),
    )
    press = np.zeros((len(masks), n_components))
    _fit(columns, y, varying, masks, training, common, float(common.trace()), worst_condition, work, press)
    return press


@entry_point
def _fit(
    columns: Floats,
    y: Floats,
    varying: Indices,
    masks: Masks,
    training: Masks,
    common: Floats,
    common_squares: float,
    worst_condition: float,
    work: _Work,
    press: Floats,
) -> None:
    n_subsets, n_components = press.shape
    lanes = new_lanes(n_components, len(y))
    floor = 0.0

    for subset in range(n_subsets):
        if subset % TEAM == 0:
            team = masks[subset : subset + TEAM]
            order = work.order[: _sort(team, work.ranks, work.starts, work.order)]
            # The running sum rounds in proportion to the columns of the whole team.
            floor = (common_squares + _pack(work.panels, columns, varying, order)) / worst_condition
            marks = work.marks[: _mark(team, order, work.marks)]
            _sum_kernels(work.kernels[: len(team)], common, work.panels, marks, work.tiles)
        kernel = work.kernels[subset % TEAM]
        _mirror(kernel)

        for first_fold in range(0, len(training), LANES):
            n_lanes = min(LANES, len(training) - first_fold)
            for lane in range(n_lanes):
                start(lanes, lane, y, training[first_fold + lane])
            for component in range(1, n_components + 1):
                set_lane_products(lanes.scores[component], lanes.residuals, n_lanes, kernel, work.counting, len(y))
                orthogonalise(lanes, component, n_lanes)
                for lane in range(n_lanes):
                    length, residuals = score_length(lanes, lane, component), lanes.residuals[lane]
                    is_accurate = length > floor * math.sqrt(dot(residuals, residuals))
                    regress(lanes, lane, component, length)
                    press[subset, component - 1] += held_out_squares(lanes, lane) if is_accurate else np.nan


@helper
def _sort(team: Masks, ranks: Indices, starts: Indices, order: Indices) -> int:
    """Fill `order` by counting the ranks, and return the number of columns in it."""
    for rank in range(len(starts)):
        starts[rank] = 0
    for column in range(len(ranks)):
        rank = 0
        for subset in range(len(team)):
            rank = 2 * rank + ((rank & 1) ^ team[subset, column])
        ranks[column] = rank
        starts[rank + 1] += rank > 0
    for rank in range(1, len(starts)):
        starts[rank] += starts[rank - 1]
    for column in range(len(ranks)):
        rank = ranks[column]
        if rank:
            order[starts[rank]] = column
            starts[rank] += 1
    return starts[-1]


@helper
def _pack(panels: Floats, columns: Floats, varying: Indices, order: Indices) -> float:
    """Copy the columns in order, and return their sum of squares."""
    squares = 0.0
    for place in range(len(order)):
        column = columns[varying[order[place]]]
        for panel in range(len(panels)):
            store(panels, (panel, place * WIDTH), load(column, panel * WIDTH))
        squares += dot(column, column)
    return squares


@helper
def _mark(team: Masks, order: Indices, marks: Indices) -> int:
    """Note where each stretch begins and ends, and return the number of marks. At place 0 the sum is still zero."""
    count = 0
    for place in range(1, len(order) + 1):
        for subset in range(len(team)):
            sign = team[subset, order[place - 1]] - (team[subset, order[place]] if place < len(order) else 0)
            if sign:
                marks[count, 0], marks[count, 1], marks[count, 2] = place, subset, sign
                count += 1
    return count


@helper
def _sum_kernels(kernels: Floats, common: Floats, panels: Floats, marks: Indices, tiles: Floats) -> None:
    """Fill each subset's kernel, on and above the diagonal."""
    for top in range(0, len(common), TILE):
        for left in range(top - top % WIDTH, len(common), WIDTH):
            for subset in range(len(kernels)):
                clear(tiles[subset])
            _sum_tiles(tiles, panels[top // WIDTH], top % WIDTH, panels[left // WIDTH], marks)
            for subset in range(len(kernels)):
                for row in range(TILE):
                    tile = load(tiles, (subset, row * WIDTH))
                    sums = multiply_add(spread(1.0), tile, load(common, (top + row, left)))
                    store(kernels, (subset, top + row, left), sums)


@helper
def _sum_tiles(tiles: Floats, down: Floats, offset: int, across: Floats, marks: Indices) -> None:
    s0 = s1 = s2 = s3 = spread(0.0)
    first = 0
    for mark in range(len(marks)):
        for place in range(first, marks[mark, 0]):
            x, at = load(across, place * WIDTH), place * WIDTH + offset
            s0 = multiply_add(spread_from(down, at), x, s0)
            s1 = multiply_add(spread_from(down, at + 1), x, s1)
            s2 = multiply_add(spread_from(down, at + 2), x, s2)
            s3 = multiply_add(spread_from(down, at + 3), x, s3)
        first, subset, sign = marks[mark, 0], marks[mark, 1], spread(float(marks[mark, 2]))
        store(tiles, (subset, 0), multiply_add(sign, s0, load(tiles, (subset, 0))))
        store(tiles, (subset, WIDTH), multiply_add(sign, s1, load(tiles, (subset, WIDTH))))
        store(tiles, (subset, 2 * WIDTH), multiply_add(sign, s2, load(tiles, (subset, 2 * WIDTH))))
        store(tiles, (subset, 3 * WIDTH), multiply_add(sign, s3, load(tiles, (subset, 3 * WIDTH))))


@helper
def _mirror(matrix: Floats) -> None:
    """Copy the upper triangle onto the lower."""
    for left in range(0, len(matrix), WIDTH):
        for i in range(left + WIDTH, len(matrix)):
            for j in range(WIDTH):
                matrix[i, left + j] = matrix[left + j, i]
