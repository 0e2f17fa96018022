import numpy as np
from numpy.typing import ArrayLike

from .base import Split, calibration_count


class RandomSplit(Split):
    """Draw a share of the groups at random for calibration."""

    def __init__(self, calibration_share: float = 0.75, random_state: int | None = 0) -> None:
        self.calibration_share = calibration_share
        self.random_state = random_state

    def _test_groups(self, X: np.ndarray, y: ArrayLike | None, group: np.ndarray) -> np.ndarray:
        order = np.random.default_rng(self.random_state).permutation(int(group.max()) + 1)
        return order[calibration_count(self.calibration_share, len(order)) :]
