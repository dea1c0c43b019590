"""Every literal that could be added to a body, with its truth in each row of a table of bindings."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Bools
from kbshell.engine.relations import Bindings, Ids
from kbshell.engine.relations.tuples import Tuples, distinct
from kbshell.learning.ilp.bias import CONSTANT, INPUT, OUTPUT
from kbshell.learning.ilp.clauses import ANY, Literal, column
from kbshell.learning.ilp.modes import EQUAL, Language, Mode, Slot
from kbshell.learning.ilp.thresholds import grid

_MOST_CONSTANTS = 48  # the commonest are tried
_MOST_PLACINGS = 64
# What a literal costs beyond its count of 1, so that plainer ones win a tie.
_NEGATION, _EQUATION = 0.5, 0.5
_BIT = 0.15  # of those that it takes to choose its constants

Answers = tuple[list[tuple[int, ...]], Bools]  # tuples of constants, and a row of truths for each


class Candidate(NamedTuple):
    """`size` counts literals as they will be written, and `variables` the new ones among those."""

    literal: Literal
    mode: Mode
    cost: float
    size: int
    variables: int

    @property
    def generates(self) -> bool:
        return not self.literal.negation and OUTPUT in self.mode.signs


class Examiner:
    def __init__(self, language: Language) -> None:
        self.language = language
        self.prover = language.prover
        self.bytes_in_frames = 0  # of all the frames that were made with it
        self._known: dict[Mode, tuple[Tuples, Answers]] = {}

    def tests(self, table: Bindings, slots: Sequence[Slot], first: int) -> Iterator[tuple[Candidate, Bools]]:
        """The literals that use a variable from `first` on."""
        if not first:
            yield from self._equations(table, slots)
        for mode in self.language.modes_for(slots[first:]):
            for way in placings(mode, slots, first, self.language):
                yield from self._tests(mode, way, self._answers(mode, [table[column(each)] for each in way]))

    def _equations(self, table: Bindings, slots: Sequence[Slot]) -> Iterator[tuple[Candidate, Bools]]:
        """Arguments of the head that are alike, or constant. They are written into the head."""
        negations = (0, 1) if self.language.bias.negation else (0,)
        for left, right in combinations(range(len(slots)), 2):
            if slots[left].resembles(slots[right]):
                same = table[column(left)] == table[column(right)]
                mode = Mode(EQUAL, INPUT + INPUT, (None, None), negations)
                yield from self._tests(mode, (left, right), ([()], same[None]))
        for at, slot in enumerate(slots):
            if slot.is_category:
                mode = Mode(EQUAL, INPUT + CONSTANT, (None, None), negations)
                yield from self._tests(mode, (at,), self._answers(mode, [table[column(at)]]))

    def _tests(self, mode: Mode, way: tuple[int, ...], answers: Answers) -> Iterator[tuple[Candidate, Bools]]:
        named = mode.signs.count(CONSTANT) if self.language.names else 0
        size = named + (mode.predicate != EQUAL)
        chosen = CONSTANT in mode.signs and not named
        extra = chosen * _BIT * (1 + math.log2(len(answers[0]) or 1))
        cost = size + extra + _EQUATION * (mode.predicate == EQUAL)
        variables = named + mode.signs.count(OUTPUT)
        for constants, truth in zip(*answers):
            literal = literal_of(mode, way, constants)
            if 0 in mode.negations:
                yield Candidate(literal, mode, cost, size, variables), truth
            if 1 in mode.negations:
                negated = Literal(literal.name, literal.arguments, 1)
                yield (
                    Candidate(negated, mode, max(cost, 1 + extra) + _NEGATION, max(size, 1), variables),
                    ~truth,
                )

    def _answers(self, mode: Mode, inputs: list[Ids]) -> Answers:
        if mode.comparison:
            return grid(inputs[0], mode.comparison, self.prover.terms)
        if mode.predicate == EQUAL and CONSTANT in mode.signs:
            return self._grouped(mode, np.arange(len(inputs[0])), inputs, len(inputs[0]))
        listing = self.language.inferred.listings.get(mode.predicate)
        if listing is None:
            return self._asked(mode, inputs)
        if mode not in self._known:  # a relation that can be listed is asked once, about all that it holds
            keys = Tuples(len(inputs), self.prover.terms.entries)
            keys.add([listing[at] for at in mode.at(INPUT)], len(listing[0]))
            constants, truths = self._asked(mode, keys.take(keys.rows()))
            self._known[mode] = keys, (constants, np.hstack([truths, np.zeros((len(truths), 1), bool)]))
        keys, (constants, truths) = self._known[mode]
        self.prover.spend(len(inputs[0]) // 3, steps=0.2)
        return constants, truths.take(keys.find(inputs, len(inputs[0])), axis=1)

    def _asked(self, mode: Mode, inputs: list[Ids]) -> Answers:
        """One join, with variables in the place of constants, answers for all of them."""
        table = Bindings({column(at): ids for at, ids in zip(mode.at(INPUT), inputs)})
        arguments = tuple(ANY if sign == OUTPUT else at for at, sign in enumerate(mode.signs))
        body, wanted = [Literal(mode.predicate.name, arguments)], [column(at) for at in mode.at(CONSTANT)]
        if not wanted:
            return [()], self.prover.holds(table, body)[None]
        if not (found := self.prover.extend(table, body, wanted)):
            return [], np.zeros((0, table.size), bool)
        return self._grouped(mode, found[0], [found[1][name] for name in wanted], table.size)

    def _grouped(self, mode: Mode, rows: Ids, values: list[Ids], size: int) -> Answers:
        groups = distinct(values, len(rows))
        which = groups.find(values, len(rows))
        commonest = np.argsort(-np.bincount(which, minlength=groups.size), kind="stable")
        spelt = zip(commonest.tolist(), zip(*(ids.tolist() for ids in groups.take(commonest))))
        chosen = dict(islice((each for each in spelt if self._can_spell(mode, each[1])), _MOST_CONSTANTS))
        ranks = np.full(groups.size, len(chosen))
        ranks[list(chosen)] = np.arange(len(chosen))
        truths = np.zeros((len(chosen) + 1, size), bool)
        truths[ranks.take(which), rows] = True
        return list(chosen.values()), truths[:-1]

    def _can_spell(self, mode: Mode, constants: tuple[int, ...]) -> bool:
        language = self.language
        if len(language.inferred.known(np.array(constants))) < len(constants):
            return False
        return not language.names or all(
            language.name_of(constant, mode.types[at]) for constant, at in zip(constants, mode.at(CONSTANT))
        )


def placings(mode: Mode, slots: Sequence[Slot], first: int, language: Language) -> list[tuple[int, ...]]:
    """The ways to fill a mode's inputs with different variables, one of them from `first` on."""
    deepest, inferred = language.bias.max_depth - (OUTPUT in mode.signs), language.inferred
    choices = [
        [each for each, slot in enumerate(slots) if slot.depth <= deepest and slot.fits(mode, at, inferred)]
        for at in mode.at(INPUT)
    ]
    ways = (way for way in product(*choices) if max(way) >= first and len(set(way)) == len(way))
    return list(islice(ways, _MOST_PLACINGS))


def literal_of(mode: Mode, way: tuple[int, ...], constants: tuple[int, ...] = ()) -> Literal:
    inputs, fixed = iter(way), iter(constants)
    arguments = (
        ANY if sign == OUTPUT else next(inputs) if sign == INPUT else ~next(fixed) for sign in mode.signs
    )
    return Literal(mode.predicate.name, tuple(arguments))
