"""Finds a rise or fall of all amounts in proportion, as by inflation.

Each rule's part in it may be too small to pay for a change of its own, and would end up in the constant.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.core.fitter import Design, refit
from kbshell.learning.revision.choosing import Candidates, Increments
from kbshell.learning.revision.drafts import SURPRISE

LEAST_FACTOR = 0.25  # below which the effects may rather have died
LEAD = 1.0  # nats, by which a factor on the whole sum must beat a new constant. Each is one number.


class Scaling(NamedTuple):
    factor: float  # on the amounts of the old rules
    changes: Increments  # that still pay after it
    cost: float


def in_proportion(candidates: Candidates, changes: Increments, amounts: Floats) -> Scaling | None:
    """The scaling that does better than the `changes`, if any. `amounts` are by old line, from `always`."""
    if np.count_nonzero(amounts[1:]) < 2:
        return None
    found = [_scaling(candidates, changes, amounts, whole) for whole in (True, False)]
    best = min(found, key=lambda each: each.cost)
    return best if best.factor > LEAST_FACTOR and best.cost < candidates.cost(changes) else None


def _scaling(candidates: Candidates, changes: Increments, amounts: Floats, whole: bool) -> Scaling:
    """With one factor on the `whole` sum, or with a factor on the rules and a constant of its own."""
    count, loss = len(amounts), candidates.loss
    ruled = amounts[1:].astype(np.float32) @ candidates.features[1:count]
    new = count + np.flatnonzero(changes.active[count:].any(axis=1))
    lines = new if whole else np.r_[0, new]
    features = np.vstack([ruled + np.float32(amounts[0] * whole), candidates.features[lines]])
    design = Design(features, np.ones((len(features), 1), bool), np.r_[0.01, candidates.ridges[lines]])
    fit = refit(loss, design, np.zeros(design.active.shape))
    rise = float(fit.weights[0, 0])
    scaled = replace(candidates, loss=loss.shifted(np.float32(rise) * ruled[None]))
    active = changes.active.copy()
    active[1:count] = False
    free = scaled.fitted(active, changes.fit.weights)
    rest = scaled.selected(free)
    still = refit(loss, design._replace(active=np.arange(len(features))[:, None] > 0), fit.weights)
    # Where the level has moved beyond doubt, the whole factor only takes the place of a new constant.
    takes_place = whole and still.loss - fit.loss > SURPRISE and fit.loss - free.fit.loss < LEAD
    return Scaling(1 + rise, rest, scaled.cost(rest) + LEAD + SURPRISE * (not takes_place))
