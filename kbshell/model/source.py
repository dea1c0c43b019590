"""Where a statement was written, so that errors can point at it and saving can leave it as it was."""

import re
from bisect import bisect_right
from functools import cached_property
from pathlib import Path

from kbshell.errors import Location

# Enough of the language's tokens to tell a word from a comment, a text or a part of a quoted name.
_TOKEN = re.compile(
    r"""[#%].*|/\*(?s:.*?)\*/|"(?:[^"\\]|\\.)*"|'(?P<quoted>(?:[^'\\]|\\.)*)'|\d{4}-\d\d-\d\d"""
    r"|(?P<number>[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)|(?:query\.|case\.)?\w+"
)


class SourceFile:
    """The text that statements were read from."""

    def __init__(self, text: str, name: str, path: Path | None = None, prolog: bool = False) -> None:
        self.text = text
        self.name = name
        self.path = path
        self.prolog = prolog

    def with_text(self, text: str) -> "SourceFile":
        return SourceFile(text, self.name, self.path, self.prolog)

    @cached_property
    def line_starts(self) -> list[int]:
        first = 1 if self.text.startswith("\ufeff") else 0
        return [first, *(match.end() for match in re.finditer(r"\r\n?|\n", self.text)), len(self.text) + 1]

    def locate(self, start: int, end: int) -> Location:
        """The line and column of a span of characters."""
        line = max(1, bisect_right(self.line_starts, start))
        first, following = self.line_starts[line - 1 : line + 1]
        return Location(self.name, line, start - first + 1, end - start, self.text[first:following].rstrip())


class Source:
    """A statement's span `start:end`, within `lead:trail`, which adds blank lines and a closing comment."""

    __slots__ = ("comments", "end", "file", "lead", "parsed", "start", "trail")

    def __init__(self, file: SourceFile, lead: int, start: int, end: int, trail: int) -> None:
        self.file = file
        self.lead = lead
        self.start = start
        self.end = end
        self.trail = trail
        self.comments: tuple[str, ...] = ()  # those inside the statement
        self.parsed: object = None  # the statement as it was read: an edited copy no longer equals it

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    def locate(self, *words: object) -> Location:
        """The place of the last of `words`, each looked for after the one before, or of the statement."""
        start, end = self.start, self.end
        position = start
        for word in words:
            if span := next(iter(self.spans(word, position)), None):
                start, end = span
                position = end
        return self.file.locate(start, end)

    def spans(self, word: object, position: int) -> list[tuple[int, int]]:
        """Where a word stands from `position` on: as a token of its own or, failing that, inside one."""
        text, wanted = self.file.text, str(word)
        tokens = [token for token in _TOKEN.finditer(text, self.start, self.end) if token.start() >= position]
        found = [token.span(token.lastindex or 0) for token in tokens if _spells(token, word)]
        inside = re.compile(rf"(?<!\w){re.escape(wanted)}(?!\w)")
        return found or [match.span() for match in inside.finditer(text, position, self.end)]


def _spells(token: re.Match[str], word: object) -> bool:
    if token["number"] and isinstance(word, (int, float)):
        return float(token["number"]) == abs(word)
    return token[token.lastindex or 0] == str(word)
