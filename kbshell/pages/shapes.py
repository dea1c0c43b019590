"""The nodes and edges that a graph is made of."""

from textwrap import wrap
from typing import NamedTuple

from kbshell.errors import harmless

LINE_LENGTH, MOST_LINES = 34, 5


class Box(NamedTuple):
    kind: str  # one of graphs.LOOKS
    label: str
    detail: str = ""
    tip: str = ""  # what a pointer shows, where that is more than the label

    @property
    def lines(self) -> list[str]:
        return _wrapped(self.label)

    @property
    def details(self) -> list[str]:
        return _wrapped(self.detail)


def _wrapped(text: str) -> list[str]:
    return wrap(harmless(text), LINE_LENGTH, max_lines=MOST_LINES, placeholder=" …", break_on_hyphens=False)


class Arrow(NamedTuple):
    """From evidence to what it bears on, as indices of nodes."""

    source: int
    target: int
    sense: str = ""  # "for", "against" or empty
