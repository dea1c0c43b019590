"""Converts between offsets in a text and the protocol's lines and columns."""

from bisect import bisect_right
from pathlib import Path

from lsprotocol.types import Position, Range
from pygls.uris import from_fs_path

from kbshell.errors import Location
from kbshell.model.source import SourceFile

# For each encoding that a client may count columns in: Python's codec, and the bytes in one unit.
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Positions:
    """Lines end only at CR, LF and CRLF. pygls's own conversion also ends them at form feeds and the like."""

    def __init__(self, encoding: str = "utf-16") -> None:
        self._codec, self._unit = _CODECS[encoding]

    def width(self, text: str) -> int:
        """How many of the client's units a text takes."""
        return len(text) if text.isascii() else len(text.encode(self._codec, "surrogatepass")) // self._unit

    def line_and_column(self, file: SourceFile, offset: int) -> tuple[int, int]:
        line = min(max(bisect_right(file.line_starts, offset), 1), len(file.line_starts) - 1) - 1
        return line, self.width(file.text[file.line_starts[line] : offset])

    def range(self, file: SourceFile, start: int, end: int) -> Range:
        return Range(Position(*self.line_and_column(file, start)), Position(*self.line_and_column(file, end)))

    def offset(self, file: SourceFile, position: Position) -> int:
        """A position past the end of its line, or of the text, means that end."""
        if position.line >= len(file.line_starts) - 1:
            return len(file.text)
        start, following = file.line_starts[position.line : position.line + 2]
        line = file.text[start:following].rstrip("\r\n")
        columns = range(1, len(line) + 1)
        return start + bisect_right(columns, position.character, key=lambda end: self.width(line[:end]))


def span_of(location: Location, file: SourceFile) -> tuple[int, int]:
    """The offsets of a location in the file that it is in."""
    start = file.line_starts[min(location.line, len(file.line_starts)) - 1] + location.column - 1
    return min(start, len(file.text)), min(start + location.width, len(file.text))


def uri_of(path: Path) -> str:
    return from_fs_path(str(path.absolute())) or path.absolute().as_uri()
