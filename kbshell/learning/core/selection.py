"""Chooses among candidate rules by adding, dropping and swapping, as if all weights were refitted each time.

Near a fit the loss is quadratic, and the sweep operator (Goodnight, 1979) then gives the effect of every
such move at once. So a rule is worth only what the others cannot do in its place. Each output has a tableau
of its own; a premise pays its penalty once, and a smaller one for each output that it speaks to.
"""

from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core.kernels import kernel, subkernel

LEAST_GAIN = 0.01
NONE = -1


class Admission(NamedTuple):
    """What it takes for each candidate to be in the base."""

    penalties: Floats
    stiffness: Floats  # how many times the quadratic understates the loss of a premise
    signs: Ints  # by premise and output: the sign that a weight must have, or 0 if either will do
    rivals: Bools  # by pair: whether they cannot both be
    per_output: float
    most: int  # premises
    page: int  # premises, beyond which each pays `overflow` too
    overflow: float

    def total(self, active: Bools) -> float:
        """What a base with these weights pays."""
        used = active.any(axis=1)
        past_page = max(0, int(used.sum()) - self.page)
        return float(
            self.penalties[used].sum() + self.per_output * active[1:].sum() + self.overflow * past_page
        )


def select(
    hessians: Floats,
    gradient: Floats,
    weights: Floats,
    active: Bools,
    admission: Admission,
    kept: int,
    moves: int,
) -> tuple[Bools, Floats, Floats]:
    """The weights that pay after at most `moves` changes, estimates of them, and each premise's gain.

    The first `kept` premises stay.
    """
    slopes = gradient.T + np.einsum("kij,jk->ki", hessians, weights)
    tableaus = np.concatenate([hessians, slopes[:, :, None]], axis=2)
    inside, gains, count = np.zeros(tableaus.shape[:2], bool), np.zeros(len(weights)), len(weights)
    _improve(
        tableaus,
        inside,
        active.T.copy(),
        admission,
        kept,
        moves,
        gains,
        active.sum(axis=1),
        np.zeros(count, bool),
    )
    return inside.T.copy(), (tableaus[:, :, -1] * inside).T.copy(), gains


@subkernel
def _sweep(tableau: Floats, inside: Bools, rule: int) -> None:
    """Move a weight into the base or out of it.

    The last column then holds each weight inside and the gradient of each one outside. The diagonal holds,
    likewise, the negated variance or the curvature that the weights inside leave.
    """
    pivots = tableau[rule]
    pivot = pivots[rule]
    scale = (-1 if inside[rule] else 1) / pivot
    for other in range(len(tableau)):
        line = tableau[other]
        entry = line[rule]
        if other != rule:
            share = entry / pivot
            for place in range(len(line)):
                line[place] -= share * pivots[place]
            line[rule] = entry * scale
    for place in range(len(pivots)):
        pivots[place] *= scale
    pivots[rule] = -1 / pivot
    inside[rule] = not inside[rule]


@subkernel
def _gain(tableau: Floats, inside: bool, rule: int, sign: int) -> float:
    """What a weight saves, whether it is in the base or would be added."""
    slope = tableau[rule, -1]
    return slope * slope / abs(tableau[rule, rule]) / 2 if inside or slope * sign >= 0 else 0.0


@kernel
def _improve(
    tableaus: Floats,
    inside: Bools,
    start: Bools,
    admission: Admission,
    kept: int,
    moves: int,
    gains: Floats,
    spoken: Ints,
    tried: Bools,
) -> None:
    """Make the best move until none pays. `spoken` counts each premise's outputs, and none moves twice."""
    for output in range(len(inside)):
        for rule in range(len(gains)):
            if start[output, rule]:
                _sweep(tableaus[output], inside[output], rule)
    for move in range(moves + 1):
        if len(inside) > 1 and move % 4 == 0 and move < moves:
            _review_outputs(tableaus, inside, admission, kept, spoken)
        _tally_gains(tableaus, inside, admission, spoken, gains)
        added, dropped = _best_move(tableaus, inside, admission, kept, gains, spoken, tried)
        if added == dropped or move == moves:
            break
        tried[max(added, 0)] = tried[max(dropped, 0)] = True
        for output in range(len(inside)):
            tableau, own = tableaus[output], inside[output]
            if dropped != NONE and own[dropped]:
                _sweep(tableau, own, dropped)
                spoken[dropped] -= 1
            if (
                added != NONE
                and _gain(tableau, own[added], added, admission.signs[added, output]) > admission.per_output
            ):
                _sweep(tableau, own, added)
                spoken[added] += 1


