"""Trees that learn example by example: ID4 (Schlimmer and Fisher, 1986) and ID5R (Utgoff, 1989).

1. Pass the example down the tree.
2. At each node on its way, find the best split with the new example counted.
3. Where that is not the node's split, ID4 discards the subtree and grows a new one. ID5R pulls the
   better split up by transposing the subtree, and checks each node that this changed.
"""

from copy import deepcopy
from dataclasses import dataclass, replace

from kbshell.data.table import Floats
from kbshell.learning.classics.trees.id3 import ID3, Tree
from kbshell.learning.classics.trees.node import Node
from kbshell.learning.classics.trees.splitting import TreeSplit
from kbshell.learning.incremental import CodedOnlineModel
from kbshell.learning.learner import Examples
from kbshell.learning.parts.encoding import Schema, padded
from kbshell.learning.parts.selectors import Complex
from kbshell.model import Theory
from kbshell.progress import Monitor

# Step 2 is taken after each of the first examples. From then on a node waits until it has grown by a
# share, much as in ITI's lazy mode (Utgoff, Berkman and Clouse, 1997), and the model catches up.
EAGER_EXAMPLES = 200
PATIENCE = 0.5


@dataclass(frozen=True)
class ID4(ID3):
    def start(self, header: Examples) -> "GrowingTree":
        return RegrownTree(Schema.of(header), self)

    def fit(self, examples: Examples, monitor: Monitor) -> Theory:
        tree = self.start(examples)
        tree.learn_all(examples, monitor)
        tree.revise(tree.root, (), monitor)
        return tree.theory()


@dataclass(frozen=True)
class ID5R(ID4):
    def start(self, header: Examples) -> "GrowingTree":
        return TransposedTree(Schema.of(header), self)


@dataclass(eq=False)
class GrowingTree(Tree, CodedOnlineModel):
    interruptible = False  # it stops between examples, so that it can resume

    def learn_row(self, row: Floats, label: int, monitor: Monitor) -> None:
        self.sample.append(row, label)
        if monitor.tracing:
            monitor.trace(f"Example {len(self.sample)} is {self.schema.classes[label]}.")
        way = self._pass_down(row, label)
        patience = PATIENCE if len(self.sample) > EAGER_EXAMPLES else 0
        for node, path in way:
            if len(node.rows) > node.examined * (1 + patience):
                self.revise(node, path, monitor)
                break
        for node, _ in reversed(way if self.settings.prune else ()):
            node.prune()

    def _pass_down(self, row: Floats, label: int) -> list[tuple[Node, Complex]]:
        node = self.root
        way: list[tuple[Node, Complex]] = [(node, ())]
        while True:
            node.rows.append(len(self.sample) - 1)
            node.counts = padded(node.counts, (len(self.schema.classes),))
            node.counts[label] += 1
            if node.split is None:
                return way
            key = node.split.branch(row[node.split.attribute])
            path = (*way[-1][1], node.split.selector(key))
            node = node.children.get(key) or node.children.setdefault(key, self.leaf([]))
            way.append((node, path))

    def row_beliefs(self, row: Floats) -> Floats:
        node, beliefs = self.root, self.root.beliefs(self.schema.even)
        while node.split and not node.pruned:
            if (key := node.split.branch(row[node.split.attribute])) not in node.children:
                break
            node = node.children[key]
            beliefs = node.beliefs(beliefs)
        return beliefs

    def model(self) -> Theory:
        caught_up = replace(self, root=deepcopy(self.root))
        caught_up.revise(caught_up.root, (), Monitor())
        return caught_up.theory()


class RegrownTree(GrowingTree):
    def install(self, node: Node, split: TreeSplit, monitor: Monitor) -> None:
        """ID4 watches attributes alone, so a node keeps its threshold while its attribute is the best."""
        if node.split and node.split.attribute == split.attribute:
            return
        if node.split:
            monitor.trace(f"  Discard the subtree on {self.schema.attributes[node.split.attribute].name}.")
        super().install(node, split, monitor)


class TransposedTree(GrowingTree):
    def install(self, node: Node, split: TreeSplit, monitor: Monitor) -> None:
        action = "Pull up" if node.split else "Branch on"
        monitor.trace(f"  {action} {self.schema.attributes[split.attribute].name}.")
        node.split, node.children = split, self._pulled_up(node, split)

    def _pulled_up(self, node: Node, split: TreeSplit) -> dict[int, Node]:
        """The children that a node has once `split` stands at its top, made of its present subtrees."""
        if node.split == split:
            return node.children
        parts = self.parts(node.rows, split)
        if len(parts) == 1:
            return dict.fromkeys(parts, node)
        children = {key: self.leaf(rows) for key, rows in parts.items()}
        for old_key, old_child in node.children.items():
            for key, subtree in self._pulled_up(old_child, split).items():
                children[key].split = node.split
                children[key].children[old_key] = subtree
        return {key: _without_idle_split(child) for key, child in children.items()}


def _without_idle_split(node: Node) -> Node:
    return next(iter(node.children.values())) if len(node.children) == 1 else node
