from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from analysis.chemometrics.blas import one_blas_thread
from analysis.chemometrics.inputs import (
    AXIS_TOLERANCE_NM,
    as_wavelengths,
    choice_setting,
    fit_spectra,
    new_spectra,
    whole_setting,
)
from lims.errors import InputError
from lims.i18n import gettext as _


class SpliceCorrection(TransformerMixin, BaseEstimator):
    """Remove the steps where the detectors of an ASD spectrometer meet.

    `splices_nm` are the last wavelengths of each detector but the last. They differ between instruments, so take them
    from the file; those outside the axis are ignored. A line through `points` values on either side of a splice gives
    the two levels there. The second detector is left as it is and the others are moved to meet it: by a `"ratio"`,
    which keeps reflectance positive, or by an `"offset"`, which suits absorbance.
    """

    def __init__(self, splices_nm: Sequence[float] = (), mode: str = "ratio", points: int = 10) -> None:
        self.splices_nm = splices_nm
        self.mode = mode
        self.points = points

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, wavelengths: ArrayLike | None = None) -> Self:
        choice_setting("mode", self.mode, ("ratio", "offset"))
        points = whole_setting("points", self.points)
        columns = fit_spectra(self, X).shape[1]
        axis = as_wavelengths(wavelengths, columns)
        firsts = np.searchsorted(axis, np.sort(self.splices_nm) + AXIS_TOLERANCE_NM)
        self.edges_ = np.unique([0, *firsts, columns])
        # Cropping may have removed the first detector, and then the second is the first segment.
        self.anchor_ = int(np.searchsorted(self.edges_[:-1], firsts[0], side="right") - 1) if len(firsts) else 0
        self.below_ = np.zeros((columns, len(self.edges_) - 2))
        self.above_ = np.zeros_like(self.below_)
        for splice, edge in enumerate(self.edges_[1:-1]):
            distances = axis - (axis[edge - 1] + axis[edge]) / 2
            below = slice(max(edge - points, self.edges_[splice]), edge)
            above = slice(edge, min(edge + points, self.edges_[splice + 2]))
            self.below_[below, splice] = _level_weights(distances[below])
            self.above_[above, splice] = _level_weights(distances[above])
        return self

    @one_blas_thread()
    def transform(self, X: ArrayLike) -> np.ndarray:
        corrected = new_spectra(self, X).copy()
        below, above = corrected @ self.below_, corrected @ self.above_
        steps = _log_ratios(below, above) if self.mode == "ratio" else above - below
        levels = np.pad(np.cumsum(steps, axis=1), ((0, 0), (1, 0)))
        for segment, (start, stop) in enumerate(pairwise(self.edges_)):
            shift = levels[:, [self.anchor_]] - levels[:, [segment]]
            if self.mode == "ratio":
                corrected[:, start:stop] *= np.exp(shift)
            else:
                corrected[:, start:stop] += shift
        return corrected


def _level_weights(distances: np.ndarray) -> np.ndarray:
    """The weights that give the least-squares line's value at distance 0."""
    return np.linalg.pinv(np.vander(distances, min(len(distances), 2), increasing=True))[0]


def _log_ratios(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    unusable = np.flatnonzero((np.minimum(below, above) <= 0).any(axis=1))
    if unusable.size:
        raise InputError(
            _("Spectrum %(row)d is zero or negative at a splice. Correct the splices by an offset instead of a ratio.")
            % {"row": unusable[0] + 1}
        )
    return np.log(above / below)
