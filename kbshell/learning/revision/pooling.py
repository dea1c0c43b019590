"""Which of several bases' rules speak of the same evidence, and so are averaged rather than added."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations
from typing import NamedTuple

import networkx as nx
import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.kex.antecedents import subject_of
from kbshell.logic.boxes import boxes_of, overlap
from kbshell.logic.normal import RuleClaim, claim_of, normal
from kbshell.logic.regions import Box, Space
from kbshell.model import (
    TRUE,
    Assignment,
    Conclusion,
    Consequent,
    Kind,
    Proposition,
    Rule,
    Vocabulary,
    as_value,
)


class Opinion(NamedTuple):
    """One conclusion of one base's rule. `sign` is -1 if it is for the other of two values than its topic."""

    base: int
    rule: Rule
    conclusion: Conclusion
    sign: int

    @property
    def key(self) -> tuple[int, Conclusion]:
        return self.rule.id, self.conclusion

    @property
    def stance(self) -> Floats:
        """The logs of its ls and ln, for its topic."""
        with np.errstate(divide="ignore"):
            return self.sign * np.log(self.conclusion.factors)


@dataclass(eq=False)
class Topic:
    """A premise and a target, with what the bases say of them. Its weight is shared among `among` bases."""

    claim: RuleClaim
    voices: list[Opinion]
    space: Space
    among: int = 1

    @cached_property
    def bases(self) -> set[int]:
        return {voice.base for voice in self.voices}

    @cached_property
    def boxes(self) -> list[Box]:
        return boxes_of(self.space.formula(self.claim.premise)) if self.claim.premise else []

    @cached_property
    def subject(self) -> frozenset[str]:
        return subject_of(self.claim.premise or TRUE)

    def can_meet(self, other: "Topic") -> bool:
        """Whether some case could satisfy both premises."""
        same = self.claim.premise == other.claim.premise
        return same or any(overlap(one, two) for one in self.boxes for two in other.boxes)


def topics_of(rules: Sequence[tuple[int, Rule]], vocabulary: Vocabulary) -> dict[str, list[Topic]]:
    """By concluded name. Certain rules and weighted ones never share a topic."""
    space = Space(vocabulary)
    topics: dict[tuple[RuleClaim, float], Topic] = {}
    for base, rule in rules:
        for conclusion in (each for each in rule.conclusions if isinstance(each, Conclusion)):
            claim, voice = claim_of(rule, conclusion), Opinion(base, rule, conclusion, 1)
            certain = voice.stance[np.isinf(voice.stance)][:1].sum()
            if isinstance(claim.target, Proposition) and not certain:
                symbol = vocabulary[claim.target.name]
                if symbol.kind is Kind.ONE_OF and symbol.values[1:] == [claim.target.value]:
                    first = Proposition(symbol.name, symbol.values[0])
                    claim, voice = claim._replace(target=first), voice._replace(sign=-1)
            topics.setdefault((claim, certain), Topic(claim, [], space)).voices.append(voice)
    by_name = defaultdict(list)
    for topic in topics.values():
        by_name[topic.claim.target.name].append(topic)
    return by_name


def share_out(topics: list[Topic]) -> None:
    """Set how many bases each weighted topic of one name is shared among.

    Learned bases each explain all the evidence, if by other rules, so they are averaged whole. Among
    written ones, a rule is shared with the bases that have it, or a rival to it that the first lacks.
    """
    everyone = set[int]().union(*(topic.bases for topic in topics))
    if _are_learned(voice.rule for topic in topics for voice in topic.voices):
        groups = [set(topics)]
    else:
        graph = nx.Graph(_rivals([topic for topic in topics if topic.bases != everyone]))
        graph.add_nodes_from(topics)
        groups = list(nx.connected_components(graph))
    for group in groups:
        among = len(set[int]().union(*(topic.bases for topic in group)))
        for topic in group:
            topic.among = among


def mean_amounts(rules: Sequence[tuple[int, Rule]]) -> dict[tuple[int, Consequent], list[Consequent]]:
    """What becomes of each `+=` of learned bases, by its rule's `id`. Each base predicts the whole number.

    So the sums are averaged. The first rule with a premise takes the mean amount, and the others go.
    """
    sums: dict[str, dict[int, list[tuple[Rule, Assignment]]]] = defaultdict(lambda: defaultdict(list))
    for base, rule in rules:
        for each in rule.conclusions:
            if isinstance(each, Assignment) and each.operator == "+=":
                sums[each.name][base].append((rule, each))
    fates: dict[tuple[int, Consequent], list[Consequent]] = {}
    for by_base in sums.values():
        learned = [terms for terms in by_base.values() if _are_learned(rule for rule, _ in terms)]
        by_claim = defaultdict(list)
        for rule, each in chain(*learned) if len(learned) > 1 else ():
            by_claim[claim_of(rule, each)].append((rule, each))
        for terms in by_claim.values():
            amounts = [each.expression for _, each in terms if isinstance(each.expression, (int, float))]
            if len(amounts) == len(terms) and not any(rule.notes.fixed for rule, _ in terms):
                (rule, first), mean = terms[0], as_value(float(f"{sum(amounts) / len(learned):.10g}"))
                fates |= {(other.id, each): [] for other, each in terms}
                fates[rule.id, first] = [replace(first, expression=mean)]
    return fates


def _are_learned(rules: Iterable[Rule]) -> bool:
    """Whether most of the rules with a condition note their support."""
    noted = [rule.notes.support is not None for rule in rules if rule.conditional]
    return sum(noted) > len(noted) / 2


def _rivals(topics: list[Topic]) -> Iterator[tuple[Topic, Topic]]:
    """Pairs from different bases that test something in common, and can hold together or are opposites."""
    readers = defaultdict(list)
    for topic in topics:
        for name in topic.subject:
            readers[name].append(topic)
    for one, other in (pair for group in readers.values() for pair in combinations(group, 2)):
        opposite = normal(one.claim.premise or TRUE, negated=True) == other.claim.premise
        if one.bases.isdisjoint(other.bases) and (opposite or one.can_meet(other)):
            yield one, other
