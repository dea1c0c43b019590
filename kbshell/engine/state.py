"""Everything that one evaluation of a network computes."""

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine.arrays import Signals
from kbshell.engine.inputs import Inputs


class State:
    """A column for each case or, if `ranged`, the low and the high end of one case's range."""

    def __init__(self, inputs: Inputs, ranged: bool = False) -> None:
        self.inputs = inputs
        self.layout = inputs.layout
        self.ranged = ranged
        self.columns = 2 if ranged else inputs.cases
        slots = len(self.layout.slots)
        self.beliefs = np.empty((slots, self.columns))
        self.signals = np.empty((2 * slots, self.columns))  # each slot's certainty, then its margin
        self.contradicted = np.zeros((slots, self.columns), bool)  # in a range: could be
        self.numbers = inputs.numbers.copy() if ranged else inputs.numbers
        self.unsettled: set[str] = set()  # computed numbers that open questions could still change
        self.disputed: list[str] = []  # computed numbers for which rules of equal priority disagree
        self.tables: list[Signals] = []  # each level's premises
        self.evidence: dict[int, Floats] = {}  # each rule's contribution, by its block's first slot
        self.rounds: dict[int, int] = {}  # when each slot of a recursive level got its belief

    @property
    def margins(self) -> Floats:
        return self.signals[1::2]

    def number(self, name: str) -> Floats:
        return self.numbers[self.layout.number_rows[name]]  # type: ignore[no-any-return]

    def is_open(self, name: str) -> bool:
        """Whether an input is yet to be asked, or a computed number could still change."""
        index = self.layout.inputs.get(name)
        return name in self.unsettled if index is None else bool(self.inputs.unasked[index])
