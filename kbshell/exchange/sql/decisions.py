"""Decisions in SQL, under a goal's cut-off, costs and band, and the columns that show them."""

from datetime import date
from typing import NamedTuple

from kbshell.engine.arithmetic import shown
from kbshell.engine.arrays import TIE
from kbshell.engine.decisions import cutoff_of
from kbshell.exchange.sql.beliefs import leads, unless
from kbshell.exchange.sql.premises import Premises
from kbshell.exchange.sql.query import Query
from kbshell.exchange.sql.symbolic import as_sql
from kbshell.model import Kind, Policy, Symbol, Value, as_number


class Outcomes(NamedTuple):
    """An outcome is chosen where its margin is positive."""

    beliefs: list[str]
    margins: list[str]
    referred: str | None = None


def verdict(premises: Premises, symbol: Symbol) -> Outcomes:
    query, concluded, policy = premises.query, premises.concluded, symbol.policy
    keys, number = [(symbol.name, outcome) for outcome in symbol.outcomes], query.dialect.number
    beliefs, margins = [concluded.beliefs[key] for key in keys], [concluded.margins[key] for key in keys]
    if policy == Policy():
        return Outcomes(beliefs, margins)
    if symbol.kind is not Kind.ONE_OF:
        margins = [f"({b} - {number(cutoff_of(policy, each))})" for b, each in zip(beliefs, symbol.outcomes)]
    elif policy.cutoff is not None or policy.costs:
        margins = _contest(query, symbol, beliefs, premises.layout.competing(symbol))
    referred = None
    if policy.refer:
        watched = query.greatest(beliefs)
        if policy.value in symbol.values:
            watched = beliefs[symbol.values.index(policy.value)]
        low, high = policy.refer
        referred = query.let(f"{watched} BETWEEN {number(low - TIE)} AND {number(high + TIE)}", "referred")
    margins = [unless(concluded.contradicted.get(key), margin) for key, margin in zip(keys, margins)]
    return Outcomes(beliefs, [unless(referred, margin) for margin in margins], referred)


def _contest(query: Query, symbol: Symbol, beliefs: list[str], competing: bool) -> list[str]:
    policy, number, costs = symbol.policy, query.dialect.number, dict(symbol.policy.costs)
    stakes = [
        number(-1) if value == policy.value else f"{belief} * {number(costs.get(value, 1))}"
        for value, belief in zip(symbol.values, beliefs)
    ]
    margins = leads(query, stakes)
    if not competing:
        margins = [query.least([margin, f"2 * {belief} - 1"]) for margin, belief in zip(margins, beliefs)]
    if policy.value is not None and policy.cutoff is not None:
        watched = symbol.values.index(policy.value)
        excess = f"({beliefs[watched]} - {number(policy.cutoff)})"
        margins = [query.least([margin, f"-{excess}"]) for margin in margins]
        margins[watched] = excess
    return margins


def is_undecided(premises: Premises, symbol: Symbol) -> str:
    margins = verdict(premises, symbol).margins
    best = f"abs({margins[0]})" if symbol.kind is Kind.YES_NO else premises.query.greatest(margins)
    return premises.query.let(f"{best} <= {TIE}", "undecided")


def results(premises: Premises, goal: Symbol, every_belief: bool) -> dict[str, str]:
    """The formulas of the columns that `predict` adds."""
    query, dialect = premises.query, premises.query.dialect
    if goal.kind.numeric:
        number = as_sql(query, shown(premises.formula(goal.name)))
        return {"prediction": dialect.as_date(f"floor({number})") if goal.kind is Kind.DATE else number}
    beliefs, margins, referred = verdict(premises, goal)
    margins = [query.let(margin, "margin") for margin in margins]
    labels, values = goal.values, _literals(query, goal.values)
    if goal.kind is Kind.YES_NO:
        labels, values = ["false", "true"], ["FALSE", "TRUE"]
        beliefs, margins = [f"1 - {beliefs[0]}", *beliefs], [f"-{margins[0]}", *margins]
    wins = [f"{margin} > {TIE}" for margin in margins]
    chosen = wins
    if goal.kind is Kind.ANY_OF:  # several can win, and the belief is in the best
        best = query.let(query.greatest(margins), "best")
        chosen = [f"{win} AND {margin} = {best}" for win, margin in zip(wins, margins)]
    columns = {"prediction": _first(chosen, values), "belief": _first(chosen, beliefs)}
    if goal.kind is Kind.ANY_OF and goal.domain:
        items = (
            f"CASE WHEN {win} THEN {dialect.string(f'; {each}')} ELSE '' END"
            for win, each in zip(wins, labels)
        )
        columns["prediction"] = f"coalesce(nullif(substr({query.joined('||', items)}, 3), ''), 'none')"
    if every_belief:
        columns |= {f"belief_{label}": belief for label, belief in zip(labels, beliefs)}
        columns |= {"referred": referred} if referred else {}
    return columns


def _first(tests: list[str], formulas: list[str]) -> str:
    return "CASE " + " ".join(f"WHEN {test} THEN {each}" for test, each in zip(tests, formulas)) + " END"


def _literals(query: Query, values: list[Value]) -> list[str]:
    """Values as one column's type: whole numbers, numbers, dates, or else text."""
    dialect, kinds = query.dialect, {*map(type, values)}
    if kinds == {int}:
        return [*map(dialect.whole, values)]
    numbers = [dialect.number(as_number(value)) for value in values if not isinstance(value, str)]
    if kinds == {date}:
        return [*map(dialect.as_date, numbers)]
    return numbers if kinds <= {int, float} else [dialect.string(str(value)) for value in values]
