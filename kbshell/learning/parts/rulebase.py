"""Writes what a learner found as a tidy theory that people can read and consult."""

import math
from collections.abc import Iterable, Sequence

from kbshell.data.table import Nominal, Numeric, Series
from kbshell.learning.learner import Examples
from kbshell.model import (
    Among,
    Ask,
    Comment,
    Comparison,
    Condition,
    Goal,
    Not,
    Proposition,
    Statement,
    Theory,
    Value,
    all_of,
)

SHORT_LIST = 3  # values


def theory_of(examples: Examples, rules: Sequence[Statement], title: str) -> Theory:
    """Rules under a title, with their goal and a question for each column that they read."""
    used = Theory(tuple(rules)).vocabulary
    questions = [question_for(column) for column in examples.inputs if column.name in used]
    goal = Goal(examples.target.name, examples.target.domain)
    heading = [Comment(f"# {line}") for line in title.splitlines()]
    return Theory((*heading, *questions, goal, *rules))


def question_for(column: Series) -> Ask:
    return Ask(column.name, column.domain)


def value_test(column: Nominal, codes: Iterable[int]) -> Condition:
    """That a column has one of some values, which are named unless they are many and the others fewer."""
    chosen = set(codes)
    negated = len(column.values) > len(chosen) > max(SHORT_LIST, len(column.values) - len(chosen))
    values = tuple(value for code, value in enumerate(column.values) if (code in chosen) != negated)
    test = Proposition(column.name, values[0]) if len(values) == 1 else Among(column.name, values)
    return Not(test) if negated else test


def interval_test(column: Numeric, low: float, high: float) -> Condition:
    """That low < x <= high, where either end may be infinite."""
    ends: list[tuple[str, Value]] = [
        (operator, column.value(end)) for operator, end in ((">", low), ("<=", high)) if math.isfinite(end)
    ]
    return all_of(Comparison(column.name, operator, end) for operator, end in ends)


def round_between(low: float, high: float) -> float:
    """The roundest threshold t with low <= t < high, and of those the nearest to the middle."""
    middle = low / 2 + high / 2
    coarsest = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    for digits in range(coarsest, coarsest + 18):
        # Between neighbours such as 7 and 8 the middle may round up, out of reach, so `low` is tried too.
        for candidate in (round(middle, digits), round(low, digits), round(middle * 2, digits) / 2):
            if low <= candidate < high:
                return candidate + 0.0
    return low


def weight_of(log_odds: float, digits: int = 2) -> float:
    """The weight that adds `log_odds`, with `digits` significant digits in its distance from 0 or 1."""
    distance = float(f"{1 / (1 + math.exp(min(abs(log_odds), 27))):.{digits}g}")
    return distance if log_odds < 0 else round(1 - distance, min(digits + 12, 15))
