import numpy as np
from numpy.typing import ArrayLike

from lims.errors import InputError
from lims.i18n import gettext as _

from .base import Split


class ColumnSplit(Split):
    """The user's own split: `is_test` is true for each test row. A group marked both ways is refused."""

    def __init__(self, is_test: ArrayLike | None = None) -> None:
        self.is_test = is_test

    def _test_groups(self, X: np.ndarray, y: ArrayLike | None, group: np.ndarray) -> np.ndarray:
        marks = np.asarray(self.is_test)
        if marks.shape != group.shape or not np.isin(marks, (0, 1)).all():
            raise InputError(_("The split column must mark every spectrum as either calibration or test."))
        is_test = marks.astype(bool)
        if is_test.all() or not is_test.any():
            raise InputError(_("The split column must mark some rows as calibration and some as test."))
        leaking = np.flatnonzero(~is_test & np.isin(group, group[is_test]))
        if leaking.size:
            partner = np.flatnonzero(is_test & (group == group[leaking[0]]))[0]
            raise InputError(
                _(
                    "Spectrum %(calibration)d is marked as calibration and spectrum %(test)d as test, but both are of "
                    "one unit that is held out whole. Give them the same mark, or hold out a smaller unit."
                )
                % {"calibration": leaking[0] + 1, "test": partner + 1}
            )
        return np.unique(group[is_test])
