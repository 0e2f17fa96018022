"""The cells' formats in workbooks other than .xlsx: Excel 97–2003, OpenDocument and Excel's binary .xlsb."""

import io
import re
import struct
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

import xlrd

from lims.sheets import limits
from lims.sheets.cell_formats import PER_CENT_FORMAT_IDS, FormattedCells, Shown, per_cent, shown_by

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_PADDED = re.compile(r"0\d{1,15}", re.ASCII)
# Record types of [MS-XLSB].
_FORMAT, _STYLE, _CELL_STYLES_BEGIN, _CELL_STYLES_END = 44, 47, 617, 618


def xls_formats(content: bytes, title: str) -> FormattedCells:
    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True, "ignore_workbook_corruption": True}
    with xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), **options) as book:
        codes = {number: entry.format_str or "" for number, entry in book.format_map.items()}
        styles = {
            style.xf_index: shown_by(codes.get(style.format_key, "")) for style in book.xf_list if not style.is_style
        }
        if not any(styles.values()):
            return {}
        sheet = book.sheet_by_name(title)
        cells = ((row, column) for row in range(sheet.nrows) for column in range(sheet.row_len(row)))
        return {cell: shown for cell in cells if (shown := styles.get(sheet.cell_xf_index(*cell)))}


def _ods_format(cell: ElementTree.Element) -> Shown | None:
    """A cell states its kind, and holds the text that it shows."""
    if cell.get(_VALUE_TYPE) == "percentage":
        return per_cent
    text = "".join(cell.itertext()).strip()
    return shown_by("0" * len(text)) if cell.get(_VALUE_TYPE) == "float" and _PADDED.fullmatch(text) else None


def ods_formats(archive: zipfile.ZipFile, title: str) -> FormattedCells:
    found: FormattedCells = {}
    row, current = 0, None
    with archive.open("content.xml") as stream:
        for event, element in ElementTree.iterparse(stream, ("start", "end")):
            if (event, element.tag) == ("start", f"{_TABLE}table"):
                row, current = 0, element.get(f"{_TABLE}name")
            elif (event, element.tag) == ("end", f"{_TABLE}table-row"):
                rows, column = int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
                for cell in element if current == title else ():
                    columns = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                    if (shown := _ods_format(cell)) and rows * columns <= limits.MAX_WORKBOOK_CELLS:
                        found |= {(row + down, column + on): shown for down in range(rows) for on in range(columns)}
                    column += columns
                row += rows
                element.clear()
    return found


def _xlsb_records(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each record starts with its type and size, in groups of seven bits."""
    stream = io.BytesIO(data)

    def number() -> int:
        total = 0
        for shift in range(0, 28, 7):
            (byte,) = stream.read(1) or b"\0"
            total |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        return total

    while stream.tell() < len(data):
        kind = number()
        yield kind, stream.read(number())


def xlsb_has_formats(styles: bytes) -> bool:
    """Whether any cell may show another value than it holds."""
    telling, among_cell_styles = set(PER_CENT_FORMAT_IDS), False
    for kind, body in _xlsb_records(styles):
        if kind == _FORMAT and shown_by(body[6:].decode("utf-16-le")):
            telling.add(struct.unpack_from("<H", body)[0])
        elif kind in (_CELL_STYLES_BEGIN, _CELL_STYLES_END):
            among_cell_styles = kind == _CELL_STYLES_BEGIN
        elif kind == _STYLE and among_cell_styles and struct.unpack_from("<H", body, 2)[0] in telling:
            return True
    return False
