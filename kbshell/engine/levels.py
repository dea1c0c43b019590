"""A level: the conclusions that need nothing from one another, except through a cycle of logical rules."""

from collections import defaultdict

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine.arrays import EDGE
from kbshell.engine.blocks import Block, BlockMember, Shape, Slopes
from kbshell.engine.circuit import CircuitBuilder
from kbshell.engine.formulas import OPERATORS, Formulas, Lets
from kbshell.engine.guards import Guards
from kbshell.engine.layout import Layout
from kbshell.engine.state import Flow, State, Wires
from kbshell.engine.tallies import DefinedBlock, WeightedBlock
from kbshell.model import Kind, Symbol, Value
from kbshell.model.dependencies import Unit

_MOST_EXTRA_ROUNDS = 10_000  # graded beliefs can approach their fixpoint without reaching it
_MOST_ROUNDS_BACK = 200


class MemberIndex:
    """Sorts each name's rules by the proposition that they conclude."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._sorted: dict[str, tuple[Shape, dict[Value | None, BlockMember]]] = {}

    def of(self, symbol: Symbol, value: Value | None) -> tuple[Shape, list[BlockMember]]:
        if symbol.name not in self._sorted:
            self._sorted[symbol.name] = self._sort(symbol)
        shape, members = self._sorted[symbol.name]
        return shape, [members[value]] if symbol.kind is Kind.ANY_OF else list(members.values())

    def _sort(self, symbol: Symbol) -> tuple[Shape, dict[Value | None, BlockMember]]:
        priors = zip(symbol.outcomes, self.layout.priors(symbol))
        members = {value: BlockMember(symbol, value, prior, []) for value, prior in priors}
        for link in symbol.rules:
            members[link.conclusion.target.value].links.append(link)  # type: ignore[union-attr]
        size = len(members) if symbol.kind is Kind.ONE_OF else 1
        return Shape(size, symbol.is_defined, self.layout.competing(symbol)), members


class Level:
    """A circuit, and the steps that turn its premises into beliefs and numbers."""

    def __init__(
        self, graph: CircuitBuilder, units: list[Unit], members: MemberIndex, recursive: bool
    ) -> None:
        self.graph, self.units, self.recursive, layout = graph, units, recursive, graph.layout
        shapes: dict[Shape, list[BlockMember]] = defaultdict(list)
        numbers: dict[str | None, list[Symbol]] = defaultdict(list)
        for name, value in units:
            symbol = layout.vocabulary[name]
            if symbol.kind.numeric:
                numbers[None if symbol.let else symbol.operator].append(symbol)
            else:
                shape, of_unit = members.of(symbol, value)
                shapes[shape] += of_unit
        self.blocks: list[Block] = [
            (DefinedBlock if shape.defined else WeightedBlock)(shape, group, graph)
            for shape, group in shapes.items()
        ]
        self.slots = slice(self.blocks[0].slots.start, self.blocks[-1].slots.stop) if shapes else slice(0, 0)
        self.formulas = [
            OPERATORS[operator](symbols, graph) for operator, symbols in numbers.items() if operator
        ]
        self.circuit = graph.build()
        self.steps: list[Block | Formulas] = [*self.blocks, *self.formulas]
        for step in self.steps:
            step.premises.close(self.circuit)
        here = {name for name, _ in units} if layout.guards else set()
        guarded = [name for name, guard in layout.guards.items() if guard in here]
        self.lets = [Lets(numbers[None], layout)] if None in numbers else []
        self.guards = [Guards(guarded, layout)] if guarded else []
        self._finishing: list[Formulas | Lets | Guards] = [*self.formulas, *self.lets, *self.guards]
        self.may_wait = bool(self.formulas) or any(block.contested for block in self.blocks)

    def run(self, state: State, tracks_waiting: bool) -> Wires:
        """Draw this level's conclusions and, with `tracks_waiting`, mark what waits for an answer."""
        wires = (self._fixpoint if self.recursive else self._believe)(state, tracks_waiting)
        for step in self._finishing:
            step.run(state, wires)
        return wires

    def _believe(self, state: State, tracks_waiting: bool) -> Wires:
        wires = self.circuit.run(state, tracks_waiting)
        for block in self.blocks:
            block.run(state, wires)
        return wires

    def _fixpoint(self, state: State, tracks_waiting: bool) -> Wires:
        signals, waiting = (
            state.signals[2 * self.slots.start : 2 * self.slots.stop],
            state.flags.waiting[self.slots],
        )
        signals[:] = -1  # the least fixpoint starts from false
        margins, rounds = signals[1::2], np.zeros(len(waiting), int)
        for number in range(len(margins) + _MOST_EXTRA_ROUNDS):
            before, waited = margins.copy(), waiting.copy()
            wires = self._believe(state, tracks_waiting)
            risen = margins > before + EDGE
            if not risen.any() and np.array_equal(waiting, waited):
                break
            rounds[risen[:, :1].any(axis=1)] = number
            np.maximum(margins, before, out=margins)
        state.rounds.update(enumerate(rounds.tolist(), self.slots.start))
        return wires

    def pass_slope(self, state: State, wires: Wires, flow: Flow, slopes: Slopes) -> None:
        table = wires.signals
        for _ in range(_MOST_ROUNDS_BACK if self.recursive else 1):
            by_premises = [block.pass_slope(state, table, flow, slopes) for block in self.blocks]
            if table.dtype == np.int8:
                return
            by_row = np.zeros(table.shape)
            for block, by_premise in zip(self.blocks, by_premises):
                block.premises.rows.add_to(by_row, by_premise)  # type: ignore[arg-type]
            self.circuit.pass_slope(state, table, by_row, flow)
            if np.abs(flow.signals[2 * self.slots.start : 2 * self.slots.stop]).max(initial=0) < 1e-12:
                return

    def pass_need(self, ranges: State, wires: Wires, flow: Flow, of_links: Floats) -> None:
        for guards in self.guards:
            guards.pass_need(ranges, flow)
        for lets in self.lets:
            lets.pass_need(ranges, flow)
        own = flow.beliefs[self.slots]
        pending, passed, formulas = own.copy(), np.zeros(own.shape, bool), self.formulas
        while pending.any() or formulas:  # more than once only around a cycle
            needs = [(each, each.pass_need(ranges, flow)) for each in formulas]
            need = np.zeros((self.circuit.rows, ranges.cases))
            for block in self.blocks:
                rows = slice(block.slots.start - self.slots.start, block.slots.stop - self.slots.start)
                needs.append((block, block.pass_need(ranges, wires, pending[rows])))  # type: ignore[arg-type]
            for step, of_premises in needs:
                of_links[ranges.layout.links[step.premises]] += of_premises
                step.premises.rows.add_to(need, of_premises)
            self.circuit.pass_need(ranges, wires, need, flow)
            passed |= pending > 0
            pending, formulas = own * ~passed, []
