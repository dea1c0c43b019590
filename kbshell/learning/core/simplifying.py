"""Rewrites rules so that they read more plainly, and say the same."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, permutations

import numpy as np

from kbshell.data.table import Bools, Floats, Nominal, Numeric
from kbshell.learning.core.coding import CodedTable, Degrees
from kbshell.learning.core.losses import ClassLoss, Loss
from kbshell.learning.core.premises import ColumnTest, Form, Premise, is_graded, narrowed, without

FEW_TIES = 0.05  # as a share of the rows in a range
NEARLY_PURE = 0.1  # the share of other classes in some rows, beside their share in all
DECISIVE = 4.0  # log-odds


def turned(table: CodedTable, premise: Premise) -> Premise:
    """A lone test says the same as its opposite. This is the one with fewer values, or else fewer rows."""
    if len(premise) != 1 or not (other := table.opposite(premise[0])):
        return premise
    if other.graded:
        return (other._replace(form=Form.RISES),)
    column = table.columns[other.column]
    if isinstance(column, Nominal) and column.values == ("no", "yes"):
        return (other._replace(mask=4),)
    return (
        min(
            premise[0], other, key=lambda test: (test.mask.bit_count(), np.count_nonzero(table.degrees(test)))
        ),
    )


def without_take_backs(
    table: CodedTable, premises: list[Premise], weights: Floats
) -> tuple[list[Premise], Floats]:
    """The same model, where "A adds 5, but A and t takes back 3" reads "A adds 2, and A and not t adds 3"."""
    rules = dict(zip(premises, weights.copy()))
    for premise in premises if weights.shape[1] == 1 else ():
        for test in premise if len(premise) > 1 else ():
            rest, opposite, weight = without(premise, test), table.opposite(test), rules[premise]
            outer = rest if rest in rules else turned(table, rest)
            if not opposite or outer not in rules or not (flipped := narrowed(rest, opposite)):
                continue
            way = 1 if outer == rest else -1  # a rule on the opposite test says the same, less a constant
            if flipped in rules or -1.2 < way * weight / (rules[outer] + 1e-12) < 0:
                rules[outer] = rules[outer] + way * rules.pop(premise)
                rules[()] = rules[()] + weight * (way < 0)
                rules[flipped] = rules.get(flipped, 0 * weight) - weight
                break
    return [*rules], np.array([*rules.values()])


def without_riders(
    table: CodedTable, loss: Loss, premises: list[Premise], active: Bools, weights: Floats
) -> tuple[list[Premise], Bools, Floats]:
    """Without tests that add nothing to a premise whose other tests already decide the class.

    Log loss likes such a test, since it holds the belief down where another rule agrees.
    """
    kept: dict[Premise, tuple[Bools, Floats]] = {}
    for premise, used, own in zip(premises, active, weights):
        output = int(own.argmax())
        truth = loss.truth[output] if len(own) > 1 or own[0] > 0 else 1 - loss.truth[0]
        for test in premise if isinstance(loss, ClassLoss) and (len(own) == 1 or own.max() > 0) else ():
            if len(premise) > 1 and _rides_along(table, without(premise, test), test, truth):
                premise = without(premise, test)
        other_used, other = kept.get(premise, (used, 0 * own))
        kept[premise] = used | other_used, own + other
    return [*kept], np.array([used for used, _ in kept.values()]), np.array([own for _, own in kept.values()])


def _rides_along(table: CodedTable, rest: Premise, test: ColumnTest, truth: Degrees) -> bool:
    rows = table.cover(rest) > 0
    if not rows.any() or is_graded(rest) or 1 - truth[rows].mean() > NEARLY_PURE * (1 - truth.mean()):
        return False
    degrees, outcomes = table.degrees(test)[rows], truth[rows] - truth[rows].mean()
    degrees = degrees - degrees.mean()
    return bool(degrees @ outcomes <= 2 * degrees.std() * outcomes.std() * math.sqrt(len(outcomes)))


def joined(
    table: CodedTable, premises: list[Premise], active: Bools, weights: Floats, output: int
) -> Iterator[tuple[list[Premise], Bools, Floats]]:
    """Models in which an output's two weightiest lone crisp tests give way to their conjunction."""
    sizes = np.abs(weights[:, output]) * [len(each) == 1 and not each[0].graded for each in premises]
    pair = np.argsort(-sizes, kind="stable")[:2]
    if len(pair) < 2 or sizes[pair].min() < DECISIVE:
        return
    for side in (1, -1) if weights.shape[1] == 1 else (1,):
        is_turned = side * weights[pair, output] < 0
        tests = [premises[at][0] for at in pair]
        one, other = (table.opposite(test) if turn else test for test, turn in zip(tests, is_turned))
        if one and other and (both := narrowed((one,), other)) and both not in premises:
            chosen = np.vstack([active, np.arange(active.shape[1]) == output])
            start = np.vstack([weights, chosen[-1] * side * sizes[pair].sum()])
            start[0, output] += weights[pair, output] @ is_turned  # so the score stays where both hold
            start[pair, output], chosen[pair, output] = 0, False
            yield [*premises, both], chosen, start


