"""Tables into CSV and Excel files in which text stays text, and which `read_table` reads back."""

import codecs
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from typing import Any

import numpy as np

from lims.errors import InputError
from lims.i18n import gettext as _

CSV_TYPE = "text/csv; charset=utf-8"
XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

_LOOKS_LIKE_FORMULA = re.compile(r"'*[=+\-@]")
_NEEDS_QUOTES = re.compile(r'[,;|，"\s]')
_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_576, 16_384
_ROWS_FOR_WIDTHS = 50


@dataclass(frozen=True)
class Worksheet:
    title: str
    headers: Sequence[object]
    rows: Iterable[Sequence[object]] = ()
    preamble: Sequence[Sequence[object]] = ()  # Rows above the header; the first is set as a title.
    # For templates, by column: format as text, so that a typed 007 or 1-2 survives; offer a list; explain.
    text_columns: Sequence[int] = ()
    choices: Mapping[int, Sequence[str]] = field(default_factory=dict)
    hints: Mapping[int, str] = field(default_factory=dict)


def _csv_cell(value: object) -> str:
    if isinstance(value, float):
        return float.__repr__(value) if math.isfinite(value) else ""
    if value is None:
        return ""
    if isinstance(value, np.ndarray):
        from pydantic_core import to_json  # It spells floats exactly, ten times as fast as `repr`.

        return to_json(value.tolist(), inf_nan_mode="null")[1:-1].decode().replace("null", "")
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    if isinstance(value, int | date):
        return str(value)
    text = str(value).strip()
    if _LOOKS_LIKE_FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def stream_csv(headers: Sequence[object], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    """UTF-8 with the byte-order mark that Excel needs.

    Pass numbers as numbers: the text "-1" is guarded. An array in a row fills a cell for each of its values.
    """
    yield codecs.BOM_UTF8
    for row in chain([headers], rows):
        yield (",".join(map(_csv_cell, row)) + "\r\n").encode()


def write_csv(headers: Sequence[object], rows: Iterable[Sequence[object]]) -> bytes:
    return b"".join(stream_csv(headers, rows))


class _Book:
    def __init__(self, output: io.BytesIO) -> None:
        import xlsxwriter  # Only exports pay for this import.

        self.workbook = xlsxwriter.Workbook(output, {"constant_memory": True, "remove_timezone": True})
        self.title = self.workbook.add_format({"bold": True, "font_size": 14})
        self.header = self.workbook.add_format({"bold": True, "bg_color": "#EEF1F4", "bottom": 1})
        self._formats: dict[str, Any] = {}

    def number_format(self, pattern: str) -> Any:
        if pattern not in self._formats:
            self._formats[pattern] = self.workbook.add_format({"num_format": pattern})
        return self._formats[pattern]

    def write_row(self, sheet: Any, row: int, values: Sequence[object], style: Any = None) -> None:
        if row >= _EXCEL_ROWS or len(values) > _EXCEL_COLUMNS:
            raise InputError(_("This table is too large for Excel. Export it as CSV."))
        for column, value in enumerate(values):
            if isinstance(value, bool):
                sheet.write_boolean(row, column, value, style)
            elif isinstance(value, float | int):
                if math.isfinite(value):
                    sheet.write_number(row, column, value, style)
            elif isinstance(value, Decimal):
                places = len(f"{value:f}".partition(".")[2])
                sheet.write_number(row, column, value, style or self.number_format(f"{0:.{places}f}"))
            elif isinstance(value, date):
                pattern = "yyyy-mm-dd hh:mm:ss" if isinstance(value, datetime) else "yyyy-mm-dd"
                sheet.write_datetime(row, column, value, self.number_format(pattern))
            elif value is not None and (text := str(value)):
                sheet.write_string(row, column, text, style)

    def add(self, source: Worksheet) -> None:
        title = re.sub(r"[\[\]:*?/\\']", " ", source.title).strip()[:31]
        taken = any(title.lower() == other.name.lower() for other in self.workbook.worksheets())
        sheet = self.workbook.add_worksheet(None if taken else title)
        for row, values in enumerate(source.preamble):
            self.write_row(sheet, row, values, None if row else self.title)
        top = len(source.preamble) + bool(source.preamble)
        self.write_row(sheet, top, source.headers, self.header)
        widths = [_width(header) for header in source.headers]
        for row, values in enumerate(source.rows, start=top + 1):
            self.write_row(sheet, row, values)
            if row <= top + _ROWS_FOR_WIDTHS:
                widths[: len(values)] = map(max, widths, map(_width, values))
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width, self.number_format("@") if column in source.text_columns else None)
        for column in {*source.choices, *source.hints}:
            rule: dict[str, object] = {"validate": "any", "input_message": str(source.hints.get(column, ""))[:255]}
            choices = [str(choice) for choice in source.choices.get(column, ())]
            # Excel keeps an inline list as one comma-separated text of at most 255 characters.
            if choices and len(",".join(choices)) <= 255 and not re.search('[,"]', "".join(choices)):
                rule |= {"validate": "list", "source": choices, "show_error": False}
            if "source" in rule or rule["input_message"]:
                sheet.data_validation(top + 1, column, _EXCEL_ROWS - 1, column, rule)
        if not source.preamble:
            sheet.freeze_panes(1, 0)


def _width(value: object) -> int:
    text = f"{value:.8g}" if isinstance(value, float) else str(value)
    return min(50, max(8, len(text.encode("gb18030", "replace")) + 2))  # A Chinese character is two digits wide.


def write_xlsx(*worksheets: Worksheet) -> bytes:
    """Times are written as they read on the clock: convert them to the lab's zone first."""
    output = io.BytesIO()
    book = _Book(output)
    with book.workbook:
        for worksheet in worksheets:
            book.add(worksheet)
    return output.getvalue()
