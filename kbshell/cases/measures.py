"""Local measures: how alike two values of one attribute are, from 0 to 1. A gap is like nothing."""

import re
from abc import ABC, abstractmethod
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kbshell.cases.embedding import TextModel
from kbshell.cases.meanings import Meanings
from kbshell.cases.retrieval import EVERY, NumberProbe, ValueProbe
from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Floats, Ints, Rows
from kbshell.errors import LanguageError, option
from kbshell.model import Compound, ListTerm, Similarity, Term, Value, as_number

FORMS = "equal, ordered(low, high), taxonomy(fruit(apple, pear), leek), table([a, b, 0.5]), set or text"
WORDS_SHARE = 0.2  # of the similarity of two texts, where a model gives the rest


class Linear:
    """Falls evenly with the difference, to nothing at `span`."""

    def __init__(self, column: GrowingColumn, span: float) -> None:
        self.column, self.span = column, span

    def probe(self, value: Any, weight: float) -> NumberProbe:
        return NumberProbe(self.column.cells, as_number(value), self.span, weight)


class OfValues(ABC):
    """A measure that is worked out for each distinct value, and then looked up for each case."""

    def __init__(self, column: GrowingColumn) -> None:
        self.column = column

    def probe(self, value: Value, weight: float) -> ValueProbe:
        alike = np.zeros(len(self.column.values) + 1)
        self.fill(alike, value)
        if value in self.column.codes:
            alike[self.column.codes[value]] = 1
        return ValueProbe(self.column.cells, weight - weight * alike, weight)

    @abstractmethod
    def fill(self, alike: Floats, value: Value) -> None:
        """Write how like `value` the column's other values are, by their codes."""


class Listed(OfValues):
    """Values are alike as far as `related` says. All others are equal or not."""

    def __init__(self, column: GrowingColumn, related: Callable[[Value], dict[Value, float]]) -> None:
        super().__init__(column)
        self.related = related

    def fill(self, alike: Floats, value: Value) -> None:
        for other, similarity in self.related(value).items():
            if other in self.column.codes:
                alike[self.column.codes[other]] = similarity


class Overlap(OfValues):
    """Jaccard's index: the share of their items that two values have in common."""

    def __init__(self, column: GrowingColumn) -> None:
        super().__init__(column)
        self._holders: dict[str, array[int]] = defaultdict(lambda: array("q"))  # the codes with each item
        self._sizes = np.zeros(0)

    def fill(self, alike: Floats, value: Value) -> None:
        self._index_new_values()
        asked, common = items(value), np.zeros(len(self._sizes))
        for item in asked & self._holders.keys():
            common[np.array(self._holders[item])] += 1
        alike[:-1] = common / np.maximum(self._sizes + len(asked) - common, 1)

    def _index_new_values(self) -> None:
        new = [*map(items, self.column.values[len(self._sizes) :])]
        for code, held in enumerate(new, len(self._sizes)):
            for item in held:
                self._holders[item].append(code)
        self._sizes = np.append(self._sizes, [*map(len, new)])


class TextSettings(NamedTuple):
    """What a measure of text goes by besides its own column."""

    target: GrowingColumn | None = None  # the solutions, which show what a word tells
    taught: Rows = EVERY  # the rows to learn that from
    model: TextModel | None = None
    projections: Mapping[str, Floats] = {}  # of the model's vectors, by column


class Text(OfValues):
    """Texts by their words or, with a model, mostly by their meaning."""

    def __init__(self, column: GrowingColumn, settings: TextSettings) -> None:
        from kbshell.cases.words import Words  # only text needs scipy, which is slow to import

        super().__init__(column)
        self.words = Words(column, settings.target, settings.taught)
        projection = settings.projections.get(column.name)
        self.meanings = Meanings(column, settings.model, projection) if settings.model else None

    def fill(self, alike: Floats, value: Value) -> None:
        words = self.words.similarities(value)
        if self.meanings and len(words):
            words = _mixed(words, self.meanings.vectors @ self.meanings.of([value])[0])
        np.minimum(words, 1, out=alike[:-1])

    def between(self, some: Ints, others: Ints) -> Floats:
        """The similarity of each of some values to each of some others, by their codes."""
        words = self.words.between(some, others)
        if self.meanings and words.size:
            vectors = self.meanings.vectors
            return _mixed(words, vectors[some] @ vectors[others].T)
        return words


def _mixed(words: Floats, meanings: Floats) -> Floats:
    return WORDS_SHARE * words + (1 - WORDS_SHARE) * np.maximum(meanings, 0)


