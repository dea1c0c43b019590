"""Finds the weights of least log loss, under a pull toward where they started."""

import math

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.revision.objective import Objective
from kbshell.progress import Monitor

LIMIT = 25.0  # on a log factor, so that it stays finite once it is written
LONGEST_STEP = 3.0  # of Newton's method, in log-odds
OPTIMISM = 2.5  # how many times its promise a Newton step may lead to gaining
TRUSTED = 1.5  # nats; a short Newton step that promises less is taken without a look at its result
SETTLED = 0.15  # nats, for a long one
TOLERANCE = 0.02  # nats, for L-BFGS
EPOCHS = 4
STEP = 0.08  # Adam's first, in log-odds


def descend(objective: Objective, start: Floats, pull: Floats, monitor: Monitor, seed: int = 0) -> Floats:
    """The best weights, where moving one by d from its written value costs `pull` d²/2 nats.

    Big problems are taken a few rows at a time.
    """
    rows = len(objective.examples)
    if rows > 2000 and rows * objective.size > 2_000_000 and objective.weights:
        return _adam(objective, start, pull, monitor, seed)
    return _lbfgs(objective, start, pull, monitor)


def newton(
    objective: Objective, anchor: Floats, pull: float, ceiling: float = math.inf
) -> tuple[Floats, float]:
    """A few weights, each pulled toward its anchor, with their cost to within a fraction of a nat.

    It gives up as soon as the cost clearly cannot come down to the `ceiling`.
    """
    if not len(weights := objective.written):
        return weights, float(objective.losses().sum())
    cost, step, promise = math.inf, 0 * weights, 0.0
    for _ in range(20):
        trial = np.clip(weights + step, -LIMIT, LIMIT)
        loss, gradient, hessian = objective.second_order(trial)
        if (found := loss + pull * float(((trial - anchor) ** 2).sum()) / 2) < cost:
            weights, cost, gradient = trial, found, gradient + pull * (trial - anchor)
            hessian.flat[:: len(hessian) + 1] += pull + 0.1
            step = -np.linalg.solve(hessian, gradient)
            promise = -float(step @ gradient) / 2
            if promise < TRUSTED and np.abs(step).max() < 1:
                return weights + step, cost - promise
            step /= max(1, np.abs(step).max() / LONGEST_STEP)
        else:
            step, promise = step / 3, promise / 2
        if promise < SETTLED or cost - OPTIMISM * promise - 1 > ceiling:
            break
    return weights, cost


def _lbfgs(objective: Objective, start: Floats, pull: Floats, monitor: Monitor) -> Floats:
    from scipy.optimize import minimize

    anchor = objective.written
    if not len(start):
        return start
    # In units of each weight's own standard error, the first steps already have the right length.
    loss, squares = objective.gradient(start, objective.batches, power=2)
    scale = 1 / np.sqrt(squares + pull + 1)
    history = [loss + float(pull @ (start - anchor) ** 2) / 2]

    def placed(steps: Floats) -> Floats:
        return np.clip(start + scale * steps, -LIMIT, LIMIT)

    def penalised(steps: Floats) -> tuple[float, Floats]:
        weights = placed(steps)
        loss, gradient = objective.gradient(weights, objective.batches)
        tension = pull * (weights - anchor)
        return loss + float(tension @ (weights - anchor)) / 2, scale * (gradient + tension)

    def watch(intermediate_result: dict[str, float]) -> None:
        history.append(intermediate_result["fun"])
        monitor.progress("Tuning the weights", len(history))
        settled = len(history) > 4 and history[-4] - history[-1] < 3 * TOLERANCE
        if settled or monitor.should_stop():
            raise StopIteration

    options = {"maxiter": 100, "gtol": (TOLERANCE / len(start)) ** 0.5, "maxls": 8}
    found = minimize(penalised, 0 * start, jac=True, method="L-BFGS-B", callback=watch, options=options)
    return placed(found.x)


def _adam(objective: Objective, start: Floats, pull: Floats, monitor: Monitor, seed: int) -> Floats:
    """Kingma and Ba's method, with a step that falls to 0."""
    examples, rows = objective.examples, len(objective.examples)
    random, size = np.random.default_rng(seed), min(max(rows // 200, 32), 256)
    parts = [slice(first, min(first + size, rows)) for first in range(0, rows, size)]
    batches = objective.batched(examples.take(random.permutation(rows)), parts)
    steps = max(EPOCHS * len(batches), 600)
    weights, mean, square = start.copy(), 0 * start, 0 * start
    for step in range(1, steps + 1):
        if monitor.should_stop():
            break
        monitor.progress("Tuning the weights", step, steps)
        _, gradient = objective.gradient(weights, [batches[step % len(batches)]])
        gradient += pull * (weights - objective.written) / len(batches)
        mean += (gradient - mean) * max(0.1, 1 / step)
        square += (gradient**2 - square) * max(0.01, 1 / step)
        weights -= STEP * min(step / 10, 1 - step / steps) * mean / (np.sqrt(square) + 1e-8)
    return np.clip(weights, -LIMIT, LIMIT)
