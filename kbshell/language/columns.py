"""Stores statements as plain data that is quick to read back: a list of constants, and columns of references.

Every object has a number. Objects of one class are stored together, a column for each field, so that reading
makes them a class at a time. Only the model's own classes can be named, and none of their code is run.
"""

import json
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from enum import Enum
from itertools import chain, filterfalse, repeat
from operator import attrgetter
from typing import Any

from kbshell.model import nodes, statements
from kbshell.model.source import Source

_CONSTANTS = (str, int, float, bool, type(None))
_CLASSES: dict[str, Any] = {
    kind.__name__: kind
    for kind in (*vars(nodes).values(), *vars(statements).values(), Source, date, tuple)
    if isinstance(kind, type)
    and (kind.__module__ in (nodes.__name__, statements.__name__) or kind in (Source, date, tuple))
}
_OFFSETS: dict[type, list[str]] = {Source: ["lead", "start", "end", "trail"]}  # stored as they are

Group = tuple[type, int, int]  # a class; and for tuples, how deep in tuples they nest, and their length


class NotStorable(Exception):
    """There is an object of a class that is not the model's own."""


def dump(root: object, given: Sequence[object]) -> bytes:
    """The bytes of an object and all that it holds. The objects `given` are left out, to be given again."""
    groups = _grouped(root, given)
    constants = [each for (kind, _, _), own in groups.items() if kind in _CONSTANTS for each in own]
    # A tuple can be made only from finished parts, while any other object can have its fields set later.
    built = sorted(
        (each for each in groups.items() if each[0][0] not in _CONSTANTS), key=lambda each: each[0][1]
    )
    everything = [*given, *constants, *chain.from_iterable(own for _, own in built)]
    numbers = dict(zip(map(id, everything), range(len(everything))))
    references, layout = array("I"), []
    for (kind, _, length), own in built:
        spelt = (
            [each.isoformat() if kind is date else each.value for each in own]
            if issubclass(kind, (date, Enum))
            else None
        )
        layout.append([kind.__name__, len(own), length, spelt])
        references.extend(map(numbers.__getitem__, map(id, chain.from_iterable(_columns(kind, own)))))
        for field in _OFFSETS.get(kind, ()):
            references.extend(map(attrgetter(field), own))
    return json.dumps([constants, layout, numbers[id(root)]]).encode() + b"\n" + references.tobytes()


def load(content: bytes, given: Sequence[object]) -> Any:
    """The inverse of `dump`."""
    header, _, body = content.partition(b"\n")
    constants, layout, root = json.loads(header)
    objects, references, position = [*given, *constants], array("I", body), 0
    unfilled = []
    for name, count, length, spelt in layout:
        kind = _CLASSES[name]
        starts = [position + count * at for at in range(length or len(_fields(kind)))]
        position += count * len(starts)
        columns: list[Iterator[Any]] = [
            map(objects.__getitem__, references[start : start + count]) for start in starts
        ]
        for _ in _OFFSETS.get(kind, ()):
            columns.append(iter(references[position : (position := position + count)]))
        if spelt is not None:
            objects += map(date.fromisoformat if kind is date else kind, spelt)
        elif issubclass(kind, tuple):
            objects += [*map(tuple.__new__, repeat(kind), zip(*columns))] if length else [()] * count
        else:
            objects += (made := [*map(object.__new__, repeat(kind, count))])
            fresh = [statements.IDS] if issubclass(kind, statements.Statement) else []
            unfilled.append((kind, made, columns + fresh))
    for kind, made, columns in unfilled:
        for field, column in zip([*_fields(kind), *_OFFSETS.get(kind, ["id"])], columns):
            deque(map(getattr(kind, field).__set__, made, column), maxlen=0)
    return objects[root]


def _grouped(root: object, given: Sequence[object]) -> dict[Group, list[Any]]:
    """It goes a column at a time, since most hold objects of one class, which need no sorting out."""
    groups: dict[Group, list[Any]] = defaultdict(list)
    seen, pending = set(map(id, given)), [[root]]
    while pending:
        found = dict(zip(map(id, column := pending.pop()), column))
        fresh = [*map(found.get, filterfalse(seen.__contains__, found))]
        seen.update(found)
        for kind, own in _split(fresh, type).items():
            if kind not in _CONSTANTS and _CLASSES.get(kind.__name__) is not kind:
                raise NotStorable
            if not issubclass(kind, tuple):
                groups[kind, 0, 0] += own
                pending += map(list, _columns(kind, own))
                continue
            pending.append(parts := [*chain.from_iterable(own)])
            is_flat = not any(issubclass(each, tuple) for each in set(map(type, parts)))
            for depth, alike in ({1: own} if is_flat else _split(own, _depth)).items():
                for length, equal in _split(alike, len).items():
                    groups[kind, depth, length] += equal
    return groups


def _split(objects: list[Any], key: Callable[[Any], Any]) -> dict[Any, list[Any]]:
    keys = [*map(key, objects)]
    if len(set(keys)) == 1:
        return {keys[0]: objects}
    parts = defaultdict(list)
    for each, own in zip(objects, keys):
        parts[own].append(each)
    return parts


def _depth(parts: tuple[object, ...]) -> int:
    return 1 + max([_depth(each) for each in parts if isinstance(each, tuple)], default=0)


def _columns(kind: type, objects: list[Any]) -> Iterator[Any]:
    return (
        zip(*objects)
        if issubclass(kind, tuple)
        else (map(attrgetter(field), objects) for field in _fields(kind))
    )


def _fields(kind: type) -> list[str]:
    """Those that hold references. A statement's id is not stored: each that is read gets a new one."""
    slots = (slot for each in kind.__mro__ for slot in vars(each).get("__slots__", ()))
    return [slot for slot in slots if slot not in _OFFSETS.get(kind, ["id"])]
