"""From a task to clauses: settles the language and the sample, runs the search, and writes the result."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kbshell.errors import KbshellError, counted
from kbshell.learning.ilp.bias import Bias
from kbshell.learning.ilp.examples import Examples, closed_world
from kbshell.learning.ilp.modes import Language
from kbshell.learning.ilp.prover import Prover
from kbshell.learning.ilp.reasons import reasons
from kbshell.learning.ilp.sample import Sample
from kbshell.learning.ilp.search import Search
from kbshell.learning.ilp.spelling import rule_of, tabling
from kbshell.learning.ilp.task import Task
from kbshell.learning.ilp.weights import weighted
from kbshell.model import Statement
from kbshell.progress import Monitor

_WHOLE = 10_000  # up to so many examples, all are searched on
_SAMPLE = 1_000  # of each class, if there are more
_GLANCE = 0.02  # of the usual effort
_SHORT = 5  # literals of a theory that is no accident, however few the examples


class Result(NamedTuple):
    statements: list[Statement]
    ended: str
    reasons: list[str]


@dataclass(frozen=True)
class Inducer:
    """The settings of an induction. Where one is None, the task's bias decides."""

    max_body: int | None = None
    max_variables: int | None = None
    max_clauses: int | None = None
    recursion: bool | None = None
    negation: bool | None = None
    constants: bool | None = None
    weighted: bool = False
    prior: float | None = None
    effort: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.prior is not None and not (self.weighted and 0 < self.prior < 1):
            raise KbshellError("A prior is for weighted clauses, and lies between 0 and 1.")
        if self.weighted and self.recursion:
            raise KbshellError("Weighted clauses cannot be recursive.")

    def completed(self, task: Task, monitor: Monitor) -> Examples:
        """The task's examples, with the negatives of a closed world if it has none."""
        if task.examples.negatives:
            return task.examples
        sample = task.examples.sample(task.database.terms)
        places = Language(task.target, task.bias, sample, Prover(task.database, monitor)).places
        negatives = closed_world(sample, places, np.random.default_rng(self.seed))
        if not negatives:
            raise KbshellError(
                f"`{task.target}` holds of all that the background knows. Give negative examples."
            )
        monitor.note(
            f"There are no negative examples, so {counted(len(negatives), 'other tuple')} count as false."
        )
        return Examples(task.examples.positives, negatives)

    def induce(self, task: Task, examples: Examples, monitor: Monitor) -> Result:
        """Popper's bias cannot speak of constants or negation. They are used if only they make it exact."""
        whole, prover = examples.sample(task.database.terms), Prover(task.database, monitor)
        bias = self._bias(task.bias)
        search = self._search(Language(task.target, bias, whole, prover), whole, self.effort)
        if self.weighted:
            return Result(weighted(search, self.prior, np.random.default_rng(self.seed)), search.ended, [])
        wider = self._bias(replace(task.bias, constants=True, negation=True, recursion=bias.recursion))
        if search.best.errors and bias.declarations is None and wider != bias and not monitor.should_stop():
            other = self._search(Language(task.target, wider, whole, prover), whole, self.effort * _GLANCE)
            most = min(search.best.length(search.sample), max(whole.positives / 2, _SHORT))
            if not other.best.errors and other.best.length(other.sample) < most:
                monitor.note("The predicates of the bias fit the examples only with constants or negation.")
                search = other
        best, language = search.best, search.language
        rules = [rule_of(body, language) for body in best.bodies]
        return Result([*tabling(best.loops, language), *rules], search.ended, reasons(search))

    def _search(self, language: Language, whole: Sample, effort: float) -> Search:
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
        names = "max_body", "max_variables", "max_clauses", "recursion", "negation", "constants"
        bias = replace(bias, **{name: value for name in names if (value := getattr(self, name)) is not None})
        return replace(bias, recursion=False) if self.weighted else bias


def _some(rows: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    return np.sort(random.choice(rows, most, replace=False)) if len(rows) > most else rows
