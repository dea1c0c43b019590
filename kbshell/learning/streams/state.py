"""An online model in a stream: tested on each example before it learns it, and saved whole."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any, Self, cast

import numpy as np

from kbshell.data.envelope import Envelope
from kbshell.data.sheet import find_header
from kbshell.data.table import Nominal, Table
from kbshell.errors import KbshellError, listing, option
from kbshell.files import PathLike
from kbshell.learning.calibration import Calibration, next_sharpness
from kbshell.learning.incremental import (
    Drift,
    DriftDetecting,
    IncrementalLearner,
    OnlineModel,
    header,
    resume,
)
from kbshell.learning.kex.antecedents import subject_of
from kbshell.learning.learner import Examples, Model
from kbshell.learning.parts.encoding import Schema
from kbshell.learning.parts.plain import Plain
from kbshell.learning.parts.selectors import neutral_rule
from kbshell.learning.registry import make_learner, methods
from kbshell.learning.settings import configured
from kbshell.learning.streams.adaptive import AdaptiveRules
from kbshell.learning.streams.alarm import MEMORY, Alarm
from kbshell.learning.streams.bookmarks import Bookmark, Row
from kbshell.learning.streams.reading import RememberedOptions
from kbshell.learning.streams.trends import Trend
from kbshell.model import TRUE, Ask, Exclude, Theory, Value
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
    sharpness: float = 1.0  # of the saved rules
    excluded: list[str] = field(default_factory=list)  # columns that were ignored once, and so stay ignored
    reading: RememberedOptions = field(default_factory=RememberedOptions)

    def remember(self, case: Row, label: Value) -> None:
        if len(self.cases) < REMEMBERED:
            self.cases.append(case)
            self.case_labels.append(label)
        else:
            self.cases[self.rows % REMEMBERED], self.case_labels[self.rows % REMEMBERED] = case, label


class StreamState:
    def __init__(self, method: str, learner: Any, online: OnlineModel, record: StreamRecord) -> None:
        self.method, self.learner, self.online, self.record = method, learner, online, record
        self.detecting = online if isinstance(online, DriftDetecting) else None
        self.adaptive = online if isinstance(online, AdaptiveRules) else None
        # The state before the last row, if that row may have been cut short as its file was being written.
        self.before_last: dict[str, Any] | None = None

    @classmethod
    def begin(cls, method: str, target: str, settings: dict[str, object], seed: int) -> Self:
        learner = configured(method, settings, seed)
        if not methods()[method].incremental:
            able = listing((name for name, each in methods().items() if each.incremental), most=30)
            raise KbshellError(f"`{method}` cannot learn row by row. These can: {able}.")
        return cls(method, learner, cast(IncrementalLearner, learner).start(header(target)), StreamRecord())

    @property
    def trends(self) -> list[Trend]:
        return self.adaptive.trends if self.adaptive else []

    def constrain(self, trends: Sequence[Trend], excluded: Sequence[str]) -> None:
        """Keep to more trends and exclusions from now on. What was learned against them is taken back."""
        record, schema = self.record, self.online.schema
        trends = [
            each for at, each in enumerate(trends) if not any(map(each.repeats, (*self.trends, *trends[:at])))
        ]
        excluded = [each for each in dict.fromkeys(excluded) if each not in record.excluded]
        places = [at for at, each in enumerate(schema.attributes) if _is_among(each.name, (*excluded,))]
        if self.adaptive and (trends or places):
            self.adaptive.constrain(trends, places)
        elif trends:
            raise KbshellError(f"`{self.method}` cannot keep an effect monotone. Only `adaptive` can.")
        record.excluded += excluded
        if places:
            record.cases = [*map(self.permitted, record.cases)]

    def permitted(self, case: Row) -> Row:
        """The case without its excluded columns."""
        if not (excluded := (*self.record.excluded,)):
            return case
        return {name: cell for name, cell in case.items() if not _is_among(name, excluded)}

    def step(self, case: Row, label: Value, beliefs: dict[Value, float], monitor: Monitor) -> list[Drift]:
        """Score the beliefs, learn the example, and give the drifts that this settles."""
        record, schema, right = self.record, self.online.schema, likeliest(beliefs) == label
        if not right and len(schema.classes) >= MOST_CLASSES and label not in schema.classes:
            raise KbshellError(
                f"The target `{schema.target}` has over {MOST_CLASSES} different values, too many to be "
                f"classes. Name another column with {option('target')}."
            )
        self.before_last = None
        self.online.learn_one(case, label, monitor)
        if not self.adaptive:  # which remembers rows and calibrates by itself
            tempered = [belief**record.sharpness for belief in beliefs.values()] or [1]
            excess = max(tempered) / (sum(tempered) or 1) - right
            record.sharpness = next_sharpness(record.sharpness, excess, record.rows)
            record.remember(case, label)
        record.rows += 1
        record.right += right
        record.recent += (right - record.recent) / min(record.rows, MEMORY)
        drifts = self.detecting.take_drifts() if self.detecting else self._noticed(not right)
        if drifts:
            record.drifts = [*record.drifts, *drifts][-MOST_DRIFTS:]
        return drifts

    def model(self) -> Model:
        """Rules come calibrated, allow for missing answers, and say what they exclude."""
        model, excluded = self.online.model(), (*self.record.excluded,)
        if not isinstance(model, Theory):
            return model
        model = _without_readers(model, excluded, self.online.schema)
        if len(latest := self._latest_examples()):
            model = Calibration(self.record.sharpness, self.record.recent).applied(model, latest)
        return model.extended([Exclude(excluded)]) if excluded else model

    def _latest_examples(self) -> Examples:
        record, schema = self.record, self.online.schema
        if self.adaptive:
            cells, labels = (context := self.adaptive.remembered()).cells, context.labels
        else:
            cells = np.array([*map(schema.cells_of, record.cases)])
            labels = np.array([*map(schema.classes.index, record.case_labels)], int)
        inputs = Table((each.column(own) for each, own in zip(schema.attributes, cells.T)), len(labels))
        return Examples(inputs, Nominal(schema.target, labels, tuple(schema.classes)))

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


def likeliest(beliefs: dict[Value, float]) -> Value | None:
    return max(beliefs, key=beliefs.__getitem__) if beliefs else None


def _without_readers(theory: Theory, excluded: tuple[str, ...], schema: Schema) -> Theory:
    """Without the rules and questions that a method learned about columns before they were excluded."""
    questions = [each for each in theory.all(Ask) if _is_among(each.name, excluded)]
    names = {each.name for each in questions}
    rules = [rule for rule in theory.rules if names & subject_of(rule.premise or TRUE)]
    theory = theory.replaced({each.id: [] for each in (*questions, *rules)})
    return theory if theory.rules else theory.extended([neutral_rule(schema)])


@lru_cache(4096)
def _is_among(header: str, names: tuple[str, ...]) -> bool:
    return any(find_header(name, [header]) for name in names)
