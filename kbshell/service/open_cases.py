"""A consultation in a browser: its stored case, and the addresses of its pages."""

import json
import secrets
from collections.abc import Callable

from kbshell.consultation.consultation import Consultation
from kbshell.data.store import SavedCase
from kbshell.service import limits
from kbshell.service.access import digest
from kbshell.service.deciding import records_of
from kbshell.service.problems import Problem
from kbshell.service.site import Site
from kbshell.service.snapshots import BaseSnapshot, check_size
from kbshell.service.web import address


class OpenCase:
    """The link holds a secret key, and the store only its hash. The case keeps its version."""

    def __init__(self, site: Site, name: str, key: str) -> None:
        self.site, self.name, self.key = site, name, key
        self._load()

    @classmethod
    def begin(cls, site: Site, snapshot: BaseSnapshot, lang: str | None) -> "OpenCase":
        key, state = secrets.token_urlsafe(24), _state(snapshot, snapshot.case({}, asking=True, lang=lang))
        if not site.store.begin(SavedCase(digest(key), snapshot.name, state), limits.OPEN_CONSULTATIONS):
            raise Problem(503, "Too many consultations are open. Try again later.")
        return cls(site, snapshot.name, key)

    def _load(self) -> None:
        served, saved_case = self.site.served(self.name), self.site.store.saved_case(digest(self.key))
        if saved_case is None or saved_case.base != self.name:
            days = limits.CONSULTATION_DAYS
            raise Problem(
                404, f"There is no such consultation. One is kept for {days} days after its last answer."
            )
        state = json.loads(saved_case.state)
        self.saved_case, self.snapshot = saved_case, served.at(state["version"])
        case = self.site.resting.take(saved_case)
        if case is None or case.base is not self.snapshot.base:  # as after a catalogue was changed
            case = self.snapshot.case(state["answers"], True, state["lang"], strict=False)
        self.step = self.snapshot.step(case)

    @property
    def case(self) -> Consultation:
        return self.step.case

    def update(self, change: Callable[[Consultation], object]) -> None:
        """If another tab came first, the change is made again on what that left."""
        while True:
            before = dict(self.case.answers)
            self.step = self.snapshot.step(self.case)  # which reads the answers only when it is first used
            change(self.case)
            check_size(self.case.answers)
            if self.case.answers == before:
                # A fresh case keeps the answers in their old order.
                self.step = self.snapshot.step(
                    self.snapshot.case(before, True, self.case.voice.locale, strict=False)
                )
                return
            if self.site.store.advance(self.saved_case, state := _state(self.snapshot, self.case)):
                self.saved_case = self.saved_case._replace(state=state, decision=None)
                return
            self._load()

    def conclude(self) -> None:
        """Record the decision, once for the same answers."""
        while not self.saved_case.decision:
            (record,) = records_of(self.snapshot, [self.closed()])
            if self.site.store.advance(self.saved_case, self.saved_case.state, record):
                self.saved_case = self.saved_case._replace(decision=record.id)
                self.site.metrics.decisions[self.name] += 1
                return
            self._load()

    def closed(self) -> Consultation:
        """The case as it is recorded, with all that was not asked unknown."""
        return self.snapshot.case(dict(self.case.answers), False, self.case.voice.locale, strict=False)

    def at(self, *page: str) -> str:
        return address(self.name, self.key, *page)

    def question_at(self, name: str) -> str:
        """A question's name may hold an answer, such as a child's name, so its address has a hash of it."""
        return self.at("question", self.mark(name))

    def mark(self, name: str) -> str:
        return digest(self.key + name)[:12]

    def rest(self) -> None:
        """Leave the case to the next request, with all that has been worked out."""
        self.site.resting.put(self.saved_case, self.case)

    def onward(self) -> str:
        """The next page's address. This request is then done with the case."""
        question = self.snapshot.next_question(self.step)
        self.rest()
        if question:
            return self.question_at(question.name)
        return self.at("result" if self.saved_case.decision else "answers")


def _state(snapshot: BaseSnapshot, case: Consultation) -> str:
    return json.dumps(
        {"version": snapshot.version, "answers": case.stored()["answers"], "lang": case.voice.locale}
    )
