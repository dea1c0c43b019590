"""From premises to beliefs, for all the names of one level that are concluded in the same way."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine.arrays import Segments, Signals
from kbshell.engine.calculus import certainty_of
from kbshell.engine.circuit import FALSE_ROW, Circuit
from kbshell.engine.settling import Tally, bound, settle
from kbshell.engine.state import State
from kbshell.model import Conclusion, Factors, Rule, Symbol, Value

_SILENT = Factors(1, 1)


class Link(NamedTuple):
    """One conclusion of one rule."""

    rule: Rule
    conclusion: Conclusion


class Member(NamedTuple):
    """A concluded proposition, and the links that lead to it."""

    symbol: Symbol
    value: Value | None
    prior: float
    links: list[Link]


class Shape(NamedTuple):
    size: int  # how many values exclude each other; 1 for independent propositions
    defined: bool
    competing: bool


class Block:
    """Propositions in consecutive slots, with their links in consecutive rows."""

    def __init__(self, shape: Shape, members: list[Member], circuit: Circuit, slots: slice) -> None:
        self.shape = shape
        self.members = members
        self.slots = slots
        self.calculus = circuit.layout.calculus
        # A value that no rule concludes gets one link that never fires, since a segment cannot be empty.
        self.links: list[Link | None] = [link for member in members for link in member.links or (None,)]
        self.segments = Segments([len(member.links) or 1 for member in members])
        self.priors = np.array([member.prior for member in members])[:, None]
        self._nodes = [node for member in members for node in _premises(member, circuit)]

    def close(self, circuit: Circuit) -> None:
        """Take the premises' rows from the closed circuit."""
        self.premises = circuit.rows_of(self._nodes)
        self.decisive = self.shape.size > 1
        if not self.shape.defined:
            self.reweigh(np.array([link.conclusion.factors if link else _SILENT for link in self.links]).T)

    def reweigh(self, factors: Floats) -> None:
        """Set each link's ls and ln, the two rows of `factors`."""
        self.factors = factors
        self.strengths = self.calculus.strengths(factors[:, :, None], self.segments.spread(self.priors))
        self._extremes = self.calculus.evidence(np.array([[1.0, -1.0]]), self.strengths)
        self._reads_failure = bool(self._extremes[:, 1].any())
        self.decisive = bool(np.isinf(self._extremes).any())

    @cached_property
    def ranks(self) -> Signals:
        """Each link's priority as a number from 1 up, comparable within the block."""
        priorities = [link.rule.notes.priority if link else 0 for link in self.links]
        rank = {priority: index for index, priority in enumerate(sorted(set(priorities)), 1)}
        return np.array([rank[priority] for priority in priorities], np.min_scalar_type(-len(rank) - 1))[
            :, None
        ]

    def run(self, state: State, table: Signals) -> None:
        premises = table.take(self.premises, axis=0)
        tally = self._define(premises) if self.shape.defined else self._weigh(premises, state)
        priors = self.priors.reshape(-1, self.shape.size, 1)
        tally = tally.map(lambda part: part.reshape(*priors.shape[:2], state.columns))
        beliefs, margins, contradicted = (bound if state.ranged else settle)(
            tally, priors, self.shape.competing
        )
        beliefs = state.beliefs[self.slots] = beliefs.reshape(len(self.members), state.columns)
        signals = state.signals[2 * self.slots.start : 2 * self.slots.stop]
        signals[0::2] = certainty_of(beliefs, self.priors)
        signals[1::2] = margins.reshape(beliefs.shape)
        if contradicted is not None:
            state.contradicted[self.slots] = np.repeat(contradicted[:, 0], self.shape.size, axis=0)

    def _define(self, premises: Signals) -> Tally:
        beliefs = (1.0 + self.segments.max(premises)) / 2
        if not self.decisive:
            return Tally(beliefs)
        proof = self.segments.max((premises == 1) * self.ranks)
        return Tally(beliefs, proof, np.zeros_like(proof))

    def _weigh(self, premises: Signals, state: State) -> Tally:
        evidence = state.evidence[self.slots.start] = self._evidence(premises, state.ranged)
        proof = refutation = None
        if self.decisive:
            proof, refutation = (
                self.segments.max((evidence == end) * self.ranks) for end in (np.inf, -np.inf)
            )
            evidence = np.where(np.isinf(evidence), 0, evidence)
        if self.shape.competing:
            return Tally(np.log(self.priors) + self.segments.sum(evidence), proof, refutation)
        return Tally(self.calculus.belief(evidence, self.segments.sum, self.priors), proof, refutation)

    def _evidence(self, premises: Signals, ranged: bool) -> Floats:
        if ranged:  # evidence is monotone on either side of certainty 0
            nearest_zero = np.minimum(np.maximum(premises[:, :1], 0), premises[:, 1:])
            low, high, middle = self.calculus.evidence(np.hstack([premises, nearest_zero]), self.strengths).T
            return np.stack([ufunc(ufunc(low, high), middle) for ufunc in (np.minimum, np.maximum)], axis=1)
        if premises.dtype != np.int8 or self.decisive:
            return self.calculus.evidence(premises, self.strengths)
        # A crisp premise has three values, so the calculus need only be looked up.
        evidence: Floats = (premises > 0).astype(float)
        evidence *= self._extremes[:, :1]
        return evidence + (premises < 0) * self._extremes[:, 1:] if self._reads_failure else evidence


def _premises(member: Member, circuit: Circuit) -> list[int]:
    nodes = [circuit.premise(member.symbol, rule, each.weight is None) for rule, each in member.links]
    return nodes or [FALSE_ROW]
