"""MATLAB files (versions 5 to 7.3) that hold a matrix of spectra and its axis, and the writing of such files."""

import re
from collections.abc import Mapping, Sequence
from io import BytesIO

import numpy as np

from instruments.readers.axis import SHORTEST_NM, unit_named
from instruments.readers.errors import FormatError
from instruments.readers.matlab_variables import Value, variables
from instruments.readers.signals import Signal, signal_named
from instruments.readers.spectra import Spectra
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

TITLE = gettext_noop("MATLAB")
MAT_TYPE = "application/x-matlab-data"

AXIS_NAME = re.compile(
    r"wave|wl|wn|wvl|lambda|axis|band|freq|varlabels|bochang|(?<![a-z])(nm|um)(?![a-z])", re.IGNORECASE
)
NAMES_NAME = re.compile(r"(^|\.|sample_?)(names?|ids?)$|objlabels|label\{1\}$", re.IGNORECASE)
FEWEST_POINTS = 8
MOST_PROPERTIES = 64


def recognises(data: bytes) -> bool:
    return data[124:128] in (b"\0\1IM", b"\1\0MI", b"\0\2IM") or bool(re.match(rb"MATLAB \d\.\d MAT-file", data))


def parse(data: bytes, name: str) -> Spectra:
    found = variables(data)
    arrays = {path: value for path, value in found.items() if isinstance(value, np.ndarray) and value.ndim == 2}
    axis_path, axis, matrices = _beside_their_axis(found, arrays) or _led_by_their_axis(arrays)
    values = np.concatenate(list(matrices.values()), dtype=np.float64)
    others = {path: value for path, value in found.items() if path != axis_path and path not in matrices}
    notes, names = [], []
    if len(matrices) > 1:
        notes.append(
            _("The spectra of these variables are read in turn, without reference values: %(variables)s.")
            % {"variables": ", ".join(matrices)}
        )
        names = [f"{path} {row + 1}" for path, matrix in matrices.items() for row in range(len(matrix))]
        columns = {"variable": [path for path, matrix in matrices.items() for _row in matrix]}
    else:
        others.pop("signal", None)
        columns = _columns(others, len(values))
        names = next((columns.pop(title) for title in list(columns) if NAMES_NAME.search(title)), [])
    stated_signal = found.get("signal")
    signal: Signal | None
    if isinstance(stated_signal, list) and stated_signal and stated_signal[0] in list(Signal):
        signal = Signal(stated_signal[0])
    else:
        # A matrix called A or R may be anything; one called absorbance is that.
        signal = signal_named(" ".join(path for path in matrices if len(path) > 3), values)
    return Spectra.build(
        axis, values, unit=unit_named(axis_path), signal=signal, names=names, columns=columns, notes=notes
    )


def write_mat(
    wavelengths_nm: np.ndarray,
    values: np.ndarray,
    signal: str,
    names: Sequence[str],
    labels: Mapping[str, Sequence[str]] | None = None,
    properties: Mapping[str, Sequence[float | None]] | None = None,
) -> bytes:
    """X has a row for each spectrum, as have `labels` (texts) and Y (`properties`). The file imports again.

    Headings go in `labels_names` and `Y_names`, since they are seldom valid as the names of variables.
    """
    from scipy.io import savemat

    contents = {
        "X": np.asarray(values, dtype=np.float64),
        "wavelengths_nm": np.asarray(wavelengths_nm, dtype=np.float64),
        "signal": str(signal),
        "names": np.array(list(names), dtype=object)[:, None],
    }
    for variable, columns, dtype in (("labels", labels, object), ("Y", properties, np.float64)):
        if columns:
            contents[variable] = np.array([list(column) for column in columns.values()], dtype=dtype).T
            contents[f"{variable}_names"] = np.array(list(columns), dtype=object)
    stream = BytesIO()
    savemat(stream, contents, oned_as="row")
    return stream.getvalue()


Reading = tuple[str, np.ndarray, dict[str, np.ndarray]]


