"""A theory compiled into levels, and forward chaining through them."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from kbshell.data.table import Bools, Floats, Ints, Table
from kbshell.engine.answers import Answer, beliefs_in
from kbshell.engine.arithmetic import shown
from kbshell.engine.arrays import EDGE, TIE, Signals
from kbshell.engine.blocks import Block, Link, Member, Shape
from kbshell.engine.calculus import CALCULI, certainty_of, margin_of
from kbshell.engine.circuit import Circuit
from kbshell.engine.decisions import verdict
from kbshell.engine.formulas import Formula
from kbshell.engine.inputs import Inputs, TableInputs
from kbshell.engine.layout import Layout
from kbshell.engine.state import State
from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.language.parser import collector_paused
from kbshell.model import Conclusion, Kind, Proposition, Symbol, Theory, Value
from kbshell.model.dependencies import Unit

UNDECIDED = -1
_CELLS_PER_CHUNK = 2**21  # keeps the arrays of one chunk of rows in the processor's cache
_MOST_EXTRA_ROUNDS = 10_000  # graded beliefs can approach their fixpoint without reaching it

Override = tuple[int, float, float, float]  # a slot, with its belief, certainty and margin


class Scores(NamedTuple):
    """What a network makes of one name, for each row of a table.

    A yes/no name has the values False and True. A numeric one has none, and `beliefs` holds its number.
    """

    values: tuple[Value | bool, ...]
    beliefs: Floats  # a row for each case, a column for each value
    decisions: Ints  # an index into `values`, or UNDECIDED; for an `any of`, its best value
    referred: Bools


class Level:
    """Conclusions that need nothing from one another, except through a cycle of logical rules."""

    def __init__(self, layout: Layout, units: list[Unit], members: "Members", recursive: bool) -> None:
        self.recursive = recursive
        self.circuit = Circuit(layout)
        symbols = [layout.vocabulary[name] for name, _ in units]
        shapes: dict[Shape, list[Member]] = defaultdict(list)
        for symbol, (_, value) in zip(symbols, units):
            if not symbol.kind.numeric:
                shape, of_unit = members.of(symbol, value)
                shapes[shape] += of_unit
        first = len(layout.slots)
        slots = [layout.allot((each.symbol.name, each.value) for each in group) for group in shapes.values()]
        self.slots = slice(first, len(layout.slots))
        self.blocks = [Block(shape, shapes[shape], self.circuit, own) for shape, own in zip(shapes, slots)]
        self.formulas = [Formula(symbol, self.circuit) for symbol in symbols if symbol.kind.numeric]
        self.circuit.close()
        self._steps: list[Block | Formula] = [*self.blocks, *self.formulas]
        for step in self._steps:
            step.close(self.circuit)

    def run(self, state: State, overrides: list[Override]) -> Signals:
        """Draw this level's conclusions, and return the table of its premises."""
        if not self.recursive:
            return self._fire(state, overrides)
        margins = state.margins[self.slots]
        state.signals[2 * self.slots.start : 2 * self.slots.stop] = -1  # the least fixpoint starts from false
        rounds = np.zeros(len(margins), int)
        for number in range(len(margins) + _MOST_EXTRA_ROUNDS):
            before = margins.copy()
            table = self._fire(state, overrides)
            risen = margins > before + EDGE
            if not risen.any():
                break
            rounds[risen[:, 0]] = number
            np.maximum(margins, before, out=margins)
        state.rounds.update(enumerate(rounds.tolist(), self.slots.start))
        return table

    def _fire(self, state: State, overrides: list[Override]) -> Signals:
        table = self.circuit.run(state)
        for step in self._steps:
            step.run(state, table)
        for slot, belief, certainty, margin in overrides:
            if self.slots.start <= slot < self.slots.stop:
                state.beliefs[slot], state.contradicted[slot] = belief, False
                state.signals[2 * slot], state.signals[2 * slot + 1] = certainty, margin
        return table


