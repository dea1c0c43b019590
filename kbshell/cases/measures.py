"""Local measures: how alike two values of one attribute are, from 0 to 1. A gap is like nothing."""

import re
from abc import ABC, abstractmethod
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from kbshell.cases.retrieval import NumberProbe, ValueProbe
from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Floats
from kbshell.errors import LanguageError, option
from kbshell.model import Compound, ListTerm, Similarity, Term, Value, as_number

FORMS = "equal, ordered(low, high), taxonomy(fruit(apple, pear), leek), table([a, b, 0.5]), set or text"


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
    """Jaccard's index: the share of their pieces that two values have in common, counted by `size`."""

    def __init__(
        self, column: GrowingColumn, pieces: Callable[[Value], set[str]], size: Callable[[str], int]
    ) -> None:
        super().__init__(column)
        self.pieces, self.size = pieces, size
        self._holders: dict[str, array[int]] = defaultdict(lambda: array("q"))  # the codes with each piece
        self._sizes = np.zeros(0)

    def fill(self, alike: Floats, value: Value) -> None:
        self._index_new_values()
        pieces, common = self.pieces(value), np.zeros(len(self._sizes))
        for piece in pieces & self._holders.keys():
            common[np.array(self._holders[piece])] += self.size(piece)
        alike[:-1] = common / np.maximum(self._sizes + sum(map(self.size, pieces)) - common, 1)

    def _index_new_values(self) -> None:
        sizes = []
        for code in range(len(self._sizes), len(self.column.values)):
            pieces = self.pieces(self.column.values[code])
            sizes.append(sum(map(self.size, pieces)))
            for piece in pieces:
                self._holders[piece].append(code)
        self._sizes = np.append(self._sizes, sizes)


Measure: TypeAlias = Linear | OfValues


def items(value: Value) -> set[str]:
    return {item.strip() for item in re.split("[,;|]", str(value).casefold())} - {""}


def stems(value: Value) -> set[str]:
    """The first five letters of each word, which is stemming enough in many languages."""
    return {word[:5] if word.isalpha() else word for word in re.findall(r"\w+", str(value).casefold())}


def _heft(stem: str) -> int:
    """Short words, such as "is" and "the", say little. A short code, such as "E4", says much."""
    return len(stem) ** 2 if stem.isalpha() else 25


def measure_for(column: GrowingColumn, statement: Similarity) -> Measure:
    """The measure that a statement declares."""
    match statement.measure, column.numeric:
        case Compound("linear", (int(span) | float(span),)), True if span > 0:
            return Linear(column, span)
        case "equal", True:
            return Linear(column, 1e-100)
        case "equal", False:
            return Listed(column, lambda value: {})
        case "set" | "text" as kind, False:
            return Overlap(column, items, lambda item: 1) if kind == "set" else Overlap(column, stems, _heft)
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
