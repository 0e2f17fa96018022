"""Iteratively variable subset optimisation (Wang et al. 2015), rebuilt from its published description."""

import numpy as np

from lims import progress

from ..inputs import round_half_away_array, whole_setting
from .base import descending
from .sampling import binary_matrix
from .search import PLSSelector, Search

FIRST_WEIGHT = 0.5


class IVSO(PLSSelector):
    """Let the wavelengths compete in `n_submodels` random PLS models a round, each appearing as often as its weight.

    The next weight follows the size of its coefficients. Every round scores the top 1, 2, ... by weight, and the best
    set of all rounds wins. The search ends when that set holds all that are still in play, or after `max_rounds`.

    `trace_` has, for each round, the `error` and `n_bands` of its best set and `n_candidates`, the number in play;
    and `weight`, one for each input column, as the winning round left it.
    """

    def __init__(
        self,
        *,
        n_submodels: int = 1000,
        max_rounds: int = 300,
        max_components: int = 10,
        cv: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.n_submodels = n_submodels
        self.max_rounds = max_rounds
        self.max_components = max_components
        self.cv = cv
        self.random_state = random_state

    def _choose(self, search: Search) -> np.ndarray:
        n_submodels = whole_setting("n_submodels", self.n_submodels, 2)
        max_rounds = whole_setting("max_rounds", self.max_rounds)
        weights = np.full(search.size, FIRST_WEIGHT)
        best_sets, errors, n_candidates, all_weights = [], [], [], []
        for done in range(max_rounds):
            # Early rounds have the most candidates and take the longest.
            progress.report((done / max_rounds) ** 0.5)
            counts = round_half_away_array(n_submodels * weights)
            in_play = np.flatnonzero(counts)
            search = search.narrowed(in_play)
            weights = _weights(search, binary_matrix(counts[in_play], n_submodels, search.rng))

            ranking = descending(weights)
            prefix_errors = search.prefix_errors(ranking)
            best_sets.append(search.columns[ranking[: prefix_errors.argmin() + 1]])
            errors.append(prefix_errors.min())
            n_candidates.append(search.size)
            all_weights.append(search.widen(weights))
            if len(best_sets[-1]) == search.size:
                break

        best = int(np.argmin(errors))
        self.trace_ = {
            "error": np.array(errors),
            "n_bands": np.array([len(columns) for columns in best_sets]),
            "n_candidates": np.array(n_candidates),
            "weight": all_weights[best],
        }
        return best_sets[best]


def _weights(search: Search, masks: np.ndarray) -> np.ndarray:
    """Each column's coefficient sizes, as shares of their model's largest, summed and scaled to at most 1."""
    sizes = search.pls.coefficients(masks, search.max_components)
    np.abs(sizes, out=sizes)
    largest = sizes.max(axis=1)
    sums = np.einsum("i,ij->j", np.divide(1, largest, out=np.zeros_like(largest), where=largest > 0), sizes)
    return sums / sums.max() if sums.any() else np.ones(search.size)
