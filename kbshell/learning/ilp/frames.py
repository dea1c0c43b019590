"""A table of bindings, with the truth of every literal in each row.

Bodies that make the same variables share a frame and differ only in the rows that they keep. So all the
refinements of a body are scored without a join, by folding the bits of its rows into examples.
"""

from collections.abc import Sequence

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine.relations import Bindings, Ids
from kbshell.learning.ilp.bias import OUTPUT
from kbshell.learning.ilp.clauses import Literal, column, variables_of
from kbshell.learning.ilp.literals import Candidate, Examiner
from kbshell.learning.ilp.modes import Language, Mode, Slot
from kbshell.learning.ilp.sample import Covers, ExampleTable, packed

_SHARED_ROWS = 6_000  # a larger frame is made for the rows of one body alone
MOST_ROWS = 60_000
TRAITS = np.dtype(
    [
        ("cost", float),
        ("size", int),
        ("variables", int),
        ("generates", bool),
        ("touches", int),
        ("fan_out", float),
        ("bit", int),
    ]
)


class Frame:
    """Rows are in the order of their examples. Each has a bit in `words` for each of `tests`."""

    def __init__(
        self, examiner: Examiner, sample: ExampleTable, table: Bindings, slots: list[Slot], examples: Ids
    ) -> None:
        self.examiner = examiner
        self.sample = sample
        self.table = table
        self.slots = slots
        self.examples = examples
        self.tests: list[Candidate] = []
        self.traits = np.zeros(0, TRAITS)
        self.words = np.zeros((0, table.size), np.uint64)
        self._wider: dict[int, tuple[Frame, Ids] | None] = {}

    @classmethod
    def of(cls, examiner: Examiner, sample: ExampleTable, slots: list[Slot]) -> "Frame":
        """The frame of the empty body."""
        frame = cls(examiner, sample, sample.table, slots, np.arange(len(sample)))
        frame._examine(0)
        return frame

    def refinements(self, rows: Ids, allowed: Bools, deniable: bool) -> tuple[Ids, Covers]:
        """The allowed tests that change a body with these rows, and their covers.

        They leave it a positive or, if it may be negated as a whole, any example.
        """
        sample, words, examples = self.sample, self.words.take(rows, axis=1), self.examples.take(rows)
        starts = np.append(0, (examples[1:] != examples[:-1]).nonzero()[0] + 1)
        folded = np.zeros((len(words), sample.bits), np.uint64)
        folded[:, sample.places.take(examples.take(starts))] = np.bitwise_or.reduceat(words, starts, axis=1)
        bits = self.traits["bit"]
        helps = _bits(np.bitwise_or.reduce(folded[:, : None if deniable else sample.positives], axis=1), bits)
        changes = self.traits["generates"] | ~_bits(np.bitwise_and.reduce(words, axis=1), bits)
        (tests,) = (allowed & helps & changes).nonzero()
        bits = bits.take(tests)
        octets = (
            folded.view(np.uint8)
            .reshape(len(words), sample.bits, 8)
            .transpose(0, 2, 1)
            .reshape(-1, sample.bits)
        )
        self.examiner.prover.spend(len(rows) + len(tests) * sample.bits // 30, steps=2)
        return tests, packed(octets.take(bits >> 3, axis=0) & (1 << (bits & 7)).astype(np.uint8)[:, None]).T

    def refined(self, rows: Ids, test: int) -> "tuple[Frame, Ids] | None":
        """The frame and rows of a body with one more test. None if that is too large, or of no use."""
        rows = self._passing(rows, test)
        if not self.tests[test].generates:
            return self, rows
        if test not in self._wider:
            everyone = self._passing(np.arange(self.table.size), test)
            if len(everyone) * self.tests[test].mode.fan_out > _SHARED_ROWS and 2 * len(rows) < len(everyone):
                own = self._widened(rows, test)
                return own and (own[0], np.arange(len(own[1])))
            self._wider[test] = self._widened(everyone, test)
        if not (shared := self._wider[test]):
            return None
        kept = np.zeros(self.table.size, bool)
        kept[rows] = True
        return shared[0], kept.take(shared[1]).nonzero()[0]

    def _passing(self, rows: Ids, test: int) -> Ids:
        word, bit = divmod(int(self.traits["bit"][test]), 64)
        return rows.compress(self.words[word].take(rows) & np.uint64(1 << bit))

    def _widened(self, rows: Ids, test: int) -> "tuple[Frame, Ids] | None":
        """A frame with a test's new variables, and the row of this one that each of its rows extends."""
        literal, mode = self.tests[test][:2]
        found = widened(self.table.take(rows), self.slots, literal, mode, self.examiner.language)
        if not found:
            return None
        origins, table, slots = found
        is_function, origins = len(origins) == len(rows), rows.take(origins)
        frame = Frame(self.examiner, self.sample, table, slots, self.examples.take(origins))
        frame.tests, frame.traits = list(self.tests), self.traits
        if is_function:  # used again, it would give the same values
            del frame.tests[test]
            frame.traits = np.delete(self.traits, test)
        frame.words = self.words.take(origins, axis=1)
        frame._examine(len(self.slots))
        self.examiner.bytes_in_frames += frame.words.nbytes + 8 * table.size * (2 + len(slots))
        return frame, origins

    def _examine(self, first: int) -> None:
        """Add the tests on the variables from `first` on. Of those that agree in every row, one is enough."""
        size, positives = self.table.size, int(self.examples.searchsorted(self.sample.positives))
        relevant = size if self.examiner.language.bias.negation else positives
        found: dict[object, tuple[Candidate, Bools]] = {}
        for test, truth in self.examiner.tests(self.table, self.slots, first):
            if truth[:relevant].any() and (test.generates or not truth.all()):
                key = test.literal if test.generates else np.packbits(truth).tobytes()
                if key not in found or test.cost < found[key][0].cost:
                    found[key] = test, truth
        octets = np.zeros((-(-len(found) // 64) * 8, size), np.uint8)
        traits = []
        for at, (test, truth) in enumerate(found.values()):
            octets[at >> 3] |= truth.view(np.uint8) * np.uint8(1 << (at & 7))
            touches = sum(1 << each for each in variables_of([test.literal]) if each >= self.sample.arity)
            bit = 64 * len(self.words) + at
            traits.append(
                (*test[2:], test.generates, touches, test.mode.fan_out if test.generates else 1, bit)
            )
            self.tests.append(test)
        words = np.ascontiguousarray(octets.reshape(-1, 8, size).transpose(0, 2, 1)).view(np.uint64)[..., 0]
        self.words = np.concatenate([self.words, words])
        self.traits = np.concatenate([self.traits, np.array(traits, TRAITS)])
        self.examiner.prover.spend(size * (3 + len(found) // 16), steps=3 + len(found) / 8)


def widened(
    table: Bindings, slots: Sequence[Slot], literal: Literal, mode: Mode, language: Language
) -> tuple[Ids, Bindings, list[Slot]] | None:
    """A table joined with a literal, unless that is too large or only repeats a variable that it has."""
    most = max(MOST_ROWS, table.size)
    if table.size * mode.fan_out > most:
        return None
    found = language.prover.extend(table, [literal.numbered(len(slots))])
    if not found or not 0 < len(found[0]) <= most:
        return None
    order = np.argsort(found[0], kind="stable")
    origins, wider = found[0].take(order), found[1].take(order)
    new = [wider[column(len(slots) + at)] for at in range(mode.signs.count(OUTPUT))]
    if all(any(np.array_equal(ids, wider[name]) for name in table.columns) for ids in new):
        return None
    depth = 1 + max(slots[each].depth for each in variables_of([literal]))
    added = [language.slot(ids, mode.types[at], depth) for ids, at in zip(new, mode.at(OUTPUT))]
    return origins, wider, [*slots, *added]


def _bits(words: Covers, places: Ids) -> Bools:
    return np.unpackbits(words.view(np.uint8), bitorder="little").take(places).view(bool)
