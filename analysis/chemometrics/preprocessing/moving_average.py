from typing import Self

from numpy.typing import ArrayLike

from analysis.chemometrics.base import Transformer
from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.inputs import fit_spectra

from .filter import odd_window


class MovingAverage(Transformer):
    """The mean over an odd window of points. Beyond the ends, the end value is repeated."""

    def __init__(self, window: int = 11) -> None:
        self.window = window

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        width = odd_window(self.window)
        self.program_ = Program.of(op.moving_means(width, fit_spectra(self, X, min_columns=width).shape[1]))
        return self
