"""One way of looking at spectra: a treatment, a part of the axis, and a scaling that says what counts as near."""

from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from analysis.chemometrics.banded import apply_band
from analysis.chemometrics.inputs import group_means
from analysis.chemometrics.preprocessing import SavitzkyGolay
from analysis.chemometrics.trust.subspace import principal_axes

from .calibration import Calibration
from .relevance import band_relevance


class Treatment(NamedTuple):
    normalise_first: bool
    derivative: int
    normalise_last: bool
    # Widens the derivative's window, for noisy instruments.
    smoothing: float = 1.0


TREATMENTS = {
    "raw": Treatment(False, 0, False),
    "snv": Treatment(False, 0, True),
    "d1": Treatment(False, 1, False),
    "d2": Treatment(False, 2, False),
    "snv_d1": Treatment(True, 1, False),
    "snv_d2": Treatment(True, 2, False),
    "d1_snv": Treatment(False, 1, True),
    "d2_snv": Treatment(False, 2, True),
    "smooth_d1": Treatment(False, 1, False, 2.5),
    "smooth_d1_snv": Treatment(False, 1, True, 2.5),
}
# A first derivative spans this share of the axis, and a second, being noisier, twice as much.
WINDOW_SHARE = 1 / 60
NARROWEST_WINDOW = 5
# Below this, treatments have too few points to work on.
FEWEST_BANDS = 16
# Scalings that learn from the target, and up to how many specimens that flatters them noticeably.
FLATTERED_SPECIMENS = {"weighted": 500, "discriminant": 1500}


class View(BaseEstimator):
    """Features of binned spectra. `part` gives the ends of the range used, as shares of the axis.

    Scalings, all after centring:
        centred: none.
        autoscaled: each band by its standard deviation.
        whitened: the first `depth` principal components are shrunk to a common size, so that weak ones count too.
        steadied: the same for the `depth` main directions in which scans of one specimen differ.
        discriminant: the same for the directions in which spectra of one class differ.
        weighted: each band by its relevance to the target, after `depth` steps.
    """

    def __init__(
        self, treatment: str = "raw", scaling: str = "centred", depth: int = 0, part: tuple[float, float] = (0.0, 1.0)
    ) -> None:
        self.treatment = treatment
        self.scaling = scaling
        self.depth = depth
        self.part = part

    def unfitted(self) -> "View":
        """A search makes thousands of copies, and scikit-learn's `clone` would take a tenth of its time."""
        return View(self.treatment, self.scaling, self.depth, self.part)

    def is_flattered_by(self, data: Calibration) -> bool:
        """Whether a row's held-out error would look too good if this view had learned from the row."""
        return data.n_specimens <= FLATTERED_SPECIMENS.get(self.scaling, 0)

    def fit(self, data: Calibration) -> Self:
        columns = data.X.shape[1]
        self.start_, self.stop_ = (round(share * columns) for share in self.part)
        self.range_nm_ = data.wavelengths[[self.start_, self.stop_ - 1]].tolist()
        order, smoothing = TREATMENTS[self.treatment].derivative, TREATMENTS[self.treatment].smoothing
        window = int(max(NARROWEST_WINDOW, columns * WINDOW_SHARE) * order * smoothing) | 1
        self.filter_ = _derivative(tuple(data.wavelengths), window, order) if order else None

        treated = self._treat(data.X)
        self.mean_ = treated.mean(axis=0)
        treated = treated - self.mean_
        self.scales_ = np.ones(treated.shape[1])
        self.axes_, self.shrinkage_ = np.empty((treated.shape[1], 0)), np.empty(0)
        match self.scaling:
            case "autoscaled":
                deviations = treated.std(axis=0)
                # The floor keeps bands that hardly vary from being blown up to pure noise.
                self.scales_ /= deviations + (0.1 * np.median(deviations) or deviations.max() or 1.0)
            case "whitened":
                self._flatten(treated, data.n_specimens)
            case "steadied":
                self._flatten(_within(treated, data.replicate), len(data) - data.n_specimens)
            case "discriminant":
                self._flatten(_within(treated, np.unique(data.Y.argmax(axis=1), return_inverse=True)[1]), len(data))
            case "weighted":
                specimens = group_means(treated, data.replicate), group_means(data.Y[:, 0], data.replicate)
                self.scales_ = band_relevance(*specimens, self.depth)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        features = (self._treat(X) - self.mean_) * self.scales_
        if self.shrinkage_.size:
            return damped(features, self.axes_, self.shrinkage_)
        return features

    def describe(self) -> dict[str, Any]:
        return {"treatment": self.treatment, "scaling": self.scaling, "range_nm": list(self.range_nm_)}

    def _treat(self, X: np.ndarray) -> np.ndarray:
        treatment = TREATMENTS[self.treatment]
        treated = _normalised(X, X) if treatment.normalise_first else X
        if self.filter_ is not None:
            treated = apply_band(treated, *self.filter_)
        treated = treated[:, self.start_ : self.stop_]
        return _normalised(treated, X) if treatment.normalise_last else treated

    def _flatten(self, centred: np.ndarray, freedom: int) -> None:
        self.axes_, self.shrinkage_ = damping(centred, min(self.depth, freedom // 3))


def damping(variation: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
    """The main axes of some variation, and the share to take off each so that the first `depth` are evened out.

    An axis of variance v is scaled by √(floor / (v + floor)), where the floor is the variance at that depth.
    """
    depth = max(min(depth, variation.shape[1] // 2), 1)
    variances, axes = principal_axes(variation, 3 * depth)
    return axes, 1 - 1 / np.sqrt(1 + variances / variances[:depth].min(initial=np.inf))


def damped(features: np.ndarray, axes: np.ndarray, shrinkage: np.ndarray) -> np.ndarray:
    return features - (features @ axes * shrinkage) @ axes.T


@lru_cache(32)
def _derivative(wavelengths: tuple[float, ...], window: int, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The starts and weights of a Savitzky-Golay filter, which every view and fold on one axis shares."""
    fitted = SavitzkyGolay(window, 2, order).fit(np.array([wavelengths]), wavelengths=wavelengths)
    return fitted.starts_, fitted.weights_


def _within(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return values - group_means(values, codes)[codes]


def _normalised(treated: np.ndarray, spectra: np.ndarray) -> np.ndarray:
    """SNV, except that a flat stretch, as a saturated detector gives, becomes zero instead of being refused."""
    centred = treated - treated.mean(axis=1, keepdims=True)
    round_off = 1e-18 * np.vecdot(spectra, spectra) + np.finfo(float).tiny
    centred /= np.sqrt(np.vecdot(centred, centred) + round_off)[:, None]
    return centred
