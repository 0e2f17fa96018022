"""The rows that a recipe works on, free of the database."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np


class Level(StrEnum):
    """A unit that can be held out whole, largest first."""

    SITE = "site"
    TREE = "tree"
    LOG = "log"
    SPECIMEN = "specimen"


@dataclass(frozen=True)
class Samples:
    """One row for each spectrum, or for each average of scans. Arrays other than the axis have one entry a row."""

    X: np.ndarray
    wavelengths_nm: np.ndarray
    signal: str
    # Floats for a property, strings for species, None for spectra without reference values.
    y: np.ndarray | None
    # Rows of one specimen state share a number; it pairs the standards of two instruments.
    states: np.ndarray
    # Always has SPECIMEN, and each larger level that is recorded. A row without a tree, say, is a unit of its own.
    units: Mapping[Level, np.ndarray]
    # How many scans each row averages.
    scans: np.ndarray
    # True for the rows that the user's own column marks as test rows, where there is such a column.
    marked_as_test: np.ndarray | None = None
    splices_nm: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.X)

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
