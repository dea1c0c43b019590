"""Chooses among candidate rules by adding, dropping, swapping and splitting, as if all weights were refitted.

Near a fit the loss is quadratic, and a swept tableau then gives the effect of every such move at once. So a
rule is worth only what the others cannot do in its place. Each output has a tableau of its own; a premise
pays its penalty once, and a smaller one for each output that it speaks to.
"""

from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.kernels import kernel, subkernel
from kbshell.learning.core.tableau import Tableau, sweep, weight_gain

LEAST_GAIN = 0.01
NONE = -1
BARRED = 1e9  # the price of two premises that cannot both be in a base


class Admission(NamedTuple):
    """What it takes for each candidate to be in the base."""

    penalties: Floats
    tests: Ints  # how many each has
    basic: Bools  # whether it is a lone slope or a special code
    stiffness: Floats  # how many times the quadratic understates the loss of a premise
    signs: Ints  # by premise and output: the sign that a weight must have, or 0 if either will do
    overlaps: Floats  # by pair: what they pay besides if both are in the base
    per_output: float
    most: int  # premises
    page: int  # premises, beyond which each pays `overflow` too
    overflow: float

    @classmethod
    def plain(cls, penalties: Floats, signs: Ints, per_output: float, most: int) -> "Admission":
        """Each premise pays its penalty, whatever the others are."""
        count = len(penalties)
        shapes, overlaps = (np.ones(count, np.int64), np.zeros(count, bool)), np.zeros((count, count))
        return cls(penalties, *shapes, np.ones(count), signs, overlaps, per_output, most, most, 0.0)

    def total(self, active: Bools) -> float:
        """What a base with these weights pays."""
        used = active.any(axis=1)
        past_page = max(0, int(used.sum()) - self.page)
        pairs = self.overlaps[used][:, used].sum() / 2
        return float(
            self.penalties[used].sum()
            + pairs
            + self.per_output * active[1:].sum()
            + self.overflow * past_page
        )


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
    tableau = Tableau(hessians, np.empty(hessians.shape), slopes, pivots, inside, np.zeros(count, np.int64))
    room = np.zeros(count, bool), np.empty(count), np.empty(count)
    by_output = admission._replace(signs=np.ascontiguousarray(admission.signs.T))
    _improve(tableau, active, by_output, kept, moves, gains, *room)
    return inside.T.copy(), (slopes * inside).T.copy(), gains


@kernel
def _improve(
    tableau: Tableau,
    start: Bools,
    admission: Admission,
    kept: int,
    moves: int,
    gains: Floats,
    tried: Bools,
    overlaps: Floats,
    room: Floats,
) -> None:
    """Make the best move until none pays. No premise is added twice."""
    inside, questioned = tableau.inside, kept
    for output in range(len(inside)):
        for rule in range(len(gains)):
            if start[rule, output]:
                sweep(tableau, output, rule)
    for move in range(moves + 1):
        if len(inside) > 1 and move % 4 == 0 and move < moves:
            _review_outputs(tableau, admission, kept)
        _tally_gains(tableau, admission, gains)
        added, dropped = _best_move(tableau, admission, kept, gains, tried, overlaps, room)
        if move == moves:
            break
        if added != dropped:
            tried[max(added, 0)] = tried[max(dropped, 0)] = True
            _drop(tableau, dropped)
            _add(tableau, admission, added)
            continue
        while questioned < len(gains) and not _regroup(tableau, admission, questioned, kept, gains, overlaps):
            questioned += 1
        if questioned == len(gains):
            break
        tried[questioned] = True


@subkernel
def _regroup(
    tableau: Tableau, admission: Admission, rule: int, kept: int, gains: Floats, overlaps: Floats
) -> bool:
    """Trade one premise for two, or two for one, if that pays. Only bases with one output need it."""
    if len(tableau.inside) > 1:
        return False
    if tableau.spoken[rule]:
        return _split(tableau, admission, rule, gains, overlaps)
    return admission.basic[rule] and _merge(tableau, admission, rule, kept, gains, overlaps)


@subkernel
def _drop(tableau: Tableau, rule: int) -> None:
    for output in range(len(tableau.inside) if rule != NONE else 0):
        if tableau.inside[output, rule]:
            sweep(tableau, output, rule)


