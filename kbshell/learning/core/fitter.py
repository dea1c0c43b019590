"""Fits all the weights of a flat base together, under a ridge.

The Hessian is taken one output at a time. For one output this is Newton's method. For many classes it
preconditions L-BFGS, which finds how the classes interact at a fraction of the cost of the whole Hessian.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core.coding import Degrees
from kbshell.learning.core.kernels import lazy_kernel
from kbshell.learning.core.losses import Loss

GRAM_ROWS = 600  # rows of small curvature are sampled only as far as so many remain
FAINT = 0.05  # a curvature below which they are
STRETCH = 1024  # rows that are multiplied at once, so that they stay in the cache
FEW_CELLS = 100_000  # features that are in the cache as they stand
LONGEST_STEP = 6.0


class Design(NamedTuple):
    """Premises as the fit sees them."""

    features: Degrees  # by premise and row
    active: Bools  # by premise and output: whether there is a weight
    ridges: Floats  # by premise


class Fit(NamedTuple):
    """Weights by premise and output, with what follows from them."""

    weights: Floats
    scores: Degrees
    expected: Degrees
    misfit: float  # minus the log likelihood of all rows
    loss: float  # with the ridge's penalty


def evaluate(loss: Loss, design: Design, weights: Floats) -> Fit:
    scores = weights.T.astype(np.float32) @ design.features
    losses, expected = loss.at(scores)
    misfit = float(losses.sum(dtype=float))
    return Fit(
        weights, scores, expected, misfit, misfit + float(design.ridges @ (weights**2).sum(axis=1)) / 2
    )


def gradient(loss: Loss, design: Design, fit: Fit) -> Floats:
    """The direction in which the loss falls, for every weight that there is or could be."""
    return np.asarray(design.features @ loss.residuals(fit.expected).T - design.ridges[:, None] * fit.weights)


def hessians(design: Design, curvatures: Degrees, active_only: bool = False) -> list[Degrees]:
    """For each output, the second derivatives of the loss by the weights of all premises, or of its own."""
    found = []
    for output, curvature in enumerate(curvatures):
        chosen = design.active[:, output] if active_only else np.ones(len(design.active), bool)
        if len(curvatures) == 1 and design.features.size <= FEW_CELLS:
            scaled = (design.features * np.sqrt(curvature))[chosen]
            hessian = scaled @ scaled.T
        else:
            hessian = _gram(design.features, np.flatnonzero(chosen), curvature, sampled=len(curvatures) > 1)
        # Single precision needs a little damping, or premises that repeat each other would seem not to.
        hessian.flat[:: len(hessian) + 1] += 1e-5 * hessian.diagonal() + design.ridges[chosen]
        found.append(hessian)
    return found


def _gram(features: Degrees, premises: Ints, curvature: Degrees, sampled: bool) -> Degrees:
    # Most rows may leave a class in no doubt. A few of those are drawn, and stand for the rest.
    least = min(FAINT, float(curvature.sum()) / GRAM_ROWS) if sampled else 0
    rows = np.flatnonzero(curvature > least * lots(len(curvature)))
    roots = np.sqrt(np.maximum(curvature[rows], least))
    gram = np.zeros((len(premises), len(premises)), np.float32)
    for start in range(0, len(rows), STRETCH):
        scaled = np.empty((len(premises), min(STRETCH, len(rows) - start)), np.float32)
        _gather(features, premises, rows[start:], roots[start:], scaled)
        gram += scaled @ scaled.T
    return gram


@lazy_kernel
def _gather(features: Degrees, premises: Ints, rows: Ints, factors: Degrees, scaled: Degrees) -> None:
    for at in range(len(premises)):
        line, own = features[premises[at]], scaled[at]
        for place in range(len(own)):
            own[place] = line[np.uint64(rows[place])] * factors[place]


@lru_cache(8)
def lots(count: int) -> Degrees:
    """Numbers spread evenly from 0 to 1, the same in every run, by which rows are sampled."""
    return (np.arange(1, count + 1) * 0.6180339887498949 % 1).astype(np.float32)


def refit(loss: Loss, design: Design, start: Floats | Fit, tolerance: float = 0.05, rounds: int = 12) -> Fit:
    """The best weights, to within about `tolerance` nats."""
    fit = start if isinstance(start, Fit) else evaluate(loss, design, start * design.active)
    for _ in range(rounds):
        blocks = hessians(design, loss.curvatures(fit.expected, 0.02), active_only=True)
        inverses: list[Floats] = [np.linalg.inv(block.astype(float)) for block in blocks]
        slope, history = gradient(loss, design, fit) * design.active, []  # type: ignore[var-annotated]
        for _ in range(2 if loss.outputs == 1 else 6):
            step = _direction(slope, history, inverses, design.active)
            before, fit = fit, descend(loss, design, fit, step)
            if before.loss - fit.loss <= tolerance:
                return fit
            previous, slope = slope, gradient(loss, design, fit) * design.active
            moved, turned = fit.weights - before.weights, previous - slope
            if (bend := float(np.vdot(moved, turned))) > 1e-9:
                history.append((moved, turned, bend))
    return fit


def refit_with_signs(
    loss: Loss, design: Design, start: Floats | Fit, signs: Ints, tolerance: float
) -> tuple[Bools, Fit]:
    """Refit without any weight that then goes against its sign, and say which weights are left."""
    while True:
        fit = refit(loss, design, start, tolerance)
        if (right := fit.weights * signs >= 0).all():
            return design.active, fit
        design, start = design._replace(active=design.active & right), fit.weights


def _direction(
    slope: Floats, history: list[tuple[Floats, Floats, float]], inverses: list[Floats], active: Bools
) -> Floats:
    """The two loops of L-BFGS (Nocedal, 1980)."""
    step, shares = slope.copy(), []
    for moved, turned, bend in reversed(history):
        shares.append(np.vdot(moved, step) / bend)
        step -= shares[-1] * turned
    for output, inverse in enumerate(inverses):
        step[active[:, output], output] = inverse @ step[active[:, output], output]
    if len(inverses) > 1 and not history:
        step *= 0.6  # each class takes its step as if its rivals took none
    for moved, turned, bend in history:
        step += (shares.pop() - np.vdot(turned, step) / bend) * moved
    return step


def descend(loss: Loss, design: Design, fit: Fit, step: Floats, tries: int = 8) -> Fit:
    """Take as much of a step as lowers the loss."""
    step = step / max(1, np.abs(step).max(initial=0) / LONGEST_STEP)
    for _ in range(tries):
        if (trial := evaluate(loss, design, fit.weights + step)).loss <= fit.loss:
            return trial
        step = step / 2.5
    return fit


def stiffness(loss: Loss, design: Design, fit: Fit, premise: int, curvature: float) -> float:
    """For one output, how many times more it costs to lose a premise than the curvature says.

    A rule that makes its rows nearly certain leaves no curvature in them, however much it is needed.
    """
    if abs(weight := fit.weights.item(premise)) < 2:
        return 1.0
    without = float(loss.at(fit.scores - np.float32(weight) * design.features[premise])[0].sum())
    lost = without - fit.misfit - design.ridges.item(premise) * weight**2 / 2
    return min(30.0, max(1.0, 2 * lost / weight**2 / curvature))


def calibration_slope(loss: Loss, features: Degrees, weights: Floats) -> float:
    """The calibration slope on these rows, less 1: above 0, the log-odds are too small for them.

    It is one Newton step on a common scale for all scores, with a ridge that keeps it near 0 for few rows.
    """
    scores = weights.T.astype(np.float32) @ features
    beliefs = loss.at(scores)[1]
    masses = loss.curvatures(beliefs)
    if loss.outputs == 1:
        scores -= (masses * scores).sum() / (masses.sum() + 1e-9)
    else:
        scores, masses = scores - (beliefs * scores).sum(axis=0), masses / (1 - beliefs + 1e-6)
    return float((loss.residuals(beliefs) * scores).sum() / ((masses * scores**2).sum() + 30))
