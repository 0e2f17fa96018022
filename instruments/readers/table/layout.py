"""Whether the wavelengths run along a row or down a column."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from instruments.readers.table.labels import Axis, find_axis, is_plausible, names_the_axis
from lims.errors import InputError
from lims.sheets import Grid, Table
from lims.sheets.headers import ROWS_ABOVE_HEADER
from lims.sheets.numbers import is_number, parse_float

_COLUMNS_BEFORE_AXIS = 6
_SAMPLE = 40


@dataclass(frozen=True)
class InRows:
    header: int
    axis: Axis


@dataclass(frozen=True)
class InColumns:
    column: int
    axis: Axis


def _number(grid: Grid, cell: str) -> float:
    try:
        return parse_float(cell, grid.decimal_mark or ".")
    except InputError:
        return np.nan


def _block(grid: Grid, rows: list[int], columns: list[int]) -> np.ndarray:
    cells = [grid.row(row, columns[-1] + 1) + [""] * (columns[-1] + 1) for row in rows]
    return np.array([[_number(grid, row[column]) for column in columns] for row in cells]).reshape(-1, len(columns))


def _middle(positions: list[int]) -> list[int]:
    start = max(0, (len(positions) - _SAMPLE) // 2)
    return positions[start : start + _SAMPLE]


def _in_rows(grid: Grid) -> InRows | None:
    widest = max(grid.width(index) for index in range(min(len(grid), ROWS_ABOVE_HEADER + 5)))
    for index in range(min(len(grid) - 1, ROWS_ABOVE_HEADER)):
        if grid.width(index) < widest / 3:
            continue
        cells = grid.row(index)
        if axis := find_axis(cells, grid.decimal_mark):
            return InRows(index, axis)
        numbers = [_number(grid, cell) for cell in cells[-_SAMPLE:]]
        # The values have begun, unless this row merely numbers the columns.
        if len(cells) == widest and np.isfinite(numbers).mean() > 0.8 and (np.diff(numbers[-3:]) != 1).any():
            break
    return None


def _in_step(before: float, first: float, second: float) -> bool:
    return abs(first - before) <= 3 * abs(second - first)


def _in_columns(grid: Grid, most_rows: int | None = None) -> InColumns | None:
    rows = [grid.row(index, _COLUMNS_BEFORE_AXIS + 1) for index in range(min(len(grid), most_rows or len(grid)))]
    found = []
    for column in range(min(_COLUMNS_BEFORE_AXIS, max(map(len, rows)) - 1)):
        cells = [row[column] if len(row) > column else "" for row in rows]
        # A number alone on a line above the data is a count of points or the like.
        start = next((index for index, row in enumerate(rows) if any(map(is_number, row[column + 1 :]))), 0)
        while 0 < start < len(cells) - 1 and _in_step(*(_number(grid, cell) for cell in cells[start - 1 : start + 2])):
            start -= 1
        axis = find_axis([""] * start + cells[start:], grid.decimal_mark)
        if axis and len(axis.positions) > 0.8 * (axis.positions[-1] - axis.positions[0]):
            titled = any(names_the_axis(cell) for cell in cells[max(0, axis.positions[0] - 2) : axis.positions[0]])
            # Without a title, a short column of rising numbers is more likely a list of specimens.
            if titled or len(axis.positions) >= (10 if column or axis.affix else 3):
                found.append((not titled, column, axis))
    return InColumns(*min(found, key=lambda entry: entry[:2])[1:]) if found else None


def _roughness(block: np.ndarray) -> float:
    """How much neighbours in a row differ from a straight line."""
    bends = np.abs(np.diff(block, 2, axis=1))
    bends = bends[np.isfinite(bends)]
    return float(np.median(bends)) if bends.size else np.inf


def _reads_down(grid: Grid, in_rows: InRows, in_columns: InColumns) -> bool:
    """Decide between two possible axes, as where specimens are numbered 101, 102 and so on."""
    across, down = len(in_rows.axis.positions), len(np.unique(in_columns.axis.values))
    if in_rows.header in in_columns.axis.positions:
        # One row is either the header or the first point of headerless columns.
        return True
    corner = [*grid.row(in_rows.header), *[""] * _COLUMNS_BEFORE_AXIS][in_columns.column]
    if min(across, down) < 5:
        return names_the_axis(corner) if across == down else down > across
    block = _block(grid, _middle(in_columns.axis.positions), _middle(in_rows.axis.positions))
    along_rows, along_columns = _roughness(block), _roughness(block.T)
    if along_rows > 3 * along_columns or along_columns > 3 * along_rows:
        return along_columns < along_rows
    # Under a full row of names, a row of rising numbers holds dates or sorted reference values.
    is_under_names = in_rows.header > 0 and sum(map(bool, grid.row(in_rows.header - 1))) >= across
    return names_the_axis(corner) or ((is_under_names or not corner) and down > across)


def with_last_column_first(grid: Grid) -> Grid:
    """The grid with its wavelengths moved to the front, if its last column is titled as holding them."""
    width = grid.width(len(grid) // 2)
    tops = (grid.row(index) for index in range(min(len(grid), 20)) if grid.width(index) == width)
    if width < 2 or not names_the_axis(next(tops, [""] * width)[width - 1]):
        return grid
    rows = (line.split(grid.joint) for line in grid.lines)
    return replace(grid, lines=[grid.joint.join(row[width - 1 : width] + row[: width - 1]) for row in rows])


def _to_the_end(grid: Grid, begun: InColumns | None) -> InColumns | None:
    """The whole axis, of which `begun` is the top. Plain numbers, as instruments write them, are read in one go."""
    if begun and not begun.axis.affix:
        last = len(grid) - 1
        while last > begun.axis.positions[-1] and not is_number("".join(grid.row(last)[begun.column :][:1])):
            last -= 1
        rows = slice(begun.axis.positions[-1] + 1, last + 1)
        rest = replace(grid, lines=grid.lines[rows], row_numbers=grid.row_numbers[rows])
        with suppress(InputError):
            table = Table([""] * (begun.column + 1), [], rest, decimal_mark=grid.decimal_mark)
            values = np.r_[begun.axis.values, table.matrix([begun.column])[:, 0]]
            if np.isfinite(values).all() and is_plausible(values, ""):
                positions = [*begun.axis.positions, *range(rows.start, rows.stop)]
                return InColumns(begun.column, replace(begun.axis, positions=positions, values=values))
    return _in_columns(grid)


def find_layout(grid: Grid) -> InRows | InColumns | None:
    in_rows = _in_rows(grid)
    in_columns = _in_columns(grid, 2 * ROWS_ABOVE_HEADER if in_rows else 2 * _SAMPLE)
    if in_rows and not (in_columns and _reads_down(grid, in_rows, in_columns)):
        return in_rows
    return _to_the_end(grid, in_columns)
