"""From a source to examples: the target, the columns with a role of their own, and what would mislead."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kbshell.data.identifiers import is_repeated_identifier
from kbshell.data.keys import row_keys
from kbshell.data.options import AS_FOUND, ReadOptions, Source
from kbshell.data.reading import read_table
from kbshell.data.sheet import find_header
from kbshell.data.sources import is_path
from kbshell.data.store import is_store
from kbshell.data.table import MISSING, Floats, Nominal, Numeric, Series, Table
from kbshell.data.weights import weights_of
from kbshell.errors import KbshellError, counted, option
from kbshell.learning.core.inputs import calendar_dates
from kbshell.learning.core.rows import counted_out
from kbshell.learning.dates import DateParts, OnDateParts
from kbshell.learning.learner import AnyExamples, Examples, Learner, Measurements
from kbshell.learning.sampling import batches_of, is_bulky, sample_of
from kbshell.learning.screening import (
    as_classes,
    check_classes,
    class_code,
    is_quantity,
    note_calendar_dates,
    screened,
)
from kbshell.model import Value
from kbshell.progress import Monitor

ClassWeights: TypeAlias = Mapping[Value, float] | str | None


class Roles(NamedTuple):
    """What the user says about columns, by their headers."""

    target: str | None = None  # by default the last column
    cuts: Sequence[float] = ()
    keep: Collection[str] = ()
    weights: str | None = None
    class_weights: ClassWeights = None
    group: str | None = None
    by_date: str | None = None


class Prepared(NamedTuple):
    examples: AnyExamples
    excluded: list[str]  # the columns that the user keeps from the rules
    kept: list[str]  # those that the user wants used as they are
    split_by: str  # how rows are kept together or in order, in words; empty if they are not
    rows: int  # in the source, of which the examples may be a sample
    parts: Callable[[], Iterator[AnyExamples]] | None = None  # if they are, reads all the rows again


def read_examples(
    data: Source,
    target: str | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    *,
    keep: Collection[str] = (),
    cuts: Sequence[float] = (),
) -> Examples:
    """The rows of a source with their classes, and without misleading columns."""
    examples = prepare(data, Roles(target, cuts, keep), options, monitor or Monitor(), numbers=False).examples
    assert isinstance(examples, Examples)
    return examples


def prepare(
    data: Source, roles: Roles, options: ReadOptions, monitor: Monitor, numbers: bool, sample: bool = False
) -> Prepared:
    """The target may be a quantity if `numbers` are allowed, and a huge source may give a `sample`.

    The monitor hears what was left out.
    """
    named_roles = [name for name in (roles.weights, roles.group, roles.by_date) if name is not None]
    ignored = [name for name in options.ignore if not find_header(name, named_roles)]
    reading = replace(options, ignore=ignored, split_by=roles.by_date)
    if sample and is_bulky(data, options):
        heard = iter([monitor])  # a second pass has nothing new to note
        table, total = sample_of(
            lambda: _watched(batches_of(data, reading, next(heard, None)), monitor, "Reading")
        )
    else:
        table = read_table(data, reading, monitor)
        total = len(table)
    weights, group, date = (
        None if name is None else table[header(name, table)]
        for name in (roles.weights, roles.group, roles.by_date)
    )
    has_dates = isinstance(date, Numeric) and date.is_date and len(ignored) == len(options.ignore)
    has_dates = has_dates and not (is_path(data) and is_store(data))  # when it was decided is no input
    aside = [each.name for each in (weights, group, None if has_dates else date) if each is not None]
    table = table.without(*aside)
    if not len(table) or len(table.columns) < 2:
        raise KbshellError("There is nothing to learn from: it takes rows with a target and another column.")
    column = table[[*table.columns][-1] if roles.target is None else header(roles.target, table)]
    inputs, extras = table.without(column.name), (weights_of(weights), group_keys(group), times_of(date))
    examples: AnyExamples
    if numbers and not roles.cuts and _is_number(column, options, monitor):
        examples = Measurements(inputs, column, *extras)  # type: ignore[arg-type]
    else:
        examples = Examples(inputs, as_classes(column, roles.cuts), *extras)
    examples = with_classes_weighted(counted_out(_labelled(examples, monitor)), roles.class_weights)
    kept = [header(each, table) for each in ([roles.keep] if isinstance(roles.keep, str) else roles.keep)]
    clients = [each.name for each in examples.inputs if group is None and is_repeated_identifier(each)]
    examples = screened(examples, monitor, kept)
    if clients:
        monitor.note(
            f"Several rows share each `{clients[0]}`. If they are one client's, the score may be too kind "
            f"unless you give {option('group', clients[0])}."
        )
    split_by = split_words(*(each.name for each in (group, date) if each is not None))
    prepared = Prepared(examples, [*ignored, *aside], kept, split_by, len(examples))
    if total == len(table):
        return prepared

    def parts() -> Iterator[AnyExamples]:
        for part in _watched(batches_of(data, reading), monitor, "Counting"):
            own = part[column.name]
            own = (
                own
                if isinstance(examples, Measurements)
                else _as_classes_of(examples.target, own, roles.cuts)
            )
            found = type(examples)(Table(part[name] for name in examples.inputs.columns), own)  # type: ignore[arg-type]
            yield found.take(~own.missing) if own.missing.any() else found

    monitor.note(f"Rules are sought in {len(table):,} of the {total:,} rows, and counted on all.")
    return prepared._replace(rows=total, parts=parts)


def _watched(parts: Iterator[Table], monitor: Monitor, activity: str) -> Iterator[Table]:
    count = 0
    for part in parts:
        if monitor.interrupted:  # half of the rows are no result
            raise KeyboardInterrupt
        count += len(part)
        monitor.progress(f"{activity}, {count:,} rows", count)
        yield part


def _as_classes_of(known: Nominal, column: Series, cuts: Sequence[float]) -> Nominal:
    """A class that is not among the `known` ones counts as missing."""
    classes = column.as_nominal() if isinstance(column, Numeric) and not cuts else as_classes(column, cuts)
    codes = [known.values.index(value) if value in known.values else MISSING for value in classes.values]
    return replace(known, codes=np.array([*codes, MISSING])[classes.codes])


def header(name: str, table: Table) -> str:
    return table[find_header(name, table.columns) or name].name


def note_dates(prepared: Prepared, monitor: Monitor) -> None:
    note_calendar_dates(calendar_dates(prepared.examples.inputs, prepared.kept), monitor)


def minding_dates(learner: Any, prepared: Prepared) -> Learner:
    """The method, which then puts no cut-off on a calendar date unless the user keeps it."""
    if hasattr(learner, "raw_dates"):  # it takes dates apart by itself
        return replace(learner, raw_dates=(*learner.raw_dates, *prepared.kept))  # type: ignore[no-any-return]
    parts = DateParts.of(prepared.examples.inputs, prepared.kept)
    return OnDateParts(learner, parts) if parts.dates else learner


def _is_number(column: Series, options: ReadOptions, monitor: Monitor) -> bool:
    if not isinstance(column, Numeric) or column.is_date:
        return False
    if any(find_header(name, [column.name]) and kind == "number" for name, kind in options.types.items()):
        return True
    numbers = column.numbers[~column.missing]
    if (found := is_quantity(column)) and not (numbers % 1).any() and len(np.unique(numbers)) <= 50:
        remedy = option("types", {column.name: "category"})
        monitor.note(f"`{column.name}` is learned as a number. If each value is a class, give {remedy}.")
    return found


def split_words(*names: str | None) -> str:
    return " and ".join(f"by `{name}`" for name in names if name is not None)


def group_keys(column: Series | None) -> np.ndarray | None:
    """A row with no group is one by itself."""
    if column is None:
        return None
    keys = row_keys([column], len(column))
    keys[column.missing] += np.arange(column.missing.sum(), dtype=np.uint64)
    return keys


def times_of(column: Series | None) -> Floats | None:
    if column is None:
        return None
    if not isinstance(column, Numeric):
        raise KbshellError(
            f"Rows cannot be put in order of time by `{column.name}`: it holds neither dates nor numbers."
        )
    if len(wrong := np.flatnonzero(column.missing)):
        raise KbshellError(
            f"Data row {wrong[0] + 1} has no `{column.name}`, by which the rows are to be split."
        )
    return column.numbers


def _labelled(examples: AnyExamples, monitor: Monitor) -> AnyExamples:
    """Without the rows that have no target or no weight, and without the classes that only those had."""
    if unlabelled := int(examples.target.missing.sum()):
        monitor.note(f"Skipped {counted(unlabelled, 'row')} with no `{examples.target.name}`.")
    if not (usable := ~examples.target.missing & (examples.row_weights > 0)).all():
        examples = examples.take(usable)
    if examples.weights is not None and not len(examples):
        raise KbshellError("There is nothing to learn from: no row has both a target and a weight above 0.")
    if isinstance(examples, Measurements):
        if not len(examples) or not np.ptp(examples.target.numbers):
            raise KbshellError(
                f"The target `{examples.target.name}` never varies, so there is nothing to learn."
            )
        return examples
    target = examples.target
    occurs = np.bincount(target.codes, minlength=len(target.values)) > 0
    values = tuple(value for value, found in zip(target.values, occurs) if found)
    check_classes(target := Nominal(target.name, (occurs.cumsum(dtype=np.int32) - 1)[target.codes], values))
    return Examples(examples.inputs, target, examples.weights, examples.groups, examples.times)


def with_classes_weighted(examples: AnyExamples, class_weights: ClassWeights) -> AnyExamples:
    """Each class weighs as listed or else 1; or, if `balanced`, all classes weigh alike."""
    if not class_weights:
        return examples
    if not isinstance(target := examples.target, Nominal):
        raise KbshellError(f"`{target.name}` is a number, so it has no classes to weigh.")
    weights = np.ones(len(target.values))
    if class_weights == "balanced":
        totals = np.bincount(target.codes, examples.weights)
        weights = totals.mean() / totals
    elif isinstance(class_weights, str):
        raise KbshellError(
            f"Class weights are `balanced`, or a weight for each class, not `{class_weights}`."
        )
    else:
        for value, weight in class_weights.items():
            if not 0 < weight < math.inf:
                raise KbshellError(f"The weight of `{value}` must be a number above 0.")
            weights[class_code(target, value)] = weight
    return replace(examples, weights=examples.row_weights * weights[target.codes])
