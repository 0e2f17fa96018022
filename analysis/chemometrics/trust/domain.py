"""Whether a spectrum is of the kind that a model was calibrated on."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.preprocessing import normalize

from analysis.chemometrics.folds import fold_of_row, group_of_row, splits
from analysis.chemometrics.inputs import fit_spectra, new_spectra, real_setting

from .limits import conformal_limit, effective_count, log_normal_limit
from .subspace import batches, principal_axes, spread_sample, squared_distances

DISTANCES = ("score_distance", "spectral_residual", "nearest_neighbour")
MOST_COMPONENTS = 15
GROUPS_PER_COMPONENT = 2
# The axes and limits settle long before this many rows.
MOST_ROWS = 600
N_FOLDS = 10
# A fold's components lie, as good as wholly, within so many of the whole sample's.
FOLD_AXES = 80
SHAPE_POINTS = 40
# Spectra kept in single precision, or as text, differ by this share of their size, so no limit is set below it.
RESOLUTION = 1e-6


class Domain(BaseEstimator):
    """Flags spectra unlike the calibration's, by three distances in and from its principal components.

    The score distance finds extremes of the known variation, the spectral residual finds features never seen, and
    the distance to the nearest neighbour finds gaps between clusters. A spectrum must pass all three. A set fits its
    own components too well, so the limits come from groups held out in turn. `level` is the share of new spectra of
    the calibration's kind that the limits are set to pass; small sets fall a little short of it.

    Give it spectra before scatter correction and band selection: those hide the differences that it looks for.
    """

    def __init__(self, level: float = 0.99, random_state: int | None = 0) -> None:
        self.level = level
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, groups: ArrayLike | None = None) -> Self:
        X = fit_spectra(self, X, min_rows=3)
        each = 1 - (1 - real_setting("level", self.level, 0.5, 1)) / (len(DISTANCES) + 1)
        group = group_of_row(groups, len(X))
        rows = spread_sample(group, MOST_ROWS, np.random.default_rng(self.random_state))
        group = group_of_row(group[rows] if group.any() else None, len(rows))
        self.spectra_ = Subspace(each).fit(X, rows, group)
        self.shapes_ = Subspace(each).fit(_shapes(X[rows]), slice(None), group) if X.shape[1] > SHAPE_POINTS else None
        return self

    def distances(self, X: ArrayLike) -> dict[str, np.ndarray]:
        """Each distance as a share of its limit: above 1 is outside."""
        X = new_spectra(self, X)
        score, residual, nearest = self.spectra_.shares_of_limits(X)
        if self.shapes_:
            residual = np.maximum(residual, self.shapes_.shares_of_limits(_shapes(X))[1])
        return dict(zip(DISTANCES, (score, residual, nearest), strict=True))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """True for each spectrum that is in the domain."""
        return np.max(list(self.distances(X).values()), axis=0) <= 1


class Subspace(BaseEstimator):
    """Principal components, and a limit at `level` for each of the three distances."""

    def __init__(self, level: float = 0.99) -> None:
        self.level = level

    def fit(self, X: np.ndarray, rows: np.ndarray | slice, group: np.ndarray) -> Self:
        """Learn axes and limits from `rows`, whose groups are given. All rows serve as neighbours."""
        # Few large groups, such as trees, still hold many specimens.
        units = max(group.max() + 1, np.sqrt(len(group)))
        components = int(np.clip(units // GROUPS_PER_COMPONENT, 1, MOST_COMPONENTS))
        self.mean_ = X[rows].mean(axis=0)
        centred = X[rows] - self.mean_
        variances, axes = principal_axes(centred)
        self.axes_, self.deviations_ = axes[:, :components].copy(), np.sqrt(variances[:components])
        self.neighbours_ = (X @ self.axes_ - self.mean_ @ self.axes_) / self.deviations_

        # A rotation onto the sample's own axes keeps every distance, and makes the folds cheap for wide spectra.
        held_out = _held_out_distances(centred @ axes, group, components)
        smallest = RESOLUTION * np.array([1, np.linalg.norm(self.mean_) + np.sqrt(variances.sum()) or 1, 1])
        self.limits_ = np.maximum([_limit(values, group, self.level) for values in held_out], smallest)
        # Scores work the other way round: in a small set, the rows that shaped the axes lie furthest along them.
        own_scores = np.linalg.norm(self.neighbours_[rows], axis=1)
        self.limits_[0] = max(self.limits_[0], _limit(own_scores, group, self.level))
        return self

    def shares_of_limits(self, X: np.ndarray) -> np.ndarray:
        found = [
            _distances(X[rows] - self.mean_, self.axes_, self.deviations_, self.neighbours_) for rows in batches(X)
        ]
        return np.hstack(found) / self.limits_[:, None]


def _shapes(X: np.ndarray) -> np.ndarray:
    """Coarse slopes, scaled to unit length.

    The wide scatter of a small calibration can cover a weak spectrum of another material, but its bands lie elsewhere.
    """
    starts = np.linspace(0, X.shape[1], SHAPE_POINTS, endpoint=False).astype(int)
    slopes = np.diff(np.add.reduceat(X, starts, axis=1) / np.diff(starts, append=X.shape[1]))
    return normalize(slopes - slopes.mean(axis=1, keepdims=True))


def _distances(centred: np.ndarray, axes: np.ndarray, deviations: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    scores = centred @ axes
    residual = np.linalg.norm(centred - scores @ axes.T, axis=1)
    scores /= deviations
    nearest = np.sqrt(squared_distances(scores, neighbours).min(axis=1))
    return np.array([np.linalg.norm(scores, axis=1), residual, nearest])


def _held_out_distances(X: np.ndarray, group: np.ndarray, components: int) -> np.ndarray:
    found = np.zeros((len(DISTANCES), len(X)))
    if X.shape[1] == 0:
        return found
    for kept, held in splits(fold_of_row(X[:, 0], N_FOLDS, group)):
        centred = X - X[kept].mean(axis=0)
        variances, axes = principal_axes(centred[kept, :FOLD_AXES], components)
        axes = np.pad(axes, ((0, X.shape[1] - len(axes)), (0, 0)))
        deviations = np.sqrt(variances)
        found[:, held] = _distances(centred[held], axes, deviations, centred[kept] @ axes / deviations)
    return found


def _limit(values: np.ndarray, group: np.ndarray, level: float) -> float:
    """The fitted limit, raised to the observed one for a heavy tail, but not so far that stray scans could set it."""
    count = effective_count(values, group)
    fitted = log_normal_limit(values, level, count)
    return float(np.clip(conformal_limit(values, level, count), fitted, 1.5 * fitted))
