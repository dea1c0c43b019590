"""Requests that arrive together are decided as one batch, and stored by one commit."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kbshell.consultation.consultation import Consultation
from kbshell.data.store import Record, Store
from kbshell.service import limits
from kbshell.service.editions import Edition
from kbshell.service.problems import Problem

SMALL_BATCH = 16

_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def records_of(edition: Edition, cases: Sequence[Consultation]) -> list[Record]:
    return Record.new(edition.name, edition.version, [*map(_encode, edition.results(cases))])


def reply_to(record: Record, **more: Any) -> str:
    """The result is JSON already, so the record's keys are put in front of it."""
    extra = f"{_encode(more)[1:-1]}," if more else ""
    return f'{{"id":"{record.id}","version":"{record.version}",{extra}{record.result[1:]}'


class Recorder:
    """While one commit is under way, the next gathers. It belongs to the event loop."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cases: list[tuple[Edition, Consultation | Record, asyncio.Future[Record]]] = []
        self._thread = ThreadPoolExecutor(1, "recorder")
        self._task: asyncio.Task[None] | None = None

    def record(self, edition: Edition, case: Consultation | Record) -> "asyncio.Future[Record]":
        """The decision on a case, once it is stored. One that took long to decide comes as its record."""
        if len(self._cases) >= limits.WAITING:
            raise Problem(503, "Too many decisions are waiting. Try again shortly.")
        future: asyncio.Future[Record] = asyncio.get_running_loop().create_future()
        self._cases.append((edition, case, future))
        if self._task is None:
            self._task = asyncio.create_task(self._work())
        return future

    async def _work(self) -> None:
        # If a crowd went into one commit, there would be nothing to do while the disk takes it.
        most = min(max(len(self._cases) // 2, SMALL_BATCH), limits.BATCH_CASES)
        while self._cases:
            taken, self._cases, most = self._cases[:most], self._cases[most:], limits.BATCH_CASES
            decided = self._decide(taken)
            try:
                if decided:
                    await asyncio.get_running_loop().run_in_executor(
                        self._thread, self._store.add, [*decided.values()]
                    )
            except Exception as error:
                _fail(list(decided), error)
            for future, record in decided.items():
                if not future.done():
                    future.set_result(record)
        self._task = None

    def _decide(
        self, taken: Sequence[tuple[Edition, Consultation | Record, "asyncio.Future[Record]"]]
    ) -> dict["asyncio.Future[Record]", Record]:
        decided, batches = {}, defaultdict[Edition, dict[asyncio.Future[Record], Consultation]](dict)
        for edition, case, future in taken:
            if isinstance(case, Record):
                decided[future] = case
            else:
                batches[edition][future] = case
        pending = list(batches.items())
        for edition, cases in pending:
            try:
                decided.update(zip(cases, records_of(edition, [*cases.values()])))
            except Exception as error:  # one case must not fail the others
                if len(cases) == 1:
                    _fail(list(cases), error)
                else:
                    pending += ((edition, {future: case}) for future, case in cases.items())
        return decided


def _fail(futures: Sequence["asyncio.Future[Record]"], error: Exception) -> None:
    for future in futures:
        if not future.done():
            future.set_exception(error)
