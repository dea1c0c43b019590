"""All that kbshell prints. Users' text passes through here as text: no control character, no markup."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import environ
from shutil import get_terminal_size
from typing import Any, NamedTuple, TextIO

import click

from kbshell.errors import harmless
from kbshell.progress import Monitor

STYLES: dict[str, dict[str, Any]] = {
    "heading": {"bold": True},
    "dim": {"dim": True},
    "good": {"fg": "green"},
    "bad": {"fg": "red"},
    "warning": {"fg": "yellow"},
    "accent": {"fg": "cyan"},
}
_ASCII = str.maketrans({
    "✓": "+", "✗": "-", "│": "|", "├": "|", "└": "`", "─": "-", "█": "#", "░": ".", "×": "x", "÷": "/",
    "→": "->", "–": "-", "…": "...", "²": "2", "χ": "chi", "±": "+-",
})  # fmt: skip


class Styled(NamedTuple):
    """Text in one of STYLES."""

    text: object
    style: str = ""


def first_lines(lines: Sequence[str], most: int) -> list[Styled]:
    """The start of a list, and how much is left out."""
    rest = [Styled(f"… and {len(lines) - most:,} more", "dim")] if len(lines) > most else []
    return [*map(Styled, lines[:most]), *rest]


def trailing(remark: str) -> Styled:
    """A dim remark at the end of a line, such as a rule's place, or nothing."""
    return Styled(f"  {remark}".rstrip(), "dim")


class Screen:
    """Results go to standard output; messages and progress to standard error."""

    def __init__(self) -> None:
        self.aside = False  # while set, `say` goes to standard error too, to keep the output pure JSON

    def say(self, *parts: object) -> None:
        """A line of the result, from plain and `Styled` parts."""
        self._write(sys.stderr if self.aside else sys.stdout, parts)

    def paragraph(self, text: object, *after: object, indent: int = 0) -> None:
        """Indented text, which at a terminal is broken between words."""
        text, style = text if isinstance(text, Styled) else Styled(text)
        lines = str(text).splitlines() or [""]
        if (sys.stderr if self.aside else sys.stdout).isatty():
            from textwrap import wrap

            width = max(20, get_terminal_size().columns - indent - 1)
            lines = [part for line in lines for part in wrap(line, width, subsequent_indent="  ") or [""]]
        self.say(Styled("\n".join(" " * indent + line for line in lines), style), *after)

    def note(self, *parts: object) -> None:
        """A message about the work."""
        self._write(sys.stderr, parts)

    def warn(self, message: object) -> None:
        self.note(Styled("warning: ", "warning"), message)

    def error(self, message: object) -> None:
        self.note(Styled("error: ", "bad"), message)

    def json(self, data: Any) -> None:
        """A result for programs. Dates become text, and numbers that are not finite become null."""
        sys.stdout.write(to_json(data) + "\n")

    def document(self, text: str) -> None:
        """The text of a file: exactly as it is, unless a terminal would obey what is in it."""
        if sys.stdout.isatty():
            self.say(text.removesuffix("\n"))
        else:
            sys.stdout.flush()
            sys.stdout.buffer.write(text.encode())

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[object]], align: str = "") -> None:
        """A table of plain or `Styled` cells. `align` has an `l`, the default, or an `r` for each column."""
        from rich import box
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        stream = sys.stderr if self.aside else sys.stdout
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(headers))
        for header, side in zip(headers, align.ljust(len(headers), "l")):
            table.add_column(
                Text(harmless(header)), justify="right" if side == "r" else "left", overflow="fold"
            )
        for row in rows:
            table.add_row(*(Text.from_ansi(self._paint(stream, [cell])) for cell in row))
        console = Console(file=stream, width=None if stream.isatty() else 10_000)
        with console.capture() as captured:
            console.print(table)
        stream.write("".join(line.rstrip() + "\n" for line in captured.get().splitlines()))

    @contextmanager
    def monitor(
        self, time_limit: float | None = None, trace: bool = False, partial: bool = True
    ) -> Iterator[Monitor]:
        """Watch long work. If it can give a `partial` result, a first Ctrl-C only asks it to stop."""
        from kbshell.shell.watching import Watcher

        with Watcher(self._remark, time_limit, trace, partial) as watcher:
            yield watcher

    def _remark(self, text: str, style: str) -> None:
        self.note(Styled(text, style))

    def _write(self, stream: TextIO, parts: Sequence[object]) -> None:
        if stream is sys.stderr:
            sys.stdout.flush()
        stream.write(self._paint(stream, parts) + "\n")

    def _paint(self, stream: TextIO, parts: Sequence[object]) -> str:
        coloured = stream.isatty() and not environ.get("NO_COLOR") and environ.get("TERM") != "dumb"
        pieces = [part if isinstance(part, Styled) else Styled(part) for part in parts]
        text = "".join(
            click.style(harmless(text), **STYLES[style]) if coloured and style else harmless(text)
            for text, style in pieces
        )
        return text if (stream.encoding or "utf").lower().startswith("utf") else text.translate(_ASCII)


def to_json(data: Any) -> str:
    import json

    from kbshell.consultation.results import json_ready

    return json.dumps(json_ready(data), indent=2)
