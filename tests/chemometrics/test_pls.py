import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from analysis.chemometrics.models.pls import PLS
from lims.errors import InputError

from .support import assert_golden, mixtures


@parametrize_with_checks([PLS()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.reference
def test_fit_matches_libpls(corn, golden):
    model, expected = PLS(8).fit(corn.X, corn.y), golden["pls_fit"]
    assert_golden(model.coef_[corn.probe], expected["coef_at_PROBE"])
    assert_golden(model.intercept_, expected["intercept"])
    assert_golden(model.predict(corn.m5[corn.test]), expected["predictions"])


@pytest.mark.reference
@pytest.mark.parametrize(("scale", "entry"), [(False, "y_sorted_centred"), (True, "y_sorted_autoscaled_within_folds")])
def test_error_curve_matches_libpls(corn, golden, scale, entry):
    model = PLS(scale=scale).fit(corn.X, corn.y)
    assert_golden(model.error_curve_, golden["pls_rmsecv"][entry])
    assert model.n_components_ == 10


@pytest.mark.parametrize("scale", [False, True])
def test_components_match_scikit_learn(scale):
    data = mixtures()
    ours, theirs = (model(6, scale=scale).fit(data.X, data.y) for model in (PLS, PLSRegression))
    signs = np.sign(theirs.y_loadings_[0])
    for name in ("x_weights_", "x_loadings_", "x_rotations_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name) * signs, atol=1e-9)
    np.testing.assert_allclose(ours.scores(data.X), theirs.x_scores_ * signs, atol=1e-9)
    np.testing.assert_allclose(ours.score_squares_, np.sum(theirs.x_scores_**2, axis=0), rtol=1e-8)
    np.testing.assert_allclose(data.X @ ours.coef_ + ours.intercept_, theirs.predict(data.X), rtol=1e-10)

    explained = theirs.y_loadings_[0] ** 2 * np.sum(theirs.x_scores_**2, axis=0)
    np.testing.assert_allclose(ours.vip_, np.sqrt(60 * theirs.x_weights_**2 @ explained / explained.sum()), rtol=1e-8)


def test_the_count_with_the_least_error_is_fitted():
    data = mixtures()
    model = PLS().fit(data.X, data.y)
    assert model.n_components_ == model.error_curve_.argmin() + 1 < 10
    np.testing.assert_array_equal(model.coef_, PLS(model.n_components_).fit(data.X, data.y).coef_)


def test_repeated_scans_cannot_vouch_for_each_other():
    random = np.random.default_rng(0)
    groups = np.arange(30).repeat(3)
    X, y = random.normal(size=(30, 80))[groups], random.normal(size=30)[groups]
    assert PLS().fit(X, y).error_curve_.min() < 0.1 * y.std()
    assert PLS().fit(X, y, groups).error_curve_.min() > 0.9 * y.std()


@pytest.mark.parametrize("scale", [False, True])
def test_a_count_past_the_rank_is_lowered(scale):
    data = mixtures(points=2)
    X = np.column_stack([data.X, data.X, np.full(48, 0.3)])
    model = PLS(5, scale=scale).fit(X, data.y)
    design = np.column_stack([data.X, np.ones(48)])
    assert model.n_components_ == 2
    np.testing.assert_allclose(model.predict(X), design @ np.linalg.lstsq(design, data.y)[0])


def test_a_target_unrelated_to_the_spectra_gives_its_mean():
    model = PLS(1).fit([[1.0], [-1.0], [1.0], [-1.0]], [3.0, 3.0, 5.0, 5.0])
    assert model.n_components_ == 0
    assert model.predict([[7.0]]).tolist() == [4.0]
    assert model.vip_.tolist() == [0.0]


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones((5, 3)), np.arange(5), "All spectra are the same"),
        (np.eye(5), np.ones(5), "All reference values are the same"),
        (np.eye(2), np.arange(2), "at least 3 samples"),
    ],
)
def test_hopeless_data_is_refused(X, y, message):
    with pytest.raises(InputError, match=message):
        PLS().fit(X, y)
