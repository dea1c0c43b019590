"""Conditions in SQL. Crisp ones stay in its own logic, whose NULL is the calculus's unknown."""

import math
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from kbshell.engine import TIE, Network
from kbshell.engine.arithmetic import membership
from kbshell.engine.calculus import CALCULI, certainty_of
from kbshell.engine.intervals import Interval, compare
from kbshell.engine.premises import ANY_NUMBER, ramp_of
from kbshell.exchange.sql.amounts import SqlNumber, computed
from kbshell.exchange.sql.answers import Answers
from kbshell.exchange.sql.inputs import InputColumns
from kbshell.exchange.sql.symbolic import Symbolic, as_sql, as_test, either, greatest, known, total
from kbshell.model import (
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
    Rule,
    Symbol,
    Term,
    Unknown,
    Value,
    all_of,
    any_of,
    as_number,
    atoms,
    conjuncts,
    names_read,
)
from kbshell.model.conditions import expressions
from kbshell.model.vocabulary import tested_values

_CONSTANT_TESTS = {
    **dict.fromkeys(("TRUE", "(NOT FALSE)"), np.True_),
    **dict.fromkeys(("FALSE", "(NOT TRUE)", "(TRUE IS NULL)", "(FALSE IS NULL)"), np.False_),
}


class Signal(NamedTuple):
    """A certainty or a margin: a truth value if `crisp`, or else a number from -1 to 1 that is never NULL."""

    sql: str
    crisp: bool


class Settled(NamedTuple):
    """What has been concluded about a proposition."""

    belief: Any
    margin: Any  # by which it wins or loses its decision
    signal: Any  # that margin as logical rules read it
    waits: Any
    contradicted: Any
    referred: Any


