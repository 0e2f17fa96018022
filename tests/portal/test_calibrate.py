import io
import json

import numpy as np
import pytest
from django.core.management import CommandError, call_command

from analysis.datasets.models import Dataset
from analysis.registry.models import ModelVersion
from instruments.models import Spectrum
from lims.core.models import Project
from lims.records.models import Species, Specimen
from lims.sheets import write_csv
from tests.labs import GRID_NM, spectra_of

pytestmark = pytest.mark.django_db


def command(*arguments):
    printed = io.StringIO()
    call_command(*map(str, arguments), "--json", stdout=printed, stderr=io.StringIO())
    return json.loads(printed.getvalue())


def write_table(path, specimens=40, scans=2, grid_nm=GRID_NM, offset=0.0):
    strength = np.random.default_rng(0).normal(100, 15, 40).round(1)[:specimens].repeat(scans)
    X = spectra_of(strength, np.random.default_rng(len(grid_nm)), grid_nm) + offset
    rows = [
        [f"{row // scans:03}", f"plot {row // scans // 4}", "oak" if value > 100 else "pine", value, *x]
        for row, (value, x) in enumerate(zip(strength.tolist(), X.tolist(), strict=True))
    ]
    path.write_bytes(write_csv(["piece", "plot", "wood", "strength", *map(str, grid_nm)], rows))
    return strength[::scans]


@pytest.fixture
def table(tmp_path):
    write_table(path := tmp_path / "table.csv")
    return path


def calibrate(table, *options, target="strength", recipe="pls"):
    return command("calibrate", table, "--target", target, "--recipe", recipe, *options)


def test_scans_are_averaged_and_whole_groups_are_held_out(table):
    found = calibrate(table, "--id", "piece", "--group", "plot")

    assert (found["holdout_level"], found["n_calibration"], found["n_test"]) == ("site", 32, 8)
    assert max(found["rmsecv"], found["rmsep"]) < 2
    assert str(ModelVersion.objects.get()) == found["model"]


def test_the_model_predicts_each_specimen_or_each_scan(tmp_path):
    strength = write_table(table := tmp_path / "table.csv")
    model = calibrate(table, "--id", "piece")["model"]

    specimens, scans = command("predict", model, table, "--id", "piece"), command("predict", model, table)

    assert [each["id"] for each in specimens[:2]] == ["000", "001"]
    assert [each["value"] for each in specimens] == pytest.approx(strength, abs=3)
    assert (len(scans), scans[0]["few_scans"], specimens[0]["few_scans"]) == (80, True, False)


def test_a_column_of_names_gives_a_model_of_a_category(table):
    found = calibrate(table, "--id", "piece", target="wood", recipe="plsda")

    assert found["accuracy_cv"] > 0.8
    assert (found["task"], Species.objects.count(), Dataset.objects.get().category.name) == ("category", 0, "wood")
    assert {each["value"] for each in command("predict", found["model"], table, "--id", "piece")} == {"oak", "pine"}


@pytest.mark.parametrize(
    ("group", "level"), [((), "clone"), (("--group", "Bed"), "bed"), (("--group", "Tree"), "tree")]
)
def test_a_trial_is_held_out_by_its_clones_or_by_any_column(table, group, level):
    header, *rows = table.read_text(encoding="utf-8-sig").splitlines()
    more = [f"{row},T{at // 4},C{at // 4 % 10},b{at // 16},r{at % 2}" for at, row in enumerate(rows)]
    table.write_text("\n".join([f"{header},Tree,Clone,Bed,Treatment", *more]), encoding="utf-8")

    found = calibrate(table, "--id", "piece", *group)

    assert found["holdout_level"] == level
    assert "These columns have unusual values, and are left out: Treatment." in found["notes"]


def test_a_second_recipe_reuses_the_spectra_and_the_dataset(table, tmp_path):
    (recipe := tmp_path / "snv.json").write_text(
        '{"preprocessing": [{"method": "snv"}], "model": {"method": "pls"}}', encoding="utf-8"
    )

    first, second = calibrate(table, "--id", "piece"), calibrate(table, "--id", "piece", recipe=recipe)

    assert (Spectrum.objects.count(), Dataset.objects.count()) == (80, 1)
    assert second["model"] == first["model"].replace("@1", "@2")


def test_other_targets_of_one_table_share_its_project_and_specimens(table):
    header, *rows = table.read_text(encoding="utf-8-sig").splitlines()
    more = [f"{float(row.split(',')[3]) / 10},{'AB'[at // 2 % 2]},{row}" for at, row in enumerate(rows)]
    table.write_text("\n".join([f"stiffness,grade,{header}", *more]), encoding="utf-8")

    targets = {"strength": "pls", "stiffness": "pls", "wood": "plsda"}
    found = [calibrate(table, "--id", "piece", target=target, recipe=recipe) for target, recipe in targets.items()]

    assert (Project.objects.count(), Specimen.objects.count(), Spectrum.objects.count()) == (1, 40, 80)
    assert len({each["model"] for each in found}) == 3
    assert found[1]["rmsecv"] == pytest.approx(found[0]["rmsecv"] / 10)
    assert calibrate(table, "--id", "piece", target="wood", recipe="plsda")["project"] == found[0]["project"]
    assert calibrate(table, "--id", "piece", target="grade", recipe="plsda")["project"] == found[0]["project"]


def test_standards_carry_the_model_to_a_second_instrument(table, tmp_path):
    other = {"grid_nm": np.linspace(1020, 1650, 30), "offset": 0.2}
    write_table(standards := tmp_path / "handheld.csv", specimens=24, **other)
    strength = write_table(everything := tmp_path / "later.csv", **other)

    found = calibrate(table, "--id", "piece", "--standards", standards, recipe="ds-pls")

    predicted = [each["value"] for each in command("predict", found["model"], everything, "--id", "piece")]
    assert np.sqrt(np.mean((predicted - strength) ** 2)) < 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "density"}, "table.csv.*density"),
        ({"recipe": "magic"}, "magic"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(table, options, words):
    with pytest.raises(CommandError, match=words):
        calibrate(table, **options)
    assert not Project.objects.exists()
