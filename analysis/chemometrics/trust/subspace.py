"""Small pieces of linear algebra and sampling that the trust and auto estimators share."""

import numpy as np

# Eigenvalues of a cross-product below this share of the largest are round-off.
SMALLEST_EIGENVALUE = 1e-13
BATCH_ROWS = 512


def batches(X: np.ndarray) -> list[slice]:
    """Runs of rows, few enough that their distances to a whole calibration fit in memory."""
    return [slice(start, start + BATCH_ROWS) for start in range(0, len(X), BATCH_ROWS)]


def leading_eigenpairs(symmetric: np.ndarray, most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The eigenvalues above round-off, largest first, and their eigenvectors as columns."""
    values, vectors = np.linalg.eigh(symmetric)
    kept = np.flatnonzero(values > max(values[-1], 0) * SMALLEST_EIGENVALUE)[::-1][:most]
    return values[kept], vectors[:, kept]


def principal_axes(centred: np.ndarray, most: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The variances along the principal axes, largest first, and the axes as columns."""
    rows, columns = centred.shape
    if rows >= columns:
        squares, axes = leading_eigenpairs(centred.T @ centred, most)
    else:
        squares, vectors = leading_eigenpairs(centred @ centred.T, most)
        axes = centred.T @ (vectors / np.sqrt(squares))
    return squares / rows, axes


def spread_sample(group: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """At most `most` rows in ascending order, drawn so that no group gives a second before each has given one."""
    if len(group) <= most:
        return np.arange(len(group))
    shuffled = rng.permutation(len(group))
    by_group = shuffled[np.argsort(group[shuffled], kind="stable")]
    turn = np.empty(len(group), dtype=np.intp)
    turn[by_group] = np.arange(len(group)) - np.searchsorted(group[by_group], group[by_group])
    return np.sort(shuffled[np.argsort(turn[shuffled], kind="stable")[:most]])
