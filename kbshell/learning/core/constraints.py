"""What the user allows: how many rules, how long, and which way a column may move a score."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kbshell.data.table import Ints
from kbshell.learning.core.premises import Form, Premise


@dataclass(frozen=True, eq=False)
class Constraints:
    rules: int
    conditions: int
    trends: Ints  # by column and output: 1 if the score may only rise with the column, -1 only fall, else 0
    sizes: Ints  # the bins of each column
    strict: bool = False  # whether every rule must be beyond doubt
    graded: bool = True

    @cached_property
    def _monotone(self) -> set[int]:
        return set(np.flatnonzero(self.trends.any(axis=1)).tolist())

    def allow(self, premise: Premise) -> bool:
        """Whether some weights would keep the trends."""
        return not self._monotone or len({each.tobytes() for each in self._wanted_signs(premise)}) < 2

    def signs(self, premises: Sequence[Premise]) -> Ints:
        """By premise and output, the sign that a weight must have, or 0 if either will do."""
        signs = np.zeros((len(premises), self.trends.shape[1]), np.int64)
        for at, premise in enumerate(premises if self._monotone else ()):
            signs[at] = next(iter(self._wanted_signs(premise)), signs[at])
        return signs

    def _wanted_signs(self, premise: Premise) -> list[Ints]:
        """A lower bound asks for the signs of its column's trend, and an upper one for the opposite."""
        wanted = []
        for test in premise:
            if test.column in self._monotone and test.form != Form.UNKNOWN:
                rises = test.form == Form.RISES or (test.form == Form.RANGE and test.low > -math.inf)
                falls = test.form == Form.FALLS or (test.form == Form.RANGE and test.high < math.inf)
                if test.form == Form.VALUES:
                    rises, falls = not test.mask & 2, not test.mask >> self.sizes.item(test.column)
                wanted += [self.trends[test.column]] * rises + [-self.trends[test.column]] * falls
        return wanted
