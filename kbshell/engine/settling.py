"""From the evidence for each value to beliefs, where certain evidence goes to the rule of highest rank.

Arrays here are indexed by name, then by value, then by column. A yes/no name has one value.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.arrays import Signals, best_other, opposite
from kbshell.engine.calculus import margin_of, uncertain


class Tally(NamedTuple):
    """The case for each proposition. The last two are the top rank of a rule that leaves no doubt, or 0."""

    score: Floats  # the belief from finite evidence or, among competing values, its log
    proof: Signals | None = None
    refutation: Signals | None = None

    def map(self, change: Callable[[Signals], Signals]) -> "Tally":
        return Tally(change(self.score), *(None if part is None else change(part) for part in self[1:]))


class Outcome(NamedTuple):
    beliefs: Floats
    margins: Floats
    contradicted: Bools | None = None  # for each name


def settle(tally: Tally, priors: Floats, competing: bool) -> Outcome:
    score, proof, refutation = tally
    if proof is None or refutation is None:
        beliefs = _shares(score) if competing else score
        return Outcome(beliefs, margin_of(beliefs, competing))
    tier = np.where(proof >= refutation, proof, -refutation)
    top = tier.max(axis=1, keepdims=True)
    leading = tier == top
    shared = _several(leading)
    clash = _some(leading & (proof == refutation) & (proof > 0))
    contradicted = clash | (shared & (top != 0 if competing else top > 0))
    if competing:
        beliefs = np.where(leading & shared, _shares(np.where(leading, score, -np.inf)), leading)
    else:
        beliefs = np.where(tier == 0, score, leading & (tier > 0))
    beliefs = np.where(contradicted, priors, beliefs)
    return Outcome(beliefs, np.where(contradicted, 0, margin_of(beliefs, competing)), contradicted)


def bound(tally: Tally, priors: Floats, competing: bool) -> Outcome:
    """`settle` for ranges: the extremes, with each value in turn at one end and the rest at the other."""
    size = priors.shape[1]
    alone = np.eye(size, size + (size > 1), dtype=int)  # the extra column has all at one end
    corners = tally.map(lambda part: part[:, np.arange(size)[:, None], np.hstack([alone, 1 - alone])])
    beliefs, margins, contradicted = settle(corners, priors, competing)
    beliefs, margins = _span(beliefs), _span(margins)
    if competing and size > 2:
        # A loser comes closest not at a corner, but where the also-rans rise to dilute the leader.
        diluted = np.minimum(margins / (size - 1), beliefs - best_other(opposite(beliefs, True)))
        margins[..., 1] = np.where(margins < 0, diluted, margins)[..., 1]
    if contradicted is None or tally.proof is None or tally.refutation is None:
        return Outcome(beliefs, margins)
    clashing, outranked = _hazards(tally.proof, tally.refutation)
    clashing |= contradicted.any(axis=2, keepdims=True)
    # Taken value by value, a belief can rise almost to the certainty at which it would clash or lose.
    unproved = (tally.proof[..., :1] == 0) & (tally.proof[..., 1:] > 0) & (size > 1 and not competing)
    for where, belief, margin in ((clashing, priors, 0), (outranked, 0, -1), (unproved, 1, 0)):
        if where.any():
            beliefs, margins = _widened(beliefs, belief, where), _widened(margins, margin, where)
    return Outcome(beliefs, margins, clashing)


def _hazards(proof: Signals, refutation: Signals) -> tuple[Bools, Bools]:
    """What open questions could bring about away from the corners.

    For each name, certain evidence of equal rank on two sides; for each value, a proof that is outranked.
    """
    sure_proof, best_proof = proof[..., :1], proof[..., 1:]
    best_refutation, sure_refutation = refutation[..., :1], refutation[..., 1:]
    changing = _some((sure_proof < best_proof) | (sure_refutation < best_refutation))
    unbeaten = np.where(sure_proof > best_refutation, sure_proof, 0).max(axis=1, keepdims=True)
    contending = (best_proof > 0) & (best_proof >= np.maximum(unbeaten, sure_refutation))
    both_ways = _some(contending & (best_refutation > 0) & (best_refutation >= sure_proof))
    all_out = ~_some(best_refutation == 0) & (unbeaten == 0) & (proof.shape[1] > 1)
    outranked = (best_proof > 0) & (best_other(best_proof) > np.maximum(sure_proof, 1))
    return changing & (both_ways | all_out | _several(contending)), changing & outranked


def _some(values: Signals) -> Bools:
    return np.asarray(values.any(axis=1, keepdims=True))


def _several(values: Signals) -> Bools:
    return np.asarray(values.sum(axis=1, keepdims=True) > 1)


def _shares(scores: Floats) -> Floats:
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    return uncertain(shares / shares.sum(axis=1, keepdims=True))


def _span(array: Floats) -> Floats:
    corners = np.ascontiguousarray(np.moveaxis(array, -1, 0))  # reducing along a short last axis is slow
    return np.stack([corners.min(axis=0), corners.max(axis=0)], axis=-1)


def _widened(ranges: Floats, point: Floats | int, where: Bools) -> Floats:
    ends = np.minimum(ranges[..., :1], point), np.maximum(ranges[..., 1:], point)
    return np.where(where, np.concatenate(ends, axis=-1), ranges)
