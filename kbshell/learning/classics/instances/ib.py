"""IB1, IB2 and IB3 (Aha, Kibler and Albert, 1991), on the case base's retrieval.

Distance is Euclidean, with each number scaled by the range seen so far. Unequal categories differ by 1,
and so does a gap in a stored example. A gap in the query is left out.
"""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from kbshell.cases.retention import IB3_NEIGHBOURS, Policy, Records, ib3_step
from kbshell.cases.retrieval import NumberProbe, Probe, nearest
from kbshell.data.table import Bools, Floats, Ints, Rows
from kbshell.learning.incremental import CodedOnlineModel
from kbshell.learning.learner import Examples
from kbshell.learning.parts.encoding import CodedPredictor, Sample, Schema, padded
from kbshell.progress import Monitor

DOUBT = 0.1  # the belief that is spread over all classes, since one neighbour proves nothing


@dataclass(frozen=True)
class IB1:
    policy: ClassVar[Policy] = "always"

    def start(self, header: Examples) -> "Keeper":
        return Keeper(Schema.of(header), self.policy)

    def fit(self, examples: Examples, monitor: Monitor) -> "Instances":
        keeper = self.start(examples)
        keeper.learn_all(examples, monitor)
        return keeper.model()


@dataclass(frozen=True)
class IB2(IB1):
    policy = "ib2"


@dataclass(frozen=True)
class IB3(IB1):
    policy = "ib3"


class SquaredProbe(NamedTuple):
    numbers: Floats
    number: float
    span: float
    reach: float = 0.2

    def distances(self, rows: Rows) -> Floats:
        distances = ((self.numbers[rows] - self.number) / self.span) ** 2
        distances[np.isnan(distances)] = 1
        return distances


@dataclass(eq=False)
class Instances(CodedPredictor):
    kept: Sample
    spans: Floats  # 0 for categories, and for numbers that have not varied

    def nearest(self, row: Floats, count: int, barred: Bools | None = None) -> Ints:
        probes: list[Probe] = [
            SquaredProbe(cells, cell, span) if span else NumberProbe(cells, cell, 1e-100, 1)
            for cells, cell, span in zip(self.kept.cells.T, row.tolist(), self.spans.tolist())
            if cell == cell
        ]
        return nearest(probes, len(self.kept), count, barred)[0]

    def row_beliefs(self, row: Floats, barred: Bools | None = None) -> Floats:
        beliefs = DOUBT * self.schema.even
        beliefs[self.kept.labels[self.nearest(row, 1, barred)]] += 1 - DOUBT
        return beliefs / beliefs.sum()  # type: ignore[no-any-return]

    def cell_beliefs(self, cells: Floats) -> Floats:
        return np.array([*map(self.row_beliefs, cells)]).reshape(len(cells), len(self.classes))


@dataclass(eq=False)
class Keeper(CodedOnlineModel):
    policy: Policy
    kept: Sample = field(default_factory=Sample)
    ranges: Floats = field(default_factory=lambda: np.zeros((2, 0)))  # the least and most of each attribute
    records: Ints = field(default_factory=lambda: np.zeros((2, 0), int))  # IB3's trials and wins of each
    counts: Ints = field(default_factory=lambda: np.zeros(0, int))  # the examples seen of each class

    def learn_row(self, row: Floats, label: int, monitor: Monitor) -> None:
        low, high = padded(self.ranges, (2, len(row)), np.nan)
        self.ranges = np.array([np.fmin(low, row), np.fmax(high, row)])
        self.counts = padded(self.counts, (len(self.schema.classes),))
        self.counts[label] += 1
        if keep := self._is_wanted(row, label, monitor):
            self.kept.append(row, label)
            if self.policy == "ib3":
                self.records = padded(self.records, (2, len(self.kept)))
        if monitor.tracing:
            outcome = f"kept, which makes {len(self.kept)}" if keep else "classified rightly, so not kept"
            monitor.trace(f"Example {self.counts.sum()} ({self.schema.classes[label]}): {outcome}.")

    def _is_wanted(self, row: Floats, label: int, monitor: Monitor) -> bool:
        if self.policy == "always" or not len(self.kept):
            return True
        near = self._instances().nearest(row, IB3_NEIGHBOURS if self.policy == "ib3" else 1)
        agree = self.kept.labels[near] == label
        if self.policy == "ib2":
            return not agree[0]
        keep, consulted, dropped = ib3_step(self._records(near), agree)
        self.records[0, near[:consulted]] += 1
        self.records[1, near[:consulted]] += agree[:consulted]
        if len(dropped):
            monitor.trace(f"Dropped {len(dropped)} for a poor record.")
            rest = np.delete(np.arange(len(self.kept)), near[dropped])
            self.kept, self.records = self.kept.take(rest), self.records[:, rest]
        return keep

    def _records(self, rows: Rows) -> Records:
        seen = int(self.counts.sum())
        tried, won = self.records[:, rows]
        return Records(tried, won, self.counts[self.kept.labels[rows]] / seen, seen)

    def _instances(self) -> Instances:
        spans = np.nan_to_num(self.ranges[1] - self.ranges[0]) * self.schema.numeric[: self.ranges.shape[1]]
        return Instances(self.schema, self.kept, spans)

    def _trusted(self) -> Bools:
        """IB3 answers from the examples that beat chance, and from the others of a class that has none."""
        if self.policy != "ib3":
            return np.ones(len(self.kept), bool)
        tried, won, frequencies, _ = self._records(slice(None))
        proven = won > frequencies * tried
        return proven | ~np.isin(self.kept.labels, self.kept.labels[proven])

    def row_beliefs(self, row: Floats) -> Floats:
        return self._instances().row_beliefs(row, ~self._trusted())

    def model(self) -> Instances:
        kept = self.kept.take(self._trusted())
        kept.cells = np.asfortranarray(kept.cells)  # retrieval goes down the columns
        return Instances(deepcopy(self.schema), kept, self._instances().spans)
