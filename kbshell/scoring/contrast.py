"""The formulas for reasons: some rows set against the reference case of one outcome.

They work cell by cell on whatever an observer gives, so arrays and exported SQL come to the same reasons.
"""

import re
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import accumulate, chain

import numpy as np

from kbshell.consultation.voice import Voice
from kbshell.engine import TIE, Network
from kbshell.language.lowering import guard_of
from kbshell.model import Atom, Comparison, Kind, Proposition, Symbol, Value
from kbshell.scoring import references
from kbshell.scoring.attribution import (
    Attribution,
    Cells,
    Observer,
    known,
    parts_of,
    per_unit,
    reading_order,
    total,
)
from kbshell.scoring.observers import ArrayObserver, Wiring
from kbshell.scoring.outcomes import class_names
from kbshell.scoring.scores import CLIP
from kbshell.scoring.turning import InputChanges, turning_points

REASONS = 4
_STEPS = 10**7  # shares that are equal to this many parts of their sum rank by the order of the inputs
_STANDINGS = 10_000.0  # the steps in which inputs that cost nothing are ranked
_FAR = 1e9  # log-odds that no input makes up
_UNKNOWN, _OTHER, _LOW, _HIGH = np.arange(4, dtype=np.int8)  # an input's wordings. Its values begin at _LOW


class GoalInputs:
    """The inputs that a goal rests on. Each wording of each input has a code below `width`."""

    def __init__(self, network: Network, goal: Symbol) -> None:
        self.network, self.goal, vocabulary = network, goal, network.theory.vocabulary
        self.order = reading_order(vocabulary, goal)
        rested_on = {symbol.name for symbol in self.order[1:] if symbol.is_input}
        self.symbols = [symbol for symbol in vocabulary.values() if symbol.name in rested_on]
        self.limits = references.thresholds(vocabulary)
        self.changes = InputChanges(network, self.order, self.limits)
        premises = (parts_of(symbol.premise_of(rule)) for symbol in self.order for rule, _ in symbol.rules)
        answers = [Proposition(each.name) for each in self.symbols if each.kind is Kind.YES_NO]
        parts = self.changes.premises
        self.wiring = Wiring(network, chain(*premises, parts.sources, answers), parts.concluded)
        self.special = _special_codes(self.symbols, parts.vocabulary.tested)
        self.sizes = [
            int(_LOW) + max(len(each.values), 2) + len(self.special[each.name]) for each in self.symbols
        ]
        self.starts, self.width = [*accumulate(self.sizes, initial=0)], max(sum(self.sizes), 1)

    def observed(self, answers: references.Answers) -> Observer:
        evaluation = self.network.evaluate(self.network.case(answers))
        return ArrayObserver(self.wiring, evaluation, self.wiring.read(evaluation), 0)


