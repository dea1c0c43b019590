"""Shares out, among the inputs, how far a case's score lies from that of a reference case.

Each rule's change of effect goes to the parts of its premise that moved the same way, and from a test to
what it reads: an input, or the rules of an intermediate name in proportion to their own changes. The
formulas are elementwise, so they serve arrays of rows and the SQL export alike.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, Protocol, TypeAlias

import numpy as np

from kbshell.engine import TIE
from kbshell.engine.calculus import graded_evidence
from kbshell.engine.premises import ramp_of
from kbshell.model import (
    Among,
    And,
    Assignment,
    AtLeast,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Consequent,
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
    Vocabulary,
    names_in,
)
from kbshell.model.conditions import expressions
from kbshell.model.vocabulary import tested_values
from kbshell.scoring.risk import is_hard
from kbshell.scoring.scores import CLIP

Cells: TypeAlias = Any  # a number for each row: an array, one constant, or a formula in SQL

CERTAIN = -2 * math.log(CLIP)  # the effect of a rule that leaves no doubt
_OVERWHELMING = 1e12


class Observer(Protocol):
    """What the rules have read and concluded in some rows."""

    def premise(self, symbol: Symbol, rule: Rule, conclusion: Consequent) -> Cells:
        """The certainty of a weighted rule's premise, or the margin of a logical one's."""

    def test(self, condition: Condition) -> Cells:
        """The certainty of a part of a premise."""

    def value(self, expression: Term) -> Cells:
        """A number, or NaN."""

    def margin(self, condition: Condition) -> Cells:
        """A part of a premise as a logical rule reads it."""

    def belief(self, name: str, value: Value | None) -> Cells: ...

    def choice(self, symbol: Symbol) -> Cells:
        """The index of an input's value, with false before true; -1 for any other, -2 if unknown."""


def total(parts: Iterable[Cells]) -> Cells:
    return reduce(add, parts, 0.0)


def known(number: Cells) -> Cells:
    return np.where(np.isfinite(number), number, 0.0)


def per_unit(share: Cells, whole: Cells) -> Cells:
    """A quotient that is harmless where the whole is 0, since its parts then get nothing or cancel out."""
    return share / (whole + (whole == 0))


def log_factors(conclusion: Conclusion) -> tuple[float, float]:
    ls, ln = (
        max(-CERTAIN, min(math.log(each) if each else -CERTAIN, CERTAIN)) for each in conclusion.factors
    )
    return ls, ln


def effect_terms(conclusion: Conclusion, signal: Cells, is_open: Cells | None) -> list[tuple[Cells, float]]:
    """What a weighted rule adds to the log-odds of its conclusion, as terms and their coefficients.

    For a graded rule, `is_open` says where it is undetermined.
    """
    ls, ln = log_factors(conclusion)
    if is_open is not None:
        return [(np.where(is_open, 0.0, graded_evidence(signal, ls, ln)), 1.0)]
    return [(np.maximum(signal, 0), ls), (np.minimum(signal, 0), -ln)][: 2 if ln else 1]


def _effect(
    observer: Observer, symbol: Symbol, rule: Rule, conclusion: Conclusion
) -> list[tuple[Cells, float]]:
    signal, ramp = observer.premise(symbol, rule, conclusion), ramp_of(rule)
    return effect_terms(conclusion, signal, ramp and _is_undetermined(observer, signal, ramp))


def _changes_of_effect(
    now: Observer,
    then: Observer,
    symbol: Symbol,
    rules: Iterable[tuple[Rule, Consequent]],
    signs: dict[Value | None, Cells],
) -> Iterator[tuple[Rule | Term, Cells]]:
    """How much more each of some rules adds to a score. `signs` says how each value counts toward that."""
    for rule, conclusion in rules:
        assert isinstance(conclusion, Conclusion) and isinstance(conclusion.target, Proposition)
        if (sign := signs.get(conclusion.target.value)) is not None:
            pairs = zip(*(_effect(each, symbol, rule, conclusion) for each in (now, then)))
            yield rule, reduce(add, ((own - usual) * (factor * sign) for (own, factor), (usual, _) in pairs))


def _portion(observer: Observer, symbol: Symbol, rule: Rule, conclusion: Assignment) -> Cells:
    """How much of its amount a rule gives."""
    signal, ramp = observer.premise(symbol, rule, conclusion), ramp_of(rule)
    given = (1.0 + signal) / 2 if ramp else np.where(signal > TIE, 1.0, 0.0)
    return np.where(_is_undetermined(observer, signal, ramp), rule.notes.share or 0.0, given)


def _is_undetermined(observer: Observer, signal: Cells, ramp: Fuzzy | None) -> Cells:
    if ramp is None:
        return signal == 0
    return (signal == 0) & (np.isnan(observer.value(ramp.expression)) | (observer.test(ramp) != 0))


