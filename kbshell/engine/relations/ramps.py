"""A rule with `rises` or `falls` that has several instances. It counts once, as far as the best one holds."""

import math
from datetime import date

import numpy as np

from kbshell.engine.expressions import as_numbers
from kbshell.engine.premises import ramp_in
from kbshell.engine.relations.instances import GroundAggregate, Instance, either
from kbshell.model import Compound, Condition, Fuzzy, Term, all_of, conjuncts

_STEPS = 1000  # each different number takes a rule, so beyond so many they are rounded to this many steps


def merged_ramps(name: str, instances: list[Instance]) -> tuple[Condition, GroundAggregate] | None:
    """One graded premise for all the instances, and the aggregate called `name` that gives it its number."""
    ramps = [ramp_in(each.premise) for each in instances]
    graded = list(filter(None, ramps))
    if len(instances) < 2 or not graded:
        return None
    corners, rises = graded[0].corners, math.isinf(graded[0].corners[-1])
    low, high = corners[:2] if rises else corners[2:]
    # An instance that is yet to come may have no test as yet, and then any number.
    numbers = iter(_simplified([each.expression for each in graded], low, high))
    rests = [
        each._replace(
            premise=all_of(part for part in conjuncts(each.premise) if part is not ramp),
            result=next(numbers) if ramp else None,
        )
        for each, ramp in zip(instances, ramps)
    ]
    best = GroundAggregate(Compound("max" if rises else "min", (0, name)), (), rests)
    return all_of((*conjuncts(either(rests)), Fuzzy(name, corners, graded=True))), best


def _simplified(terms: list[Term], low: float, high: float) -> list[Term]:
    """As few different numbers as give the same degrees, or all but the same."""
    if not all(isinstance(each, (int, float, date)) for each in terms):
        return terms
    numbers = np.clip(as_numbers(terms), low, high)
    if len(np.unique(numbers)) > _STEPS:
        numbers = low + np.round((numbers - low) / (high - low) * _STEPS) * (high - low) / _STEPS
    return list(numbers.tolist())
