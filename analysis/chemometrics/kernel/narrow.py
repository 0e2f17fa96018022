"""The narrow route, for subsets with far fewer columns than rows: PLS as conjugate gradients on a part of X'X.

X'X is formed once for each set of training rows, and after that the rows matter only where they are predicted.
"""

from typing import NamedTuple

import numpy as np

from .products import (
    LANES,
    add_product,
    clear,
    cross_products,
    dot,
    find_true,
    set_product,
    set_scaled,
    set_sum,
)
from .simd import (
    WIDTH,
    Floats,
    Masks,
    aligned_zeros,
    entry_point,
    helper,
    padded,
    spread,
    store,
)


class Moments(NamedTuple):
    """All that PLS needs of one set of training rows. Everything is centred on their means."""

    gram: Floats  # X'X
    covariances: Floats  # X'y
    held_columns: Floats  # (column, held-out row)
    held_y: Floats


def moments(X: Floats, y: Floats, is_training: Masks) -> Moments:
    n_columns, n_held = X.shape[1], np.count_nonzero(~is_training)
    # With y as one more column, X'y comes out of the same product.
    table = aligned_zeros(len(X), n_columns + 1)
    table[:, :n_columns], table[:, n_columns] = X, y
    table -= table.mean(axis=0, where=is_training[:, None])
    gram = cross_products(table, np.flatnonzero(is_training))
    held = aligned_zeros(n_columns + 1, n_held)
    held[:, :n_held] = table[~is_training, : n_columns + 1].T
    return Moments(gram, gram[n_columns], held, held[n_columns])


def fit_narrowly(
    fold: Moments, masks: Masks, n_components: int, worst_condition: float, coefficients: Floats
) -> Floats:
    """(subset, component): the squared errors of the held-out rows, or NaN where a subset is ill-conditioned.

    `coefficients`, if it has rows, is zero on entry and receives a row for each subset that is not.
    """
    width = padded(int(np.count_nonzero(masks, axis=1).max()))
    press = np.zeros((len(masks), n_components))
    _fit(
        *fold,
        masks,
        worst_condition,
        aligned_zeros(width, width),
        aligned_zeros(2 * n_components + LANES + 4, max(width, n_components)),
        aligned_zeros(2 * LANES, len(fold.held_y)),
        press,
        coefficients,
    )
    return press


@helper
def _solve(
    gram: Floats, size: int, n_components: int, floor: float, gradients: Floats, path: Floats, spare: Floats
) -> bool:
    """Fill `path[a]` with the coefficients of a components, from X'y in `gradients[0]`.

    Gives up at a direction whose variance is not above `floor`.
    """
    width = size + -size % WIDTH
    direction, image = spare[0, :width], spare[1, :width]
    clear(direction)
    clear(path[0, :width])
    previous = 1.0
    for a in range(n_components):
        gradient, following = gradients[a, :width], gradients[a + 1, :width]
        squares = dot(gradient, gradient)
        set_sum(direction, gradient, squares / previous, direction)
        set_product(image, gram, direction, size)
        variance = dot(direction, image)
        if not variance > floor * dot(direction, direction):
            return False
        step = squares / variance
        set_sum(path[a + 1, :width], path[a], step, direction)
        # Rounding would soon undo the orthogonality of the gradients, and with it the equivalence to PLS.
        set_sum(image, gradient, -step, image)
        set_scaled(following, 1.0, image)
        spare[2, a] = 1 / squares
        for earlier in range(a + 1):
            set_sum(following, following, -dot(image, gradients[earlier]) * spare[2, earlier], gradients[earlier])
        previous = squares
    return True


@entry_point
def _fit(
    gram: Floats,
    covariances: Floats,
    held_columns: Floats,
    held_y: Floats,
    masks: Masks,
    worst_condition: float,
    part: Floats,
    vectors: Floats,
    held: Floats,
    press: Floats,
    coefficients: Floats,
) -> None:
    most = press.shape[1]
    spare, gradients, path = vectors[:3], vectors[3 : most + 4], vectors[most + 4 :]
    errors, negative_y = held[:LANES], held[LANES:]
    for lane in range(LANES):
        set_scaled(negative_y[lane], -1.0, held_y)
    found = np.empty(masks.shape[1], np.intp)

    for subset in range(len(masks)):
        size = find_true(masks[subset], found)
        used, last_vector = found[:size], (size - 1) // WIDTH * WIDTH
        trace = 0.0
        store(gradients, (0, last_vector), spread(0.0))
        for i in range(size):
            source, row = gram[used[i]], part[i]
            store(row, last_vector, spread(0.0))
            for j in range(size):
                row[j] = source[used[j]]
            trace += row[i]
            gradients[0, i] = covariances[used[i]]

        n_components = min(most, size)
        if not _solve(part, size, n_components, trace / worst_condition, gradients, path, spare):
            press[subset, 0] = np.nan
            continue
        if len(coefficients):
            for j in range(size):
                coefficients[subset, used[j]] = path[n_components, j]
        for a in range(most):
            if a < n_components and a % LANES == 0:
                add_product(errors, negative_y, path[a + 1 :, :], held_columns, used, 0)
            error = errors[min(a, n_components - 1) % LANES]
            press[subset, a] = dot(error, error)
