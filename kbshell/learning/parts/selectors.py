"""Tests on encoded examples, and the weighted rules that say the same."""

import math
from collections.abc import Callable, Iterable, Sequence
from operator import eq, gt, le
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kbshell.data.table import Bools, Floats, Numeric
from kbshell.language import format_condition
from kbshell.learning.parts.encoding import Schema, SchemaColumn
from kbshell.learning.parts.rulebase import interval_test, theory_of, weight_of
from kbshell.model import (
    TRUE,
    Among,
    Conclusion,
    Condition,
    Not,
    Notes,
    Proposition,
    Rule,
    Theory,
    Unknown,
    all_of,
    conjuncts,
)


class Selector(NamedTuple):
    """Michalski's word for a test of one attribute. A missing cell passes `unknown` alone."""

    attribute: int
    operator: str  # `=` or `!=` with a code, `<=` or `>` with a threshold, or `unknown`
    value: float = 0.0

    def holds(self, cells: Floats) -> Bools:
        """For each row of a matrix."""
        return np.asarray(_TESTS[self.operator](cells[:, self.attribute], self.value))

    def passes(self, row: Sequence[float]) -> bool:
        return bool(_TESTS[self.operator](row[self.attribute], self.value))


Complex: TypeAlias = tuple[Selector, ...]  # a conjunction

# Each takes one cell or a column. NaN differs from itself, and is neither below nor above anything.
_TESTS: dict[str, Callable[[Any, float], Any]] = {
    "=": eq,
    "!=": lambda cell, value: abs(cell - value) > 0,
    "<=": le,
    ">": gt,
    "unknown": lambda cell, _: cell != cell,
}


def covers(selectors: Complex, cells: Floats) -> Bools:
    covered = np.ones(len(cells), bool)
    for selector in selectors:
        covered &= selector.holds(cells)
    return covered


def as_bits(rows: Bools) -> int:
    """A set of rows as one integer, for which `&` and `bit_count` are quick."""
    return int.from_bytes(np.packbits(rows, bitorder="little").tobytes(), "little")


def premise(selectors: Iterable[Selector], schema: Schema) -> Condition:
    """The conjunction in the rule language, with the tests of each attribute merged."""
    groups: dict[int, list[Selector]] = {}
    for selector in selectors:
        groups.setdefault(selector.attribute, []).append(selector)
    tests = (_merged(group, schema.attributes[place]) for place, group in groups.items())
    return all_of(part for test in tests for part in conjuncts(test))


def _merged(selectors: list[Selector], attribute: SchemaColumn) -> Condition:
    def values(operator: str) -> list[float]:
        return [selector.value for selector in selectors if selector.operator == operator]

    column = attribute.column()
    if values("unknown"):
        return Unknown(column.name)
    if isinstance(column, Numeric):
        return interval_test(column, max(values(">"), default=-math.inf), min(values("<="), default=math.inf))
    named = tuple(column.values[int(code)] for code in sorted(values("=") or values("!=")))
    test = Proposition(column.name, named[0]) if len(named) == 1 else Among(column.name, named)
    return test if values("=") else Not(test)


def spelt(selectors: Complex, schema: Schema) -> str:
    """A conjunction for a trace."""
    return format_condition(premise(selectors, schema)) if selectors else "always"


def evidence_rule(
    selectors: Complex, evidence: Floats, schema: Schema, support: float | None = None
) -> list[Rule]:
    """The rule, if any is needed, that adds `evidence` to the log-odds of the classes.

    Only differences matter, so the class with the median evidence is left out as neutral.
    """
    neutral = np.sort(evidence)[(len(evidence) - 1) // 2]
    weights = (weight_of(float(each), digits=3) for each in evidence - neutral)
    conclusions = tuple(
        Conclusion(Proposition(schema.target, name), weight)
        for name, weight in zip(schema.classes, weights)
        if weight != 0.5
    )
    if not conclusions:
        return []
    notes = Notes(support=None if support is None else round(support))
    return [Rule(premise(selectors, schema) if selectors else TRUE, conclusions, notes=notes)]


def written(rules: Sequence[Rule], schema: Schema, title: str) -> Theory:
    """The rules as a whole knowledge base. Where they say nothing at all, it says that."""
    return theory_of(schema.header(), rules or [neutral_rule(schema)], title)


def neutral_rule(schema: Schema) -> Rule:
    return Rule(TRUE, (Conclusion(Proposition(schema.target, schema.classes[0]), 0.5),))


def smoothed(counts: Floats, expected: Floats | None = None) -> Floats:
    """Shares along the last axis, with one more example spread as `expected`, or evenly."""
    spread = 1 / max(counts.shape[-1], 1) if expected is None else expected
    return np.asarray((counts + spread) / (counts.sum(axis=-1, keepdims=True) + 1))


def softmax(evidence: Floats) -> Floats:
    """The beliefs that log-odds stand for, along the last axis."""
    odds = np.exp(evidence - evidence.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))
