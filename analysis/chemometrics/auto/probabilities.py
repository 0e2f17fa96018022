"""From class scores to probabilities that come true as often as they say."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from analysis.chemometrics.fitted import operations as op

# Holds the terms that mix classes near zero, unless the data insist.
MIXING_PENALTY = 0.3


def fit_logits(scores: np.ndarray, Y: np.ndarray, specimens: int) -> op.Linear:
    """A multinomial logistic map for held-out scores: one sharpness for all, plus penalised terms between classes.

    Scans of one specimen are not independent, so all rows together count as `specimens`. As in Platt's scaling the
    targets stop short of 0 and 1, since a small set without errors does not prove certainty.
    """
    rows, classes = Y.shape
    extended = np.column_stack([scores, np.ones(rows)])
    targets = (Y * specimens + 1 / classes) / (specimens + 1)
    identity, share = np.eye(classes + 1, classes), specimens / rows

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        mixing = parameters[1:].reshape(identity.shape)
        logs = log_softmax(extended @ (parameters[0] * identity + mixing), axis=1)
        gradient = share * extended.T @ (np.exp(logs) - targets)
        value = MIXING_PENALTY / 2 * np.sum(mixing**2) - share * np.sum(logs * targets)
        return value, np.r_[np.trace(gradient), (gradient + MIXING_PENALTY * mixing).ravel()]

    bounds = [(0, None)] + [(None, None)] * identity.size
    start = np.r_[4.0, np.zeros(identity.size)]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-13, "gtol": 1e-7}).x
    logits = best[0] * identity + best[1:].reshape(identity.shape)
    return op.Linear(logits[:-1], logits[-1])