class Contrast:
    """`outcome` is None for a number or an `any of`. Unless `is_better`, reasons are not adverse ones."""

    def __init__(self, inputs: GoalInputs, outcome: Value | None, is_better: bool) -> None:
        self.inputs, self.goal, self.outcome, self.is_better = inputs, inputs.goal, outcome, is_better
        self.reference, best = references.reference_cases(
            inputs.network, inputs.order, inputs.symbols, inputs.limits, outcome
        )
        self._typical = inputs.observed(self.reference)
        self._best = self._typical if best == self.reference else inputs.observed(best)
        self.decision = 0 if outcome is None else class_names(self.goal).index(outcome)

    def shares(self, rows: Observer) -> list[Cells]:
        """Each input's share of the difference between some rows and the reference case."""
        reference, name = self._typical, self.goal.name
        attribution = Attribution(self.inputs.network.theory.vocabulary, self.inputs.order, rows, reference)
        if self.goal.kind.numeric:
            difference = rows.value(name) - reference.value(name)
            shares = attribution.shares({}, known(difference))
            return [np.where(np.isnan(difference), 0.0, shares[each.name]) for each in self.inputs.symbols]
        leaders = dict(self._leaders(rows))
        now, then = (self._score(each, leaders) for each in (rows, reference))
        shares = attribution.shares(self._signs(leaders), now - then)
        return [shares[each.name] for each in self.inputs.symbols]

    def costs(self, shares: list[Cells]) -> list[Cells]:
        """The size of each share that counts as a reason, or else 0."""
        if self.goal.kind.numeric and self.goal.better != "low":
            shares = [-each if self.goal.better else np.abs(each) for each in shares]
        pairs = zip(self.inputs.symbols, shares)
        return [0.0 if symbol.is_today else each * (each > TIE) for symbol, each in pairs]

    def standings(self, rows: Observer, shares: list[Cells], decisions: Cells) -> Iterator[Cells]:
        """For each input, 0 where it cannot turn the decision, and else more the less it has helped.

        `decisions` index the outcomes, and are -1 where there is none. A known number counts as 0.
        """
        for symbol, turns, share in zip(self.inputs.symbols, self._turns(rows), shares):
            if symbol.required or symbol.kind is Kind.LIST or self.goal.kind.numeric:
                turns = turns | ((decisions < 0) & self._is_awaited(rows, symbol))
            yield (turns & (decisions != self.decision)) * np.rint(1.0 + _STANDINGS / (1.0 + np.abs(share)))

    def codes(self, rows: Observer, costs: list[Cells], standings: Iterable[Cells]) -> Iterator[Cells]:
        """The codes of the reasons, the weightiest first, or -1.

        A key holds a weight and, in its last places, a code, so the greatest keys are all that is needed.
        """
        rate, width, keys = per_unit(_STEPS, total(costs)), self.inputs.width, []
        for symbol, start, cost, standing in zip(self.inputs.symbols, self.inputs.starts, costs, standings):
            is_costly = np.greater(cost, 0)  # for a constant cost, `>` gives a bool that `~` does not negate
            weight = np.rint(cost * rate) + np.maximum(is_costly * (_STANDINGS + 2.0), standing)
            keys.append(weight * width - (self._wording(rows, symbol, is_costly) + np.int32(start)))
        for _ in range(REASONS):
            top = reduce(np.maximum, keys, 0.0)
            yield np.where(top > 0, np.ceil(top / width) * width - top, -1)
            keys = [key * (key < top) for key in keys]

    def _turns(self, rows: Observer) -> Iterator[Cells]:
        """For each input, where changing it alone might turn the decision, so that it needs no share."""
        symbols, changes = self.inputs.symbols, self.inputs.changes
        if self.goal.kind.numeric:
            yield from (np.False_ for _ in symbols)
            return
        leaders = dict(self._leaders(rows))
        score, signs = self._score(rows, leaders), self._signs(leaders)
        points = [0] if self.outcome is None else turning_points(self.goal, self.outcome)
        nearest = reduce(
            np.minimum, (np.where(score + each < -TIE, _FAR, score + each + TIE) for each in points)
        )
        yield from (changes.room(rows, symbol, signs) > nearest for symbol in symbols)

    def _score(self, rows: Observer, leaders: dict[Value, Cells]) -> Cells:
        return total(self._log_odds(rows, value) * leads for value, leads in leaders.items())

    def _signs(self, leaders: dict[Value, Cells]) -> dict[Value | None, Cells]:
        """How the rules for each of the goal's values count toward the score."""
        signs: dict[Value | None, Cells] = dict([*leaders.items(), (self.outcome, -1.0)])
        return {None: signs["true"]} if self.goal.kind is Kind.YES_NO else signs

    def _leaders(self, rows: Observer) -> Iterator[tuple[Value, Cells]]:
        """For each of the other outcomes, 1 in the rows where it is the first of the likeliest."""
        others = [value for value in class_names(self.goal) if value != self.outcome]
        if len(others) == 1:
            yield others[0], 1.0
            return
        beliefs = [rows.belief(self.goal.name, value) for value in others]
        highest, free = reduce(np.maximum, beliefs), 1.0
        for value, belief in zip(others, beliefs):
            yield value, (leads := (belief >= highest - TIE) * free)
            free = free - leads

    def _log_odds(self, rows: Observer, value: Value) -> Cells:
        if self.goal.kind is Kind.YES_NO:
            true = rows.belief(self.goal.name, None)
            own, other = (true, 1 - true) if value == "true" else (1 - true, true)
        else:
            own = rows.belief(self.goal.name, value)
            other = 1 - own if self.outcome is None else rows.belief(self.goal.name, self.outcome)
        return np.log(np.maximum(own, CLIP) / np.maximum(other, CLIP))

    def _is_awaited(self, rows: Observer, symbol: Symbol) -> Cells:
        """Where a question that applies has neither an answer nor a default."""
        if symbol.default is not None:
            return np.False_
        is_unknown = np.isnan(rows.value(symbol.name)) if symbol.kind.numeric else rows.choice(symbol) == -2
        if (guard := guard_of(symbol.name)) in self.inputs.network.theory.vocabulary:
            return is_unknown & (rows.belief(guard, None) > 0.5 + TIE)
        return is_unknown

    def _wording(self, rows: Observer, symbol: Symbol, is_costly: Cells) -> Cells:
        if not symbol.kind.numeric:
            return rows.choice(symbol) + _LOW
        wording = self._direction(number := rows.value(symbol.name), symbol, is_costly)
        first = int(_LOW) + max(len(symbol.values), 2)
        for place, special in enumerate(self.inputs.special[symbol.name], first):
            wording = np.where(number == special, place, wording)
        return wording

    def _direction(self, number: Cells, symbol: Symbol, is_costly: Cells) -> Cells:
        usual, is_ordered = self._typical.value(symbol.name), bool(self.inputs.limits.get(symbol.name))
        if symbol.kind is not Kind.DATE:  # a date that counts only by its month is neither early nor late
            is_ordered |= bool(symbol.profile) or self.goal.kind.numeric
        if np.isnan(usual) or not is_ordered:
            return np.where(np.isnan(number), _UNKNOWN, _OTHER)  # its value in the reference means nothing
        special = self.inputs.special[symbol.name]
        wording = _compared(number, usual, special)
        if (best := self._best.value(symbol.name)) != usual and not np.isnan(best):
            return wording + ~is_costly * (_compared(number, best, special) - wording)
        return wording

    def texts(self, voice: Voice) -> Iterator[str]:
        """The wording that each code stands for."""
        for symbol in self.inputs.symbols:
            name, own = _name(voice, symbol), self.is_better and symbol.ask and symbol.ask.reason
            values = _value_texts(voice, symbol)
            texts = [name, *values, *[name] * (max(len(symbol.values), 2) - len(values))]
            texts += _answer_texts(voice, symbol, self.inputs.special[symbol.name])
            yield voice.gettext("{name} is unknown", name=name)
            yield from [voice.text(own)] * len(texts) if own else texts


