"""Keeps premises plain: no test that excludes nothing, no two that say the same, and exact thresholds."""

import math
from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import pairwise

import numpy as np

from kbshell.data.table import Bools, Floats, Nominal, Numeric
from kbshell.learning.core import knobs
from kbshell.learning.core.bins import NumberBins
from kbshell.learning.core.coding import CodedTable, Degrees
from kbshell.learning.core.fitter import Fit
from kbshell.learning.core.losses import Loss, NumberLoss
from kbshell.learning.core.penalty import Penalty
from kbshell.learning.core.premises import ColumnTest, Form, Premise, is_graded, narrowed, without
from kbshell.learning.parts.rulebase import round_between

SHARP = 1.0  # a smaller step, in log-odds or in units of the noise, is not worth placing exactly
WORTH = 3.0  # nats that a moved threshold must gain
SLACK = 1.0  # nats that it may give up for a rounder number
FEW_TIES = 0.05  # as a share of the rows in a range
REACH = 2  # bins that it may move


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


def correlations(features: Degrees) -> Degrees:
    """By pair of premises, and without their signs."""
    sample = features[:, :1500]
    centred = sample - sample.mean(axis=1, keepdims=True)
    products = centred @ centred.T
    norms = np.sqrt(products.diagonal()) + 1e-9
    return np.asarray(np.abs(products) / norms / norms[:, None])


def rivals_among(premises: Sequence[Premise], alike: Degrees, columns: int, penalty: Penalty) -> Bools:
    """By pair, whether two premises are so `alike` that they could only repeat or undo each other."""
    tested = np.zeros((len(premises), columns), np.float32)
    for at, premise in enumerate(premises):
        for test in premise:
            tested[at, test.column] = 1
    shared, lengths = tested @ tested.T, tested.sum(axis=1)
    graded = np.array([is_graded(premise) for premise in premises], np.int8)
    slopes, lone = graded + graded[:, None], (lengths == 1) & (lengths == 1)[:, None]
    # A true exception to a rule overlaps it much, but only the strict penalty can tell that it is true.
    related = (shared == np.maximum(lengths, lengths[:, None])) if penalty.strict else shared > 0
    limits = penalty.rates.overlap - np.where(lone & (slopes == 1), knobs.STEP_OVERLAP, 0)
    limits[(slopes == 2) & (lengths == lengths[:, None])] = knobs.GRADED_OVERLAP
    if not penalty.strict:  # a range says all that its column does alone, or the steps would make a staircase
        ranges = np.array(
            [
                len(each) == 1 and each[0].form == Form.RANGE and math.isfinite(each[0].high - each[0].low)
                for each in premises
            ]
        )
        limits[lone & (ranges | ranges[:, None])] = 0.3
    rivals = alike > np.where(related, limits, 0.95 + 0.02 * slopes)
    np.fill_diagonal(rivals, False)
    return np.asarray(rivals)


def without_take_backs(
    table: CodedTable, premises: list[Premise], weights: Floats
) -> tuple[list[Premise], Floats]:
    """The same model, where "A adds 5, but A and t takes back 3" reads "A adds 2, and A and not t adds 3"."""
    rules = dict(zip(premises, weights.copy()))
    for premise in premises if weights.shape[1] == 1 else ():
        for test in premise if len(premise) > 1 else ():
            rest, opposite, weight = without(premise, test), table.opposite(test), rules[premise]
            if not opposite or rest not in rules or not (flipped := narrowed(rest, opposite)):
                continue
            if flipped in rules or -1.2 < weight / (rules[rest] + 1e-12) < 0:
                rules[rest] = rules[rest] + rules.pop(premise)
                rules[flipped] = rules.get(flipped, 0 * weight) - weight
                break
    return [*rules], np.array([*rules.values()])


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


def sharpened(
    table: CodedTable, loss: Loss, premises: list[Premise], fit: Fit, settled: Container[Premise]
) -> list[Premise]:
    """The premises, with strong rules' thresholds moved from a bin's edge to where the target changes."""
    premises, scores = list(premises), fit.scores.copy()
    least = SHARP * (loss.noise if isinstance(loss, NumberLoss) else 1)
    for at in np.flatnonzero(np.abs(fit.weights).max(axis=1) > least):
        weights = fit.weights[at, :, None].astype(np.float32)
        for place in range(0 if premises[at] in settled else len(premises[at])):
            for end in ("low", "high"):
                premise = premises[at]
                test = premise[place]
                if test.form == Form.RANGE and math.isfinite(getattr(test, end)):
                    threshold = _better_threshold(table, loss, scores, weights, premise, test, end)
                    moved = (*premise[:place], test._replace(**{end: threshold}), *premise[place + 1 :])  # type: ignore[arg-type]
                    if moved != premise and moved not in premises:
                        scores += weights * (table.cover(moved) - table.cover(premise))
                        premises[at] = moved
    return premises


def _better_threshold(
    table: CodedTable,
    loss: Loss,
    scores: Degrees,
    weights: Degrees,
    premise: Premise,
    test: ColumnTest,
    end: str,
) -> float:
    column, bins, now = table.columns[test.column], table.bins[test.column], float(getattr(test, end))
    assert isinstance(column, Numeric) and isinstance(bins, NumberBins)
    if bins.exact:
        return now
    cut, edges = (
        int(np.searchsorted(bins.cuts, now)),
        np.r_[[-np.inf] * REACH, bins.cuts, [np.inf] * (REACH + 1)],
    )
    low, high = edges[cut], edges[cut + 2 * REACH]
    low, high = (low, min(high, test.high)) if end == "low" else (max(low, test.low), high)
    rest = table.cover(without(premise, test))
    rows = np.flatnonzero((column.numbers > low) & (column.numbers <= high) & (rest > 0))
    numbers, part = column.numbers[rows], loss.take(rows)
    sides = np.where(numbers > now, -1, 1).astype(np.float32)
    before = scores.take(rows, axis=1)
    flipped = before + weights * (rest[rows] * sides * (1 if end == "low" else -1))
    losses = (part.at(flipped)[0] - part.at(before)[0]) * sides  # of being above, and not below
    distinct, places = np.unique(numbers, return_inverse=True)
    gains = np.bincount(places, losses).cumsum()[:-1] - losses[numbers <= now].sum()
    if gains.max(initial=0) < WORTH:
        return now
    worse, best = np.flatnonzero(gains < gains.max() - SLACK), gains.argmax()
    first, last = worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(gains))
    return round_between(float(distinct[first]), float(distinct[last]))
