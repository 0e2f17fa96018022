from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.base import Transformer
from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.inputs import ROUND_OFF, fit_spectra


class Centre(Transformer):
    """Subtract the calibration mean of each column."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.mean_ = fit_spectra(self, X).mean(axis=0)
        self.program_ = Program.of(op.Scale(self.mean_))
        return self


class Autoscale(Transformer):
    """Subtract the calibration mean of each column and divide by its SD (with n - 1), or by 1 where that is 0."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.mean_, self.scale_ = column_scaling(fit_spectra(self, X, min_rows=2))
        self.program_ = Program.of(op.Scale(self.mean_, 1 / self.scale_))
        return self


def column_scaling(X: np.ndarray, scale: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """What to subtract from each column, and what to divide it by then."""
    means = X.mean(axis=0)
    if not scale or len(X) < 2:
        return means, np.ones_like(means)
    centred = X - means
    spreads = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (len(X) - 1))
    return means, np.where(spreads > ROUND_OFF * np.abs(means), spreads, 1.0)


def scaled_by_training_rows(
    X: np.ndarray, scale: bool, training: np.ndarray, held_out: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    means, spreads = column_scaling(X[training], scale)
    return (X[training] - means) / spreads, (X[held_out] - means) / spreads
