"""Sets of rows as bits, and the sums over them that fitting needs.

A cover is a Python integer whose bit i stands for row i, so it can be intersected, counted and hashed.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numba import njit
from numba.cpython.unsafe import numbers
from numpy.typing import NDArray

from kbshell.data.table import Bools, Floats, Ints

Cover: TypeAlias = int
Words: TypeAlias = NDArray[np.uint64]

NEGLIGIBLE = 1e-5  # a belief so near 0 or 1 that its row adds no curvature


F = TypeVar("F", bound=Callable[..., Any])
trailing_zeros: Any = numbers.trailing_zeros  # the place of a word's lowest set bit


def kernel(function: F) -> F:
    """A loop that is compiled once for each machine, or for each run if there is nowhere to keep it."""
    options: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(F, njit(cache=True, **options)(function))
    except RuntimeError:  # neither the source's folder nor the user's cache can be written
        return cast(F, njit(**options)(function))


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
    firing_beliefs: Floats,
) -> None:
    """Add up the log likelihood's gradient and the lower triangle of its negated Hessian.

    Few rules fire in any row, so it pays to list them, for 64 rows at a time. A line of `firing` is
    room for their count and then their numbers, and one of `firing_beliefs` for the belief in their class.
    """
    for place in range(covers.shape[1]):
        for row in range(64):
            firing[row, 0] = 0
        for rule in range(len(covers)):
            word, klass, total = covers[rule, place], np.uint64(classes[rule]), 0.0
            while word:
                bit = trailing_zeros(word)
                word &= word - np.uint64(1)
                total += residuals[klass, np.uint64(64 * place) + bit]
                belief, count = beliefs[klass, np.uint64(64 * place) + bit], firing[bit, 0] + np.uint32(1)
                firing[bit, count], firing_beliefs[bit, count] = rule, belief
                firing[bit, 0] += belief * (1 - belief) > NEGLIGIBLE
            gradient[rule] += total
        for row in range(min(64, len(row_weights) - 64 * place)):
            for first in range(np.uint64(1), firing[row, 0] + np.uint64(1)):
                rule, belief = firing[row, first], firing_beliefs[row, first]
                scale = row_weights[64 * place + row] * belief
                for second in range(np.uint64(1), first + np.uint64(1)):
                    other = firing[row, second]
                    hessian[rule, other] += scale * (
                        (classes[rule] == classes[other]) - firing_beliefs[row, second]
                    )


@kernel
def add_removal_losses(
    covers: Words,
    classes: Ints,
    weights: Floats,
    labels: Ints,
    beliefs: Floats,
    row_weights: Floats,
    losses: Floats,
) -> None:
    """Add up what the log likelihood would lose without each rule, if no other weight changed."""
    for rule in range(len(covers)):
        klass, change = classes[rule], math.exp(-weights[rule]) - 1
        for place in range(covers.shape[1]):
            word = covers[rule, place]
            while word:
                row = np.uint64(64 * place) + trailing_zeros(word)
                word &= word - np.uint64(1)
                loss = math.log(1 + beliefs[klass, row] * change) + (labels[row] == klass) * weights[rule]
                losses[rule] += row_weights[row] * loss
