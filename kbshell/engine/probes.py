"""Atomic tests, evaluated. The common kinds on inputs are read all at once, the rest one by one."""

import math
from collections import defaultdict
from datetime import date
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine.arithmetic import COMPARE, compute, membership
from kbshell.engine.arrays import TIE, Signals, opposite
from kbshell.engine.calculus import certainty_of, margin_of
from kbshell.engine.decisions import is_settled, verdict
from kbshell.engine.layout import Layout
from kbshell.engine.state import State
from kbshell.model import (
    Among,
    Atom,
    Comparison,
    Fuzzy,
    Kind,
    Proposition,
    Symbol,
    Unknown,
    as_number,
    names_read,
)
from kbshell.model.vocabulary import tested_values

OPEN = (-1, 1)


class Probe(NamedTuple):
    """An atom, the row of the circuit that it fills, and whether it counts by margin."""

    row: int
    atom: Atom
    logical: bool


class Probes:
    """The atoms of one circuit."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.others: list[Probe] = []
        self._of_input: dict[str, list[Probe]] = defaultdict(list)
        self._categories: dict[int, list[tuple[int, ...]]] = defaultdict(list)  # by size of the set
        self._thresholds: list[tuple[int, int, float]] = []
        self._concluded: list[tuple[int, int]] = []
        self._asked: list[tuple[int, int]] = []

    def add(self, row: int, atom: Atom, logical: bool) -> None:
        layout = self.layout
        if isinstance(atom, Proposition) and (slot := layout.slots.get((atom.name, atom.value))) is not None:
            self._concluded.append((row, 2 * slot + logical))
        elif isinstance(atom, (Proposition, Among)) and atom.name in layout.inputs:
            codes = _codes(layout, atom)
            self._categories[len(codes)].append((row, *codes))
            self._of_input[atom.name].append(Probe(row, atom, logical))
            self._asked.append((row, layout.inputs[atom.name]))
        elif isinstance(atom, Comparison) and is_threshold(atom, layout):
            name, threshold = str(atom.left), as_number(atom.right)  # type: ignore[arg-type]
            exceeded = threshold if atom.operator == ">" else math.nextafter(threshold, -math.inf)
            self._thresholds.append((row, layout.number_rows[name], exceeded))
            self._asked.append((row, layout.inputs[name]))
        else:
            self.others.append(Probe(row, atom, logical))

    def close(self) -> None:
        """Turn what was added into arrays."""
        self.concluded = np.array(self._concluded).T  # rows, and the signals that they copy
        self.asked = np.array(self._asked).T  # rows, and the inputs that they test
        self.categories = [
            (tests[0], tests[1], tests[2:, :, None].astype(self.layout.code_type))
            for tests in (np.array(group).T for group in self._categories.values())
        ]
        if self._thresholds:
            rows, numbers, thresholds = map(np.array, zip(*self._thresholds))
            self.thresholds = rows, numbers, thresholds[:, None]

    def are_crisp(self, state: State) -> bool:
        graded = any(name in self._of_input for name in state.inputs.degrees)
        return not (
            graded
            or self._concluded
            or not all(isinstance(p.atom, (Comparison, Unknown)) for p in self.others)
        )

    def read(self, state: State, table: Signals) -> None:
        """Fill in the row of each atom."""
        if self._concluded:
            table[self.concluded[0]] = state.signals.take(self.concluded[1], axis=0)
        if self._asked:
            self._read_inputs(state, table)
        for row, atom, logical in self.others:
            table[row] = _read_other(state, atom, logical)

    def _read_inputs(self, state: State, table: Signals) -> None:
        inputs = state.inputs
        for rows, sources, wanted in self.categories:
            codes = inputs.codes.take(sources, axis=0)
            table[rows] = _crisp((codes == wanted).any(axis=0), codes >= 0)
        if self._thresholds:
            rows, sources, thresholds = self.thresholds
            numbers = inputs.numbers.take(sources, axis=0)
            table[rows] = (numbers > thresholds).view(np.int8) - (numbers <= thresholds).view(np.int8)
        for name, degrees in inputs.degrees.items():
            for row, atom, logical in self._of_input.get(name, ()):
                signal = _graded(self.layout, self.layout.vocabulary[name], degrees, atom, logical)
                table[row] = np.where(np.isnan(signal), table[row], signal)
        if state.ranged:
            rows, questions = self.asked
            table[rows[inputs.unasked[questions]]] = OPEN


def is_threshold(comparison: Comparison, layout: Layout) -> bool:
    """`x > 5` or `x >= 5` on an input."""
    constant = isinstance(comparison.right, (int, float, date))
    return constant and comparison.operator in (">", ">=") and comparison.left in layout.inputs


def _codes(layout: Layout, atom: Proposition | Among) -> tuple[int, ...]:
    """The row of codes that an atom tests, then the codes that make it true."""
    row, values = layout.code_rows[atom.name], tested_values(atom)
    codes = [layout.value_codes[atom.name][value] for value in values]
    if layout.vocabulary[atom.name].kind is Kind.ONE_OF:
        return row, *codes
    return row + sum(codes), 1


def _crisp(holds: Signals, known: Signals) -> Signals:
    """1 where a test holds, -1 where it fails on a known value, else 0."""
    return (holds.view(np.int8) * 2 - 1) * known.view(np.int8)


def _graded(layout: Layout, symbol: Symbol, degrees: Floats, atom: Atom, logical: bool) -> Floats:
    """The signal of a test on an input that was answered with a degree of belief."""
    chosen = [symbol.values.index(value) for value in tested_values(atom)] or [0]
    priors = np.array(layout.priors(symbol))[:, None]
    if layout.competing(symbol) and not logical:
        return _set_certainty(degrees, priors, chosen, ranged=False)
    if layout.competing(symbol):
        return np.asarray(margin_of(degrees, competing=True)[chosen].max(axis=0))
    return np.asarray((2 * degrees - 1 if logical else certainty_of(degrees, priors))[chosen].max(axis=0))


def _set_certainty(beliefs: Floats, priors: Floats, chosen: list[int], ranged: bool) -> Floats:
    inside, outside = beliefs[chosen].sum(axis=0), np.delete(beliefs, chosen, axis=0).sum(axis=0)
    if len(chosen) == len(priors):
        return np.asarray(inside * 0 + 1)
    # A share, not the plain sum, so that rounding can neither make a certainty nor miss one.
    return certainty_of(inside / (inside + opposite(outside, ranged)), priors[chosen].sum())


def _read_other(state: State, atom: Atom, logical: bool) -> Signals | tuple[int, int]:
    layout = state.layout
    if state.ranged and any(map(state.is_open, names_read(atom))):
        return OPEN
    if isinstance(atom, Comparison):
        left, right = compute(atom.left, state.number), compute(atom.right, state.number)
        return _crisp(COMPARE[atom.operator](left, right), ~(np.isnan(left) | np.isnan(right)))
    if isinstance(atom, Fuzzy):
        return np.nan_to_num(2 * membership(compute(atom.expression, state.number), atom.corners) - 1)
    assert isinstance(atom, (Among, Unknown)), "relations are grounded before they reach a network"
    symbol = layout.vocabulary[atom.name]
    if isinstance(atom, Unknown):
        return _unknown(state, symbol)
    slots = layout.slots_of(symbol)
    chosen = [symbol.values.index(value) for value in atom.values]
    certainty = _set_certainty(state.beliefs[slots], np.array(symbol.priors), chosen, state.ranged)
    return (
        certainty
        if state.ranged and len(chosen) < len(slots)
        else np.where(state.contradicted[slots[0]], 0, certainty)
    )


def _unknown(state: State, symbol: Symbol) -> Signals | tuple[int, int]:
    layout, name = state.layout, symbol.name
    missing: Signals | np.bool_
    if symbol.kind.numeric:
        missing = np.isnan(state.number(name))
    elif symbol.is_input:
        first = layout.code_rows[name]
        rows = len(symbol.values) if symbol.kind is Kind.ANY_OF else 1
        missing = (state.inputs.codes[first : first + rows] < 0).all(axis=0)
    elif state.ranged and not is_settled(state, symbol):
        return OPEN
    else:
        margins = verdict(state, symbol).margins
        margins = margins[:, :1] if state.ranged else margins
        missing = ((np.abs(margins) if symbol.kind is Kind.YES_NO else margins) <= TIE).all(axis=0)
    return np.where(missing, 0 if symbol.is_input and state.is_open(name) else 1, -1)
