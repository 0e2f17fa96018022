"""One kernel ridge model on one view of the spectra."""

from typing import Any, Self

import numpy as np

from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.trust.subspace import batches, leading_eigenpairs

from .calibration import Calibration
from .ridge import Basis, errors_of_rows
from .view import View

# Length scales, in root-mean-square distances between spectra. Long ones make models that bend only a little.
LENGTHS = {"matern": 3.0, "rbf": 4.0, "local": 1.0, "near": 0.5}
# Where a large set is fitted only to be scored, one anchor in so many is used, which errs on the cautious side.
SCORING_ANCHOR_STEP = 3


class Member:
    """Kernel ridge on a fitted `view`. The kernel is "linear", "rbf", or Matérn 3/2 at one of the other `LENGTHS`.

    Predictions are weighted sums of the kernel at the anchors. Where those are only some of the rows, all rows
    still set the weights (Nyström's method), so time and memory grow in proportion to the rows.
    """

    def __init__(self, view: View, kernel: str = "linear") -> None:
        self.view = view
        self.kernel = kernel

    def fit(self, data: Calibration, anchors: np.ndarray) -> Self:
        self.fit_held_out(data, anchors)
        return self

    def fit_held_out(self, data: Calibration, anchors: np.ndarray) -> np.ndarray:
        """Fit, and return what each row's prediction would be without its group. `anchors` are binned spectra."""
        features, mean = self.view.transform(data.X), data.Y.mean(axis=0)
        self.anchors_ = None if self.kernel == "linear" else anchors
        self.spread_ = _spread(features)
        exact = self.anchors_ is not None and len(anchors) == len(data)
        to_anchors = None
        if self.anchors_ is not None:
            anchored = features if exact else self.view.transform(anchors)
            features = self._kernel(features, anchored)
        centre = features.mean(axis=0)
        features -= centre
        if exact:
            basis = Basis.of_kernel(features - features.mean(axis=1, keepdims=True))
        else:
            if self.anchors_ is not None:
                values, vectors = leading_eigenpairs(self._kernel(anchored, anchored))
                to_anchors = vectors / np.sqrt(values)
                features = features @ to_anchors
            basis = Basis.of_features(features)

        self.penalty_ = basis.best_penalty(data.Y - mean, data.blocks)
        dual = basis.dual(data.Y - mean, self.penalty_)
        dual -= dual.mean(axis=0)
        self.coefficients_ = dual if exact else features.T @ dual
        if to_anchors is not None:
            self.coefficients_ = to_anchors @ self.coefficients_
        self.intercept_ = mean - centre @ self.coefficients_
        return data.Y - basis.held_out_errors(data.Y - mean, data.blocks, self.penalty_)

    def held_out_under(self, view: View, data: Calibration, rows: np.ndarray) -> np.ndarray:
        """What `fit_held_out` would have returned for the `rows` of some whole groups, with another fitted view."""
        twin = Member(view, self.kernel)
        if self.anchors_ is None:
            return twin.fit_held_out(data, data.X)[rows]
        if len(self.anchors_) < len(data):
            return twin.fit_held_out(data, self.anchors_[::SCORING_ANCHOR_STEP])[rows]
        features = view.transform(data.X)
        twin.spread_ = _spread(features)
        return data.Y[rows] - errors_of_rows(twin._kernel(features, features), data.Y, data.group, rows, self.penalty_)

    @property
    def operations_(self) -> list[op.Operation]:
        """From binned spectra to a column for each target."""
        weights = op.Linear(self.coefficients_, self.intercept_)
        if self.anchors_ is None:
            return [*self.view.operations_, weights]
        return [self._expansion(self.view.operations_, self.anchors_), weights]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return op.through(self.operations_, X)

    def describe(self) -> dict[str, Any]:
        return {**self.view.describe(), "model": self.kernel}

    def _expansion(self, features: op.Chain, anchors: np.ndarray) -> op.Kernel:
        shape, factor = ("gaussian", 0.5) if self.kernel == "rbf" else ("matern", 3.0)
        return op.Kernel(features, anchors, shape, factor / (self.spread_ * LENGTHS[self.kernel] ** 2))

    def _kernel(self, features: np.ndarray, anchored: np.ndarray) -> np.ndarray:
        expansion, similarity = self._expansion((), anchored), np.empty((len(features), len(anchored)))
        for batch in batches(features):
            similarity[batch] = expansion(features[batch])
        return similarity


def _spread(features: np.ndarray) -> float:
    """The mean squared distance between rows."""
    return float(2 * features.var(axis=0).sum()) or 1.0
