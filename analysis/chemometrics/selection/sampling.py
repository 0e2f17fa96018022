"""Binary matrix sampling: random sub-models in which each wavelength takes part a set number of times."""

import numpy as np
from numba import njit


def binary_matrix(counts: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """(row, column): flags with `counts[j]` of column j set, every choice of rows being equally likely."""
    by_column = np.zeros((len(counts), n_rows), bool)
    _sample(by_column, counts, rng.random(counts.sum()))
    return np.ascontiguousarray(by_column.T)


@njit(cache=True, nogil=True)
def _sample(by_column: np.ndarray, counts: np.ndarray, uniform: np.ndarray) -> None:
    """Floyd's algorithm, which needs one random number for each flag set rather than for each cell."""
    n_rows, drawn = by_column.shape[1], 0
    for column in range(len(counts)):
        for last in range(n_rows - counts[column], n_rows):
            row = int(uniform[drawn] * (last + 1))
            by_column[column, last if by_column[column, row] else row] = True
            drawn += 1
