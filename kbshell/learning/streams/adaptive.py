"""Weighted rules that follow a stream: KEX's calculus on FLORA's window, with contexts kept for their return.

1. Predict each example, then add it to the window.
2. When the mistakes since the last revision are a fair share of those in the window, revise the rules.
3. When mistakes pile up, store the context as it was before they began, and start another on trial.
4. During the trial, predict with the new rules or a stored context's, whichever fit the new rows better.
5. After it, the alarm proves false, or a stored context has returned, or the context is new.
"""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats
from kbshell.language.printer import format_statement
from kbshell.learning.encoding import Case, Schema
from kbshell.learning.incremental import CodedStudent
from kbshell.learning.learner import Examples
from kbshell.learning.limits import COUNT, check_ranges
from kbshell.learning.selectors import evidence_rule, written
from kbshell.learning.streams.alarm import Alarm, Suspicion
from kbshell.learning.streams.contexts import Context, context_attributes
from kbshell.learning.streams.index import RuleIndex
from kbshell.model import Theory, Value
from kbshell.progress import Monitor

STALE = 0.3  # the share of the window's mistakes that calls for a revision
TRIAL = (30, 400)  # rows: as many as the context before had, within these bounds
MOST_VALUES = 1000  # of one attribute; later ones stay unseen, so that memory is bounded
FADING, STEP = 0.7, 0.1  # of the recent residuals, and of the weight that they get


class Drift(NamedTuple):
    """A change of concept. Rows count the examples learned from, from 1."""

    row: int  # where it probably began
    noticed: int
    context: int | None = None
    returned: bool = False
    dropped: tuple[str, ...] = ()
    added: tuple[str, ...] = ()


@dataclass(frozen=True)
class Adaptive:
    window: int = 2000  # the most examples that a context remembers
    contexts: int = 8  # the most that are stored
    max_rules: int = 40  # for each class
    max_conditions: int = 4

    def __post_init__(self) -> None:
        check_ranges(self, window=(10, math.inf), contexts=COUNT, max_conditions=COUNT)

    def start(self, header: Examples) -> "Follower":
        return Follower(Schema.of(header), self)

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        follower = self.start(examples)
        follower.study(examples, monitor)
        follower.revise(monitor)
        follower.momentum = 0.0  # the rows to come do not follow on from the table's last
        return follower.model()


