"""Inductive logic programming: Horn clauses from examples and a background theory."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, Unpack

import numpy as np

from kbshell.data.folders import WORKBOOK_SUFFIXES
from kbshell.data.table import Ints
from kbshell.engine.relations.consulting import is_prolog as is_all_prolog
from kbshell.errors import KbshellError, counted, option
from kbshell.files import PathLike, write_text
from kbshell.language import format_statement, link, parse_statements
from kbshell.language.loading import is_prolog
from kbshell.language.parser import collector_paused, statements_in
from kbshell.language.splitting import text_at
from kbshell.language.stamps import stamped
from kbshell.learning.ilp.examples import GroundExamples, read_test
from kbshell.learning.ilp.learner import Inducer, InductionResult
from kbshell.learning.ilp.scoring import Score, beliefs
from kbshell.learning.ilp.task import Task, read_task
from kbshell.model import Comment, Rule, Statement, Theory, atoms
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
    statements: Sequence[Statement]
    score: Score
    ended: str
    reasons: list[str]
    test: Score | None = None
    cross_validation: Score | None = None

    @cached_property
    def program(self) -> str:
        """For tables it has a goal too, and the question that says which row is meant."""
        schema = self.task.schema
        return _text(schema.as_base(self.statements) if schema and self.clauses else self.statements)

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

        own = (
            parse_statements(SourceFile(self.program, "<induced>"))[0]
            if self.task.schema
            else self.statements
        )
        return KnowledgeBase(link([*self.task.background.statements, Comment(f"# {self._heading}"), *own]))

    def text(self, path: PathLike) -> str:
        """For a Prolog file the clauses alone. For a .kb file the background too, or an `include` of it."""
        if is_prolog(Path(path)):
            if self.task.schema:
                raise KbshellError(f"{path} cannot read tables. Write a .kb file, and export that to Prolog.")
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


class InducerKeywords(TypedDict, total=False):
    """The command's options. Where one is None, the task's bias decides."""

    max_body: int | None
    max_variables: int | None
    max_clauses: int | None
    recursion: bool | None
    negation: bool | None
    constants: bool | None
    invention: bool | None
    weighted: bool | None
    prior: float | None
    effort: float
    seed: int


class InduceKeywords(InducerKeywords, total=False):
    """The keywords of `induce_and_score`, which `induce` shares."""

    bias: bool
    keep: Collection[str]
    test: PathLike | None
    folds: int
    time_limit: float | None
    monitor: Monitor | None


def induce(task: PathLike, target: str | None = None, **choices: Unpack[InduceKeywords]) -> "KnowledgeBase":
    """A KnowledgeBase of a task's background and the clauses learned from its examples.

    The keywords are those of `induce_and_score`. If no clause is found, the error says why.

    >>> len(kbshell.induce("trains/trains.kb").query("eastbound(T)"))
    5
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
    keep: Collection[str] = (),
    test: PathLike | None = None,
    folds: int = 0,
    time_limit: float | None = None,
    monitor: Monitor | None = None,
    **settings: Unpack[InducerKeywords],
) -> Induced:
    """Clauses, with their score on the task's examples, on those of the file `test`, and over `folds`.

    With no monitor, notes become warnings.

    >>> print(kbshell.induce_and_score("trains/trains.kb", max_body=3).program.strip())
    eastbound(A) :- has_car(A, B), closed(B), short(B).
    """
    monitor, inducer = monitor or Warner(time_limit), Inducer(**settings)
    with collector_paused():
        read = read_task(Path(task), target, bias, monitor, keep)
        if keep and not read.schema:
            raise KbshellError(f"{option('keep')} names columns, but {task} holds no tables.")
        later = None if test is None else _test_task(read, Path(test), monitor)
        examples = inducer.completed(read, monitor)
        if folds and not 2 <= folds <= min(map(len, examples)):
            raise KbshellError(
                f"{counted(folds, 'fold')} cannot be made: it takes from 2 to as many as the smaller class."
            )
        result = inducer.induce(read, examples, monitor)
        if result.note:
            monitor.note(result.note)
        statements = _written(read, result)
        score = _score(read, statements, result.examples or examples)
        tested = None if later is None else _score(later, statements, later.examples)
    crossed = _cross_validate(inducer, read, examples, folds, monitor) if folds else None
    return Induced(read, statements, score, result.ended, result.reasons, tested, crossed)


def _written(task: Task, result: InductionResult) -> list[Statement]:
    """What is read back from the text of a result, which is all that is scored."""
    written = list(map(task.schema.with_columns, result.statements)) if task.schema else result.statements
    prolog = task.background.once(is_all_prolog) and all(
        each.prolog for each in written if isinstance(each, Rule)
    )
    return statements_in(SourceFile(_text(written), "<induced>", prolog=prolog))


def _text(statements: Sequence[Statement]) -> str:
    return "".join(format_statement(each) + "\n" for each in statements)


def _score(task: Task, statements: Sequence[Statement], examples: GroundExamples) -> Score:
    tables = task.schema.tables if task.schema else None
    believed = beliefs(task.background, statements, task.target, examples, tables)
    return Score.of(believed > 0.5, len(examples.positives))


def _test_task(task: Task, path: Path, monitor: Monitor) -> Task:
    """The task with other examples: those of a file, or of further tables of the same shape."""
    if task.schema and (path.is_dir() or path.suffix.lower() in WORKBOOK_SUFFIXES):
        from kbshell.learning.ilp.tables import read_test_tables  # polars is slow to import

        tables, found = read_test_tables(path, task.schema, monitor)
        return replace(
            task,
            examples=GroundExamples.of(found, task.target),
            background=Theory(tuple(tables)),
            schema=replace(task.schema, tables=tables),
        )
    examples, background = read_test(path, task.target)
    return replace(task, examples=examples, background=task.background.extended(background))


def _cross_validate(
    inducer: Inducer, task: Task, examples: GroundExamples, folds: int, monitor: Monitor
) -> Score | None:
    scores = []
    for train, test in _folds(task, examples, folds, inducer.seed):
        result = inducer.induce(task, examples.take(train), monitor)
        if monitor.should_stop():
            monitor.note("The cross-validation was cut short, so it has no score.")
            return None
        scores.append(_score(task, _written(task, result), examples.take(test)))
    return Score(*map(sum, zip(*scores)))


def _folds(task: Task, examples: GroundExamples, count: int, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """A row with a class gives an example for each class, and these stay together."""
    from kbshell.learning.validation import stratified_folds

    if not (task.schema and task.schema.classes):
        yield from stratified_folds(np.repeat([0, 1], list(map(len, examples))), count, seed)
        return
    places = {row[:-1]: at for at, row in enumerate(examples.positives)}
    owners = np.array([places[row[:-1]] for row in examples.rows])
    labels = np.array([task.schema.classes.index(row[-1]) for row in examples.positives])
    for _, held in stratified_folds(labels, count, seed):
        yield np.flatnonzero(~np.isin(owners, held)), np.flatnonzero(np.isin(owners, held))
