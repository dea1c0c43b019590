"""Runs a revision, and keeps it only if it does better on rows that it did not train on."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from kbshell.data.table import Bools, Floats, Ints, Nominal
from kbshell.engine import UNDECIDED, Network, Scores
from kbshell.errors import KbshellError, counted
from kbshell.learning.kexplus.wild import wild_among
from kbshell.learning.learner import AnyExamples
from kbshell.learning.revision.editing import is_soft
from kbshell.learning.training import Splitting, Stage, folds_of
from kbshell.learning.validation import LARGE, SMALL, Split, numbers_of
from kbshell.model import Theory
from kbshell.progress import Monitor
from kbshell.scoring.scores import log_losses

FOLDS = 5
BETTER = 1.0  # the nats that a revision must gain on unseen rows
CLEAR = 10.0  # a gain or loss in the first fold that makes the others needless


class RevisionMethod(Protocol):
    def __call__(
        self, theory: Theory, examples: AnyExamples, monitor: Monitor, warm: bool = False
    ) -> list[Theory]:
        """The revised theory, after the one that it was extracted from, if any.

        If `warm`, the last call had a part of these examples, and the method may go on from what it found.
        """


class ClassFit(NamedTuple):
    """A row with no decision counts as wrong."""

    accuracy: float
    log_loss: float


class NumberFit(NamedTuple):
    """Over the rows that get a number."""

    r2: float
    rmse: float


Quality: TypeAlias = ClassFit | NumberFit


class Marks(NamedTuple):
    """How one theory did, row by row. For a number, the losses are squared errors."""

    decisions: np.ndarray
    truths: np.ndarray
    losses: Floats
    weights: Floats

    @classmethod
    def of(cls, theory: Theory, examples: AnyExamples) -> "Marks":
        target = examples.target
        if not isinstance(target, Nominal):
            numbers = numbers_of(theory, examples.inputs, [target.name])[0]
            return cls(numbers, target.numbers, (numbers - target.numbers) ** 2, examples.row_weights)
        beliefs, decisions = aligned(Network(theory).score(examples.inputs, target.name), target)
        return cls(decisions, target.codes, log_losses(target.codes, beliefs), examples.row_weights)

    @property
    def is_number(self) -> bool:
        return bool(self.truths.dtype.kind == "f")

    @property
    def right(self) -> np.ndarray:
        return np.asarray(self.decisions == self.truths)

    def take(self, rows: Bools) -> "Marks":
        return Marks(*(each[rows] for each in self))

    def mean(self, figures: np.ndarray) -> float:
        """By the rows' weights, over those that have a figure."""
        known = ~np.isnan(figures)
        return float(np.average(figures[known], weights=self.weights[known])) if known.any() else np.nan

    @property
    def score(self) -> Quality:
        if not self.is_number:
            return ClassFit(self.mean(self.right), self.mean(self.losses))
        squared, variance = self.mean(self.losses), self.mean((self.truths - self.mean(self.truths)) ** 2)
        return NumberFit(1 - squared / variance if variance else 0.0, squared**0.5)


def wild_rows(*marks: Marks) -> Bools:
    """Where a number is far from what any of the theories says. Squared, a few would decide every score."""
    last = marks[-1]
    if not last.is_number:
        return np.zeros(len(last.truths), bool)
    return wild_among(last.truths, last.weights, *(each.decisions for each in marks))


def _tamed(*marks: Marks) -> list[Marks]:
    tame = ~wild_rows(*marks)
    return [each.take(tame) for each in marks]


def leaving_out(wild: int) -> str:
    return f", leaving out {counted(wild, 'wild value')}" if wild else ""


def aligned(scores: Scores, target: Nominal) -> tuple[Floats, Ints]:
    """Beliefs and decisions by the target's classes, of which a theory may lack some, in any order."""
    if isinstance(scores.values[0], bool):
        return scores.beliefs, scores.decisions
    codes = np.array([target.values.index(value) for value in scores.values])
    return scores.beliefs @ np.eye(len(target.values))[codes], np.append(codes, UNDECIDED)[scores.decisions]


