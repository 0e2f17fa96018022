from dataclasses import replace

import numpy as np
import pytest

from analysis.recipes import catalogue
from analysis.recipes.engine import Depth
from analysis.recipes.samples import Level
from lims.errors import InputError

from .data import run, simulated


def with_units(**counts):
    samples = simulated(60)
    larger = {Level(level): np.arange(60) * count // 60 for level, count in counts.items()}
    return replace(samples, units=samples.units | larger)


def notes(report):
    return " ".join(map(str, report.notes))


@pytest.mark.parametrize(
    ("counts", "level"),
    [
        ({}, "specimen"),
        ({"tree": 9}, "specimen"),
        ({"tree": 10}, "tree"),
        ({"tree": 5, "log": 15}, "log"),
        ({"site": 2, "tree": 20}, "tree"),
        ({"site": 10, "tree": 20}, "site"),
    ],
)
def test_the_level_is_the_highest_with_ten_units(counts, level):
    assert run(with_units(**counts), depth=Depth.TEST_ONLY).report.holdout_level == level


@pytest.mark.parametrize("split", [step().method for step in catalogue.SPLIT.steps])
def test_every_split_keeps_trees_whole(split):
    samples = with_units(tree=15)
    samples = replace(samples, marked_as_test=samples.units[Level.TREE] < 3)
    report = run(samples, split, depth=Depth.TEST_ONLY).report

    assert (report.calibration_units, report.test_units, report.n_test) == (12, 3, 12)
    assert not set(report.points["calibration"].units) & set(report.points["test"].units)
    assert ("optimistic" in notes(report)) == (split in ("kennard_stone", "spxy"))


def test_three_trees_add_leave_one_tree_out_which_exposes_a_tree_effect():
    samples = with_units(tree=3)
    tree = samples.units[Level.TREE]
    marks = 0.05 * np.random.default_rng(0).normal(size=(3, samples.X.shape[1]))
    report = run(replace(samples, X=samples.X + marks[tree], y=samples.y + np.array([0, 10, -10])[tree])).report

    assert report.holdout_level is Level.SPECIMEN
    assert report.leave_one_tree_out.rmse > 5 * report.scores.cross_validation.rmse


def test_a_level_can_be_chosen_if_the_data_has_it():
    report = run(with_units(tree=4), holdout_level="tree").report
    assert (report.calibration_units, report.test_units, report.n_folds) == (3, 1, 3)
    assert "few units to hold out (3)" in notes(report)
    with pytest.raises(InputError, match="“site”, which this dataset does not record"):
        run(with_units(tree=4), holdout_level="site")
    with pytest.raises(InputError, match="too few units at the level “tree”"):
        run(with_units(tree=1), holdout_level="tree")


def test_trees_are_not_held_out_where_a_species_has_only_one():
    samples = with_units(tree=12)
    species = np.array(["ash"] + ["oak"] * 5 + ["elm"] * 6)[samples.units[Level.TREE]]
    assert run(replace(samples, y=species), "plsda", depth=Depth.TEST_ONLY).report.holdout_level is Level.SPECIMEN


def test_too_few_specimens_are_refused_however_many_scans_they_have():
    with pytest.raises(InputError, match="Only 5 specimens are left"):
        run(simulated(5, scans=20))


def test_the_seed_settles_the_split():
    tested = [run(simulated(), seed=seed, depth=Depth.TEST_ONLY).report.test_specimens for seed in (1, 1, 2)]
    assert tested[0] == tested[1] != tested[2]


def test_a_validation_set_replaces_the_split_and_its_specimens_leave_the_calibration():
    everything = simulated(60)
    calibration, validation = everything.take(np.arange(40)), everything.take(np.arange(35, 60))
    validation = replace(validation, X=100 * 10**-validation.X, signal="reflectance_pct")
    report = run(calibration, roles={"validation": validation}).report

    assert (report.n_calibration, report.n_test) == (35, 25)
    assert "validation set has their units: 5" in notes(report)
    assert report.scores.test.rmse < 1


def test_a_validation_set_must_be_new_and_on_the_same_grid():
    samples = simulated()
    with pytest.raises(InputError, match="Every unit of the calibration set is in the test set"):
        run(samples, roles={"validation": samples})
    with pytest.raises(InputError, match="Validation set: These spectra are on another wavelength grid"):
        run(samples, roles={"validation": simulated(axis_nm=np.linspace(1000, 1700, 50), first=100)})
