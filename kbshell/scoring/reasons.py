"""The rules that did most for each decision in a table."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kbshell.data.table import MISSING, Floats, Ints, Nominal, Table
from kbshell.engine import Network
from kbshell.engine.arrays import TIE
from kbshell.engine.state import State
from kbshell.language import format_statement
from kbshell.model import Kind, Notes, Rule, Symbol

FAILED = "not met: "  # before a rule that spoke through the failure of its premise
_CERTAIN = 1e30  # stands for infinite evidence, which cannot be multiplied by 0


class _Support(NamedTuple):
    """Some rules, each one's premise in each case, and how much it did for the decision there."""

    rules: list[Rule | None]
    premises: Floats
    strengths: Floats


def deciding_rules(network: Network, table: Table, goal: Symbol, decisions: Ints, most: int) -> list[Nominal]:
    """Columns `reason_1`, `reason_2`… with the rules for `goal` that favour each row's decision most."""
    codes = np.full((most, len(table)), MISSING, np.int32)
    rules: list[Rule | None] = []
    for rows, state in network.states(table):
        parts = list(_support(network, state, goal, decisions[rows]))
        if not parts:
            break
        rules = [rule for part in parts for rule in part.rules]
        premises = np.vstack([part.premises for part in parts])
        strengths, cases = np.vstack([part.strengths for part in parts]).T.copy(), np.arange(state.columns)
        for rank in range(most):
            best = strengths.argmax(axis=1)
            failed = premises[best, cases] < 0
            codes[rank, rows] = np.where(strengths[cases, best] > TIE, 2 * best + failed, MISSING)
            strengths[cases, best] = 0
    used = np.flatnonzero(np.bincount(codes.ravel() + 1)[1:]).tolist()
    texts = tuple(FAILED * (code % 2) + _spelt(rules[code // 2]) for code in used)
    places = np.where(codes < 0, MISSING, np.searchsorted(used, codes))
    return [Nominal(f"reason_{rank}", column, texts) for rank, column in enumerate(places, 1)]


def _support(network: Network, state: State, goal: Symbol, decisions: Ints) -> Iterator[_Support]:
    codes = {outcome: code for code, outcome in enumerate(goal.outcomes, goal.kind is Kind.YES_NO)}
    for level, table in zip(network.levels, state.tables):
        for formula in level.formulas:
            if formula.symbol is goal:
                fired = ~np.isnan(formula.proposals(state, table)) * 1.0
                yield _Support([rule for rule, _ in goal.rules], fired, fired)
        for block in level.blocks:
            outcomes = [codes[each.value] if each.symbol is goal else -1 for each in block.members]
            concluded = block.segments.spread(np.array(outcomes)[:, None])
            if not len(own := np.flatnonzero(concluded >= 0)):
                continue
            premises = table[block.premises[own]]
            chosen = concluded[own] == decisions
            if not block.shape.defined:
                evidence = state.evidence[block.slots.start][own]
                evidence = evidence.astype(np.float32).clip(-_CERTAIN, _CERTAIN)
                strengths = evidence * (chosen if goal.kind is Kind.ANY_OF else 2 * chosen.view(np.int8) - 1)
            else:  # a defined yes/no name is false because its rules fail, and the nearest miss comes first
                missed = (premises < 0) * (2.0 + premises) if goal.kind is Kind.YES_NO else 0.0
                strengths = np.where(chosen, premises, missed)
            rules = [link.rule if (link := block.links[row]) else None for row in own]
            yield _Support(rules, premises, strengths * (decisions >= 0))


def _spelt(rule: Rule | None) -> str:
    if rule is None:
        return ""
    return format_statement(Rule(rule.premise, rule.conclusions, rule.label, Notes()), None).removesuffix(".")
