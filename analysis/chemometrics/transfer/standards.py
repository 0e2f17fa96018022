"""Standards: specimens measured on both instruments, paired by row."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.inputs import as_spectra
from lims.errors import InputError
from lims.i18n import gettext as _


def master_of_pairs(master: ArrayLike | None, slave: np.ndarray) -> np.ndarray:
    """The master's spectra of the same specimens as `slave`."""
    if master is None:
        raise InputError(_("A transfer needs the standards' spectra from the master instrument too."))
    spectra = as_spectra(master)
    if len(spectra) != len(slave):
        raise InputError(
            _("Each standard needs a spectrum from both instruments, but there are %(master)d and %(slave)d.")
            % {"master": len(spectra), "slave": len(slave)}
        )
    return spectra


@dataclass(frozen=True)
class Kinship:
    """How the standards relate to the master's calibration rows, so that a fold can leave a specimen out of both."""

    calibration_groups: np.ndarray
    # In the same numbering; a standard from outside the calibration has a number of its own.
    standard_groups: np.ndarray
    # The standards' reference values, NaN where unknown.
    reference: np.ndarray

    @classmethod
    def find(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        groups: ArrayLike | None,
        standards: np.ndarray,
        standards_y: ArrayLike | None,
        standards_groups: ArrayLike | None,
    ) -> Self:
        """A standard whose spectrum is a row of X takes that row's group and reference value, even if none is given."""
        ours, theirs = group_of_row(groups, len(X)), group_of_row(standards_groups, len(standards))
        row_of_spectrum = {spectrum.tobytes(): row for row, spectrum in enumerate(X)}
        twins = np.array([row_of_spectrum.get(spectrum.tobytes(), -1) for spectrum in standards])

        group_of_theirs = len(X) + np.arange(len(standards))
        group_of_theirs[theirs[twins >= 0]] = ours[twins[twins >= 0]]
        if groups is not None and standards_groups is not None:
            named = dict(zip(np.asarray(groups).tolist(), ours, strict=True))
            for group, name in zip(theirs, np.asarray(standards_groups).tolist(), strict=True):
                group_of_theirs[group] = named.get(name, group_of_theirs[group])

        given = np.full(len(standards), np.nan) if standards_y is None else np.asarray(standards_y, dtype=np.float64)
        if given.shape != twins.shape:
            raise InputError(
                _("There are %(rows)d standards but %(count)d reference values for them.")
                % {"rows": len(standards), "count": given.size}
            )
        reference = np.where(np.isfinite(given), given, np.where(twins >= 0, y[twins], np.nan))
        return cls(ours, np.where(twins >= 0, ours[twins], group_of_theirs[theirs]), reference)
