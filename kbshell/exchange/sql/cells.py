"""Cells of any type as numbers, dates and folded text.

`predict` reads more spellings than SQL can. A cell that the query might read differently stops it.
"""

import sys
from collections.abc import Iterable
from functools import cache
from unicodedata import decomposition, normalize

from kbshell.data.options import ReadOptions
from kbshell.data.scales import NO_NUMBER
from kbshell.data.sheet import folded
from kbshell.exchange.sql.query import Query

_SPACES = " \t\n\r\xa0"
_MARK = "\x01"  # put into a text while it is being folded


class Cell:
    """One column of the table."""

    def __init__(self, query: Query, column: str, name: str) -> None:
        self.query, self.dialect, self.column, self.name = query, query.dialect, column, name
        self.text = query.let(self.dialect.trim(f"CAST({column} AS {self.dialect.text})", _SPACES), name)

    def failure(self, problem: str, type_: str | None = None) -> str:
        """Stops the query with a message that quotes the cell."""
        failure = self.dialect.failure(f"{self.text} || {self.dialect.string(f' in {self.name} {problem}')}")
        return f"CAST({failure} AS {type_})" if type_ else failure

    def number(self, options: ReadOptions) -> str:
        query, dialect, text = self.query, self.dialect, self.text
        is_plain = f"NOT {dialect.has_any(text, '^-+0-9eE' if options.decimal == ',' else '^-+0-9eE.')}"
        number = query.part(
            f"CASE {dialect.as_double(self.column)}"
            f"WHEN {is_plain} OR {dialect.is_fraction(self.column)} THEN {dialect.maybe_number(text)} END"
        )
        markers = [*map(dialect.number, _numbers_among(options.missing or ()))]
        marked = f"WHEN {number} IN ({', '.join(markers)}) THEN NULL " * bool(markers)
        # Databases take NaN for the largest number, so one test leaves out both NaN and infinity.
        return (
            f"CASE {marked}WHEN abs({number}) <= {sys.float_info.max!r} THEN {number}"
            f"\n    {self._stray(options, 'is not a number with a decimal point')} END"
        )

    def days(self, options: ReadOptions) -> str:
        """A date as days since 1970. A time of day is dropped."""
        dialect, text = self.dialect, self.text
        day, time = f"substr({text}, 1, 10)", f"substr({text}, 11)"
        is_time = f"({time} LIKE ' __:__%' OR {time} LIKE 'T__:__%')"
        is_time += f" AND NOT {dialect.has_any(time, '^-+0-9:. TZ')}"
        is_day = f"{day} LIKE '____-__-__' AND {day} >= '1' AND NOT {dialect.has_any(day, '^-0-9')}"
        days = self.query.part(
            f"CASE WHEN {is_day} AND ({time} = '' OR {is_time}) THEN {dialect.as_days(day)} END"
        )
        markers = [each for each in options.missing or () if each[:4].isdigit()]
        marked = f"WHEN {self.query.is_among(text, markers)} THEN NULL " if markers else ""
        stray = self._stray(options, "is not a date written year-month-day")
        return f"CASE {marked}WHEN {days} IS NOT NULL THEN {days}\n    {stray} END"

    def _stray(self, options: ReadOptions, problem: str) -> str:
        absent = sorted(NO_NUMBER | {marker.lower() for marker in options.missing or ()})
        is_absent = self.query.is_among(
            f"lower({self.text})", [*dict.fromkeys([*absent, *(options.missing or ())])]
        )
        return f"WHEN NOT {is_absent} THEN {self.failure(problem)}"

    def fraction(self, text: str) -> str:
        """The number in a cell that is stored as a float or a decimal."""
        is_fraction = self.dialect.is_fraction(self.column)
        return self.query.part(f"CASE WHEN {is_fraction} THEN {self.dialect.maybe_number(text)} END")

    def numeral(self, text: str) -> str:
        """The number in a text with a decimal point or comma."""
        pointed = self.query.part(f"replace({text}, ',', '.')")
        return self._plain(pointed, f"{pointed} LIKE '%.%'")

    def category_number(self, text: str) -> str:
        """The number that a category is, as `as_value` has it: `3.10` is text."""
        plain = self._plain(text, f"{text} NOT LIKE '%._%0'")
        return self.query.part(f"coalesce({self.fraction(text)}, {plain})")

    def _plain(self, text: str, condition: str) -> str:
        """With a leading zero, a plus or an exponent, a text is a code and no number."""
        digits = f"replace({text}, '-', '')"
        return self.query.part(
            f"CASE WHEN {condition} AND NOT {self.dialect.has_any(text, '^-0-9.')}"
            f" AND {digits} NOT LIKE '.%' AND {text} NOT LIKE '%.'"
            f" AND ({digits} NOT LIKE '0_%' OR {digits} LIKE '0.%')"
            f" THEN {self.dialect.maybe_number(text)} END"
        )


