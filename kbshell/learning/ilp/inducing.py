"""Inductive logic programming: Horn clauses from examples and a background theory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kbshell.errors import KbshellError, LanguageError, counted
from kbshell.files import PathLike, write_text
from kbshell.language import format_statement, parse_statements
from kbshell.language.loading import is_prolog
from kbshell.language.parser import collector_paused
from kbshell.language.splitting import text_at
from kbshell.language.stamps import stamped
from kbshell.learning.ilp.examples import Examples, read_test
from kbshell.learning.ilp.learner import Inducer, Result
from kbshell.learning.ilp.scoring import Score, beliefs
from kbshell.learning.ilp.task import Task, read_task
from kbshell.model import Comment, Rule, Statement, atoms
from kbshell.model.source import SourceFile
from kbshell.progress import Monitor, Warner

if TYPE_CHECKING:
    from kbshell.base import KnowledgeBase


@dataclass(frozen=True)
class Induced:
    """The clauses as text, and the scores of that text. `reasons` say why it is not exact, if it is not.

    `ended` is why the search did: `solved`, `exhausted`, `effort`, `time` or `interrupted`.
    """

    task: Task
    program: str
    statements: Sequence[Statement]
    score: Score
    ended: str
    reasons: list[str]
    test: Score | None = None
    cross_validation: Score | None = None

    @property
    def clauses(self) -> int:
        return sum(isinstance(each, Rule) for each in self.statements)

    @property
    def literals(self) -> int:
        """Those of the heads too."""
        rules = (each for each in self.statements if isinstance(each, Rule))
        return sum(1 + len(atoms(rule.premise)) for rule in rules if rule.premise is not None)

    @cached_property
    def kb(self) -> "KnowledgeBase":
        """The background together with the clauses."""
        from kbshell.base import KnowledgeBase

        return KnowledgeBase(self.task.background.extended([Comment(f"# {self._heading}"), *self.statements]))

    def text(self, path: PathLike) -> str:
        """For a Prolog file the clauses alone. For a .kb file the background too, or an `include` of it."""
        if is_prolog(Path(path)):
            check_format(
                path, weighted=not all(each.prolog for each in self.statements if isinstance(each, Rule))
            )
            return stamped(f"% {self._heading}\n{self.program}", "%")
        background = text_at(list(self.task.sources), Path(path)).strip()
        return stamped(f"{background}\n\n# {self._heading}\n{self.program}")

    def save(self, path: PathLike) -> None:
        write_text(path, self.text(path))

    @property
    def _heading(self) -> str:
        return f"Induced from {counted(sum(self.score), 'example')}: {self.score}."


def check_format(path: PathLike | None, weighted: bool) -> None:
    if weighted and path is not None and is_prolog(Path(path)):
        raise KbshellError(f"Prolog has no weights, so {path} cannot hold them. Write a .kb file.")


def induce(task: PathLike, target: str | None = None, **choices: Any) -> "KnowledgeBase":
    """A KnowledgeBase of a task's background and the clauses learned from its examples.

    The keywords are those of `induce_and_score`. If no clause is found, the error says why.
    """
    induced = induce_and_score(task, target, **choices)
    if not induced.clauses:
        raise KbshellError("\n".join(["No clause was found.", *induced.reasons]))
    return induced.kb


def induce_and_score(
    task: PathLike,
    target: str | None = None,
    *,
    bias: bool = True,
    test: PathLike | None = None,
    folds: int = 0,
    time_limit: float | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> Induced:
    """Clauses, with their score on the task's examples, on those of the file `test`, and over `folds`.

    Further keywords are the settings of `Inducer`. With no monitor, notes become warnings.
    """
    monitor, inducer = monitor or Warner(time_limit), Inducer(**settings)
    with collector_paused():
        read = read_task(Path(task), target, bias, monitor)
        later = None if test is None else read_test(Path(test), read.target)
        examples = inducer.completed(read, monitor)
        result = inducer.induce(read, examples, monitor)
        program, statements = _written(result)
        score = _score(read, statements, examples)
        tested = later and _score(
            replace(read, background=read.background.extended(later[1])), statements, later[0]
        )
    crossed = _cross_validate(inducer, read, examples, folds, monitor) if folds else None
    return Induced(read, program, statements, score, result.ended, result.reasons, tested, crossed)


def _written(result: Result) -> tuple[str, list[Statement]]:
    """The text of a result, and what is read back from it, which is all that is scored."""
    program = "".join(format_statement(each) + "\n" for each in result.statements)
    prolog = all(each.prolog for each in result.statements if isinstance(each, Rule)) and ":-" in program
    statements, mistakes = parse_statements(SourceFile(program, "<induced>", prolog=prolog))
    if mistakes:
        raise LanguageError(mistakes)
    return program, statements


def _score(task: Task, statements: Sequence[Statement], examples: Examples) -> Score:
    return Score.of(
        beliefs(task.background, statements, task.target, examples) > 0.5, len(examples.positives)
    )


def _cross_validate(
    inducer: Inducer, task: Task, examples: Examples, folds: int, monitor: Monitor
) -> Score | None:
    from kbshell.learning.validation import stratified_folds

    if not 2 <= folds <= min(map(len, examples)):
        raise KbshellError(
            f"{counted(folds, 'fold')} cannot be made: it takes from 2 to as many as the smaller class."
        )
    labels, scores = np.repeat([0, 1], list(map(len, examples))), []
    for train, test in stratified_folds(labels, folds, inducer.seed):
        result = inducer.induce(task, examples.take(train), monitor)
        if monitor.should_stop():
            monitor.note("The cross-validation was cut short, so it has no score.")
            return None
        scores.append(_score(task, _written(result)[1], examples.take(test)))
    return Score(*map(sum, zip(*scores)))
