"""Linear discriminant analysis with a shrunk covariance, as a member of the species ensemble.

Ridge models of 0/1 columns mask a class that lies between two others. Discriminant analysis does not.
"""

from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, softmax

from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.folds import fold_of_row, splits
from analysis.chemometrics.models.probability import fitted_sharpness

from .calibration import Calibration
from .view import FEWEST_BANDS, View

# What is added to each variance within the classes, as shares of their mean.
SHRINKAGES = (1e-3, 1e-2, 1e-1)
N_FOLDS = 10
# Fewer cannot show whether it helps.
FEWEST_GROUPS = 20
# It is sure even of a stranger, so it must leave room for the other members' doubts, which show an unknown species.
WEIGHTS = (0.0, 0.1, 0.2, 0.3)


class Discriminant:
    """Gives the probability of each class. The shrinkage and how sure it may be are chosen on held-out groups."""

    def __init__(self, view: View) -> None:
        self.view = view

    @classmethod
    def for_spectra(cls, data: Calibration) -> Self:
        return cls(View("snv_d1" if data.X.shape[1] >= FEWEST_BANDS else "raw").fit(data))

    def fit_held_out(self, data: Calibration) -> np.ndarray:
        """Fit, and return what each row's probabilities would be without its fold."""
        features, codes = self.view.transform(data.X), data.Y.argmax(axis=1)
        scores = np.empty((len(SHRINKAGES), *data.Y.shape))
        for kept, held in splits(fold_of_row(codes, N_FOLDS, data.group)):
            scores[:, held] = [rule(features[held]) for rule in _rules(features[kept], data.Y[kept])]
        sharpness = [fitted_sharpness(each, codes, data.group) for each in scores]
        tried = [softmax(factor * each, axis=1) for factor, each in zip(sharpness, scores, strict=True)]
        best = int(np.argmin([np.sum((each - data.Y) ** 2) for each in tried]))
        rule = _rules(features, data.Y)[best]
        sharpened = op.Linear(sharpness[best] * rule.weights, sharpness[best] * rule.offset)
        self.operations_ = [*self.view.operations_, sharpened, op.Softmax()]
        return tried[best]

    def describe(self) -> dict[str, Any]:
        return {**self.view.describe(), "model": "lda"}


def best_weight(probabilities: np.ndarray, scores: np.ndarray, data: Calibration) -> float:
    """For held-out `probabilities` beside the ensemble's `scores`. Squared errors would reward mere confidence."""
    codes = data.Y.argmax(axis=1)

    def log_loss(weight: float) -> float:
        blend = scores + weight * (probabilities - scores)
        return -np.vdot(data.Y, log_softmax(fitted_sharpness(blend, codes, data.group) * blend, axis=1))

    return min(WEIGHTS, key=log_loss)


def _rules(features: np.ndarray, Y: np.ndarray) -> list[op.Linear]:
    """For each shrinkage, the log odds of the classes. One that has no rows here is given the mean of all."""
    counts = Y.sum(axis=0)
    means = Y.T @ features / np.maximum(counts, 1)[:, None]
    within = features - Y @ means
    variances, axes = np.linalg.eigh(within.T @ within / len(Y))
    # With one row of each class, nothing varies within them.
    usual = max(variances.mean(), 1e-6 * features.var(axis=0).mean()) or 1.0
    found = [axes @ ((means @ axes) / (variances + shrinkage * usual)).T for shrinkage in SHRINKAGES]
    return [op.Linear(weights, np.log(counts + 0.5) - np.vecdot(means, weights.T) / 2) for weights in found]
