"""A weighted average of members, found by trying every candidate."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.folds import fold_of_row, splits
from analysis.chemometrics.trust.subspace import spread_sample
from lims import progress

from .calibration import Calibration
from .candidates import Candidate
from .member import Member
from .parallel import side_by_side
from .stacking import stack

# A fit costs the cube of its rows, so candidates are compared on at most so many, and the best refitted on all.
SEARCH_ROWS = 500
MOST_ANCHORS = 1500
MOST_MEMBERS = 32
MOST_REFITTED = 16
# The share of the candidates offered to each bag of the stack, at 50 groups. It grows with their square root.
OFFERED_SHARE = 0.15
BLIND_FOLDS = 5


class Estimate(NamedTuple):
    """Both shaped (row, target): the weighted mean of the members' predictions, and their variance about it."""

    mean: np.ndarray
    disagreement: np.ndarray

    @classmethod
    def of(cls, blended: np.ndarray) -> "Estimate":
        return cls(*np.hsplit(blended, 2))


class Average:
    """Members and their weights, heaviest first, with the error that each had on held-out groups."""

    n_candidates_: int

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def describe(self) -> list[dict[str, Any]]:
        return [
            {**member.describe(), "weight": float(weight), "error": float(error)}
            for member, weight, error in zip(self.members_, self.weights_, self.errors_, strict=True)
        ]

    def _keep_best(
        self, tried: Sequence[tuple[Any, np.ndarray]], Y: np.ndarray, group: np.ndarray, most: int
    ) -> Estimate:
        """Weigh members by their held-out predictions, and return those of the average."""
        errors = np.array([held_out for _member, held_out in tried]) - Y
        offered = np.ceil(self.n_candidates_ * OFFERED_SHARE * np.sqrt((group.max() + 1) / 50))
        weights, stack_errors = stack(errors, group, max(int(offered), 3), np.random.default_rng(self.random_state))
        best = np.argsort(-weights, kind="stable")[: min(most, np.count_nonzero(weights))]
        self.members_ = [tried[index][0] for index in best]
        self.weights_ = weights[best] / weights[best].sum()
        self.errors_ = np.array([error_of(Y + errors[index], Y) for index in best])
        return Estimate(Y + stack_errors, Estimate.of(op.Blend(self.weights_)(np.hstack(errors[best]))).disagreement)

    def _blend(self, chains: Sequence[op.Chain]) -> list[op.Operation]:
        return [op.Branches(chains), op.Blend(self.weights_)]


class Ensemble(Average):
    """The average for spectra of one instrument."""

    def fit_held_out(self, data: Calibration, candidates: list[Candidate]) -> Estimate:
        """Fit, and return for each row a prediction that neither the members nor their weights learned from."""
        rng = np.random.default_rng(self.random_state)
        sample = data.take(spread_sample(data.group, SEARCH_ROWS, rng))
        self.n_candidates_ = sum(len(candidate.kernels) for candidate in candidates)
        if len(sample) == len(data):
            return self._search(candidates, data, data.X, MOST_MEMBERS)
        with progress.stage(0, 0.4):
            self._search(candidates, sample, sample.X, MOST_REFITTED)
        with progress.stage(0.4, 1):
            best = [Candidate(member.view, (member.kernel,)) for member in self.members_]
            return self._search(best, data, data.X[spread_sample(data.group, MOST_ANCHORS, rng)], MOST_REFITTED)

    def admit(self, member: Any, weight: float, error: float) -> None:
        """One more candidate, weighed elsewhere. The members share what is left."""
        self.n_candidates_ += 1
        if not weight:
            return
        place = np.count_nonzero((1 - weight) * self.weights_ >= weight)
        self.members_.insert(place, member)
        self.weights_ = np.insert((1 - weight) * self.weights_, place, weight)
        self.errors_ = np.insert(self.errors_, place, error)

    @property
    def operations_(self) -> list[op.Operation]:
        """From binned spectra to the columns of an `Estimate`."""
        return self._blend([member.operations_ for member in self.members_])

    def _search(self, candidates: list[Candidate], data: Calibration, anchors: np.ndarray, most: int) -> Estimate:
        with side_by_side() as in_parallel:
            tried = in_parallel(lambda candidate: _try(candidate, data, anchors), candidates)
            return self._keep_best([pair for pairs in tried for pair in pairs], data.Y, data.group, most)


def error_of(predictions: np.ndarray, Y: np.ndarray) -> float:
    """The root-mean-square error of a property, or the share of wrong classes."""
    if Y.shape[1] == 1:
        return float(np.sqrt(np.mean((predictions - Y) ** 2)))
    return float(np.mean(predictions.argmax(axis=1) != Y.argmax(axis=1)))


def _try(candidate: Candidate, data: Calibration, anchors: np.ndarray) -> list[tuple[Member, np.ndarray]]:
    view = candidate.view.unfitted().fit(data)
    members = [Member(view, kernel) for kernel in candidate.kernels]
    tried = [(member, member.fit_held_out(data, anchors)) for member in members]
    if view.is_flattered_by(data):
        # The closed form leaves a group out of the ridge only, so the view must be learned without it too.
        y = data.Y[:, 0] if data.Y.shape[1] == 1 else data.Y.argmax(axis=1)
        for kept, held in splits(fold_of_row(y, BLIND_FOLDS, data.group)):
            blind = view.unfitted().fit(data.take(kept))
            for member, held_out in tried:
                held_out[held] = member.held_out_under(blind, data, held)
    return tried
