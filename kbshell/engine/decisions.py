"""Decisions, which follow from margins, or from a goal's own cut-off, costs and band."""

from datetime import date
from typing import NamedTuple, TypeAlias

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.arithmetic import shown
from kbshell.engine.arrays import TIE, best_other, opposite
from kbshell.engine.state import State
from kbshell.model import Kind, Policy, Symbol, Value, as_date, as_number, as_value

Decision: TypeAlias = bool | Value | list[Value] | None

_PLAIN = Policy()


class Verdict(NamedTuple):
    """An outcome is chosen where its margin is positive. A case that is `referred` has no decision."""

    margins: Floats
    referred: Bools


def verdict(state: State, symbol: Symbol) -> Verdict:
    slots, policy = state.layout.slots_of(symbol), symbol.policy
    margins, referred = state.margins[slots], np.zeros(state.columns, bool)
    if policy == _PLAIN:
        return Verdict(margins, referred)
    beliefs = state.beliefs[slots]
    if symbol.kind is not Kind.ONE_OF:
        margins = beliefs - np.array([[cutoff_of(policy, outcome)] for outcome in symbol.outcomes])
    elif policy.cutoff is not None or policy.costs:
        margins = _contest(state, symbol, beliefs)
    undecided = state.contradicted[slots]
    if policy.refer:
        watched = beliefs.max(axis=0) if policy.value is None else beliefs[symbol.values.index(policy.value)]
        low, high = policy.refer
        # In a range this reads: surely referred, then possibly referred.
        referred = (watched >= low - TIE) & (opposite(watched, state.ranged) <= high + TIE)
        undecided = undecided | referred.any() if state.ranged else undecided | referred
    if state.ranged:  # where there could be no decision, the range must reach 0
        return Verdict(np.where(undecided, np.clip(margins, (-np.inf, 0), (0, np.inf)), margins), referred)
    return Verdict(np.where(undecided, 0, margins), referred)


def cutoff_of(policy: Policy, outcome: Value | None) -> float:
    """Where an independent proposition turns true. Costs put it where both mistakes cost the same."""
    if policy.cutoff is None:
        costs = dict(policy.costs)
        missing, false_alarm = costs.get("true" if outcome is None else outcome, 1), costs.get("false", 1)
        return false_alarm / (missing + false_alarm)
    if outcome is None and policy.value == "false":
        return 1 - policy.cutoff
    return policy.cutoff if outcome is None or policy.value in (None, outcome) else 0.5


def _contest(state: State, symbol: Symbol, beliefs: Floats) -> Floats:
    """The margins of a `one of` under costs, or under a cut-off for one of its values."""
    policy = symbol.policy
    stakes = beliefs * np.array([[dict(policy.costs).get(value, 1)] for value in symbol.values])
    watched = None if policy.value is None else symbol.values.index(policy.value)
    if watched is not None:
        stakes[watched] = -1
    margins: Floats = stakes - best_other(opposite(stakes, state.ranged))
    if not state.layout.competing(symbol):
        margins = np.minimum(margins, 2 * beliefs - 1)
    if watched is not None and policy.cutoff is not None:
        excess = beliefs[watched] - policy.cutoff
        margins = np.minimum(margins, -opposite(excess, state.ranged))
        margins[watched] = excess
    return margins


def decision(state: State, symbol: Symbol, case: int = 0) -> Decision:
    if symbol.kind.numeric:
        number = float(shown(state.number(symbol.name)[case]))
        if symbol.kind is Kind.DATE:
            return as_date(number) if as_number(date.min) <= number <= as_number(date.max) else None
        return None if np.isnan(number) else as_value(number)
    return decide(symbol, verdict(state, symbol).margins[:, case].tolist())


def decide(symbol: Symbol, margins: list[float]) -> Decision:
    """True or false, the value of a `one of`, or the values of an `any of`; None on a tie."""
    if symbol.kind is Kind.YES_NO:
        return None if abs(margins[0]) <= TIE else margins[0] > 0
    chosen = [value for value, margin in zip(symbol.values, margins) if margin > TIE]
    return chosen if symbol.kind is Kind.ANY_OF else chosen[0] if chosen else None


def is_settled(ranges: State, symbol: Symbol) -> bool:
    """Whether no answers to the open questions could change a decision."""
    if symbol.kind.numeric:
        return not ranges.is_open(symbol.name)
    margins, referred = verdict(ranges, symbol)
    low, high = margins.T
    surely, never = low > TIE, high <= TIE
    if symbol.policy.refer and referred.any():
        return bool(referred.all())
    if symbol.kind is Kind.YES_NO:
        return bool(surely[0] or high[0] < -TIE or (never[0] and low[0] >= -TIE))
    return bool((surely | never).all() or (symbol.kind is Kind.ONE_OF and surely.any()))
