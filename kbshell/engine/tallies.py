"""The two kinds of block: how the rules of a defined name add up, and how those of a weighted name do."""

from functools import cached_property

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.arrays import TIE, WIDE, Signals, holds, several
from kbshell.engine.blocks import SLIGHT, Block, BlockMember, Shape, Slopes
from kbshell.engine.calculus import Total
from kbshell.engine.circuit import CircuitBuilder
from kbshell.engine.ranges import ends, opposite, varies
from kbshell.engine.settling import Claims, outvoted
from kbshell.engine.state import State, Wires
from kbshell.engine.weighing import Contributions, Subtotals, Weighing

_CERTAIN = 8.0  # how much evidence a rule that leaves no doubt counts for, when questions are ranked


class DefinedBlock(Block):
    """Names whose rules are all logical and positive."""

    def __init__(self, shape: Shape, members: list[BlockMember], graph: CircuitBuilder) -> None:
        super().__init__(shape, members, graph)
        self.contested = (shape.size > 1 and self.premises.ranked) or bool(self._policies)

    def run(self, state: State, wires: Wires) -> None:
        """Mostly nothing waits and no two values hold at once, so that there is nothing to settle."""
        if wires.waiting is None and not (self._policies or state.ranged or state.inputs.overrides):
            best = self.segments.max(self.premises.read(state, wires).signals, empty=-1)
            if self.shape.size == 1 or (best.dtype == np.int8 and self._have_one_value_at_most(best)):
                beliefs = state.beliefs[self.slots] = (1.0 + best) / 2
                signals = state.signals[self._signals]
                signals[0::2] = signals[1::2] = 2 * beliefs - 1
                return
        super().run(state, wires)

    def _have_one_value_at_most(self, best: Signals) -> bool:
        return np.count_nonzero(best) == best.size and not np.count_nonzero(several(self.by_name(best > 0)))

    def tally(self, state: State, table: Signals, signals: Signals) -> tuple[Floats, Claims | None]:
        beliefs = (1.0 + self.segments.max(signals, empty=-1)) / 2
        return beliefs, self.claims(signals == 1) if self.shape.size > 1 else None

    def claims(self, where: Bools) -> Claims:
        proof = self.top_rank(where)
        return Claims(proof, np.zeros_like(proof))

    def tally_slopes(self, state: State, table: Signals, by_belief: Floats, slopes: Slopes) -> Floats | None:
        if table.dtype == np.int8:
            return None
        signals = self.premises.read(state, Wires(table, None)).signals
        chosen = (1.0 + signals) / 2 == self.segments.spread(state.beliefs[self.slots])
        ties = np.maximum(self.segments.sum(chosen.astype(float)), 1)
        return np.asarray(chosen * self.segments.spread(by_belief / 2 / ties))

    def swing(self, ranges: State, table: Signals, premises: Wires) -> Floats:
        low, high = ends(premises.signals)
        floor = self.segments.spread(self.segments.max(low))
        # Beside a rule that has fired, another matters only if it could bring a higher priority.
        outranks = (high > TIE) & (self.premises.ranks > 1) if self.shape.size > 1 else False
        swing = (high - low) * ((high > floor) | outranks)
        may_wait = premises.wait_varies() & (floor <= TIE) & self.contested
        return np.asarray(np.maximum(swing, SLIGHT * may_wait))


