"""Whether the outcomes of new rows are those that a base expects."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kbshell.consultation.source import Base
from kbshell.data.mappings import outcome_named
from kbshell.data.matching import Matched
from kbshell.data.options import AS_FOUND
from kbshell.data.table import Bools, Floats, Ints, Nominal, Numeric
from kbshell.errors import counted
from kbshell.model import Theory
from kbshell.progress import Monitor
from kbshell.scoring import intervals
from kbshell.scoring.alerts import LEAST_GAP, SIGMAS, Alert
from kbshell.scoring.outcomes import class_names
from kbshell.scoring.scorers import scorer_for
from kbshell.scoring.scores import average, part, probabilities, variance
from kbshell.scoring.weighting import (
    class_weights_in,
    class_weights_text,
    weights_in_force,
)

LEAST_CHANGE = 0.15  # in the mean of an amount, as a share of it
LONG_TAIL = 1.5  # a standard deviation of this many means shows one
WILD = 5  # times the error that all but one row in a hundred stay within


class _Gap(NamedTuple):
    """What a base expects of each row, beside what came about."""

    expected: Floats
    observed: Any  # numbers, or whether each belief came true
    weights: Floats | None

    def take(self, rows: Bools) -> "_Gap":
        return _Gap(self.expected[rows], self.observed[rows], part(self.weights, rows))

    @property
    def hoped(self) -> float:
        return average(self.expected, self.weights)

    @property
    def seen(self) -> float:
        return average(self.observed, self.weights)

    @property
    def spread(self) -> float:
        return math.sqrt(variance(self.observed, self.weights))

    @property
    def evidence(self) -> float:
        return intervals.effective_rows(len(self.expected), self.weights)

    @property
    def error(self) -> float:
        """The standard error of the mean difference."""
        error = intervals.standard_error(self.expected - self.observed, self.weights)
        if self.observed.dtype != bool:
            return error
        # A few rows that all came out alike show no spread of their own.
        squares = None if self.weights is None else self.weights**2
        return max(error, math.sqrt(average(self.expected * (1 - self.expected), squares) / self.evidence))


class Backtest:
    """Compares what a base expects of any part of the labelled rows with what came about.

    `learned` is the evidence that the base rests on, in rows of equal weight, if its profile tells.
    """

    def __init__(
        self,
        base: Base,
        goal: str,
        rows: Matched,
        weights: Floats | None,
        learned: int | None,
        listener: Monitor,
    ) -> None:
        self.theory: Theory = base.theory
        self.goal, self.rows, self.weights, self._learned = goal, rows, weights, learned
        self.outcomes = scorer_for(base, goal, AS_FOUND).outcomes(rows.inputs) if rows.labels else None
        values = class_names(self.theory.vocabulary[goal])
        self._subject = f"The rate of `{values[1]}`" if len(values) == 2 else "The mean outcome"
        self._class_factors = self._undoing_class_weights(listener)

    def compare(self, rows: Ints) -> tuple[dict[str, tuple[float, float]], list[Alert]]:
        """Each figure as expected and as seen, and the alerts."""
        self._alerts: list[Alert] = []
        return dict(self._outcomes(rows)), self._alerts

    def _undoing_class_weights(self, listener: Monitor) -> Floats | None:
        """A factor for the belief in each class, after which it says how often the class comes about."""
        labels, text = self.rows.labels, weights_in_force(self.theory, "class_weights")
        if text is None or not isinstance(labels, Nominal) or labels.missing.all():
            return None
        given, goal = class_weights_in(text), self.theory.vocabulary[self.goal]
        values, note = (
            class_names(goal),
            f"Beliefs are corrected for the class weights ({class_weights_text(given)})",
        )
        if isinstance(given, str):  # the base does not record how common each class was
            listener.note(f"{note} by the shares of the classes in these rows, so those are not checked.")
            known = ~labels.missing
            sizes = np.bincount(labels.codes[known], part(self.weights, known), len(values))
            return np.asarray(sizes[: len(values)] / sizes.sum())
        listener.note(f"{note} before they are compared with the outcomes.")
        named = {outcome_named(goal, value): weight for value, weight in given.items()}
        return np.array([1 / named.get(value, 1) for value in values])

    def _outcomes(self, rows: Ints) -> Iterator[tuple[str, tuple[float, float]]]:
        labels, outcomes = self.rows.labels, self.outcomes
        if labels is None or outcomes is None:
            return
        rows = rows[~labels.missing[rows]]
        beliefs, decisions = outcomes.weighed[rows], outcomes.scores.decisions[rows]
        weights = part(self.weights, rows)
        if isinstance(labels, Numeric):
            every = _Gap(beliefs[:, 0], labels.numbers[rows], weights)
            yield from self._numeric_gap(every.take(~np.isnan(every.expected)))
            return
        if self._class_factors is not None:
            beliefs = probabilities(probabilities(beliefs) * self._class_factors)
        codes, places = labels.codes[rows], np.arange(len(rows))
        watched = np.ones(len(rows), int) if beliefs.shape[1] == 2 else beliefs.argmax(axis=1)
        yield from self._gap(
            "calibration", _Gap(beliefs[places, watched], codes == watched, weights), LEAST_GAP
        )
        right = _Gap(beliefs[places, decisions], codes == decisions, weights)
        yield from self._gap("accuracy", right.take(decisions >= 0), LEAST_GAP)

    def _numeric_gap(self, whole: _Gap) -> Iterator[tuple[str, tuple[float, float]]]:
        """A few wild values swell the spread and hide any gap, so a second test does without them.

        They may be real, as rare large claims are. So with them the gap must be no narrower, or still
        beyond chance.
        """
        if not len(whole.expected):
            return
        count = len(self._alerts)
        yield from self._gap("calibration", whole, whole.spread / 4)
        is_tame = np.abs(whole.observed - whole.expected) <= self._wild_error
        if len(self._alerts) > count or not is_tame.any():
            return
        tame = whole.take(is_tame)
        mean, spread, side = tame.seen, tame.spread, np.sign(tame.seen - tame.hoped)
        least = spread / 4
        if tame.observed.min() >= 0:  # the spread of costs and counts is often greater than their mean
            least = min(least, LEAST_CHANGE * abs(whole.hoped))
        # Where the mean rests on a few large values, a sample that lacks them falls short by chance.
        may_lack_tail = side * mean <= 0 and not spread < LONG_TAIL * abs(mean)
        needed = min(abs(mean - tame.hoped), max(least, SIGMAS * whole.error))
        if side * (whole.seen - whole.hoped) >= needed and not may_lack_tail:
            wild = int((~is_tame).sum())
            self._judge(
                "calibration", tame, least, f", leaving out {counted(wild, 'wild value')}" * bool(wild)
            )

    @cached_property
    def _wild_error(self) -> float:
        """Far beyond all but a few of the errors in all the rows, which leaves a long tail nearly whole."""
        assert isinstance(self.rows.labels, Numeric) and self.outcomes is not None
        errors = np.abs(self.rows.labels.numbers - self.outcomes.weighed[:, 0])
        errors = np.sort(errors[~np.isnan(errors)])
        few = min(max(len(errors) // 100, 4), len(errors) // 10)
        return WILD * float(errors[-1 - few])

    def _gap(self, kind: str, rows: _Gap, least: float) -> Iterator[tuple[str, tuple[float, float]]]:
        if len(rows.expected):
            self._judge(kind, rows, least)
            yield kind, (rows.hoped, rows.seen)

    def _judge(self, kind: str, rows: _Gap, least: float, aside: str = "") -> None:
        hoped, seen = rows.hoped, rows.seen
        gap = hoped - seen if kind == "accuracy" else abs(hoped - seen)
        # The rows that the base was learned from were a sample too.
        error = rows.error * math.sqrt(1 + rows.evidence / (self._learned or rows.evidence))
        if gap > max(least, SIGMAS * error):
            what = "The accuracy" if kind == "accuracy" else self._subject
            now, then = (f"{each:,.0f}" if abs(each) >= 999.5 else f"{each:.3g}" for each in (seen, hoped))
            message = f"{what} in `{self.goal}` is {now}{aside}, where the base expects {then}."
            self._alerts.append(Alert(self.goal, kind, message))
