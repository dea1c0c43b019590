"""Weighted rules that follow a stream: KEX's calculus on FLORA's window, with contexts kept for their return.

1. Predict each example, then add it to the window.
2. When the mistakes since the last revision are a fair share of those in the window, revise the rules.
3. When mistakes pile up, store the context as it was before they began, and start another on trial.
4. During the trial, predict with the new rules or a stored context's, whichever fit the new rows better.
5. After it, the alarm proves false, or a stored context has returned, or the context is new.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kbshell.data.table import Floats
from kbshell.language.printer import format_statement
from kbshell.learning.calibration import next_sharpness
from kbshell.learning.incremental import CodedOnlineModel, Drift
from kbshell.learning.learner import Examples
from kbshell.learning.parts.encoding import UNSEEN, Case, Schema
from kbshell.learning.parts.limits import COUNT, check_ranges
from kbshell.learning.parts.selectors import evidence_rule, smoothed, written
from kbshell.learning.streams.alarm import Alarm, Suspicion
from kbshell.learning.streams.contexts import Context, as_statements, context_attributes
from kbshell.learning.streams.index import RuleIndex
from kbshell.learning.streams.premises import Rules
from kbshell.learning.streams.trends import Trend, with_trends
from kbshell.model import Theory, Value
from kbshell.progress import Monitor

STALE = 0.3  # the share of the window's mistakes that calls for a revision
TRIAL = (20, 400)  # rows: half as many as the context before had, within these bounds
DOUBT = 5.0  # log-likelihood that an alarm's rows are granted, since they were picked for their mistakes
LUCK = 1.0  # and for each condition found on them, since a search always finds something
MOST_VALUES = 1000  # of one attribute; later ones stay unseen, so that memory is bounded
FADING, STEP = 0.7, 0.1  # of the recent residuals, and of the weight that they get


@dataclass(frozen=True)
class Adaptive:
    window: int = 2000  # the most examples that a context remembers
    contexts: int = 8  # the most that are stored
    max_rules: int = 40  # for each class
    max_conditions: int = 4
    sums: bool = True  # whether a premise may compare a weighted sum of numbers with a threshold

    def __post_init__(self) -> None:
        check_ranges(self, window=(10, math.inf), contexts=COUNT, max_conditions=COUNT)

    def start(self, header: Examples) -> "AdaptiveRules":
        return AdaptiveRules(Schema.of(header), self)

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        online = self.start(examples)
        online.learn_all(examples, monitor)
        online.revise(monitor)
        online.momentum = 0.0  # the rows to come do not follow on from the table's last
        return online.model()


@dataclass(eq=False)
class AdaptiveRules(CodedOnlineModel):
    settings: Adaptive
    current: Context = field(default_factory=lambda: Context(1))
    leading: Rules = field(default_factory=list)  # those that predict: in a trial, maybe a stored context's
    stored: list[Context] = field(default_factory=list)  # the latest last
    alarm: Alarm = field(default_factory=Alarm)
    trial: Drift | None = None
    drifts: list[Drift] = field(default_factory=list)  # those that nobody has taken yet
    rows: int = 0
    numbered: int = 1  # contexts
    fresh: list[list[float]] = field(default_factory=list)  # since the last revision: a label, then cells
    mistakes: int = 0  # among those
    residuals: list[float] = field(default_factory=list)  # by how much each class was lately underrated
    momentum: float = 0.0  # how far those carry over to the next row: about 0 unless classes come in runs
    sharpness: float = 1.0  # a factor on all log-odds, since rules fit their window better than new rows
    trends: list[Trend] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._reindex()

    def _reindex(self) -> None:
        self._index = RuleIndex(self.leading, self.schema, self.current)
        self._asked: tuple[Case, list[float], list[float]] | None = None

    def beliefs_one(self, case: Case) -> dict[Value, float]:
        if not self.schema.classes:
            return {}
        row = self.schema.cells_of(case)
        beliefs = self._beliefs(row)
        self._asked = case, row, beliefs  # it is mostly the next to be learned
        return dict(zip(self.schema.classes, beliefs))

    def row_beliefs(self, row: Floats) -> Floats:
        return np.array(self._beliefs(row.tolist()))

    def learn_one(self, case: Case, label: Value, monitor: Monitor) -> None:
        schema, asked = self.schema, self._asked
        row, beliefs = asked[1:] if asked and asked[0] is case else (schema.cells_of(case), None)
        if UNSEEN in row or label not in schema.classes or not self._index.names.issuperset(case):
            for trend in self.trends:
                trend.check(case, schema)
            full = {each.name for each in schema.attributes if len(each.codes or ()) >= MOST_VALUES}
            shape = len(schema.classes), len(schema.attributes)
            schema.admit({name: value for name, value in case.items() if name not in full}, label)
            if self.trends and shape[0] < len(schema.classes):  # a trend binds once its class has turned up
                self.constrain((), ())
            if shape != (len(schema.classes), len(schema.attributes)):
                self._reindex()
            row, beliefs = self._known(schema.cells_of(case)), None
        self._learn(row, schema.classes.index(label), beliefs or self._beliefs(row), monitor)

    def learn_row(self, row: Floats, label: int, monitor: Monitor) -> None:
        self._learn(row.tolist(), label, self._beliefs(row.tolist()), monitor)

    def _known(self, row: list[float]) -> list[float]:
        """The row, in which a value that has never been seen counts as missing."""
        pairs = zip(row, self.schema.attributes)
        return [math.nan if cell == UNSEEN and each.codes is not None else cell for cell, each in pairs]

    def _beliefs(self, row: list[float]) -> list[float]:
        row = self._known(row) if UNSEEN in row else row
        if all(map(math.isnan, row)):
            return [
                *smoothed(
                    np.bincount(self.current.labels, None, len(self.schema.classes)).astype(float)
                ).tolist()
            ]
        return self._index.beliefs(row, self._usual(), self.sharpness)

    def _usual(self) -> list[float]:
        """The log-odds before any rule with a condition."""
        scores = self._index.always.copy()
        if self.momentum:
            for label, residual in enumerate(self.residuals):
                scores[label] += self.momentum * residual
        return scores

    def _learn(self, row: list[float], label: int, beliefs: list[float], monitor: Monitor) -> None:
        wrong = beliefs.index(top := max(beliefs)) != label
        self.sharpness = next_sharpness(self.sharpness, top - 1 + wrong, self.rows)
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
        if len(residuals) < len(beliefs):
            residuals += [0.0] * (len(beliefs) - len(residuals))
        for each, belief in enumerate(beliefs):
            error = (each == label) - belief
            slope += error * residuals[each]
            residuals[each] = FADING * residuals[each] + error
        momentum = self.momentum + STEP * slope / (1 + self.rows / 1000) ** 0.25
        self.momentum = momentum if momentum > 0 else 0.0
        self._asked = None

    def remembered(self) -> Context:
        """The present context, with the rows since its last revision."""
        width, context = len(self.schema.attributes) + 1, replace(self.current)
        rows = [row + [math.nan] * (width - len(row)) if len(row) < width else row for row in self.fresh]
        table = np.array(rows, float).reshape(-1, width)
        context.extend(table[:, 1:], table[:, 0].astype(int), self.settings.window)
        return context

    def _remember(self) -> None:
        self.current, self.fresh, self.mistakes = self.remembered(), [], 0

    def _fitted(self, context: Context, hidden: Collection[int] = ()) -> Context:
        settings = self.settings
        context.revise(
            self.schema, settings.max_rules, settings.max_conditions, settings.sums, hidden, self.trends
        )
        return context

    def revise(self, monitor: Monitor) -> None:
        self._remember()
        self.leading = self._fitted(self.current).rules
        if self.trial:
            loss, likeliest = self._likeliest(self.stored, self.current)
            self.leading = likeliest.rules if loss < self.current.cost else self.leading
        self._reindex()
        if monitor.tracing:
            rules = "".join(f"\n  {rule}" for rule in self._spelt(self.leading))
            monitor.trace(f"Row {self.rows}: revised on the last {len(self.current.labels)}.{rules}")

    def constrain(self, trends: Sequence[Trend], excluded: Collection[int]) -> None:
        """Keep to more trends from now on, and forget some attributes. Every context is revised to match."""
        for trend in trends:
            for value in ((column := trend.column(self.schema)) and column.codes) or ():
                trend.rank(value)
        self.trends += trends
        if self.rows:
            self._remember()
            for context in (*self.stored, self.current):
                context.forget(excluded)
                self._fitted(context)
            self.revise(Monitor())

    def _likeliest(self, contexts: list[Context], later: Context) -> tuple[float, Context]:
        """The context whose rules best fit some examples, after their loss."""
        losses = [later.loss(each.rules, len(self.schema.classes)) for each in contexts]
        return min(losses), contexts[losses.index(min(losses))]

    def _united(self, earlier: Context, later: Context) -> Context | None:
        """Two contexts as one, unless it is cheaper to describe them apart."""
        both = self._fitted(earlier.followed_by(later), earlier.separating(later, self.schema))
        return both if both.cost < earlier.cost + later.cost + DOUBT + LUCK * later.conditions else None

    def _trial_length(self) -> int:
        return min(max(TRIAL[0], len(self.stored[-1].labels) // 2), TRIAL[1])

    def _start_trial(self, suspicion: Suspicion, monitor: Monitor) -> None:
        self._remember()
        earlier = replace(self.current)
        later = earlier.split(min(suspicion.rows, len(earlier.labels) - 1))
        brief = self.trial and len(earlier.labels) < TRIAL[0]
        earlier = earlier if brief else self._fitted(earlier)
        if brief or (self.trial and self._united(earlier, self._fitted(later))):
            self.alarm.dismiss()  # rules so young err in bursts
            self._reindex()
            return
        self.current = earlier
        if self.trial:
            self._end_trial(monitor)
        self.stored = [*self.stored, self.current][-self.settings.contexts :]
        self.trial = Drift(self.rows - len(later.labels) + 1, self.rows)
        self.current, self.alarm = later, Alarm(len(self.stored[-1].labels))
        monitor.trace(
            f"Row {self.rows}: too many mistakes since row {self.trial.row}. A new context is on trial."
        )
        self.revise(monitor)

    def _verdict(self, trial: Drift, later: Context) -> tuple[Context, Drift | None]:
        """The context that the rows on trial belong to, and the drift unless the alarm was false."""
        *older, before = self.stored
        if same := self._united(before, later):
            return same, None
        known = self._united(self._likeliest(older, later)[1], later) if older else None
        context = known or replace(later, number=self.numbered + 1)
        drift = trial._replace(context=context.number, returned=known is not None)
        return context, drift.changing(self._spelt(before.rules), self._spelt(context.rules))

    def _end_trial(self, monitor: Monitor) -> None:
        assert self.trial
        self.current, drift = self._verdict(self.trial, self.current)
        self.trial, self.leading = None, self.current.rules
        self.drifts += [drift] if drift else []
        self.stored = [each for each in self.stored if each.number != self.current.number]
        self.numbered = max(self.numbered, self.current.number)
        self._reindex()
        monitor.trace(f"Row {self.rows}: this is context {self.current.number}.")

    def _spelt(self, rules: Rules) -> list[str]:
        return [*map(format_statement, as_statements(rules, self.schema))]

    def take_drifts(self) -> list[Drift]:
        drifts, self.drifts = self.drifts, []
        return drifts

    def unsettled(self) -> Drift | None:
        if self.trial is None:
            return None
        twin = replace(self)
        twin.revise(Monitor())
        return self._verdict(self.trial, twin.current)[1]

    def context_attributes(self) -> list[str]:
        return context_attributes([*self.stored, self.current], self.schema) if self.rows else []

    def trusted(self) -> "AdaptiveRules":
        """Itself or, until the rows after an alarm bear out the rules on trial, as if there had been none.

        The rows before an alarm were picked for their mistakes, so rules that fit them may be far off.
        """
        if self.trial is None:
            return self
        before, later, classes = self.stored[-1], self.remembered(), len(self.schema.classes)
        since = replace(later).split(self.rows - self.trial.noticed)
        gain = since.loss(before.rules, classes) - since.loss(self.leading, classes)
        length = self.current.cost - self.current.loss(self.current.rules, classes)  # of the new rules
        if gain > DOUBT + length:
            return self
        return replace(self, current=before.followed_by(later), leading=before.rules, fresh=[], trial=None)

    def model(self) -> Theory:
        if (trusted := self.trusted()) is not self:
            return trusted.model()
        always = evidence_rule((), self.sharpness * np.array(self._usual()), self.schema)
        title = f"Adaptive rules, as they stood after {self.rows:,} rows."
        theory = written(
            [*always, *as_statements(self.leading, self.schema, self.sharpness)], self.schema, title
        )
        return with_trends(theory, self.trends, self.schema)
