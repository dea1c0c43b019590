"""A base as JSON, and back.

Each statement is an object whose `type` is the model's class in snake case, with the fields that differ from
their defaults. Its `text` keeps the layout and comments, and counts only while it says what the fields say.
"""

import json
import math
import re
from dataclasses import MISSING, fields, is_dataclass
from datetime import date
from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from kbshell.data.envelope import Envelope
from kbshell.errors import KbshellError, did_you_mean
from kbshell.language import format_statement, parse_statements
from kbshell.language.parser import collector_paused
from kbshell.model import Auxiliary, Include, Statement, statements
from kbshell.model.source import SourceFile
from kbshell.model.tables import DecisionTable

ENVELOPE = Envelope("base", 1)

_STATEMENT: Any = Union[  # noqa: UP007 (built from a list)
    tuple(
        kind
        for kind in (*vars(statements).values(), DecisionTable)
        if isinstance(kind, type)
        and issubclass(kind, Statement)
        and kind not in (Statement, Include, Auxiliary)
    )
]
_PLAIN = {str: "text", int: "a whole number", float: "a number", bool: "true or false", type(None): "null"}


class Misfit(Exception):
    """A part of the JSON that does not fit. Its place is filled in on the way out."""

    place = ""


def to_json(text: str) -> str:
    """The JSON of a self-contained .kb text, with a statement on each line."""
    entries = []
    with collector_paused():
        for statement in parse_statements(SourceFile(text, "<base>"))[0]:
            assert statement.source is not None
            entry = _encode(statement) | {"text": text[statement.source.lead : statement.source.trail]}
            entries.append(json.dumps(entry, ensure_ascii=False))
    listed = ",\n  ".join(entries)
    return f'{json.dumps(ENVELOPE.heading)[:-1]}, "statements": [\n  {listed}\n]}}\n'


def from_json(document: Any, name: str) -> str:
    """The .kb text of a parsed document."""
    if not isinstance(entries := ENVELOPE.content(document, name).get("statements"), list):
        raise KbshellError(f'{name} has no list of "statements".')
    texts: list[str] = []
    with collector_paused():
        for number, entry in enumerate(entries):
            try:
                text = _text_of(entry)
            except Misfit as misfit:
                raise KbshellError(f"{name}: statements[{number}]{misfit.place}: {misfit}") from None
            except RecursionError:
                raise KbshellError(f"{name}: statements[{number}] is nested too deeply.") from None
            if texts and not texts[-1].endswith(("\n", "\r")) and not _ends_cleanly(texts[-1], text):
                texts.append("\n")
            texts.append(text.removeprefix("\ufeff") if texts else text)
    return "".join(texts)


def _ends_cleanly(text: str, following: str) -> bool:
    """Whether another statement can follow on the same line."""
    return len(_read(text + following)[0]) == 2


def _text_of(entry: Any) -> str:
    written = entry.pop("text", None) if isinstance(entry, dict) and entry.get("type") != "comment" else None
    if isinstance(entry, dict) and entry.get("type") == "comment":
        written = entry.get("text")
        entry["text"] = written.strip("\ufeff \t\r\n") if isinstance(written, str) else written
    statement = _decode(entry, _STATEMENT)
    if isinstance(written, str) and _is_text(written) and _read(written) == ([statement], ""):
        return written
    try:
        text = format_statement(statement) + "\n"
    except (IndexError, ValueError, OverflowError):
        raise Misfit("a name, a list or a number in it is empty or out of range.") from None
    found, mistake = _read(text)
    if mistake or [*map(type, found)] != [type(statement)]:
        raise Misfit(f"`{text.strip()[:200]}` is not one statement. {mistake}".strip())
    return text


def _read(text: str) -> tuple[list[Statement], str]:
    found, mistakes = parse_statements(SourceFile(text, ""))
    return found, mistakes[0].message if mistakes else ""


def _is_text(text: str) -> bool:
    return text.isascii() or not re.search("[\ud800-\udfff]", text)


