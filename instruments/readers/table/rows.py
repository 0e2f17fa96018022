"""A wide table: one spectrum a row, under a header of wavelengths."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from instruments.planning.roles import Role, role_named
from instruments.readers.errors import FormatError
from instruments.readers.signals import Signal
from instruments.readers.spectra import Spectra
from instruments.readers.table.labels import names_the_axis, stated_signal, stated_unit
from instruments.readers.table.layout import InRows
from lims.i18n import gettext as _
from lims.i18n import ngettext
from lims.sheets import Grid, Table
from lims.sheets.headers import table_under
from lims.sheets.numbers import is_missing, is_number, parse_float


def refuse_cut_rows(table: Table, width: int) -> None:
    """A spreadsheet writes the separators of empty cells, so a row that lacks them was cut."""
    for line, number in zip(table.body.lines, table.row_numbers, strict=True):
        if (found := line.count(table.body.joint) + 1) < width:
            raise FormatError(
                _("Row %(row)s ends after %(found)s of %(expected)s cells. Complete it, or copy the file again.")
                % {"row": number, "found": found, "expected": width}
            )


def by_distinct_name(columns: Iterable[tuple[str, Sequence[str]]]) -> dict[str, list[str]]:
    named: dict[str, list[str]] = {}
    for name, cells in columns:
        if any(cells):
            while name in named:
                name += "′"
            named[name] = list(cells)
    return named


def spectrum_names(columns: Mapping[str, Sequence[str]]) -> Sequence[str]:
    ids = (cells for name, cells in columns.items() if role_named(name) is Role.SPECIMEN)
    return next(ids, next(iter(columns.values()), []))


def listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items[:10])) + ("…" if len(items) > 10 else "")


def column_name(table: Table, column: int) -> str:
    name, unit = table.headers[column], table.units[column]
    # A header in two rows keeps the names of the first columns in the upper one.
    if not name and table.preamble and len(above := table.preamble[-1]) > column and any(above[1:]):
        name = above[column]
    name = name or table.label(column)
    return name if unit in name or unit in "-/" else f"{name} ({unit})"


def _continues(table: Table, column: int, spectral: list[int]) -> bool:
    """Whether a column beside the spectra is their first or last point, under a spoiled header."""
    inwards = spectral[:2] if column == spectral[0] - 1 else spectral[:-3:-1] if column == spectral[-1] + 1 else None
    header = table.headers[column]
    if inwards is None or not (is_missing(header) or re.search(r"^#|^inf|\d{3}", header)):
        return False
    cells = [[table.text(row, position) for position in (column, *inwards)] for row in range(min(len(table), 20))]
    if not cells or not all(is_number(cell) for row in cells for cell in row):
        return False
    block = np.array([[parse_float(cell, table.decimal_mark or ".") for cell in row] for row in cells])
    outer, inner = np.abs(np.diff(block)).mean(axis=0)
    return bool(outer <= 5 * inner)


def read_rows(grid: Grid, layout: InRows) -> Spectra:
    table, axis, notes = table_under(grid, layout.header), layout.axis, []
    row_names = max(0, len(table.headers) - len(grid.row(layout.header)))
    spectral = [position + row_names for position in axis.positions]
    others = sorted(set(range(len(table.headers))) - set(spectral))
    if axis.other_series:
        notes.append(
            _("The table has several series of wavelengths. “%(read)s” was read, and not %(others)s.")
            % {"read": axis.affix, "others": ", ".join(f"“{affix}”" for affix in axis.other_series)}
        )
        others = [column for column in others if not any(map(str.isdigit, table.headers[column]))]
    for column in others:
        inside = spectral[0] < column < spectral[-1]
        if (inside and any(table.texts(column))) or _continues(table, column, spectral):
            raise FormatError(
                _("The column “%(column)s” lies among the wavelengths but is not one. Correct its header, or move it.")
                % {"column": table.label(column)}
            )
    if not table:
        raise FormatError(_("The table has a header but no spectra."))
    values = table.matrix(spectral)
    kept = np.flatnonzero(~np.isnan(values).all(axis=1)).tolist()
    if left_out := sorted({*table.row_numbers, *table.skipped_rows} - {table.row_numbers[row] for row in kept}):
        text = ngettext(
            "Row %(rows)s holds no measured spectrum, and was left out.",
            "Rows %(rows)s hold no measured spectrum, and were left out.",
            len(left_out),
        )
        notes.append(text % {"rows": listed(left_out)})
    if len(kept) < len(table):
        values = values[kept]
        lines, numbers = [table.body.lines[row] for row in kept], [table.row_numbers[row] for row in kept]
        table = replace(table, body=replace(table.body, lines=lines, row_numbers=numbers))
    refuse_cut_rows(table, spectral[-1] + 1)
    columns = by_distinct_name((column_name(table, column), table.texts(column)) for column in others)
    titles = [cell for row in (table.headers[:1], *table.preamble) for cell in row if names_the_axis(cell)]
    headings = [axis.affix, table.units[spectral[0]], *titles]
    # An export of this program states its signal in a column.
    stated = set(columns.get("signal", ()))
    signal = Signal(stated.pop()) if len(stated) == 1 and stated <= set(Signal) else stated_signal(headings, values)
    spectra = Spectra.build(
        axis.values,
        values,
        unit=stated_unit(headings),
        signal=signal,
        names=spectrum_names(columns),
        columns=columns,
        notes=notes,
    )
    return replace(spectra, source_rows=tuple(table.row_numbers), decimal_mark=table.decimal_mark)
