"""What the automatic regressor and classifier share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from analysis.chemometrics.inputs import new_spectra

from .calibration import Calibration, binned
from .candidates import Candidate
from .ensemble import Ensemble, Estimate
from .importance import examples, wavelength_importance


class AutoEstimator(BaseEstimator):
    n_features_in_: int
    inner_error_: float

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    @property
    def importance_(self) -> np.ndarray:
        """How much each wavelength moves the predictions, from 0 to 1. Worked out on each access."""
        return wavelength_importance(lambda X: self.ensemble_.estimate(X).mean, self.examples_, self.n_features_in_)

    def explain(self) -> dict[str, Any]:
        """The members, heaviest first, as plain data. `label` has words for their treatment, scaling and model."""
        check_is_fitted(self)
        return {
            "members": self.ensemble_.describe(),
            "candidates": self.ensemble_.n_candidates_,
            "inner_error": self.inner_error_,
        }

    def _fit_ensemble(self, data: Calibration, candidates: list[Candidate]) -> Estimate:
        self.examples_ = examples(data.X)
        self.ensemble_ = Ensemble(self.random_state)
        return self.ensemble_.fit_held_out(data, candidates)

    def _estimate(self, X: ArrayLike) -> Estimate:
        spectra = binned(new_spectra(self, X))
        return self.ensemble_.estimate(spectra)
