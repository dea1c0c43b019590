"""Passes over a table in parts, so that memory stays bounded and time grows in step with the rows."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.learning.core.coding import CodedTable
from kbshell.learning.core.fitter import Design, evaluate, hessians
from kbshell.learning.core.losses import Loss
from kbshell.learning.core.premises import Premise

PART = 50_000  # rows

Parts = Iterable[tuple[CodedTable, Loss]]


class Coverage(NamedTuple):
    """For each premise, the rows in which it holds, a graded one counting in part."""

    support: Floats
    weight: Floats  # of those rows
    told: Floats  # the weight of the rows in which it is not undetermined
    by_output: Floats  # the weight of those of each class; or, for a number, its weighted sum over them

    @property
    def shares(self) -> Floats:
        """Among the rows in which it can be told."""
        return self.weight / np.maximum(self.told, 1e-9)

    @property
    def means(self) -> Floats:
        """Of each output, in its rows."""
        return self.by_output / np.maximum(self.weight, 1e-9)[:, None]


def coverage(premises: Sequence[Premise], table: CodedTable, loss: Loss) -> Coverage:
    covers = np.array([table.cover(premise) for premise in premises])
    open_rows = (table.undetermined(premise) for premise in premises)
    whole, weighted = loss.weights.sum(dtype=float), covers * loss.weights
    told = np.array([whole - (0 if each is None else loss.weights[each].sum()) for each in open_rows], float)
    support, weight = (each.sum(axis=1, dtype=float) for each in (covers, weighted))
    return Coverage(support, weight, told, (weighted @ loss.truth.T).astype(float))


def one_pass(
    premises: Sequence[Premise], active: Bools, ridges: Floats, weights: Floats, parts: Parts
) -> tuple[Floats, Coverage]:
    """Weights that were fitted to a sample, after one Newton step on all the parts; and their coverage there.

    From so near, one step is about as good as the whole fit (Le Cam's one-step estimator).
    """
    covered = Coverage(none := np.zeros(len(premises)), none, none, np.zeros(weights.shape))
    slopes = -ridges[:, None] * weights
    blocks = [np.diag(ridges[own]) for own in active.T]
    for table, loss in (part for part in parts if part[0].rows):
        design = Design(table.features(premises), active, np.zeros(len(premises)))
        covered = Coverage(*map(np.add, covered, coverage(premises, table, loss)))
        fit = evaluate(loss, design, weights)
        slopes += design.features @ loss.residuals(fit.expected).T
        for block, more in zip(
            blocks, hessians(design, loss.curvatures(fit.expected, 0.02), active_only=True)
        ):
            block += more
    step = np.zeros_like(weights)
    for output, (own, block) in enumerate(zip(active.T, blocks)):
        step[own, output] = np.linalg.solve(block, slopes[own, output])
    # Each of many classes takes its step as if its rivals took none.
    return np.asarray(weights + step / max(1 if len(blocks) == 1 else 2, np.abs(step).max() / 2)), covered
