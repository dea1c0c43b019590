"""What a method adds to `fit` when it can learn one example at a time."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from kbshell.data.table import Floats, Nominal, Series, Table
from kbshell.learning.learner import Examples, Learner, Model
from kbshell.learning.parts.encoding import Case, Schema, evenly_weighted
from kbshell.learning.parts.plain import Plain
from kbshell.model import Value
from kbshell.progress import Monitor


class OnlineModel(Protocol):
    """A method in the course of learning. New columns, values and classes may turn up at any time."""

    schema: Schema

    def learn_one(self, case: Case, label: Value, monitor: Monitor) -> None: ...

    def beliefs_one(self, case: Case) -> dict[Value, float]:
        """The probability of each class known so far. Asking changes nothing.

        The caller must not change the case afterwards, since work on it may be kept for `learn_one`.
        """

    def model(self) -> Model:
        """What it knows now, once it has had an example. Later learning leaves that model as it is."""

    def to_data(self) -> dict[str, Any]:
        """Its whole state as JSON can hold it: restored, it goes on as if it had never stopped."""

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self: ...


class Drift(NamedTuple):
    """A change of concept. Rows count the examples learned from, from 1."""

    row: int  # where it probably began
    noticed: int
    context: int | None = None  # the number of the one that holds from there on
    returned: bool = False  # whether that one held before
    dropped: tuple[str, ...] = ()  # rules
    added: tuple[str, ...] = ()

    def changing(self, old: list[str], new: list[str]) -> Self:
        dropped, added = (rule for rule in old if rule not in new), (rule for rule in new if rule not in old)
        return self._replace(dropped=tuple(dropped), added=tuple(added))


@runtime_checkable
class DriftDetecting(Protocol):
    """An online model that notices drift by itself."""

    def take_drifts(self) -> list[Drift]:
        """Those settled since it was last asked."""

    def unsettled(self) -> Drift | None:
        """The one that it is still judging, as it would be reported now. Asking changes nothing."""

    def context_attributes(self) -> list[str]: ...


class IncrementalLearner(Learner, Protocol):
    """The learner of a `Method` that is marked as incremental."""

    def start(self, header: Examples) -> OnlineModel:
        """An online model that knows only the header's names, kinds and values, and none of its rows."""


def header(target: str, columns: Iterable[Series] = ()) -> Examples:
    """What to start from. A column that is left out takes the kind of its first value."""
    return Examples(Table(columns).take(slice(0)), Nominal(target, np.zeros(0, np.int32), ()))


def resume(learner: IncrementalLearner, data: dict[str, Any]) -> OnlineModel:
    """The online model of this method that gave `data`."""
    return type(learner.start(header(""))).from_data(data)


@dataclass(eq=False)
class CodedOnlineModel(Plain):
    """An online model that works on a schema's codes, and so need not mind names and values."""

    schema: Schema

    def learn_one(self, case: Case, label: Value, monitor: Monitor) -> None:
        code = self.schema.admit(case, label)
        self.learn_row(self.schema.encode_one(case), code, monitor)

    def beliefs_one(self, case: Case) -> dict[Value, float]:
        if not self.schema.classes:
            return {}
        return dict(zip(self.schema.classes, self.row_beliefs(self.schema.encode_one(case)).tolist()))

    def learn_all(self, examples: Examples, monitor: Monitor) -> None:
        """Learn, in their order, the examples that were this online model's header."""
        examples = evenly_weighted(examples)
        cells = self.schema.encode(examples.inputs)
        for row in in_turn(len(examples), monitor):
            self.learn_row(cells[row], int(examples.target.codes[row]), monitor)

    @abstractmethod
    def learn_row(self, row: Floats, label: int, monitor: Monitor) -> None: ...

    @abstractmethod
    def row_beliefs(self, row: Floats) -> Floats: ...


def in_turn(count: int, monitor: Monitor, activity: str = "Learning") -> Iterator[int]:
    """The numbers of `count` steps, with progress shown. After the first, they end when told to stop."""
    for step in range(count):
        if step % (count // 200 + 1) == 0:
            monitor.progress(activity, step, count)
        yield step
        if monitor.should_stop():
            return
