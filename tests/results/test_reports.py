"""Means and profiles of a project, against pandas on the plain records."""

import html
import json
import re

import numpy as np
import pytest
import vl_convert
from scipy import stats

from analysis.registry.models import Prediction
from analysis.registry.predicting import predict_stored
from analysis.registry.versions import retire
from instruments.models import Spectrum
from lims.core.history import acting
from lims.demo import installing
from lims.jobs.runner import run_here
from lims.records.models import Result, Specimen, State
from tests.labs import add_specimens, freeze_strength
from tests.printing.reading import pdf_text
from tests.registry.conftest import build

COUNTS = ["Measured specimens", "Predicted specimens", "Flagged, left out"]


def by_clone(plain, column):
    return plain.groupby(["clone", "tree"])[column].mean().dropna().groupby("clone")


def test_clones_are_ranked_by_their_trees_from_each_source(ask, plain):
    for source in ("measured", "predicted", "both"):
        means, trees = ask(source=source)["means"].set_index("Clone"), by_clone(plain, source)
        expected = trees.mean().sort_values(ascending=False)
        assert (list(means.index), list(means["Rank"])) == (list(expected.index), [1, 2, 3, 4])
        np.testing.assert_allclose(means["Mean"], expected)
        scatter = (stats.t.ppf(0.975, 2) * trees.sem())[means.index]
        np.testing.assert_allclose(means["Upper limit"] - means["Mean"], np.hypot(scatter, means["Model's error (±)"]))
        assert (means["Model's error (±)"] > 0).all() == (source != "measured")
        assert means["Model's error (±)"].max() <= plain["half_width"].max()
    assert means[COUNTS].sum().tolist()[0] == 36
    assert means[COUNTS].sum().sum() == 72
    np.testing.assert_allclose(means["Mean of the measured"], by_clone(plain, "measured").mean()[means.index])
    assert len(ask(by="tree", attr_clone="C1")["means"]) == 3
    assert list(ask(order="lowest")["means"]["Clone"]) == list(expected.index[::-1])


def test_narrowing_to_specimens_that_gave_no_reference_leaves_the_models_whole_error(ask, plain, trial, editor):
    with acting(editor):
        Specimen.objects.filter(pk__in=[each.pk for each in trial[36:60]]).update(storage_place="Cellar")
    assert (ask(source="predicted")["means"]["Model's error (±)"] < plain["half_width"].min()).all()
    np.testing.assert_allclose(ask(q="Cellar")["means"]["Model's error (±)"], plain["half_width"].mean())


def test_flagged_predictions_are_counted_and_left_out(ask, plain, trial):
    Prediction.objects.filter(specimen__tree=trial[0].tree).update(in_domain=False, value=1e6)
    plain.loc[plain["tree"] == trial[0].tree.code, "predicted"] = None
    found = ask(source="predicted")
    row = found["means"].set_index("Clone").loc["C0"]
    assert (row["Trees"], row["Mean"]) == (2, pytest.approx(by_clone(plain, "predicted").mean()["C0"]))
    assert row["Flagged, left out"] == plain[plain["clone"] == "C0"]["predicted"].isna().sum()
    assert "beyond the calibration's range" in found["notices"]
    last = ask(source="predicted", by="tree")["means"].iloc[-1]
    assert (last["Tree"], last["Flagged, left out"], last.isna()["Mean"]) == (trial[0].tree.code, 6, True)


def test_a_specimen_counts_once_and_a_retired_model_comes_last(ask, version, editor, approver, project):
    before = ask(source="predicted")["means"]
    later = build(editor, freeze_strength(editor, project), seed=1, name="Again")
    Prediction.objects.filter(batch=predict_stored(editor, later, Spectrum.objects.all())).update(value=1)
    after = ask(source="predicted")["means"]
    assert (set(after["Mean"]), after[COUNTS].sum().sum()) == ({1}, 72)
    assert ask(source="predicted", version=version.pk)["means"].equals(before)
    retire(approver, later, "Faulty")
    assert ask(source="predicted")["means"].equals(before)


