import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.chemometrics.folds import fold_of_row, splits
from lims.errors import InputError


@pytest.mark.reference
def test_folds_match_libpls(corn, golden):
    assert fold_of_row(corn.y, 5).tolist() == golden["pls_rmsecv"]["y_sorted_fold_of_each_CAL_row"]


def test_ranks_are_dealt_in_turn_and_ties_go_to_the_first_row():
    assert fold_of_row([5.0, 1.0, 3.0, 3.0, 9.0], 3).tolist() == [0, 0, 1, 2, 1]


def test_groups_are_ranked_by_their_mean():
    assert fold_of_row([9, 1, 1, 4, 6], 3, groups=["a", "b", "a", "c", "b"]).tolist() == [2, 0, 2, 1, 0]


def test_class_labels_are_spread_over_the_folds():
    labels = np.array(["pine", "birch", "larch"] * 4, dtype=object)
    for _, held_out in splits(fold_of_row(labels, 4)):
        assert sorted(labels[held_out]) == ["birch", "larch", "pine"]


@given(st.lists(st.integers(0, 9), min_size=2).filter(lambda groups: len(set(groups)) > 1), st.integers(2, 12))
def test_groups_stay_whole_whatever_their_names(groups, n_folds):
    y = np.arange(len(groups)) % 3
    folds = fold_of_row(y, n_folds, groups)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(n_folds, len(set(groups)))))
    assert folds.tolist() == fold_of_row(y, n_folds, [f"tree {9 - group}" for group in groups]).tolist()


@pytest.mark.parametrize(
    ("n_folds", "groups", "message"),
    [(1, None, "at least 2 folds"), (2, ["a"] * 3, "at least 2 specimens"), (2, ["a", "b"], "2 group labels for 3")],
)
def test_impossible_folds_are_refused(n_folds, groups, message):
    with pytest.raises(InputError, match=message):
        fold_of_row([1.0, 2.0, 3.0], n_folds, groups)
