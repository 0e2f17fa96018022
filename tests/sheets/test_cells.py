import io
import re
import struct
import zipfile
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter

from lims.errors import InputError
from lims.sheets import CellError, read_grid, read_table
from lims.sheets.grid import read_grids
from lims.sheets.matrix import read_matrix
from lims.sheets.other_workbooks import xlsb_has_formats


def workbook(fill):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        fill(book, book.add_worksheet("Data"))
    return output.getvalue()


def formatted(value, code, header="x"):
    def fill(book, sheet):
        sheet.write_row("B2", ["code", header])
        sheet.write("B3", "A1")
        sheet.write("C3", value, book.add_format({"num_format": code}))

    return workbook(fill)


def zipped(parts):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return output.getvalue()


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.471, "0.0%", "47.1%"),
        (0.47136, 9, "47.136%"),
        (1, 10, "100%"),
        (-0.05, "0.0%;[Red]-0.0%", "-5%"),
        (47.1, '0.0"%"', "47.1%"),
        (47.1, r"0.0\%", "47.1%"),
        ("wet", "0%", "wet"),
        (7, "000", "007"),
        (1234, "000", "1234"),
        (7, '"T"000', "T007"),
        (103, r"00\-00", "01-03"),
        (7.5, "000", "7.5"),
        (7, "0.00", "7"),
        (1200, "#,##0_);(#,##0)", "1200"),
        (7, '0" mm"', "7"),
        (date(2024, 3, 5), "yyyy年m月d日", "2024-03-05"),
    ],
)
def test_a_cell_reads_as_it_is_shown_but_unrounded(value, code, text):
    assert read_grid(formatted(value, code), "book.xlsx").row(1)[2] == text


def test_formats_are_found_where_cells_state_no_place():
    def fill(book, sheet):
        sheet.write_row("A1", ["code", "x"])
        sheet.write("A2", 0.5)
        sheet.write("B2", 0.5, book.add_format({"num_format": "0%"}))

    source = zipfile.ZipFile(io.BytesIO(workbook(fill)))
    parts = {name: re.sub(rb' r="[A-Z]*\d+"', b"", source.read(name)) for name in source.namelist()}
    assert read_grid(zipped(parts), "book.xlsx").row(1) == ["0.5", "50%"]


def test_formats_of_an_excel_97_workbook():
    grid = read_grid((Path(__file__).parent / "files" / "formats.xls").read_bytes(), "book.xls")
    assert [grid.row(1), grid.row(2)] == [["007", "47.1%"], ["12", "12%"]]


def test_formats_of_an_open_document():
    def cell(kind, value, text, repeated=1):
        attributes = f'office:value-type="{kind}" office:value="{value}" table:number-columns-repeated="{repeated}"'
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    names = ("office", "table", "text")
    spaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in names)
    row = cell("float", 7, "007") + cell("float", 0.5, "0.5", 2) + cell("percentage", 0.471, "47%")
    table = f'<table:table table:name="Data"><table:table-row>{row}</table:table-row></table:table>'
    body = f"<office:body><office:spreadsheet>{table}</office:spreadsheet></office:body>"
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest/>",
        "content.xml": f"<office:document-content {spaces}>{body}</office:document-content>",
    }
    assert read_grid(zipped(parts), "book.ods").row(0) == ["007", "0.5", "0.5", "47.1%"]


@pytest.mark.parametrize(("format_id", "expected"), [(0, False), (10, True), (164, True)])
def test_a_binary_workbook_is_known_to_have_such_formats(format_id, expected):
    padded = b"\x2c\x0c" + struct.pack("<HI", 164, 3) + "000".encode("utf-16-le")
    styles = padded + b"\xe9\x04\x00" + b"\x2f\x04" + struct.pack("<HH", 0, format_id) + b"\xea\x04\x00"
    assert xlsb_has_formats(styles) is expected


@pytest.mark.parametrize("content", [formatted(0.471, "0.0%"), b",code,x\n,A1,47.1%\n", b";code;x\n;A1;47,1 %\n"])
def test_per_cent_is_the_unit_of_its_column(content):
    table = read_table(content, "book", {"code"}.__contains__)
    assert (table.number(0, 2), table.units[2]) == (Decimal("47.1"), "%")


def test_per_cent_under_another_unit_is_a_fault():
    with pytest.raises(CellError, match="in per cent, but the column is in mm"):
        read_table(formatted(0.2, "0%", "width (mm)"), "book.xlsx", {"code"}.__contains__).number(0, 2)


@pytest.mark.parametrize(
    ("wrapped", "header"), [("Moisture\ncontent\r\n(%)", "Moisture content (%)"), ("气干\n密度", "气干密度")]
)
def test_a_wrapped_header_is_one_line(wrapped, header):
    assert read_table(formatted(1, "0", wrapped), "book.xlsx", {"code"}.__contains__).headers[2] == header


@pytest.mark.parametrize("far", [["AG1048576"], ["XFD1048576"], ["XFD2"], ["XFD1", "A1048576"]])
def test_a_stray_cell_is_named_and_never_loaded(far):
    def fill(book, sheet):
        for row in range(4):
            sheet.write_row(row, 0, [f"A{row}", row])
        for place in far:
            sheet.write(place, "x")
        sheet.write_blank("XFC1048575", None, book.add_format({"bold": True}))
        book.add_worksheet("More").write("A1", "kept")

    first, second = read_grids(workbook(fill), "book.xlsx")
    assert [first.row(row) for row in range(len(first))] == [[f"A{row}", str(row)] for row in range(4)]
    assert (list(map(str, first.strays)), second.row(0)) == ([f"Data!{place}" for place in far], ["kept"])


def test_cells_strewn_over_the_whole_worksheet_are_refused_unloaded():
    content = workbook(lambda _book, sheet: [sheet.write(step * 900, step * 15, 1) for step in range(1000)])
    with pytest.raises(InputError, match="spans more than"):
        read_grid(content, "book.xlsx")


def test_hidden_worksheets_are_read_on_request():
    def fill(book, sheet):
        sheet.write("A1", 1)
        hidden = book.add_worksheet("Old")
        hidden.write("A1", 2)
        hidden.hide()

    assert [grid.is_hidden for grid in read_grids(workbook(fill), "b.xlsx", hidden_too=True)] == [False, True]
    assert len(list(read_grids(workbook(fill), "b.xlsx"))) == 1


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), ("\t", "."), (";", ",")])
@pytest.mark.parametrize("seed", range(3))
def test_a_wide_matrix_is_read_to_the_last_bit_however_its_numbers_are_spelled(separator, mark, seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(0, 9, (60, 20)) * rng.choice([-1, 1], (60, 20))
    cells = [[repr(value) for value in row] for row in values.tolist()]
    odd = {"": np.nan, "NA": np.nan, ".5": 0.5, "+2": 2, "007": 7, "4.5%": 4.5, "true": np.nan, "[1]": np.nan}
    for row, (text, value) in enumerate(odd.items()):
        column = rng.integers(20)
        cells[row * 3][column], values[row * 3, column] = text, value
    extras = rng.integers(0, 3, 60)
    lines = (separator.join(["A", *row, *["9"] * extra]) for row, extra in zip(cells, extras, strict=True))
    matrix = read_matrix(read_grid("\n".join(lines).replace(".", mark).encode(), "n.csv"), range(1, 21), mark)
    np.testing.assert_array_equal(matrix.values, values)
    assert (list(matrix.unread), matrix.cell_counts) == ([18, 21], (21 + extras).tolist())
