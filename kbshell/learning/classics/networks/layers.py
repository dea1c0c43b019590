"""The arithmetic of layered networks. A layer is a matrix of weights whose first row is the bias."""

from collections.abc import Callable
from itertools import count

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.learning.parts.selectors import softmax
from kbshell.progress import Monitor


def net_input(signals: Floats, layer: Floats) -> Floats:
    return np.asarray(signals @ layer[1:] + layer[0])


def forward(layers: list[Floats], vectors: Floats) -> list[Floats]:
    """What each layer takes in, and last the beliefs."""
    signals = [vectors]
    for layer in layers[:-1]:
        signals.append(np.tanh(net_input(signals[-1], layer)))
    return [*signals, softmax(net_input(signals[-1], layers[-1]))]


def slope(signals: Floats, errors: Floats) -> Floats:
    """The gradient for a layer that took in these signals and made these errors."""
    return np.concatenate([errors.sum(axis=0, keepdims=True), signals.T @ errors])


def backward(
    layers: list[Floats], vectors: Floats, labels: Ints, weights: Floats
) -> tuple[float, list[Floats]]:
    """The log loss, and its gradient for each layer: the output errors, propagated back."""
    *signals, errors = forward(layers, vectors)
    wanted = np.arange(len(labels)), labels
    loss = -float(weights @ np.log(errors[wanted] + 1e-300))
    errors[wanted] -= 1
    errors *= weights[:, None]
    slopes = [slope(signals[-1], errors)]
    for above, outputs, inputs in zip(layers[:0:-1], signals[:0:-1], signals[-2::-1]):
        errors = errors @ above[1:].T * (1 - outputs**2)
        slopes.insert(0, slope(inputs, errors))
    return loss, slopes


def minimised(
    objective: Callable[[list[Floats]], tuple[float, list[Floats]]],
    layers: list[Floats],
    decay: float,
    steps: int,
    monitor: Monitor,
) -> list[Floats]:
    """The layers after steps of L-BFGS on an objective plus weight decay."""
    from scipy.optimize import OptimizeResult, minimize

    ends, numbers = np.cumsum([layer.size for layer in layers]), count(1)

    def shaped(flat: Floats) -> list[Floats]:
        return [part.reshape(layer.shape) for part, layer in zip(np.split(flat, ends), layers)]

    def decayed(flat: Floats) -> tuple[float, Floats]:
        loss, slopes = objective(shaped(flat))
        for layer, gradient in zip(shaped(flat), slopes):
            loss += decay / 2 * float((layer[1:] ** 2).sum())
            gradient[1:] += decay * layer[1:]
        return loss, np.concatenate(slopes, axis=None)

    def report(intermediate_result: OptimizeResult) -> None:
        monitor.progress("Training", step := next(numbers), steps)
        monitor.trace(f"Epoch {step}: loss {intermediate_result.fun:.4f}")
        if monitor.should_stop():
            raise StopIteration

    start, options = np.concatenate(layers, axis=None), {"maxiter": steps, "ftol": 1e-6}
    return shaped(minimize(decayed, start, jac=True, method="L-BFGS-B", callback=report, options=options).x)
