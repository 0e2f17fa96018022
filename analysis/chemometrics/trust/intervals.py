"""Prediction intervals from the errors of held-out predictions."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.inputs import as_target, real_setting
from lims.errors import InputError
from lims.i18n import gettext as _

from .limits import conformal_limit, effective_count, student_factor


class PredictionIntervals(BaseEstimator):
    """Bounds for the reference value of a new sample, around the prediction of any regression model.

    The half-width is the conformal quantile of the absolute out-of-fold errors, which assumes nothing about their
    law. Where there are too few errors to reach the level, it is at least the limit of Student's t. Errors that are
    alike within a group count for less than their number.
    """

    def fit(
        self, y: ArrayLike, predictions: ArrayLike, groups: ArrayLike | None = None, scales: np.ndarray | float = 1.0
    ) -> Self:
        """Learn from `predictions` of `y` made by models that had not seen the row's group.

        A model that can tell harder spectra from easier ones gives positive `scales`, here and to `bounds`.
        """
        rows = np.size(predictions)
        if rows < 2:
            raise InputError(_("Prediction intervals need the held-out errors of at least 2 samples."))
        errors = as_target(predictions, rows, allow_constant=True) - as_target(y, rows, allow_constant=True)
        errors /= scales
        self.absolute_errors_ = np.sort(np.abs(errors))
        self.effective_count_ = effective_count(errors, group_of_row(groups, rows))
        return self

    def half_width(self, level: float = 0.95) -> float:
        check_is_fitted(self)
        level = real_setting("level", level, 0, 1)
        errors, count = self.absolute_errors_, self.effective_count_
        width = conformal_limit(errors, level, count)
        if level * (count + 1) > count:
            return max(width, float(np.sqrt(np.mean(errors**2))) * student_factor((1 + level) / 2, count))
        return width

    def bounds(
        self, predictions: ArrayLike, level: float = 0.95, scales: np.ndarray | float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        centre, width = np.asarray(predictions, dtype=np.float64), self.half_width(level) * scales
        return centre - width, centre + width
