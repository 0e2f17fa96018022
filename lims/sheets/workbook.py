"""Excel and OpenDocument workbooks into rows of text."""

import io
import zipfile
from collections.abc import Iterator
from datetime import datetime

import python_calamine as calamine

from lims.errors import InputError
from lims.i18n import gettext as _
from lims.sheets import limits
from lims.sheets.delimited import JOINT

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _COMPOUND_FILE))


def _text(value: object) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, calamine.CellError):
        return value.value
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    return str(value).replace(JOINT, " ")


def _rows(sheet: calamine.CalamineSheet, name: str) -> list[tuple[int, str]]:
    if sheet.end is None:
        return []
    if (sheet.end[0] + 1) * (sheet.end[1] + 1) > limits.MAX_WORKBOOK_CELLS:
        raise InputError(
            _("%(file)s spans more than %(limit)s cells. Delete stray cells far from the table, or save it as CSV.")
            % {"file": name, "limit": f"{limits.MAX_WORKBOOK_CELLS:,}"}
        )
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    texts = [list(map(_text, row)) for row in rows]
    # A tree or species merged down over several rows belongs to each of them.
    for (top, left), (bottom, right) in _merged_ranges(sheet):
        if left == right and top < len(texts) and left < len(texts[top]):
            for row in texts[top + 1 : bottom + 1]:
                row[left] = texts[top][left]
    return [(number, JOINT.join(row)) for number, row in enumerate(texts, start=1)]


def _merged_ranges(sheet: calamine.CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges or []
    except calamine.MergedCellsNotSupported:
        return []


def read_worksheets(content: bytes, name: str) -> Iterator[tuple[str, list[tuple[int, str]]]]:
    """The title and numbered rows of each visible worksheet."""
    try:
        if content.startswith(_ZIP):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                limits.check_size(name, sum(part.file_size for part in archive.infolist()), limits.MAX_UNPACKED_BYTES)
                has_merges = "content.xml" not in archive.namelist()
        else:
            has_merges = True
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        for sheet in workbook.sheets_metadata:
            if sheet.visible == calamine.SheetVisibleEnum.Visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                yield sheet.name, _rows(workbook.get_sheet_by_name(sheet.name, load_merged_cells=has_merges), name)
    except calamine.PasswordError:
        raise InputError(_("%(file)s has a password. Save a copy without one.") % {"file": name}) from None
    except (calamine.CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise InputError(
            _("%(file)s is not a whole Excel workbook. Copy it again, or save it as CSV.") % {"file": name}
        ) from None
