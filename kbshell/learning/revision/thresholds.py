"""Moves the thresholds of a base that is a sum, where that explains the rows better beyond doubt."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Numeric, Table
from kbshell.engine.arithmetic import COMPARE, compute
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.flat import Premises
from kbshell.learning.core.losses import Loss
from kbshell.learning.revision.editing import with_premise
from kbshell.learning.revision.premises import best_threshold, swapped, thresholds_in
from kbshell.model import (
    TRUE,
    Atom,
    Comparison,
    Compound,
    Condition,
    Rule,
    Term,
    Theory,
    all_of,
    as_number,
    atoms,
    conjuncts,
)


class Move(NamedTuple):
    gain: float  # in nats, with the weights as they are
    old: Rule
    new: Rule


class _Bound(NamedTuple):
    line: int  # of its rule
    atom: Atom
    field: str
    test: Comparison
    rest: Condition  # the premise without it


def best_moves(
    theory: Theory, rules: Sequence[Rule], weights: Floats, inputs: Table, loss: Loss, scores: Degrees
) -> list[Move]:
    """The best place for each threshold, by falling gain. The rules' `weights` lead to the `scores`."""
    if not (bounds := [*_bounds(rules, inputs)]):
        return []
    degrees = np.ones((len(bounds), len(inputs)), np.float32)
    if joint := [at for at, each in enumerate(bounds) if each.rest != TRUE]:
        degrees[joint] = Premises.of(theory, [bounds[at].rest for at in joint], inputs).hiding()
    moves, losses = [], loss.at(scores)[0]
    for (line, atom, field, test, _), degree in zip(bounds, degrees):
        numbers = compute(test.left, lambda name: inputs[name].numbers)  # type: ignore[union-attr]
        rows = np.flatnonzero((degree > 0) & np.isfinite(numbers))
        turn = np.where(_holds(test, numbers[rows]), -degree[rows], degree[rows])
        others = (scores[:, rows] + weights[line][:, None] * turn).astype(np.float32)
        flipped = (losses[rows] - loss.take(rows).at(others)[0]).astype(float)
        if len(rows) and (threshold := best_threshold(test, numbers[rows], flipped)) is not None:
            turned = _holds(replace(test, right=threshold), numbers[rows]) != (turn < 0)
            premise = swapped(rules[line].premise or TRUE, atom, replace(atom, **{field: threshold}))  # type: ignore[arg-type]
            moves.append(Move(float(flipped[turned].sum()), rules[line], with_premise(rules[line], premise)))
    return sorted(moves, key=lambda move: -move.gain)


def _holds(test: Comparison, numbers: Floats) -> Bools:
    return np.asarray(COMPARE[test.operator](numbers, as_number(test.right)))  # type: ignore[arg-type]


def _is_arithmetic(term: Term, inputs: Table) -> bool:
    """Whether it can be worked out from columns of numbers alone."""
    if isinstance(term, Compound):
        return all(_is_arithmetic(each, inputs) for each in term.arguments)
    if isinstance(term, str):
        return term in inputs and isinstance(inputs[term], Numeric)
    return isinstance(term, (int, float))


def _bounds(rules: Sequence[Rule], inputs: Table) -> Iterator[_Bound]:
    for line, rule in enumerate(rules):
        tests = conjuncts(rule.premise or TRUE) if not rule.notes.fixed else ()
        for atom in (each for each in atoms(rule.premise or TRUE) if each in tests):
            for field, test, rest in thresholds_in(atom):
                if _is_arithmetic(test.left, inputs):
                    others = (rest if each == atom else each for each in tests)
                    yield _Bound(line, atom, field, test, all_of(each for each in others if each != TRUE))
