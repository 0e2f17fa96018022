import json

import pytest

from lims.errors import InputError
from lims.sheets.account import Account, Use
from lims.sheets.choices import Orientation, SheetChoices
from lims.sheets.places import Place, row_places


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("5", Place("", (5, 5))),
        ("C:AA", Place("", None, (2, 26))),
        ("Scans!B2:D9", Place("Scans", (2, 9), (1, 3))),
        ("Wow! 2!", Place("Wow! 2")),
    ],
)
def test_places_are_written_as_in_excel(text, place):
    assert (Place.parse(text), str(place)) == (place, text)


def test_choices_survive_json():
    chosen = {"worksheets": ["A"], "header_row": 0, "orientation": "columns", "axis_ends": [900, 1700], "keep": ["A!5"]}
    choices = SheetChoices.from_json(chosen)
    assert choices.orientation is Orientation.COLUMNS
    assert json.loads(json.dumps(choices.as_json())) == chosen


@pytest.mark.parametrize(
    "chosen",
    [
        [],
        {"colour": 1},
        {"header_row": -1},
        {"header_row": 1.5},
        {"axis_ends": [900]},
        {"axis_ends": [900, "nan"]},
        {"leave_out": ["5:C"]},
        {"axis_at": "1", "axis_ends": [1, 2]},
    ],
)
def test_bad_choices_are_refused(chosen):
    with pytest.raises(InputError):
        SheetChoices.from_json(chosen)


def test_a_later_answer_overrules_an_earlier_one():
    earlier = SheetChoices.from_json({"axis_at": "1", "leave_out": ["5", "7"], "header_row": 1})
    merged = earlier.merged(SheetChoices.from_json({"axis_ends": [900, 1700], "keep": ["5"]}))
    assert merged.as_json() == {"header_row": 1, "axis_ends": [900, 1700], "leave_out": ["7"], "keep": ["5"]}


def test_data_that_is_left_out_waits_for_a_choice():
    account = Account()
    account.use([Place("A")], Use.FIELDS)
    account.leave_out(row_places("A", [8, 9, 12]), "Another table.", looks_like_data=True)
    assert [account.part_at("A", row, 0).use for row in (7, 8)] == [Use.FIELDS, Use.LEFT_OUT]
    (question,) = account.open_questions(SheetChoices())
    assert "A › Rows 8–9, A › Row 12" in question.text
    assert account.open_questions(question.answers[0].choices) == []
