"""Which question to ask next: the goals' need to know, passed back once through the ranges."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine.arrays import Signals
from kbshell.engine.blocks import Block
from kbshell.engine.circuit import Circuit, Scalings
from kbshell.engine.formulas import Formula
from kbshell.engine.network import Level, Network
from kbshell.engine.state import State
from kbshell.model import Rule, Symbol, names_in, names_read

_FAINTEST = 1e-30  # a need that is halved at each of a thousand levels must not round to none
_SLIGHT = 1e-3  # an also-ran still moves the beliefs
_CERTAIN = 8.0  # how much evidence a rule that leaves no doubt counts for


class Relevance:
    """How much each open question promises to narrow some goals. It is 0 for those that cannot matter."""

    def __init__(self, network: Network, ranges: State, goals: Iterable[Symbol]) -> None:
        self.ranges = ranges
        self.layout = network.layout
        self.of_inputs = np.zeros(len(self.layout.inputs))
        self._of_slots = np.zeros(len(self.layout.slots))
        self._of_numbers: dict[str, float] = defaultdict(float)
        self._of_links: list[tuple[Block, Floats]] = []
        for goal in goals:
            self._need(goal.name, 1.0)
        for level, table in zip(reversed(network.levels), reversed(ranges.tables)):
            self._pass_level(level, table)
        self.of_inputs *= ranges.inputs.unasked

    def best(self) -> Symbol | None:
        """The most promising question; of equals, the one that the base mentions first."""
        if not self.of_inputs.any():
            return None
        index = int(np.argmax(self.of_inputs >= self.of_inputs.max() * (1 - 1e-9)))
        return self.layout.vocabulary[list(self.layout.inputs)[index]]

    def matters(self, name: str) -> bool:
        return name in self.layout.inputs and bool(self.of_inputs[self.layout.inputs[name]])

    def steps(self) -> Iterator[tuple[float, Symbol, Rule | None]]:
        """The rules, and with None the formulas, that are waiting for an answer, each with its need."""
        for block, flow in self._of_links:
            for index in np.flatnonzero(flow):
                if link := block.links[index]:
                    yield flow[index], self.layout.vocabulary[link.conclusion.target.name], link.rule
        for name, need in self._of_numbers.items():
            symbol = self.layout.vocabulary[name]
            yield from (
                [(need, symbol, None)] if symbol.let else ((need, symbol, rule) for rule, _ in symbol.rules)
            )

    def _need(self, name: str, amount: float) -> None:
        symbol = self.layout.vocabulary[name]
        if symbol.is_input:
            self.of_inputs[self.layout.inputs[name]] += amount
        elif symbol.kind.numeric:
            self._of_numbers[name] += amount
        else:
            self._of_slots[self.layout.slots_of(symbol)] += amount / len(symbol.outcomes)

    def _pass_level(self, level: Level, table: Signals) -> None:
        own = self._of_slots[level.slots]
        pending, passed = own.copy(), np.zeros(len(own), bool)
        formulas = [formula for formula in level.formulas if self._of_numbers.get(formula.symbol.name)]
        while pending.any() or formulas:  # more than once only around a cycle
            flow = np.zeros(len(table))
            for block in level.blocks:
                need = pending[block.slots.start - level.slots.start : block.slots.stop - level.slots.start]
                self._of_links.append((block, self._link_flow(block, need, table)))
                flow += np.bincount(block.premises, self._of_links[-1][1], len(table))
            while formulas:
                self._pass_formula(formulas.pop(), table, flow)
            self._pass_circuit(level.circuit, table, flow)
            passed |= pending > 0
            pending = own * ~passed

    def _link_flow(self, block: Block, need: Floats, table: Signals) -> Floats:
        ranges, size, segments = self.ranges, block.shape.size, block.segments
        margins = ranges.margins[block.slots]
        beliefs = ranges.beliefs[block.slots]
        need = need * ((margins[:, 0] < margins[:, 1]) | (beliefs[:, 0] < beliefs[:, 1]))
        if block.shape.defined:
            premises = table[block.premises]
            low, high = premises.T
            # Beside a rule that has fired, another matters only if it could bring a higher priority.
            outranks = (high == 1) & (block.ranks[:, 0] > 1) if size > 1 else False
            swing = (high - low) * ((high > segments.spread(segments.max(premises)[:, 0])) | outranks)
        else:
            low, high = ranges.evidence[block.slots.start].T
            swing = np.minimum(np.subtract(high, low, where=low < high, out=np.zeros(len(low))), _CERTAIN)
            if block.shape.competing:
                swing *= segments.spread(_contention(block, ranges.evidence[block.slots.start]))
        total = segments.sum(swing[:, None].astype(float)).reshape(-1, size).sum(axis=1)
        share = need.reshape(-1, size).sum(axis=1) / np.maximum(total, _FAINTEST)
        return _audible(segments.spread(np.repeat(share, size)) * swing)

    def _pass_formula(self, formula: Formula, table: Signals, flow: Floats) -> None:
        name = formula.symbol.name
        if self.ranges.is_open(name):
            need = max(self._of_numbers[name] / len(formula.premises), _FAINTEST)
            for row, expression in zip(formula.premises, formula.expressions):
                if table[row, 1] > 0:
                    flow[row] += need * (table[row, 0] <= 0)
                    self._share(names_in(expression), need)

    def _pass_circuit(self, circuit: Circuit, table: Signals, flow: Floats) -> None:
        low, high = np.ascontiguousarray(table.T)
        for gates in reversed(circuit.gates):
            rows, operands, _ = gates
            # An operand matters while its range overlaps that of the gate.
            lows, highs = low[operands], high[operands]
            matters = (lows < highs) & (lows < high[rows]) & (highs > low[rows])
            if isinstance(gates, Scalings):  # a product is below both of its factors
                matters |= (lows < highs) & (high[rows] > 0)
            shares = matters * _audible(flow[rows] / np.maximum(matters.sum(axis=0), 1))
            flow += np.bincount(operands.ravel(), shares.ravel(), len(flow))
        flow[: circuit.atom_rows : 2] += flow[1 : circuit.atom_rows : 2]
        probes = circuit.probes
        if len(probes.concluded):
            np.add.at(self._of_slots, probes.concluded[1] // 2, flow[probes.concluded[0]])
        if len(probes.asked):
            np.add.at(self.of_inputs, probes.asked[1], flow[probes.asked[0]])
        for probe in probes.others:
            if flow[probe.row]:
                self._share(names_read(probe.atom), flow[probe.row])

    def _share(self, names: list[str], amount: float) -> None:
        for name in names:
            self._need(name, max(amount / len(names), _FAINTEST))


def _contention(block: Block, evidence: Floats) -> Floats:
    """For each value of a `one of`, by how much it could still pass the leader; for the leader, their sum.

    Evidence about a value that can no longer win decides nothing, however strong it is.
    """
    low, high = np.clip(evidence, -_CERTAIN, _CERTAIN).T
    scores = block.segments.sum(np.stack([low, np.clip(0, low, high), high], axis=1)) + np.log(block.priors)
    worst, now, best = scores.T.reshape(3, -1, block.shape.size)
    leader = np.arange(len(now)), now.argmax(axis=1)
    threats = np.maximum(best - worst[leader][:, None], 0)
    threats[leader] = 0
    threats[leader] = threats.sum(axis=1)
    return np.asarray(threats.ravel() + _SLIGHT)


def _audible(flow: Floats) -> Floats:
    return np.where(flow > 0, np.maximum(flow, _FAINTEST), 0)
