"""The reasons for a decision: the inputs that set a case apart from a typical one of another outcome."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.voice import Voice
from kbshell.data.table import Floats, Ints
from kbshell.engine import TIE, Evaluation, Network, Scores
from kbshell.model import (
    Kind,
    Proposition,
    Symbol,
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
from kbshell.scoring.observers import ArrayObserver, PartObserver, Wiring
from kbshell.scoring.turning import Levers, turning_points

REASONS = 4
_STEPS = 10**7  # shares that are equal to this many parts of their sum rank by the order of the inputs
_STANDINGS = 10_000.0  # the steps in which inputs that cost nothing are ranked
_FAR = 1e9  # log-odds that no input makes up
_UNKNOWN, _OTHER, _LOW, _HIGH = range(4)  # an input's wordings. Those of its values begin at _LOW


class InputReason(NamedTuple):
    """`share` is in log-odds toward the case's own outcome, or in the goal's number."""

    input: str
    text: str
    share: float


class Reasons(NamedTuple):
    """`shares` has every input, and adds up to `difference`, which lies between the case and `reference`."""

    reasons: list[InputReason]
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
    reasons = [InputReason(name, texts[code], shares[name]) for name, code in zip(names, codes)]
    return Reasons(reasons, side.outcome, side.reference, sum(shares.values()), shares)


def leading_reasons(case: WorkingMemory) -> list[str] | None:
    """The reasons for the first goal, if it was learned or names its better outcome. Otherwise None.

    For such a goal they stand in for the sentences about its rules, so that people read what `predict` gives.
    """
    goal = next(iter(case.goals), None)
    if goal is None or goal.is_input or (goal.better is None and goal.profile is None):
        return None
    return [reason.text for reason in reasons_for(case, goal.name).reasons]


class Explained(NamedTuple):
    """Arrays with a column for each row of a table."""

    scores: Scores
    sides: Ints  # which of the explainer's sides it was measured from
    codes: Ints  # the wording of each reason, or -1
    shares: Floats  # of each input


class Side(NamedTuple):
    """An outcome that cases are measured from, with its reference case and its most favourable one."""

    outcome: Value | None
    reference: references.Answers
    at_reference: Observer
    at_best: Observer


def explainer_for(network: Network, goal: Symbol) -> "ReasonFinder":
    """It is kept with the theory, since its reference cases take a search."""
    built, key = network.theory.once(_explainers), (goal.name, network.calculus)
    return built.get(key) or built.setdefault(key, ReasonFinder(network, goal))


def _explainers(theory: Theory) -> dict[tuple[str, str], "ReasonFinder"]:
    return {}


class ReasonFinder:
    """The reasons for one goal.

    A goal that names its `better` outcome is always measured from that. Otherwise a case that was decided
    for the presumably better outcome is measured from the next, so that its reasons are for its decision.
    """

    def __init__(self, network: Network, goal: Symbol) -> None:
        self.network, self.goal, self.vocabulary = network, goal, network.theory.vocabulary
        self.order = reading_order(self.vocabulary, goal)
        rested_on = {symbol.name for symbol in self.order[1:] if symbol.is_input}
        self.inputs = [symbol for symbol in self.vocabulary.values() if symbol.name in rested_on]
        links = {(link.rule.id, link.conclusion): row for row, link in enumerate(network.links)}
        premises = (parts_of(symbol.premise_of(rule)) for symbol in self.order for rule, _ in symbol.rules)
        self.levers = Levers(network, goal)
        levers = (lever.own for each in self.levers.of.values() for lever in each)
        answers = [Proposition(each.name) for each in self.inputs if each.kind is Kind.YES_NO]
        tests = list(dict.fromkeys(chain(*premises, *levers, answers)))
        self.wiring = Wiring(links, {name: place for place, name in enumerate(network.inputs)}, tests)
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
            best = typical = references.plain_case(self.inputs) | typical
        else:
            best = references.best_case(self.network, self.inputs, typical, self._merit(outcome))
        # Below an intermediate conclusion, only the best case shows which inputs could turn the decision.
        is_layered = any(symbol.rules and not symbol.kind.numeric for symbol in self.order[1:])
        reference = best if is_layered else best | typical
        return Side(outcome, reference, self._observed(reference), self._observed(best))

    def _observed(self, answers: references.Answers) -> Observer:
        return ArrayObserver(self.wiring, self.network.evaluate(self.network.case(answers)), single=True)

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
        scores, whole = evaluation.scores(self.goal.name), ArrayObserver(self.wiring, evaluation)
        sides = self.side_of(scores.decisions)
        codes, shares = np.full((REASONS, len(sides)), -1), np.zeros((len(self.inputs), len(sides)))
        with np.errstate(all="ignore"):
            for number, side in enumerate(self.sides if self.inputs else ()):
                if len(rows := np.flatnonzero(sides == number)):
                    part = whole if len(rows) == len(sides) else PartObserver(whole, rows)
                    for table, results in zip((codes, shares), self._explain(part, side, len(rows))):
                        for row, cells in zip(table, results):
                            row[rows] = cells
        return Explained(scores, sides, codes, shares)

    def _explain(self, rows: Observer, side: Side, count: int) -> tuple[Iterable[Cells], list[Cells]]:
        shares = self.shares(rows, side)
        costs, decisive = self.costs(shares), np.zeros((len(shares), count), np.int16)
        has_room = np.broadcast_to(total(cost > 0 for cost in costs) < REASONS, count)
        if len(few := np.flatnonzero(has_room)):
            theirs = [np.broadcast_to(share, count)[few] for share in shares]
            for row, cells in zip(decisive, self.decisive(PartObserver(rows, few), side, theirs)):
                row[few] = cells
        return self.ranked(rows, side, costs, decisive), shares

    def shares(self, rows: Observer, side: Side) -> list[Cells]:
        """Each input's share of the difference between some rows and a side's reference case."""
        attribution, name = Attribution(self.vocabulary, self.order, rows, side.at_reference), self.goal.name
        if self.goal.kind.numeric:
            difference = rows.value(name) - side.at_reference.value(name)
            shares = attribution.shares({}, known(difference))
            return [np.where(np.isnan(difference), 0.0, shares[each.name]) for each in self.inputs]
        leaders = dict(self._leaders(rows, side.outcome))
        now, then = (self._score(each, leaders, side.outcome) for each in (rows, side.at_reference))
        shares = attribution.shares(self._signs(leaders, side.outcome), now - then)
        return [shares[each.name] for each in self.inputs]

    def costs(self, shares: list[Cells]) -> list[Cells]:
        """The size of each share that counts as a reason, or else 0."""
        if self.goal.kind.numeric and self.goal.better != "low":
            shares = [-each if self.goal.better else np.abs(each) for each in shares]
        return [0.0 if symbol.is_today else each * (each > TIE) for symbol, each in zip(self.inputs, shares)]

    def ranked(
        self, rows: Observer, side: Side, costs: list[Cells], decisive: Iterable[Cells]
    ) -> Iterator[Cells]:
        """The codes of the reasons, the weightiest first, or -1.

        A key holds a weight and, in its last places, a code, so the greatest keys are all that is needed.
        """
        rate, keys = per_unit(_STEPS, total(costs)), []
        for symbol, start, cost, standing in zip(self.inputs, self._starts, costs, decisive):
            is_costly = cost > 0
            weight = np.rint(cost * rate) + np.maximum(is_costly * (_STANDINGS + 2.0), standing)
            code = self._wording(rows, symbol, side, is_costly) + start
            keys.append(weight * self.width - code)
        offset = self.sides.index(side) * self.width
        for rank in range(REASONS):
            top = reduce(np.maximum, keys)
            yield np.where(top > 0, offset + np.ceil(top / self.width) * self.width - top, -1)
            keys = [key * (key < top) for key in keys] if rank < REASONS - 1 else []

    def decisive(self, rows: Observer, side: Side, shares: list[Cells]) -> Iterator[Cells]:
        """For each input, 0 where it cannot turn the decision alone, and else more the less it has helped."""
        for turns, share in zip(self._turns(rows, side), shares):
            yield turns * np.rint(1.0 + _STANDINGS / (1.0 + np.abs(share)))

    def _turns(self, rows: Observer, side: Side) -> Iterator[Cells]:
        """For each input, where changing it alone would turn the decision, so that it needs no share."""
        if self.goal.kind.numeric:
            undecided = np.isnan(rows.value(self.goal.name))
            yield from (undecided & self._is_unknown(rows, symbol) for symbol in self.inputs)
            return
        leaders = dict(self._leaders(rows, side.outcome))
        score, signs = self._score(rows, leaders, side.outcome), self._signs(leaders, side.outcome)
        gaps = (
            score + point
            for point in ([0] if side.outcome is None else turning_points(self.goal, side.outcome))
        )
        nearest = reduce(np.minimum, (np.where(gap < -TIE, _FAR, gap + TIE) for gap in gaps))
        for symbol in self.inputs:
            turns = self.levers.room(rows, symbol.name, signs) > nearest
            yield turns | self._is_unknown(rows, symbol) if symbol.required else turns

    def _score(self, rows: Observer, leaders: dict[Value, Cells], rival: Value | None) -> Cells:
        return total(self._log_odds(rows, value, rival) * leads for value, leads in leaders.items())

    def _signs(self, leaders: dict[Value, Cells], rival: Value | None) -> dict[Value | None, Cells]:
        """How the rules for each of the goal's values count toward the score."""
        signs: dict[Value | None, Cells] = dict([*leaders.items(), (rival, -1.0)])
        return {None: signs["true"]} if self.goal.kind is Kind.YES_NO else signs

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
        number, usual = rows.value(symbol.name), side.at_reference.value(symbol.name)
        is_ordered = symbol.profile or self._compared.get(symbol.name) or self.goal.kind.numeric
        if np.isnan(usual) or not is_ordered:
            return np.where(np.isnan(number), _UNKNOWN, _OTHER)  # its value in the reference means nothing
        if (best := side.at_best.value(symbol.name)) != usual and not np.isnan(best):
            usual = np.where(is_costly, usual, best)
        return (
            (number < usual) * float(_LOW)
            + (number > usual) * float(_HIGH)
            + (number == usual) * float(_OTHER)
        )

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
