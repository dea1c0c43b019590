"""What every learner takes and gives."""

from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias

import numpy as np

from kbshell.data.table import Floats, Nominal, Rows, Table
from kbshell.model import Theory, Value
from kbshell.progress import Monitor


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled rows. No label is missing, though a class may have no row in a part of the data."""

    inputs: Table
    target: Nominal
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.target)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: Rows) -> "Examples":
        weights = None if self.weights is None else self.weights[rows]
        return Examples(self.inputs.take(rows), self.target.take(rows), weights)


class Predictor(Protocol):
    """A model that cannot be written exactly as rules, and is saved as plain data."""

    @property
    def target(self) -> str: ...

    @property
    def classes(self) -> tuple[Value, ...]: ...

    @property
    def columns(self) -> Table:
        """The inputs that it reads, with their kinds and values. The rows do not matter."""

    def beliefs(self, inputs: Table) -> Floats:
        """A row of class probabilities for each row of inputs, which are matched by name and value."""

    def to_data(self) -> dict[str, Any]:
        """What JSON can hold, and `from_data` restores."""

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self: ...


Model: TypeAlias = Theory | Predictor


class Learner(Protocol):
    """A method with its settings: a frozen dataclass whose fields all have defaults."""

    def fit(self, examples: Examples, monitor: Monitor) -> Model: ...
