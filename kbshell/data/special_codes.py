"""Finds the numbers in a column that are no amounts, such as -7 for "never" or 9999 for "no record"."""

import re

import numpy as np

from kbshell.data.table import Bools, Floats, Ints

_FILLER = re.compile(r"9{2,}|9+[678]|8{2,}")


def evident_codes(numbers: Floats) -> Floats:
    """The special numbers that also look like codes. Others may be round amounts, or a common 0."""
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    special = values[are_special(values, counts, rare_too=True)]
    return np.array([each for each in special if each < 0 or _FILLER.fullmatch(f"{each:.0f}")])


def are_special(values: Floats, counts: Ints, rare_too: bool = False) -> Bools:
    """Repeated whole numbers that stand apart at an end: below zero where the rest are not, or past a gap."""
    special = np.zeros(len(values), bool)
    if len(values) < 8:
        return special
    repeated = (values % 1 == 0) & (counts >= (2 if rare_too else max(5, counts.sum() / 500)))
    negative = values < 0
    if negative.sum() <= min(4, len(values) / 5) and repeated[negative].all():
        special |= negative
    for end, way in ((int(special.sum()), 1), (len(values) - 1, -1)):
        for count in (3, 2, 1):
            last = end + way * (count - 1)
            rest = values[last + way :: way]
            apart = len(rest) > 4 and abs(rest[0] - values[last]) > abs(rest[len(rest) // 2] - rest[0]) / 2
            if apart and repeated[run := np.arange(end, last + way, way)].all() and len(values) > 12:
                special[run] = True
                break
    return special
