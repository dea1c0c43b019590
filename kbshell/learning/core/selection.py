"""Chooses among candidate rules by adding, dropping and swapping, as if all weights were refitted each time.

Near a fit the loss is quadratic, and the sweep operator (Goodnight, 1979) then gives the effect of every
such move at once. So a rule is worth only what the others cannot do in its place. Each output has a tableau
of its own; a premise pays its penalty once, and a smaller one for each output that it speaks to.
"""

from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core.coding import Degrees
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


class _Tableau(NamedTuple):
    """The swept Hessians, by output. Only the lines of weights inside the base are kept up to date."""

    hessians: Degrees
    lines: Floats
    slopes: Floats  # each weight inside, and the gradient of each one outside
    pivots: Floats  # likewise, the negated variance, or the curvature that the weights inside leave
    inside: Bools
    spoken: Ints  # by premise: for how many outputs it has a weight


def select(
    hessians: Degrees,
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
    count, used = len(weights), np.flatnonzero(active.any(axis=1))
    slopes = np.ascontiguousarray(gradient.T + np.einsum("kji,jk->ki", hessians[:, used], weights[used]))
    pivots = np.ascontiguousarray(np.einsum("kii->ki", hessians), float)
    inside, gains = np.zeros(slopes.shape, bool), np.zeros(count)
    tableau = _Tableau(hessians, np.empty(hessians.shape), slopes, pivots, inside, np.zeros(count, np.int64))
    room = np.zeros(count, bool), np.empty(count, np.int64), np.empty(count)
    by_output = admission._replace(signs=np.ascontiguousarray(admission.signs.T))
    _improve(tableau, active, by_output, kept, moves, gains, *room)
    return inside.T.copy(), (slopes * inside).T.copy(), gains


@subkernel
def _subtract(line: Floats, other: Floats, share: float) -> None:
    for place in range(len(line)):
        line[place] -= share * other[place]


@subkernel
def _bring_up_to_date(lines: Floats, hessian: Degrees, inside: Bools, rule: int) -> None:
    """Compute the line of a weight outside the base from the lines of those inside."""
    own = lines[rule]
    for place in range(len(own)):
        own[place] = hessian[rule, place]
    for other in range(len(own)):
        if inside[other]:
            _subtract(own, lines[other], float(hessian[rule, other]))
    for other in range(len(own)):
        if inside[other]:
            own[other] = lines[other, rule]


@subkernel
def _sweep(tableau: _Tableau, output: int, rule: int) -> None:
    """Move a weight into the base or out of it."""
    lines, inside = tableau.lines[output], tableau.inside[output]
    slopes, pivots, own = tableau.slopes[output], tableau.pivots[output], lines[rule]
    if not inside[rule]:
        _bring_up_to_date(lines, tableau.hessians[output], inside, rule)
    pivot, slope, way = pivots[rule], slopes[rule], -1 if inside[rule] else 1
    for other in range(len(own)):
        share = own[other] / pivot
        slopes[other] -= share * slope
        pivots[other] -= share * own[other]
        if inside[other] and other != rule:
            _subtract(lines[other], own, share)
            lines[other, rule] = share * way
    for place in range(len(own)):
        own[place] *= way / pivot
    slopes[rule], pivots[rule] = slope * way / pivot, -1 / pivot
    inside[rule] = not inside[rule]
    tableau.spoken[rule] += way


@subkernel
def _gain(tableau: _Tableau, signs: Ints, output: int, rule: int) -> float:
    """What a weight saves, whether it is in the base or would be added."""
    slope = tableau.slopes[output, rule]
    allowed = tableau.inside[output, rule] or slope * signs[output, rule] >= 0
    return slope * slope / abs(tableau.pivots[output, rule]) / 2 if allowed else 0.0


@kernel
def _improve(
    tableau: _Tableau,
    start: Bools,
    admission: Admission,
    kept: int,
    moves: int,
    gains: Floats,
    tried: Bools,
    conflicts: Ints,
    room: Floats,
) -> None:
    """Make the best move until none pays. No premise is added twice."""
    inside = tableau.inside
    for output in range(len(inside)):
        for rule in range(len(gains)):
            if start[rule, output]:
                _sweep(tableau, output, rule)
    for move in range(moves + 1):
        if len(inside) > 1 and move % 4 == 0 and move < moves:
            _review_outputs(tableau, admission, kept)
        _tally_gains(tableau, admission, gains)
        added, dropped = _best_move(tableau, admission, kept, gains, tried, conflicts, room)
        if added == dropped or move == moves:
            break
        tried[max(added, 0)] = tried[max(dropped, 0)] = True
        for output in range(len(inside)):
            if dropped != NONE and inside[output, dropped]:
                _sweep(tableau, output, dropped)
            if added != NONE and _gain(tableau, admission.signs, output, added) > admission.per_output:
                _sweep(tableau, output, added)


@subkernel
def _review_outputs(tableau: _Tableau, admission: Admission, kept: int) -> None:
    """Let each premise of the base speak to the outputs for which it pays, and to no others."""
    spoken, charge = tableau.spoken, admission.per_output
    for output in range(len(tableau.inside)):
        own = tableau.inside[output]
        for rule in range(1, len(own)):
            gain = _gain(tableau, admission.signs, output, rule)
            leaves = own[rule] and rule >= kept and spoken[rule] > 1 and gain < charge
            if leaves or (spoken[rule] and not own[rule] and gain > 1.5 * charge):
                _sweep(tableau, output, rule)


@subkernel
def _tally_gains(tableau: _Tableau, admission: Admission, gains: Floats) -> None:
    """What each premise saves, or would save, less what it pays for its outputs."""
    for rule in range(len(gains)):
        gains[rule] = 0.0
    for output in range(len(tableau.inside)):
        for rule in range(len(gains)):
            gain = _gain(tableau, admission.signs, output, rule)
            if tableau.inside[output, rule]:
                gains[rule] += gain * admission.stiffness[rule] - admission.per_output
            elif not tableau.spoken[rule]:
                gains[rule] += max(0.0, gain - admission.per_output)


@subkernel
def _best_move(
    tableau: _Tableau,
    admission: Admission,
    kept: int,
    gains: Floats,
    tried: Bools,
    conflicts: Ints,
    swaps: Floats,
) -> tuple[int, int]:
    """The premise to add and the one to drop, either of which may be NONE. Dropping goes first."""
    penalties, rivals, spoken, count = admission.penalties, admission.rivals, tableau.spoken, len(gains)
    best, added, dropped, size = LEAST_GAIN, NONE, NONE, _count_conflicts(spoken, rivals, conflicts)
    for old in range(kept, count):
        saving = penalties[old] - gains[old] + admission.overflow * (size > admission.page)
        if spoken[old] and saving > best:
            best, dropped = saving, old
    if dropped != NONE:
        return NONE, dropped
    most = -np.inf
    for new in range(count):
        if spoken[new] or tried[new]:
            conflicts[new] = count
        net = gains[new] - penalties[new]
        most = max(most, net if conflicts[new] < 2 else most)
        gain = net - admission.overflow * (size >= admission.page)
        if gain > best and size < admission.most and not conflicts[new]:
            best, added = gain, new
    for old in range(kept, count):
        # A swap gains no more than the new premise does alone, plus what the old one pays.
        if spoken[old] and most + penalties[old] + admission.per_output * spoken[old] > best:
            _swap_gains(tableau, admission, old, swaps)
            for new in range(count):
                gain = gains[new] - penalties[new] + penalties[old] + swaps[new]
                if gain > best and conflicts[new] == rivals[old, new]:
                    best, added, dropped = gain, new, old
    return added, dropped


@subkernel
def _count_conflicts(spoken: Ints, rivals: Bools, conflicts: Ints) -> int:
    """Count each premise's rivals in the base, and return the base's size."""
    size = 0
    for new in range(len(spoken)):
        conflicts[new] = 0
    for old in range(len(spoken)):
        if spoken[old]:
            size += 1
            for new in range(len(spoken)):
                conflicts[new] += rivals[old, new]
    return size


@subkernel
def _swap_gains(tableau: _Tableau, admission: Admission, old: int, swaps: Floats) -> None:
    """For each premise outside the base, what adding it gains more, or less, if `old` is dropped with it."""
    charge, stiffer = admission.per_output, admission.stiffness[old] - 1
    for new in range(len(swaps)):
        swaps[new] = 0.0
    for output in range(len(tableau.inside)):
        if tableau.inside[output, old]:
            slopes, pivots = tableau.slopes[output], tableau.pivots[output]
            overlaps, signs = tableau.lines[output, old], admission.signs[output]
            precision = -1 / pivots[old]
            pull = slopes[old] * precision
            lost = pull * slopes[old] / 2
            for new in range(len(swaps)):
                slope, pivot, overlap = slopes[new], pivots[new], overlaps[new]
                freed = slope + overlap * pull
                after = freed * freed / (pivot + overlap * overlap * precision) / 2
                after = after if freed * signs[new] >= 0 else 0.0
                alone = slope * slope / pivot / 2 if slope * signs[new] >= 0 else 0.0
                swaps[new] += max(0.0, after - charge) - max(0.0, alone - charge) - lost + charge
                swaps[new] -= stiffer * max(0.0, alone - after + lost)
