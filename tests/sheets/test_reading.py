import contextlib
import io
from datetime import date
from decimal import Decimal

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from lims.errors import InputError
from lims.sheets import CellError, Worksheet, limits, read_pasted, read_table, write_xlsx

CLEAN = "code,树种,felled,load_n\n007,落叶松,2024-03-05,2000.5\n1-2,杨木,2024-11-25,12345\n"
RECORDS = [("007", "落叶松", date(2024, 3, 5), Decimal("2000.5")), ("1-2", "杨木", date(2024, 11, 25), Decimal(12345))]
GERMAN = CLEAN.replace(",", ";").replace("2000.5", "2.000,5").replace("12345", "12.345")


def records(table):
    return [(table.text(r, 0), table.text(r, 1), table.date(r, 2), table.number(r, 3)) for r in range(len(table))]


@pytest.mark.parametrize("is_header", [None, {"code", "load_n"}.__contains__])
@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "gb18030")),
        *(CLEAN.replace("\n", end).encode() for end in ("\r\n", "\r", ",\n", "\n\n", "\n,,,\n", "\n   \n")),
        *(CLEAN.replace(",", separator).encode() for separator in (";", "\t", "|", " , ", "，")),
        GERMAN.encode(),
        f"sep=;\n{GERMAN}".encode(),
        f"Bending tests, 2024\n\nOperator:,Li\n{CLEAN}".encode(),
        f"```csv\n{CLEAN}```".encode(),
        f"{CLEAN}合计,,,14345.5\n注：气干材\n".encode(),
        CLEAN.replace("007", '="007"').replace("12345", '"12,345"').encode(),
        CLEAN.replace("2024-03-05", "05/03/2024").replace("2024-11-25", "25/11/2024").encode(),
        CLEAN.replace("2024-03-05", "3/5/2024").replace("2024-11-25", "11/25/2024").encode(),
        write_xlsx(Worksheet("Tests", ["code", "树种", "felled", "load_n"], RECORDS, preamble=[["Bending"]])),
    ],
    ids=lambda content: "",
)
def test_a_sheet_as_people_save_it_reads_like_a_clean_one(content, is_header):
    table = read_table(content, "tests.csv", is_header)
    assert (table.headers, records(table)) == (["code", "树种", "felled", "load_n"], RECORDS)


def test_western_accents_survive_a_windows_code_page():
    table = read_table("Prüfzeit;Standardkraft;Fläche\n0,5;1,5;400\n".encode("cp1252"), "zwick.txt")
    assert table.headers == ["Prüfzeit", "Standardkraft", "Fläche"]


def test_a_bad_cell_is_named_by_its_row_in_the_file():
    table = read_table(b'Title\n\ncode,note,load\nA,"two\nlines",1\n\nB,,heavy\n', "tests.csv")
    with pytest.raises(CellError, match=r"tests\.csv, row 7, column load: “heavy” is not a number"):
        table.matrix([2])


@pytest.mark.parametrize(
    ("text", "units"),
    [
        ("Rate,4.00,mm/min\nPeak,22840,N\n\nTime,Travel,Load\n(s),(mm),(kN)\n0,0,1\n1,2,3\n", ["s", "mm", "kN"]),
        ('Test: 1\n\n"Time ","Travel ","Load "\n"sec","mm","N"\n"0","0","1"\n"1","2","3"\n', ["sec", "mm", "N"]),
        ('"Tester"\t"Li"\t""\n"Time"\t"Travel"\t"Load"\n"s"\t"mm"\t"N"\n0\t0\t1\n1\t2\t3\n', ["s", "mm", "N"]),
    ],
)
def test_a_testing_machine_export_has_its_units_apart(text, units):
    table = read_table(text.encode(), "curve.csv")
    assert (table.headers, table.units) == (["Time", "Travel", "Load"], units)
    assert table.matrix([1, 2]).tolist() == [[0, 1], [2, 3]]


def test_bare_numbers_have_no_header():
    table = read_table(b"1100,5  0,25\n1102,5  0,5\n", "scan.txt")
    assert (table.headers, table.matrix([0, 1]).tolist()) == (["", ""], [[1100.5, 0.25], [1102.5, 0.5]])


