"""Whether each test, conclusion and formula fits the types of the names in it."""

import math
import re
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from kbshell.errors import Diagnostic, did_you_mean, listing
from kbshell.language.spelling import Speller, format_name, format_term, format_value
from kbshell.model import (
    Among,
    Atom,
    Attribute,
    Comparison,
    Compound,
    Conditional,
    Fuzzy,
    Kind,
    Proposition,
    Relation,
    Statement,
    Symbol,
    Term,
    Unknown,
    Value,
    Variable,
    Vocabulary,
    Where,
)
from kbshell.model.conditions import expressions
from kbshell.model.terms import CALENDAR, FUNCTIONS, SHIFTS, has_variables, is_aggregate, leaves, operands
from kbshell.model.vocabulary import tested_values

_ABOUT_DATES = "A date is written 2024-01-31, and a name that holds one is declared with `: date`."
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Misuse(NamedTuple):
    """A fault that is yet to be placed in a statement, at the last of `words`."""

    code: str
    message: str
    words: tuple[object, ...]
    hint: str = ""

    def after(self, passed: list[object]) -> "Misuse":
        """The same, looked for after the first of some words, and after those others that look like it."""
        return self._replace(
            words=(passed[0], *(each for each in passed[1:] if each in self.words[:1]), *self.words)
        )

    def within(self, statement: Statement) -> Diagnostic:
        return statement.diagnose(self.code, self.message, *self.words, hint=self.hint)


def misuses(atom: Atom, vocabulary: Vocabulary) -> Iterator[Misuse]:
    """Where a test does not fit the kind or the values of the names that it reads."""
    match atom:
        case Proposition() | Among():
            yield from value_misuses(vocabulary[atom.name], tested_values(atom), isinstance(atom, Among))
        case Relation("=" | "\\=", (Attribute() as subject, value)):
            yield from _attribute_misuses(subject, vocabulary)
            symbol = vocabulary.symbol_of(subject)
            if symbol and symbol.kind is not Kind.YES_NO and isinstance(value, Value):
                yield from value_misuses(symbol, (value,))
        case Relation(name, arguments):
            if (symbol := vocabulary.attributes.get((name, len(arguments)))) and symbol.kind.valued:
                yield Misuse("type-mismatch", f"`{name}` is {described(symbol)}, not yes/no.", (name,))
        case Unknown(name, (_, *_) as arguments) if (name, len(arguments)) not in vocabulary.attributes:
            yield Misuse("undefined", f"`{name}` is not asked or computed for each entity.", (name,))
        case Comparison(str(), "=" | "!=", Variable()) | Unknown():
            return
        case _:
            yield from _comparison_misuses(atom, vocabulary)


def _comparison_misuses(atom: Atom, vocabulary: Vocabulary) -> Iterator[Misuse]:
    sides = expressions(atom)
    if isinstance(atom, Fuzzy):
        sides += tuple(each for each in atom.written if each not in (math.inf, -math.inf))[:1]
    found = [misuse for side in sides for misuse in expression_misuses(side, vocabulary)]
    yield from found or _mixed(sides, vocabulary)
    if isinstance(atom, Comparison):
        yield from _false_variables(atom, vocabulary)
        is_part = type(atom.left) is Compound and atom.left.functor in ("weekday", "month")
        if is_part and atom.operator in ("=", "!=") and _is_stray(atom.right, vocabulary):
            message = f"`{_spelt(atom.left)}` is a number, but `{atom.right}` is not."
            yield Misuse("type-mismatch", message, (atom.right,), "Monday is 1, and so is January.")


def _is_stray(term: Term, vocabulary: Vocabulary) -> bool:
    """Whether a word that would be read as a numeric input was more likely meant as a value."""
    symbol = vocabulary.get(term) if isinstance(term, str) else None
    return symbol is not None and symbol.is_input and not symbol.domain and not symbol.is_today


def formula_misuses(subject: Term, expression: Term, vocabulary: Vocabulary) -> Iterator[Misuse]:
    """Where a name or an attribute cannot be given the value of an expression."""
    found = list(expression_misuses(subject, vocabulary))
    results = _results(expression)
    if not found and len(results) > 1 and all(_is_stray(each, vocabulary) for each in results):
        found = [
            Misuse("type-mismatch", f"`{results[0]}` is not declared as a number.", ("then", results[0]))
        ]
    if found and isinstance(expression, Conditional):
        found = [found[0]._replace(hint="`if … else …` chooses among numbers. For values, write rules.")]
    yield from (found or list(expression_misuses(expression, vocabulary))) or _mixed(
        (subject, expression), vocabulary
    )


