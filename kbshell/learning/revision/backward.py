"""The engine's plan, run backward: how a loss on the goal's beliefs depends on every weight."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from kbshell.data.table import Floats, Ints
from kbshell.engine import Network
from kbshell.engine.arrays import Signals, best_other
from kbshell.engine.blocks import Block
from kbshell.engine.network import Level
from kbshell.engine.state import State
from kbshell.model import Among


class Slopes(NamedTuple):
    """Derivatives of the loss."""

    factors: dict[Block, Floats]  # by the logs of each link's ls and ln, summed over the cases
    scores: Floats  # by the log-odds of each weighted slot, case by case


class Backward:
    """Differentiates a network under PROSPECTOR's calculus. No slope passes a cycle or a computed number."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self._scatters: dict[int, csr_array] = {}

    def run(self, state: State, by_belief: Floats, power: int = 1) -> Slopes:
        """Carry the slopes by each slot's belief down the levels. With `power` 2, the sums are of squares."""
        by_signal = np.zeros_like(state.signals)
        slopes = Slopes({}, np.zeros_like(by_belief))
        for level, table in reversed(list(zip(self.network.levels, state.tables))):
            if level.recursive:
                continue
            probes = level.circuit.probes
            deeper = probes.concluded.size or any(isinstance(each.atom, Among) for each in probes.others)
            by_row = np.zeros(table.shape) if deeper else None
            for block in level.blocks:
                slope = by_belief[block.slots] + _through_signals(block, state, by_signal)
                slope[state.contradicted[block.slots]] = 0
                beliefs, premises = state.beliefs[block.slots], table.take(block.premises, axis=0)
                if block.shape.defined:
                    by_premise = _through_maximum(block, premises, beliefs, slope) if deeper else None
                else:
                    slopes.scores[block.slots] = by_score = _through_odds(block, beliefs, slope)
                    slopes.factors[block], by_premise = _through_links(block, premises, by_score, power)
                if by_row is not None and by_premise is not None:
                    by_row += self._scatter(block.premises, len(table)) @ by_premise
            if by_row is not None:
                self._through_gates(level, table, by_row)
                _through_probes(level, state, table, by_row, by_signal, by_belief)
        return slopes

    def _through_gates(self, level: Level, table: Signals, by_row: Floats) -> None:
        """A gate passes its slope to the operand that it chose, if any, or in equal parts to several."""
        circuit = level.circuit
        for gates in reversed(circuit.gates):
            chosen = table.take(gates.operands, axis=0) == table[gates.rows]
            parts = chosen * (by_row[gates.rows] / np.maximum(chosen.sum(axis=0, dtype=np.int16), 1))
            scatter = self._scatter(gates.operands, gates.rows.start)
            by_row[: gates.rows.start] += scatter @ parts.reshape(-1, table.shape[1])
        by_row[: circuit.atom_rows : 2] -= by_row[1 : circuit.atom_rows : 2]

    def _scatter(self, rows: Ints, size: int) -> csr_array:
        """The transpose of taking `rows` from a table, which adds up what goes to the same row."""
        if id(rows) not in self._scatters:
            places = rows.ravel(), np.arange(rows.size)
            self._scatters[id(rows)] = csr_array((np.ones(rows.size), places), (size, rows.size))
        return self._scatters[id(rows)]


def _through_signals(block: Block, state: State, by_signal: Floats) -> Floats:
    """From the slopes by certainty and by margin to that by belief."""
    beliefs, own = state.beliefs[block.slots], by_signal[2 * block.slots.start : 2 * block.slots.stop]
    slope = own[0::2] / np.where(beliefs > block.priors, 1 - block.priors, block.priors)
    by_margin = own[1::2]
    if not by_margin.any():
        return slope
    if not block.shape.competing:
        return np.asarray(slope + 2 * by_margin * (state.margins[block.slots] == 2 * beliefs - 1))
    values, by_margin = (each.reshape(-1, block.shape.size, state.columns) for each in (beliefs, by_margin))
    others = ~np.eye(block.shape.size, dtype=bool)[..., None]
    rivals = (values[:, None] == best_other(values)[:, :, None]) & others
    lost = np.einsum("nvc,nvrc->nrc", by_margin / rivals.sum(axis=2), rivals)
    return np.asarray(slope + (by_margin - lost).reshape(slope.shape))


def _through_maximum(block: Block, premises: Signals, beliefs: Floats, slope: Floats) -> Floats:
    chosen = (1.0 + premises) / 2 == block.segments.spread(beliefs)
    ties = np.maximum(block.segments.sum(chosen.astype(float)), 1)
    return np.asarray(chosen * block.segments.spread(slope / 2 / ties))


def _through_odds(block: Block, beliefs: Floats, slope: Floats) -> Floats:
    if not block.shape.competing:
        return slope * beliefs * (1 - beliefs)
    shares = (slope * beliefs).reshape(-1, block.shape.size, beliefs.shape[1])
    return np.asarray(slope * beliefs - beliefs * shares.sum(axis=1).repeat(block.shape.size, axis=0))


def _through_links(
    block: Block, premises: Signals, by_score: Floats, power: int
) -> tuple[Floats, Floats | None]:
    """The slopes by each link's two log factors and, unless all are crisp, by its premise.

    At a degree a, evidence is log(T/F) with T = 1 + a(t - 1) and F = 1 + a(f - 1), where t and f are the
    link's strengths. Its slope is atf/TF by the log factor, and (t - f)/TF by the degree.
    """
    if premises.dtype == np.int8:
        spread = block.segments.spread(by_score**power)
        return np.stack([np.einsum("lc,lc->l", side, spread) for side in (premises > 0, premises < 0)]), None
    true, false = block.strengths
    holds, fails = np.maximum(premises, 0), np.maximum(-premises, 0)
    product = 1 + holds * (true[0] - 1) + fails * (true[1] - 1)
    product *= 1 + holds * (false[0] - 1) + fails * (false[1] - 1)
    common = block.segments.spread(by_score)
    common /= np.maximum(product, 1e-300, out=product)  # certain evidence leaves no slope to divide
    rise, fall = (true - false) * np.array([1, -1])[:, None, None]
    by_premise = common * np.where(premises < 0, fall, rise)
    if power == 2:
        holds, fails, common = holds**2, fails**2, common**2
    sums = np.stack([np.einsum("lc,lc->l", side, common) for side in (holds, fails)])
    return sums * (true * false)[..., 0] ** power, by_premise


def _through_probes(
    level: Level, state: State, table: Signals, by_row: Floats, by_signal: Floats, by_belief: Floats
) -> None:
    probes, layout = level.circuit.probes, state.layout
    if probes.concluded.size:
        by_signal[probes.concluded[1]] += by_row[probes.concluded[0]]
    for row, atom, _ in probes.others:
        if isinstance(atom, Among):
            symbol = layout.vocabulary[atom.name]
            prior = sum(p for value, p in zip(symbol.values, symbol.priors) if value in atom.values)
            if len(atom.values) < len(symbol.values):
                slots = [layout.slots[atom.name, value] for value in atom.values]
                by_belief[slots] += by_row[row] / np.where(table[row] > 0, 1 - prior, prior)
