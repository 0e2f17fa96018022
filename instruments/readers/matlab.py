"""MATLAB files (versions 5 to 7.3) that hold a matrix of spectra and its axis, and the writing of such files."""

import re
from collections.abc import Mapping, Sequence
from io import BytesIO

import numpy as np

from instruments.readers.axis import SHORTEST_NM, chosen_axis, unit_named
from instruments.readers.errors import FormatError
from instruments.readers.likeness import SMOOTH, is_count, is_regular, roughness, spaced
from instruments.readers.matlab_variables import Value, variables
from instruments.readers.signals import Signal, signal_named
from instruments.readers.spectra import Spectra
from instruments.readers.splits import split_labels, split_word, without_split_word
from lims.i18n import gettext as _
from lims.i18n import gettext_noop, listed
from lims.sheets.account import Question, Undecided
from lims.sheets.choices import Orientation, SheetChoices
from lims.sheets.numbers import is_number

TITLE = gettext_noop("MATLAB")

AXIS_NAME = re.compile(
    r"wave|wl|wn|wvl|lambda|axis|band|freq|varlabels|bochang|(?<![a-z])(nm|um)(?![a-z])", re.IGNORECASE
)
NAMES_NAME = re.compile(r"(^|\.|sample_?)(names?|ids?)$|objlabels|label\{1\}$", re.IGNORECASE)
FEWEST_POINTS = 8
MOST_PROPERTIES = 64


def recognises(data: bytes) -> bool:
    return data[124:128] in (b"\0\1IM", b"\1\0MI", b"\0\2IM") or bool(re.match(rb"MATLAB \d\.\d MAT-file", data))


def parse(data: bytes, name: str, choices: SheetChoices | None = None) -> Spectra:
    found = _with_properties_apart(variables(data))
    arrays = {path: value for path, value in found.items() if isinstance(value, np.ndarray) and value.ndim == 2}
    axis_path, axis, matrices = (
        _beside_their_axis(found, arrays) or _led_by_their_axis(arrays) or _bare(arrays, choices or SheetChoices())
    )
    values = np.concatenate(list(matrices.values()), dtype=np.float64)
    others = {path: value for path, value in found.items() if path not in (axis_path, "signal", *matrices)}
    notes, names = [], []
    if len(matrices) > 1:
        notes.append(_("The spectra of these variables are read in turn: %(names)s.") % {"names": listed(matrices)})
        columns, used = _columns_in_turn(others, matrices)
        names = [f"{path} {row + 1}" for path, matrix in matrices.items() for row in range(len(matrix))]
    else:
        columns, used = _columns(others, len(values), next(iter(matrices)))
    names = next((columns.pop(title) for title in list(columns) if NAMES_NAME.search(title)), names)
    unread = [path for path, value in others.items() if path not in used and path in arrays and np.size(value) > 2]
    if unread := [path for path in unread if not re.search(r"\.include\{|axisscale|\.(?:mod)?date$", path)]:
        notes.append(_("These variables were not read: %(names)s.") % {"names": listed(unread[:10])})
    if len(matrices) > 1:
        # Without this, the column of variables would be taken for the specimens' codes.
        columns = {"name": names, **columns}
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
    axes = {
        path: vector
        for path, vector in vectors.items()
        if _is_axis(vector, bool(AXIS_NAME.search(path))) and not NAMES_NAME.search(path)
    }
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
        if not AXIS_NAME.search(axis_path):
            fitting = {path: matrix for path, matrix in fitting.items() if _runs_along(matrix, axis)}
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


def _is_smooth(rows: np.ndarray) -> bool:
    return roughness(rows[spaced(len(rows), 30), spaced(rows.shape[1], 100)].astype(np.float64)) < SMOOTH


