"""Sets of rows as bits, and the sums over them that fitting needs.

A cover is a Python integer whose bit i stands for row i, so it can be intersected, counted and hashed.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from kbshell.data.table import Bools, Floats, Ints

Cover: TypeAlias = int
Words: TypeAlias = NDArray[np.uint64]

kernel = njit(cache=True, error_model="numpy", no_cfunc_wrapper=True)
NEGLIGIBLE = 1e-5  # a belief so near 0 or 1 that its row adds no curvature


def cover_of(rows: Bools) -> Cover:
    return int.from_bytes(np.packbits(rows, bitorder="little").tobytes(), "little")


def as_words(covers: Sequence[Cover], rows: int) -> Words:
    """Covers as the rows of a matrix, which is how the kernels read them."""
    width = -(-rows // 64)
    content = b"".join([cover.to_bytes(8 * width, "little") for cover in covers])
    return np.frombuffer(content, "<u8").reshape(len(covers), width)


def rows_of(cover: Cover, rows: int) -> Bools:
    """The inverse of `cover_of`."""
    return np.unpackbits(as_words([cover], rows).view(np.uint8), count=rows, bitorder="little").view(bool)


@kernel
def add_weights(covers: Words, classes: Ints, weights: Floats, scores: Floats) -> None:
    """Add each rule's weight to its class's score, in the rows that it covers."""
    for rule in range(len(covers)):
        score, weight = scores[classes[rule]], weights[rule]
        for place in range(covers.shape[1]):
            word = covers[rule, place]
            while word:
                score[np.uint64(64 * place) + trailing_zeros(word)] += weight
                word &= word - np.uint64(1)


@kernel
def add_derivatives(
    covers: Words,
    classes: Ints,
    residuals: Floats,
    beliefs: Floats,
    row_weights: Floats,
    gradient: Floats,
    hessian: Floats,
    firing: NDArray[np.uint32],
) -> None:
    """Add up the log likelihood's gradient and the lower triangle of its negated Hessian.

    Few rules fire in any row, so it pays to list them, for 64 rows at a time: `firing[row]` is room
    for their count and then their numbers.
    """
    for place in range(covers.shape[1]):
        for bit in range(64):
            firing[bit, 0] = 0
        for rule in range(len(covers)):
            word = covers[rule, place]
            while word:
                bit = trailing_zeros(word)
                word &= word - np.uint64(1)
                row = np.uint64(64 * place) + bit
                gradient[rule] += residuals[classes[rule], row]
                if NEGLIGIBLE < beliefs[classes[rule], row] < 1 - NEGLIGIBLE:
                    firing[bit, 0] += 1
                    firing[bit, firing[bit, 0]] = rule
        for bit in range(min(64, len(row_weights) - 64 * place)):
            row, rules = 64 * place + bit, firing[bit]
            for first in range(1, rules[0] + 1):
                own, sums = classes[rules[first]], hessian[rules[first]]
                scale = row_weights[row] * beliefs[own, row]
                for second in range(1, first + 1):
                    other = classes[rules[second]]
                    sums[rules[second]] += scale * ((own == other) - beliefs[other, row])
