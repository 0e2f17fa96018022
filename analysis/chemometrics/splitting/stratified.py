import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.inputs import as_classes, as_target, group_means, is_categorical
from lims.errors import InputError
from lims.i18n import gettext as _

from .base import Split, calibration_count


class StratifiedSplit(Split):
    """Draw test groups at random, evenly over the range of y or from every class.

    Each class keeps `least_per_class` groups in the calibration, or all that it has. No test set may be left then.
    """

    def __init__(self, calibration_share: float = 0.75, random_state: int | None = 0, least_per_class: int = 1) -> None:
        self.calibration_share = calibration_share
        self.random_state = random_state
        self.least_per_class = least_per_class

    def _test_groups(self, X: np.ndarray, y: ArrayLike | None, group: np.ndarray) -> np.ndarray:
        random = np.random.default_rng(self.random_state)
        if is_categorical(y):
            return self._by_class(as_classes(y, len(X))[1], group, random)
        ranked = np.argsort(group_means(as_target(y, len(X), allow_constant=True), group), kind="stable")
        strata = len(ranked) - calibration_count(self.calibration_share, len(ranked))
        edges = np.arange(strata + 1) * len(ranked) // strata
        return ranked[random.integers(edges[:-1], edges[1:])]

    def _by_class(self, codes: np.ndarray, group: np.ndarray, random: np.random.Generator) -> np.ndarray:
        # A group such as a site can hold several classes, so each class has a quota and the rarest choose first.
        holds = np.zeros((group.max() + 1, codes.max() + 1), dtype=bool)
        holds[group, codes] = True
        totals = holds.sum(axis=0)
        quotas = totals - [calibration_count(self.calibration_share, total) if total > 1 else 1 for total in totals]
        is_test = np.zeros(len(holds), dtype=bool)
        taken = np.zeros_like(totals)
        for code in np.argsort(totals, kind="stable"):
            for candidate in random.permutation(np.flatnonzero(holds[:, code] & ~is_test)):
                if taken[code] >= quotas[code]:
                    break
                if (totals - taken > self.least_per_class)[holds[candidate]].all():
                    is_test[candidate] = True
                    taken += holds[candidate]
        if not is_test.any() and self.least_per_class == 1:
            raise InputError(
                _("No group can be held out without losing a class. Hold out a smaller unit, or add specimens.")
            )
        return np.flatnonzero(is_test)
