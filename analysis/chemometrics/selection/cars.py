"""Competitive adaptive reweighted sampling (Li, Liang, Xu and Cao 2009)."""

import numpy as np

from lims import progress

from ..inputs import real_setting, round_half_away_array, whole_setting
from .base import descending
from .sampling import draw_rows
from .search import PLSSelector, Search


class CARS(PLSSelector):
    """Thin out the wavelengths over `n_runs` PLS fits, each to a random `sample_share` of the groups.

    After a fit an exponentially falling number with the largest coefficients remain, and these compete in a draw
    weighted by coefficient. Of the runs with at least `min_bands`, the one whose set cross-validates best wins;
    the first run, with every column, always may. `deterministic` uses all rows and no draw.

    `trace_` has, for each run, its `error`, its `n_bands` and its row of `coefficients` over the input columns.
    """

    def __init__(
        self,
        *,
        n_runs: int = 50,
        sample_share: float = 0.9,
        deterministic: bool = False,
        min_bands: int = 1,
        max_components: int = 10,
        cv: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.n_runs = n_runs
        self.sample_share = sample_share
        self.deterministic = deterministic
        self.min_bands = min_bands
        self.max_components = max_components
        self.cv = cv
        self.random_state = random_state

    def _choose(self, search: Search) -> np.ndarray:
        n_runs, n_columns = whole_setting("n_runs", self.n_runs, 2), search.size
        share = real_setting("sample_share", self.sample_share, 0, 1)
        min_bands = min(whole_setting("min_bands", self.min_bands), n_columns)
        rows = draw_rows(search.groups, n_runs, share, search.rng) | bool(self.deterministic)
        n_kept = round_half_away_array(n_columns * (2 / n_columns) ** (np.arange(1, n_runs + 1) / (n_runs - 1)))
        masks, coefficients = np.zeros((n_runs, n_columns), bool), np.zeros((n_runs, n_columns))

        kept = np.arange(n_columns)
        with progress.stage(0.0, 0.7):
            for run in progress.track(range(n_runs)):
                this = slice(run, run + 1)
                masks[run, kept] = True
                coefficients[this] = search.pls.resampled_coefficients(masks[this], rows[this], search.max_components)
                sizes = np.abs(coefficients[run, kept])
                largest = descending(sizes)[: max(n_kept[run], 1)]
                sizes = sizes[largest]
                if not self.deterministic and sizes[0] > 0:
                    largest = largest[search.rng.multinomial(n_columns, sizes / sizes.sum()) > 0]
                kept = np.sort(kept[largest])

        # In reverse each set extends the one before, which the kernel turns to account.
        errors, n_bands = search.errors(masks[::-1].copy())[::-1].copy(), masks.sum(axis=1)
        self.trace_ = {"error": errors, "n_bands": n_bands, "coefficients": search.widen(coefficients)}
        # The sets only shrink, so those large enough are the first runs.
        return search.columns[masks[errors[n_bands >= min_bands].argmin()]]
