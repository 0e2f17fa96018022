"""Means against pandas and SciPy, and their intervals against the truth of simulated trials."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.summaries.means import SharedError, group_means, shared_error
from analysis.summaries.positions import area_shares, class_centres, class_width


@pytest.mark.parametrize("seed", range(5))
def test_trees_are_averaged_first_and_give_students_interval(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"tree": rng.integers(-5, 9, 300), "group": rng.integers(0, 4, 300), "y": rng.normal(size=300)}
    )
    found = group_means(table["y"].to_numpy(), table["group"].to_numpy(), table["tree"].to_numpy())
    for group, trees in table.groupby(["group", "tree"])["y"].mean().groupby("group"):
        lower, upper = stats.ttest_1samp(trees, 0).confidence_interval()
        assert (found.mean[group], found.units[group]) == (pytest.approx(trees.mean()), len(trees))
        assert found.half_width[group] == pytest.approx((upper - lower) / 2)


def test_one_tree_gives_no_interval_and_an_empty_group_no_mean():
    found = group_means(np.array([1.0, 3.0]), np.zeros(2, int), np.array([7, 7]), n_groups=2)
    np.testing.assert_equal([found.mean, found.half_width, found.units], [[2, np.nan], [np.nan, np.nan], [1, 0]])


def test_a_models_error_counts_by_the_share_of_its_predictions_and_not_by_their_number():
    for count in (4, 4000):
        shared = np.tile([0.0, 3.0], count // 2)
        assert group_means(np.ones(count), np.zeros(count, int), np.arange(count), shared).half_width == [1.5]


def test_too_few_references_tell_nothing():
    assert shared_error(np.ones(4), *[np.array([0, 0, 1, 1])] * 3) == SharedError()


def trial(rng, clones, trees, pieces, of_clone):
    """Real least squares on few references. Clones also differ in what the signal shows but the property lacks."""
    clone, tree = np.arange(clones).repeat(trees * pieces), np.arange(clones * trees).repeat(pieces)
    truth = rng.normal(0, 1, clones)
    y = truth[clone] + rng.normal(0, 0.4, clones * trees)[tree] + rng.normal(0, 0.6, len(tree))
    x = (
        y
        + rng.normal(0, of_clone, clones)[clone]
        + rng.normal(0, 0.2, clones * trees)[tree]
        + rng.normal(0, 0.3, len(y))
    )
    tested = rng.choice(np.flatnonzero(clone < max(clones - 2, 2)), 40, replace=False)

    def predicted(rows, learning_from):
        return np.polyval(np.polyfit(x[learning_from], y[learning_from], 1), x[rows])

    errors, fold = np.empty(len(tested)), tree[tested] % 5
    for each in set(fold):
        errors[fold == each] = predicted(tested[fold == each], tested[fold != each]) - y[tested[fold == each]]
    found = shared_error(errors, clone[tested], tree[tested], tree[tested])
    whole = stats.t.ppf(0.975, len(errors)) * np.sqrt(np.mean(errors**2))
    shared = np.minimum(whole, np.where(np.isin(clone, clone[tested]), found.of_known, found.of_other))
    values = predicted(slice(None), tested)
    return truth, group_means(values, clone, tree, shared), group_means(values, clone, tree), whole


@pytest.mark.parametrize(
    ("clones", "trees", "pieces", "of_clone"),
    [(10, 4, 5, 0.4), (10, 60, 5, 0.4), (10, 60, 5, 0.0), (2, 200, 3, 0.4), (30, 20, 2, 0.8)],
)
def test_intervals_hold_however_many_predictions_there_are(clones, trees, pieces, of_clone):
    rng = np.random.default_rng(0)
    trials = [trial(rng, clones, trees, pieces, of_clone) for _trial in range(150)]

    def covered(which):
        return np.mean([np.abs(each[which].mean - each[0]) <= each[which].half_width for each in trials])

    assert covered(1) >= 0.94
    if trees >= 20:
        # Taking predictions as independent fails where they are many.
        assert covered(2) < 0.8
    if not of_clone:
        # Nor is the interval simply that of a single prediction.
        assert np.median([np.median(honest.half_width) / whole for _truth, honest, _naive, whole in trials]) < 0.8


def test_area_weights_give_the_mean_of_a_disc_whose_density_rises_linearly():
    radii = np.arange(0.5, 100)
    assert area_shares(radii, np.zeros(100, int)) @ (400 + radii) == pytest.approx(400 + 200 / 3, abs=0.01)


def test_uneven_rings_both_sides_of_the_pith_and_a_lone_piece():
    shares = area_shares(np.array([50.0, 10, -10, 20, 7]), np.array([3, 3, 3, 3, 1]))
    rings = np.diff(np.array([5, 15, 35, 65]) ** 2)
    np.testing.assert_allclose(shares, [*np.array([rings[2], rings[0] / 2, rings[0] / 2, rings[1]]) / rings.sum(), 1])


@pytest.mark.parametrize("seed", range(10))
def test_classes_are_few_and_hold_their_positions(seed):
    rng = np.random.default_rng(seed)
    positions = rng.uniform(-1, 4, 500) * 10.0 ** rng.integers(-2, 4)
    centres = class_centres(positions, width := class_width(positions))
    assert 5 < len(set(centres)) <= 20
    assert np.abs(centres - positions).max() <= width / 2
    assert class_width(np.array([1.0, 2, np.nan])) == 0
    assert class_centres(np.array([0.3]), 0.1) == [0.35]
