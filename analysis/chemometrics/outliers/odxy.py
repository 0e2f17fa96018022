from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.inputs import ROUND_OFF, as_target, fit_spectra

from .base import OutlierScreen, upper_limit


class ODXY(OutlierScreen):
    """Joint distance from the mean spectrum and the mean of y, each over its largest value.

    Flags a sum more than `sd_limit` SDs above its mean, which includes valid extremes of y. Rebuilt from a description.
    """

    def __init__(self, sd_limit: float = 2.5) -> None:
        self.sd_limit = sd_limit

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        X = fit_spectra(self, X, min_rows=3)
        y = as_target(y, len(X), allow_constant=True)
        spectral, reference = _distances_from_mean(X), _distances_from_mean(y[:, None])
        joint = spectral + reference
        self.statistics_ = {"spectral_distance": spectral, "reference_distance": reference, "joint_distance": joint}
        self.limits_ = {"joint_distance": upper_limit(joint, self.sd_limit, 1e-9)}
        self.flagged_ = joint > self.limits_["joint_distance"]
        return self


def _distances_from_mean(values: np.ndarray) -> np.ndarray:
    mean = values.mean(axis=0)
    centred = values - mean
    distances = np.sqrt(np.einsum("ij,ij->i", centred, centred))
    largest = distances.max()
    return distances / largest if largest > ROUND_OFF * np.linalg.norm(mean) else np.zeros_like(distances)