@subkernel
def _add(tableau: Tableau, admission: Admission, rule: int) -> None:
    """With a weight for each output for which one pays."""
    for output in range(len(tableau.inside) if rule != NONE else 0):
        if weight_gain(tableau, admission.signs, output, rule) > admission.per_output:
            sweep(tableau, output, rule)


@subkernel
def _split(tableau: Tableau, admission: Admission, old: int, gains: Floats, overlaps: Floats) -> bool:
    """Put two simpler premises in the place of one.

    `A and B` often stands in for the plain effects of A and of B, and a range for a rise and a fall.
    """
    _sum_overlaps(tableau.spoken, admission.overlaps, overlaps)
    worth = gains[old] - admission.penalties[old] - overlaps[old]
    _drop(tableau, old)
    first, gain = _best_simpler(tableau, admission, old, gains, overlaps)
    _add(tableau, admission, first)
    second, more = _best_simpler(tableau, admission, old, gains, overlaps)
    size = tableau.spoken.sum()
    more -= admission.overflow * (size >= admission.page)
    pays = size < admission.most and gain + more > worth + LEAST_GAIN
    if pays:
        _add(tableau, admission, second)
    else:
        _drop(tableau, first)
        sweep(tableau, 0, old)
    _tally_gains(tableau, admission, gains)
    return bool(pays)


@subkernel
def _best_simpler(
    tableau: Tableau, admission: Admission, old: int, gains: Floats, overlaps: Floats
) -> tuple[int, float]:
    """The best to add of the slopes and the premises shorter than `old`, with its gain less its price."""
    _tally_gains(tableau, admission, gains)
    _sum_overlaps(tableau.spoken, admission.overlaps, overlaps)
    found, best = NONE, -np.inf
    for new in range(len(gains)):
        net = gains[new] - admission.penalties[new] - overlaps[new]
        is_simpler = admission.tests[new] < admission.tests[old] or (admission.basic[new] and new != old)
        if is_simpler and not tableau.spoken[new] and gains[new] > 0 and net > best:
            found, best = new, net
    return found, best


@subkernel
def _merge(
    tableau: Tableau, admission: Admission, new: int, kept: int, gains: Floats, overlaps: Floats
) -> bool:
    """Put a slope in the place of two premises that overlap it, such as two steps of a staircase."""
    size = _sum_overlaps(tableau.spoken, admission.overlaps, overlaps)
    if not overlaps[new]:
        return False
    total = (
        gains[new] - admission.penalties[new] - overlaps[new] + admission.overflow * (size > admission.page)
    )
    sweep(tableau, 0, new)
    first, saving = _least_needed(tableau, admission, new, kept, gains, overlaps)
    _drop(tableau, first)
    second, more = _least_needed(tableau, admission, new, kept, gains, overlaps)
    pays = total + saving + more > LEAST_GAIN
    if pays:
        _drop(tableau, second)
    else:
        if first != NONE:
            sweep(tableau, 0, first)
        _drop(tableau, new)
    _tally_gains(tableau, admission, gains)
    return bool(pays)


@subkernel
def _least_needed(
    tableau: Tableau, admission: Admission, new: int, kept: int, gains: Floats, overlaps: Floats
) -> tuple[int, float]:
    """The best to drop of the premises that overlap `new`, with what that saves."""
    _tally_gains(tableau, admission, gains)
    _sum_overlaps(tableau.spoken, admission.overlaps, overlaps)
    found, best = NONE, -np.inf
    for old in range(kept, len(gains)):
        saving = admission.penalties[old] + overlaps[old] - gains[old]
        if tableau.spoken[old] and admission.overlaps[new, old] and saving > best:
            found, best = old, saving
    return found, best


@subkernel
def _review_outputs(tableau: Tableau, admission: Admission, kept: int) -> None:
    """Let each premise of the base speak to the outputs for which it pays, and to no others."""
    spoken, charge = tableau.spoken, admission.per_output
    for output in range(len(tableau.inside)):
        own = tableau.inside[output]
        for rule in range(1, len(own)):
            gain = weight_gain(tableau, admission.signs, output, rule)
            leaves = own[rule] and rule >= kept and spoken[rule] > 1 and gain < charge
            if leaves or (spoken[rule] and not own[rule] and gain > 1.5 * charge):
                sweep(tableau, output, rule)