def _beside_their_axis(found: dict[str, Value], arrays: dict[str, np.ndarray]) -> Reading | None:
    """The axis, and the matrices that fit it with their spectra in rows."""
    vectors = {path: _as_vector(value) for path, value in found.items()}
    axes = {path: vector for path, vector in vectors.items() if _is_axis(vector, bool(AXIS_NAME.search(path)))}
    # Rising specimen numbers look like an axis too, so one with a telling name goes first.
    for axis_path in sorted(axes, key=lambda path: (not AXIS_NAME.search(path), -len(axes[path]))):
        axis = axes[axis_path]
        fitting = {
            path: array if array.shape[1] == len(axis) else array.T
            for path, array in arrays.items()
            if len(axis) in array.shape
            and array.size
            and path != axis_path
            # The axis may be there again in another unit.
            and not (1 in array.shape and AXIS_NAME.search(path))
        }
        fitting = {path: matrix for path, matrix in fitting.items() if _nearest_axis_fits(path, axis, axes)}
        if any(len(matrix) > 1 for matrix in fitting.values()):
            fitting = {path: matrix for path, matrix in fitting.items() if len(matrix) > 1}
        # With as many spectra as points, the reference values fit the axis as well.
        squares = {path: matrix for path, matrix in fitting.items() if len(matrix) == len(axis)}
        if fitting:
            return axis_path, axis, squares or fitting
    return None


def _nearest_axis_fits(path: str, axis: np.ndarray, axes: dict[str, np.ndarray]) -> bool:
    """A matrix in a structure belongs to that structure's own axis, if it has one of the same length."""
    structure = path.rpartition(".")[0] + "."
    own = [other for name, other in axes.items() if name.startswith(structure) and len(other) == len(axis)]
    return not own or any(np.array_equal(other, axis) for other in own)


def _led_by_their_axis(arrays: dict[str, np.ndarray]) -> Reading:
    """A matrix whose first column or row is the axis, as a spreadsheet would hold it."""
    for path, array in sorted(arrays.items(), key=lambda entry: -entry[1].size)[:1]:
        for rows in sorted((array, array.T), key=len):
            if len(rows) > 1 and _is_axis(rows[0], is_named=False):
                return "", rows[0], {path: rows[1:]}
    raise FormatError(
        _(
            "No matrix of spectra with its wavelengths was found. Save the matrix together with a vector of "
            "wavelengths, for example: save('spectra.mat', 'X', 'wavelengths')."
        )
    )


def _as_vector(value: Value) -> np.ndarray:
    """Empty for anything but a row or column of numbers. The Unscrambler exports wavelengths as text."""
    try:
        array = np.asarray(value)
        return array.ravel().astype(np.float64) if array.size in array.shape else np.empty(0)
    except ValueError:
        return np.empty(0)


def _is_axis(vector: np.ndarray, is_named: bool) -> bool:
    if len(vector) < FEWEST_POINTS or not np.isfinite(vector).all():
        return False
    steps = np.diff(vector.astype(np.float64))
    # Detectors that overlap make an axis step back once or twice.
    is_ordered = max((steps > 0).sum(), (steps < 0).sum()) >= len(steps) - len(steps) // 50
    is_micrometres = is_named and vector.min() > 0.1 and vector.max() <= 30 and np.abs(steps).max() < 1
    return bool(is_ordered and (vector.min() >= SHORTEST_NM or is_micrometres))


def _columns(others: dict[str, Value], count: int) -> dict[str, list[str]]:
    """Every variable with one entry for each spectrum."""
    columns = {}
    for path, value in others.items():
        if path.endswith("_names") and any(other.partition("{")[0] == path[:-6] for other in others):
            continue
        variable, _brace, position = path.partition("{:,")
        titles = others.get(f"{variable}_names")
        titles = titles if isinstance(titles, list) else []
        if isinstance(value, list):
            number = int(position[:-1]) - 1 if position[:-1].isdecimal() else 0
            if len(value) == count:
                columns[titles[number] if number < len(titles) else path] = value
        elif value.ndim == 2 and count in value.shape and value.size <= MOST_PROPERTIES * count:
            rows = value.T if len(value) == count else value
            for number, row in enumerate(rows):
                title = titles[number] if number < len(titles) else path if len(rows) == 1 else f"{path} {number + 1}"
                columns[title] = ["" if np.isnan(cell) else str(cell).removesuffix(".0") for cell in row]
    return columns
