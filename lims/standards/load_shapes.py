"""What the readings of a load test look like, whatever their columns are called."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

LEAST_POINTS = 10


def _upright(values: Array) -> Array:
    return values * np.sign(values[np.abs(values).argmax()])


def rises_smoothly(load: Array) -> bool:
    """False for an idle load cell's noise, and for a list of several specimens' peaks."""
    load = load[np.isfinite(load)]
    if len(load) < LEAST_POINTS or not np.ptp(load):
        return False
    load = _upright(load)
    starts_low = load[: load.argmax() + 1].min() < 0.6 * load.max()
    return bool(starts_low and np.median(np.abs(np.diff(load, 2))) < 0.1 * np.ptp(load))


def departure_from_ramp(load: Array, clock: Array) -> float:
    """How far the rise strays from a straight line in time, as a share of the peak. A set point does not stray."""
    known = np.isfinite(load) & np.isfinite(clock)
    if known.sum() < LEAST_POINTS:
        return 1.0
    load, clock = _upright(load[known]), clock[known]
    top = int(load.argmax())
    rise = np.flatnonzero(load[:top] > load[: top + 1].min() + 0.05 * np.ptp(load[: top + 1]))
    if len(rise) < 3 or clock[rise[-1]] <= clock[rise[0]]:
        return 1.0
    ends = rise[[0, -1]]
    return float(np.abs(load[rise] - np.interp(clock[rise], clock[ends], load[ends])).max() / load[top])


def repeats(load: Array, other: Array) -> bool:
    """Whether a column is the other again: in another unit, with another sign, or held at its peak so far."""
    if not np.array_equal(np.isfinite(load), np.isfinite(other)):
        return False
    load, other = (_upright(each[np.isfinite(each)]) for each in (load, other))
    return any(np.abs(load - same).max() <= 0.01 * other.max() for same in (other, np.maximum.accumulate(other)))


def moves_with(load: Array, deflection: Array) -> bool:
    """False for a gauge that was not fitted."""
    known = np.isfinite(load) & np.isfinite(deflection)
    if known.sum() < LEAST_POINTS:
        return False
    load, deflection = _upright(load[known]), deflection[known]
    rise = np.flatnonzero(load[: load.argmax() + 1] > 0.1 * load.max())
    if len(rise) < 3 or not np.ptp(deflection[rise]) or not np.ptp(load[rise]):
        return False
    return bool(abs(np.corrcoef(load[rise], deflection[rise])[0, 1]) > 0.5)


def fresh_starts(load: Array, deflection: Array) -> list[int]:
    """Where another specimen begins: the head is back in one step, the load is off, and a new rise follows."""
    steps, largest = np.diff(deflection), np.abs(load).max()
    backwards = -steps * (np.sign(np.sign(steps).sum()) or 1)
    jumps = np.flatnonzero((backwards > 0.2 * np.ptp(deflection)) & (np.abs(load[1:]) < 0.2 * largest)) + 1
    starts = []
    for start, stop in zip(jumps, [*jumps[1:], len(load)], strict=False):
        if all(rises_smoothly(part) and np.ptp(part) > 0.05 * largest for part in (load[:start], load[start:stop])):
            starts.append(int(start))
    return starts
