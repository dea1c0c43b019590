"""The order in which predicates are computed, and the cycles that leave them without one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from kbshell.engine.relations.literals import Call, Clause, Predicate, walk
from kbshell.errors import Diagnostic

Group = tuple[Predicate, ...]  # predicates that depend on each other

_MOST_NESTED = 30


class Strata:
    """`groups` lists each group of derived predicates after those that it reads."""

    def __init__(self, clauses: Mapping[Predicate, list[Clause]]) -> None:
        self.clauses = clauses
        self.needs = {head: {read for read, _, _ in self._reads(head)} for head in clauses}
        self.group_of: dict[Predicate, Group] = {predicate: (predicate,) for predicate in clauses}
        self.groups = self._sorted()
        self._heights: dict[Predicate, int] = {}
        for group in self.groups:
            beneath = (self._heights.get(need, 0) for each in group for need in self.needs[each])
            self._heights |= dict.fromkeys(group, 1 + max(beneath, default=0))

    def beneath_if_deep(self, predicate: Predicate) -> list[Predicate]:
        """All that a predicate rests on, lowest first, if calls that deep could overflow the stack."""
        if self._heights[predicate] <= _MOST_NESTED:
            return []
        reached = {predicate}
        for group in reversed(self.groups):
            if reached.intersection(group):
                reached.update(*(self.needs[each] for each in group))
        return sorted(
            reached.difference(self.group_of[predicate]), key=lambda each: (self._heights[each], each)
        )

    def is_recursive(self, group: Group) -> bool:
        return not self.needs[group[0]].isdisjoint(group)

    def above(self, group: Group) -> list[Group]:
        """A group, and every one that rests on it."""
        reached = set(group)
        for each in self.groups:
            if any(reached & self.needs[predicate] for predicate in each):
                reached.update(each)
        return [each for each in self.groups if each[0] in reached]

    def mistakes(self) -> Iterator[Diagnostic]:
        for group in self.groups:
            reads = ((head, *each) for head in group for each in self._reads(head))
            for head, read, clause, nested in reads:
                if nested and read in group and clause.rule:
                    cycle = " → ".join(each.name for each in (*self._chain(head, read), head))
                    message = f"This is part of a cycle through `not` or an aggregate: {cycle}."
                    hint = "A relation must be complete before it is negated or counted."
                    yield clause.rule.diagnose(
                        "cycle",
                        message,
                        *[":-"] * getattr(clause.rule, "prolog", False),
                        read.name,
                        hint=hint,
                    )
                    break

    def _reads(self, head: Predicate) -> Iterator[tuple[Predicate, Clause, bool]]:
        for clause in self.clauses[head]:
            for literal, nested in walk(clause.body):
                if isinstance(literal, Call) and literal.predicate in self.clauses:
                    yield literal.predicate, clause, nested

    def _sorted(self) -> list[Group]:
        """Merges cycles as graphlib finds them, since importing networkx takes longer than most queries."""
        group_of = self.group_of
        while True:
            graph: dict[Group, set[Group]] = defaultdict(set)
            for predicate, read in self.needs.items():
                graph[group_of[predicate]] |= {group_of[each] for each in read} - {group_of[predicate]}
            try:
                return list(
                    TopologicalSorter({key: sorted(read) for key, read in graph.items()}).static_order()
                )
            except CycleError as error:
                merged = tuple(sorted({predicate for each in error.args[1] for predicate in each}))
                group_of.update(dict.fromkeys(merged, merged))

    def _chain(self, start: Predicate, end: Predicate) -> list[Predicate]:
        """The fewest steps by which `start` leads to `end`, in the direction of inference."""
        chains = {end: [end]}
        while start not in chains:
            longer = {need: [need, *chain] for each, chain in chains.items() for need in self.needs[each]}
            chains = longer | chains
        return chains[start]
