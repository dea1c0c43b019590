"""Conditions as propositional logic over sets of values.

Each test confines one subject to some intervals. A subject is a name, a value of an `any of`, an
arithmetic term, or a whole condition. The values of an attribute are numbered, so they are intervals too.

Different subjects count as independent, even `x` and `x * y`. So a formula with no solution here has none
at all, while a solution found here must still be run.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from datetime import date
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeAlias

from kbshell.engine.answers import Answer
from kbshell.language.lowering import guard_of
from kbshell.logic.intervals import (
    ANYTHING,
    KNOWN,
    LOWEST,
    NO,
    UNKNOWN,
    YES,
    IntervalSet,
    above,
    digits,
    nearest_in,
    written_end,
)
from kbshell.logic.linear import LinearForms
from kbshell.logic.normal import MIRRORED, NEGATED, quorum
from kbshell.model import (
    TRUE,
    Among,
    And,
    AtLeast,
    Atom,
    Between,
    Comparison,
    Compound,
    Condition,
    Fuzzy,
    Kind,
    Not,
    Or,
    Proposition,
    Subtype,
    Symbol,
    Term,
    Unknown,
    Value,
    Vocabulary,
    all_of,
    any_of,
    as_date,
    as_number,
    as_value,
    names_read,
)
from kbshell.model.vocabulary import tested_values

_STEPS: dict[Subtype | None, float] = {Subtype.INTEGER: 1, Subtype.MONEY: 0.01}
OTHER = "something else"  # the value of an undeclared attribute that no rule mentions


class Within(NamedTuple):
    """That a subject has one of some values."""

    subject: Hashable
    values: IntervalSet


class Gate(NamedTuple):
    """That at least `needed` of some formulas hold."""

    needed: int
    parts: tuple["Formula", ...]


Formula: TypeAlias = Within | Gate
Box: TypeAlias = dict[Hashable, IntervalSet]  # the values that each of some subjects is confined to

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
        return Within(formula.subject, ~formula.values)
    return gate(len(formula.parts) + 1 - formula.needed, map(failing, formula.parts))


def conjuncts_of(formula: Formula) -> list[Formula]:
    if isinstance(formula, Within) or formula.needed != len(formula.parts):
        return [formula]
    return [conjunct for part in formula.parts for conjunct in conjuncts_of(part)]


def tests_in(formula: Formula) -> Iterator[Within]:
    pending = [formula]
    while pending:
        if isinstance(part := pending.pop(), Within):
            yield part
        else:
            pending += reversed(part.parts)


class Space:
    """Turns the conditions on the names of one vocabulary into formulas, and their solutions into answers."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        # For a question with a `when` and no default, the name that holds where it is asked.
        asked = (name for name, symbol in vocabulary.items() if symbol.ask and symbol.default is None)
        self.guards = {name: guard_of(name) for name in asked if guard_of(name) in vocabulary}
        self._linear = LinearForms(vocabulary)
        self._atoms: dict[tuple[Atom, bool], Formula] = {}
        self._possible: dict[Hashable, IntervalSet] = {}
        self._orders: dict[str, tuple[list[Value], dict[Value, int]]] = {}

    # From conditions to formulas

    def formula(self, condition: Condition, negated: bool = False) -> Formula:
        """Where a condition is true or, if `negated`, false."""
        if isinstance(condition, Not):
            return self.formula(condition.operand, not negated)
        if isinstance(condition, (And, Or, AtLeast)):
            parts = (self.formula(operand, negated) for operand in condition.operands)
            return gate(quorum(condition, negated), parts)
        if (known := self._atoms.get((condition, negated))) is None:
            known = self._atom(condition, negated)
            if negated and self.guards and not isinstance(condition, Unknown):
                # Every test on a question that is not asked fails.
                skipped = (
                    Within(self.guards[name], NO) for name in names_read(condition) if name in self.guards
                )
                known = gate(1, [known, *skipped])
            self._atoms[condition, negated] = known
        return known

    def _atom(self, atom: Atom, negated: bool) -> Formula:
        match atom:
            case Between():
                return self.formula(And(atom.ends), negated)
            case Comparison(left, operator, right):
                return self._comparison(left, NEGATED[operator] if negated else operator, right)
            case Fuzzy(term, (a, b, c, d)):  # it is decided true where it holds more than half
                rise, fall = (a + b) / 2, (c + d) / 2
                inside = (
                    Comparison(term, ">" if a < b else ">=", rise),
                    Comparison(term, "<" if c < d else "<=", fall),
                )
                outside = Comparison(term, "<", rise), Comparison(term, ">", fall)
                return self.formula(Or(outside) if negated else And(inside))
            case Proposition(name) | Among(name) if self.vocabulary[name].kind.numeric:
                return self.formula(any_of(Comparison(name, "=", v) for v in tested_values(atom)), negated)
            case Among(name, values) if self.vocabulary[name].kind is Kind.ANY_OF:
                return self.formula(any_of(Proposition(name, value) for value in values), negated)
            case Proposition(name) | Among(name) if self.vocabulary[name].kind is Kind.ONE_OF:
                listed = self.numbered(name, tested_values(atom))
                return self._within(name, KNOWN & ~listed if negated else listed)
            case Proposition(name, None):
                return Within(name, NO if negated else YES)
            case Unknown(name) if _is_plainly_unknown(self.vocabulary[name]):
                return self._within(name, KNOWN if negated else UNKNOWN)
        return Within(atom, NO if negated else YES)

    def _comparison(self, left: Term, operator: str, right: Term) -> Formula:
        is_plain = isinstance(left, str) and not self.vocabulary[left].let
        if isinstance(right, (int, float, date)) and (is_plain or math.isinf(as_number(right))):
            return self._within(left, self._compared(left, operator, as_number(right)))
        subject, turned, edge = self._linear.solved(left, right)
        edge = min(max(edge, Fraction(LOWEST)), Fraction(-LOWEST))
        return self._within(
            subject, self._compared(subject, MIRRORED[operator] if turned else operator, edge)
        )

    def _within(self, subject: Hashable, values: IntervalSet) -> Formula:
        return Within(subject, values) if (values := values & self.possible(subject)) else NEVER

    def _compared(self, subject: Term, operator: str, edge: float | Fraction) -> IntervalSet:
        start, stop = self._equal(self._symbol(subject), edge)
        if operator == "!=":
            return KNOWN & ~IntervalSet.span(start, stop)
        low = LOWEST if "<" in operator else start if "=" in operator else stop
        high = math.inf if ">" in operator else stop if "=" in operator else start
        return IntervalSet.span(max(low, LOWEST), high)

    def _equal(self, symbol: Symbol | None, edge: float | Fraction) -> tuple[float, float]:
        """Where the values that equal a number start and stop."""
        if symbol and not symbol.kind.numeric:
            order = self._order(symbol.name)[0]
            return bisect_left(order, edge, key=number_of), bisect_right(order, edge, key=number_of)
        if not (step := step_of(symbol)) or math.isinf(edge):
            return float(edge), above(float(edge))
        steps = round(edge / step, 6)
        return round(math.ceil(steps) * step, 9), round((math.floor(steps) + 1) * step, 9)

    # The values of subjects

    def _symbol(self, subject: Hashable) -> Symbol | None:
        return self.vocabulary.get(subject) if isinstance(subject, str) else None

    def _order(self, name: str) -> tuple[list[Value], dict[Value, int]]:
        """The values of an attribute, and the number of each."""
        if name not in self._orders:
            order = in_order(self.vocabulary[name].values)
            self._orders[name] = order, {value: number for number, value in enumerate(order)}
        return self._orders[name]

    def numbered(self, name: str, values: Iterable[Value]) -> IntervalSet:
        numbers = self._order(name)[1]
        return IntervalSet.union((numbers[value], numbers[value] + 1) for value in values if value in numbers)

    def named(self, name: str, values: IntervalSet) -> Iterator[Value]:
        """The inverse of `numbered`."""
        order = self._order(name)[0]
        for start, stop in (values & KNOWN & self.possible(name)).runs():
            yield from (order[at] if at < len(order) else OTHER for at in range(int(start), int(stop)))

    def possible(self, subject: Hashable) -> IntervalSet:
        """All the values that a subject can have, "unknown" among them."""
        if subject not in self._possible:
            symbol = self._symbol(subject)
            other = ANYTHING if isinstance(subject, Compound) else NO | YES
            self._possible[subject] = UNKNOWN | (self._domain(symbol) if symbol else other)
        return self._possible[subject]

    def _domain(self, symbol: Symbol) -> IntervalSet:
        if symbol.kind.numeric:
            low, high = bounds_of(symbol)
            return self._compared(symbol.name, ">=", low) & self._compared(symbol.name, "<=", high)
        has_other = symbol.domain is None or symbol.is_defined  # a value that is none of those listed
        return IntervalSet.span(0, 2 if symbol.kind is Kind.YES_NO else len(symbol.values) + has_other)

    @cached_property
    def cuts(self) -> dict[Hashable, list[float]]:
        """For each subject, the points at which some test of the vocabulary changes."""
        ends: dict[Hashable, set[float]] = defaultdict(set)
        for atom in self.vocabulary.tested:
            for negated in (False, True)[: 1 + isinstance(atom, Fuzzy)]:
                for subject, values in tests_in(self.formula(atom, negated)):
                    ends[subject].update(values)
        return {subject: sorted(e for e in own if LOWEST < e < math.inf) for subject, own in ends.items()}

    def answer(self, symbol: Symbol, values: IntervalSet, near: Answer = None) -> Answer:
        """An answer among some values, and "unknown" only if it must be. A number is round, or `near` one."""
        if not (known := values & KNOWN & self.possible(symbol.name)):
            return None
        if symbol.kind is Kind.YES_NO:
            return known.meets(YES)
        if not symbol.kind.numeric:
            return next(self.named(symbol.name, known))
        runs, step = list(known.runs()), step_of(symbol)
        if near is not None:
            numbers = (nearest_in(*run, number_of(near), step) for run in runs)
            return on_scale(symbol, min(numbers, key=lambda number: abs(number - number_of(near))))
        ends = [nearest_in(*run, -math.inf, step) for run in runs[:8] if run[0] > LOWEST]
        ends += (nearest_in(*run, math.inf, step) for run in runs[:8] if run[1] < math.inf)
        return on_scale(symbol, min(ends or [0.0], key=lambda end: (end % 1 != 0, end < 0, digits(end) > 9)))

    def condition(self, subject: Hashable, values: IntervalSet) -> Condition | None:
        """That a name or a number has one of some known values, if a plain condition says so."""
        symbol, whole = self._symbol(subject), self.possible(subject) & KNOWN
        if not isinstance(subject, (str, Compound)) or not whole.covers(values):
            return None
        if symbol and symbol.kind is Kind.YES_NO:
            truth = Proposition(symbol.name) if values == YES else Not(Proposition(symbol.name))
            return TRUE if values == whole else truth
        if symbol and not symbol.kind.numeric:
            is_open = values.holds(len(symbol.values))
            listed = tuple(self.named(symbol.name, whole & ~values if is_open else values))
            if is_open and not listed:
                return TRUE
            test = Among(symbol.name, listed) if len(listed) != 1 else Proposition(symbol.name, listed[0])
            return (Not(test) if is_open else test) if len(listed) <= 12 else None
        return (
            any_of(self._stretch(subject, whole, *run) for run in values.runs()) if len(values) <= 8 else None
        )

    def _stretch(self, subject: Term, whole: IntervalSet, start: float, stop: float) -> Condition:
        symbol = self._symbol(subject)
        step = step_of(symbol)
        low, is_above = (start, False) if step else written_end(start)
        high, includes = (round(stop - step, 9), True) if step else written_end(stop)
        ends: list[Term] = [on_scale(symbol, end) if symbol else as_value(end) for end in (low, high)]  # type: ignore[misc]
        if low == high:
            return Comparison(subject, "=", ends[0])
        tests = [Comparison(subject, ">" if is_above else ">=", ends[0])] * (start > whole[0])
        return all_of(tests + [Comparison(subject, "<=" if includes else "<", ends[1])] * (stop < whole[-1]))

    def allows(self, symbol: Symbol, values: IntervalSet, answer: Answer) -> bool:
        """Whether a definite answer, or "unknown", is among some values."""
        if answer is None or isinstance(answer, (list, dict)):
            return answer is None and values.meets(UNKNOWN)
        if symbol.kind is Kind.ONE_OF:
            order, numbers = self._order(symbol.name)
            return values.holds(numbers.get(answer, len(order)))
        return values.holds(round(number_of(answer)) if symbol.kind is Kind.YES_NO else number_of(answer))