def disjoint(table: CodedTable, premises: list[Premise], weights: Floats) -> tuple[list[Premise], Floats]:
    """The same model, where "x > 5 adds 2, but x > 8 takes back 1" reads "5 to 8 adds 2, and x > 8 adds 1".

    A category likewise gets its whole effect from one rule. Steps that go the same way are left as they are.
    """
    rules = dict(zip(premises, weights.copy()))
    parted = {at for at, bins in enumerate(table.bins) if not bins.ordered}
    while weights.shape[1] == 1:
        for outer, inner in permutations([each for each in rules if len(each) == 1], 2):
            rest = _remainder(table, outer[0], inner[0])
            if rest and (rules[outer] * rules[inner] < 0 or rest.column in parted):
                parted.add(rest.column)
                rules[inner] += (weight := rules.pop(outer))
                rules[rest,] = rules.get((rest,), 0) + weight
                break
        else:
            break
    return [*rules], np.array([*rules.values()])


def _remainder(table: CodedTable, outer: ColumnTest, inner: ColumnTest) -> ColumnTest | None:
    """The test that holds where `outer` does and `inner` does not, if that lies within it."""
    if outer[:2] != inner[:2] or outer.form > Form.RANGE or narrowed((outer,), inner) != (inner,):
        return None
    if outer.form == Form.VALUES:
        mask = outer.mask - inner.mask
        is_run = not (mask + (mask & -mask)) & mask
        return outer._replace(mask=mask) if is_run or not table.bins[outer.column].ordered else None
    if outer.high == inner.high:
        return outer._replace(high=inner.low)
    return outer._replace(low=inner.high) if outer.low == inner.low else None


def with_closed_ranges(table: CodedTable, premise: Premise) -> Premise:
    """So that `mass in 26.1..33` becomes `mass in 26..33`, if few rows lie on the lower end."""

    def closed(test: ColumnTest) -> ColumnTest:
        column = table.columns[test.column]
        if (
            test.form != Form.RANGE
            or not math.isfinite(test.high - test.low)
            or not isinstance(column, Numeric)
        ):
            return test
        ties = np.count_nonzero(column.numbers == test.low)
        few = 0 < ties <= FEW_TIES * table.degrees(test).sum() and not table.whole[test.column]
        return test._replace(low=math.nextafter(test.low, -math.inf)) if few else test

    return tuple(map(closed, premise))


def segmented(premises: list[Premise], weights: Floats, most: int) -> tuple[list[Premise], Floats]:
    """The same model, with the overlapping slopes of a column cut into pieces that follow one another.

    Each piece then says all that the column does over its range.
    """
    groups = defaultdict(list)
    for at, premise in enumerate(premises):
        if len(premise) == 1 and premise[0].form == Form.RISES and weights.shape[1] == 1:
            groups[premise[0].column].append(at)
    rules = dict(zip(premises, weights))
    for column, members in groups.items():
        slopes = [premises[at][0] for at in members]
        pieces: dict[Premise, Floats] = {}
        for low, high in pairwise(sorted({end for test in slopes for end in (test.low, test.high)})):
            shares = [
                (high - low) / (test.high - test.low) * (test.low <= low < test.high) for test in slopes
            ]
            if any(shares):
                pieces[(ColumnTest(column, Form.RISES, low, high),)] = shares @ weights[members]
        if len(rules) - len(members) + len(pieces) <= most + 1:
            rules = {
                premise: each
                for premise, each in rules.items()
                if not (len(premise) == 1 and premise[0] in slopes)
            }
            rules |= pieces
    return ([*rules], np.array([*rules.values()])) if groups else (premises, weights)
