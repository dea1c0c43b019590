"""Knows a source again by its rows, so that a log that has grown is taken up where it was left."""

import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, TypeAlias

from kbshell.data.sheet import value_key
from kbshell.errors import KbshellError
from kbshell.learning.parts.plain import Plain
from kbshell.model import Value

Row: TypeAlias = dict[str, Value | None]

OPENING = 50  # rows by which a source is known again
CONVINCING = 20  # fewer may be the same by chance, unless the file's name is the same too
DISTINCTIVE = 8  # different rows, which hardly come again in the same order by chance


@dataclass
class Bookmark(Plain):
    """How far a source was read, with checksums of enough of it to know it again."""

    source: str = ""
    rows: int = 0
    opening: int = 0  # of its first rows together
    last: int = 0  # of the last row read
    first: list[int] = field(default_factory=list)  # of each first row, to tell a live pipe apart at once
    closing: list[int] = field(default_factory=list)  # of each last row, to find the place in a trimmed log
    columns: list[str] = field(default_factory=list)  # those that the checksums cover

    def __post_init__(self) -> None:
        self._latest: deque[Row] = deque(maxlen=CONVINCING)  # checksums are worked out only when needed

    @property
    def last_checksum(self) -> int:
        return self.checksum(self._latest[-1]) if self._latest else self.last

    @property
    def closing_checksums(self) -> list[int]:
        return [*self.closing, *map(self.checksum, self._latest)][-CONVINCING:]

    def to_data(self) -> dict[str, Any]:
        return super().to_data() | {"last": self.last_checksum, "closing": self.closing_checksums}

    def checksum(self, row: Row, before: int = 0) -> int:
        cells = map(row.get, self.columns or row)
        return zlib.crc32(" ".join(map(value_key, cells)).encode(errors="replace"), before)

    def is_convincing(self, source: str) -> bool:
        """Whether a source that opens with the same rows must be the same. A pipe has no name to go by."""
        if not source:
            return len(set(self.first)) >= CONVINCING
        return self.rows >= (1 if self.source == source else CONVINCING)

    def check_same_as(self, before: "Bookmark") -> None:
        if (self.rows, self.last_checksum) != (before.rows, before.last_checksum):
            raise KbshellError(
                f"These rows begin as the {before.rows:,} that were read before, but the last of those is "
                f"gone or has changed. Say how many to skip: {before.rows} to go on, or 0 to learn them all."
            )

    def advance(self, row: Row) -> None:
        self.rows += 1
        self._latest.append(row)
        if self.rows <= OPENING:
            self.columns = self.columns or [*row]
            self.opening = self.checksum(row, self.opening)
            self.first.append(self.checksum(row))

    def place_in(self, rows: Iterable[Row]) -> int:
        """How many rows lead up to the last that was read, or 0 if the closing rows are not among them.

        A log that was trimmed may open with only the later of those rows.
        """
        closing, window = self.closing_checksums, deque[int](maxlen=CONVINCING)
        for count, row in enumerate(rows if len(set(closing)) >= DISTINCTIVE else (), 1):
            window.append(self.checksum(row))
            if [*window] == closing[-len(window) :] and len(set(window)) >= DISTINCTIVE:
                return count
        return 0


def recognised(
    rows: Iterable[Row], source: str, marks: Sequence[Bookmark]
) -> tuple[Bookmark | None, Iterator[Row]]:
    """The bookmark that was left in a source with these opening rows, if any, and all the rows again."""
    rows, seen, found = iter(rows), [], None
    possible = [(mark, Bookmark(columns=mark.columns)) for mark in marks if mark.is_convincing(source)]
    for row in islice(rows, OPENING if possible else 0):
        seen.append(row)
        for _, again in possible:
            again.advance(row)
        whole = (mark for mark, again in possible if mark.opening == again.opening)
        found = next((mark for mark in whole if min(mark.rows, OPENING) == len(seen)), found)
        possible = [pair for pair in possible if _may_go_on_alike(*pair)]
        if not possible:
            break
    return found, chain(seen, rows)


def _may_go_on_alike(mark: Bookmark, again: Bookmark) -> bool:
    return mark.rows > again.rows and all(one == other for one, other in zip(mark.first, again.first))
