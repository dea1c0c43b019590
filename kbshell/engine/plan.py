"""A theory compiled into levels, and the three passes through them: forward, slopes back, and needs back."""

from collections.abc import Callable
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.engine.answers import interpret
from kbshell.engine.blocks import Slopes
from kbshell.engine.calculus import Calculus
from kbshell.engine.changes import Changes
from kbshell.engine.guards import Guards
from kbshell.engine.inputs import Inputs
from kbshell.engine.layout import Layout
from kbshell.engine.levels import Level, MemberIndex
from kbshell.engine.state import Flow, State
from kbshell.language.lowering import guard_of
from kbshell.model import Kind, Link, Symbol, Theory
from kbshell.model.dependencies import Dependencies, Unit


class Listing(NamedTuple):
    """Names that users see. Those of yes/no names are read all at once, by their slots."""

    names: dict[str, Any]  # all None. Copying a dict and setting its values is faster than growing one
    slots: Ints  # one for each name, or none if all are among the others
    others: list[Symbol]


class CompiledPlan:
    def __init__(self, theory: Theory, calculus: Calculus) -> None:
        self.theory = theory
        vocabulary = theory.vocabulary
        asked = (name for name, symbol in vocabulary.items() if symbol.ask and symbol.is_input)
        guards = {name: guard for name in asked if (guard := guard_of(name)) in vocabulary}
        key = calculus, *guards
        earlier = theory.heritage.get(key)
        self.dependencies: Dependencies = (
            Dependencies(vocabulary, guards, earlier and earlier.dependencies)
            if guards
            else theory.dependencies
        )
        self.layout, self.levels = self._compile(guards, calculus, earlier)
        self.links: list[Link] = []
        layout = self.layout
        for premises in (step.premises for level in self.levels for step in level.steps):
            layout.links[premises] = slice(len(self.links), len(self.links) + len(premises.links))
            self.links += premises.links
        # Only up to the last level that may wait for an answer does it matter what waits.
        self._last_waiting = max(
            (number for number, level in enumerate(self.levels) if level.may_wait), default=-1
        )
        # In the order in which the base mentions them.
        self.inputs = {name: layout.inputs[name] for name in vocabulary if name in layout.inputs}
        inputs = [vocabulary[name] for name in layout.inputs]
        self.required = np.flatnonzero([symbol.required for symbol in inputs])
        self._defaults = {
            each.name: interpret(each, each.default) for each in inputs if each.default is not None
        }
        self._today = [symbol.name for symbol in inputs if symbol.is_today]
        self._dated_defaults: tuple[date | None, Inputs] | None = None
        self.has_default = np.array(
            [name in self._defaults or name in self._today for name in layout.inputs], bool
        )
        theory.heritage[key] = self

    def _compile(
        self, guards: dict[str, str], calculus: Calculus, earlier: "CompiledPlan | None"
    ) -> tuple[Layout, list[Level]]:
        """After an edit, a level is kept if it has not changed, or else built on its old circuit."""
        vocabulary, cyclic = self.theory.vocabulary, set[Unit]().union(*self.dependencies.cycles)
        earlier = None if not earlier or cyclic or earlier.dependencies.cycles else earlier
        layout = Layout(vocabulary, calculus, guards, earlier.layout if earlier else None)
        changes = Changes(layout, earlier.layout if earlier else layout)
        members, old_levels, levels = MemberIndex(layout), iter(earlier.levels if earlier else ()), []
        for units in self.dependencies.levels:
            level = old = next(old_levels, None)
            if level and changes.spare(level, units):
                for block in level.blocks:
                    layout.allot(block.propositions)
            else:
                graph = changes.graph_for(old)
                level = Level(graph, units, members, recursive=not cyclic.isdisjoint(units))
                changes.note(old, level)
            levels.append(level)
        return layout, levels

    def defaults(self) -> Inputs | None:
        """What stands in for unknown answers. It changes at midnight if the base reads `today`."""
        if not self._defaults and not self._today:
            return None
        today, known = date.today() if self._today else None, self._dated_defaults
        if known is None or known[0] != today:
            answers = self._defaults | dict.fromkeys(self._today, today)
            known = self._dated_defaults = today, Inputs.of_case(self.layout, answers)
        return known[1]

    @cached_property
    def guards(self) -> Guards:
        return Guards(list(self.layout.guards), self.layout)

    @cached_property
    def decided(self) -> Listing:
        """The names that rules conclude, and the goals."""
        return self._listing(lambda symbol: bool(symbol.rules or (symbol.let and symbol.goal)))

    @cached_property
    def believed(self) -> Listing:
        return self._listing(lambda symbol: bool(symbol.rules))

    def _listing(self, wanted: Callable[[Symbol], bool]) -> Listing:
        symbols = [each for each in self.layout.vocabulary.values() if wanted(each) and not each.auxiliary]
        others = [each for each in symbols if each.kind is not Kind.YES_NO]
        slots = [self.layout.slots.get((each.name, None), 0) for each in symbols] * (
            len(others) < len(symbols)
        )
        return Listing(dict.fromkeys(each.name for each in symbols), np.array(slots, np.intp), others)

    def forward(self, state: State) -> State:
        with np.errstate(all="ignore"):
            for number, level in enumerate(self.levels):
                state.wires.append(level.run(state, number <= self._last_waiting))
        return state

    def slopes(self, state: State, flow: Flow, power: int) -> Slopes:
        slopes = Slopes(np.zeros((2, len(self.links))), np.zeros(state.beliefs.shape), power)
        with np.errstate(all="ignore"):
            for level, wires in zip(reversed(self.levels), reversed(state.wires)):
                level.pass_slope(state, wires, flow, slopes)
        return slopes

    def needs(self, ranges: State, flow: Flow) -> Floats:
        """Carry the need to know down to the inputs in the flow. The result is the need for each link."""
        of_links = np.zeros((len(self.links), ranges.cases))
        with np.errstate(all="ignore"):
            for level, wires in zip(reversed(self.levels), reversed(ranges.wires)):
                if level.guards:
                    self._gather_needs(flow)
                level.pass_need(ranges, wires, flow, of_links)
        self._gather_needs(flow)
        return of_links

    def _gather_needs(self, flow: Flow) -> None:
        """Move the need for numbers that are inputs to those inputs."""
        asked = self.layout.number_inputs
        flow.inputs[asked] += flow.numbers[: len(asked)]
        flow.numbers[: len(asked)] = 0

    def applies(self, state: State, least: float) -> Bools:
        """For each input, whether it has no `when`, or one whose margin is above `least`."""
        applies = np.ones((len(self.layout.inputs), state.columns), bool)
        if self.layout.guards:
            applies[self.guards.inputs] = self.guards.margins(state) > least
        return applies
