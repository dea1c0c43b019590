"""The cases that reasons are measured from: a typical case of an outcome, and its most favourable."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine import Network
from kbshell.engine.answers import Answer, interpret
from kbshell.model import (
    Among,
    Assignment,
    Atom,
    Comparison,
    Fuzzy,
    Kind,
    Proposition,
    Subtype,
    Symbol,
    Value,
    Vocabulary,
    as_date,
    as_number,
    leaves,
    literals,
    names_read,
)
from kbshell.model.conditions import expressions
from kbshell.model.vocabulary import tested_values
from kbshell.scoring.outcomes import class_names
from kbshell.scoring.scores import CLIP

Answers = dict[str, Answer]
Limits = dict[str, list[float]]

_AMOUNTS = (0, *(10**power for power in range(7)))  # tried for a number that no rule compares by itself
_AGES = (0, 1, 10, 20, 30, 50, 70, 90)  # the same for a date, in years before today


def reference_cases(
    network: Network, order: Sequence[Symbol], inputs: Sequence[Symbol], limits: Limits, outcome: Value | None
) -> tuple[Answers, Answers]:
    """A typical case of an outcome of the goal, which is the first in `order`, and its most favourable."""
    goal = order[0]
    profiled = _profiled_case(inputs, goal, outcome)
    if goal.kind.numeric:
        return (typical := _plain_case(inputs) | profiled), typical
    search = CaseSearch(network, order, limits, outcome)
    best = search.best_case(inputs, profiled)
    graded = [
        each for each in inputs if each.name not in profiled and limits.get(each.name) and not each.is_today
    ]
    return search.middling_case(graded, best | profiled), best


def _profiled_case(inputs: Iterable[Symbol], goal: Symbol, outcome: Value | None) -> Answers:
    """The commonest values and the medians among the learned rows of an outcome, where they are recorded."""
    classes = goal.profile.classes if goal.profile else ()
    place = classes.index(outcome) if outcome in classes else 0
    return {
        symbol.name: interpret(symbol, symbol.profile.typical[place])
        for symbol in inputs
        if symbol.profile and len(symbol.profile.typical) > place and (outcome in classes or not classes)
    }


def _plain_case(inputs: Iterable[Symbol]) -> Answers:
    """A case in which nothing stands out: each input has its default, or else no, 0 or its first value."""
    firsts = {symbol.name: candidates(symbol, [])[:1] for symbol in inputs if symbol.default is None}
    return {name: first[0] for name, first in firsts.items() if first}


class CaseSearch:
    """Changes a case one input at a time, by how much each value favours an outcome."""

    def __init__(
        self, network: Network, order: Sequence[Symbol], limits: Limits, outcome: Value | None
    ) -> None:
        self.network, self.goal, self.limits = network, order[0], limits
        self.place = None if outcome is None else class_names(self.goal).index(outcome)
        own = "true" if self.goal.kind is Kind.YES_NO else None
        leanings = _leanings(
            order, {each: 1 if (own or each) == outcome else -1 for each in self.goal.outcomes}
        )
        self._leanings = np.array([*leanings.values()])
        self._tests = network.evaluate(network.case({})).reader([*leanings], logical=False)

    def _tried(self, case: Answers, name: str, options: list[Answer]) -> tuple[Floats, Bools]:
        """The log-odds of the outcome for each option, and whether it is decided.

        Between equal beliefs, the favourable tests make a small difference.
        """
        variants = self.network.variants([{name: option} for option in options], self.network.case(case))
        evaluation = self.network.evaluate(variants)
        _, beliefs, decisions, _ = evaluation.scores(self.goal.name)
        belief = 1 if self.place is None else beliefs[:, self.place]
        others = beliefs.sum(axis=1) - belief * (self.place is not None)
        odds = np.log(np.maximum(belief, CLIP) / np.maximum(others, CLIP))
        return np.round(odds + 1e-6 * (self._leanings @ self._tests(evaluation)), 9), decisions == self.place

    def best_case(self, inputs: Sequence[Symbol], start: Answers) -> Answers:
        """An input keeps its value unless another is better."""
        case = dict(start)
        for symbol in [*inputs] * 2:
            name = symbol.name
            if options := ([case[name]] if name in case else []) + candidates(
                symbol, self.limits.get(name, [])
            ):
                case[name] = options[int(self._tried(case, name, options)[0].argmax())]
        return case

    def middling_case(self, numbers: Sequence[Symbol], start: Answers) -> Answers:
        """Each number takes the middle one of the grades that keep the outcome, or the better of two."""
        case = dict(start)
        for symbol in numbers:
            options = candidates(symbol, self.limits[symbol.name])
            odds, keeps = self._tried(case, symbol.name, options)
            grades = np.unique(odds[keeps].round(2))
            if len(grades) > 2:
                is_middle = keeps & (odds.round(2) == grades[len(grades) // 2])
                case[symbol.name] = options[int(np.where(is_middle, odds, -np.inf).argmax())]
        return case


def _leanings(order: Sequence[Symbol], signs: Mapping[Value | None, float]) -> dict[Atom, float]:
    """How each test bears on a goal, which is the first in `order`, as far as the rules' signs show it."""
    of_names: dict[str, dict[Value | None, float]] = defaultdict(lambda: defaultdict(float))
    of_names[order[0].name] |= signs
    found: dict[Atom, float] = defaultdict(float)
    for symbol in order:
        for rule, conclusion in symbol.rules:
            if isinstance(conclusion, Assignment):
                amount = conclusion.expression
                sign = of_names[symbol.name][None] * (
                    np.sign(amount) if isinstance(amount, (int, float)) else 0
                )
            else:
                ls, ln = conclusion.factors
                sign = of_names[symbol.name][conclusion.value] * (1 if ls > ln else -1)
            tests = literals(symbol.premise_of(rule))
            # A short rule counts for more, as the usual way to its conclusion.
            for atom, is_positive in tests:
                found[atom] += (own := float(np.sign(sign)) * (1 if is_positive else -1) / len(tests))
                if isinstance(atom, (Proposition, Among)):
                    for value in tested_values(atom) or [None]:
                        of_names[atom.name][value] += own
                elif isinstance(atom, Comparison) and isinstance(atom.left, str):
                    of_names[atom.left][None] += own * {">": 1, "<": -1}.get(atom.operator[0], 0)
    return found


