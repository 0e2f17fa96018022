import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import decomposition
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from analysis.chemometrics import subset_rmsecv
from analysis.chemometrics.folds import fold_of_row
from analysis.chemometrics.kernel import BatchedPLS
from analysis.chemometrics.selection import CARS, IVSO, MCUVE, PCA, UVE, VCPA, SelectorChain
from analysis.chemometrics.selection.sampling import binary_matrix, draw_rows
from analysis.chemometrics.selection.uve import stability
from analysis.chemometrics.selection.vcpa import schedule
from lims.errors import InputError

from .support import assert_golden, mixtures

PLANTED = [7, 31, 32, 70]
RANDOM_SELECTORS = [
    MCUVE(),
    MCUVE(cutoff="noise"),
    UVE(),
    IVSO(),
    VCPA(n_submodels=500, n_rounds=20, n_survivors=8),
    CARS(),
    SelectorChain([MCUVE(), IVSO()]),
    SelectorChain([MCUVE(), VCPA(n_submodels=300, n_rounds=10, n_survivors=8)]),
]


def planted(seed):
    """Independent columns, of which four make y; two of them with a negative sign."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(120, 90))
    return X, X[:, PLANTED] @ [1.0, -1.2, 0.9, -1.0] + random.normal(0, 0.1, 120)


def sklearn_error(X, y, max_components, groups=None):
    folds = PredefinedSplit(fold_of_row(y, 5, groups))
    return min(
        np.sqrt(np.mean((cross_val_predict(PLSRegression(count, scale=False), X, y, cv=folds) - y) ** 2))
        for count in range(1, min(max_components, X.shape[1]) + 1)
    )


@pytest.mark.parametrize("selector", RANDOM_SELECTORS, ids=str)
@pytest.mark.parametrize("seed", [0, 1])
def test_planted_bands_are_recovered(selector, seed):
    chosen = selector.fit(*planted(seed)).get_support(indices=True)
    assert set(PLANTED) <= set(chosen)
    assert len(chosen) < 45


@pytest.mark.parametrize("selector", [MCUVE, UVE, IVSO, CARS])
def test_the_search_error_is_that_of_the_chosen_bands_with_groups_whole(selector):
    data = mixtures(30, scans=3)
    fitted = selector(max_components=4).fit(data.X, data.y, data.groups)
    assert fitted.search_error_ == pytest.approx(sklearn_error(fitted.transform(data.X), data.y, 4, data.groups))
    assert fitted.search_error_ == pytest.approx(np.min(fitted.trace_.get("error", fitted.search_error_)))


@pytest.mark.parametrize("selector", [MCUVE, IVSO, CARS])
def test_another_seed_takes_another_course(selector):
    first, second = (selector(random_state=seed).fit(*planted(0)).trace_["error"] for seed in (1, 2))
    assert first.tolist() != second.tolist()


@given(st.lists(st.integers(0, 12), min_size=1, max_size=9), st.integers(0, 99))
def test_binary_sampling_sets_exactly_the_count_of_each_column(counts, seed):
    assert binary_matrix(np.array(counts), 12, np.random.default_rng(seed)).sum(axis=0).tolist() == counts


def test_binary_sampling_makes_every_choice_equally_likely():
    masks = binary_matrix(np.full(20_000, 2), 5, np.random.default_rng(0))
    counts = np.unique(masks.T @ 2 ** np.arange(5), return_counts=True)[1]
    np.testing.assert_allclose(counts, np.full(10, 2000), rtol=0.08)


def test_rows_are_drawn_in_whole_groups():
    rows = draw_rows(np.arange(100).repeat(2), 50, 0.29, np.random.default_rng(0))
    np.testing.assert_array_equal(rows[:, ::2], rows[:, 1::2])
    assert set(rows.sum(axis=1)) == {58}


@pytest.mark.reference
def test_stability_matches_libpls(corn, golden, held_out_positions):
    rows = np.ones((20, 60), bool)
    np.put_along_axis(rows, held_out_positions, False, axis=1)
    found, expected = stability(BatchedPLS(corn.X, corn.y), rows, 8), golden["mc_uve_stability"]
    assert_golden(found[corn.probe], expected["signed_stability_at_PROBE"])
    assert np.argsort(-np.abs(found))[:15].tolist() == expected["top_15_columns_by_abs"]


@pytest.mark.filterwarnings("ignore:No wavelength is more stable than noise")
@pytest.mark.parametrize("max_runs", [500, 5])
def test_uve_stability_comes_from_leaving_each_group_out(max_runs):
    data = mixtures(12, 20, scans=2)
    runs = data.groups % max_runs
    fits = [PLSRegression(3, scale=False).fit(data.X[runs != run], data.y[runs != run]) for run in set(runs)]
    coefficients = np.array([fit.coef_[0] for fit in fits])
    uve = UVE(max_runs=max_runs, max_components=3).fit(data.X, data.y, data.groups)
    expected = coefficients.mean(axis=0) / coefficients.std(axis=0, ddof=1)
    np.testing.assert_allclose(uve.trace_["stability"], expected, rtol=1e-7)


def test_uve_keeps_what_is_more_stable_than_all_the_noise():
    uve = UVE().fit(*planted(0))
    cutoff = np.abs(uve.trace_["noise_stability"]).max()
    np.testing.assert_array_equal(uve.get_support(), np.abs(uve.trace_["stability"]) > cutoff)


def test_uve_warns_and_keeps_the_most_stable_if_none_beats_noise():
    random = np.random.default_rng(1)
    X, y = random.normal(size=(30, 40)), random.normal(size=30)
    with pytest.warns(UserWarning, match="more stable than noise"):
        uve = UVE(max_components=3).fit(X, y)
    assert set(uve.get_support(indices=True)) == set(np.argsort(-np.abs(uve.trace_["stability"]))[:3])


def test_an_ivso_round_weighs_bands_by_their_share_of_the_largest_coefficient():
    data = mixtures(30, 12)
    expected = np.zeros(12)
    for mask in binary_matrix(np.full(12, 10), 20, np.random.default_rng(5)):
        sizes = np.abs(PLSRegression(min(3, mask.sum()), scale=False).fit(data.X[:, mask], data.y).coef_[0])
        expected[mask] += sizes / sizes.max()
    ivso = IVSO(n_submodels=20, max_rounds=1, max_components=3, random_state=5).fit(data.X, data.y)
    np.testing.assert_allclose(ivso.trace_["weight"], expected / expected.max())
    errors = [sklearn_error(data.X[:, np.argsort(-expected)[:count]], data.y, 3) for count in range(1, 13)]
    assert set(ivso.get_support(indices=True)) == set(np.argsort(-expected)[: np.argmin(errors) + 1])


def test_ivso_stops_when_its_best_set_holds_every_candidate():
    trace = IVSO().fit(*planted(0)).trace_
    assert (trace["n_bands"] == trace["n_candidates"]).tolist() == [False] * (len(trace["error"]) - 1) + [True]
    assert (np.diff(trace["n_candidates"]) <= 0).all()


@pytest.mark.reference
def test_deterministic_cars_matches_libpls(corn, golden):
    cars, expected = CARS(deterministic=True).fit(corn.X, corn.y), golden["cars_deterministic"]
    assert cars.trace_["n_bands"].tolist() == expected["subset_sizes"]
    assert_golden(cars.trace_["error"], expected["rmsecv"])
    assert cars.trace_["error"].argmin() + 1 == expected["best_run_counted_from_1"]
    assert cars.n_components_ == expected["components"]
    assert cars.get_support(indices=True).tolist() == expected["selected"]


def test_cars_passes_over_sets_that_are_too_small():
    X, y = planted(0)
    assert CARS().fit(X, y).get_support().sum() < 30
    cars = CARS(min_bands=30).fit(X, y)
    assert cars.get_support().sum() >= 30
    assert cars.search_error_ == pytest.approx(cars.trace_["error"][cars.trace_["n_bands"] >= 30].min())
    assert CARS(min_bands=200).fit(X, y).get_support().all()


@pytest.mark.reference
def test_the_vcpa_schedule_matches_its_formulas(golden):
    sizes, kept = schedule(512, 50, 14)
    assert sizes.tolist() == golden["vcpa_schedule"]["mean_subset_size"]
    assert kept.tolist() == golden["vcpa_schedule"]["kept_after_round"]


@pytest.mark.reference
def test_the_last_stage_of_vcpa_matches_libpls(corn, golden):
    expected = golden["vcpa_exhaustive_stage"]
    candidates = np.array(expected["candidates"])
    vcpa = VCPA().fit(corn.X[:, candidates], corn.y, wavelengths=candidates)
    assert vcpa.wavelengths_.tolist() == expected["best_3"][0]["columns"]
    assert_golden(vcpa.search_error_, expected["best_3"][0]["rmsecv"])

    masks = np.array(list(itertools.product([False, True], repeat=10)))
    errors = subset_rmsecv(corn.X[:, candidates], corn.y, masks, fold_of_row(corn.y), 10).min(axis=1)
    for found, subset in zip(errors.argsort(), expected["best_3"], strict=False):
        assert candidates[masks[found]].tolist() == subset["columns"]
        assert_golden(errors[found], subset["rmsecv"])


def test_vcpa_records_each_round_and_chooses_among_its_survivors():
    X, y = planted(0)
    vcpa = VCPA(n_submodels=200, n_rounds=6, n_survivors=6, max_components=3).fit(X, y)
    assert vcpa.trace_["n_candidates"].tolist() == [57, 36, 23, 15, 9, 6]
    assert set(vcpa.get_support(indices=True)) <= set(vcpa.trace_["survivors"])
    assert vcpa.trace_["error"][2] == pytest.approx(sklearn_error(X[:, vcpa.trace_["support"][2]], y, 3))


def test_a_chain_equals_its_selectors_run_by_hand():
    data = mixtures(scans=2)
    first = MCUVE().fit(data.X, data.y, data.groups, data.wavelengths)
    second = IVSO().fit(first.transform(data.X), data.y, data.groups, first.wavelengths_)
    chain = SelectorChain([MCUVE(), IVSO()]).fit(data.X, data.y, data.groups, data.wavelengths)
    np.testing.assert_array_equal(chain.wavelengths_, second.wavelengths_)
    assert chain.trace_["n_bands"].tolist() == [len(first.wavelengths_), len(second.wavelengths_)]


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (VCPA(n_survivors=21), "at most 20"),
        (MCUVE(sample_share=1), "sample_share"),
        (MCUVE(cutoff="best"), "rmsecv, noise"),
        (CARS(n_runs=1), "n_runs"),
        (IVSO(cv=1), "cv"),
        (SelectorChain([]), "one or more"),
        (SelectorChain([PCA()]), "PCA makes new columns"),
        (PCA(95), "variance_share"),
    ],
)
def test_bad_settings_are_named(selector, message):
    with pytest.raises(InputError, match=message):
        selector.fit(*planted(0))


@pytest.mark.reference
def test_pca_matches_the_golden_shares(corn, golden):
    pca = PCA().fit((corn.X - corn.X.mean(axis=1, keepdims=True)) / corn.X.std(axis=1, ddof=1, keepdims=True))
    assert pca.n_components_ == golden["pca_95"]["n_components"]
    assert_golden(pca.trace_["variance_share"][:6], golden["pca_95"]["explained_ratio_first_6"])


@pytest.mark.parametrize("n_rows", [30, 200])
def test_pca_projects_new_rows_as_scikit_learn_does(n_rows):
    X, new = mixtures(n_rows).X, mixtures(5, seed=1).X
    expected = decomposition.PCA(0.99, svd_solver="full").fit(X).transform(new)
    np.testing.assert_allclose(PCA(0.99).fit(X).transform(new), expected, atol=1e-10)


def test_pca_of_all_the_variance_stops_at_the_rank():
    assert PCA(1.0).fit(mixtures(noise=0).X).n_components_ == 4
