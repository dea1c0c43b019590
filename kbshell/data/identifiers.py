"""Tells a column that only names or numbers the rows from one that says something about them."""

import re

import numpy as np

from kbshell.data.table import Floats, Ints, Nominal, Series, tally

_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|no|nr|num|number|index|row|key|code|unnamed)($|[\W_]))|[a-z]I[dD]$"
)
_ID = re.compile(r"(?i:(^|[\W_])id($|[\W_]))|[a-z]I[dD]$")
_SERIAL = re.compile(r"(?i:[\W_](no|nr|num|number|key)\W*$)|[a-z](No|Nr|Num|Number)$|#$")
_PARTY = re.compile("client|customer|patient|borrower|applicant|member|account|household|person|user", re.I)
_PARTY_NUMBER = re.compile(rf"(?i)({_PARTY.pattern})[\W_]*(no|nr|num|number|code|key)?\W*")


def is_repeated_identifier(column: Series) -> bool:
    """Hundreds of clients or the like, with a few rows each. A rule could only list them."""
    if isinstance(column, Nominal):
        counts = tally(column.codes, len(column.values))
        is_named = bool(_ID.search(column.name) or _PARTY.search(column.name))
        if not (is_named or all(re.search(r"\d{3}", str(value)) for value in column.values)):
            return False
    elif _ID.search(column.name) or _PARTY_NUMBER.fullmatch(column.name):
        counts = np.unique(column.numbers[~column.missing], return_counts=True)[1]
    else:
        return False
    in_few, alone = counts[counts <= 20].sum(), np.count_nonzero(counts == 1)
    return bool(np.count_nonzero(counts) >= 100 and in_few > counts.sum() / 2 and alone <= 0.8 * counts.sum())


def is_identifier(column: Series, alone: bool) -> bool:
    """Texts that hardly repeat; or whole numbers that hardly do, and were handed out or are so named."""
    if isinstance(column, Nominal):
        counts = tally(column.codes, len(column.values))
        return bool(counts.sum() >= 8 and (counts == 1).sum() > 0.8 * counts.sum() > 0.4 * len(column))
    numbers = column.numbers[~column.missing]
    if column.is_date or len(numbers) < 8 or (numbers[:1000] % 1).any() or (numbers % 1).any():
        return False
    distinct, firsts = np.unique(numbers, return_index=True)
    if not alone and _is_running_number(column.name, distinct, firsts, len(numbers)):
        return True
    if len(distinct) <= 0.95 * len(numbers):
        return False
    if _IDENTIFIER.search(column.name):
        return True
    # Measurements that lie so close together would often be equal. Numbers that are handed out never are.
    gaps = np.diff(distinct)
    likely_repeats = int((gaps == 1).sum()) / 2
    if likely_repeats >= max(5, 3 * (len(numbers) - len(distinct))) or (gaps == 1).mean() > 0.8:
        return not alone
    return not alone and len(numbers) >= 50 and _is_steady(distinct) and _is_monotone(numbers)


def _is_running_number(name: str, distinct: Floats, firsts: Ints, rows: int) -> bool:
    """Whether numbers were handed out in turn, though some recur, as when a case is opened again.

    `firsts` has the row in which each first occurs. That the file is sorted is not enough.
    """
    if rows < 30 or len(distinct) <= (0.6 if len(distinct) >= 100 else 0.8) * rows:
        return False
    gaps = np.diff(distinct)
    # Measurements that repeat so little would leave a third of the places empty.
    if (gaps == 1).mean() > 0.85:
        return True
    if _ID.search(name) or _SERIAL.search(name):
        return _is_steady(distinct) or _is_monotone(firsts)
    # Among measurements, rounded or not, repeats are about half as common as the closest of neighbours.
    repeats, neighbours = rows - len(distinct), np.count_nonzero(gaps == gaps.min())
    return bool(repeats > 2 * neighbours + 10 and _is_steady(distinct) and _is_monotone(firsts))


def _is_steady(distinct: Floats) -> bool:
    """Whether sorted numbers are spread evenly over their range."""
    even = np.linspace(distinct[0], distinct[-1], len(distinct))
    return bool(np.abs(distinct - even).max() < 0.08 * (distinct[-1] - distinct[0]))


def _is_monotone(numbers: Floats | Ints) -> bool:
    steps = np.diff(numbers)
    return bool((steps > 0).all() or (steps < 0).all())
