"""Finds the inputs whose change alone would turn a decision, without evaluating every such change.

A premise splits into the part that reads only one input and the rest. How far that part holds is worked out
once for each of the input's values, so a row's best value takes a few sums over the rest.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine import Network
from kbshell.model import Conclusion, Condition, Fuzzy, Kind, Symbol, Value, atoms, conjuncts, names_read
from kbshell.scoring.attribution import Cells, Observer, log_factors, total
from kbshell.scoring.outcomes import class_names
from kbshell.scoring.references import Limits, candidates


class Lever(NamedTuple):
    """A rule, as one input bears on it."""

    conclusion: Conclusion
    own: list[Condition]
    rest: list[Condition]
    degrees: Floats  # how far its own conditions hold, for each value that the input might take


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


class Levers:
    """For each input, the goal's weighted rules that have a condition on it alone.

    The inputs in `joint` also bear on the goal in conditions that they share with others.
    """

    def __init__(self, network: Network, order: Sequence[Symbol], limits: Limits) -> None:
        goal, vocabulary = order[0], network.theory.vocabulary
        sources: dict[str, set[str]] = {}
        for symbol in reversed(order):
            read = (sources.get(name, set()) for name in symbol.names_read())
            sources[symbol.name] = {symbol.name} if symbol.is_input else set().union(*read)
        found: dict[str, list[Lever]] = defaultdict(list)
        self.joint = set(sources[goal.name] if goal.is_defined else ())
        for rule, conclusion in goal.rules if not goal.is_defined else ():
            parts: dict[str, list[Condition]] = defaultdict(list)
            for part in (premise := conjuncts(goal.premise_of(rule))):
                names = set[str]().union(
                    *(sources[name] for atom in atoms(part) for name in names_read(atom))
                )
                self.joint |= names if len(names) > 1 else set()
                parts[names.pop() if len(names) == 1 else ""].append(part)
            for name, own in parts.items():
                if name and isinstance(conclusion, Conclusion):
                    found[name].append(
                        Lever(conclusion, own, [each for each in premise if each not in own], np.zeros(0))
                    )
        self.of = {
            name: [*_graded(network, vocabulary[name], levers, limits)] for name, levers in found.items()
        }

    def room(self, rows: Observer, name: str, signs: dict[Value | None, Cells]) -> Cells:
        """By how much the best value of one input would lower the score, which `signs` defines."""
        now, weighed = [], []
        for lever in self.of.get(name, ()):
            if (sign := signs.get(getattr(lever.conclusion.target, "value", None))) is not None:
                ls, ln = log_factors(lever.conclusion)
                unknown = ln / (ln - ls) if ls * ln < 0 else 0.0  # the degree at which a rule says nothing
                weight = _degree(rows, lever.rest, unknown) * (sign * (ls - ln))
                now.append(weight * _degree(rows, lever.own, unknown))
                weighed.append((weight, lever.degrees.tolist()))
        patterns = dict.fromkeys(zip(*(degrees for _, degrees in weighed)))
        options = (
            total(
                weight if degree == 1 else weight * degree
                for (weight, _), degree in zip(weighed, pattern)
                if degree
            )
            for pattern in patterns
        )
        return total(now) - reduce(np.minimum, options) if patterns else 0.0


def _graded(network: Network, symbol: Symbol, levers: list[Lever], limits: Limits) -> Iterator[Lever]:
    values = candidates(symbol, limits.get(symbol.name, []))
    evaluation = network.evaluate(network.variants([{symbol.name: value} for value in values] or [{}]))
    tests = list(dict.fromkeys(test for lever in levers for test in lever.own))
    degrees = dict(zip(tests, (1 + evaluation.signals(tests, logical=False)) / 2))
    for lever in levers if values else ():
        yield lever._replace(degrees=np.prod([degrees[test] for test in lever.own], axis=0))


def _degree(rows: Observer, parts: list[Condition], unknown: float) -> Cells:
    """How far some conditions hold together, from 0 to 1."""
    degree: Cells = 1.0
    for part in parts:
        signal = rows.test(part)
        if isinstance(part, Fuzzy) and part.graded:
            degree = degree * np.where(np.isnan(rows.value(part.expression)), unknown, (1.0 + signal) / 2)
        else:
            degree = degree * (
                np.maximum(signal, 0) + (signal == 0) * unknown if unknown else np.maximum(signal, 0)
            )
    return degree
