"""The ways in which each predicate may be used in a body, as declared or as the data shows."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from kbshell.engine.relations import Bindings, Ids, Predicate
from kbshell.engine.relations.tuples import distinct
from kbshell.learning.ilp.bias import CONSTANT, INPUT, OUTPUT, Bias, Declaration
from kbshell.learning.ilp.clauses import ANY, PARTS, Body, Literal, column
from kbshell.learning.ilp.inference import InferredTypes, Place, is_category, unique
from kbshell.learning.ilp.prover import Prover
from kbshell.learning.ilp.sample import ExampleTable
from kbshell.model import Term

EQUAL = Predicate("=", 2)
# Each comparison of a value with a threshold, by whether it holds below, at and above it.
COMPARISONS = {
    (False, False, True): ">",
    (False, True, True): ">=",
    (True, True, False): "=<",
    (True, False, False): "<",
}
_MOST_MODES = 48  # of one predicate; a wide table would have thousands


class Mode(NamedTuple):
    """Each argument is an old variable (INPUT), a new one (OUTPUT) or a CONSTANT."""

    predicate: Predicate
    signs: str
    types: tuple[Term | None, ...]
    negations: tuple[int, ...] = (0,)  # 0 if it may be affirmed, and 1 if negated
    comparison: str = ""  # what it does, if it compares a value with a threshold
    fan_out: float = 1.0  # solutions for a row

    def at(self, sign: str) -> list[int]:
        return [at for at, each in enumerate(self.signs) if each == sign]


class Slot(NamedTuple):
    """What is known about a variable: its declared type, and what its values show."""

    type: Term | None
    depth: int
    akin: set[Place]
    values: Ids
    is_measure: bool
    is_calendar: bool
    is_category: bool = False

    def fits(self, mode: Mode, at: int, inferred: InferredTypes) -> bool:
        place, wanted = (mode.predicate, at), mode.types[at]
        if mode.comparison and wanted is None:
            return self.is_measure and not self.is_calendar
        if self.is_measure and at and mode.signs[0] == OUTPUT:
            return False  # that other things are just as long is mostly chance
        if wanted is None or self.type is None:
            return place in self.akin or place not in inferred.values
        return wanted == self.type

    def resembles(self, other: "Slot") -> bool:
        if self.type is not None and other.type is not None:
            return self.type == other.type
        return 3 * len(np.intersect1d(self.values, other.values, True)) >= min(
            len(self.values), len(other.values)
        )


class Language:
    """The modes of a task.

    Where a bias allows no constants, a predicate that is true of one thing alone still names that thing.
    Such `names` are searched as constants are, and spelt as literals afterwards.
    """

    def __init__(self, target: Predicate, bias: Bias, sample: ExampleTable, prover: Prover) -> None:
        self.target = target
        self.bias = bias
        self.prover = prover
        known = [each for each in prover.database.predicates if each.arity]
        offered = known if bias.predicates is None else bias.predicates
        self.predicates = [each for each in offered if each != target and each.arity]
        self.inferred = inferred = InferredTypes(
            [each for each in self.predicates if each not in (EQUAL, PARTS)], prover
        )
        if bias.predicates is None and self._lists_are_closed(sample):
            self.predicates.append(PARTS)
        self.names: dict[tuple[int, Term | None], str] = {}
        if not bias.constants and bias.declarations is None:
            singles = (each for each, ids in inferred.listings.items() if each.arity == len(ids[0]) == 1)
            self.names = {
                (int(inferred.listings[each][0][0]), self._types(each)[0]): each.name for each in singles
            }
        self.head = [self._head_slot(at, sample) for at in range(target.arity)]
        self._identifying = {
            place for slot in self.head if not slot.is_category for place in inferred.holding(slot.values)
        }
        self.modes = list(self._modes(directed=True))
        self._modes_for: dict[object, list[Mode]] = {}

    def slot(self, ids: Ids, type_: Term | None, depth: int) -> Slot:
        inferred = self.inferred
        values = unique(inferred.known(ids))
        is_measure = self.bias.constants and inferred.are_numbers(values)
        is_calendar = type_ in self.bias.calendar
        if is_measure and type_ is None:
            is_measure = not inferred.are_keys(values, in_head=not depth)
        elif is_measure and not is_calendar:
            is_measure = all(self._types(each)[0] != type_ for each in inferred.listings if each.arity > 1)
        return Slot(type_, depth, inferred.akin(values), values, is_measure, is_calendar)

    def modes_for(self, slots: Sequence[Slot]) -> list[Mode]:
        """Those that take one of some variables as an input."""
        key = tuple((slot.type, slot.is_measure, frozenset(slot.akin)) for slot in slots)
        if key not in self._modes_for:
            self._modes_for[key] = [
                mode
                for mode in self.modes
                if any(slot.fits(mode, at, self.inferred) for at in mode.at(INPUT) for slot in slots)
            ]
        return self._modes_for[key]

    def is_recursive(self, body: Body) -> bool:
        """Whether it ends in a call of the target. The background may use that name with another arity."""
        return bool(body) and Predicate(body[-1].name, len(body[-1].arguments)) == self.target

    def name_of(self, constant: int, type_: Term | None) -> str | None:
        return self.names.get((constant, type_)) or self.names.get((constant, None))

    def type_of(self, argument: int, variable: int) -> Literal | None:
        """The plainest literal that is true of all the examples' values for an argument of the head."""
        slot, values = self.head[argument], self.inferred.values
        modes = [
            mode
            for mode in self.modes
            if mode.signs.replace(OUTPUT, "") == INPUT
            if slot.fits(mode, at := mode.signs.index(INPUT), self.inferred)
            if np.isin(slot.values, values.get((mode.predicate, at), [])).all()
        ]
        if not modes:
            return None
        mode = min(modes, key=lambda each: len(each.signs))
        return Literal(mode.predicate.name, tuple(variable if sign == INPUT else ANY for sign in mode.signs))

    def could_be(self, slot: Slot, argument: Slot) -> bool:
        """Whether a variable could stand for an argument of the head. Parts of lists are in no relation."""
        if slot.type is not None and argument.type is not None:
            return slot.type == argument.type
        kinds = [
            {type(self.prover.terms.entries[each]) for each in ids[:20]}
            for ids in (slot.values, argument.values)
        ]
        if kinds[0].isdisjoint(kinds[1]):
            return False
        return slot.resembles(argument) or not argument.akin or tuple in kinds[0]

    def undirected(self) -> list[Mode]:
        """The modes without constants that give a new variable, whichever way the bias would call them."""
        return [
            mode
            for mode in self._modes(directed=False)
            if OUTPUT in mode.signs and CONSTANT not in mode.signs
        ]

    def _lists_are_closed(self, sample: ExampleTable) -> bool:
        """Whether the examples hold lists that no predicate of the background takes apart."""
        prover, last = self.prover, self.target.arity
        openers = (
            Literal(each.name, (0, *[ANY] * (each.arity - 1)))
            for each in self.predicates
            if each.arity > 1 and each not in self.inferred.listings and prover.database.can_call(each, [0])
        )
        tables = (Bindings({column(0): sample.table[column(at)][:20]}) for at in range(last))
        lists = [each for each in tables if prover.holds(each, [Literal(PARTS.name, (0, ANY, ANY))]).any()]
        return bool(lists) and not any(prover.holds(lists[0], [each]).any() for each in openers)

    def _head_slot(self, at: int, sample: ExampleTable) -> Slot:
        """A head's argument may be a constant if Aleph's mode says so, or else if its values repeat."""
        ids, declared = sample.table[column(at)], self.bias.declarations
        slot = self.slot(ids, self._types(self.target)[at], 0)
        repeats = len(slot.values) ** 2 <= len(ids) and is_category(ids[: sample.positives])
        if declared is not None:
            signs = {each.signs[at] for each in declared if each.predicate == self.target}
            unmade = OUTPUT in signs and all(
                slot.type not in each.types for each in declared if each.predicate != self.target
            )
            return slot._replace(is_category=CONSTANT in signs or (unmade and repeats))
        return slot._replace(is_category=self.bias.constants and repeats and not slot.is_calendar)

    def _types(self, predicate: Predicate) -> tuple[Term | None, ...]:
        return self.bias.types.get(predicate, (None,) * predicate.arity)

    def _modes(self, directed: bool) -> Iterator[Mode]:
        bias = self.bias
        negations = (0, 1) if bias.negation else (0,)
        if bias.declarations is not None:
            for declaration in bias.declarations:
                if declaration.predicate != self.target:
                    yield from self._declared(declaration, (1,) if declaration.negated else negations)
            return
        for predicate in self.predicates:
            inputs = bias.inputs.get(predicate, ()) if directed else ()
            choices = [self._signs(predicate, at, at in inputs) for at in range(predicate.arity)]
            found = (
                Mode(predicate, signs, self._types(predicate), negations) for signs in _simplest(choices)
            )
            yield from filter(None, map(self._checked, found))
        if bias.constants:
            yield from _thresholds((None, None))

    def _signs(self, predicate: Predicate, at: int, is_input: bool) -> str:
        if predicate in self.bias.totals and not is_input:
            return OUTPUT
        signs, listing = INPUT if is_input else INPUT + OUTPUT, self.inferred.listings.get(predicate)
        if self.bias.constants:
            constant = (
                listing
                and is_category(self.inferred.known(listing[at]))
                and (predicate, at) not in self._identifying
                and self._types(predicate)[at] not in self.bias.calendar
            )
        else:
            values, type_ = self.inferred.values.get((predicate, at)), self._types(predicate)[at]
            constant = any(
                kind in (None, type_) and (values is None or each in values) for each, kind in self.names
            )
        return signs + CONSTANT if constant else signs

    def _declared(self, declaration: Declaration, negations: tuple[int, ...]) -> Iterator[Mode]:
        """In Aleph, an output may be a variable that is there already."""
        predicate, signs, types, _ = declaration
        if predicate == EQUAL and sorted(signs) == sorted(INPUT + CONSTANT):
            yield Mode(predicate, INPUT + CONSTANT, types, negations)
        elif predicate in self.bias.undefined_comparisons(self.prover.database.predicates):
            yield from _thresholds(types)
        elif signs == INPUT + CONSTANT and (comparison := self._comparison(predicate, 0.5)):
            if comparison != self._comparison(predicate, 7):  # it wants floats, and here 2.0 is 2
                predicate = Predicate(comparison, 2)
            yield Mode(predicate, signs, types, negations, comparison)
        else:
            choices = [INPUT + OUTPUT if sign == OUTPUT else sign for sign in signs]
            found = (Mode(predicate, each, types, negations) for each in _simplest(choices))
            yield from filter(None, map(self._checked, found))

    def _comparison(self, predicate: Predicate, cut: float) -> str:
        """What a predicate such as `gteq` does, found by trying it around a threshold."""
        if predicate in self.inferred.listings and len(self.inferred.listings[predicate][0]):
            return ""
        values, thresholds = [cut + each for each in (-1, 0, 1, -16, 0, 83)], [cut] * 6
        table = Bindings(
            {column(at): self.prover.terms.encode_all(each) for at, each in enumerate((values, thresholds))}
        )
        below, at, above, *again = self.prover.holds(table, [Literal(predicate.name, (0, 1))]).tolist()
        return COMPARISONS.get((below, at, above), "") if again == [below, at, above] else ""

    def _checked(self, mode: Mode) -> Mode | None:
        """The mode with its fan-out, unless the engine cannot run it."""
        inputs, listing = mode.at(INPUT), self.inferred.listings.get(mode.predicate)
        if mode.predicate == PARTS:
            return mode if mode.signs[0] == INPUT or mode.signs[1:] == INPUT + INPUT else None
        if not self.prover.database.can_call(mode.predicate, inputs):
            return None
        if listing is None or OUTPUT not in mode.signs:
            return mode
        rows = len(listing[0])
        keys = distinct([listing[at] for at in inputs + mode.at(CONSTANT)], rows).size
        return mode._replace(fan_out=rows / keys) if rows else None


def _thresholds(types: tuple[Term | None, ...]) -> Iterator[Mode]:
    for operator in (">", "=<"):
        yield Mode(Predicate(operator, 2), INPUT + CONSTANT, types, comparison=operator)


def _simplest(choices: list[str]) -> list[str]:
    """A sign for each argument, with an input among them. Of too many, those with the most outputs."""
    found = [""]
    for signs in choices:
        found = ["".join(each) for each in product(found, signs)]
        found = sorted(found, key=lambda each: -each.count(OUTPUT))[: 8 * _MOST_MODES]
    return [each for each in found if INPUT in each][:_MOST_MODES]
