"""The conditions, matching and genetic operators that every method shares.

A message has a field of bits for each sense: one for each level and a last one for "missing", of which
exactly one is set. A condition sets the bits that it forbids. So `0`, `1` and `#`, sets of values and
intervals are one thing, and matching is an AND for every 64 bits.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from kbshell.data.table import Bools, Floats, Ints
from kbshell.learning.core.kernels import kernel, subkernel
from kbshell.learning.evolution.senses import Sense
from kbshell.model import Condition, all_of, conjuncts

Bits: TypeAlias = NDArray[np.int64]
Record: TypeAlias = Any  # a row of a structured array, whose fields compiled code reads as attributes

FIELD = np.dtype([("start", "i8"), ("levels", "i8"), ("ordered", "i8")])
NEVER = -1  # the word of a condition that forbids everything


class BitLayout:
    """Where each sense has its field."""

    def __init__(self, senses: Sequence[Sense]) -> None:
        self.senses = senses
        starts = np.cumsum([0, *(sense.levels + 1 for sense in senses)])
        self.words = int(starts[-1]) // 64 + 1
        self.fields = np.array(
            [(at, each.levels, not each.values) for at, each in zip(starts, senses)], FIELD
        )
        self.cuts = np.full((len(senses), 1 + max(len(sense.cuts) for sense in senses)), np.inf)
        for row, sense in zip(self.cuts, senses):
            row[: len(sense.cuts)] = sense.cuts

    def blank(self, count: int) -> Bits:
        """Conditions that test nothing."""
        return np.zeros((count, self.words), np.int64)

    def messages(self, observations: Floats | Sequence[Sequence[float]]) -> Bits:
        messages = self.blank(len(observations))
        _encode(np.ascontiguousarray(observations, float), self.fields, self.cuts, messages)
        return messages

    def tested(self, conditions: Bits) -> Bools:
        """For each condition and sense, whether it is more than `#`. Any test forbids a missing reading."""
        bits = self.fields["start"] + self.fields["levels"]
        return np.asarray(conditions[..., bits >> 6] >> (bits & 63) & 1, bool)

    def tests(self, condition: Bits) -> list[int]:
        """The senses that a condition tests."""
        return [int(sense) for sense in np.flatnonzero(self.tested(condition))]

    def allowed(self, condition: Bits, sense: int) -> Bools:
        start, levels, _ = self.fields[sense]
        return np.array([not has(condition, start + level) for level in range(levels)])

    def premise(self, condition: Bits) -> Condition:
        """A condition in the rule language."""
        tests = (self.senses[at].test(self.allowed(condition, at)) for at in self.tests(condition))
        return all_of(part for test in tests for part in conjuncts(test))

    def levels(self, message: Bits) -> list[int]:
        return [level_in(message, field) for field in self.fields]

    def message(self, levels: Ints) -> Bits:
        """The inverse of `levels`."""
        bits = np.zeros(self.words * 64, bool)
        bits[self.fields["start"] + levels] = True
        return np.packbits(bits, bitorder="little").view("<i8")

    def exactly(self, message: Bits) -> Bits:
        """The most specific condition that a message satisfies."""
        condition: Bits = self.blank(1)[0]
        for field, level in zip(self.fields, self.levels(message)):
            if level < field["levels"]:
                allow(condition, field, level, level)
        return condition

    def overlap(self, first: Bits, second: Bits) -> bool:
        """Whether some message satisfies both conditions."""
        shared = self.tests(first & second)
        return all(self.allowed(first | second, sense).any() for sense in shared)

    def parse(self, ternary: str) -> Bits:
        """A condition from a string such as `01##`."""
        condition: Bits = self.blank(1)[0]
        for field, symbol in zip(self.fields, ternary, strict=True):
            if symbol != "#":
                allow(condition, field, int(symbol), int(symbol))
        return condition

    def spell(self, condition: Bits) -> str:
        """The inverse of `parse`, with several levels of one sense in brackets."""
        symbols = ["#"] * len(self.senses)
        for at in self.tests(condition):
            symbols[at] = spell_levels(np.flatnonzero(self.allowed(condition, at)).tolist())
        return "".join(symbols)


def spell_levels(levels: Sequence[int]) -> str:
    text = " ".join(map(str, levels))
    return text if len(text) == 1 else f"[{text}]"


def matching(conditions: Bits, message: Bits) -> Ints:
    """The indices of the conditions that a message satisfies. The two arguments may change places."""
    found = np.empty(len(conditions), np.int64)
    return found[: find_matches(conditions, message, found)]


@kernel
def find_matches(conditions: Bits, message: Bits, found: Ints) -> int:
    count, first = 0, message[0]
    for index in range(len(conditions)):
        if not conditions[index, 0] & first:
            clash = 0
            for word in range(1, len(message)):
                clash |= conditions[index, word] & message[word]
            found[count] = index
            count += clash == 0
    return count


@subkernel
def includes(general: Bits, specific: Bits) -> bool:
    """Whether one condition matches all that another does."""
    extra = 0
    for word in range(len(general)):
        extra |= general[word] & ~specific[word]
    return extra == 0


@kernel
def seed_kernels(seed: int) -> None:
    np.random.seed(seed)


@subkernel
def chance() -> float:
    return np.random.random()


@kernel
def has(bits: Bits, at: int) -> bool:
    return bool(bits[at >> 6] >> (at & 63) & 1)


@subkernel
def _put(bits: Bits, at: int, on: bool) -> None:
    bits[at >> 6] = bits[at >> 6] & ~(1 << (at & 63)) | int(on) << (at & 63)


@kernel
def _encode(observations: Floats, fields: Record, cuts: Floats, messages: Bits) -> None:
    for row in range(len(observations)):
        for sense in range(len(fields)):
            field, reading, level = fields[sense], observations[row, sense], 0
            if reading != reading:
                level = field.levels
            elif field.ordered:
                while reading > cuts[sense, level]:
                    level += 1
            else:
                level = int(reading) if 0 <= reading < field.levels else field.levels
            _put(messages[row], field.start + level, True)


@kernel
def level_in(message: Bits, field: Record) -> int:
    level = 0
    while not has(message, field.start + level):
        level += 1
    return level


@kernel
def allow(condition: Bits, field: Record, low: int, high: int) -> None:
    """Make a field pass the levels from low to high. If that is all of them, it becomes `#`."""
    for level in range(field.levels):
        _put(condition, field.start + level, level < low or level > high)
    _put(condition, field.start + field.levels, low > 0 or high < field.levels - 1)


@subkernel
def _tidy(condition: Bits, field: Record) -> None:
    """Close the gaps in an interval, and make a field that passes every level `#`."""
    low, high, count = field.levels, -1, 0
    for level in range(field.levels):
        if not has(condition, field.start + level):
            low, high, count = low if count else level, level, count + 1
    if field.ordered or count == field.levels:
        allow(condition, field, low, high)


@subkernel
def _specify(condition: Bits, message: Bits, field: Record) -> None:
    """Test a sense for its present value, or for a random interval around it."""
    level, reach = level_in(message, field), field.ordered * field.levels * 0.5
    if level < field.levels:
        allow(condition, field, level - int(chance() * reach), level + int(chance() * reach))


@kernel
def cover(condition: Bits, message: Bits, fields: Record, wildcards: float) -> None:
    """Make a condition that matches the message, with about that share of `#`."""
    for word in range(len(condition)):
        condition[word] = 0
    for sense in range(len(fields)):
        if chance() >= wildcards:
            _specify(condition, message, fields[sense])


@kernel
def mutate(condition: Bits, message: Bits, fields: Record, rate: float) -> None:
    """Add, drop, widen or narrow tests at random. A condition that matched the message still does."""
    for sense in range(len(fields)):
        if chance() >= rate:
            continue
        field = fields[sense]
        level, other = level_in(message, field), int(chance() * field.levels)
        if not has(condition, field.start + field.levels):
            _specify(condition, message, field)
        elif field.levels <= 2 or level == field.levels or chance() < 0.3:
            allow(condition, field, 0, field.levels)
        else:
            # One value comes or goes; in an interval, so does all that lies beyond it.
            forbid = not has(condition, field.start + other)
            for each in range(field.levels):
                if each == other or (forbid and field.ordered and (each - other) * (other - level) > 0):
                    _put(condition, field.start + each, forbid)
            _put(condition, field.start + level, False)
            _tidy(condition, field)


@kernel
def cross(condition: Bits, mate: Bits, fields: Record) -> None:
    """Uniform crossover: take the mate's test for half of the senses."""
    for sense in range(len(fields)):
        if chance() < 0.5:
            start = fields[sense].start
            for at in range(start, start + fields[sense].levels + 1):
                _put(condition, at, has(mate, at))


@kernel
def intersect(condition: Bits, mate: Bits, fields: Record) -> None:
    """Partial intersection: in these fields, pass what either condition does, so `0` with `1` gives `#`."""
    for sense in range(len(fields)):
        field = fields[sense]
        for at in range(field.start, field.start + field.levels + 1):
            _put(condition, at, has(condition, at) and has(mate, at))
        _tidy(condition, field)
