"""One model for a second instrument: the master's calibration, redrawn as the slave would have seen it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.ndimage import gaussian_filter1d

from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.trust.subspace import spread_sample

from .calibration import Calibration
from .ensemble import MOST_ANCHORS
from .member import Member
from .view import View, damping

# Gains are smooth over about this share of the axis.
GAIN_SMOOTHNESS = 1 / 30
# The ridges of direct standardisation, relative to the standards' variance.
DIRECT_PENALTIES = {"direct": 0.3, "close": 0.003}
DEEPEST_DAMPING = 20


@dataclass(frozen=True)
class Pairs:
    """The master's calibration, and the standards row by row as each instrument saw them."""

    calibration: Calibration
    master: np.ndarray
    slave: Calibration

    def take(self, rows: np.ndarray, standards: np.ndarray) -> "Pairs":
        return Pairs(self.calibration.take(rows), self.master[standards], self.slave.take(standards))


class Bridge:
    """Kernel ridge for the slave's spectra, on the mapped calibration and on the standards themselves.

    The mapping from master to slave is an "offset" for each band, a smooth "gain" as well, or direct standardisation
    ("direct", or with a weak ridge "close"), which alone needs no common axis. What it leaves of the paired differences
    is noise to the model, so the main directions of that are damped, as in generalised least squares weighting.
    """

    def __init__(self, view: View, mapping: str = "gain", kernel: str = "matern") -> None:
        self.view = view
        self.mapping = mapping
        self.kernel = kernel

    @property
    def needs_common_axis(self) -> bool:
        return self.mapping not in DIRECT_PENALTIES

    def fit(self, pairs: Pairs) -> Self:
        master_view = self.view.unfitted().fit(pairs.calibration)
        self.view_ = master_view if self.needs_common_axis else self.view.unfitted().fit(pairs.slave)
        master, slave = master_view.transform(pairs.master), self.view_.transform(pairs.slave.X)
        mapped = self._map(np.vstack([master_view.transform(pairs.calibration.X), master]), master, slave)
        rows = len(pairs.calibration)
        self.damping_ = damping(slave - mapped[rows:], min(len(slave) // 2, DEEPEST_DAMPING))

        features = self.damping_(np.vstack([mapped[:rows], slave]))
        group = group_of_row(np.r_[pairs.calibration.group, rows + pairs.slave.group], len(features))
        Y = np.vstack([pairs.calibration.Y, pairs.slave.Y])
        joint = replace(pairs.slave, X=features, Y=Y, group=group)
        anchors = features[spread_sample(group, MOST_ANCHORS, np.random.default_rng(0))]
        self.member_ = Member(View().fit(joint), self.kernel).fit(joint, anchors)
        return self

    @property
    def operations_(self) -> list[op.Operation]:
        return [*self.view_.operations_, self.damping_, *self.member_.operations_]

    def describe(self) -> dict[str, Any]:
        return {**self.view_.describe(), "mapping": self.mapping, "model": self.kernel}

    def _map(self, features: np.ndarray, master: np.ndarray, slave: np.ndarray) -> np.ndarray:
        centre, slave_centre = master.mean(axis=0), slave.mean(axis=0)
        features, master, slave = features - centre, master - centre, slave - slave_centre
        if self.mapping == "gain":
            width = GAIN_SMOOTHNESS * master.shape[1]
            shared, own = (gaussian_filter1d(np.sum(master * other, axis=0), width) for other in (slave, master))
            features *= np.divide(shared, own, out=np.ones_like(own), where=own > 0)
        elif self.mapping in DIRECT_PENALTIES:
            products = master @ master.T
            ridge = DIRECT_PENALTIES[self.mapping] * products.diagonal().mean() or 1.0
            features = features @ master.T @ np.linalg.solve(products + ridge * np.eye(len(master)), slave)
        return features + slave_centre
