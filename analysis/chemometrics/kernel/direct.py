"""The direct route: two products with X for each component. It takes any model and is as accurate as NIPALS."""

import math

import numpy as np

from .components import held_out_squares, new_lanes, orthogonalise, regress, score_length, start
from .products import LANES, add_product, clear, dot, set_dots, set_scaled, set_sum, set_weighted
from .simd import WIDTH, Floats, Indices, Masks, entry_point, helper, load, multiply_add, spread, store, total

# Columns that stay in the cache between the two products.
COLUMN_BLOCK = 32
# What a column costs a model that is multiplied alone, against one of `LANES` side by side.
ALONE_COST = 1.4
# A model is complete once X'f has fallen to this share of its first length.
CONVERGED = 1e-12
# A product below this share of its factors' lengths is rounding error: the rank of X is used up.
ROUNDING = 1e-15


@helper
def _multiply(
    scores: Floats, weights: Floats, residuals: Floats, columns: Floats, used: Indices, included: Floats
) -> None:
    """weights = residuals @ X, zero outside each lane's own columns; scores = weights @ X.T"""
    for lane in range(LANES):
        clear(scores[lane])
    for first in range(0, len(used), COLUMN_BLOCK):
        block = used[first : first + COLUMN_BLOCK]
        set_dots(weights[:, first:], residuals, columns, block)
        for lane in range(LANES):
            set_weighted(weights[lane, first : first + len(block)], included[lane, first:], weights[lane, first:])
        add_product(scores, weights, first, columns, block, scores.shape[1])


@helper
def _multiply_alone(
    scores: Floats, weights: Floats, residuals: Floats, columns: Floats, used: Indices, own: Indices
) -> None:
    """The same sums in the same order for one model, which then pays only for its `own` places in `used`."""
    clear(scores)
    clear(weights)
    n_in_fours = len(own) - len(own) % 4
    for j in range(0, n_in_fours, 4):
        c0, c1, c2, c3 = used[own[j]], used[own[j + 1]], used[own[j + 2]], used[own[j + 3]]
        s0 = s1 = s2 = s3 = spread(0.0)
        for i in range(0, len(scores), WIDTH):
            residual = load(residuals, i)
            s0 = multiply_add(residual, load(columns, (c0, i)), s0)
            s1 = multiply_add(residual, load(columns, (c1, i)), s1)
            s2 = multiply_add(residual, load(columns, (c2, i)), s2)
            s3 = multiply_add(residual, load(columns, (c3, i)), s3)
        w0, w1, w2, w3 = total(s0), total(s1), total(s2), total(s3)
        weights[own[j]], weights[own[j + 1]], weights[own[j + 2]], weights[own[j + 3]] = w0, w1, w2, w3
        for i in range(0, len(scores), WIDTH):
            sums = multiply_add(spread(w0), load(columns, (c0, i)), load(scores, i))
            sums = multiply_add(spread(w1), load(columns, (c1, i)), sums)
            sums = multiply_add(spread(w2), load(columns, (c2, i)), sums)
            store(scores, i, multiply_add(spread(w3), load(columns, (c3, i)), sums))
    for j in range(n_in_fours, len(own)):
        weights[own[j]] = dot(residuals, columns[used[own[j]]])
        set_sum(scores, scores, weights[own[j]], columns[used[own[j]]])


@helper
def _gather(masks: Masks, subsets: Indices, used: Indices, included: Floats) -> int:
    """List the columns that any of the subsets uses, flag each lane's own, and return their number."""
    count = 0
    is_shared = subsets[0] == subsets[-1]
    for lane in range(LANES):
        clear(included[lane])
    for column in range(masks.shape[1]):
        is_used = masks[subsets[0], column]
        if not is_shared:
            for subset in subsets:
                is_used |= masks[subset, column]
        if is_used:
            for lane in range(len(subsets)):
                included[lane, count] = masks[subsets[lane], column]
            used[count] = column
            count += 1
    return count


@helper
def _finish_direction(
    directions: Floats, overlaps: Floats, lane: int, component: int, width: int, length: float
) -> None:
    """Do to the newest weights what was done to their scores, so that X maps the one onto the other."""
    newest = directions[component, lane, :width]
    for earlier in range(1, component):
        set_sum(newest, newest, -overlaps[lane, earlier], directions[earlier, lane])
    set_scaled(newest, 1 / length, newest)


@entry_point
def fit_directly(
    columns: Floats,
    column_squares: Floats,
    y: Floats,
    masks: Masks,
    training: Masks,
    subsets: Indices,
    row_sets: Indices,
    press: Floats,
    coefficients: Floats,
) -> None:
    """Fit model m to the columns `masks[subsets[m]]` and the rows `training[row_sets[m]]`; `subsets` is sorted.

    `press[m, a]` receives the squared errors of the other rows with a + 1 components. `coefficients[m, a]`, zero on
    entry, gains what component a adds to the coefficients; its last row collects all the remaining components. With
    no rows, no coefficients are computed.
    """
    n_components, depth = press.shape[1], coefficients.shape[1]
    lanes = new_lanes(n_components, len(y))
    indices = np.empty((LANES + 2, len(columns) + LANES), np.intp)
    used, sizes, own = indices[0], indices[1], indices[2:]
    included = np.zeros((LANES, len(columns) + -len(columns) % WIDTH))
    directions = np.zeros((n_components + 1 if depth else 1, LANES, included.shape[1]))
    limits = np.zeros((3, LANES))
    most, noise, converged = limits[0], limits[1], limits[2]

    for first in range(0, len(subsets), LANES):
        n_lanes = min(LANES, len(subsets) - first)
        count = _gather(masks, subsets[first : first + n_lanes], used, included)
        width = count + -count % WIDTH
        n_needed = 0
        for lane in range(n_lanes):
            size, squares = 0, 0.0
            for j in range(count):
                own[lane, size] = j
                size += included[lane, j] > 0
                squares += included[lane, j] * column_squares[used[j]]
            sizes[lane] = size
            n_needed += size
            most[lane] = min(size, start(lanes, lane, y, training[row_sets[first + lane]]) - 1)
            noise[lane] = ROUNDING * math.sqrt(squares)
            converged[lane] = noise[lane] * math.sqrt(dot(y, y))

        is_active = True
        for component in range(1, n_components + 1):
            weights = directions[component if depth else 0]
            scores = lanes.scores[component]
            if is_active and ALONE_COST * n_needed < LANES * count:
                for lane in range(n_lanes):
                    places = own[lane, : sizes[lane]]
                    _multiply_alone(scores[lane], weights[lane, :width], lanes.residuals[lane], columns, used, places)
            elif is_active:
                _multiply(scores, weights, lanes.residuals, columns, used[:count], included)
            if is_active:
                orthogonalise(lanes, component, n_lanes)
            is_active = False
            for lane in range(n_lanes):
                direction = weights[lane, :width]
                covariance, length = math.sqrt(dot(direction, direction)), score_length(lanes, lane, component)
                if component == 1:
                    converged[lane] = max(converged[lane], CONVERGED * covariance)
                if component > most[lane] or covariance <= converged[lane] or length <= noise[lane] * covariance:
                    most[lane] = 0
                else:
                    is_active = True
                    slope = regress(lanes, lane, component, length)
                    if depth:
                        _finish_direction(directions, lanes.overlaps, lane, component, width, length)
                        row = coefficients[first + lane, min(component, depth) - 1]
                        for j in range(count):
                            row[used[j]] += slope * direction[j]
                press[first + lane, component - 1] = held_out_squares(lanes, lane)
