"""An online model in a stream: tested on each example before it learns it, and saved whole."""

import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self, cast

import numpy as np

from kbshell.data.envelope import Envelope
from kbshell.data.table import Nominal, Table
from kbshell.errors import KbshellError, listing, option
from kbshell.files import PathLike
from kbshell.learning.calibration import calibrated, next_sharpness
from kbshell.learning.core.unknowns import Calibration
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
from kbshell.learning.parts.bits import with_yes_no_questions
from kbshell.learning.parts.encoding import Schema, SchemaColumn
from kbshell.learning.parts.plain import Plain
from kbshell.learning.parts.selectors import neutral_rule
from kbshell.learning.registry import make_learner, methods
from kbshell.learning.settings import configured
from kbshell.learning.streams.adaptive import AdaptiveRules
from kbshell.learning.streams.alarm import MEMORY, Alarm
from kbshell.learning.streams.bookmarks import Bookmark, Row
from kbshell.learning.streams.reading import RememberedOptions
from kbshell.learning.streams.screen import LOOKS, ColumnScreen, is_among
from kbshell.learning.streams.trends import Trend
from kbshell.model import TRUE, Ask, Exclude, Theory, Value
from kbshell.progress import Monitor

ENVELOPE = Envelope("stream", 2, zlib.crc32)  # version 1 lacks only fields that have defaults
MOST_DRIFTS = 1000  # the latest are kept
MOST_CLASSES = 100
REMEMBERED = LOOKS[-1]  # examples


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
    # `adaptive` has a window for that, and holds these only until its columns have been judged.
    cases: list[dict[str, Value | None]] = field(default_factory=list)
    case_labels: list[Value] = field(default_factory=list)
    sharpness: float = 1.0  # of the saved rules
    excluded: list[str] = field(default_factory=list)  # columns that were ignored once, and so stay ignored
    reading: RememberedOptions = field(default_factory=RememberedOptions)
    screen: ColumnScreen = field(default_factory=ColumnScreen)

    def remember(self, case: Row, label: Value) -> None:
        if len(self.cases) < REMEMBERED:
            self.cases.append(case)
            self.case_labels.append(label)
        else:
            self.cases[self.rows % REMEMBERED], self.case_labels[self.rows % REMEMBERED] = case, label


