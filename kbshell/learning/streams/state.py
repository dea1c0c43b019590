"""An online model in a stream: tested on each example before it learns it, and saved whole."""

import zlib
from dataclasses import asdict, dataclass, field
from typing import Any, Self, cast

import numpy as np

from kbshell.data.envelope import Envelope
from kbshell.data.table import Nominal, Table
from kbshell.errors import KbshellError, listing, option
from kbshell.files import PathLike
from kbshell.learning.core.unknowns import neutral_to_unknowns
from kbshell.learning.incremental import (
    Drift,
    DriftDetecting,
    IncrementalLearner,
    OnlineModel,
    header,
    resume,
)
from kbshell.learning.learner import Examples, Model
from kbshell.learning.parts.encoding import Case
from kbshell.learning.parts.plain import Plain
from kbshell.learning.registry import make_learner, methods
from kbshell.learning.settings import configured
from kbshell.learning.streams.alarm import MEMORY, Alarm
from kbshell.learning.streams.bookmarks import Bookmark
from kbshell.learning.streams.reading import RememberedOptions
from kbshell.model import Exclude, Theory, Value
from kbshell.progress import Monitor

ENVELOPE = Envelope("stream", 2, zlib.crc32)  # version 1 lacks only fields that have defaults
MOST_DRIFTS = 1000  # the latest are kept
MOST_CLASSES = 100
REMEMBERED = 500  # examples


@dataclass(eq=False)
class StreamRecord(Plain):
    rows: int = 0
    right: int = 0
    recent: float = 0.0  # the accuracy over about the last thousand rows
    drifts: list[Drift] = field(default_factory=list)
    alarm: Alarm = field(default_factory=lambda: Alarm(MEMORY))  # for an online model that has none
    labels: dict[Value, Value] = field(default_factory=dict)  # each class as Python first gave it
    bookmark: Bookmark = field(default_factory=Bookmark)  # of the latest source
    earlier: list[Bookmark] = field(default_factory=list)  # of the sources before it
    # A ring of the latest examples, from which saved rules learn what to make of missing answers.
    cases: list[dict[str, Value | None]] = field(default_factory=list)
    case_labels: list[Value] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)  # columns that were ignored once, and so stay ignored
    reading: RememberedOptions = field(default_factory=RememberedOptions)

    def remember(self, case: Case, label: Value) -> None:
        place = self.rows % REMEMBERED if len(self.cases) == REMEMBERED else len(self.cases)
        self.cases[place : place + 1], self.case_labels[place : place + 1] = [dict(case)], [label]


class StreamState:
    def __init__(self, method: str, learner: Any, online: OnlineModel, record: StreamRecord) -> None:
        self.method, self.learner, self.online, self.record = method, learner, online, record
        self.detecting = online if isinstance(online, DriftDetecting) else None
        # The state before the last row, if that row may have been cut short as its file was being written.
        self.before_last: dict[str, Any] | None = None

    @classmethod
    def begin(cls, method: str, target: str, settings: dict[str, object], seed: int) -> Self:
        learner = configured(method, settings, seed)
        if not methods()[method].incremental:
            able = listing((name for name, each in methods().items() if each.incremental), most=30)
            raise KbshellError(f"`{method}` cannot learn row by row. These can: {able}.")
        return cls(method, learner, cast(IncrementalLearner, learner).start(header(target)), StreamRecord())

    def step(self, case: Case, label: Value, guess: Value | None, monitor: Monitor) -> list[Drift]:
        """Score the guess, learn the example, and give the drifts that this settles."""
        record, schema, right = self.record, self.online.schema, guess == label
        if not right and len(schema.classes) >= MOST_CLASSES and label not in schema.classes:
            raise KbshellError(
                f"The target `{schema.target}` has over {MOST_CLASSES} different values, too many to be "
                f"classes. Name another column with {option('target')}."
            )
        self.before_last = None
        self.online.learn_one(case, label, monitor)
        record.remember(case, label)
        record.rows += 1
        record.right += right
        record.recent += (right - record.recent) / min(record.rows, MEMORY)
        drifts = self.detecting.take_drifts() if self.detecting else self._noticed(not right)
        if drifts:
            record.drifts = [*record.drifts, *drifts][-MOST_DRIFTS:]
        return drifts

    def model(self) -> Model:
        """What has been learned. Rules are made to allow for missing answers, and say what they exclude."""
        model, record, schema = self.online.model(), self.record, self.online.schema
        if not isinstance(model, Theory):
            return model
        if record.cases:
            cells = np.array([schema.cells_of(case) for case in record.cases]).reshape(len(record.cases), -1)
            inputs = Table((each.column(own) for each, own in zip(schema.attributes, cells.T)), len(cells))
            labels = np.array([*map(schema.classes.index, record.case_labels)])
            model = neutral_to_unknowns(
                model, Examples(inputs, Nominal(schema.target, labels, tuple(schema.classes)))
            )
        return model.extended([Exclude(tuple(record.excluded))]) if record.excluded else model

    def _noticed(self, wrong: bool) -> list[Drift]:
        record = self.record
        if (suspicion := record.alarm.hear(wrong)) is None:
            return []
        record.alarm = Alarm(MEMORY)
        return [Drift(record.rows - suspicion.rows + 1, record.rows)]

    def state(self) -> dict[str, Any]:
        return {"record": self.record.to_data(), "student": self.online.to_data()}

    def at(self, state: dict[str, Any]) -> Self:
        """This stream as it was at an earlier `state()`."""
        return self._restored(self.method, self.learner, state)

    @classmethod
    def _restored(cls, method: str, learner: Any, state: dict[str, Any]) -> Self:
        restored = cls(
            method, learner, resume(learner, state["student"]), StreamRecord.from_data(state["record"])
        )
        restored.before_last = state.get("before_last")
        return restored

    def to_text(self) -> str:
        """Every setting is written, so that other defaults cannot change a saved stream."""
        content = {"method": self.method, "settings": asdict(self.learner), **self.state()}
        if self.before_last:
            content["before_last"] = self.before_last
        return ENVELOPE.text(content)

    @classmethod
    def from_text(cls, text: str, path: PathLike) -> Self:
        data = ENVELOPE.parse(text, path)
        return cls._restored(data["method"], make_learner(data["method"], **data["settings"]), data)
