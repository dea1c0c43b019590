"""Finds the inputs whose change alone could turn a decision, without evaluating every such change.

What an input's own tests give is worked out once for each of its values. The rest follows from the row.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from kbshell.engine import TIE, Network
from kbshell.engine.intervals import Interval
from kbshell.model import Condition, Kind, Symbol, Value, as_number
from kbshell.scoring.attribution import Cells, Observer, total
from kbshell.scoring.changed import UNBOUNDED, ChangedRows, GoalPremises
from kbshell.scoring.outcomes import class_names
from kbshell.scoring.references import Limits, candidates, known_range


def turning_points(goal: Symbol, value: Value) -> list[float]:
    """The log-odds of one of two values above which it is decided, and then the ends of the goal's band."""
    policy = goal.policy
    outcomes = class_names(goal)
    if len(outcomes) != 2:
        return [0]
    watched = policy.value if policy.value is not None else "true" if goal.kind is Kind.YES_NO else None
    costs = [dict(policy.costs).get(each, 1) for each in outcomes]
    line = 1 - costs[outcomes.index(value)] / sum(costs)
    if policy.cutoff is not None:
        line = policy.cutoff if watched == value else 1 - policy.cutoff
    band = [end if watched == value else 1 - end for end in policy.refer or ()]
    if policy.refer and watched is None:  # the band is then of the higher belief
        band = [1 - policy.refer[1], policy.refer[1]]
    return [logit(belief) for belief in (line, *sorted(band))]


def logit(belief: float) -> float:
    belief = min(max(belief, 1e-12), 1 - 1e-12)
    return math.log(belief / (1 - belief))


class InputChanges:
    """What another value of one input could make of a goal, which is the first in `order`."""

    def __init__(self, network: Network, order: Sequence[Symbol], limits: Limits) -> None:
        self.network, self.goal, self.limits = network, order[0], limits
        self.premises = GoalPremises(network, order)

    def room(self, rows: Observer, symbol: Symbol, signs: dict[Value | None, Cells]) -> Cells:
        """By how much the best value of one input could lower the score, which `signs` defines."""
        gains = []
        for signals, span in self._changes(symbol):
            changed = ChangedRows(self.premises, rows, symbol.name, signals, span)
            changes = [each.low for each in changed.changes_of_effect(self.goal, signs)]
            if not self.premises.calculus.bayesian:  # no log-odds add up, so any favourable step may do
                changes = [(each < -TIE) * -UNBOUNDED for each in changes]
            gains.append(-total(changes))
        return reduce(np.maximum, gains) if gains else 0.0

    def _changes(self, symbol: Symbol) -> Iterator[tuple[dict[Condition, float], Interval]]:
        """Each way that an input's own tests can come out, with the numbers that may bring it about."""
        values, own = candidates(symbol, self.limits.get(symbol.name, [])), self.premises.own[symbol.name]
        if not values:
            return
        ends = [-UNBOUNDED] * (len(values) + 1) + [UNBOUNDED]
        if symbol.kind.numeric:
            values.sort(key=as_number)  # type: ignore[arg-type]
            low, high = known_range(symbol) or (-UNBOUNDED, UNBOUNDED)
            ends = [max(low, -UNBOUNDED), *map(as_number, values), min(high, UNBOUNDED)]  # type: ignore[arg-type]
        evaluation = self.network.evaluate(self.network.variants([{symbol.name: each} for each in values]))
        outcomes = evaluation.signals(own, logical=False).T.tolist() if own else [[]] * len(values)
        spans: dict[tuple[float, ...], Interval] = {}
        for signals, before, after in zip(map(tuple, outcomes), ends, ends[2:]):
            spans[signals] = Interval(spans[signals].low if signals in spans else before, after)
        yield from ((dict(zip(own, signals)), span) for signals, span in spans.items())
