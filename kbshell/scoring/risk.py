"""Policy apart from risk: what a goal's weighted rules believe where a hard rule has decided."""

import math
from collections import defaultdict
from collections.abc import Sequence

from kbshell.consultation.memory import WorkingMemory
from kbshell.engine import Network
from kbshell.model import Ask, Conclusion, Consequent, Domain, Kind, Rule, Theory, Value

Risks = dict[str, float | dict[Value, float]]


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


def risks(case: WorkingMemory) -> Risks:
    """For each goal that has both hard and weighted rules, its beliefs by the weighted ones alone."""
    return risks_of([case])[0]


def risks_of(cases: Sequence[WorkingMemory]) -> list[Risks]:
    """The risks of each case. Those that share a network are evaluated as one batch."""
    found: list[Risks] = [{} for _ in cases]
    batches: dict[tuple[Network, int | None], list[int]] = defaultdict(list)
    for place, case in enumerate(cases):
        # A case that answers a conclusion overrules it, which only a batch of its own can do.
        batches[case.network, None if case.taken.keys() <= case.network.inputs else place].append(place)
    for (own, _), places in batches.items():
        for goal in cases[places[0]].goals:
            if network := risk_network(own, goal.name):
                names = network.theory.vocabulary.keys() - {goal.name}
                answers = [
                    {name: each for name, each in cases[at].taken.items() if name in names} for at in places
                ]
                state = network.evaluate(
                    network.variants(answers) if answers[1:] else network.case(answers[0])
                )
                for column, place in enumerate(places):
                    found[place][goal.name] = state.all_beliefs(column)[goal.name]
    return found
