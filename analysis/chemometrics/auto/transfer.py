from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm

from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.answers import inside
from analysis.chemometrics.fitted.operations import squared_distances
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.inputs import as_spectra, as_target, as_wavelengths, fit_spectra, is_constant, new_spectra
from analysis.chemometrics.preprocessing import Resample
from analysis.chemometrics.trust import Domain, PredictionIntervals
from lims import progress
from lims.errors import InputError
from lims.i18n import gettext as _

from .base import AutoRegression
from .bridge import Pairs
from .bridges import Bridges
from .calibration import FEWEST_ROWS, Calibration, binned, binning
from .ensemble import error_of
from .regressor import AutoRegressor
from .standards import suggest_standards

FEWEST_STANDARDS = 3
# The instruments must share this many of the slave's points for bands to be matched one to one.
FEWEST_COMMON = 3


class AutoTransfer(AutoRegression):
    """Moves a calibration from a master instrument to a slave, on any axis, given a few specimens scanned on both.

    It learns from the master's calibration, and predicts from the slave's untreated spectra. The standards need no
    reference values. One that is a row of the calibration has that row's; for the others the master predicts it.
    """

    suggest_standards = staticmethod(suggest_standards)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        wavelengths: ArrayLike | None = None,
        *,
        master_standards: ArrayLike,
        slave_standards: ArrayLike,
        slave_wavelengths: ArrayLike | None = None,
    ) -> Self:
        """Without `slave_wavelengths`, a slave with as many points as the master is taken to have its axis."""
        X = fit_spectra(self, as_spectra(X), min_rows=FEWEST_ROWS)
        master, slave = as_spectra(master_standards), fit_spectra(self, slave_standards)
        _check_standards(X, master, slave)
        y, axis = as_target(y, len(X)), as_wavelengths(wavelengths, X.shape[1])
        is_alike = slave.shape[1] == X.shape[1] and (wavelengths is None or slave_wavelengths is None)
        slave_axis = axis if is_alike else as_wavelengths(slave_wavelengths, slave.shape[1])
        is_comparable = is_alike or (wavelengths is not None and slave_wavelengths is not None)

        calibration, _rows = Calibration.prepare(X, y[:, None], groups, axis)
        twins, standards = self._label_standards(calibration, binned(master))
        whole = Pairs(calibration, standards.X, replace(standards, X=binned(slave), wavelengths=binned(slave_axis)))
        lowest, highest = calibration.wavelengths[[0, -1]]
        to_common = op.Columns((lowest <= whole.slave.wavelengths) & (whole.slave.wavelengths <= highest))
        common = _on_common_axis(whole, to_common) if is_comparable else None

        bridges = Bridges(self.random_state)
        with progress.stage(0.3 if self.master_error_ else 0, 1):
            held_out = bridges.fit_held_out(whole, common, twins)
        judged = whole.slave.take(bridges.judged_)
        self.inner_error_ = float(np.hypot(error_of(held_out, judged.Y), self.master_error_))
        self.intervals_ = PredictionIntervals().fit(judged.Y[:, 0], held_out[:, 0], judged.group)
        self._remember(bridges, whole.slave.X)
        bins = binning(slave.shape[1])
        self.program_ = Program.of(bins, *bridges.operations(to_common))
        self.regions_ = [Domain().fit(whole.slave.X, groups=whole.slave.group).region_.after(bins)]
        if common:
            shifted = common.calibration.X + (common.slave.X - common.master).mean(axis=0)
            region = Domain().fit(shifted, groups=calibration.group).region_
            self.regions_.append(region.after(Program.of(bins, to_common)))
        return self

    def half_width(self, level: float = 0.95) -> float:
        """From the errors on left-out standards, and from the master's own where it supplied their values."""
        return float(np.hypot(self.intervals_.half_width(level), norm.ppf((1 + level) / 2) * self.master_error_))

    def in_domain(self, X: ArrayLike) -> np.ndarray:
        """True for a slave spectrum that resembles the standards, or the calibration after the mean difference."""
        X = new_spectra(self, X)
        return inside(self.regions_, X)

    def explain(self) -> dict[str, Any]:
        """As for `AutoRegressor`. Each member also names its mapping, and errors are those of left-out standards."""
        return {**super().explain(), "standards": self.n_standards_}

    def _label_standards(self, calibration: Calibration, master: np.ndarray) -> tuple[np.ndarray, Calibration]:
        """Each standard's nearest calibration row, and the standards with their targets and groups."""
        centre = calibration.X.mean(axis=0)
        twins = squared_distances(master - centre, calibration.X - centre).argmin(axis=1)
        is_twin = np.isclose(master, calibration.X[twins], rtol=1e-7, atol=0).all(axis=1)
        Y = calibration.Y[twins]
        self.n_standards_ = len(master)
        self.master_error_ = 0.0
        if not is_twin.all():
            with progress.stage(0, 0.3):
                model = AutoRegressor(self.random_state)
                model.fit(calibration.X, calibration.Y[:, 0], calibration.group, calibration.wavelengths)
            Y[~is_twin, 0] = model.predict(master[~is_twin])
            self.master_error_ = model.inner_error_ * float(np.sqrt(1 - is_twin.mean()))
        specimens = np.where(is_twin, calibration.replicate[twins], -1 - np.arange(len(master)))
        if len(np.unique(specimens)) < FEWEST_STANDARDS:
            raise _too_few_standards()
        return twins, Calibration(master, Y, group_of_row(specimens, len(master)), calibration.wavelengths)


def _on_common_axis(whole: Pairs, to_common: op.Columns) -> Pairs | None:
    """The pairs at those of the slave's wavelengths that the master covers."""
    shared = whole.slave.wavelengths[to_common.kept]
    if len(shared) < FEWEST_COMMON:
        return None
    resample = Resample(to_nm=shared).fit(whole.master, wavelengths=whole.calibration.wavelengths)
    return Pairs(
        replace(whole.calibration, X=resample.transform(whole.calibration.X), wavelengths=shared),
        resample.transform(whole.master),
        replace(whole.slave, X=to_common(whole.slave.X), wavelengths=shared),
    )


def _check_standards(X: np.ndarray, master: np.ndarray, slave: np.ndarray) -> None:
    if len(master) != len(slave):
        raise InputError(
            _("There are %(master)d standards on the master but %(slave)d on the slave. Pair them row by row.")
            % {"master": len(master), "slave": len(slave)}
        )
    if master.shape[1] != X.shape[1]:
        raise InputError(_("The master's standards must have the wavelengths of its calibration."))
    if len(master) < FEWEST_STANDARDS or is_constant(master).all() or is_constant(slave).all():
        raise _too_few_standards()


def _too_few_standards() -> InputError:
    return InputError(
        _("A transfer needs at least %(needed)d different specimens scanned on both instruments.")
        % {"needed": FEWEST_STANDARDS}
    )