def test_known_headers_find_the_worksheet():
    content = write_xlsx(Worksheet("Help", ["a", "b"], [[1, 2]] * 9), Worksheet("Data", ["code"], [["007"]]))
    assert read_table(content, "book.xlsx", {"code"}.__contains__).texts(0) == ["007"]


def test_a_cell_merged_down_belongs_to_each_row():
    output = io.BytesIO()
    with xlsxwriter.Workbook(output) as book:
        sheet = book.add_worksheet()
        sheet.write_row("B3", ["tree", "code"])
        sheet.merge_range("B4:B5", "T1")
        sheet.write_column("C4", ["a", "b"])
    table = read_table(output.getvalue(), "book.xlsx")
    assert (table.texts(1), table.row_numbers) == (["T1", "T1"], [4, 5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n,,\n", "is empty"),
        (b'code,note\nA,"open\nB,x\n', "row 2: a quotation mark is never closed"),
        (b"code,width\nA,20.1\nB,19,9\n", "row 3 has 3 cells under a header of 2"),
        (write_xlsx(Worksheet("Data", ["a"]))[:900], "not a whole Excel workbook"),
    ],
    ids=lambda value: "",
)
def test_a_broken_sheet_is_refused_by_name(content, message):
    with pytest.raises(InputError, match=f"tests.csv.*{message}"):
        read_table(content, "tests.csv")


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_UNPACKED_BYTES", "MAX_ROWS", "MAX_WORKBOOK_CELLS"])
def test_a_sheet_past_a_limit_is_refused(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="more than"):
        read_table(write_xlsx(Worksheet("Data", ["a"], [[1], [2]])), "book.xlsx")


def test_pasted_cells_keep_their_places():
    grid = read_pasted("\t20,1\r\n\r\n3\t4\r\n")
    assert ([grid.row(0), grid.row(1)], grid.row_numbers) == ([["", "20,1"], ["3", "4"]], [1, 3])
    assert read_pasted("12,5\n13,5").row(1) == ["13,5"]


@given(
    st.lists(st.lists(st.floats(allow_infinity=False), min_size=3, max_size=3), min_size=1, max_size=5),
    st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ",")]),
)
def test_numbers_are_read_to_the_last_bit(rows, marks):
    separator, decimal_mark = marks
    lines = [separator.join(["A", *map(repr, row)]).replace(".", decimal_mark) for row in [[0.5] * 3, *rows]]
    content = "\n".join([separator.join(["code", "x", "y", "z"]), *lines]).encode()
    np.testing.assert_array_equal(read_table(content, "n.csv", {"code"}.__contains__).matrix([1, 2, 3])[1:], rows)


@given(st.binary(max_size=60) | st.text('01.,;\t\n\r" a-#(\0', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_a_message(content):
    with contextlib.suppress(InputError):
        table = read_table(content, "fuzz.csv")
        assert all(len(table.row(row)) == len(table.headers) == len(table.units) for row in range(len(table)))


@pytest.mark.parametrize("last_cell", ["", "n/a", "1 000"])
def test_a_large_table_is_read_to_the_last_bit_too(last_cell):
    values = np.random.default_rng(0).lognormal(0, 8, (300, 2))
    lines = [f"落叶松,{x!r},{y!r}" for x, y in values.tolist()]
    table = read_table("\n".join(["species,x,y", *lines, f"fir,1,{last_cell}"]).encode(), "n.csv")
    np.testing.assert_array_equal(table.matrix([2, 1]), [*values[:, ::-1], [1000 if "0" in last_cell else np.nan, 1]])


@pytest.mark.parametrize("species", ["落叶松", "云杉", "冷杉"])
def test_a_species_repeated_among_numbers_stays_chinese(species):
    text = "id,sp,d\n" + "".join(f"A{number},{species},0.5\n" for number in range(30))
    assert read_table(text.encode("gb18030"), "wood.csv").texts(1) == [species] * 30


@pytest.mark.parametrize("text", ["Geë Râdä", "温度", "t (°C)", "Épicéa"])
def test_utf_8_is_never_taken_for_another_encoding(text):
    assert read_table(f"code,note\nS1,{text}\nS2,dry\n".encode(), "a.csv").text(0, 1) == text


def test_a_dash_in_the_row_of_units_leaves_the_headers_unit():
    assert read_table(b"code,load (kN),span\n-,-,mm\nS1,2.5,240\nS2,2.7,240\n", "a.csv").units == ["", "kN", "mm"]
