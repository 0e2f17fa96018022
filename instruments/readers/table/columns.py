"""A tall table: a column of wavelengths, then one spectrum a column. Two-column text is its simplest case."""

import re
from dataclasses import replace

import numpy as np

from instruments.readers.errors import FormatError
from instruments.readers.signals import Signal, signal_named
from instruments.readers.spectra import Spectra
from instruments.readers.table.labels import names_the_axis, stated_signal, stated_unit
from instruments.readers.table.layout import InColumns
from instruments.readers.table.rows import by_distinct_name, listed, refuse_cut_rows, spectrum_names
from lims.i18n import gettext as _
from lims.sheets import Grid, Table
from lims.sheets.headers import is_summary, refuse_overflow, units_in
from lims.sheets.numbers import is_missing, is_number
from lims.sheets.table import column_letter

_STAGES = {
    "dark": re.compile(r"^dark|暗"),
    "white": re.compile(r"^(?:white|ref(?:erence)?|background)\b|白板|参比"),
    "sample": re.compile(r"^(?:sample|scope|raw)\s*(?:$|[a-z(\[])|^样品$"),
    "processed": re.compile(r"^process"),
}
_COMMENT_MARKS = ("#", ";", "//", "%")


def _points(grid: Grid, layout: InColumns) -> tuple[Table, list[list[str]], list[list[str]]]:
    """The rows of the axis under their header, the full rows that describe the spectra, and the title rows."""
    rows, column = layout.axis.positions, layout.column
    width = max(grid.width(row) for row in rows[:: len(rows) // 50 + 1])
    for index in sorted(set(range(rows[0], rows[-1])) - set(rows)):
        if not grid.lines[index].startswith(_COMMENT_MARKS) and grid.lines[index] not in grid.lines[: rows[0]]:
            _refuse_wavelength(grid, index, column)
    outside = [index for index in (*range(rows[0]), *range(rows[-1] + 1, len(grid))) if not is_summary(grid.row(index))]
    # Among many spectra the last few may lack a value, or stand under a merged cell.
    shortest = width if width - column < 8 else column + 0.7 * (width - column)
    full = [index for index in outside if grid.width(index) >= shortest and not grid.lines[index].startswith("##")]
    for index in set(full) & {rows[0] - 1, rows[-1] + 1}:
        label, *cells = grid.row(index)[column:]
        values = cells[: width - column - 1]
        is_spoiled = (is_missing(label) or label.startswith(("#", "inf"))) and not all(map(str.isdigit, values))
        if values and all(map(is_number, values)) and (is_spoiled or re.search(r"\d{3}", label)):
            _refuse_wavelength(grid, index, column)
    if width - column == 2:
        # Above one spectrum, "name, value" lines look like full rows: only the header and its units are.
        last = rows[0] - 1
        full = [index for index in full if index == last or (index == last - 1 and units_in(grid.row(last)))]
    described = [grid.row(index) for index in full]
    units = next((row for row in described[1:] if units_in(row)), [])
    described = [row for row in described if row is not units and not all(map(is_missing, row))]
    header = next((row for row in described if names_the_axis(row[column])), described[0] if described else [])
    width = max(width, len(header) - next((i for i, cell in enumerate(reversed(header)) if cell), 0))
    body = replace(grid, lines=[grid.lines[row] for row in rows], row_numbers=[grid.row_numbers[row] for row in rows])
    refuse_overflow(body, width)
    padding = [""] * width
    table = Table((header + padding)[:width], (units + padding)[:width], body, decimal_mark=body.decimal_mark)
    return table, [row + padding for row in described], [grid.row(index) for index in outside if index < rows[0]]


def _refuse_wavelength(grid: Grid, index: int, column: int) -> None:
    raise FormatError(
        _("Row %(row)s has “%(text)s” where a wavelength belongs. Correct it, or delete the row.")
        % {"row": grid.row_numbers[index], "text": "".join(grid.row(index)[column : column + 1])[:40]}
    )


def _holds_numbers(table: Table, column: int) -> bool:
    return any(is_number(table.text(row, column)) for row in range(0, len(table), len(table) // 20 + 1))


def _without_further_axes(table: Table, columns: list[int], values: np.ndarray, axis: np.ndarray) -> list[int]:
    """Some programs repeat the axis before each spectrum, or give it in a second unit."""
    kept = []
    for index, column in enumerate(columns):
        if np.array_equal(values[index], axis) or np.allclose(values[index] * axis, 1e7, rtol=1e-3):
            continue
        if names_the_axis(table.headers[column]) and np.nanmin(values[index]) >= 100:
            raise FormatError(
                _("The column %(column)s holds other wavelengths than the first. Save each axis in a file of its own.")
                % {"column": column_letter(column)}
            )
        kept.append(index)
    return kept


def _one_measurement(headers: list[str], values: np.ndarray) -> tuple[np.ndarray, str] | None:
    """The spectrum and its heading, where the columns are the dark, white and sample signals of one scan."""
    stage = {name: i for name, word in _STAGES.items() for i, text in enumerate(headers) if word.search(text.lower())}
    results = [i for i, text in enumerate(headers) if signal_named(text, values[i]) not in (None, Signal.COUNTS)]
    if not stage.keys() & {"dark", "white"} or len({*stage.values(), *results}) < len(headers):
        return None
    if results or "processed" in stage:
        chosen = results[0] if results else stage["processed"]
        return values[chosen], headers[chosen]
    if not stage.keys() >= {"white", "sample"}:
        return None
    dark = values[stage["dark"]] if "dark" in stage else 0.0
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = (values[stage["sample"]] - dark) / (values[stage["white"]] - dark)
    return ratio, f"{headers[stage['sample']]} ÷ {headers[stage['white']]}"


def _read_stacked(table: Table, layout: InColumns) -> Spectra:
    """A long table, with a row for each point of each spectrum."""
    axis = layout.axis.values
    points = len(np.unique(axis))
    others = [column for column in range(len(table.headers)) if column != layout.column]
    cells = {column: table.texts(column) for column in others}
    varying = [column for column in others if len(set(cells[column][:points])) > 1 and column > layout.column]
    if len(axis) % points or (axis.reshape(-1, points) != axis[:points]).any() or len(varying) != 1:
        raise FormatError(_("The wavelengths repeat down the table. Give each spectrum a column or a row of its own."))
    values = table.matrix(varying).reshape(-1, points)
    constant = [column for column in others if len(set(cells[column][:points])) == 1]
    columns = by_distinct_name((table.label(column), cells[column][::points]) for column in constant)
    spectra = Spectra.build(
        axis[:points],
        values,
        unit=stated_unit([table.headers[layout.column]]),
        signal=stated_signal([table.headers[varying[0]]], values),
        names=spectrum_names(columns),
        columns=columns,
    )
    return replace(spectra, source_rows=tuple(table.row_numbers[::points]), decimal_mark=table.decimal_mark)


def read_columns(grid: Grid, layout: InColumns) -> Spectra:
    table, described, above = _points(grid, layout)
    axis, first, notes = layout.axis.values, layout.column, []
    if len(np.unique(axis)) < 0.7 * len(axis):
        return _read_stacked(table, layout)
    # Whole numbers before the axis count its rows or pixels.
    columns = [column for column in range(first) if not all(map(str.isdigit, table.texts(column)))]
    filled = {c: _holds_numbers(table, c) for c in (*columns, *range(first + 1, len(table.headers)))}
    columns = [column for column in filled if filled[column]]
    if empty := [table.headers[c] for c in filled if c > first and table.headers[c] and not filled[c]]:
        notes.append(_("Columns without numbers were left out: %(columns)s.") % {"columns": listed(empty)})
    if not columns:
        raise FormatError(_("The table has wavelengths but no spectra."))
    refuse_cut_rows(table, columns[-1] + 1)
    values = table.matrix(columns).T
    kept = _without_further_axes(table, columns, values, axis)
    columns, values = [columns[index] for index in kept], values[kept]
    headings = [f"{table.headers[column]} {table.units[column]}".strip() for column in columns]
    titles = [cell for row in above for cell in row if names_the_axis(cell)][::-1]
    unit = stated_unit([layout.axis.affix, table.units[first], table.headers[first], *titles[:1]])
    if measurement := _one_measurement(headings, values):
        spectrum, heading = measurement
        notes.append(_("The columns are the stages of one scan. “%(column)s” was read.") % {"column": heading})
        return Spectra.build(axis, spectrum, unit=unit, signal=stated_signal([heading], spectrum), notes=notes)
    signals = {stated_signal([heading], spectrum) for heading, spectrum in zip(headings, values[:50], strict=False)}
    if len(signals) > 1 and None not in signals and len(columns) == len(signals):
        notes.append(_("The columns are the stages of one scan. “%(column)s” was read.") % {"column": headings[0]})
        return Spectra.build(axis, values[0], unit=unit, signal=stated_signal(headings[:1], values[0]), notes=notes)
    signal = stated_signal([*headings[:1], *titles[:1]], values) if len(signals) == 1 else None
    if len(columns) > 1 and not described:
        notes.append(_("The columns have no header. Each was read as a spectrum of its own."))
    # The header's corner titles the wavelengths; the rest of it names the specimens.
    named = by_distinct_name(
        (row[first] if row[first] and not names_the_axis(row[first]) else "specimen", [row[c] for c in columns])
        for row in described
        if len(columns) > 1 and not (signal and [row[c] for c in columns] == [row[columns[0]]] * len(columns))
    )
    spectra = Spectra.build(
        axis, values, unit=unit, signal=signal, names=spectrum_names(named), columns=named, notes=notes
    )
    return replace(spectra, decimal_mark=table.decimal_mark)
