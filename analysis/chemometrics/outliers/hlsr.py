from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.inputs import as_target, choice_setting, fit_spectra, real_setting, whole_setting
from analysis.chemometrics.models.pls import PLS
from analysis.chemometrics.validation import standard_error_of_calibration, studentized_residuals

from .base import OutlierScreen


class HLSR(OutlierScreen):
    """High leverage and studentized residual, from a PLS fit of a components (None: cross-validated).

    A residual (reference - fitted) is large beyond ±`residual_limit`, and a leverage high beyond `leverage_factor`
    times its mean, (a + 1) / n. The `rule` flags a large "residual", "both" together, or "either".
    """

    def __init__(
        self,
        n_components: int | None = None,
        residual_limit: float = 2.365,
        leverage_factor: float = 3.0,
        rule: str = "residual",
    ) -> None:
        self.n_components = n_components
        self.residual_limit = residual_limit
        self.leverage_factor = leverage_factor
        self.rule = rule

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X = fit_spectra(self, X, min_rows=4)
        y = as_target(y, len(X))
        rule = choice_setting("rule", self.rule, ("residual", "both", "either"))
        # The residuals need a degree of freedom.
        most = len(X) - 2
        count = None if self.n_components is None else min(whole_setting("n_components", self.n_components), most)
        pls = PLS(count, max_components=min(10, most)).fit(X, y, groups)
        self.n_components_ = pls.n_components_

        fitted = pls.predict(X)
        leverages = 1 / len(X) + np.sum(pls.scores(X) ** 2 / pls.score_squares_, axis=1)
        # An exact fit leaves only round-off, which says nothing about the rows.
        sec = max(standard_error_of_calibration(y, fitted, self.n_components_) or 0.0, 1e-9 * np.abs(y).max())
        residuals = studentized_residuals(y - fitted, sec, leverages)
        self.statistics_ = {"leverage": leverages, "studentized_residual": residuals}
        self.limits_ = {
            "leverage": real_setting("leverage_factor", self.leverage_factor) * (self.n_components_ + 1) / len(X),
            "studentized_residual": real_setting("residual_limit", self.residual_limit),
        }
        is_high, is_large = (np.abs(self.statistics_[name]) > limit for name, limit in self.limits_.items())
        self.flagged_ = {"residual": is_large, "both": is_large & is_high, "either": is_large | is_high}[rule]
        return self
