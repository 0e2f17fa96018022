"""The successive projections algorithm (Araújo et al. 2001), with the pruning of Galvão et al. (2008)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtri
from sklearn.utils import Tags

from lims import progress
from lims.errors import InputError
from lims.i18n import gettext as _

from ..folds import group_of_row
from ..inputs import (
    ROUND_OFF,
    as_classes,
    as_target,
    as_wavelengths,
    choice_setting,
    fit_spectra,
    is_categorical,
    real_setting,
    whole_setting,
)
from ..kernel.products import cross_products
from ..kernel.simd import aligned_zeros
from ..kernel.threads import in_threads
from .base import BandSelector, descending, varying_columns
from .projections import as_columns, held_out_errors, projection_chains

# A shorter model is as good as the best if its PRESS is within this quantile of F.
PRUNING_QUANTILE = 0.75
STARTS_A_TASK = 16
TASKS_A_REPORT = 32


class SPA(BandSelector):
    """A chain of `n_bands` wavelengths from the one nearest `start_nm`, each as unlike those before it as can be.

    Whichever of the two is None is searched: every start, and every length up to `max_bands` (None: as many as the
    rows allow). Chains are judged by linear regression, leaving out one group at a time. For numbers, a searched
    length is then cut to the fewest bands that an F-test cannot tell from the best. For class labels the regression is
    on class indicators, and the fewest misclassified rows win. With both settings given, y is not used.

    `scaling` treats the columns before they are projected: "centre", "autoscale" or "none".

    `search_error_` is a root mean square error, an error rate for classes, and None without a search. `trace_` has the
    `chain`, as input columns in the order chosen. A search adds the `error` of its first `n_bands`, and the least
    `start_error` of each of the `starts`.
    """

    def __init__(
        self,
        *,
        start_nm: float | None = None,
        n_bands: int | None = None,
        max_bands: int | None = 30,
        scaling: str = "centre",
    ) -> None:
        self.start_nm = start_nm
        self.n_bands = n_bands
        self.max_bands = max_bands
        self.scaling = scaling

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        wavelengths: ArrayLike | None = None,
    ) -> Self:
        X = fit_spectra(self, X, min_rows=3 if self._is_searched else 2)
        axis, candidates = as_wavelengths(wavelengths, X.shape[1]), varying_columns(X)
        X = X.take(candidates, axis=1)
        starts = self._starts(axis, candidates)
        if self._is_searched:
            chosen = self._search(X, y, group_of_row(groups, len(X)), starts)
            self.trace_["starts"] = candidates[self.trace_["starts"]]
        else:
            length = self._length(min(len(X) - 1, X.shape[1]))
            chain = projection_chains(as_columns(self._scaled(X)), np.empty((0, 0)), starts, length)[0]
            chosen = chain[chain >= 0]
            self.search_error_, self.trace_ = None, {"chain": chosen}
        self.trace_["chain"] = candidates[self.trace_["chain"]]
        self._keep(candidates[chosen], axis)
        progress.report(1.0)
        return self

    @property
    def _is_searched(self) -> bool:
        return self.start_nm is None or self.n_bands is None

    def _starts(self, axis: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        if self.start_nm is None:
            return np.arange(len(candidates))
        slack = np.diff(axis).max(initial=0)
        start_nm = real_setting("start_nm", self.start_nm, axis[0] - slack, axis[-1] + slack, closed=True)
        return np.abs(axis[candidates] - start_nm).argmin(keepdims=True)

    def _length(self, most: int) -> int:
        if self.n_bands is not None:
            return min(most, whole_setting("n_bands", self.n_bands))
        return most if self.max_bands is None else min(most, whole_setting("max_bands", self.max_bands))

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        scaling = choice_setting("scaling", self.scaling, ("centre", "autoscale", "none"))
        if scaling == "none":
            return X
        centred = X - X.mean(axis=0)
        return centred / X.std(axis=0, ddof=1) if scaling == "autoscale" else centred

    def _search(self, X: np.ndarray, y: ArrayLike | None, groups: np.ndarray, starts: np.ndarray) -> np.ndarray:
        has_classes = is_categorical(y)
        if has_classes:
            classes, codes = as_classes(y, len(X))
            targets = np.eye(len(classes))[codes]
        else:
            targets = as_target(y, len(X))[:, None]
        by_group, group_sizes = groups.argsort(kind="stable"), np.bincount(groups)
        X, targets, group_ends = X[by_group], targets[by_group], group_sizes.cumsum()
        length = self._length(min(len(X) - group_sizes.max() - 1, X.shape[1]))
        if length < 1:
            raise _too_few_groups()

        chains, press, misses = _score_chains(self._scaled(X), targets, group_ends, starts, length)
        errors = misses / len(X) if has_classes else np.sqrt(press / len(X))
        n_fitted = np.isfinite(press).sum(axis=1)
        if not n_fitted.any():
            raise _too_few_groups()
        allowed = np.where(self.n_bands is None or np.arange(length) == n_fitted.max() - 1, errors, np.inf)
        # Equal error rates are common, and the smaller PRESS then has the wider margins.
        best, last = divmod(int(np.where(allowed == allowed.min(), press, np.inf).argmin()), length)
        start_errors = allowed.min(axis=1)
        self.trace_ = {
            "chain": chains[best, : n_fitted[best]],
            "n_bands": np.arange(n_fitted[best]) + 1,
            "error": errors[best, : n_fitted[best]],
            "starts": starts[np.isfinite(start_errors)],
            "start_error": start_errors[np.isfinite(start_errors)],
        }
        chosen, self.search_error_ = chains[best, : last + 1], float(errors[best, last])
        if self.n_bands is None and not has_classes:
            kept, self.search_error_ = _prune(X[:, chosen], targets, group_ends)
            return chosen[kept]
        return chosen

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._is_searched
        return tags


def _too_few_groups() -> InputError:
    return InputError(
        _("Too few specimens or groups differ for SPA to predict each from the rest. Set its start and band count.")
    )


def _score_chains(
    X: np.ndarray, targets: np.ndarray, group_ends: np.ndarray, starts: np.ndarray, length: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(start, step): the chains, and the PRESS and misclassified rows of each of their prefixes."""
    columns, gram = as_columns(X), np.empty((0, 0))
    if len(starts) > 1:
        table = aligned_zeros(*X.shape)
        table[:, : X.shape[1]] = X
        gram = cross_products(table)

    def score(first: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        chains = projection_chains(columns, gram, starts[first : first + STARTS_A_TASK], length)
        return chains, *held_out_errors(columns, targets, group_ends, chains)

    tasks, parts = range(0, len(starts), STARTS_A_TASK), []
    for first in progress.track(range(0, len(tasks), TASKS_A_REPORT)):
        parts += in_threads(score, tasks[first : first + TASKS_A_REPORT])
    chains, press, misses = map(np.concatenate, zip(*parts, strict=True))
    return chains, press, misses


def _prune(X: np.ndarray, y: np.ndarray, group_ends: np.ndarray) -> tuple[np.ndarray, float]:
    """The fewest columns, by falling relevance, that predict about as well as any number of them; and their error."""
    standardised = (X - X.mean(axis=0)) / X.std(axis=0)
    ranking = descending(np.abs(np.linalg.lstsq(standardised, y - y.mean())[0][:, 0]))
    press = held_out_errors(as_columns(standardised), y, group_ends, ranking[None])[0][0]
    # Among exact fits the PRESS is round-off, which must not decide.
    limit = max(press.min() * fdtri(len(X), len(X), PRUNING_QUANTILE), (ROUND_OFF * y.std()) ** 2 * len(X))
    last = np.argmax(press <= limit)
    return ranking[: last + 1], float(np.sqrt(press[last] / len(X)))
