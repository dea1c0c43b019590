"""Atomic tests. All those of one kind in a circuit are read at once, into consecutive rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from datetime import date
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.engine.arithmetic import membership
from kbshell.engine.arrays import TIE, WIDE, Gather, Signals
from kbshell.engine.calculus import certainty_of
from kbshell.engine.decisions import is_settled
from kbshell.engine.expressions import Template, as_numbers, shape_of
from kbshell.engine.intervals import Interval, compare
from kbshell.engine.layout import Layout
from kbshell.engine.ranges import ends, is_zero, joined, opposite
from kbshell.engine.settling import margin_of
from kbshell.engine.state import Amounts, Flow, State
from kbshell.model import Among, Atom, Comparison, Fuzzy, Kind, Proposition, Symbol, Unknown
from kbshell.model.vocabulary import tested_values

Test = tuple[Any, bool]  # an atom, and whether it counts by margin

_MANY_VALUES = 50  # in one test, as of a table's keys: looking a code up is then faster than comparing it


class Probes(ABC):
    crisp: ClassVar[bool] = True  # whether every signal is -1, 0 or 1

    @abstractmethod
    def __init__(self, tests: Sequence[Test], layout: Layout) -> None: ...

    def are_crisp(self, state: State) -> bool:
        return self.crisp

    @abstractmethod
    def read(self, state: State, out: Signals) -> None: ...

    def waiting(self, state: State, signals: Signals) -> Bools:
        return is_zero(signals, state.ranged)

    def pass_slope(self, state: State, signals: Signals, slope: Floats, flow: Flow) -> None:  # noqa: B027
        """No weight moves an input, and a number moves only in jumps."""

    @abstractmethod
    def pass_need(self, state: State, need: Floats, flow: Flow) -> None: ...


class Conclusions(Probes):
    """`p` and `a = v`, where rules conclude the name."""

    crisp = False

    def __init__(self, tests: Sequence[Test], layout: Layout) -> None:
        slots = layout.slots
        self.signals = Gather([2 * slots[atom.name, atom.value] + logical for atom, logical in tests])
        self.slots = Gather(self.signals.rows // 2)

    def read(self, state: State, out: Signals) -> None:
        out[:] = self.signals.take(state.signals)

    def waiting(self, state: State, signals: Signals) -> Bools:
        return is_zero(signals, state.ranged) & self.slots.take(state.flags.waiting)

    def pass_slope(self, state: State, signals: Signals, slope: Floats, flow: Flow) -> None:
        flow.signals[self.signals.rows] += slope

    def pass_need(self, state: State, need: Floats, flow: Flow) -> None:
        self.slots.add_to(flow.beliefs, need)


class OfInputs(Probes):
    """Tests that each read one input."""

    def __init__(self, names: Sequence[str], layout: Layout) -> None:
        self.inputs = Gather([layout.inputs[name] for name in names])

    @abstractmethod
    def read_answers(self, state: State, out: Signals) -> None:
        """Fill one column for each case."""

    def read(self, state: State, out: Signals) -> None:
        if not state.ranged:
            self.read_answers(state, out)
            return
        low, high = ends(out)
        self.read_answers(state, low)
        high[:] = low
        if state.open is not None:
            is_open = self.inputs.take(state.open)
            low[is_open], high[is_open] = -1, 1

    def pass_need(self, state: State, need: Floats, flow: Flow) -> None:
        self.inputs.add_to(flow.inputs, need)


class ValueTests(OfInputs):
    """`p`, `a = v` and `a in {u, v}`, all with as many values."""

    def __init__(self, tests: Sequence[Test], layout: Layout) -> None:
        super().__init__([atom.name for atom, _ in tests], layout)
        columns = np.array([_codes(layout, atom) for atom, _ in tests]).T
        self._rows = columns[0].copy()
        self._wanted = columns[1:, :, None].astype(layout.code_type)
        self._tests: dict[str, list[tuple[int, Atom, bool]]] = {}
        for row, (atom, logical) in enumerate(tests):
            self._tests.setdefault(atom.name, []).append((row, atom, logical))

    def are_crisp(self, state: State) -> bool:
        return self._tests.keys().isdisjoint(state.degrees)

    def read_answers(self, state: State, out: Signals) -> None:
        codes = state.codes.take(self._rows, axis=0)
        if len(self._wanted) > _MANY_VALUES:
            found = np.array([np.isin(*pair) for pair in zip(codes, self._wanted[:, :, 0].T)])
        else:
            found = codes == self._wanted[0]
            for wanted in self._wanted[1:]:
                found |= codes == wanted
        np.add(found.view(np.int8), found.view(np.int8), out=out)
        out -= np.greater_equal(codes, 0, out=found).view(np.int8)  # 1 if found, and else -1 if known
        for name, degrees in state.degrees.items():
            for row, atom, logical in self._tests.get(name, ()):
                signal = _graded(state.layout, state.layout.vocabulary[name], degrees, atom, logical)
                out[row] = np.where(np.isnan(signal), out[row], signal)


def _codes(layout: Layout, atom: Proposition | Among) -> tuple[int, ...]:
    """The row of codes that an atom tests, then the codes that make it true."""
    row, values = layout.code_rows[atom.name], tested_values(atom)
    if not values:
        return row, 1
    known = layout.value_codes[atom.name]
    if layout.vocabulary[atom.name].kind is Kind.ONE_OF:
        return row, *(known[value] for value in values)
    return row + known[values[0]], 1


def _graded(layout: Layout, symbol: Symbol, degrees: Floats, atom: Atom, logical: bool) -> Floats:
    """The signal of a test on an input that was answered with a degree of belief."""
    chosen = [layout.value_codes[symbol.name][value] for value in tested_values(atom)] or [0]
    priors = np.array(layout.priors(symbol))[:, None]
    if layout.competing(symbol) and not logical:
        return _set_certainty(degrees, priors, chosen, ranged=False)
    if layout.competing(symbol):
        return np.asarray(margin_of(degrees, competing=True)[chosen].max(axis=0))
    return np.asarray((2 * degrees - 1 if logical else certainty_of(degrees, priors))[chosen].max(axis=0))


class LimitTests(OfInputs):
    """`x > 5` and `x >= 5`."""

    def __init__(self, tests: Sequence[Test], layout: Layout) -> None:
        names, operators, limits = zip(*[(atom.left, atom.operator, atom.right) for atom, _ in tests])
        super().__init__(names, layout)
        self._rows = np.array(list(map(layout.number_rows.get, names)))
        numbers, strict = as_numbers(limits), np.array(operators) == ">"
        self._exceeded = np.where(strict, numbers, np.nextafter(numbers, -math.inf))[:, None]

    def read_answers(self, state: State, out: Signals) -> None:
        if state.cases < WIDE:
            out[:] = _sides(state.numbers.take(self._rows, axis=0), self._exceeded)
            return
        for row, tests in self._by_number:  # a copy of its row for each test would not fit in the cache
            out[tests] = _sides(state.numbers[row], self._exceeded[tests])

    @cached_property
    def _by_number(self) -> list[tuple[int, Ints]]:
        order = self._rows.argsort(kind="stable")
        rows, starts = np.unique(self._rows[order], return_index=True)
        return list(zip(rows.tolist(), np.split(order, starts[1:])))


def _sides(numbers: Floats, limits: Floats) -> Signals:
    """1 above a limit, -1 at or below it, and 0 where the number is unknown."""
    sides: Signals = (numbers > limits).view(np.int8)
    sides += sides
    sides -= (numbers == numbers).view(np.int8)
    return sides


def is_limit(comparison: Comparison, layout: Layout) -> bool:
    return isinstance(comparison.right, (int, float, date)) and comparison.left in layout.inputs


class UnknownTests(OfInputs):
    """`a is unknown`. It gives 0 while the question has yet to be asked."""

    def __init__(self, tests: Sequence[Test], layout: Layout) -> None:
        super().__init__([atom.name for atom, _ in tests], layout)

    def read_answers(self, state: State, out: Signals) -> None:
        missing = self.inputs.take(state.missing)
        out[:] = np.where(missing, 1 if state.unasked is None else ~self.inputs.take(state.unasked), -1)


class OfNumbers(Probes):
    """Tests of arithmetic expressions that have the same shapes."""

    def __init__(self, sides: Sequence[Sequence[Any]], layout: Layout) -> None:
        self.sides = [Template(terms, layout) for terms in sides]

    @abstractmethod
    def signals(self, *sides: Amounts) -> Signals: ...

    def read(self, state: State, out: Signals) -> None:
        sides = [side.compute(state) for side in self.sides]
        signals = np.broadcast_to(self.signals(*sides), (len(out), state.cases))
        waiting = is_open = np.zeros(signals.shape, bool)
        for side in sides:
            if side.waiting is not None and side.open is not None:
                waiting, is_open = waiting | side.waiting, is_open | side.open
        is_open = is_open & (signals == 0)
        state.kept[self] = joined(waiting & ~is_open, waiting | is_open) if state.ranged else waiting
        out[:] = joined(signals - is_open, signals + is_open) if state.ranged else signals

    def waiting(self, state: State, signals: Signals) -> Bools:
        return np.asarray(is_zero(signals, state.ranged) & state.kept[self])

    def pass_need(self, state: State, need: Floats, flow: Flow) -> None:
        for side in self.sides:
            side.pass_need(flow, need)


class Comparisons(OfNumbers):
    """The bounds of a computed number can decide one. An input that stands alone must be known."""

    def __init__(self, tests: Sequence[Test], layout: Layout) -> None:
        first = tests[0][0]
        super().__init__([[atom.left for atom, _ in tests], [atom.right for atom, _ in tests]], layout)
        self._operator = first.operator
        self._alone = first.left in layout.inputs, first.right in layout.inputs

    def signals(self, *sides: Amounts) -> Signals:
        left, right = (
            Interval(*[_exactly(side)] * 2) if alone else Interval(side.low, side.high)
            for side, alone in zip(sides, self._alone)
        )
        true, false = compare(left, self._operator, right)
        return np.asarray(true.view(np.int8) - false.view(np.int8))


class Memberships(OfNumbers):
    """`x in fuzzy(a, b, c, d)`."""

    crisp = False

    def __init__(self, tests: Sequence[Test], layout: Layout) -> None:
        super().__init__([[atom.expression for atom, _ in tests]], layout)
        self._corners = [atom.corners for atom, _ in tests]

    def signals(self, *sides: Amounts) -> Signals:
        degrees = np.array([membership(*pair) for pair in zip(_exactly(sides[0]), self._corners)])
        return np.where(np.isnan(degrees), 0, 2 * degrees - 1)


def _exactly(amounts: Amounts) -> Floats:
    low, high, waiting, _ = amounts
    return low if waiting is None else np.where(low == high, low, np.nan)


class OfNames(Probes):
    """Tests of all the values of a concluded name, which are read one by one."""

    def __init__(self, tests: Sequence[Test], layout: Layout) -> None:
        self.tests = [(atom, layout.vocabulary[atom.name]) for atom, _ in tests]

    def pass_need(self, state: State, need: Floats, flow: Flow) -> None:
        for (_, symbol), own in zip(self.tests, need):
            flow.add_need(state.layout, symbol, own)


class Sets(OfNames):
    """`a in {u, v}` by certainty, where the values of the name share one unit of belief."""

    crisp = False

    def __init__(self, tests: Sequence[Test], layout: Layout) -> None:
        super().__init__(tests, layout)
        self._sets = [
            (layout.slots_of(symbol), np.array(symbol.priors), list(map(symbol.values.index, atom.values)))
            for atom, symbol in self.tests
        ]

    def read(self, state: State, out: Signals) -> None:
        for row, (slots, priors, chosen) in enumerate(self._sets):
            out[row] = _set_certainty(state.beliefs[slots], priors, chosen, state.ranged)
            if not state.ranged or len(chosen) == len(slots):
                out[row, opposite(state.flags.contradicted[slots[0]], state.ranged)] = 0

    def waiting(self, state: State, signals: Signals) -> Bools:
        return is_zero(signals, state.ranged) & state.flags.waiting[[slots[0] for slots, _, _ in self._sets]]

    def pass_slope(self, state: State, signals: Signals, slope: Floats, flow: Flow) -> None:
        for (slots, priors, chosen), signal, own in zip(self._sets, signals, slope):
            if len(chosen) < len(slots):
                prior = priors[chosen].sum()
                flow.beliefs[[slots[index] for index in chosen]] += own / np.where(
                    signal > 0, 1 - prior, prior
                )


def _set_certainty(beliefs: Floats, priors: Floats, chosen: list[int], ranged: bool) -> Floats:
    inside, outside = beliefs[chosen].sum(axis=0), np.delete(beliefs, chosen, axis=0).sum(axis=0)
    if len(chosen) == len(priors):
        return np.asarray(inside * 0 + 1)
    # A share, not the plain sum, so that rounding can neither make a certainty nor miss one.
    return np.asarray(certainty_of(inside / (inside + opposite(outside, ranged)), priors[chosen].sum()))


class Undecided(OfNames):
    """`a is unknown`, where rules conclude the name."""

    def read(self, state: State, out: Signals) -> None:
        for row, (_, symbol) in enumerate(self.tests):
            if symbol.kind.numeric:
                undecided = np.isnan(state.numbers[state.layout.number_rows[symbol.name]])
            else:
                margins = ends(state.margins(state.layout.slots_of(symbol)), state.ranged)[0]
                undecided = ((np.abs(margins) if symbol.kind is Kind.YES_NO else margins) <= TIE).all(axis=0)
            signal = np.where(undecided, 1, -1)
            if state.ranged:
                settled = is_settled(state, symbol)
                signal = joined(np.where(settled, signal, -1), np.where(settled, signal, 1))
            out[row] = signal

    def waiting(self, state: State, signals: Signals) -> Bools:
        return np.zeros(signals.shape, bool)


def kind_of(atom: Atom, layout: Layout) -> tuple[type[Probes], Hashable]:
    """The probes that read an atom, and what else it must share with others to be read with them."""
    inputs = layout.inputs
    if isinstance(atom, Proposition):
        return (ValueTests, 1) if atom.name in inputs else (Conclusions, None)
    if isinstance(atom, Comparison):
        if atom.operator in (">", ">=") and is_limit(atom, layout):
            return LimitTests, None
        sides = atom.left, atom.right
        return Comparisons, (atom.operator, *((shape_of(side), side in inputs) for side in sides))
    if isinstance(atom, Fuzzy):
        return Memberships, shape_of(atom.expression)
    if isinstance(atom, Unknown):
        return UnknownTests if atom.name in inputs else Undecided, None
    assert isinstance(atom, Among), "relations are grounded before they reach a network"
    return (ValueTests, len(atom.values)) if atom.name in inputs else (Sets, None)
