"""What the user allows: how many rules, how long, and which way a column may move a belief."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Ints, Nominal
from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.learning.kexplus.grid import Candidate, Grid
from kbshell.learning.kexplus.scales import UNKNOWN
from kbshell.learning.screening import class_code


class Limits(NamedTuple):
    rules: int
    conditions: int
    strict: bool  # whether every rule must be beyond doubt
    trends: Ints  # by class and column: 1 if its score may only rise with the column, -1 only fall, 0 either
    sizes: Ints  # the bins of each column

    def allow(self, rule: Candidate) -> bool:
        return len(rule.premise) <= self.conditions and len(self._wanted_signs(rule)) < 2

    def signs(self, rules: Sequence[Candidate]) -> Ints:
        """The sign that each rule's weight must have, or 0 if either will do."""
        return np.array([sum(self._wanted_signs(rule)) for rule in rules], int)

    def _wanted_signs(self, rule: Candidate) -> set[int]:
        """A lower threshold asks for the sign of its column's trend, and an upper one for the other."""
        signs = set()
        for column, mask in rule.premise:
            if (trend := self.trends.item(rule.klass, column)) and mask != UNKNOWN:
                signs |= {trend} if not mask & 2 else set()
                signs |= {-trend} if not mask >> self.sizes.item(column) else set()
        return signs


def trends_of(
    grid: Grid, target: Nominal, increasing: Sequence[str], decreasing: Sequence[str], toward: object
) -> Ints:
    """The belief in a class rises with a column if its own score can only rise and the others only fall."""
    names = [scale.column.name for scale in grid.scales]
    trends = np.zeros((len(target.values), len(names)), int)
    for name in (*increasing, *decreasing):
        if name not in names:
            raise KbshellError(
                f"There is no input `{name}` to be monotone. {did_you_mean(name, names)}".strip()
            )
        if not grid.ordered[names.index(name)]:
            raise KbshellError(f"`{name}` holds categories, which have no order to be monotone in.")
        if name in increasing and name in decreasing:
            raise KbshellError(f"`{name}` cannot be both increasing and decreasing.")
        trends[:, names.index(name)] = -1 if name in increasing else 1
    if trends.any():
        if toward is None:
            raise KbshellError(f"Say with --toward which belief is to be monotone: {listing(target.values)}.")
        trends[class_code(target, toward)] *= -1
    return trends
