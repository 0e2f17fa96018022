import numpy as np
import pytest
from numpy.testing import assert_allclose

from instruments.quality import RULE_SETS, Alarm, Limits, Measure, Rule, control_chart, stability
from lims.errors import InputError

STANDARD = Limits(0, 1)
NM = np.arange(1000.0, 1700, 2)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("rule", "points"),
    [
        (Rule.BEYOND_ACTION, [3, 3.1]),
        (Rule.TWO_OF_THREE, [2.5, 0, -2.5, 2.5, 0, 2.5]),
        (Rule.FOUR_OF_FIVE, [1.5, 1.5, -1.5, 1.5, 1.5]),
        (Rule.RUN_OF_EIGHT, [0.1] * 8),
        (Rule.RUN_OF_NINE, [0.1] * 8 + [0] + [0.1] * 9),
        (Rule.TREND, [-1, -1, -0.5, 0, 0.1, 0.2, 0.3]),
        (Rule.ALTERNATING, [0.5, -0.5] * 7),
        (Rule.HUGGING, [1.2] + [0.5] * 15),
        (Rule.AVOIDING, [1.5, -1.5] * 4),
    ],
)
def test_each_rule_fires_on_the_point_that_completes_it(rule, points, sign):
    chart = control_chart(10 + 2 * sign * np.array(points), Limits(10, 2), [rule])
    assert chart.alarms == (Alarm(len(points) - 1, rule),)
    assert not chart.in_control
    assert rule.label


@pytest.mark.parametrize(
    ("rule", "probability"),
    [(Rule.BEYOND_ACTION, 0.0027), (Rule.RUN_OF_NINE, 2 / 2**9), (Rule.TREND, 2 / 720), (Rule.HUGGING, 0.6827**15)],
)
def test_chance_alarms_are_as_rare_as_theory_says(rule, probability):
    points = np.random.default_rng(0).standard_normal(400_000)
    assert len(control_chart(points, STANDARD, [rule]).alarms) / len(points) == pytest.approx(probability, rel=0.15)


def test_the_rule_sets_differ_in_the_length_of_a_run():
    alarmed = {name for name, rules in RULE_SETS.items() if control_chart([0.5] * 8, STANDARD, rules).alarms}
    assert alarmed == {"western_electric"}


def test_the_first_twenty_points_fix_the_limits():
    chart = control_chart([1, 3] * 10 + [50, 2])
    sd = np.sqrt(20 / 19)
    assert chart.limits.warning == pytest.approx((2 - 2 * sd, 2 + 2 * sd))
    assert chart.limits.action == pytest.approx((2 - 3 * sd, 2 + 3 * sd))
    assert chart.alarms == (Alarm(20, Rule.BEYOND_ACTION),)
    assert chart.in_control


def test_a_new_point_cannot_widen_its_own_limits():
    assert not control_chart([1, 3] * 4 + [50]).in_control


@pytest.mark.parametrize("points", [[], [1, 2, 3], [1] * 30])
def test_too_few_or_equal_points_give_no_limits(points):
    chart = control_chart(points)
    assert (chart.limits, chart.in_control) == (None, None)


def test_bad_input_is_refused():
    with pytest.raises(InputError):
        control_chart([1, np.nan])
    with pytest.raises(InputError):
        control_chart([1], Limits(0, 0))


def check_sample(shift_nm=0.0):
    return (
        0.2 + 0.3 * np.exp(-(((NM - 1450 - shift_nm) / 40) ** 2)) + 0.1 * np.exp(-(((NM - 1200 - shift_nm) / 25) ** 2))
    )


def test_a_shift_is_told_from_a_change_of_level_or_noise():
    scans = np.array([check_sample()] * 20 + [check_sample(0.5), check_sample() + 0.01, check_sample()])
    scans += np.random.default_rng(0).normal(0, 1e-4, scans.shape) * np.r_[np.ones(22), 5][:, None]
    measures = stability(NM, 10**-scans, "reflectance")
    assert_allclose(measures[Measure.SHIFT][19:], [0, 0.5, 0, 0], atol=0.03)
    assert_allclose(measures[Measure.LEVEL][20:] - measures[Measure.LEVEL][0], [0, 0.01, 0], atol=1e-4)
    assert_allclose(measures[Measure.NOISE][20:], [1e-4, 1e-4, 5e-4], rtol=0.3)


def test_a_white_reference_has_no_bands_to_shift():
    scans = np.random.default_rng(0).normal(100, 0.02, (5, len(NM)))
    assert list(stability(NM, scans, "reflectance_pct")) == [Measure.LEVEL, Measure.NOISE]
