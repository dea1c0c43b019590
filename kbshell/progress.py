"""How long work reports on itself without printing, and learns that it should stop."""

import math
import time
import warnings


class Monitor:
    """Listens to a long task. This one stays silent; the shell's draws a progress bar."""

    tracing = False  # whether anyone reads `trace`, so that steps need not be worded otherwise

    def __init__(self, time_limit: float | None = None) -> None:
        self.deadline = math.inf if time_limit is None else time.monotonic() + time_limit
        self.interrupted = False
        self.inferred: dict[str, tuple[object, str]] = {}  # by name, a value and the cell taken to mean it

    def should_stop(self) -> bool:
        """True after Ctrl-C or the time limit. The task then returns the best that it has."""
        return self.interrupted or time.monotonic() > self.deadline

    def progress(self, activity: str, done: float, total: float | None = None) -> None:
        """Say how far an activity has come."""

    def trace(self, step: str) -> None:
        """Show one step of the algorithm to a student who follows it."""

    def note(self, message: str) -> None:
        """Tell the user something that they should know about the result."""


class Warner(Monitor):
    """The Python API's default: silent about progress, while its notes become warnings."""

    def note(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)
