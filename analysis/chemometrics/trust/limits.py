"""Limits that a new value stays under with a given probability, from values that were held out in groups."""

import numpy as np
from scipy.stats import norm, t

from analysis.chemometrics.inputs import group_means

# The quantile that measures the spread of the upper tail: high enough to see skew, too low for outliers to move it.
TAIL_QUANTILE = 0.9


def effective_count(values: np.ndarray, group: np.ndarray) -> float:
    """How many independent values these are worth: all rows if groups do not matter, one a group if they are copies.

    The intraclass correlation comes from a one-way analysis of variance and enters Kish's design effect.
    """
    sizes = np.bincount(group)
    rows, groups = len(values), len(sizes)
    if groups in (1, rows) or values.var() == 0:
        return float(groups)
    within = np.sum((values - group_means(values, group)[group]) ** 2) / (rows - groups)
    correlation = max(1 - within / values.var(ddof=1), 0.0)
    return float(max(groups, rows / (1 + (sizes @ sizes / rows - 1) * correlation)))


def conformal_limit(values: np.ndarray, level: float, count: float) -> float:
    """The value of rank ⌈level × (count + 1)⌉ among `count`, or the largest where there are too few for that."""
    return float(np.quantile(values, min(level * (count + 1) / count, 1.0), method="inverted_cdf"))


def log_normal_limit(values: np.ndarray, level: float, count: float) -> float:
    """The prediction limit of a log-normal law fitted to the upper half of the values. It reaches past a small set."""
    middle, high = np.log(np.maximum(np.quantile(values, [0.5, TAIL_QUANTILE]), np.finfo(float).tiny))
    spread = (high - middle) / norm.ppf(TAIL_QUANTILE) if np.median(values) > 0 else 0.0
    return float(np.exp(middle + spread * student_factor(level, count)))


def student_factor(level: float, count: float) -> float:
    """The one-sided prediction limit of a normal law, in standard deviations estimated from `count` values."""
    # Below three degrees of freedom the limit would be so far out that it said nothing.
    return float(t.ppf(level, max(count - 1, 3)) * np.sqrt(1 + 1 / count))


def held_out_limit(values: np.ndarray, group: np.ndarray, level: float) -> float:
    """The fitted limit, raised to the observed one for a heavy tail, but not so far that stray scans could set it."""
    count = effective_count(values, group)
    fitted = log_normal_limit(values, level, count)
    return float(np.clip(conformal_limit(values, level, count), fitted, 1.5 * fitted))
