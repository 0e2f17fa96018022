"""A breeder with one workbook of a trial: few reference values and many scans, to a ranking, a profile and a CSV."""

import io
from itertools import dropwhile, product

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from playwright.sync_api import expect
from python_calamine import CalamineWorkbook

from tests.labs import GRID_NM, spectra_of
from tests.live import sign_in
from tests.walks.browsing import access_faults, downloaded, follow, press, settle

pytestmark = pytest.mark.browser
STRENGTH_OF_CLONE = {"K1": 96, "K2": 112, "K3": 80, "K4": 104, "K5": 88, "K6": 120}
DISTANCES_MM = (10, 30, 50, 70, 90, 110)


@pytest.fixture
def trial():
    """Six clones of three trees, each with one core. One piece in three was tested, and some are lost."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(product(STRENGTH_OF_CLONE, "abc", DISTANCES_MM), columns=["clone", "ramet", "distance"])
    table["tree"] = table["clone"] + table["ramet"]
    table["specimen"] = table["tree"] + "-" + table["distance"].astype(str)
    of_tree = rng.normal(0, 1.5, 18).repeat(len(DISTANCES_MM))
    table["true"] = table["clone"].map(STRENGTH_OF_CLONE) + of_tree + 0.15 * table["distance"] + rng.normal(0, 2, 108)
    table["tested"] = table["true"].round(1).where((table.index + table.index // 6) % 3 == 0)
    return table.drop([1, 2, 4, 40, 77])


@pytest.fixture
def workbook(trial, tmp_path):
    scans = trial.loc[trial.index.repeat(2)]
    cells = scans[["specimen", "tree", "clone", "distance", "tested"]].astype(object).fillna("").to_numpy().tolist()
    with xlsxwriter.Workbook(path := tmp_path / "trial.xlsx") as book:
        sheet = book.add_worksheet("Trial")
        sheet.write_row(0, 0, ["Sample", "Tree", "Clone", "Distance from pith", "MOR (MPa)", *GRID_NM.round(2)])
        for at, spectrum in enumerate(spectra_of(scans["true"], np.random.default_rng(1))):
            sheet.write_row(at + 1, 0, [*cells[at], *spectrum])
    return path


def sheet_of(workbook):
    return (
        CalamineWorkbook.from_filelike(io.BytesIO(workbook)).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )


def test_from_a_trial_workbook_to_a_ranking_a_profile_and_a_tidy_table(new_lab, page, trial, workbook):
    sign_in(page, new_lab().start().add_administrator())
    main = page.get_by_role("main")
    follow(page, "Start a project", exact=False)
    page.get_by_label("Name").fill("Trial")
    press(page, "Save")
    project = page.url
    follow(page, "Import spectra", exact=False)
    page.get_by_label("Files").set_input_files(workbook)
    press(page, "Preview")
    main.get_by_role("button", name="Store").first.click()
    expect(page.locator("#summary")).to_contain_text("103 specimens")
    follow(page, "Freeze a dataset", exact=False)
    press(page, "Freeze and build a model")
    with page.expect_response("**/recipe*/**"):
        page.locator("#preset").select_option("pls")
    settle(page)
    press(page, "Start the run")
    expect(main).to_contain_text("RMSECV (nested)")
    page.goto(project)
    main.get_by_role("link", name="@1").click()
    follow(page, "Predict")
    follow(page, "From stored scans")
    press(page, "Predict")
    follow(page, "Project results")

    def table(key):
        workbook = downloaded(page, page.locator(f"#table-{key}").get_by_role("link", name="Excel"))
        rows = list(dropwhile(lambda row: "Mean" not in row, sheet_of(workbook)))
        return pd.DataFrame(rows[1:], columns=rows[0]).query("Mean != ''").infer_objects()

    ranking = page.locator("#table-means tbody td:first-child")
    expect(ranking).to_have_text(sorted(STRENGTH_OF_CLONE, key=STRENGTH_OF_CLONE.get, reverse=True))
    assert not access_faults(page)
    means = table("means").set_index("Clone").sort_index()
    main.locator("summary", has_text="Download").click()
    tidy = pd.read_csv(io.BytesIO(downloaded(page, main.get_by_role("link", name="Latest predictions (CSV)"))))
    follow(page, "Profiles")
    expect(page.locator("#figure-profile-distance_from_pith svg")).to_contain_text("Distance from pith (mm)")
    profile = table("profile-distance_from_pith")

    # The workbook gives the design and the tested values, and the CSV only the predictions.
    joined = trial.merge(tidy, on="specimen", suffixes=("", "_csv"), validate="1:1")
    assert len(joined) == len(trial)
    assert joined[["tree_csv", "clone_csv"]].to_numpy().tolist() == joined[["tree", "clone"]].to_numpy().tolist()
    np.testing.assert_allclose(joined[["distance_from_pith", "measured"]], joined[["distance", "tested"]])
    joined["used"] = joined["tested"].fillna(joined["value"].where(joined["in_domain"]))

    def expected(column, *keys):
        return joined.groupby([*keys, "tree"])[column].mean().groupby(list(keys)).mean().dropna()

    np.testing.assert_allclose(means["Mean"], expected("used", "clone"))
    np.testing.assert_allclose(profile["Mean"], expected("used", "clone", "distance"))
    assert expected("true", "clone").between(means["Lower limit"], means["Upper limit"]).all()
    assert means["Measured specimens"].sum() == trial["tested"].count() < len(trial) / 2
