from datetime import datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lims.errors import InputError
from lims.sheets import header_key, parse_moment, parse_number, split_unit


@pytest.mark.parametrize(
    ("text", "mark", "expected"),
    [
        (" 12.50 ", "", "12.50"),
        ("12,5", "", "12.5"),
        ("0,123", ".", "0.123"),
        ("1.234", "", "1.234"),
        ("1.234", ",", "1234"),
        ("1,234", ".", "1234"),
        ("1,234", ",", "1.234"),
        ("1,234.5", ",", "1234.5"),
        ("1.234.567,5", "", "1234567.5"),
        ("1\u00a0234,5", "", "1234.5"),
        ("1'234.5", "", "1234.5"),
        ("１２．５", "", "12.5"),
        ("−3", "", "-3"),
        ("(3.5)", "", "-3.5"),
        ("3.5-", "", "-3.5"),
        ("2E+3", "", "2000"),
        ("20.099999999999998", "", "20.1"),
    ],
)
def test_spellings_of_numbers(text, mark, expected):
    assert str(parse_number(text, mark)) == expected


@pytest.mark.parametrize("text", ["", " ", "n/a", "NaN", "—", "#N/A"])
def test_missing_numbers(text):
    assert parse_number(text) is None


@pytest.mark.parametrize("text", ["1-2", "12 5", "1,23,4", "inf", "1e999", "#DIV/0!", "about 3", "10³", "1_000", "<5"])
def test_what_is_not_a_number(text):
    with pytest.raises(InputError, match="is not a number"):
        parse_number(text)


def test_a_number_with_two_readings_gives_both():
    with pytest.raises(InputError, match=r"1\.234 or 1234"):
        parse_number("1,234")


@given(st.decimals(-(10**9), 10**9, places=2))
def test_any_grouping_gives_the_same_number(number):
    english = f"{number:,f}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert parse_number(english) == parse_number(german) == parse_number(german.replace(".", " ")) == Decimal(number)


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-31", "2024/1/31", "2024.01.31", "20240131", "2024年1月31日", "31/01/2024", "1/31/2024"),
        *("31.01.2024", "31 Jan 2024", "31-Jan-24", "January 31st, 2024", "45322", "2024-01-31 00:00:00"),
    ],
)
def test_spellings_of_a_date(text):
    assert parse_moment(text) == datetime(2024, 1, 31)


@pytest.mark.parametrize("text", ["2024/1/31 18:00", "1/31/2024 6:00 PM", "2024年1月31日 下午6:00", "45322.75"])
def test_spellings_of_a_time(text):
    assert parse_moment(text) == datetime(2024, 1, 31, 18)


def test_a_date_with_two_readings_gives_both():
    with pytest.raises(InputError, match="2024-02-01 or 2024-01-02"):
        parse_moment("01/02/2024")


@pytest.mark.parametrize("text", ["2024-02-30", "31/13/2024", "2024", "3 Foo 2024", "01/02/03"])
def test_what_is_not_a_date(text):
    with pytest.raises(InputError, match="is not a date"):
        parse_moment(text)


def test_headers_lose_their_units_and_punctuation():
    headers = ["Max. load (kN)", "载荷/kN", "密度（g/cm³）", "train/test"]
    assert [split_unit(header)[1] for header in headers] == ["kN", "kN", "g/cm³", ""]
    assert header_key("Max. Load") == header_key("ｍａｘ_load")