def _results(expression: Term) -> list[Term]:
    """What a chain of conditionals can give."""
    if not isinstance(expression, Conditional):
        return [expression]
    return _results(expression.then) + _results(expression.otherwise)


def expression_misuses(expression: Term, vocabulary: Vocabulary) -> Iterator[Misuse]:
    """Where an expression computes with what is no number, or with a date as if it were one."""
    if isinstance(expression, Attribute) and (found := list(_attribute_misuses(expression, vocabulary))):
        yield from found
    elif (symbol := vocabulary.symbol_of(expression)) and not _is_number(symbol):
        yield Misuse(
            "type-mismatch", f"`{symbol.name}` is {described(symbol)}, not a number.", (symbol.name,)
        )
    elif (
        is_aggregate(expression)
        and isinstance(over := expression.arguments[-1], Where)
        and not has_variables(over)
    ):
        message = f"`{expression.functor}` needs a variable to range over."
        hint = "To count plain conditions, write `at least 2 of (…)`, or rules with `+= 1`."
        yield Misuse("type-mismatch", message, (expression.functor,), hint)
    elif isinstance(expression, (Compound, Conditional)) and not isinstance(expression, Attribute):
        inner = expression.arguments[:-1] if is_aggregate(expression) else operands(expression)
        found = [misuse for each in inner for misuse in expression_misuses(each, vocabulary)]
        yield from found or _date_misuses(expression, vocabulary)


def _is_number(symbol: Symbol) -> bool:
    """An input whose values are all numbers can be computed with too."""
    scale = symbol.is_input and symbol.kind is Kind.ONE_OF and symbol.subtype is None
    return symbol.kind.numeric or (scale and not any(isinstance(each, str) for each in symbol.values))


def _attribute_misuses(attribute: Attribute, vocabulary: Vocabulary) -> Iterator[Misuse]:
    name, symbol = attribute.functor, vocabulary.symbol_of(attribute)
    if symbol is None:
        known = [each for each, _ in vocabulary.attributes]
        hint = did_you_mean(name, [*(FUNCTIONS.keys() - SHIFTS.keys()), *known])
        if name in known or name in vocabulary:
            hint = f"`{name}` is declared with another number of arguments."
        declare = f"If each entity has one, declare it: `ask {format_name(name)}(X): number.`"
        yield Misuse("undefined", f"There is no function `{name}`.", (name,), hint or declare)
    elif not symbol.kind.valued:
        hint = f"As a condition, write `{format_term(attribute)}` by itself."
        yield Misuse("type-mismatch", f"`{name}` is {described(symbol)}, so it has no value.", (name,), hint)


def _date_misuses(expression: Compound | Conditional, vocabulary: Vocabulary) -> Iterator[Misuse]:
    """Dates can be compared, moved and subtracted, and no more."""
    functor = expression.functor if isinstance(expression, Compound) else "if"
    given = operands(expression)
    if is_aggregate(expression):
        given = expression.arguments[:1] if functor == "sum" else ()
    if functor in ("if", "min", "max"):
        yield from _mixed(given, vocabulary)
        return
    wanted = CALENDAR.get(functor, int(functor in SHIFTS))  # how many of its first operands are dates
    if functor == "-" and len(given) == 2 and vocabulary.is_date(given[1]):
        wanted = 2
    numbers = given[wanted:]
    if functor in ("+", "-") and len(numbers) == 2 and not all(map(vocabulary.is_date, numbers)):
        return
    for each in given[:wanted]:
        if not vocabulary.is_date(each) and not vocabulary.is_untyped(each):
            message = f"`{_spelt(expression)}` needs a date, but `{_spelt(each)}` is a number."
            yield Misuse("type-mismatch", message, _first_name(each), _ABOUT_DATES)
    for each in [each for each in numbers if vocabulary.is_date(each)][-1:]:
        message = f"`{_spelt(expression)}` needs a number, but `{_spelt(each)}` is a date."
        hint = "One date less another gives days, and `year`, `month` and `day` give its parts."
        yield Misuse("type-mismatch", message, _first_name(each), hint)


