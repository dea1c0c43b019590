"""The columns that show a goal's decision."""

from datetime import date
from typing import Any

from kbshell.engine import TIE
from kbshell.engine.arithmetic import shown
from kbshell.exchange.sql.premises import SqlPremises
from kbshell.exchange.sql.query import Query
from kbshell.exchange.sql.symbolic import as_sql, as_test, greatest, missing_unless, total
from kbshell.model import Kind, Symbol, Value, as_number


def results(premises: SqlPremises, goal: Symbol, complete: Any, every_belief: bool) -> dict[str, str]:
    """The formulas of the columns that `predict` adds. There is a decision only where a row is `complete`."""
    query, dialect = premises.query, premises.query.dialect
    if goal.kind.numeric:
        number = as_sql(query, missing_unless(complete, shown(premises.numbers[goal.name].value)))
        return {"prediction": dialect.as_date(f"floor({number})") if goal.kind is Kind.DATE else number}
    settled = [premises.settled[goal.name, outcome] for outcome in goal.outcomes]
    beliefs, margins = [each.belief for each in settled], [each.margin for each in settled]
    labels, values = goal.values, _literals(query, goal.values)
    if goal.kind is Kind.YES_NO:
        labels, values = ["false", "true"], ["FALSE", "TRUE"]
        beliefs, margins = [1 - beliefs[0], *beliefs], [-margins[0], *margins]
    chosen = wins = [complete & (margin > TIE) for margin in margins]
    if goal.kind is Kind.ANY_OF:  # several can win, and the belief is in the best, if one is
        best = greatest(margins)
        leading = [win & (margin >= best - TIE) for win, margin in zip(wins, margins)]
        is_alone = total(leading) == 1
        chosen = [each & is_alone for each in leading]
    tests, numbers = [*map(as_test, chosen)], [as_sql(query, each) for each in beliefs]
    columns = {"prediction": _first(tests, values), "belief": _first(tests, numbers)}
    if goal.kind is Kind.ANY_OF and goal.domain:
        items = (
            f"CASE WHEN {as_test(win)} THEN {dialect.string(f'; {each}')} ELSE '' END"
            for win, each in zip(wins, labels)
        )
        columns["prediction"] = f"coalesce(nullif(substr({query.joined('||', items)}, 3), ''), 'none')"
    if every_belief:
        columns |= {f"belief_{label}": number for label, number in zip(labels, numbers)}
        columns |= {"referred": f"({as_test(settled[0].referred)} IS TRUE)"} if goal.policy.refer else {}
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