Measure: TypeAlias = Linear | OfValues


def items(value: Value) -> set[str]:
    return {item.strip() for item in re.split("[,;|]", str(value).casefold())} - {""}


def distances_between(measure: Measure, queries: Ints, rows: Ints) -> Floats:
    """One attribute's distance from each query to each row. A gap in a query counts for nothing."""
    column = measure.column
    asked, cells = column.cells[queries], column.cells[rows]
    if isinstance(measure, Linear):
        distances = np.fmin(np.abs(asked[:, None] - cells) / measure.span, 1)
        distances[np.isnan(asked)] = 0
        return distances  # type: ignore[no-any-return]
    if isinstance(measure, Text) and column.values:
        return (1 - measure.between(asked, cells) * (cells >= 0)) * (asked >= 0)[:, None]
    codes, places = np.unique(asked, return_inverse=True)
    each = [
        measure.probe(column.values[code], 1).distances(rows) if code >= 0 else 0.0 * rows for code in codes
    ]
    return np.array(each)[places]


def measure_for(column: GrowingColumn, statement: Similarity, text: TextSettings) -> Measure:
    """The measure that a statement declares."""
    match statement.measure, column.numeric:
        case Compound("linear", (int(span) | float(span),)), True if span > 0:
            return Linear(column, span)
        case "equal", True:
            return Linear(column, 1e-100)
        case "equal", False:
            return Listed(column, lambda value: {})
        case "set", False:
            return Overlap(column)
        case "text", False:
            return Text(column, text)
        case Compound("ordered", grades), False if len(grades) > 1 and all(map(_is_value, grades)):
            return Listed(column, _ordered(grades))
        case Compound("taxonomy", branches), False:
            return Listed(column, _taxonomy(branches))
        case Compound("table", entries), False if all(map(_is_entry, entries)):
            return Listed(column, _table(entries))
    message, hint = f"This is no measure for the categories of `{column.name}`.", f"Write {FORMS}."
    if column.numeric:
        message = f"This is no measure for the {column.type}s of `{column.name}`."
        retyped = option("types", {column.name: "category"})
        hint = f"Write linear(SPAN) or equal, or import it with {retyped}."
    raise LanguageError([statement.diagnose("similarity", message, column.name, hint=hint)])


def named_values(measure: Term | None) -> list[Value]:
    """The values that a declaration relates to others."""
    match measure:
        case Compound("ordered" | "taxonomy", branches):
            return [path[-1] for path in _paths(branches, ())]
        case Compound("table", entries):
            return [value for entry in entries for value in entry.items[:2]]  # type: ignore[union-attr,misc]
    return []


def _is_value(term: Term) -> bool:
    return isinstance(term, (str, int, float))


def _is_entry(term: Term) -> bool:
    match term:
        case ListTerm((one, other, int(similarity) | float(similarity))):
            return _is_value(one) and _is_value(other) and 0 <= similarity <= 1
    return False


def _ordered(grades: tuple[Any, ...]) -> Callable[[Value], dict[Value, float]]:
    ranks = {grade: rank / (len(grades) - 1) for rank, grade in enumerate(grades)}
    return lambda value: {each: 1 - abs(ranks[value] - ranks[each]) for each in ranks if value in ranks}


def _taxonomy(branches: tuple[Term, ...]) -> Callable[[Value], dict[Value, float]]:
    """Wu and Palmer's measure: the share of their paths from the root that two values have in common."""
    paths = {path[-1]: path for path in _paths(branches, ())}

    def related(value: Value) -> dict[Value, float]:
        own = paths.get(value, ())
        return {
            other: 2
            * sum(path[:depth] == own[:depth] for depth in range(1, len(own) + 1))
            / (len(own) + len(path))
            for other, path in paths.items()
            if own[:1] == path[:1]
        }

    return related


def _paths(branches: tuple[Any, ...], above: tuple[Value, ...]) -> Iterator[tuple[Value, ...]]:
    for branch in branches:
        if isinstance(branch, Compound):
            yield (*above, branch.functor)
            yield from _paths(branch.arguments, (*above, branch.functor))
        else:
            yield (*above, branch)


def _table(entries: tuple[Any, ...]) -> Callable[[Value], dict[Value, float]]:
    """An entry holds both ways, unless the other way has its own."""
    table: dict[Value, dict[Value, float]] = defaultdict(dict)
    for asked, found, similarity in (entry.items for entry in entries):
        table[asked][found] = similarity
        table[found].setdefault(asked, similarity)
    return lambda value: table.get(value, {})
