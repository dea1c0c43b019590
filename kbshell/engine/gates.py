"""The gates of a circuit. Each has its way forward, and two ways back: for slopes, and for the need to know.

Every gate but `Negations` rises with its operands, and so carries a range just as it carries a value.
"""

from abc import ABC, abstractmethod

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.engine.arrays import TIE, Gather, Signals, tie_of
from kbshell.engine.ranges import ends, floored, is_zero, opposite, varies
from kbshell.engine.state import State, Wires


class Gates(ABC):
    """Gates of one kind and size: a column of `operands` for each, and consecutive `rows` for the results."""

    def __init__(self, rows: slice, operands: Ints, setting: float) -> None:
        self.rows, self.operands, self.setting = rows, Gather(operands), setting

    @abstractmethod
    def forward(self, state: State, operands: Signals, out: Signals) -> None: ...

    @abstractmethod
    def slopes(self, state: State, operands: Signals, results: Signals) -> Signals:
        """Of each result, by each of its operands."""

    def matters(self, operands: Signals, results: Signals) -> Bools:
        """In a range, the operands that could change a result."""
        return varies(operands) & varies(results)

    def run(self, state: State, wires: Wires) -> None:
        table, waiting = wires
        self.forward(state, self.operands.take(table), table[self.rows])
        if waiting is not None:
            waiting[self.rows] = self.operands.take(waiting).any(axis=0) & is_zero(
                table[self.rows], state.ranged
            )

    def pass_slope(self, state: State, table: Signals, by_row: Floats) -> None:
        slopes = self.slopes(state, self.operands.take(table), table[self.rows])
        self.operands.add_to(by_row, slopes * by_row[self.rows])

    def pass_need(self, wires: Wires, need: Floats) -> None:
        table, waiting = wires
        matters = self.matters(self.operands.take(table), table[self.rows])
        if waiting is not None:
            matters |= varies(self.operands.take(waiting)) & varies(waiting[self.rows])
        self.operands.add_to(need, matters * floored(need[self.rows] / np.maximum(matters.sum(axis=0), 1)))


class Ranks(Gates):
    """The M-th largest operand, where M is the setting: `or` is the largest, and `and` the smallest."""

    def forward(self, state: State, operands: Signals, out: Signals) -> None:
        needed = int(self.setting)
        if needed == len(operands):
            np.minimum.reduce(operands, out=out)
        elif needed == 1:
            np.maximum.reduce(operands, out=out)
        else:
            out[:] = np.partition(operands, -needed, axis=0)[-needed]

    def slopes(self, state: State, operands: Signals, results: Signals) -> Signals:
        chosen = operands == results
        return np.asarray(chosen / np.maximum(chosen.sum(axis=0, dtype=np.int32), 1))

    def matters(self, operands: Signals, results: Signals) -> Bools:
        (lows, highs), (low, high) = ends(operands), ends(results)
        return (lows < highs) & (lows < high) & (highs > low)


class Thresholds(Gates):
    """One operand, which is made certain above the setting, and cannot hold below it."""

    def forward(self, state: State, operands: Signals, out: Signals) -> None:
        out[:] = np.where(operands[0] > self.setting + TIE, 1, np.minimum(operands[0], 0))

    def slopes(self, state: State, operands: Signals, results: Signals) -> Signals:
        return operands < 0


class Contexts(Gates):
    """A context and a premise. Where both hold in part, the one weakens the other."""

    def forward(self, state: State, operands: Signals, out: Signals) -> None:
        least = np.minimum(*operands)
        out[:] = np.where(least > 0, state.layout.calculus.within(*operands), least)

    def slopes(self, state: State, operands: Signals, results: Signals) -> Signals:
        least = operands.min(axis=0)
        chosen = operands == least
        return np.where(
            least > 0, state.layout.calculus.within_slopes(*operands), chosen / chosen.sum(axis=0)
        )

    def matters(self, operands: Signals, results: Signals) -> Bools:
        (lows, highs), (low, high) = ends(operands), ends(results)
        return (lows < highs) & (low < high) & ((lows < high) | (high > 0))


class Negations(Gates):
    def forward(self, state: State, operands: Signals, out: Signals) -> None:
        np.negative(opposite(operands[0], state.ranged), out=out)

    def slopes(self, state: State, operands: Signals, results: Signals) -> Signals:
        return np.full(operands.shape, -1)


class Presumptions(Gates):
    """True unless its operand is false."""

    def forward(self, state: State, operands: Signals, out: Signals) -> None:
        out[:] = np.where(operands[0] < -tie_of(operands), -1, 1)

    def slopes(self, state: State, operands: Signals, results: Signals) -> Signals:
        return np.zeros(operands.shape)
