"""Turns lone tests the way that leaves `always` nearest to how common the classes are.

A test that never met a missing cell says the same as its opposite with the weight negated, the difference
going into `always`. The choice shows only where an answer is unknown, since neither then holds.
"""

from collections.abc import Sequence

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.kexplus.grid import Candidate, Grid
from kbshell.learning.kexplus.twins import twins_of

LEAST_CHANGE = 0.005


def oriented(
    grid: Grid, rules: Sequence[Candidate], weights: Floats, gaps: Floats
) -> tuple[list[Candidate], Floats]:
    """The same model. `gaps` say how far each class's default weight is above the one it should have."""
    rules, weights, gaps = list(rules), weights.copy(), gaps.copy()
    turnable = {place: other for place, rule in enumerate(rules) if (other := grid.opposite(rule))}
    while turnable:
        # How turning each would change the sum of the gaps' squared distances from their mean.
        places = np.array([*turnable])
        classes, steps = [rules[place].klass for place in places], weights[places]
        changes = 2 * steps * (gaps - gaps.mean())[classes] + steps**2 * (1 - 1 / len(gaps))
        if changes.min() > -LEAST_CHANGE:
            break
        other = turnable.pop(place := int(places[changes.argmin()]))
        rivals = [
            rule for rule in rules if rule.premise and rule.klass == other.klass and rule != rules[place]
        ]
        if not twins_of(grid, [other, *rivals])[0].any():
            gaps[other.klass] += weights[place]
            weights[rules.index(Candidate((), other.klass))] += weights[place]
            rules[place], weights[place] = other, -weights[place]
    return rules, weights
