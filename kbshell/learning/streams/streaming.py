"""`stream`: learning row by row, with a prediction before each row is learned."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace
from datetime import date, datetime
from functools import lru_cache
from itertools import chain, islice, pairwise, repeat
from typing import Any, Self, Unpack

import numpy as np

from kbshell.base import KnowledgeBase, load
from kbshell.data.options import AS_FOUND, ReadKeywords, ReadOptions, Source
from kbshell.data.sheet import find_header, spelt_as
from kbshell.errors import KbshellError, counted, did_you_mean, listing, option
from kbshell.files import PathLike, read_text, update_text
from kbshell.learning.incremental import Drift
from kbshell.learning.learner import Predictor
from kbshell.learning.parts.encoding import Schema
from kbshell.learning.screening import note_calendar_dates, note_calendar_numbers, note_identifiers
from kbshell.learning.streams import DEFAULT_STREAM_METHOD
from kbshell.learning.streams.bookmarks import Bookmark, Row, recognised
from kbshell.learning.streams.feeding import Feed, name_of, respelt, rows_of
from kbshell.learning.streams.reading import RememberedOptions
from kbshell.learning.streams.state import StreamState, likeliest
from kbshell.learning.streams.trends import Trend, promises_of
from kbshell.model import Column, Theory, Value, as_value
from kbshell.progress import Monitor, Warner

MOST_BOOKMARKS = 100  # sources that a stream knows again


class StreamListener:
    """Hears what happens while a stream follows a source."""

    def predicted(self, row: int, guess: Value | None, belief: float | None) -> None:
        """Before that row of the source is learned."""

    def drifted(self, drift: Drift) -> None:
        """Once a drift is settled."""

    def paused(self) -> None:
        """Between the parts of a source, and while a pipe is silent: a moment to look at the stream."""


class _Uninterrupted(Monitor):
    """Never stops an online model within an example, so that stopping leaves no mark on what it learns."""

    def __init__(self, whole: Monitor) -> None:
        super().__init__()
        self.whole, self.tracing = whole, whole.tracing

    def trace(self, step: str) -> None:
        self.whole.trace(step)


class Stream:
    """An incremental method at work. Further keywords are the method's settings.

    >>> model = kbshell.Stream(target="late")
    >>> for weight in [30, 5, 25, 8] * 10:
    ...     model.learn_one({"weight": weight}, weight > 20)
    >>> model.predict_one({"weight": 28})
    True
    """

    def __init__(
        self, method: str = DEFAULT_STREAM_METHOD, target: str | None = None, seed: int = 0, **settings: Any
    ) -> None:
        self._take(StreamState.begin(method, target or "", settings, seed))
        self._stored: dict[str, str] = {}  # the file that holds the state, with its text

    def _take(self, state: StreamState) -> None:
        self._state, self._record, self._silent = state, state.record, Monitor()
        self._asked: tuple[dict[Any, Any], Row, dict[Value, float]] | None = None

    @property
    def _schema(self) -> Schema:
        return self._state.online.schema

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """A stream that goes on exactly as the saved one would have."""
        loaded = cls.__new__(cls)
        loaded._take(StreamState.from_text(text := read_text(path), path))
        loaded._stored = {os.path.realpath(path): text}
        return loaded

    def save(self, path: PathLike) -> None:
        """Write the whole state, unless another program has changed the file since it was loaded or saved."""
        update_text(path, text := self.to_text(), self._stored.get(place := os.path.realpath(path)))
        self._stored = {place: text}

    def to_text(self) -> str:
        """What `save` writes."""
        return self._state.to_text()

    def __repr__(self) -> str:
        return f"<Stream of {self.method} after {counted(self.rows, 'row')}>"

    @property
    def method(self) -> str:
        return self._state.method

    @property
    def settings(self) -> dict[str, Any]:
        return asdict(self._state.learner)

    @property
    def target(self) -> str:
        return self._schema.target

    @property
    def rows(self) -> int:
        """How many examples it has learned."""
        return self._record.rows

    @property
    def accuracy(self) -> float:
        """Of the predictions that it made before it learned each example."""
        return self._record.right / self.rows if self.rows else math.nan

    @property
    def recent_accuracy(self) -> float:
        return self._record.recent if self.rows else math.nan

    @property
    def drifts(self) -> list[Drift]:
        """The changes of concept so far. The last may yet prove false."""
        return [*self._record.drifts, *filter(None, [self.unsettled_drift])]

    @property
    def unsettled_drift(self) -> Drift | None:
        return self._state.detecting.unsettled() if self._state.detecting else None

    @property
    def context_attributes(self) -> list[str]:
        return self._state.detecting.context_attributes() if self._state.detecting else []

    @property
    def model(self) -> KnowledgeBase | Predictor:
        """What it knows now. Later learning does not change it."""
        if not self.rows:
            raise KbshellError("The stream has had no row with a class yet, so it has no model.")
        model = self._state.model()
        return KnowledgeBase(model) if isinstance(model, Theory) else model

    @property
    def kb(self) -> KnowledgeBase:
        if not isinstance(model := self.model, KnowledgeBase):
            raise KbshellError(f"`{self.method}` has made no rules. Its predictor is `.model`.")
        return model

    def obey(
        self,
        base: KnowledgeBase | PathLike | None = None,
        *,
        ignore: Sequence[str] = (),
        keep: Sequence[str] = (),
        increasing: Sequence[str] = (),
        decreasing: Sequence[str] = (),
        toward: Any = None,
    ) -> Self:
        """From now on, keep to a base's `exclude`, `increasing` and `decreasing`, and to those given here.

        `toward` is the class whose belief is to be monotone. With a base, its goal is the default target.
        The columns to `keep` are used as they are, even if they number the rows or are dates.

        >>> model = kbshell.Stream(target="late").obey(increasing=["weight"], toward=True)
        >>> for weight in [30, 5, 25, 8] * 10:
        ...     model.learn_one({"weight": weight}, weight > 20)
        >>> "increasing weight toward late = true." in str(model.kb)
        True
        """
        ignore, keep, increasing, decreasing = (
            [each] if isinstance(each, str) else [*each] for each in (ignore, keep, increasing, decreasing)
        )
        if (value := _value(toward)) is None and (increasing or decreasing):
            raise KbshellError(f"Say with {option('toward', 'CLASS')} which belief is to be monotone.")
        ways = {True: increasing, False: decreasing}
        trends = [Trend(name, way, value) for way in ways for name in ways[way] if value is not None]
        target = self.target
        if base is not None:
            theory = (base if isinstance(base, KnowledgeBase) else load(base)).theory
            headers = {each.name: each.header for each in theory.all(Column)}
            target = target or next((headers.get(goal, goal) for goal in theory.goals), "")
            promised, excluded = promises_of(theory, target)
            trends, ignore = [*promised, *trends], [*excluded, *ignore]
        self._state.constrain(trends, ignore, keep)
        self._schema.target, self._asked = target, None
        return self

    def predict_proba_one(self, x: Mapping[Any, Any]) -> dict[Any, float]:
        labels = self._record.labels
        return {labels.get(label, label): belief for label, belief in self._consider(x)[1].items()}

    def predict_one(self, x: Mapping[Any, Any]) -> Any:
        """The likeliest class, or None before the first example."""
        guess = likeliest(self._consider(x)[1])
        return None if guess is None else self._record.labels.get(guess, guess)

    def learn_one(self, x: Mapping[Any, Any], y: Any) -> None:
        """Learn one case, a dict by column. With no class there is nothing to learn."""
        case, beliefs = self._consider(x)
        if (label := _value(y)) is None:
            return
        label = spelt_as(label, self._schema.classes) if self._respells else label
        self._schema.target = self._schema.target or ("class" if "class" not in case else "class_")
        self._asked = None
        self._state.step(case, label, beliefs, self._silent)
        if label not in self._record.labels:
            y = y.item() if isinstance(y, np.generic) else y
            is_own = isinstance(y, (str, int, float)) and _value(y) == label
            self._record.labels[label] = y if is_own else label

    @property
    def _respells(self) -> bool:
        """Whether it has read a table, whose spellings then hold for cases from Python too."""
        return self._record.bookmark.rows > 0 and not self._record.reading.keep_case

    def _consider(self, x: Mapping[Any, Any]) -> tuple[Row, dict[Value, float]]:
        """A case in clean form, with its beliefs. It is mostly asked about and then learned."""
        try:
            if self._asked and type(x) is dict and self._asked[0] == x:
                return self._asked[1:]
        except (TypeError, ValueError):  # pandas' NA and arrays refuse to be compared
            pass
        given = dict(x)
        case = {
            str(name): cell
            if (type(cell) is float and cell - cell == 0) or type(cell) is int
            else self._cell(str(name), cell)
            for name, cell in given.items()
        }
        case = self._state.permitted(respelt(case, self._state) if self._respells else case)
        case.pop(self._schema.target, None)
        beliefs = self._state.beliefs(case)
        self._asked = given, case, beliefs
        return case, beliefs

    def _cell(self, name: str, raw: Any) -> Value | None:
        value = _value(raw)
        if isinstance(value, str):
            for attribute in self._state.columns:
                if attribute.codes is None and attribute.name == name:
                    if attribute.is_date:
                        with suppress(ValueError):
                            return date.fromisoformat(value)
                    kind = "dates" if attribute.is_date else "numbers"
                    raise KbshellError(f"`{name}` has held {kind} so far, and `{raw}` is none.")
        return value

    def partial_fit(self, X: Source, y: Any, classes: Any = None) -> Self:
        """Learn the rows of a frame or a matrix in order. Classes need not be named beforehand."""
        rows, labels = [*self._rows(X)], np.asarray(y, object).ravel().tolist()
        if len(rows) != len(labels):
            raise KbshellError(f"There are {counted(len(rows), 'row')} but {counted(len(labels), 'label')}.")
        self._schema.target = self._schema.target or str(getattr(y, "name", None) or "")
        for row, label in zip(rows, labels):
            self.learn_one(row, label)
        return self

    def predict(self, X: Source) -> Any:
        """An array of the likeliest class of each row."""
        return np.array([*map(self.predict_one, self._rows(X))])

    def _rows(self, X: Source) -> Iterator[Row]:
        if isinstance(X, list) and X and not isinstance(X[0], Mapping):
            X = {f"column_{place}": list(cells) for place, cells in enumerate(zip(*X))}
        elif isinstance(X, np.ndarray) and X.ndim == 2:
            return self._rows(X.tolist())
        return chain.from_iterable(map(rows_of, Feed(X, self._state, AS_FOUND, Warner()).parts()))

    def follow(
        self,
        data: Source,
        options: ReadOptions = AS_FOUND,
        *,
        skip: int | None = None,
        monitor: Monitor | None = None,
        listener: StreamListener | None = None,
    ) -> Self:
        """Predict and learn each row of a source as it arrives. A row with no class is only predicted.

        Unless `skip` says how many rows to pass over, those that this stream has read before are.
        """
        if skip is not None and skip < 0:
            raise KbshellError(f"{option('skip')} takes 0 or more rows, not {skip}.")
        monitor, listener = monitor or Warner(), listener or StreamListener()
        source = name_of(data)
        options = self._record.reading.completing(options, source)
        ignore = options.ignore
        if skip is None:
            options = replace(options, ignore=[each for each in options.ignore if not self._has_read(each)])
            if self._state.before_last:
                self._reconsider_last_row(data, options)
        self.obey(ignore=[*ignore])
        feed = Feed(data, self._state, options, monitor, labelled=True)
        rows, marks = self._arriving(feed, monitor, listener), self._bookmarks
        before, rows = recognised(rows, feed.name, marks if skip is None else [])
        known = before.rows if before else self._place_in(feed) if skip is None else 0
        mark = Bookmark(feed.name, columns=before.columns if before else [])
        for row in islice(rows, skip or known):
            mark.advance(row)
        if known and not monitor.should_stop():
            if before:
                mark.check_same_as(before)
            monitor.note(f"Going on after the {counted(known, 'row')} of this file that were read before.")
        earlier = [each for each in marks if each.rows and each is not before][:MOST_BOOKMARKS]
        steady, reading = _Uninterrupted(monitor), RememberedOptions.of(options, source)
        for row, is_last in _with_last(rows) if feed.is_file else zip(rows, repeat(False)):
            state = self._state.state() if is_last and feed.may_end_in_mid_row() else None
            mark.advance(row)
            self._record.bookmark, self._record.earlier, self._record.reading = mark, earlier, reading
            self._test_then_train(row.copy(), mark.rows, steady, listener)
            self._state.before_last = state
            if not feed.is_pipe and monitor.should_stop():  # what a pipe gave cannot be read again
                break
        for trend in self._state.trends:
            if self.rows and trend.favoured(self._schema) is None:
                classes = f"The classes so far are {listing(self._schema.classes)}."
                monitor.note(f"No row has had the class `{trend.toward}`, to be monotone toward. {classes}")
        note_identifiers(self._record.screen.identifiers, monitor)
        note_calendar_numbers(self._record.screen.numbered_dates, monitor)
        note_calendar_dates(self._record.screen.calendar.dates, monitor)
        return self

    @property
    def _bookmarks(self) -> list[Bookmark]:
        return [self._record.bookmark, *self._record.earlier]

    def _has_read(self, column: str) -> bool:
        """Such a column is read even once it is ignored, since its source is known again by it."""
        return any(find_header(column, mark.columns) for mark in self._bookmarks)

    def _place_in(self, feed: Feed) -> int:
        """How many rows were read before, of a file whose first rows have since been cut or corrected."""
        mark = next((each for each in self._bookmarks if feed.is_file and each.source == feed.name), None)
        again = Feed(feed.source, self._state, feed.options, Monitor(), labelled=True)
        return mark.place_in(chain.from_iterable(map(rows_of, again.parts()))) if mark else 0

    def _arriving(self, feed: Feed, monitor: Monitor, listener: StreamListener) -> Iterator[Row]:
        count = 0
        for part in feed.parts(listener.paused):
            for trend in () if count else self._state.trends:
                inputs = [name for name in part.columns if name != self.target]
                if not find_header(trend.name, inputs) and not trend.column(self._schema):
                    hint = did_you_mean(trend.name, inputs)
                    raise KbshellError(f"There is no input `{trend.name}` to be monotone. {hint}".strip())
            yield from rows_of(part)
            count += len(part)
            monitor.progress(f"{counted(self.rows, 'row')}, lately {self._record.recent:.1%} right", count)
            listener.paused()

    def _reconsider_last_row(self, data: Source, options: ReadOptions) -> None:
        """If the last row was cut short and this file now has all of it, go back to before that row."""
        earlier, mark = self._state.at(self._state.before_last or {}), self._record.bookmark
        feed = Feed(data, earlier, options, Monitor(), labelled=True)
        if feed.is_file:
            every_row = chain.from_iterable(map(rows_of, feed.parts()))
            found, rows = recognised(every_row, feed.name, [earlier.record.bookmark])
            if found and any(
                mark.checksum(row) != mark.last_checksum for row in islice(rows, mark.rows - 1, mark.rows)
            ):
                promises = self._state.trends, self._record.excluded, self._record.screen.kept
                self._take(earlier)
                self._state.constrain(*promises)

    def _test_then_train(self, case: Row, number: int, monitor: Monitor, listener: StreamListener) -> None:
        label, self._asked = case.pop(self._schema.target, None), None
        case = self._state.permitted(case)
        beliefs = self._state.beliefs(case)
        guess = likeliest(beliefs)
        listener.predicted(number, guess, None if guess is None else beliefs[guess])
        if label is not None:
            for drift in self._state.step(case, label, beliefs, monitor):
                listener.drifted(drift)


def stream(
    data: Source,
    target: str | None = None,
    *,
    method: str = DEFAULT_STREAM_METHOD,
    obey: KnowledgeBase | PathLike | None = None,
    keep: Sequence[str] = (),
    increasing: Sequence[str] = (),
    decreasing: Sequence[str] = (),
    toward: Any = None,
    options: ReadOptions = AS_FOUND,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    monitor: Monitor | None = None,
    **keywords: Unpack[ReadKeywords],
) -> Stream:
    """A new stream that has followed `data`. The method's `settings` may also be given as keywords.

    `obey`, `keep`, `increasing`, `decreasing` and `toward` are as for `Stream.obey`.

    >>> [drift.context for drift in kbshell.stream("orders.csv", target="late").drifts]
    [2, 1]
    """
    more: dict[str, Any] = {**(settings or {}), **keywords}
    reading = {field.name: more.pop(field.name) for field in fields(options) if field.name in more}
    new = Stream(method, target, seed, **more)
    new.obey(obey, keep=keep, increasing=increasing, decreasing=decreasing, toward=toward)
    return new.follow(data, replace(options, **reading), monitor=monitor)


def _with_last(rows: Iterator[Row]) -> Iterator[tuple[Row, bool]]:
    """Each row, with whether it is the last."""
    return ((row, after is None) for row, after in pairwise(chain(rows, [None])) if row is not None)


def _value(raw: Any) -> Value | None:
    """A Python object as the reader of tables would take it."""
    try:
        return _hashable_value(raw)
    except TypeError:
        raise KbshellError(f"A cell must be a number, a date or a text, not {type(raw).__name__}.") from None


@lru_cache(4096, typed=True)
def _hashable_value(raw: Any) -> Value | None:
    raw = raw.astype("datetime64[D]") if isinstance(raw, np.datetime64) else raw
    raw = raw.item() if isinstance(raw, np.generic) else raw
    if raw is None or str(raw).strip() in ("", "<NA>", "NaT"):
        return None
    if isinstance(raw, bool):
        return str(raw).lower()
    if isinstance(raw, (int, float)):
        return as_value(raw) if math.isfinite(raw) else None
    if isinstance(raw, date):
        return raw.date() if isinstance(raw, datetime) else raw
    return as_value(str(raw).strip())
