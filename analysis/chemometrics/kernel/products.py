"""The vector and matrix products of the kernel. They replace BLAS, whose threads would change the rounding."""

import numpy as np

from .simd import (
    WIDTH,
    Floats,
    Indices,
    Masks,
    aligned_zeros,
    entry_point,
    helper,
    load,
    multiply,
    multiply_add,
    spread,
    store,
    total,
)

# Models fitted side by side. Five running sums fill the registers of AVX2, and five folds are the default.
LANES = 5
# Rows that one pass of `add_gram` copies, so that they stay in the cache while every pair of columns is visited.
GRAM_BLOCK = 32
# Rows of a matrix that one product streams through at a time; the processor can prefetch that many.
ROW_BLOCK = 32


@helper
def find_true(mask: Masks, found: Indices) -> int:
    """Write the positions of the true flags to the start of `found` and return their number."""
    count = 0
    for position in range(len(mask)):
        if mask[position]:
            found[count] = position
            count += 1
    return count


@helper
def dot(left: Floats, right: Floats) -> float:
    sums = spread(0.0)
    for i in range(0, len(left), WIDTH):
        sums = multiply_add(load(left, i), load(right, i), sums)
    return total(sums)


@helper
def weighted_dot(left: Floats, right: Floats, weights: Floats) -> float:
    sums = spread(0.0)
    for i in range(0, len(left), WIDTH):
        sums = multiply_add(multiply(load(left, i), load(weights, i)), load(right, i), sums)
    return total(sums)


@helper
def set_sum(out: Floats, base: Floats, factor: float, addend: Floats) -> None:
    """out = base + factor · addend"""
    for i in range(0, len(out), WIDTH):
        store(out, i, multiply_add(spread(factor), load(addend, i), load(base, i)))


@helper
def set_scaled(out: Floats, factor: float, source: Floats) -> None:
    """out = factor · source"""
    for i in range(0, len(out), WIDTH):
        store(out, i, multiply(spread(factor), load(source, i)))


@helper
def set_weighted(out: Floats, weights: Floats, source: Floats) -> None:
    """out = weights · source, element by element"""
    for i in range(0, len(out), WIDTH):
        store(out, i, multiply(load(weights, i), load(source, i)))


@helper
def clear(out: Floats) -> None:
    for i in range(0, len(out), WIDTH):
        store(out, i, spread(0.0))


@helper
def set_product(out: Floats, matrix: Floats, vector: Floats, size: int) -> None:
    """out = vector @ matrix. Rows go four at a time, so up to three past `size` meet the zeros that pad `vector`."""
    clear(out)
    for j in range(0, size, 4):
        v0, v1, v2, v3 = spread(vector[j]), spread(vector[j + 1]), spread(vector[j + 2]), spread(vector[j + 3])
        for i in range(0, len(out), WIDTH):
            sums = multiply_add(v1, load(matrix, (j + 1, i)), multiply(v0, load(matrix, (j, i))))
            sums = multiply_add(v3, load(matrix, (j + 3, i)), multiply_add(v2, load(matrix, (j + 2, i)), sums))
            store(out, i, multiply_add(spread(1.0), sums, load(out, i)))


@helper
def set_dots(out: Floats, lanes: Floats, matrix: Floats, rows: Indices) -> None:
    """out = lanes @ matrix[rows].T, for `LANES` rows of `out`."""
    for j in range(len(rows)):
        row = rows[j]
        s0 = s1 = s2 = s3 = s4 = spread(0.0)
        for i in range(0, lanes.shape[1], WIDTH):
            x = load(matrix, (row, i))
            s0 = multiply_add(load(lanes, (0, i)), x, s0)
            s1 = multiply_add(load(lanes, (1, i)), x, s1)
            s2 = multiply_add(load(lanes, (2, i)), x, s2)
            s3 = multiply_add(load(lanes, (3, i)), x, s3)
            s4 = multiply_add(load(lanes, (4, i)), x, s4)
        out[0, j], out[1, j], out[2, j], out[3, j], out[4, j] = total(s0), total(s1), total(s2), total(s3), total(s4)


@helper
def add_product(out: Floats, base: Floats, lanes: Floats, matrix: Floats, rows: Indices, start: int, stop: int) -> None:
    """out = base + lanes @ matrix[rows], for `LANES` rows of `out` and its columns `start:stop`."""
    for i in range(start, stop, WIDTH):
        s0, s1, s2 = load(base, (0, i)), load(base, (1, i)), load(base, (2, i))
        s3, s4 = load(base, (3, i)), load(base, (4, i))
        for j in range(len(rows)):
            x = load(matrix, (rows[j], i))
            s0 = multiply_add(spread(lanes[0, j]), x, s0)
            s1 = multiply_add(spread(lanes[1, j]), x, s1)
            s2 = multiply_add(spread(lanes[2, j]), x, s2)
            s3 = multiply_add(spread(lanes[3, j]), x, s3)
            s4 = multiply_add(spread(lanes[4, j]), x, s4)
        store(out, (0, i), s0)
        store(out, (1, i), s1)
        store(out, (2, i), s2)
        store(out, (3, i), s3)
        store(out, (4, i), s4)


@helper
def set_lane_products(out: Floats, lanes: Floats, matrix: Floats, rows: Indices, width: int) -> None:
    """out = lanes @ matrix[rows], for `LANES` rows of `out` and its first `width` columns."""
    for lane in range(LANES):
        clear(out[lane, :width])
    for first in range(0, len(rows), ROW_BLOCK):
        add_product(out, out, lanes[:, first:], matrix, rows[first : first + ROW_BLOCK], np.intp(0), width)


@helper
def add_gram(out: Floats, base: Floats, matrix: Floats, rows: Indices, block: Floats, counting: Indices) -> None:
    """out = base + matrix[rows].T @ matrix[rows], on and above the diagonal.

    `out` and `base` have `LANES` spare rows. `block` is room for `GRAM_BLOCK` rows of `matrix` and `WIDTH` spare
    columns; `counting` is 0, 1, 2 and so on.
    """
    width = matrix.shape[1]
    for first in range(0, max(len(rows), 1), GRAM_BLOCK):
        count = min(GRAM_BLOCK, len(rows) - first)
        for j in range(count):
            set_scaled(block[j, :width], 1.0, matrix[rows[first + j]])
        so_far = out if first else base
        for i in range(0, width, LANES):
            add_product(out[i:], so_far[i:], block[:, i:].T, block, counting[:count], i - i % WIDTH, width)


@helper
def mirror(matrix: Floats) -> None:
    """Copy the upper triangle onto the lower."""
    width = matrix.shape[1]
    for left in range(0, width, WIDTH):
        for i in range(left, width):
            for j in range(WIDTH):
                matrix[i, left + j] = matrix[left + j, i]


def cross_products(table: Floats, rows: Indices) -> Floats:
    """table[rows].T @ table[rows], for a table from `aligned_zeros`."""
    width = table.shape[1]
    gram = aligned_zeros(width + LANES, width)
    _fill_gram(gram, table, rows, aligned_zeros(GRAM_BLOCK, width + WIDTH), np.arange(GRAM_BLOCK))
    return gram


@entry_point
def _fill_gram(gram: Floats, table: Floats, rows: Indices, block: Floats, counting: Indices) -> None:
    add_gram(gram, gram, table, rows, block, counting)
    mirror(gram)
