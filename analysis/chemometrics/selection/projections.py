"""The compiled loops of SPA: chains of successive projections, and the held-out errors of regression along them."""

import math

import numpy as np

from ..kernel.products import clear, dot, set_product, set_scaled, set_sum
from ..kernel.simd import WIDTH, Floats, Indices, aligned_zeros, entry_point, helper, load, multiply, store

# A column that keeps less than this share of its squared length lies in the span of the chain.
VANISHED = 1e-12
# A group that holds all but this share of a direction cannot be predicted from the other groups.
UNPREDICTABLE = 1e-10


def as_columns(X: Floats) -> Floats:
    """X with a padded row for each column, as the loops read it."""
    columns = aligned_zeros(X.shape[1], len(X))
    columns[:, : len(X)] = X.T
    return columns


def projection_chains(columns: Floats, gram: Floats, starts: Indices, length: int) -> Indices:
    """(start, step): from each start, the column that those before it leave longest. -1 once the rank is used up.

    This is the pivot order of a Cholesky factorisation of `gram`, X'X. If that has no rows, the few that a chain needs
    are computed on the way.
    """
    chains = np.full((len(starts), length), -1)
    squares = np.einsum("ij,ij->i", columns, columns)
    _project(columns, gram, squares, starts, aligned_zeros(length + 4, len(columns)), aligned_zeros(length), chains)
    return chains


@entry_point
def _project(
    columns: Floats, gram: Floats, squares: Floats, starts: Indices, work: Floats, overlaps: Floats, chains: Indices
) -> None:
    remaining, factor = work[0], work[1:]
    for i in range(len(starts)):
        chosen = starts[i]
        clear(overlaps)
        for j in range(len(columns)):
            remaining[j] = squares[j]
        for step in range(chains.shape[1]):
            chains[i, step] = chosen
            for earlier in range(step):
                overlaps[earlier] = factor[earlier, chosen]
            row = factor[-1]
            set_product(row, factor, overlaps, step)
            if len(gram):
                set_sum(row, gram[chosen], -1.0, row)
            else:
                for j in range(len(columns)):
                    row[j] = dot(columns[chosen], columns[j]) - row[j]
            set_scaled(factor[step], 1 / math.sqrt(remaining[chosen]), row)

            remaining[chosen] = 0.0
            chosen, longest = -1, 0.0
            for j in range(len(columns)):
                remaining[j] -= factor[step, j] ** 2
                if remaining[j] > longest and remaining[j] > VANISHED * squares[j]:
                    chosen, longest = j, remaining[j]
            if chosen < 0:
                break


def held_out_errors(columns: Floats, targets: Floats, group_ends: Indices, chains: Indices) -> tuple[Floats, Floats]:
    """(chain, length - 1): the PRESS of least squares on each prefix when each group is left out in turn, and the
    number of rows whose largest target is then not the largest predicted. Infinite where there is no such fit.

    The rows of a group are adjacent, and `group_ends` has the row after each.
    """
    (n_rows, n_targets), n_terms = targets.shape, chains.shape[1] + 1
    press, misses = np.full((2, len(chains), n_terms), np.inf)
    by_target = aligned_zeros(3, n_rows + 1, n_targets)
    by_target[0, :n_rows, :n_targets] = targets
    basis, by_term = aligned_zeros(n_terms, n_rows), aligned_zeros(n_rows + len(group_ends) + 1, n_terms)
    ones, classes = as_columns(np.ones((n_rows, 1)))[0], targets.argmax(axis=1)
    _regress(columns, ones, group_ends, chains, classes, n_targets, basis, by_target, by_term, press, misses)
    return press[:, 1:], misses[:, 1:]


