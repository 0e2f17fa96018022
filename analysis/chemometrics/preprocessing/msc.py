from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from analysis.chemometrics.inputs import fit_spectra, is_constant, new_spectra
from lims.errors import InputError
from lims.i18n import gettext as _

_SMALLEST_SLOPE = 1e-8


class MSC(TransformerMixin, BaseEstimator):
    """Multiplicative scatter correction (Geladi, MacDougall and Martens, 1985).

    Regresses each spectrum on the calibration mean, x = a + b·`reference_`, and returns (x - a) / b.
    """

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        spectra = fit_spectra(self, X, min_columns=2)
        self.reference_ = spectra.mean(axis=0)
        if is_constant(self.reference_ + np.abs(spectra[0]).max()):
            raise InputError(_("The mean spectrum is flat, so MSC has nothing to fit to. Put MSC before centring."))
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        spectra = new_spectra(self, X)
        level = self.reference_.mean()
        shape = self.reference_ - level
        corrected = spectra - spectra.mean(axis=1, keepdims=True)
        slopes = np.vecdot(corrected, shape) / (shape @ shape)
        unlike = np.flatnonzero(np.abs(slopes) < _SMALLEST_SLOPE)
        if unlike.size:
            raise InputError(
                _("Spectrum %(row)d is flat or quite unlike the mean spectrum, so MSC cannot scale it. Exclude it.")
                % {"row": unlike[0] + 1}
            )
        corrected *= 1 / slopes[:, None]
        corrected += level
        return corrected
