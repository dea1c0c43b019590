"""What an importer gives: the text of a base, and a list of what is left behind."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from kbshell.errors import counted, harmless
from kbshell.exchange.xml import Element
from kbshell.language import format_statement
from kbshell.language.printer import WIDTH
from kbshell.model import Comment, Statement


class Omission(NamedTuple):
    """Something that is not carried over, or not exactly."""

    message: str
    lines: tuple[int, ...]

    def __str__(self) -> str:
        others = f" and {counted(len(self.lines) - 1, 'more', 'more')}" if len(self.lines) > 1 else ""
        return f"Line {self.lines[0]}{others}: {self.message}"


class Translation(NamedTuple):
    """The text of a .kb file, and what it lacks."""

    text: str
    omissions: Sequence[Omission] = ()


class Omissions:
    def __init__(self) -> None:
        self._lines: dict[str, dict[int, None]] = {}

    def omit(self, element: Element, message: str) -> None:
        self._lines.setdefault(" ".join(message.split()), {})[element.source.locate().line] = None

    def translation(self, blocks: Iterable[Sequence[Statement]], format_: str) -> Translation:
        """Some blocks of statements as text, closed by a list of the omissions."""
        found = (Omission(message, tuple(sorted(lines))) for message, lines in self._lines.items())
        omissions = sorted(found, key=lambda each: each.lines)
        closing = comments(f"Not carried over from the {format_} file:", *(f"- {each}" for each in omissions))
        blocks = [*blocks, [*closing] if omissions else []]
        return Translation("\n".join("".join(_lines(block)) for block in blocks if block), omissions)


def comments(*texts: str) -> Iterator[Comment]:
    return (Comment(f"# {harmless(line).strip()}") for text in texts for line in text.splitlines())


def _lines(statements: Sequence[Statement]) -> Iterator[str]:
    for statement in statements:
        if isinstance(statement, Comment):
            lines = textwrap.wrap(statement.text, WIDTH, subsequent_indent="#   ", break_on_hyphens=False)
        else:
            lines = [format_statement(statement)]
        yield from (f"{line}\n" for line in lines)
