"""The Monitor that a person watches: a progress bar, and Ctrl-C as a request to stop early."""

import signal
import sys
import threading
import time
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING, Self

from kbshell.errors import harmless
from kbshell.progress import Monitor

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 0.2  # seconds of work before a bar is worth drawing


class Watcher(Monitor):
    def __init__(
        self, remark: Callable[[str, str], None], time_limit: float | None, tracing: bool, partial: bool
    ) -> None:
        super().__init__(time_limit)
        self._remark = remark  # prints a line in a style
        self.tracing = tracing
        self._began = time.monotonic()
        self._bar: Progress | None = None
        self._owns_signals = partial and threading.current_thread() is threading.main_thread()

    def __enter__(self) -> Self:
        if self._owns_signals:
            self._handler = signal.signal(signal.SIGINT, self._interrupt)
        return self

    def __exit__(self, *_: object) -> None:
        if self._owns_signals:
            signal.signal(signal.SIGINT, self._handler)
        self._hide()

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True

    def progress(self, activity: str, done: float, total: float | None = None) -> None:
        if self._bar is None:
            if self.tracing or not sys.stderr.isatty() or time.monotonic() - self._began < _PATIENCE:
                return
            self._bar = _start_bar()
        activity = "Stopping (Ctrl-C again to give up)" if self.interrupted else harmless(activity)
        self._bar.update(self._bar.task_ids[0], description=activity, completed=done, total=total)

    def trace(self, step: str) -> None:
        if self.tracing:
            self._remark(step, "")

    def note(self, message: str) -> None:
        self._hide()
        self._remark(message, "dim")

    def _hide(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _start_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    bar = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
    )
    bar.add_task("", total=None)
    bar.start()
    return bar
