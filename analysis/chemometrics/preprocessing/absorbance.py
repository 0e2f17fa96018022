from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from analysis.chemometrics.inputs import fit_spectra, new_spectra, real_setting
from lims.errors import InputError
from lims.i18n import gettext as _


class Absorbance(TransformerMixin, BaseEstimator):
    """log10(1/R) of reflectance or transmittance, given as a fraction or in `percent`.

    Values of zero or less are refused, unless `floor` (a fraction) says what to raise them to.
    """

    def __init__(self, percent: bool = False, floor: float | None = None) -> None:
        self.percent = percent
        self.floor = floor

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        if self.floor is not None:
            real_setting("floor", self.floor, 0, 1)
        fit_spectra(self, X)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        reflectance = new_spectra(self, X) * (0.01 if self.percent else 1.0)
        if self.floor is not None:
            np.maximum(reflectance, self.floor, out=reflectance)
        if reflectance.min() <= 0:
            row, column = np.argwhere(reflectance <= 0)[0] + 1
            raise InputError(
                _(
                    "Spectrum %(row)d has a reflectance of zero or less at point %(column)d, which has no absorbance. "
                    "Crop the noisy ends first, or check that the spectra are not absorbance already."
                )
                % {"row": row, "column": column}
            )
        # The natural logarithm takes half the time of the decimal one.
        return np.multiply(np.log(reflectance, out=reflectance), -1 / np.log(10), out=reflectance)
