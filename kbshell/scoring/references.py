"""The cases that reasons are measured from: a typical case of an outcome, and its most favourable."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date

import numpy as np

from kbshell.data.table import Floats
from kbshell.engine import Evaluation, Network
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
    as_date,
    as_number,
    leaves,
    literals,
    names_read,
)
from kbshell.model.conditions import expressions
from kbshell.model.vocabulary import tested_values

Answers = dict[str, Answer]

_AMOUNTS = (0, *(10**power for power in range(7)))  # tried for a number that no rule compares by itself
_AGES = (0, 1, 10, 20, 30, 50, 70, 90)  # the same for a date, in years before today


def ranked_outcomes(goal: Symbol) -> list[Value]:
    """A goal's outcomes, the better first: as declared, as its policy suggests, or else the commoner."""
    if goal.kind is Kind.YES_NO:
        priors: dict[Value, float] = {"true": goal.priors[0], "false": 1 - goal.priors[0]}
    else:
        priors = dict(zip(goal.values, goal.priors))
    policy, learned = goal.policy, goal.profile.classes if goal.profile else ()
    danger = dict.fromkeys(priors, 1.0) | dict(policy.costs)
    if policy.cutoff is not None:  # what is flagged at a low belief is what must not be missed
        danger["true" if policy.value is None else policy.value] = 1.5 - policy.cutoff
    frequency = {value: -place for place, value in enumerate(learned, -len(learned))} or priors
    return sorted(priors, key=lambda value: (value != goal.better, danger[value], -frequency.get(value, 0)))


def typical_case(inputs: Iterable[Symbol], goal: Symbol, outcome: Value | None) -> Answers:
    """The commonest values and the medians among the learned rows of an outcome, where they are recorded."""
    classes = goal.profile.classes if goal.profile else ()
    place = classes.index(outcome) if outcome in classes else 0
    return {
        symbol.name: interpret(symbol, symbol.profile.typical[place])
        for symbol in inputs
        if symbol.profile and len(symbol.profile.typical) > place and (outcome in classes or not classes)
    }


def plain_case(inputs: Iterable[Symbol]) -> Answers:
    """A case in which nothing stands out: each input has its default, or else no, 0 or its first value."""
    firsts = {symbol.name: candidates(symbol, [])[:1] for symbol in inputs if symbol.default is None}
    return {name: first[0] for name, first in firsts.items() if first}


def best_case(
    network: Network, inputs: Sequence[Symbol], start: Answers, merit: Callable[[Evaluation], Floats]
) -> Answers:
    """Improves a case one input at a time. An input keeps its value unless another is better."""
    case, limits = dict(start), thresholds(network)
    for symbol in [*inputs] * 2:
        name = symbol.name
        options = ([case[name]] if name in case else []) + candidates(symbol, limits.get(name, []))
        if options:
            variants = network.variants([{name: option} for option in options], network.case(case))
            case[name] = options[int(np.round(merit(network.evaluate(variants)), 9).argmax())]
    return case


def leanings(order: Sequence[Symbol], signs: Mapping[Value | None, float]) -> dict[Atom, float]:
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
                sign = of_names[symbol.name][getattr(conclusion.target, "value", None)] * (
                    1 if ls > ln else -1
                )
            tests = literals(symbol.premise_of(rule))
            for (
                atom,
                is_positive,
            ) in tests:  # a short rule counts for more, as the usual way to its conclusion
                found[atom] += (own := float(np.sign(sign)) * (1 if is_positive else -1) / len(tests))
                if isinstance(atom, (Proposition, Among)):
                    for value in tested_values(atom) or [None]:
                        of_names[atom.name][value] += own
                elif isinstance(atom, Comparison) and isinstance(atom.left, str):
                    of_names[atom.left][None] += own * {">": 1, "<": -1}.get(atom.operator[0], 0)
    return found


def thresholds(network: Network) -> dict[str, list[float]]:
    """The constants that each number is compared with, where it is the only name in the test."""
    found: dict[str, list[float]] = defaultdict(list)
    vocabulary = network.theory.vocabulary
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
    if limits := [limit for limit in limits if np.isfinite(limit)]:
        whole = is_date or symbol.subtype is Subtype.INTEGER
        steps = (1 if whole else max(abs(limit) / 1000, 1e-6) for limit in limits)
        points = [limit + side * step for limit, step in zip(limits, steps) for side in (0, -1, 1)]
    ends = (symbol.domain and symbol.domain.bounds) or (symbol.profile and symbol.profile.range)
    if ends:
        low, high = (as_number(end) for end in ends if not isinstance(end, str))
        points = [min(max(point, low), high) for point in points]
    return [as_date(point) if is_date else point for point in dict.fromkeys(points)]
