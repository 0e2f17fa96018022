"""Whether a spectrum belongs to any of the classes that a classifier knows."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from analysis.chemometrics.folds import fold_of_row, splits
from analysis.chemometrics.inputs import group_means
from analysis.chemometrics.trust.limits import conformal_limit, effective_count, log_normal_limit
from analysis.chemometrics.trust.subspace import batches, spread_sample, squared_distances

from .calibration import Calibration
from .view import FEWEST_BANDS, View

# With the domain check, about 95 % of the spectra of known classes pass.
LEVEL = 0.965
MOST_ROWS = 2000
N_FOLDS = 10
# Of the misfit and the log distance. Where classes are far apart, held-out scores fit almost perfectly, but a new
# specimen whose scores are still much nearer its class than halfway to another (0.7) is no stranger for that.
LEAST_SPREADS = (0.15, 1e-3)
TINY = 1e-12


class Novelty(BaseEstimator):
    """Joins two signs of an unknown class: scores that fit no class well, and distance from every known specimen.

    Probabilities cannot show it, since they sum to 1. The first sign finds a species that lies between known ones,
    the second one that lies beyond them. The limit comes from known specimens held out in turn.
    """

    def fit(self, data: Calibration, held_out_scores: np.ndarray) -> Self:
        rows = spread_sample(data.group, MOST_ROWS, np.random.default_rng(0))
        data = data.take(rows)
        view = View("snv" if data.X.shape[1] >= FEWEST_BANDS else "raw", "discriminant", 30)
        self.view_, self.specimens_ = _specimens(view, data)

        distances = np.empty(len(data))
        for kept, held in splits(fold_of_row(data.Y.argmax(axis=1), N_FOLDS, data.group)):
            distances[held] = _nearest(*_specimens(view, data.take(kept)), data.X[held])
        signs = _signs(held_out_scores[rows], distances)
        first_scans = np.unique(data.replicate, return_index=True)[1]
        self.single_ = Strangeness().fit(signs, data.group)
        self.pooled_ = Strangeness().fit(group_means(signs, data.replicate), data.group[first_scans])
        return self

    def excess(self, X: np.ndarray, scores: np.ndarray, specimen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far each specimen is past the limit for single scans, and past that for pooled ones."""
        signs = group_means(_signs(scores, _nearest(self.view_, self.specimens_, X)), specimen)
        return self.single_.excess(signs), self.pooled_.excess(signs)


class Strangeness(BaseEstimator):
    """Signs joined so that a usual value of one cannot excuse the other, and the limit that known classes keep to."""

    def fit(self, signs: np.ndarray, group: np.ndarray) -> Self:
        self.centres_ = np.median(signs, axis=0)
        self.spreads_ = np.maximum(signs.std(axis=0), LEAST_SPREADS)
        joined = self._joined(signs)
        values, count = np.exp(joined), effective_count(joined, group)
        limit = conformal_limit(values, LEVEL, count)
        if count < LEVEL * (count + 1):
            limit = max(limit, log_normal_limit(values, LEVEL, count))
        self.limit_ = float(np.log(limit))
        return self

    def excess(self, signs: np.ndarray) -> np.ndarray:
        return self._joined(signs) - self.limit_

    def _joined(self, signs: np.ndarray) -> np.ndarray:
        return np.linalg.norm(np.maximum(signs - self.centres_, 0) / self.spreads_, axis=1)


def _specimens(view: View, data: Calibration) -> tuple[View, np.ndarray]:
    fitted = view.unfitted().fit(data)
    return fitted, group_means(fitted.transform(data.X), data.replicate)


def _nearest(view: View, specimens: np.ndarray, X: np.ndarray) -> np.ndarray:
    """In units of the specimens' own spread, since each fold scales its view a little differently."""
    squares = [squared_distances(view.transform(X[batch]), specimens).min(axis=1) for batch in batches(X)]
    return np.sqrt(np.concatenate(squares) / (specimens.var(axis=0).sum() or 1.0))


def _signs(scores: np.ndarray, distances: np.ndarray) -> np.ndarray:
    misfit = np.linalg.norm(scores - np.eye(scores.shape[1])[scores.argmax(axis=1)], axis=1)
    return np.column_stack([misfit, np.log(distances + TINY)])
