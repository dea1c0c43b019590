"""Examples as one matrix of numbers: a value's code or a number in each cell, and NaN where it is missing."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Floats, Ints, Nominal, Numeric, Rows, Series, Table
from kbshell.errors import KbshellError
from kbshell.learning.learner import Examples
from kbshell.learning.parts.plain import Plain
from kbshell.model import Value, as_number

Case: TypeAlias = Mapping[str, Value | None]
Cell = TypeVar("Cell", bound=np.generic)

UNSEEN = -1  # the code of a value that no example had


@dataclass(eq=False)
class SchemaColumn:
    """A column as a learner knows it: the codes of its values, or None if it holds numbers or dates."""

    name: str
    codes: dict[Value, int] | None
    is_date: bool = False

    @classmethod
    def of(cls, column: Series) -> Self:
        if isinstance(column, Numeric):
            return cls(column.name, None, column.is_date)
        return cls(column.name, {value: code for code, value in enumerate(column.values)})

    def column(self, cells: Floats | None = None) -> Series:
        """A column of this kind, with some encoded cells or with no rows."""
        cells = np.zeros(0) if cells is None else cells
        if self.codes is None:
            return Numeric(self.name, cells, self.is_date)
        return Nominal(self.name, np.nan_to_num(cells, nan=UNSEEN).astype(np.int32), tuple(self.codes))

    def encode_one(self, value: Value | None) -> float:
        if self.codes is not None:
            return np.nan if value is None else self.codes.get(value, UNSEEN)
        if isinstance(value, (float, int)):
            return value
        return as_number(value) if isinstance(value, date) else np.nan

    def encode(self, column: Series) -> Floats:
        if isinstance(column, Numeric):
            return column.numbers if self.codes is None else self.encode(column.as_nominal())
        cells = np.array([*map(self.encode_one, column.values), np.nan])[column.codes]
        if (unread := np.isnan(cells) & ~column.missing).any():
            row = int(unread.argmax())
            raise KbshellError(f"Row {row + 1}: `{self.name}` must be a number, not `{column.cell(row)}`.")
        return cells


@dataclass(eq=False)
class Schema:
    """The names and values behind the codes. It only ever grows, so a code keeps its meaning."""

    target: str
    classes: list[Value]
    attributes: list[SchemaColumn]

    def __post_init__(self) -> None:
        self.categorical: set[str] = set()  # columns to come whose first value may look like a number

    @classmethod
    def of(cls, examples: Examples) -> Self:
        return cls(examples.target.name, list(examples.target.values), cls.attributes_of(examples.inputs))

    @staticmethod
    def attributes_of(inputs: Table) -> list[SchemaColumn]:
        """By name, so that the order of a file's columns decides nothing."""
        return [*map(SchemaColumn.of, sorted(inputs, key=lambda column: column.name))]

    def header(self) -> Examples:
        """Examples of this shape with no rows."""
        target = Nominal(self.target, np.zeros(0, np.int32), tuple(self.classes))
        return Examples(Table(attribute.column() for attribute in self.attributes), target)

    @property
    def numeric(self) -> NDArray[np.bool_]:
        return np.array([attribute.codes is None for attribute in self.attributes], bool)

    @property
    def even(self) -> Floats:
        """The beliefs before any example."""
        return np.ones(len(self.classes)) / len(self.classes)

    def admit(self, case: Case, label: Value) -> int:
        """Take in whatever is new in an example, and give the code of its class."""
        for name in sorted(case.keys() - {attribute.name for attribute in self.attributes}):
            if (value := case[name]) is not None and name != self.target:
                codes: dict[Value, int] | None = (
                    {} if isinstance(value, str) or name in self.categorical else None
                )
                self.attributes.append(SchemaColumn(name, codes, codes is None and isinstance(value, date)))
        for attribute in self.attributes:
            if attribute.codes is not None and (value := case.get(attribute.name)) is not None:
                attribute.codes.setdefault(value, len(attribute.codes))
        if label not in self.classes:
            self.classes.append(label)
        return self.classes.index(label)

    def encode_one(self, case: Case) -> Floats:
        return np.array(self.cells_of(case), float)

    def cells_of(self, case: Case) -> list[float]:
        return [
            cell
            if type(cell := case.get(each.name)) is float and each.codes is None
            else each.encode_one(cell)
            for each in self.attributes
        ]

    def encode(self, inputs: Table) -> Floats:
        cells = np.full((len(inputs), len(self.attributes)), np.nan, order="F")
        for place, attribute in enumerate(self.attributes):
            if attribute.name in inputs:
                cells[:, place] = attribute.encode(inputs[attribute.name])
        return cells


@dataclass(eq=False)
class Sample:
    """Encoded examples."""

    cells: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    labels: Ints = field(default_factory=lambda: np.zeros(0, int))
    weights: Floats = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        self._room = self.cells  # `cells` is a view of this, which leaves space to append to

    @classmethod
    def of(cls, examples: Examples, schema: Schema) -> Self:
        """Weights are scaled to a mean of 1, so that counts keep their meaning."""
        weights = examples.row_weights
        return cls(
            schema.encode(examples.inputs), examples.target.codes.astype(int), weights / weights.mean()
        )

    @classmethod
    def of_one(cls, row: Floats, label: int) -> Self:
        return cls(row[None], np.array([label]), np.ones(1))

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Rows) -> "Sample":
        return Sample(self.cells[rows], self.labels[rows], self.weights[rows])

    def class_counts(self, classes: int, rows: Rows = slice(None)) -> Floats:
        return np.bincount(self.labels[rows], self.weights[rows], classes).astype(float)

    def append(self, row: Floats, label: int) -> None:
        """Add an example. If it brings new attributes, the earlier ones lack them."""
        size = len(self)
        if size == len(self._room) or len(row) > self._room.shape[1]:
            self._room = padded(self.cells, (2 * size + 1, len(row)), np.nan)
        self._room[size] = row
        self.cells = self._room[: size + 1]
        self.labels = np.append(self.labels, label)
        self.weights = np.append(self.weights, 1.0)


def padded(array: NDArray[Cell], shape: tuple[int, ...], filler: float = 0) -> NDArray[Cell]:
    """An array grown to make room for new attributes, values or classes."""
    if array.shape == shape:
        return array
    grown = np.full_like(array, filler, shape=shape)
    grown[tuple(map(slice, array.shape))] = array
    return grown


def evenly_weighted(examples: Examples) -> Examples:
    """For a method that takes no weights: about as many rows, in order, each as often as it weighs."""
    if examples.weights is None:
        return examples
    copies = np.diff(np.rint(examples.weights.cumsum() / examples.weights.mean()), prepend=0).astype(int)
    return replace(examples, weights=None).take(np.repeat(np.arange(len(examples)), copies))


@dataclass(eq=False)
class SchemaPredictor(Plain):
    """What a predictor's schema says about it."""

    schema: Schema

    @property
    def target(self) -> str:
        return self.schema.target

    @property
    def classes(self) -> tuple[Value, ...]:
        return tuple(self.schema.classes)

    @property
    def columns(self) -> Table:
        return self.schema.header().inputs


class CodedPredictor(SchemaPredictor):
    """A predictor that works on a schema's codes."""

    def beliefs(self, inputs: Table) -> Floats:
        cells = self.schema.encode(inputs)
        parts = np.array_split(cells, len(cells) // 1024 + 1)  # what is made of a part stays small
        return np.concatenate([self.cell_beliefs(part) for part in parts])

    @abstractmethod
    def cell_beliefs(self, cells: Floats) -> Floats: ...
