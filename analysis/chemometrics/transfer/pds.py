from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from analysis.chemometrics.banded import apply_band, window_starts
from analysis.chemometrics.blas import one_blas_thread
from analysis.chemometrics.inputs import AXIS_TOLERANCE_NM, as_wavelengths, fit_spectra, new_spectra, whole_setting
from analysis.chemometrics.kernel import BatchedPLS
from lims import progress
from lims.errors import InputError
from lims.i18n import gettext as _

from .standards import master_of_pairs


class PDS(TransformerMixin, BaseEstimator):
    """Piecewise direct standardisation (Wang et al., 1991): each master point from a window of the slave, by PLS.

    `fit` takes the standards' slave spectra as X and their master spectra as y. A window is the nearest slave point and
    `half_window` on each side, cut short at the ends, and gets no more components than its rank. The output is on the
    master's grid, without the points that lie more than one slave step outside the slave's range: `master_columns_`
    and `wavelengths_` say which are left.
    """

    def __init__(self, half_window: int = 5, n_components: int = 2) -> None:
        self.half_window = half_window
        self.n_components = n_components

    @one_blas_thread()
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        wavelengths: ArrayLike | None = None,
        master_wavelengths: ArrayLike | None = None,
    ) -> Self:
        slave = fit_spectra(self, X, min_rows=3, min_columns=2)
        master = master_of_pairs(y, slave)
        half, most = whole_setting("half_window", self.half_window, 0), whole_setting("n_components", self.n_components)
        if (wavelengths is None or master_wavelengths is None) and slave.shape != master.shape:
            raise InputError(_("The two instruments have different grids, so PDS needs the wavelengths of both."))
        axis = as_wavelengths(master_wavelengths if wavelengths is None else wavelengths, slave.shape[1])
        master_axis = as_wavelengths(axis if master_wavelengths is None else master_wavelengths, master.shape[1])
        self.master_columns_ = _reachable(master_axis, axis)
        self.wavelengths_, master = master_axis[self.master_columns_], master[:, self.master_columns_]

        centres = np.searchsorted((axis[:-1] + axis[1:]) / 2, self.wavelengths_)
        width = min(2 * half + 1, len(axis))
        self.starts_ = window_starts(centres, width, len(axis))
        self.weights_ = np.zeros((len(centres), width))
        counts = np.minimum(_window_ranks(slave, min(half, len(axis))), most)
        for column in progress.track(range(len(centres))):
            centre, start = centres[column], self.starts_[column]
            if counts[centre]:
                first, stop = max(centre - half, 0), min(centre + half + 1, len(axis))
                steps = BatchedPLS(slave[:, first:stop], master[:, column]).coefficient_steps(counts[centre])
                self.weights_[column, first - start : stop - start] = steps.sum(axis=0)
        self.offsets_ = master.mean(axis=0) - apply_band(slave.mean(axis=0)[None], self.starts_, self.weights_)[0]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        return apply_band(new_spectra(self, X), self.starts_, self.weights_) + self.offsets_


def _reachable(master_axis: np.ndarray, axis: np.ndarray) -> np.ndarray:
    lowest, highest = 2 * axis[0] - axis[1] - AXIS_TOLERANCE_NM, 2 * axis[-1] - axis[-2] + AXIS_TOLERANCE_NM
    columns = np.flatnonzero((master_axis >= lowest) & (master_axis <= highest))
    if not columns.size:
        raise InputError(_("The two instruments have no wavelengths in common."))
    return columns


def _window_ranks(slave: np.ndarray, half: int) -> np.ndarray:
    """The rank of the window around each point. At the ends of a Savitzky-Golay derivative it is only 1 or 2."""
    centred = np.pad((slave - slave.mean(axis=0)).T, ((half, half), (0, 0)))
    windows = sliding_window_view(centred, 2 * half + 1, axis=0)
    tall = windows if len(slave) >= windows.shape[2] else windows.swapaxes(1, 2)
    squares = np.linalg.eigvalsh(tall.swapaxes(1, 2) @ tall)
    noise = np.maximum(1e-13 * squares[:, -1:], (1e-10 * np.abs(slave).max()) ** 2)
    return np.count_nonzero(squares > noise, axis=1)
