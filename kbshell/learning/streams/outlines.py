"""A hierarchy of concepts as people read it: sizes, commonest classes, and what sets each concept apart."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from kbshell.consultation.outline import Explanation, Line
from kbshell.errors import counted
from kbshell.language import format_name, format_value
from kbshell.learning.dates import DatedPredictor
from kbshell.learning.streams.cobweb import Concept, Hierarchy
from kbshell.model import Value, as_date, as_value

MAX_DRAWN = 40  # lines
MOST_TRAITS = 3


class Outline(NamedTuple):
    size: int
    label: Value | None  # the commonest, and how many have it
    labelled: int
    traits: list[str]
    children: list["Outline"]

    @property
    def depth(self) -> int:
        return max((1 + child.depth for child in self.children), default=0)


def outline(hierarchy: Hierarchy, levels: int | None = None) -> Outline:
    """To so many levels, or as many as fit a page."""

    def described(concept: Concept, parent: Concept, below: int) -> Outline:
        lifts = sorted(_traits(hierarchy, concept, parent), key=lambda pair: -pair[0])[:MOST_TRAITS]
        return Outline(
            int(concept.tallies[0]),
            hierarchy.classes[concept.labels.argmax()] if len(hierarchy.classes) > 1 else None,
            int(concept.labels.max()),
            [text for lift, text in lifts if lift > 0.05],
            [described(child, concept, below - 1) for child in concept.children if below],
        )

    return described(hierarchy.root, hierarchy.root, levels or _fitting(hierarchy.root))


def _fitting(root: Concept) -> int:
    levels, level, lines = 0, [root], 1
    while level := [child for each in level for child in each.children]:
        lines += len(level)
        levels += lines <= MAX_DRAWN
    return max(levels, 1)


def _traits(hierarchy: Hierarchy, concept: Concept, parent: Concept) -> Iterator[tuple[float, str]]:
    """Its usual values and its means, each after how far it departs from the parent in that."""
    tallies, attributes = hierarchy.stacked([concept, parent]), hierarchy.schema.attributes
    own, usual = tallies / tallies[:, :1]
    for (place, code), slot in hierarchy.slots.items():
        if place not in hierarchy.measured and code >= 0 and own[slot] >= 0.5:
            codes = attributes[place].codes
            value = format_value(list(codes)[code] if codes else code)
            yield own[slot] - usual[slot], f"{format_name(attributes[place].name)} = {value}"
    for place, slot, spread in zip(hierarchy.measured, hierarchy.sums[0], hierarchy.deviations(tallies)[1]):
        if tallies[0, slot] and spread:
            mean, wider = hierarchy.origins[place] + tallies[:, slot + 1] / tallies[:, slot]
            rounded = as_value(round(float(mean), 1 - math.floor(math.log10(spread))))
            about = format_value(as_date(mean) if attributes[place].is_date else rounded)
            yield abs(mean - wider) / spread / 2, f"{format_name(attributes[place].name)} about {about}"


def drawing(tree: Outline) -> str:
    return str(Explanation([*_lines(tree, 0)]))


def _lines(tree: Outline, depth: int) -> Iterator[Line]:
    label = "" if tree.label is None else f" ({tree.labelled:,} {format_value(tree.label)})"
    yield Line(depth, f"{counted(tree.size, 'row')}{label}{': ' * bool(tree.traits)}{', '.join(tree.traits)}")
    for child in tree.children:
        yield from _lines(child, depth + 1)


def drawing_of(model: object) -> str | None:
    """The tree of a model that is a hierarchy of concepts."""
    model = model.model if isinstance(model, DatedPredictor) else model
    return drawing(outline(model)) if isinstance(model, Hierarchy) else None
