"""The closed forms behind the automatic estimators, against plain refitting and scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import RBF, Matern
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge
from sklearn.preprocessing import KernelCenterer

from analysis.chemometrics.auto.calibration import MOST_BANDS, Calibration, binned
from analysis.chemometrics.auto.member import LENGTHS, Member
from analysis.chemometrics.auto.probabilities import fit_logits
from analysis.chemometrics.auto.relevance import band_relevance
from analysis.chemometrics.auto.ridge import PENALTIES, Basis, group_blocks
from analysis.chemometrics.auto.stacking import simplex_weights, stack
from analysis.chemometrics.auto.view import View

from .support import mixtures


@given(st.lists(st.integers(1, 7), min_size=3, max_size=8), st.integers(1, 40), st.integers(1, 3))
def test_held_out_errors_are_those_of_refitting_without_the_group(sizes, columns, targets):
    rng = np.random.default_rng(0)
    group = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X, Y = rng.normal(size=(len(group), columns)), rng.normal(size=(len(group), targets))
    basis, expected = Basis.of_features(X - X.mean(axis=0)), np.empty_like(Y)
    for held in group == np.arange(len(sizes))[:, None]:
        ridge = Ridge(0.3 * basis.scale).fit(X[~held], Y[~held])
        expected[held] = Y[held] - ridge.predict(X[held]).reshape(-1, targets)
    np.testing.assert_allclose(basis.held_out_errors(Y - Y.mean(axis=0), group_blocks(group), 0.3), expected, atol=1e-8)


def test_the_most_evident_penalty_maximises_the_gaussian_likelihood():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 8))
    y = X @ rng.normal(size=8) + rng.normal(size=30)
    X, y = X - X.mean(axis=0), y - y.mean()
    basis, contrasts = Basis.of_features(X), np.linalg.svd(np.ones((1, 30)))[2][1:]

    def likelihood(penalty):
        shape = contrasts @ (X @ X.T / basis.scale + penalty * np.eye(30)) @ contrasts.T
        signal = contrasts @ y @ np.linalg.solve(shape, contrasts @ y) / 29
        return multivariate_normal(cov=signal * shape).logpdf(contrasts @ y)

    assert basis.most_evident(y)[0] == max(PENALTIES[PENALTIES > 1e-5], key=likelihood)


def calibration(specimens, scans=1, noise=0.01):
    data = mixtures(specimens, scans=scans, noise=noise)
    return Calibration.prepare(data.X, np.sin(data.y / 15)[:, None], data.groups, data.wavelengths)[0]


@pytest.mark.parametrize(("name", "kind"), [("rbf", RBF), ("matern", Matern), ("local", Matern)])
def test_a_member_is_kernel_ridge_with_an_intercept(name, kind):
    data, new = calibration(30, 2), mixtures(9, seed=1).X
    member = Member(View().fit(data), name).fit(data, data.X)
    kernel = kind(LENGTHS[name] * np.sqrt(2 * data.X.var(axis=0).sum()))
    centring = KernelCenterer().fit(kernel(data.X))
    K = centring.transform(kernel(data.X))
    dual = np.linalg.solve(K + member.penalty_ * K.diagonal().mean() * np.eye(len(K)), data.Y - data.Y.mean())
    expected = centring.transform(kernel(new, data.X)) @ dual + data.Y.mean()
    np.testing.assert_allclose(member.predict(new), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["linear", "local"])
def test_scoring_some_groups_under_a_view_agrees_with_the_full_fit(name):
    data = calibration(33, 3)
    member, rows = Member(View("d1").fit(data), name), np.flatnonzero(data.group % 4 == 1)
    held_out = member.fit_held_out(data, data.X)
    assert member.penalty_ > 1e-8, "below this, round-off alone passes the tolerance"
    np.testing.assert_allclose(member.held_out_under(member.view, data, rows), held_out[rows], atol=1e-6)


def test_a_member_with_few_anchors_is_nystroms_method_on_all_rows():
    data, new = calibration(120), mixtures(9, seed=1).X
    anchors = data.X[:15]
    member = Member(View().fit(data), "rbf").fit(data, anchors)
    features = Nystroem(gamma=0.25 / (LENGTHS["rbf"] ** 2 * data.X.var(axis=0).sum()), n_components=15).fit(anchors)
    Z = features.transform(data.X)
    ridge = Ridge(member.penalty_ * Z.var(axis=0).sum()).fit(Z, data.Y[:, 0])
    np.testing.assert_allclose(member.predict(new)[:, 0], ridge.predict(features.transform(new)), atol=1e-6)


@given(st.integers(0, 1000), st.integers(1, 6))
def test_simplex_weights_match_a_general_solver(seed, models):
    errors = np.random.default_rng(seed).normal(0.5, 1, (models, 12))
    products, weights = errors @ errors.T, simplex_weights(errors @ errors.T)
    limits = {"bounds": [(0, 1)] * models, "constraints": {"type": "eq", "fun": lambda w: w.sum() - 1}}
    expected = minimize(lambda w: w @ products @ w, np.full(models, 1 / models), tol=1e-12, **limits).x
    np.testing.assert_allclose(weights, expected, atol=1e-5)


def test_the_stack_pays_for_choosing_among_equal_models():
    """Every model errs alike apart from luck, so weights fitted to the luck must not look better than an even share."""
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(1, 30, 1)) + rng.normal(size=(60, 30, 1))
    weights, held_out = stack(errors, np.arange(30), 20, rng)
    assert np.std(np.tensordot(weights, errors, 1)) < np.std(errors.mean(axis=0))
    assert np.std(held_out) > 0.95 * np.std(errors.mean(axis=0))


def test_a_model_far_ahead_takes_all_the_weight():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(20, 50, 1))
    errors[7] /= 10
    assert stack(errors, np.arange(50), 3, rng)[0][7] == pytest.approx(1)


def test_relevance_finds_the_bands_that_carry_the_property():
    X = np.random.default_rng(0).normal(size=(60, 100))
    scales = band_relevance(X, X[:, 40:45].sum(axis=1), 5)
    assert scales[40:45].min() > 5 * np.delete(scales, np.s_[25:60]).max()


def test_logits_recover_the_true_probabilities():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 0.3, (4000, 3))
    truth = softmax(7 * scores + [1, 0, 0], axis=1)
    found = softmax(fit_logits(scores, rng.multinomial(1, truth).astype(float), 4000)(scores), axis=1)
    assert np.abs(found - truth).mean() < 0.015


@given(st.integers(1, 5000))
def test_binning_keeps_a_straight_line_on_its_axis(columns):
    axis = 350 + np.arange(columns) ** 1.1
    assert min(columns, MOST_BANDS // 2) <= len(binned(axis)) <= MOST_BANDS
    np.testing.assert_allclose(binned(2 * axis[None] + 1)[0], 2 * binned(axis) + 1)
