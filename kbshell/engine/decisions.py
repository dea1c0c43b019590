"""Decisions, which follow from margins, or from a goal's own cut-off, costs and band."""

import math
from datetime import date
from typing import TypeAlias

import numpy as np

from kbshell.data.table import Bools, Floats
from kbshell.engine.arithmetic import shown
from kbshell.engine.arrays import TIE, best_other
from kbshell.engine.ranges import ends, opposite, varies
from kbshell.engine.state import State
from kbshell.model import Kind, Policy, Symbol, Value, as_date, as_number, as_value

Decision: TypeAlias = bool | Value | list[Value] | None

_DAYS = as_number(date.min), as_number(date.max)


def policy_margins(
    symbol: Symbol, values: list[Value | None], beliefs: Floats, competing: bool, ranged: bool
) -> Floats | None:
    """The margins of some values of a goal under its cut-off or costs, if it has any."""
    policy = symbol.policy
    if policy.cutoff is None and not policy.costs:
        return None
    if symbol.kind is not Kind.ONE_OF:
        cutoffs: Floats = np.array([[cutoff_of(policy, value)] for value in values])
        return beliefs - cutoffs
    costs: dict[Value | None, float] = dict(policy.costs)
    stakes = beliefs * np.array([[costs.get(value, 1)] for value in values])
    watched = None if policy.value is None else values.index(policy.value)
    if watched is not None:
        stakes[watched] = -1
    margins: Floats = stakes - best_other(opposite(stakes, ranged))
    if not competing:
        margins = np.minimum(margins, 2 * beliefs - 1)
    if watched is not None and policy.cutoff is not None:
        excess = beliefs[watched] - policy.cutoff
        margins = np.minimum(margins, -opposite(excess, ranged))
        margins[watched] = excess
    return margins


def cutoff_of(policy: Policy, outcome: Value | None) -> float:
    """Where an independent proposition turns true. Costs put it where both mistakes cost the same."""
    if policy.cutoff is None:
        costs = dict(policy.costs)
        missing, false_alarm = costs.get("true" if outcome is None else outcome, 1), costs.get("false", 1)
        return false_alarm / (missing + false_alarm)
    if outcome is None and policy.value == "false":
        return 1 - policy.cutoff
    return policy.cutoff if outcome is None or policy.value in (None, outcome) else 0.5


def is_referred(policy: Policy, values: list[Value | None], beliefs: Floats, ranged: bool) -> Bools:
    """Where the belief that a goal's band watches lies within it."""
    if not policy.refer:
        return np.zeros(beliefs.shape[1], bool)
    watches_one = policy.value is not None and policy.value in values
    watched = beliefs[values.index(policy.value)] if watches_one else beliefs.max(axis=0)
    low, high = policy.refer
    within: Bools = (watched >= low - TIE) & (opposite(watched, ranged) <= high + TIE)
    return within


def decide(symbol: Symbol, margins: Floats) -> Decision:
    """True or false, the value of a `one of`, or the values of an `any of`; None on a tie."""
    if symbol.kind is Kind.YES_NO:
        return None if abs(margins[0]) <= TIE else bool(margins[0] > 0)
    chosen = [symbol.values[index] for index in (margins > TIE).nonzero()[0].tolist()]
    return chosen if symbol.kind is Kind.ANY_OF else chosen[0] if chosen else None


def value_of(symbol: Symbol, number: float) -> Value | None:
    """A computed number or date, as users get it."""
    if symbol.kind is Kind.DATE:
        return as_date(number) if _DAYS[0] <= number <= _DAYS[1] else None
    if math.isnan(number):
        return None
    is_short = len(repr(number)) <= 15
    return as_value(number if is_short else float(shown(np.array(number))))


def is_settled(ranges: State, symbol: Symbol) -> Bools:
    """For each case, whether no answers to the open questions could change what the rules decide."""
    if symbol.kind.numeric:
        return np.asarray(~ranges.amounts(ranges.layout.number_rows[symbol.name]).open)
    if symbol.kind is Kind.YES_NO:
        return ranges.settled[ranges.layout.slots[symbol.name, None]]  # type: ignore[no-any-return]
    slots = ranges.layout.slots_of(symbol)
    surely, possibly = ends(ranges.margins(slots) > TIE)
    settled = (surely == possibly).all(axis=0) | (surely.any(axis=0) & (symbol.kind is Kind.ONE_OF))
    return np.asarray(settled & ~varies(ranges.flags.referred[slots]).any(axis=0))
