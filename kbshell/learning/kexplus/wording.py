"""Turns fitted candidates into rules as people read them."""

from collections.abc import Sequence

import numpy as np

from kbshell.data.table import Floats, Nominal
from kbshell.learning.kexplus.covers import cover_of
from kbshell.learning.kexplus.grid import Candidate, Grid
from kbshell.learning.parts.rulebase import weight_of
from kbshell.model import TRUE, Conclusion, Notes, Proposition, Rule


def worded(
    grid: Grid, target: Nominal, rules: Sequence[Candidate], weights: Floats, counts: bool = True
) -> list[Rule]:
    """One `always` for the rules with no premise, then the others, strongest first, with their `counts`.

    `always` gets more digits than the others, or their weights could cancel it and leave rows undecided.
    """
    defaults = [(klass, weight) for (premise, klass), weight in zip(rules, weights) if not premise]
    always = (
        [Rule(TRUE, tuple(_conclusion(target, *each, digits=3) for each in defaults))] if defaults else []
    )
    members = [cover_of(target.codes == klass) for klass in range(len(target.values) if counts else 0)]
    written = []
    for place in np.argsort(-np.abs(weights), kind="stable"):
        premise, klass = rules[place]
        conclusion, cover = _conclusion(target, klass, weights[place]), grid.cover(premise)
        if premise and cover and conclusion.weight != 0.5:
            notes = Notes()
            if counts:
                agreeing = members[klass] if weights[place] > 0 else ~members[klass]
                support = cover.bit_count()
                notes = Notes(support=support, validity=round((cover & agreeing).bit_count() / support, 2))
            written.append(Rule(grid.condition(premise), (conclusion,), notes=notes))
    return always + written


def _conclusion(target: Nominal, klass: int, log_odds: float, digits: int = 2) -> Conclusion:
    """What speaks against one of two classes is written as speaking for the other."""
    against = bool(log_odds < 0)
    if against and len(target.values) == 2:
        klass, against = 1 - klass, False
    weight = weight_of(abs(log_odds), digits)
    if digits > 2 and len(target.values) == 2 and weight == weight_of(abs(log_odds)):
        weight = weight_of(abs(log_odds), digits + 2)
    return Conclusion(Proposition(target.name, target.values[klass]), weight, against)
