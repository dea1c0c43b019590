"""Works out a FEEL expression as far as that can be done without the answers."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

from kbshell.exchange.dmn.feel import Syntax, reads_subject
from kbshell.exchange.dmn.functions import BUILT_INS, call, property_of, temporal
from kbshell.exchange.dmn.items import ItemTypes
from kbshell.exchange.dmn.operators import (
    any_holds,
    arithmetic,
    calculate,
    choose,
    compare,
    connect,
    for_each_case,
    holds,
    negate,
    passes,
)
from kbshell.exchange.dmn.statements import BaseBuilder
from kbshell.exchange.dmn.values import (
    Choice,
    Duration,
    Feel,
    FeelRange,
    Refusal,
    Routine,
    Truth,
    Untyped,
    is_constant,
    type_of,
    typed,
)

MOST_CALLS, MOST_STEPS = 20, 300_000  # calls within each other, and steps for one model

Scope: TypeAlias = ChainMap[str, Feel]


class Evaluator:
    """`outer` gives the value of a name that no scope holds. `owner` is the name that a result is for."""

    def __init__(self, builder: BaseBuilder, types: ItemTypes, outer: Callable[[str], Feel]) -> None:
        self.builder, self.types, self._outer = builder, types, outer
        self._calls = self._steps = 0

    def value(self, syntax: Syntax, scope: Scope, owner: str) -> Feel:
        """The value of a whole expression, which may conclude `owner` itself."""
        if syntax.kind == "call":
            return self._call(*syntax.parts, scope=scope, owner=owner, is_whole=True)
        return self.part(syntax, scope, owner)

    def part(self, syntax: Syntax, scope: Scope, owner: str) -> Feel:
        self._steps += 1 + 3 * self._calls
        if self._steps > MOST_STEPS:
            raise Refusal("the model takes too long to write out")

        def of(inner: Syntax) -> Feel:
            return self.part(inner, scope, owner)

        readers: dict[str, Callable[..., Feel]] = {
            "constant": lambda value: value,
            "name": lambda name: self._named(name, scope),
            "temporal": temporal,
            "path": lambda whole, name: field_of(of(whole), name),
            "minus": lambda operand: for_each_case(_minus, of(operand)),
            "operation": lambda left, right, sign: _operation(of(left), of(right), sign),
            "in": lambda subject, test: passes(of(subject), of(test)),
            "range": lambda *limits: FeelRange(tuple(zip(limits[::2], map(of, limits[1::2])))),
            "list": lambda *items: [*map(of, items)],
            "item": lambda items, index: _item(of(items), of(index)),
            "instance": lambda operand, type_: self.types.is_instance(of(operand), type_),
            "if": lambda test, then, other: self.conditional(of(test), lambda: of(then), lambda: of(other)),
            "context": lambda *entries: self._context(entries, scope, owner),
            "function": lambda parameters, body: Routine(
                parameters, lambda given, name: self.value(body, scope.new_child(given), name)
            ),
            "call": lambda callee, given: self._call(callee, given, scope=scope, owner=owner, is_whole=False),
        }
        return readers[syntax.kind](*syntax.parts)

    def conditional(self, condition: Feel, then: Callable[[], Feel], otherwise: Callable[[], Feel]) -> Feel:
        """A branch that cannot be taken is not read, so a recursion on constants ends."""
        if isinstance(test := holds(condition), bool):
            return then() if test else otherwise()
        return choose(Truth(test), then(), otherwise())

    def test(self, syntax: Syntax, subject: Feel, scope: Scope, owner: str) -> Feel:
        """Whether a value passes the unary tests of a cell."""
        if syntax.kind == "any":
            return True
        scope, results = scope.new_child({"?": subject}), []
        for each in syntax.parts:
            value = self.part(each, scope, owner)
            is_condition = reads_subject(each) or (isinstance(value, Truth) and type_of(subject) != "boolean")
            results.append(value if is_condition else passes(subject, value))
        passed = any_holds(results) if len(results) > 1 else results[0]
        return negate(passed) if syntax.kind == "negation" else passed

    def _named(self, name: str, scope: Mapping[str, Feel]) -> Feel:
        if name in scope:
            return scope[name]
        head, _, field = name.rpartition(".")
        if name.partition(".")[0] in scope:  # elsewhere in the model, the whole path is a name
            return field_of(self._named(head, scope), field)
        return self._outer(name)

    def _context(self, entries: Sequence[tuple[str, Syntax]], scope: Scope, owner: str) -> Feel:
        fields: dict[str, Feel] = {}
        for key, syntax in entries:
            name = self.builder.unused(f"{owner}.{key}")
            fields[key] = self.builder.local(name, self.value(syntax, scope.new_child(dict(fields)), name))
        return fields if len(fields) == len(entries) else None

    def _call(
        self,
        callee: Syntax,
        given: Sequence[tuple[str | None, Syntax]],
        *,
        scope: Scope,
        owner: str,
        is_whole: bool,
    ) -> Feel:
        title = callee.parts[-1] if callee.kind in ("name", "path") else "function"
        is_own = callee.kind != "name" or title in scope or title in self.builder.reserved
        if not is_own and title not in BUILT_INS:
            raise Refusal(f"the function `{title}` has no counterpart")
        arguments = [(key, self.part(each, scope, owner)) for key, each in given]
        function = self.part(callee, scope, owner) if is_own else None
        if title in BUILT_INS and not isinstance(function, Routine):
            try:
                return call(title, arguments)
            except Refusal as refusal:
                raise Refusal(str(refusal).replace("this function", f"`{title}`")) from None
        if isinstance(function, Untyped):
            raise Refusal(f"the function `{title}` has no counterpart")
        name = owner if is_whole else self.builder.unused(f"{owner}.{title}")
        result = self.invoke(function, arguments, name)
        return result if is_whole or not isinstance(result, Choice) else self.builder.local(name, result)

    def invoke(self, function: Feel, arguments: Sequence[tuple[str | None, Feel]], owner: str) -> Feel:
        """A function of the model is written out anew for each call."""
        if not isinstance(function, Routine):
            return None
        types = dict(function.parameters)
        given = {
            key or name: value for (key, value), name in zip(arguments, [*types, *[""] * len(arguments)])
        }
        if given.keys() - types.keys() or (len(given) < len(types) and not all(key for key, _ in arguments)):
            return None
        if self._calls >= MOST_CALLS:
            raise Refusal(f"functions call each other more than {MOST_CALLS} deep")
        values = {}
        for name, type_ in types.items():
            value = self.types.conformed(given.get(name), type_)
            if value is None and given.get(name) is not None:
                return None
            values[name] = self.builder.local(self.builder.unused(f"{owner}.{name}"), value)
        self._calls += 1
        try:
            return function.body(values, owner)
        finally:
            self._calls -= 1


def field_of(value: Feel, name: str) -> Feel:
    if isinstance(value, Untyped):
        return Untyped(f"{value.name}.{name}", value.settle)
    if isinstance(value, list):
        return [field_of(each, name) for each in value]
    if isinstance(value, FeelRange):
        raise Refusal(f"`{name}` is read from a range")
    if isinstance(value, Choice):
        return for_each_case(lambda each: field_of(each, name), value)
    if not isinstance(value, dict):
        return property_of(value, name)
    head, dot, rest = name.partition(".")
    field = field_of(value.get(head), rest) if dot and name not in value else value.get(name)
    if isinstance(field, Refusal):  # a field of an input, whose type has no counterpart
        raise field
    return field


def _operation(left: Feel, right: Feel, sign: str) -> Feel:
    if sign in ("and", "or"):
        return connect(sign, [left, right])
    return arithmetic(left, right, sign) if sign in ("+", "-", "*", "/", "**") else compare(left, right, sign)


def _minus(value: Feel) -> Feel:
    value = typed(value, "number") if isinstance(value, Untyped) else value
    if isinstance(value, Duration):
        return Duration(value.unit, calculate("-", value.count))
    return calculate("-", value) if type_of(value) == "number" else None


def _item(items: Feel, index: Feel) -> Feel:
    items = items if type_of(items) == "list" else [items]
    if not isinstance(items, list) or type_of(index) != "number":
        raise Refusal("a list is filtered")
    if is_constant(index):
        return items[index - (index > 0)] if isinstance(index, int) and 0 < abs(index) <= len(items) else None
    chosen = None
    for at, item in reversed([*enumerate(items, 1)]):
        chosen = choose(passes(index, [at, at - len(items) - 1]), item, chosen)
    return chosen
