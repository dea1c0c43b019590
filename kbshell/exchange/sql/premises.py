"""Conditions in SQL. Crisp ones stay in its own logic, whose NULL is the calculus's unknown."""

from functools import cache
from typing import Any, NamedTuple

from kbshell.engine import TIE
from kbshell.engine.arithmetic import compute, membership
from kbshell.engine.calculus import Lukasiewicz
from kbshell.engine.layout import Layout
from kbshell.exchange.sql.inputs import InputColumns
from kbshell.exchange.sql.query import Query
from kbshell.exchange.sql.symbolic import Symbolic, as_sql
from kbshell.model import (
    Among,
    And,
    AtLeast,
    Atom,
    Between,
    Comparison,
    Condition,
    Fuzzy,
    Kind,
    Not,
    Or,
    Proposition,
    Rule,
    Symbol,
    Term,
    Unknown,
    Value,
    any_of,
)
from kbshell.model.vocabulary import tested_values

Key = tuple[str, Value | None]  # a proposition


class Signal(NamedTuple):
    """A certainty or a margin: a truth value if `crisp`, or else a number from -1 to 1 that is never NULL."""

    sql: str
    crisp: bool


class Concluded:
    """The formulas of all that has been concluded so far."""

    def __init__(self) -> None:
        self.beliefs: dict[Key, str] = {}
        self.margins: dict[Key, str] = {}
        self.contradicted: dict[Key, str] = {}  # for those that can be
        self.numbers: dict[str, str] = {}
        self.undecided: dict[str, str] = {}


