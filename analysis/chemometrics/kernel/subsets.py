"""The kernel's two outlets for callers who bring their own subsets."""

import numpy as np
from numpy.typing import ArrayLike

from lims.errors import InputError
from lims.i18n import gettext as _

from ..folds import group_of_row
from ..inputs import as_spectra, as_target, whole_setting
from .batch import BatchedPLS
from .simd import Floats, Masks


def subset_rmsecv(X: ArrayLike, y: ArrayLike, masks: ArrayLike, fold_of_row: ArrayLike, max_components: int) -> Floats:
    """The cross-validated error of PLS on each subset of columns, with 1 to `max_components` components.

    `masks` has a row of flags for each subset, and `fold_of_row` names the fold that holds each row out. Columns are
    centred within each training fold and not scaled. The result is (subsets, max_components). Where the columns, the
    training rows or the rank allow no more components the error stays level; an empty subset scores infinity.
    """
    pls = _prepare(X, y)
    folds = group_of_row(fold_of_row, pls.n_rows)
    if not folds.any():
        raise InputError(_("Cross-validation needs at least 2 folds."))
    return pls.rmsecv(_as_masks(masks, pls.n_columns), folds, whole_setting("max_components", max_components))


def subset_coefficients(
    X: ArrayLike, y: ArrayLike, masks: ArrayLike | None, n_components: int, rows: ArrayLike | None = None
) -> Floats:
    """The PLS coefficients of each subset, (subsets, columns), zero for the columns left out.

    `masks` flags each model's columns and `rows` its training rows. None means all, and a single mask serves every
    row of `rows`. A model's intercept is mean y - mean x · coefficients, over its training rows.
    """
    pls = _prepare(X, y)
    n_components = whole_setting("n_components", n_components)
    columns = np.ones((1, pls.n_columns), bool) if masks is None else _as_masks(masks, pls.n_columns)
    if rows is None:
        return pls.coefficients(columns, n_components)
    training = _as_masks(rows, pls.n_rows)
    if len(columns) not in (1, len(training)) or not training.any(axis=1).all():
        raise InputError(_("Give each model one set of columns and one set of rows, with at least one row in it."))
    return pls.resampled_coefficients(columns, training, n_components)


def _prepare(X: ArrayLike, y: ArrayLike) -> BatchedPLS:
    spectra = as_spectra(X)
    return BatchedPLS(spectra, as_target(y, len(spectra), allow_constant=True))


def _as_masks(masks: ArrayLike, length: int) -> Masks:
    flags = np.atleast_2d(masks)
    if flags.ndim != 2 or flags.shape[1] != length or (flags.dtype != bool and not np.isin(flags, (0, 1)).all()):
        raise InputError(_("Each subset must be a row of %(length)d true or false values.") % {"length": length})
    return np.require(flags, bool, ["C", "W"])
