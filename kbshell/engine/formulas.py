"""Computed numbers: a `let`, or the rules that assign a name its value."""

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine.arithmetic import compute
from kbshell.engine.arrays import TIE, Signals
from kbshell.engine.circuit import TRUE_ROW, Circuit
from kbshell.engine.state import State
from kbshell.model import Assignment, Symbol, as_number, names_in


class Formula:
    """The firing rule of highest priority gives the value. If several disagree, there is none."""

    def __init__(self, symbol: Symbol, circuit: Circuit) -> None:
        self.symbol = symbol
        assignments = [(rule, each) for rule, each in symbol.rules if isinstance(each, Assignment)]
        self.expressions = (
            [symbol.let.expression] if symbol.let else [each.expression for _, each in assignments]
        )
        self._priorities = np.array([rule.notes.priority for rule, _ in assignments] or [0])[:, None]
        self._nodes = [circuit.premise(symbol, rule, logical=True) for rule, _ in assignments] or [TRUE_ROW]

    def close(self, circuit: Circuit) -> None:
        self.premises = circuit.rows_of(self._nodes)

    def run(self, state: State, table: Signals) -> None:
        name = self.symbol.name
        if name in state.inputs.overrides:
            state.number(name)[:] = as_number(state.inputs.overrides[name])  # type: ignore[arg-type]
            return
        values = self.proposals(state, table)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        disputed = high - low > TIE * np.abs(high)
        state.number(name)[:] = np.where(disputed, np.nan, high)
        if disputed.any():
            state.disputed.append(name)
        if state.ranged and self._could_change(state, table[self.premises] > TIE):
            state.unsettled.add(name)

    def proposals(self, state: State, table: Signals) -> Floats:
        """What each rule would assign; NaN where it does not fire, or is outranked."""
        premises = table[self.premises, : state.inputs.cases]
        rank = np.where(premises > TIE, self._priorities, -np.inf)
        values = np.empty(rank.shape)
        for row, expression in enumerate(self.expressions):
            values[row] = compute(expression, state.number)
        return np.where((premises > TIE) & (rank == rank.max(axis=0)), values, np.nan)

    def _could_change(self, state: State, fires: Signals) -> bool:
        surely, possibly = fires.T
        in_play = possibly & (
            self._priorities[:, 0] >= np.where(surely, self._priorities[:, 0], -np.inf).max()
        )
        operands = (name for row in np.flatnonzero(in_play) for name in names_in(self.expressions[row]))
        return bool((in_play & ~surely).any()) or any(map(state.is_open, operands))
