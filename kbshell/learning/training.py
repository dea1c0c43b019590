"""Runs a learner, and scores it on rows that it did not learn from."""

import time
from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.learner import Examples, Learner, Model
from kbshell.learning.validation import Split, beliefs_of, holdout, stratified_folds
from kbshell.progress import Monitor
from kbshell.scoring import scores

SMALL = 500  # with fewer rows, a fifth of them would give too rough a score
LARGE = 50_000  # with as many, learning again with the held-out rows would change nothing worth the wait
MOST_HELD_OUT = 20_000


class Score(NamedTuple):
    """`baseline` is the accuracy of always naming the commonest class. `basis` says on which rows."""

    accuracy: float
    baseline: float
    log_loss: float
    rows: int
    basis: str

    @classmethod
    def of(cls, labels: Ints, beliefs: Floats, basis: str) -> "Score":
        accuracy = scores.accuracy(labels, beliefs.argmax(axis=1))
        return cls(accuracy, scores.baseline(labels), scores.log_loss(labels, beliefs), len(labels), basis)

    def __str__(self) -> str:
        return (
            f"Accuracy {self.accuracy:.1%} (majority baseline {self.baseline:.1%}), "
            f"log loss {self.log_loss:.3f},\n{self.basis}."
        )


class Stage(Monitor):
    """One of several fits. It gets a share of the time, and only that of the final model is heard."""

    def __init__(self, whole: Monitor, share: float, title: str = "") -> None:
        self.whole, self.title = whole, title
        self.deadline = time.monotonic() + share * (whole.deadline - time.monotonic())
        self.tracing = whole.tracing and not title
        self.interrupted = False
        self._said: set[str] = set()

    def should_stop(self) -> bool:
        return self.whole.should_stop() or super().should_stop()

    def progress(self, activity: str, done: float, total: float | None = None) -> None:
        self.whole.progress(self.title or activity, done, total)

    def trace(self, step: str) -> None:
        if self.tracing:
            self.whole.trace(step)

    def note(self, message: str) -> None:
        if not self.title and message not in self._said:
            self._said.add(message)
            self.whole.note(message)


class Course(Learner, Protocol):
    """A learner each of whose fits goes on from the one before, which saves starting again."""

    def heed(self, unseen: Examples) -> None:
        """Learn what rows that the last fit did not have show about it."""


@runtime_checkable
class Resumable(Protocol):
    def course(self) -> Course: ...


def fit_and_score(
    learner: Learner, examples: Examples, monitor: Monitor, folds: int | None = None, seed: int = 0
) -> tuple[Model, Score | None]:
    """The model, and its score by cross-validation in `folds`, or by what suits the number of rows.

    There is no score with fewer than two folds, nor if Ctrl-C leaves one half measured.
    """
    labels, rows = examples.target.codes, len(examples)
    if folds is not None or rows < SMALL:
        splits = [] if folds in (0, 1) else stratified_folds(labels, folds or 5, seed)
    elif rows < LARGE and not isinstance(learner, Resumable):
        splits = [holdout(labels, seed=seed)]
    else:
        return _fit_with_holdout(learner, examples, Stage(monitor, 1), seed)
    model = _fit(learner, examples, Stage(monitor, 1 / (1 + len(splits))))
    return model, _validate(learner, examples, splits, monitor)


def fit_best(learner: Learner, examples: Examples, monitor: Monitor, seed: int = 0) -> Model:
    """A model with no score. Rows are held out only where the learner then heeds and learns from them."""
    if isinstance(learner, Resumable) and SMALL <= len(examples) < LARGE:
        return fit_and_score(learner, examples, monitor, seed=seed)[0]
    return learner.fit(examples, monitor)


def _fit_with_holdout(learner: Learner, examples: Examples, stage: Stage, seed: int) -> tuple[Model, Score]:
    """Learn without some rows and score on them. Where they may still matter, then go on with them."""
    labels, rows = examples.target.codes, len(examples)
    split = holdout(labels, 0.2 if rows < LARGE else min(0.1, MOST_HELD_OUT / rows), seed)
    course = learner.course() if isinstance(learner, Resumable) and rows < LARGE else None
    model = _fit(course or learner, examples.take(split.train), stage)
    beliefs, source = _beliefs(model, examples, split), f"the other {len(split.train):,}"
    if course:
        course.heed(examples.take(split.test))
        model, source = _fit(course, examples, stage), f"all {rows:,}"
    return model, Score.of(labels[split.test], beliefs, _basis([split], source))


def _fit(learner: Learner, examples: Examples, stage: Stage) -> Model:
    model = learner.fit(examples, stage)
    if stage.should_stop():
        stage.note("Learning was stopped early: this is the best found so far.")
    return model


def _validate(
    learner: Learner, examples: Examples, splits: Sequence[Split], monitor: Monitor
) -> Score | None:
    labels, beliefs = [], []
    for done, split in enumerate(splits):
        if monitor.interrupted:
            return None
        title = "Validating" + (f", fold {done + 1} of {len(splits)}" if len(splits) > 1 else "")
        model = learner.fit(examples.take(split.train), Stage(monitor, 1 / (len(splits) - done), title))
        labels.append(examples.target.codes[split.test])
        beliefs.append(_beliefs(model, examples, split))
    if not splits or monitor.interrupted:
        return None
    return Score.of(np.concatenate(labels), np.concatenate(beliefs), _basis(splits, f"all {len(examples):,}"))


def _basis(splits: Sequence[Split], source: str) -> str:
    how = (
        f"by {len(splits)}-fold cross-validation"
        if splits[1:]
        else f"on {len(splits[0].test):,} held-out rows"
    )
    return f"{how}; the final model was learned from {source} rows"


def _beliefs(model: Model, examples: Examples, split: Split) -> Floats:
    return beliefs_of(model, examples.inputs.take(split.test), examples.target.values)
