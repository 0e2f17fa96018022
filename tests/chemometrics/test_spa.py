import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from analysis.chemometrics.selection import SPA
from lims.errors import InputError

from .support import mixtures


def gram_schmidt_chain(X, start, length):
    left, chain = X - X.mean(axis=0), [start]
    while len(chain) < length:
        unit = left[:, chain[-1]] / np.linalg.norm(left[:, chain[-1]])
        left = left - np.outer(unit, unit @ left)
        chain.append(int(np.linalg.norm(left, axis=0).argmax()))
    return chain


def held_out(X, y, groups):
    return cross_val_predict(LinearRegression(), X, y, groups=groups, cv=LeaveOneGroupOut())


@pytest.mark.reference
@pytest.mark.parametrize(
    ("scaling", "entry"), [("centre", "centred"), ("autoscale", "autoscaled"), ("none", "uncentred")]
)
def test_chains_match_galvao(corn, golden, scaling, entry):
    for chain in golden["spa_chains"][entry]:
        spa = SPA(start_nm=corn.wavelengths[chain[0]], n_bands=10, scaling=scaling)
        assert spa.fit(corn.X, wavelengths=corn.wavelengths).trace_["chain"].tolist() == chain


@pytest.mark.reference
def test_the_search_matches_galvao(corn, golden):
    spa = SPA(max_bands=12).fit(corn.X[:, ::10], corn.y)
    assert (spa.trace_["chain"] * 10).tolist() == golden["spa_searched"]["best_chain"]
    assert (spa.get_support(indices=True) * 10).tolist() == sorted(golden["spa_searched"]["after_f_test"])


def test_a_fixed_chain_starts_at_the_nearest_wavelength():
    data = mixtures()
    spa = SPA(start_nm=1121, n_bands=25).fit(data.X, wavelengths=data.wavelengths)
    assert spa.trace_["chain"].tolist() == gram_schmidt_chain(data.X, 10, 25)
    assert spa.search_error_ is None


def test_a_start_outside_the_spectrum_is_refused():
    data = mixtures()
    with pytest.raises(InputError, match="start_nm"):
        SPA(start_nm=15, n_bands=3).fit(data.X, wavelengths=data.wavelengths)


def test_a_chain_ends_at_the_rank():
    assert SPA(start_nm=30, n_bands=9).fit(mixtures(noise=0).X).get_support().sum() == 4


def test_errors_are_those_of_leaving_out_each_group():
    data, groups = mixtures(40), np.r_[np.random.default_rng(0).integers(0, 7, 36), 7:11]
    spa = SPA(max_bands=11).fit(data.X, data.y, groups)
    chain = gram_schmidt_chain(data.X, spa.trace_["chain"][0], 11)
    expected = [np.sqrt(np.mean((held_out(data.X[:, chain[:n]], data.y, groups) - data.y) ** 2)) for n in range(1, 12)]
    assert spa.trace_["chain"].tolist() == chain
    np.testing.assert_allclose(spa.trace_["error"], expected, rtol=1e-8)
    assert spa.trace_["start_error"].min() == spa.trace_["error"].min()


def test_a_fixed_count_is_kept_while_the_start_is_searched():
    data, groups = mixtures(16, 9), np.arange(16) // 4
    chains = [gram_schmidt_chain(data.X, start, 3) for start in range(9)]
    errors = [np.sqrt(np.mean((held_out(data.X[:, chain], data.y, groups) - data.y) ** 2)) for chain in chains]
    spa = SPA(n_bands=3).fit(data.X, data.y, groups)
    np.testing.assert_allclose(spa.trace_["start_error"], errors)
    assert set(spa.get_support(indices=True)) == set(chains[np.argmin(errors)])


@pytest.mark.parametrize("noise", [0.0, 0.01])
def test_pruning_leaves_only_the_planted_bands(noise):
    random = np.random.default_rng(0)
    X = random.normal(size=(80, 20))
    y = X[:, [3, 11]] @ [1.0, -2.0] + random.normal(0, noise, 80)
    assert SPA().fit(X, y).get_support(indices=True).tolist() == [3, 11]


def test_classes_are_searched_by_held_out_accuracy():
    data = mixtures(18, scans=3, noise=0.15)
    spa = SPA(max_bands=5).fit(data.X, data.labels, data.groups)
    classes, codes = np.unique(data.labels, return_inverse=True)
    chain = spa.trace_["chain"]
    predicted = [held_out(data.X[:, chain[:n]], np.eye(len(classes))[codes], data.groups) for n in range(1, 6)]
    expected = [np.mean(indicators.argmax(axis=1) != codes) for indicators in predicted]
    np.testing.assert_allclose(spa.trace_["error"], expected)
    assert spa.search_error_ == min(expected) < 0.25
