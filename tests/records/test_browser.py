import pytest
from playwright.sync_api import expect

from tests.live import sign_in
from tests.printing.reading import pdf_text

pytestmark = pytest.mark.browser


def paste(page, text):
    page.evaluate(
        """text => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            const event = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true });
            document.activeElement.dispatchEvent(event);
        }""",
        text,
    )


def row(page, code):
    return page.locator(".entry-grid tbody tr", has_text=code)


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return pdf_text(download.value.path().read_bytes())


def save(page, count):
    expect(page.locator("#tally")).to_contain_text(f"Ready to save: {count}.")
    page.keyboard.press("Control+s")
    expect(page.locator("#notice")).to_have_text(f"Tests saved: {count}.")


def test_from_cutting_plan_to_verified_pdf(lab, page):
    project = lab.api("projects/", {"name": "Bench week"})
    lab.api("species/", {"name": "Betula costata", "chinese_name": "枫桦", "wood_type": "hardwood"})
    sign_in(page, lab)

    page.goto(f"{lab.url}/batches/add/?project={project['id']}")
    page.get_by_label("Species").select_option(label="Betula costata")
    for label, text in {"Batch code": "W1", "Trees": "K1, K2", "Strips of each log": "N", "Bending (B)": "2"}.items():
        page.get_by_label(label, exact=True).fill(text)
    expect(page.get_by_text("K2-N-B2")).to_be_visible()
    page.get_by_role("button", name="Make the batch").click()
    expect(page.get_by_text("4 specimens were made.")).to_be_visible()
    batch_url = page.url

    page.get_by_role("link", name="Labels").click()
    assert "K2-N-B2 枫桦" in downloaded(page, page.get_by_role("button", name="Make the PDF"))

    page.goto(batch_url)
    page.locator("tr", has_text="Bending strength").get_by_role("link", name="Enter measurements").click()
    expect(page.get_by_label("K1-N-B1 Width")).to_be_focused()
    for key in [*"20.1", "Tab", *"19,9", "Tab", *"2000", "Enter", *"20", "Tab", *"20", "Tab", *"2.1", "Enter"]:
        page.keyboard.press(key)
    expect(row(page, "K1-N-B1")).to_contain_text("90.5")
    expect(row(page, "K1-N-B2")).to_contain_text("If it was read in kN, enter 2100.")
    page.get_by_label("K1-N-B2 Maximum load").fill("2100")
    paste(page, "试样编号\t最大载荷 (N)\tb\th\t无效原因\r\nK2-N-B2\t900\t20\t20\tKnot\r\nK2-N-B1\t2200\t20\t20\t\r\n")
    save(page, 4)

    page.get_by_label("Method").select_option(label="Moisture content · GB/T 1931-2009")
    expect(page.get_by_label("K1-N-B1 Mass at test")).to_be_focused()
    paste(page, "4.512\t4.050\n4.480\t4.000\n4.480\t4.000\n")
    save(page, 3)

    page.goto(batch_url)
    page.get_by_role("link", name="Verify").click()
    page.get_by_role("button", name="Verify the ticked results").click()
    expect(page.get_by_text("6 results were verified.")).to_be_visible()
    page.locator("main").get_by_role("link", name="Test report").click()
    expect(page.locator(".figure[data-drawn]")).to_have_count(2)
    text = downloaded(page, page.get_by_role("link", name="PDF"))
    # 88.3, 94.5 and 99.0 MPa at 12 % moisture.
    assert all(words in text for words in ["Verified by admin", "枫桦", "All 3 2 93.9 88.3 99.0", "Knot"])
    assert "Not verified" not in text


def test_the_grid_keeps_drafts_and_never_overwrites_a_colleague(lab, page):
    project = lab.api("projects/", {"name": "Two at the bench"})["id"]
    batch = lab.api("batches/cut/", {"project": project, "code": "W2", "cuts": {"moisture": 2}})["id"]
    first = lab.api(f"specimens/?batch={batch}")["results"][0]["id"]
    sign_in(page, lab)
    page.goto(f"{lab.url}/entry/?batch={batch}")
    expect(page.get_by_label("W2-M1 Mass at test")).to_be_focused()
    for block, fault in [
        ("W2-M1\t4\t3\nW9-M1\t4\t3", "W9-M1"),
        ("1\n2\n3", "does not fit"),
        ("m₁ (kg)\n1", "another unit"),
    ]:
        paste(page, block)
        expect(page.locator("#notice")).to_contain_text(fault)
    paste(page, "4.5\t4\n4.6\t\n")
    expect(row(page, "W2-M2")).to_contain_text("Oven-dry mass is missing.")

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
