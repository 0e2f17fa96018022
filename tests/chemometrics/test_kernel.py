import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from threadpoolctl import threadpool_limits

from analysis.chemometrics import subset_coefficients, subset_rmsecv
from analysis.chemometrics.folds import splits
from analysis.chemometrics.kernel import routes
from analysis.chemometrics.kernel.routes import Route
from analysis.chemometrics.kernel.threads import in_threads
from lims.errors import InputError

from .support import assert_golden, mixtures


@pytest.fixture(params=list(Route), ids=lambda route: route.name)
def route(request, monkeypatch):
    """Send every subset down one route, whatever it costs."""
    monkeypatch.setattr(routes, "cheapest", lambda masks, *_: np.full(len(masks), request.param))


def sklearn_path(X, y, n_components):
    """The coefficients of 1..n_components components, level past the last that the shape allows."""
    count = min(n_components, X.shape[1], len(X) - 1)
    pls = PLSRegression(count, scale=False).fit(X, y)
    path = np.cumsum(pls.x_rotations_ * pls.y_loadings_[0], axis=1)
    return path[:, np.minimum(np.arange(n_components), count - 1)]


def sklearn_rmsecv(X, y, masks, folds, n_components):
    press = np.zeros((len(masks), n_components))
    for subset, mask in enumerate(masks):
        Z = X[:, mask]
        for training, held_out in splits(folds):
            path = sklearn_path(Z[training], y[training], n_components)
            predicted = (Z[held_out] - Z[training].mean(axis=0)) @ path + y[training].mean()
            press[subset] += np.sum((predicted - y[held_out, None]) ** 2, axis=0)
    return np.sqrt(press / len(y))


def assert_same_coefficients(X, y, masks, n_components):
    for mask, found in zip(masks, subset_coefficients(X, y, masks, n_components), strict=True):
        expected = sklearn_path(X[:, mask], y, n_components)[:, -1]
        np.testing.assert_allclose(found[mask], expected, atol=1e-8 * np.abs(expected).max(), rtol=0)
        assert not found[~mask].any()


def random_masks(sizes, n_columns, seed=0):
    return np.random.default_rng(seed).random((len(sizes), n_columns)).argsort(axis=1) < np.array(sizes)[:, None]