@subkernel
def _tally_gains(tableau: Tableau, admission: Admission, gains: Floats) -> None:
    """What each premise saves, or would save, less what it pays for its outputs."""
    for rule in range(len(gains)):
        gains[rule] = 0.0
    for output in range(len(tableau.inside)):
        for rule in range(len(gains)):
            gain = weight_gain(tableau, admission.signs, output, rule)
            if tableau.inside[output, rule]:
                gains[rule] += gain * admission.stiffness[rule] - admission.per_output
            elif not tableau.spoken[rule]:
                gains[rule] += max(0.0, gain - admission.per_output)


@subkernel
def _best_move(
    tableau: Tableau,
    admission: Admission,
    kept: int,
    gains: Floats,
    tried: Bools,
    overlaps: Floats,
    swaps: Floats,
) -> tuple[int, int]:
    """The premise to add and the one to drop, either of which may be NONE. Dropping goes first."""
    penalties, pairs, spoken, count = admission.penalties, admission.overlaps, tableau.spoken, len(gains)
    best, added, dropped, size = LEAST_GAIN, NONE, NONE, _sum_overlaps(spoken, pairs, overlaps)
    for old in range(kept, count):
        saving = penalties[old] + overlaps[old] - gains[old] + admission.overflow * (size > admission.page)
        if spoken[old] and saving > best:
            best, dropped = saving, old
    if dropped != NONE:
        return NONE, dropped
    most = -np.inf
    for new in range(count):
        if spoken[new] or tried[new]:
            continue
        net = gains[new] - penalties[new]
        most = max(most, net if overlaps[new] < 2 * BARRED else most)
        gain = net - overlaps[new] - admission.overflow * (size >= admission.page)
        if gain > best and size < admission.most:
            best, added = gain, new
    for old in range(kept, count):
        # A swap gains no more than the new premise does alone, plus what the old one pays.
        paid = penalties[old] + overlaps[old]
        if spoken[old] and most + paid + admission.per_output * spoken[old] > best:
            _swap_gains(tableau, admission, old, swaps)
            for new in range(count):
                gain = gains[new] - penalties[new] - overlaps[new] + pairs[old, new] + paid + swaps[new]
                if gain > best and not (spoken[new] or tried[new]):
                    best, added, dropped = gain, new, old
    return added, dropped


@subkernel
def _sum_overlaps(spoken: Ints, pairs: Floats, overlaps: Floats) -> int:
    """Sum what each premise pays for overlapping those of the base, and return the base's size."""
    size = 0
    for new in range(len(spoken)):
        overlaps[new] = 0
    for old in range(len(spoken)):
        if spoken[old]:
            size += 1
            for new in range(len(spoken)):
                overlaps[new] += pairs[old, new]
    return size


@subkernel
def _swap_gains(tableau: Tableau, admission: Admission, old: int, swaps: Floats) -> None:
    """For each premise outside the base, what adding it gains more, or less, if `old` is dropped with it."""
    charge, stiffer = admission.per_output, admission.stiffness[old] - 1
    for new in range(len(swaps)):
        swaps[new] = 0.0
    for output in range(len(tableau.inside)):
        if tableau.inside[output, old]:
            slopes, pivots = tableau.slopes[output], tableau.pivots[output]
            shared, signs = tableau.lines[output, old], admission.signs[output]
            precision = -1 / pivots[old]
            pull = slopes[old] * precision
            lost = pull * slopes[old] / 2
            for new in range(len(swaps)):
                slope, pivot, overlap = slopes[new], pivots[new], shared[new]
                freed = slope + overlap * pull
                after = freed * freed / (pivot + overlap * overlap * precision) / 2
                after = after if freed * signs[new] >= 0 else 0.0
                alone = slope * slope / pivot / 2 if slope * signs[new] >= 0 else 0.0
                swaps[new] += max(0.0, after - charge) - max(0.0, alone - charge) - lost + charge
                swaps[new] -= stiffer * max(0.0, alone - after + lost)
