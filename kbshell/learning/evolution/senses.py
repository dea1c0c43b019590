"""What an agent can sense, and how its senses read as the columns and conditions of a knowledge base."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import MISSING, Bools, Floats, Nominal, Numeric, Series
from kbshell.learning.parts.cuts import equal_frequency_gaps
from kbshell.learning.parts.rulebase import interval_test, round_between, value_test
from kbshell.model import Condition, Value

BITS = (0, 1)
MOST_LEVELS = 16


class Sense(NamedTuple):
    """One input: the index of one of `values` or, with no values, a number that `cuts` divide into levels."""

    name: str
    values: tuple[Value, ...] = ()
    cuts: tuple[float, ...] = ()
    is_date: bool = False

    @classmethod
    def of(cls, column: Series) -> "Sense":
        """The sense for a column. Numbers are cut into levels that are about equally common."""
        if isinstance(column, Nominal):
            return cls(column.name, column.values)
        known = np.sort(column.numbers[np.isfinite(column.numbers)])
        gaps = (known[gap : gap + 2].tolist() for gap in equal_frequency_gaps(known, MOST_LEVELS - 1))
        return cls(column.name, (), tuple(round_between(*gap) for gap in gaps), column.is_date)

    @property
    def levels(self) -> int:
        return len(self.values) or len(self.cuts) + 1

    def column(self, readings: Floats) -> Series:
        """Readings of this sense as a column. NaN is missing."""
        if self.values:
            return Nominal(self.name, np.nan_to_num(readings, nan=MISSING).astype(np.int32), self.values)
        return Numeric(self.name, readings, self.is_date)

    def test(self, allowed: Bools) -> Condition:
        """The condition that the reading is at one of the allowed levels."""
        column, levels = self.column(np.empty(0)), np.flatnonzero(allowed).tolist()
        if isinstance(column, Nominal):
            return value_test(column, levels)
        ends = (-math.inf, *self.cuts, math.inf)
        return interval_test(column, ends[levels[0]], ends[levels[-1] + 1])


def bit_senses(names: Sequence[str]) -> tuple[Sense, ...]:
    return tuple(Sense(name, BITS) for name in names)