class WeightedBlock(Block):
    """Names that have weighted or negative rules."""

    def __init__(self, shape: Shape, members: list[BlockMember], graph: CircuitBuilder) -> None:
        super().__init__(shape, members, graph)
        self.calculus = graph.layout.calculus
        self.weighing = Weighing(self.premises, self.segments.spread(self.priors), self.calculus)
        logical = self.premises.logical
        self._sides = logical & (self.premises.factors[:1].T > 1), logical & (self.premises.factors[:1].T < 1)
        self.contested = bool(logical.any())

    def tally(self, state: State, table: Signals, signals: Signals) -> tuple[Floats, Claims | None]:
        certain = None
        total: Total = self.segments.sum
        if state.columns >= WIDE and signals.dtype == np.int8 and self._has_subtotals(state):
            rows, total = self._subtotals.of(signals), np.asarray  # nothing is left to add up
        else:
            state.kept[self] = evidence = self.weighing.evidence(state, table, signals)
            rows = evidence.rows
        if self.weighing.weights(state).decisive:
            refuted = opposite(rows, state.ranged) == -np.inf
            certain, rows = Claims(self.top_rank(rows == np.inf), self.top_rank(refuted)), _finite(rows)
        if self.shape.competing:
            return np.log(self.priors) + total(rows), certain
        return self.calculus.belief(rows, total, self.priors), certain

    def _has_subtotals(self, state: State) -> bool:
        is_plain = (
            self.calculus.additive and self.weighing.doubts is None and not self.weighing.written.decisive
        )
        return is_plain and state.factors is None and not state.ranged

    @cached_property
    def _subtotals(self) -> Subtotals:
        return Subtotals(self.segments, self.weighing.written.extremes)

    def _evidence(self, state: State, table: Signals) -> Contributions:
        """It is worked out only now if the way forward did with subtotals."""
        if self not in state.kept:
            with np.errstate(all="ignore"):
                signals = self.premises.read(state, Wires(table, None)).signals
                state.kept[self] = self.weighing.evidence(state, table, signals)
        return state.kept[self]  # type: ignore[no-any-return]

    def claims(self, where: Bools) -> Claims:
        return Claims(*(self.top_rank(where & side) for side in self._sides))

    def evidence(self, state: State, wires: Wires) -> Floats:
        """What each link contributed. A logical rule that would have been outvoted counted as certain."""
        rows = self._evidence(state, wires.signals).rows
        if (where := state.kept.get((self, outvoted))) is None or state.ranged:
            return rows
        raised = self.segments.spread(where) & holds(self.premises.read(state, wires).signals)
        return np.where(raised & self.premises.logical, np.where(self._sides[0], np.inf, -np.inf), rows)

    def tally_slopes(self, state: State, table: Signals, by_belief: Floats, slopes: Slopes) -> Floats | None:
        evidence = self._evidence(state, table)
        beliefs = state.beliefs[self.slots]
        if self.shape.competing:
            stakes = self.by_name(by_belief * beliefs)
            pro = contra = self.by_slot(stakes - self.by_name(beliefs) * stakes.sum(axis=1, keepdims=True))
        else:
            pro, contra = self.calculus.belief_slopes(evidence.rows, self.segments.sum, beliefs)
            by_belief = by_belief * ((beliefs > 0) & (beliefs < 1) if self.contested else 1)
            pro, contra = (by_belief * pro,) * 2 if pro is contra else (by_belief * pro, by_belief * contra)
        slopes.evidence[self.slots] += pro if pro is contra else (pro + contra) / 2
        by_evidence = self.segments.spread(pro)
        if pro is not contra:
            by_evidence = np.where(evidence.rows < 0, self.segments.spread(contra), by_evidence)
        if evidence.scale is not None:
            by_evidence *= evidence.scale
        signals = self.premises.read(state, Wires(table, None)).signals
        by_factors, by_premise = self.weighing.slopes(state, table, signals, by_evidence, slopes.power)
        slopes.factors[:, state.layout.links[self.premises]] += by_factors
        return by_premise

    def swing(self, ranges: State, table: Signals, premises: Wires) -> Floats:
        evidence = ranges.kept[self].rows
        low, high = ends(evidence)
        swing = np.minimum(np.subtract(high, low, where=low < high, out=np.zeros(low.shape)), _CERTAIN)
        if self.shape.competing:
            swing *= self.segments.spread(self._contention(evidence))
        if self.contested:
            undone = premises.wait_varies() | varies(holds(premises.signals))
            swing = np.maximum(swing, SLIGHT * (undone & self.premises.logical))
        if (doubts := self.weighing.doubts) is not None:
            swing = np.maximum(swing, SLIGHT * (doubts > 0)) * varies(premises.signals)
        return np.asarray(swing)

    def _contention(self, evidence: Floats) -> Floats:
        """By how much each value of a `one of` could still pass the leader; for the leader, their sum.

        Evidence about a value that can no longer win decides nothing, however strong it is.
        """
        low, high = ends(np.clip(evidence, -_CERTAIN, _CERTAIN))
        worst, now, best = (
            self.by_name(self.segments.sum(each) + np.log(self.priors))
            for each in (low, np.clip(0, low, high), high)
        )
        leader = np.arange(self.shape.size)[:, None] == now.argmax(axis=1)[:, None]
        threats = np.maximum(best - (worst * leader).sum(axis=1, keepdims=True), 0) * ~leader
        return self.by_slot(threats + leader * threats.sum(axis=1, keepdims=True)) + SLIGHT


def _finite(evidence: Floats) -> Floats:
    return np.where(np.isinf(evidence), 0, evidence)
