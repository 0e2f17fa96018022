"""Training of a network with one layer of tanh units and linear outputs, compiled whole so that threads can share out
many small networks. Data is float32 with one sample a column; the optimiser works in float64.

A network is one vector: the (hidden, inputs + 1) weights of the first layer, then the (outputs, hidden + 1) of the
second. The last weight of each row is its bias, which meets a constant 1.
"""

import numpy as np
from numba import njit

_MEMORY = 10
_GRADIENT_TOLERANCE = 1e-5
_SUFFICIENT_DECREASE = 1e-4
_MOST_HALVINGS = 20

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "nnan"})


@_compiled
def train(
    inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, hidden: int, penalty: float, max_iter: int
) -> tuple[np.ndarray, int]:
    """L-BFGS from `weights`: the trained weights, and the iterations used. The last row of `inputs` is ones.

    The loss is (Σ error² + penalty · Σ weight²) / 2n, without the biases in the second sum.
    """
    size, samples = len(weights), inputs.shape[1]
    work = (
        np.empty(size, np.float32),
        np.empty(size, np.float32),
        np.ones((hidden + 1, samples), np.float32),
        np.empty((hidden + 1, samples), np.float32),
        np.empty(targets.shape, np.float32),
    )
    weights, gradient = weights.copy(), np.empty(size)
    trial, trial_gradient, direction = np.empty(size), np.empty(size), np.empty(size, np.float32)
    moves, changes = np.empty((_MEMORY, size), np.float32), np.empty((_MEMORY, size), np.float32)
    curvatures, shares = np.empty(_MEMORY), np.empty(_MEMORY)
    loss = _loss_and_gradient(inputs, targets, weights, penalty, gradient, work)
    stored, scale = 0, 1 / max(np.sqrt(np.dot(gradient, gradient)), 1.0)

    for iteration in range(max_iter):
        steepest = 0.0
        for j in range(size):
            direction[j] = -gradient[j]
            steepest += abs(gradient[j]) > _GRADIENT_TOLERANCE
        if not steepest:
            return weights, iteration
        oldest = max(stored - _MEMORY, 0)
        for age in range(stored - 1, oldest - 1, -1):
            k = age % _MEMORY
            shares[k] = _dot(moves[k], direction) / curvatures[k]
            _add_multiple(direction, changes[k], -shares[k])
        direction *= np.float32(scale)
        for age in range(oldest, stored):
            k = age % _MEMORY
            _add_multiple(direction, moves[k], shares[k] - _dot(changes[k], direction) / curvatures[k])

        slope, length = 0.0, 1.0
        for j in range(size):
            slope += gradient[j] * direction[j]
        for _halving in range(_MOST_HALVINGS):
            for j in range(size):
                trial[j] = weights[j] + length * direction[j]
            trial_loss = _loss_and_gradient(inputs, targets, trial, penalty, trial_gradient, work)
            if trial_loss < loss + _SUFFICIENT_DECREASE * length * min(slope, 0.0):
                break
            length /= 2
        else:
            return weights, iteration

        curvature, change_squared = 0.0, 0.0
        for j in range(size):
            change = trial_gradient[j] - gradient[j]
            curvature += length * direction[j] * change
            change_squared += change * change
        if curvature > 1e-10 * change_squared:
            k = stored % _MEMORY
            for j in range(size):
                moves[k, j], changes[k, j] = length * direction[j], trial_gradient[j] - gradient[j]
            curvatures[k], scale = curvature, curvature / change_squared
            stored += 1
        else:
            # The loss bends down along this step, so the remembered curvature misleads: start afresh, more boldly.
            stored, scale = 0, 2 * scale
        weights, trial, gradient, trial_gradient, loss = trial, weights, trial_gradient, gradient, trial_loss
    return weights, max_iter


@_compiled
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = np.float32(0)
    for j in range(len(left)):
        total += left[j] * right[j]
    return float(total)


@_compiled
def _add_multiple(total: np.ndarray, vector: np.ndarray, multiple: float) -> None:
    factor = np.float32(multiple)
    for j in range(len(total)):
        total[j] += factor * vector[j]


@_compiled
def _loss_and_gradient(
    inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float, gradient: np.ndarray, work: tuple
) -> float:
    single, sums, activations, deltas, errors = work
    width, samples = inputs.shape
    hidden = len(activations) - 1
    cut = hidden * width
    for j in range(len(weights)):
        single[j] = weights[j]
    first, second = single[:cut].reshape(hidden, width), single[cut:].reshape(len(targets), hidden + 1)

    np.dot(first, inputs, activations[:hidden])
    _tanh(activations[:hidden].ravel())
    np.dot(second, activations, errors)
    loss = _subtract(errors.ravel(), targets.ravel())
    np.dot(errors, activations.T, sums[cut:].reshape(second.shape))
    np.dot(second.T, errors, deltas)
    _through_tanh(deltas.ravel(), activations.ravel())
    np.dot(deltas[:hidden], inputs.T, sums[:cut].reshape(first.shape))

    share = 1 / samples
    for j in range(len(weights)):
        gradient[j] = (sums[j] + penalty * weights[j]) * share
        loss += penalty * weights[j] * weights[j]
    for unit in range(hidden + len(targets)):
        bias = (unit + 1) * width - 1 if unit < hidden else cut + (unit - hidden + 1) * (hidden + 1) - 1
        gradient[bias] = sums[bias] * share
        loss -= penalty * weights[bias] * weights[bias]
    return loss * share / 2


@_compiled
def _tanh(values: np.ndarray) -> None:
    """To float32 precision and without a library call, so that it vectorises: Padé's (7, 6) tanh of half, doubled."""
    one = np.float32(1)
    for j in range(len(values)):
        x = min(max(values[j] * np.float32(0.5), np.float32(-4.9)), np.float32(4.9))
        square = x * x
        odd = x * (
            one + square * (np.float32(5 / 39) + square * (np.float32(2 / 715) + square * np.float32(1 / 135135)))
        )
        even = one + square * (np.float32(6 / 13) + square * (np.float32(10 / 429) + square * np.float32(4 / 19305)))
        values[j] = (odd + odd) * even / (odd * odd + even * even)


@_compiled
def _subtract(outputs: np.ndarray, targets: np.ndarray) -> float:
    """Turn the outputs into errors, and return their sum of squares."""
    total = 0.0
    for j in range(len(outputs)):
        outputs[j] -= targets[j]
        total += outputs[j] * outputs[j]
    return total


@_compiled
def _through_tanh(deltas: np.ndarray, activations: np.ndarray) -> None:
    for j in range(len(deltas)):
        deltas[j] *= np.float32(1) - activations[j] * activations[j]
