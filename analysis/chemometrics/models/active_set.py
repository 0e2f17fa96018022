"""The dual problem of support vector machines, solved exactly for a whole ladder of C.

    minimise ½β'Kβ - y'β + ε·Σ|β|   subject to   Σβ = 0  and  C·lower ≤ β ≤ C·upper

Spectra are so collinear that K is nearly singular, and at large C the pairwise steps of LIBSVM need millions of
iterations. An active-set method does not mind: it keeps a Cholesky factor of K on the free coefficients, takes Newton
steps on them, and starts each C from the solution for the one before.
"""

import numpy as np
from numba import njit

# Added to the diagonal of K, so that duplicate spectra leave the factor regular.
_JITTER = 1e-10
# The largest violation of optimality that is accepted, in the units of y. LIBSVM's default is 1e-3.
_TOLERANCE = 1e-6
# Coefficients freed between two passes over all the residuals, which are the costliest part.
_FREED_AT_ONCE = 4

_compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})


@_compiled
def solve_ladder(
    K: np.ndarray, y: np.ndarray, lower: np.ndarray, upper: np.ndarray, epsilon: float, ladder: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """β as (C, row) and the intercepts, for ascending values of C. Each of `lower` is 0 or -1, of `upper` 0 or 1."""
    n = len(y)
    coefficients, intercepts = np.empty((len(ladder), n)), np.empty(len(ladder))
    # `beta` is in units of C, so moving up the ladder scales the solution and keeps it feasible.
    beta, settled, kernel_sums = np.zeros(n), np.zeros(n), np.zeros(n)
    # The sign of the interval in which a free coefficient moves; 0 for one that rests at a bound or at zero.
    side = np.zeros(n)
    factor, free, size = np.empty((n, n)), np.empty(n, np.intp), 0
    wanted, step, ones, gains = np.empty(n), np.empty(n), np.empty(n), np.empty(n)

    for rung, C in enumerate(ladder):
        residuals = y - C * kernel_sums
        intercept = 0.0
        for _round in range(50 * n + 100):
            for k in range(size):
                wanted[k] = residuals[free[k]] - epsilon * side[free[k]]
            while size:
                intercept = _newton_step(factor, size, wanted, ones, step)
                length, blocker = _longest_move(beta, side, free, size, step, C)
                for k in range(size):
                    beta[free[k]] += length * step[k] / C
                    wanted[k] -= length * (wanted[k] - intercept)
                if blocker < 0:
                    break
                beta[free[blocker]], side[free[blocker]] = np.rint(beta[free[blocker]]), 0.0
                _remove(factor, free, wanted, size, blocker)
                size -= 1

            moved = 0.0
            for i in range(n):
                if beta[i] != settled[i]:
                    moved += C * abs(beta[i] - settled[i])
                    _add_multiple(kernel_sums, K[i], beta[i] - settled[i])
                    kernel_sums[i] += _JITTER * (beta[i] - settled[i])
                    settled[i] = beta[i]
            for i in range(n):
                residuals[i] = y[i] - C * kernel_sums[i]

            before = size
            _gains(gains, residuals, intercept, beta, side, lower, upper, epsilon)
            # Several freed together can block each other for ever; one alone cannot.
            for _freed in range(_FREED_AT_ONCE if moved > _TOLERANCE else 1):
                i = int(np.abs(gains).argmax())
                if abs(gains[i]) <= _TOLERANCE:
                    break
                side[i] = np.sign(beta[i] if beta[i] else gains[i])
                gains[i] = 0.0
                _append(factor, free, size, K, i, step)
                size += 1
            if size == before:
                break
        else:
            raise ArithmeticError("The support vector solver did not converge.")
        coefficients[rung] = C * beta
        intercepts[rung] = _central_intercept(intercept, residuals, beta, lower, upper, epsilon)
    return coefficients, intercepts


@_compiled
def _add_multiple(total: np.ndarray, vector: np.ndarray, multiple: float) -> None:
    for j in range(len(total)):
        total[j] += multiple * vector[j]


@_compiled
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for j in range(len(left)):
        total += left[j] * right[j]
    return total


@_compiled
def _solve_transposed(factor: np.ndarray, size: int, vector: np.ndarray) -> None:
    for k in range(size):
        vector[k] /= factor[k, k]
        _add_multiple(vector[k + 1 : size], factor[k, k + 1 : size], -vector[k])


@_compiled
def _newton_step(factor: np.ndarray, size: int, wanted: np.ndarray, ones: np.ndarray, step: np.ndarray) -> float:
    """Solve K·step + intercept = wanted and Σ step = 0 on the free coefficients, where K = factor'·factor."""
    if size == 1:
        step[0] = 0.0
        return wanted[0]
    for k in range(size):
        step[k], ones[k] = wanted[k] - wanted[0], 1.0
    _solve_transposed(factor, size, step)
    _solve_transposed(factor, size, ones)
    shift = _dot(ones[:size], step) / _dot(ones[:size], ones)
    for k in range(size - 1, -1, -1):
        step[k] = (step[k] - shift * ones[k] - _dot(factor[k, k + 1 : size], step[k + 1 : size])) / factor[k, k]
    return wanted[0] + shift


@_compiled
def _longest_move(
    beta: np.ndarray, side: np.ndarray, free: np.ndarray, size: int, step: np.ndarray, C: float
) -> tuple[float, int]:
    """The share of the step that keeps every coefficient in its interval, and which one ends it (-1 if none does)."""
    length, blocker = 1.0, -1
    for k in range(size):
        i = free[k]
        room = C * max(1.0 - side[i] * beta[i] if side[i] * step[k] > 0 else side[i] * beta[i], 0.0)
        if room < length * abs(step[k]):
            length, blocker = room / abs(step[k]), k
    return length, blocker


@_compiled
def _gains(
    gains: np.ndarray,
    residuals: np.ndarray,
    intercept: float,
    beta: np.ndarray,
    side: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    epsilon: float,
) -> None:
    """How steeply the objective falls when a resting coefficient moves: positive for up, negative for down."""
    for i in range(len(gains)):
        up = residuals[i] - intercept - (epsilon if beta[i] >= 0 else -epsilon)
        down = residuals[i] - intercept - (epsilon if beta[i] > 0 else -epsilon)
        gain = max(up, 0.0) * (beta[i] < upper[i]) + min(down, 0.0) * (beta[i] > lower[i])
        gains[i] = gain * (side[i] == 0)


@_compiled
def _central_intercept(
    intercept: float, residuals: np.ndarray, beta: np.ndarray, lower: np.ndarray, upper: np.ndarray, epsilon: float
) -> float:
    """With every coefficient at a bound or zero a range of intercepts is optimal. Take its middle, as LIBSVM does."""
    least, most = -np.inf, np.inf
    for i in range(len(beta)):
        at = np.rint(beta[i])
        if abs(beta[i] - at) > 1e-12:
            return intercept
        if at < upper[i]:
            least = max(least, residuals[i] - (epsilon if at >= 0 else -epsilon))
        if at > lower[i]:
            most = min(most, residuals[i] - (epsilon if at > 0 else -epsilon))
    return (least + most) / 2


@_compiled
def _append(factor: np.ndarray, free: np.ndarray, size: int, K: np.ndarray, row: int, column: np.ndarray) -> None:
    for k in range(size):
        column[k] = K[row, free[k]]
    _solve_transposed(factor, size, column)
    for k in range(size):
        factor[k, size] = column[k]
    factor[size, size] = np.sqrt(max(K[row, row] + _JITTER - _dot(column[:size], column), _JITTER))
    free[size] = row


@_compiled
def _remove(factor: np.ndarray, free: np.ndarray, wanted: np.ndarray, size: int, position: int) -> None:
    """Delete a column of the factor, and rotate pairs of rows to make it triangular again."""
    for k in range(size):
        row = factor[k, max(position, k - 1) : size]
        for j in range(len(row) - 1):
            row[j] = row[j + 1]
    for k in range(position, size - 1):
        free[k], wanted[k] = free[k + 1], wanted[k + 1]
        above, below = factor[k, k : size - 1], factor[k + 1, k : size - 1]
        length = np.sqrt(above[0] ** 2 + below[0] ** 2)
        cosine, sine = above[0] / length, below[0] / length
        for j in range(len(above)):
            above[j], below[j] = cosine * above[j] + sine * below[j], cosine * below[j] - sine * above[j]
