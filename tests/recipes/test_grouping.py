"""Holding out by a category."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.recipes.engine import held_out
from analysis.recipes.holdout import folds
from analysis.recipes.recipe import Recipe
from analysis.recipes.samples import Category, Level, Roles
from lims.errors import InputError

from .data import simulated

CLONE, BLOCK = Category("clone", "Clone", "无性系", joins_relatives=True), Category("block", "Block")
TREE = np.arange(120) // 2
KIN = "Relatives, such as the ramets of one clone"


def trial(clones, site=None):
    samples = simulated(120)
    units = samples.units | {Level.TREE: TREE} | ({} if site is None else {Level.SITE: site})
    return replace(
        samples, units=units, categories={CLONE: (TREE % clones).astype(str), BLOCK: (TREE // 10).astype(str)}
    )


def hold(samples, validation=None, **settings):
    held = held_out(Recipe(**settings), Roles(samples, validation), 0)
    return held, " ".join(map(str, held.notes))


@pytest.mark.parametrize(
    ("clones", "site", "level", "warns"),
    [
        (12, None, Level.GROUP, False),
        (5, None, Level.GROUP, False),
        (4, None, Level.TREE, True),
        (60, None, Level.TREE, False),
        (12, TREE // 6, Level.GROUP, False),  # Every clone grows on several sites.
        (20, TREE % 10, Level.SITE, False),  # Each site has clones of its own.
    ],
)
def test_the_default_level_keeps_ramets_together(clones, site, level, warns):
    held, notes = hold(trial(clones, site))
    assert (held.training.level, KIN in notes) == (level, warns)


@pytest.mark.parametrize("key", ["clone", "block"])
def test_no_group_lies_on_both_sides_of_the_split_or_a_fold(key):
    held, notes = hold(trial(12), holdout_level=key)
    learnt = held.training.samples.values_of(key)
    assert set(held.test.values_of(key)).isdisjoint(learnt)
    for fold in folds(held.training, held.training.level, 5):
        assert set(learnt[fold.rows]).isdisjoint(learnt[~fold.rows])
    assert (KIN in notes) == (key == "block")


def test_a_specimen_without_a_clone_stays_with_its_tree():
    samples = trial(12)
    clones = np.where((np.arange(120) % 2 == 1) | (TREE >= 50), "", samples.categories[CLONE])
    groups = hold(replace(samples, categories={CLONE: clones}), split=None)[0].training.samples.units[Level.GROUP]
    assert len(set(groups)) == 12 + 10
    assert (groups[::2] == groups[1::2]).all()


def test_a_validation_set_takes_its_clones_out_of_the_calibration():
    samples = trial(12)
    held, _notes = hold(samples.take(TREE >= 2), samples.take(TREE < 2))
    assert set(held.training.samples.values_of("clone")) == set(map(str, range(2, 12)))


def test_what_cannot_be_held_out_is_refused():
    samples = trial(12)
    with pytest.raises(InputError, match="no category “family”"):
        hold(samples, holdout_level="family")
    of_clones = replace(samples, y=samples.categories[CLONE], target=CLONE)
    with pytest.raises(InputError, match="Clone is what the model predicts"):
        hold(of_clones, holdout_level="clone")
    held, notes = hold(of_clones)
    assert (held.training.level, KIN in notes) == (Level.TREE, False)
