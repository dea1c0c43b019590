"""Tells a text that resembles no past case from one that does, at a level that the cases themselves set."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from kbshell.cases.measures import Text
from kbshell.cases.typicality import Typicality, typicality
from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Floats, Ints
from kbshell.model import Value
from kbshell.progress import Monitor

NEIGHBOURS = 96  # from 100 on, OpenBLAS solves with threads, which is far slower on a busy machine
RIDGE = 0.2
AGREEMENT_SHARE = 0.25
TYPICALITY_WEIGHT, MOST_TYPICAL = 0.75, 0.15  # so bounded that it cannot make gibberish familiar
FEWEST = 100  # texts, to set a level by
FOLDS, TRIALS = 10, 1500  # texts that are held out to set the level
# The bounds of the level, without and with a model. The lower refuses gibberish in a base too small to
# set one. The upper keeps a base of near copies from refusing whatever is put in other words.
LEAST = {False: 0.17, True: 0.25}
MOST = {False: 0.35, True: 0.7}
REFUSALS = {False: 0.02, True: 0.045}  # the default share of the base's own kind of texts that is refused


class Familiarity:
    """How near a text comes to the cases, and how clearly to those of one solution, from about 0 to 1."""

    def __init__(self, measure: Text, target: GrowingColumn) -> None:
        self.measure, self.target = measure, target
        self.ample = MOST[bool(measure.meanings)]  # a figure that reaches this is not worked out exactly

    @cached_property
    def _typicality(self) -> Typicality | None:
        meanings = self.measure.meanings
        return typicality(meanings, self.target, self.measure.words.taught) if meanings else None

    def of(self, text: Value, alike: Floats) -> float:
        """`alike` is the text's similarity to each case."""
        nearest = float(alike.max(initial=0))
        if self.target.numeric or not nearest or (1 - AGREEMENT_SHARE) * nearest >= self.ample:
            return nearest
        count = min(NEIGHBOURS, len(alike))
        rows = np.argpartition(-alike, count - 1)[:count]
        rows = rows[alike[rows] > 0]
        codes, solutions = self.measure.column.cells[rows], self.target.cells[rows]
        agreement = np.clip(self._agreement(codes, solutions, alike[rows]), 0, 2 * nearest)
        figure = float(nearest + AGREEMENT_SHARE * (agreement - nearest))
        if figure < self.ample and self._typicality and (meanings := self.measure.meanings):
            typical = self._typicality.of(meanings.of([text])[0], meanings.vectors[codes], solutions)
            figure += TYPICALITY_WEIGHT * min(typical, MOST_TYPICAL)
        return figure

    def _agreement(self, codes: Ints, solutions: Ints, alike: Floats) -> float:
        """Kernel ridge regression gives each neighbour a share, a small one if it only repeats others."""
        kernel = np.exp(self.measure.between(codes, codes) - 1.0) + RIDGE * np.eye(len(codes))
        return float(np.bincount(solutions, np.linalg.solve(kernel, np.exp(alike - 1))).max())


def calibrated(
    taught_by: Callable[[Ints], Text],
    column: GrowingColumn,
    target: GrowingColumn,
    refusals: float,
    monitor: Monitor,
) -> float:
    """The familiarity that only the share `refusals` of held-out texts fall below."""
    scores: list[float] = []
    order = np.random.default_rng(0).permutation(len(column.values))
    for fold in np.array_split(order[: FOLDS * TRIALS], FOLDS) if refusals and len(order) >= FEWEST else ():
        is_held = np.isin(column.cells, fold)
        measure = taught_by(np.flatnonzero(~is_held & (column.cells >= 0)))
        familiarity = Familiarity(measure, target)
        for codes in np.array_split(fold, len(fold) // 64 + 1):
            for code, alike in zip(codes, measure.between(codes, np.arange(len(column.values)))):
                by_case = np.where(is_held, 0, np.append(alike, 0)[column.cells])
                scores.append(familiarity.of(column.values[code], by_case))
            monitor.progress("Setting the level of `nothing similar`", len(scores), min(TRIALS, len(order)))
        if len(scores) >= TRIALS or monitor.should_stop():
            break
    rank = int(refusals * len(scores))
    return round(sorted(scores)[rank - 1], 4) if rank else 0.0
