import pytest
from playwright.sync_api import expect

from tests.live import sign_in, wait_for

pytestmark = pytest.mark.browser


def test_a_study_outlives_a_restart_and_ends_in_a_report_and_a_model(new_lab, page):
    lab = new_lab(XYLOLAB_JOB_STALE_SECONDS="15").start().add_administrator()
    lab.python(
        "from lims.core.history import acting\n"
        "from lims.core.models import Project, User\n"
        "from tests.labs import add_specimens, freeze_strength\n"
        "user = User.objects.get(username='admin')\n"
        "with acting(user): project = Project.objects.create(name='Birch')\n"
        "add_specimens(project)\n"
        "freeze_strength(user, project)"
    )
    sign_in(page, lab)
    page.goto(f"{lab.url}/studies/")
    page.get_by_role("link", name="New study").first.click()
    page.get_by_role("link", name="Compare wavelength selectors").click()
    page.locator("#id_calibration").select_option(index=1)
    page.get_by_role("button", name="Start the study").click()
    expect(page.get_by_text("of 18 runs are done")).to_be_visible()
    page.goto("about:blank")

    wait_for(lambda: lab.api("studies/1/")["progress"]["done"], "the first result")
    for process in lab.processes():
        process.kill()
    lab.start()
    sign_in(page, lab)
    page.goto(f"{lab.url}/studies/1/")
    expect(page.locator("#figure-wavelength-map svg.marks")).to_be_visible()
    assert lab.api("studies/1/")["progress"] == {
        "status": "done",
        "planned": 18,
        "done": 18,
        "waiting": 0,
        "stopped": 0,
    }
    expect(page.locator("#table-selectors tbody tr")).to_have_count(6)
    with page.expect_download() as download:
        page.get_by_label("Wavelength selectors: Excel").click()
    assert download.value.suggested_filename.endswith("selectors.xlsx")

    page.get_by_role("link", name="Make a model").click()
    page.get_by_role("button", name="Make a model").click()
    page.locator("#figure-predicted .mark-symbol.role-mark path").last.click(force=True)
    page.wait_for_url("**/specimens/*/")
