import io
import json

import numpy as np
import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from analysis.datasets.freezing import rebuild
from analysis.panels.models import Panel, PanelBuild
from analysis.panels.sharing import shared_test_specimens
from analysis.recipes.holdout import Training
from analysis.recipes.samples import Level, Samples
from lims.core.history import acting
from lims.jobs.runner import run_here
from lims.records.models import Property, Result, Specimen
from lims.sheets import write_csv
from tests.labs import GRID_NM, spectra_of
from tests.panels.conftest import add_density
from tests.registry.test_routes import command


def held_out(run):
    return set(run.report.test_specimens)


def test_one_action_builds_every_property_on_the_same_trees(client_of, editor, project, specimens):
    add_density(with_density := specimens[3:33])
    with acting(editor):
        rare = Property.objects.create(key="rare", name="Rare")
        Result.objects.create(state=specimens[0].states.get(), property=rare, value=1)
    client, form = client_of(editor), {"project": project.pk, "recipe": "pls", "seed": 0}
    first, second = (client.post(reverse("panels:panelbuild-new"), form) for _twice in range(2))
    build = PanelBuild.objects.get()
    assert first.url == second.url == build.get_absolute_url()
    assert b"load delay" in client.get(first.url).content
    for run in reversed(build.runs):
        run_here(run.job)

    runs = {run.version.predicted_key: run for run in build.runs}
    assert Panel.objects.get().model_names == [runs[key].version.name for key in ("species", "dens", "strength")]
    tested = held_out(runs["strength"])
    assert held_out(runs["species"]) == tested
    assert held_out(runs["dens"]) == tested & {s.pk for s in with_density}
    trees = Specimen.objects.filter(pk__in=tested).values("tree")
    assert Specimen.objects.filter(tree__in=trees).count() == len(tested)
    assert 6 <= len(tested) <= 9
    dataset = runs["dens"].calibration
    assert not dataset.is_outdated
    assert rebuild(editor, dataset) == dataset

    page = client.get(first.url).content.decode()
    assert "Rare was left out. Scanned specimens with a value: 1." in page
    assert "load delay" not in page
    assert all(str(run.version) in page for run in runs.values())

    body = {"project": project.pk, "recipe": "pls", "seed": 1}
    again = client.post(reverse("api:panelbuild-list"), body, "json").json()
    assert again["panel"] == build.panel_id
    assert {each["property"] for each in again["models"]} == set(runs)


def test_repeated_targets_give_a_panel(db, tmp_path):
    rng = np.random.default_rng(0)
    values = rng.normal(100, 15, 40).round(1)
    spectra = enumerate(zip(values.tolist(), spectra_of(values, rng).round(6).tolist(), strict=True))
    rows = [[f"S{k}", value, 2 * value if k % 4 else "", 1 + k if k < 3 else "", *x] for k, (value, x) in spectra]
    (table := tmp_path / "wood.csv").write_bytes(write_csv(["specimen", "a", "b", "c", *map(str, GRID_NM)], rows))

    def calibrate(*targets, printed=None):
        options = [word for target in targets for word in ("--target", target)]
        call_command(
            "calibrate", table, *options, "--recipe", "pls", "--json", stdout=(printed := printed or io.StringIO())
        )
        return json.loads(printed.getvalue())

    done = calibrate("a", "b")
    a, b = done["models"]
    assert (a["property"], a["n_test"], b["property"], b["n_test"]) == ("a", 8, "b", 6)
    found = command(done["panel"], table)[0]
    assert [(row["id"], row["property"]) for row in found[:2]] == [("S0", "a"), ("S0", "b")]
    assert len(found) == 80
    assert found[1]["value"] == pytest.approx(2 * values[0], abs=10)
    assert {"model", "rmsecv"} <= (one := calibrate("a", "a")).keys()
    assert "panel" not in one
    with pytest.raises(CommandError, match=r"^c: Only 3 specimens"):
        calibrate("a", "c", printed=(printed := io.StringIO()))
    assert [each["property"] for each in json.loads(printed.getvalue())["models"]] == ["a"]


@pytest.mark.parametrize("seed", range(20))
def test_a_shared_test_set_cuts_no_unit_and_spares_small_classes(seed):
    rng = np.random.default_rng(seed)
    trees = rng.integers(0, 40, 200)

    def of(rows, y, level):
        units = {Level.SPECIMEN: rows, Level.TREE: trees[rows]}
        ones = np.ones(len(rows))
        return Training(Samples(ones[:, None], np.ones(1), "", y, rows, units, ones), level)

    everything, few = np.arange(200), rng.choice(200, 30, replace=False)
    species = np.where(trees < 3, "rare", np.where(trees % 2, "oak", "ash"))
    sets = [of(everything, rng.random(200), Level.TREE), of(everything, species, Level.TREE)]
    tested = np.isin(
        everything, list(shared_test_specimens([*sets, of(few, rng.random(30), Level.SPECIMEN)], 0.2, seed))
    )
    assert not set(trees[tested]) & set(trees[~tested])
    assert set(species[tested]) == {"oak", "ash"}
    assert 0.1 < tested.mean() < 0.3
    assert 3 <= tested[few].sum() <= 9
