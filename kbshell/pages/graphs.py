"""A graph of labelled boxes, and its three notations."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from kbshell.pages.shapes import Arrow, Box


class Look(NamedTuple):
    """Boxes are opaque and strokes of middle brightness, so a picture suits light and dark pages."""

    fill: str
    stroke: str
    ink: str = "#1c2430"


LOOKS = {
    "input": Look("#e3eefb", "#6b9bd8"),
    "name": Look("#efe8fb", "#9a80d4"),
    "goal": Look("#3d4db7", "#7f8ce0", "#ffffff"),
    "rule": Look("#fbfbfc", "#8b95a3"),
    "holds": Look("#e0f3ea", "#35a077"),
    "partly": Look("#fdf4dc", "#c9a227"),
    "fails": Look("#fce8e2", "#dd6b4d"),
    "open": Look("#eef0f3", "#8b95a3"),
}
STROKES = {"": "#8b95a3", "for": "#35a077", "against": "#dd6b4d"}


@dataclass
class Graph:
    """A notebook shows it as a picture."""

    title: str
    nodes: list[Box] = field(default_factory=list)
    edges: list[Arrow] = field(default_factory=list)

    def add(self, node: Box) -> int:
        self.nodes.append(node)
        return len(self.nodes) - 1

    def to_svg(self) -> str:
        from kbshell.pages.layout import lay_out
        from kbshell.pages.rendering import render

        return render(
            "graph.html",
            title=self.title,
            drawing=lay_out(self.nodes, self.edges),
            looks=LOOKS,
            strokes=STROKES,
        )

    _repr_svg_ = to_svg

    def to_dot(self) -> str:
        lines = ["digraph {", "rankdir=LR", 'node [shape=box, style="rounded,filled", fontname=Helvetica]']
        for index, node in enumerate(self.nodes):
            label = "\\n".join(map(_for_dot, node.lines + node.details))
            colours = 'fillcolor="{}", color="{}", fontcolor="{}"'.format(*LOOKS[node.kind])
            lines.append(f'n{index} [label="{label}", {colours}]')
        for source, target, sense in self.edges:
            dashes = ", style=dashed" * (sense == "against")
            lines.append(f'n{source} -> n{target} [color="{STROKES[sense]}"{dashes}]')
        return "\n  ".join(lines) + "\n}\n"

    def to_mermaid(self) -> str:
        lines = ["flowchart LR"]
        for index, node in enumerate(self.nodes):
            label = "<br>".join(map(_for_mermaid, node.lines + node.details))
            lines.append(f'n{index}("{label or " "}"):::{node.kind}_')
        for source, target, sense in self.edges:
            lines.append(f"n{source} {'-.->' if sense == 'against' else '-->'} n{target}")
        for kind in dict.fromkeys(node.kind for node in self.nodes):
            lines.append("classDef {}_ fill:{},stroke:{},color:{}".format(kind, *LOOKS[kind]))
        return "\n  ".join(lines) + "\n"


def _for_dot(text: str) -> str:
    """Graphviz reads both backslash escapes and HTML entities in a label."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def _for_mermaid(text: str) -> str:
    """Mermaid reads HTML, Markdown and directives in a label, so punctuation goes as character codes."""
    return re.sub(r"[^\w ,=?\x80-\U0010ffff]|_", lambda found: f"#{ord(found[0])};", text)
