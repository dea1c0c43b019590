"""What two premises pay for being in one base, if they say much the same or undo each other."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core import knobs
from kbshell.learning.core.coding import CodedTable, Degrees
from kbshell.learning.core.kernels import kernel, subkernel
from kbshell.learning.core.penalty import Penalty
from kbshell.learning.core.premises import Premise, is_graded
from kbshell.learning.core.selection import BARRED

COMPARED_ROWS = 1500
TWINS = 0.95  # how much any two premises may correlate
GRADED_TWINS = 0.97  # and two slopes of one column, which are pieces of one curve
STEP_ON_SLOPE = 0.1  # how much less than others a lone step and a lone slope of one column may
RANGE_TWINS = 0.3  # a lone range says all that its column does alone, or the steps would make a staircase


class _Shapes(NamedTuple):
    """By premise."""

    tests: Ints
    graded: Bools
    ranged: Bools  # whether it is a lone range with two ends
    named: Ints  # and by column of four or more categories: the mask of those that pass
    unnamed: Ints  # and of those that fail


class _Prices(NamedTuple):
    strict: bool
    most: float  # how much two premises that test the same column may correlate
    repeating: float
    undoing: float
    bending: float


def correlations(features: Degrees) -> Degrees:
    """By pair of premises."""
    sample = features[:, :COMPARED_ROWS]
    centred = sample - sample.mean(axis=1, keepdims=True)
    products = centred @ centred.T
    norms = np.sqrt(products.diagonal()) + 1e-9
    return np.asarray(products / norms / norms[:, None])


def overlap_prices(
    table: CodedTable, premises: Sequence[Premise], alike: Degrees, ways: Floats, penalty: Penalty
) -> Floats:
    """By pair. `alike` are the premises' correlations, and `ways` the signs that their weights would have."""
    tested = np.zeros((len(premises), len(table.columns)), np.float32)
    for at, premise in enumerate(premises):
        for test in premise:
            tested[at, test.column] = 1
    shapes = _shapes(table, premises, penalty.outputs)
    rates = (penalty.rates.share * each for each in (knobs.REPEATING, knobs.UNDOING, knobs.BENDING))
    prices = np.zeros(alike.shape)
    _fill(
        alike, tested @ tested.T, ways, shapes, _Prices(penalty.strict, penalty.rates.overlap, *rates), prices
    )
    return prices


def _shapes(table: CodedTable, premises: Sequence[Premise], outputs: int) -> _Shapes:
    # With many classes, lists that cross may speak of different classes.
    lists = [at for at, bins in enumerate(table.bins) if outputs == 1 and not bins.ordered and bins.size > 3]
    places, named = (
        {column: at for at, column in enumerate(lists)},
        np.zeros((len(premises), len(lists)), np.int64),
    )
    for at, premise in enumerate(premises if lists else ()):
        for test in premise:
            if test.column in places:
                named[at, places[test.column]] = test.mask
    return _Shapes(
        np.array([*map(len, premises)]),
        np.array([*map(is_graded, premises)]),
        np.array([len(each) == 1 and each[0].is_range for each in premises]),
        named,
        2 * (2 ** table.sizes[lists] - 1) - named,
    )


@kernel
def _fill(
    alike: Degrees, shared: Degrees, ways: Floats, shapes: _Shapes, rates: _Prices, prices: Floats
) -> None:
    """`shared` counts the columns that both premises of a pair test."""
    for one in range(len(prices)):
        for other in range(one):
            likeness, columns = abs(alike[one, other]), shared[one, other]
            same_columns = columns == max(shapes.tests[one], shapes.tests[other])
            # A true exception to a rule overlaps it much, but only the strict penalty shows it to be true.
            related = same_columns if rates.strict else columns > 0
            slopes = int(shapes.graded[one]) + int(shapes.graded[other])
            if columns and _lists_cross(shapes, one, other):
                price = BARRED
            elif not related:
                price = BARRED * (likeness > TWINS + 0.02 * slopes)
            elif likeness > _most_alike(shapes, one, other, rates):
                price = BARRED
            elif slopes == 2 and same_columns:
                price = rates.bending
            else:  # in proportion to their mutual information
                undoes = alike[one, other] * ways[one] * ways[other] < 0
                rate = rates.undoing if undoes else rates.repeating * same_columns
                price = -rate * math.log1p(-(likeness**2))
            prices[one, other] = prices[other, one] = price


@subkernel
def _most_alike(shapes: _Shapes, one: int, other: int, rates: _Prices) -> float:
    lone = shapes.tests[one] == 1 and shapes.tests[other] == 1
    if lone and (shapes.ranged[one] or shapes.ranged[other]):
        return RANGE_TWINS
    if shapes.graded[one] and shapes.graded[other] and shapes.tests[one] == shapes.tests[other]:
        return GRADED_TWINS
    return rates.most - (STEP_ON_SLOPE if lone and shapes.graded[one] != shapes.graded[other] else 0.0)


@subkernel
def _lists_cross(shapes: _Shapes, one: int, other: int) -> bool:
    """Whether two lists of a column's values cut them into four groups, which two weights would tangle."""
    named, unnamed = shapes.named, shapes.unnamed
    for at in range(named.shape[1]):
        splits_named = named[one, at] & named[other, at] and named[one, at] & unnamed[other, at]
        if splits_named and unnamed[one, at] & named[other, at] and unnamed[one, at] & unnamed[other, at]:
            return True
    return False
