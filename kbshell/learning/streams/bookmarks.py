"""Knows a source again by its rows, so that a log that has grown is taken up where it was left."""

import zlib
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


@dataclass
class Bookmark(Plain):
    """How far a source was read, with checksums of enough of it to know it again."""

    source: str = ""
    rows: int = 0
    opening: int = 0  # of its first rows together
    last: int = 0  # of the last row read
    first: list[int] = field(default_factory=list)  # of each first row, to tell a live pipe apart at once

    def __post_init__(self) -> None:
        self._latest: Row | None = None  # its checksum is worked out only when it is needed

    @property
    def last_checksum(self) -> int:
        return self.last if self._latest is None else checksum(self._latest)

    def to_data(self) -> dict[str, Any]:
        return super().to_data() | {"last": self.last_checksum}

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
        self.rows, self._latest = self.rows + 1, row
        if self.rows <= OPENING:
            self.opening = checksum(row, self.opening)
            self.first.append(checksum(row))


def checksum(row: Row, before: int = 0) -> int:
    return zlib.crc32(" ".join(map(value_key, row.values())).encode(errors="replace"), before)


def recognised(
    rows: Iterable[Row], source: str, marks: Sequence[Bookmark]
) -> tuple[Bookmark | None, Iterator[Row]]:
    """The bookmark that was left in a source with these opening rows, if any, and all the rows again."""
    rows, seen, again, found = iter(rows), [], Bookmark(), None
    possible = [mark for mark in marks if mark.is_convincing(source)]
    for row in islice(rows, OPENING if possible else 0):
        seen.append(row)
        again.advance(row)
        whole = (mark for mark in possible if min(mark.rows, OPENING) == again.rows)
        found = next((mark for mark in whole if mark.opening == again.opening), found)
        possible = [mark for mark in possible if mark.rows > again.rows and _may_open_with(mark, again)]
        if not possible:
            break
    return found, chain(seen, rows)


def _may_open_with(mark: Bookmark, again: Bookmark) -> bool:
    return all(one == other for one, other in zip(mark.first, again.first))
