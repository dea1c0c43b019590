"""Cascade-correlation (Fahlman and Lebiere, 1989).

1. Train the output neurons on the inputs and all hidden neurons so far.
2. Train a pool of candidates, fed by the same, for the greatest covariance with the errors that remain.
3. Add the best candidate as a hidden neuron, freeze its weights, and repeat.

It ends when it fits every example, or when more neurons no longer help on the examples held out.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.classics.networks.layers import backward, forward, minimised, net_input, slope
from kbshell.learning.incremental import in_turn
from kbshell.learning.learner import Examples
from kbshell.learning.parts.encoding import CodedPredictor, Sample, Schema
from kbshell.learning.parts.features import Features
from kbshell.learning.parts.limits import check_ranges
from kbshell.learning.validation import holdout
from kbshell.progress import Monitor

FEW = 30  # with fewer examples, none is held out
PATIENCE = 3  # neurons
STEPS = 60  # for each phase of training


@dataclass(frozen=True)
class Cascade:
    max_hidden: int = 30
    candidates: int = 8
    hold_out: float = 0.2  # with 0, it grows until it fits every example
    decay: float = 0.3
    seed: int = 0

    def __post_init__(self) -> None:
        check_ranges(self, candidates=(1, 1000), hold_out=(0, 0.5))

    def fit(self, examples: Examples, monitor: Monitor) -> "CascadeNetwork":
        schema = Schema.of(examples)
        sample = Sample.of(examples, schema)
        features = Features.of(sample.cells, schema)
        signals = features.vectors(sample.cells)
        held = np.zeros(len(sample))
        if self.hold_out and len(sample) >= FEW:
            held[holdout(sample.labels, self.hold_out, self.seed).test] = 1
        taught, wanted = sample.weights * (1 - held), np.eye(len(schema.classes))[sample.labels]
        random = np.random.default_rng(self.seed)

        hidden: list[Floats] = []
        outputs, losses = [np.zeros((len(features) + 1, len(schema.classes)))], []
        for size in in_turn(self.max_hidden + 1, monitor, "Adding neurons"):
            outputs[-1] = self._trained(outputs[-1], signals, sample, taught)
            beliefs = forward(outputs[-1:], signals)[-1]
            wrong = int(np.count_nonzero(taught * (beliefs.argmax(axis=1) != sample.labels)))
            losses.append(backward(outputs[-1:], signals, sample.labels, held if held.any() else taught)[0])
            monitor.trace(f"With {size} hidden: {wrong:,} wrong, loss {losses[-1]:.3f}")
            if not wrong or size in (self.max_hidden, np.argmin(losses) + PATIENCE):
                break
            hidden.append(self._recruit(signals, (beliefs - wanted) * taught[:, None], random))
            signals = _cascaded(signals, hidden[-1:])
            outputs.append(np.pad(outputs[-1], ((0, 1), (0, 0))))
        best = int(np.argmin(losses))
        output = self._trained(outputs[best], signals[:, : len(features) + best], sample, sample.weights)
        return CascadeNetwork(schema, features, hidden[:best], output)

    def _trained(self, output: Floats, signals: Floats, sample: Sample, weights: Floats) -> Floats:
        loss = partial(backward, vectors=signals, labels=sample.labels, weights=weights)
        return minimised(loss, [output], self.decay, STEPS, Monitor())[0]

    def _recruit(self, signals: Floats, errors: Floats, random: np.random.Generator) -> Floats:
        errors = errors - errors.mean(axis=0)

        def unrelatedness(pool: list[Floats]) -> tuple[float, list[Floats]]:
            values = np.tanh(net_input(signals, pool[0]))
            covariances = values.T @ errors
            pull = errors @ np.sign(covariances).T * (1 - values**2)
            return -float(abs(covariances).sum()), [-slope(signals, pull)]

        spread = 2 / np.sqrt(1 + (signals**2).sum(axis=1).mean())
        pool = random.normal(0, spread, (signals.shape[1] + 1, self.candidates))
        [pool] = minimised(unrelatedness, [pool], self.decay, STEPS, Monitor())
        return min(np.hsplit(pool, self.candidates), key=lambda one: unrelatedness([one])[0])


def _cascaded(signals: Floats, hidden: list[Floats]) -> Floats:
    """The signals with the output of each hidden neuron, which reads all before it."""
    for neuron in hidden:
        signals = np.hstack([signals, np.tanh(net_input(signals, neuron))])
    return signals


@dataclass(eq=False)
class CascadeNetwork(CodedPredictor):
    features: Features
    hidden: list[Floats]
    output: Floats

    def cell_beliefs(self, cells: Floats) -> Floats:
        return forward([self.output], _cascaded(self.features.vectors(cells), self.hidden))[-1]