class Attribution:
    """The shares of some rows against one reference case, whose observer gives constants."""

    def __init__(
        self, vocabulary: Vocabulary, order: Sequence[Symbol], rows: Observer, reference: Observer
    ) -> None:
        """In `order`, each name comes before those that its rules read."""
        self.vocabulary, self.order, self.rows, self.reference = vocabulary, order, rows, reference
        self._owed: dict[str, dict[tuple[Value, ...], Cells]] = defaultdict(dict)  # by name and tested values

    def shares(self, signs: dict[Value | None, Cells], difference: Cells) -> dict[str, Cells]:
        """Each input's part of a difference. `signs` says how each of the goal's values counts toward it."""
        goal, *rest = self.order
        self._explain(goal, signs, None)
        shares: dict[str, Cells] = {}
        for symbol in rest:
            owed = self._owed.pop(symbol.name, {})
            if symbol.is_input:
                shares[symbol.name] = owed.get((), 0.0)
                continue
            for values, share in owed.items():
                self._explain(symbol, _contrast(symbol, values), share)
        # What does not simply add up, such as an uncertain premise or another calculus, is spread by size.
        sizes = {name: np.abs(share) for name, share in shares.items()}
        if not goal.is_defined and any(is_hard(conclusion) for _, conclusion in goal.rules):
            # A hard rule's effect is only nominal, so where one spoke it takes all of that.
            sizes = {name: size + (size > CERTAIN / 8) * _OVERWHELMING for name, size in sizes.items()}
        rate = per_unit(difference - total(shares.values()), total(sizes.values()))
        return {name: share + sizes[name] * rate for name, share in shares.items()}

    def _explain(self, symbol: Symbol, signs: dict[Value | None, Cells], share: Cells | None) -> None:
        """Pass a share on to a name's rules. With None, each rule passes on its own change."""
        if symbol.let:
            self._owe_term(symbol.let.expression, self._change(symbol.name) if share is None else share)
            return
        if symbol.kind.numeric:
            changes = self._amounts(symbol)
        elif symbol.is_defined:
            changes = self._alternatives(symbol, signs)
        else:
            changes = _changes_of_effect(self.rows, self.reference, symbol, symbol.rules, signs)
        if share is not None:
            causes = list(changes)
            rate = per_unit(share, total(change for _, change in causes))
            changes = ((cause, change * rate) for cause, change in causes)
        for cause, change in changes:
            if isinstance(cause, Rule):
                self._owe_condition(symbol.premise_of(cause), change)
            else:
                self._owe_term(cause, change)

    def _alternatives(
        self, symbol: Symbol, signs: dict[Value | None, Cells]
    ) -> Iterator[tuple[Rule | Term, Cells]]:
        """Of the logical rules for a value only the truest counts, so what stays below it changes nothing."""
        by_value = defaultdict(list)
        for rule, conclusion in symbol.rules:
            assert isinstance(conclusion, Conclusion) and isinstance(conclusion.target, Proposition)
            if conclusion.target.value in signs:
                by_value[conclusion.target.value].append((rule, conclusion))
        for value, links in by_value.items():
            now, then = (
                [each.premise(symbol, *link) for link in links] for each in (self.rows, self.reference)
            )
            floor = np.minimum(reduce(np.maximum, now), reduce(np.maximum, then))
            for (rule, _), own, usual in zip(links, now, then):
                yield rule, (np.maximum(own, floor) - np.maximum(usual, floor)) * (CERTAIN / 4 * signs[value])

    def _amounts(self, symbol: Symbol) -> Iterator[tuple[Rule | Term, Cells]]:
        """What changed because a premise did, and what because an amount did."""
        is_sum, left = symbol.operator == "+=", self._change(symbol.name)
        switched: list[tuple[Rule, Cells]] = []
        for rule, conclusion in symbol.rules:
            assert isinstance(conclusion, Assignment)
            term = conclusion.expression
            now, then = (_portion(each, symbol, rule, conclusion) for each in (self.rows, self.reference))
            switched.append(
                (rule, (now - then) * (known(self.reference.value(term)) if is_sum else now - then))
            )
            if names_in(term):
                gave = (
                    now
                    if is_sum
                    else now * (known(self.rows.value(term)) == known(self.rows.value(symbol.name)))
                )
                yield term, (change := gave * self._change(term))
                left = left - change
        rate = 1.0 if is_sum else per_unit(left, total(change for _, change in switched))
        yield from ((rule, change * rate) for rule, change in switched)

    def _change(self, term: Term) -> Cells:
        return known(self.rows.value(term)) - known(self.reference.value(term))

    def _owe_condition(self, condition: Condition, share: Cells) -> None:
        match condition:
            case Not(operand) | And((operand,)) | Or((operand,)):
                self._owe_condition(operand, share)
            case And() | Or() | AtLeast():
                self._owe_operands(condition, share)
            case Proposition() | Among() | Unknown():
                self._owe(condition.name, tested_values(condition), share)
            case Comparison(left, _, right):
                self._owe_term(Compound("-", (left, right)), share, is_tested=True)
            case _:
                self._owe_term(Compound("max", tuple(expressions(condition))), share, is_tested=True)

    def _owe_operands(self, gate: And | Or | AtLeast, share: Cells) -> None:
        """Equal parts go to the operands that moved the way that the whole did."""
        usual, operands = self.reference.test(gate), gate.operands
        if abs(usual) == 1:  # what is certain in the reference can only move one way
            direction = -usual
            operands = tuple(each for each in operands if self.reference.test(each) != direction)
        else:
            direction = np.sign(self.rows.test(gate) - usual)
        if len(operands) == 1:
            self._owe_condition(operands[0], share)
            return
        moved = [(self.rows.test(each) - self.reference.test(each)) * direction > TIE for each in operands]
        part = share / np.maximum(reduce(add, moved, np.int16(0)), 1)
        for operand, has_moved in zip(operands, moved):
            self._owe_condition(operand, part * has_moved)

    def _owe_term(self, term: Term, share: Cells, is_tested: bool = False) -> None:
        """A sum's share goes to its parts as they changed, and any other's equally to the names that did.

        Unless the sum is itself an amount, only the parts that moved its way count. Otherwise two dates that
        both lie a year later would get huge shares that cancel.
        """
        names = list(dict.fromkeys(names_in(term)))
        # An age is put down to the date of birth, and not to the day.
        names = [name for name in names if not self.vocabulary[name].is_today] or names
        if len(names) == 1:
            self._owe(names[0], (), share)
            return
        slopes, unknown = _slopes(term), [np.isnan(self.rows.value(name)) * 1.0 for name in names]
        changes = [
            self._change(name) * slopes[name] if slopes else (self._change(name) != 0) * 1.0 for name in names
        ]
        days = set(_days_of_ages(term))
        changes = [0.0 if name in days else change for name, change in zip(names, changes)]
        if slopes and (is_tested or not self.order[0].kind.numeric):
            direction = np.sign(total(changes))
            changes = [np.maximum(each * direction, 0.0) for each in changes]
        is_unknown = total(unknown) > 0
        weights = [np.where(is_unknown, gap, change) for gap, change in zip(unknown, changes)]
        rate = per_unit(share, total(weights))
        for name, weight in zip(names, weights):
            self._owe(name, (), weight * rate)

    def _owe(self, name: str, values: tuple[Value, ...], share: Cells) -> None:
        owed, key = self._owed[name], () if self.vocabulary[name].is_input else values
        owed[key] = owed[key] + share if key in owed else share


