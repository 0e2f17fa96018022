import pytest
from hypothesis import given
from hypothesis import strategies as st

from lims.errors import InputError
from lims.standards.cutting import plan_pieces
from lims.standards.layouts import parse_layout

LETTERS = {"bending": "B", "density": "D"}


def codes(items):
    return [each.code for each in items]


@pytest.mark.parametrize(
    ("layout", "expected"),
    [
        ("4 radial + 4 tangential", "R1 R2 R3 R4 T1 T2 T3 T4"),
        ("径切面2点＋弦切面 1 点", "R1 R2 T1"),
        ("Cross-section", "C1"),
        ("2 × 5 grid", "P1 P2 P3 P4 P5 P6 P7 P8 P9 P10"),
        ("2x2 grid on the radial face, 2 × end", "R1 R2 R3 R4 C1 C2"),
        ("", ""),
    ],
)
def test_layouts(layout, expected):
    assert codes(parse_layout(layout)) == expected.split()


def test_points_are_spread_evenly():
    points = parse_layout("2 × 5 grid")
    assert [point.along_pct for point in points[:5]] == [10, 30, 50, 70, 90]
    assert {point.across_pct for point in points} == {25, 75}


@pytest.mark.parametrize("layout", ["4 radical", "0 radial", "4 radial 4 tangential", "100 × 100", "grid", "1.5 end"])
def test_a_layout_is_never_guessed(layout):
    with pytest.raises(InputError):
        parse_layout(layout)


@given(st.lists(st.sampled_from(["2", "15", " ", "+", "×", "radial", "end", "grid", "点"])).map("".join))
def test_any_text_gives_distinct_points_or_a_message(text):
    try:
        points = codes(parse_layout(text))
    except InputError:
        return
    assert len(set(points)) == len(points)


def test_every_strip_yields_each_purpose():
    pieces = plan_pieces({"bending": 2, "density": 1}, LETTERS, ["T1", "T2"], ["1"], ["N", "S"])
    assert codes(pieces)[:4] == ["T1-1-N-B1", "T1-1-N-B2", "T1-1-N-D1", "T1-1-S-B1"]
    assert len(pieces) == 12


def test_sawn_timber_has_no_tree_log_or_strip():
    assert codes(plan_pieces({"bending": 10}, LETTERS, batch="Mill"))[::9] == ["Mill-B01", "Mill-B10"]
    assert codes(plan_pieces({"bending": 1}, LETTERS, pattern="松{serial:3}")) == ["松001"]


@pytest.mark.parametrize(
    ("pattern", "count", "message"),
    [
        ("{tree}", 2, "code “T1”"),
        ("{tree.x}", 1, "placeholders"),
        ("{colour}", 1, "placeholders"),
        ("{n}", 10**9, "between"),
    ],
)
def test_a_bad_plan_is_refused(pattern, count, message):
    with pytest.raises(InputError, match=message):
        plan_pieces({"bending": count}, LETTERS, ["T1"], pattern=pattern)
