"""The errors that users see: each names a place and a cause."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import NamedTuple

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


class KbshellError(Exception):
    """Bad input or usage. Its message is for the user, and the command line exits with status 2."""


class Location(NamedTuple):
    """A stretch of one line of a file. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    width: int
    text: str
    cell: str = ""  # in a spreadsheet, such as `Rates!B7` or `row 7`

    def __str__(self) -> str:
        return f"{self.file}, {self.cell}" if self.cell else f"{self.file}:{self.line}:{self.column}"

    def underlined(self, context: int = 100) -> str:
        """The line, cut to `context` characters on either side, above a row of carets."""
        start = self.column - 1
        before = self.text[max(0, start - context) : start].expandtabs(4)
        rest = self.text[start : start + context].replace("\t", " ")
        carets = "^" * max(1, min(self.width, len(rest)))
        gutter = " " * len(str(self.line))
        return f"  {self.line} | {before}{rest}\n  {gutter} | {' ' * len(before)}{carets}"


class Diagnostic(NamedTuple):
    """One mistake or finding, under a stable code."""

    code: str
    message: str
    location: Location | None = None
    hint: str = ""

    def __str__(self) -> str:
        lines = [self.message]
        if self.location:
            lines = [f"{self.location}: {self.message}", self.location.underlined()]
        return "\n".join([*lines, f"  {self.hint}"] if self.hint else lines)


class LanguageError(KbshellError):
    """Every mistake found in a knowledge base."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__("\n\n".join(map(str, diagnostics)))
        self.diagnostics = tuple(diagnostics)


def _as_keyword(name: str, value: object) -> str:
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


# How the front at work writes an option. Python's keywords are the default.
OPTION_SPELLING: ContextVar[Callable[[str, object], str]] = ContextVar("option_spelling", default=_as_keyword)


def option(name: str, value: object = None) -> str:
    """An option for a message, named by its Python keyword and spelt as the user's front takes it.

    >>> option("missing", ["NA"])  # on the command line: --missing NA
    "`missing=['NA']`"
    """
    return OPTION_SPELLING.get()(name, value)


def cell_address(row: int, column: int) -> str:
    """A cell as a spreadsheet names it.

    >>> cell_address(0, 0), cell_address(6, 27)
    ('A1', 'AB7')
    """
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def nearest(word: object, candidates: Iterable[object], cutoff: float = 0.6) -> str | None:
    """The candidate that `word` is most likely a slip for, whatever its letter case."""
    from difflib import get_close_matches

    spellings = {str(candidate).casefold(): str(candidate) for candidate in candidates}
    matches = get_close_matches(str(word).casefold(), spellings, n=1, cutoff=cutoff)
    return spellings[matches[0]] if matches else None


def did_you_mean(word: object, candidates: Iterable[object]) -> str:
    """A sentence that suggests the nearest candidate, or nothing."""
    match = nearest(word, candidates)
    return f"Did you mean `{match}`?" if match else ""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Items for a message, cut short where there are many."""
    words = [str(item) for item in items]
    more = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more


def named(names: Iterable[object]) -> str:
    """A listing of names, each in backquotes."""
    return listing(f"`{name}`" for name in names)


def significant(number: float, digits: int) -> str:
    """Rounded to so many digits, with no exponent for being large.

    >>> significant(595_024.3, 5), significant(0.0123456, 3)
    ('595,020', '0.0123')
    """
    return f"{float(f'{number:.{digits}g}'):,.15g}"


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 rule`, `1,200 rules`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def harmless(text: object) -> str:
    """Text with its control characters spelt out, but for tabs and new lines."""
    return _CONTROL.sub(
        lambda found: found[0].encode("unicode_escape").decode(), str(text).replace("\r\n", "\n")
    )
