"""Chooses among candidate rules by adding, dropping and swapping, as if all weights were refitted each time.

Near a fit the loss is quadratic, and the sweep operator (Goodnight, 1979) then gives the effect of every
such move at once. So a rule is worth only what the others cannot do in its place.
"""

from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.kexplus.covers import kernel

LEAST_GAIN = 0.01
NONE = -1


class Terms(NamedTuple):
    """What it takes for each candidate to be in the base."""

    costs: Floats  # in nats
    stiffness: Floats  # how many times the quadratic understates the loss of it
    signs: Ints  # of its weight, or 0 if either will do
    twins: Bools  # by pair: whether they cannot both be


def select(
    gradient: Floats, hessian: Floats, weights: Floats, terms: Terms, kept: int, most: int, moves: int
) -> tuple[Ints, Floats, Floats]:
    """The candidates that are worth their costs, at most `most`, and estimates of each one's weight and gain.

    `weights` are those of the first candidates, which are in the base now. The first `kept` stay in it.
    """
    tableau, inside = _tableau(gradient, hessian, weights), np.arange(len(gradient)) < len(weights)
    for _ in range(moves):
        movable = np.flatnonzero(inside)[kept:]
        added, dropped = _best_move(tableau, inside, movable, *terms, kept + len(movable) < most)
        if added == dropped:
            break
        for rule in (dropped, added):
            if rule != NONE:
                _sweep(tableau, inside, rule)
    gains = terms.stiffness * tableau[:, -1] ** 2 / np.abs(tableau.diagonal()) / 2
    return np.flatnonzero(inside), tableau[:, -1], gains


def _tableau(gradient: Floats, hessian: Floats, weights: Floats) -> Floats:
    """As if `_sweep` had moved in each of the first candidates, which have those `weights`."""
    count = len(weights)
    tableau = np.column_stack([hessian, gradient + hessian[:, :count] @ weights])
    inverse = np.linalg.inv(hessian[:count, :count])
    solved = inverse @ tableau[:count, count:]
    tableau[count:, count:] -= hessian[count:, :count] @ solved
    tableau[:count, count:], tableau[count:, :count] = solved, solved[:, :-1].T
    tableau[:count, :count] = -inverse
    return tableau


@kernel
def _sweep(tableau: Floats, inside: Bools, rule: int) -> None:
    """Move a rule into the base or out of it.

    The last column then holds the weight of each rule inside and the gradient of each one outside.
    The diagonal holds, likewise, the negated variance or the curvature that the rules inside leave.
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


@kernel
def _best_move(
    tableau: Floats,
    inside: Bools,
    movable: Ints,
    costs: Floats,
    stiffness: Floats,
    signs: Ints,
    twins: Bools,
    room: bool,
) -> tuple[int, int]:
    """The rule to add and the rule to drop, either of which may be NONE. Dropping goes first."""
    last = len(tableau)
    best, added, dropped = LEAST_GAIN, NONE, NONE
    for old in movable:
        saving = costs[old] + stiffness[old] * tableau[old, last] ** 2 / tableau[old, old] / 2
        if saving > best:
            best, dropped = saving, old
    for new in range(last if dropped == NONE else 0):
        if inside[new]:
            continue
        line, rivals = tableau[new], 0
        slope, curvature = line[last], line[new]
        for old in movable:
            rivals += twins[new, old]
        alone = slope**2 / curvature / 2
        gain = alone - costs[new]
        if gain > best and room and not rivals and slope * signs[new] >= 0:
            best, added, dropped = gain, new, NONE
        for old in movable:
            weight, variance = tableau[old, last], -tableau[old, old]
            freed = slope * variance + line[old] * weight
            gain = (freed**2 / (curvature * variance + line[old] ** 2) - weight**2) / variance / 2
            gain += costs[old] - costs[new] - (stiffness[old] - 1) * max(0.0, alone - gain)
            if gain > best and rivals == twins[new, old] and freed * signs[new] >= 0:
                best, added, dropped = gain, new, old
    return added, dropped
