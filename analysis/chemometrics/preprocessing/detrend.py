from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from analysis.chemometrics.blas import one_blas_thread
from analysis.chemometrics.inputs import as_wavelengths, fit_spectra, new_spectra, whole_setting


class Detrend(TransformerMixin, BaseEstimator):
    """Subtract each spectrum's least-squares polynomial in wavelength, without SNV (Barnes et al., 1989)."""

    def __init__(self, degree: int = 2) -> None:
        self.degree = degree

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, wavelengths: ArrayLike | None = None) -> Self:
        degree = whole_setting("degree", self.degree, 0)
        axis = as_wavelengths(wavelengths, fit_spectra(self, X, min_columns=degree + 2).shape[1])
        positions = np.interp(axis, axis[[0, -1]], [-1, 1])
        self.basis_ = np.linalg.qr(np.polynomial.legendre.legvander(positions, degree)).Q
        return self

    @one_blas_thread()
    def transform(self, X: ArrayLike) -> np.ndarray:
        spectra = new_spectra(self, X)
        trends = spectra @ self.basis_ @ self.basis_.T
        return np.subtract(spectra, trends, out=trends)
