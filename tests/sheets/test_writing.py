import io
import unicodedata
import zipfile
from datetime import datetime
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lims.sheets import Worksheet, read_table, write_csv, write_xlsx

WRITERS = [write_csv, lambda headers, rows: write_xlsx(Worksheet("Data", headers, rows))]
TEXTS = st.text("=+-@'\",;|\n a7落é", min_size=1, max_size=8).map(str.strip)


@pytest.mark.parametrize("write", WRITERS)
@given(texts=st.lists(TEXTS, min_size=1, max_size=4))
def test_any_text_is_read_back(write, texts):
    table = read_table(write(["note", "n"], [[text, 1] for text in texts]), "export", {"note"}.__contains__)
    assert table.texts(0) == [unicodedata.normalize("NFC", text) for text in texts]


@pytest.mark.parametrize("write", WRITERS)
def test_values_are_read_back(write):
    moment = datetime(2024, 1, 31, 8, 30)
    table = read_table(write(list("abcdef"), [["007", Decimal("1.234"), -0.1, moment, True, None]]), "export")
    read = (table.text(0, 0), table.number(0, 1), table.number(0, 2), table.moment(0, 3), table.flag(0, 4))
    assert (*read, table.number(0, 5)) == ("007", Decimal("1.234"), Decimal("-0.1"), moment, True, None)


def test_csv_guards_formulas_but_not_negative_numbers():
    assert write_csv(["a", "b"], [["=1+1", -2]]) == b"\xef\xbb\xbfa,b\r\n'=1+1,-2\r\n"


def test_a_workbook_holds_no_formula():
    sheet = Worksheet("a/b", ["=A2"], [["=1+1"], ["{=1+1}"]], text_columns=[0], choices={0: ["x"]}, hints={0: "Code"})
    with zipfile.ZipFile(io.BytesIO(write_xlsx(sheet))) as archive:
        cells = archive.read("xl/worksheets/sheet1.xml").decode()
    assert "<t>=1+1</t>" in cells
    assert "<f>" not in cells
    assert "<f " not in cells


def test_an_array_fills_a_cell_for_each_value_exactly():
    values = np.array([0.1 + 0.2, np.nan, -1e-7, 5e-324, 1e22])
    table = read_table(write_csv(["id", *"abcde"], [["S1", values]]), "a.csv")
    np.testing.assert_array_equal(table.matrix(range(1, 6)), [values])
