"""Linear maps in which each output point depends on a short run of input points: filters, resampling and PDS."""

import numpy as np

from .blas import one_blas_thread

# Outputs per matrix product: wider blocks multiply more zeros, narrower ones make more calls.
_BLOCK = 32


def window_starts(centres: np.ndarray, width: int, columns: int) -> np.ndarray:
    """Where the window around each centre begins, once it is pushed inside the axis."""
    return np.clip(centres - width // 2, 0, columns - width)


@one_blas_thread()
def apply_band(X: np.ndarray, starts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Column j of the result is `X[:, starts[j] : starts[j] + width] @ weights[j]`. The starts must not descend."""
    outputs, width = weights.shape
    position = np.arange(outputs)
    shifts = starts - starts[position - position % _BLOCK]
    blocks = np.zeros((outputs, shifts.max() + width))
    blocks[position[:, None], shifts[:, None] + np.arange(width)] = weights

    result = np.empty((len(X), outputs))
    for first in range(0, outputs, _BLOCK):
        stop = min(first + _BLOCK, outputs)
        span = shifts[stop - 1] + width
        np.matmul(X[:, starts[first] : starts[first] + span], blocks[first:stop, :span].T, out=result[:, first:stop])
    return result
