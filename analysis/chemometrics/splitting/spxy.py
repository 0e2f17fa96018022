import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.inputs import as_target, group_means, is_constant

from .kennard_stone import Distances, KennardStone, farthest_pair


class SPXY(KennardStone):
    """Kennard-Stone on the sum of the distances in X and in y, each over its largest value (Galvão et al., 2005).

    It puts the extremes of y in the calibration set, so its test set is easier than a random one.
    """

    def _distances(self, X: np.ndarray, y: ArrayLike | None, group: np.ndarray) -> Distances:
        values = group_means(as_target(y, len(X), allow_constant=True), group)
        values = np.zeros_like(values) if is_constant(values) else values / np.ptp(values)
        spectral = super()._distances(X, y, group)
        largest = farthest_pair(spectral, len(values))[2] or 1.0
        return lambda rows: spectral(rows) / largest + np.abs(values[rows, None] - values)
