"""Support vector machines (Cortes and Vapnik, 1995) with a Gaussian kernel, on scikit-learn's solver.

The batch form learns from all examples. The incremental form (Rüping, 2001) learns from the new examples and
the old support vectors, each weighted by how many old examples it stands for.
"""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.errors import KbshellError
from kbshell.learning.incremental import CodedOnlineModel
from kbshell.learning.learner import Examples
from kbshell.learning.parts.encoding import CodedPredictor, Sample, Schema, padded
from kbshell.learning.parts.features import Features
from kbshell.learning.parts.limits import POSITIVE, check_ranges
from kbshell.progress import Monitor

MAX_ROWS = 20_000  # in one run of the solver, whose time grows with their square
SLOPE = 2.5  # the log-odds of one class against another at the edge of their margin


@dataclass(frozen=True)
class SVM:
    cost: float = 1.0  # of an example inside the margin
    form: Literal["batch", "incremental"] = "batch"
    batch: int = 500  # how many new examples the incremental form waits for

    def __post_init__(self) -> None:
        check_ranges(self, cost=POSITIVE)

    def start(self, header: Examples) -> "Retraining":
        schema = Schema.of(header)
        return Retraining(schema, self, Machine(deepcopy(schema)))

    def fit(self, examples: Examples, monitor: Monitor) -> "Machine":
        if len(examples) > MAX_ROWS:
            raise KbshellError(
                f"`svm` takes at most {MAX_ROWS:,} rows, not {len(examples):,}. Try `backprop`."
            )
        online = self.start(examples)
        if self.form == "incremental":
            online.learn_all(examples, monitor)
        else:
            online.examples = Sample.of(examples, online.schema)
        online.retrain(monitor)
        return online.machine


@dataclass(eq=False)
class Machine(CodedPredictor):
    """A margin for each pair of the classes that had examples."""

    features: Features = field(default_factory=Features)
    vectors: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    labels: Ints = field(default_factory=lambda: np.zeros(0, int))  # of the support vectors
    multipliers: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # of each against each class
    biases: Floats = field(default_factory=lambda: np.zeros((0, 0)))  # of each class against each
    gamma: float = 1.0

    def margins(self, cells: Floats) -> Floats:
        """For each row, how far it lies on the side of each class against each other."""
        points, vectors = self.features.vectors(cells), self.vectors
        distances = (points**2).sum(axis=1)[:, None] + (vectors**2).sum(axis=1) - 2 * points @ vectors.T
        kernel = np.exp(-self.gamma * distances)
        classes = (self.labels == label for label in np.unique(self.labels))
        pulls = np.stack([kernel[:, own] @ self.multipliers[own] for own in classes], axis=1)
        return np.asarray(pulls - pulls.transpose(0, 2, 1) + self.biases)

    def cell_beliefs(self, cells: Floats) -> Floats:
        """Margins as pairwise log-odds, coupled as by Price, Knerr, Personnaz and Dreyfus (1995)."""
        against = np.exp(np.clip(-SLOPE * self.margins(cells), -50, 50))
        beliefs = np.zeros((len(cells), len(self.schema.classes)))
        beliefs[:, np.unique(self.labels)] = 1 / against.sum(axis=2)
        return np.asarray(beliefs / beliefs.sum(axis=1, keepdims=True))


def solved(sample: Sample, schema: Schema, features: Features, cost: float) -> tuple[Machine, Ints]:
    """The machine for some examples, and which of them support it."""
    points, present = features.vectors(sample.cells), len(np.unique(sample.labels))
    points = points if len(features) else np.zeros((len(sample), 1))
    gamma = 1 / (float(points.var(axis=0).sum()) or 1)
    support, multipliers, biases = (
        np.arange(len(sample)),
        np.zeros((len(sample), 1)),
        np.zeros((present, present)),
    )
    if present > 1:
        from scipy.sparse import csr_matrix
        from sklearn.svm import SVC

        given = csr_matrix(points) if np.count_nonzero(points) < points.size / 4 else points
        solver = SVC(C=cost, gamma=gamma).fit(given, sample.labels, sample.weights)
        support = solver.support_
        # The solver lists each vector's multipliers against the other classes, and turns a lone pair round.
        multipliers = np.zeros((len(support), present))
        own = np.searchsorted(solver.classes_, sample.labels[support])
        multipliers[np.arange(present) != own[:, None]] = abs(
            csr_matrix(solver.dual_coef_).toarray().T
        ).ravel()
        biases[np.triu_indices(present, 1)] = -solver.intercept_ if present == 2 else solver.intercept_
    vectors = points[support, : len(features)]
    return Machine(
        deepcopy(schema), features, vectors, sample.labels[support], multipliers, biases - biases.T, gamma
    ), support


@dataclass(eq=False)
class Retraining(CodedOnlineModel):
    settings: SVM
    machine: Machine
    examples: Sample = field(default_factory=Sample)  # the old support vectors, then the new examples
    learned: int = 0  # how many examples the machine stands for

    def learn_row(self, row: Floats, label: int, monitor: Monitor) -> None:
        self.examples.append(row, label)
        if self._waiting >= min(self.learned / 4, self.settings.batch):
            self.retrain(monitor)

    @property
    def _waiting(self) -> int:
        return len(self.examples) - len(self.machine.labels)

    def retrain(self, monitor: Monitor) -> None:
        if not (new := self._waiting):
            return
        features = deepcopy(self.machine.features)
        features.observe(self.examples.cells[-new:], self.schema)
        self.machine, support = solved(self.examples, self.schema, features, self.settings.cost)
        monitor.trace(
            f"Of {len(self.examples):,} examples, {new:,} of them new, {len(support):,} support it."
        )
        self.learned += new
        self.examples = self.examples.take(support)
        self.examples.weights[:] = self.learned / len(support)

    def row_beliefs(self, row: Floats) -> Floats:
        if not self.learned:
            return self.schema.even
        beliefs: Floats = self.machine.cell_beliefs(row[None])[0]
        return padded(beliefs, (len(self.schema.classes),))

    def model(self) -> Machine:
        return self.machine