@pytest.mark.usefixtures("route")
class TestEveryRoute:
    @pytest.mark.parametrize(("n_rows", "n_folds"), [(23, 2), (40, 5), (61, 7)])
    def test_errors_match_scikit_learn(self, n_rows, n_folds):
        data = mixtures(n_rows, 75)
        masks, folds = random_masks([1, 3, 8, 9, 17, 50, 75], 75), np.arange(n_rows) % n_folds
        expected = sklearn_rmsecv(data.X, data.y, masks, folds, 7)
        np.testing.assert_allclose(subset_rmsecv(data.X, data.y, masks, folds, 7), expected, rtol=1e-8)

    def test_coefficients_match_scikit_learn(self):
        data = mixtures(45, 75)
        assert_same_coefficients(data.X, data.y, random_masks([1, 3, 8, 9, 17, 50, 75], 75), 7)

    def test_nested_subsets_across_batches_match_scikit_learn(self):
        data = mixtures(30, 150)
        masks, folds = np.tri(150, dtype=bool)[:, np.random.default_rng(0).permutation(150)], np.arange(30) % 5
        probes = [5, 6, 19, 20, 40, 59, 60, 61, 119, 120, 149]
        expected = sklearn_rmsecv(data.X, data.y, masks[probes], folds, 4)
        np.testing.assert_allclose(subset_rmsecv(data.X, data.y, masks, folds, 4)[probes], expected, rtol=1e-8)

    @pytest.mark.parametrize("n_subsets", [2, 6, 13])
    def test_overlapping_subsets_match_scikit_learn(self, n_subsets):
        data = mixtures(21, 400)
        masks, folds = random_masks([200] * n_subsets, 400), np.arange(21) % 3
        expected = sklearn_rmsecv(data.X, data.y, masks, folds, 4)
        np.testing.assert_allclose(subset_rmsecv(data.X, data.y, masks, folds, 4), expected, rtol=1e-8)

    def test_a_huge_column_costs_the_subsets_without_it_no_digits(self):
        data = mixtures(30, 60)
        X, masks, folds = data.X * np.r_[1e7, np.ones(59)], random_masks([40] * 6, 60), np.arange(30) % 5
        masks[:, 0] = [1, 0, 0, 0, 0, 0]
        expected = sklearn_rmsecv(X, data.y, masks[1:], folds, 5)
        np.testing.assert_allclose(subset_rmsecv(X, data.y, masks, folds, 5)[1:], expected, rtol=1e-8)

    @pytest.mark.reference
    @pytest.mark.parametrize(("file", "target"), [("corn/m5.csv", "protein"), ("tecator/spectra.csv", "fat")])
    def test_raw_spectra_keep_eight_digits_at_twenty_components(self, reference_data, file, target):
        table = pd.read_csv(reference_data / "data" / file, encoding="utf-8")
        X, y = table[[name for name in table if name[0].isdigit()]].to_numpy(), table[target].to_numpy()
        masks = random_masks([14, 25, 64, X.shape[1]], X.shape[1])
        masks[0] = np.arange(X.shape[1]) // 30 == 1
        folds = np.arange(len(y)) % 5
        expected = sklearn_rmsecv(X, y, masks, folds, 20)
        np.testing.assert_allclose(subset_rmsecv(X, y, masks, folds, 20), expected, rtol=1e-8)
        assert_same_coefficients(X, y, masks, 20)

    def test_one_wild_spectrum_costs_no_digits(self):
        data = mixtures(20, 30, noise=0.02)
        X, masks, folds = np.vstack([data.X[:1] * 1e4, data.X[1:]]), random_masks([9, 30], 30), np.arange(20) % 5
        expected = sklearn_rmsecv(X, data.y, masks, folds, 8)
        np.testing.assert_allclose(subset_rmsecv(X, data.y, masks, folds, 8), expected, rtol=1e-8)

    def test_components_past_the_rank_give_least_squares(self):
        data = mixtures(40, 3)
        X = np.column_stack([data.X, data.X, data.X.sum(axis=1), np.full(40, 0.1)])
        masks, folds = np.ones((2, 8), bool), np.arange(40) % 5
        expected = np.linalg.pinv(X - X.mean(axis=0), rcond=1e-10) @ (data.y - data.y.mean())
        np.testing.assert_allclose(subset_coefficients(X, data.y, masks, 8)[0], expected, atol=1e-7)
        least_squares = sklearn_rmsecv(data.X, data.y, np.ones((1, 3), bool), folds, 3)[0, -1]
        np.testing.assert_allclose(subset_rmsecv(X, data.y, masks, folds, 8)[:, 2:], least_squares, rtol=1e-8)

    def test_constant_columns_predict_the_mean_and_no_columns_score_infinity(self):
        data = mixtures(30, 6)
        X, folds = np.column_stack([np.full(30, 0.1), data.X]), np.arange(30) % 3
        masks = np.arange(7) < np.array([[1], [0], [7]])
        errors = subset_rmsecv(X, data.y, masks, folds, 3)
        of_mean = np.concatenate([data.y[held] - data.y[training].mean() for training, held in splits(folds)])
        np.testing.assert_allclose(errors[0], np.sqrt(np.mean(of_mean**2)))
        assert np.isposinf(errors[1]).all()
        assert not subset_coefficients(X, data.y, masks, 3)[:2].any()

    @pytest.mark.parametrize("unit", [1e-100, 1e50])
    def test_units_do_not_matter(self, unit):
        data = mixtures()
        masks, folds = random_masks([5, 50], 60), np.arange(48) % 5
        expected = subset_rmsecv(data.X, data.y, masks, folds, 5) * 1e-9
        np.testing.assert_allclose(subset_rmsecv(data.X * unit, data.y * 1e-9, masks, folds, 5), expected, rtol=1e-8)


@given(st.integers(4, 30), st.integers(1, 20), st.integers(2, 12), st.integers(1, 6), st.integers(0, 99))
def test_any_shape_matches_scikit_learn(n_rows, n_columns, n_folds, n_components, seed):
    random = np.random.default_rng(seed)
    X, y = random.normal(size=(n_rows, n_columns)), random.normal(size=n_rows)
    masks, folds = random_masks(random.integers(1, n_columns + 1, 2), n_columns, seed), np.arange(n_rows) % n_folds
    expected = sklearn_rmsecv(X, y, masks, folds, n_components)
    np.testing.assert_allclose(subset_rmsecv(X, y, masks, folds, n_components), expected, rtol=1e-8)


