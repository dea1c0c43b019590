"""From the evidence for each value to beliefs and margins, with certain evidence going by priority.

Arrays here are indexed by name, then by value, then by column. A yes/no name has one value.
"""

from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.arrays import TIE, Signals, best_other, several, some
from kbshell.engine.calculus import uncertain
from kbshell.engine.ranges import opposite, replaced, untrue


class Claims(NamedTuple):
    """For each proposition, the top rank among some rules that speak for it and against it; 0 for none."""

    proof: Signals
    refutation: Signals


class Settlement(NamedTuple):
    beliefs: Floats
    margins: Floats
    contradicted: Bools | None = None  # for each name


def margin_of(beliefs: Floats, competing: bool, ranged: bool = False) -> Floats:
    """By how much each value wins or loses its decision."""
    if beliefs.shape[-2] == 1:
        return 2 * beliefs - 1
    lead = beliefs - best_other(opposite(beliefs, ranged))
    if competing:
        return lead
    # Taken value by value, a value is still not chosen while another is believed as much.
    return np.minimum(2 * beliefs - 1, lead > TIE)


def settle(
    scores: Floats, claims: Claims | None, priors: Floats, competing: bool, ranged: bool
) -> Settlement:
    """`scores` are the beliefs from finite evidence or, among competing values, their logs."""
    if claims is None:
        return _compete(scores, ranged) if competing else Settlement(scores, margin_of(scores, False, ranged))
    proof, refutation = claims
    upheld = proof >= opposite(refutation, ranged)
    tier = np.where(upheld, proof, -opposite(refutation, ranged))
    rival = best_other(opposite(tier, ranged))
    leading, proved = tier >= rival, tier > 0
    clash = proved & (refutation >= np.maximum(opposite(proof, ranged), 1))
    contradicted = some(leading & clash) | several(leading & proved)
    if competing:
        contradicted |= several(leading & (opposite(tier, ranged) < 0))
        beliefs, margins, _ = _compete(np.where(tier < 0, -np.inf, scores), ranged, np.sign(tier - rival))
    else:
        beliefs = np.where(tier == 0, scores, proved)
        if tier.shape[1] > 1:
            beliefs = replaced(beliefs, 0, proved & untrue(leading, ranged), ranged)
        margins = margin_of(beliefs, False, ranged)
        if ranged and tier.shape[1] > 1:  # a rival's belief may come near 1, yet it cannot beat a higher rank
            margins = np.where(proved & (tier > rival), 2 * beliefs - 1, margins)
    if not contradicted.any():
        return Settlement(beliefs, margins)
    beliefs, margins = (
        replaced(beliefs, priors, contradicted, ranged),
        replaced(margins, 0, contradicted, ranged),
    )
    return Settlement(beliefs, margins, contradicted)


def _compete(scores: Floats, ranged: bool, standing: Signals | None = None) -> Settlement:
    """Values share one unit of belief, unless certain evidence has put one above its rivals or below."""
    if ranged:
        beliefs = 1 / (1 + np.exp(_log_total_of_others(opposite(scores, True)) - scores))
    else:
        beliefs = np.exp(scores - scores.max(axis=1, keepdims=True))
        # A single column would be summed in another order than a batch.
        beliefs /= (
            beliefs.sum(axis=1, keepdims=True) if beliefs.shape[2] > 1 else beliefs.cumsum(axis=1)[:, -1:]
        )
    beliefs = uncertain(beliefs)
    if standing is not None:
        beliefs = np.where(standing == 0, np.nan_to_num(beliefs), standing > 0)
    if not ranged:
        return Settlement(beliefs, margin_of(beliefs, True))
    # A lead is the larger belief times a share that the two scores alone decide, so its sign is exact.
    gap = scores - best_other(opposite(scores, True))
    if standing is not None:
        gap = np.where(standing == 0, np.nan_to_num(gap), standing * np.inf)
    larger = np.where(gap > 0, beliefs, np.maximum(best_other(opposite(beliefs, True)), 1 / scores.shape[1]))
    return Settlement(beliefs, -np.sign(gap) * np.expm1(-np.abs(gap)) * larger)


def _log_total_of_others(scores: Floats) -> Floats:
    """From the totals before and after each value, since the total less its own would lose the small ones."""
    padded = np.pad(scores, ((0, 0), (1, 1), (0, 0)), constant_values=-np.inf)
    before = np.logaddexp.accumulate(padded[:, :-2], axis=1)
    after = np.logaddexp.accumulate(padded[:, :1:-1], axis=1)[:, ::-1]
    return np.asarray(np.logaddexp(before, after))


def margin_slopes(beliefs: Floats, margins: Floats, by_margin: Floats, competing: bool) -> Floats:
    """From the slopes by the margins to those by the beliefs. A margin that a rule has cut off has none."""
    if not competing:
        return np.asarray(2 * by_margin * (margins == 2 * beliefs - 1))
    by_margin = by_margin * (margins == margin_of(beliefs, True))
    # Each value is measured against the leader, and the leader against the runner-up.
    top = beliefs == beliefs.max(axis=1, keepdims=True)
    leader = top & (top.cumsum(axis=1) == 1)
    second = np.arange(beliefs.shape[1])[:, None] == np.where(leader, -1, beliefs).argmax(axis=1)[:, None]
    of_leader, of_rest = ((by_margin * whose).sum(axis=1, keepdims=True) for whose in (leader, ~leader))
    return np.asarray(by_margin - leader * of_rest - second * of_leader)


def outvoted(outcome: Settlement, strict: Settlement, ranged: bool) -> Bools:
    """The names that would be decided otherwise if every logical rule that fires were certain."""
    margins = opposite(outcome.margins, ranged)
    wins, loses = strict.margins > TIE, opposite(strict.margins, ranged) < -TIE
    stands = outcome.margins >= -TIE if margins.shape[1] == 1 else outcome.margins > TIE
    differs: Bools = some((wins & (margins <= TIE)) | (loses & stands))
    return differs


def threatened(margins: Floats, firing: Claims, waiting: Claims, ranged: bool) -> Bools:
    """The names whose decision a logical rule would overturn, if only it could be evaluated."""
    proof, refutation = (opposite(side, ranged) for side in firing)
    best = (proof * (proof >= firing.refutation)).max(axis=1, keepdims=True)
    rising = (opposite(margins, ranged) <= TIE) & (waiting.proof > np.maximum(best, refutation))
    falling = (margins > TIE) & (waiting.refutation > proof)
    threat: Bools = some(rising | falling)
    return threat
