"""A technician's week in an empty lab, by links and keys alone: from the cutting plan to the verified report."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.instruments.scanning import scan, zipped
from tests.printing.reading import pdf_text
from tests.readers.samples import NM, asd
from tests.records.browsing import paste, row, save, type_in
from tests.standards.machines import export
from tests.walks.browsing import create_administrator, downloaded

pytestmark = pytest.mark.browser

CODES = ["K1-N-B1", "K1-N-B2", "K2-N-B1", "K2-N-B2"]
POINTS = ["R1", "R2", "T1", "T2"]


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name).first.click()


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def downloaded_text(page, control):
    return pdf_text(downloaded(page, control))


def as_upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def start_the_lab(page, lab):
    create_administrator(page, lab, "technician")
    follow(page, "Start a project")
    page.get_by_label("Name").fill("Birch beams")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Birch beams")).to_be_visible()
    page.get_by_role("link", name="Home").click()


def cut_and_label(page):
    follow(page, "Plan a batch")
    page.get_by_label("Hardwood or softwood").select_option("hardwood")
    for label, text in {
        "Batch code": "W1",
        "Latin name": "Betula costata",
        "Chinese name": "枫桦",
        "Trees": "K1..K2",
        "Strips of each log": "N",
        "Bending (B)": "2",
        "Scan points on each specimen": "2 radial + 2 tangential",
    }.items():
        page.get_by_label(label, exact=True).fill(text)
    expect(page.get_by_text("K2-N-B2")).to_be_visible()
    press(page, "Make the batch")
    expect(page.get_by_text("4 specimens were made.")).to_be_visible()
    follow(page, "Labels")
    assert "K2-N-B2 枫桦" in downloaded_text(page, page.get_by_role("button", name="Make the PDF"))


def open_the_batch(page):
    """By scanning one of its labels."""
    page.get_by_label("Search, or scan a label").fill(CODES[0])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name=CODES[0])).to_be_visible()
    follow(page, "W1")


def import_scans(page, files, new_instrument=""):
    open_the_batch(page)
    follow(page, "Import scans")
    page.get_by_label("Files").set_input_files(as_upload("scans.zip", zipped(files)))
    press(page, "Preview")
    if new_instrument:
        page.get_by_label("Name of the new instrument").fill(new_instrument)
    press(page, "Store")
    expect(page.get_by_role("link", name="Original files")).to_be_visible()


def scan_and_rescan(page):
    files = {f"{code}_{point}.asd": scan(i, j) for i, code in enumerate(CODES) for j, point in enumerate(POINTS)}
    rescans = {"K1-N-B2_T1.asd": files["K1-N-B2_T1.asd"], "K2-N-B1_R2.asd": files.pop("K2-N-B1_R2.asd")}
    files["K1-N-B2_T1.asd"] = asd(np.random.default_rng(0).normal(20000, 20, len(NM)))  # The white tile, by mistake.
    import_scans(page, files, "LabSpec")

    open_the_batch(page)
    page.locator("tr", has_text="Bending strength").get_by_role("link", name="Enter measurements").click()
    follow(page, "Missing or suspect scans: 2 of 4")
    expect(page.locator(".coverage tbody th")).to_have_text(["K1-N-B2", "K2-N-B1"])

    import_scans(page, rescans)
    open_the_batch(page)
    expect(page.get_by_text("Everything is scanned")).to_be_visible()


def break_the_beams(page):
    page.locator("tr", has_text="Bending strength").get_by_role("link", name="Enter measurements").click()
    grid_url = page.url
    follow(page, "Import curves")
    page.get_by_label("Exports of the testing machine").set_input_files(
        as_upload("K2-N-B1.csv", export(peak=2200, noise=0))
    )
    press(page, "Import")
    expect(page.locator(".figure[data-drawn]")).to_contain_text("Peak")

    page.goto(grid_url)
    expect(page.get_by_label("K1-N-B1 Width")).to_be_focused()
    type_in(page, "20.1\t19,9\t2000\n20\t20\t2.1\n")
    expect(row(page, "K1-N-B1")).to_contain_text("90.5")
    expect(page.locator(".remark")).to_contain_text("If it was read in kN, enter 2100.")
    type_in(page, "20\t20")
    expect(row(page, "K2-N-B1")).to_contain_text("99.0")
    page.get_by_label("K1-N-B2 Maximum load").fill("2100")
    paste(page, "试样编号\t最大载荷 (N)\tb\th\t无效原因\r\nK2-N-B2\t900\t20\t20\tKnot\r\n")
    save(page, 4)


def weigh_before_and_after_the_oven(page):
    page.get_by_label("Method").select_option(label="Moisture content · GB/T 1931-2009")
    expect(page.get_by_label("K1-N-B1 Mass at test")).to_be_focused()
    type_in(page, "4.512\n4.480\n4.480\n")
    save(page, 3)
    page.evaluate("localStorage.clear()")  # The next day, at another computer.
    page.reload()
    expect(row(page, "K1-N-B1")).to_contain_text("Unfinished")
    expect(page.get_by_label("K1-N-B1 Oven-dry mass")).to_be_focused()
    paste(page, "4.050\n4.000\n4.000\n")
    save(page, 3)


def verify_and_print(page):
    open_the_batch(page)
    follow(page, "Verify")
    press(page, "Verify the ticked results")
    expect(page.get_by_text("6 results were verified.")).to_be_visible()
    expect(page.locator(".figure[data-drawn] .mark-symbol path")).to_have_count(6)
    return downloaded_text(page, page.get_by_role("link", name="PDF"))


def test_from_an_empty_lab_to_a_verified_report(new_lab, page):
    start_the_lab(page, new_lab().start())
    cut_and_label(page)
    scan_and_rescan(page)
    break_the_beams(page)
    weigh_before_and_after_the_oven(page)
    report = verify_and_print(page)

    # 88.3, 94.5 and 99.0 MPa at 12 % moisture.
    assert all(words in report for words in ["Verified by technician", "枫桦", "All 3 2 93.9 88.3 99.0", "Knot"])
    assert "Not verified" not in report
