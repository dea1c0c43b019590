"""The engine as the search uses it: it counts the work, keeps to the time, and survives a runaway call."""

import time
from collections.abc import Sequence

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine.relations import Bindings, Database, Ids, LimitError, Limits
from kbshell.learning.ilp.clauses import Literal, condition_of
from kbshell.progress import Monitor

_FACTS = 1_000_000  # that one call may derive
_DEPTH = 10_000
_SECONDS = 3.0
_ROWS_A_STEP = 3_000
_FEW_ROWS = 2_000  # a call that meets a limit on so few is at fault itself
_DERIVING = 5  # times the work of looking up


class Prover:
    """`work` grows by about 1 for a join of a small table. Unlike the time, it is the same on every run."""

    def __init__(self, database: Database, monitor: Monitor) -> None:
        self.database = database
        self.terms = database.terms
        self.monitor = monitor
        self.work = 0.0
        self.runaways: set[str] = set()  # predicates that met a limit, and are not called again

    def spend(self, rows: int, steps: float = 1) -> None:
        self.work += steps + rows / _ROWS_A_STEP

    def holds(self, table: Bindings, body: Sequence[Literal]) -> Bools:
        """For each row, whether the body has a solution."""
        mask = np.zeros(table.size, bool)
        if found := self.extend(table, body, wanted=()):
            mask[found[0]] = True
        return mask

    def extend(
        self, table: Bindings, body: Sequence[Literal], wanted: Sequence[str] | None = None
    ) -> tuple[Ids, Bindings] | None:
        """The engine's join, or None if it met a limit."""
        if any(literal.name in self.runaways for literal in body):
            return None
        database, known = self.database, len(self.terms)
        seconds = min(_SECONDS, max(self.monitor.deadline - time.monotonic(), 0.05))
        database.budget.limits = Limits(_FACTS, _DEPTH, seconds)
        try:
            rows, wider = database.extend(table, condition_of(body, self.terms), wanted)
        except LimitError as error:
            self.spend(_FACTS)
            if len(body) == 1 and error.rule and table.size < _FEW_ROWS and not self.monitor.should_stop():
                self.runaways.add(body[0].name)
            return None
        clauses = database.program.clauses
        steps = sum(_DERIVING if (name, len(each)) in clauses else 1 for name, each, _ in body)
        self.spend(steps * (table.size + len(rows)) + 50 * (len(self.terms) - known), steps)
        return rows, wider
