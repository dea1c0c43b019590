"""Small changes to one premise: a part dropped, a count or set of values changed, or a threshold moved."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import product

import numpy as np

from kbshell.data.table import Floats, Table
from kbshell.engine.arithmetic import compute
from kbshell.learning.parts.counting import threshold_between
from kbshell.learning.parts.cuts import gap_sums
from kbshell.learning.revision.features import FeatureTable
from kbshell.logic.normal import normal
from kbshell.model import (
    FALSE,
    TRUE,
    Among,
    AtLeast,
    Atom,
    Between,
    Comparison,
    Condition,
    Kind,
    Not,
    Or,
    Proposition,
    Theory,
    Unknown,
    Value,
    all_of,
    any_of,
    as_date,
    as_number,
    as_value,
    atoms,
    conjuncts,
    map_atoms,
    names_read,
)
from kbshell.model.vocabulary import tested_values

MOST_VALUES = 20
NEAR = 1.0  # nats: a rounder threshold is preferred if it does this nearly as well as the best


def negation(condition: Condition) -> Condition:
    return normal(condition, negated=True)


def shortened(premise: Condition) -> list[Condition]:
    """A conjunction without each of its conditions in turn."""
    tests = conjuncts(premise)
    return [all_of(tests[:at] + tests[at + 1 :]) for at in range(len(tests)) if len(tests) > 1]


def as_tests_of_gaps(premise: Condition, table: Table) -> Iterator[Condition]:
    """A threshold that nearly all numbers pass may only tell them from the empty cells."""
    for test in conjuncts(premise):
        if isinstance(test, (Comparison, Between)):
            gaps = (name for name in names_read(test) if name in table and table[name].missing.any())
            yield from (swapped(premise, test, Not(Unknown(name))) for name in gaps)


def variants(features: FeatureTable, premise: Condition, flipped: Floats) -> Iterator[Condition]:
    """`flipped` holds what each case would gain if the premise had the opposite truth there."""
    yield from shortened(premise)
    yield from _recounted(premise)
    for atom in dict.fromkeys(atoms(premise)):
        yield from (swapped(premise, atom, other) for other in _other_values(atom, features.theory))
        for field, bound, rest in thresholds_in(atom):
            passing, failing = features.holds([swapped(premise, atom, rest), swapped(premise, atom, FALSE)])
            numbers = np.broadcast_to(compute(bound.left, features.state.number), flipped.shape)
            decisive = (passing != failing) & np.isfinite(numbers)
            if (moved := best_threshold(bound, numbers[decisive], flipped[decisive])) is not None:
                yield swapped(premise, atom, replace(atom, **{field: moved}))  # type: ignore[arg-type]


def with_thresholds_of(premise: Condition, other: Condition) -> Iterator[Condition]:
    """The premise with one threshold after another moved to where the other premise has one."""
    theirs = [bound for atom in atoms(other) for _, bound, _ in thresholds_in(atom)]
    for atom in atoms(premise):
        for (field, own, _), bound in product(thresholds_in(atom), theirs):
            if bound.left == own.left and bound.operator[0] == own.operator[0] and bound != own:
                moved = replace(atom, **{field: bound.right}) if isinstance(atom, Between) else bound
                yield swapped(premise, atom, moved)


def _recounted(premise: Condition) -> Iterator[Condition]:
    """With one more or one fewer of some conditions needed, or without one alternative."""
    tests = conjuncts(premise)
    if len(tests) > 2:
        yield AtLeast(len(tests) - 1, tuple(tests))
    for at, test in enumerate(tests):
        others: list[Condition] = []
        if isinstance(test, AtLeast):
            counts = {test.count - 1, test.count + 1} & {*range(1, len(test.operands) + 1)}
            others = [replace(test, count=count) for count in sorted(counts)]
        elif isinstance(test, Or):
            others = [any_of(each for each in test.operands if each is not gone) for gone in test.operands]
        yield from (all_of((*tests[:at], other, *tests[at + 1 :])) for other in others)


def _other_values(atom: Atom, theory: Theory) -> Iterator[Atom]:
    """A test of a `one of` input with a value more or less."""
    if not isinstance(atom, (Proposition, Among)):
        return
    symbol, tested = theory.vocabulary[atom.name], tested_values(atom)
    if symbol.is_input and symbol.kind is Kind.ONE_OF and len(symbol.values) <= MOST_VALUES:
        for value in symbol.values:
            values = tuple(each for each in tested if each != value) if value in tested else (*tested, value)
            if 0 < len(values) < len(symbol.values):
                yield Among(atom.name, values) if values[1:] else Proposition(atom.name, values[0])


def swapped(premise: Condition, atom: Atom, other: Condition) -> Condition:
    return map_atoms(premise, lambda each: other if each == atom else each)


def thresholds_in(atom: Atom) -> list[tuple[str, Comparison, Condition]]:
    """Each constant bound of an atom: its field, the bound as a comparison, and the atom without it."""
    found: list[tuple[str, Comparison, Condition]] = []
    if isinstance(atom, Between):
        low, high = atom.ends
        found = [("low", low, high), ("high", high, low)]
    elif isinstance(atom, Comparison) and atom.operator not in ("=", "!="):
        found = [("right", atom, TRUE)]
    return [each for each in found if isinstance(each[1].right, (int, float, date))]


def best_threshold(bound: Comparison, numbers: Floats, flipped: Floats) -> Value | None:
    # `x >= t` and `x < t` part the numbers as `-x <= -t` does.
    sign, is_date = 1 if bound.operator in (">", "<=") else -1, isinstance(bound.right, date)
    now = sign * as_number(bound.right)  # type: ignore[arg-type]
    order = np.argsort(sign * numbers)
    ordered, flipped = sign * numbers[order], flipped[order]
    gaps, below = gap_sums(ordered, np.where(ordered > now, flipped, -flipped))
    gains = below + flipped[ordered <= now].sum()  # of a threshold in each gap
    if gains.max(initial=0) <= 0:
        return None
    near, best = gaps[gains >= gains.max() - NEAR], gaps[gains.argmax()]
    threshold = threshold_between(float(ordered[near[0]]), float(ordered[near[-1] + 1]), is_date)
    if gains[np.searchsorted(ordered[gaps], threshold, "right") - 1] < gains.max() - 2 * NEAR:
        threshold = threshold_between(float(ordered[best]), float(ordered[best + 1]), is_date)
    return as_date(sign * threshold) if is_date else as_value(sign * threshold + 0.0)
