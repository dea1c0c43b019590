"""A flat base as a model: each premise adds its log-odds to the classes, as far as it holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from kbshell.data.mappings import YES_NO
from kbshell.data.table import MISSING, Bools, Floats, Ints, Nominal, Numeric, Table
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
    Statement,
    Theory,
    Value,
    conjuncts,
    names_tested,
)
from kbshell.model.tables import row_of


@dataclass(frozen=True)
class FlatBase:
    """The weighted rules of a `one of` or yes/no goal, where they all lead straight from the inputs."""

    goal: str
    classes: tuple[Value, ...]
    rules: list[Rule]  # those with a premise
    defaults: list[Statement]  # the priors and the `always` rules
    weights: Floats  # by rule and class: what it adds where it holds, beyond where it fails
    failing: Floats  # likewise, what it adds where it fails
    start: Floats  # by class: the log-odds where every rule fails
    is_yes_no: bool = False

    @classmethod
    def of(cls, theory: Theory, goal: str) -> "FlatBase | None":
        """None for any other kind of base. Logical rules may stand beside the weighted ones."""
        symbol = theory.vocabulary.get(goal)
        if (
            not symbol
            or symbol.kind not in (Kind.ONE_OF, Kind.YES_NO)
            or theory.calculus != "prospector"
            or theory.is_relational
        ):
            return None
        is_yes_no = symbol.kind is Kind.YES_NO
        classes = YES_NO if is_yes_no else tuple(symbol.values)
        places: dict[Value | None, int] = {value: place for place, value in enumerate(classes)}
        places |= {None: 1} if is_yes_no else {}
        weighted = [*{rule.id: rule for rule, each in symbol.rules if each.weight is not None}.values()]
        if not weighted or not all(_is_plain(rule, theory, goal) for rule in weighted):
            return None
        factors = np.ones((len(weighted), len(classes), 2))
        for own, rule in zip(factors, weighted):
            for each in rule.conclusions:
                own[places[each.target.value]] *= each.factors  # type: ignore[union-attr]
        if not ((factors > 0) & np.isfinite(factors)).all():
            return None
        holding, failing = np.log(factors[:, :, 0]), np.log(factors[:, :, 1])
        tested = np.array([rule.conditional for rule in weighted])
        start = (
            np.log(_priors(theory, goal, places, len(classes)))
            + holding[~tested].sum(axis=0)
            + failing[tested].sum(axis=0)
        )
        defaults: list[Statement] = [each for each in theory.all(Prior) if each.target.name == goal]
        defaults += compress(weighted, ~tested)
        rules = [*compress(weighted, tested)]
        return cls(
            goal, classes, rules, defaults, (holding - failing)[tested], failing[tested], start, is_yes_no
        )

    def tempered(self, sharpness: float) -> "FlatBase":
        """With its log-odds multiplied. Classes that no rule speaks of keep their odds against each other."""
        start, silent = sharpness * self.start, ~self.weights.any(axis=0)
        if silent.any():
            start[silent] = self.start[silent] - (1 - sharpness) * self.start[silent].max()
        return replace(self, weights=sharpness * self.weights, start=start)


def reads_only_inputs(rule: Rule, theory: Theory) -> bool:
    symbols = (theory.vocabulary[name] for name in names_tested(rule.premise))
    return rule.premise is not None and all(symbol.is_input or symbol.let for symbol in symbols)


def _is_plain(rule: Rule, theory: Theory, goal: str) -> bool:
    notes = rule.notes
    if notes.context or notes.threshold is not None or notes.since or notes.until or row_of(rule):
        return False
    weighs = (
        isinstance(each, Conclusion) and each.target.name == goal and each.weight is not None
        for each in rule.conclusions
    )
    return reads_only_inputs(rule, theory) and all(weighs) and (rule.conditional or not notes.fixed)


def _priors(theory: Theory, goal: str, places: dict[Value | None, int], classes: int) -> Floats:
    priors = np.full(classes, np.nan)
    for each in theory.all(Prior):
        if isinstance(each.target, Proposition) and each.target.name == goal:
            priors[places[each.target.value]] = each.probability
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
        read = [_inputs_behind(theory, part) for part in numbers]
        inputs = sorted(set().union(*read))
        blank = [Numeric(name, np.full(len(table), np.nan)) for name in inputs if name not in table]
        table = _with_blank_row(
            Table([*blank, *(table[name] for name in inputs if name in table)], len(table))
        )
        certainties = np.hstack(
            [state.signals([*numbers], logical=False) for _, state in Network(theory).evaluations(table)]
        )
        undetermined = certainties == 0
        for at, part in enumerate(numbers):
            if isinstance(part, Fuzzy):  # its certainty is also 0 half way
                undetermined[at] &= np.any([table[name].missing for name in read[at]], axis=0)
        degrees = np.where(undetermined, np.nan, (1 + certainties) / 2).astype(np.float32)
        longest = max(map(len, members))
        padded = np.array([each + each[-1:] * (longest - len(each)) for each in members])
        reads = np.array([[name in names for name in inputs] for names in read], bool)
        return cls(degrees[:, :-1], degrees[:, -1], reads, padded, inputs)

    @property
    def readers(self) -> Bools:
        """By premise and input."""
        return np.asarray(self.reads[self.members].any(axis=1))

    @property
    def gap_readers(self) -> Bools:
        """By premise and input, whether it has a condition that holds because the input is missing."""
        return np.asarray((self.reads & (self.blank > 0.5)[:, None])[self.members].any(axis=1))

    def take(self, rows: Ints | slice) -> "Premises":
        return self._replace(degrees=np.ascontiguousarray(self.degrees[:, rows]))

    def hiding(self, hidden: np.ndarray | None = None, premises: np.ndarray | slice = slice(None)) -> Degrees:
        """The degree of each premise in each row, once the cells in `hidden`, by input and row, are blank."""
        members = self.members[premises]
        used, places = np.unique(members, return_inverse=True)
        degrees = self.degrees[used]
        if hidden is not None:
            touched = self.reads[used].astype(np.float32) @ hidden.astype(np.float32) > 0
            degrees = np.where(touched, self.blank[used, None], degrees)
        parts = degrees[places.reshape(members.shape)]
        least = np.fmin.reduce(parts, axis=1)
        return np.asarray(np.where(least == 0, least, parts.min(axis=1)))


def _inputs_behind(theory: Theory, condition: Condition) -> set[str]:
    names = set(names_tested(condition))
    computed = {name for name in names if not theory.vocabulary[name].is_input}
    return (
        names - computed | {symbol.name for symbol in theory.needed_inputs(computed)} if computed else names
    )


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
