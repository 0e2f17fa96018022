import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import zmap, zscore
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel

from analysis.chemometrics import SVM, SVR
from analysis.chemometrics.folds import fold_of_row, splits
from analysis.chemometrics.models import rbf
from analysis.chemometrics.models.active_set import solve_ladder
from lims.errors import InputError

from .support import mixtures


def libsvm_predictions(X, y, new, C, gamma):
    model = svm.SVR(C=C, gamma=gamma, tol=1e-8).fit(zscore(X, ddof=1), zscore(y, ddof=1))
    return model.predict(zmap(new, X, ddof=1)) * y.std(ddof=1) + y.mean()


@settings(max_examples=200)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(2, 160),
    gamma=st.sampled_from(rbf.GAMMA_GRID.tolist()),
    epsilon=st.sampled_from([0.0, 0.1, 5.0]),
    is_coarse=st.booleans(),
    is_classification=st.booleans(),
)
def test_the_solver_closes_the_duality_gap(seed, rows, gamma, epsilon, is_coarse, is_classification):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(rows, 2)), random.normal(size=rows)
    if is_coarse:  # Duplicate rows with conflicting values, and ties everywhere.
        X, y = X.round(), y.round()
    lower, upper = -np.ones(rows), np.ones(rows)
    if is_classification:
        upper = (np.arange(rows) % 3 == 0).astype(float)
        y, lower, epsilon = 2 * upper - 1, upper - 1, 0.0
    K = rbf_kernel(X, gamma=gamma)
    for C, beta, intercept in zip(rbf.C_GRID, *solve_ladder(K, y, lower, upper, epsilon, rbf.C_GRID), strict=True):
        residuals = y - K @ beta - intercept
        losses = upper * np.maximum(residuals - epsilon, 0) - lower * np.maximum(-residuals - epsilon, 0)
        gap = beta @ K @ beta + C * losses.sum() - y @ beta + epsilon * np.abs(beta).sum()
        assert abs(gap) <= 1e-5 * C * rows
        assert abs(beta.sum()) <= 1e-6 * C
        assert (np.abs(beta - np.clip(beta, C * lower, C * upper)) <= 1e-9 * C).all()


@pytest.mark.parametrize(("C", "gamma"), [(0.01, 0.01), (1, 0.1), (100, 0.001), (10, 2)])
def test_svr_agrees_with_libsvm(C, gamma):
    data, new = mixtures(noise=0.02), mixtures(seed=1).X
    expected = libsvm_predictions(data.X, data.y, new, C, gamma)
    np.testing.assert_allclose(SVR(C, gamma).fit(data.X, data.y).predict(new), expected, atol=2e-3)


def test_the_search_scales_inside_folds_of_whole_groups():
    data = mixtures(20, scans=2, noise=0.02)
    model = SVR([1, 30], [0.001, 0.01, 0.1]).fit(data.X, data.y, data.groups)
    expected = np.zeros((2, 3))
    for (i, j), _ in np.ndenumerate(expected):
        for known, new in splits(fold_of_row(data.y, 5, data.groups)):
            predicted = libsvm_predictions(data.X[known], data.y[known], data.X[new], model.C[i], model.gamma[j])
            expected[i, j] += np.sum((predicted - data.y[new]) ** 2) / 40
    np.testing.assert_allclose(model.trace_["error"], np.sqrt(expected), rtol=1e-3)
    i, j = np.unravel_index(expected.argmin(), expected.shape)
    assert (model.C_, model.gamma_) == (model.C[i], model.gamma[j])


@pytest.mark.parametrize("search_rows", [1000, 50])
def test_the_default_search_learns_a_curved_relation(search_rows):
    data, new = mixtures(90), mixtures(seed=1)
    model = SVR(search_rows=search_rows).fit(data.X, (data.y - 100) ** 2)
    assert model.trace_["error"].shape == (11, 10)
    assert model.score(new.X, (new.y - 100) ** 2) > 0.9


def test_a_thinned_search_keeps_every_fold_and_the_favoured_rows():
    y = np.random.default_rng(0).normal(size=500)
    rows, folds = rbf.search_folds(y, 5, None, 50, favoured=np.arange(500) >= 490)
    assert len(set(rows)) == 50
    assert set(range(490, 500)) <= set(rows)
    assert np.bincount(folds).min() >= 8


def test_favoured_rows_are_shared_between_the_folds_wherever_they_lie_in_y():
    favoured = np.arange(50) % 5 == 0
    folds = rbf.search_folds(np.arange(50.0), 5, None, 1000, favoured)[1]
    assert np.bincount(folds[favoured]).tolist() == [2] * 5


def test_a_tube_that_holds_every_row_predicts_the_middle():
    data = mixtures()
    predictions = SVR(1, 0.1, epsilon=9).fit(data.X, data.y).predict(data.X[:2])
    np.testing.assert_allclose(predictions, (data.y.min() + data.y.max()) / 2)


@pytest.mark.parametrize(("C", "gamma"), [(0.1, 0.01), (50, 0.003)])
def test_svm_agrees_with_libsvm_wherever_one_class_wins_every_pair(C, gamma):
    data, new = mixtures(50, noise=0.4), mixtures(200, noise=0.4, seed=1).X
    peer = svm.SVC(C=C, gamma=gamma, tol=1e-8, decision_function_shape="ovo").fit(zscore(data.X, ddof=1), data.labels)
    ab, ac, bc = peer.decision_function(zmap(new, data.X, ddof=1)).T
    expected = np.column_stack([np.minimum(ab, ac), np.minimum(-ab, bc), np.minimum(-ac, -bc)])
    model = SVM(C, gamma).fit(data.X, data.labels)
    np.testing.assert_allclose(model.classification_.scores(new), expected, atol=1e-4)
    is_clear = expected.max(axis=1) > 1e-3
    assert (model.predict(new) == peer.predict(zmap(new, data.X, ddof=1)))[is_clear].all()


def test_too_many_rows_are_refused_at_once():
    with pytest.raises(InputError, match="at most 10000 spectra"):
        SVR().fit(np.ones((10_001, 2)), np.arange(10_001))
