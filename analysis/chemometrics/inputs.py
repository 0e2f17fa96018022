"""What every estimator accepts, checked in one place. Each function returns a clean array or raises `InputError`.

The arrays returned may be the caller's own, so never write into them. A saved model uses these checks too, so
scikit-learn, which takes a second to load, is imported where it is needed.
"""

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lims.errors import InputError
from lims.i18n import gettext as _
from lims.i18n import ngettext

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

# A spread below this share of the values' own size is round-off.
ROUND_OFF = 1e-12
# Sums of fourth powers stay finite below this, and no instrument comes near it.
LARGEST_VALUE = 1e60
# Wavelengths this close are the same one, written with other round-off.
AXIS_TOLERANCE_NM = 1e-6


def round_half_away(value: float) -> int:
    """Round as MATLAB does, which the published schedules assume; Python and NumPy send halves to the even side."""
    return int(round_half_away_array(value))


def round_half_away_array(values: ArrayLike) -> np.ndarray:
    values = np.asarray(values, dtype=np.float64)
    whole = np.trunc(values)
    return (whole + np.sign(values) * (np.abs(values - whole) >= 0.5)).astype(np.int64)


def is_constant(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Whether the values along `axis` differ by round-off at most."""
    highest, lowest = values.max(axis=axis), values.min(axis=axis)
    return highest - lowest <= ROUND_OFF * np.maximum(np.abs(highest), np.abs(lowest))


def as_spectra(X: ArrayLike) -> np.ndarray:
    """A finite, C-ordered float64 matrix with one spectrum a row."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype == np.float64 and X.size:
        matrix = np.ascontiguousarray(X)
    else:
        from sklearn.utils.validation import check_array

        try:
            matrix = np.asarray(check_array(X, dtype=np.float64, order="C", ensure_all_finite=False))
        except ValueError as error:
            raise InputError(_("The spectra are not a table of numbers: %(cause)s") % {"cause": error}) from error
    with np.errstate(all="ignore"):
        is_plain = np.vecdot(matrix, matrix).max() < LARGEST_VALUE**2
    if not is_plain and (unusable := ~(np.abs(matrix) < LARGEST_VALUE)).any():
        row, column = np.argwhere(unusable)[0] + 1
        raise InputError(
            _("Spectrum %(row)d has a missing (NaN) or infinite value at point %(column)d. Correct or exclude it.")
            % {"row": row, "column": column}
        )
    return matrix


def fit_spectra(estimator: "BaseEstimator", X: ArrayLike, *, min_rows: int = 1, min_columns: int = 1) -> np.ndarray:
    """The spectra given to `fit`. Sets `n_features_in_`."""
    from sklearn.utils.validation import validate_data

    matrix = as_spectra(X)
    rows, columns = matrix.shape
    method = type(estimator).__name__
    if rows < min_rows:
        raise InputError(
            ngettext(
                "%(method)s needs at least %(needed)d samples, but has only %(count)d sample.",
                "%(method)s needs at least %(needed)d samples, but has only %(count)d samples.",
                rows,
            )
            % {"method": method, "needed": min_rows, "count": rows}
        )
    if columns < min_columns:
        raise InputError(
            _("%(method)s needs at least %(needed)d wavelengths, but the spectra have fewer (n_features = %(count)d).")
            % {"method": method, "needed": min_columns, "count": columns}
        )
    validate_data(estimator, X if hasattr(X, "columns") else matrix, skip_check_array=True, reset=True)
    return matrix


def new_spectra(estimator: "BaseEstimator", X: ArrayLike) -> np.ndarray:
    """The spectra given to `transform` or `predict`, which must have the columns that `fit` saw."""
    from sklearn.utils.validation import check_is_fitted, validate_data

    check_is_fitted(estimator)
    matrix = as_spectra(X)
    try:
        validate_data(estimator, X if hasattr(X, "columns") else matrix, skip_check_array=True, reset=False)
    except ValueError as error:
        raise InputError(
            _("These spectra do not have the wavelengths of the calibration: %(cause)s") % {"cause": error}
        ) from error
    return matrix


def as_target(y: ArrayLike | None, rows: int, *, allow_constant: bool = False) -> np.ndarray:
    """Finite float64 reference values, one for each of `rows` spectra."""
    values = _one_a_row(y, rows)
    try:
        target = np.ascontiguousarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(_("This method needs numbers as reference values, not labels.")) from error
    unusable = np.flatnonzero(~(np.abs(target) < LARGEST_VALUE))
    if unusable.size:
        raise InputError(
            _("The reference value of sample %(row)d is missing (NaN) or infinite. Correct or exclude it.")
            % {"row": unusable[0] + 1}
        )
    if not allow_constant and is_constant(target):
        raise InputError(_("All reference values are the same, so there is nothing to calibrate against."))
    return target


def is_categorical(y: ArrayLike | None) -> bool:
    """For methods that take either: whether y holds classes (text, or few different integers) and not measurements."""
    values = np.asarray(y)
    if values.dtype == object:
        return any(isinstance(value, str) for value in values.flat)
    if values.dtype.kind in "iu":
        return len(np.unique(values)) ** 2 <= values.size
    return values.dtype.kind in "USb"


def as_classes(y: ArrayLike | None, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, of which there must be two or more, and each row's index into them."""
    labels = _one_a_row(y, rows)
    if labels.dtype.kind in "Of":
        missing = [row for row, label in enumerate(labels) if label is None or label != label or label == np.inf]
        if missing:
            raise InputError(
                _("The class of sample %(row)d is missing (NaN) or infinite. Correct or exclude it.")
                % {"row": missing[0] + 1}
            )
    if labels.dtype == object and all(isinstance(label, str) for label in labels):
        labels = labels.astype(str)
    if labels.dtype.kind not in "Uiub":
        from sklearn.utils.multiclass import check_classification_targets

        try:
            check_classification_targets(labels)
        except (TypeError, ValueError) as error:
            raise InputError(_("This method needs class labels: %(cause)s") % {"cause": error}) from error
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(_("All samples belong to one class. At least two classes are needed."))
    return classes, codes


def group_means(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The mean row of each group, for codes from `folds.group_of_row`."""
    counts = np.bincount(codes)
    ordered = values if (codes[1:] >= codes[:-1]).all() else values[np.argsort(codes, kind="stable")]
    sizes = counts.reshape(-1, *[1] * (values.ndim - 1))
    if counts.min() == counts.max():
        return ordered.reshape(len(counts), -1, *values.shape[1:]).sum(axis=1) / sizes
    means = np.zeros((len(counts), *values.shape[1:]))
    means[counts > 0] = np.add.reduceat(ordered, (np.cumsum(counts) - counts)[counts > 0]) / sizes[counts > 0]
    return means


def as_wavelengths(wavelengths: ArrayLike | None, columns: int) -> np.ndarray:
    """A strictly ascending axis with one value a column. Without one, the column numbers."""
    if wavelengths is None:
        return np.arange(columns, dtype=np.float64)
    axis = np.array(wavelengths, dtype=np.float64)
    if axis.shape != (columns,):
        raise InputError(
            _("The spectra have %(columns)d points but the axis has %(count)d wavelengths.")
            % {"columns": columns, "count": axis.size}
        )
    if not axis.size or not np.isfinite(axis).all() or (np.diff(axis) <= 0).any():
        raise InputError(_("The wavelengths must be numbers in ascending order, without repeats. Sort the columns."))
    return axis


def fit_with(estimator: Any, X: np.ndarray, y: Any, **context: Any) -> Any:
    """Fit `estimator`, handing it those of `context` (groups, wavelengths) that its `fit` names."""
    from sklearn.utils.validation import has_fit_parameter

    return estimator.fit(X, y, **{name: value for name, value in context.items() if has_fit_parameter(estimator, name)})


def whole_setting(name: str, value: Any, lowest: int = 1) -> int:
    """A setting that must be a whole number of at least `lowest`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < lowest:
        raise InputError(
            _("The setting %(name)s must be a whole number of at least %(lowest)d, not %(value)s.")
            % {"name": name, "lowest": lowest, "value": value}
        )
    return int(value)


def real_setting(name: str, value: Any, lowest: float = 0.0, highest: float = np.inf, *, closed: bool = False) -> float:
    """A setting that must be a finite number between two limits, which it may equal only if `closed`."""
    number = float(value) if isinstance(value, Real) and np.isfinite(float(value)) else np.nan
    if not (lowest <= number <= highest if closed else lowest < number < highest):
        raise InputError(
            _("The setting %(name)s must be a number between %(lowest)g and %(highest)g, not %(value)s.")
            % {"name": name, "lowest": lowest, "highest": highest, "value": value}
        )
    return number


def choice_setting(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            _("The setting %(name)s must be one of %(choices)s, not %(value)s.")
            % {"name": name, "choices": ", ".join(choices), "value": value}
        )
    return value


def _one_a_row(y: ArrayLike | None, rows: int) -> np.ndarray:
    from sklearn.utils.validation import column_or_1d

    if y is None:
        raise InputError(_("This method needs reference values: it requires y to be passed, but the target y is None."))
    try:
        values = y if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c" else column_or_1d(y, warn=True)
    except ValueError as error:
        raise InputError(_("The reference values are not a single column: %(cause)s") % {"cause": error}) from error
    if len(values) != rows:
        raise InputError(
            _("There are %(rows)d spectra but %(count)d reference values.") % {"rows": rows, "count": len(values)}
        )
    return values
