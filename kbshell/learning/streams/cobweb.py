"""COBWEB (Fisher, 1987): a hierarchy of concepts, formed without labels. Numbers count as in CLASSIT.

From the root down, count the example in a concept, then do whichever gives its children the highest
category utility:

1. Put the example in the best child, and go on there.
2. Make it a new child.
3. Merge the two best children, and go on there.
4. Split the best child into its own, and choose again.

Labels take no part in that. They are only tallied, so that a concept can name its commonest class.
"""

import math
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from kbshell.data.table import Floats
from kbshell.errors import KbshellError, option
from kbshell.learning.incremental import CodedOnlineModel
from kbshell.learning.learner import Examples
from kbshell.learning.parts.encoding import CodedPredictor, Schema, padded
from kbshell.learning.parts.limits import POSITIVE, check_ranges
from kbshell.learning.parts.selectors import smoothed
from kbshell.progress import Monitor

MOST_ROWS = 20_000  # of a table; a stream has no limit
MOST_VALUES = 100  # of one attribute
DIGITS = frozenset(range(10))  # numbers count as categories for as long as they are all among these
SUMS = (-1, -2, -3)  # the keys of a number's count, sum and sum of squares


@dataclass(frozen=True)
class Cobweb:
    max_depth: int = 6
    acuity: float = 0.25  # the least deviation that counts, as a share of the whole column's
    shuffle: bool = True  # a table's rows, since a sorted order misleads it
    seed: int = 0

    def __post_init__(self) -> None:
        check_ranges(self, max_depth=(1, 100), acuity=POSITIVE)

    def start(self, header: Examples) -> "Sorter":
        return Sorter(Schema.of(header), self)

    def fit(self, examples: Examples, monitor: Monitor) -> "Hierarchy":
        if len(examples) > MOST_ROWS:
            raise KbshellError(
                f"COBWEB takes at most {MOST_ROWS:,} rows at once, not {len(examples):,}. "
                f"Take a sample, or use `stream` with {option('method', 'cobweb')}."
            )
        sorter = self.start(examples)
        order = np.random.default_rng(self.seed).permutation(len(examples))
        sorter.learn_all(examples.take(order) if self.shuffle else examples, monitor)
        return sorter.model()


@dataclass(eq=False)
class Concept:
    tallies: Floats  # its size, then one for each of the hierarchy's slots
    labels: Floats
    children: list["Concept"] = field(default_factory=list)

    def absorb(self, other: "Concept") -> None:
        self.tallies = _added(self.tallies, other.tallies)
        self.labels = _added(self.labels, other.labels)


def _added(first: Floats, second: Floats) -> Floats:
    shape = (max(len(first), len(second)),)
    return padded(first, shape) + padded(second, shape)


@dataclass(eq=False)
class Hierarchy(CodedPredictor):
    settings: Cobweb
    root: Concept = field(default_factory=lambda: Concept(np.zeros(1), np.zeros(0)))
    slots: dict[tuple[int, int], int] = field(default_factory=dict)  # by attribute, and a code or one of SUMS
    origins: dict[int, float] = field(default_factory=dict)  # each number's first value keeps its sums small
    measured: list[int] = field(default_factory=list)  # the numeric attributes that are more than codes

    def __post_init__(self) -> None:
        counted = (
            slot for (place, key), slot in self.slots.items() if key >= 0 and place not in self.measured
        )
        self._values = np.array([*counted], int)
        self.sums = np.array([[self.slots[place, key] for place in self.measured] for key in SUMS], int)

    def tallies_of(self, row: Floats) -> Floats:
        tallies = np.zeros(len(self.slots) + 1)
        for place, cell in enumerate(row.tolist()):
            if cell == cell and place in self.origins:
                slot, number = self.slots[place, SUMS[0]], cell - self.origins[place]
                tallies[slot : slot + 3] = 1, number, number * number
            if cell >= 0:
                tallies[self.slots.get((place, cell), 0)] = 1
        tallies[0] = 1
        return tallies

    def stacked(self, concepts: list[Concept]) -> Floats:
        return np.array([padded(each.tallies, (len(self.slots) + 1,)) for each in concepts])

    def deviations(self, tallies: Floats) -> Floats:
        count, total, squares = tallies[:, self.sums].transpose(1, 0, 2)
        count = np.maximum(count, 1)
        return np.asarray(np.sqrt(np.maximum(squares / count - (total / count) ** 2, 0)))

    def guesses(self, tallies: Floats) -> Floats:
        """For each concept, its size times how many of a member's values one may expect to guess."""
        guesses = (tallies[:, self._values] ** 2).sum(axis=1) / tallies[:, 0]
        if self.measured:
            deviations = self.deviations(np.vstack([self.stacked([self.root]), tallies]))
            relative = np.maximum(deviations[1:] / (deviations[0] + 1e-300), self.settings.acuity)
            guesses += (tallies[:, self.sums[0]] / relative).sum(axis=1) / (2 * math.sqrt(math.pi))
        return np.asarray(guesses)

    def hosting(self, children: list[Concept], example: Floats) -> tuple[Floats, Floats]:
        """The guesses of each child, and what it would gain by taking the example."""
        tallies = self.stacked(children)
        before, after = self.guesses(np.vstack([tallies, tallies + example])).reshape(2, -1)
        return before, (after - before).round(9)

    def path(self, row: Floats, levels: float = math.inf) -> list[int]:
        """The place of the child that a row is sorted into, at each level from the root down."""
        concept, example, places = self.root, self.tallies_of(row), list[int]()
        while concept.children and len(places) < levels:
            places.append(int(self.hosting(concept.children, example)[1].argmax()))
            concept = concept.children[places[-1]]
        return places

    def row_beliefs(self, row: Floats) -> Floats:
        beliefs = self.schema.even
        for concept in accumulate(self.path(row), lambda above, at: above.children[at], initial=self.root):
            beliefs = smoothed(padded(concept.labels, beliefs.shape), beliefs)
        return beliefs

    def cell_beliefs(self, cells: Floats) -> Floats:
        return np.array([*map(self.row_beliefs, cells)]).reshape(len(cells), len(self.classes))


