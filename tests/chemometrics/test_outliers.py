import numpy as np
import pytest

from analysis.chemometrics import HLSR, ODXY, MonteCarloOutliers, SpectralResidual
from analysis.chemometrics.outliers.monte_carlo import held_out_errors
from lims.errors import InputError

from .support import assert_golden, mixtures


def flagged(screen):
    return np.flatnonzero(screen.flagged_).tolist()


@pytest.mark.reference
def test_hlsr_golden_values(corn, golden):
    screen, expected = HLSR(8).fit(corn.X, corn.y), golden["hlsr"]
    assert_golden(screen.statistics_["leverage"][:5], expected["leverage_first_5"])
    assert_golden(screen.statistics_["studentized_residual"][:5], expected["studentized_first_5"])
    assert flagged(screen) == expected["positions_abs_t_over_2_365"]
    high = np.flatnonzero(screen.statistics_["leverage"] > screen.limits_["leverage"])
    assert high.tolist() == expected["positions_leverage_over_3x_mean"]


@pytest.mark.reference
def test_spectral_residual_golden_values(corn, golden):
    screen, expected = SpectralResidual(5, 0.99).fit(corn.X), golden["spectral_residual"]
    assert_golden(screen.statistics_["spectral_residual"][:5], expected["Q_first_5"])
    assert_golden(screen.limits_["spectral_residual"], expected["limit"])
    assert flagged(screen) == expected["positions_flagged"]


@pytest.mark.reference
def test_monte_carlo_golden_values(corn, golden, held_out_positions):
    training = np.array([~np.isin(np.arange(60), positions) for positions in held_out_positions])
    means, spreads = held_out_errors(corn.X, corn.y, training, 8)
    assert_golden(np.abs(means[:5]), golden["monte_carlo_outlier"]["abs_mean_error_first_5"])
    assert_golden(spreads[:5], golden["monte_carlo_outlier"]["sd_error_first_5"])


@pytest.mark.parametrize("screen", [HLSR(4), MonteCarloOutliers(200, n_components=4), ODXY()], ids=repr)
def test_a_mistyped_reference_value_is_flagged(screen):
    data = mixtures()
    data.y[7] += 90
    assert 7 in flagged(screen.fit(data.X, data.y))
    assert len(flagged(screen)) <= 3


def test_a_spike_is_flagged_by_its_spectral_residual():
    X = mixtures().X
    X[11, 30] += 0.05
    assert flagged(SpectralResidual(4).fit(X)) == [11]


def test_the_rules_of_hlsr():
    data = mixtures()
    data.X[0], data.y[0] = 9 * data.X[0] - 8 * data.X[3], 9 * data.y[0] - 8 * data.y[3]
    data.y[7] += 30
    found = {rule: flagged(HLSR(4, rule=rule).fit(data.X, data.y)) for rule in ("residual", "both", "either")}
    assert found == {"residual": [7], "both": [], "either": [0, 7]}


def test_odxy_by_hand():
    screen = ODXY(sd_limit=1).fit([[0, 0], [0, 0], [0, 0], [12, 16]], [1, 3, 1, 7])
    np.testing.assert_allclose(screen.statistics_["joint_distance"], [5 / 6, 1 / 3, 5 / 6, 2])
    assert flagged(screen) == [3]


def test_monte_carlo_holds_out_all_scans_of_a_specimen():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(12), 4)
    X, y = random.normal(size=(12, 40))[groups], random.normal(size=12)[groups]
    screen = MonteCarloOutliers(100, n_components=10)
    assert screen.fit(X, y).statistics_["mean_error"].mean() < 0.1
    assert screen.fit(X, y, groups).statistics_["mean_error"].mean() > 0.5


@pytest.mark.parametrize("screen", [HLSR(), MonteCarloOutliers(100)], ids=repr)
def test_round_off_in_an_exact_fit_flags_nothing(screen):
    data = mixtures(noise=0)
    assert flagged(screen.fit(data.X, data.y)) == []


def test_too_little_to_judge_by_is_explained():
    data = mixtures(noise=0)
    with pytest.raises(InputError, match="rank 4"):
        SpectralResidual(4).fit(data.X)
    with pytest.raises(InputError, match="more runs"):
        MonteCarloOutliers(3).fit(data.X, data.y)
