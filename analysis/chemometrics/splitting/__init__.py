"""Divisions into a calibration set and a test set, each of whole groups."""

from .column import ColumnSplit
from .kennard_stone import KennardStone
from .random_split import RandomSplit
from .spxy import SPXY
from .stratified import StratifiedSplit

__all__ = ["SPXY", "ColumnSplit", "KennardStone", "RandomSplit", "StratifiedSplit"]
