"""Searches for the fewest changes of answers that change a decision."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import combinations, islice, product
from typing import NamedTuple

import numpy as np

from kbshell.data.table import Floats, Ints
from kbshell.engine import Network
from kbshell.engine.answers import Answer, beliefs_in
from kbshell.engine.arrays import TIE
from kbshell.engine.explanation import operands_of
from kbshell.engine.inputs import encode
from kbshell.engine.state import State
from kbshell.engine.trials import Variants, broken_constraints
from kbshell.logic.regions import Space, bounds_of, number_of, on_scale
from kbshell.model import Fuzzy, Kind, Symbol, names_in, names_read
from kbshell.model.conditions import expressions

# For each case, how near it is to the wanted decision: above 0 once it is reached.
Progress = Callable[[State], Floats]

MOST_CHANGES = 30
_EFFORT = 1e8  # rules evaluated, for each of the exhaustive and the guided search
_MOST_TRIALS = 200_000
_SCALES = (0, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 1.1, 1.5, 2, 4, 10, 100)


class Option(NamedTuple):
    name: str
    answer: Answer
    cost: float  # which of equally many changes is the smaller


class Found(NamedTuple):
    """`fewest` says that every smaller set of changes was tried; with no `changes`, every set."""

    changes: dict[str, Answer] | None
    fewest: bool


class Search:
    """Tries all single changes, all pairs and so on while that is affordable, then follows the best ones."""

    def __init__(
        self, network: Network, state: State, answers: Mapping[str, Answer], goal: Symbol, progress: Progress
    ) -> None:
        self.network, self.case, self.answers, self.progress = network, state.inputs, answers, progress
        self._broken = broken_constraints(network, state)[0]
        self._space = Space(network.theory.vocabulary)
        self._computed = _computed_with(network)
        self._trials = int(min(_MOST_TRIALS, max(1000, _EFFORT / (network.theory.size.rules + 1))))
        self.options: list[Option] = []
        self._by_input = [
            own
            for symbol in network.theory.needed_inputs([goal.name])
            if (own := self._offer(self._options(symbol)))
        ]

    def run(self) -> Found:
        trials, best = self._trials, np.zeros((1, 0), int)
        for size in range(1, len(self._by_input) + 1):
            choices = (each for inputs in combinations(self._by_input, size) for each in product(*inputs))
            sets = np.array(list(islice(choices, None if size == 1 else trials + 1)))
            if size > 1 and len(sets) > trials:
                changes = self._follow(best)
                return Found(changes, fewest=changes is not None and len(changes) == size)
            trials -= len(sets)
            progress = self._progress(sets)
            if (progress > 0).any():
                return Found(self._cheapest(sets[progress > 0]), fewest=True)
            best = sets[np.argsort(-progress, kind="stable")]
        return Found(None, fewest=True)

    def _follow(self, best: Ints) -> dict[str, Answer] | None:
        """A beam search from the best sets so far, adding one change at a time."""
        names = [option.name for option in self.options]
        width = max(1, self._trials // 8 // len(names))
        for _ in range(best.shape[1], min(MOST_CHANGES, len(self._by_input))):
            grown = {
                tuple(sorted((*chosen, more)))
                for chosen in best[:width].tolist()
                for taken in [{names[each] for each in chosen}]
                for more, name in enumerate(names)
                if name not in taken
            }
            sets = np.array(sorted(grown))
            progress = self._progress(sets)
            if (progress > 0).any():
                return self._cheapest(self._pruned(sets[progress > 0]))
            best = sets[np.argsort(-progress, kind="stable")]
        return None

    def _pruned(self, sets: Ints) -> Ints:
        """Leave out any change that is not needed."""
        while sets.shape[1] > 1:
            fewer = np.vstack([np.delete(sets[:100], at, axis=1) for at in range(sets.shape[1])])
            if not (enough := self._progress(fewer) > 0).any():
                break
            sets = fewer[enough]
        return sets

    def _cheapest(self, sets: Ints) -> dict[str, Answer]:
        costs = np.array([option.cost for option in self.options])
        chosen = sets[costs[sets].sum(axis=1).argmin()]
        for at in range(len(chosen)):
            for _ in range(3):
                chosen = self._nearer(chosen, at)
        return {self.options[each].name: self.options[each].answer for each in chosen}

    def _nearer(self, chosen: Ints, at: int) -> Ints:
        """Bring a number that enters arithmetic as near to the given one as three digits allow."""
        name, answer, _ = self.options[chosen[at]]
        symbol, given = self.network.symbol(name), self.answers.get(name)
        if name not in self._computed or given is None or not symbol.kind.numeric:
            return chosen
        start, end = number_of(given), number_of(answer)
        whole = start.is_integer() and (abs(start) >= 10 or symbol.kind is Kind.DATE)
        between = (round(each) if whole else each for each in np.linspace(start, end, 65)[1:-1].tolist())
        steps = [each if symbol.kind is Kind.DATE else float(f"{each:.3g}") for each in between]
        inside = (each for each in dict.fromkeys(steps) if min(start, end) < each < max(start, end))
        offered = [*self._offer(Option(name, on_scale(symbol, each), 0) for each in inside), chosen[at]]
        sets = np.repeat(chosen[None], len(offered), axis=0)
        sets[:, at] = offered
        return np.asarray(sets[(self._progress(sets) > 0).argmax()])

    def _progress(self, sets: Ints) -> Floats:
        network, parts = self.network, []
        size = max(128, 2**21 // (network.theory.size.rules + 100))
        for chosen in np.split(sets, range(size, len(sets), size)):
            variants = Variants(self.case, len(chosen))
            order = np.argsort(chosen, axis=None)
            used, starts = np.unique(chosen.ravel()[order], return_index=True)
            for each, columns in zip(used, np.split(order // chosen.shape[1], starts[1:])):
                name, answer, _ = self.options[each]
                variants.tell(name, encode(network.layout, network.symbol(name), answer), columns)
            state = network.evaluate(variants.inputs)
            parts.append(
                np.where(broken_constraints(network, state) > self._broken, -np.inf, self.progress(state))
            )
        return np.concatenate(parts)

    def _offer(self, options: Iterable[Option]) -> range:
        first = len(self.options)
        self.options += options
        return range(first, len(self.options))

    def _options(self, symbol: Symbol) -> Iterator[Option]:
        """To change an answer that was given counts as less than to supply one that was not."""
        given = self.answers.get(symbol.name)
        base = 1 if given is not None else 3
        if symbol.kind.numeric:
            now = 0.0 if given is None else number_of(given)
            for number in self._numbers(symbol, now):
                if given is None or number != now:
                    distance = abs(number - now) / (abs(number) + abs(now) + TIE)
                    yield Option(symbol.name, on_scale(symbol, number), base + distance)
        else:
            yield from (
                Option(symbol.name, each, base + 0.5) for each in _choices(symbol, given) if each != given
            )

    def _numbers(self, symbol: Symbol, now: float) -> list[float]:
        """The nearest number in each cell, and a ladder of others for a name that enters arithmetic."""
        name, space, (low, high) = symbol.name, self._space, bounds_of(symbol)
        cells = [cell for cell in range(1, space.cells(name).bit_length()) if space.cells(name) >> cell & 1]
        numbers = [min(space.numbers(name, cell), key=lambda each: abs(each - now)) for cell in cells]
        if name in self._computed and symbol.kind is Kind.DATE:
            numbers += [now + sign * 3**power for power in range(10) for sign in (-1, 1)]
        elif name in self._computed:
            numbers += [float(f"{now * scale:.3g}") for scale in _SCALES] if now else []
            numbers += [10.0**power for power in range(7)]
        return [each for each in dict.fromkeys(numbers) if math.isfinite(each) and low <= each <= high]


def _choices(symbol: Symbol, given: Answer) -> list[Answer]:
    if symbol.kind is Kind.YES_NO:
        return [True, False]
    if symbol.kind is Kind.ONE_OF:
        return [*symbol.values, *["something else"] * (symbol.domain is None)]
    held = {value for value, belief in zip(symbol.values, beliefs_in(symbol, given or [])) if belief > 0.5}
    sets = [
        *(held ^ {value} for value in symbol.values),
        *({value} for value in symbol.values),
        set(),
        {*symbol.values},
    ]
    return [
        [*chosen]
        for chosen in dict.fromkeys(tuple(value for value in symbol.values if value in each) for each in sets)
    ]


def _computed_with(network: Network) -> set[str]:
    """The names whose exact number matters, not just its side of some thresholds."""
    vocabulary, names = network.theory.vocabulary, set()
    for atom in vocabulary.tested:
        subject, *others = expressions(atom) or ("",)
        if isinstance(atom, Fuzzy) or not isinstance(subject, str) or any(map(names_in, others)):
            names.update(names_read(atom))
    for symbol in vocabulary.values():
        for step in (symbol.let, *(conclusion for _, conclusion in symbol.rules)):
            names.update(operands_of(step))
    return names
