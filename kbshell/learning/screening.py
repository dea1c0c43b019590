"""Looks the columns over before learning: is the target a class, and which inputs would mislead?"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

import numpy as np

from kbshell.data.identifiers import is_identifier, is_repeated_identifier
from kbshell.data.table import MISSING, Nominal, Numeric, Series
from kbshell.errors import KbshellError, counted, listing, named, option
from kbshell.learning.core.inputs import calendar_numbers
from kbshell.learning.learner import AnyExamples, Examples
from kbshell.learning.validation import balanced_sample
from kbshell.model.terms import TRUTH_OR_BIT
from kbshell.progress import Monitor

Some = TypeVar("Some", bound=AnyExamples)

FEW_CLASSES = 20


def as_classes(target: Series, cuts: Sequence[float] = ()) -> Nominal:
    """The target as categories: its own values, or the ranges between `cuts`."""
    if cuts:
        return _ranges(target, sorted(set(cuts)))
    if isinstance(target, Nominal):
        return target
    if _could_be_classes(target):
        return target.as_nominal()
    numbers = target.numbers[~target.missing]
    thirds = dict.fromkeys(target.value(float(f"{cut:.2g}")) for cut in np.quantile(numbers, [1 / 3, 2 / 3]))
    binning = f"Bin it with {option('cuts', [*thirds])}, name" if not target.is_date else "Name"
    raise KbshellError(
        f"The target `{target.name}` is continuous, with {len(np.unique(numbers)):,} different values, but "
        f"here it takes classes. {binning} another column with {option('target', 'COLUMN')}, or, if each "
        f"value is a class, give {option('types', {target.name: 'category'})}."
    )


def is_quantity(target: Series) -> bool:
    """Whether a target's numbers measure something, and do not just name classes.

    Whole numbers do if there are many, or if they thin out smoothly as scores and counts do.
    """
    if not isinstance(target, Numeric) or target.is_date:
        return False
    if not _could_be_classes(target):
        return True
    distinct, counts = np.unique(target.numbers[~target.missing], return_counts=True)
    if (
        len(distinct) < 6
        or (len(distinct) <= 10 and distinct[0] in (0, 1))
        or counts.max() < 10 * counts.min()
    ):
        return False
    return bool(np.diff(np.log(counts)).std() < np.log(counts).std())


def _could_be_classes(target: Numeric) -> bool:
    numbers = target.numbers[~target.missing]
    distinct = np.unique(numbers)
    whole = bool((distinct % 1 == 0).all())
    numbered = whole and len(distinct) >= distinct.max(initial=0) and len(numbers) >= 3 * len(distinct)
    return len(distinct) <= (FEW_CLASSES if whole else min(FEW_CLASSES, max(2, len(numbers) / 3))) or numbered


def _ranges(target: Series, cuts: list[float]) -> Nominal:
    if not isinstance(target, Numeric) or target.is_date or not all(map(math.isfinite, cuts)):
        raise KbshellError(f"Only numbers can be cut, and only at numbers: the target is `{target.name}`.")
    ends = [target.value(cut) for cut in cuts]
    names = (f"up to {ends[0]}", *(f"{low} to {high}" for low, high in pairwise(ends)), f"over {ends[-1]}")
    return Nominal(
        target.name, np.where(target.missing, MISSING, np.searchsorted(cuts, target.numbers)), names
    )


def check_classes(target: Nominal) -> None:
    """Refuse a target from which nothing can be learned. All of its values occur."""
    rows, classes = len(target), len(target.values)
    if classes < 2:
        found = f"is `{target.values[0]}` in every row" if classes else "has no value in any row"
        problem = f"{found}, so there is nothing to tell apart"
    elif classes > max(FEW_CLASSES, rows / 2):
        problem = f"has {classes:,} different values in {rows:,} rows, too many to be classes"
    else:
        return
    raise KbshellError(
        f"The target `{target.name}` {problem}. Name another column with {option('target', 'COLUMN')}."
    )


def class_code(target: Nominal, spelling: object) -> int:
    """The number of the class that a user names, in any letter case. True names the class `yes`."""
    names = [str(value) for value in target.values]
    folds: list[Callable[[str], object]] = [
        str,
        str.casefold,
        lambda name: TRUTH_OR_BIT.get(name.casefold(), name),
    ]
    for fold in folds:
        if (name := fold(str(spelling))) in (folded := [*map(fold, names)]):
            return folded.index(name)
    raise KbshellError(f"`{target.name}` has no class `{spelling}`. Its classes are {listing(names)}.")


def screened(examples: Some, monitor: Monitor, keep: Collection[str] = (), predicts: bool = True) -> Some:
    """The examples without constant and identifier-like columns, but for those to `keep`.

    What `predicts` later cases also does without dates that are written as numbers or labels.
    """
    doubtful = [column for column in examples.inputs if column.name not in keep]
    constant = [column.name for column in doubtful if _is_constant(column)]
    dates = calendar_numbers(examples.inputs, (*keep, *constant)) if predicts else []
    alone = len(examples.inputs.columns) - len(constant) == 1
    identifiers = [
        column.name
        for column in doubtful
        if column.name not in (*constant, *dates)
        and (is_identifier(column, alone) or is_repeated_identifier(column))
    ]
    if constant:
        monitor.note(f"Left out {counted(len(constant), 'constant column')}: {named(constant)}.")
    note_identifiers(identifiers, monitor)
    note_calendar_numbers(dates, monitor)
    examples = replace(examples, inputs=examples.inputs.without(*constant, *identifiers, *dates))
    giveaways = _giveaways(examples) if isinstance(examples, Examples) else []
    if leaks := [name for name in giveaways if name not in keep]:
        monitor.note(
            f"{named(leaks)} alone {'gives' if len(leaks) == 1 else 'each give'} `{examples.target.name}` "
            f"away. If a column is not known before the outcome, leave it out with "
            f"{option('ignore', ['COLUMN'])}."
        )
    return examples


def note_identifiers(names: Sequence[str], monitor: Monitor) -> None:
    if names:
        what = counted(len(names), "identifier-like column")
        monitor.note(f"Left out {what}: {named(names)}. Give {option('keep', ['COLUMN'])} to use one.")


def note_calendar_dates(names: Sequence[str], monitor: Monitor) -> None:
    if names:
        monitor.note(
            f"Rules see {named(names)} only by month, weekday and distance from other dates, since all later "
            f"cases would pass a cut-off. Give {option('keep', ['COLUMN'])} to allow one."
        )


def note_calendar_numbers(names: Sequence[str], monitor: Monitor) -> None:
    if names:
        monitor.note(
            f"Left out {counted(len(names), 'column')} of dates written as numbers or labels, since a rule "
            f"on them suits no later case: {named(names)}. Give {option('keep', ['COLUMN'])} to use one."
        )


def _is_constant(column: Series) -> bool:
    """One value and some missing cells are two things to tell apart."""
    cells = column.codes if isinstance(column, Nominal) else column.numbers
    return bool((cells == cells[0]).all() or column.missing.all())


def _giveaways(examples: Examples) -> list[str]:
    """The columns in whose order neighbouring rows nearly always share their class."""
    rows = np.random.default_rng(0).permutation(balanced_sample(examples.target.codes, 2000))
    labels = examples.target.codes[rows]
    counts = np.bincount(labels)
    by_chance = len(rows) - (counts**2).sum() / len(rows)
    found = []
    for column in examples.inputs if by_chance >= 10 else ():
        cells = (column.codes if isinstance(column, Nominal) else column.numbers)[rows]
        changes = np.count_nonzero(np.diff(labels[np.argsort(cells, kind="stable")]))
        if changes <= min(len(counts) + 0.03 * by_chance, by_chance / 4):
            found.append(column.name)
    return found
