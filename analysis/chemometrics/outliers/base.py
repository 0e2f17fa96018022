from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from analysis.chemometrics.inputs import real_setting


class OutlierScreen(BaseEstimator):
    """`fit` judges the rows that it is given.

    Attributes:
        flagged_: true for each row that is an outlier.
        statistics_: per-row arrays by name. The first two are the axes of the method's plot.
        limits_: the limit of each statistic that has one, by the same names.
    """

    flagged_: np.ndarray
    statistics_: dict[str, np.ndarray]
    limits_: dict[str, float]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def upper_limit(values: np.ndarray, sd_limit: Any, round_off: float) -> float:
    """The mean plus `sd_limit` SDs, but at least `round_off` above the mean, so that equal values flag nothing."""
    return float(values.mean() + max(real_setting("sd_limit", sd_limit) * values.std(ddof=1), round_off))
