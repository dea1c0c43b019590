"""The tuples of one relation, with the indexes that joins have asked for."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sized
from itertools import count as counter

import numpy as np
from numpy.typing import NDArray

from kbshell.engine.relations.terms import Ids
from kbshell.engine.relations.tuples import MISSING, Columns, Tuples

Positions = tuple[int, ...]
Matches = Iterator[tuple[Ids, Ids]]  # pairs of (which key, which row), a batch at a time

BATCH = 2**15  # rows that a join handles at a time: they stay in the cache, and memory stays flat
_SCANS = 4  # an index costs about as much as this many scans
_clock = counter()


class Segment:
    """Some rows grouped by their key. It covers the store up to the row `end`."""

    def __init__(self, store: Tuples, positions: Positions, rows: Ids, end: int) -> None:
        self.end = end
        keys = [store.columns[position].take(rows) for position in positions]
        self.keys = Tuples(len(positions), store.universe)
        self.keys.add(keys, len(rows))
        groups = self.keys.find(keys, len(rows)).astype(np.intp)
        self.rows = np.sort(groups << 32 | rows) & 0xFFFFFFFF
        self.counts = np.bincount(groups, minlength=self.keys.size + 1)  # the last is MISSING's
        self.starts = self.counts.cumsum() - self.counts

    def match(self, keys: Columns, count: int, first_only: bool) -> Matches:
        groups = self.keys.find(keys, count)
        (hits,) = (groups != MISSING).nonzero()
        if not len(hits):
            return
        groups = groups.take(hits)
        starts = self.starts.take(groups)
        if first_only or self.keys.size == len(self.rows):
            yield hits, self.rows.take(starts)
            return
        counts = self.counts.take(groups)
        ends = counts.cumsum()
        starts += counts - ends
        first = done = 0
        while first < len(hits):
            last = max(first + 1, int(ends.searchsorted(done + BATCH, "right")))
            part, end = slice(first, last), int(ends[last - 1])
            places = starts[part].repeat(counts[part])
            places += np.arange(done, end)
            yield hits[part].repeat(counts[part]), self.rows.take(places)
            first, done = last, end


class FactStore(Tuples):
    """Rows are only ever appended, so "what is new since" is a range. A removed row stays as a gap."""

    def __init__(self, arity: int, universe: Sized) -> None:
        super().__init__(arity, universe)
        self.removed = 0
        self._gone = np.zeros(0, bool)  # by row; rows past its end are all there
        self._indexes: dict[Positions, list[Segment]] = {}
        self._scans: Counter[Positions] = Counter()
        self._batch_starts, self._batch_times = array("q"), array("q")
        self._variety: dict[int, tuple[int, int]] = {}

    def __len__(self) -> int:
        return self.size - self.removed

    def rows(self, start: int = 0, end: int | None = None) -> Ids:
        rows = np.arange(start, self.size if end is None else end)
        return rows[self._present(rows)] if self.removed else rows

    def between(self, start: int = 0, end: int | None = None) -> tuple[list[Ids], int]:
        """The columns of a range of rows, and their length."""
        end = self.size if end is None else end
        columns = [column[start:end] for column in self.columns]
        if not self.removed:
            return columns, end - start
        present = ~self._gaps()[start:end]
        return [column[present] for column in columns], int(np.count_nonzero(present))

    def remove(self, rows: Ids) -> None:
        """Remove rows that are there, each given once."""
        if len(rows):
            self._vacate(rows)
            self._gaps()[rows] = True
            self.removed += len(rows)

    def arrival(self, rows: Ids) -> Ids:
        """When rows came. Whatever one was derived from, in any store, came earlier."""
        batches = np.frombuffer(self._batch_starts, np.int64).searchsorted(rows, "right") - 1
        return np.frombuffer(self._batch_times, np.int64).take(batches)

    def match(self, positions: Positions, keys: Columns, count: int, end: int, first_only: bool) -> Matches:
        """The rows before `end` that hold each key at `positions`. `first_only` asks for at least one."""
        if len(positions) == self.arity:
            rows = self.find(keys, count)
            (hits,) = (rows != MISSING if end == self.size else (rows >= 0) & (rows < end)).nonzero()
            yield hits, rows.take(hits)
        elif not positions:
            yield from _pairs(count, self.rows(0, end)[: 1 if first_only else None])
        else:
            for segment in self._segments(positions, keys, count, end):
                for hits, rows in segment.match(keys, count, first_only and not self.removed):
                    if self.removed or segment.end > end:
                        wanted = (rows < end) & self._present(rows)
                        hits, rows = hits[wanted], rows[wanted]
                    yield hits, rows

    def fan_out(self, positions: Positions) -> float:
        """About how many rows share one key."""
        rows = float(len(self))
        for position in positions:
            rows /= self._different(position)
        return max(rows, 1.0) if len(self) else 0.0

    def _different(self, position: int) -> int:
        size, different = self._variety.get(position, (0, 1))
        if self.size > 2 * size:
            column = self.columns[position][: self.size]
            different = len(set(column[:: 1 + self.size // 4096].tolist()))
            self._variety[position] = self.size, different
        return different

    def _append(self, columns: Columns, count: int) -> None:
        self._batch_starts.append(self.size)
        self._batch_times.append(next(_clock))
        super()._append(columns, count)

    def _gaps(self) -> NDArray[np.bool_]:
        if len(self._gone) < self.size:
            self._gone = np.concatenate([self._gone, np.zeros(self.size + 16, bool)])
        return self._gone

    def _present(self, rows: Ids) -> NDArray[np.bool_]:
        return ~self._gaps().take(rows)

    def _segments(self, positions: Positions, keys: Columns, count: int, end: int) -> list[Segment]:
        """An index that reaches `end`. Segments merge as they grow, so each row is sorted a few times."""
        segments = self._indexes.get(positions, [])
        start = segments[-1].end if segments else 0
        if start >= end:
            return segments
        if end - start > max(BATCH, 64 * count) and self._scans[positions] < _SCANS:
            self._scans[positions] += 1
            wanted = np.zeros(len(self.universe), bool)
            wanted[keys[0]] = True
            rows = start + wanted.take(self.columns[positions[0]][start:end]).nonzero()[0]
            return [*segments, Segment(self, positions, rows, end)]
        while segments and len(segments[-1].rows) <= max(256, 2 * (end - start)):
            segments = segments[:-1]
            start = segments[-1].end if segments else 0
        segments = self._indexes[positions] = [
            *segments,
            Segment(self, positions, self.rows(start, end), end),
        ]
        return segments


def _pairs(count: int, rows: Ids) -> Matches:
    """Every key with every row."""
    keys_at_a_time = max(1, BATCH // max(1, len(rows)))
    for first in range(0, count, keys_at_a_time):
        keys = np.arange(first, min(count, first + keys_at_a_time))
        for start in range(0, len(rows), BATCH):
            part = rows[start : start + BATCH]
            yield keys.repeat(len(part)), np.tile(part, len(keys))