def parts_of(condition: Condition) -> Iterator[Condition]:
    """The parts of a premise that an attribution may ask about."""
    if isinstance(condition, Not):
        yield from parts_of(condition.operand)
    elif isinstance(condition, (And, Or, AtLeast)):
        yield condition
        for operand in condition.operands:
            yield operand
            yield from parts_of(operand)
    elif isinstance(condition, Fuzzy):
        yield condition


def reading_order(vocabulary: Vocabulary, goal: Symbol) -> list[Symbol]:
    """A goal and all that it rests on, each name before those that it reads."""
    done: list[Symbol] = []
    seen, path = {goal.name}, [(goal, goal.names_read())]
    while path:
        name = next((each for each in path[-1][1] if each not in seen and each in vocabulary), None)
        if name is None:
            done.append(path.pop()[0])
        else:
            seen.add(name)
            path.append((vocabulary[name], vocabulary[name].names_read()))
    return done[::-1]


def _contrast(symbol: Symbol, values: tuple[Value, ...]) -> dict[Value | None, Cells]:
    """How the rules for each value of a name bear on a test of some of its values."""
    if not values:
        return dict.fromkeys(symbol.outcomes, 1.0)
    rivals = [] if symbol.kind is Kind.ANY_OF else [each for each in symbol.values if each not in values]
    return {**dict.fromkeys(values, 1.0), **{each: -1 / len(rivals) for each in rivals}}


def _days_of_ages(term: Term) -> Iterator[str]:
    """The days on which ages are taken, such as `starts` in `years(born, starts)`."""
    match term:
        case Compound("years" | "months", (str(), str(day))):
            yield day
        case Compound(_, parts):
            for part in parts:
                yield from _days_of_ages(part)


def _slopes(term: Term, factor: float = 1) -> dict[str, float] | None:
    """The coefficient of each name in a linear expression, perhaps capped or rounded. None for any other."""
    match term:
        case str():
            return {term: factor}
        case Compound("+" | "-" as sign, (left, right)):
            first, second = _slopes(left, factor), _slopes(right, factor if sign == "+" else -factor)
            if first is None or second is None:
                return None
            return {name: first.get(name, 0) + second.get(name, 0) for name in (*first, *second)}
        case Compound("*", (int() | float() as number, part) | (part, int() | float() as number)):
            return _slopes(part, factor * number)
        case Compound("/", (part, int() | float() as number)) if number:
            return _slopes(part, factor / number)
        case Compound("max" | "min" | "round", parts) if len(own := [*filter(names_in, parts)]) == 1:
            return _slopes(own[0], factor)
    return None if names_in(term) else {}
