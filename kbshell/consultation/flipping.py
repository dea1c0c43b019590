"""Searches for the fewest changes of answers that change a decision.

The premises of the rules for another decision suggest changes. Then all single changes are tried, all
pairs and so on, while that is affordable. After that, a beam search follows the most promising sets.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations, islice, pairwise, product
from typing import NamedTuple

import numpy as np

from kbshell.consultation.memory import WorkingMemory
from kbshell.data.table import Floats
from kbshell.engine import TIE, Decision, Evaluation, Ranges
from kbshell.engine.answers import Answer, beliefs_in
from kbshell.logic.definitions import Definitions, follows_premises
from kbshell.logic.intervals import KNOWN, NO, YES, IntervalSet, above
from kbshell.logic.regions import ALWAYS, OTHER, Within, bounds_of, every, number_of, on_scale, step_of
from kbshell.logic.trials import Answers, Gauge, Trials, gauge_of
from kbshell.model import Constraint, Kind, Symbol, names_tested

MOST_CHANGES = 30
_EFFORT = 1e8  # rules evaluated, in each of the exhaustive and the beam search
_MOST_TRIALS = 100_000
_MOST_SUGGESTIONS = 50
_MOST_SWEEPS = 30  # searches along one number, with some other changes made, for each size of set
_MOST_SUBSETS = 8  # an `any of` with more values is not tried in every way
_SCALES = (0, 0.1, 0.5, 0.9, 1.1, 2, 10, 100)


class Aim(NamedTuple):
    """A decision other than `now`: the `wanted` one, or else any. With `undecided`, so is having none."""

    goal: Symbol
    now: Decision
    wanted: Decision = None
    undecided: bool = False

    def progress(self, state: Evaluation | Ranges) -> Floats:
        """How near each case is to the aim: above 0 once it is reached."""
        goal, now, wanted, undecided = self
        if goal.kind.numeric and isinstance(state, Evaluation):
            numbers = state.scores(goal.name).beliefs[:, 0]
            distance = np.abs(numbers - number_of(now if wanted is None else wanted))
            gains = (
                np.where(distance == 0, -1, 1) if wanted is None else np.where(distance == 0, 1, -distance)
            )
            return np.where(np.isnan(numbers), 1 if undecided else -np.inf, gains)
        outcomes: list[Decision] = [True, False] if goal.kind is Kind.YES_NO else [*goal.values]
        margins = state.margins(goal.name)
        margins = np.vstack([margins, -margins]) if goal.kind is Kind.YES_NO else margins
        if wanted is not None:
            return np.asarray(margins[outcomes.index(wanted)] - TIE)
        chosen = [
            outcomes.index(each) for each in (now if isinstance(now, list) else [now]) if each is not None
        ]
        gains = margins - TIE
        # The values of an `any of` are decided one by one, so dropping one is a decision too.
        gains[chosen] = TIE * 1.001 - margins[chosen] if undecided or goal.kind is Kind.ANY_OF else -np.inf
        return np.asarray(gains.max(axis=0))


class Found(NamedTuple):
    """`proved` says that no fewer changes do or, with no `changes`, that none do."""

    changes: Answers
    proved: bool


class FlipSearch:
    """With `forgetting`, an answer may also be changed to "unknown"."""

    def __init__(
        self, case: WorkingMemory, definitions: Definitions, aim: Aim, forgetting: bool, deadline: float
    ) -> None:
        self.network, self.answers, self.aim = case.network, case.answers, aim
        self.definitions, self.space, self.forgetting = definitions, definitions.space, forgetting
        self.trials = Trials(self.network, self.space, case.state().inputs, deadline)
        self._broken = case.state().broken().sum()
        self._budget = int(min(_MOST_TRIALS, max(200, _EFFORT / (len(self.network.links) + 1))))
        required = (name for name, each in self.space.vocabulary.items() if each.required)
        inputs = self.trials.inputs_behind([aim.goal.name, *required, *self._constrained()])
        self._inputs = [each for each in inputs if not each.is_today and each.kind is not Kind.LIST]
        self._changeable = {each.name for each in self._inputs}
        continuous = self.trials.continuous | self.trials.operands([aim.goal.name])
        self._continuous = [each for each in self._inputs if each.kind.numeric and each.name in continuous]
        # Facts, lists, and answers for concluded names are not among the changes that are tried.
        self._sees_all = not case.base.theory.is_relational and not case.state().inputs.overrides

    def _current(self, name: str) -> Answer:
        """The answer for a number, or else its default."""
        given, default = self.answers.get(name), self.space.vocabulary[name].default
        return given if given is not None or isinstance(default, tuple) else default

    def _constrained(self) -> Iterator[str]:
        """A change may be allowed only together with one to another name of the same constraint."""
        for constraint in self.network.theory.all(Constraint):
            yield from names_tested(constraint.condition)

    def run(self) -> Found:
        """At the deadline, it gives the change that the rules suggest, if there is one."""
        enough = list[Answers]()
        try:
            self.trials.check_time()
            if self._sees_all and self._is_out_of_reach():
                return Found({}, proved=True)
            if suggested := self._reaching(list(islice(self._suggestions(), _MOST_SUGGESTIONS))):
                enough = [self._pruned(min(suggested, key=len))]
            return self._fewest(enough)
        except TimeoutError:
            return Found(enough[0] if enough else {}, proved=False)

    def _fewest(self, enough: list[Answers]) -> Found:
        budget, best = self._budget, list[Answers]([{}])
        is_exhaustive = True  # so far
        for size in range(1, len(self._options) + 1):
            count, known = self._count(size), [each for each in enough if len(each) <= size]
            if size > 1 and count > budget:
                found = [*enough, *self._reaching(list(self._sweeps(best)))]
                changes = self._smallest(found) if found else self._beam_search(best)
                return Found(self._nearest(changes), is_exhaustive and len(changes) == size)
            sets = self._sets(size, self.trials.batch if known else budget) + known
            found, ranked = self._tried(sets, is_sorted=size == 1)
            if size > 1 and not found:
                found = self._reaching(list(self._sweeps(best)))
            if found:
                return Found(self._nearest(self._smallest(found)), is_exhaustive)
            is_exhaustive &= count <= budget and self._has_every_option
            budget, best = budget - count, ranked
        return Found(enough[0], False) if enough else Found({}, is_exhaustive and self._sees_all)

    def _tried(self, sets: list[Answers], is_sorted: bool = False) -> tuple[list[Answers], list[Answers]]:
        """Those that reach the aim, and all by how near they come. Sorted ones are tried until one does."""
        progress, size = np.zeros(0), self.trials.batch if is_sorted else max(len(sets), 1)
        while len(progress) < len(sets) and not (progress > 0).any():
            progress = np.append(progress, self._progress(sets[len(progress) : len(progress) + size]))
        ranked = [sets[at] for at in np.argsort(-progress, kind="stable")]
        return [each for each, gain in zip(sets, progress) if gain > 0], ranked

    def _smallest(self, sets: list[Answers]) -> Answers:
        return min(sets, key=lambda each: (len(each), self._cost(each)))

    def _count(self, size: int) -> int:
        """How many sets of changes of one size there are."""
        counts = [1] + [0] * size
        for own in self._options:
            counts = [1, *(same + fewer * len(own) for fewer, same in pairwise(counts))]
        return counts[size]

    def _sets(self, size: int, most: int) -> list[Answers]:
        """All sets of changes of one size, or the `most` smallest single ones."""
        if size == 1:
            singles = ({name: answer} for own in self._options for name, answer in own)
            return sorted(singles, key=self._cost)[:most]
        choices = (each for inputs in combinations(self._options, size) for each in product(*inputs))
        return [dict(each) for each in choices]

    def _progress(self, sets: Sequence[Mapping[str, Answer]]) -> Floats:
        def read(state: Evaluation) -> Floats:
            is_allowed = state.broken().sum(axis=0) <= self._broken
            return np.where(is_allowed, self.aim.progress(state), -np.inf)

        return self.trials.measure(sets, read) if sets else np.zeros(0)

    def _reaching(self, sets: list[Answers]) -> list[Answers]:
        return self._tried(sets)[0]

    def _cost(self, changes: Answers) -> float:
        """Which of equally many changes is the smaller. To alter an answer is less than to supply one."""
        cost = 0.0
        for name, answer in changes.items():
            given = self.answers.get(name)
            old, new = number_of(self._current(name) or 0), number_of(answer)
            is_number = self.space.vocabulary[name].kind.numeric and answer is not None
            cost += abs(new - old) / (abs(new) + abs(old) + TIE) if is_number else 0.5
            cost += 3 if given is None or answer is None else 1
        return cost

    # What the rules say

    def _is_out_of_reach(self) -> bool:
        goal, _, _, undecided = self.aim
        if not goal.kind.numeric:
            anything = self.network.ranges(self.network.case({}, asking=True))
            if (self.aim.progress(anything) <= 0).all():
                return True
        if undecided or goal.kind is Kind.ANY_OF or not follows_premises(goal):
            return False
        formula = every(
            [Within(goal.name, self._wanted_values()), ALWAYS if self._broken else self.definitions.allowed]
        )
        return self.definitions.solver(formula, effort=20_000).refutes(formula)

    def _wanted_values(self) -> IntervalSet:
        goal, now, wanted, _ = self.aim
        value = now if wanted is None else wanted
        if value is None or isinstance(value, list):
            return KNOWN
        if goal.kind.numeric:
            values = IntervalSet((number_of(value), above(number_of(value))))
        else:
            values = self.space.numbered(goal.name, [value]) if goal.values else YES if value else NO
        return values if wanted is not None else KNOWN & ~values

    def _suggestions(self) -> Iterator[Answers]:
        """Changes that make the premise of a rule for the aim hold, or those of all its rules fail."""
        goal, _, wanted, _ = self.aim
        rules = (
            self.definitions.rules_for(goal, wanted) if goal.values and not isinstance(wanted, list) else []
        )
        formulas = [self.definitions.premise(goal, rule) for rule in rules[:_MOST_SUGGESTIONS]]
        if goal.kind is not Kind.ANY_OF and follows_premises(goal):
            formulas.append(Within(goal.name, self._wanted_values()))
        for box in filter(None, map(self.definitions.example, formulas)):
            self.trials.check_time()
            changes = self.trials.answers_in(box, self.answers)
            offered = (each for each in changes.items() if each[1] is not None or self.forgetting)
            yield {name: answer for name, answer in offered if name in self._changeable}

    # The answers to try

    @cached_property
    def _options(self) -> list[list[tuple[str, Answer]]]:
        """For each input, an answer of every kind that the rules can tell apart."""
        options = []
        for symbol in self._inputs:
            given = self.answers.get(symbol.name)
            answers = self._numbers(symbol, {}) if symbol.kind.numeric else _choices(symbol, given)
            if symbol in self._continuous:
                answers += _ladder(symbol, given)
            answers += [None] * self.forgetting
            options.append([(symbol.name, answer) for answer in answers if answer != given])
        return [own for own in options if own]

    @property
    def _has_every_option(self) -> bool:
        wide = (
            each for each in self._inputs if each.kind is Kind.ANY_OF and len(each.values) > _MOST_SUBSETS
        )
        return not self._continuous and not any(wide)

    def _numbers(self, symbol: Symbol, changes: Answers) -> list[Answer]:
        """The number nearest to the given one in each stretch of an input, once some changes are made."""
        given = self._current(symbol.name)
        gauges = self._gauges(symbol) if symbol in self._continuous else []
        stretches = self.trials.stretches(symbol, number_of(given or 0), changes, gauges)
        return [self.space.answer(symbol, stretch, given) for stretch in stretches]

    def _gauges(self, symbol: Symbol) -> list[Gauge]:
        goal = self.aim.goal
        own = (
            gauge_of(goal.name, self._wanted_values())
            if goal.kind.numeric
            else (self.aim.progress, [above(0)])
        )
        return [*self.trials.gauges(symbol), own]

    def _sweeps(self, best: list[Answers]) -> Iterator[Answers]:
        """Other changes move the points at which a computed number passes a threshold."""
        pairs = [(each, symbol) for each in best for symbol in self._continuous if symbol.name not in each]
        # Among equally promising sets, a discrete change is the likeliest to have opened a way.
        discrete = [pair for pair in pairs if not any(each.name in pair[0] for each in self._continuous)]
        most = max(1, min(_MOST_SWEEPS, self._budget // 2000) // 2)
        for changes, symbol in [*discrete[:most], *pairs[:: len(pairs) // most + 1]]:
            numbers = (
                each for each in self._numbers(symbol, changes) if each != self.answers.get(symbol.name)
            )
            yield from (changes | {symbol.name: number} for number in islice(numbers, self._budget // most))

    # Where not all can be tried

    def _beam_search(self, best: list[Answers]) -> Answers:
        options = [option for own in self._options for option in own]
        options = sorted(options, key=lambda option: self._cost(dict([option])))[: self._budget]
        width = max(1, self._budget // 8 // len(options))
        for _ in range(len(best[0]), min(MOST_CHANGES, len(self._options))):
            grown = (
                each | {name: answer} for each in best[:width] for name, answer in options if name not in each
            )
            sets = list({frozenset((k, str(v)) for k, v in each.items()): each for each in grown}.values())
            found, best = self._tried(sets)
            if found:
                return self._pruned(self._smallest(found))
        return {}

    def _pruned(self, changes: Answers) -> Answers:
        """Leave out any change that is not needed."""
        while fewer := self._reaching([{k: v for k, v in changes.items() if k != left} for left in changes]):
            changes = min(fewer, key=self._cost)
        return changes

    def _nearest(self, changes: Answers) -> Answers:
        """Bring each number as near to the given one as the other changes allow."""
        for symbol in self._continuous:
            if changes.get(symbol.name) is not None and len(changes) > 1:
                nearer = [changes | {symbol.name: each} for each in self._numbers(symbol, changes)]
                changes = min([changes, *self._reaching(nearer)], key=self._cost)
        return {each.name: changes[each.name] for each in self._inputs if each.name in changes}


def _ladder(symbol: Symbol, given: Answer) -> list[Answer]:
    """Numbers near and far, which may do together with another change."""
    now, (low, high) = number_of(given or 0), bounds_of(symbol)
    if symbol.kind is Kind.DATE:
        numbers = [now + sign * 3.0**power for power in range(0, 10, 2) for sign in (-1, 1)]
    else:
        numbers = [
            *(float(f"{now * scale:.3g}") for scale in _SCALES),
            *(10.0**power for power in range(0, 7, 2)),
        ]
    step = step_of(symbol)
    rounded = (round(round(each / step) * step, 9) if step else each for each in numbers)
    inside = (each for each in (*rounded, low, high) if low <= each <= high and math.isfinite(each))
    return [on_scale(symbol, each) for each in dict.fromkeys(inside)]


def _choices(symbol: Symbol, given: Answer) -> list[Answer]:
    values = symbol.values
    if symbol.kind is Kind.YES_NO:
        return [True, False]
    if symbol.kind is Kind.ONE_OF:
        return [*values, *[OTHER] * (symbol.domain is None)]
    held = {value for value, belief in zip(values, beliefs_in(symbol, given or [])) if belief > 0.5}
    sizes = range(len(values) + 1) if len(values) <= _MOST_SUBSETS else (0, 1)
    toggled = (held ^ {*each} for size in sizes for each in combinations(values, size))
    order = {value: at for at, value in enumerate(values)}
    return [
        sorted(each, key=order.__getitem__) for each in (*toggled, *([set(), {*values}] * (len(sizes) == 2)))
    ]
