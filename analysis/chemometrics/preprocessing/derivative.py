from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from analysis.chemometrics.inputs import as_wavelengths, fit_spectra, new_spectra

from .filter import in_median_steps


class Derivative(TransformerMixin, BaseEstimator):
    """The first derivative per median step, without smoothing: central differences, one-sided at the ends."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, wavelengths: ArrayLike | None = None) -> Self:
        columns = fit_spectra(self, X, min_columns=2).shape[1]
        self.positions_ = in_median_steps(as_wavelengths(wavelengths, columns))
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        return np.gradient(new_spectra(self, X), self.positions_, axis=1)
