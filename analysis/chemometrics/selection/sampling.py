"""Random rows and random wavelengths for sub-models."""

import math

import numpy as np

from ..kernel.simd import entry_point


def draw_rows(groups: np.ndarray, n_draws: int, share: float, rng: np.random.Generator) -> np.ndarray:
    """(draw, row): flags for a share of the numbered groups, drawn whole and without replacement."""
    n_groups = groups.max() + 1
    # The nudge keeps 0.29 × 100 from falling to 28.
    n_drawn = min(max(math.floor(share * n_groups + 1e-9), 2), n_groups - 1)
    return rng.permuted(np.tile(np.arange(n_groups) < n_drawn, (n_draws, 1)), axis=1).take(groups, axis=1)


def binary_matrix(counts: np.ndarray, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Binary matrix sampling: (row, column) flags, with `counts[j]` of column j set in rows chosen at random."""
    by_column = np.zeros((len(counts), n_rows), bool)
    _sample(by_column, counts, rng.random(counts.sum()))
    return np.ascontiguousarray(by_column.T)


@entry_point
def _sample(by_column: np.ndarray, counts: np.ndarray, uniform: np.ndarray) -> None:
    """Floyd's algorithm, which needs one random number for each flag set rather than for each cell."""
    n_rows, drawn = by_column.shape[1], 0
    for column in range(len(counts)):
        for last in range(n_rows - counts[column], n_rows):
            row = int(uniform[drawn] * (last + 1))
            by_column[column, last if by_column[column, row] else row] = True
            drawn += 1
