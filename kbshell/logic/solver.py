"""A DPLL search for values under which a formula holds, within a budget."""

from collections import Counter
from collections.abc import Callable, Hashable

from kbshell.logic.intervals import IntervalSet
from kbshell.logic.regions import (
    ALWAYS,
    NEVER,
    Box,
    Formula,
    Space,
    Within,
    conjuncts_of,
    every,
    gate,
    tests_in,
)

# What must hold too once a subject is confined to some values, such as the definition of a concluded name.
Implications = Callable[[Hashable, IntervalSet], Formula]


class Solver:
    """After a search that finds nothing, `exhausted` tells "gave up" from "there is none"."""

    def __init__(self, space: Space, budget: int, implications: Implications | None = None) -> None:
        self.space = space
        self.budget = budget  # in tests looked at
        self.implications = implications

    @property
    def exhausted(self) -> bool:
        return self.budget < 0

    def refutes(self, formula: Formula) -> bool:
        """Whether it is proved that the formula never holds."""
        return self.solve(formula) is None and not self.exhausted

    def solve(self, formula: Formula) -> Box | None:
        pending: list[tuple[Formula, Box]] = [(formula, {})]
        while pending and not self.exhausted:
            formula, box = pending.pop()
            formula = self._simplified(formula, box)
            if formula is ALWAYS:
                return box
            if formula is NEVER:
                continue
            units = [part for part in conjuncts_of(formula) if isinstance(part, Within)]
            cases = [units] if units else self._split(formula)
            pending += filter(None, (self._assuming(tests, formula, box) for tests in cases))
        return None

    def _simplified(self, formula: Formula, box: Box) -> Formula:
        if not isinstance(formula, Within):
            return gate(formula.needed, [self._simplified(part, box) for part in formula.parts])
        self.budget -= 1
        possible = box.get(formula.subject) or self.space.possible(formula.subject)
        if formula.values.covers(possible):
            return ALWAYS
        return formula if formula.values.meets(possible) else NEVER

    def _split(self, formula: Formula) -> list[list[Within]]:
        """The commonest test fails or, as is tried first, holds."""
        subject, values = Counter(tests_in(formula)).most_common(1)[0][0]
        return [[Within(subject, ~values)], [Within(subject, values)]]

    def _assuming(self, tests: list[Within], formula: Formula, box: Box) -> tuple[Formula, Box] | None:
        allowed: dict[Hashable, list[IntervalSet]] = {}
        for subject, values in tests:
            allowed.setdefault(subject, []).append(values)
        narrowed, implied = dict(box), [formula]
        for subject, sets in allowed.items():
            before = narrowed.get(subject) or self.space.possible(subject)
            narrowed[subject] = IntervalSet.intersection([before, *sets])
            if not narrowed[subject]:
                return None
            if self.implications and narrowed[subject] != before:
                implied.append(self.implications(subject, narrowed[subject]))
        self.budget -= len(box) // 16
        return every([part for each in implied for part in conjuncts_of(each)]), narrowed
