"""How much wider a number's interval must be when answers are missing.

One figure, from 0 with every answer to 1 with none, moves both ends from where they are for a complete case
toward where they are for a blank one. Each missing input adds its part to that figure.
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Table
from kbshell.learning.core.flat import Premises, reads_only_inputs
from kbshell.learning.core.hiding import HIDDEN
from kbshell.model import TRUE, Assignment, Compound, Conditional, Term, Theory, Unknown, as_value

POWERS = (1, 0.8, 1.25, 0.65, 1.5, 0.5, 2)  # of the sum of the parts, the plainest first
LEAST_PART = 0.015


class Shifts(NamedTuple):
    """How far the number of each row moves when cells are hidden."""

    inputs: list[str]
    hidden: Bools  # by input and row: the cells that are hidden at random
    scattered: Floats  # without those
    singles: Floats  # by input and row: without that input
    blank: Floats  # without any

    @classmethod
    def of(cls, theory: Theory, goal: str, table: Table) -> "Shifts | None":
        """None if no rule adds a plain amount for a test of the inputs."""
        amounts = {
            rule: each.expression
            for rule, each in theory.vocabulary[goal].rules
            if isinstance(each, Assignment) and isinstance(each.expression, (int, float))
            if rule.conditional and reads_only_inputs(rule, theory)
        }
        if not amounts:
            return None
        premises = Premises.of(theory, [rule.premise or TRUE for rule in amounts], table)
        weights, shares = (
            np.array([*amounts.values()]),
            np.array([[rule.notes.share or 0] for rule in amounts]),
        )
        count, known = len(premises.inputs), premises.hiding()
        known = np.where(np.isnan(known), shares, known)

        def shift(hidden: Bools, rules: Bools | slice = slice(None)) -> Floats:
            degrees = premises.hiding(hidden, rules)
            return np.asarray(
                weights[rules] @ (np.where(np.isnan(degrees), shares[rules], degrees) - known[rules])
            )

        hidden = np.random.default_rng(0).random((count, len(table))) < HIDDEN
        singles = np.array([*map(shift, np.eye(count, dtype=bool)[:, :, None], premises.readers.T)])
        return cls(premises.inputs, hidden, shift(hidden), singles, shift(np.ones((count, 1), bool)))


def missing_part(shifts: Shifts, singles: Floats, scattered: Floats, coverage: float) -> Term | None:
    """The formula of the figure. There is none if no input matters.

    `singles` and `scattered` say how great it must be for the interval to hold each row after those shifts.
    """
    alone = np.quantile(singles, coverage, axis=1)
    alone[alone < LEAST_PART] = 0
    if not alone.any():
        return None
    most = max(1, round(float(alone.max()), 1))

    def miss(power: float) -> float:
        """Parts add up to more than the whole where inputs overlap, and to less where they go together."""
        parts = alone ** (1 / power)
        held = (scattered <= np.minimum((parts @ shifts.hidden) ** power, most)).mean()
        return float(abs(held - coverage) + max(0, 1 - parts.sum() ** power) / 4 + 0.01 * (power != 1))

    power = min(POWERS, key=miss)
    terms: list[Term] = [
        Conditional(Unknown(shifts.inputs[at]), as_value(float(f"{alone[at] ** (1 / power):.2g}")), 0)
        for at in np.argsort(-alone, kind="stable")[: np.count_nonzero(alone)]
    ]
    total = reduce(lambda left, right: Compound("+", (left, right)), terms)
    total = total if power == 1 else Compound("round", (Compound("**", (total, power)), 2))
    return Compound("min", (as_value(float(most)), total))
