"""`learn`: from a table of past cases to a model, with an honest score."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from kbshell.base import KnowledgeBase
from kbshell.data.columns import type_of
from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.data.reading import read_table
from kbshell.data.sheet import find_header
from kbshell.data.table import Floats, Nominal, Table
from kbshell.errors import KbshellError, counted
from kbshell.learning.learner import Examples, Model, Predictor
from kbshell.learning.registry import DEFAULT_METHOD
from kbshell.learning.screening import as_classes, check_classes, class_code, screened
from kbshell.learning.settings import configured
from kbshell.learning.training import Score, fit_and_score
from kbshell.model import Comment, Theory, Value
from kbshell.progress import Monitor, Warner
from kbshell.scoring.predicting import evaluate

ClassWeights = Mapping[Value, float] | str | None


class Learned(NamedTuple):
    model: KnowledgeBase | Predictor
    score: Score | None
    rows: int


def learn(data: Source, target: str | None = None, **choices: Any) -> Any:
    """A KnowledgeBase that predicts `target`, by default the last column, with its score in its heading.

    The keywords are those of `learn_and_score`. A method that makes no rules gives its own kind of model.
    """
    return learn_and_score(data, target, **choices).model


def learn_and_score(
    data: Source,
    target: str | None = None,
    *,
    method: str = DEFAULT_METHOD,
    keep: Collection[str] = (),
    cuts: Sequence[float] = (),
    class_weights: ClassWeights = None,
    folds: int | None = None,
    validate: Source | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    options: ReadOptions = AS_FOUND,
    settings: Mapping[str, object] | None = None,
    monitor: Monitor | None = None,
    **more: Any,
) -> Learned:
    """A model, and its score on the source `validate`, or else on rows of `data` that it did not train on.

    Further keywords are those of ReadOptions, or more `settings`. With no monitor, notes become warnings.
    """
    monitor = monitor or Warner(time_limit)
    reading = {field.name: more.pop(field.name) for field in fields(options) if field.name in more}
    options, learner = replace(options, **reading), configured(method, {**(settings or {}), **more}, seed)
    examples = read_examples(
        data, target, options, monitor, keep=keep, cuts=cuts, class_weights=class_weights
    )
    later = None if validate is None else _read_later(validate, examples, cuts, options, monitor)
    model, score = fit_and_score(learner, examples, monitor, folds if later is None else 0, seed)
    if later is not None:
        found: Any = evaluate(_public(model), later, monitor=monitor)
        basis = f"on the {counted(found.rows, 'row')} of the validation data"
        score = Score(found.accuracy, found.baseline, found.log_loss, found.rows, basis)
    if isinstance(model, Theory) and score:
        model = _with_heading(model, str(score))
    return Learned(_public(model), score, len(examples))


def read_examples(
    data: Source,
    target: str | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    *,
    keep: Collection[str] = (),
    cuts: Sequence[float] = (),
    class_weights: ClassWeights = None,
) -> Examples:
    """The labelled rows of a source, without misleading columns. The monitor hears what was left out."""
    monitor = monitor or Monitor()
    table = read_table(data, options, monitor)
    if not len(table) or len(table.columns) < 2:
        raise KbshellError("There is nothing to learn from: it takes rows with a target and another column.")
    name = [*table.columns][-1] if target is None else _header(target, table)
    examples = Examples(table.without(name), as_classes(table[name], cuts))
    if unlabelled := int(examples.target.missing.sum()):
        monitor.note(f"Skipped {counted(unlabelled, 'row')} with no `{name}`.")
        examples = examples.take(~examples.target.missing)
    classes = _occurring(examples.target)
    check_classes(classes)
    kept = [_header(each, table) for each in ([keep] if isinstance(keep, str) else keep)]
    return screened(Examples(examples.inputs, classes, row_weights(classes, class_weights)), monitor, kept)


def row_weights(target: Nominal, class_weights: ClassWeights) -> Floats | None:
    """Each row's weight by its class: as listed or else 1, or `balanced` so that all classes weigh alike."""
    if not class_weights:
        return None
    if class_weights == "balanced":
        return len(target) / len(target.values) / np.bincount(target.codes)[target.codes]
    if isinstance(class_weights, str):
        raise KbshellError(
            f"Class weights are `balanced`, or a weight for each class, not `{class_weights}`."
        )
    weights = np.ones(len(target.values))
    for value, weight in class_weights.items():
        if not 0 < weight < math.inf:
            raise KbshellError(f"The weight of `{value}` must be a number above 0.")
        weights[class_code(target, value)] = weight
    return weights[target.codes]


def _header(name: str, table: Table) -> str:
    return table[find_header(name, table.columns) or name].name


def _occurring(target: Nominal) -> Nominal:
    occurs = np.bincount(target.codes, minlength=len(target.values)) > 0
    values = tuple(value for value, found in zip(target.values, occurs) if found)
    return Nominal(target.name, (occurs.cumsum(dtype=np.int32) - 1)[target.codes], values)


def _read_later(
    source: Source, examples: Examples, cuts: Sequence[float], options: ReadOptions, monitor: Monitor
) -> Table:
    """The validation data, typed like the examples. It is read first, so that a fault in it costs no work."""
    types = {column.name: type_of(column) for column in examples.inputs}
    types[examples.target.name] = "number" if cuts else "category"
    table = read_table(source, replace(options, types=types, ignore=()), monitor)
    name = _header(examples.target.name, table)
    return Table([*table.without(name), as_classes(table[name], cuts)])


def _with_heading(theory: Theory, text: str) -> Theory:
    """The theory with more comment lines after its opening ones."""
    statements = theory.statements
    end = next(place for place, each in enumerate(statements) if not isinstance(each, Comment))
    return Theory(
        (*statements[:end], *(Comment(f"# {line}") for line in text.splitlines()), *statements[end:])
    )


def _public(model: Model) -> KnowledgeBase | Predictor:
    return KnowledgeBase(model) if isinstance(model, Theory) else model
