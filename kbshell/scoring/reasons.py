"""The rules that did most for each decision in a table."""

import numpy as np

from kbshell.data.table import MISSING, Floats, Ints, Nominal, Table
from kbshell.engine import TIE, Evaluation, Network
from kbshell.language import format_statement
from kbshell.model import Assignment, Consequent, Kind, Notes, Rule, Symbol

FAILED = "not met: "  # before a rule that spoke through the failure of its premise
_CERTAIN = 1e30  # stands for infinite evidence, which cannot be multiplied by 0


def deciding_rules(network: Network, table: Table, goal: Symbol, decisions: Ints, most: int) -> list[Nominal]:
    """Columns `reason_1`, `reason_2`… with the rules for `goal` that favour each row's decision most."""
    codes = np.full((most, len(table)), MISSING, np.int32)
    own = [number for number, (_, each) in enumerate(network.links) if _name_of(each) == goal.name]
    rules = [network.links[number].rule for number in own]
    for rows, state in network.evaluations(table) if own else ():
        premises, cases = state.premises()[own], np.arange(state.cases)
        strengths = _support(network, state, goal, own, premises, decisions[rows]).T.copy()
        for rank in range(most):
            best = strengths.argmax(axis=1)
            failed = premises[best, cases] < 0
            codes[rank, rows] = np.where(strengths[cases, best] > TIE, 2 * best + failed, MISSING)
            strengths[cases, best] = 0
    used = np.flatnonzero(np.bincount(codes.ravel() + 1)[1:]).tolist()
    texts = tuple(FAILED * (code % 2) + _spelt(rules[code // 2]) for code in used)
    places = np.where(codes < 0, MISSING, np.searchsorted(used, codes))
    return [Nominal(f"reason_{rank}", column, texts) for rank, column in enumerate(places, 1)]


def _name_of(conclusion: Consequent) -> str:
    return (conclusion if isinstance(conclusion, Assignment) else conclusion.target).name


def _support(
    network: Network, state: Evaluation, goal: Symbol, own: list[int], premises: Floats, decisions: Ints
) -> Floats:
    """How much each of the goal's links did for the decision in each case."""
    if goal.kind.numeric:
        return ~np.isnan(state.amounts()[own]) * 1.0
    codes = {outcome: code for code, outcome in enumerate(goal.outcomes, goal.kind is Kind.YES_NO)}
    chosen = np.array([[codes[network.links[number].conclusion.target.value]] for number in own]) == decisions  # type: ignore[union-attr]
    if goal.is_defined:  # a yes/no name is false because its rules fail, and the nearest miss comes first
        missed = (premises < 0) * (2.0 + premises) if goal.kind is Kind.YES_NO else 0.0
        strengths = np.where(chosen, premises, missed)
    else:
        evidence = state.evidence()[own].astype(np.float32).clip(-_CERTAIN, _CERTAIN)
        strengths = evidence * (chosen if goal.kind is Kind.ANY_OF else 2 * chosen.view(np.int8) - 1)
    return np.asarray(strengths * (decisions >= 0))


def _spelt(rule: Rule) -> str:
    return format_statement(Rule(rule.premise, rule.conclusions, rule.label, Notes()), None).removesuffix(".")