@subkernel
def _review_outputs(tableaus: Floats, inside: Bools, admission: Admission, kept: int, spoken: Ints) -> None:
    """Let each premise of the base speak to the outputs for which it pays, and to no others."""
    for output in range(len(inside)):
        tableau, own = tableaus[output], inside[output]
        for rule in range(1, len(own)):
            gain = _gain(tableau, own[rule], rule, admission.signs[rule, output])
            leaves = own[rule] and rule >= kept and spoken[rule] > 1 and gain < admission.per_output
            if leaves or (spoken[rule] and not own[rule] and gain > 1.5 * admission.per_output):
                spoken[rule] += -1 if leaves else 1
                _sweep(tableau, own, rule)


@subkernel
def _tally_gains(tableaus: Floats, inside: Bools, admission: Admission, spoken: Ints, gains: Floats) -> None:
    """What each premise saves, or would save, less what it pays for its outputs."""
    for rule in range(len(gains)):
        gains[rule] = 0.0
    for output in range(len(inside)):
        tableau, own = tableaus[output], inside[output]
        for rule in range(len(gains)):
            gain = _gain(tableau, own[rule], rule, admission.signs[rule, output])
            if own[rule]:
                gains[rule] += gain * admission.stiffness[rule] - admission.per_output
            elif not spoken[rule]:
                gains[rule] += max(0.0, gain - admission.per_output)


@subkernel
def _best_move(
    tableaus: Floats,
    inside: Bools,
    admission: Admission,
    kept: int,
    gains: Floats,
    spoken: Ints,
    tried: Bools,
) -> tuple[int, int]:
    """The premise to add and the one to drop, either of which may be NONE. Dropping goes first."""
    penalties, rivals, count, size = admission.penalties, admission.rivals, len(gains), 0
    best, added, dropped = LEAST_GAIN, NONE, NONE
    for old in range(count):
        size += spoken[old] > 0
    for old in range(kept, count):
        saving = penalties[old] - gains[old] + admission.overflow * (size > admission.page)
        if spoken[old] and saving > best:
            best, dropped = saving, old
    for new in range(count if dropped == NONE else 0):
        if spoken[new] or tried[new]:
            continue
        conflicts, net = 0, gains[new] - penalties[new]
        for old in range(count):
            conflicts += rivals[new, old] and spoken[old] > 0
        gain = net - admission.overflow * (size >= admission.page)
        if gain > best and size < admission.most and not conflicts:
            best, added, dropped = gain, new, NONE
        for old in range(kept, count if conflicts < 2 else 0):
            if spoken[old] and conflicts == rivals[new, old]:
                gain = net + penalties[old] + _swap_gain(tableaus, inside, admission, new, old)
                if gain > best:
                    best, added, dropped = gain, new, old
    return added, dropped


@subkernel
def _swap_gain(tableaus: Floats, inside: Bools, admission: Admission, new: int, old: int) -> float:
    """What adding one premise gains more, or less, if another is dropped with it."""
    total, charge, last = 0.0, admission.per_output, tableaus.shape[1]
    for output in range(len(inside)):
        if inside[output, old]:
            tableau, sign = tableaus[output], admission.signs[new, output]
            weight, variance, overlap = tableau[old, last], -tableau[old, old], tableau[new, old]
            freed = tableau[new, last] * variance + overlap * weight
            after = (
                freed**2 / (tableau[new, new] * variance + overlap**2) / variance / 2 * (freed * sign >= 0)
            )
            alone, lost = _gain(tableau, inside[output, new], new, sign), weight**2 / variance / 2
            total += max(0.0, after - charge) - max(0.0, alone - charge) - lost + charge
            total -= (admission.stiffness[old] - 1) * max(0.0, alone - after + lost)
    return total
