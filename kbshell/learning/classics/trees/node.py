"""The nodes of a tree, and the tree as rules and as a drawing."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy.special import betaincinv

from kbshell.consultation.outline import Explanation, Line
from kbshell.data.table import Floats
from kbshell.language import format_name, format_value
from kbshell.learning.classics.trees.splitting import TreeSplit
from kbshell.learning.parts.encoding import Schema, padded
from kbshell.learning.parts.selectors import Complex, Selector, evidence_rule, smoothed, spelt
from kbshell.model import Rule

CONFIDENCE = 0.25  # C4.5's: a leaf's true error rate exceeds its estimate with this probability
MAX_DRAWN = 40  # lines


@dataclass(eq=False)
class Node:
    rows: list[int]  # the examples that reach it
    counts: Floats  # of their classes
    split: TreeSplit | None = None
    children: dict[int, "Node"] = field(default_factory=dict)
    examined: int = 0  # how many rows it had when its split was last chosen
    errors: float = 0.0  # to be expected of it, pruned
    pruned: bool = False  # it answers as a leaf, but keeps its subtree for later examples

    def prune(self) -> None:
        """Answer as a leaf unless the children are expected to err less (Quinlan, 1993)."""
        size, right = float(self.counts.sum()), float(self.counts.max())
        as_leaf = size * float(betaincinv(size - right + 1, right, 1 - CONFIDENCE)) if right else 0.0
        as_tree = sum(child.errors for child in self.children.values()) if self.children else as_leaf
        self.errors, self.pruned = min(as_leaf, as_tree), as_leaf <= as_tree + 0.1

    def branches(self) -> list[tuple[Selector, "Node"]]:
        """The children that take part in answers, each after its test."""
        if self.split is None or self.pruned:
            return []
        keys = sorted(self.children, key=lambda key: (key < 0, key))
        return [(self.split.selector(key), self.children[key]) for key in keys]

    def beliefs(self, above: Floats) -> Floats:
        """Its class shares, drawn a little toward the beliefs of its parent."""
        return smoothed(padded(self.counts, above.shape), above)


def rules_of(node: Node, schema: Schema, above: Floats, path: Complex = ()) -> Iterator[Rule]:
    """A rule for each node, which takes its parent's beliefs to its own.

    So a case with a value that has no branch gets the beliefs of the last node that it reaches.
    """
    beliefs = node.beliefs(above)
    yield from evidence_rule(path, np.log(beliefs / above), schema, node.counts.sum() if path else None)
    for selector, child in node.branches():
        yield from rules_of(child, schema, beliefs, (*path, selector))


def drawing(root: Node, schema: Schema) -> str:
    """As many levels of the tree as fit a page."""
    levels, lines, level = 0, 1, [root]
    while (level := [child for node in level for _, child in node.branches()]) and (
        lines := lines + len(level)
    ) <= MAX_DRAWN:
        levels += 1
    return str(Explanation([*_lines(root, schema, format_name(schema.target), 0, levels)]))


def _lines(node: Node, schema: Schema, heading: str, depth: int, levels: int) -> Iterator[Line]:
    branches = node.branches()
    verdict = format_value(schema.classes[int(node.counts.argmax())])
    more = " …" if branches and not levels else ""
    yield Line(depth, f"{heading}: {verdict} ({node.counts.max():,.0f} of {node.counts.sum():,.0f}){more}")
    for selector, child in branches if levels else ():
        yield from _lines(child, schema, spelt((selector,), schema), depth + 1, levels - 1)
