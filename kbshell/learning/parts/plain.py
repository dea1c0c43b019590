"""Dataclasses as plain data and back. The declared types steer the reading, so a file names no code."""

import math
from dataclasses import fields, is_dataclass
from datetime import date
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin, get_type_hints

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.model import Value

_CELLS: dict[Any, type] = {Floats: float, Bools: bool}
_hints = cache(get_type_hints)


class Plain:
    """Gives a dataclass `to_data` and `from_data`. Its field names are then part of the saved format.

    Fields may hold numbers, text, values, arrays, lists, tuples, dicts, None and more dataclasses.
    """

    def to_data(self) -> dict[str, Any]:
        return _fields_to_plain(self)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        restored: Self = _fields_from_plain(cls, data)
        return restored


def to_plain(thing: Any) -> Any:
    """What strict JSON can hold. A dict becomes its pairs, and NaN and infinity become text."""
    if isinstance(thing, Plain):
        return thing.to_data()
    if is_dataclass(thing):
        return _fields_to_plain(thing)
    if isinstance(thing, np.ndarray):
        cells = thing.ravel().tolist()
        return {"shape": list(thing.shape), "cells": cells if np.isfinite(thing).all() else to_plain(cells)}
    if isinstance(thing, (list, tuple, dict)):
        return [to_plain(item) for item in (thing.items() if isinstance(thing, dict) else thing)]
    if isinstance(thing, date):
        return {"date": thing.isoformat()}
    thing = thing.item() if isinstance(thing, np.generic) else thing
    return str(thing) if isinstance(thing, float) and not math.isfinite(thing) else thing


def from_plain(kind: Any, data: Any) -> Any:
    """The inverse of `to_plain` for a thing of a declared type."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (UnionType, Union):
        return _one_of(parts, data)
    if origin is Literal:
        return parts[parts.index(data)]
    if origin is get_origin(Floats):  # what that is depends on numpy's version
        return np.array(data["cells"], _CELLS.get(kind, int)).reshape(data["shape"])
    if origin is dict:
        return {from_plain(parts[0], key): from_plain(parts[1], item) for key, item in data}
    if origin is list or (origin is tuple and parts[-1] is ...):
        return origin(from_plain(parts[0], item) for item in data)
    if origin is tuple:
        return tuple(from_plain(part, item) for part, item in zip(parts, data, strict=True))
    if issubclass(kind, Plain):
        return kind.from_data(data)
    if is_dataclass(kind):
        return _fields_from_plain(kind, data)
    if issubclass(kind, tuple):  # a named one
        return kind(*map(from_plain, _hints(kind).values(), data))
    return kind(data)


def _one_of(kinds: tuple[Any, ...], data: Any) -> Any:
    """Of unions, only `Value`, `X | None`, and a tuple or a dataclass are told apart."""
    if data is None and NoneType in kinds:
        return None
    if date in kinds:
        return data if isinstance(data, Value) else date.fromisoformat(data["date"])
    return from_plain(
        next(filter(is_dataclass, kinds), kinds[0]) if isinstance(data, dict) else kinds[0], data
    )


def _fields_to_plain(thing: Any) -> dict[str, Any]:
    return {field.name: to_plain(getattr(thing, field.name)) for field in fields(thing)}


def _fields_from_plain(kind: Any, data: dict[str, Any]) -> Any:
    return kind(**{name: from_plain(_hints(kind)[name], item) for name, item in data.items()})
