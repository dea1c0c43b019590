"""Which question to ask next: the goals' need to know, passed back once through the ranges."""

from collections.abc import Iterator

import numpy as np

from kbshell.engine.arrays import TIE
from kbshell.engine.plan import CompiledPlan
from kbshell.engine.state import Flow, State
from kbshell.model import Assignment, Rule, Symbol


class Relevance:
    """How much each open question promises. It is 0 for those that cannot matter, or may not be asked yet."""

    def __init__(self, plan: CompiledPlan, ranges: State, flow: Flow) -> None:
        self._plan, self.vocabulary = plan, plan.layout.vocabulary
        self._of_links = plan.needs(ranges, flow)[:, 0]
        self._of_numbers = flow.numbers[:, 0]
        unasked = False if ranges.unasked is None else ranges.unasked[:, 0]
        self._of_inputs = flow.inputs[:, 0] * (unasked & plan.applies(ranges, TIE)[:, 0])

    def scores(self) -> dict[str, float]:
        """The questions that matter, in the order in which the base mentions them."""
        needs = self._of_inputs.tolist()
        return {name: needs[row] for name, row in self._plan.inputs.items() if needs[row]}

    def matters(self, name: str) -> bool:
        inputs = self._plan.layout.inputs
        return name in inputs and bool(self._of_inputs[inputs[name]])

    def steps(self) -> Iterator[tuple[float, Symbol, Rule | None]]:
        """The rules, and with None the formulas, that are waiting for an answer, each with its need."""
        for index in np.flatnonzero(self._of_links).tolist():
            rule, conclusion = self._plan.links[index]
            if not isinstance(conclusion, Assignment):
                yield self._of_links[index], self.vocabulary[conclusion.target.name], rule
        for name, need in zip(self._plan.layout.number_rows, self._of_numbers.tolist()):
            if need:
                symbol = self.vocabulary[name]
                yield from (
                    [(need, symbol, None)]
                    if symbol.let
                    else ((need, symbol, rule) for rule, _ in symbol.rules)
                )
