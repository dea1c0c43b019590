"""`monitor`: whether new rows still resemble those that a base was learned from."""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Unpack, get_args

import numpy as np

from kbshell.consultation.results import json_ready
from kbshell.consultation.source import Base
from kbshell.data.columns import Typist
from kbshell.data.mappings import has_column
from kbshell.data.matching import Matched, read_for
from kbshell.data.options import AS_FOUND, ReadKeywords, ReadOptions, Source
from kbshell.data.sheet import Sheet, find_header, joined, quoted
from kbshell.data.sources import sheets
from kbshell.data.table import Floats, Ints, Numeric
from kbshell.errors import KbshellError, listing, option
from kbshell.model import Profile, Theory
from kbshell.progress import Monitor, Warner
from kbshell.scoring.alerts import CHANCE, Alert
from kbshell.scoring.backtesting import Backtest
from kbshell.scoring.profile import profiles, rules_checksum, score_column
from kbshell.scoring.scorers import scorer_for
from kbshell.scoring.scores import part
from kbshell.scoring.stability import Stability, StabilityCheck, evidence_of
from kbshell.scoring.weighting import (
    NONE,
    note_absent,
    weighed,
    weights_header,
    weights_in_force,
)

PeriodLength = Literal["day", "week", "month", "quarter", "year"]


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


class _Comparer:
    """Checks any part of the new rows, and collects the alerts."""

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
        self._as_sampled: set[str] = set()
        self.known = {name: each for name, each in known.items() if each.counts}
        self.score = score_column(base.theory, goal, rows)
        learned = max(map(evidence_of, self.known.values()), default=None)
        self._backtest = Backtest(base, goal, rows, weights, learned, listener)
        self.alerts: list[Alert] = []

    def mind_unweighted_profiles(self, listener: Monitor) -> None:
        """Only like is compared with like."""
        self._as_sampled = {name for name, each in self.known.items() if each.effective is None}
        if self._as_sampled:
            listener.note(
                "The base's profile counts rows without their weights, so inputs are compared in that way. "
                f"To weigh them too, name the earlier rows with {option('against')}."
            )

    def period(self, name: str | None, rows: Ints, chance: float) -> Period:
        check = StabilityCheck(self.theory, self.known, part(self.weights, rows), self._as_sampled, chance)
        columns = (column.take(rows) for column in self.rows.inputs if column.name in self.known)
        inputs = {column.name: check.stability(column) for column in columns}
        score = check.shift(self.score.take(rows), "score") if self.goal in self.known else None
        outcomes, alerts = self._backtest.compare(rows)
        self.alerts += [each._replace(period=name) for each in (*check.alerts, *alerts)]
        return Period(len(rows), inputs, score, outcomes)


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
