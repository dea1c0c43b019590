"""Gives the raw parts of an `if` rule their meaning.

The grammar cannot tell a name from a variable, a relation from a function or a value from an
expression. The whole rule can: a capitalised word is a variable where a relation takes it.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from functools import lru_cache
from typing import Any, NamedTuple

from kbshell.errors import did_you_mean
from kbshell.language.tokens import Mistake, Token
from kbshell.model import (
    FALSE,
    TRUE,
    Among,
    And,
    Assignment,
    AtLeast,
    Attribute,
    Between,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Conditional,
    Consequent,
    Fuzzy,
    ListTerm,
    Not,
    Notes,
    Or,
    Proposition,
    Relation,
    Rule,
    Term,
    Unknown,
    Variable,
    Where,
    any_of,
    as_number,
    as_value,
    leaves,
)
from kbshell.model.terms import FUNCTIONS, OPERATORS, is_aggregate, is_arithmetic

_PLAIN = (str, int, float, date)
_NESTED = (Compound, Conditional, Where)
_QUOTE_IT = "If it is one name or value, put it in quotes."


class Quoted(str):
    """Text from between single quotes, which is never a word of the language."""

    __slots__ = ()


class RawConclusion(NamedTuple):
    target: Any
    value: Any
    weight: Any
    negated: bool
    operator: str = "="


def rule_of(premise: Any, outcomes: tuple[RawConclusion | str, ...], label: str | None, notes: Notes) -> Rule:
    """The outcomes are its conclusions, and the texts that it says."""
    conclusions = [each for each in outcomes if not isinstance(each, str)]
    advice = tuple(each for each in outcomes if isinstance(each, str))
    scope = Scope.of(
        premise, *(each.target for each in conclusions), values=(each.value for each in conclusions)
    )
    condition = premise if premise is None else scope.condition(premise)
    return Rule(condition, tuple(map(scope.conclusion, conclusions)), label, notes, advice=advice)


def as_name(raw: Any) -> str:
    if isinstance(raw, Variable):
        return raw.name
    if isinstance(raw, str):
        return str(raw)
    raise Mistake("A name is expected here.", _first_word(raw), _QUOTE_IT)


def read_term(raw: Any, variables: bool = True) -> Term:
    """An argument of a relation, where a word is a value or, if capitalised, a variable."""
    if isinstance(raw, Variable):
        return raw if variables else raw.name
    if isinstance(raw, _PLAIN):
        return as_value(raw)
    if isinstance(raw, Compound):
        return Compound(raw.functor, tuple(read_term(argument, variables) for argument in raw.arguments))
    if isinstance(raw, ListTerm):
        tail = None if raw.tail is None else read_term(raw.tail, variables)
        return ListTerm(tuple(read_term(item, variables) for item in raw.items), tail)
    raise Mistake("A condition cannot stand where a value is expected.", _first_word(raw))


class Scope(frozenset[Variable]):
    """The variables of one rule."""

    @classmethod
    def of(cls, *conditions: Any, values: Iterable[Any] = ()) -> "Scope":
        calls = [
            call for each in conditions if not isinstance(each, str) for call in _calls_in_condition(each)
        ]
        calls += [call for each in values if isinstance(each, _NESTED) for call in _calls_in_value(each)]
        return cls(leaf for call in calls for leaf in leaves(call) if isinstance(leaf, Variable))

    def condition(self, raw: Any) -> Condition:
        match raw:
            case Comparison():
                return self._comparison(raw.left, raw.operator, raw.right)
            case str():
                return Proposition(str(raw)) if isinstance(raw, Quoted) else _word(raw)
            case And() | Or():
                return type(raw)(tuple(map(self.condition, raw.operands)))
            case Not():
                return Not(self.condition(raw.operand))
            case AtLeast():
                return AtLeast(raw.count, tuple(map(self.condition, raw.operands)))
            case Among():
                return self._among(raw.name, raw.values)
            case Between():
                return Between(*map(self.expression, (raw.expression, raw.low, raw.high)))
            case Fuzzy():
                return replace(raw, expression=self.expression(raw.expression))
            case Variable() if raw not in self:
                return Proposition(raw.name)
            case Compound() if raw.functor not in OPERATORS:
                return self.relation(raw)
        raise Mistake("This is not a condition: compare it with something.", _first_word(raw), _QUOTE_IT)

    def relation(self, raw: Compound) -> Relation:
        return Relation(raw.functor, tuple(map(read_term, raw.arguments)))

    def conclusion(self, raw: RawConclusion) -> Consequent:
        target, value, weight, negated, operator = raw
        call = self.relation(target) if isinstance(target, Compound) else None
        if value is None:
            return Conclusion(call or _proposition(target), weight, negated)
        if operator == "=" and self._is_value(value):
            value = as_value(self._plain(value))
            test = _has(Attribute(call.name, call.arguments), value) if call else Proposition(target, value)
            return Conclusion(test, weight, negated)
        name, arguments = (call.name, call.arguments) if call else (target, ())
        expression = self.expression(value)
        if weight is not None or negated:
            raise Mistake("A computed conclusion takes neither a weight nor `not`.", name, _QUOTE_IT)
        return Assignment(name, expression, operator, arguments)

    def expression(self, raw: Any, aggregated: bool = False) -> Term:
        """What is `aggregated` may also use Prolog's functions, so its unknown calls stay as they are."""
        if isinstance(raw, Variable):
            return raw if raw in self else raw.name
        if isinstance(raw, _PLAIN):
            return str(raw) if isinstance(raw, str) else as_value(raw)
        if isinstance(raw, Conditional):
            branches = (self.expression(each, aggregated) for each in (raw.then, raw.otherwise))
            return Conditional(self.condition(raw.condition), *branches)
        if not isinstance(raw, Compound):
            raise Mistake("A number is expected here.", _first_word(raw))
        if is_aggregate(raw):
            return self._aggregate(raw)
        if _is_attribute(raw) and not aggregated:
            return _attribute(raw)
        if raw.functor in FUNCTIONS:
            _check_count(raw)
        return Compound(raw.functor, tuple(self.expression(each, aggregated) for each in raw.arguments))

    def _aggregate(self, raw: Compound) -> Compound:
        *measured, over = raw.arguments
        inner = Scope(self | Scope.of(values=[raw]))
        ranged = Where(inner.condition(over.condition)) if isinstance(over, Where) else read_term(over)
        return Compound(raw.functor, (*(inner.expression(each, True) for each in measured), ranged))

    def _is_value(self, raw: Any) -> bool:
        return isinstance(raw, _PLAIN) or (isinstance(raw, Variable) and raw not in self)

    def _plain(self, raw: Any) -> Any:
        return raw.name if isinstance(raw, Variable) and raw not in self else raw

    def _comparison(self, left: Any, operator: str | Token, right: Any) -> Condition:
        left = self._plain(left)
        if isinstance(operator, Token):
            return self._identity(left, operator, right)
        if operator in ("=", "!="):
            if isinstance(left, str) and self._is_value(right):
                test = Proposition(str(left), as_value(self._plain(right)))
                return test if operator == "=" else Not(test)
            if (isinstance(left, (Variable, ListTerm)) or _is_attribute(left)) and not is_arithmetic(right):
                subject = _attribute(left) if isinstance(left, Compound) else read_term(left)
                return _has(subject, read_term(self._plain(right)), operator)
        return Comparison(self.expression(left), operator, self.expression(right))

    def _identity(self, left: Any, verb: Token, right: Any) -> Condition:
        if isinstance(left, Variable):
            return Comparison(left, "=", self.expression(right))
        if right in ("unknown", "known") and not isinstance(right, Quoted):
            call = (
                self.relation(left) if isinstance(left, Compound) and left.functor not in OPERATORS else None
            )
            test = Unknown(call.name, call.arguments) if call else Unknown(as_name(left))
            return test if right == "unknown" else Not(test)
        hint = f"Write `{_first_word(left)} = {_first_word(right)}`, or `!=` for `is not`."
        raise Mistake("`is` goes with `unknown`; a value is tested with `=`.", verb, hint)

    def _among(self, subject: Any, values: tuple[Any, ...]) -> Condition:
        if subject in self or _is_attribute(subject):
            term = subject if subject in self else _attribute(subject)
            return any_of(_has(term, value) for value in values)
        if is_arithmetic(subject):
            return any_of(Comparison(self.expression(subject), "=", value) for value in values)
        return Among(as_name(subject), tuple(dict.fromkeys(values)))


