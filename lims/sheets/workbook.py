"""Excel and OpenDocument workbooks into rows of text, as their cells show them."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import ParseError

import python_calamine as calamine
import xlrd

from lims.errors import InputError
from lims.i18n import gettext as _
from lims.sheets import limits, xlsx
from lims.sheets.cell_formats import FormattedCells, plain
from lims.sheets.delimited import JOINT
from lims.sheets.other_workbooks import ods_formats, xls_formats, xlsb_has_formats

_DAMAGE = (
    *(calamine.CalamineError, xlrd.XLRDError, xlrd.compdoc.CompDocError, zipfile.BadZipFile, zlib.error),
    *(ParseError, struct.error, NotImplementedError, UnicodeError, LookupError, EOFError, AssertionError),
)


@dataclass(frozen=True)
class WorksheetText:
    title: str
    rows: list[tuple[int, str]]  # Each with its number.
    is_hidden: bool
    strays: list[tuple[int, int]]  # The row and column, from 0, of each far cell that was not loaded.


def _text(value: object) -> str:
    if isinstance(value, float):
        return plain(value)
    if isinstance(value, calamine.CellError):
        return value.value
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    return str(value).replace(JOINT, " ")


def _check_extent(name: str, rows: int, columns: int) -> None:
    if rows * columns > limits.MAX_WORKBOOK_CELLS:
        raise InputError(
            _("%(file)s spans more than %(limit)s cells. Delete stray cells far from the table, or save it as CSV.")
            % {"file": name, "limit": f"{limits.MAX_WORKBOOK_CELLS:,}"}
        )


def _rows(sheet: calamine.CalamineSheet, formats: FormattedCells, name: str) -> list[tuple[int, str]]:
    if sheet.end is None:
        return []
    _check_extent(name, sheet.end[0] + 1, sheet.end[1] + 1)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (row, column), shown in formats.items():
        value = rows[row][column] if row <= sheet.end[0] and column <= sheet.end[1] else ""
        if isinstance(value, int | float) and not isinstance(value, bool):
            rows[row][column] = shown(value)
    # A tree or species merged down over several rows belongs to each of them.
    for (top, left), (bottom, right) in _merged_ranges(sheet):
        if left == right and top < len(rows) and left < len(rows[top]):
            for cells in rows[top + 1 : bottom + 1]:
                cells[left] = rows[top][left]
    empty = [""] * (sheet.end[1] + 1)
    return [(number, JOINT.join(map(_text, row))) for number, row in enumerate(rows, start=1) if row != empty]


def _merged_ranges(sheet: calamine.CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges or []
    except calamine.MergedCellsNotSupported:
        return []


class _Workbook:
    def __init__(self, content: bytes, name: str) -> None:
        self.content, self.name = content, name
        self.archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
        parts = {part.filename: part.file_size for part in self.archive.infolist()} if self.archive else {}
        limits.check_size(name, sum(parts.values()), limits.MAX_UNPACKED_BYTES)
        self.is_open_document = "content.xml" in parts
        self.book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        is_xlsx = self.archive and not self.is_open_document and "xl/workbook.bin" not in parts
        self.package = xlsx.Package(self.archive) if self.archive and is_xlsx else None
        if self.archive and "xl/styles.bin" in parts and xlsb_has_formats(self.archive.read("xl/styles.bin")):
            raise InputError(
                _("%(file)s has cells in per cent or with leading zeros, which .xlsb hides. Save it as .xlsx.")
                % {"file": name}
            )

    def read(self, title: str, is_hidden: bool) -> WorksheetText:
        book, formats, strays = self.book, {}, []
        if self.package:
            worksheet = self.package.worksheet(title)
            _check_extent(self.name, *worksheet.extent)
            formats, strays = worksheet.formatted_cells(self.package.styles), worksheet.strays
            if strays:
                book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(self.package.with_only(title, worksheet)))
            del worksheet
        elif not self.archive:
            formats = xls_formats(self.content, title)
        elif self.is_open_document:
            formats = ods_formats(self.archive, title)
        sheet = book.get_sheet_by_name(title, load_merged_cells=not self.is_open_document)
        return WorksheetText(title, _rows(sheet, formats, self.name), is_hidden, strays)


def read_worksheets(content: bytes, name: str, hidden_too: bool) -> Iterator[WorksheetText]:
    try:
        workbook = _Workbook(content, name)
        for sheet in workbook.book.sheets_metadata:
            is_hidden = sheet.visible != calamine.SheetVisibleEnum.Visible
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet and (hidden_too or not is_hidden):
                yield workbook.read(sheet.name, is_hidden)
    except calamine.PasswordError:
        raise InputError(_("%(file)s has a password. Save a copy without one.") % {"file": name}) from None
    except _DAMAGE:
        raise InputError(
            _("%(file)s is not a whole Excel workbook. Copy it again, or save it as CSV.") % {"file": name}
        ) from None
