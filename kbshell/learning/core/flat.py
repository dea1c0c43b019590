"""A flat base as a model: each premise adds its log-odds to the classes, as far as it holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kbshell.data.table import MISSING, Floats, Nominal, Numeric, Table
from kbshell.engine import Network
from kbshell.learning.core.coding import Degrees
from kbshell.model import (
    Conclusion,
    Condition,
    Fuzzy,
    Kind,
    Prior,
    Proposition,
    Rule,
    Theory,
    Value,
    atoms,
    conjuncts,
    names_read,
)


@dataclass(frozen=True)
class FlatBase:
    """Weighted rules that lead straight from the inputs to one `one of` goal."""

    goal: str
    classes: tuple[Value, ...]
    rules: list[Rule]  # those with a premise
    weights: Floats  # by rule and class: what it adds where it holds, beyond where it fails
    start: Floats  # by class: the log-odds where every rule fails

    @classmethod
    def of(cls, theory: Theory) -> "FlatBase | None":
        """None for any other kind of base."""
        vocabulary = theory.vocabulary
        if len(theory.goals) != 1 or theory.calculus != "prospector" or theory.is_relational:
            return None
        goal = vocabulary[theory.goals[0]]
        if goal.kind is not Kind.ONE_OF or not all(
            _is_plain(rule, theory, goal.name) for rule in theory.rules
        ):
            return None
        places = {value: place for place, value in enumerate(goal.values)}
        factors = np.ones((2, len(theory.rules), len(places)))
        for at, rule in enumerate(theory.rules):
            for each in rule.conclusions:
                factors[:, at, places[each.target.value]] *= each.factors  # type: ignore[union-attr]
        if not ((factors > 0) & np.isfinite(factors)).all():
            return None
        (holding, failing), tested = (
            np.log(factors),
            np.array([rule.conditional for rule in theory.rules], bool),
        )
        start = np.log(_priors(theory, places)) + holding[~tested].sum(axis=0) + failing[tested].sum(axis=0)
        rules = [rule for rule in theory.rules if rule.conditional]
        return cls(goal.name, tuple(places), rules, (holding - failing)[tested], start)


def _is_plain(rule: Rule, theory: Theory, goal: str) -> bool:
    if rule.premise is None or rule.notes.context or rule.notes.threshold is not None or rule.advice:
        return False
    read = (name for atom in atoms(rule.premise) for name in names_read(atom))
    return all(theory.vocabulary[name].is_input for name in read) and all(
        isinstance(each, Conclusion) and each.target.name == goal and each.weight is not None
        for each in rule.conclusions
    )


def _priors(theory: Theory, places: dict[Value, int]) -> Floats:
    priors = np.full(len(places), np.nan)
    for each in theory.all(Prior):
        if isinstance(each.target, Proposition) and each.target.name == theory.goals[0]:
            priors[places[each.target.value]] = each.probability  # type: ignore[index]
    left = np.isnan(priors)
    return np.where(left, (1 - np.nansum(priors)) / max(left.sum(), 1), priors)


class Premises(NamedTuple):
    """How far the conditions of some premises hold in some rows: from 0 to 1, or NaN where undetermined."""

    degrees: Degrees  # by condition and row
    blank: Degrees  # by condition, where nothing is known
    reads: np.ndarray  # by condition and input
    members: np.ndarray  # by premise: the numbers of its conditions, of which the last repeats
    inputs: list[str]

    @classmethod
    def of(cls, theory: Theory, premises: Sequence[Condition], table: Table) -> "Premises":
        numbers: dict[Condition, int] = {}
        members = [[numbers.setdefault(part, len(numbers)) for part in conjuncts(each)] for each in premises]
        read = [{name for atom in atoms(part) for name in names_read(atom)} for part in numbers]
        inputs = sorted(set().union(*read))
        table = _with_blank_row(Table((column for column in table if column.name in inputs), len(table)))
        certainties = np.hstack(
            [state.signals([*numbers], logical=False) for _, state in Network(theory).evaluations(table)]
        )
        undetermined = certainties == 0
        for at, part in enumerate(numbers):
            if isinstance(part, Fuzzy):  # its certainty is also 0 half way
                undetermined[at] &= np.any(
                    [table[name].missing if name in table else True for name in read[at]], axis=0
                )
        degrees = np.where(undetermined, np.nan, (1 + certainties) / 2).astype(np.float32)
        longest = max(map(len, members))
        padded = np.array([each + each[-1:] * (longest - len(each)) for each in members])
        reads = np.array([[name in names for name in inputs] for names in read], bool)
        return cls(degrees[:, :-1], degrees[:, -1], reads, padded, inputs)

    def hiding(self, hidden: np.ndarray | None = None, premises: np.ndarray | slice = slice(None)) -> Degrees:
        """The degree of each premise in each row, once the cells in `hidden`, by input and row, are blank."""
        degrees = self.degrees
        if hidden is not None:
            touched = self.reads.astype(np.float32) @ hidden.astype(np.float32) > 0
            degrees = np.where(touched, self.blank[:, None], degrees)
        parts = degrees[self.members[premises]]
        least = np.fmin.reduce(parts, axis=1)
        return np.where(least == 0, least, parts.min(axis=1))


def _with_blank_row(table: Table) -> Table:
    return Table(
        (
            replace(column, codes=np.append(column.codes, MISSING))
            if isinstance(column, Nominal)
            else Numeric(column.name, np.append(column.numbers, np.nan), column.is_date)
            for column in table
        ),
        len(table) + 1,
    )