def test_states_are_averaged_aloud_or_chosen_and_missing_links_are_named(ask, trial, editor):
    first = Result.objects.get(state__specimen=trial[0])
    with acting(editor):
        Result.objects.create(
            state=State.objects.create(specimen=trial[0], code="wet"), property=first.property, value=7
        )
        Specimen.objects.filter(pk=trial[1].pk).update(tree=None)
    notices = ask()["notices"]
    assert "averaged over several states: 1." in notices
    assert "no “Clone”, and so are in no group: 1." in notices
    assert "each counted as a tree of its own: 1." in notices
    assert ask(state="wet")["means"]["Mean"].tolist() == [7]
    assert ask(by="tree", tree=trial[2].tree_id)["means"]["Tree"].tolist() == [trial[2].tree.code]
    assert ask(by="distance_from_pith")["means"]["Distance from pith (mm)"].sort_values().tolist() == ["10", "30", "50"]
    assert "None of these specimens" in ask(at_12="true")["notices"]


def test_profiles_discs_and_the_map(ask, plain):
    found, plain = ask("profiles"), plain.dropna(subset="both")

    def expected(*keys):
        return plain.groupby([*keys, "tree"])["both"].mean().groupby(list(keys)).mean()

    np.testing.assert_allclose(
        found["profile-distance_from_pith"]["Mean"].dropna(), expected("clone", "distance_from_pith")
    )
    np.testing.assert_allclose(found["profile-height_m"]["Mean"].dropna(), expected("clone", "height"))
    np.testing.assert_allclose(found["stem-map"]["Mean"], expected("height", "distance_from_pith"))
    # Equal steps from the pith: a ring's area goes with its radius.
    discs = found["discs"].set_index(["Tree", "Height in the stem (m)"])
    whole = {key: disc for key, disc in plain.groupby(["tree", "height"]) if len(disc) == 3}
    assert len(whole) > 15
    for key, disc in whole.items():
        assert discs["Weighted by area"][key] == pytest.approx(
            np.average(disc["both"], weights=disc["distance_from_pith"])
        )
        assert discs["Plain mean"][key] == pytest.approx(disc["both"].mean())
    ranked = ask(by="tree", weighting="area")["means"].set_index("Tree")["Mean"].sort_index()
    np.testing.assert_allclose(ranked, discs["Weighted by area"].groupby("Tree").mean())


def test_pages_and_files(client_of, viewer, project, version):
    client, base = client_of(viewer), f"/project-results/{project.pk}"
    for path in ("means/", "means/?by=tree&source=predicted", "profiles/", "profiles/?by=tree", "profiles/?by=family"):
        page = client.get(f"{base}/{path}").content.decode()
        assert version.get_absolute_url() in page
        assert "/spectra/?project=" in page
        for spec in re.findall(r'data-spec="([^"]+)"', page):
            assert "NaN" not in vl_convert.vegalite_to_svg(json.loads(html.unescape(spec)))
    assert b"<svg" in client.get(f"{base}/means/ranking.svg").getvalue()
    assert client.get(f"{base}/profiles/tables.xlsx").getvalue().startswith(b"PK")
    printed = pdf_text(client.get(f"/api{base}/means/?file=report.pdf&source=predicted").getvalue())
    assert all(text in printed for text in ("Ranking", "Only predicted", "candidate", str(version)))


def test_a_question_that_cannot_be_meant_is_refused(client_of, viewer, outsider, project, trial):
    url = f"/project-results/{project.pk}/means/"
    for query in ("by=colour", "clone=C1", "source=guessed", "tree=x", "measured=x", "rule=1"):
        assert client_of(viewer).get(f"/api{url}?{query}").status_code == 400
    assert b"alert-danger" in client_of(viewer).get(f"{url}?by=colour").content
    assert client_of(outsider).get(url).status_code == 404


def test_an_empty_project_says_what_to_do(ask):
    assert "no values yet" in ask()["notices"]
    assert "no sorting rule yet" in ask("sorting")["notices"]


def test_specimens_without_tree_or_position_still_give_a_mean(ask, project):
    add_specimens(project, count=6, trees=0)
    assert "no “Tree”, and so are in no group: 6." in ask()["notices"]
    assert ask(by="species")["means"]["Trees"].tolist() == [3, 3]
    assert "two positions or more" in ask("profiles")["notices"]
    assert "lack of a distance from the pith: 6." in ask(weighting="area")["notices"]


def test_the_demos_trial_ranks_its_clones_and_is_marked_as_simulated(administrator, client_of):
    job = run_here(installing._job_for(administrator, "trial"))
    client = client_of(administrator)
    blocks = client.get(f"/api{job.result_url}").json()[0]["blocks"]
    rows = next(block["rows"] for block in blocks if block.get("key") == "means")
    assert len(rows) == 8
    assert rows[0][3] > rows[-1][4], "The best clone's interval clears the worst one's"
    assert b"Simulated data" in client.get(f"{job.result_url}ranking.svg").getvalue()
