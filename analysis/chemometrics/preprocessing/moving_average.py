from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter1d
from sklearn.base import BaseEstimator, TransformerMixin

from analysis.chemometrics.inputs import fit_spectra, new_spectra

from .filter import odd_window


class MovingAverage(TransformerMixin, BaseEstimator):
    """The mean over an odd window of points. Beyond the ends, the end value is repeated."""

    def __init__(self, window: int = 11) -> None:
        self.window = window

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        fit_spectra(self, X, min_columns=odd_window(self.window))
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        spectra = new_spectra(self, X)
        # A model file may name any window, and SciPy would pad by that much.
        return uniform_filter1d(spectra, min(self.window, spectra.shape[1]), mode="nearest")
