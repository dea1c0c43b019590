"""Runs a learner, and scores it on rows that it did not learn from."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np

from kbshell.data.keys import Keys
from kbshell.data.table import Floats, Ints
from kbshell.errors import KbshellError
from kbshell.learning.calibration import FEWEST_ROWS, MOST_ROWS, calibrated, calibration_of
from kbshell.learning.core.rows import RowIdentity
from kbshell.learning.core.unknowns import Calibration
from kbshell.learning.learner import AllRows, AnyExamples, Examples, Labelled, Learner, Model
from kbshell.learning.summary import Score, outputs_of, score_of
from kbshell.learning.validation import (
    LARGE,
    SMALL,
    Split,
    held_out_share,
    holdout,
    latest,
    strata,
    stratified_folds,
)
from kbshell.model import Theory
from kbshell.progress import Monitor

ENOUGH_TESTED = 1000  # rows, which give an accuracy to about 0.01

Some = TypeVar("Some", bound=Labelled[Any])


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


@runtime_checkable
class WarmStarting(Protocol):
    """A learner that first learns without the usual held-out rows, and goes on from there with all."""

    def fit_in_stages(
        self,
        examples: AnyExamples,
        monitor: Monitor,
        first: bool = True,
        parts: AllRows | None = None,
        gaps: bool = True,
    ) -> tuple[Theory, tuple[Theory, Split] | None]: ...


class Splitting(NamedTuple):
    """How rows are set aside for a score."""

    folds: int | None = None  # by default, whatever suits the number of rows; fewer than 2 for no score
    seed: int = 0
    description: str = ""  # of the examples' groups and times, if they have any

    def splits(self, examples: AnyExamples) -> list[Split]:
        if self.folds in (0, 1):
            return []
        if examples.times is not None:
            return [self._by_time(examples.times, examples.groups)]
        labels, units = strata(examples), RowIdentity(examples).units
        count = len(np.unique(units))
        if count < 2:
            return []
        if self.folds or count < SMALL:
            return stratified_folds(labels, self.folds or 5, self.seed, units)
        return [holdout(labels, held_out_share(len(examples)), self.seed, units)]

    def _by_time(self, times: Floats, groups: Keys | None) -> Split:
        train, test = latest(times)
        if groups is not None:
            train = train[~np.isin(groups[train], groups[test])]
        if not len(train) or not len(test):
            raise KbshellError(
                f"No rows are left to learn from or to score on, when they are split {self.description}."
            )
        return Split(train, test)


def folds_of(
    examples: Some,
    splits: Sequence[Split],
    monitor: Monitor,
    title: str = "Validating",
    share_time: bool = True,
) -> Iterator[tuple[Some, Ints, Stage]]:
    """The steps of a cross-validation: the examples to learn from, the rows to test, and a monitor.

    With `share_time`, each fit gets an equal part of the time that is left.
    """
    for done, (train, test) in enumerate(splits):
        heading = f"{title}, fold {done + 1} of {len(splits)}" if splits[1:] else title
        stage = Stage(monitor, 1 / (len(splits) - done) if share_time else 1, heading)
        stage.progress(heading, 0)
        yield examples.take(train), test, stage


def fitted(learner: Learner, examples: AnyExamples, monitor: Monitor) -> Model:
    """A method's model as it is handed out. Rules are calibrated, and allow for missing answers."""
    model = learner.fit(examples, monitor)  # type: ignore[arg-type]
    if isinstance(model, Theory) and isinstance(examples, Examples) and not isinstance(learner, WarmStarting):
        return calibrated(model, examples, _calibration(learner, examples, monitor))
    return model


def _calibration(learner: Learner, examples: Examples, monitor: Monitor) -> Calibration:
    """By three-fold cross-validation, which ends once it has tested enough rows or the time is up."""
    if len(examples) < FEWEST_ROWS:
        return Calibration()
    examples = replace(examples, times=None)
    examples = examples.take(np.sort(RowIdentity(examples).ordered(np.arange(len(examples)))[:MOST_ROWS]))
    folds: list[tuple[Model, Examples, Examples]] = []
    for train, test, stage in folds_of(
        examples, Splitting(3).splits(examples), monitor, "Calibrating", False
    ):
        if sum(len(unseen) for *_, unseen in folds) >= ENOUGH_TESTED or monitor.should_stop():
            break
        model = learner.fit(train, stage)
        if not monitor.should_stop():
            folds.append((model, train, examples.take(test)))
    return calibration_of(folds) if folds else Calibration()


def fit_and_score(
    learner: Learner,
    examples: AnyExamples,
    monitor: Monitor,
    splitting: Splitting,
    parts: AllRows | None = None,
) -> tuple[Model, Score | None]:
    """The model, and its score. There is none with fewer than two folds, nor if Ctrl-C cuts it short.

    Where the examples are a sample, `parts` reads all the rows.
    """
    rows, usual = len(examples), splitting.folds is None and not splitting.description
    source = "all the" if parts else f"all {rows:,}"
    if usual and isinstance(learner, WarmStarting) and rows >= SMALL:
        stage = Stage(monitor, 1)
        theory, first = learner.fit_in_stages(examples, stage, parts=parts)
        _note_stop(stage)
        assert first is not None
        return theory, _score(examples, [first[0]], [first[1]], source, splitting)
    splits = splitting.splits(examples)
    if usual and rows >= LARGE and len(splits) == 1:  # the held-out rows would change nothing worth the wait
        model = _fit(learner, examples.take(splits[0].train), Stage(monitor, 1))
        return model, _score(examples, [model], splits, f"the other {len(splits[0].train):,}", splitting)
    model = _fit(learner, examples, Stage(monitor, 1 / (1 + len(splits))), parts)
    models = [
        _fit_to_score(learner, train, stage, split.tests_gaps(examples.inputs))
        for (train, _, stage), split in zip(folds_of(examples, splits, monitor), splits)
        if not monitor.interrupted
    ]
    if monitor.interrupted or not splits:
        return model, None
    return model, _score(examples, models, splits, source, splitting)


def _fit(learner: Learner, examples: AnyExamples, stage: Stage, parts: AllRows | None = None) -> Model:
    model: Model
    if parts and isinstance(learner, WarmStarting):
        model = learner.fit_in_stages(examples, stage, first=False, parts=parts)[0]
    else:
        model = fitted(learner, examples, stage)
    _note_stop(stage)
    return model


def _fit_to_score(learner: Learner, examples: AnyExamples, stage: Stage, gaps: bool) -> Model:
    if isinstance(learner, WarmStarting):
        return learner.fit_in_stages(examples, stage, first=False, gaps=gaps)[0]
    return fitted(learner, examples, stage)


def _note_stop(stage: Stage) -> None:
    if stage.should_stop():
        stage.note("Learning was stopped early: this is the best found so far.")


def _score(
    examples: AnyExamples, models: Sequence[Model], splits: Sequence[Split], source: str, splitting: Splitting
) -> Score:
    outputs = [outputs_of(model, examples.take(split.test)) for model, split in zip(models, splits)]
    tested = np.concatenate([split.test for split in splits])
    how = f"by {len(splits)}-fold cross-validation" if splits[1:] else f"on {len(tested):,} held-out rows"
    how += f", split {splitting.description}" if splitting.description else ""
    basis = f"{how}; the final model was learned from {source} rows"
    return score_of(examples.take(tested), np.concatenate(outputs), basis)
