"""What a load-deflection curve tells: its peak, the slope of its straight part, and the slack before contact."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lims.errors import InputError
from lims.i18n import gettext as _
from lims.standards.machine_export import Curve

Array = NDArray[np.float64]

STRAIGHT_ENOUGH = 0.998  # R² of the fitted line.
_WINDOW_SHARES = (0.3, 0.15, 0.08)  # Of the peak load; narrower ones serve curves that bend early.
_LEAST_FITTED = 4
_LEAST_IDLE = 5


@dataclass(frozen=True)
class CurveReading:
    """Loads are positive and net of `zero_load_n`. The fitted line crosses zero load at `slack_mm`."""

    peak_load_n: float
    peak_deflection_mm: float
    zero_load_n: float
    slope_n_per_mm: float
    slack_mm: float
    lower_load_n: float
    upper_load_n: float
    r_squared: float
    limit_load_n: float | None  # The proportional limit; None if the curve never leaves the line.

    @property
    def load_range_n(self) -> float:
        return self.upper_load_n - self.lower_load_n

    @property
    def deflection_range_mm(self) -> float:
        return self.load_range_n / self.slope_n_per_mm

    @property
    def is_straight(self) -> bool:
        return self.r_squared >= STRAIGHT_ENOUGH


@dataclass(frozen=True)
class _Line:
    slope: float
    slack: float
    r_squared: float
    rows: slice
    loads: tuple[float, float]


def oriented(curve: Curve) -> tuple[Array, Array]:
    """Load and deflection rising from the start, whichever sign the machine gives to compression."""
    extreme = np.abs(curve.load_n).argmax()
    travel = curve.deflection_mm - curve.deflection_mm[0]
    return curve.load_n * np.sign(curve.load_n[extreme]), travel * (np.sign(travel[extreme]) or 1)


def analyse(curve: Curve, load_range_n: tuple[float, float] | None = None) -> CurveReading:
    """Fit the line between two stated loads, or else to the steepest straight stretch before the peak."""
    load, deflection = oriented(curve)
    rising = slice(int(load.argmax()) + 1)
    load, deflection = load[rising], deflection[rising]
    line = _steepest(load, deflection)
    zero = _idle_load(load, deflection, line) if line else 0.0
    load = load - zero
    line = _fit(load, deflection, *load_range_n) if load_range_n else _steepest(load, deflection)
    if line is None:
        raise InputError(
            _("The curve has no rising stretch to fit a line to. Check the columns, and the two loads if you gave any.")
        )
    return CurveReading(
        peak_load_n=float(load[-1]),
        peak_deflection_mm=float(deflection[-1] - line.slack),
        zero_load_n=zero,
        slope_n_per_mm=line.slope,
        slack_mm=line.slack,
        lower_load_n=line.loads[0],
        upper_load_n=line.loads[1],
        r_squared=line.r_squared,
        limit_load_n=_proportional_limit(load, deflection, line),
    )


def _fit(load: Array, deflection: Array, low: float, high: float) -> _Line | None:
    """The line through the last rise from `low` to `high`, so that earlier load cycles do not count."""
    below = np.flatnonzero(load < low)
    start = int(below[-1]) + 1 if len(below) else 0
    reached = np.flatnonzero(load[start:] >= high)
    if not len(reached) or reached[0] < _LEAST_FITTED:
        return None
    rows = slice(start, start + int(reached[0]))
    (spread_x, together), (_together, spread_y) = np.cov(deflection[rows], load[rows])
    if together <= 0 or spread_x <= 0:
        return None
    slope = together / spread_x
    slack = deflection[rows].mean() - load[rows].mean() / slope
    loads = (max(low, float(load[0])), high)
    return _Line(float(slope), float(slack), float(together**2 / (spread_x * spread_y)), rows, loads)


def _steepest(load: Array, deflection: Array) -> _Line | None:
    best = []
    for share in _WINDOW_SHARES:
        starts = np.arange(share / 3, 0.75 - share, share / 6)
        fits = [_fit(load, deflection, start * load[-1], (start + share) * load[-1]) for start in starts]
        if lines := [line for line in fits if line]:
            # Noise alone makes some window the steepest; among near equals the lowest is furthest from yielding.
            steepest = max(line.slope for line in lines)
            best.append(next(line for line in lines if line.slope >= 0.995 * steepest))
            if best[-1].r_squared >= STRAIGHT_ENOUGH:
                break
    return max(best, key=lambda line: line.r_squared, default=None)


def _idle_load(load: Array, deflection: Array, line: _Line) -> float:
    """What the load cell reads while the head travels freely. A preload is not idle: it rises at once."""
    idle = (deflection < line.slack / 2) & (np.arange(len(load)) < line.rows.start)
    if idle.sum() < _LEAST_IDLE:
        return 0.0
    travel, reading = deflection[idle], load[idle]
    drift = np.median(reading[len(reading) // 2 :]) - np.median(reading[: len(reading) // 2])
    return float(np.median(reading)) if abs(drift) < 0.01 * line.slope * np.ptp(travel) else 0.0


def _proportional_limit(load: Array, deflection: Array, line: _Line) -> float | None:
    """The load at which deflection per unit of load has grown by half, as ISO 13061-5 finds it."""
    reach = max(1, (line.rows.stop - line.rows.start) // 8)
    middles = np.arange(max(line.rows.stop, reach), len(load) - reach)
    gain = load[middles + reach] - load[middles - reach]
    travel = deflection[middles + reach] - deflection[middles - reach]
    yielded = middles[1.5 * gain < line.slope * travel]
    return float(load[yielded[0]]) if len(yielded) else None
