"""The `kex+` method: its settings, and the way from examples to a tidy base."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numba.core import event
from threadpoolctl import ThreadpoolController

from kbshell.data.table import Floats, Ints, Numeric, Table
from kbshell.errors import KbshellError, counted, option
from kbshell.language import format_condition
from kbshell.learning.core.bins import NumberBins
from kbshell.learning.core.coding import CodedTable
from kbshell.learning.core.constraints import Constraints
from kbshell.learning.core.inputs import inputs_of
from kbshell.learning.core.losses import Loss, NumberLoss
from kbshell.learning.core.missing_amounts import with_missing_amounts
from kbshell.learning.core.passes import PART, Coverage, coverage, one_pass
from kbshell.learning.core.rows import RowIdentity, weighted_draw
from kbshell.learning.core.stepwise import Stepwise
from kbshell.learning.core.unknowns import neutral_to_unknowns, without_blank_rule
from kbshell.learning.core.wording import Coding
from kbshell.learning.kexplus.intervals import with_interval
from kbshell.learning.kexplus.objective import TrainingSet
from kbshell.learning.kexplus.wild import wild_note, wildness
from kbshell.learning.kexplus.writing import FittedRules, class_rules, number_rules, rounded_amounts
from kbshell.learning.learner import AllRows, AnyExamples, Examples, Measurements
from kbshell.learning.validation import SMALL, Split, usual_holdout
from kbshell.model import Comment, Domain, Goal, Kind, Statement, Theory
from kbshell.progress import Monitor

MOST_RULES = 150  # unless there are more than 100 classes
NOTHING = "Learned by kex+, which found no rule that chance would not explain as well."
TOO_SMALL = "The methods kex and id3 describe a table even if it is too small to show more."
FEW_ROWS = 100  # in a longer table that shows nothing, other methods would only describe the noise
NO_CACHE = "on every run until NUMBA_CACHE_DIR names a folder that can be written."

_THREADS = ThreadpoolController()


@dataclass(frozen=True)
class KexPlus:
    max_rules: int | None = None
    max_conditions: int = 4
    increasing: tuple[
        str, ...
    ] = ()  # columns, more of which never lowers the belief in `toward`, or the number
    decreasing: tuple[str, ...] = ()
    toward: str | None = None
    strict: bool = False  # whether to keep only rules that are beyond doubt
    sample: int | None = None  # rows in which rules are sought; their weights are fitted to all
    graded: bool = True  # whether a premise may hold by degrees
    raw_dates: tuple[str, ...] = ()  # date columns on which a rule may have a cut-off

    def __post_init__(self) -> None:
        for name, least in (("max_rules", 0), ("max_conditions", 1), ("sample", 100)):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= least):
                raise KbshellError(f"The setting `{name}` must be a whole number, {least} or more.")
        for name in ("increasing", "decreasing", "raw_dates"):
            names = getattr(self, name)
            object.__setattr__(self, name, (names,) if isinstance(names, str) else tuple(names))

    def fit(self, examples: AnyExamples, monitor: Monitor) -> Theory:
        return self.fit_in_stages(examples, monitor, first=False)[0]

    def fit_in_stages(
        self,
        examples: AnyExamples,
        monitor: Monitor,
        first: bool = True,
        parts: AllRows | None = None,
        gaps: bool = True,
    ) -> tuple[Theory, tuple[Theory, Split] | None]:
        """The base; and, if asked for the `first`, the one from which it grew, with the rows that that saw.

        Given enough rows, it learns without some, lets them set the ridge, and goes on with all. Where the
        examples are a sample, the final weights and counts come from one pass over the `parts`. A base that
        is only to be scored, on rows with no `gaps`, is spared the allowance for missing answers.
        """
        # These matrices are too small to gain from threads, whose order of addition would also vary.
        with (
            event.install_listener("numba:compile", _Compiling(monitor)),
            _THREADS.limit(limits=1, user_api="blas"),
        ):
            identity, everything, staged = RowIdentity(examples), np.arange(len(examples)), None
            split = usual_holdout(examples, identity) if len(examples) >= SMALL else None
            run = _Run(self, TrainingSet(examples, identity), split.train if split else everything, monitor)
            run.learn()
            if split:
                if first:
                    staged = run.theory(split.train, gaps=split.tests_gaps(examples.inputs)), split
                run.go_on(split.test, everything)
            if self.max_rules is None and run.stepwise.size >= run.stepwise.constraints.rules:
                monitor.note(
                    f"Stopped at {run.stepwise.size} rules, to stay readable. "
                    f"{option('max_rules', 300)} allows more."
                )
            run.note_wild_targets()
            return run.theory(everything, parts, gaps), staged


class _Run:
    """One base in the making, with the table's coding."""

    def __init__(self, settings: KexPlus, training: TrainingSet, rows: Ints, monitor: Monitor) -> None:
        self.settings, self.training, self.monitor = settings, training, monitor
        examples, is_number = training.examples, isinstance(training.loss, NumberLoss)
        self.size = settings.sample or min(15_000 + len(examples) // 12, 60_000)
        self.rows, loss = training.sample(rows, self.size)
        sample, inputs = examples.inputs.take(self.rows), inputs_of(examples.inputs, settings.raw_dates)
        classes = training.strata[self.rows] // (4 if is_number else 1)
        self.coding = Coding.of(inputs, sample, classes)
        self.monotone = training.monotone(settings.increasing, settings.decreasing, settings.toward)
        most = max(MOST_RULES, 3 * loss.outputs // 2) if settings.max_rules is None else settings.max_rules
        trends = training.trends(self.coding, self.monotone)
        self._note_codes()
        table = self.coding.coded(sample, training.clusters(self.rows))
        constraints = Constraints(
            most, settings.max_conditions, trends, table.sizes, settings.strict, settings.graded
        )
        self.stepwise = Stepwise(table, loss, constraints)

    def _note_codes(self) -> None:
        monotone = {each.name for each in self.monotone}
        for each, bins in zip(self.coding.inputs, self.coding.bins):
            if each.term in monotone and isinstance(bins, NumberBins) and len(bins.special):
                self.monitor.note(
                    f"`{each.term}` is monotone over all its numbers, even {bins.special[0]:g}, which looks "
                    "like a code. To let the code have an effect of its own, move it to a column of its own."
                )

    def note_wild_targets(self) -> None:
        """They hardly move the rules, but decide every score that squares the errors."""
        loss, fit, target = self.stepwise.loss, self.stepwise.fit, self.training.examples.target
        if isinstance(loss, NumberLoss) and isinstance(target, Numeric):
            excess = wildness(loss, fit.expected[0])
            if count := int((excess > 1).sum()):
                worst, effect = (
                    target.numbers[self.rows[excess.argmax()]],
                    "but R² and RMSE count them in full",
                )
                self.monitor.note(wild_note(target.name, count, worst, effect))

    def learn(self) -> None:
        """Run the rounds for as long as the monitor allows."""
        stepwise, monitor, shown = self.stepwise, self.monitor, set(self.stepwise.premises)
        for _ in stepwise.rounds():
            size = counted(stepwise.size, "rule")
            monitor.progress(f"Learning, {size}", stepwise.turn)
            if monitor.tracing:
                penalty, loss = "strict" if stepwise.penalty.strict else "lenient", stepwise.fit.misfit
                monitor.trace(
                    f"Round {stepwise.turn} ({penalty}): {size}, loss {loss / stepwise.table.rows:.4f}"
                )
                for premise in (each for each in stepwise.premises if each not in shown):
                    monitor.trace(
                        f"  + if {format_condition(self.coding.condition(stepwise.table, premise))}"
                    )
                shown = set(stepwise.premises)
            if monitor.should_stop():
                return

    def go_on(self, unseen: Ints, rows: Ints) -> None:
        self.stepwise.calibrate(*self._sample(unseen)[1:])
        if len(self.rows) < 0.95 * self.size or len(rows) < 2 * self.size:  # else the sample is full already
            self.rows, table, loss = self._sample(rows)
            self.stepwise.turn_to(table, loss)
            if not self.monitor.should_stop():
                self.learn()

    def _sample(self, rows: Ints) -> tuple[Ints, CodedTable, Loss]:
        drawn, loss = self.training.sample(rows, self.size)
        inputs = self.training.examples.inputs.take(drawn)
        return drawn, self.coding.coded(inputs, self.training.clusters(drawn)), loss

    def theory(self, rows: Ints, parts: AllRows | None = None, gaps: bool = True) -> Theory:
        """The base as it stands, with its weights fitted to all of `rows`, or else of the `parts`."""
        stepwise, training, target = self.stepwise.finished(), self.training, self.training.examples.target
        fitted = self._fitted(stepwise, rows, parts)
        if isinstance(stepwise.loss, NumberLoss):
            goals: list[Statement] = [Goal(target.name, Domain(Kind.NUMBER))]
            rules = number_rules(fitted, self.coding, training, stepwise.loss.noise)
        else:
            goals = [Goal(target.name, Domain(Kind.ONE_OF, target.values))]  # type: ignore[union-attr]
            rules = class_rules(fitted, self.coding, training)
        asked = self.coding.questions(fitted.premises)
        asked |= self.coding.questions_about(each.name for each in self.monotone)
        questions = [asked[name] for name in training.examples.inputs.columns if name in asked]
        nothing = [NOTHING, TOO_SMALL] if len(training.examples) < FEW_ROWS else [NOTHING]
        heading = [Comment(f"# {line}") for line in (["Learned by kex+."] if stepwise.size else nothing)]
        theory = Theory((*heading, *questions, *goals, *self.monotone, *rules))
        examples = training.examples
        if isinstance(stepwise.loss, NumberLoss):
            theory = self._with_uncertainty(theory, fitted, stepwise.loss.noise, gaps)
        elif gaps and isinstance(examples, Examples):
            theory = neutral_to_unknowns(theory, examples, training.identity.ordered(rows))
        return theory if theory.size.rules <= stepwise.constraints.rules else without_blank_rule(theory)

    def _with_uncertainty(self, theory: Theory, fitted: FittedRules, noise: float, gaps: bool) -> Theory:
        """With amounts for missing answers, and an interval around what the rounded amounts give."""
        examples = self.training.examples
        drawn = weighted_draw(examples.row_weights[self.rows])
        examples = examples.take(self.rows[drawn])
        assert isinstance(examples, Measurements)
        if gaps and len(fitted.premises) <= self.stepwise.constraints.rules:
            theory = with_missing_amounts(theory, examples.target.name, examples.inputs)
        predicted = (rounded_amounts(fitted, self.training, noise) @ fitted.features)[drawn]
        length = sum(map(fitted.table.length, fitted.premises))
        return with_interval(theory, examples, predicted, length, gaps)

    def _fitted(self, stepwise: Stepwise, rows: Ints, parts: AllRows | None) -> FittedRules:
        premises, weights, training = stepwise.premises, stepwise.fit.weights, self.training
        covered = coverage(premises, stepwise.table, stepwise.loss)
        if len(rows) > len(self.rows):
            rows = training.identity.ordered(rows) if len(rows) < 10 * PART else rows
            some = (rows[start : start + PART] for start in range(0, len(rows), PART))
            weights, covered = self._passed(
                stepwise,
                weights,
                ((training.examples.inputs.take(each), training.loss.take(each)) for each in some),
            )
        if parts:
            stepped, covered = self._passed(
                stepwise, weights, ((each.inputs, training.loss_of(each)) for each in parts())
            )
            weights = stepped if training.examples.weights is None else weights  # the parts carry no weights
        return FittedRules(premises, weights, stepwise.table, covered)

    def _passed(
        self, stepwise: Stepwise, weights: Floats, parts: Iterator[tuple[Table, Loss]]
    ) -> tuple[Floats, Coverage]:
        coded = ((self.coding.coded(inputs), stepwise.scaled_alike(loss)) for inputs, loss in parts)
        stepped, covered = one_pass(stepwise.premises, stepwise.active, stepwise.ridges, weights, coded)
        if stepwise.policy:  # whose weights are not the likeliest, but decide as it does
            return weights, covered
        return stepped * (stepped * stepwise.constraints.signs(stepwise.premises) >= 0), covered


class _Compiling(event.Listener):
    """Tells the user why the very first run is slow."""

    def __init__(self, monitor: Monitor) -> None:
        self.monitor, self.said = monitor, False

    def on_start(self, compiling: Any) -> None:
        if not self.said:
            self.said = True
            self.monitor.note(
                "Compiling the learner for this machine. It takes a few seconds, "
                + ("this once." if compiling.data["dispatcher"].stats.cache_path else NO_CACHE)
            )

    def on_end(self, _: object) -> None:
        pass
