"""The arrays that one evaluation of a network fills."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.engine.arrays import TIE, Signals
from kbshell.engine.inputs import Inputs
from kbshell.engine.layout import Layout
from kbshell.engine.ranges import ends, joined, varies
from kbshell.model import Kind, Symbol


class Wires(NamedTuple):
    """A signal for each row of a circuit, and whether it waits for an answer (None if none does)."""

    signals: Signals
    waiting: Bools | None

    def take(self, rows: Any) -> "Wires":
        waiting = None if self.waiting is None else self.waiting.take(rows, axis=0)
        return Wires(self.signals.take(rows, axis=0), waiting)

    def wait_varies(self) -> Bools:
        """In a range, where the open questions decide whether a signal waits."""
        return np.zeros(ends(self.signals)[0].shape, bool) if self.waiting is None else varies(self.waiting)


class Amounts(NamedTuple):
    """Numbers, as the ends between which they lie. Those that are all known have no flags."""

    low: Floats
    high: Floats
    waiting: Any = None
    open: Any = None  # whether the open questions of a range could change it


class Flags(NamedTuple):
    """For each slot, why it may have no decision."""

    contradicted: Bools
    referred: Bools
    withheld: Bools
    waiting: Bools


class Flow(NamedTuple):
    """What passes back from the goals: slopes, or the need to know. It has one column for each case."""

    beliefs: Floats
    signals: Floats
    numbers: Floats
    inputs: Floats

    def add_need(self, layout: Layout, symbol: Symbol, need: Floats | Bools | float) -> None:
        """Add to the need to know a name."""
        if symbol.is_input:
            self.inputs[layout.inputs[symbol.name]] += need
        elif symbol.kind.numeric:
            self.numbers[layout.number_rows[symbol.name]] += need
        elif symbol.kind is Kind.YES_NO:
            self.beliefs[layout.slots[symbol.name, None]] += need
        elif len(slots := layout.slots_of(symbol)):
            self.beliefs[slots] += need / len(slots)


class State:
    """A column for each case or, if `ranged`, two. Numbers have one either way."""

    factors: Floats | None = None  # each link's ls and ln, if they are not the written ones
    forced: Mapping[int, int] | None = None  # links whose premises are held at 1, 0 or -1
    open: Bools | None = None  # the inputs whose answers a range leaves open
    vague: Amounts | None = None  # what is known of the numbers that are NaN, if more than the layout says

    def __init__(self, inputs: Inputs, defaults: Inputs | None, ranged: bool) -> None:
        self.inputs, self.defaults, self.ranged = inputs, defaults, ranged
        self.layout = layout = inputs.layout
        self.cases = inputs.cases
        self.columns = (1 + ranged) * inputs.cases
        self.codes, self.numbers, self.degrees = inputs.codes, inputs.numbers, inputs.degrees
        self.unasked = inputs.unasked
        if defaults is not None:
            self.codes = np.where(self.codes < 0, defaults.codes, self.codes)
            self.numbers = np.where(np.isnan(self.numbers), defaults.numbers, self.numbers)
        elif len(self.numbers) > len(layout.number_inputs) or layout.guards or ranged:
            self.numbers = self.numbers.copy()
        if ranged and inputs.unasked is not None:
            self.open = inputs.unasked.copy()
            self.numbers[: len(layout.number_inputs)][self.open[layout.number_inputs]] = np.nan
        self.beliefs = np.empty((len(layout.slots), self.columns))
        self.signals = np.empty((2 * len(layout.slots), self.columns))  # each slot's certainty, then margin
        self.wires: list[Wires] = []  # of each level
        self.kept: dict[object, Any] = {}  # what each step has kept for the way back
        self.verdicts: dict[int, Floats] = {}  # the margins of the slots that have a policy
        self.disputed: dict[int, Bools] = {}  # by row of numbers, where rules of equal priority disagree
        self.rounds: dict[int, int] = {}  # when each slot of a recursive level got its belief

    @cached_property
    def missing(self) -> Bools:
        return self.inputs.missing

    @cached_property
    def flags(self) -> Flags:
        return Flags(*np.zeros((len(Flags._fields), *self.beliefs.shape), bool))

    @cached_property
    def settled(self) -> Bools:
        """In a range, for each slot, whether its margin stays on one side of 0, or at 0."""
        margins = self.signals[1::2].copy()
        for slot, verdict in self.verdicts.items():
            margins[slot] = verdict
        return ~(varies(margins > TIE) | varies(margins < -TIE) | varies(self.flags.referred))

    def doubled(self, array: Signals) -> Signals:
        """An array of one column for each case, at the width of this state."""
        return joined(array, array) if self.ranged else array

    def margins(self, slots: Ints) -> Floats:
        """By how much each proposition wins or loses its decision."""
        if self.verdicts and len(slots) and slots[0] in self.verdicts:
            return np.array([self.verdicts[slot] for slot in slots])
        return self.signals[1::2].take(slots, axis=0)

    def unknowns(self) -> Amounts:
        """For each number that is NaN: its bounds, whether it waits, and whether it is open."""
        if self.vague is None:
            asked, shape = self.layout.number_inputs, self.numbers.shape
            low, high = np.broadcast_to(self.layout.bounds, (2, *shape)).copy()
            waiting, is_open = np.zeros((2, *shape), bool)
            waiting[: len(asked)] = True
            if self.open is not None:
                is_open[: len(asked)] = self.open[asked]
            self.vague = Amounts(low, high, waiting, is_open)
        return self.vague

    def amounts(self, *index: Any) -> Amounts:
        """Some of the numbers, by their rows and perhaps their cases."""
        numbers = self.numbers[index]
        unknown = np.isnan(numbers)
        low, high, waiting, is_open = (each[index] for each in self.unknowns())
        low, high = np.where(unknown, low, numbers), np.where(unknown, high, numbers)
        return Amounts(low, high, waiting & unknown, is_open & unknown)

    def store(self, rows: Any, amounts: Amounts) -> None:
        low, high, waiting, _ = amounts
        if waiting is None:
            self.numbers[rows] = low
            return
        self.numbers[rows] = np.where(low == high, low, np.nan)
        for array, values in zip(self.unknowns(), amounts):
            array[rows] = values

    def flow(self) -> Flow:
        sizes = len(self.beliefs), len(self.signals), len(self.numbers), len(self.layout.inputs)
        return Flow(*(np.zeros((rows, self.cases)) for rows in sizes))