def _mixed(sides: tuple[Term, ...], vocabulary: Vocabulary) -> Iterator[Misuse]:
    """A date set against a number, as in `born > 2024` or `born > 1/2/2024`, or against a date in quotes."""
    dates = [side for side in sides if vocabulary.is_date(side)]
    if not dates:
        return
    numbers = [side for side in sides if side not in dates and not vocabulary.is_untyped(side)]
    quoted = (side for side in dates if isinstance(side, str) and _DATE.fullmatch(side))
    if name := next((each for each in quoted if not vocabulary[each].domain), None):
        yield Misuse("type-mismatch", f"In quotes, `{name}` is a name.", (name,), "A date takes no quotes.")
    elif numbers:
        message = f"`{_spelt(dates[0])}` is a date, but `{_spelt(numbers[0])}` is a number."
        yield Misuse("type-mismatch", message, _first_name(dates[0]), _ABOUT_DATES)


def _spelt(term: Term) -> str:
    return Speller().term(term)


def _first_name(term: Term) -> tuple[object, ...]:
    """A word of an expression for an error to point at."""
    word = term.functor if isinstance(term, Attribute) else next(leaves(term))
    return (word.name if isinstance(word, Variable) else word,)


def value_misuses(symbol: Symbol, values: tuple[Value, ...], in_set: bool = False) -> Iterator[Misuse]:
    name, kind = symbol.name, symbol.kind
    if kind is Kind.LIST:
        hint = f"Each of its members is a fact: write `{format_name(name)}(X)`."
        yield Misuse("type-mismatch", f"`{name}` is a list.", (name,), hint)
    elif not values:
        if kind is not Kind.YES_NO:
            example = f"> {'2000-01-31' if kind is Kind.DATE else 0}"
            example = f"= {format_value(symbol.values[0])}" if symbol.values else example
            hint = f"Write, for example, `{format_name(name)} {example}`."
            yield Misuse("type-mismatch", f"`{name}` is {described(symbol)}, not yes/no.", (name,), hint)
    elif kind is Kind.YES_NO:
        hint = f"Write `{format_name(name)}` or `not {format_name(name)}`."
        yield Misuse("type-mismatch", f"`{name}` is yes/no, so it has no values.", (name,), hint)
    elif kind.numeric:
        yield from (misuse for value in values for misuse in _number_misuses(symbol, value, in_set))
    elif symbol.domain:
        yield from (undeclared(symbol, value) for value in values if not symbol.has_value(value))


def _number_misuses(symbol: Symbol, value: Value, in_set: bool) -> Iterator[Misuse]:
    name = symbol.name
    if isinstance(value, str) or isinstance(value, date) != (symbol.kind is Kind.DATE):
        declare = f"If it is an input, declare it: `ask {format_value(value)}: {symbol.kind.value}.`"
        hint = declare if isinstance(value, str) else _ABOUT_DATES
        yield Misuse(
            "type-mismatch", f"`{name}` is {described(symbol)}, but `{value}` is not.", (name, value), hint
        )
    elif not in_set:
        message = f"`{name}` is {described(symbol)}, so its value takes neither a weight nor `not`."
        yield Misuse("type-mismatch", message, (name,))


def undeclared(symbol: Symbol, value: Value) -> Misuse:
    known = ["true", "false"] if symbol.kind is Kind.YES_NO else symbol.values
    hint = did_you_mean(value, known) or f"Its values are {listing(known)}."
    return Misuse(
        "undeclared-value", f"`{value}` is not a value of `{symbol.name}`.", (symbol.name, value), hint
    )


def _false_variables(test: Comparison, vocabulary: Vocabulary) -> Iterator[Misuse]:
    """`N = count(child(_)) and N > 2` seems to give N a value, but would wait for an input called N."""
    name, computed = test.left, isinstance(test.right, Compound) and has_variables(test.right)
    if test.operator == "=" and computed and isinstance(name, str) and name[:1].isupper():
        symbol = vocabulary[name]
        if symbol.is_input and not symbol.domain:
            message = f"`{name}` is not a variable, since no relation in this rule has it as an argument."
            hint = (
                f"Write `{format_term(test.right)}` in its place. If it is an input, declare it with `ask`."
            )
            yield Misuse("unsafe-variable", message, (name,), hint)


def described(symbol: Symbol) -> str:
    """What a name holds, as it follows "is" in a message."""
    if symbol.kind in (Kind.ONE_OF, Kind.ANY_OF) and not symbol.subtype:
        return f"an attribute with the values {listing(symbol.values, 5)}"
    word: str = (symbol.subtype or symbol.kind).value
    return {"number": "a ", "date": "a ", "list": "a ", "integer": "an "}.get(word, "") + word
