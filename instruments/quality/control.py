"""Shewhart charts of single values, with run rules."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from lims.errors import InputError
from lims.i18n import gettext as _

BASELINE_POINTS = 20
FEWEST_BASELINE_POINTS = 8
# So many robust standard deviations from the median, a first point is a failed check and no part of the usual scatter.
GROSS_ERROR = 6
SD_PER_MAD = 1.4826


class Rule(StrEnum):
    BEYOND_ACTION = "beyond_action"
    TWO_OF_THREE = "two_of_three"
    FOUR_OF_FIVE = "four_of_five"
    RUN_OF_EIGHT = "run_of_eight"
    RUN_OF_NINE = "run_of_nine"
    TREND = "trend"
    ALTERNATING = "alternating"
    HUGGING = "hugging"
    AVOIDING = "avoiding"

    @property
    def label(self) -> str:
        return {
            Rule.BEYOND_ACTION: _("One point is beyond an action limit."),
            Rule.TWO_OF_THREE: _("Two of three points are beyond the same warning limit."),
            Rule.FOUR_OF_FIVE: _("Four of five points are more than one standard deviation out on the same side."),
            Rule.RUN_OF_EIGHT: _("Eight points in a row are on the same side of the centre."),
            Rule.RUN_OF_NINE: _("Nine points in a row are on the same side of the centre."),
            Rule.TREND: _("Six points in a row rise, or fall."),
            Rule.ALTERNATING: _("Fourteen points in a row go up and down by turns."),
            Rule.HUGGING: _("Fifteen points in a row are within one standard deviation of the centre."),
            Rule.AVOIDING: _("Eight points in a row are more than one standard deviation from the centre."),
        }[self]


RULE_SETS = {
    "iso_12099": (Rule.BEYOND_ACTION, Rule.TWO_OF_THREE, Rule.RUN_OF_NINE),
    "western_electric": (Rule.BEYOND_ACTION, Rule.TWO_OF_THREE, Rule.FOUR_OF_FIVE, Rule.RUN_OF_EIGHT),
    "nelson": tuple(rule for rule in Rule if rule is not Rule.RUN_OF_EIGHT),
}

# So many points, of so many in a row, beyond so many standard deviations on one side.
ONE_SIDED = {
    Rule.BEYOND_ACTION: (1, 1, 3),
    Rule.TWO_OF_THREE: (2, 3, 2),
    Rule.FOUR_OF_FIVE: (4, 5, 1),
    Rule.RUN_OF_EIGHT: (8, 8, 0),
    Rule.RUN_OF_NINE: (9, 9, 0),
}


@dataclass(frozen=True)
class Limits:
    """For differences between reference and predicted values, use `Limits(0, sep)`."""

    centre: float
    sd: float

    @classmethod
    def from_baseline(cls, values: ArrayLike) -> "Limits | None":
        """The mean and standard deviation of the first points, without gross errors; None if too few or all alike."""
        baseline = np.asarray(values, dtype=np.float64)[:BASELINE_POINTS]
        if len(baseline) < FEWEST_BASELINE_POINTS or not np.ptp(baseline):
            return None
        deviations = np.abs(baseline - np.median(baseline))
        if scatter := SD_PER_MAD * np.median(deviations):
            baseline = baseline[deviations <= GROSS_ERROR * scatter]
        return cls(float(baseline.mean()), float(baseline.std(ddof=1)))

    @property
    def warning(self) -> tuple[float, float]:
        return self.centre - 2 * self.sd, self.centre + 2 * self.sd

    @property
    def action(self) -> tuple[float, float]:
        return self.centre - 3 * self.sd, self.centre + 3 * self.sd


@dataclass(frozen=True)
class Alarm:
    # The point that completes the pattern.
    index: int
    rule: Rule


@dataclass(frozen=True)
class Chart:
    values: np.ndarray
    limits: Limits | None
    alarms: tuple[Alarm, ...]

    @property
    def in_control(self) -> bool | None:
        """Whether the latest point raises no alarm; None without limits."""
        if self.limits is None:
            return None
        return not self.alarms or self.alarms[-1].index < len(self.values) - 1


def control_chart(
    values: ArrayLike, limits: Limits | None = None, rules: Collection[Rule] = RULE_SETS["iso_12099"]
) -> Chart:
    """Chart values in the order of time. Without `limits`, the first points set them."""
    points = np.asarray(values, dtype=np.float64)
    if not np.isfinite(points).all():
        raise InputError(_("A control chart needs a value for every point."))
    if limits is None:
        # The latest point is judged by the ones before it: among few points, it would widen the limits to fit itself.
        limits = Limits.from_baseline(points[:-1])
    if limits is None:
        return Chart(points, None, ())
    if not limits.sd > 0:
        raise InputError(_("The standard deviation of a control chart must be above zero."))
    z = (points - limits.centre) / limits.sd
    alarms = [Alarm(int(index), rule) for rule in rules for index in np.flatnonzero(_completes(rule, z))]
    return Chart(points, limits, tuple(sorted(alarms, key=lambda alarm: alarm.index)))


def _completes(rule: Rule, z: np.ndarray) -> np.ndarray:
    if rule in ONE_SIDED:
        count, window, sds = ONE_SIDED[rule]
        return _among_last(z > sds, count, window) | _among_last(z < -sds, count, window)
    steps = np.sign(np.diff(z, prepend=z[:1]))
    if rule is Rule.TREND:
        return _among_last(steps > 0, 5, 5) | _among_last(steps < 0, 5, 5)
    if rule is Rule.ALTERNATING:
        return _among_last(steps * np.r_[0, steps][:-1] < 0, 12, 12)
    if rule is Rule.HUGGING:
        return _among_last(np.abs(z) < 1, 15, 15)
    return _among_last(np.abs(z) > 1, 8, 8)


def _among_last(marked: np.ndarray, count: int, window: int) -> np.ndarray:
    """The marked points at which at least `count` of the last `window` are marked."""
    padded = np.r_[np.zeros(window, dtype=bool), marked]
    return marked & (sliding_window_view(padded, window)[1:].sum(axis=1) >= count)