class Premises:
    def __init__(self, query: Query, layout: Layout, inputs: InputColumns) -> None:
        self.query, self.layout, self.inputs = query, layout, inputs
        self.concluded = Concluded()
        self.signal, self._total = cache(self._signal), cache(self._total_belief)

    def of_rule(self, symbol: Symbol, rule: Rule, logical: bool) -> Signal:
        signal = self.signal(symbol.premise_of(rule), logical)
        context, rest = rule.split(symbol.premise_of(rule))
        if context is not None and not any(self.signal(each, logical).crisp for each in (context, rest)):
            a, b = (self.query.let(self.signal(each, logical).sql, "premise") for each in (context, rest))
            bounded = isinstance(self.layout.calculus, Lukasiewicz)
            both = self.query.greatest([f"{a} + {b} - 1", "0"]) if bounded else f"{a} * {b}"
            signal = Signal(
                f"CASE WHEN {a} > 0 AND {b} > 0 THEN {both} ELSE {self.query.least([a, b])} END", False
            )
        if rule.notes.threshold is None or (signal.crisp and rule.notes.threshold < 1):
            return signal
        degree = self.query.let(self.graded(signal), "premise")
        line = self.query.dialect.number(rule.notes.threshold + TIE)
        return Signal(f"CASE WHEN {degree} > {line} THEN 1 WHEN {degree} < 0 THEN {degree} ELSE 0 END", False)

    def formula(self, expression: Term) -> Any:
        def number(name: str) -> Any:
            return Symbolic(self.query, self._number_of(name), nullable=True)

        return compute(expression, number)

    def compute(self, expression: Term) -> str:
        return as_sql(self.query, self.formula(expression))

    def graded(self, signal: Signal) -> str:
        """Any signal as a number."""
        if not signal.crisp:
            return signal.sql
        one = self.query.dialect.number(1)
        return f"CASE ({signal.sql}) WHEN TRUE THEN {one} WHEN FALSE THEN -1 ELSE 0 END"

    def _signal(self, condition: Condition, logical: bool) -> Signal:
        if isinstance(condition, Not):
            sql, crisp = self.signal(condition.operand, logical)
            sql = f"(NOT {sql})" if crisp else f"(-{sql})"
        elif isinstance(condition, (And, Or, AtLeast)):
            sql, crisp = self._gate(condition, [self.signal(each, logical) for each in condition.operands])
        else:
            sql, crisp = self._atom(condition, logical)
        return Signal(self.query.part(sql), crisp)

    def _gate(self, gate: And | Or | AtLeast, operands: list[Signal]) -> Signal:
        query, size = self.query, len(operands)
        needed = size if isinstance(gate, And) else 1 if isinstance(gate, Or) else gate.count
        if not 0 < needed <= size:
            return Signal("FALSE" if needed else "TRUE", True)
        if 1 < needed < size:
            return Signal(query.dialect.ranked(needed, [*map(self.graded, operands)]), False)
        degrees = [each.sql for each in operands if not each.crisp]
        if tests := [each.sql for each in operands if each.crisp]:
            crisp = Signal(query.joined("OR" if needed == 1 else "AND", tests), True)
            if not degrees:
                return crisp
            degrees.append(self.graded(crisp))
        return Signal((query.greatest if needed == 1 else query.least)(degrees), False)

    def _atom(self, atom: Atom, logical: bool) -> Signal:
        compute = self.compute
        match atom:
            case Comparison(left, operator, right):
                return Signal(f"{compute(left)} {operator.replace('!=', '<>')} {compute(right)}", True)
            case Between(expression, low, high):
                return Signal(f"({compute(expression)} BETWEEN {compute(low)} AND {compute(high)})", True)
            case Fuzzy():
                return Signal(self._membership(atom), False)
            case Unknown(name):
                return Signal(self._is_unknown(self.layout.vocabulary[name]), True)
        assert isinstance(atom, (Proposition, Among)), "relations were refused"
        symbol, values = self.layout.vocabulary[atom.name], tested_values(atom)
        if symbol.kind.numeric:
            return self.signal(any_of(Comparison(atom.name, "=", value) for value in values), logical)
        if symbol.is_input and symbol.kind is Kind.ONE_OF:
            return Signal(self.query.is_among(self.inputs.value(symbol), values), True)
        if isinstance(atom, Proposition):
            return self._proposition(symbol, atom.value, logical)
        if self.layout.competing(symbol) and not logical:
            return self._set_certainty(symbol, values)
        return self.signal(any_of(Proposition(atom.name, value) for value in values), logical)

    def _proposition(self, symbol: Symbol, value: Value | None, logical: bool) -> Signal:
        if symbol.is_input and value is not None:
            return Signal(self.inputs.includes(symbol, value), True)
        prior = self.layout.priors(symbol)[symbol.outcomes.index(value)]
        if symbol.is_input:
            degree = self._certainty(self.inputs.belief(symbol), 0.5 if logical else prior)
            return Signal(self.query.let(f"coalesce({degree}, 0)", symbol.name), False)
        if logical:
            return Signal(self.concluded.margins[symbol.name, value], False)
        return Signal(self._certainty(self.concluded.beliefs[symbol.name, value], prior), False)

    def _certainty(self, belief: str, prior: float) -> str:
        if prior == 0.5:
            return f"(2 * {belief} - 1)"
        p, q = self.query.dialect.number(prior), self.query.dialect.number(1 - prior)
        return f"(({belief} - {p}) / CASE WHEN {belief} > {p} THEN {q} ELSE {p} END)"

    def _set_certainty(self, symbol: Symbol, values: tuple[Value, ...]) -> Signal:
        query, priors = self.query, dict(zip(symbol.values, symbol.priors))
        chosen = [value for value in priors if value in values]
        inside = query.sum(self.concluded.beliefs[symbol.name, value] for value in chosen)
        share = query.let(query.least([f"{inside} / {self._total(symbol)}", "1"]), symbol.name)
        certainty = query.dialect.number(1)
        if len(chosen) < len(priors):
            certainty = self._certainty(share, sum(priors[value] for value in chosen))
        if contradicted := self.concluded.contradicted.get((symbol.name, values[0])):
            certainty = f"CASE WHEN {contradicted} THEN 0 ELSE {certainty} END"
        return Signal(certainty, False)

    def _total_belief(self, symbol: Symbol) -> str:
        beliefs = (self.concluded.beliefs[symbol.name, value] for value in symbol.values)
        return self.query.let(self.query.sum(beliefs), "total")

    def _membership(self, atom: Fuzzy) -> str:
        degree = membership(self.formula(atom.expression), atom.corners)
        return self.query.let(f"coalesce({as_sql(self.query, 2 * degree - 1)}, 0)", "fuzzy")

    def _is_unknown(self, symbol: Symbol) -> str:
        if symbol.kind.numeric:
            return f"({self._number_of(symbol.name)} IS NULL)"
        if symbol.is_input:
            return f"({self.inputs.value(symbol)} IS NULL)"
        return self.concluded.undecided[symbol.name]

    def _number_of(self, name: str) -> str:
        symbol = self.layout.vocabulary[name]
        return self.inputs.number(symbol) if symbol.is_input else self.concluded.numbers[name]
