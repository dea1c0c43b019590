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
from kbshell.learning.ilp.scoring import beliefs
from kbshell.learning.ilp.search import Outcome, search
from kbshell.learning.ilp.spelling import rule_of, tabling
from kbshell.learning.ilp.task import Task
from kbshell.learning.ilp.weights import weighted
from kbshell.model import Statement
from kbshell.progress import Monitor

_WHOLE = 10_000  # up to so many examples, all are searched on
_SAMPLE = 1_000  # of each class, if there are more
_RETRIES = 6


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
        """A large task is searched on a sample, which takes in the examples that an exact theory got wrong."""
        whole, prover = examples.sample(task.database.terms), Prover(task.database, monitor)
        random, rows = np.random.default_rng(self.seed), np.arange(len(whole))
        if len(whole) > _WHOLE:
            rows = np.concatenate(
                [_some(each, _SAMPLE, random) for each in np.split(rows, [whole.positives])]
            )
        tries = []
        for _ in range(_RETRIES):
            sample = whole.take(rows)
            outcome, language = self._search(task, sample, prover)
            if self.weighted:
                return Result(weighted(outcome, sample, language, self.prior), outcome.ended, [])
            rules = [rule_of(body, language) for body in outcome.hypothesis.bodies]
            statements = [*tabling(outcome.hypothesis.loops, language), *rules]
            result = Result(statements, outcome.ended, reasons(outcome, sample, language))
            if len(rows) == len(whole):
                return result
            (wrong,) = (beliefs(task.background, rules, task.target, examples) != whole.labels).nonzero()
            tries.append((len(wrong), result))
            if not len(wrong) or outcome.ended != "solved":
                break
            rows = np.sort(np.concatenate([rows, _some(wrong, _SAMPLE // 4, random)]))
        return min(tries, key=lambda each: each[0])[1]

    def _search(self, task: Task, sample: Sample, prover: Prover) -> tuple[Outcome, Language]:
        """Popper's bias cannot speak of constants or negation. They are used if only they make it exact."""
        bias = self._bias(task.bias)
        language = Language(task.target, bias, sample, prover)
        outcome = search(sample, language, self.effort)
        wider = self._bias(replace(task.bias, constants=True, negation=True, recursion=False))
        can_widen = bias.declarations is None and (bias.constants, bias.negation) != (
            wider.constants,
            wider.negation,
        )
        if outcome.hypothesis.errors and can_widen and not self.weighted and not prover.monitor.should_stop():
            other = Language(task.target, wider, sample, prover)
            attempt = search(sample, other, self.effort * 0.02)
            if not attempt.hypothesis.errors and attempt.hypothesis.length(
                sample
            ) < outcome.hypothesis.length(sample):
                prover.monitor.note(
                    "The predicates of the bias fit the examples only with constants or negation."
                )
                return attempt, other
        return outcome, language

    def _bias(self, bias: Bias) -> Bias:
        names = "max_body", "max_variables", "max_clauses", "recursion", "negation", "constants"
        bias = replace(bias, **{name: value for name in names if (value := getattr(self, name)) is not None})
        return replace(bias, recursion=False) if self.weighted else bias


def _some(rows: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    return np.sort(random.choice(rows, most, replace=False)) if len(rows) > most else rows
