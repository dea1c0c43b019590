"""Runs a revision, and keeps it only if it does better on rows that it did not train on."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from kbshell.data.table import Floats, Ints, Nominal
from kbshell.engine import UNDECIDED, Network, Scores
from kbshell.errors import counted
from kbshell.learning.learner import Examples
from kbshell.learning.revision.editing import is_soft
from kbshell.learning.training import Stage
from kbshell.learning.validation import LARGE, MOST_HELD_OUT, SMALL, holdout, stratified_folds
from kbshell.model import Theory
from kbshell.progress import Monitor
from kbshell.scoring.scores import log_losses

FOLDS = 5
BETTER = 1.0  # the nats that a revision must gain on unseen rows
CLEAR = 10.0  # a gain or loss in the first fold that makes the others needless

# Gives the revised theory, after the one that it was extracted from, if any.
Method: TypeAlias = Callable[[Theory, Examples, Monitor], list[Theory]]


class Score(NamedTuple):
    """A row with no decision counts as wrong."""

    accuracy: float
    log_loss: float


class Marks(NamedTuple):
    """How one theory did, row by row."""

    decisions: Ints
    right: Floats
    losses: Floats

    @classmethod
    def of(cls, theory: Theory, examples: Examples) -> "Marks":
        target = examples.target
        beliefs, decisions = aligned(Network(theory).score(examples.inputs, target.name), target)
        return cls(decisions, 1.0 * (decisions == target.codes), log_losses(target.codes, beliefs))

    @property
    def score(self) -> Score:
        return Score(float(self.right.mean()), float(self.losses.mean()))


def aligned(scores: Scores, target: Nominal) -> tuple[Floats, Ints]:
    """Beliefs and decisions by the target's classes, of which a theory may lack some, in any order."""
    if isinstance(scores.values[0], bool):
        return scores.beliefs, scores.decisions
    codes = np.array([target.values.index(value) for value in scores.values])
    return scores.beliefs @ np.eye(len(target.values))[codes], np.append(codes, UNDECIDED)[scores.decisions]


class Review(NamedTuple):
    """`after` is what the attempt scored, also where it was turned down and `theory` is the old one."""

    theory: Theory
    before: Score
    after: Score
    basis: str
    fidelity: float | None = None  # how often extracted rules decide as the weights that they came from


def review(
    method: Method, theory: Theory, examples: Examples, later: Examples | None, monitor: Monitor, seed: int
) -> Review:
    """Judge by the examples of `later`, or else by some that are held out."""
    rows = len(examples)
    if later is not None:
        basis = f"on the {counted(len(later), 'row')} of the validation data"
    elif rows >= LARGE:
        split = holdout(examples.target.codes, min(0.1, MOST_HELD_OUT / rows), seed)
        examples, later = examples.take(split.train), examples.take(split.test)
        basis = f"on {len(later):,} held-out rows"
    found = method(theory, examples, Stage(monitor, 1 if later is not None else 0.5))
    if later is not None:
        parts = [[Marks.of(each, later) for each in (theory, *found)]]
    else:
        parts = [] if found[-1] == theory else list(_folds(method, theory, examples, monitor, seed))
        basis = f"on {counted(sum(len(part[0].right) for part in parts), 'held-out row')}"
        basis = f"by {len(parts)}-fold cross-validation" if len(parts) == min(FOLDS, rows) else basis
    if not parts:  # nothing to test, or no chance to
        score = Marks.of(theory, examples).score
        return Review(theory, score, score, f"on all {rows:,} rows" if rows > 1 else "on the one row")
    before, *steps, after = (Marks(*map(np.concatenate, zip(*marks))) for marks in zip(*parts))
    if not steps:
        return Review(
            found[-1] if _gain(before, after) > BETTER else theory, before.score, after.score, basis
        )
    # Logical rules were asked for: they are kept unless the base was logical already, and as good.
    weighted = any(is_soft(each) for rule in theory.rules for each in rule.conclusions)
    kept = found[-1] if weighted or after.right.sum() > before.right.sum() else theory
    return Review(
        kept, before.score, after.score, basis, float((steps[0].decisions == after.decisions).mean())
    )


def _folds(
    method: Method, theory: Theory, examples: Examples, monitor: Monitor, seed: int
) -> Iterator[list[Marks]]:
    splits = stratified_folds(examples.target.codes, FOLDS, seed) if len(examples) > 1 else []
    for done, (train, test) in enumerate(splits):
        stage = Stage(monitor, 1 / (len(splits) - done if len(examples) < SMALL else 1), "Validating")
        found = method(theory, examples.take(train), stage)
        marks = [Marks.of(each, examples.take(test)) for each in (theory, *found)]
        yield marks
        if monitor.should_stop() or (len(examples) >= SMALL and abs(_gain(marks[0], marks[-1])) > CLEAR):
            return


def _gain(before: Marks, after: Marks) -> float:
    return float(before.losses.sum() - after.losses.sum())
