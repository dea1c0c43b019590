"""Retrieve and reuse: from a query to its nearest cases, and from their solutions to one."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kbshell.cases import meanings
from kbshell.cases.knowledge import KINDS, Knowledge, Query, statements_in
from kbshell.cases.measures import Listed, Text, TextSettings, measure_for, named_values
from kbshell.cases.novelty import Familiarity
from kbshell.cases.retrieval import EVERY, Probe, nearest
from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Bools, Floats, Ints
from kbshell.engine.answers import interpret
from kbshell.errors import KbshellError, LanguageError, did_you_mean, listing
from kbshell.model import Similarity, Statement, Symbol, Value, as_date, as_value
from kbshell.model.terms import TRUTH_OR_BIT

GAPS = ("", "?", "unknown", "null")
DESCRIPTION_SHARE = 0.33  # of a query's weight, from which a strange description leaves no case similar
DOUBT = 0.3  # the weight, beside the nearest case's 1, of a vote for every solution alike


class Retrieved(NamedTuple):
    """The nearest first. Attributes that the query leaves open have no probe, and no share."""

    rows: Ints
    similarities: Floats
    probes: dict[str, Probe]
    shares: dict[str, float]


class Reused(NamedTuple):
    solution: Value | None
    beliefs: dict[Value, float]  # of a vote
    spread: float | None  # of an estimate
    adapted: list[Value]
    votes: Floats


def declared_in(statements: Sequence[Statement], columns: Sequence[GrowingColumn]) -> dict[str, Similarity]:
    """The `similarity` statements by attribute."""
    names, declared = dict.fromkeys(column.name for column in columns[:-1]), dict[str, Similarity]()
    for each in statements:
        if isinstance(each, Similarity):
            if each.name not in names:
                message = f"The case base has no attribute `{each.name}` to compare."
                hint = did_you_mean(each.name, names) or f"Its attributes are {listing(names)}."
                raise LanguageError([each.diagnose("attribute", message, each.name, hint=hint)])
            if declared.setdefault(each.name, each) is not each:
                message = f"The similarity of `{each.name}` is given twice."
                raise LanguageError([each.diagnose("duplicate", message, each.name)])
    return declared


class Reasoner:
    """It reads the columns as they are at each query, so new cases count at once."""

    def __init__(
        self,
        columns: Sequence[GrowingColumn],
        rules: str,
        measures: str,
        sharpness: float,
        text: TextSettings,
    ) -> None:
        self.columns, self.target = {column.name: column for column in columns}, columns[-1]
        self.sharpness = sharpness
        self.level: float | None = None  # the familiarity below which a description is like no case
        self.statements = declared_in(statements_in(measures, "<measures>"), columns)
        self.measures = {
            name: measure_for(self.columns[name], each, text) for name, each in self.statements.items()
        }
        self.weights = {name: each.weight or 0 for name, each in self.statements.items()}
        if projected := sum(self.weights[name] for name in text.projections):
            # A projection has learned to suit votes that fall off at its own rate, and no faster.
            self.sharpness = min(sharpness, meanings.SHARPNESS * sum(self.weights.values()) / projected)
        self.texts = {name: each for name, each in self.measures.items() if isinstance(each, Text)}
        self.compared = [name for name, weight in self.weights.items() if weight]
        weighty = (name for name in self.texts if self.weights[name])
        self.described_by = max(weighty, key=self.weights.__getitem__, default=None)  # the main text
        sets = {name for name, each in self.statements.items() if each.measure == "set"}
        self.knowledge = Knowledge(statements_in(rules, "<rules>"), columns, sets)

    def __len__(self) -> int:
        return len(self.target.cells)

    # Queries

    def column(self, name: str) -> GrowingColumn:
        if name not in self.columns:
            hint = did_you_mean(name, self.columns) or f"Its attributes are {listing(self.columns)}."
            raise KbshellError(f"The case base has no attribute `{name}`. {hint}")
        return self.columns[name]

    def value(self, name: str, raw: Any) -> Value | None:
        """What a person or a program gives for an attribute, as the base spells it."""
        column = self.column(name)
        if isinstance(raw, str) and raw in column.codes:
            return raw
        if isinstance(raw, str) and raw.strip().casefold() in GAPS:
            return None
        if isinstance(raw, str) and name in self.texts:
            return " ".join(raw.split())
        if isinstance(raw, (list, tuple, set)) and not column.numeric:
            raw = "; ".join(sorted(map(str, raw))) or "none"
        if isinstance(raw, Mapping):
            raise KbshellError(f"`{name}` takes one value, with no degrees of belief.")
        if not column.numeric and len(column.values) <= 2:
            raw = _as_spelt(raw, column.values)
        elif isinstance(raw, bool) and column.type == "number":
            raw = int(raw)
        value: Any = interpret(Symbol(name, KINDS[column.type], column.values), raw)
        return value if column.numeric or isinstance(value, (str, int, float, type(None))) else str(value)

    def query(self, raw: Mapping[str, Any]) -> dict[str, Value]:
        values = {name: self.value(name, each) for name, each in raw.items()}
        if values.get(self.target.name) is not None:
            raise KbshellError(f"`{self.target.name}` is the solution, so it cannot be part of a query.")
        return {name: value for name, value in values.items() if value is not None}

    def query_at(self, row: int) -> dict[str, Value]:
        """A case's own attributes."""
        query: dict[str, Value] = {}
        for name in self.measures:
            column = self.columns[name]
            cell = column.cells[row].item()
            if column.numeric and cell == cell:
                query[name] = as_date(cell) if column.type == "date" else cell
            elif not column.numeric and cell >= 0:
                query[name] = column.values[cell]
        return query

    def doubts(self, query: Query) -> Iterator[str]:
        """Values that are like no other, as slips are."""
        for name, value in query.items():
            known = self.columns[name].codes
            if value is not None and value not in known and self._is_strange(name, value):
                yield f"No past case has `{name} = {value}`. {did_you_mean(value, known)}".strip()

    def _is_strange(self, name: str, value: Value) -> bool:
        """Whether a value that no case has is worth a word. New numbers, sets and texts are usual."""
        if name == self.target.name:
            return not self.target.numeric and value not in self.knowledge.solution.values
        is_listed = isinstance(self.measures[name], Listed) and self.weights[name] > 0
        return is_listed and value not in named_values(self.statements[name].measure)

    # The two steps

    def passing(self, premise: str, query: Query) -> tuple[Bools, list[str]]:
        """The cases for which a filter holds, and the doubts about it."""
        rules = self.knowledge.filter(premise)
        return rules.holding(query, EVERY)[0], [*rules.doubts()]

    def retrieve(self, query: Query, count: int, barred: Bools | None = None) -> Retrieved:
        asked = {name: value for name, value in query.items() if value is not None and self.weights.get(name)}
        total = sum(self.weights[name] for name in asked)
        shares = {name: self.weights[name] / total for name in asked}
        probes: dict[str, Probe] = {
            name: self.measures[name].probe(asked[name], shares[name]) for name in asked
        }
        rows, distances = nearest([*probes.values()], len(self), count, barred, ties=True)
        return Retrieved(rows, np.maximum(1 - distances, 0), probes, shares)

    def retrieve_others(self, row: int, count: int) -> tuple[Query, Retrieved]:
        """The neighbours that a case would have, were it not in the base."""
        query, barred = self.query_at(row), np.zeros(len(self), bool)
        barred[row] = True
        return query, self.retrieve(query, count, barred)

    def solutions(self, rows: Ints) -> list[Any]:
        cells = self.target.cells[rows].tolist()
        return cells if self.target.numeric else [self.target.values[code] for code in cells]

    @cached_property
    def _familiarity(self) -> Familiarity:
        return Familiarity(self.texts[self.described_by or ""], self.target)

    def is_novel(self, query: Query, found: Retrieved) -> bool:
        """Whether the query rests on a description that is like that of no case."""
        name = self.described_by or ""
        share = found.shares.get(name, 0)
        if self.level is None or share < DESCRIPTION_SHARE or query[name] in self.columns[name].codes:
            return False
        alike = 1 - found.probes[name].distances(EVERY) / share
        return self._familiarity.of(str(query[name]), alike) < self.level

    def votes(self, found: Retrieved) -> Floats:
        """The nearest case has 1. Full matches leave other cases no say."""
        best = found.similarities[0]
        asked = sum(self.weights[name] for name in found.shares) / (sum(self.weights.values()) or 1)
        votes: Floats = np.exp(self.sharpness * asked * (found.similarities - best))
        return votes * (found.similarities == 1) if best == 1 else votes

    def reuse(self, query: Query, found: Retrieved, adapt: bool = True) -> Reused:
        """A weighted vote, or mean, of the adapted solutions."""
        if not len(found.rows):
            return Reused(None, {}, None, [], np.zeros(0))
        solutions, votes = self.solutions(found.rows), self.votes(found)
        if adapt:
            solutions = self.knowledge.adapted(query, found.rows, solutions)
        shares = votes / votes.sum()
        if self.target.numeric:
            numbers = np.array(solutions)
            spread = _spread(numbers, shares)
            return Reused(_mean(numbers, shares), {}, spread, [*map(_tidy, solutions)], shares)
        solutions = [
            self.value(self.target.name, each) if isinstance(each, bool) else each for each in solutions
        ]
        totals = dict.fromkeys([*solutions, *self.target.values], 0.0)  # a tie goes to the nearest and latest
        for solution, vote in zip(solutions, votes.tolist()):
            totals[solution] += vote
        whole = float(votes.sum()) + DOUBT
        beliefs = {value: (total + DOUBT / len(totals)) / whole for value, total in totals.items()}
        return Reused(max(beliefs, key=beliefs.__getitem__), beliefs, None, solutions, shares)


def _as_spelt(raw: Any, values: list[Value]) -> Any:
    """`yes` for an attribute whose cases say `true` or 1, and the like."""
    spelt = {TRUTH_OR_BIT.get(str(value).casefold()): value for value in values}
    truth = TRUTH_OR_BIT.get(str(raw).casefold())
    return spelt[truth] if truth in spelt and None not in spelt else raw


def _spread(numbers: Floats, shares: Floats) -> float:
    """The standard deviation, corrected so that one dominant vote does not hide how the others differ."""
    others = np.append(shares[1:].sum(), 1 - shares[1:])  # the first may be too near 1 to subtract
    pairs, offsets = shares @ others, numbers - numbers[0]
    return float(np.sqrt(shares @ (offsets - shares @ offsets) ** 2 / pairs)) if pairs else 0.0


def _mean(numbers: Floats, shares: Floats) -> Value:
    """The weighted mean as a decimal, without what floats leave over where the numbers cancel."""
    size = float(shares @ np.abs(numbers))
    places = max(2, 11 - int(np.floor(np.log10(size)))) if 0 < size < np.inf else 0
    return _tidy(round(float(shares @ numbers), places))


def _tidy(number: float) -> Value:
    return as_value(float(f"{number:.15g}"))
