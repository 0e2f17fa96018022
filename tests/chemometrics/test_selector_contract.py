"""What every wavelength selector promises."""

import numba
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from analysis.chemometrics.persistence import dumps, loads
from analysis.chemometrics.selection import CARS, IVSO, MCUVE, PCA, SPA, UVE, VCPA, SelectorChain
from lims import progress
from lims.errors import InputError

from .support import mixtures

SELECTORS = [
    UVE(),
    MCUVE(n_runs=40),
    IVSO(n_submodels=60, max_rounds=8),
    VCPA(n_submodels=60, n_rounds=4, n_survivors=5),
    CARS(n_runs=10),
    SPA(max_bands=6),
    SelectorChain([MCUVE(n_runs=40), CARS(n_runs=10)]),
]
every_selector = pytest.mark.parametrize("selector", SELECTORS, ids=lambda selector: type(selector).__name__)
pytestmark = pytest.mark.filterwarnings("ignore:No wavelength is more stable than noise")


@parametrize_with_checks([*SELECTORS, SPA(start_nm=0, n_bands=2), PCA()])
def test_estimator_checks(estimator, check):
    check(estimator)


@every_selector
def test_the_chosen_bands_survive_saving(selector):
    data = mixtures(scans=2)
    fitted = loads(dumps(clone(selector).fit(data.X, data.y, data.groups, data.wavelengths)))
    np.testing.assert_array_equal(fitted.transform(data.X), data.X[:, fitted.get_support()])
    np.testing.assert_array_equal(fitted.wavelengths_, data.wavelengths[fitted.get_support()])
    assert 0 < fitted.search_error_ < 0.2 * data.y.std()


@every_selector
def test_progress_rises_to_the_end(selector):
    data, shares = mixtures(), []
    with progress.listening(lambda share, _label: shares.append(round(share, 9))):
        clone(selector).fit(data.X, data.y)
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1


@every_selector
def test_constant_columns_change_nothing(selector):
    data = mixtures()
    plain = clone(selector).fit(data.X, data.y)
    padded = clone(selector).fit(np.insert(data.X, [0, 30], 0.1, axis=1), data.y)
    np.testing.assert_array_equal(padded.get_support(), np.insert(plain.get_support(), [0, 30], False))


@every_selector
@pytest.mark.parametrize(
    "X",
    [
        mixtures(4).X,
        mixtures(12, 1).X,
        mixtures(12, 2).X,
        np.tile(mixtures(12, 2).X, 10),
        mixtures(12, noise=0).X,
        np.column_stack([np.eye(12), np.arange(12)]),
    ],
    ids=["four rows", "one column", "two columns", "duplicate columns", "rank four", "spikes"],
)
def test_awkward_spectra_give_finite_results(selector, X):
    fitted = clone(selector).fit(X, mixtures(len(X)).y)
    assert fitted.get_support().any()
    assert np.isfinite(fitted.search_error_)
    assert all(np.isfinite(values).all() for values in fitted.trace_.values())


@every_selector
@pytest.mark.parametrize(
    ("X", "y", "groups", "message"),
    [
        (np.ones((9, 4)), np.arange(9.0), None, "All spectra are the same"),
        (np.eye(9), np.ones(9), None, "All reference values are the same"),
        (np.eye(2), np.arange(2.0), None, "needs at least"),
        (np.eye(9), np.arange(9.0), np.zeros(9), "specimens or groups"),
    ],
)
def test_hopeless_data_is_refused(selector, X, y, groups, message):
    with pytest.raises(InputError, match=message):
        clone(selector).fit(X, y, groups)


@pytest.mark.parametrize(
    "selector",
    [UVE(), MCUVE(n_runs=300), IVSO(max_rounds=3), VCPA(n_rounds=3, n_survivors=8), CARS(), SPA(max_bands=8)],
    ids=lambda selector: type(selector).__name__,
)
def test_a_seed_repeats_exactly_on_any_thread_count(selector, monkeypatch):
    data, saved = mixtures(80, 300), set()
    for n_threads in (1, 3):
        monkeypatch.setattr(numba, "get_num_threads", lambda count=n_threads: count)
        saved.add(dumps(clone(selector).fit(data.X, data.y)))
    assert len(saved) == 1
