"""Fits measures, weights and the level of `nothing similar` to a file's cases, and keeps them in the file."""

import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import isqrt
from typing import Any

import numpy as np

from kbshell.cases.embedding import STORED, ModelIdentity, TextModel
from kbshell.cases.fitting import ENOUGH, fit, is_text
from kbshell.cases.knowledge import Knowledge, statements_in
from kbshell.cases.meanings import learned_projection
from kbshell.cases.measures import Text, TextSettings
from kbshell.cases.novelty import LEAST, MOST, REFUSALS, calibrated
from kbshell.cases.reasoner import Reasoner, declared_in
from kbshell.cases.retrieval import EVERY
from kbshell.data.casefile import CaseFile
from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Floats, Ints, Rows
from kbshell.errors import KbshellError
from kbshell.files import PathLike
from kbshell.language import format_statement
from kbshell.model import Similarity, Value
from kbshell.progress import Monitor

DEFAULTS: dict[str, Any] = {
    "rules": "",
    "learn": True,
    "k": 10,
    "policy": "always",
    "labels": [],
    "text_model": None,
    "refusals": None,
    "level": 0,
    "projections": 0,  # their checksum, which tells other processes of new ones
}


class TunedCases:
    """A file's cases with what was fitted to them. Use it inside a transaction of the file."""

    def __init__(self, file: CaseFile) -> None:
        self.file = file
        self._model = lru_cache(maxsize=1)(lambda identity: TextModel(identity, file.vectors))
        self._reasoner: Reasoner | None = None
        self._built_from: object = None

    @property
    def settings(self) -> dict[str, Any]:
        return DEFAULTS | self.file.settings

    @property
    def model(self) -> TextModel | None:
        identity = self.file.settings.get("text_model")
        return self._model(ModelIdentity(*identity)) if identity else None

    @property
    def reasoner(self) -> Reasoner:
        """It is built again after a tuning, an edit or a removal, but not for new cases."""
        settings, columns = self.settings, self.file.columns
        source = settings | {"level": None}, columns[-1]
        if self._reasoner is None or source != self._built_from:
            stored = self.file.projections() if settings["projections"] else {}
            projections = {name: _square(cells) for name, cells in stored.items()}
            text = TextSettings(columns[-1], slice(settings["fitted"]), self.model, projections)
            fitted = settings["rules"], settings["measures"], settings["sharpness"]
            self._reasoner, self._built_from = Reasoner(columns, *fitted, text), source
        by_model = bool(settings["text_model"])
        level = min(max(settings["level"], LEAST[by_model]), MOST[by_model])
        self._reasoner.level = None if settings["refusals"] == 0 else level
        return self._reasoner

    @property
    def has_learned(self) -> bool:
        """Whether the reasoner has learned from the solutions, so that it would flatter its own cases."""
        has_weights = self.settings["learn"] and min(self.settings["fitted"], len(self.file)) >= ENOUGH
        return bool(has_weights or self.reasoner.texts)

    def tune(self, changes: Mapping[str, Any], rules: PathLike | None, monitor: Monitor) -> None:
        """Change settings and fit everything afresh. `rules` names their file in messages."""
        file, before = self.file, self.settings["text_model"]
        file.set(**self.settings | dict(changes))
        statements = statements_in(self.settings["rules"], os.fspath(rules or "<rules>"))
        declared = declared_in(statements, file.columns)
        texts = [each for each in file.columns[:-1] if is_text(each, declared)]
        self._embed(texts, before, monitor)
        fitted, sharpness = self._fit(file.columns, declared, monitor)
        sets = {each.name for each in fitted if each.measure == "set"}
        knowledge = Knowledge(statements, file.columns, sets)
        self._store_projections(texts, monitor)
        file.set(measures=_text_of(fitted), sharpness=sharpness, fitted=len(file))
        file.set(level=self._level(monitor))
        if rules:
            for doubt in dict.fromkeys([*knowledge.checks.doubts(), *knowledge.adaptation.doubts()]):
                monitor.note(doubt)

    def taught_by(self, reasoner: Reasoner, rows: Ints) -> Reasoner:
        """A reasoner on the same cases that has learned from some of them only."""
        columns, rules = [*reasoner.columns.values()], self.settings["rules"]
        declared = declared_in(statements_in(rules, "<rules>"), columns)
        fitted, sharpness = self._fit([column.take(rows) for column in columns], declared, Monitor())
        text = self._teach([each.column for each in reasoner.texts.values()], columns[-1], rows, Monitor())
        return Reasoner(columns, rules, _text_of(fitted), sharpness, text)

    def store_vectors(self, values: Iterable[Value | None], monitor: Monitor) -> None:
        """Have the file hold a vector for each of these texts, if there is a model."""
        if (model := self.model) and (texts := [str(each) for each in values if each is not None]):
            vectors = model.vectors(texts, monitor).astype(STORED)
            self.file.add_vectors(texts, (row.tobytes() for row in vectors))

    def _embed(self, texts: list[GrowingColumn], before: list[str] | None, monitor: Monitor) -> None:
        identity = self.settings["text_model"]
        if (before or [])[-1:] != (identity or [])[-1:]:  # the last part is the digest of the model
            self.file.reset_vectors(keeping=bool(identity))
        if identity and not texts:
            raise KbshellError(
                "A text model needs a column of text. Declare one with `similarity NAME: text.`"
            )
        self.store_vectors((value for each in texts for value in each.values), monitor)

    def _store_projections(self, texts: list[GrowingColumn], monitor: Monitor) -> None:
        learned = self._teach(texts, self.file.columns[-1], EVERY, monitor).projections
        stored = {name: each.astype(STORED).tobytes() for name, each in learned.items()}
        if self.model:
            self.file.set_projections(stored)
        self.file.set(projections=zlib.crc32(b"".join(stored.values())))

    def _fit(
        self, columns: Sequence[GrowingColumn], declared: Mapping[str, Similarity], monitor: Monitor
    ) -> tuple[list[Similarity], float]:
        return fit(columns, declared, self.settings["labels"], self.settings["learn"], self.model, monitor)

    def _teach(
        self, texts: list[GrowingColumn], target: GrowingColumn, rows: Rows, monitor: Monitor
    ) -> TextSettings:
        """What the solutions in some rows show about these columns of text."""
        projections = {}
        for column in texts:
            learned = learned_projection(column, target, rows, self.model, monitor) if self.model else None
            if learned is not None:
                projections[column.name] = learned
        return TextSettings(target, rows, self.model, projections)

    def _level(self, monitor: Monitor) -> float:
        reasoner, refusals = self.reasoner, self.settings["refusals"]
        if (name := reasoner.described_by) is None:
            return 0
        column, target = reasoner.columns[name], reasoner.target

        def measure(rows: Ints) -> Text:
            return Text(column, self._teach([column], target, rows, monitor))

        refusals = REFUSALS[bool(self.model)] if refusals is None else refusals
        return calibrated(measure, column, target, refusals, monitor)


def _square(stored: bytes) -> Floats:
    cells: Floats = np.frombuffer(stored, STORED).astype(np.float32)
    return cells.reshape(isqrt(len(cells)), -1)


def _text_of(statements: Sequence[Similarity]) -> str:
    return "".join(f"{format_statement(each)}\n" for each in statements)