def _runs_along(rows: np.ndarray, axis: np.ndarray) -> bool:
    """Whether a vector without a telling name is the axis of these rows, and not their ids or sorted densities."""
    axis = axis.astype(np.float64)
    return is_regular(axis) and (not is_count(axis) or (_is_smooth(rows) and len(axis) > len(rows) / 10))


def _led_by_their_axis(arrays: dict[str, np.ndarray]) -> Reading | None:
    """A matrix whose first column or row is the axis, as a spreadsheet would hold it."""
    for path, array in sorted(arrays.items(), key=lambda entry: -entry[1].size)[:1]:
        for rows in sorted((array, array.T), key=len):
            if len(rows) > 1 and _is_axis(rows[0], is_named=False) and _runs_along(rows[1:], rows[0]):
                return "", rows[0], {path: rows[1:]}
    return None


def _bare(arrays: dict[str, np.ndarray], choices: SheetChoices) -> Reading:
    """The largest matrix, and its other parts if it is one of a split, on the axis that the user gave."""
    text = _(
        "No matrix of spectra with its wavelengths was found. Save the matrix together with a vector of "
        "wavelengths, for example: save('spectra.mat', 'X', 'wavelengths')."
    )
    path = max(arrays, key=lambda path: arrays[path].size, default="")
    if not path or max(arrays[path].shape) < FEWEST_POINTS:
        raise FormatError(text)
    if not (choices.axis_ends or choices.axis_values):
        raise Undecided(Question(text, "axis_ends"))
    ways = {Orientation.ROWS: arrays, Orientation.COLUMNS: {name: array.T for name, array in arrays.items()}}
    smooth = [choices.orientation] if choices.orientation else [way for way in ways if _is_smooth(ways[way][path])]
    if len(smooth) != 1:
        raise Undecided(Question(_("Say whether the spectra run in rows or in columns."), "orientation"))
    turned = ways[smooth[0]]
    points = turned[path].shape[1]
    is_part = {
        name: bool(split_word(name) and split_word(path)) and rows.shape[1] == points for name, rows in turned.items()
    }
    axis = chosen_axis(choices, points)
    assert axis is not None
    return "", axis, {name: rows for name, rows in turned.items() if name == path or is_part[name]}


def _as_vector(value: Value) -> np.ndarray:
    """Empty for anything but a row or column of numbers. The Unscrambler exports wavelengths as text."""
    try:
        array = np.asarray(value)
        # Python would read the code 01_01 as 101.
        is_vector = array.size in array.shape and (not isinstance(value, list) or all(map(is_number, value)))
        return array.ravel().astype(np.float64) if is_vector else np.empty(0)
    except ValueError:
        return np.empty(0)


def _with_properties_apart(found: dict[str, Value]) -> dict[str, Value]:
    """The Unscrambler keeps reference values and spectra in one matrix, under one list of labels."""
    for path, labels in found.items():
        if not isinstance(labels, list):
            continue
        is_point = np.array(list(map(is_number, labels)), dtype=bool)
        points = [label for label in labels if is_number(label)]
        fitting = [name for name, value in found.items() if np.ndim(value) == 2 and len(labels) in np.shape(value)]
        if fitting and not is_point.all() and not NAMES_NAME.search(path) and _is_axis(_as_vector(points), True):
            name = max(fitting, key=lambda name: np.size(found[name]))
            matrix = np.asarray(found[name])
            matrix = matrix if matrix.shape[1] == len(labels) else matrix.T
            titles = [label for label in labels if not is_number(label)]
            parts: dict[str, Value] = {f"{name}_y": matrix[:, ~is_point], f"{name}_y_names": titles}
            return found | parts | {path: points, name: matrix[:, is_point]}
    return found


def _is_axis(vector: np.ndarray, is_named: bool) -> bool:
    if len(vector) < FEWEST_POINTS or not np.isfinite(vector).all():
        return False
    steps = np.diff(vector.astype(np.float64))
    # Detectors that overlap make an axis step back once or twice.
    is_ordered = max((steps > 0).sum(), (steps < 0).sum()) >= len(steps) - len(steps) // 50
    is_micrometres = is_named and vector.min() > 0.1 and vector.max() <= 30 and np.abs(steps).max() < 1
    return bool(is_ordered and (vector.min() >= SHORTEST_NM or is_micrometres))