class SqlPremises:
    def __init__(self, network: Network, columns: InputColumns) -> None:
        self.network, self.query, self.calculus = network, columns.query, CALCULI[network.calculus]
        self.vocabulary = network.theory.vocabulary
        self.settled: dict[tuple[str, Value | None], Settled] = {}
        self.numbers: dict[str, SqlNumber] = {}
        self.answers = Answers(network, columns, lambda name: self.settled[name, None].signal)
        self.may_wait = any(link.logical for link in network.links)  # only a logical rule waits for an answer
        self._rules: dict[tuple[str, int, bool], Signal] = {}
        self.signal, self.amount = cache(self._signal), cache(self._amount)
        self._waits, self._total = cache(self._is_waiting), cache(self._total_belief)

    def by_class(self, goal: Symbol) -> tuple[list[Any], list[Any]]:
        """The belief in each class of a concluded name, and its margin. False comes before true."""
        settled = [self.settled[goal.name, outcome] for outcome in goal.outcomes]
        beliefs, margins = [each.belief for each in settled], [each.margin for each in settled]
        if goal.kind is Kind.YES_NO:
            return [1 - beliefs[0], *beliefs], [-margins[0], *margins]
        return beliefs, margins

    # Rules

    def of_rule(self, symbol: Symbol, rule: Rule, logical: bool) -> Signal:
        if (key := (symbol.name, rule.id, logical)) not in self._rules:
            self._rules[key] = self._of_rule(symbol, rule, logical)
        return self._rules[key]

    def _of_rule(self, symbol: Symbol, rule: Rule, logical: bool) -> Signal:
        signal = self.signal(symbol.premise_of(rule), logical)
        context, rest = rule.split(symbol.premise_of(rule))
        if context is not None and not any(self.signal(each, logical).crisp for each in (context, rest)):
            a, b = (self.degree(self.signal(each, logical)) for each in (context, rest))
            signal = self._graded(
                np.where(np.minimum(a, b) > 0, self.calculus.within(a, b), np.minimum(a, b))
            )
        if rule.notes.threshold is None or (signal.crisp and rule.notes.threshold < 1):
            return signal
        degree = self.degree(signal)
        return self._graded(np.where(degree > rule.notes.threshold + TIE, 1.0, np.minimum(degree, 0.0)))

    def waits(self, symbol: Symbol, rule: Rule, logical: bool) -> Any:
        """Where a rule says nothing for want of an answer."""
        if not self.may_wait:
            return np.False_
        premise, signal = symbol.premise_of(rule), self.of_rule(symbol, rule, logical)
        context, rest = rule.split(premise)
        if signal == self.signal(premise, logical):
            return self._waits(premise, logical)
        parts = (premise,) if context is None else (context, rest)
        return self.is_zero(signal) & either(self._waits(each, logical) for each in parts)

    def undetermined(self, symbol: Symbol, rule: Rule, logical: bool) -> Any:
        """Where a premise says nothing. At the middle of its ramp a graded one gives 0, and yet says much."""
        signal = self.of_rule(symbol, rule, logical)
        if (ramp := ramp_of(rule)) is None:
            return self.is_zero(signal)
        rest = all_of(part for part in conjuncts(rule.premise or ramp) if part is not ramp)
        parts = (self.signal(each, logical) for each in (Fuzzy(ramp.expression, ANY_NUMBER), rest))
        return either(map(self.is_zero, parts)) & (self.degree(signal) > TIE - 1)

    # Signals

    def degree(self, signal: Signal) -> Any:
        """Any signal as a number."""
        sql, one = signal.sql, self.query.dialect.number(1)
        if sql in ("TRUE", "FALSE"):
            return np.float64(1 if sql == "TRUE" else -1)
        sql = f"CASE {sql} WHEN TRUE THEN {one} WHEN FALSE THEN -1 ELSE 0 END" if signal.crisp else sql
        return Symbolic(self.query, sql, span=(-1, 1))

    def holds(self, signal: Signal) -> Any:
        return self._test(signal.sql) if signal.crisp else self.degree(signal) > TIE

    def fails(self, signal: Signal) -> Any:
        return self._test(f"(NOT {signal.sql})") if signal.crisp else self.degree(signal) < -TIE

    def is_zero(self, signal: Signal) -> Any:
        return self._test(f"({signal.sql} IS NULL)") if signal.crisp else np.abs(self.degree(signal)) <= TIE

    def _test(self, sql: str) -> Any:
        return _CONSTANT_TESTS[sql] if sql in _CONSTANT_TESTS else Symbolic(self.query, sql, is_test=True)

    def _graded(self, number: Any) -> Signal:
        return Signal(as_sql(self.query, number), False)

    def _signal(self, condition: Condition, logical: bool) -> Signal:
        if isinstance(condition, Not):
            sql, crisp = self.signal(condition.operand, logical)
            sql = f"(NOT {sql})" if crisp else f"(-{sql})"
        elif isinstance(condition, (And, Or, AtLeast)):
            needed = len(condition.operands) if isinstance(condition, And) else getattr(condition, "count", 1)
            sql, crisp = self._gate(needed, [self.signal(each, logical) for each in condition.operands])
        elif simpler := self._simplified(condition, logical):
            return self.signal(simpler, logical)
        else:
            operands = [self._atom(condition, logical), *self._presumptions(condition)]
            sql, crisp = self._gate(len(operands), operands)
        return Signal(sql if sql in ("TRUE", "FALSE") else self.query.part(sql), crisp)

    def _gate(self, needed: int, operands: list[Signal]) -> Signal:
        query, size = self.query, len(operands)
        if not 0 < needed <= size:
            return Signal("FALSE" if needed else "TRUE", True)
        if 1 < needed < size:
            return Signal(
                query.dialect.ranked(needed, [as_sql(query, self.degree(each)) for each in operands]), False
            )
        degrees = [each.sql for each in operands if not each.crisp]
        if tests := [each.sql for each in operands if each.crisp]:
            crisp = Signal(query.joined("OR" if needed == 1 else "AND", tests), True)
            if not degrees:
                return crisp
            degrees.append(as_sql(query, self.degree(crisp)))
        return Signal((query.greatest if needed == 1 else query.least)(degrees), False)

    def _is_waiting(self, condition: Condition, logical: bool) -> Any:
        if isinstance(condition, Not):
            return self._waits(condition.operand, logical)
        is_zero = self.is_zero(self.signal(condition, logical))
        if all(map(self._reads_an_input, atoms(condition))):
            return is_zero
        if isinstance(condition, (And, Or, AtLeast)):
            return is_zero & either(self._waits(each, logical) for each in condition.operands)
        if simpler := self._simplified(condition, logical):
            return self._waits(simpler, logical)
        if isinstance(condition, (Proposition, Among)):
            return is_zero & self.settled[condition.name, (*tested_values(condition), None)[0]].waits
        return is_zero & either(self.amount(each).waits for each in expressions(condition))

    def _reads_an_input(self, atom: Atom) -> bool:
        """Whether a test gives 0 only where it waits."""
        if isinstance(atom, Fuzzy) or any(isinstance(each, Compound) for each in expressions(atom)):
            return False
        return isinstance(atom, Unknown) or all(self.vocabulary[name].is_input for name in names_read(atom))

    # Atoms

    def _simplified(self, atom: Atom, logical: bool) -> Condition | None:
        if isinstance(atom, Between):
            return And(atom.ends)
        if not isinstance(atom, (Proposition, Among)):
            return None
        symbol, values = self.vocabulary[atom.name], tested_values(atom)
        if symbol.kind.numeric:
            return any_of(Comparison(atom.name, "=", value) for value in values)
        whole = (
            symbol.kind is Kind.ONE_OF if symbol.is_input else self.network.competing(symbol) and not logical
        )
        return (
            None
            if whole or isinstance(atom, Proposition)
            else any_of(Proposition(atom.name, each) for each in values)
        )

    def _presumptions(self, atom: Atom) -> Iterable[Signal]:
        """An input that does not apply fails every test, unless it has a default."""
        for symbol in map(self.vocabulary.__getitem__, () if isinstance(atom, Unknown) else names_read(atom)):
            if self.answers.guard(symbol) and symbol.default is None:
                yield Signal(as_test(~self.answers.is_aside(symbol)), True)

    def _atom(self, atom: Atom, logical: bool) -> Signal:
        match atom:
            case Comparison(left, operator, right):
                return self._comparison(left, operator, right)
            case Fuzzy(expression, corners):
                return self._graded(known(2 * membership(self.amount(expression).value, corners) - 1, 0))
            case Unknown(name):
                return Signal(f"({as_test(self._is_unknown(self.vocabulary[name]))} IS TRUE)", True)
        assert isinstance(atom, (Proposition, Among)), "relations are grounded before they reach a network"
        symbol, values = self.vocabulary[atom.name], tested_values(atom)
        if symbol.is_input and symbol.kind is Kind.ONE_OF:
            return Signal(f"({self.query.is_among(self.answers.value(symbol), values)})", True)
        if isinstance(atom, Among):
            return self._graded(self._set_certainty(symbol, values))
        return self._proposition(symbol, atom.value, logical)

    def _comparison(self, left: Term, operator: str, right: Term) -> Signal:
        """The bounds of a computed number can decide one. An input that stands alone must be known."""
        sides = [(self.amount(each), each in self.network.inputs) for each in (left, right)]
        if not any(amount.bounded and not alone for amount, alone in sides):
            one, other = (as_sql(self.query, amount.value, nullable=True) for amount, _ in sides)
            return Signal(f"({one} {operator.replace('!=', '<>')} {other})", True)
        first, second = (
            Interval(amount.value, amount.value) if alone else amount.ends for amount, alone in sides
        )
        true, false = map(as_test, compare(first, operator, second))
        return Signal(f"CASE WHEN {true} THEN TRUE WHEN {false} THEN FALSE END", True)

    def _proposition(self, symbol: Symbol, value: Value | None, logical: bool) -> Signal:
        if symbol.is_input and value is not None:
            return Signal(self.answers.includes(symbol, value), True)
        prior = self.network.priors(symbol)[symbol.outcomes.index(value)]
        if symbol.is_input:
            belief = Symbolic(self.query, self.answers.belief(symbol), nullable=True)
            return self._graded(known(_certainty(belief, 0.5 if logical else prior), 0))
        settled = self.settled[symbol.name, value]
        return self._graded(settled.signal if logical else _certainty(settled.belief, prior))

    def _set_certainty(self, symbol: Symbol, values: tuple[Value, ...]) -> Any:
        priors = dict(zip(symbol.values, symbol.priors))
        chosen = [value for value in priors if value in values]
        inside = total(self.settled[symbol.name, value].belief for value in chosen)
        share = np.minimum(inside / self._total(symbol), 1.0)
        certainty = (
            _certainty(share, sum(priors[value] for value in chosen)) if len(chosen) < len(priors) else 1.0
        )
        return np.where(self.settled[symbol.name, values[0]].contradicted, 0.0, certainty)

    def _total_belief(self, symbol: Symbol) -> Any:
        return total(self.settled[symbol.name, value].belief for value in symbol.values)

    def _is_unknown(self, symbol: Symbol) -> Any:
        if symbol.is_input:
            return self.answers.is_missing(symbol)
        if symbol.kind.numeric:
            return np.isnan(self.numbers[symbol.name].value)
        return greatest(self.by_class(symbol)[1]) <= TIE

    # Numbers

    def _amount(self, expression: Term) -> SqlNumber:
        return computed(expression, self._named)

    def _named(self, name: str) -> SqlNumber:
        if name not in self.numbers:
            symbol = self.vocabulary[name]
            value: Any = Symbolic(self.query, self.answers.number(symbol), nullable=True)
            applies, is_known = ~self.answers.is_aside(symbol), symbol.default is not None or symbol.is_today
            given: Any = symbol.domain and symbol.domain.bounds
            bounds = map(as_number, given or (-math.inf, math.inf))
            ends = Interval(
                *(value if is_known else np.where(np.isnan(value) & applies, end, value) for end in bounds)
            )
            self.numbers[name] = SqlNumber(value, applies, lambda: ends, bool(given) and not is_known)
        return self.numbers[name]


def _certainty(belief: Any, prior: float) -> Any:
    return 2 * belief - 1 if prior == 0.5 else certainty_of(belief, prior)
