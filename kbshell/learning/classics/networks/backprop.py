"""One layer of neurons, and backpropagation (Rumelhart, Hinton and Williams, 1986) through a hidden one.

1. Start from small random weights.
2. Compute each neuron's output, then the errors of the output neurons, and from them those of the hidden.
3. Move each weight by its neuron's error times its input: after each example in the incremental form,
   and after all of them in the batch form, where L-BFGS sizes the step.
"""

from copy import deepcopy
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kbshell.data.table import Floats
from kbshell.learning.classics.networks.layers import backward, forward, minimised
from kbshell.learning.incremental import CodedOnlineModel, in_turn
from kbshell.learning.learner import Examples, Model
from kbshell.learning.parts.encoding import CodedPredictor, Sample, Schema, padded
from kbshell.learning.parts.features import Features
from kbshell.learning.parts.limits import COUNT, SHARE, check_ranges
from kbshell.learning.parts.selectors import Selector, evidence_rule, written
from kbshell.model import Theory
from kbshell.progress import Monitor

MAX_UPDATES = 300_000  # in the incremental form, a large table gets fewer epochs


@dataclass(frozen=True)
class Backprop:
    hidden: int = 32
    form: Literal["batch", "incremental"] = "batch"
    epochs: int = 200
    rate: float = 0.05  # of the incremental form
    decay: float = 3.0  # of the batch form: the pull of the weights toward 0
    seed: int = 0

    def __post_init__(self) -> None:
        check_ranges(self, hidden=(0, 1000), epochs=COUNT, rate=SHARE)

    def start(self, header: Examples) -> "Training":
        layers = [np.zeros((1, 0))]
        if self.hidden:
            layers = [np.zeros((0, self.hidden)), np.zeros((self.hidden + 1, 0))]
        return Training(Schema.of(header), Features(), layers, self)

    def fit(self, examples: Examples, monitor: Monitor) -> Model:
        training = self.start(examples)
        sample = Sample.of(examples, training.schema)
        training.grow(sample.cells)
        vectors = training.features.vectors(sample.cells)
        if self.form == "batch":
            training.layers = minimised(
                lambda layers: backward(layers, vectors, sample.labels, sample.weights),
                training.layers,
                min(self.decay, len(sample) / 50),  # or a handful of examples could not move the weights
                self.epochs,
                monitor,
            )
            return training.model()
        random = np.random.default_rng(self.seed)
        for epoch in in_turn(min(self.epochs, MAX_UPDATES // len(sample) + 1), monitor, "Training"):
            rows = random.permutation(len(sample))[:, None]
            loss = sum(training.update(vectors[row], sample.take(row)) for row in rows)
            monitor.trace(f"Epoch {epoch + 1}: loss {loss:.4f}")
        return training.model()


@dataclass(frozen=True)
class Perceptron(Backprop):
    hidden: int = 0
    decay: float = 1.0


@dataclass(eq=False)
class FeedForward(CodedPredictor):
    features: Features
    layers: list[Floats]

    def cell_beliefs(self, cells: Floats) -> Floats:
        return forward(self.layers, self.features.vectors(cells))[-1]


@dataclass(eq=False)
class Training(FeedForward, CodedOnlineModel):
    settings: Backprop
    updates: int = 0

    def grow(self, cells: Floats) -> None:
        """Make room for new inputs and classes. Only weights into hidden neurons need to differ at first."""
        self.features.observe(cells, self.schema)
        had, inputs = len(self.layers[0]), len(self.features) + 1
        self.layers[0] = padded(self.layers[0], (inputs, self.layers[0].shape[1]))
        self.layers[-1] = padded(self.layers[-1], (len(self.layers[-1]), len(self.schema.classes)))
        if self.settings.hidden and had < inputs:
            random = np.random.default_rng([self.settings.seed, had])
            self.layers[0][had:] = random.normal(
                0, max(cells.shape[1], 1) ** -0.5, self.layers[0][had:].shape
            )

    def update(self, vectors: Floats, sample: Sample) -> float:
        """One step against the gradient, and the loss before it. Steps shrink as examples accumulate."""
        self.updates += 1
        loss, slopes = backward(self.layers, vectors, sample.labels, sample.weights)
        for layer, slope in zip(self.layers, slopes):
            layer -= self.settings.rate * (1 + self.updates / 1000) ** -0.5 * slope
        return loss

    def learn_row(self, row: Floats, label: int, monitor: Monitor) -> None:
        self.grow(row[None])
        loss = self.update(self.features.vectors(row[None]), Sample.of_one(row, label))
        monitor.trace(f"Example {self.updates}: loss {loss:.4f}")

    def row_beliefs(self, row: Floats) -> Floats:
        return self.cell_beliefs(row[None])[0] if self.updates else self.schema.even

    def model(self) -> Model:
        if self.settings.hidden or self.schema.numeric.any():
            return deepcopy(FeedForward(self.schema, self.features, self.layers))
        return self._as_rules()

    def _as_rules(self) -> Theory:
        """With no hidden layer and no numbers, the weights of an input are those of a rule."""
        bias, *weights = self.layers[0]
        rules = evidence_rule((), bias, self.schema)
        for attribute, code, evidence in zip(self.features.attributes, self.features.codes, weights):
            rules += evidence_rule((Selector(attribute, "=", code),), evidence, self.schema)
        return written(rules, self.schema, "A perceptron. Each rule is an input.")
