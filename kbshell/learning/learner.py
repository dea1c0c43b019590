"""What every learner takes and gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Floats, Nominal, Numeric, Rows, Table
from kbshell.model import Theory, Value
from kbshell.progress import Monitor

Target = TypeVar("Target", Nominal, Numeric)


@dataclass(frozen=True, eq=False)
class Labelled(Generic[Target]):
    """Rows with a target that is never missing."""

    inputs: Table
    target: Target
    weights: Floats | None = None
    groups: NDArray[np.uint64] | None = None  # rows with the same key stay on one side of a split
    times: Floats | None = None  # by which the latest rows are held out

    def __len__(self) -> int:
        return len(self.target)

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: Rows) -> Self:
        extras: list[Any] = [
            None if each is None else each[rows] for each in (self.weights, self.groups, self.times)
        ]
        return type(self)(self.inputs.take(rows), self.target.take(rows), *extras)


class Examples(Labelled[Nominal]):
    """Rows with a class each. A class may have no row in a part of the data."""


class Measurements(Labelled[Numeric]):
    """Rows with a number each."""


AnyExamples: TypeAlias = Examples | Measurements
AllRows: TypeAlias = Callable[[], Iterator[AnyExamples]]  # reads a whole source in parts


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
