"""Tells a text that resembles no past case from one that does, at a level that the cases themselves set."""

from collections.abc import Callable

import numpy as np

from kbshell.cases.measures import Text
from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Floats, Ints
from kbshell.progress import Monitor

NEIGHBOURS = 96  # from 100 on, OpenBLAS solves with threads, which is far slower on a busy machine
RIDGE = 0.2
AGREEMENT_SHARE = 0.25
FEWEST = 100  # texts, to set a level by
FOLDS, TRIALS = 10, 1500  # texts that are held out to set the level
# The bounds of the level, without and with a model. The lower refuses gibberish in a base too small to
# set one. The upper keeps a base of near copies from refusing whatever is put in other words.
LEAST = {False: 0.17, True: 0.25}
MOST = {False: 0.35, True: 0.65}
REFUSALS = {False: 0.02, True: 0.045}  # the default share of the base's own kind of texts that is refused


def familiarity(measure: Text, alike: Floats, target: GrowingColumn, enough: float) -> float:
    """How near a text comes to the cases, and how clearly to those of one solution, from about 0 to 1.

    `alike` is its similarity to each case. A figure that is sure to reach `enough` is not worked out exactly.
    """
    nearest = float(alike.max(initial=0))
    if target.numeric or not nearest or (1 - AGREEMENT_SHARE) * nearest >= enough:
        return nearest
    count = min(NEIGHBOURS, len(alike))
    rows = np.argpartition(-alike, count - 1)[:count]
    rows = rows[alike[rows] > 0]
    # Kernel ridge regression gives each neighbour a share in the text: a small one if it only repeats others.
    codes = measure.column.cells[rows]
    kernel = np.exp(measure.between(codes, codes) - 1.0) + RIDGE * np.eye(len(rows))
    shares = np.linalg.solve(kernel, np.exp(alike[rows] - 1))
    agreement = np.bincount(target.cells[rows], shares).max()
    return float(nearest + AGREEMENT_SHARE * (np.clip(agreement, 0, 2 * nearest) - nearest))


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
        for codes in np.array_split(fold, len(fold) // 64 + 1):
            for alike in measure.between(codes, np.arange(len(column.values))):
                by_case = np.where(is_held, 0, np.append(alike, 0)[column.cells])
                scores.append(familiarity(measure, by_case, target, MOST[bool(measure.meanings)]))
            monitor.progress("Setting the level of `nothing similar`", len(scores), min(TRIALS, len(order)))
        if len(scores) >= TRIALS or monitor.should_stop():
            break
    rank = int(refusals * len(scores))
    return round(sorted(scores)[rank - 1], 4) if rank else 0.0