def read_fuzzy(expression: Any, call: Any) -> Fuzzy:
    if not (isinstance(call, Compound) and call.functor == "fuzzy" and len(call.arguments) == 4):
        raise Mistake("`in` takes `{a, b}`, `10..20` or `fuzzy(10, 12, 18, 20)`.", "in")
    a, b, c, d = map(_corner, call.arguments)
    if not a <= b <= c <= d or math.isinf(a) != math.isinf(b) or math.isinf(c) != math.isinf(d):
        hint = "An open end repeats its infinity, as in `fuzzy(37, 38, inf, inf)`."
        raise Mistake("The corners of a fuzzy interval must rise from left to right.", "fuzzy", hint)
    dated = any(isinstance(each, date) for each in call.arguments)
    if dated and any(isinstance(each, (int, float)) for each in call.arguments):
        raise Mistake("The corners of a fuzzy interval are all numbers or all dates.", "fuzzy")
    return Fuzzy(expression, (a, b, c, d), dated)


_proposition = lru_cache(2**14)(Proposition)  # names recur, and one object for each is quicker to compare


def _word(word: str) -> Condition:
    return TRUE if word == "true" else FALSE if word == "false" else _proposition(word)


def _corner(raw: Any) -> float:
    if isinstance(raw, (int, float, date)):
        return as_number(raw)
    if raw in ("inf", Compound("-", ("inf",))):
        return math.inf if raw == "inf" else -math.inf
    raise Mistake("The corners of a fuzzy interval are numbers, `inf` or `-inf`.", _first_word(raw))


