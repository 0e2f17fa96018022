from math import factorial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.base import Transformer
from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.inputs import as_wavelengths, fit_spectra, whole_setting
from lims.errors import InputError
from lims.i18n import gettext as _

from .filter import in_median_steps, odd_window


class SavitzkyGolay(Transformer):
    """Smooth or differentiate by a least-squares polynomial over a moving window (Savitzky and Golay, 1964).

    Each window is fitted against its true wavelengths, so uneven grids come out right. Derivatives are per median
    step. The ends take the polynomial of the first or last full window.
    """

    def __init__(self, window: int = 11, degree: int = 2, derivative: int = 0) -> None:
        self.window = window
        self.degree = degree
        self.derivative = derivative

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, wavelengths: ArrayLike | None = None) -> Self:
        width = odd_window(self.window)
        degree = whole_setting("degree", self.degree, 0)
        derivative = whole_setting("derivative", self.derivative, 0)
        if not derivative <= degree < width:
            raise InputError(
                _("The polynomial's degree must be at least the order of the derivative, and less than the window.")
            )
        columns = fit_spectra(self, X, min_columns=width).shape[1]
        axis = in_median_steps(as_wavelengths(wavelengths, columns))
        points = np.arange(columns)
        starts = op.window_starts(points, width, columns)
        if np.abs(axis - points).max() < 1e-9:
            # An even grid has only `width` different windows.
            offsets = np.arange(width) - np.arange(width)[:, None]
            weights = _weights(offsets, degree, derivative)[points - starts]
        else:
            offsets = axis[starts[:, None] + np.arange(width)] - axis[:, None]
            weights = _weights(offsets, degree, derivative)
        self.program_ = Program.of(op.Band(columns, starts, weights))
        return self


def _weights(offsets: np.ndarray, degree: int, derivative: int) -> np.ndarray:
    """For each row of offsets, the weights that give the fitted polynomial's derivative at offset 0."""
    reach = np.maximum(np.abs(offsets).max(axis=1, keepdims=True), 1)
    q, r = np.linalg.qr(np.polynomial.polynomial.polyvander(offsets / reach, degree))
    return np.linalg.solve(r, q.transpose(0, 2, 1))[:, derivative] * (factorial(derivative) / reach**derivative)
