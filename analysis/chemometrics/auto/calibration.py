"""The rows that an ensemble learns from, and the coarser axis on which it sees them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.inputs import as_wavelengths, is_constant
from analysis.chemometrics.repeats import find_repeats
from lims.errors import InputError
from lims.i18n import gettext as _

from .ridge import group_blocks

# Near-infrared bands are broad: averaging finer spectra down to this many points loses noise and little else.
MOST_BANDS = 400
# What two outer folds leave of the six specimens that a run asks for.
FEWEST_ROWS = 3


@dataclass(frozen=True)
class Calibration:
    X: np.ndarray
    # One column for a property, or a column of 0 and 1 for each class.
    Y: np.ndarray
    group: np.ndarray
    wavelengths: np.ndarray

    @classmethod
    def prepare(
        cls, X: np.ndarray, Y: np.ndarray, groups: ArrayLike | None, wavelengths: ArrayLike | None
    ) -> tuple["Calibration", np.ndarray]:
        """The binned, distinct rows and their numbers. A repeated row would predict its held-out twin perfectly."""
        if groups is None:
            groups = find_repeats(X, Y[:, 0] if Y.shape[1] == 1 else Y.argmax(axis=1).astype(str))
        whole = cls(binned(X), Y, group_of_row(groups, len(X)), binned(as_wavelengths(wavelengths, X.shape[1])))
        if is_constant(whole.X).all():
            raise InputError(_("All spectra are the same, so there is nothing to calibrate on."))
        rows = np.sort(np.unique(_row_bytes(np.hstack([whole.X, Y])), return_index=True)[1])
        distinct = whole.take(rows)
        if not distinct.group.any():
            raise InputError(_("Cross-validation needs at least 2 specimens or groups to hold out in turn."))
        return distinct, rows

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> "Calibration":
        return Calibration(self.X[rows], self.Y[rows], group_of_row(self.group[rows], len(rows)), self.wavelengths)

    @cached_property
    def blocks(self) -> list[np.ndarray]:
        return group_blocks(self.group)

    @cached_property
    def replicate(self) -> np.ndarray:
        """Rows of one group with one target are taken for scans of one specimen, and share a number."""
        return np.unique(_row_bytes(np.column_stack([self.group, self.Y])), return_inverse=True)[1]

    @property
    def n_specimens(self) -> int:
        return int(self.replicate.max()) + 1

    @property
    def has_replicates(self) -> bool:
        """Whether there are enough repeated scans to learn how they differ."""
        return len(self) >= 1.5 * self.n_specimens


def bin_width(columns: int) -> int:
    return -(-columns // MOST_BANDS)


def binning(columns: int) -> Program:
    """Averages runs of neighbouring points."""
    return Program([op.bin_means(np.arange(0, columns, bin_width(columns)), columns)] if columns > MOST_BANDS else [])


def binned(X: np.ndarray) -> np.ndarray:
    """Spectra, or their axis."""
    return binning(X.shape[-1])(np.atleast_2d(X)).reshape(*X.shape[:-1], -1)


def _row_bytes(rows: np.ndarray) -> np.ndarray:
    """Each row as one opaque value, which sorts many times faster than the row."""
    return np.ascontiguousarray(rows).view(np.dtype((np.void, rows.itemsize * rows.shape[1]))).ravel()
