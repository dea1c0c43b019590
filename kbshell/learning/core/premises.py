"""A premise as the learners handle it: a sorted tuple of tests, each of another column."""

import math
from enum import IntEnum
from typing import NamedTuple, TypeAlias


class Form(IntEnum):
    VALUES = 0  # the category is in one of the bins of `mask`
    RANGE = 1  # low < number <= high
    UNKNOWN = 2
    RISES = 3  # by degrees, from low to high
    FALLS = 4


_GRADED = frozenset((Form.RISES, Form.FALLS))


class ColumnTest(NamedTuple):
    column: int
    form: Form
    low: float = -math.inf
    high: float = math.inf
    mask: int = 0

    @property
    def graded(self) -> bool:
        return self.form in _GRADED

    @property
    def is_range(self) -> bool:
        """Whether it has two thresholds."""
        return self.form == Form.RANGE and math.isfinite(self.high - self.low)


Premise: TypeAlias = tuple[ColumnTest, ...]


def narrowed(premise: Premise, test: ColumnTest) -> Premise | None:
    """The premise with one more test, merged with any that it has of that column, if they can be merged."""
    for old in premise:
        if old.column == test.column:
            if old.form != test.form or test.form > Form.RANGE:
                return None
            low, high = max(old.low, test.low), min(old.high, test.high)
            test = ColumnTest(test.column, test.form, low, high, old.mask & test.mask)
            return tuple([test if each is old else each for each in premise])
    return tuple(sorted([*premise, test]))


def without(premise: Premise, test: ColumnTest) -> Premise:
    return tuple([other for other in premise if other is not test])


def is_graded(premise: Premise) -> bool:
    return not _GRADED.isdisjoint([test.form for test in premise])
