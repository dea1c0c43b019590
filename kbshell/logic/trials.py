"""Runs variants of a case, and finds the values of an input at which their results can differ."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine import Evaluation, Inputs, Network
from kbshell.engine.answers import Answer
from kbshell.language.lowering import guard_of
from kbshell.logic.crossings import crossings
from kbshell.logic.intervals import KNOWN, YES, IntervalSet
from kbshell.logic.regions import Box, Space, bounds_of, on_scale, step_of
from kbshell.model import (
    Assignment,
    Compound,
    Fuzzy,
    Kind,
    Proposition,
    Symbol,
    Term,
    Unknown,
    names_in,
    names_read,
)
from kbshell.model.dependencies import reachable

Answers: TypeAlias = dict[str, Answer]
# A number in each case of a batch, and the thresholds at which it matters.
Gauge: TypeAlias = tuple[Callable[[Evaluation], Floats], Sequence[float]]

_CELLS = 2**21  # rules times cases in one evaluation
_MOST_SEEDS = 200


class Trials:
    """Variants of `case`, or of a case in which all is unknown. Past `deadline`, they raise TimeoutError."""

    def __init__(
        self, network: Network, space: Space, case: Inputs | None = None, deadline: float = math.inf
    ) -> None:
        self.network, self.space, self.case, self.deadline = network, space, case, deadline
        self.vocabulary = space.vocabulary
        self._read: dict[str, set[str]] = {}
        self.batch = max(16, _CELLS // (len(network.links) + 100))

    def measure(
        self, changes: Sequence[Mapping[str, Answer]], read: Callable[[Evaluation], Floats]
    ) -> Floats:
        """What `read` makes of each variant, along the last axis."""
        batches = (changes[start : start + self.batch] for start in range(0, len(changes), self.batch))
        return np.concatenate([read(self._evaluate(each)) for each in batches], axis=-1)

    def check_time(self) -> None:
        if time.monotonic() >= self.deadline:
            raise TimeoutError

    def _evaluate(self, changes: Sequence[Mapping[str, Answer]]) -> Evaluation:
        self.check_time()
        return self.network.evaluate(self.network.variants(changes, self.case))

    def behind(self, names: Iterable[str]) -> set[str]:
        """Some names, and all that they depend on."""
        return reachable(names, self._sources)

    def moved_by(self, name: str) -> set[str]:
        """A name, and all that depend on it."""
        return reachable([name], self._readers.__getitem__)

    def _sources(self, name: str) -> set[str]:
        if name not in self._read:
            self._read[name] = {*self.vocabulary[name].names_read()} | (
                self.vocabulary.keys() & {guard_of(name)}
            )
        return self._read[name]

    def inputs_behind(self, names: Iterable[str]) -> list[Symbol]:
        reached = self.behind(names)
        return [each for name, each in self.vocabulary.items() if name in reached and each.is_input]

    @cached_property
    def computed(self) -> list[Term]:
        """The tested numbers that are no inputs, and cannot be solved for one."""
        derived = {name for name, each in self.vocabulary.items() if each.kind.numeric and not each.is_input}
        return [
            each
            for each in self.space.cuts
            if isinstance(each, Compound) or (isinstance(each, str) and each in derived)
        ]

    @cached_property
    def continuous(self) -> set[str]:
        """The names whose exact number matters, and not just its side of some thresholds."""
        graded = (atom for atom in self.vocabulary.tested if isinstance(atom, (Fuzzy, Unknown)))
        names = [name for term in self.computed for name in names_in(term)]
        for atom in graded:
            names += (
                n for n in names_read(atom) if isinstance(atom, Fuzzy) or not self.vocabulary[n].is_input
            )
        return self.operands(names)

    def operands(self, names: Iterable[str]) -> set[str]:
        """Some names, and all that enter their formulas."""

        def direct(name: str) -> Iterable[str]:
            symbol = self.vocabulary[name]
            steps = (
                [symbol.let]
                if symbol.let
                else [each for _, each in symbol.rules if isinstance(each, Assignment)]
            )
            return (operand for step in steps for operand in names_in(step.expression))

        return reachable(names, direct)

    @cached_property
    def _readers(self) -> dict[str, set[str]]:
        readers = defaultdict(set)
        for name in self.vocabulary:
            for read in self._sources(name):
                readers[read].add(name)
        return readers

    def gauges(self, symbol: Symbol) -> list[Gauge]:
        """The tested numbers that move with an input."""
        moved = self.moved_by(symbol.name)
        terms = (term for term in self.computed if not moved.isdisjoint(names_in(term)))
        return [gauge_of(term, self.space.cuts[term]) for term in terms]

    def stretches(
        self, symbol: Symbol, near: float, changes: Mapping[str, Answer], gauges: Sequence[Gauge] = ()
    ) -> list[IntervalSet]:
        """The range of a numeric input, cut at its own thresholds and where a gauge passes one."""
        cuts = self.space.cuts.get(symbol.name, [])
        if gauges:

            def read(run: Evaluation) -> Floats:
                return np.array([number(run) for number, _ in gauges])

            def sweep(numbers: Floats) -> Floats:
                return self.measure(
                    [{**changes, symbol.name: on_scale(symbol, n)} for n in numbers.tolist()], read
                )

            seeds = sorted(cuts, key=lambda cut: abs(cut - near))[:_MOST_SEEDS]
            thresholds, most = [own for _, own in gauges], min(max(self.batch // 50, 4), 100)
            found = crossings(sweep, thresholds, seeds, near, bounds_of(symbol), step_of(symbol), most)
            cuts = sorted({*cuts, *found})
        possible, ends = self.space.possible(symbol.name) & KNOWN, [-math.inf, *cuts, math.inf]
        return [part for run in pairwise(ends) if (part := IntervalSet(run) & possible)]

    def answers_in(self, box: Box, given: Mapping[str, Answer]) -> Answers:
        """The changes to some answers that bring the inputs within a box."""
        changes: Answers = {}
        for subject, values in box.items():
            name = subject.name if isinstance(subject, Proposition) else subject
            if (
                not isinstance(name, str)
                or not (symbol := self.vocabulary[name]).is_input
                or symbol.kind is Kind.LIST
            ):
                continue
            answer = changes.get(name, given.get(name))
            if isinstance(subject, Proposition):
                if values.meets(KNOWN) and (answer is not None or KNOWN.covers(values)):
                    held = {*(answer if isinstance(answer, list) else ())}
                    held = held | {subject.value} if values == YES else held
                    held = held if values.meets(YES) else held - {subject.value}
                    changes[name] = [value for value in symbol.values if value in held]
            elif not self.space.allows(symbol, values, answer) or (answer is None and _stands_in(symbol)):
                changes[name] = self.space.answer(symbol, values, answer)
        return {name: answer for name, answer in changes.items() if answer != given.get(name)}


def _stands_in(symbol: Symbol) -> bool:
    """Whether something takes the place of an unknown answer."""
    return symbol.default is not None or symbol.is_today


def gauge_of(term: Term, thresholds: Sequence[float]) -> Gauge:
    return lambda run: run.value(term), thresholds
