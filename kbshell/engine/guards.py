"""Questions that apply only where their `when` holds. Elsewhere even a given answer is set aside.

Where the `when` fails, so does every test of the answer. Where it is unknown, the answer is missing.
"""

import numpy as np

from kbshell.data.table import MISSING, Bools, Floats, Ints
from kbshell.engine.arrays import TIE, Gather
from kbshell.engine.layout import Layout
from kbshell.engine.ranges import ends, varies
from kbshell.engine.state import Amounts, Flow, State, Wires


class Guards:
    """Some inputs, and the slots of the names that hold where they apply."""

    def __init__(self, names: list[str], layout: Layout) -> None:
        self.inputs = np.array([layout.inputs[name] for name in names], np.intp)
        self.slots = Gather([layout.slots[layout.guards[name], None] for name in names])
        place = np.full(len(layout.inputs), -1)
        place[self.inputs] = np.arange(len(names))
        self._place_of = dict(zip(names, range(len(names))))
        self._codes, self._numbers = _rows(place[layout.code_inputs]), _rows(place[layout.number_inputs])

    def margins(self, state: State) -> Floats:
        return self.slots.take(state.signals[1::2])

    def run(self, state: State, wires: Wires) -> None:
        low, high = ends(self.margins(state), state.ranged)
        aside, failed = high <= TIE, high < -TIE
        if state.open is not None:
            # A question stays open while it could be asked, and an answer while it could be set aside.
            unasked, may_fail = state.open[self.inputs], (low < -TIE) & ~failed
            doubtful = may_fail | ((low <= TIE) & ~aside)
            state.open[self.inputs] = is_open = (unasked & (high > TIE)) | doubtful
            self._open_numbers(state, is_open, unasked, may_fail)
        if aside.any():
            self._set_aside(state, aside, failed)

    def _open_numbers(self, state: State, is_open: Bools, unasked: Bools, may_fail: Bools) -> None:
        """An open number is unknown, and one that will never be asked has its default."""
        (rows, owners), unknowns = self._numbers, state.unknowns()
        default = np.nan if state.defaults is None else state.defaults.numbers[rows]
        closed = np.where(unasked[owners], default, state.numbers[rows])
        state.numbers[rows], unknowns.open[rows] = np.where(is_open[owners], np.nan, closed), is_open[owners]
        _clear(unknowns, rows, may_fail[owners] & np.isnan(default))

    def _set_aside(self, state: State, aside: Bools, failed: Bools) -> None:
        """The state's answers may still be the caller's own arrays, so it gets copies."""
        defaults, (rows, owners) = state.defaults, self._codes
        codes = MISSING if defaults is None else defaults.codes[rows]
        state.codes = state.codes.copy()
        state.codes[rows] = np.where(aside[owners], codes, state.codes[rows])
        rows, owners = self._numbers
        numbers = np.nan if defaults is None else defaults.numbers[rows]
        state.numbers[rows] = np.where(aside[owners], numbers, state.numbers[rows])
        _clear(state.unknowns(), rows, failed[owners])
        state.unknowns().waiting[rows] &= ~failed[owners]
        state.degrees = dict(state.degrees)
        for name in state.degrees.keys() & self._place_of.keys():
            state.degrees[name] = np.where(aside[self._place_of[name]], np.nan, state.degrees[name])
        state.missing = state.missing.copy()
        state.missing[self.inputs] |= aside
        if state.unasked is not None:
            state.unasked = state.unasked.copy()
            state.unasked[self.inputs] &= ~failed

    def pass_need(self, ranges: State, flow: Flow) -> None:
        """Whoever needs an answer needs to know first whether it applies."""
        self.slots.add_to(flow.beliefs, flow.inputs[self.inputs] * varies(self.margins(ranges)))


def _rows(owners: Ints) -> tuple[Ints, Ints]:
    """The rows that belong to guarded inputs, and the place of each one's input."""
    rows = np.flatnonzero(owners >= 0)
    return rows, owners[rows]


def _clear(unknowns: Amounts, rows: Ints, where: Bools) -> None:
    """A number that does not apply has no value, and so no bounds."""
    for end in unknowns.low, unknowns.high:
        end[rows] = np.where(where, np.nan, end[rows])
