import pytest
from playwright.sync_api import expect

from tests.live import sign_in
from tests.records.browsing import paste, row, save, type_in

pytestmark = pytest.mark.browser


def open_grid(lab, page, code, cuts):
    project = lab.api("projects/", {"name": f"Grid {code}"})["id"]
    batch = lab.api("batches/cut/", {"project": project, "code": code, "cuts": cuts})["id"]
    sign_in(page, lab)
    page.goto(f"{lab.url}/entry/?batch={batch}")
    expect(page.locator(".entry-grid input").first).to_be_focused()
    return batch


def test_the_grid_keeps_drafts_and_never_overwrites_a_colleague(lab, page):
    batch = open_grid(lab, page, "W2", {"moisture": 2})
    first = lab.api(f"specimens/?batch={batch}")["results"][0]["id"]
    for block, fault in [
        ("W2-M1\t4\t3\nW9-M1\t4\t3", "W9-M1"),
        ("1\n2\n3", "does not fit"),
        ("m₁ (lb)\n1", "not in “lb”"),
    ]:
        paste(page, block)
        expect(page.locator("#notice")).to_contain_text(fault)
    paste(page, "4.5\t4\n4.6\tfour\n")
    expect(page.locator(".remark")).to_contain_text("“four” is not a number.")

    lab.api("tests/", {"specimen": first, "method": "GB/T 1931-2009", "measurements": {"mass_g": 4.4, "dry_mass_g": 4}})
    page.reload()
    expect(page.get_by_label("W2-M2 Mass at test")).to_have_value("4.6")
    page.get_by_role("button", name="Discard my entry").click()
    expect(row(page, "W2-M1")).to_contain_text("To verify")

    page.get_by_label("W2-M1 Mass at test").fill("4.48")
    page.get_by_label("Reason for the correction").fill("Misread balance")
    save(page, 1)
    expect(row(page, "W2-M1")).to_contain_text("12.0")
    expect(page.get_by_label("W2-M2 Mass at test")).to_have_value("4.6")


def test_the_keyboard_and_a_scanner_drive_the_grid(lab, page):
    batch = open_grid(lab, page, "W3", {"bending": 3})
    page.get_by_label("Span (mm)").fill("280")
    page.get_by_label("W3-B1 Width").click()
    type_in(page, "20\t20\t2000\n")
    page.keyboard.press("Control+D")
    expect(page.get_by_label("W3-B2 Width")).to_have_value("20")
    page.keyboard.press("Control+z")
    expect(page.get_by_label("W3-B2 Width")).to_have_value("")

    type_in(page, "W3-B2\n20\t20\t150\n")
    expect(page.get_by_label("W3-B3 Width")).to_have_value("")
    page.reload()
    expect(row(page, "W3-B1")).to_contain_text("105.0")  # On the span that the draft was begun with.
    page.get_by_role("button", name="Go to the next one").click()
    expect(page.get_by_label("W3-B2 Maximum load")).to_be_focused()
    page.keyboard.press("Control+Enter")
    save(page, 2)

    expect(page.get_by_label("W3-B2 Maximum load")).to_be_focused()
    tests = lab.api(f"tests/?batch={batch}")["results"]
    assert sorted((test["measurements"]["span_mm"], test["was_queried"]) for test in tests) == [
        ("280", False),
        ("280", True),
    ]


def test_the_date_and_method_of_a_stored_test_are_corrected_in_its_row(lab, page):
    batch = open_grid(lab, page, "W7", {"moisture": 2})
    entry = {"method": "GB/T 1931-2009", "measurements": {"mass_g": 4.4, "dry_mass_g": 4}, "tested_on": "2026-03-01"}
    lab.api("tests/", [{"specimen": each["id"], **entry} for each in lab.api(f"specimens/?batch={batch}")["results"]])
    page.goto(f"{page.url}&method={lab.api('methods/?code=GB/T%201927.4-2021')['results'][0]['id']}")
    expect(page.locator("#other-methods")).to_contain_text("which they keep when you edit them: 2.")
    expect(page.get_by_label("Date of new tests")).to_be_hidden()

    page.get_by_label("W7-M1 Tested on").fill("2026-01-03")
    row(page, "W7-M2").get_by_role("button", name="GB/T 1931-2009").click()
    page.get_by_label("Reason for the correction").fill("From the bench book")
    save(page, 2)
    expect(row(page, "W7-M1")).to_contain_text("GB/T 1931-2009")
    expect(row(page, "W7-M2")).not_to_contain_text("GB/T")
    tests = sorted(lab.api(f"tests/?batch={batch}&status=current")["results"], key=lambda test: test["specimen"])
    found = [(test["tested_on"], lab.api(f"methods/{test['method']}/")["code"]) for test in tests]
    assert found == [("2026-01-03", "GB/T 1931-2009"), ("2026-03-01", "GB/T 1927.4-2021")]


def test_a_pasted_block_is_read_as_a_sheet_is(lab, page):
    open_grid(lab, page, "WP", {"bending": 3})
    paste(page, "20.1\t19.9\t2000\tWP-B3\n")
    expect(row(page, "WP-B3")).to_contain_text("90.5")
    paste(page, "跨距：280mm\n序号\t试样编号\t宽度\t高度\t破坏载荷(kN)\n1\tWP-B2\t20\t20\t2.0\n")
    expect(row(page, "WP-B2")).to_contain_text("105.0")
    expect(page.locator("#notice")).to_contain_text("Span (mm) is 280")
    expect(page.get_by_label("WP-B1 Width")).to_have_value("")
    save(page, 2)
