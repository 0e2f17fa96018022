from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.banded import window_starts
from analysis.chemometrics.inputs import fit_spectra

from .filter import Filter, odd_window


class MovingAverage(Filter):
    """The mean over an odd window of points. Beyond the ends, the end value is repeated."""

    def __init__(self, window: int = 11) -> None:
        self.window = window

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        width = odd_window(self.window)
        columns = fit_spectra(self, X, min_columns=width).shape[1]
        points = np.arange(columns)
        self.starts_ = window_starts(points, width, columns)
        members = np.clip(points[:, None] + np.arange(width) - width // 2, 0, columns - 1)
        cells = points[:, None] * width + members - self.starts_[:, None]
        self.weights_ = np.bincount(cells.ravel(), minlength=columns * width).reshape(columns, width) / width
        return self
