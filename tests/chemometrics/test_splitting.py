import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from analysis.chemometrics import SPXY, ColumnSplit, KennardStone, RandomSplit, StratifiedSplit
from analysis.chemometrics.splitting import kennard_stone
from lims.errors import InputError

from .support import mixtures

SPLITS = [RandomSplit(random_state=0), StratifiedSplit(random_state=0), KennardStone(), SPXY()]


def plain_order(distances):
    order = list(np.unravel_index(distances.argmax(), distances.shape))
    while len(order) < len(distances):
        nearest = distances[order].min(axis=0)
        nearest[order] = -1
        order.append(nearest.argmax())
    return order


@pytest.mark.reference
def test_kennard_stone_golden_order(corn, golden):
    assert KennardStone().order(corn.m5).tolist() == golden["kennard_stone"]["order"]


@pytest.mark.reference
def test_spxy_golden_order(corn, golden):
    assert SPXY().order(corn.m5, corn.protein)[:64].tolist() == golden["spxy"]["order"]
    assert np.flatnonzero(SPXY(0.8).test_mask(corn.m5, corn.protein)).tolist() == golden["spxy"]["left_out"]


@given(rows=st.integers(4, 70), stored=st.booleans())
def test_orders_agree_with_the_definition(rows, stored):
    data = mixtures(rows, 8, seed=rows)
    spectral, values = cdist(data.X, data.X), np.abs(data.y - data.y[:, None])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kennard_stone, "_MOST_STORED", rows if stored else 0)
        assert KennardStone().order(data.X).tolist() == plain_order(spectral)
        assert SPXY().order(data.X, data.y).tolist() == plain_order(spectral / spectral.max() + values / values.max())


def test_ties_go_to_the_lowest_row():
    X = np.tile(mixtures(3).X, (3, 1))
    assert KennardStone().order(X).tolist() == plain_order(cdist(X, X))
    assert SPXY().order(np.ones((4, 3)), np.ones(4)).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("split", SPLITS, ids=repr)
def test_groups_stay_whole_and_halves_round_up(split):
    data = mixtures(22, scans=3)
    shuffled = np.random.default_rng(0).permutation(66)
    groups = np.char.add("tree ", data.groups.astype(str))[shuffled]
    is_test = split.test_mask(data.X[shuffled], data.y[shuffled], groups)
    assert len(set(groups[~is_test])) == 17
    assert len(set(groups[is_test])) == 5


@pytest.mark.parametrize("split", SPLITS, ids=repr)
def test_the_smallest_sets(split):
    data = mixtures(2)
    assert split.test_mask(data.X, data.y).sum() == 1
    with pytest.raises(InputError, match="at least 2 specimens"):
        split.test_mask(data.X, data.y, groups=[7, 7])


def test_a_seed_fixes_the_random_split():
    first, again, other = (RandomSplit(random_state=seed).test_mask(mixtures().X) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_stratifying_numbers_takes_one_from_each_stretch():
    data = mixtures(40)
    is_test = StratifiedSplit(random_state=3).test_mask(data.X, data.y)
    assert (is_test[data.y.argsort()].reshape(10, 4).sum(axis=1) == 1).all()


def test_stratifying_classes_holds_out_one_block_of_five_from_each():
    data = mixtures(15, scans=10)
    is_test = StratifiedSplit(0.8, random_state=0).test_mask(data.X, data.labels, data.groups)
    assert np.unique(data.labels[is_test], return_counts=True)[1].tolist() == [10, 10, 10]


@given(seed=st.integers(0, 1000))
def test_no_class_leaves_the_calibration_when_groups_mix_classes(seed):
    random = np.random.default_rng(seed)
    labels = random.choice(list("abcde"), 40, p=[0.5, 0.3, 0.1, 0.05, 0.05])
    sites = random.integers(0, 10, 40)
    is_test = StratifiedSplit(0.5, seed).test_mask(np.ones((40, 1)), labels, sites)
    assert is_test.any()
    assert set(labels[~is_test]) == set(labels)
    assert not set(sites[is_test]) & set(sites[~is_test])


def test_classes_of_one_group_each_cannot_be_split():
    with pytest.raises(InputError, match="without losing a class"):
        StratifiedSplit().test_mask(np.ones((4, 1)), list("aabb"), [1, 1, 2, 2])


def test_the_users_column_is_followed_unless_it_cuts_a_group():
    X, split = np.ones((4, 1)), ColumnSplit([False, False, True, True])
    assert split.test_mask(X, groups=[1, 2, 3, 3]).tolist() == [False, False, True, True]
    with pytest.raises(InputError, match=r"Spectrum 2 .* spectrum 4"):
        split.test_mask(X, groups=[1, 2, 3, 2])
    with pytest.raises(InputError, match="some as test"):
        ColumnSplit([False] * 4).test_mask(X)
    with pytest.raises(InputError, match="every spectrum"):
        ColumnSplit(["cal", "cal", "test", "test"]).test_mask(X)


def test_a_split_serves_scikit_learn_as_cv():
    data = mixtures()
    (score,) = cross_val_score(Ridge(1e-3), data.X, data.y, cv=KennardStone())
    assert score > 0.99
