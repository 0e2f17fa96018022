"""Whether a spectrum belongs to any of the classes that a classifier knows."""

from dataclasses import replace

import numpy as np

from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.answers import Novelty, Strangeness, signs_of
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.folds import fold_of_row, splits
from analysis.chemometrics.inputs import group_means
from analysis.chemometrics.trust import Domain
from analysis.chemometrics.trust.limits import conformal_limit, effective_count, log_normal_limit
from analysis.chemometrics.trust.subspace import spread_sample

from .calibration import Calibration
from .view import FEWEST_BANDS, View

# With the domain check, about 95 % of the spectra of known classes pass.
LEVEL = 0.965
MOST_ROWS = 2000
N_FOLDS = 10
# Of the misfit and the log distance. Where classes are far apart, held-out scores fit almost perfectly, but a new
# specimen whose scores are still much nearer its class than halfway to another (0.7) is no stranger for that.
LEAST_SPREADS = (0.15, 1e-3)


def fit_novelty(data: Calibration, held_out_scores: np.ndarray) -> Novelty:
    """Joins two signs of an unknown class: scores that fit no class well, and distance from every known specimen.

    Probabilities cannot show it, since they sum to 1. The first sign finds a species that lies between known ones,
    the second one that lies beyond them. The limit comes from known specimens held out in turn.
    """
    region = Domain().fit(data.X, groups=data.group).region_
    rows = spread_sample(data.group, MOST_ROWS, np.random.default_rng(0))
    data = data.take(rows)
    view = View("snv" if data.X.shape[1] >= FEWEST_BANDS else "raw", "discriminant", 30)

    distances = np.empty(len(data))
    for kept, held in splits(fold_of_row(data.Y.argmax(axis=1), N_FOLDS, data.group)):
        distances[held] = _to_nearest(view, data.take(kept))(data.X[held])[:, 0]
    signs = signs_of(held_out_scores[rows], distances)
    first_scans = np.unique(data.replicate, return_index=True)[1]
    pooled = _strangeness(group_means(signs, data.replicate), data.group[first_scans])
    return Novelty(_to_nearest(view, data), _strangeness(signs, data.group), pooled, region)


def _strangeness(signs: np.ndarray, group: np.ndarray) -> Strangeness:
    unlimited = Strangeness(np.median(signs, axis=0), np.maximum(signs.std(axis=0), LEAST_SPREADS), 0.0)
    joined = unlimited.excess(signs)
    values, count = np.exp(joined), effective_count(joined, group)
    limit = conformal_limit(values, LEVEL, count)
    if count < LEVEL * (count + 1):
        limit = max(limit, log_normal_limit(values, LEVEL, count))
    return replace(unlimited, limit=float(np.log(limit)))


def _to_nearest(view: View, data: Calibration) -> Program:
    """In units of the specimens' own spread, since each fold scales its view a little differently."""
    fitted = view.unfitted().fit(data)
    specimens = group_means(fitted.transform(data.X), data.replicate)
    unit = op.linear(np.array([1 / np.sqrt(specimens.var(axis=0).sum() or 1.0)]))
    return Program.of(*fitted.operations_, op.Nearest(specimens), unit)
