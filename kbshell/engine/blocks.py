"""From premises to beliefs and decisions, for the names of one level that are concluded alike."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.answers import beliefs_in
from kbshell.engine.arrays import TIE, Segments, Signals, best_other, holds, some
from kbshell.engine.calculus import certainty_of
from kbshell.engine.circuit import CircuitBuilder
from kbshell.engine.decisions import is_referred, policy_margins
from kbshell.engine.premises import PremiseRows
from kbshell.engine.ranges import LEAST_NEED, ends, floored, is_zero, replaced, untrue, varies
from kbshell.engine.settling import Claims, Settlement, margin_of, margin_slopes, outvoted, settle, threatened
from kbshell.engine.state import Flow, State, Wires
from kbshell.model import Link, Policy, Symbol, Value

SLIGHT = 1e-3  # the need for a rule that hardly moves a belief, and still matters
_PLAIN = Policy()


class BlockMember(NamedTuple):
    """A concluded proposition, and the links that lead to it."""

    symbol: Symbol
    value: Value | None
    prior: float
    links: list[Link]


class Shape(NamedTuple):
    size: int  # how many values exclude each other; 1 for independent propositions
    defined: bool
    competing: bool


class Slopes(NamedTuple):
    """Derivatives of a loss."""

    factors: Floats  # by the logs of each link's ls and ln, summed over the cases
    evidence: Floats  # by more evidence for each slot, case by case
    power: int  # with 2, the sums are of squares


class Block(ABC):
    """Propositions in consecutive slots, with their links in consecutive rows."""

    contested: bool  # whether a logical rule may have to be waited for

    def __init__(self, shape: Shape, members: list[BlockMember], graph: CircuitBuilder) -> None:
        self.shape, self.members = shape, members
        self.propositions = [(member.symbol.name, member.value) for member in members]
        self.slots = slots = graph.layout.allot(self.propositions)
        self.segments = Segments([len(member.links) for member in members])
        self.priors = np.array([member.prior for member in members])[:, None]
        symbols = [member.symbol for member in members for _ in member.links]
        self.premises = PremiseRows([link for member in members for link in member.links], symbols, graph)
        self._signals = slice(2 * slots.start, 2 * slots.stop)
        self._rows_of: dict[str, list[int]] = {}
        for row, member in enumerate(members):
            self._rows_of.setdefault(member.symbol.name, []).append(row)
        goals = (members[rows[0]].symbol for rows in self._rows_of.values())
        self._policies = [goal for goal in goals if goal.goal and goal.policy != _PLAIN]

    @abstractmethod
    def tally(self, state: State, table: Signals, signals: Signals) -> tuple[Floats, Claims | None]:
        """Each proposition's score from finite evidence, and the claims of the rules that leave no doubt."""

    @abstractmethod
    def claims(self, where: Bools) -> Claims:
        """The claims of some of the logical rules."""

    def by_name(self, array: Signals) -> Signals:
        return array.reshape(len(array) // self.shape.size, self.shape.size, array.shape[1])

    def by_slot(self, array: Signals) -> Signals:
        """The inverse of `by_name`. What a name has once, each of its values gets."""
        repeated = array if array.shape[1] == self.shape.size else array.repeat(self.shape.size, axis=1)
        return repeated.reshape(len(self.members), array.shape[2])

    def top_rank(self, where: Bools) -> Signals:
        return self.by_name(self.segments.max(where * self.premises.ranks))

    def run(self, state: State, wires: Wires) -> None:
        signals, waiting = self.premises.read(state, wires)
        outcome, firing = self._settle(state, wires.signals, signals)
        beliefs, margins = state.beliefs[self.slots], state.signals[self._signals][1::2]
        beliefs[:], margins[:] = self.by_slot(outcome.beliefs), self.by_slot(outcome.margins)
        if outcome.contradicted is not None:
            flags = state.flags
            flags.contradicted[self.slots] = flags.waiting[self.slots] = self.by_slot(outcome.contradicted)
        answered = self._take_answers(state, beliefs, margins) if state.inputs.overrides else []
        state.signals[self._signals][0::2] = certainty_of(beliefs, self.priors)
        plain = margins.copy() if self.shape.defined and self._policies else margins
        for goal in self._policies:
            self._apply_policy(state, goal, beliefs, margins)
        if waiting is not None:
            self._wait(state, waiting, firing, plain, answered)
        if self.shape.size > 1 and not self.shape.competing:
            margins[:] = self.by_slot(without_rivals(self.by_name(margins), state.ranged))
        for goal in self._policies:  # rules read the decision, not how near it was
            for row in self._rows_of[goal.name]:
                verdict = state.verdicts[self.slots.start + row] = margins[row].copy()
                margins[row] = np.sign(verdict) * (np.abs(verdict) > TIE)

    def _settle(self, state: State, table: Signals, signals: Signals) -> tuple[Settlement, Claims | None]:
        """The outcome, and the claims of the logical rules that fire and of all that leave no doubt."""
        scores, certain = self.tally(state, table, signals)
        setting = self.by_name(self.priors), self.shape.competing, state.ranged
        outcome = settle(self.by_name(scores), certain, *setting)
        if not self.contested:
            return outcome, None
        firing = self.claims(holds(signals))
        if certain is not None:
            firing = Claims(*map(np.maximum, firing, certain))
            if all(map(np.array_equal, firing, certain)):
                return outcome, firing
        if self.shape.defined and not self.premises.ranked:
            return outcome, firing
        strict = settle(self.by_name(scores), firing, *setting)
        where = outvoted(outcome, strict, state.ranged)
        state.kept[self, outvoted] = self.by_slot(where)
        beliefs, margins = (replaced(*pair, where, state.ranged) for pair in zip(outcome[:2], strict[:2]))
        contradicted = (
            None if outcome.contradicted is None else outcome.contradicted & untrue(where, state.ranged)
        )
        return Settlement(beliefs, margins, contradicted), firing

    def _take_answers(self, state: State, beliefs: Floats, margins: Floats) -> list[int]:
        """Let the answers for concluded names override their rules. The result has the rows that they set."""
        answered = []
        for name in state.inputs.overrides.keys() & self._rows_of.keys():
            rows = self._rows_of[name]
            symbol = self.members[rows[0]].symbol
            stated = dict(zip(symbol.outcomes, beliefs_in(symbol, state.inputs.overrides[name])))
            rows = [row for row in rows if not np.isnan(stated[self.members[row].value])]
            beliefs[rows] = given = np.array([stated[self.members[row].value] for row in rows])[:, None]
            exclusive = self.shape.size > 1 and given.any()
            margins[rows] = margin_of(given, self.shape.competing) if exclusive else 2 * given - 1
            answered += rows
        for flag in state.flags:
            flag[self.slots][answered] = False
        return answered

    def _apply_policy(self, state: State, goal: Symbol, beliefs: Floats, margins: Floats) -> None:
        rows, flags = self._rows_of[goal.name], state.flags
        values, slots = [self.members[row].value for row in rows], np.add(rows, self.slots.start)
        own = policy_margins(goal, values, beliefs[rows], self.shape.competing, state.ranged)
        referred = flags.referred[slots] = is_referred(goal.policy, values, beliefs[rows], state.ranged)
        undecided = flags.waiting[slots] = flags.contradicted[slots] | referred
        margins[rows] = replaced(margins[rows] if own is None else own, 0, undecided, state.ranged)

    def _wait(
        self, state: State, waiting: Bools, firing: Claims | None, plain: Floats, answered: list[int]
    ) -> None:
        """Withhold the decisions that a waiting rule could overturn, and mark the names that wait."""
        ranged, flags, margins = state.ranged, state.flags, state.signals[self._signals][1::2]
        unanswered = np.ones((len(margins), 1), bool)
        unanswered[answered] = False
        if firing is not None:
            threat = threatened(self.by_name(plain), firing, self.claims(waiting), ranged)
            withheld = flags.withheld[self.slots] = self.by_slot(threat) & unanswered
            # A value whose rules have all failed is out, whatever the others wait for.
            new = np.minimum(margins, 0) * (plain < -TIE) if self.shape.defined else 0
            margins[:] = replaced(margins, new, withheld, ranged)
            flags.waiting[self.slots] |= withheld
        named = self.by_name(margins)
        undecided = is_zero(named, ranged) if self.shape.size == 1 else untrue(some(named > TIE), ranged)
        waits = undecided & some(self.by_name(self.segments.max(waiting)))
        flags.waiting[self.slots] |= self.by_slot(waits) & unanswered

    # The way back for slopes

    def pass_slope(self, state: State, table: Signals, flow: Flow, slopes: Slopes) -> Floats | None:
        """Take this block's slopes out of the flow. The result is by each premise, unless those are crisp."""
        beliefs, own = state.beliefs[self.slots], flow.signals[self._signals]
        by_certainty, by_margin = own[0::2], own[1::2]
        slope = by_certainty / np.where(beliefs > self.priors, 1 - self.priors, self.priors)
        slope += flow.beliefs[self.slots]
        if by_margin.any():
            named, margins = self.by_name(beliefs), self.by_name(state.signals[self._signals][1::2])
            slope += self.by_slot(
                margin_slopes(named, margins, self.by_name(by_margin), self.shape.competing)
            )
        slope[state.flags.contradicted[self.slots]] = 0
        own[:] = flow.beliefs[self.slots] = 0
        return self.tally_slopes(state, table, slope, slopes)

    @abstractmethod
    def tally_slopes(
        self, state: State, table: Signals, by_belief: Floats, slopes: Slopes
    ) -> Floats | None: ...

    # The way back for the need to know

    def pass_need(self, ranges: State, wires: Wires, need: Floats) -> Floats:
        """Share out each name's need among its links, by how much each could still swing it."""
        margins, beliefs = ranges.signals[self._signals][1::2], ranges.beliefs[self.slots]
        moves, wait_varies = varies(margins) | varies(beliefs), varies(ranges.flags.waiting[self.slots])
        premises = self.premises.read(ranges, wires)
        swing = self.swing(ranges, wires.signals, premises)
        if wires.waiting is not None:  # a tie that stays a tie may still cease to wait
            tied = self.segments.spread(wait_varies & ~moves)
            swing = np.maximum(swing, SLIGHT * (premises.wait_varies() & tied))
        total = np.maximum(self.by_name(self.segments.sum(swing)).sum(axis=1, keepdims=True), LEAST_NEED)
        share = self.by_name(need * (moves | wait_varies)).sum(axis=1, keepdims=True) / total
        return floored(self.segments.spread(self.by_slot(share)) * swing)

    @abstractmethod
    def swing(self, ranges: State, table: Signals, premises: Wires) -> Floats: ...


def without_rivals(margins: Floats, ranged: bool) -> Floats:
    """Once a value is chosen, the others are false, even those whose own rules could not say."""
    beaten = best_other(margins) > TIE
    margins = replaced(margins, -1, beaten & is_zero(margins, ranged), ranged)
    if ranged:
        high = ends(margins)[1]
        np.minimum(high, -2 * TIE, out=high, where=ends(beaten)[0] & (high >= -TIE))
    return margins
