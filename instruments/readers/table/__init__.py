"""CSV, Excel and plain text tables, with the spectra in rows or in columns."""

import re
from contextlib import suppress

from instruments.readers.errors import FormatError
from instruments.readers.spectra import Spectra
from instruments.readers.table.columns import read_columns
from instruments.readers.table.habits import noted, tidied
from instruments.readers.table.layout import InColumns, InRows, find_layout, with_last_column_first
from instruments.readers.table.rows import read_rows
from instruments.readers.table.worksheets import belonging_together, stacked, with_values_of
from lims.errors import InputError
from lims.i18n import gettext as _
from lims.i18n import gettext_noop
from lims.sheets.grid import Grid, is_workbook, read_grids

TITLE = gettext_noop("Table")

_CONTROL_BYTES = re.compile(rb"[\x01-\x08\x0e-\x19]")
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def recognises(data: bytes) -> bool:
    return is_workbook(data) or data.startswith(_UTF_16_MARKS) or len(_CONTROL_BYTES.findall(data[:4096])) < 8


def _layouts(grids: list[Grid]) -> list[tuple[Grid, InRows | InColumns]]:
    found = [(grid, layout) for grid in grids if (layout := find_layout(grid))]
    found = found or [(grid, layout) for grid in map(with_last_column_first, grids) if (layout := find_layout(grid))]
    if not found:
        raise FormatError(
            _(
                "No wavelengths were found. Put them, in nm or cm⁻¹, in the header above the spectra, "
                "or in a column before them. A sheet of test results alone is imported under Tests."
            )
        )
    # A list of specimens numbered from 101 passes for a few tall spectra, but is small beside the real ones.
    sizes = {grid.worksheet: len(grid) * grid.width(len(grid) // 2) for grid, _layout in found}
    least = max(sizes.values()) / 10
    return [(grid, layout) for grid, layout in found if isinstance(layout, InRows) or sizes[grid.worksheet] >= least]


def _read(grid: Grid, layout: InRows | InColumns) -> Spectra:
    return tidied(read_rows(grid, layout) if isinstance(layout, InRows) else read_columns(grid, layout))


def parse(data: bytes, name: str) -> Spectra:
    grids = list(read_grids(data, name))
    (grid, layout), *others = _layouts(grids)
    spectral = {other.worksheet for other, _layout in others} | {grid.worksheet}
    sheets = {grid.worksheet: _read(grid, layout)}
    for grid, layout in others:
        # A worksheet that cannot be read is named below, among those that were not.
        with suppress(InputError):
            sheets[grid.worksheet] = _read(grid, layout)
    column, titles = belonging_together(sheets)
    spectra = stacked({title: sheets[title] for title in titles}, column) if titles[1:] else sheets[titles[0]]
    unread = []
    for grid in (grid for grid in grids if grid.worksheet not in titles):
        if grid.worksheet not in spectral and (described := with_values_of(spectra, grid)):
            spectra = described
        elif len(grid) > 2:
            unread.append(grid.worksheet)
    note = _("The spectra are those of “%(read)s”. These worksheets were not read: %(others)s.")
    return noted(spectra, note % {"read": ", ".join(titles), "others": ", ".join(unread)}) if unread else spectra
