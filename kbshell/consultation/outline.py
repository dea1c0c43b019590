"""An explanation as an outline: lines at depths, which draw as a tree and serialise as a flat list."""

from collections.abc import Iterator
from typing import Any, NamedTuple

MARKS = {"holds": "✓ ", "partly": "~ ", "fails": "✗ ", "open": "? "}


class Line(NamedTuple):
    depth: int
    text: str
    remark: str = ""
    status: str = ""  # one of the MARKS for a test; "for" or "against" for a rule; or "heading"
    effect: str = ""  # what a rule added, such as "×4"
    facts: dict[str, Any] = {}  # noqa: RUF012 (never changed) the same as figures, for programs


class Explanation:
    """Prints as a tree. `to_json` gives its lines with their figures."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines

    def __str__(self) -> str:
        return "\n".join(
            branch
            + MARKS.get(line.status, "")
            + "  ".join(filter(None, (line.effect, line.text, line.remark)))
            for branch, line in self.branches()
        )

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from kbshell.pages.rendering import render

        return render("explanation.html", explanation=self)

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {
                "depth": line.depth,
                "text": line.text,
                "remark": line.remark,
                "status": line.status,
                **line.facts,
            }
            for line in self.lines
        ]

    def branches(self) -> Iterator[tuple[str, Line]]:
        """Each line with the strokes that tie it into the tree."""
        drawn: list[str] = []
        followed: list[bool] = []  # going upward: whether a later sibling was seen at each depth
        for line in reversed(self.lines):
            followed = (followed + [False] * line.depth)[: line.depth]
            trunk = "".join("│  " if more else "   " for more in followed[:-1])
            drawn.append(trunk + ("├─ " if followed[-1] else "└─ ") if line.depth else "")
            followed[-1:] = [True] * bool(line.depth)
        return zip(reversed(drawn), self.lines)
