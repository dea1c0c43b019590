"""`compare` and `methods`: the learners, side by side."""

import re
import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields, replace
from statistics import fmean, median_low, stdev
from typing import NamedTuple, Unpack

import numpy as np

from kbshell.data.options import AS_FOUND, ReadKeywords, ReadOptions, Source
from kbshell.errors import KbshellError
from kbshell.learning import registry
from kbshell.learning.baselines import BASELINES, Baseline
from kbshell.learning.classics.ensembles.members import described
from kbshell.learning.dates import DateParts
from kbshell.learning.learner import Examples, Learner
from kbshell.learning.preparing import Prepared, Roles, minding_dates, note_dates, prepare
from kbshell.learning.saving import model_text
from kbshell.learning.summary import ClassSummary, outputs_of, score_of
from kbshell.learning.training import Splitting, WarmStarting, fitted, folds_of
from kbshell.learning.validation import Split
from kbshell.model import Theory
from kbshell.progress import Monitor

USUAL = (registry.DEFAULT_METHOD, "id3", "cn2", "bayes", "tan", "perceptron", "logistic", "boosting")
USUAL_FOR_NUMBERS = (registry.DEFAULT_METHOD, "linear", "boosting")


class MethodDescription(NamedTuple):
    name: str
    advice: str
    incremental: bool
    settings: dict[str, object]  # with their defaults


class MethodScore(NamedTuple):
    """A method's figures over the folds: accuracy and log loss for classes, R² and RMSE for a number."""

    method: str
    accuracy: float | None
    spread: float  # the standard deviation of the folds' accuracies, or of their R²
    log_loss: float | None
    rules: float | None  # None for a model that is not rules
    conditions: float | None
    bytes: float | None  # of the saved model; None for a baseline
    seconds: float  # to learn: the median, since the first fold also pays for imports
    r2: float | None = None
    rmse: float | None = None


class Leaderboard(NamedTuple):
    target: str
    rows: int
    folds: int
    baseline: float | None  # the accuracy of always naming the commonest class
    methods: list[MethodScore]  # by rising log loss, or RMSE
    unfinished: dict[str, str]  # methods that have no standing, each with the reason


def methods(names: Iterable[str] = ()) -> list[MethodDescription]:
    """The learning methods, or those named, with a line on when to use each.

    >>> kbshell.methods(["id5r"])[0].incremental
    True
    """
    found = []
    for name in names or dict.fromkeys([registry.DEFAULT_METHOD, *registry.methods()]):
        learner, method = registry.make_learner(name), registry.methods()[name]
        defaults = {field.name: field.default for field in fields(learner)}  # type: ignore[arg-type]
        found.append(MethodDescription(name, method.advice, method.incremental, defaults))
    return found


def compare(
    data: Source,
    methods: str | Sequence[str] | None = None,
    target: str | None = None,
    *,
    folds: int = 5,
    seed: int = 0,
    keep: Collection[str] = (),
    cuts: Sequence[float] = (),
    weights: str | None = None,
    group: str | None = None,
    by_date: str | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Unpack[ReadKeywords],
) -> Leaderboard:
    """Cross-validate methods on the same folds. Settings may follow a name, as in `id3 criterion=gini`.

    >>> found = kbshell.compare("penguins.csv", ["bayes", "id3 max_depth=1"], target="species", folds=3)
    >>> [standing.method for standing in found.methods]
    ['bayes', 'id3 max_depth=1']
    """
    monitor = monitor or Monitor()
    learners = {} if methods is None else _learners(_listed(methods), seed)
    if folds < 2 or not (learners or methods is None):
        raise KbshellError("A comparison takes at least one method and two folds.")
    roles = Roles(target, cuts, keep, weights, None, group, by_date)
    numbers = all(isinstance(each, (Baseline, WarmStarting)) for each in learners.values())
    prepared = prepare(data, roles, replace(options, **reading), monitor, numbers)
    note_dates(prepared, monitor)
    examples = prepared.examples
    learners = learners or _learners(USUAL if isinstance(examples, Examples) else USUAL_FOR_NUMBERS, seed)
    if not (splits := Splitting(folds, seed, prepared.split_by).splits(examples)):
        raise KbshellError("The rows cannot be split, since they are all of one group.")
    standings, unfinished, baseline = [], {}, None
    for method, learner in learners.items():
        try:
            standing, baseline = _standing(method, learner, prepared, splits, monitor)
            standings.append(standing)
        except KbshellError as refusal:
            unfinished[method] = str(refusal)
    standings.sort(key=lambda standing: standing.log_loss or standing.rmse or 0)
    return Leaderboard(examples.target.name, len(examples), len(splits), baseline, standings, unfinished)


def _learners(methods: Iterable[str], seed: int) -> dict[str, Learner | Baseline]:
    return {name: Baseline(name, seed) if name in BASELINES else described(name, seed) for name in methods}


def _listed(methods: str | Sequence[str]) -> list[str]:
    """A text is split at the commas outside quotes."""
    if isinstance(methods, str):
        methods = re.findall(r"""(?:"[^"]*"|'[^']*'|[^,])+""", methods)
    names = [method.strip() for method in methods if method.strip()]
    return [*registry.methods(), "logistic", "boosting"] if names == ["all"] else names


def _standing(
    method: str, learner: Learner | Baseline, prepared: Prepared, splits: list[Split], monitor: Monitor
) -> tuple[MethodScore, float | None]:
    """With the accuracy of the commonest class in the tested rows."""
    outputs, seconds, lengths, sizes = [], [], [], []
    examples = prepared.examples
    if isinstance(learner, Baseline):
        examples = replace(
            examples, inputs=DateParts.of(examples.inputs, prepared.kept).applied(examples.inputs)
        )
    else:
        learner = minding_dates(learner, prepared)
    for train, test, stage in folds_of(examples, splits, monitor, method, share_time=False):
        _check_running(monitor)
        start = time.perf_counter()
        if isinstance(learner, Baseline):
            outputs.append(learner.outputs(train, examples.take(test)))
            seconds.append(time.perf_counter() - start)
            continue
        model = fitted(learner, train, stage)
        seconds.append(time.perf_counter() - start)
        _check_running(monitor)  # a model that was cut short would make its method look worse
        outputs.append(outputs_of(model, examples.take(test)))
        lengths.append(len(model_text(model).encode()))
        sizes += [model.size] if isinstance(model, Theory) else []
    each = [score_of(examples.take(split.test), found, "")[0] for split, found in zip(splits, outputs)]
    tested = examples.take(np.concatenate([split.test for split in splits]))
    score, spread = score_of(tested, np.concatenate(outputs), ""), stdev(each) if each[1:] else 0.0
    rules, conditions = map(fmean, zip(*sizes)) if sizes else (None, None)
    cost = rules, conditions, fmean(lengths) if lengths else None, median_low(seconds)
    if isinstance(score, ClassSummary):
        return MethodScore(method, score.accuracy, spread, score.log_loss, *cost), score.baseline
    return MethodScore(method, None, spread, None, *cost, score.r2, score.rmse), None


def _check_running(monitor: Monitor) -> None:
    if monitor.should_stop():
        raise KbshellError("It was stopped before its last fold.")
