"""From premises to beliefs, for all the names of one level that are concluded in the same way."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.arrays import Segments, Signals, best_other, opposite
from kbshell.engine.calculus import certainty_of, margin_of, uncertain
from kbshell.engine.circuit import FALSE_ROW, Circuit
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


class Tally(NamedTuple):
    """The case for each proposition, by name, value and column.

    `proof` and `refutation` are the highest rank of a rule that leaves no doubt, or 0.
    """

    score: Floats  # the belief from finite evidence or, among competing values, its log
    proof: Signals | None = None
    refutation: Signals | None = None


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
        shape = (len(self.members) // self.shape.size, self.shape.size, state.columns)
        tally = Tally(*(part if part is None else part.reshape(shape) for part in tally))  # type: ignore[arg-type]
        beliefs, margins, contradicted = self._bound(tally) if state.ranged else self._settle(tally)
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

    def _settle(self, tally: Tally) -> tuple[Floats, Floats, Bools | None]:
        """Beliefs, margins and contradictions, once certain evidence has gone to the highest rank."""
        score, proof, refutation = tally
        competing = self.shape.competing
        if proof is None or refutation is None:
            beliefs = uncertain(_normalised(score)) if competing else score
            return beliefs, margin_of(beliefs, competing), None
        tier = np.where(proof >= refutation, proof, -refutation)
        top = tier.max(axis=1, keepdims=True)
        leading = tier == top
        shared = leading.sum(axis=1, keepdims=True) > 1
        clash = (leading & (proof == refutation) & (proof > 0)).any(axis=1, keepdims=True)
        contradicted = clash | (shared & (top != 0 if competing else top > 0))
        if competing:
            beliefs = np.where(
                leading & shared, uncertain(_normalised(np.where(leading, score, -np.inf))), leading
            )
        else:
            beliefs = np.where(tier == 0, score, leading & (tier > 0))
        beliefs = np.where(contradicted, self.priors.reshape(-1, self.shape.size, 1), beliefs)
        return beliefs, np.where(contradicted, 0, margin_of(beliefs, competing)), contradicted

    def _bound(self, tally: Tally) -> tuple[Floats, Floats, Bools | None]:
        """The same as ranges: the extremes, with each value in turn at one end and the rest at the other."""
        size = self.shape.size
        alone = np.eye(size, dtype=int)
        corners = np.arange(size)[:, None], np.hstack([alone, 1 - alone])
        spread = Tally(*(part if part is None else part[:, corners[0], corners[1]] for part in tally))  # type: ignore[arg-type]
        beliefs, margins, contradicted = self._settle(spread)
        beliefs, margins = _span(beliefs), _span(margins)
        if self.shape.competing and size > 2:
            # A loser comes closest not at a corner, but where the also-rans rise to dilute the leader.
            diluted = np.minimum(margins / (size - 1), beliefs - best_other(opposite(beliefs, True)))[..., 1]
            margins[..., 1] = np.where(margins[..., 1] < 0, diluted, margins[..., 1])
        if contradicted is None or tally.proof is None or tally.refutation is None:
            return beliefs, margins, None
        clashing, outranked = _hazards(tally.proof, tally.refutation)
        clashing |= contradicted.any(axis=2, keepdims=True)
        beliefs = _widened(_widened(beliefs, self.priors.reshape(-1, size, 1), clashing), 0, outranked)
        return beliefs, _widened(_widened(margins, 0, clashing), -1, outranked), clashing


def _premises(member: Member, circuit: Circuit) -> list[int]:
    premise_of = member.symbol.premise_of
    return [circuit.add(premise_of(rule), each.weight is None) for rule, each in member.links] or [FALSE_ROW]


def _normalised(scores: Floats) -> Floats:
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _span(array: Floats) -> Floats:
    if array.shape[-1] == 2:  # reducing along so short an axis is slow
        return np.stack([ufunc(array[..., 0], array[..., 1]) for ufunc in (np.minimum, np.maximum)], axis=-1)
    return np.stack([array.min(axis=-1), array.max(axis=-1)], axis=-1)


def _widened(ranges: Floats, point: Floats | float, where: Bools) -> Floats:
    ends = np.minimum(ranges[..., :1], point), np.maximum(ranges[..., 1:], point)
    return np.where(where, np.concatenate(ends, axis=-1), ranges)


def _hazards(proof: Signals, refutation: Signals) -> tuple[Bools, Bools]:
    """What open questions could bring about away from the corners.

    For each name, certain evidence of equal rank on two sides; for each value, a proof that is outranked.
    """
    sure_proof, best_proof = proof[..., :1], proof[..., 1:]
    best_refutation, sure_refutation = refutation[..., :1], refutation[..., 1:]

    def some(values: Signals) -> Bools:
        return np.asarray(values.any(axis=1, keepdims=True))

    changing = some((sure_proof < best_proof) | (sure_refutation < best_refutation))
    unbeaten = np.where(sure_proof > best_refutation, sure_proof, 0).max(axis=1, keepdims=True)
    contending = (best_proof > 0) & (best_proof >= np.maximum(unbeaten, sure_refutation))
    both_ways = some(contending & (best_refutation > 0) & (best_refutation >= sure_proof))
    all_out = ~some(best_refutation == 0) & (unbeaten == 0) & (proof.shape[1] > 1)
    clashing = both_ways | all_out | (contending.sum(axis=1, keepdims=True) > 1)
    outranked = (best_proof > 0) & (best_other(best_proof) > np.maximum(sure_proof, 1))
    return changing & clashing, changing & outranked
