"""Turns the suggestion of a diagnostic into an edit that an editor can apply."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kbshell.errors import Diagnostic
from kbshell.language import format_value
from kbshell.model import as_value

_MEANT = re.compile(r"Did you mean `(?P<new>[^`]+)`(?: for `(?P<old>[^`]+)`)?\?")
_QUOTED = re.compile(r"(?:in quotes[:,]|^Write) ('[^']+')")
_OPERATOR = re.compile(r"`(?P<old>[^`]+)` is not used here\. Write `(?P<new>[^`]+)`\.")
_REWRITE = re.compile(r"Write `(?P<new>[^`]+)`\.")


class Fix(NamedTuple):
    """Puts `text` in the place of `start:end`, which count characters of the diagnostic's line from 0."""

    title: str
    start: int
    end: int
    text: str


def fixes(diagnostic: Diagnostic) -> Iterator[Fix]:
    """The edits that would mend a mistake or a finding.

    >>> from kbshell.errors import Location
    >>> place = Location("rules.kb", 1, 6, 3, "if a thn b.")
    >>> list(fixes(Diagnostic("syntax", "Expected `then`.", place, "Did you mean `then`?")))
    [Fix(title='Change to then', start=5, end=8, text='then')]
    """
    code, message, place, hint = diagnostic
    if place is None or place.cell:
        return
    line, start = place.text, place.column - 1
    end = start + place.width
    if meant := _MEANT.search(hint):
        if meant["old"]:
            start = line.rfind(meant["old"], 0, start)
            end = start + len(meant["old"])
        yield from _respelt(line, start, end, meant["new"], code)
    elif operator := _OPERATOR.match(f"{message} {hint}"):
        start = line.rfind(operator["old"], 0, end)
        yield _change(start, start + len(operator["old"]), operator["new"])
    elif quoted := _QUOTED.search(hint):
        start = start if line[start : start + 1] == '"' else line.rfind(quoted[1][1:-1], 0, end)
        yield from [_change(start, end, quoted[1])] if start >= 0 else ()
    elif code == "typo" and (rewritten := _REWRITE.fullmatch(hint)):
        yield _change(start, end, rewritten["new"])
    elif message.startswith("A full stop is missing"):
        yield Fix("Add a full stop", start, start, ".")
    elif hint == "Write `define` in place of `ask`." and (ask := line.rfind("ask", 0, start)) >= 0:
        yield _change(ask, ask + len("ask"), "define")


def accepting(diagnostic: Diagnostic) -> Iterator[Fix]:
    """The comment by which `check` accepts a finding."""
    if (place := diagnostic.location) and not place.cell:
        has_one = re.search(r"[#%]\s*check:\s*skip\s[a-z, -]+$", place.text)
        comment = f", {diagnostic.code}" if has_one else f"  # check: skip {diagnostic.code}"
        yield Fix(f"Accept this {diagnostic.code} finding", len(place.text), len(place.text), comment)


def _respelt(line: str, start: int, end: int, word: str, code: str) -> Iterator[Fix]:
    if start < 0 or line[start:end].endswith("."):  # no word is marked, but the whole statement
        return
    if placeholder := re.compile(r"\{\s*([^(){}]*)").match(line, start):
        yield _change(*placeholder.span(1), word)
    elif line[start - 1 : start] == "'" or (code == "syntax" and word.isalpha()) or code == "lone-variable":
        yield _change(start, end, word)
    else:
        is_date = re.fullmatch(r"\d{4}-\d\d-\d\d", word)
        yield _change(start, end, word if is_date else format_value(as_value(word), capitals="(" not in line))


def _change(start: int, end: int, text: str) -> Fix:
    return Fix(f"Change to {text}", start, end, text)
