from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from analysis.chemometrics.inputs import ROUND_OFF, fit_spectra, new_spectra
from lims.errors import InputError
from lims.i18n import gettext as _


class SNV(TransformerMixin, BaseEstimator):
    """Standard normal variate: each spectrum less its mean, over its SD with p - 1 (Barnes et al., 1989)."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        fit_spectra(self, X, min_columns=2)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        spectra = new_spectra(self, X)
        means = spectra.mean(axis=1)
        centred = spectra - means[:, None]
        spreads = np.sqrt(np.vecdot(centred, centred) / (centred.shape[1] - 1))
        flat = np.flatnonzero(spreads <= ROUND_OFF * np.abs(means))
        if flat.size:
            raise InputError(_("Spectrum %(row)d is flat, so SNV cannot scale it. Exclude it.") % {"row": flat[0] + 1})
        centred *= 1 / spreads[:, None]
        return centred
