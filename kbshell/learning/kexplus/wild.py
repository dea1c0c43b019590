"""Finds and points out the values of a numeric target that stand apart, as typing errors do."""

import numpy as np

from kbshell.data.table import Bools, Floats, Numeric, Table
from kbshell.errors import counted
from kbshell.learning.core.losses import NumberLoss
from kbshell.learning.core.rows import RowIdentity
from kbshell.learning.kexplus.objective import TrainingSet
from kbshell.learning.learner import Measurements

WILD = 3  # times the size at which an error begins to count for less


def wildness(loss: NumberLoss, expected: np.ndarray) -> Floats:
    """The size of each error, such that those above 1 are wild."""
    return np.asarray(np.abs(loss.targets - expected) / (WILD * loss.outlier * loss.noise))


def wild_among(truths: Floats, weights: Floats, *predictions: Floats) -> Bools:
    """The values that are far from every prediction, as judged by the errors of the last."""
    wild, known = np.zeros(len(truths), bool), ~np.isnan(predictions[-1])
    if known.any():
        rows = Measurements(Table([], int(known.sum())), Numeric("", truths[known]), weights[known])
        training = TrainingSet(rows, RowIdentity(rows))
        loss, expected = training.loss, np.array([training.scaled(each[known]) for each in predictions])
        assert isinstance(loss, NumberLoss)
        for _ in range(2):  # it starts from the spread of the values, which may be far above the noise
            loss = loss.rescaled(expected[-1:], 1, lambda: np.nan_to_num(expected))
        wild[known] = np.nanmin(wildness(loss, expected), axis=0) > 1
    return wild


def wild_note(name: str, count: int, worst: float, effect: str) -> str:
    return (
        f"`{name}` has {counted(count, 'value')} far from what the other rows suggest, such as {worst:.10g}. "
        f"The rules give those little weight, {effect}. Correct them if they are errors."
    )
