"""Runs many variants of one case side by side."""

from collections.abc import Mapping, Sequence

import numpy as np

from kbshell.data.table import Ints
from kbshell.engine import Network
from kbshell.engine.answers import Answer
from kbshell.engine.arrays import TIE
from kbshell.engine.circuit import signals
from kbshell.engine.inputs import Encoded, Inputs, encode
from kbshell.engine.state import State
from kbshell.model import Constraint


class Variants:
    """Copies of a case, a column each, in which inputs can be given other answers."""

    def __init__(self, case: Inputs, count: int) -> None:
        self.inputs = inputs = Inputs(case.layout, count)
        inputs.codes[:], inputs.numbers[:], inputs.overrides = case.codes, case.numbers, case.overrides
        inputs.degrees = {name: np.repeat(degrees, count, axis=1) for name, degrees in case.degrees.items()}

    def tell(self, name: str, answer: Encoded, columns: Ints | int) -> None:
        """Give an answer that is no matter of degree."""
        inputs, layout = self.inputs, self.inputs.layout
        for row, code in enumerate(answer.codes, layout.code_rows.get(name, 0)):
            inputs.codes[row, columns] = code
        if name in layout.number_rows:
            inputs.numbers[layout.number_rows[name], columns] = answer.number
        if name in inputs.degrees:
            inputs.degrees[name][:, columns] = np.nan


def run_variants(
    network: Network, changes: Sequence[Mapping[str, Answer]], case: Inputs | None = None
) -> State:
    """A column for each set of changes to a case, or to one in which all is unknown."""
    layout = network.layout
    variants = Variants(case or Inputs(layout), len(changes))
    for column, answers in enumerate(changes):
        for name, answer in answers.items():
            variants.tell(name, encode(layout, layout.vocabulary[name], answer), column)
    return network.evaluate(variants.inputs)


def broken_constraints(network: Network, state: State) -> Ints:
    """How many integrity constraints each case breaks."""
    conditions = [constraint.condition for constraint in network.theory.all(Constraint)]
    if not conditions:
        return np.zeros(state.columns, int)
    return np.asarray((signals(state, conditions, logical=True) > TIE).sum(axis=0))
