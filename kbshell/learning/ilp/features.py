"""Propositionalisation: describes each example by a row of a table, from which the default learner can learn.

A column says whether a body holds of the example, or gives a number that belongs to it, or counts solutions.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Nominal, Numeric, Series
from kbshell.engine.relations import Bindings
from kbshell.learning.ilp.bias import CONSTANT, OUTPUT
from kbshell.learning.ilp.clauses import ALONE, Body, Literal, column, parts_of, variables_of
from kbshell.learning.ilp.frames import widened
from kbshell.learning.ilp.literals import literal_of, placings
from kbshell.learning.ilp.modes import Language, Slot
from kbshell.learning.ilp.search import Search

_MOST_PARTS = 400
_MOST_COUNTS = 60
_MOST_LINKS = 3  # literals between an example and a number, as from a loan to its client's town's size
_LEAST_ROWS = 3  # in which a column must differ from its commonest value


class Feature(NamedTuple):
    """The truth of a body, or else the value of its `variable`, or the number of its solutions."""

    body: Body
    cost: float  # in literals
    variable: int | None = None
    is_count: bool = False

    @property
    def is_number(self) -> bool:
        return self.is_count or self.variable is not None


def features_of(search: Search, keys: int, counts: bool) -> list[Feature]:
    """Those about the first `keys` arguments of the head. A further argument is the class."""
    language, sample = search.language, search.sample
    numbers: list[Feature] = []
    if any(mode.comparison for mode in language.modes):
        numbers += _numbers((), sample.table, language.head, 0, language)
        numbers += _counts(search) if counts else []
    found = [*numbers, *_truths(search, numbers)]
    classes = set(range(keys, sample.arity))
    return [each for each in found if classes.isdisjoint([each.variable, *variables_of(each.body)])]


def columns_of(features: list[Feature], cases: Bindings, language: Language) -> dict[Feature, Series]:
    """The values of the features that vary. Of those that say the same, the first is enough."""
    found: dict[bytes, tuple[Feature, Series]] = {}
    for feature in features:
        series = values_of(feature, cases, language)
        cells = series.numbers if isinstance(series, Numeric) else series.codes ^ series.codes[0]
        if len(cells) - np.unique(cells, return_counts=True)[1].max() >= _LEAST_ROWS:
            found.setdefault(cells.tobytes(), (feature, series))
    return dict(found.values())


def values_of(feature: Feature, cases: Bindings, language: Language) -> Series:
    prover, name = language.prover, "feature"
    if not feature.is_number:
        return Nominal(name, prover.holds(cases, feature.body).astype(np.int32), ("no", "yes"))
    numbers = np.full(cases.size, np.nan)
    if not (found := prover.extend(cases, feature.body) if feature.body else (np.arange(cases.size), cases)):
        return Numeric(name, numbers)
    if feature.variable is None:
        return Numeric(name, np.bincount(found[0], minlength=cases.size).astype(float))
    ids = found[1][column(feature.variable)]
    numbers[found[0]] = prover.terms.numbers(ids)
    return Numeric(name, numbers, bool(prover.terms.are_dates(ids).any()))


def _numbers(
    body: Body, table: Bindings, slots: list[Slot], first: int, language: Language
) -> Iterator[Feature]:
    """The variables from `first` on that hold numbers, and those that literals with one solution lead to."""
    measures = [at for at, slot in enumerate(slots) if _takes_thresholds(slot, language)]
    yield from (Feature(body, 1, at) for at in measures if at >= first)
    if len(body) >= min(_MOST_LINKS, language.bias.max_body - 1):
        return
    for mode in language.modes_for(slots[first:]):
        if OUTPUT not in mode.signs or CONSTANT in mode.signs or mode.fan_out > 1:
            continue
        for way in placings(mode, slots, first, language):
            literal = literal_of(mode, way)
            if body and not set(way).isdisjoint(measures):
                continue  # that something else has the same number is chance
            found = widened(table, slots, literal, mode, language)
            if found and np.bincount(found[0]).max() == 1:
                longer = (*body, literal.numbered(len(slots)))
                yield from _numbers(longer, *found[1:], len(slots), language)


def _takes_thresholds(slot: Slot, language: Language) -> bool:
    comparisons = (mode for mode in language.modes if mode.comparison)
    inferred = language.inferred
    return inferred.are_numbers(slot.values) and any(slot.fits(mode, 0, inferred) for mode in comparisons)


def _counts(search: Search) -> list[Feature]:
    """Of each literal on the head's arguments that may have several solutions, the plainest first."""
    tests = (each for each in search.root.tests if each.generates and each.mode.fan_out > 1)
    found = [
        Feature((each.literal.numbered(search.sample.arity),), each.cost, is_count=True) for each in tests
    ]
    return sorted(found, key=lambda each: each.cost)[:_MOST_COUNTS]


def _truths(search: Search, numbers: list[Feature]) -> Iterator[Feature]:
    """The shortest parts, then those of the exact theory.

    Thresholds on the `numbers` are left out, since the learner places those itself.
    """
    language, parts, arity = search.language, search.pool.parts(), search.sample.arity
    comparisons = {mode.predicate.name for mode in language.modes if mode.comparison}
    measured = {literal.name for each in numbers if not each.is_count for literal in each.body}

    def is_threshold(body: Body) -> bool:
        names = {each.name for each in body}
        return bool(names & comparisons) and names <= comparisons | measured

    shortest = ((_affirmed(parts.body(at)), cost) for at, cost in enumerate(parts.costs.tolist()))
    kept = (Feature(body, cost) for body, cost in shortest if not is_threshold(body))
    yield from (each for each, _ in zip(kept, range(_MOST_PARTS)))
    for body in search.best.bodies:
        if not language.is_recursive(body):
            bodies = map(_affirmed, parts_of(body, arity))
            yield from (Feature(each, 1.5 * len(each)) for each in bodies if not is_threshold(each))


def _affirmed(body: Body) -> Body:
    """A part that is negated as a whole, without the negation."""
    if all(each.negation > ALONE for each in body) or len(body) == 1:
        return tuple(Literal(each.name, each.arguments) for each in body)
    return body