class StreamState:
    def __init__(self, method: str, learner: Any, online: OnlineModel, record: StreamRecord) -> None:
        self.method, self.learner, self.record = method, learner, record
        self._adopt(online)
        # The state before the last row, if that row may have been cut short as its file was being written.
        self.before_last: dict[str, Any] | None = None

    def _adopt(self, online: OnlineModel) -> None:
        self.online = online
        self.detecting = online if isinstance(online, DriftDetecting) else None
        self.adaptive = online if isinstance(online, AdaptiveRules) else None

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

    @property
    def columns(self) -> list[SchemaColumn]:
        """Those of its sources that it reads."""
        attributes, calendar = self.online.schema.attributes, self.record.screen.calendar
        if not calendar.parts:
            return attributes
        dates = [SchemaColumn(name, None, is_date=True) for name in calendar.dates]
        return [each for each in attributes if each.name not in calendar.parts] + dates

    def constrain(self, trends: Sequence[Trend], excluded: Sequence[str], kept: Sequence[str] = ()) -> None:
        """Keep to more trends and exclusions from now on. What was learned against them is taken back."""
        record, schema = self.record, self.online.schema
        trends = [
            each for at, each in enumerate(trends) if not any(map(each.repeats, (*self.trends, *trends[:at])))
        ]
        excluded = [each for each in dict.fromkeys(excluded) if each not in record.excluded]
        if trends and not self.adaptive:
            raise KbshellError(f"`{self.method}` cannot keep an effect monotone. Only `adaptive` can.")
        gone = (*excluded, *record.screen.release([*kept, *(each.name for each in trends)], excluded))
        places = [at for at, each in enumerate(schema.attributes) if is_among(each.name, gone)]
        if self.adaptive and (trends or places):
            self.adaptive.constrain(trends, places)
        record.excluded += excluded
        if excluded:
            record.cases = [*map(self.permitted, record.cases)]

    def permitted(self, case: Row) -> Row:
        """The case without its excluded columns."""
        if not (excluded := (*self.record.excluded,)):
            return case
        return {name: cell for name, cell in case.items() if not is_among(name, excluded)}

    def beliefs(self, case: Row) -> dict[Value, float]:
        return self.online.beliefs_one(self.record.screen.shown(case))

    def step(self, case: Row, label: Value, beliefs: dict[Value, float], monitor: Monitor) -> list[Drift]:
        """Score the beliefs, learn the example, and give the drifts that this settles."""
        record, schema, right = self.record, self.online.schema, likeliest(beliefs) == label
        if not right and len(schema.classes) >= MOST_CLASSES and label not in schema.classes:
            raise KbshellError(
                f"The target `{schema.target}` has over {MOST_CLASSES} different values, too many to be "
                f"classes. Name another column with {option('target')}."
            )
        self.before_last = None
        record.screen.admit(case, schema)
        self.online.learn_one(record.screen.shown(case), label, monitor)
        if not self.adaptive:  # which remembers rows and calibrates by itself
            tempered = [belief**record.sharpness for belief in beliefs.values()] or [1]
            excess = max(tempered) / (sum(tempered) or 1) - right
            record.sharpness = next_sharpness(record.sharpness, excess, record.rows)
        if not self.adaptive or record.rows == len(record.cases) < REMEMBERED:
            record.remember(case, label)
        record.rows += 1
        record.right += right
        record.recent += (right - record.recent) / min(record.rows, MEMORY)
        drifts = self.detecting.take_drifts() if self.detecting else self._noticed(not right)
        if drifts:
            record.drifts = [*record.drifts, *drifts][-MOST_DRIFTS:]
        if record.rows in LOOKS and record.rows == len(record.cases):
            self._judge_columns()
        return drifts

    def _judge_columns(self) -> None:
        """If other columns now look like identifiers, the method starts again from the first row."""
        record, schema, trends = self.record, self.online.schema, self.trends
        if record.screen.look(record.cases, schema.categorical):
            self._adopt(self.learner.start(header(schema.target)))
            self.online.schema.categorical = schema.categorical
            self.constrain(trends, ())
            for case, label in zip(record.cases, record.case_labels):
                self.online.learn_one(record.screen.shown(case), label, Monitor())
            if self.detecting:
                self.detecting.take_drifts()  # those of these rows have been reported
        if self.adaptive and record.rows == REMEMBERED:
            record.cases, record.case_labels = [], []

    def model(self) -> Model:
        """Rules come calibrated, allow for missing answers, and say what they exclude."""
        model, excluded, screen = self.online.model(), (*self.record.excluded,), self.record.screen
        if not isinstance(model, Theory):
            return screen.calendar.restored(model)
        model = _without_readers(model, (*excluded, *screen.retired), self.online.schema)
        if len(latest := self._latest_examples()):
            model = calibrated(model, latest, Calibration(self.record.sharpness))
        model = with_yes_no_questions(model, screen.bits)
        return screen.calendar.restored(model.extended([Exclude(excluded)]) if excluded else model)

    def _latest_examples(self) -> Examples:
        record, schema = self.record, self.online.schema
        if self.adaptive:
            cells, labels = (context := self.adaptive.trusted().remembered()).cells, context.labels
        else:
            cells = np.array([*map(schema.cells_of, map(record.screen.shown, record.cases))])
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
    questions = [each for each in theory.all(Ask) if is_among(each.name, excluded)]
    names = {each.name for each in questions}
    rules = [rule for rule in theory.rules if names & subject_of(rule.premise or TRUE)]
    theory = theory.replaced({each.id: [] for each in (*questions, *rules)})
    return theory if theory.rules else theory.extended([neutral_rule(schema)])
