"""A text as a run of statements and mistakes, of which an edit has only its own surroundings parsed again."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from kbshell.errors import Diagnostic
from kbshell.language.occurrences import Occurrence, occurrences_in
from kbshell.language.parser import MAX_MISTAKES, TOO_MANY, Failure, Parser, collector_paused
from kbshell.model import Statement
from kbshell.model.source import Source, SourceFile

_BLOCK = 4096  # texts are compared in blocks of this many characters


class Reading:
    """What a stretch of text was read as. All versions of a file in which that stretch stays share it.

    Its positions count from the lead, and it holds no file, so that old versions can be freed.
    """

    def __init__(self, found: Statement | Failure, file: SourceFile, lead: int, trail: int) -> None:
        place = found if isinstance(found, Failure) else found.source
        assert place is not None
        self.text, self.prolog = file.text[lead:trail], file.prolog
        self.start, self.end = place.start - lead, place.end - lead
        self.comments = place.comments if isinstance(place, Source) else ()
        self.statement = None if isinstance(found, Failure) else found
        self.failure = None
        if isinstance(found, Failure):
            self.failure = found._replace(marked=(found.marked[0] - lead, found.marked[1] - lead))
        else:
            object.__setattr__(found, "source", None)  # it is still ours alone

    @cached_property
    def occurrences(self) -> list[Occurrence]:
        return occurrences_in(
            SourceFile(self.text, "", prolog=self.prolog), self.start, self.end, self.statement
        )


class Piece(NamedTuple):
    """A reading, and where its stretch begins in one version of the text."""

    lead: int
    reading: Reading

    @property
    def trail(self) -> int:
        return self.lead + len(self.reading.text)


class ParsedText:
    """One version of a file. With an `earlier` one, the statements that the edit left alone keep their ids.

    >>> first = ParsedText(SourceFile("a.\\nb.\\nc.\\nd.\\n", "rules.kb"))
    >>> second = ParsedText(SourceFile("a.\\nb.\\nc.\\nd e.\\n", "rules.kb"), first)
    >>> [each.location.line for each in second.diagnostics], len(second.statements)
    ([4], 3)
    """

    def __init__(self, file: SourceFile, earlier: "ParsedText | None" = None) -> None:
        self.file = file
        self.pieces: list[Piece] = []
        self.complete = True  # whether it has few enough mistakes to be read to its end
        with collector_paused():
            self._read(
                earlier if earlier and earlier.complete and earlier.file.prolog == file.prolog else None
            )

    def _read(self, earlier: "ParsedText | None") -> None:
        text, pieces = self.file.text, self.pieces
        old, old_text = (earlier.pieces, earlier.file.text) if earlier else ([], "")
        same_start = _common_length(old_text, text)
        same_end = _common_length(old_text[same_start:][::-1], text[same_start:][::-1])
        growth = len(text) - len(old_text)
        pieces += old[: _untouched(old, same_start)]
        parser, lead = Parser(self.file), pieces[-1].trail if pieces else 0
        mistakes = sum(each.reading.failure is not None for each in pieces)
        while (read := parser.read_one(lead)) is not None:
            if mistakes >= MAX_MISTAKES:
                self.complete = False
                return
            pieces.append(Piece(lead, Reading(read[0], self.file, lead, read[1])))
            mistakes, lead = mistakes + isinstance(read[0], Failure), read[1]
            # The scanner looks back one character, so that one must be past the edit too.
            if lead > len(text) - same_end:
                at = bisect_left(old, lead - growth, key=_lead)
                if at < len(old) and old[at].lead == lead - growth:
                    pieces += [Piece(each.lead + growth, each.reading) for each in old[at:]]
                    return

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        """Its syntax errors."""
        found = [
            each.reading.failure.within(self.file, each.lead) for each in self.pieces if each.reading.failure
        ]
        return found + [TOO_MANY] * (not self.complete)

    @cached_property
    def statements(self) -> list[Statement]:
        """Those that could be read, each with its place in this version."""
        found = []
        for lead, reading in self.pieces:
            if reading.statement is not None:
                source = Source(
                    self.file, lead, lead + reading.start, lead + reading.end, lead + len(reading.text)
                )
                source.comments = reading.comments
                source.parsed = statement = reading.statement.edited(source=source)
                found.append(statement)
        return found

    def between(self, start: int, end: int) -> list[Piece]:
        """The pieces that reach into a span."""
        first = max(0, bisect_right(self.pieces, start, key=_lead) - 1)
        return self.pieces[first : bisect_right(self.pieces, end, key=_lead)]

    def piece_at(self, offset: int) -> Piece | None:
        """The statement, readable or not, that holds a position or ends at it."""
        near = self.between(offset - 1, offset)[::-1]
        return next(
            (each for each in near if each.reading.start <= offset - each.lead <= each.reading.end), None
        )

    def mentioning(self, word: object) -> Iterator[Piece]:
        """The pieces that may hold a word."""
        may_hold = word_finder(word)
        return (each for each in self.pieces if may_hold(each.reading.text))


def word_finder(word: object) -> Callable[[str], object]:
    """A quick test of whether a text may hold a word. Only a plain word has a single spelling to look for."""
    if not (isinstance(word, str) and word.isascii() and word.isidentifier()):
        return bool
    search = re.compile(rf"\b{word}\b").search
    return lambda text: "\\" in text or (word in text and search(text))


def _lead(piece: Piece) -> int:
    return piece.lead


def _untouched(pieces: list[Piece], edit: int) -> int:
    """How many pieces at the start are read the same, whatever stands from `edit` on.

    Recovering from a mistake looks into the next statement, and an open comment to the end of the text.
    """
    count = max(0, bisect_left(pieces, edit, key=_lead) - 3)
    unclosed = (at for at, (_, each) in enumerate(pieces[:count]) if each.failure and "/*" in each.text)
    return next(unclosed, count)


def _common_length(first: str, second: str) -> int:
    """The length of the longest start that two texts share."""
    length, most = 0, min(len(first), len(second))
    for step in (_BLOCK, 1):
        while length + step <= most and first[length : length + step] == second[length : length + step]:
            length += step
    return length
