"""Ridge regression in the eigenvectors of a kernel, where every penalty and every held-out group comes in closed form.

With orthonormal vectors U and eigenvalues s, the fit at penalty λ is H·y with H = U·diag(s / (s + λ))·U'. The errors
that a group g would have if the model were fitted without it are (I - H_gg)⁻¹ times its residuals.
"""

from dataclasses import dataclass

import numpy as np

from analysis.chemometrics.trust.subspace import leading_eigenpairs

# Relative to the kernel's mean variance.
PENALTIES = np.logspace(-9, 2, 23)
# The evidence takes rows for independent, so it is trusted only up to this many rows a group.
NEARLY_UNGROUPED = 1.25
BLOCK_ROWS = 256
# So many rows are enough to choose a penalty.
JUDGED_ROWS = 2000


@dataclass(frozen=True)
class Basis:
    """The eigenvalues of a centred kernel, scaled to a mean variance of 1, and its eigenvectors as columns."""

    values: np.ndarray
    vectors: np.ndarray
    scale: float

    @classmethod
    def of_kernel(cls, centred_kernel: np.ndarray) -> "Basis":
        return cls._scaled(*leading_eigenpairs(centred_kernel))

    @classmethod
    def of_features(cls, centred: np.ndarray) -> "Basis":
        if len(centred) <= centred.shape[1]:
            return cls.of_kernel(centred @ centred.T)
        values, axes = leading_eigenpairs(centred.T @ centred)
        return cls._scaled(values, centred @ (axes / np.sqrt(values)))

    @classmethod
    def _scaled(cls, values: np.ndarray, vectors: np.ndarray) -> "Basis":
        scale = float(values.sum() / len(vectors)) or 1.0
        # Directions far below the least penalty change no fit, and round-off has bent their vectors.
        kept = np.count_nonzero(values > scale * PENALTIES[0] / 10)
        return cls(values[:kept] / scale, vectors[:, :kept], scale)

    def dual(self, Y: np.ndarray, penalty: float) -> np.ndarray:
        """The weight of each row's kernel column in the prediction of the centred targets Y."""
        return self.vectors @ (self.vectors.T @ Y / (self.scale * (self.values[:, None] + penalty)))

    def most_evident(self, y: np.ndarray) -> tuple[float, float]:
        """The penalty and signal variance under which a Gaussian process makes the centred y most probable."""
        freedom = len(y) - 1
        scores = self.vectors.T @ y
        variances = self.values + PENALTIES[:, None]
        beyond = np.sum((y - self.vectors @ scores) ** 2)
        signal = (np.sum(scores**2 / variances, axis=1) + beyond / PENALTIES) / freedom + np.finfo(float).tiny
        volume = np.log(variances).sum(axis=1) + (freedom - len(scores)) * np.log(PENALTIES)
        best = np.argmin(freedom * np.log(signal) + volume)
        return float(PENALTIES[best]), float(signal[best])

    def best_penalty(self, Y: np.ndarray, blocks: list[np.ndarray]) -> float:
        """By the evidence where it applies, since on small sets it is steadier than held-out errors."""
        if Y.shape[1] == 1 and len(Y) <= NEARLY_UNGROUPED * sum(map(len, blocks)):
            return self.most_evident(Y[:, 0])[0]
        scores, squares, judged = self.vectors.T @ Y, np.zeros(len(PENALTIES)), 0
        for block in blocks:
            squares += np.sum(self._block_errors(Y, scores, block, PENALTIES) ** 2, axis=(1, 2, 3))
            judged += block.size
            if judged >= JUDGED_ROWS:
                break
        return float(PENALTIES[squares.argmin()])

    def held_out_errors(self, Y: np.ndarray, blocks: list[np.ndarray], penalty: float) -> np.ndarray:
        """Each row of the centred Y less its prediction by the model fitted without the row's group."""
        errors, scores = np.empty_like(Y), self.vectors.T @ Y
        for block in blocks:
            errors[block] = self._block_errors(Y, scores, block, np.array([penalty]))[0]
        return errors

    def _block_errors(self, Y: np.ndarray, scores: np.ndarray, block: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        """Shaped (penalty, group, row, target). The intercept is one more vector, which no penalty shrinks."""
        U = np.concatenate([self.vectors[block], np.full((*block.shape, 1), len(Y) ** -0.5)], axis=2)
        shrinkage = np.column_stack([self.values / (self.values + penalties[:, None]), np.ones(len(penalties))])
        _, size, rank = U.shape
        fitted = U[:, :, :-1].reshape(block.size, -1) @ (shrinkage[:, :-1, None] * scores)
        residuals = Y[block] - fitted.reshape(len(penalties), *block.shape, -1)
        if size == 1:
            return residuals / (1 - shrinkage @ (U[:, 0] ** 2).T)[:, :, None, None]
        if size <= len(penalties):
            hats = np.stack([(U * U[:, [row]]).reshape(block.size, -1) @ shrinkage.T for row in range(size)], axis=1)
            return np.linalg.solve(np.eye(size) - np.moveaxis(hats.reshape(*block.shape, size, -1), 3, 0), residuals)
        if size <= rank:
            return np.array([
                np.linalg.solve(np.eye(size) - (U * kept) @ U.mT, residual)
                for kept, residual in zip(shrinkage, residuals, strict=True)
            ])  # fmt: skip
        # Woodbury's identity gives the same from a system of the rank's size.
        products = U.mT @ U
        return np.array([
            residual + U @ np.linalg.solve(np.diag(1 / kept) - products, U.mT @ residual)
            for kept, residual in zip(shrinkage, residuals, strict=True)
        ])  # fmt: skip


def errors_of_rows(
    kernel: np.ndarray, Y: np.ndarray, group: np.ndarray, rows: np.ndarray, penalty: float
) -> np.ndarray:
    """`Basis.held_out_errors` for the `rows` of some whole groups: one linear system, at a fifth of the cost.

    The columns of (K + λ·I)⁻¹ are those of (I - H) / λ, once the part that the intercept takes is removed.
    """
    system = kernel + (penalty * (kernel.diagonal().mean() - kernel.mean()) or 1.0) * np.eye(len(Y))
    solved = np.linalg.solve(system, np.column_stack([np.arange(len(Y))[:, None] == rows, np.ones(len(Y))]))
    level = solved[:, -1]
    columns = solved[:, :-1] - np.outer(level, level[rows] / level.sum())
    return np.linalg.solve(columns[rows] * (group[rows, None] == group[rows]), columns.T @ (Y - Y.mean(axis=0)))


def group_blocks(group: np.ndarray) -> list[np.ndarray]:
    """Row numbers in arrays shaped (group, row), so that groups of one size are solved together."""
    sizes = np.bincount(group)
    by_group, starts = np.argsort(group, kind="stable"), np.cumsum(sizes) - sizes
    blocks = []
    for size in np.unique(sizes[sizes > 0]):
        rows = by_group[starts[sizes == size, None] + np.arange(size)]
        blocks += np.array_split(rows, min(len(rows), -(-rows.size // BLOCK_ROWS)))
    return blocks
