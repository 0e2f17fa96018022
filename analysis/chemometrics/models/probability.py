"""Class probabilities from the scores of a classifier, made as sure as cross-validation showed them to be."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from analysis.chemometrics.blas import one_blas_thread
from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.inputs import new_spectra


class ScoringClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Answers with the class of the highest score. The probabilities are the softmax of `sharpness_` × the scores."""

    classes_: np.ndarray
    sharpness_: float

    @one_blas_thread()
    def predict(self, X: ArrayLike) -> np.ndarray:
        winners = self._scores(new_spectra(self, X)).argmax(axis=1)
        return self.classes_[winners]

    @one_blas_thread()
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        scores = self._scores(new_spectra(self, X))
        return softmax(self.sharpness_ * scores, axis=1)

    @abstractmethod
    def _scores(self, X: np.ndarray) -> np.ndarray:
        """(row, class)."""


def fitted_sharpness(held_out_scores: np.ndarray, codes: np.ndarray, groups: ArrayLike | None) -> float:
    """The factor that gives the cross-validated scores the least log loss.

    As in Platt's scaling, the targets allow for one imaginary mistake: a few right answers are no certainty.
    """
    rows, n_classes = held_out_scores.shape
    specimens = group_of_row(groups, rows).max() + 1
    targets = (specimens * np.eye(n_classes)[codes] + 1 / (n_classes - 1)) / (specimens + n_classes / (n_classes - 1))

    def log_loss(log_sharpness: float) -> float:
        return -np.vdot(targets, log_softmax(np.exp(log_sharpness) * held_out_scores, axis=1))

    return float(np.exp(minimize_scalar(log_loss, bounds=(-5, 10), method="bounded").x))
