"""A sample of a source that is too large to hold, drawn whatever the order of its rows."""

import os
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from kbshell.data.keys import Keys, row_keys
from kbshell.data.options import ReadOptions, Source
from kbshell.data.reading import read_batches
from kbshell.data.sources import is_path
from kbshell.data.table import MISSING, Bools, Nominal, Numeric, Series, Table, stacked
from kbshell.learning.core.rows import numbered
from kbshell.progress import Monitor

LARGE_FILE = 400 * 2**20  # bytes of text; a quarter as many of Parquet
MOST_ROWS = 1_000_000
MOST_CELLS = 12_000_000
BATCH_CELLS = 2**21  # a source of no more is typed by all its cells, as one file is
BUCKETS = 2**23  # in which hashes are counted, to find the very common rows


def is_bulky(source: Source, options: ReadOptions) -> bool:
    """Whether a source may hold more than fits in memory, and can be read twice."""
    if not is_path(source) or source == "-":
        return False
    path = os.path.expanduser(source)
    size = os.path.getsize(path) * (4 if path.endswith(".parquet") else 1) if os.path.isfile(path) else 0
    return options.query is not None or os.path.isdir(path) or size > LARGE_FILE


def batches_of(source: Source, options: ReadOptions, monitor: Monitor | None = None) -> Iterator[Table]:
    return read_batches(source, options, monitor, BATCH_CELLS)


def sample_of(read: Callable[[], Iterable[Table]]) -> tuple[Table, int]:
    """As many rows as fit, drawn evenly from all the parts, and how many rows there were.

    The rows with the least hashes are drawn, so their order makes no difference. Equal rows would all be
    drawn or all be left, so if some are very common, a second pass gives each copy a hash of its own.
    """
    counts = np.zeros(BUCKETS, np.uint32)

    def counted(keys: Keys) -> Keys:
        np.add.at(counts, keys % BUCKETS, np.uint32(1))
        return keys

    sample, total = _least_rows(read(), counted)
    if len(sample) < total:
        usual = np.median(counts[:10_000])
        if (crowded := counts > usual + 6 * np.sqrt(usual) + 10).any():
            return _least_rows(read(), _CopyCounter(crowded).numbered)
    return sample, total


class _CopyCounter:
    """Counts off the copies of each row whose hash lies in a crowded bucket."""

    def __init__(self, crowded: Bools) -> None:
        self.crowded, self.keys, self.counts = crowded, np.zeros(0, np.uint64), np.zeros(0, np.uint64)

    def numbered(self, keys: Keys) -> Keys:
        common = self.crowded[keys % BUCKETS]
        distinct, which, counts = np.unique(keys[common], return_inverse=True, return_counts=True)
        ends = (np.searchsorted(self.keys, distinct, side) for side in ("left", "right"))
        new = distinct[np.equal(*ends)]
        gaps = np.searchsorted(self.keys, new)
        self.keys, self.counts = np.insert(self.keys, gaps, new), np.insert(self.counts, gaps, 0)
        places = np.searchsorted(self.keys, distinct)
        keys[common] = numbered(keys[common] + self.counts[places][which])
        self.counts[places] += counts.astype(np.uint64)
        return keys


def _least_rows(parts: Iterable[Table], rekeyed: Callable[[Keys], Keys]) -> tuple[Table, int]:
    held: list[tuple[Table, Keys]] = []
    total, limit = 0, np.uint64(2**64 - 1)
    for part in parts:
        most = min(MOST_ROWS, MOST_CELLS // max(len(part.columns), 1))
        keys = rekeyed(row_keys(part, len(part)))
        total += len(part)
        held.append((part.take(keys < limit), keys[keys < limit]))
        if sum(len(keys) for _, keys in held) > 1.3 * most:
            held, limit = _least(held, most)
    if not held:
        return Table([]), 0
    held = _least(held, most)[0] if sum(len(keys) for _, keys in held) > most else held
    tables = [table for table, _ in held]
    return Table(stacked([table[name] for table in tables]) for name in tables[0].columns), total


def _least(held: list[tuple[Table, Keys]], count: int) -> tuple[list[tuple[Table, Keys]], np.uint64]:
    """At most `count` rows, and the key that theirs are all below."""
    limit = np.partition(np.concatenate([keys for _, keys in held]), count)[count]
    return [
        (Table(map(_trimmed, table.take(keys < limit))), keys[keys < limit]) for table, keys in held
    ], limit


def _trimmed(column: Series) -> Series:
    """Without the values that no row has, of which a column of identifiers would keep millions."""
    if isinstance(column, Numeric) or column.ordered:
        return column
    used = np.unique(column.codes[~column.missing])
    codes = np.where(column.missing, MISSING, np.searchsorted(used, column.codes)).astype(np.int32)
    return Nominal(column.name, codes, tuple(column.values[code] for code in used.tolist()))