class Review(NamedTuple):
    """`after` is what the attempt scored, also where it was turned down and `theory` is the old one."""

    theory: Theory
    before: Quality
    after: Quality
    basis: str
    fidelity: float | None = None  # how often extracted rules decide as the weights that they came from


def review(
    method: RevisionMethod,
    theory: Theory,
    examples: AnyExamples,
    later: AnyExamples | None,
    monitor: Monitor,
    splitting: Splitting,
) -> Review:
    """Judge by the examples of `later`, or else by some that are held out."""
    rows, split_by = len(examples), splitting.description
    if later is not None:
        basis = f"on the {counted(len(later), 'row')} of the validation data"
    elif rows >= LARGE and not split_by and len(splits := splitting.splits(examples)) == 1:
        examples, later = examples.take(splits[0].train), examples.take(splits[0].test)
        basis = f"on {len(later):,} held-out rows"
    if later is not None:
        found = method(theory, examples, Stage(monitor, 1))
        parts = [[Marks.of(each, later) for each in (theory, *found)]]
    else:
        if not (splits := splitting._replace(folds=FOLDS).splits(examples)) and split_by:
            raise KbshellError("The rows cannot be split, since they are all of one group.")
        folds = _cross_validated(method, theory, examples, splits, monitor)
        parts = [*islice(folds, rows >= SMALL)]  # the first fold then gives the whole fit a warm start
        found = method(theory, examples, Stage(monitor, 1 if parts else 0.5), bool(parts))
        parts = [] if found[-1] == theory else [*parts, *folds]
        basis = f"on {counted(sum(len(part[0].right) for part in parts), 'held-out row')}"
        basis = f"by {len(parts)}-fold cross-validation" if len(parts) == min(FOLDS, rows) else basis
        basis += f", split {split_by}" if split_by else ""
    if not parts:  # nothing to test, or no chance to
        parts, found = [[Marks.of(theory, examples)] * 2], [theory]
        basis = f"on all {rows:,} rows" if rows > 1 else "on the one row"
    before, *steps, after = _tamed(*(Marks(*map(np.concatenate, zip(*marks))) for marks in zip(*parts)))
    basis += leaving_out(sum(len(part[0].truths) for part in parts) - len(after.truths))
    if not steps:
        return Review(
            found[-1] if _gain(before, after) > BETTER else theory, before.score, after.score, basis
        )
    # Logical rules were asked for: they are kept unless the base was logical already, and as good.
    weighted = any(is_soft(each) for rule in theory.rules for each in rule.conclusions)
    kept = found[-1] if weighted or after.mean(after.right) > before.mean(before.right) else theory
    return Review(kept, before.score, after.score, basis, after.mean(steps[0].decisions == after.decisions))


def _cross_validated(
    method: RevisionMethod, theory: Theory, examples: AnyExamples, splits: list[Split], monitor: Monitor
) -> Iterator[list[Marks]]:
    """With many rows, the first fold may settle the matter, and so it may take half the time."""
    is_small = len(examples) < SMALL
    for train, test, stage in folds_of(examples, splits, monitor, share_time=is_small):
        found = method(theory, train, stage if is_small else Stage(stage, 0.5))
        marks = [Marks.of(each, examples.take(test)) for each in (theory, *found)]
        yield marks
        if monitor.should_stop() or (not is_small and _is_clear(*_tamed(marks[0], marks[-1]))):
            return


def _is_clear(before: Marks, after: Marks) -> bool:
    """A fold that lacks a number's few great values seems free of noise, and blames any rise too much."""
    gain = _gain(before, after)
    return (gain if before.is_number else abs(gain)) > CLEAR


def _gain(before: Marks, after: Marks) -> float:
    """In nats."""
    old, new = (each.mean(each.losses) + 1e-300 for each in (before, after))
    cases = before.weights.sum() ** 2 / (before.weights @ before.weights)  # what the rows are worth (Kish)
    return float(cases * (np.log(old / new) / 2 if before.is_number else old - new))
