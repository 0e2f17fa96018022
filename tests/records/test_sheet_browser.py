"""Test sheets through the pages, as a technician imports them."""

import pytest
from playwright.sync_api import expect

from tests.live import sign_in
from tests.records.forms import beams, workbook
from tests.records.test_test_sheets import BEAMS, HEADER, cells

pytestmark = pytest.mark.browser


def preview(lab, page, path):
    project = lab.api("projects/", {"name": f"Sheet {path.stem}"})["id"]
    sign_in(page, lab)
    page.goto(f"{lab.url}/sheets/?project={project}&sheet=tests-bending_strength")
    page.locator("input[type=file]").set_input_files(path)
    page.get_by_role("button", name="Preview").click()
    return project


def answer(page, label):
    page.get_by_role("button", name=label, exact=True).click()
    expect(page.get_by_role("button", name=label, exact=True)).to_have_count(0)


def stored(lab, page, project):
    """Each specimen's strength and moisture content."""
    page.get_by_role("button", name="Store", exact=True).click()
    expect(page.get_by_role("link", name="Undo")).to_be_visible()
    codes = {each["id"]: each["code"] for each in lab.api(f"specimens/?project={project}")["results"]}
    tests = sorted(lab.api(f"tests/?project={project}")["results"], key=lambda test: codes[test["specimen"]])
    return [float(test["values"]["bending_strength"]["value"]) for test in tests], [t["moisture_pct"] for t in tests]


def test_questions_are_answered_and_every_worksheet_is_stored(lab, page, tmp_path):
    later = beams(3, span=280, prefix="M")
    june = [[*HEADER, "Lignin (%)"], *([*cells(beam), 27] for beam in BEAMS), ["平均值", 20, 20, 2.1, 12, 27]]
    (path := tmp_path / "own.xlsx").write_bytes(
        workbook({"6月": june, "7月": [["跨距：280mm"], HEADER, *map(cells, later)]})
    )
    project = preview(lab, page, path)
    expect(page.locator(".account")).to_contain_text("Span (mm) is 280")
    answer(page, "Store it as a property")
    answer(page, "Add them")
    assert stored(lab, page, project)[0] == [round(beam.strength, 1) for beam in BEAMS + later]
    assert lab.api(f"results/?project={project}")["count"] == 7 + 4


@pytest.mark.reference
@pytest.mark.parametrize(
    ("name", "count", "strengths", "moistures"),
    [
        ("two_worksheets", 16, None, None),
        ("span_above_the_header", 3, [95.8, 100.1, 120.0], None),
        ("old_form", 6, [82.1, 85.8, 102.9, 105.0, 112.5, 107.1], [11.8, 13.9, 10.2, 11.1, 11.7, 11.6]),
    ],
)
def test_the_reference_sheets_give_their_values(lab, page, reference_data, name, count, strengths, moistures):
    project = preview(lab, page, reference_data / "inputs" / "tests" / f"{name}.xlsx")
    answer(page, "Add them")
    found = stored(lab, page, project)
    assert len(found[0]) == count
    assert found == (strengths or found[0], moistures or found[1])
