"""Which specimens to scan on a second instrument."""

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.fitted.operations import squared_distances
from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.inputs import as_spectra, as_wavelengths, whole_setting
from analysis.chemometrics.trust.subspace import spread_sample
from lims.errors import InputError
from lims.i18n import gettext as _

from .calibration import Calibration, binned
from .view import FEWEST_BANDS, View

MOST_ROWS = 2000
# The share of a standard's variance that says nothing about other specimens.
NOISE = 0.05


def suggest_standards(
    X: ArrayLike, count: int, groups: ArrayLike | None = None, eligible: ArrayLike | None = None
) -> np.ndarray:
    """Rows of the master's spectra, most useful first: one a group, and only where `eligible`, as intact specimens are.

    Each pick is the spectrum that tells most about all the others, given the earlier picks, under a Gaussian process.
    That spans the calibration without favouring its outliers, as a choice of the farthest spectra would.
    """
    spectra, count = binned(as_spectra(X)), whole_setting("count", count)
    rows, bands = spectra.shape
    group = group_of_row(groups, rows)
    allowed = np.ones(rows, bool) if eligible is None else np.asarray(eligible, bool)
    if allowed.shape != (rows,):
        raise InputError(_("Say for each spectrum whether its specimen can be scanned again."))
    if (available := len(np.unique(group[allowed]))) < count:
        raise InputError(
            _("Only %(available)d specimens can serve as standards, so %(count)d cannot be chosen. Ask for fewer.")
            % {"available": available, "count": count}
        )

    rng = np.random.default_rng(0)
    offered = np.flatnonzero(allowed)[spread_sample(group[allowed], max(MOST_ROWS, count), rng)]
    used = np.r_[offered, spread_sample(group, MOST_ROWS, rng)]
    data = Calibration(spectra[used], np.zeros((len(used), 1)), np.arange(len(used)), as_wavelengths(None, bands))
    features = View("d1" if bands >= FEWEST_BANDS else "raw", "whitened", 5).fit(data).transform(data.X)
    squares = squared_distances(features[: len(offered)], features)
    covariance = np.exp(-squares / (2 * squares.mean() or 1.0))

    picks: list[int] = []
    is_open = np.ones(len(offered), bool)
    for _pick in range(count):
        variances = covariance.diagonal() + NOISE
        told = np.sum(covariance[:, len(offered) :] ** 2, axis=1) / variances
        best = int(np.where(is_open, told, -1).argmax())
        covariance -= np.outer(covariance[:, best], covariance[best] / variances[best])
        is_open &= group[offered] != group[offered[best]]
        picks.append(offered[best])
    return np.array(picks)
