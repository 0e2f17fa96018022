"""The average of the bridges that do best on standards left out in turn."""

import numpy as np

from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.folds import fold_of_row, splits
from analysis.chemometrics.trust.subspace import spread_sample
from lims import progress

from .bridge import Bridge, Pairs
from .candidates import QUARTERS
from .ensemble import MOST_MEMBERS, MOST_REFITTED, Average
from .parallel import side_by_side
from .view import FEWEST_BANDS, View

# Smaller than for one instrument, since each candidate is fitted once a fold.
SEARCH_ROWS = 200
N_FOLDS = 5


class Bridges(Average):
    def fit_held_out(self, whole: Pairs, common: Pairs | None, twins: np.ndarray) -> np.ndarray:
        """Fit, and return each standard's prediction from models that saw it on neither instrument.

        `whole` has each instrument's own axis and `common` the part that they share, if any. `twins` gives each
        standard's nearest row in the calibration.
        """

        def pairs_for(bridge: Bridge) -> Pairs:
            return common if common and bridge.needs_common_axis else whole

        rng = np.random.default_rng(self.random_state)
        rows = spread_sample(whole.calibration.group, SEARCH_ROWS, rng)
        standards = spread_sample(whole.slave.group, SEARCH_ROWS, rng)
        judged = whole.slave.take(standards)
        folds = [
            (_without_twins(whole, rows, twins[standards[held]]), standards[kept], held)
            for kept, held in splits(fold_of_row(judged.Y[:, 0], N_FOLDS, judged.group))
        ]

        def tried(bridge: Bridge) -> tuple[Bridge, np.ndarray]:
            pairs, held_out = pairs_for(bridge), np.empty_like(judged.Y)
            for kept_rows, kept, held in folds:
                blind = Bridge(bridge.view, bridge.mapping, bridge.kernel).fit(pairs.take(kept_rows, kept))
                held_out[held] = op.through(blind.operations_, pairs.slave.X[standards[held]])
            return bridge, held_out

        candidates = _candidates(whole, common)
        self.n_candidates_ = len(candidates)
        most = MOST_MEMBERS if len(rows) == len(whole.calibration) else MOST_REFITTED
        with side_by_side() as in_parallel:
            with progress.stage(0, 0.7):
                held_out = self._keep_best(in_parallel(tried, candidates), judged.Y, judged.group, most)
            with progress.stage(0.7, 1):
                in_parallel(lambda bridge: bridge.fit(pairs_for(bridge)), self.members_)
        self.judged_ = standards
        return held_out.mean

    def operations(self, to_common: op.Operation) -> list[op.Operation]:
        """From the slave's binned spectra to one column of values."""
        chains = [[to_common] * bridge.needs_common_axis + bridge.operations_ for bridge in self.members_]
        return [*self._blend(chains), op.columns(slice(1), 2)]


def _without_twins(pairs: Pairs, rows: np.ndarray, twins: np.ndarray) -> np.ndarray:
    """The rows outside the twins' groups or, where those are most of the calibration, outside their specimens."""
    for unit in (pairs.calibration.group, pairs.calibration.replicate):
        kept = rows[~np.isin(unit[rows], unit[twins])]
        if 2 * len(kept) >= len(rows):
            return kept
    return np.setdiff1d(rows, twins) if len(rows) > len(twins) else rows


def _candidates(whole: Pairs, common: Pairs | None) -> list[Bridge]:
    is_wide = min(whole.master.shape[1], whole.slave.X.shape[1]) >= FEWEST_BANDS
    treatments = ("snv", "d1", "d2", "snv_d1", "d1_snv", "d2_snv") if is_wide else ("raw",)
    found = [Bridge(View(treatment), "direct") for treatment in treatments]
    if common is None:
        others = ("direct", "linear"), ("close", "linear"), ("close", "matern")
        return found + [Bridge(View(treatment), *other) for treatment in treatments for other in others]
    for mapping in ("offset", "gain"):
        if common.master.shape[1] < FEWEST_BANDS:
            found += [Bridge(View(), mapping, kernel) for kernel in ("linear", "matern")]
            continue
        found += [Bridge(View(treatment), mapping) for treatment in treatments]
        found += [Bridge(View(treatment, "weighted", 2), mapping) for treatment in ("d1", "d2", "d2_snv")]
        found += [Bridge(View(treatment, "weighted", 5), mapping, "linear") for treatment in ("raw", "d1")]
    if common.master.shape[1] >= FEWEST_BANDS:
        found += [Bridge(View(treatment, part=part)) for treatment in ("d1_snv", "d2_snv") for part in QUARTERS]
    return found
