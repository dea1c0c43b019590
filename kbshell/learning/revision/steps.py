"""Logical rules in the place of gradual ones: cuts where the rows put them, and conjunctions of such cuts."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine import Evaluation
from kbshell.learning.parts.rulebase import round_between
from kbshell.model import Comparison, Fuzzy, as_date, as_value

QUANTILES = np.array([0.01, 0.025, *np.linspace(0.05, 0.95, 19), 0.975, 0.99])
LONGEST = 6  # conditions in a conjunction
PRICE = 0.001  # of a condition, as a share of the rows
WIDTH = 5  # conjunctions that the beam keeps for each tolerance
TOLERANCES = (0.05, 0.25, 1.0)  # what a wrong row costs a conjunction that may yet be narrowed


def steps_of(slope: Fuzzy, state: Evaluation) -> Iterator[Comparison]:
    """That a number is past a cut, in the direction of its slope, for cuts all along that."""
    rises = math.isinf(slope.corners[3])
    low, high = slope.corners[:2] if rises else slope.corners[2:]
    numbers = state.value(slope.expression)
    numbers = np.clip(numbers[~np.isnan(numbers)], low, high)
    distinct = np.unique(numbers)
    if len(distinct) < 2:
        distinct = numbers = np.array([low, high])
    places = np.searchsorted(distinct, np.quantile(numbers, QUANTILES, method="lower"))
    places = np.unique(np.minimum(places, len(distinct) - 2))
    ends = distinct[[*places, -1]]
    for below, above in pairwise(ends):
        cut = round_between(below, above)
        bound = as_date(math.floor(cut)) if slope.dated else as_value(cut)
        yield Comparison(slope.expression, ">" if rises else "<=", bound)


def best_conjunction(holds: Bools, worth: Floats) -> tuple[float, list[int]]:
    """The net gain and the lines of `holds` whose common rows are worth most, by beam search."""
    tests = holds.astype(np.float32)
    sides = np.array([worth > 0, worth < 0], np.float32)
    best: tuple[float, list[int]] = 0.0, []
    beam: list[list[int]] = [[]]
    for length in range(1, LONGEST + 1):
        rows = np.array([holds[each].all(axis=0) for each in beam])
        right, wrong = (((rows * side) @ tests.T).ravel() for side in sides)
        longer = [[*each, test] for each in beam for test in range(len(holds))]
        gains = right - wrong - length * PRICE * len(worth)
        best = max(best, (float(gains.max()), longer[gains.argmax()]), key=lambda each: each[0])
        # Conjunctions with the same counts nearly always have the same rows, and would crowd the beam.
        unlike = np.unique([right, wrong], axis=1, return_index=True)[1]
        ranks = (unlike[np.argsort((cost * wrong - right)[unlike])[:WIDTH]] for cost in TOLERANCES)
        beam = [longer[at] for at in np.unique([*ranks])]
    return best
