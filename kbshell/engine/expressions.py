"""Arithmetic expressions, of which all that have the same shape are computed at once."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import date
from functools import reduce
from typing import Any

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.engine.arithmetic import compute
from kbshell.engine.arrays import Gather
from kbshell.engine.intervals import Interval, apply
from kbshell.engine.layout import Layout
from kbshell.engine.ranges import floored
from kbshell.engine.state import Amounts, Flow, State
from kbshell.model import Compound, Term, as_number


def shape_of(term: Term) -> Hashable:
    """What is left of an expression without its particular names and constants."""
    if isinstance(term, Compound):
        return term.functor, *map(shape_of, term.arguments)
    return isinstance(term, str)


def as_numbers(constants: Sequence[Any]) -> Floats:
    has_dates = date in set(map(type, constants))
    return np.array(list(map(as_number, constants)) if has_dates else constants, float)


class Template:
    """Expressions of one shape. Each leaf of the shape has a column of constants, or of rows of numbers."""

    def __init__(self, terms: Sequence[Any], layout: Layout) -> None:
        self._constants: dict[str, Floats] = {}
        self._names: dict[str, Gather] = {}
        self._skeleton = self._abstract(terms, layout)

    def _abstract(self, terms: Sequence[Any], layout: Layout) -> Term:
        first, leaf = terms[0], str(len(self._constants) + len(self._names))
        if isinstance(first, Compound):
            columns = zip(*(term.arguments for term in terms))
            return Compound(first.functor, tuple(self._abstract(each, layout) for each in columns))
        if isinstance(first, str):
            self._names[leaf] = Gather([layout.number_rows[name] for name in terms])
        else:
            self._constants[leaf] = as_numbers(terms)
        return leaf

    def compute(self, state: State, members: Ints | None = None, cases: Ints | None = None) -> Amounts:
        """Every expression in every case or, given members and as many cases, just those pairs."""
        if members is None:
            leaves = {leaf: column[:, None] for leaf, column in self._constants.items()}
            places: dict[str, Any] = {leaf: (each.rows,) for leaf, each in self._names.items()}
        else:
            leaves = {leaf: column[members] for leaf, column in self._constants.items()}
            places = {leaf: (each.rows[members], cases) for leaf, each in self._names.items()}
        if not places and isinstance(self._skeleton, str):
            return Amounts(leaves[self._skeleton], leaves[self._skeleton])
        leaves |= {leaf: state.numbers[place] for leaf, place in places.items()}
        numbers = compute(self._skeleton, leaves.__getitem__)
        unknown = np.isnan(numbers)
        if not unknown.any():
            return Amounts(numbers, numbers)
        vague = (leaf for leaf in places if np.isnan(leaves[leaf]).any())
        operands = {leaf: state.amounts(*places[leaf]) for leaf in vague}
        intervals = {
            leaf: Interval(*operands.get(leaf, (column, column))[:2]) for leaf, column in leaves.items()
        }
        low, high = _bounds(self._skeleton, intervals)
        waiting = is_open = np.zeros(unknown.shape, bool)
        for operand in operands.values():
            waiting, is_open = waiting | operand.waiting, is_open | operand.open
        return Amounts(low, high, waiting & (low != high), is_open & (low != high))

    def pass_need(self, flow: Flow, need: Floats) -> None:
        """Share out among its operands the need to know each expression."""
        for rows in self._names.values():
            rows.add_to(flow.numbers, floored(need / len(self._names)))


def _bounds(skeleton: Term, leaves: dict[str, Interval]) -> Interval:
    if not isinstance(skeleton, Compound):
        return leaves[str(skeleton)]
    operands = [_bounds(argument, leaves) for argument in skeleton.arguments]
    if len(operands) == 1:
        return apply(skeleton.functor, *operands)
    return reduce(lambda left, right: apply(skeleton.functor, left, right), operands)


class Expressions:
    """Any expressions, numbered as given."""

    def __init__(self, terms: Sequence[Term], layout: Layout) -> None:
        shapes: dict[Hashable, list[int]] = defaultdict(list)
        if set(map(type, terms)) <= {int, float}:  # as in most decision tables, which may be long
            shapes |= {False: list(range(len(terms)))} if terms else {}
        else:
            for index, term in enumerate(terms):
                shapes[shape_of(term)].append(index)
        self.groups = [
            (np.array(indices), Template([terms[index] for index in indices], layout))
            for indices in shapes.values()
        ]
        self._group_of, self._place_of = np.zeros((2, len(terms)), np.intp)
        for group, (indices, _) in enumerate(self.groups):
            self._group_of[indices], self._place_of[indices] = group, np.arange(len(indices))

    def compute(self, state: State, members: Ints, cases: Ints) -> Amounts:
        """The value of each of some expressions, each in its own case."""
        if len(self.groups) == 1:
            return self.groups[0][1].compute(state, members, cases)
        low, high = np.empty((2, len(members)))
        waiting, is_open = np.zeros((2, len(members)), bool)
        groups, known = self._group_of[members], True
        for group in np.bincount(groups).nonzero()[0].tolist():
            own = (groups == group).nonzero()[0]
            amounts = self.groups[group][1].compute(state, self._place_of[members[own]], cases[own])
            low[own], high[own] = amounts[:2]
            if amounts.waiting is not None:
                waiting[own], is_open[own], known = amounts.waiting, amounts.open, False
        return Amounts(low, high) if known else Amounts(low, high, waiting, is_open)

    def pass_need(self, flow: Flow, need: Floats) -> None:
        for indices, template in self.groups:
            template.pass_need(flow, need[indices])