def _is_plainly_unknown(symbol: Symbol) -> bool:
    """Whether a name is unknown just where the tests on it are."""
    return symbol.kind is not Kind.ANY_OF and symbol.default is None


def step_of(symbol: Symbol | None) -> float:
    """The distance between the neighbouring values of a numeric name, or 0 if it may be any number."""
    if symbol and symbol.kind is Kind.DATE:
        return 1
    return _STEPS.get(symbol.subtype, 0) if symbol and symbol.is_input else 0


def on_scale(symbol: Symbol, number: float) -> Answer:
    """A number as an answer for a name."""
    if symbol.kind is Kind.DATE:
        return as_date(min(max(number, as_number(date.min)), as_number(date.max)))
    return as_value(float(number))


def bounds_of(symbol: Symbol) -> tuple[float, float]:
    """Only an input is held to its bounds."""
    low, high = (symbol.is_input and symbol.domain and symbol.domain.bounds) or (-math.inf, math.inf)
    return number_of(low), number_of(high)


def in_order(values: list[Value]) -> list[Value]:
    """Rising if they can be compared, and else as they are."""
    return values if any(isinstance(each, str) for each in values) else sorted(values, key=number_of)


def number_of(value: object) -> float:
    return as_number(value) if isinstance(value, (int, float, date)) else math.nan
