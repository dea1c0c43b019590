"""Policy apart from risk: what a goal's weighted rules believe where a hard rule has decided."""

import math

from kbshell.consultation.memory import WorkingMemory
from kbshell.engine import Network
from kbshell.model import Ask, Conclusion, Consequent, Domain, Kind, Rule, Theory, Value


def is_hard(conclusion: Consequent) -> bool:
    """Whether a conclusion leaves no doubt."""
    return isinstance(conclusion, Conclusion) and any(each in (0, math.inf) for each in conclusion.factors)


def risk_network(network: Network, goal: str) -> Network | None:
    """The network without a goal's hard rules. None unless it has both those and weighted ones.

    A weighted rule without a premise tells no cases apart, so it is no risk model by itself.
    """
    built, key = network.theory.once(_networks), (goal, network.calculus)
    if key not in built:
        rules = network.theory.vocabulary[goal].rules
        hard = [(rule, conclusion) for rule, conclusion in rules if is_hard(conclusion)]
        changes = {}
        for rule, _ in hard:
            kept = tuple(each for each in rule.conclusions if (rule, each) not in hard)
            changes[rule.id] = [rule.edited(conclusions=kept)] if kept else []
        is_mixed = hard and any(rule.conditional and not is_hard(each) for rule, each in rules)
        built[key] = Network(_without(network.theory, changes), network.calculus) if is_mixed else None
    return built[key]


def _without(theory: Theory, changes: dict[int, list[Rule]]) -> Theory:
    """Each input keeps its type, even if only a rule that has gone showed it."""
    undeclared = (
        each for each in theory.vocabulary.values() if each.is_input and not each.ask and not each.is_today
    )
    asks = (
        Ask(each.name, Domain(each.kind, tuple(each.values)))
        for each in undeclared
        if each.kind is not Kind.ONE_OF
    )
    return theory.replaced(changes).extended(asks)


def _networks(theory: Theory) -> dict[tuple[str, str], Network | None]:
    return {}


def risks(case: WorkingMemory) -> dict[str, float | dict[Value, float]]:
    """For each goal that has both hard and weighted rules, its beliefs by the weighted ones alone."""
    found: dict[str, float | dict[Value, float]] = {}
    for goal in case.goals:
        if network := risk_network(case.network, goal.name):
            answers = {name: each for name, each in case.answers.items() if name != goal.name}
            found[goal.name] = network.evaluate(network.case(answers)).all_beliefs()[goal.name]
    return found
