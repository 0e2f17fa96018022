"""The rows that a recipe works on, free of the database."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from lims.i18n import gettext_noop


class Level(StrEnum):
    """A unit that can be held out whole, largest first."""

    SITE = "site"
    TREE = "tree"
    LOG = "log"
    SPECIMEN = "specimen"

    @property
    def label(self) -> str:
        """Untranslated."""
        labels = (gettext_noop("site"), gettext_noop("tree"), gettext_noop("log"), gettext_noop("specimen"))
        return labels[list(Level).index(self)]

    @property
    def and_smaller(self) -> list["Level"]:
        levels = list(Level)
        return levels[levels.index(self) :]


class Task(StrEnum):
    """What the reference values are."""

    REGRESSION = "regression"
    SPECIES = "species"


@dataclass(frozen=True)
class Samples:
    """One row for each spectrum, or for each average of scans. Arrays other than the axis have one entry a row."""

    X: np.ndarray
    wavelengths_nm: np.ndarray
    signal: str
    # Floats for a property, strings for species, None for spectra without reference values. Standards may hold NaN.
    y: np.ndarray | None
    # Rows of one specimen state share a number; it pairs the standards of two instruments.
    states: np.ndarray
    # Always has SPECIMEN, and each larger level that is recorded. A row without a tree, say, is a unit of its own.
    # Like the states, a unit has the same number in every role of a run.
    units: Mapping[Level, np.ndarray]
    # How many scans each row averages.
    scans: np.ndarray
    # True for the rows that the user's own column marks as test rows, where there is such a column.
    marked_as_test: np.ndarray | None = None
    splices_nm: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.X)

    @property
    def task(self) -> Task | None:
        if self.y is None:
            return None
        return Task.REGRESSION if self.y.dtype.kind in "fiu" else Task.SPECIES

    @property
    def specimens(self) -> np.ndarray:
        return self.units[Level.SPECIMEN]

    def units_at(self, level: Level) -> np.ndarray:
        """The units of `level`, or of the next smaller level that is recorded."""
        return next(self.units[smaller] for smaller in level.and_smaller if smaller in self.units)

    def take(self, rows: np.ndarray) -> "Samples":
        return replace(
            self,
            X=self.X[rows],
            y=None if self.y is None else self.y[rows],
            states=self.states[rows],
            units={level: units[rows] for level, units in self.units.items()},
            scans=self.scans[rows],
            marked_as_test=None if self.marked_as_test is None else self.marked_as_test[rows],
        )


@dataclass(frozen=True)
class Roles:
    """The data of a run. Slave standards make it a transfer; the validation set is then of the slave too."""

    calibration: Samples
    validation: Samples | None = None
    # The calibration set serves where these are not given.
    master_standards: Samples | None = None
    slave_standards: Samples | None = None
