"""`learn`: from a table of past cases to a model, with an honest score."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple, Unpack

from kbshell.base import KnowledgeBase
from kbshell.data.columns import type_of
from kbshell.data.options import AS_FOUND, ReadKeywords, ReadOptions, Source
from kbshell.data.reading import read_table
from kbshell.data.sheet import find_header, spelt_as
from kbshell.data.table import Nominal, Series, Table
from kbshell.data.weights import weights_of
from kbshell.errors import KbshellError, counted
from kbshell.language.checksum import checksum_comment
from kbshell.learning.core.inputs import holds_yes_no
from kbshell.learning.learner import AnyExamples, Examples, Measurements, Model, Predictor
from kbshell.learning.parts.bits import with_yes_no_questions
from kbshell.learning.preparing import (
    ClassWeights,
    Prepared,
    Roles,
    header,
    minding_dates,
    note_dates,
    prepare,
)
from kbshell.learning.registry import DEFAULT_METHOD
from kbshell.learning.screening import as_classes
from kbshell.learning.settings import configured
from kbshell.learning.summary import Score, outputs_of, score_of, with_weights_named
from kbshell.learning.training import Splitting, fit_and_score
from kbshell.model import Comment, Exclude, Provenance, Theory, Value
from kbshell.progress import Monitor, Warner
from kbshell.scoring.profile import recorded
from kbshell.scoring.scores import part


class LearnKeywords(ReadKeywords, total=False):
    """The keywords of `learn_and_score`, which `learn` shares."""

    method: str
    keep: Collection[str]
    cuts: Sequence[float]
    weights: str | None
    class_weights: ClassWeights
    folds: int | None
    group: str | None
    by_date: str | None
    validate: Source | None
    time_limit: float | None
    seed: int
    options: ReadOptions
    settings: Mapping[str, object] | None
    monitor: Monitor | None
    # The default method's settings. Those of other methods may be given like these, or in `settings`.
    max_rules: int | None
    max_conditions: int
    increasing: Sequence[str]
    decreasing: Sequence[str]
    toward: Value | None
    strict: bool
    graded: bool
    sample: int | None


class Learned(NamedTuple):
    model: KnowledgeBase | Predictor
    score: Score | None
    rows: int


def learn(data: Source, target: str | None = None, **keywords: Unpack[LearnKeywords]) -> Any:
    """A KnowledgeBase that predicts `target`, by default the last column, with its score in its heading.

    The keywords are those of `learn_and_score`. A method that makes no rules gives its own kind of model.

    >>> kb = kbshell.learn("clients-2023.csv", target="outcome")
    >>> kb.run({"history": "clean", "home": "own"}).decisions
    {'outcome': 'repaid'}
    """
    return learn_and_score(data, target, **keywords).model


def learn_and_score(
    data: Source,
    target: str | None = None,
    *,
    method: str = DEFAULT_METHOD,
    keep: Collection[str] = (),
    cuts: Sequence[float] = (),
    weights: str | None = None,
    class_weights: ClassWeights = None,
    folds: int | None = None,
    group: str | None = None,
    by_date: str | None = None,
    validate: Source | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    options: ReadOptions = AS_FOUND,
    settings: Mapping[str, object] | None = None,
    monitor: Monitor | None = None,
    **more: object,
) -> Learned:
    """A model, and its score on the source `validate`, or else on rows of `data` that it did not train on.

    `weights`, `group` and `by_date` name columns: how much each row counts, whose it is, and when it was.
    Further keywords are those of ReadOptions, or more `settings`. With no monitor, notes become warnings.

    >>> learned = kbshell.learn_and_score("penguins.csv", target="species", folds=3)
    >>> learned.score.accuracy > 0.9 > learned.score.baseline
    True
    """
    monitor = monitor or Warner(time_limit)
    reading: dict[str, Any] = {
        each.name: more.pop(each.name) for each in fields(options) if each.name in more
    }
    options, chosen = replace(options, **reading), {**(settings or {}), **more}
    learner, is_default = configured(method, chosen, seed), method == DEFAULT_METHOD
    roles = Roles(target, cuts, keep, weights, class_weights, group, by_date)
    prepared = prepare(data, roles, options, monitor, numbers=is_default, sample=is_default)
    note_dates(prepared, monitor)
    examples, learner = prepared.examples, minding_dates(learner, prepared)
    later = None if validate is None else _read_later(validate, examples, roles, options, monitor)
    splitting = Splitting(folds if later is None else 0, seed, prepared.split_by)
    model, score = fit_and_score(learner, examples, monitor, splitting, prepared.parts)
    if later is not None:
        score = score_of(
            later, outputs_of(model, later), f"on the {counted(len(later), 'row')} of the validation data"
        )
    if score is not None:
        score = with_weights_named(score, roles, later)
    if isinstance(model, Theory):
        model = with_yes_no_questions(model, [each.name for each in examples.inputs if holds_yes_no(each)])
        given = {"method": None if is_default else method, **roles._asdict(), "target": None, **chosen}
        given["time_limit"] = time_limit
        model = _recorded(_introduced(model, score, prepared.excluded), prepared, data, given, seed, options)
    return Learned(_public(model), score, prepared.rows)


def _recorded(
    theory: Theory,
    prepared: Prepared,
    data: Source,
    given: Mapping[str, object],
    seed: int,
    reading: ReadOptions,
) -> Theory:
    """With where it came from. Profiles are of the examples, even where those are a sample."""
    examples = prepared.examples
    table = Table([*examples.inputs, examples.target])
    theory = recorded(
        theory, table, data, "learn", given, seed, examples.target.name, reading, examples.weights
    )
    return theory.replaced({each.id: [replace(each, rows=prepared.rows)] for each in theory.all(Provenance)})


def _read_later(
    source: Source, examples: AnyExamples, roles: Roles, options: ReadOptions, monitor: Monitor
) -> AnyExamples:
    """The validation data, typed and spelt as the examples. It is read first, so a fault costs no work.

    It is weighted if it has the column of the weights.
    """
    cuts = roles.cuts
    types, target = {column.name: type_of(column) for column in examples.inputs}, examples.target
    types[target.name] = "number" if cuts else type_of(target)
    table = read_table(source, replace(options, types=types, ignore=()), monitor)
    weighed_by = find_header(roles.weights, table.columns) if roles.weights else None
    weights = weights_of(table[weighed_by] if weighed_by else None)
    table = Table(_as_known(table, each, options.keep_case) for each in (*examples.inputs, target))
    usable = ~table[name := target.name].missing & (True if weights is None else weights > 0)
    table, weights = table.take(usable), part(weights, usable)
    if not len(table):
        raise KbshellError(f"The validation data has no row with a value for `{name}`.")
    if not isinstance(target, Nominal):
        return Measurements(table.without(name), table[name], weights)  # type: ignore[arg-type]
    classes = as_classes(table[name], cuts)
    unseen = tuple(value for value in target.values if value not in classes.values)
    return Examples(table.without(name), replace(classes, values=classes.values + unseen), weights)


def _as_known(table: Table, known: Series, keep_case: bool) -> Series:
    """The table's column for one that was learned from, with that one's name and spellings."""
    column = replace(table[header(known.name, table)], name=known.name)
    if keep_case or not (isinstance(column, Nominal) and isinstance(known, Nominal)):
        return column
    spellings = dict.fromkeys(known.values)
    values = [spelt_as(value, spellings) for value in column.values]
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return replace(column, codes=column.recoded(map(codes.__getitem__, values)), values=tuple(codes))


def _introduced(theory: Theory, score: Score | None, excluded: list[str]) -> Theory:
    """The theory with its score after its opening comments, and then what it must never read."""
    statements = theory.statements
    end = next(place for place, each in enumerate(statements) if not isinstance(each, Comment))
    lines = [Comment(f"# {line}") for line in str(score or "").splitlines()]
    lines += [checksum_comment(theory)] if score else []
    return Theory(
        (*statements[:end], *lines, *([Exclude(tuple(excluded))] if excluded else []), *statements[end:])
    )


def _public(model: Model) -> KnowledgeBase | Predictor:
    return KnowledgeBase(model) if isinstance(model, Theory) else model
