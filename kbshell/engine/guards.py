"""Questions that apply only where their `when` does not fail. Elsewhere even a given answer is set aside."""

import numpy as np

from kbshell.data.table import MISSING, Bools
from kbshell.engine.arrays import TIE, Gather
from kbshell.engine.layout import Layout
from kbshell.engine.ranges import ends, varies
from kbshell.engine.state import Flow, State, Wires


class Guards:
    """Some inputs, and the slots of the names that hold where they apply."""

    def __init__(self, names: list[str], layout: Layout) -> None:
        self.inputs = np.array([layout.inputs[name] for name in names], np.intp)
        self.slots = Gather([layout.slots[layout.guards[name], None] for name in names])
        place = np.full(len(layout.inputs), -1)
        place[self.inputs] = np.arange(len(names))
        self._place_of = dict(zip(names, range(len(names))))
        # Their rows of codes and of numbers, each with the place of the input that it belongs to.
        self._codes, self._numbers = (
            (rows, owners[rows])
            for owners in (place[layout.code_inputs], place[layout.number_inputs])
            for rows in [np.flatnonzero(owners >= 0)]
        )

    def margins(self, state: State) -> np.ndarray:
        return self.slots.take(state.signals[1::2])

    def run(self, state: State, wires: Wires) -> None:
        low, high = ends(self.margins(state), state.ranged)
        aside = high < -TIE
        if state.open is not None:
            # A question stays open while it could be asked, and an answer while it could be set aside.
            asked = self._unasked(state)
            state.open[self.inputs] = is_open = np.where(asked, high > TIE, False) | ((low < -TIE) & ~aside)
            rows, owners = self._numbers
            state.unknowns().open[rows] = is_open[owners]  # type: ignore[index]
            self._refill(state, is_open, asked & ~is_open)
        if aside.any():
            self._set_aside(state, aside)

    def _unasked(self, state: State) -> Bools:
        assert state.inputs.unasked is not None
        return state.inputs.unasked[self.inputs]

    def _refill(self, state: State, is_open: Bools, closed: Bools) -> None:
        """An open number is unknown, and one that will never be asked has its default."""
        rows, owners = self._numbers
        default = np.nan if state.defaults is None else state.defaults.numbers[rows]
        state.numbers[rows] = np.where(
            is_open[owners], np.nan, np.where(closed[owners], default, state.numbers[rows])
        )
        for end in state.unknowns()[:2]:  # it may turn out not to apply, and then has no value at all
            doubtful = (ends(self.margins(state))[0] < -TIE)[owners] & np.isnan(default)
            end[rows] = np.where(doubtful, np.nan, end[rows])

    def _set_aside(self, state: State, aside: Bools) -> None:
        defaults = state.defaults
        rows, owners = self._codes
        state.codes = state.codes.copy()
        state.codes[rows] = np.where(
            aside[owners], MISSING if defaults is None else defaults.codes[rows], state.codes[rows]
        )
        rows, owners = self._numbers
        where, (low, high, waiting, _) = aside[owners], state.unknowns()
        state.numbers[rows] = np.where(
            where, np.nan if defaults is None else defaults.numbers[rows], state.numbers[rows]
        )
        low[rows], high[rows] = np.where(where, np.nan, low[rows]), np.where(where, np.nan, high[rows])
        waiting[rows] &= ~where  # type: ignore[index]
        state.degrees = {
            name: np.where(aside[self._place_of[name]], np.nan, degrees)
            if name in self._place_of
            else degrees
            for name, degrees in state.degrees.items()
        }
        state.missing = state.missing.copy()
        state.missing[self.inputs] |= aside
        if state.unasked is not None:
            state.unasked = state.unasked.copy()
            state.unasked[self.inputs] &= ~aside

    def pass_need(self, ranges: State, flow: Flow) -> None:
        """Whoever needs an answer needs to know first whether it applies."""
        self.slots.add_to(flow.beliefs, flow.inputs[self.inputs] * varies(self.margins(ranges)))
