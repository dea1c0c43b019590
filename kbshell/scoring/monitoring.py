"""`monitor`: whether new rows still resemble those that a base was learned from.

An alert takes a change that is both large and too unlikely to be chance, so a fresh sample raises none.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Unpack, get_args

import numpy as np
from scipy.special import chdtrc, xlogy

from kbshell.consultation.results import json_ready
from kbshell.consultation.source import Base
from kbshell.data.columns import Typist
from kbshell.data.mappings import has_column, outcome_named
from kbshell.data.matching import Matched, read_for
from kbshell.data.options import AS_FOUND, ReadKeywords, ReadOptions, Source
from kbshell.data.sheet import Sheet, find_header, joined, quoted
from kbshell.data.sources import sheets
from kbshell.data.table import Bools, Floats, Ints, Nominal, Numeric, Series
from kbshell.errors import KbshellError, counted, listing, option
from kbshell.model import Profile, Symbol, Theory, Value
from kbshell.progress import Monitor, Warner
from kbshell.scoring import intervals
from kbshell.scoring.outcomes import class_names
from kbshell.scoring.profile import counts_in, numbers_of, profiles, rules_checksum, score_column
from kbshell.scoring.scorers import scorer_for
from kbshell.scoring.scores import average, part, probabilities, variance
from kbshell.scoring.weighting import (
    NONE,
    class_weights_in,
    class_weights_text,
    note_absent,
    weighed,
    weights_header,
    weights_in_force,
)

PeriodLength = Literal["day", "week", "month", "quarter", "year"]

CHANCE = 1e-4  # a change that is likelier than this in a fresh sample raises no alert
SIGMAS = 3.9  # the same, in standard errors
LEAST_PSI = 0.1
LEAST_GAP = 0.05  # in a missing rate, an accuracy or a mean belief
LEAST_CHANGE = 0.15  # in the mean of an amount, as a share of it
LONG_TAIL = 1.5  # a standard deviation of this many means shows one
WILD = 5  # times the error that all but one row in a hundred stay within
LEAST_EXCESS = 0.01  # the share of cells with new values, or out of range


class Alert(NamedTuple):
    name: str  # of the input, or of the goal
    kind: str  # psi, missing, new_values, out_of_range, score, calibration or accuracy
    message: str
    period: str | None = None


class Stability(NamedTuple):
    """One input in the new rows. The shares are of all of them."""

    psi: float
    missing: float
    learned_missing: float
    out_of_range: float = 0
    new_values: dict[Value, int] | None = None


class Period(NamedTuple):
    """`outcomes` has, if there are labels, what the base expected of these rows and what came about."""

    rows: int
    inputs: dict[str, Stability]
    score_psi: float | None
    outcomes: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class Monitoring:
    goal: str
    version: str
    overall: Period
    periods: dict[str, Period]
    alerts: list[Alert]
    weights: str | None = None  # the column that the rows are weighted by

    def to_data(self) -> dict[str, Any]:
        """What JSON can hold."""
        data = json_ready(vars(self))
        return {**data.pop("overall"), **data}


def monitor(
    base: Base,
    data: Source,
    *,
    goal: str | None = None,
    by: str | None = None,
    every: PeriodLength = "month",
    against: Source | None = None,
    weights: str | None = None,
    options: ReadOptions = AS_FOUND,
    listener: Monitor | None = None,
    **reading: Unpack[ReadKeywords],
) -> Monitoring:
    """Compare new rows with the base's profile, or with the rows of `against`.

    `by` names a column of periods, or of dates that are grouped by `every`. `weights` names one that says how
    much each row counts: by default the one that the base records, and `none` for no column.

    >>> kbshell.monitor(kbshell.learn("penguins.csv"), "penguins.csv").alerts
    []
    """
    if every not in get_args(PeriodLength):
        raise KbshellError(f"There is no period `{every}`. Choose from {listing(get_args(PeriodLength))}.")
    options, listener = replace(options, split_by=by, **reading), listener or Warner()
    theory, goal = base.theory, scorer_for(base, goal, options).goal.name
    if against is not None:
        known = _profiles_of(against, theory, goal, weights, options, listener)
    elif not (known := {each.name: each for each in theory.all(Profile)}):
        raise KbshellError(
            f"The base has no profile of its data. Name the earlier rows with {option('against')}."
        )
    if goal in known and known[goal].rules != rules_checksum(theory, goal):
        listener.note("The rules have changed since they were profiled, so the score is not compared.")
        del known[goal]
    sheet = joined(sheets(data, options, listener))
    if not len(sheet):
        raise KbshellError(f"{sheet.name} has no rows.")
    header = weights_header(theory, weights, sheet, listener)
    sheet, row_weights, _ = weighed(sheet, header, goal, options, listener)
    labelled = has_column(theory, goal, sheet, options)
    matched = read_for(theory, sheet, options, goal=goal, labelled=labelled)
    comparer = _Comparer(base, goal, known, matched, row_weights, listener)
    if against is None and weights_in_force(theory):
        comparer.mind_unweighted_profiles(listener)
    if unprofiled := [quoted(name) for name in comparer.rows.inputs.columns if name not in known]:
        listener.note(f"Not compared, for lack of a profile: {listing(unprofiled)}.")
    overall = comparer.period(None, np.arange(len(sheet)), CHANCE)
    members = _periods(sheet, by, every, Typist(options, listener)) if by else {}
    periods = {name: comparer.period(name, rows, CHANCE / len(members)) for name, rows in members.items()}
    return Monitoring(goal, base.version, overall, periods, comparer.alerts, header)


def _profiles_of(
    past: Source, theory: Theory, goal: str, weights: str | None, options: ReadOptions, listener: Monitor
) -> dict[str, Profile]:
    """Earlier rows are weighted as the new ones are, if they have the column."""
    sheet, name = joined(sheets(past, options, Monitor())), weights or weights_in_force(theory)
    header = find_header(name, sheet.cells.columns) if name else None
    if name and name != NONE and not header:
        note_absent(name, sheet, listener)
    sheet, row_weights, _ = weighed(sheet, header, goal, options, listener)
    inputs = read_for(theory, sheet, options, goal=goal, labelled=False).inputs
    return {each.name: each for each in profiles(theory, inputs, goal, weights=row_weights)}


def psi(learned: Ints, new: Ints) -> float:
    """The population stability index of two counts by bin. An empty bin counts as half a row."""
    used = (learned + new) > 0
    if not (learned.any() and new.any()):
        return 0
    before, after = (np.maximum(counts[used], 0.5) / counts.sum() for counts in (learned, new))
    return float(((after - before) * np.log(after / before)).sum())


def _chance(learned: np.ndarray, new: np.ndarray) -> float:
    """How likely two samples of one population are to differ this much, by the G-test."""
    counts = np.array([learned, new])[:, (learned + new) > 0]
    if counts.shape[1] < 2 or not counts.sum(axis=1).all():
        return 1
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return float(chdtrc(counts.shape[1] - 1, 2 * xlogy(counts, counts / expected).sum()))


def _chance_of_share(before: float, learned: float, now: float, rows: float) -> float:
    return _chance(np.array([before, max(learned - before, 0)]), np.array([now, max(rows - now, 0)]))


def _learned(profile: Profile) -> Ints:
    return np.array([*profile.counts, profile.other, profile.missing])


def _worth(profile: Profile) -> float:
    """The evidence in each row that a profile counts."""
    return _evidence(profile) / int(_learned(profile).sum())


def _evidence(profile: Profile) -> int:
    """In rows of equal weight."""
    return profile.effective or int(_learned(profile).sum())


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


class _Comparer:
    """Compares any part of the new rows with the profiles, and collects the alerts."""

    def __init__(
        self,
        base: Base,
        goal: str,
        known: dict[str, Profile],
        rows: Matched,
        weights: Floats | None,
        listener: Monitor,
    ) -> None:
        self.theory: Theory = base.theory
        self.goal, self.rows, self.weights = goal, rows, weights
        self._as_sampled: set[str] = set()  # the names whose profiles lack the weights that the rows had
        self.known = {name: each for name, each in known.items() if each.counts}
        self.score = score_column(base.theory, goal, rows)
        self.outcomes = scorer_for(base, goal, AS_FOUND).outcomes(rows.inputs) if rows.labels else None
        values = class_names(self.theory.vocabulary[goal])
        self._subject = f"The rate of `{values[1]}`" if len(values) == 2 else "The mean outcome"
        self.alerts: list[Alert] = []
        self._class_factors = self._undoing_class_weights(listener)

    def mind_unweighted_profiles(self, listener: Monitor) -> None:
        """Only like is compared with like."""
        self._as_sampled = {name for name, each in self.known.items() if each.effective is None}
        if self._as_sampled:
            listener.note(
                "The base's profile counts rows without their weights, so inputs are compared in that way. "
                f"To weigh them too, name the earlier rows with {option('against')}."
            )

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

    def period(self, name: str | None, rows: Ints, chance: float) -> Period:
        self._period, self._chance, self._weights = name, chance, part(self.weights, rows)
        columns = (column.take(rows) for column in self.rows.inputs if column.name in self.known)
        inputs = {column.name: self._stability(column) for column in columns}
        score = self._shift(self.score.take(rows), "score") if self.goal in self.known else None
        return Period(len(rows), inputs, score, dict(self._outcomes(rows)))

    def _alert(self, name: str, kind: str, message: str) -> None:
        self.alerts.append(Alert(name, kind, message, self._period))

    def _counts(self, column: Series) -> tuple[Ints, float]:
        """The cells in each bin of their profile, and the evidence in each."""
        weights = None if column.name in self._as_sampled else self._weights
        counts = counts_in(self.known[column.name], column, weights)
        return counts, intervals.effective_rows(len(column), weights) / int(counts.sum())

    def _shift(self, column: Series, kind: str) -> float:
        profile, (counts, worth) = self.known[column.name], self._counts(column)
        learned, new = _learned(profile)[:-1], counts[:-1]
        index = psi(learned, new)
        if index > LEAST_PSI and _chance(learned * _worth(profile), new * worth) < self._chance:
            subject = "The score of " * (kind == "score") + f"`{column.name}`"
            self._alert(column.name, kind, f"{subject} has shifted: its PSI is {index:.2f}.")
        return index

    def _stability(self, column: Series) -> Stability:
        name, profile = column.name, self.known[column.name]
        weights = None if name in self._as_sampled else self._weights
        now, before = average(column.missing, weights), profile.missing / int(_learned(profile).sum())
        learned, rows = _evidence(profile), intervals.effective_rows(len(column), weights)
        found = Stability(self._shift(column, "psi"), now, before)
        chance = _chance_of_share(before * learned, learned, now * rows, rows)
        if abs(now - before) > LEAST_GAP and chance < self._chance:
            self._alert(
                name, "missing", f"`{name}` is missing in {now:.1%} of the rows, and was in {before:.1%}."
            )
        symbol = self.theory.vocabulary[name]
        if isinstance(column, Nominal):
            return found._replace(new_values=self._new_values(column, symbol, profile))
        return found._replace(out_of_range=self._out_of_range(column, symbol, profile))

    def _is_excessive(self, count: int, rows: int, expected: int, profile: Profile) -> bool:
        learned = int(_learned(profile).sum())
        is_many = count / rows > expected / learned + LEAST_EXCESS
        return is_many and _chance_of_share(expected, learned, count, rows) < self._chance

    def _new_values(self, column: Nominal, symbol: Symbol, profile: Profile) -> dict[Value, int]:
        seen = {*profile.values, *(symbol.values if profile.other else ())}
        new = {value: count for value, count in column.counts().items() if count and value not in seen}
        # Values that were seen once show how many a fresh sample would bring (Good and Turing).
        if self._is_excessive(
            sum(new.values()), len(column), profile.counts.count(1) + profile.other, profile
        ):
            values = listing(map(quoted, sorted(new, key=lambda value: -new[value])), 5)
            rows = counted(sum(new.values()), "row")
            self._alert(column.name, "new_values", f"`{column.name}` has new values in {rows}: {values}.")
        return new

    def _out_of_range(self, column: Numeric, symbol: Symbol, profile: Profile) -> float:
        if profile.range is None:
            return 0
        low, high = numbers_of(profile.range)
        outside = int(((column.numbers < low) | (column.numbers > high)).sum())
        far = int(symbol.plausible.excludes(column.numbers).sum()) if symbol.plausible else 0
        if far > len(column) * LEAST_EXCESS / 2 or self._is_excessive(outside, len(column), 2, profile):
            place = "{}..{}".format(*profile.range)
            message = f"`{column.name}` lies outside {place} in {counted(max(outside, far), 'row')}."
            self._alert(column.name, "out_of_range", message)
        return outside / len(column)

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
        count = len(self.alerts)
        yield from self._gap("calibration", whole, whole.spread / 4)
        is_tame = np.abs(whole.observed - whole.expected) <= self._wild_error
        if len(self.alerts) > count or not is_tame.any():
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
        learned = max(map(_evidence, self.known.values()), default=rows.evidence)
        error = rows.error * math.sqrt(1 + rows.evidence / learned)
        if gap > max(least, SIGMAS * error):
            what = "The accuracy" if kind == "accuracy" else self._subject
            now, then = (f"{each:,.0f}" if abs(each) >= 999.5 else f"{each:.3g}" for each in (seen, hoped))
            self._alert(
                self.goal, kind, f"{what} in `{self.goal}` is {now}{aside}, where the base expects {then}."
            )


def _periods(sheet: Sheet, by: str, every: PeriodLength, typist: Typist) -> dict[str, Ints]:
    """The rows of each period, in order."""
    column = typist.column(sheet, sheet.header(by))
    is_date = isinstance(column, Numeric) and column.is_date
    column = column.as_nominal() if isinstance(column, Numeric) else column
    names = [_period_of(value, every) if is_date else str(value) for value in column.values]
    codes = {name: code for code, name in enumerate(dict.fromkeys([*names, "(missing)"]))}
    periods = np.array([codes[name] for name in (*names, "(missing)")])[column.codes]
    return {name: rows for name, code in codes.items() if len(rows := np.flatnonzero(periods == code))}


def _period_of(day: Any, every: PeriodLength) -> str:
    forms = {
        "day": "%Y-%m-%d",
        "week": "%G-W%V",
        "month": "%Y-%m",
        "quarter": f"%Y-Q{(day.month + 2) // 3}",
        "year": "%Y",
    }
    return f"{day:{forms[every]}}"
