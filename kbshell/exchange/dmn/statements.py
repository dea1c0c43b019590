"""Gives names to FEEL's values, and writes the declarations, formulas and rules that go with them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from itertools import count, islice

from kbshell.exchange.dmn.items import MOST_FIELDS, ItemType
from kbshell.exchange.dmn.operators import cases, for_each_case, holds, negate, spelt_out
from kbshell.exchange.dmn.values import (
    Choice,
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
from kbshell.model import (
    FALSE,
    Ask,
    Assignment,
    Conclusion,
    Condition,
    Consequent,
    Define,
    Domain,
    Goal,
    Kind,
    Let,
    Not,
    Proposition,
    Rule,
    Statement,
    Subtype,
    Unknown,
    Value,
    all_of,
    as_value,
)

_KINDS = {"number": Kind.NUMBER, "date": Kind.DATE, "boolean": Kind.YES_NO, "string": Kind.ONE_OF}
_TEXT = Domain(Kind.ONE_OF, subtype=Subtype.TEXT)


class BaseBuilder:
    """`reserved` are the names of the model's own inputs, decisions and functions."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.reserved = set(reserved)
        self.questions: dict[str, Ask] = {}
        self.declarations: dict[str, Define | Goal] = {}
        self.statements: list[Statement] = []  # of the decision at hand, whose declarations are among them
        self.mentions: dict[str, dict[Value, None]] = defaultdict(dict)  # what each text is tested for
        self._asked = count(1)
        self._inputs: dict[str, Feel] = {}

    def unused(self, name: str) -> str:
        names = (name if number == 1 else f"{name} {number}" for number in count(1))
        taken = self.reserved, self.declarations, self.questions
        return next(each for each in names if not any(each in own for own in taken))

    # Inputs

    def ask(self, name: str, own: ItemType, question: str | None = None) -> Feel:
        """The value of an input. A structure has a question for each field."""
        if next(self._asked) > MOST_FIELDS:
            raise Refusal(f"the model has more than {MOST_FIELDS:,} inputs")
        listed = tuple(each for each in own.allowed if isinstance(each, str))
        if own.is_collection and listed:
            self.questions[name] = Ask(name, Domain(Kind.ANY_OF, _values(listed)), question)
            return Members(name, listed)
        if own.is_collection or own.base not in (*_KINDS, "context", "Any"):
            return Refusal(f"the input `{name}` is a {'list' if own.is_collection else own.base}")
        if own.fields:
            return {key: self.ask(f"{name}.{key}", each) for key, each in own.fields}
        if own.base not in _KINDS:
            return Untyped(name, self.settle)
        domain = Domain(_KINDS[own.base], bounds=_bounds(own))
        domain = domain if own.base != "string" else Domain(Kind.ONE_OF, _values(listed)) if listed else _TEXT
        self.questions[name] = Ask(name, domain, question)
        self._inputs[name] = replace(self._reference(name, own.base, listed), nullable=None in own.allowed)
        return self._inputs[name]

    def settle(self, name: str, type_: str) -> Feel:
        return self._inputs.get(name) or self.ask(name, ItemType(type_))

    # Conclusions

    def declare(self, name: str, values: list[Feel], several: bool = False) -> Feel:
        """Declare a name that will take some values, and give the value that stands for it."""
        types = {type_of(each) for each in values} - {"null"} or {"number"}
        given = (each for each in values if each is not None)
        constants = tuple(dict.fromkeys(given)) if all(map(is_constant, values)) else ()
        if several and (not constants or "boolean" in types):
            raise Refusal("a list holds values that are not constant texts, numbers or dates")
        if several:
            self._define(name, Domain(Kind.ANY_OF, _values(constants)))
            return Members(name, constants)
        if len(types) > 1 or (type_ := min(types)) not in _KINDS:
            raise Refusal(f"`{name}` is a {' or a '.join(sorted(types))}")
        if type_ == "string":
            self._define(name, Domain(Kind.ONE_OF, _values(constants)) if constants else _TEXT)
            return self._reference(name, type_, constants) if constants else Phrase((Word(name),))
        self._define(name, Domain(_KINDS[type_]))
        if type_ == "boolean" and all(each in (True, None) for each in values) and values != [True]:
            # A name that only logical rules speak for would be false where they fail, and not null.
            self.statements.append(Rule(FALSE, (Conclusion(Proposition(name), negated=True),)))
        return self._reference(name, type_)

    def _define(self, name: str, domain: Domain) -> None:
        if name in self.declarations or name in self.questions:
            raise Refusal(f"two things are named `{name}`")
        self.declarations[name] = Define(name, domain)
        self.statements.append(self.declarations[name])

    def check_size(self, value: Feel) -> None:
        """A structure that holds the one before it twice doubles at each step."""
        if sum(1 for _ in islice(_parts(value), MOST_FIELDS + 1)) > MOST_FIELDS:
            raise Refusal(f"a structure has more than {MOST_FIELDS:,} parts")

    def local(self, name: str, value: Feel) -> Feel:
        """A value that may be used many times. One that takes some computing gets the name."""
        self.check_size(value)
        is_simple = isinstance(value, Quantity) and isinstance(value.term, str)
        is_simple |= isinstance(value, Truth) and isinstance(value.condition, Proposition)
        leaves = [each for _, each in cases(value) if each is not None]
        is_scalar = len(types := {*map(type_of, leaves)}) == 1 and types <= _KINDS.keys()
        is_open_text = any(isinstance(each, Word) and not each.values for each in leaves)
        is_computed = isinstance(value, (Quantity, Truth, Choice)) and not is_simple
        return self.bind(name, value) if is_computed and is_scalar and not is_open_text else value

    def bind(self, name: str, value: Feel) -> Feel:
        """Write the statements that give a name a value."""
        if _name_of(value) == name:
            return value
        if isinstance(value, dict):
            return {key: self.bind(f"{name}.{key}", each) for key, each in value.items()}
        if isinstance(value, Refusal):
            raise value
        if isinstance(value, Members):
            rules = [
                Rule(Proposition(value.name, each), (Conclusion(Proposition(name, each)),))
                for each in _values(value.values)
            ]
            result = self.declare(name, [*value.values], several=True)
            self.statements += rules
            return result
        value = for_each_case(self._spelt, typed(value, "string") if isinstance(value, Untyped) else value)
        ways = [(within, each) for within, each in cases(value) if each is not None]
        result = self.declare(name, [each for _, each in ways] * (1 + isinstance(value, Choice)))
        if isinstance(value, (Quantity, int, float, date)) and not isinstance(value, bool):
            self.statements.append(Let(name, term_of(value)))
        elif ways:
            self.statements += (
                rule for within, each in ways for rule in self._rules(name, within, each, result)
            )
        else:
            self.statements.append(Rule(FALSE, (Assignment(name, 0),)))  # it is always null
        return result

    def _spelt(self, value: Feel) -> Feel:
        if isinstance(value, Word):
            return spelt_out(value) if value.values else Phrase((value,))
        return value

    def _rules(self, name: str, within: tuple[Condition, ...], value: Feel, result: Feel) -> Iterator[Rule]:
        def rule(conclusion: Consequent, *more: Condition) -> Rule:
            return Rule(all_of(dict.fromkeys((*within, *more))), (conclusion,))

        if type_of(value) == "boolean":
            for negated, test in enumerate((holds(value), holds(negate(value)))):
                if test is not False:
                    tests = () if test is True else (test,)
                    yield rule(Conclusion(Proposition(name), negated=bool(negated)), *tests)
        elif isinstance(result, Phrase):
            parts = value.parts if isinstance(value, Phrase) else (value,)
            names = [
                None if isinstance(each, str) else _name_of(self.local(self.unused(f"{name}.part"), each))
                for each in parts
            ]
            text = "".join(
                _placeholder(own) if own else str(each).replace("{", "{{").replace("}", "}}")
                for each, own in zip(parts, names)
            )
            yield rule(
                Conclusion(Proposition(name, as_value(text))), *(Not(Unknown(own)) for own in names if own)
            )
        elif isinstance(value, str):
            yield rule(Conclusion(Proposition(name, as_value(value))))
        else:
            yield rule(Assignment(name, term_of(value)))

    def publish(self, name: str, value: Feel, description: str | None) -> Feel:
        """Make a decision's value a goal, or a goal for each of its fields."""
        if isinstance(value, dict):
            return {key: self.publish(f"{name}.{key}", each, None) for key, each in value.items()}
        if type_of(value) not in (*_KINDS, "null", "Any") and not isinstance(value, Members):
            return value
        result = self.bind(name, value)
        self.declarations[name] = Goal(name, self.declarations[name].domain, description)
        # A joined text cannot be tested through its name, and a constant of null has no type to go by.
        return value if value is None or (isinstance(result, Phrase) and _name_of(value) != name) else result

    def finished(self, statements: list[Statement]) -> list[Statement]:
        """A formula needs no declaration beside it, unless it is a goal."""
        formulas = {each.name for each in statements if isinstance(each, Let)}
        return [
            each
            for each in map(self._final, statements)
            if not (isinstance(each, Define) and each.name in formulas)
        ]

    def _final(self, statement: Statement) -> Statement:
        """A declaration in the end: perhaps a goal, and with every value that its name is tested for."""
        if not isinstance(statement, Define):
            return statement
        declaration, domain = self.declarations[statement.name], statement.domain
        values = tuple(dict.fromkeys([*domain.values, *self.mentions[statement.name]]))
        return declaration.edited(domain=domain._replace(values=values)) if domain.values else declaration

    def _reference(self, name: str, type_: str, values: tuple[str, ...] = ()) -> Quantity | Truth | Word:
        if type_ == "string":
            return Word(name, values, mentions=self.mentions[name])
        return Truth(Proposition(name)) if type_ == "boolean" else Quantity(name, type_ == "date")


def _parts(value: Feel) -> Iterator[Feel]:
    yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _parts(each)


def _placeholder(name: str) -> str:
    if set(name) & set("{}"):
        raise Refusal(f"`{name}` has braces in its name, so it cannot be joined to a text")
    return f"{{'{name}'}}" if name.endswith((")", "'")) else f"{{{name}}}"


def _name_of(value: Feel) -> str | None:
    match value:
        case (
            Word(name)
            | Members(name)
            | Quantity(str() as name)
            | Truth(Proposition(name, None))
            | Phrase((Word(name),))
        ):
            return name
    return None


def _values(constants: Iterable[Feel]) -> tuple[Feel, ...]:
    return tuple(dict.fromkeys(map(as_value, constants)))


def _bounds(own: ItemType) -> tuple[Feel, Feel] | None:
    """The one closed range that a number or a date must lie in."""
    match [each for each in own.allowed if each is not None]:
        case [FeelRange(((">=", low), ("<=", high)))] if (
            type_of(low) == type_of(high) == own.base and low <= high
        ):
            return low, high
        case [FeelRange(((">=", low),))] if type_of(low) == own.base == "number":
            return low, math.inf
    return None
