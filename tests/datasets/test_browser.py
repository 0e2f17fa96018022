import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.live import sign_in

pytestmark = pytest.mark.browser


def test_ticks_and_filters_lead_to_a_dataset_a_prediction_and_a_tidy_table(new_lab, page):
    lab = new_lab().start().add_administrator()
    lab.python(
        "from lims.core.history import acting\n"
        "from lims.core.models import Project, User\n"
        "from lims.records.attributes import defined\n"
        "from lims.records.models import State, Tree\n"
        "from tests.labs import add_specimens\n"
        "user = User.objects.get(username='admin')\n"
        "with acting(user): project = Project.objects.create(name='Birch')\n"
        "specimens = add_specimens(project)\n"
        "defined()\n"
        "with acting(user):\n"
        "    State.objects.filter(specimen__in=specimens[:24]).update(code='inner')\n"
        "    Tree.objects.exclude(code='ST0').update(attributes={'clone': 'C1'})"
    )
    sign_in(page, lab)
    page.goto(f"{lab.url}/spectra/")
    page.get_by_label("State", exact=True).select_option("inner")
    expect(page.get_by_text("of 48")).to_be_visible()
    page.get_by_text("More filters").click()
    page.get_by_text("Use these").click()
    page.get_by_role("button", name="Make a dataset").click()
    specimens = page.locator("#freeze .stat-value").nth(1)
    expect(specimens).to_have_text("24")
    page.get_by_label("Attribute").select_option("clone")
    page.get_by_label("Clone").locator("summary").click()
    page.get_by_label("C1").check()
    expect(specimens).to_have_text("22")
    page.get_by_label("Clone").locator("summary").click()
    page.get_by_role("button", name="Freeze", exact=True).click()
    page.wait_for_url("**/datasets/*/")
    expect(page.get_by_text("C1", exact=True).first).to_be_visible()
    lab.finished(lab.api("runs/", {"calibration": 1, "recipe": "pls"})["job"])

    page.goto(f"{lab.url}/specimens/")
    page.get_by_label("Tick all on this page").check()
    page.get_by_label("S000").uncheck()
    page.get_by_text("Use these").click()
    page.get_by_role("button", name="Predict", exact=True).click()
    expect(page.get_by_text("Scans: 70. Specimens: 35.")).to_be_visible()
    page.get_by_role("button", name="Predict", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    table = pd.read_csv(download.value.path())
    assert table["specimen"].tolist() == [f"S{number:03}" for number in range(1, 36)]
    assert (table["value"] - table["measured"]).abs().max() < 10
