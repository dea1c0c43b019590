"""Rules for a case in which all of a joint premise is known to hold, but for one missing answer.

An undetermined premise says nothing, however much of it holds. Where such cases are then decided wrongly,
no doubt can mend that, and they get a rule of their own.
"""

from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.core import knobs
from kbshell.learning.core.hiding import Allowance, HidingTrial
from kbshell.model import (
    TRUE,
    Condition,
    Fuzzy,
    Unknown,
    all_of,
    atoms,
    conjuncts,
    names_tested,
)

TOO_SURE = 0.02  # the excess of belief over accuracy without an input, from which it is worth a rule
WORTH = 0.03  # the share of the log loss without that input that the rule must save
GREAT_WORTH = 0.08  # the same in a short base that is not too sure, but may still decide such cases wrongly
MOST_RULES = 3
MOST_ROWS = 1500
PARTS = np.array([0.25, 0.5, 0.75, 1, 1.5, 2])  # of the joint rule's weight, which doubts will weaken


class PartlyKnown(NamedTuple):
    premise: Condition
    weights: Floats  # by class
    saving: float


def one_test_open(premise: Condition) -> Iterator[tuple[list[Condition], str]]:
    """The crisp rest of a joint premise, and the one name that the test which is left out reads."""
    parts = conjuncts(premise)
    for part in parts if len(parts) > 1 else ():
        rest, (name, *others) = [each for each in parts if each is not part], names_tested(part)
        if not others and not any(
            isinstance(atom, (Fuzzy, Unknown)) for each in rest for atom in atoms(each)
        ):
            yield rest, name


def is_short(trial: HidingTrial) -> bool:
    """With few rules, no others stand in for one that is left open."""
    return len(trial.base.rules) <= knobs.POLICY_RULES


def partly_known_rules(
    trial: HidingTrial, allowance: Allowance, inputs: Iterable[int], monotone: Set[str]
) -> list[PartlyKnown]:
    """For those of the `inputs` without which the base is too sure, or a short one is far from its best."""
    found = [each for column in inputs for each in _without(trial, allowance, column, monotone)]
    return sorted(found, key=lambda each: -each.saving)[:MOST_RULES]


def _without(
    trial: HidingTrial, allowance: Allowance, column: int, monotone: Set[str]
) -> Iterator[PartlyKnown]:
    name = trial.premises.inputs[column]
    rests = {
        at: rest
        for at in np.flatnonzero(trial.premises.readers[:, column]).tolist()
        for rest, tested in one_test_open(trial.base.rules[at].premise or TRUE)
        if tested == name
    }
    if not rests:
        return
    loss, excess = trial.figures(cases := trial.without(column, MOST_ROWS), allowance)
    while rests and (excess > TOO_SURE or is_short(trial)):
        options = []
        for at in rests:
            holds = _rest_holds(trial, at, column)[cases.rows]
            # Taking part of a rule back could turn the effect of a monotone input round.
            parts = PARTS if monotone & {*names_tested(all_of(rests[at]))} else np.r_[PARTS, -PARTS]
            for weights in np.outer(parts, trial.base.weights[at]).astype(np.float32):
                changed = cases._replace(held=cases.held + np.outer(weights, holds))
                options.append((trial.figures(changed, allowance), at, weights, changed))
        (after, left), at, weights, cases = min(options, key=lambda each: each[0][0] + max(0, each[0][1]))
        is_less_sure = excess > TOO_SURE and excess - left >= TOO_SURE / 2
        if loss - after < (WORTH if is_less_sure else GREAT_WORTH) * loss:
            return
        yield PartlyKnown(all_of([*rests.pop(at), Unknown(name)]), weights.astype(float), loss - after)
        loss, excess = after, left


def _rest_holds(trial: HidingTrial, rule: int, column: int) -> np.ndarray:
    premises = trial.premises
    others = [each for each in premises.members[rule] if not premises.reads[each, column]]
    return np.asarray((premises.degrees[others] == 1).all(axis=0), np.float32)
