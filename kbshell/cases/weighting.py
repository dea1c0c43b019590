"""Learns the attributes' weights and how sharply votes fall off, by neighbourhood components analysis."""

import numpy as np

from kbshell.cases.meanings import class_pulls
from kbshell.cases.measures import Measure, distances_between
from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Bools, Floats, Ints
from kbshell.progress import Monitor

SHARPNESS = 30.0  # where learning starts
STEPS, RATE = 120, 0.2
QUERIES = 32  # the cases that a step solves
CELLS = 2**20  # the distances that a step should work out
FEWEST_RIVALS = 200  # the cases that they are solved from, however wide the table
PASSES = 3  # how often each case of a wide table is solved, which is enough for a short one


def learned_weights(
    measures: list[Measure], weights: Floats, free: Bools, target: GrowingColumn, monitor: Monitor
) -> tuple[Floats, float]:
    """Adam's steps down the error of a vote that leaves one case out.

    The free weights keep a mean of 1, so that a declared weight of 2 means twice the usual.
    """
    random, size = np.random.default_rng(0), len(target.cells)
    rivals = min(size, max(CELLS // QUERIES // len(measures), FEWEST_RIVALS))
    # A wide table makes each step costly, so it takes fewer and longer ones.
    affordable = STEPS * CELLS // (QUERIES * rivals * len(measures))
    steps = min(STEPS, max(affordable, PASSES * size // QUERIES, STEPS // 10))
    rate = RATE * (STEPS / steps) ** 0.75
    apart = np.empty((len(measures), min(QUERIES, size), rivals))
    logs, momentum, energy = np.zeros((3, len(weights) + 1))  # the last is that of the sharpness
    for step in range(steps + 1):
        if free.any():
            weights[free] = np.exp(logs[:-1][free]) / np.exp(logs[:-1][free]).mean()
        sharpness = SHARPNESS * np.exp(logs[-1])
        if step == steps or monitor.should_stop():
            break
        monitor.progress("Learning the weights", step, steps)
        rows = random.choice(size, rivals, replace=False)
        for distances, measure in zip(apart, measures):
            distances[:] = distances_between(measure, rows[:QUERIES], rows)
        shares = weights / weights.sum()
        slopes = _slopes(apart, rows, sharpness * shares, target)
        by_weight = np.where(free, slopes - shares * slopes.sum(), 0)
        by_weight -= free * weights * by_weight.sum() / max(free.sum(), 1)
        gradient = np.append(by_weight, slopes.sum()) + logs / size  # few cases move the weights little
        momentum += 0.2 * (gradient - momentum)
        energy += (gradient**2 - energy) / min(step + 1, 50)
        logs -= rate * (1 - step / steps) * momentum / (np.sqrt(energy) + 1e-4)
    return weights, float(sharpness)


def _slopes(apart: Floats, rows: Ints, scales: Floats, target: GrowingColumn) -> Floats:
    """How the error grows with the logarithm of each scale, as the first rows are solved from the rest."""
    queries = rows[:QUERIES]
    distances = np.tensordot(scales, apart, 1)
    np.fill_diagonal(distances, np.inf)
    votes = np.exp(distances.min(axis=1, keepdims=True) - distances)
    votes /= votes.sum(axis=1, keepdims=True)
    truths, solutions = target.cells[queries, None], target.cells[rows]
    if target.numeric:
        spread = np.abs(solutions - np.median(solutions)).mean() or 1
        estimates = (votes @ solutions)[:, None]
        pulls = votes * (estimates - solutions) * np.sign(estimates - truths) / spread
    else:
        pulls = class_pulls(votes, solutions == truths)
    return scales * np.tensordot(apart, pulls, 2) / len(queries)  # type: ignore[no-any-return]
