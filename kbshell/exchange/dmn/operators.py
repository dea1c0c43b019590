"""FEEL's operators. On constants they give a constant, and on values of the wrong type, null."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import reduce
from itertools import chain

import numpy as np

from kbshell.engine.arithmetic import compute, shown
from kbshell.exchange.dmn.values import (
    Choice,
    Duration,
    Feel,
    FeelRange,
    Members,
    Phrase,
    Quantity,
    Refusal,
    Truth,
    Untyped,
    Word,
    is_constant,
    term_of,
    type_of,
    typed,
)
from kbshell.logic.normal import MIRRORED
from kbshell.model import (
    Among,
    And,
    Between,
    Comparison,
    Compound,
    Condition,
    Conditional,
    Not,
    Or,
    Proposition,
    Unknown,
    all_of,
    any_of,
    as_date,
    as_number,
    as_value,
    conjuncts,
)

MOST_CASES = 2000  # into which one value may split
MOST_LETTERS = 100_000

_ORDER: dict[str, Callable[[Feel, Feel], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
}


@dataclass(frozen=True, slots=True)
class Membership(Proposition):
    """That a list has a value, which does not keep it from having others."""


# Choices


def choose(condition: Feel, then: Feel, otherwise: Feel) -> Feel:
    """`if`. Whatever is not true, null included, takes the second branch."""
    test = holds(condition)
    if isinstance(test, bool):
        return then if test else otherwise
    if isinstance(then, Untyped) or isinstance(otherwise, Untyped):
        then, otherwise = _alike(then, otherwise, "Any")
    if isinstance(then, dict) and isinstance(otherwise, dict) and then.keys() == otherwise.keys():
        return {key: choose(condition, then[key], otherwise[key]) for key in then}
    if isinstance(then, bool) and isinstance(otherwise, bool) and then != otherwise:
        return Truth(test if then else negation(test))
    plain = not isinstance(then, Choice) and not isinstance(otherwise, Choice)
    if plain and type_of(then) == type_of(otherwise) in ("number", "date"):
        return Quantity(Conditional(test, term_of(then), term_of(otherwise)), type_of(then) == "date")
    return Choice(test, then, otherwise)


def cases(value: Feel, within: tuple[Condition, ...] = ()) -> Iterator[tuple[tuple[Condition, ...], Feel]]:
    """Each value that a choice can take, with the conditions that lead to it."""
    while isinstance(value, Choice):
        yield from cases(value.then, (*within, *conjuncts(value.condition)))
        if not _excludes_the_rest(value):
            within = (*within, negation(value.condition))
        value = value.otherwise
    yield within, value


def _excludes_the_rest(choice: Choice) -> bool:
    """Whether all later branches test other values of the same name, or are null."""
    first, rest = choice.condition, choice.otherwise
    if type(first) is not Proposition or first.value is None:
        return False
    while isinstance(rest, Choice) and isinstance(test := rest.condition, Proposition):
        if test.name != first.name or test.value == first.value:
            return False
        rest = rest.otherwise
    return rest is None


def spelt_out(word: Word) -> Feel:
    """A text that has few values, as a choice among them."""
    chosen: Feel = None
    for value in reversed(word.values):
        chosen = Choice(Proposition(word.name, as_value(value)), value, chosen)
    return chosen


def for_each_case(function: Callable[..., Feel], *operands: Feel) -> Feel:
    """A function of some operands, applied to each branch of those that are choices."""
    if math.prod(sum(1 for _ in cases(each)) for each in operands) > MOST_CASES:
        raise Refusal(f"it splits into more than {MOST_CASES:,} cases")
    for at, each in enumerate(operands):
        if isinstance(each, Choice):
            then, otherwise = (
                for_each_case(function, *operands[:at], branch, *operands[at + 1 :])
                for branch in (each.then, each.otherwise)
            )
            return choose(Truth(each.condition), then, otherwise)
    return function(*operands)


# Logic


def negation(condition: Condition) -> Condition:
    return condition.operand if isinstance(condition, Not) else Not(condition)


def holds(value: Feel) -> Condition | bool:
    """Where a value is true, as opposed to false, null or anything else."""
    value = typed(value, "boolean")
    if isinstance(value, Choice):
        ways = ((within, holds(each)) for within, each in cases(value))
        found = [
            all_of((*within, *(() if test is True else conjuncts(test))))
            for within, test in ways
            if test is not False
        ]
        return any_of(found) if found else False
    if isinstance(value, Truth):
        return And((_is_known(value), value.condition)) if value.nullable else value.condition
    return value is True


def negate(value: Feel) -> Feel:
    def plain(each: Feel) -> Feel:
        if isinstance(each, Truth):
            return Truth(negation(each.condition), each.nullable)
        return not each if isinstance(each, bool) else None

    return for_each_case(plain, typed(value, "boolean"))


def connect(sign: str, operands: Iterable[Feel]) -> Feel:
    """`and` or `or`, in the logic of three values."""
    decisive, gate = (False, And) if sign == "and" else (True, Or)

    def pair(left: Feel, right: Feel) -> Feel:
        if left is decisive or right is decisive:
            return decisive
        if isinstance(left, Truth) and isinstance(right, Truth):
            both = left.condition, right.condition
            parts = (each.operands if isinstance(each, gate) else (each,) for each in both)
            return Truth(gate(tuple(chain.from_iterable(parts))))
        for one, other in ((left, right), (right, left)):
            if isinstance(one, Truth):
                if other is (not decisive):
                    return one
                return Choice(one.condition, True, None) if decisive else Choice(one.condition, None, False)
        return (not decisive) if isinstance(left, bool) and isinstance(right, bool) else None

    values = (_with_null(typed(each, "boolean")) for each in operands)
    return reduce(lambda left, right: for_each_case(pair, left, right), values, not decisive)


def _is_known(value: Feel) -> Condition:
    match value:
        case (
            Word(name)
            | Quantity(str() as name)
            | Truth(Proposition(name, None) | Not(Proposition(name, None)))
        ):
            return Not(Unknown(name))
    raise Refusal("only a name can be compared with null; give this value an entry of its own")


def _with_null(value: Feel) -> Feel:
    """A value that the model expects to be missing at times, as a choice between it and null."""
    if getattr(value, "nullable", False):
        return Choice(_is_known(value), replace(value, nullable=False), None)
    return value


# Comparisons


def _alike(left: Feel, right: Feel, usual: str) -> tuple[Feel, Feel]:
    """An input with no type takes that of the other operand."""
    known = next((type_of(each) for each in (left, right) if not isinstance(each, Untyped)), usual)
    known = "date" if "duration" in known else known
    left, right = (typed(each, known) if isinstance(each, Untyped) else each for each in (left, right))
    return left, right


def compare(left: Feel, right: Feel, sign: str) -> Feel:
    if sign == "!=":
        return negate(compare(left, right, "="))
    if sign == "=" and None in (left, right):
        other = right if left is None else left
        if isinstance(other, Untyped):
            return Truth(Unknown(other.name))
        return for_each_case(_is_null, other)
    left, right = map(_with_null, _alike(left, right, "Any" if sign == "=" else "number"))
    return for_each_case(lambda one, other: _compare(one, other, sign), left, right)


def _is_null(value: Feel) -> Feel:
    is_open = isinstance(value, (Quantity, Truth, Word, Phrase, Members))
    return Truth(negation(_is_known(value))) if is_open else value is None


def _compare(left: Feel, right: Feel, sign: str) -> Feel:
    type_ = type_of(left)
    if left is None or right is None:
        return (left is right) if sign == "=" else None
    if type_ != type_of(right) or (sign != "=" and type_ in ("boolean", "list", "context")):
        return None
    if is_constant(left):
        return _ORDER[sign](left, right) if is_constant(right) else _compare(right, left, MIRRORED[sign])
    match left, right:
        case Quantity(term), _:
            return Truth(Comparison(term, sign, term_of(right)))
        case Duration(_, count), Duration(_, other):
            return compare(count, other, sign)
        case Truth(), _:
            return choose(right, left, negate(left))
        case Word(name), str() if sign == "=":
            left.mentions[as_value(right)] = None
            return Truth(Proposition(name, as_value(right)))
        case (Word(_, values), _) if values:
            return compare(spelt_out(left), right, sign)
        case (_, Word(_, values)) if values:
            return compare(left, spelt_out(right), sign)
        case list(), list():
            return len(left) == len(right) and connect(
                "and", (compare(*pair, "=") for pair in zip(left, right))
            )
        case dict(), dict():
            return left.keys() == right.keys() and connect(
                "and", (compare(left[key], right[key], "=") for key in left)
            )
    raise Refusal(f"a {type_} that depends on the answers can only be compared with a constant, by `=`")


def passes(subject: Feel, test: Feel) -> Feel:
    """`in`: whether a value lies in a range, is in a list, or equals another."""
    if isinstance(test, FeelRange) and getattr(subject, "nullable", False):
        return for_each_case(lambda each: passes(each, test), _with_null(subject))
    if isinstance(test, FeelRange):
        return _joined(connect("and", [compare(subject, limit, sign) for sign, limit in test.limits]))
    if isinstance(test, Members):
        ways = (
            connect("and", [compare(subject, each, "="), Truth(Membership(test.name, as_value(each)))])
            for each in test.values
        )
        return connect("or", ways)
    if not isinstance(test, list) or (
        isinstance(subject, list) and not all(isinstance(each, list) for each in test)
    ):
        return compare(subject, test, "=")
    return for_each_case(lambda own: any_holds([passes(own, each) for each in test]), _with_null(subject))


def any_holds(values: Iterable[Feel]) -> Feel:
    tests = map(holds, values)
    return _joined(connect("or", (each if isinstance(each, bool) else Truth(each) for each in tests)))


def _joined(value: Feel) -> Feel:
    """`x in 1..5` and `a in {u, v}`, where two or more tests come to that."""
    match value:
        case Truth(And((Comparison(left, ">=", low), Comparison(same, "<=", high)))):
            if left == same and all(isinstance(end, (int, float, date)) for end in (low, high)):
                return Truth(Between(left, low, high)) if _ORDER["<="](low, high) else False
        case Truth(Or((Proposition(name), *_) as tests)):
            values = [each.value for each in tests if isinstance(each, Proposition) and each.name == name]
            if len(values) == len(tests) and None not in values:
                return Truth(Among(name, tuple(each for each in dict.fromkeys(values) if each is not None)))
    return value


# Arithmetic


def calculate(functor: str, *operands: Feel, is_date: bool = False) -> Feel:
    """One of the rule language's operators or functions. The engine works it out if all is constant."""
    if None in operands:
        return None
    term = Compound(functor, tuple(map(term_of, operands)))
    if any(isinstance(each, Quantity) for each in operands):
        return Quantity(term, is_date)
    number = float(shown(compute(term, lambda _: np.array([math.nan]))).item())
    if is_date:
        return as_date(number) if as_number(date.min) <= number <= as_number(date.max) else None
    if math.isnan(number) and functor in ("+", "-", "*", "**", "exp") and operands[0] > 0:
        raise Refusal("a number is beyond 1e308")
    return None if math.isnan(number) else as_value(number)


