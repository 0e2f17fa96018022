from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.base import Transformer
from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.inputs import AXIS_TOLERANCE_NM, as_wavelengths, fit_spectra, real_setting
from lims.errors import InputError
from lims.i18n import gettext as _

MAX_POINTS = 100_000
# A finer grid holds nothing new, and only multiplies time and memory.
MAX_REFINEMENT = 20


class Resample(Transformer):
    """Interpolate linearly onto the axis `to_nm`, or else onto an even grid of `step_nm` (default: the median step).

    Never extrapolates.
    """

    def __init__(self, step_nm: float | None = None, to_nm: ArrayLike | None = None) -> None:
        self.step_nm = step_nm
        self.to_nm = to_nm

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, wavelengths: ArrayLike | None = None) -> Self:
        columns = fit_spectra(self, X, min_columns=2).shape[1]
        axis = as_wavelengths(wavelengths, columns)
        wanted = self._even_grid(axis) if self.to_nm is None else as_wavelengths(self.to_nm, np.size(self.to_nm))
        if wanted[0] < axis[0] - AXIS_TOLERANCE_NM or wanted[-1] > axis[-1] + AXIS_TOLERANCE_NM:
            raise InputError(
                _("The spectra cover %(first)g to %(last)g nm and cannot be resampled to %(start)g to %(stop)g nm.")
                % {"first": axis[0], "last": axis[-1], "start": wanted[0], "stop": wanted[-1]}
            )
        self.wavelengths_ = wanted
        starts = np.clip(np.searchsorted(axis, wanted, side="right") - 1, 0, columns - 2)
        share = np.clip((wanted - axis[starts]) / np.diff(axis)[starts], 0, 1)
        self.program_ = Program.of(op.Band(columns, starts, np.column_stack([1 - share, share])))
        return self

    def _even_grid(self, axis: np.ndarray) -> np.ndarray:
        step = np.median(np.diff(axis)) if self.step_nm is None else real_setting("step_nm", self.step_nm)
        steps = (axis[-1] - axis[0] + AXIS_TOLERANCE_NM) / step
        most = min(MAX_POINTS, MAX_REFINEMENT * len(axis))
        if not 1 <= steps < most:
            raise InputError(
                _("A step of %(step)g nm gives fewer than 2 or more than %(most)d points. Choose another step.")
                % {"step": step, "most": most}
            )
        return axis[0] + step * np.arange(int(steps) + 1)
