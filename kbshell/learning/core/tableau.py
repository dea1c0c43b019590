"""The sweep operator (Goodnight, 1979), which moves a weight into a least-squares fit or out of it.

After each sweep the tableau shows what every other weight would gain or lose, if all the rest were refitted.
"""

from typing import NamedTuple

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.kernels import subkernel


class Tableau(NamedTuple):
    """The swept Hessians, by output. Only the lines of weights inside the base are kept up to date."""

    hessians: Degrees
    lines: Floats
    slopes: Floats  # each weight inside, and the gradient of each one outside
    pivots: Floats  # likewise, the negated variance, or the curvature that the weights inside leave
    inside: Bools
    spoken: Ints  # by premise: for how many outputs it has a weight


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
def sweep(tableau: Tableau, output: int, rule: int) -> None:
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
def weight_gain(tableau: Tableau, signs: Ints, output: int, rule: int) -> float:
    """What a weight saves, whether it is in the base or would be added."""
    slope = tableau.slopes[output, rule]
    allowed = tableau.inside[output, rule] or slope * signs[output, rule] >= 0
    return slope * slope / abs(tableau.pivots[output, rule]) / 2 if allowed else 0.0