@dataclass(eq=False)
class Sorter(Hierarchy, CodedOnlineModel):
    def learn_row(self, row: Floats, label: int, monitor: Monitor) -> None:
        self._make_slots(row)
        example = Concept(self.tallies_of(row), np.eye(label + 1)[label])
        monitor.trace(f"Example {self.root.tallies[0] + 1:.0f}:")
        concept: Concept | None = self.root
        for depth in range(self.settings.max_depth + 1):
            if concept is None:
                return
            if depth == self.settings.max_depth:
                concept.children = []  # a merge has pushed them too deep
            elif not concept.children and not self._is_all(concept, example):
                concept.children = [Concept(concept.tallies, concept.labels)]
            concept.absorb(example)
            concept = self._host(concept, example, monitor) if concept.children else None

    def _make_slots(self, row: Floats) -> None:
        known = len(self.slots), len(self.measured)
        for place, (cell, attribute) in enumerate(zip(row.tolist(), self.schema.attributes)):
            if math.isnan(cell) or place in self.measured:
                continue
            if attribute.codes is None and place not in self.origins:
                self.origins[place] = cell
                self.slots |= {(place, key): len(self.slots) + at for at, key in enumerate(SUMS, 1)}
            if attribute.codes is None and cell not in DIGITS:
                self.measured.append(place)
            elif cell < MOST_VALUES:
                self.slots.setdefault((place, int(cell)), len(self.slots) + 1)
        if known != (len(self.slots), len(self.measured)):
            self.__post_init__()

    def _is_all(self, leaf: Concept, example: Concept) -> bool:
        """Whether a leaf holds nothing but copies of the example."""
        return bool(np.allclose(self.stacked([leaf])[0], leaf.tallies[0] * example.tallies))

    def _host(self, concept: Concept, example: Concept, monitor: Monitor) -> Concept | None:
        """Choose among the four operators, and give the child in which the example goes on."""
        while True:
            children = concept.children
            utilities, best = self._utilities(concept, example)
            choice = max(utilities, key=lambda name: round(utilities[name], 9))
            if monitor.tracing:
                options = ", ".join(f"{name} {utility:.3f}" for name, utility in utilities.items())
                monitor.trace(f"  In a concept of {concept.tallies[0]:.0f}: {options}; so {choice}.")
            if choice == "place":
                return best[0]
            if choice == "create":
                children.append(example)
                return None
            if choice == "merge":
                merged = Concept(best[0].tallies, best[0].labels, best)
                merged.absorb(best[1])
                concept.children = [*(each for each in children if each not in best), merged]
                return merged
            concept.children = [*(each for each in children if each is not best[0]), *best[0].children]

    def _utilities(self, concept: Concept, example: Concept) -> tuple[dict[str, float], list[Concept]]:
        """The category utility of each operator, and the two best children."""
        children, count = concept.children, len(concept.children)
        guesses, gains = self.hosting(children, example.tallies)
        ranked = np.argsort(-gains, kind="stable")[:2]
        best = [children[at] for at in ranked]
        united = self.stacked(best).sum(axis=0) + example.tallies
        whole, alone, merged = self.guesses(np.vstack([self.stacked([concept, example]), united]))
        gain = guesses.sum() - whole
        options = {"place": (gain + gains.max()) / count, "create": (gain + alone) / (count + 1)}
        if count > 2:
            options["merge"] = (gain - guesses[ranked].sum() + merged) / (count - 1)
        if below := best[0].children:
            parts, part_gains = self.hosting(below, example.tallies)
            hosted = max([part_gains.max(), *gains[ranked[1:]]])
            options["split"] = (gain - guesses[ranked[0]] + parts.sum() + hosted) / (count - 1 + len(below))
        if count == 1:  # a leaf that has just become a parent
            del options["place"]
        return {name: float(value / concept.tallies[0]) for name, value in options.items()}, best

    def model(self) -> Hierarchy:
        return Hierarchy(
            *deepcopy((self.schema, self.settings, self.root, self.slots, self.origins, self.measured))
        )
