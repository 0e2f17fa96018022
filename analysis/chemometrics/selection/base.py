"""What all wavelength selectors share."""

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lims.errors import InputError
from lims.i18n import gettext as _

from ..base import Transformer
from ..fitted.operations import Columns
from ..fitted.program import Program
from ..inputs import is_constant


class BandSelector(Transformer, SelectorMixin):
    """A transformer that keeps some of the columns, in their original order.

    Attributes:
        support_: a flag for each input column.
        wavelengths_: the wavelengths kept, or the column numbers if `fit` was given no axis.
        search_error_: the error by which the search chose them. The choice flatters it, so it is no RMSECV.
        trace_: arrays that show the course of the search, by name.
    """

    search_error_: float | None
    trace_: dict[str, np.ndarray]

    def _keep(self, columns: np.ndarray, axis: np.ndarray) -> None:
        self.support_ = np.zeros(len(axis), bool)
        self.support_[columns] = True
        self.wavelengths_ = axis[self.support_]
        self.program_ = Program.of(Columns(self.support_))

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def varying_columns(X: np.ndarray) -> np.ndarray:
    """The columns worth searching: a constant one says nothing."""
    columns = np.flatnonzero(~is_constant(X))
    if not len(columns):
        raise InputError(_("All spectra are the same, so there are no wavelengths to choose between."))
    return columns


def descending(values: np.ndarray) -> np.ndarray:
    """Positions from the largest value to the smallest; ties go to the lowest position."""
    return np.argsort(-values, kind="stable")
