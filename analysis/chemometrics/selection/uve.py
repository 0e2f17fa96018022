"""Uninformative variable elimination: keep the wavelengths whose PLS coefficient is steady when the rows change.

UVE is due to Centner et al. (1996), and its Monte-Carlo form to Cai, Li and Shao (2008).
"""

import warnings

import numpy as np

from lims import progress
from lims.i18n import gettext as _

from ..inputs import choice_setting, real_setting, whole_setting
from ..kernel import BatchedPLS
from .base import descending
from .sampling import draw_rows
from .search import PLSSelector, Search

# Of the largest absorbance, so small that the noise columns leave the model as it is.
NOISE_LEVEL = 1e-10
MODELS_AT_ONCE = 500


def stability(pls: BatchedPLS, rows: np.ndarray, n_components: int) -> np.ndarray:
    """Each column's mean coefficient over its SD, among the models fitted to each set of `rows`."""
    every_column = np.ones((1, pls.n_columns), bool)
    # Sums about a typical model lose no digits, and spare keeping all the coefficients.
    typical = pls.resampled_coefficients(every_column, rows[:1], n_components)[0]
    sums, squares = np.zeros((2, pls.n_columns))
    for first in progress.track(range(0, len(rows), MODELS_AT_ONCE)):
        shifts = pls.resampled_coefficients(every_column, rows[first : first + MODELS_AT_ONCE], n_components)
        shifts -= typical
        sums += shifts.sum(axis=0)
        squares += np.einsum("ij,ij->j", shifts, shifts)
    mean = typical + sums / len(rows)
    sd = np.sqrt(np.maximum(squares - sums**2 / len(rows), 0) / (len(rows) - 1))
    # A coefficient that never moves is as stable as doubles can show, or, if it is zero, of no use.
    sd = np.maximum(sd, np.finfo(float).eps * np.abs(mean))
    return np.divide(mean, sd, out=np.zeros_like(mean), where=sd > 0)


def _beat_noise(search: Search, rows: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    X = search.X[:, search.columns]
    noise = search.rng.random(X.shape) * (NOISE_LEVEL * np.abs(X).max())
    real, of_noise = np.split(stability(BatchedPLS(np.hstack([X, noise]), search.y), rows, search.max_components), 2)
    cutoff = np.abs(of_noise).max(keepdims=True)
    kept = np.flatnonzero(np.abs(real) > cutoff)
    if not len(kept):
        kept = descending(np.abs(real))[: search.max_components]
        warnings.warn(
            _("No wavelength is more stable than noise, so only the most stable few were kept."), stacklevel=4
        )
    return search.columns[kept], {"stability": search.widen(real), "noise_stability": of_noise, "cutoff": cutoff}


class UVE(PLSSelector):
    """Leave out each group in turn, and keep the wavelengths that are more stable than any column of added noise.

    With more than `max_runs` groups, several are left out together, so that there are that many fits.

    `trace_` has `stability` (signed, one for each input column), `noise_stability` and `cutoff` (one value).
    """

    def __init__(
        self, *, max_runs: int = 500, max_components: int = 10, cv: int = 5, random_state: int | None = 0
    ) -> None:
        self.max_runs = max_runs
        self.max_components = max_components
        self.cv = cv
        self.random_state = random_state

    def _choose(self, search: Search) -> np.ndarray:
        run_of_row = search.groups % whole_setting("max_runs", self.max_runs, 2)
        columns, self.trace_ = _beat_noise(search, run_of_row != np.unique(run_of_row)[:, None])
        return columns


class MCUVE(PLSSelector):
    """Rank the wavelengths by their stability over `n_runs` fits, each to a random `sample_share` of the groups.

    The `cutoff` "rmsecv" keeps as many from the top as cross-validate best; "noise" is the rule of `UVE`, with its
    trace. Otherwise `trace_` has `stability` (signed, one for each input column), and the `error` of each `n_bands`.
    """

    def __init__(
        self,
        *,
        n_runs: int = 1000,
        sample_share: float = 0.75,
        cutoff: str = "rmsecv",
        max_components: int = 10,
        cv: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.n_runs = n_runs
        self.sample_share = sample_share
        self.cutoff = cutoff
        self.max_components = max_components
        self.cv = cv
        self.random_state = random_state

    def _choose(self, search: Search) -> np.ndarray:
        share = real_setting("sample_share", self.sample_share, 0, 1)
        rows = draw_rows(search.groups, whole_setting("n_runs", self.n_runs, 2), share, search.rng)
        if choice_setting("cutoff", self.cutoff, ("rmsecv", "noise")) == "noise":
            columns, self.trace_ = _beat_noise(search, rows)
            return columns
        with progress.stage(0.0, 0.6):
            stabilities = stability(search.pls, rows, search.max_components)
        ranking = descending(np.abs(stabilities))
        errors = search.prefix_errors(ranking)
        self.trace_ = {"stability": search.widen(stabilities), "n_bands": np.arange(search.size) + 1, "error": errors}
        return search.columns[ranking[: errors.argmin() + 1]]