def thresholds(vocabulary: Vocabulary) -> Limits:
    """The constants that each number is compared with, where it is the only name in the test."""
    found: Limits = defaultdict(list)
    for atom in vocabulary.tested:
        names = set(names_read(atom))
        if len(names) == 1 and vocabulary[name := names.pop()].kind.numeric:
            terms = expressions(atom) if not tested_values(atom) else tested_values(atom)
            constants = [
                *(atom.corners if isinstance(atom, Fuzzy) else ()),
                *(leaf for term in terms for leaf in leaves(term)),
            ]
            is_date = vocabulary[name].kind is Kind.DATE
            found[name] += (
                as_number(each) for each in constants if isinstance(each, date if is_date else (int, float))
            )
    return found


def candidates(symbol: Symbol, limits: list[float]) -> list[Answer]:
    """The values of an input that are worth trying: for a number, those on either side of each limit."""
    if symbol.is_today or symbol.kind is Kind.LIST:
        return []
    if symbol.kind is Kind.YES_NO:
        return [False, True]
    if symbol.kind is Kind.ANY_OF:
        return [[], *([value] for value in symbol.values), list(symbol.values)]
    if not symbol.kind.numeric:
        return [*symbol.values, *["any other"] * (symbol.domain is None)]
    is_date = symbol.kind is Kind.DATE
    today = as_number(date.today())
    points = [today - 365.25 * years // 1 for years in _AGES] if is_date else [*map(float, _AMOUNTS)]
    if limits := [limit for limit in dict.fromkeys(limits) if np.isfinite(limit)]:
        whole = is_date or symbol.subtype is Subtype.INTEGER
        steps = (1 if whole else max(abs(limit) / 1000, 1e-6) for limit in limits)
        points = [limit + side * step for limit, step in zip(limits, steps) for side in (0, -1, 1)]
    if ends := known_range(symbol):
        points = [min(max(point, ends[0]), ends[1]) for point in points]
    return [as_date(point) if is_date else point for point in dict.fromkeys(points)]


def known_range(symbol: Symbol) -> list[float]:
    """The ends of a number as declared, or else as learned. Empty if there are none."""
    ends: Sequence[Value] = (symbol.domain and symbol.domain.bounds) or ()
    if not ends and symbol.profile and symbol.profile.range:
        ends = (*symbol.profile.range, *symbol.profile.codes)
    numbers = [as_number(end) for end in ends if not isinstance(end, str)]
    return [min(numbers), max(numbers)] if numbers else []
