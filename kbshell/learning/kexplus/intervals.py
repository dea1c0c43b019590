"""An interval around a learned number, which holds nine in ten new rows."""

import math
from collections.abc import Container

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.core import knobs
from kbshell.learning.kexplus.writing import meaningful_places
from kbshell.model import Compound, Domain, Goal, Kind, Let, Statement, Term, as_value

COVERAGE = 0.9
WIDENING = 0.15  # the share of the mean error by which errors must grow over the predictions, to be modelled


def interval(
    name: str, predicted: Floats, truths: Floats, length: float, taken: Container[str]
) -> list[Statement]:
    """Goals `NAME_low` and `NAME_high`. Where errors grow with the number, so does the interval.

    Rules of description `length` were chosen to fit these rows, so new rows will have greater errors.
    """
    errors = (truths - predicted) * math.exp(min(0.7, knobs.OPTIMISM * length / len(truths)))
    base, growth = _error_size(predicted, np.abs(errors))
    tail = max(0, (1 - COVERAGE) / 2 - 1 / (len(truths) + 1))
    ends = np.quantile(errors / (base + growth * predicted), [tail, 1 - tail])
    usual = float(predicted.mean())
    statements: list[Statement] = []
    for side, end, where in zip(("low", "high"), ends, ("below", "above")):
        goal = f"{name}_{side}"
        while goal in taken:
            goal += "_"
        line = _line(name, end * growth, end * base, usual, base + growth * usual)
        statements += [
            Goal(goal, Domain(Kind.NUMBER), f"One case in twenty lies {where} this"),
            Let(goal, line),
        ]
    return statements


def _error_size(predicted: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """A straight line through the sizes of the errors, which stays well above 0, as intercept and slope."""
    sizes = np.minimum(sizes, np.quantile(sizes, 0.99))
    mean, offsets = float(sizes.mean()) or 1.0, predicted - predicted.mean()
    if not offsets.std():
        return mean, 0.0
    slope = float(offsets @ sizes / (offsets @ offsets))
    slope = float(np.clip(slope, -0.7 * mean / offsets.max(), -0.85 * mean / offsets.min()))
    if abs(slope) * offsets.std() < WIDENING * mean:
        return mean, 0.0
    return mean - slope * float(predicted.mean()), slope


def _line(name: str, growth: float, shift: float, usual: float, noise: float) -> Term:
    """(1 + growth) × name + shift, in round numbers that agree with it at the `usual` value."""
    factor = round(1 + float(growth), 2)
    shift = round(float(shift + (1 + growth - factor) * usual), meaningful_places(noise))
    scaled: Term = name if factor == 1 else Compound("*", (as_value(factor), name))
    return Compound("-" if shift < 0 else "+", (scaled, as_value(abs(shift))))