def read_slope(expression: Any, verb: Token, start: Any, end: Any) -> Fuzzy:
    dated = isinstance(start, date)
    if not all(isinstance(each, date if dated else (int, float)) for each in (start, end)):
        raise Mistake(f"`{verb.text}` goes from one number to another, or from one date to another.", verb)
    first, last = as_number(start), as_number(end)
    if verb.text == "rises" and first < last:
        return Fuzzy(expression, (first, last, math.inf, math.inf), dated, graded=True)
    if verb.text == "falls" and first > last:
        return Fuzzy(expression, (-math.inf, -math.inf, last, first), dated, graded=True)
    raise Mistake("A value rises from the lower end to the higher, and falls the other way.", verb)


def _has(subject: Term, value: Term, operator: str = "=") -> Relation:
    """A test in which a word is a value, where in a comparison it would be a name."""
    return Relation("=" if operator == "=" else "\\=", (subject, value))


def _is_attribute(raw: Any) -> bool:
    return isinstance(raw, Compound) and not is_arithmetic(raw)


def _attribute(call: Compound) -> Attribute:
    match call.arguments:
        case (float(weight),) if 0 < weight < 1:
            hint = f"A weight follows a space: `{call.functor} ({weight})`."
            hint = did_you_mean(call.functor, FUNCTIONS) or hint
            raise Mistake(f"There is no function `{call.functor}`.", call.functor, hint)
    return Attribute(call.functor, tuple(map(read_term, call.arguments)))


def _check_count(call: Compound) -> None:
    fewest, most = FUNCTIONS[call.functor]
    if not fewest <= len(call.arguments) <= most:
        count = {(1, 1): "one argument", (2, 2): "two arguments", (1, 2): "one argument or two"}
        wanted = count.get((fewest, int(min(most, 3))), "two numbers or more")
        raise Mistake(f"`{call.functor}` takes {wanted}.", call.functor)


def _calls_in_condition(raw: Any) -> Iterator[Compound]:
    """The calls whose capitalised arguments are variables: relations, and the attributes of entities."""
    if isinstance(raw, (And, Or, AtLeast)):
        for operand in raw.operands:
            if not isinstance(operand, str):
                yield from _calls_in_condition(operand)
    elif isinstance(raw, Not):
        yield from _calls_in_condition(raw.operand)
    elif isinstance(raw, Compound):
        yield raw
    elif isinstance(raw, Comparison):
        for side in (raw.left, raw.right):
            if isinstance(side, _NESTED):
                yield from _calls_in_value(side)
    elif isinstance(raw, (Between, Among, Fuzzy)):
        yield from _calls_in_value(raw.name if isinstance(raw, Among) else raw.expression)


def _calls_in_value(raw: Any) -> Iterator[Compound]:
    if isinstance(raw, (Conditional, Where)):
        yield from _calls_in_condition(raw.condition)
    if is_aggregate(raw) and isinstance(raw.arguments[-1], Compound):
        yield raw.arguments[-1]
    if _is_attribute(raw):
        yield raw
    elif isinstance(raw, (Compound, Conditional)):
        for part in raw.arguments if isinstance(raw, Compound) else (raw.then, raw.otherwise):
            yield from _calls_in_value(part)


def _first_word(raw: Any) -> object:
    """A word of the raw text for an error to point at."""
    if isinstance(raw, (Compound, ListTerm)):
        raw = next(leaves(raw), None)
    return raw.name if isinstance(raw, Variable) else raw if isinstance(raw, _PLAIN) else None
