"""The cross-validation folds that every inner search uses: spread over the range of y, with groups kept whole."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lims.errors import InputError
from lims.i18n import gettext as _


def group_of_row(groups: ArrayLike | None, n_rows: int) -> NDArray[np.intp]:
    """Number the groups from 0 in order of first appearance, so that their names cannot change a result."""
    if groups is None:
        return np.arange(n_rows)
    labels = np.asarray(groups)
    if labels.shape != (n_rows,):
        raise InputError(
            _("There are %(groups)d group labels for %(rows)d spectra. Give one label for each spectrum.")
            % {"groups": labels.size, "rows": n_rows}
        )
    if labels.dtype == object:
        labels = labels.astype(str)
    _names, first_row, sorted_code = np.unique(labels, return_index=True, return_inverse=True)
    return first_row.argsort().argsort()[sorted_code]


def fold_of_row(y: ArrayLike, n_folds: int = 5, groups: ArrayLike | None = None) -> NDArray[np.intp]:
    """Sort the groups by their mean y and deal them out in turn: rank r goes to fold r mod `n_folds`.

    Without groups each row is its own. Class labels sort like numbers, which stratifies the folds. With fewer groups
    than `n_folds` there is one fold for each.
    """
    values = np.asarray(y)
    if values.dtype.kind not in "fiub":
        values = np.unique(values.astype(str), return_inverse=True)[1]
    group = group_of_row(groups, len(values))
    sizes = np.bincount(group)
    if n_folds < 2:
        raise InputError(_("Cross-validation needs at least 2 folds."))
    if len(sizes) < 2:
        raise InputError(_("Cross-validation needs at least 2 specimens or groups to hold out in turn."))
    rank = (np.bincount(group, values.astype(float)) / sizes).argsort(kind="stable").argsort()
    return (rank % n_folds)[group]


def splits(fold: NDArray[np.intp]) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The (training rows, held-out rows) of each fold, as scikit-learn's `cv` arguments take them."""
    for held_out in np.unique(fold):
        yield np.flatnonzero(fold != held_out), np.flatnonzero(fold == held_out)
