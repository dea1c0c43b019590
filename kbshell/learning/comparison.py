"""`compare` and `methods`: the learners, side by side."""

import re
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from statistics import fmean, median_low, stdev
from typing import NamedTuple

import numpy as np

from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.errors import KbshellError
from kbshell.learning import registry
from kbshell.learning.classics.ensembles.members import described
from kbshell.learning.fitting import read_examples
from kbshell.learning.learner import Examples, Learner
from kbshell.learning.saving import model_text
from kbshell.learning.training import Stage
from kbshell.learning.validation import Split, beliefs_of, stratified_folds
from kbshell.model import Theory
from kbshell.progress import Monitor
from kbshell.scoring import scores

USUAL = (registry.DEFAULT_METHOD, "id3", "cn2", "bayes", "tan", "perceptron")


class Description(NamedTuple):
    name: str
    advice: str
    incremental: bool
    settings: dict[str, object]  # with their defaults


class Standing(NamedTuple):
    """A method's means over the folds. A model that is not rules has no count of them."""

    method: str
    accuracy: float
    spread: float  # the standard deviation of the folds' accuracies
    log_loss: float
    rules: float | None
    conditions: float | None
    bytes: float  # of the saved model
    seconds: float  # to learn: the median, since the first fold also pays for imports


class Comparison(NamedTuple):
    target: str
    rows: int
    folds: int
    baseline: float  # the accuracy of always naming the commonest class
    methods: list[Standing]  # the most accurate first
    unfinished: dict[str, str]  # methods that have no standing, each with the reason


def methods(names: Iterable[str] = ()) -> list[Description]:
    """The learning methods, or those named, with a line on when to use each."""
    found = []
    for name in names or dict.fromkeys([registry.DEFAULT_METHOD, *registry.methods()]):
        learner, method = registry.make_learner(name), registry.methods()[name]
        defaults = {field.name: field.default for field in fields(learner)}  # type: ignore[arg-type]
        found.append(Description(name, method.advice, method.incremental, defaults))
    return found


def compare(
    data: Source,
    methods: str | Sequence[str] = USUAL,
    target: str | None = None,
    *,
    folds: int = 5,
    seed: int = 0,
    keep: Collection[str] = (),
    cuts: Sequence[float] = (),
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
) -> Comparison:
    """Cross-validate methods on the same folds. Settings may follow a name, as in `id3 criterion=gini`."""
    monitor = monitor or Monitor()
    learners = {method: described(method, seed) for method in _listed(methods)}
    if folds < 2 or not learners:
        raise KbshellError("A comparison takes at least one method and two folds.")
    examples = read_examples(data, target, options, monitor, keep=keep, cuts=cuts)
    splits = stratified_folds(examples.target.codes, folds, seed)
    standings, unfinished = [], {}
    for method, learner in learners.items():
        try:
            standings.append(_standing(method, learner, examples, splits, monitor))
        except KbshellError as refusal:
            unfinished[method] = str(refusal)
    standings.sort(key=lambda standing: (-standing.accuracy, standing.log_loss))
    baseline = scores.baseline(examples.target.codes)
    return Comparison(examples.target.name, len(examples), len(splits), baseline, standings, unfinished)


def _listed(methods: str | Sequence[str]) -> list[str]:
    """A text is split at the commas outside quotes."""
    if isinstance(methods, str):
        methods = re.findall(r"""(?:"[^"]*"|'[^']*'|[^,])+""", methods)
    names = [method.strip() for method in methods if method.strip()]
    return [*registry.methods()] if names == ["all"] else names


def _standing(
    method: str, learner: Learner, examples: Examples, splits: list[Split], monitor: Monitor
) -> Standing:
    labels, classes = examples.target.codes, examples.target.values
    beliefs = np.zeros((len(labels), len(classes)))
    seconds, lengths, sizes = [], [], []
    for fold, (train, test) in enumerate(splits, 1):
        _check_running(monitor)
        stage = Stage(monitor, 1, f"{method}, fold {fold} of {len(splits)}")
        stage.progress(method, 0)
        start = time.perf_counter()
        model = learner.fit(examples.take(train), stage)
        seconds.append(time.perf_counter() - start)
        _check_running(monitor)  # a model that was cut short would make its method look worse
        beliefs[test] = beliefs_of(model, examples.inputs.take(test), classes)
        lengths.append(len(model_text(model).encode()))
        sizes += [model.size] if isinstance(model, Theory) else []
    decisions = beliefs.argmax(axis=1)
    spread = stdev(scores.accuracy(labels[test], decisions[test]) for _, test in splits)
    rules, conditions = map(fmean, zip(*sizes)) if sizes else (None, None)
    quality = scores.accuracy(labels, decisions), spread, scores.log_loss(labels, beliefs)
    return Standing(method, *quality, rules, conditions, fmean(lengths), median_low(seconds))


def _check_running(monitor: Monitor) -> None:
    if monitor.should_stop():
        raise KbshellError("It was stopped before its last fold.")
