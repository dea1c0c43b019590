"""The reasons for a decision: the inputs that set a case apart from a typical one of another outcome."""

from collections.abc import Callable, Iterator
from functools import cache, cached_property, reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.voice import Voice
from kbshell.data.table import Floats, Ints
from kbshell.engine import Evaluation, Network
from kbshell.engine.arrays import TIE
from kbshell.model import (
    Condition,
    Consequent,
    Kind,
    Proposition,
    Rule,
    Symbol,
    Term,
    Theory,
    Value,
)
from kbshell.scoring import references
from kbshell.scoring.attribution import (
    CLIP,
    Attribution,
    Cells,
    Observer,
    known,
    parts_of,
    per_unit,
    reading_order,
    total,
)

REASONS = 4
_STEPS = 10**7  # shares that are equal to this many parts of their sum rank by the order of the inputs
_UNKNOWN, _OTHER, _LOW, _HIGH = range(4)  # an input's wordings. Those of its values begin at _LOW


class Reason(NamedTuple):
    """`share` is in log-odds toward the case's own outcome, or in the goal's number."""

    input: str
    text: str
    share: float


class Reasons(NamedTuple):
    """`shares` has every input, and adds up to `difference`, which lies between the case and `reference`."""

    reasons: list[Reason]
    against: Value | None  # the outcome that the reference case stands for
    reference: dict[str, Any]
    difference: float
    shares: dict[str, float]


def reasons_for(case: WorkingMemory, goal: str | None = None) -> Reasons:
    """Up to four reasons for what a case came to, by default for its first goal.

    >>> base = kbshell.parse("goal loan: one of grant, refuse. if late then loan = refuse (0.8).")
    >>> [reason.text for reason in kbshell.reasons_for(base.run({"late": True})).reasons]
    ['late = yes']
    """
    explainer = explainer_for(case.network, case.symbol(goal or case.goals[0].name))
    rows = explainer.explain(case.state())
    side, texts = explainer.sides[rows.sides[0]], explainer.texts(case.voice)
    shares = {symbol.name: float(share) for symbol, share in zip(explainer.inputs, rows.shares[:, 0])}
    codes = [code for code in rows.codes[:, 0].tolist() if code >= 0]
    names = (explainer.inputs[explainer.owners[code]].name for code in codes)
    reasons = [Reason(name, texts[code], shares[name]) for name, code in zip(names, codes)]
    return Reasons(reasons, side.outcome, side.typical, sum(shares.values()), shares)


class Explained(NamedTuple):
    """Arrays with a column for each row of a table."""

    sides: Ints  # which of the explainer's sides it was measured from
    codes: Ints  # the wording of each reason, or -1
    shares: Floats  # of each input


class Side(NamedTuple):
    """An outcome that cases are measured from, with a typical case of it and its most favourable case."""

    outcome: Value | None
    typical: references.Answers
    at_typical: Observer
    at_best: Observer | None


class ArrayObserver:
    """Reads an evaluation. For a `single` case it gives plain numbers."""

    def __init__(self, explainer: "Explainer", evaluation: Evaluation, single: bool = False) -> None:
        self.explainer, self.evaluation, self._columns = explainer, evaluation, 0 if single else slice(None)
        self.value = cache(self._value)

    @cached_property
    def _premises(self) -> Floats:
        return self.evaluation.premises()

    @cached_property
    def _tests(self) -> dict[Condition, Floats]:
        tests = self.explainer.tests
        return dict(zip(tests, self.evaluation.signals(tests, logical=False)))

    def premise(self, symbol: Symbol, rule: Rule, conclusion: Consequent) -> Cells:
        return self._premises[self.explainer.links[rule.id, conclusion], self._columns]

    def test(self, condition: Condition) -> Cells:
        return self._tests[condition][self._columns]

    def _value(self, expression: Term) -> Cells:
        with np.errstate(all="ignore"):
            return self.evaluation.value(expression)[self._columns]

    def belief(self, name: str, value: Value | None) -> Cells:
        return self.evaluation.belief(name, value)[self._columns]

    def choice(self, symbol: Symbol) -> Cells:
        if symbol.kind is Kind.ONE_OF:
            index: Cells = self.evaluation.codes(symbol.name)
        else:
            index = (self.test(Proposition(symbol.name)) > 0) * 1 if symbol.kind is Kind.YES_NO else -1
        missing = self.evaluation.inputs.missing[self.explainer.places[symbol.name]]
        return np.where(missing, -2, index)


def explainer_for(network: Network, goal: Symbol) -> "Explainer":
    """It is kept with the theory, since its reference cases take a search."""
    built, key = network.theory.once(_explainers), (goal.name, network.calculus)
    return built.get(key) or built.setdefault(key, Explainer(network, goal))


def _explainers(theory: Theory) -> dict[tuple[str, str], "Explainer"]:
    return {}


