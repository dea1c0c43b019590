"""Requests that arrive together are decided as one batch, and stored by one commit."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from kbshell.consultation.consultation import Consultation
from kbshell.data.store import Record, Store
from kbshell.service import limits
from kbshell.service.problems import Problem
from kbshell.service.snapshots import BaseSnapshot

SMALL_BATCH, LARGE_BATCH = 16, 128

_Promise = asyncio.Future[Record]
_Waiting = tuple[BaseSnapshot, Consultation | Record, _Promise]
_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def records_of(snapshot: BaseSnapshot, cases: Sequence[Consultation]) -> list[Record]:
    return Record.new(snapshot.name, snapshot.version, [*map(_encode, snapshot.results(cases))])


def reply_to(record: Record, **more: Any) -> str:
    """The result is JSON already, so the record's keys are put in front of it."""
    extra = f"{_encode(more)[1:-1]}," if more else ""
    return f'{{"id":"{record.id}","version":"{record.version}",{extra}{record.result[1:]}'


class Recorder:
    """For one base. While one commit is under way, the next gathers. It belongs to the event loop."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._cases: list[_Waiting] = []
        self._thread = ThreadPoolExecutor(1, "recorder")
        self._task: asyncio.Task[None] | None = None

    def record(self, snapshot: BaseSnapshot, case: Consultation | Record) -> _Promise:
        """The decision on a case, once it is stored. One that took long to decide comes as its record."""
        if len(self._cases) >= limits.WAITING:
            raise Problem(503, "Too many decisions are waiting. Try again shortly.")
        future: _Promise = asyncio.get_running_loop().create_future()
        self._cases.append((snapshot, case, future))
        if self._task is None:
            self._task = asyncio.create_task(self._work())
        return future

    async def _work(self) -> None:
        in_thread = partial(asyncio.get_running_loop().run_in_executor, self._thread)
        # If a crowd went into one commit, there would be nothing to do while the disk takes it.
        most = min(max(len(self._cases) // 2, SMALL_BATCH), LARGE_BATCH)
        while self._cases:
            taken, self._cases, most = self._cases[:most], self._cases[most:], LARGE_BATCH
            is_quick = all(snapshot.is_quick or isinstance(case, Record) for snapshot, case, _ in taken)
            results = _decided(taken) if is_quick else await in_thread(_decided, taken)
            try:
                if records := [each for each in results.values() if isinstance(each, Record)]:
                    await in_thread(self._store.add, records)
            except Exception as error:
                results = dict.fromkeys(results, error)
            for future, result in results.items():
                if not future.done():
                    future.set_result(result) if isinstance(result, Record) else future.set_exception(result)
        self._task = None


def _decided(taken: Sequence[_Waiting]) -> dict[_Promise, Record | Exception]:
    results: dict[_Promise, Record | Exception] = {}
    batches = defaultdict[BaseSnapshot, dict[_Promise, Consultation]](dict)
    for snapshot, case, future in taken:
        if isinstance(case, Record):
            results[future] = case
        else:
            batches[snapshot][future] = case
    pending = list(batches.items())
    for snapshot, cases in pending:
        try:
            results.update(zip(cases, records_of(snapshot, [*cases.values()])))
        except Exception as error:  # one case must not fail the others
            if len(cases) == 1:
                results |= dict.fromkeys(cases, error)
            else:
                pending += ((snapshot, {future: case}) for future, case in cases.items())
    return results