class Folding:
    """What `folded` does to a text, as far as that can make it one of some keys."""

    def __init__(self, query: Query, keys: Iterable[str]) -> None:
        self.query, self.dialect = query, query.dialect
        self._cases, self._doubtful = _variants(frozenset("".join(keys) + " ."))

    def is_doubtful(self, text: str) -> str:
        """Whether a text has a character that `fold` leaves, though it might fold into a key."""
        return self.dialect.has_any(text, self._doubtful)

    def fold(self, text: str, separators: str = "") -> str:
        """In lower case, with single spaces and no last full stop. With `separators`, as `;item;item;`."""
        cases = self._cases | dict.fromkeys(_SPACES[1:], " ") | dict.fromkeys(separators, ";")
        text, rest = self.dialect.translate(text, cases)
        text = self._replaced(text, [*rest.items(), (" ", f" {_MARK}"), (f"{_MARK} ", "")])
        if separators:
            tidying = [(_MARK, ""), ("; ", ";"), (" ;", ";"), (".;", ";")]
            return self._replaced(f"';' || {text} || ';'", tidying)
        return self._replaced(f"{text} || {self.dialect.string(_MARK)}", [(f".{_MARK}", ""), (_MARK, "")])

    def _replaced(self, text: str, pairs: list[tuple[str, str]]) -> str:
        for old, new in pairs:
            text = self.query.part(f"replace({text}, {self.dialect.string(old)}, {self.dialect.string(new)})")
        return text


@cache
def _variants(alphabet: frozenset[str]) -> tuple[dict[str, str], str]:
    """The other cases of an alphabet's letters, and a character class of all else that may fold into it."""
    pieces = set(normalize("NFD", "".join(alphabet)))
    accents = {piece for letter in alphabet for piece in normalize("NFD", letter)[1:]} - alphabet
    cases, doubtful = {}, {_MARK, *accents}
    for character, fold, its_pieces in _foldable():
        if its_pieces <= pieces and character not in _SPACES:
            if fold != character.casefold() or normalize("NFC", character) != character:
                doubtful.add(character)
            elif set(fold) <= alphabet:
                cases[character] = fold
    return cases, _character_class(doubtful)


@cache
def _foldable() -> list[tuple[str, str, set[str]]]:
    """Each character that folding changes, what it becomes, and that with its accents apart."""
    characters = map(chr, range(0x20000))
    changing = (
        each for each in characters if decomposition(each) or each != each.casefold() or each.isspace()
    )
    folds = ((each, folded(each)) for each in changing)
    return [(each, fold, set(normalize("NFD", fold))) for each, fold in folds if fold != each]


def _character_class(characters: set[str]) -> str:
    """Runs become ranges. So do the thousand mathematical letters beyond U+FFFF, whatever lies between."""
    runs: list[list[int]] = []
    for code in sorted(map(ord, characters)):
        if runs and code - runs[-1][1] <= (1 if code <= 0xFFFF else 256):
            runs[-1][1] = code
        else:
            runs.append([code, code])
    return "".join(chr(low) if low == high else f"{chr(low)}-{chr(high)}" for low, high in runs)


def _numbers_among(markers: Iterable[str]) -> Iterable[float]:
    for marker in markers:
        try:
            if abs(number := float(marker)) <= sys.float_info.max:
                yield number
        except ValueError:
            continue
