"""What the automatic estimators share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from analysis.chemometrics.base import Regressor
from analysis.chemometrics.fitted.answers import values_and_spreads
from analysis.chemometrics.inputs import new_spectra

from .ensemble import Average
from .importance import examples, wavelength_importance


class AutoEstimator(BaseEstimator):
    n_features_in_: int
    inner_error_: float

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    @property
    def importance_(self) -> np.ndarray:
        """How much each wavelength moves the predictions, from 0 to 1. Worked out on each access."""
        return wavelength_importance(self._outputs, self.examples_, self.n_features_in_)

    def explain(self) -> dict[str, Any]:
        """The members, heaviest first, as plain data. `label` has words for their treatment, scaling and model."""
        check_is_fitted(self)
        return {"members": self.members_, "candidates": self.n_candidates_, "inner_error": self.inner_error_}

    def _remember(self, average: Average, binned_spectra: np.ndarray) -> None:
        self.members_, self.n_candidates_ = average.describe(), average.n_candidates_
        self.examples_ = examples(binned_spectra)

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        """The value, or the score of each class."""
        raise NotImplementedError


class AutoRegression(Regressor, AutoEstimator):
    """A regressor with intervals of its own."""

    def half_width(self, level: float = 0.95) -> float:
        """Of the interval, before `program_`'s second column, if it has one, scales its square for each spectrum."""
        raise NotImplementedError

    def predict_interval(self, X: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
        """Bounds that hold the reference value with probability `level`."""
        return self.predict_with_interval(X, level)[1:]

    def predict_with_interval(self, X: ArrayLike, level: float = 0.95) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Predictions, lower and upper bounds, from one pass through the members."""
        X = new_spectra(self, X)
        values, spreads = values_and_spreads(self.program_, X).T
        widths = spreads * self.half_width(level)
        return values, values - widths, values + widths

    def _outputs(self, X: np.ndarray) -> np.ndarray:
        return self.program_(X)[:, 0]
