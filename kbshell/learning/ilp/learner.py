"""From a task to clauses: settles the language and the sample, runs the search, and writes the result."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kbshell.engine.relations import Database
from kbshell.errors import KbshellError, counted
from kbshell.learning.ilp.bias import Bias
from kbshell.learning.ilp.closure import closures, length_from_positives
from kbshell.learning.ilp.examples import GroundExamples, closed_world
from kbshell.learning.ilp.invention import UNION_COST, folded, unions
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.prover import Prover
from kbshell.learning.ilp.reasons import reasons
from kbshell.learning.ilp.sample import ExampleTable
from kbshell.learning.ilp.search import Search
from kbshell.learning.ilp.selection import FEW, Hypothesis
from kbshell.learning.ilp.spelling import rule_of, tabling
from kbshell.learning.ilp.task import Task
from kbshell.model import Statement
from kbshell.progress import Monitor

if TYPE_CHECKING:
    from kbshell.learning.ilp.weights import Weighting

_WHOLE = 10_000  # up to so many examples, all are searched on
_SAMPLE = 1_000  # of each class, if there are more
_GLANCE = 0.02  # of the usual effort
_SECOND_TRY = 0.3
_NEARLY = 0.025  # the share of errors in a theory that all but fits
_NOISY = 0.03  # the share of errors above which weights are considered
_DEAR = 30.0  # literals that an error costs, where there is no noise
_SHORT = 5  # literals of a theory that is no accident, however few the examples


class InductionResult(NamedTuple):
    statements: list[Statement]
    ended: str
    reasons: list[str]
    examples: GroundExamples | None = None  # those that it is judged by, if it drops the closed world
    note: str = ""  # on the kind of theory, which a fold of a cross-validation keeps to itself


@dataclass(frozen=True)
class Inducer:
    """The settings of an induction. Where one is None, the task's bias decides."""

    max_body: int | None = None
    max_variables: int | None = None
    max_clauses: int | None = None
    recursion: bool | None = None
    negation: bool | None = None
    constants: bool | None = None
    invention: bool | None = None
    weighted: bool | None = None  # None leaves it to cross-validation, where the examples are noisy
    prior: float | None = None
    effort: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.prior is not None and not (self.weighted and 0 < self.prior < 1):
            raise KbshellError("A prior is for weighted clauses, and lies between 0 and 1.")
        if self.weighted and self.recursion:
            raise KbshellError("Weighted clauses cannot be recursive.")

    def completed(self, task: Task, monitor: Monitor) -> GroundExamples:
        """The task's examples, with the negatives of a closed world if it has none."""
        if task.examples.negatives:
            return task.examples
        sample = task.examples.sample(task.database.terms)
        inferred = Language(task.target, task.bias, sample, Prover(task.database, monitor)).inferred
        negatives = closed_world(sample, inferred, np.random.default_rng(self.seed))
        if not negatives:
            raise KbshellError(
                f"`{task.target}` holds of all that the background knows. Give negative examples."
            )
        monitor.note(
            f"There are no negative examples, so {counted(len(negatives), 'other tuple')} count as false."
        )
        return GroundExamples(task.examples.positives, negatives)

    def induce(self, task: Task, examples: GroundExamples, monitor: Monitor) -> InductionResult:
        if self.prior is not None and task.schema and task.schema.classes:
            raise KbshellError(f"A prior is for a yes/no target, and `{task.schema.label}` has classes.")
        bias = self._bias(task.bias)
        search = self._attempt(task, task.database, bias, examples, monitor, self.effort)
        if self.weighted:
            return InductionResult(
                self._weighting(search, task, examples).statements(self.prior), search.ended, []
            )
        search = self._widened(search, task, examples) if search.best.errors else search
        search, invented = self._with_unions(search, task, examples)
        if search.best.errors and (other := self._fitting(search, task, examples)):
            statements = [*self._clauses(other, search.language, len(invented)), *invented]
            note = "No theory fits that, so only the positives count, with as few others as can be."
            is_open = not task.examples.negatives and other.errors
            return InductionResult(statements, "solved", [], *((task.examples, note) if is_open else ()))
        if self.weighted is None and task.examples.negatives and _is_noisy(search):
            weighting = self._weighting(search, task, examples)
            if losses := weighting.beats_exact():
                statements = weighting.statements(float(weighting.labels.mean()))
                note = (
                    "Weighted clauses cross-validate better than exact ones: log loss {:.2f} against {:.2f}."
                )
                return InductionResult([*statements, *invented], search.ended, [], note=note.format(*losses))
        return InductionResult(
            [*self._clauses(search.best, search.language, len(invented)), *invented],
            search.ended,
            reasons(search),
        )

    def _weighting(self, search: Search, task: Task, examples: GroundExamples) -> "Weighting":
        from kbshell.learning.ilp.weights import Weighting  # numba is slow to import

        whole, has_classes = examples.sample(search.prover.terms), bool(task.schema and task.schema.classes)
        # Tables bring their own counts, as relations.
        return Weighting(search, whole, has_classes, not task.schema, np.random.default_rng(self.seed))

    def _attempt(
        self,
        task: Task,
        database: Database,
        bias: Bias,
        examples: GroundExamples,
        monitor: Monitor,
        effort: float,
    ) -> Search:
        whole = examples.sample(database.terms)
        return self._search(Language(task.target, bias, whole, Prover(database, monitor)), whole, effort)

    def _widened(self, search: Search, task: Task, examples: GroundExamples) -> Search:
        """Popper's bias cannot speak of constants or negation. They are used if only they make it exact."""
        bias, monitor = search.language.bias, search.prover.monitor
        wider = self._bias(replace(task.bias, constants=True, negation=True, recursion=bias.recursion))
        if bias.declarations is not None or wider == bias or monitor.should_stop():
            return search
        other = self._attempt(task, task.database, wider, examples, monitor, self.effort * _GLANCE)
        most = min(search.best.length(search.sample), max(len(examples.positives) / 2, _SHORT))
        if other.best.errors or other.best.length(other.sample) >= most:
            return search
        monitor.note("The predicates of the bias fit the examples only with constants or negation.")
        return other

    def _with_unions(
        self, search: Search, task: Task, examples: GroundExamples
    ) -> tuple[Search, list[Statement]]:
        """The search again with invented predicates, and their clauses, if that gives a shorter theory."""
        bias, best, monitor = search.language.bias, search.best, search.prover.monitor
        is_wanted = bias.invention or (bias.invention is None and not best.errors)
        offered = unions(search.language, best.bodies, not best.errors) if is_wanted else []
        if (
            not offered
            or bias.max_clauses < 3
            or best.length(search.sample) < UNION_COST + 2
            or monitor.should_stop()
        ):
            return search, []
        rules = [rule for each in offered for rule in each.rules()]
        database = Database(task.database.program.theory.extended(rules), tables=task.database.tables)
        wider = replace(
            bias,
            predicates=bias.predicates and (*bias.predicates, *(each.predicate for each in offered)),
            types=bias.types
            | {each.predicate: bias.types[each.first] for each in offered if each.first in bias.types},
            max_clauses=bias.max_clauses - 2,
        )
        other = self._attempt(task, database, wider, examples, monitor, self.effort * _SECOND_TRY)
        names = {literal.name for body in other.best.bodies for literal in body}
        used = [each for each in offered if each.predicate.name in names]
        fits = len(other.best.bodies) + 2 * len(used) <= bias.max_clauses
        if not (
            used
            and fits
            and other.best.length(other.sample) + UNION_COST * len(used)
            < best.length(search.sample) + bool(bias.invention)
        ):
            return search, []
        return other, [rule for each in used for rule in each.rules()]

    def _fitting(self, search: Search, task: Task, examples: GroundExamples) -> Hypothesis | None:
        """A theory without errors that the search passed by: a transitive closure, or a much longer one."""
        language, sample = search.language, search.sample
        if search.prover.monitor.should_stop():
            return None
        found = list(closures(sample, language)) if len(sample) == len(examples.rows) else []
        if exact := next((each for each in found if not each.errors), None):
            return exact
        if language.bias.noise:
            return None
        longer = self._insisting(search, task, examples)
        if task.examples.negatives or not found:
            return longer
        return min(filter(None, [longer, *found]), key=lambda each: length_from_positives(each, sample))

    def _insisting(self, search: Search, task: Task, examples: GroundExamples) -> Hypothesis | None:
        """A Popper task promises no noise. So where a theory all but fits, an exact one may be far longer.

        Where the negatives are only assumed, it is the positives that must all be covered.
        """
        language, is_assumed = search.language, not task.examples.negatives
        if search.best.errors > _NEARLY * len(examples.rows):
            return None
        whole = examples.sample(search.prover.terms)
        rows = np.arange(len(whole))
        if len(whole) > _WHOLE:  # the few examples that it gets wrong must be among those searched on
            classes, random = np.split(rows, [whole.positives]), np.random.default_rng(self.seed)
            wrong = np.flatnonzero(search.proves(whole) != whole.labels)
            rows = np.unique(np.concatenate([wrong, *(_some(each, _SAMPLE, random) for each in classes)]))
        strict = ExampleTable(
            whole.table.take(rows), int(whole.labels[rows].sum()), (_DEAR, 1.01 if is_assumed else _DEAR)
        )
        other = Search(strict, language, self.effort * _SECOND_TRY).finish()
        wrong = other.proves(whole) != whole.labels
        return None if wrong[: whole.positives if is_assumed else None].any() else other.best

    def _clauses(self, best: Hypothesis, language: Language, invented: int) -> list[Statement]:
        taken = {language.target.name, *(each.name for each in language.prover.database.predicates)}
        bodies, parts = folded(best.bodies, language.target.arity, taken)
        if (
            language.bias.invention is False
            or any(map(language.is_recursive, best.bodies))
            or len(bodies) + len(parts) + invented > language.bias.max_clauses
        ):
            bodies, parts = list(best.bodies), []
        rules = [
            *(rule_of(body, language) for body in bodies),
            *(rule_of(body, language, head) for head, body in parts),
        ]
        return [*tabling(best.loops, language), *rules]

    def _search(self, language: Language, whole: ExampleTable, effort: float) -> Search:
        """A large task is searched on a sample, which takes in what an exact theory gets wrong."""
        if len(whole) <= _WHOLE:
            return Search(whole, language, effort).finish()
        random = np.random.default_rng(self.seed)
        classes = np.split(np.arange(len(whole)), [whole.positives])
        rows = np.concatenate([_some(each, _SAMPLE, random) for each in classes])
        search, checked = Search(whole.take(rows), language, effort), None
        while not search.ended:
            search.advance()
            if search.best.errors or search.best.bodies == checked or language.prover.monitor.should_stop():
                continue
            checked = search.best.bodies
            (wrong,) = (search.proves(whole) != whole.labels).nonzero()
            if len(wrong) and len(rows) < _WHOLE:
                rows = np.sort(np.concatenate([rows, _some(wrong, _SAMPLE // 2, random)]))
                search, checked = Search(whole.take(rows), language, effort), None
        return search

    def _bias(self, bias: Bias) -> Bias:
        names = "max_body", "max_variables", "max_clauses", "recursion", "negation", "constants", "invention"
        bias = replace(bias, **{name: value for name in names if (value := getattr(self, name)) is not None})
        return replace(bias, recursion=False) if self.weighted else bias


def _is_noisy(search: Search) -> bool:
    """Whether the exact theory errs enough, on enough examples, for weights to be worth a try."""
    sample, best = search.sample, search.best
    is_recursive = any(map(search.language.is_recursive, best.bodies))
    total = sample.weights[0] * sample.positives + sample.weights[1] * sample.negatives
    return (
        not is_recursive and best.errors > _NOISY * total and min(sample.positives, sample.negatives) >= FEW
    )


def _some(rows: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    return np.sort(random.choice(rows, most, replace=False)) if len(rows) > most else rows