def _titles(others: dict[str, Value], path: str) -> str:
    """The variable that heads the columns of this one: Y_names for Y, and label{2} within a data set object."""
    variable = path.partition("{:,")[0]
    names = (f"{variable}{ending}" for ending in ("_names", "names", "_labels", "Labels", "VarLabels"))
    candidates = (*names, f"{variable.removesuffix('.data')}.label{{2}}")
    return next((name for name in candidates if isinstance(others.get(name), list)), "")


def _in_the_order_of(others: dict[str, Value], path: str, spectra_path: str) -> list[int] | slice:
    """Two data set objects may list the same specimens in different orders."""
    own, wanted = (others.get(f"{each.removesuffix('.data')}.label{{1}}") for each in (path, spectra_path))
    if isinstance(own, list) and isinstance(wanted, list) and len(set(own)) == len(own) and set(own) == set(wanted):
        return list(map({code: row for row, code in enumerate(own)}.__getitem__, wanted))
    return slice(None)


def _columns(others: dict[str, Value], count: int, spectra_path: str) -> tuple[dict[str, list[str]], set[str]]:
    """Every variable with one entry for each spectrum, and the paths of those."""
    columns, used = {}, set()
    headings = {_titles(others, path) for path in others}
    own_names = f"{spectra_path.removesuffix('.data')}.label{{1}}"
    for path, value in sorted(others.items(), key=lambda entry: entry[0] != own_names):
        titles = list(others.get(_titles(others, path), []))
        if path in headings or ".include{" in path or (path.endswith(".label{1}") and own_names in columns):
            continue
        if isinstance(value, list):
            position = path.partition("{:,")[2]
            number = int(position[:-1]) - 1 if position[:-1].isdecimal() else 0
            if len(value) == count:
                columns[titles[number] if number < len(titles) else path] = value
        elif value.ndim == 2 and count in value.shape and value.size <= MOST_PROPERTIES * count:
            rows = (value.T if len(value) == count else value)[:, _in_the_order_of(others, path, spectra_path)]
            used.add(path)
            for number, row in enumerate(rows):
                title = titles[number] if number < len(titles) else path if len(rows) == 1 else f"{path} {number + 1}"
                columns[title] = ["" if np.isnan(cell) else str(cell).removesuffix(".0") for cell in row]
    return columns, used


def _columns_in_turn(
    others: dict[str, Value], matrices: dict[str, np.ndarray]
) -> tuple[dict[str, list[str]], set[str]]:
    """In a split, Ycal describes Xcal. Other matrices may be of different instruments, and get no values."""

    def for_each_row(entries: Sequence[str]) -> list[str]:
        return [entry for entry, matrix in zip(entries, matrices.values(), strict=True) for _row in matrix]

    labels, tables = split_labels(list(matrices)), []
    used: set[str] = set()
    if not labels or len(set(labels)) < len(labels):
        return {"variable": for_each_row(list(matrices))}, used
    for word, (path, matrix) in zip(labels, matrices.items(), strict=True):
        own = {name: value for name, value in others.items() if split_word(name) == word}
        table, paths = _columns(own, len(matrix), path)
        tables.append({without_split_word(title) if split_word(title) else title: table[title] for title in table})
        used |= paths
    sizes = [len(matrix) for matrix in matrices.values()]
    columns = {
        title: [cell for table, size in zip(tables, sizes, strict=True) for cell in table.get(title, [""] * size)]
        for title in dict.fromkeys(title for table in tables for title in table)
    }
    return columns | {"split": for_each_row(labels), "variable": for_each_row(list(matrices))}, used
