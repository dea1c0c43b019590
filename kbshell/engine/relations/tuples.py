"""A set of tuples of small integers that takes and finds whole arrays of them at a time."""

from collections.abc import Sequence, Sized

import numpy as np

from kbshell.engine.relations.terms import Ids

Columns = Sequence[Ids]

MISSING = -1  # an empty slot, and the row of a tuple that is not there
_VACATED = -2  # a slot that a search must step over
_SMALL = 2**17  # slots that any set may take, to give each possible tuple its own
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Tuples:
    """Rows in order of arrival, under an open-addressing table of row numbers.

    Every value is below `len(universe)`. While there are few enough possible tuples, each has a slot
    of its own, so that nothing collides and nothing needs comparing.
    """

    def __init__(self, arity: int, universe: Sized) -> None:
        self.arity = arity
        self.universe = universe
        self.size = 0  # rows ever added, the removed ones included
        # The last two cells of a column equal no value, so MISSING and _VACATED can index it.
        self.columns: list[Ids] = [np.full(2, MISSING)] * arity
        self._capacity = 0
        self._slots: Ids = np.full(1, MISSING, np.int32)
        self._radix = 0  # not 0 while each tuple has its own slot
        self._room = 0  # the size at which the table must be laid out again

    def find(self, columns: Columns, count: int) -> Ids:
        """The row of each tuple, or MISSING."""
        if not self.size:
            return np.full(count, MISSING)
        self._reserve(0)
        return self._slots.take(self._search(columns, count))

    def add(self, columns: Columns, count: int) -> int:
        """Append the tuples that are new, and say how many they were."""
        self._reserve(count)
        before, table = self.size, self._slots
        while count:
            slots = self._search(columns, count)
            (new,) = (table.take(slots) == MISSING).nonzero()
            if not len(new):
                break
            if len(new) < count:
                slots, columns = slots.take(new), [column.take(new) for column in columns]
            rows = np.arange(self.size, self.size + len(slots), dtype=np.int32)
            table[slots] = rows
            won = table.take(slots) == rows  # of those that want one slot, one gets it
            (winners,) = won.nonzero()
            if len(winners) == len(slots):
                self._append(columns, len(slots))
                break
            table[slots.take(winners)] = rows[: len(winners)]
            self._append([column.take(winners) for column in columns], len(winners))
            if self._radix:  # the others were repeats
                break
            columns, count = [column[~won] for column in columns], len(slots) - len(winners)
        return self.size - before

    def rows(self) -> Ids:
        """The rows that are in the set."""
        return np.arange(self.size)

    def take(self, rows: Ids) -> list[Ids]:
        return [column.take(rows) for column in self.columns]

    def _vacate(self, rows: Ids) -> None:
        self._reserve(0)
        self._slots[self._search(self.take(rows), len(rows))] = MISSING if self._radix else _VACATED

    def _append(self, columns: Columns, count: int) -> None:
        start, end = self.size, self.size + count
        if end > self._capacity:
            self._capacity = max(16, end, 3 * self._capacity)
            for position, old in enumerate(self.columns):
                grown = self.columns[position] = np.empty(self._capacity + 2, np.intp)
                grown[:start], grown[-2:] = old[:start], MISSING
        for stored, column in zip(self.columns, columns):
            stored[start:end] = column
        self.size = end

    def _home(self, columns: Columns, count: int) -> Ids:
        """The slot at which the search for each tuple begins."""
        if not columns:
            return np.zeros(count, np.intp)
        key = columns[0]
        for column in columns[1:]:
            key = key * (self._radix or 0x2545F4914F6CDD1D)
            key += column
        if self._radix:
            return key
        mixed = key.view(np.uint64) * _MIX
        mixed >>= np.uint64(65 - len(self._slots).bit_length())
        return mixed.view(np.intp)

    def _search(self, columns: Columns, count: int) -> Ids:
        """For each tuple the slot that holds it, or else the empty one where it would go."""
        slots = self._home(columns, count)
        if self._radix:
            return slots
        (moving,) = self._taken_by_other(columns, slots).nonzero()
        step = 0
        while len(moving):
            step += 1
            slots[moving] = tried = (slots.take(moving) + step) & (len(self._slots) - 1)
            moving = moving[self._taken_by_other([column.take(moving) for column in columns], tried)]
        return slots

    def _taken_by_other(self, columns: Columns, slots: Ids) -> Ids:
        rows = self._slots.take(slots).astype(np.intp)
        differs = self.columns[0].take(rows) != columns[0]
        for stored, column in zip(self.columns[1:], columns[1:]):
            differs |= stored.take(rows) != column
        differs &= rows != MISSING
        return differs  # type: ignore[no-any-return]

    def _reserve(self, count: int) -> None:
        needed, values = self.size + count, len(self.universe)
        if needed <= self._room and not 0 < self._radix < values:
            return
        radix = values + values // 16 + 16  # rules may go on making terms
        space = radix**self.arity
        if space <= max(_SMALL, min(256 * needed, 64 * _SMALL), 16 * needed):
            self._radix, self._room = radix, 2**31
        else:
            space = max(256, 1 << (3 * needed).bit_length())
            self._radix, self._room = 0, space * 2 // 5
        self._slots = np.full(space, MISSING, np.int32)
        if self.size:
            self._place(self.rows())

    def _place(self, rows: Ids) -> None:
        """Enter rows, all different, into an empty table."""
        table, slots, step = self._slots, self._home(self.take(rows), len(rows)), 0
        table[slots] = rows
        while len(lost := (table.take(slots) != rows).nonzero()[0]):
            step += 1
            rows, slots = rows.take(lost), (slots.take(lost) + step) & (len(table) - 1)
            free = table.take(slots) == MISSING
            table[slots[free]] = rows[free]


def distinct(columns: Columns, count: int) -> Tuples:
    """The different tuples among some rows of integers, none of them negative."""
    bound = max((int(column.max(initial=0)) for column in columns), default=0)
    found = Tuples(len(columns), range(bound + 1))
    found.add(columns, count)
    return found
