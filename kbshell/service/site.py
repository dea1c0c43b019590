"""All that the routes of one process share."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Lock, Semaphore, Thread

from starlette.requests import ClientDisconnect, Request

from kbshell.base import find
from kbshell.consultation.consultation import Consultation
from kbshell.data.casefile import is_case_file
from kbshell.data.database import Unavailable
from kbshell.data.store import Record, SavedCase, Store
from kbshell.errors import KbshellError, did_you_mean
from kbshell.service import limits
from kbshell.service.access import Access
from kbshell.service.deciding import Recorder
from kbshell.service.metrics import Metrics
from kbshell.service.problems import Problem
from kbshell.service.publishing import ServedBase
from kbshell.service.settings import Settings

RESERVED = ("api", "health", "metrics", "openapi.json", "staff", "static")
LOOK_SECONDS, SWEEP_SECONDS = 0.5, 3600
MOST_RESTING = 400


def _by_name(paths: Iterable[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in paths:
        if path.stem in named or path.stem in RESERVED:
            raise KbshellError(
                f"A base is served under its file's name, and `{path.stem}` is taken. Rename {path}."
            )
        named[path.stem] = path
    return named


class RestingCases:
    """The latest consultations between two of their requests, so that nothing is worked out twice."""

    def __init__(self) -> None:
        self._cases: dict[str, tuple[str, Consultation]] = {}
        self._lock = Lock()

    def put(self, saved_case: SavedCase, case: Consultation) -> None:
        with self._lock:
            self._cases[saved_case.id] = saved_case.state, case
            if len(self._cases) > MOST_RESTING:
                del self._cases[next(iter(self._cases))]

    def take(self, saved_case: SavedCase) -> Consultation | None:
        """The case is the taker's alone. There is none if another process has changed its answers."""
        with self._lock:
            state, case = self._cases.pop(saved_case.id, ("", None))
        return case if state == saved_case.state else None


class Site:
    def __init__(self, settings: Settings) -> None:
        paths = [find(each) for each in settings.paths]
        rules, cases = (
            _by_name(each for each in paths if is_case_file(each) == kind) for kind in (False, True)
        )
        self.settings, self.store = settings, Store(settings.store, create=True)
        self.access, self.metrics = Access(settings, self.store), Metrics()
        self.recorders = {path.stem: Recorder(self.store) for path in paths}
        self.served_bases = {name: ServedBase(path, self.store) for name, path in rules.items()}
        self.precedents: dict[str, ServedBase] = {}  # the case bases that have the name of some rules
        for name, path in cases.items():
            from kbshell.service.cases import ServedCaseBase

            served = ServedCaseBase(path, self.store, decides=name not in rules)
            (self.precedents if name in rules else self.served_bases)[name] = served
            if name in rules:  # refuses cases that have nothing in common with the rules
                served.similar(self.served_bases[name].snapshot.case({}), "")
        self.resting = RestingCases()
        self.flips = Semaphore(limits.FLIPS)
        self.is_failing = False  # whether the store has refused something since it was last seen to work

    def served(self, name: str) -> ServedBase:
        if name not in self.served_bases:
            raise Problem(
                404,
                f"No base `{name[:100]}` is served. {did_you_mean(name[:100], self.served_bases)}".strip(),
            )
        return self.served_bases[name]

    def record(self, id_: str) -> Record:
        if not (id_.isascii() and id_.isalnum() and (record := self.store.record(id_))):
            raise Problem(404, "There is no decision with this id.")
        return record

    def check_store(self) -> None:
        """A full disk can still be read, so after a failure only a write shows that all is well."""
        if self.is_failing:
            self.store.set("checked", " " * 2**14)
            self.store.set("checked", "")
            self.is_failing = False
        self.store.setting("format")

    @contextmanager
    def maintained(self) -> Iterator[None]:
        """Meanwhile, changed files are published, and what is too old is deleted."""
        thread = Thread(target=self._maintain, args=[stop := Event()], daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join(limits.SECONDS)
            self.close()

    def close(self) -> None:
        for served in (*self.served_bases.values(), *self.precedents.values()):
            served.close()
        self.store.close()

    def _maintain(self, stop: Event) -> None:
        swept = -float("inf")
        while not stop.wait(LOOK_SECONDS):
            try:
                self.access.refresh()
                self.store.checkpoint()
                for served in (*self.served_bases.values(), *self.precedents.values()):
                    served.refresh()
                if time.monotonic() > swept + SWEEP_SECONDS:
                    self.store.expire(limits.CONSULTATION_DAYS)
                    if self.settings.keep_days is not None:
                        self.store.delete_older(self.settings.keep_days)
                    for served in self.served_bases.values():
                        served.sweep()
                    swept = time.monotonic()
            except Unavailable:
                self.is_failing = True


def site_of(request: Request) -> Site:
    return request.scope["site"]  # type: ignore[no-any-return]


async def body_of(request: Request, most: int) -> bytes:
    """A body past the limit is refused before it is read."""
    declared, body = dict(request.scope["headers"]).get(b"content-length", b""), bytearray()
    while not (declared.isdigit() and int(declared[:20]) > most):
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        if len(body) > most:
            break
        if not message.get("more_body"):
            return bytes(body)
    raise Problem(413, f"The body may have at most {most >> 20} MB.")
