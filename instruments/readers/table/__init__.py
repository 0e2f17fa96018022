"""CSV, Excel and plain text tables, with the spectra in rows or in columns."""

import re

from instruments.readers.errors import FormatError
from instruments.readers.spectra import Spectra
from instruments.readers.table.columns import read_columns
from instruments.readers.table.layout import InRows, find_layout, with_last_column_first
from instruments.readers.table.rows import read_rows
from lims.i18n import gettext as _
from lims.i18n import gettext_noop
from lims.sheets.grid import read_grids
from lims.sheets.workbook import is_workbook

TITLE = gettext_noop("Table")

_CONTROL_BYTES = re.compile(rb"[\x01-\x08\x0e-\x19]")
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def recognises(data: bytes) -> bool:
    return is_workbook(data) or data.startswith(_UTF_16_MARKS) or len(_CONTROL_BYTES.findall(data[:4096])) < 8


def parse(data: bytes, name: str) -> Spectra:
    grids = list(read_grids(data, name))
    found = [(grid, layout) for grid in grids if (layout := find_layout(grid))]
    found = found or [(grid, layout) for grid in map(with_last_column_first, grids) if (layout := find_layout(grid))]
    if not found:
        raise FormatError(
            _(
                "No wavelengths were found. Put them, in nm or cm⁻¹, in the header above the spectra, "
                "or in a column before them."
            )
        )
    grid, layout = found[0]
    notes = []
    if len(found) > 1:
        notes.append(
            _("Only the worksheet “%(read)s” was read. Save these as files of their own: %(others)s.")
            % {"read": grid.worksheet, "others": ", ".join(other.worksheet for other, _layout in found[1:])}
        )
    return read_rows(grid, layout, notes) if isinstance(layout, InRows) else read_columns(grid, layout, notes)
