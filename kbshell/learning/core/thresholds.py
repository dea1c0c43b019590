"""Moves the thresholds of strong rules from the edge of a bin to where the target really changes."""

import math
from collections.abc import Container

import numpy as np

from kbshell.data.table import Floats, Numeric
from kbshell.learning.core.bins import NumberBins
from kbshell.learning.core.coding import CodedTable, Degrees
from kbshell.learning.core.losses import Loss, NumberLoss
from kbshell.learning.core.premises import ColumnTest, Form, Premise, without
from kbshell.learning.parts.rulebase import round_between

SHARP = 1.0  # a smaller step, in log-odds or in units of the noise, is not worth placing exactly
WORTH = 3.0  # nats that a moved threshold must gain
SLACK = 1.0  # nats that it may give up for a rounder number
REACH = 2  # bins that it may move


def sharpened(
    table: CodedTable,
    loss: Loss,
    premises: list[Premise],
    fitted: Floats,
    scores: Degrees,
    settled: Container[Premise],
) -> list[Premise]:
    """The premises with better thresholds, given their `fitted` weights. The `settled` ones are skipped."""
    premises, scores = list(premises), scores.copy()
    least = SHARP * (loss.noise if isinstance(loss, NumberLoss) else 1)
    for at in np.flatnonzero(np.abs(fitted).max(axis=1) > least):
        weights = fitted[at, :, None].astype(np.float32)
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
