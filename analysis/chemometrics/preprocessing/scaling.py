from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from analysis.chemometrics.inputs import ROUND_OFF, fit_spectra, new_spectra


class Centre(TransformerMixin, BaseEstimator):
    """Subtract the calibration mean of each column."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        self.mean_ = fit_spectra(self, X).mean(axis=0)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        return new_spectra(self, X) - self.mean_


class Autoscale(TransformerMixin, BaseEstimator):
    """Subtract the calibration mean of each column and divide by its SD (with n - 1), or by 1 where that is 0."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        spectra = fit_spectra(self, X, min_rows=2)
        self.mean_ = spectra.mean(axis=0)
        centred = spectra - self.mean_
        spreads = np.sqrt(np.einsum("ij,ij->j", centred, centred) / (len(spectra) - 1))
        self.scale_ = np.where(spreads > ROUND_OFF * np.maximum(np.abs(self.mean_), spreads.max()), spreads, 1.0)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        scaled = new_spectra(self, X) - self.mean_
        scaled *= 1 / self.scale_
        return scaled
