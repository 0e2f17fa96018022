from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.base import Regressor
from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.inputs import as_target, fit_spectra
from analysis.chemometrics.validation import regression_statistics
from lims.errors import InputError
from lims.i18n import gettext as _


class SlopeBias(Regressor):
    """Correct predictions along a line (Bouveresse et al., 1996), or without `fit_slope` by an offset alone.

    X is one column: what the master's model predicts from slave spectra. y is the standards' reference values, or what
    it predicts from their master spectra.
    """

    def __init__(self, fit_slope: bool = True) -> None:
        self.fit_slope = fit_slope

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        predictions = fit_spectra(self, X, min_rows=2 if self.fit_slope else 1)
        if predictions.shape[1] != 1:
            raise InputError(_("Slope/bias correction takes one column of predictions, not spectra."))
        line = regression_statistics(as_target(y, len(predictions), allow_constant=not self.fit_slope), predictions)
        if not self.fit_slope:
            self.slope_, self.intercept_ = 1.0, -line.bias
        elif line.slope is None or line.intercept is None:
            raise InputError(_("All standards have the same prediction, so only the bias can be corrected."))
        else:
            self.slope_, self.intercept_ = line.slope, line.intercept
        self.program_ = Program.of(op.linear(np.array([self.slope_]), self.intercept_))
        return self