class Members:
    """Sorts each name's rules by the proposition that they conclude."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._sorted: dict[str, tuple[Shape, dict[Value | None, Member]]] = {}

    def of(self, symbol: Symbol, value: Value | None) -> tuple[Shape, list[Member]]:
        if symbol.name not in self._sorted:
            self._sorted[symbol.name] = self._sort(symbol)
        shape, members = self._sorted[symbol.name]
        return shape, [members[value]] if symbol.kind is Kind.ANY_OF else list(members.values())

    def _sort(self, symbol: Symbol) -> tuple[Shape, dict[Value | None, Member]]:
        priors = zip(symbol.outcomes, self.layout.priors(symbol))
        members = {value: Member(symbol, value, prior, []) for value, prior in priors}
        for rule, conclusion in symbol.rules:
            if isinstance(conclusion, Conclusion) and isinstance(conclusion.target, Proposition):
                members[conclusion.target.value].links.append(Link(rule, conclusion))
        size = len(members) if symbol.kind is Kind.ONE_OF else 1
        return Shape(size, symbol.is_defined, self.layout.competing(symbol)), members


class Network:
    """The compiled form of a theory without relations. It never changes, and any thread may run it."""

    def __init__(self, theory: Theory, calculus: str | None = None) -> None:
        self.theory = theory
        self.calculus = calculus or theory.calculus
        if self.calculus not in CALCULI:
            raise KbshellError(f"There is no calculus `{calculus}`. The calculi are {listing(CALCULI)}.")
        with collector_paused(), np.errstate(all="ignore"):
            self.layout = Layout(theory.vocabulary, CALCULI[self.calculus])
            members, cyclic = Members(self.layout), set[Unit]().union(*theory.dependencies.cycles)
            self.levels = [
                Level(self.layout, units, members, recursive=not cyclic.isdisjoint(units))
                for units in theory.dependencies.levels
            ]

    def symbol(self, name: str) -> Symbol:
        """The symbol of a name that a user gave."""
        vocabulary, name = self.theory.vocabulary, normalize("NFC", str(name))
        if name not in vocabulary:
            raise KbshellError(
                f"The knowledge base has no name `{name}`. {did_you_mean(name, vocabulary)}".strip()
            )
        return vocabulary[name]

    def evaluate(self, inputs: Inputs, ranged: bool = False) -> State:
        """Chain forward from the inputs: to the beliefs or, if `ranged`, to their ranges."""
        state = State(inputs, ranged)
        overrides = list(self._overrides(inputs.overrides))
        with np.errstate(all="ignore"):
            for level in self.levels:
                state.tables.append(level.run(state, overrides))
        return state

    def _overrides(self, answers: Mapping[str, Answer]) -> Iterator[Override]:
        for name, answer in answers.items():
            symbol = self.theory.vocabulary[name]
            if not symbol.kind.numeric:
                beliefs = np.array(beliefs_in(symbol, answer))[:, None]
                certainties = certainty_of(beliefs, np.array(self.layout.priors(symbol))[:, None])
                exclusive = symbol.kind is Kind.ONE_OF and beliefs.any()
                margins = margin_of(beliefs, self.layout.competing(symbol)) if exclusive else 2 * beliefs - 1
                given = zip(self.layout.slots_of(symbol), beliefs[:, 0], certainties[:, 0], margins[:, 0])
                yield from (override for override in given if not np.isnan(override[1]))

    def chunks(self, table: Table) -> list[slice]:
        """The rows of a table, in stretches of a good size to evaluate at once."""
        return [
            slice(start, min(start + self._chunk, len(table))) for start in range(0, len(table), self._chunk)
        ]

    @cached_property
    def _chunk(self) -> int:
        links = (len(block.links) for level in self.levels for block in level.blocks)
        return min(max(_CELLS_PER_CHUNK // (sum(links) + len(self.layout.slots) + 1), 128), 2**14)

    def states(self, table: Table) -> Iterator[tuple[slice, State]]:
        """Evaluate a table, a chunk of rows at a time. Columns are matched to inputs by name."""
        inputs = TableInputs(self.layout, table)
        return ((rows, self.evaluate(inputs.take(rows))) for rows in self.chunks(table))

    def score(self, table: Table, name: str) -> Scores:
        """The beliefs and decisions about one concluded name, for every row."""
        symbol = self.symbol(name)
        if symbol.is_input:
            raise KbshellError(f"No rule concludes `{name}`.")
        inputs = TableInputs(self.layout, table)

        def score_rows(rows: slice) -> Scores:
            return scores_of(self.evaluate(inputs.take(rows)), symbol)

        chunks = self.chunks(table)
        if len(chunks) < 2:
            return score_rows(slice(0, len(table)))
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:  # numpy lets go of the interpreter
            values, beliefs, decisions, referred = zip(*pool.map(score_rows, chunks))
        return Scores(values[0], np.concatenate(beliefs), np.concatenate(decisions), np.concatenate(referred))


def scores_of(state: State, symbol: Symbol) -> Scores:
    if symbol.kind.numeric:
        undecided = np.full(state.columns, UNDECIDED)
        return Scores((), shown(state.number(symbol.name))[:, None], undecided, np.zeros(state.columns, bool))
    margins, referred = verdict(state, symbol)
    beliefs, values = state.beliefs[state.layout.slots_of(symbol)], tuple(symbol.values)
    if symbol.kind is Kind.YES_NO:
        beliefs, margins, values = (
            np.vstack([1 - beliefs, beliefs]),
            np.vstack([-margins, margins]),
            (False, True),
        )
    decisions = np.where(margins.max(axis=0) > TIE, margins.argmax(axis=0), UNDECIDED)
    return Scores(values, beliefs.T, decisions, referred)