@cache
def _tag(kind: type) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", kind.__name__).lower()


@cache
def _fields(kind: Any) -> dict[str, tuple[Any, Any]]:
    """The type and the default of each field of a dataclass or a named tuple; none for another class."""
    if is_dataclass(kind):
        defaults = {each.name: each.default for each in fields(kind) if each.compare or each.name == "prolog"}
    else:
        defaults = {name: kind._field_defaults.get(name, MISSING) for name in getattr(kind, "_fields", ())}
    hints = get_type_hints(kind) if defaults else {}
    return {name: (hints[name], default) for name, default in defaults.items()}


def _encode(part: Any) -> Any:
    if known := _fields(type(part)):  # type: ignore[arg-type]
        given = {name: getattr(part, name) for name in known}
        changed = {name: _encode(each) for name, each in given.items() if each != known[name][1]}
        return {"type": _tag(type(part)), **changed}  # type: ignore[arg-type]
    if isinstance(part, tuple):
        return [*map(_encode, part)]
    if isinstance(part, date) or (isinstance(part, float) and math.isinf(part)):
        return {"type": _tag(type(part)), "value": str(part)}  # type: ignore[arg-type]
    return part.value if isinstance(part, Enum) else part


@cache
def _options(hint: Any) -> dict[Any, Any]:
    """What a hint allows, by the tag of an object or by the class of any other JSON value."""
    options: dict[Any, Any] = {}
    for kind in get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]:
        if get_origin(kind) is tuple:
            options[list] = kind
        elif kind in _PLAIN:
            options |= {kind: kind} | ({int: int, "float": float} if kind is float else {})
        else:
            options[str if issubclass(kind, Enum) else _tag(kind)] = kind
    return options


def _decode(data: Any, hint: Any) -> Any:
    options = _options(hint)
    key = str(data.get("type")) if isinstance(data, dict) else type(data)
    if (kind := options.get(key)) is None:
        expected = [f"`{each}`" if isinstance(each, str) else _PLAIN.get(each, "a list") for each in options]
        suggestion = did_you_mean(key, (each for each in options if isinstance(each, str)))
        raise Misfit(f"expected {' or '.join(expected)}. {suggestion * isinstance(data, dict)}".strip())
    if isinstance(data, list):
        hints = get_args(kind)[:1] * len(data) if get_args(kind)[-1] is ... else get_args(kind)
        if len(hints) != len(data):
            raise Misfit(f"expected {len(hints)} items.")
        return tuple(_within(f"[{at}]", each, hints[at]) for at, each in enumerate(data))
    if isinstance(data, dict) and _fields(kind):
        return _object(data, kind)
    return _scalar(data, kind)


def _scalar(data: Any, kind: Any) -> Any:
    try:
        if isinstance(data, dict):
            text = str(data.get("value"))
            return date.fromisoformat(text) if kind is date else {"inf": math.inf, "-inf": -math.inf}[text]
        if (isinstance(data, str) and not _is_text(data)) or (
            kind in (int, float) and not math.isfinite(data)
        ):
            raise ValueError
        return kind(data) if issubclass(kind, Enum) else data
    except (ValueError, KeyError, OverflowError):
        raise Misfit(f"{json.dumps(data)[:60]} is no {_tag(kind)}.") from None


def _object(data: dict[str, Any], kind: Any) -> Any:
    known = _fields(kind)
    for name in data.keys() - known.keys() - {"type"}:
        raise Misfit(f"`{_tag(kind)}` has no field {json.dumps(name)}. {did_you_mean(name, known)}".strip())
    for name, (_, default) in known.items():
        if default is MISSING and name not in data:
            raise Misfit(f'`{_tag(kind)}` needs the field "{name}".')
    return kind(**{name: _within(f".{name}", data[name], known[name][0]) for name in known if name in data})


def _within(place: str, data: Any, hint: Any) -> Any:
    try:
        return _decode(data, hint)
    except Misfit as misfit:
        misfit.place = place + misfit.place
        raise