@helper
def _extend_basis(basis: Floats, term: int, column: Floats) -> bool:
    """Make `basis[term]` the part of a column that is new, at unit length. False if there is none."""
    q = basis[term]
    set_scaled(q, 1.0, column)
    for earlier in range(term):
        set_sum(q, q, -dot(q, basis[earlier]), basis[earlier])
    squares = dot(q, q)
    set_scaled(q, 1 / math.sqrt(squares), q)
    return squares > VANISHED**2 * dot(column, column)


@helper
def _add_term(q: Floats, term: int, group_ends: Indices, residuals: Floats, errors: Floats, by_term: Floats) -> bool:
    """Update the residuals and held-out errors for the basis vector q. False if some group cannot be predicted.

    With a basis Q, the held-out errors of group g are (I - Qg Qg')⁻¹ times its residuals. By Sherman and Morrison, q
    adds z z' · gain to that inverse, where z is the inverse so far times q, and gain is 1 / (1 - q'z).
    """
    n_rows = group_ends[-1]
    slopes, shift = residuals[n_rows], errors[n_rows]
    z, gains, overlaps = by_term[:n_rows], by_term[n_rows:-1], by_term[-1, : term + -term % WIDTH]
    clear(slopes)
    for row in range(n_rows):
        set_sum(slopes, slopes, q[row], residuals[row])

    for group in range(len(group_ends)):
        first, end = group_ends[group - 1] if group else 0, group_ends[group]
        if end == first + 1:
            # For a single row the inverse is 1 / (1 - leverage), and the leverage is all there is to keep.
            gains[group, 0] += q[first] ** 2
            if 1 - gains[group, 0] < UNPREDICTABLE:
                return False
            set_sum(residuals[first], residuals[first], -q[first], slopes)
            set_scaled(errors[first], 1 / (1 - gains[group, 0]), residuals[first])
            continue
        clear(overlaps)
        for row in range(first, end):
            set_sum(overlaps, overlaps, q[row], z[row])
        for j in range(0, term, WIDTH):
            store(overlaps, j, multiply(load(overlaps, j), load(gains, (group, j))))
        clear(shift)
        left = 1.0
        for row in range(first, end):
            z[row, term] = q[row] + dot(overlaps, z[row])
            left -= q[row] * z[row, term]
            set_sum(residuals[row], residuals[row], -q[row], slopes)
            set_sum(shift, shift, z[row, term], residuals[row])
        if left < UNPREDICTABLE:
            return False
        gains[group, term] = 1 / left
        set_sum(shift, slopes, -1 / left, shift)
        for row in range(first, end):
            set_sum(errors[row], errors[row], -z[row, term], shift)
    return True


@helper
def _count_misses(targets: Floats, errors: Floats, classes: Indices, n_classes: int) -> int:
    misses = 0
    for row, known in enumerate(classes):
        rivals = 0
        for other in range(n_classes):
            rivals += targets[row, other] - errors[row, other] >= targets[row, known] - errors[row, known]
        misses += rivals > 1
    return misses


@entry_point
def _regress(
    columns: Floats,
    ones: Floats,
    group_ends: Indices,
    chains: Indices,
    classes: Indices,
    n_targets: int,
    basis: Floats,
    by_target: Floats,
    by_term: Floats,
    press: Floats,
    misses: Floats,
) -> None:
    targets, residuals, errors = by_target[0], by_target[1], by_target[2]
    for i in range(len(chains)):
        for row in range(len(classes)):
            set_scaled(residuals[row], 1.0, targets[row])
            set_scaled(errors[row], 1.0, targets[row])
        for row in range(len(by_term)):
            clear(by_term[row])
        for term in range(len(basis)):
            if term and chains[i, term - 1] < 0:
                break
            is_new = _extend_basis(basis, term, columns[chains[i, term - 1]] if term else ones)
            if not is_new or not _add_term(basis[term], term, group_ends, residuals, errors, by_term):
                break
            press[i, term] = 0.0
            for row in range(len(classes)):
                press[i, term] += dot(errors[row], errors[row])
            misses[i, term] = _count_misses(targets, errors, classes, n_targets) if n_targets > 1 else 0
