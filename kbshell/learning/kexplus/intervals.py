"""An interval around a learned number, which holds nine in ten new rows."""

import math

import numpy as np

from kbshell.learning.core import knobs
from kbshell.learning.core.losses import NumberLoss
from kbshell.learning.core.stepwise import Stepwise
from kbshell.learning.kexplus.objective import TrainingSet
from kbshell.model import Compound, Domain, Goal, Kind, Let, Statement, Term, as_value

COVERAGE = 0.9
WIDENING = 0.15  # the share of the mean error by which errors must grow over the predictions, to be modelled


def interval(stepwise: Stepwise, training: TrainingSet) -> list[Statement]:
    """Goals `NAME_low` and `NAME_high`. Where errors grow with the number, so does the interval."""
    loss, table, name = stepwise.loss, stepwise.table, training.examples.target.name
    assert isinstance(loss, NumberLoss)
    scores = stepwise.fit.scores[0].astype(float)
    predicted = training.centre + training.scale * scores
    # The rules were chosen to fit these rows, so new ones will have greater errors.
    optimism = math.exp(knobs.OPTIMISM * sum(map(table.length, stepwise.premises)) / table.rows)
    errors = (loss.targets - scores) * training.scale * min(optimism, 2)
    base, growth = _error_size(predicted, np.abs(errors))
    tail = max(0, (1 - COVERAGE) / 2 - 1 / (table.rows + 1))
    ends = np.quantile(errors / (base + growth * predicted), [tail, 1 - tail])
    statements: list[Statement] = []
    for side, end, times in zip(("low", "high"), ends, ("below", "above")):
        goal = f"{name}_{side}"
        while goal in training.examples.inputs:
            goal += "_"
        description = f"One case in twenty has its {name} {times} this"
        statements += [
            Goal(goal, Domain(Kind.NUMBER), description),
            Let(goal, _line(name, end * growth, end * base, predicted.mean(), loss.noise * training.scale)),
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
    shift = round(float(shift + (1 + growth - factor) * usual), 1 - math.floor(math.log10(noise / 2)))
    scaled: Term = name if factor == 1 else Compound("*", (as_value(factor), name))
    return Compound("-" if shift < 0 else "+", (scaled, as_value(abs(shift))))
