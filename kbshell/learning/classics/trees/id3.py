"""Top-down induction of decision trees (Quinlan, 1986).

1. Choose the best attribute as the root of a subtree.
2. Part the examples by its values, with a node for each part.
3. Repeat for each node whose examples are not all of one class.
"""

from dataclasses import dataclass, field

import numpy as np

from kbshell.errors import counted
from kbshell.learning.classics.trees.node import Node, drawing, rules_of
from kbshell.learning.classics.trees.splitting import Criterion, Ranking, TreeSplit
from kbshell.learning.learner import Examples
from kbshell.learning.parts.encoding import Sample, Schema
from kbshell.learning.parts.limits import check_ranges
from kbshell.learning.parts.selectors import Complex, spelt, written
from kbshell.model import Theory
from kbshell.progress import Monitor


@dataclass(frozen=True)
class ID3:
    criterion: Criterion = "gain"
    prune: bool = True  # without it, the tree grows until it fits every example
    max_depth: int = 40
    binary: bool = False  # whether to branch on one value against the rest, as CART does

    def __post_init__(self) -> None:
        check_ranges(self, max_depth=(0, 200))

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        schema = Schema.of(examples)
        tree = Tree(schema, self, Sample.of(examples, schema))
        tree.root = tree.leaf(list(range(len(examples))))
        tree.revise(tree.root, (), monitor)
        return tree.theory()


@dataclass(eq=False)
class Tree:
    schema: Schema
    settings: ID3
    sample: Sample = field(default_factory=Sample)
    root: Node = field(default_factory=lambda: Node([], np.zeros(0)))

    interruptible = True

    def revise(self, node: Node, path: Complex, monitor: Monitor) -> None:
        """Give a node and all below it the best split for the examples that they have now."""
        self.examine(node, path, monitor)
        for key, child in node.children.items():
            assert node.split
            self.revise(child, (*path, node.split.selector(key)), monitor)
        if self.settings.prune:
            node.prune()

    def examine(self, node: Node, path: Complex, monitor: Monitor) -> None:
        if len(path) >= self.settings.max_depth:
            node.split, node.children, node.examined = None, {}, 0
        if len(path) >= self.settings.max_depth or node.examined == len(node.rows):
            return
        node.examined = len(node.rows)
        if np.count_nonzero(node.counts) < 2:
            node.split, node.children = None, {}
            return
        if path and self.interruptible and monitor.should_stop():
            return
        least = 2 if self.settings.prune else 1
        sample = self.sample.take(np.array(node.rows))
        ranking = Ranking(sample, self.schema, self.settings.criterion, least, self.settings.binary)
        if (split := ranking.best()) == node.split:
            return
        if monitor.tracing and split:
            place = spelt(path, self.schema) if path else "the root"
            size = counted(len(node.rows), "example")
            monitor.trace(f"At {place} ({size}), {self.settings.criterion} of {ranking}.")
        if split is None:
            node.split, node.children = None, {}
        else:
            self.install(node, split, monitor)

    def install(self, node: Node, split: TreeSplit, monitor: Monitor) -> None:
        node.split, node.children = split, self.leaves(node.rows, split)
        monitor.trace(f"  Branch on {self.schema.attributes[split.attribute].name}.")

    def leaves(self, rows: list[int], split: TreeSplit) -> dict[int, Node]:
        return {key: self.leaf(part) for key, part in self.parts(rows, split).items()}

    def parts(self, rows: list[int], split: TreeSplit) -> dict[int, list[int]]:
        parts: dict[int, list[int]] = {}
        for row, cell in zip(rows, self.sample.cells[rows, split.attribute].tolist()):
            parts.setdefault(split.branch(cell), []).append(row)
        return parts

    def leaf(self, rows: list[int]) -> Node:
        return Node(rows, self.sample.class_counts(len(self.schema.classes), np.array(rows, int)))

    def theory(self) -> Theory:
        title = f"A decision tree, as {type(self.settings).__name__} learned it. Each rule is a node."
        rules = list(rules_of(self.root, self.schema, self.schema.even))
        return written(rules, self.schema, f"{title}\n{drawing(self.root, self.schema)}")