def arithmetic(left: Feel, right: Feel, sign: str) -> Feel:
    return for_each_case(lambda one, other: _arithmetic(one, other, sign), *_alike(left, right, "number"))


def _arithmetic(left: Feel, right: Feel, sign: str) -> Feel:
    types = type_of(left), type_of(right)
    if types == ("number", "number"):
        return calculate(sign, left, right)
    if types == ("string", "string") and sign == "+":
        return joined_texts([left, right])
    if types == ("date", "date") and sign == "-":
        return Duration("days", calculate("-", left, right))
    if isinstance(left, Duration) and (types[1], sign) == ("date", "+"):
        return _arithmetic(right, left, sign)
    if types[0] == "date" and isinstance(right, Duration) and sign in ("+", "-"):
        count = right.count if sign == "+" else calculate("-", right.count)
        return calculate(f"add_{right.unit}", left, count, is_date=True)
    if isinstance(left, Duration) and types[0] == types[1] and sign in ("+", "-", "/"):
        count = calculate(sign, left.count, right.count)
        return count if sign == "/" else Duration(left.unit, count)
    if "number" in types and sign in ("*", "/") and any(isinstance(each, Duration) for each in (left, right)):
        raise Refusal("a duration is multiplied or divided")
    return None


def joined_texts(texts: Iterable[Feel]) -> Feel:
    parts: list[str | Word | Quantity] = []
    for part in (part for text in texts for part in (text.parts if isinstance(text, Phrase) else (text,))):
        if parts and isinstance(part, str) and isinstance(parts[-1], str):
            parts[-1] += part
        else:
            parts.append(part)
    if sum(len(each) if isinstance(each, str) else 10 for each in parts) > MOST_LETTERS:
        raise Refusal(f"a text is longer than {MOST_LETTERS:,} characters")
    return (
        Phrase(tuple(parts)) if any(not isinstance(each, str) for each in parts) else "".join(map(str, parts))
    )