def _special_codes(inputs: list[Symbol], tests: Iterable[Atom]) -> dict[str, list[float]]:
    """Numbers that a rule or a profile singles out, such as -7 for "never". They are neither low nor high."""
    found = {symbol.name: [*symbol.profile.codes] if symbol.profile else [] for symbol in inputs}
    for atom in tests:
        match atom:
            case Comparison(str(name), "=", int(number) | float(number)) if name in found:
                found[name].append(number)
    return {name: [*dict.fromkeys(codes)] for name, codes in found.items()}


def _compared(number: Cells, usual: float, special: list[float]) -> Cells:
    if usual in special:
        return ~np.isnan(number) * _OTHER
    return (number < usual) * _LOW + (number > usual) * _HIGH + (number == usual) * _OTHER


def _name(voice: Voice, symbol: Symbol) -> str:
    """An answer about an entity that has no label reads `born (Zoë)`, without the language's quotes."""
    name = voice.name(symbol)
    parts = (
        name == symbol.name
        and voice.base.theory.is_relational
        and re.fullmatch(r"(\w+)\('?([^']*)'?\)", name)
    )
    return f"{parts[1]} ({parts[2]})" if parts else name


def _value_texts(voice: Voice, symbol: Symbol) -> list[str]:
    name = _name(voice, symbol)
    if symbol.kind is Kind.DATE:
        return [voice.gettext("{name} is early", name=name), voice.gettext("{name} is late", name=name)]
    if symbol.kind.numeric:
        return [voice.gettext("{name} is low", name=name), voice.gettext("{name} is high", name=name)]
    return _answer_texts(voice, symbol, [False, True] if symbol.kind is Kind.YES_NO else symbol.values)


def _answer_texts(voice: Voice, symbol: Symbol, answers: Iterable[Value]) -> list[str]:
    name = _name(voice, symbol)
    sign = " =" if name == symbol.name else ":"
    return [f"{name}{sign} {voice.answer(symbol, answer)}" for answer in answers]
