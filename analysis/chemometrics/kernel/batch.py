"""PLS on many subsets of one data set, each sent down the cheapest route that is accurate for it.

The two routes that form X'X or X X' square the condition of X. They watch it, and hand back to the direct route any
subset on which they might lose the eighth digit. The choice depends on the data alone, never on the threads.
"""

from copy import copy
from itertools import pairwise
from typing import Self

import numpy as np

from . import narrow, wide
from .direct import fit_directly
from .products import LANES
from .simd import Floats, Indices, Masks, aligned_zeros
from .threads import in_threads

# The squared condition up to which the fast routes are trusted.
WORST_CONDITION = 1e7
# Multiply-adds in one task of a thread: a few milliseconds, which dwarfs the cost of handing it over.
TASK_COST = 6e7
# Doubles that the matrices of one route may fill: 400 MB for all folds of X'X, 150 MB for one thread's kernels.
MOST_GRAM_CELLS = 5e7
MOST_WIDE_ROWS = 1500


class BatchedPLS:
    """Finite spectra and reference values, laid out for the kernel. A search keeps one for all its rounds."""

    def __init__(self, X: Floats, y: Floats) -> None:
        self.n_rows, self.n_columns = X.shape
        # Powers of two change no digit, and keep fourth powers within range whatever the units.
        x_unit, self._y_unit = (2.0 ** np.frexp(np.abs(values).max())[1] for values in (X, y))
        self._slope_unit = self._y_unit / x_unit
        self._columns = aligned_zeros(self.n_columns, self.n_rows)
        columns = np.divide(X.T, x_unit, out=self._columns[:, : self.n_rows])
        self._column_squares = np.einsum("ij,ij->i", columns, columns)
        columns -= columns.mean(axis=1, keepdims=True)
        self._y = aligned_zeros(self.n_rows)
        self._y[: self.n_rows] = (y - y.mean()) / self._y_unit

    def on_columns(self, columns: Indices) -> Self:
        """The same data with only these columns."""
        part = copy(self)
        part.n_columns, part._column_squares = len(columns), self._column_squares[columns]
        part._columns = self._columns.take(columns, axis=0, out=aligned_zeros(len(columns), self.n_rows), mode="clip")
        return part

    def rmsecv(self, masks: Masks, fold_of_row: Indices, max_components: int) -> Floats:
        """(subset, component). Past a subset's last component its error stays level; an empty subset scores ∞."""
        training = fold_of_row != np.unique(fold_of_row)[:, None]
        sizes = np.count_nonzero(masks, axis=1)
        n_training = training.sum(axis=1)
        n_components = max(1, min(max_components, sizes.max(initial=0), n_training.max() - 1))
        press = np.full((len(masks), n_components), np.nan)
        press[sizes == 0] = np.inf

        if n_components < n_training.min() - 1:
            direct_costs = self._direct_cost(sizes, n_components) * len(training)
            wide_costs = self._wide_costs(masks, sizes, len(training), n_components)
            is_narrow = self._is_narrow(masks, sizes, len(training), n_components, np.minimum(direct_costs, wide_costs))
            if is_narrow.any():
                press[is_narrow] = self._fit_narrowly(masks[is_narrow], training, n_components)
            is_wide = (wide_costs < direct_costs) & ~is_narrow
            if np.count_nonzero(is_wide) > 1:
                press[is_wide] = self._fit_widely(masks[is_wide], training, n_components)

        left, folds = np.flatnonzero(np.isnan(press).any(axis=1)), np.arange(len(training))
        by_fold, _ = self._fit_directly(
            masks, training, left.repeat(len(folds)), np.tile(folds, len(left)), n_components
        )
        press[left] = by_fold.reshape(len(left), len(folds), n_components).sum(axis=1)
        level = np.minimum(np.arange(max_components), n_components - 1)
        return np.sqrt(press[:, level] / self.n_rows) * self._y_unit

    def coefficients(self, masks: Masks, n_components: int) -> Floats:
        """(subset, column): each subset fitted to all rows."""
        training = np.ones((1, self.n_rows), bool)
        sizes = np.count_nonzero(masks, axis=1)
        n_components = max(1, min(n_components, sizes.max(initial=0), self.n_rows - 1))
        coefficients = np.zeros(masks.shape)
        is_left = sizes > 0

        # Subsets fitted side by side all pay for the union of their columns.
        direct_costs = self._direct_cost(np.minimum(LANES * sizes, self.n_columns), n_components)
        is_narrow = self._is_narrow(masks, sizes, 1, n_components, direct_costs)
        if is_narrow.any():
            found = np.zeros((np.count_nonzero(is_narrow), self.n_columns))
            is_left[is_narrow] = np.isnan(self._fit_narrowly(masks[is_narrow], training, n_components, found)[:, 0])
            coefficients[is_narrow] = found

        left = np.flatnonzero(is_left)
        coefficients[left] = self._fit_directly(masks, training, left, np.zeros_like(left), n_components, 1)[1][:, 0]
        return coefficients * self._slope_unit

    def resampled_coefficients(self, masks: Masks, rows: Masks, n_components: int) -> Floats:
        """(model, column): model m fitted to `rows[m]`, on `masks[m]` or on the only mask."""
        models = np.arange(len(rows))
        n_components = max(1, min(n_components, self.n_columns, self.n_rows - 1))
        return self._fit_directly(masks, rows, models % len(masks), models, n_components, 1)[1][:, 0] * self._slope_unit

    def coefficient_steps(self, n_components: int) -> Floats:
        """(component, column): what each component adds to the coefficients of all the data; zero past the last."""
        masks, training = np.ones((1, self.n_columns), bool), np.ones((1, self.n_rows), bool)
        only = np.zeros(1, np.intp)
        return self._fit_directly(masks, training, only, only, n_components, n_components)[1][0] * self._slope_unit

    # Costs are multiply-adds, with other work converted at the rates that benchmarks.selection measures.

    def _direct_cost(self, sizes: Indices, n_components: int) -> Floats:
        return n_components * self.n_rows * (2.3 * sizes + 3.0 * n_components + 12)

    def _wide_costs(self, masks: Masks, sizes: Indices, n_folds: int, n_components: int) -> Floats:
        if self.n_rows > MOST_WIDE_ROWS or 2 * sizes.max(initial=0) < self.n_rows:
            return np.full(len(masks), np.inf)
        changed = np.count_nonzero(masks != np.roll(masks, 1, axis=0), axis=1)
        added = np.minimum(0.7 * sizes, 1.5 * changed) + sizes / wide.BATCH
        n_lanes = -(-n_folds // LANES) * LANES
        costs = self.n_rows**2 * (0.6 * added + 1.1 * n_lanes * n_components + 20)
        return costs + n_folds * self._direct_cost(0 * sizes, n_components)

    def _narrow_cost(self, sizes: Indices, n_folds: int, n_components: int) -> Floats:
        solving = sizes**2 * (20.0 + 3 * n_components) + n_components * (n_components + 10) * (3 * sizes + 100)
        return n_folds * solving + (n_folds > 1) * self.n_rows * n_components * sizes

    def _is_narrow(self, masks: Masks, sizes: Indices, n_folds: int, n_components: int, other_costs: Floats) -> Masks:
        """The subsets that are cheaper from X'X, if together they save more than forming it costs."""
        savings = other_costs - self._narrow_cost(sizes, n_folds, n_components)
        is_narrow = (savings > 0) & (sizes > 0)
        cells = n_folds * np.count_nonzero(masks[is_narrow].any(axis=0)) ** 2
        is_worth_it = savings[is_narrow].sum() > cells * (0.6 * self.n_rows + 80) + n_folds * 5e6
        return is_narrow & (is_worth_it and cells <= MOST_GRAM_CELLS)

    def _fit_directly(
        self, masks: Masks, training: Masks, subsets: Indices, row_sets: Indices, n_components: int, depth: int = 0
    ) -> tuple[Floats, Floats]:
        press = np.empty((len(subsets), n_components))
        coefficients = np.zeros((len(subsets), depth, self.n_columns))
        data = (self._columns, self._column_squares, self._y, masks, training)

        def fit(part: slice) -> None:
            fit_directly(*data, subsets[part], row_sets[part], press[part], coefficients[part])

        if len(subsets) > LANES:
            costs = self._direct_cost(np.count_nonzero(masks, axis=1)[subsets], n_components)
            in_threads(fit, _tasks(costs, LANES))
        elif len(subsets):
            fit(slice(None))
        return press, coefficients

    def _fit_widely(self, masks: Masks, training: Masks, n_components: int) -> Floats:
        def fit(first: int) -> Floats:
            batch = masks[first : first + wide.BATCH]
            return wide.wide_press(self._columns, self._y, batch, training, n_components, WORST_CONDITION)

        return np.concatenate(in_threads(fit, range(0, len(masks), wide.BATCH)))

    def _fit_narrowly(
        self, masks: Masks, training: Masks, n_components: int, coefficients: Floats | None = None
    ) -> Floats:
        used = np.flatnonzero(masks.any(axis=0))
        X, y = np.ascontiguousarray(self._columns[used, : self.n_rows].T), self._y[: self.n_rows]
        masks = masks.take(used, axis=1)
        found = np.zeros(masks.shape if coefficients is not None else (0, 0))
        folds = in_threads(lambda is_training: narrow.moments(X, y, is_training), list(training))

        def fit(part: slice) -> Floats:
            by_fold = [
                narrow.fit_narrowly(fold, masks[part], n_components, WORST_CONDITION, found[part]) for fold in folds
            ]
            return np.sum(by_fold, axis=0)

        costs = self._narrow_cost(np.count_nonzero(masks, axis=1), len(training), n_components)
        press = np.concatenate(in_threads(fit, _tasks(costs)))
        if coefficients is not None:
            coefficients[:, used] = found
        return press


def _tasks(costs: Floats, multiple: int = 1) -> list[slice]:
    """Consecutive slices of about `TASK_COST` each, cut at multiples of `multiple`."""
    task_of_item = np.cumsum(costs)[::multiple] // TASK_COST
    cuts = [0, *((np.flatnonzero(np.diff(task_of_item)) + 1) * multiple), len(costs)]
    return [slice(start, stop) for start, stop in pairwise(cuts)]
