"""What a person or a program sees of a running stream, and the files that it keeps up to date."""

import json
import sys
import time
from collections.abc import Sequence

from kbshell.base import KnowledgeBase
from kbshell.errors import counted, listing
from kbshell.language import format_statement
from kbshell.language.stamps import stamped
from kbshell.learning.incremental import Drift
from kbshell.learning.saving import model_text
from kbshell.learning.streams.outlines import drawing_of
from kbshell.learning.streams.streaming import Stream, StreamListener
from kbshell.model import Comment, Value
from kbshell.shell.outputs import Output
from kbshell.shell.screen import Styled, first_lines
from kbshell.shell.session import Session

SHOWN = 8  # rules of one list
REFRESH = 1.0  # seconds between two writings of the files, at the least
WORK_PER_WRITING = 20


class Reporter(StreamListener):
    def __init__(
        self,
        session: Session,
        stream: Stream,
        output: Output,
        save: Output,
        predict: bool,
        as_json: bool,
    ) -> None:
        self.session, self.stream, self.output, self.save = session, stream, output, save
        self.predict, self.as_json = predict, as_json
        self.say = session.screen.note if predict or as_json or output.is_standard else session.screen.say
        self._written, self._due = stream.rows, time.monotonic() + REFRESH
        self._told = 0  # the row of the last drift that was shown

    def predicted(self, row: int, guess: Value | None, belief: float | None) -> None:
        if self.predict:
            line = {"row": row, "prediction": guess, "belief": belief and round(belief, 4)}
            sys.stdout.write(json.dumps(line, default=str) + "\n")

    def drifted(self, drift: Drift) -> None:
        self._told = drift.row
        if self.as_json:
            return
        news = f"context {drift.context} " + ("is back" if drift.returned else "begins")
        self.say(
            Styled(f"Drift at row {drift.row:,}", "warning"),
            f", noticed at {drift.noticed:,}: {news if drift.context else 'mistakes are piling up'}.",
        )
        self._list(drift.dropped, "  - ", "bad")
        self._list(drift.added, "  + ", "good")
        sys.stdout.flush()

    def paused(self) -> None:
        sys.stdout.flush()
        if self.stream.rows == self._written or (began := time.monotonic()) < self._due:
            return
        if self.save:
            self.save.write(self.stream.to_text())
        if self.output:
            model = self.stream.model
            self.output.write(stamped(str(model)) if isinstance(model, KnowledgeBase) else model_text(model))
        self._written = self.stream.rows
        self._due = began + max(REFRESH, WORK_PER_WRITING * (time.monotonic() - began))

    def conclude(self) -> None:
        stream = self.stream
        model = stream.model if stream.rows else None
        base = model if isinstance(model, KnowledgeBase) else None
        if isinstance(model, KnowledgeBase):
            self.session.deliver(model, self.output, show=False)
        elif model and self.output:
            self.output.write(model_text(model))
        elif model and self.output.is_standard:
            self.session.screen.document(model_text(model))
        if self.as_json:
            self._figures(base)
        elif model:
            if (drift := stream.unsettled_drift) and drift.row != self._told:
                self.drifted(drift)
            self._show(model)

    def _figures(self, base: KnowledgeBase | None) -> None:
        names = "accuracy", "recent_accuracy", "rows", "drifts", "context_attributes", "method", "target"
        size = dict(zip(("rules", "conditions"), base.size if base else (None, None)))
        self.session.screen.json({name: getattr(self.stream, name) for name in names} | size)

    def _show(self, model: object) -> None:
        stream = self.stream
        if self._told:
            self.say()
        if isinstance(model, KnowledgeBase):
            for comment in model.theory.all(Comment):  # which may draw a tree
                self.say(Styled(comment.text, "dim"))
            self._list([*map(format_statement, model.theory.rules)])
        elif drawing := drawing_of(model):
            self.say(drawing)
        self.say(
            Styled(f"Accuracy {stream.accuracy:.1%}", "heading"),
            f" over {counted(stream.rows, 'row')}, each predicted before it was learned;",
            f" lately {stream.recent_accuracy:.1%}. {counted(len(stream.drifts), 'drift')}.",
            f" Wrote {self.output}." if self.output else "",
        )
        if names := stream.context_attributes:
            self.say(f"Acting as context: {listing(names)}.")

    def _list(self, rules: Sequence[str], sign: str = "", style: str = "") -> None:
        for text, own_style in first_lines(rules, SHOWN):
            self.say(Styled(f"{sign}{text}", own_style or style))
