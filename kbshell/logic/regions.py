"""Conditions as logic over regions: each name's range is cut into cells, and a test is a set of them.

A set of cells is the bits of an integer. What cannot be read this way, such as arithmetic over
several names, is a yes/no subject of its own. So what has no solution here has none at all, while
a solution found here has yet to be run.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable
from datetime import date
from typing import NamedTuple, TypeAlias

from kbshell.engine.answers import Answer
from kbshell.logic.normal import normal, quorum
from kbshell.model import (
    Among,
    And,
    AtLeast,
    Atom,
    Comparison,
    Condition,
    Fuzzy,
    Kind,
    Not,
    Or,
    Proposition,
    Symbol,
    Unknown,
    Value,
    Vocabulary,
    any_of,
    as_date,
    as_number,
    as_value,
    atoms,
)
from kbshell.model.vocabulary import tested_values

# Cell 0 of every subject is "unknown". A yes/no subject has two more.
UNKNOWN, NO, YES = 1, 2, 4


class Within(NamedTuple):
    """That a subject lies in some cells. It is a name, a value of an `any of`, or a whole condition."""

    subject: Hashable
    cells: int


class Gate(NamedTuple):
    """That at least `needed` of some formulas hold."""

    needed: int
    parts: tuple["Formula", ...]


Formula: TypeAlias = Within | Gate
Box: TypeAlias = dict[Hashable, int]  # the cells that each of some subjects is confined to

ALWAYS, NEVER = Gate(0, ()), Gate(1, ())


def gate(needed: int, parts: Iterable[Formula]) -> Formula:
    """A gate without the parts that are settled already."""
    kept = []
    for part in parts:
        if part is ALWAYS:
            needed -= 1
        elif part is not NEVER:
            kept.append(part)
    if needed <= 0 or needed > len(kept):
        return ALWAYS if needed <= 0 else NEVER
    return kept[0] if len(kept) == 1 else Gate(needed, tuple(kept))


def every(parts: list[Formula]) -> Formula:
    return gate(len(parts), parts)


def failing(formula: Formula) -> Formula:
    """That a formula does not hold, whether it is false or merely unknown."""
    if isinstance(formula, Within):
        return Within(formula.subject, ~formula.cells)
    return gate(len(formula.parts) + 1 - formula.needed, map(failing, formula.parts))


class Space:
    """The cells of the names of one vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._atoms: dict[tuple[Atom, bool], Formula] = {}
        self._all: dict[Hashable, int] = {}
        edges: dict[str, set[float]] = defaultdict(set)
        for atom in vocabulary.tested:
            for name, edge in self._edges(atom):
                edges[name].add(edge)
        for symbol in vocabulary.values():
            edges[symbol.name].update(bounds_of(symbol))
        # The cells of a number alternate: below the first edge, at it, between it and the next, and so on.
        self.edges = {name: sorted(filter(math.isfinite, own)) for name, own in edges.items()}

    def _edges(self, atom: Atom) -> list[tuple[str, float]]:
        if isinstance(atom, Fuzzy) and isinstance(atom.expression, str):
            return [(atom.expression, edge) for edge in _halfway(atom)]
        if isinstance(atom, (Proposition, Among)):
            numeric = self.vocabulary[atom.name].kind.numeric
            return [(atom.name, number_of(value)) for value in tested_values(atom) if numeric]
        tests = (each for each in atoms(normal(atom)) if isinstance(each, Comparison))
        return [(each.left, number_of(each.right)) for each in tests if isinstance(each.left, str)]

    def formula(self, condition: Condition, negated: bool = False) -> Formula:
        """Where a condition is true or, if `negated`, false."""
        if isinstance(condition, Not):
            return self.formula(condition.operand, not negated)
        if isinstance(condition, (And, Or, AtLeast)):
            parts = (self.formula(operand, negated) for operand in condition.operands)
            return gate(quorum(condition, negated), parts)
        if (known := self._atoms.get((condition, negated))) is None:
            known = self._atoms[condition, negated] = self._atom(condition, negated)
        return known

    def _atom(self, atom: Atom, negated: bool) -> Formula:
        if (plain := normal(atom)) != atom:
            return self.formula(plain, negated)
        if isinstance(atom, Among) and self.vocabulary[atom.name].kind is Kind.ANY_OF:
            return self.formula(any_of(Proposition(atom.name, value) for value in atom.values), negated)
        subject, true, false = self._split(atom)
        cells = (false if negated else true) & self.cells(subject)
        return Within(subject, cells) if cells else NEVER

    def _split(self, atom: Atom) -> tuple[Hashable, int, int]:
        """An atom's subject, with the cells where it is true and those where it is false."""
        match atom:
            case Unknown(name) if self.vocabulary[name].kind is not Kind.ANY_OF:
                return name, UNKNOWN, ~UNKNOWN
            case Proposition(name, None):
                return name, YES, NO
            case Proposition(name) | Among(name) if self.vocabulary[name].kind is not Kind.ANY_OF:
                cells = sum(self._compared(name, "=", value) for value in tested_values(atom))
                return name, cells, ~(cells | UNKNOWN)
            case Comparison(str(name), operator, int() | float() | date() as value):
                cells = self._compared(name, operator, value)
                return name, cells, ~(cells | UNKNOWN)
            case Fuzzy(str(name), (a, b, c, d)):
                low, high = _halfway(atom)
                inside = self._compared(name, ">" if a < b else ">=", low)
                inside &= self._compared(name, "<" if c < d else "<=", high)
                return name, inside, self._compared(name, "<", low) | self._compared(name, ">", high)
        return atom, YES, NO

    def _compared(self, name: str, operator: str, value: Value) -> int:
        symbol = self.vocabulary[name]
        if symbol.kind.numeric and math.isfinite(number_of(value)):
            equal = 4 << 2 * bisect_left(self.edges[name], number_of(value))
            below = equal - 2
        elif symbol.kind.numeric:
            equal, below = 0, ~UNKNOWN if number_of(value) > 0 else 0
        else:
            equal = 2 << symbol.values.index(value) if value in symbol.values else 0
            below = sum(
                2 << at for at, each in enumerate(symbol.values) if number_of(each) < number_of(value)
            )
        above = ~(UNKNOWN | below | equal)
        cells = {"=": equal, "<": below, ">": above, "<=": below | equal, ">=": above | equal}
        return cells.get(operator, below | above)

    def cells(self, subject: Hashable) -> int:
        """All the cells that a subject can lie in."""
        if subject not in self._all:
            symbol = self.vocabulary.get(subject) if isinstance(subject, str) else None
            self._all[subject] = self._cells_of(symbol) if symbol else UNKNOWN | NO | YES
        return self._all[subject]

    def _cells_of(self, symbol: Symbol) -> int:
        if not symbol.kind.numeric:
            # Or else it may be none of its values.
            closed = symbol.domain is not None and not symbol.is_defined
            return (2 << (2 if symbol.kind is Kind.YES_NO else len(symbol.values) + (not closed))) - 1
        edges, (low, high) = self.edges[symbol.name], bounds_of(symbol)
        cells = self._compared(symbol.name, ">=", low) & self._compared(symbol.name, "<=", high)
        if symbol.kind is Kind.DATE:
            cells &= ~sum(8 << 2 * at for at, edge in enumerate(edges[:-1]) if edges[at + 1] - edge <= 1)
        return UNKNOWN | cells & (4 << 2 * len(edges)) - 1

    def answer(self, symbol: Symbol, cells: int) -> Answer:
        """An answer in one of some cells: a round number, and "unknown" only if it must be."""
        known = [at for at in range(1, cells.bit_length()) if cells >> at & 1]
        if not known:
            return None
        if symbol.kind is Kind.YES_NO:
            return bool(cells & YES)
        if not symbol.kind.numeric:
            return [*symbol.values, "something else"][known[0] - 1]
        numbers = (number for cell in known[:8] for number in self.numbers(symbol.name, cell))
        return on_scale(symbol, min(numbers, key=lambda number: (not number.is_integer(), number < 0)))

    def numbers(self, name: str, cell: int) -> list[float]:
        """The number that a cell holds, or one just inside each of its ends."""
        edges = self.edges[name]
        if cell % 2 == 0:
            return [edges[cell // 2 - 1]]
        low, high = [-math.inf, *edges, math.inf][cell // 2 : cell // 2 + 2]
        inward = [(edge, sign) for edge, sign in ((low, 1), (high, -1)) if math.isfinite(edge)]
        return [_step_inside(edge, sign, low, high) for edge, sign in inward] or [0.0]


def _step_inside(edge: float, sign: int, low: float, high: float) -> float:
    """One unit of the edge's last digit away from it, or less where the cell is narrower."""
    written = next((digits for digits in range(12) if round(edge, digits) == edge), 12)
    steps = (round(edge + sign * 10.0**-digits, digits) for digits in range(written, 16))
    return next((step for step in steps if low < step < high), math.nextafter(edge, sign * math.inf))


def on_scale(symbol: Symbol, number: float) -> Answer:
    return as_date(min(max(number, -719162), 2932896)) if symbol.kind is Kind.DATE else as_value(number)


def bounds_of(symbol: Symbol) -> tuple[float, float]:
    """Only an input is held to its bounds."""
    low, high = (symbol.is_input and symbol.domain and symbol.domain.bounds) or (-math.inf, math.inf)
    return number_of(low), number_of(high)


def number_of(value: object) -> float:
    return as_number(value) if isinstance(value, (int, float, date)) else math.nan


def _halfway(fuzzy: Fuzzy) -> tuple[float, float]:
    a, b, c, d = fuzzy.corners
    return (a + b) / 2, (c + d) / 2
