"""Nothing that is scored has a say in what is learned."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.recipes import scoring
from analysis.recipes.engine import Depth
from analysis.recipes.samples import Level

from .data import run, second_instrument, simulated

LEARNING_STEPS = ("msc", "autoscale", "hlsr", "mcuve", "ivso")


def spoiled(samples, rows):
    """Other spectra and reference values in these rows."""
    rng = np.random.default_rng(9)
    X = np.where(rows[:, None], samples.X * rng.uniform(0.5, 1, samples.X.shape), samples.X)
    if samples.y is None or samples.y.dtype.kind == "U":
        return replace(samples, X=X)
    return replace(samples, X=X, y=np.where(rows, rng.normal(80, 30, len(rows)), samples.y))


@pytest.mark.parametrize(
    ("steps", "species"),
    [(LEARNING_STEPS, 0), (("auto",), 0), (("centre", "spectral_residual", "pca", "svr"), 0), (("spa", "plsda"), 3)],
    ids=str,
)
def test_changing_the_test_rows_leaves_the_scored_model_unchanged(steps, species):
    samples = simulated(36, trees=12, scans=2, species=species)
    settings = {"n_folds": 2, "fit_on_all": False}
    first = run(samples, *steps, **settings)
    second = run(spoiled(samples, np.isin(samples.specimens, first.report.test_specimens)), *steps, **settings)

    assert second.model.to_bytes() == first.model.to_bytes()
    assert second.report.scores.cross_validation == first.report.scores.cross_validation
    assert second.report.points["test"] != first.report.points["test"]


def test_changing_the_test_rows_on_both_instruments_leaves_a_transfer_unchanged():
    def transfer(master, slave):
        steps = ("msc", "pds", "swcss", "slope_bias")
        return run(master, *steps, n_folds=2, fit_on_all=False, roles={"slave_standards": slave})

    master = simulated(40)
    slave = second_instrument(master)
    first = transfer(master, slave)
    is_test = np.isin(master.specimens, first.report.test_specimens)
    second = transfer(spoiled(master, is_test), spoiled(slave, is_test))

    assert is_test.sum() == 8
    assert second.model.to_bytes() == first.model.to_bytes()
    assert second.report.scores.test != first.report.scores.test


def test_shuffled_references_give_no_skill_though_the_search_finds_some():
    rng = np.random.default_rng(0)
    samples = simulated(40, axis_nm=np.linspace(1000, 1700, 300))
    samples = replace(samples, X=samples.X + rng.normal(0, 0.05, samples.X.shape))
    ratios = []
    for _shuffle in range(3):
        shuffled = replace(samples, y=rng.permutation(samples.y))
        report = run(shuffled, "msc", "mcuve", "ivso", split=None, depth=Depth.SCORES).report
        search_error = report.steps[-1].findings["Search error"]
        ratios.append(np.array([report.headline()["rmsecv"], search_error]) / samples.y.std())
        assert any("no better than the mean" in str(note) for note in report.notes)

    nested, searched = np.mean(ratios, axis=0)
    assert nested > 0.97
    assert searched < 0.5


def test_shuffled_species_give_no_skill_though_each_specimen_has_many_scans():
    samples = simulated(45, scans=4, species=3)
    names = np.random.default_rng(0).permutation(samples.y[::4])
    report = run(replace(samples, y=names.repeat(4)), "svm", split=None, depth=Depth.SCORES).report

    assert report.scores.cross_validation.n == 45
    assert report.scores.cross_validation.accuracy < 0.5
    assert any("no better than guessing" in str(note) for note in report.notes)


def test_each_tree_is_predicted_by_the_one_fit_that_never_saw_it(monkeypatch):
    samples, seen = simulated(48, trees=12, scans=2), []

    def fit_recipe(recipe, training, seed, original=scoring.fit_recipe):
        seen.append(set(training.samples.units[Level.TREE]))
        return original(recipe, training, seed)

    monkeypatch.setattr(scoring, "fit_recipe", fit_recipe)
    points = run(samples, depth=Depth.SCORES).report.points
    calibration, test = (set(points[name].units) for name in ("cross_validation", "test"))

    assert (len(calibration), len(test), len(seen)) == (10, 2, 5)
    assert not calibration & test
    assert sorted(tree for trees in seen for tree in calibration - trees) == sorted(calibration)
    assert set().union(*seen) == calibration


def test_a_blunder_is_dropped_from_the_fit_but_still_counts_in_every_error():
    samples = simulated(60)
    test = run(samples, depth=Depth.TEST_ONLY).report.test_specimens
    tested, calibrated = test[0], min(set(samples.specimens) - set(test))
    samples.y[[tested - 1, calibrated - 1]] += 40
    report = run(samples, "hlsr").report

    assert [(each.specimen, each.method) for each in report.outliers] == sorted(
        (each, "hlsr") for each in (tested, calibrated)
    )
    assert [getattr(report.scores, name).n for name in ("calibration", "cross_validation", "test")] == [47, 48, 12]
    assert report.scores.calibration.rmse < 1 < 5 < report.scores.cross_validation.rmse < report.scores.test.rmse
