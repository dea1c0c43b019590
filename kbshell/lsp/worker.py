"""A second process for slow jobs, which can be stopped in the middle of one that nobody waits for."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from kbshell.errors import KbshellError

T = TypeVar("T")

PATIENCE = 3  # seconds for which an abandoned job may go on, since a new process must parse everything again


class Worker:
    """Runs one job at a time, in a process that starts when it is first needed."""

    def __init__(self) -> None:
        self._process: tuple[BaseProcess, Connection] | None = None
        self._turn = asyncio.Lock()
        self._job: asyncio.Future[Any] | None = None

    def start(self) -> Connection:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            self._process = context.Process(target=_serve, args=(theirs,), daemon=True), ours
            self._process[0].start()
            theirs.close()
        return self._process[1]

    def stop(self) -> None:
        if self._process:
            self._process[0].kill()
        self._process = None

    async def run(self, job: Callable[..., T], *arguments: object) -> T:
        """What a function of this package returns for some arguments."""
        async with self._turn:
            if self._job and (await asyncio.wait([self._job], timeout=PATIENCE))[1]:
                self.stop()
            self._job = asyncio.ensure_future(asyncio.to_thread(_call, self.start(), job, arguments))
            failure, result = await asyncio.shield(self._job)
        if failure:
            self.stop()
            raise KbshellError(failure)
        return result  # type: ignore[no-any-return]


def _call(connection: Connection, job: Callable[..., object], arguments: tuple[object, ...]) -> Any:
    try:
        connection.send((job, arguments))
        return connection.recv()
    except (EOFError, OSError):
        return "The process that checks the base has ended.", None


def _serve(connection: Connection) -> None:
    os.dup2(2, 1)  # standard output carries the protocol
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            job, arguments = connection.recv()
            try:
                connection.send(("", job(*arguments)))
            except Exception as error:  # a fault of ours must not end the editor's session
                connection.send((f"kbshell failed on this base: {error!r}", None))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
