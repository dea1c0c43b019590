"""Looks for cells in which a formula holds, by splitting cases within a budget."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator

from kbshell.logic.regions import ALWAYS, NEVER, Box, Formula, Space, Within, every, gate

# What must hold too once a subject is confined to some cells, such as the definition of a concluded name.
Implications = Callable[[Hashable, int], Formula]


class Solver:
    """After a search that finds nothing, `exhausted` tells "gave up" from "there is none"."""

    def __init__(self, space: Space, budget: int, implications: Implications | None = None) -> None:
        self.space = space
        self.budget = budget  # in tests looked at
        self.implications = implications

    @property
    def exhausted(self) -> bool:
        return self.budget < 0

    def solve(self, formula: Formula) -> Box | None:
        pending: list[tuple[Formula, Box]] = [(formula, {})]
        while pending and not self.exhausted:
            formula, box = pending.pop()
            formula = self._simplified(formula, box)
            if formula is ALWAYS:
                return box
            if formula is NEVER:
                continue
            cases = [units] if (units := list(_units(formula))) else self._split(formula)
            pending += filter(None, (self._assuming(tests, formula, box) for tests in cases))
        return None

    def _simplified(self, formula: Formula, box: Box) -> Formula:
        if not isinstance(formula, Within):
            return gate(formula.needed, [self._simplified(part, box) for part in formula.parts])
        self.budget -= 1
        possible = box.get(formula.subject) or self.space.cells(formula.subject)
        common = possible & formula.cells
        return ALWAYS if common == possible else formula if common else NEVER

    def _split(self, formula: Formula) -> list[list[Within]]:
        """The commonest test fails or, as is tried first, holds."""
        subject, cells = Counter(tests_in(formula)).most_common(1)[0][0]
        return [[Within(subject, ~cells)], [Within(subject, cells)]]

    def _assuming(self, tests: list[Within], formula: Formula, box: Box) -> tuple[Formula, Box] | None:
        narrowed, implied = dict(box), [formula]
        for subject, cells in tests:
            before = narrowed.get(subject) or self.space.cells(subject)
            narrowed[subject] = before & cells
            if not narrowed[subject]:
                return None
            if self.implications and narrowed[subject] != before:
                implied.append(self.implications(subject, narrowed[subject]))
        self.budget -= len(box) // 16
        conjuncts = [part for each in implied for part in conjuncts_of(each)]
        return every(conjuncts), narrowed


def conjuncts_of(formula: Formula) -> list[Formula]:
    if isinstance(formula, Within) or formula.needed != len(formula.parts):
        return [formula]
    return [conjunct for part in formula.parts for conjunct in conjuncts_of(part)]


def _units(formula: Formula) -> Iterator[Within]:
    return (part for part in conjuncts_of(formula) if isinstance(part, Within))


def tests_in(formula: Formula) -> Iterator[Within]:
    pending = [formula]
    while pending:
        if isinstance(part := pending.pop(), Within):
            yield part
        else:
            pending += reversed(part.parts)