def test_many_rows_and_long_runs_of_nested_subsets_match_scikit_learn():
    data = mixtures(1300, 130)
    masks, folds, probes = np.tri(130, dtype=bool)[np.arange(520) // 4], np.arange(1300) % 2, [0, 9, 433, 519]
    assert set(routes.cheapest(masks, masks.sum(axis=1), 1300, 2, 6)) == {Route.NARROW}
    expected = sklearn_rmsecv(data.X, data.y, masks[probes], folds, 6)
    np.testing.assert_allclose(subset_rmsecv(data.X, data.y, masks, folds, 6)[probes], expected, rtol=1e-8)


@pytest.mark.reference
def test_errors_match_libpls(corn, golden):
    found = subset_rmsecv(corn.X, corn.y, np.ones(700, bool), np.arange(60) % 5, 10)
    assert_golden(found[0], golden["pls_rmsecv"]["position_mod_5_centred"])


def test_each_model_may_have_its_own_rows_and_columns():
    data = mixtures()
    masks, rows = random_masks([5, 9, 60, 30, 2, 41, 7], 60), random_masks([48, 10, 30, 3, 20, 47, 24], 48)
    found = subset_coefficients(data.X, data.y, masks, 4, rows)
    for mask, training, coefficients in zip(masks, rows, found, strict=True):
        expected = sklearn_path(data.X[training][:, mask], data.y[training], 4)[:, -1]
        np.testing.assert_allclose(coefficients[mask], expected, rtol=1e-8)
        assert not coefficients[~mask].any()


@pytest.mark.parametrize("n_distinct", [30, 6])
def test_many_samples_of_the_rows_of_wide_spectra_match_scikit_learn(n_distinct):
    data = mixtures(30, 200)
    X, rows = data.X[np.arange(30) % n_distinct], random_masks([27] * 60, 30)
    assert routes.is_worth_rotating(np.ones((1, 200), bool), 60, 30, 8)
    for training, found in zip(rows[:5], subset_coefficients(X, data.y, None, 8, rows), strict=False):
        expected = sklearn_path(X[training], data.y[training], min(8, n_distinct - 1))[:, -1]
        np.testing.assert_allclose(found, expected, atol=1e-8 * np.abs(expected).max(), rtol=0)


@pytest.mark.reference
def test_many_samples_of_raw_spectra_keep_eight_digits_at_twenty_components(corn):
    rows = random_masks([45] * 100, 60)
    for training, found in zip(rows[:5], subset_coefficients(corn.X, corn.y, None, 20, rows), strict=False):
        expected = sklearn_path(corn.X[training], corn.y[training], 20)[:, -1]
        np.testing.assert_allclose(found, expected, atol=1e-8 * np.abs(expected).max(), rtol=0)


def test_a_constant_target_is_predicted_exactly():
    X = mixtures().X
    np.testing.assert_allclose(subset_rmsecv(X, np.full(48, 0.1), np.ones(60), np.arange(48) % 5, 3), 0, atol=1e-15)


def test_no_subsets_give_no_rows():
    data = mixtures()
    assert subset_rmsecv(data.X, data.y, np.empty((0, 60), bool), np.arange(48) % 5, 3).shape == (0, 3)
    assert subset_coefficients(data.X, data.y, np.empty((0, 60), bool), 3).shape == (0, 60)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"masks": np.ones((2, 59), bool)}, "row of 60 true or false"),
        ({"masks": np.arange(60)}, "row of 60 true or false"),
        ({"fold_of_row": np.zeros(48)}, "at least 2 folds"),
        ({"fold_of_row": np.arange(47)}, "47 group labels for 48"),
        ({"max_components": 0}, "max_components"),
        ({"y": np.full(48, np.nan)}, "NaN"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    data = mixtures()
    arguments = {"y": data.y, "masks": np.ones(60, bool), "fold_of_row": np.arange(48) % 5, "max_components": 3}
    with pytest.raises(InputError, match=message):
        subset_rmsecv(data.X, **(arguments | change))


def mixed_batch():
    """Enough narrow, middling and nested subsets for every route and several threads."""
    data = mixtures(80, 300)
    masks = np.vstack([np.pad(random_masks([6] * 2000, 30), ((0, 0), (0, 270))), np.tri(300, dtype=bool)])
    masks = np.vstack([masks, random_masks([45] * 200, 300)])
    return data.X, data.y, masks, np.arange(80) % 5, 6


def test_the_thread_count_changes_no_bit(monkeypatch):
    X, y, masks, folds, n_components = mixed_batch()
    assert set(routes.cheapest(masks, masks.sum(axis=1), 80, 5, n_components)) == set(Route)
    results = set()
    for n_threads in (1, 2, 7):
        monkeypatch.setattr(numba, "get_num_threads", lambda count=n_threads: count)
        with threadpool_limits(n_threads):
            errors = subset_rmsecv(X, y, masks, folds, n_components)
            resampled = subset_coefficients(X, y, None, n_components, random_masks([60] * 1500, 80))
            results.add(errors.tobytes() + resampled.tobytes() + subset_coefficients(X, y, masks, 6).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("fails_in_caller", [True, False])
def test_a_failure_in_any_thread_reaches_the_caller(monkeypatch, fails_in_caller):
    monkeypatch.setattr(numba, "get_num_threads", lambda: 2)
    caller, both_working = threading.current_thread(), threading.Barrier(2)

    def work(task):
        both_working.wait(30)
        if (threading.current_thread() is caller) == fails_in_caller:
            raise ZeroDivisionError
        return task

    with pytest.raises(ZeroDivisionError):
        in_threads(work, [0, 1])


def test_other_threads_and_spawned_processes_get_the_same_result():
    batch = mixed_batch()
    expected = subset_rmsecv(*batch)
    with ThreadPoolExecutor(4) as threads, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        futures = [pool.submit(subset_rmsecv, *batch) for pool in (process, *[threads] * 4)]
        for future in futures:
            np.testing.assert_array_equal(future.result(), expected)