@dataclass(eq=False)
class Follower(CodedStudent):
    settings: Adaptive
    current: Context = field(default_factory=lambda: Context(1))
    stored: list[Context] = field(default_factory=list)  # the latest last
    alarm: Alarm = field(default_factory=Alarm)
    trial: Drift | None = None
    drifts: list[Drift] = field(default_factory=list)  # those that nobody has taken yet
    rows: int = 0
    numbered: int = 1  # contexts
    fresh: list[list[float]] = field(
        default_factory=list
    )  # rows since the last revision, each with its label
    mistakes: int = 0  # among those
    residuals: list[float] = field(default_factory=list)  # by how much each class was lately underrated
    momentum: float = 0.0  # how far those carry over to the next row: about 0 unless classes come in runs

    def __post_init__(self) -> None:
        self._index = RuleIndex(self.current.rules, self.schema)
        self._asked: tuple[list[float], list[float]] | None = None

    def beliefs_one(self, case: Case) -> dict[Value, float]:
        classes = self.schema.classes
        return dict(zip(classes, self._beliefs(self._encoded(case)))) if classes else {}

    def row_beliefs(self, row: Floats) -> Floats:
        return np.array(self._beliefs(row.tolist()))

    def learn_one(self, case: Case, label: Value, monitor: Monitor) -> None:
        row, schema = self._encoded(case), self.schema
        if -1 in row or label not in schema.classes or not case.keys() <= self._index.names:
            full = {each.name for each in schema.attributes if len(each.codes or ()) >= MOST_VALUES}
            shape = len(schema.classes), len(schema.attributes)
            schema.admit({name: value for name, value in case.items() if name not in full}, label)
            if shape != (len(schema.classes), len(schema.attributes)):
                self.__post_init__()
            row = self._encoded(case)
        self._learn(row, schema.classes.index(label), monitor)

    def learn_row(self, row: Floats, label: int, monitor: Monitor) -> None:
        self._learn(row.tolist(), label, monitor)

    def _encoded(self, case: Case) -> list[float]:
        return [each.encode_one(case.get(each.name)) for each in self.schema.attributes]

    def _beliefs(self, row: list[float]) -> list[float]:
        """A row is mostly asked about and then learned, so the last answer is kept."""
        if self._asked is None or self._asked[0] != row:
            scores = self._index.scores(row)
            if self.momentum:
                for label, residual in enumerate(self.residuals):
                    scores[label] += self.momentum * residual
            top = max(scores)
            odds = [math.exp(score - top) for score in scores]
            total = sum(odds)
            self._asked = row, [each / total for each in odds]
        return self._asked[1]

    def _learn(self, row: list[float], label: int, monitor: Monitor) -> None:
        beliefs = self._beliefs(row)
        wrong = beliefs.index(max(beliefs)) != label
        self._carry_over(beliefs, label)
        self.fresh.append([label, *row])
        self.rows += 1
        self.mistakes += wrong
        remembered = len(self.current.labels)
        if suspicion := self.alarm.hear(wrong):
            self._start_trial(suspicion, monitor)
        elif self.trial and self.rows - self.trial.noticed >= self._trial_length():
            self.revise(monitor)
            self._end_trial(monitor)
        elif len(self.fresh) > remembered or (wrong and self.mistakes > STALE * self.alarm.rate * remembered):
            self.revise(monitor)

    def _carry_over(self, beliefs: list[float], label: int) -> None:
        """One gradient step on the momentum."""
        residuals, slope = self.residuals, 0.0
        residuals += [0.0] * (len(beliefs) - len(residuals))
        for each, belief in enumerate(beliefs):
            error = (each == label) - belief
            slope += error * residuals[each]
            residuals[each] = FADING * residuals[each] + error
        self.momentum = max(0.0, self.momentum + STEP * slope / (1 + self.rows / 1000) ** 0.25)
        self._asked = None

    def _remember(self) -> None:
        width = len(self.schema.attributes) + 1
        rows = [row + [math.nan] * (width - len(row)) if len(row) < width else row for row in self.fresh]
        table = np.array(rows, float).reshape(-1, width)
        self.current.extend(table[:, 1:], table[:, 0].astype(int), self.settings.window)
        self.fresh, self.mistakes = [], 0

    def _fit(self, context: Context) -> float:
        return context.revise(self.schema, self.settings.max_rules, self.settings.max_conditions)

    def revise(self, monitor: Monitor) -> None:
        self._remember()
        current, classes = self.current, len(self.schema.classes)
        price = self._fit(current)
        if self.trial:
            losses = [current.loss(each.rules, classes) for each in self.stored]
            if min(losses) < current.loss(current.rules, classes) + price:
                current.rules = self.stored[losses.index(min(losses))].rules
        self.__post_init__()
        if monitor.tracing:
            rules = "".join(f"\n  {format_statement(rule)}" for rule in current.written(self.schema))
            monitor.trace(f"Row {self.rows}: revised on the last {len(current.labels)}.{rules}")

    def _trial_length(self) -> int:
        return min(max(TRIAL[0], len(self.stored[-1].labels)), TRIAL[1])

    def _start_trial(self, suspicion: Suspicion, monitor: Monitor) -> None:
        self._remember()
        later = self.current.split(min(suspicion.rows, len(self.current.labels) - 1))
        self._fit(self.current)
        if self.trial:
            self._end_trial(monitor)
        self.current.error_rate = suspicion.usual
        self.stored = [*self.stored, self.current][-self.settings.contexts :]
        self.trial = Drift(self.rows - len(later.labels) + 1, self.rows)
        self.current, self.alarm = later, Alarm()
        monitor.trace(
            f"Row {self.rows}: too many mistakes since row {self.trial.row}. A new context is on trial."
        )
        self.revise(monitor)

    def _verdict(self, trial: Drift, current: Context) -> tuple[Context | None, Drift | None]:
        """The stored context that the rows on trial belong to, and the drift unless the alarm was false."""
        classes, before = len(self.schema.classes), self.stored[-1]
        # The rows that raised the alarm were picked for their mistakes, and prove nothing.
        rows = max(len(current.labels) - (trial.noticed - trial.row + 1), 1)
        if current.bears_out(before, classes, rows):
            return before, None
        chosen = [each for each in self.stored[:-1] if each.rules == current.rules]
        known = next((each for each in chosen if current.bears_out(each, classes, rows)), None)
        old, new = ([*map(format_statement, each.written(self.schema))] for each in (before, current))
        return known, trial._replace(
            context=known.number if known else self.numbered + 1,
            returned=known is not None,
            dropped=tuple(rule for rule in old if rule not in new),
            added=tuple(rule for rule in new if rule not in old),
        )

    def _end_trial(self, monitor: Monitor) -> None:
        assert self.trial
        known, drift = self._verdict(self.trial, self.current)
        self.trial = None
        self.drifts += [drift] if drift else []
        if known:
            self.stored.remove(known)
            known.extend(self.current.cells, self.current.labels, self.settings.window)
            self.current = known
            self._fit(known)
            self.__post_init__()
        else:
            self.numbered = self.current.number = self.numbered + 1
        monitor.trace(f"Row {self.rows}: this is context {self.current.number}.")

    def unsettled(self) -> Drift | None:
        """The drift that is on trial, as it would be reported now."""
        if self.trial is None:
            return None
        twin = replace(self, current=replace(self.current))
        twin.revise(Monitor())
        return self._verdict(self.trial, twin.current)[1]

    def context_attributes(self) -> list[str]:
        return context_attributes([*self.stored, self.current], self.schema) if self.rows else []

    def model(self) -> Theory:
        usual = np.array(self._index.always)
        usual[: len(self.residuals)] += self.momentum * np.array(self.residuals)
        rules = [*evidence_rule((), usual, self.schema), *self.current.written(self.schema)]
        return written(rules, self.schema, f"Adaptive rules, as they stood after {self.rows:,} rows.")
