"""One PLS component for each of `LANES` models that share the rows of X, shared by the direct and the wide route.

X is never deflated. A component's scores are X X' times the training residuals, made orthogonal to the earlier scores
over the training rows. The same steps, applied to the held-out rows, turn those into predictions.
"""

import math
from typing import NamedTuple

import numpy as np

from .products import LANES, clear, dot, set_scaled, set_sum, weighted_dot
from .simd import WIDTH, Floats, Masks, allocating_helper, helper, load, multiply, multiply_add, spread, store, total


class Lanes(NamedTuple):
    training: Floats  # (lane, row): 1 for a training row, else 0
    errors: Floats  # (lane, row): y minus its prediction
    residuals: Floats  # (lane, row): the errors of the training rows, else 0
    scores: Floats  # (component, lane, row): unit length over the training rows; component 0 is the intercept
    overlaps: Floats  # (lane, component): how much of each earlier score was taken out of the newest


@allocating_helper
def new_lanes(n_components: int, width: int) -> Lanes:
    rows = np.zeros((n_components + 4, LANES, width))
    return Lanes(rows[0], rows[1], rows[2], rows[3:], np.zeros((LANES, n_components + 1)))


@helper
def start(lanes: Lanes, lane: int, y: Floats, is_training: Masks) -> int:
    """Fit the intercept, and return the number of training rows."""
    training, ones = lanes.training[lane], lanes.scores[0, lane]
    clear(training)
    clear(ones)
    for row in range(len(is_training)):
        training[row] = is_training[row]
        ones[row] = 1.0
    n_training = dot(training, ones)
    set_scaled(lanes.errors[lane], 1.0, y)
    regress(lanes, lane, 0, math.sqrt(n_training))
    return int(n_training)


@helper
def orthogonalise(lanes: Lanes, component: int, n_lanes: int) -> None:
    # Going through the lanes innermost lets the processor overlap their chains of dependent sums.
    newest = lanes.scores[component]
    for earlier in range(component):
        scores = lanes.scores[earlier]
        for lane in range(n_lanes):
            lanes.overlaps[lane, earlier] = weighted_dot(newest[lane], scores[lane], lanes.training[lane])
        for lane in range(n_lanes):
            set_sum(newest[lane], newest[lane], -lanes.overlaps[lane, earlier], scores[lane])


@helper
def score_length(lanes: Lanes, lane: int, component: int) -> float:
    scores = lanes.scores[component, lane]
    return math.sqrt(weighted_dot(scores, scores, lanes.training[lane]))


@helper
def regress(lanes: Lanes, lane: int, component: int, length: float) -> float:
    """Bring a score to unit length, take it out of the errors and return its regression coefficient."""
    scores, errors, training = lanes.scores[component, lane], lanes.errors[lane], lanes.training[lane]
    slope = weighted_dot(scores, errors, training) / length
    for i in range(0, len(scores), WIDTH):
        unit = multiply(spread(1 / length), load(scores, i))
        error = multiply_add(spread(-slope), unit, load(errors, i))
        store(scores, i, unit)
        store(errors, i, error)
        store(lanes.residuals, (lane, i), multiply(error, load(training, i)))
    return slope


@helper
def held_out_squares(lanes: Lanes, lane: int) -> float:
    sums = spread(0.0)
    for i in range(0, lanes.errors.shape[1], WIDTH):
        error = multiply_add(spread(-1.0), load(lanes.residuals, (lane, i)), load(lanes.errors, (lane, i)))
        sums = multiply_add(error, error, sums)
    return total(sums)
