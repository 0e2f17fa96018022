from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from analysis.chemometrics.inputs import as_target, fit_spectra, new_spectra
from analysis.chemometrics.trust import PredictionIntervals

from .base import AutoEstimator
from .calibration import FEWEST_ROWS
from .candidates import for_property
from .ensemble import error_of


class AutoRegressor(RegressorMixin, AutoEstimator):
    """Predicts a property from untreated spectra, by a weighted average of linear and kernel models on many views.

    Every member is scored on groups that it has not seen, and the weights come from those scores.
    """

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, wavelengths: ArrayLike | None = None
    ) -> Self:
        X = fit_spectra(self, X, min_rows=FEWEST_ROWS)
        data, held_out = self._fit_ensemble(X, as_target(y, len(X))[:, None], groups, wavelengths, for_property)
        self.inner_error_ = error_of(held_out, data.Y)
        self.intervals_ = PredictionIntervals().fit(data.Y[:, 0], held_out[:, 0], data.group)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        X = new_spectra(self, X)
        return self.ensemble_.predict(X)[:, 0]

    def predict_interval(self, X: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """Lower and upper bounds that hold the reference value with probability `level`."""
        predictions = self.predict(X)
        return self.intervals_.bounds(predictions, level)