class Explainer:
    """The reasons for one goal.

    A goal that names its `better` outcome is always measured from that. Otherwise a case that was decided
    for the presumably better outcome is measured from the next, so that its reasons are for its decision.
    """

    def __init__(self, network: Network, goal: Symbol) -> None:
        self.network, self.goal, self.vocabulary = network, goal, network.theory.vocabulary
        self.order = reading_order(self.vocabulary, goal)
        rested_on = {symbol.name for symbol in self.order[1:] if symbol.is_input}
        self.inputs = [symbol for symbol in self.vocabulary.values() if symbol.name in rested_on]
        self.links = {(link.rule.id, link.conclusion): row for row, link in enumerate(network.links)}
        premises = (parts_of(symbol.premise_of(rule)) for symbol in self.order for rule, _ in symbol.rules)
        answers = [Proposition(each.name) for each in self.inputs if each.kind is Kind.YES_NO]
        self.tests = list(dict.fromkeys(chain(*premises, answers)))
        self.places = {name: place for place, name in enumerate(network.inputs)}
        self.outcomes: list[Value] = ["false", "true"] if goal.kind is Kind.YES_NO else goal.values
        rivals: list[Value | None] = [None]
        if goal.kind in (Kind.YES_NO, Kind.ONE_OF) and len(self.outcomes) > 1:
            rivals = [*references.ranked_outcomes(goal)[: 1 if goal.better is not None else 2]]
        self.sides = [*map(self._side, rivals)]
        # Each wording has a code. The codes of one side are those of each input in turn.
        sizes = [_LOW + max(len(symbol.values), 2) for symbol in self.inputs]
        self._starts, self.width = np.cumsum([0, *sizes]).tolist(), max(sum(sizes), 1)
        self.owners = np.tile(np.repeat(np.arange(len(sizes)), sizes), len(self.sides))
        self._compared = references.thresholds(network)

    def _side(self, outcome: Value | None) -> Side:
        typical = references.typical_case(self.inputs, self.goal, outcome)
        if self.goal.kind.numeric:
            typical = references.plain_case(self.inputs) | typical
            return Side(None, typical, self._observed(typical), None)
        best = references.best_case(self.network, self.inputs, typical, self._merit(outcome))
        typical = best | typical
        return Side(
            outcome, typical, self._observed(typical), None if best == typical else self._observed(best)
        )

    def _observed(self, answers: references.Answers) -> Observer:
        return ArrayObserver(self, self.network.evaluate(self.network.case(answers)), single=True)

    def _merit(self, outcome: Value | None) -> Callable[[Evaluation], Floats]:
        """How much a case favours an outcome. Between equal beliefs, the favourable tests decide."""
        own = "true" if self.goal.kind is Kind.YES_NO else None
        signs = {value: 1 if (own or value) == outcome else -1 for value in self.goal.outcomes}
        leanings = references.leanings(self.order, signs)

        def merit(evaluation: Evaluation) -> Floats:
            beliefs = evaluation.scores(self.goal.name).beliefs
            belief = 1 if outcome is None else beliefs[:, self.outcomes.index(outcome)]
            others = beliefs.sum(axis=1) - belief * (outcome is not None)
            tests = np.array([*leanings.values()]) @ evaluation.signals([*leanings], logical=False)
            return np.asarray(np.log(np.maximum(belief, CLIP) / np.maximum(others, CLIP)) + 1e-6 * tests)

        return merit

    def side_of(self, decisions: Cells) -> Cells:
        """The index of the side for each row, from the index of its decision."""
        return (
            (decisions == self.outcomes.index(self.sides[0].outcome or 0)) * 1
            if len(self.sides) > 1
            else decisions * 0
        )

    def explain(self, evaluation: Evaluation) -> Explained:
        sides = self.side_of(evaluation.scores(self.goal.name).decisions)
        codes, shares = np.full((REASONS, len(sides)), -1), np.zeros((len(self.inputs), len(sides)))
        for number, side in enumerate(self.sides):
            if self.inputs and len(rows := np.flatnonzero(sides == number)):
                part = (
                    evaluation
                    if len(rows) == len(sides)
                    else self.network.evaluate(evaluation.inputs.take(rows))
                )
                with np.errstate(all="ignore"):
                    ranked, own = self.ranked(ArrayObserver(self, part), side)
                for table, cells in ((codes, ranked), (shares, own)):
                    for row, each in zip(table, cells):
                        row[rows] = each
        return Explained(sides, codes, shares)

    def ranked(self, rows: Observer, side: Side) -> tuple[list[Cells], list[Cells]]:
        """The codes of the reasons, the weightiest first, and each input's share.

        Places that are left go to the inputs that could be better, since one of them may turn the decision.
        """
        shares = self._shares(rows, side.outcome, side.at_typical)
        weights, reserves = shares, self._shares(rows, side.outcome, side.at_best) if side.at_best else None
        if self.goal.kind.numeric:
            weights = [
                -each if self.goal.better == "high" else each if self.goal.better else np.abs(each)
                for each in shares
            ]
            undecided = np.isnan(rows.value(self.goal.name))
            reserves = [(undecided & self._is_unknown(rows, symbol)) * 1.0 for symbol in self.inputs]
        keys = []
        for place, (symbol, first, second) in enumerate(
            zip(self.inputs, _steps(weights), _steps(reserves or [0.0] * len(shares)))
        ):
            wording = self._wording(rows, symbol, side, first > 0) + self._starts[place]
            steps = np.maximum(first + (first > 0) * _STEPS, second)
            keys.append((steps > 0) * (steps * self.width + (self.width - 1 - wording)))
        return [*self._top(keys, self.sides.index(side) * self.width)], shares

    def _top(self, keys: list[Cells], offset: int) -> Iterator[Cells]:
        """The codes in the greatest keys. A key holds a weight and, in its last places, a code."""
        for rank in range(REASONS):
            top = reduce(np.maximum, keys)
            yield np.where(top > 0, offset + self.width - 1 - np.remainder(top, self.width), -1)
            keys = [key * (key < top) for key in keys] if rank < REASONS - 1 else []

    def _shares(self, rows: Observer, rival: Value | None, reference: Observer) -> list[Cells]:
        attribution, name = Attribution(self.vocabulary, self.order, rows, reference), self.goal.name
        if self.goal.kind.numeric:
            difference = rows.value(name) - reference.value(name)
            shares = attribution.shares({}, known(difference))
            return [np.where(np.isnan(difference), 0.0, shares[each.name]) for each in self.inputs]
        leaders = dict(self._leaders(rows, rival))
        difference = total(
            (self._log_odds(rows, value, rival) - self._log_odds(reference, value, rival)) * leads
            for value, leads in leaders.items()
        )
        signs: dict[Value | None, Cells] = dict([*leaders.items(), (rival, -1.0)])
        shares = attribution.shares(
            {None: signs["true"]} if self.goal.kind is Kind.YES_NO else signs, difference
        )
        return [shares[each.name] for each in self.inputs]

    def _leaders(self, rows: Observer, rival: Value | None) -> Iterator[tuple[Value, Cells]]:
        """For each outcome but the rival, 1 in the rows where it is the first of the likeliest."""
        others = [value for value in self.outcomes if value != rival]
        if len(others) == 1:
            yield others[0], 1.0
            return
        beliefs = [rows.belief(self.goal.name, value) for value in others]
        highest, free = reduce(np.maximum, beliefs), 1.0
        for value, belief in zip(others, beliefs):
            yield value, (leads := (belief >= highest - TIE) * free)
            free = free - leads

    def _log_odds(self, rows: Observer, value: Value, rival: Value | None) -> Cells:
        if self.goal.kind is Kind.YES_NO:
            true = rows.belief(self.goal.name, None)
            own, other = (true, 1 - true) if value == "true" else (1 - true, true)
        else:
            own = rows.belief(self.goal.name, value)
            other = 1 - own if rival is None else rows.belief(self.goal.name, rival)
        return np.log(np.maximum(own, CLIP) / np.maximum(other, CLIP))

    def _is_unknown(self, rows: Observer, symbol: Symbol) -> Cells:
        return np.isnan(rows.value(symbol.name)) if symbol.kind.numeric else rows.choice(symbol) == -2

    def _wording(self, rows: Observer, symbol: Symbol, side: Side, is_costly: Cells) -> Cells:
        if not symbol.kind.numeric:
            return rows.choice(symbol) + _LOW
        number, usual = rows.value(symbol.name), side.at_typical.value(symbol.name)
        if not (symbol.profile or self._compared.get(symbol.name) or self.goal.kind.numeric):
            return np.where(np.isnan(number), _UNKNOWN, _OTHER)  # its value in the reference means nothing
        if side.at_best:
            usual = np.where(is_costly, usual, side.at_best.value(symbol.name))
        direction = np.where(number < usual, _LOW, np.where(number > usual, _HIGH, _OTHER))
        return np.where(np.isnan(number), _UNKNOWN, direction)

    def texts(self, voice: Voice) -> list[str]:
        """The wording that each code stands for."""
        return [
            text for side in self.sides for symbol in self.inputs for text in self._texts(voice, symbol, side)
        ]

    def _texts(self, voice: Voice, symbol: Symbol, side: Side) -> list[str]:
        name, own = voice.name(symbol), symbol.ask and symbol.ask.reason
        if symbol.kind is Kind.DATE:
            values = [voice.gettext("{name} is early", name=name), voice.gettext("{name} is late", name=name)]
        elif symbol.kind.numeric:
            values = [voice.gettext("{name} is low", name=name), voice.gettext("{name} is high", name=name)]
        else:
            answers = [False, True] if symbol.kind is Kind.YES_NO else symbol.values
            sign = " =" if name == symbol.name else ":"
            values = [f"{name}{sign} {voice.answer(symbol, answer)}" for answer in answers]
        texts = [name, *values, *[name] * (2 - len(values))]
        is_adverse = side is self.sides[0] and (self.goal.better is not None or not self.goal.kind.numeric)
        return [
            voice.gettext("{name} is unknown", name=name),
            *([voice.text(own)] * len(texts) if own and is_adverse else texts),
        ]


def _steps(weights: list[Cells]) -> list[Cells]:
    """Positive weights as whole numbers from 1 up, and the others as 0."""
    positive = [each * (each > TIE) for each in weights]
    rate = per_unit(_STEPS - 1.0, total(positive))
    return [np.rint(each * rate) + (each > 0) for each in positive]
