"""Item definitions: the types of a model's inputs, parameters and results."""

from collections.abc import Callable
from typing import NamedTuple

from kbshell.exchange.dmn.feel import tidy_name
from kbshell.exchange.dmn.values import (
    SCALARS,
    Choice,
    Feel,
    FeelRange,
    Refusal,
    Untyped,
    is_constant,
    type_of,
    typed,
)
from kbshell.exchange.xml import Element

MOST_FIELDS = 10_000

_ALIASES = {
    **dict.fromkeys(("integer", "int", "long", "double", "decimal", "float"), "number"),
    "text": "string",
    "any": "Any",
    "": "Any",
    "datetime": "date and time",
    "daytimeduration": "days and time duration",
    "yearmonthduration": "years and months duration",
}


class ItemType(NamedTuple):
    """`base` is a type of FEEL. `allowed` are constants and ranges, or nothing if any value is."""

    base: str = "Any"
    allowed: tuple[Feel, ...] = ()
    fields: tuple[tuple[str, "ItemType"], ...] = ()
    is_collection: bool = False


class ItemTypes:
    """`listed` gives the values of some unary tests."""

    def __init__(self, root: Element, listed: Callable[[Element], list[Feel]]) -> None:
        self._elements = {
            tidy_name(each.attributes.get("name", "")): each for each in root.all("itemDefinition")
        }
        self._listed = listed
        self._types: dict[str, ItemType] = {}

    def named(self, reference: str) -> ItemType:
        """DMN 1.1 puts a namespace before a type, as in `feel:number`."""
        name = tidy_name(
            reference if reference in self._elements else reference.rpartition(":")[2].rpartition("}")[2]
        )
        if name not in self._elements:
            return ItemType(_ALIASES.get(name.lower(), name.lower()))
        if name not in self._types:
            self._types[name] = ItemType("structure that holds itself")
            self._types[name] = self._read(self._elements[name])
        return self._types[name]

    def _read(self, element: Element) -> ItemType:
        parts = element.all("itemComponent")
        fields = tuple((tidy_name(each.attributes.get("name", "")), self._read(each)) for each in parts)
        reference = element.find("typeRef")
        own = (
            ItemType("context", fields=fields) if fields else self.named(reference.text if reference else "")
        )
        own = ItemType("function") if element.all("functionItem") else own
        if allowed := element.find("allowedValues") or element.find("typeConstraint"):
            own = own._replace(allowed=tuple(self._listed(allowed)))
        return own._replace(is_collection=True) if element.attributes.get("isCollection") == "true" else own

    def conformed(self, value: Feel, reference: str) -> Feel:
        """A value for a parameter or a variable of some type. One of another type is null."""
        return _conformed(value, self.named(reference))

    def is_instance(self, value: Feel, reference: str) -> bool:
        if not (is_constant(value) or isinstance(value, (list, dict)) or "duration" in type_of(value)):
            raise Refusal("`instance of` tests a value that depends on the answers")
        own = self.named(reference)
        if own.is_collection or own.fields:
            raise Refusal(f"`instance of` tests for the structure `{reference}`")
        return value is not None and own.base in ("Any", type_of(value))


def _conformed(value: Feel, own: ItemType) -> Feel:
    if own.is_collection and is_constant(value) and value is not None:
        return None if _conformed(value, own._replace(is_collection=False)) is None else [value]
    if own.is_collection or own.base == "Any" or isinstance(value, (Choice, Refusal)):
        return value
    if isinstance(value, Untyped):
        return typed(value, own.base) if own.base in SCALARS else value
    value = typed(value, own.base)
    if isinstance(value, dict) and own.fields:
        fits = (
            name in value and (value[name] is None or _conformed(value[name], each) is not None)
            for name, each in own.fields
        )
        return value if all(fits) else None
    if own.base not in SCALARS:
        return None if own.base == "context" and not isinstance(value, dict) else value
    is_listed = (
        not own.allowed
        or not is_constant(value)
        or any(isinstance(each, FeelRange) or each == value for each in own.allowed)
    )
    return value if type_of(value) == own.base and is_listed else None
