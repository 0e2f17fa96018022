"""Linear maps in which each output point depends on a short run of input points: filters, resampling and PDS."""

import numpy as np
from numba import njit

# Fewer neighbouring windows than this do not fill the vector registers.
_SHORTEST_RUN = 16

_compiled = njit(cache=True, nogil=True, fastmath={"contract"})


def window_starts(centres: np.ndarray, width: int, columns: int) -> np.ndarray:
    """Where the window around each centre begins, once it is pushed inside the axis."""
    return np.clip(centres - width // 2, 0, columns - width)


def apply_band(X: np.ndarray, starts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Column j of the result is `X[:, starts[j] : starts[j] + width] @ weights[j]`."""
    outputs, width = weights.shape
    # The windows may come from a file, and compiled code checks no index.
    if starts.shape != (outputs,) or starts.min() < 0 or starts.max() > X.shape[1] - width:
        raise ValueError("A window lies outside the spectra.")
    result = np.zeros((len(X), outputs))
    edges = np.r_[0, np.flatnonzero(np.diff(starts) != 1) + 1, outputs]
    is_long = np.diff(edges) >= _SHORTEST_RUN
    runs = np.column_stack([edges[:-1][is_long], edges[1:][is_long]])
    others = np.flatnonzero(~is_long.repeat(np.diff(edges)))
    # One type of each argument, so that the code is compiled once.
    X = np.ascontiguousarray(X, np.float64).view()
    X.flags.writeable = False
    _add_windows(result, X, starts.astype(np.intp), np.array(weights.T, np.float64, order="C"), runs, others)
    return result


@_compiled
def _add_windows(
    result: np.ndarray, X: np.ndarray, starts: np.ndarray, taps: np.ndarray, runs: np.ndarray, others: np.ndarray
) -> None:
    """`taps` is (place in the window, output). In each of the `runs`, a window begins one point after the last."""
    width = len(taps)
    for row in range(len(X)):
        spectrum, sums = X[row], result[row]
        for j in others:
            total = 0.0
            for k in range(width):
                total += taps[k, j] * spectrum[starts[j] + k]
            sums[j] = total
        for run in range(len(runs)):
            first, stop = runs[run, 0], runs[run, 1]
            part = sums[first:stop]
            for k in range(0, width - 2, 3):
                points, a, b, c = (
                    spectrum[starts[first] + k :],
                    taps[k, first:],
                    taps[k + 1, first:],
                    taps[k + 2, first:],
                )
                for j in range(len(part)):
                    part[j] += a[j] * points[j] + b[j] * points[j + 1] + c[j] * points[j + 2]
            for k in range(width - width % 3, width):
                points, a = spectrum[starts[first] + k :], taps[k, first:]
                for j in range(len(part)):
                    part[j] += a[j] * points[j]
