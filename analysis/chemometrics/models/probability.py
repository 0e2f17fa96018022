"""Class probabilities from the scores of a classifier, made as sure as cross-validation showed them to be."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from analysis.chemometrics.base import Classifier
from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.answers import Classification
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.folds import group_of_row


class ScoringClassifier(Classifier):
    """Answers with the class of the highest score. The probabilities are the softmax of `sharpness_` × the scores."""

    sharpness_: float

    def _score_by(self, *operations: op.Operation) -> None:
        logits = op.linear(self.sharpness_ * np.eye(len(self.classes_)))
        self.classification_ = Classification(Program(operations), logits)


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
