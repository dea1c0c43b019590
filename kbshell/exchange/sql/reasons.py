"""The reasons in SQL: `scoring.contrast` does its own arithmetic, here on formulas in place of arrays."""

from functools import cache
from typing import Any

import numpy as np

from kbshell.consultation.voice import Voice
from kbshell.engine import TIE, Link
from kbshell.exchange.sql.premises import SqlPremises
from kbshell.exchange.sql.symbolic import Symbolic, as_sql, total
from kbshell.model import Condition, Consequent, Kind, Proposition, Rule, Symbol, Term, Value
from kbshell.scoring.reasons import explainer_for


class SqlObserver:
    """Reads what a query has concluded."""

    def __init__(self, premises: SqlPremises) -> None:
        self.premises, self.choice = premises, cache(self._choice)

    def premise(self, symbol: Symbol, rule: Rule, conclusion: Consequent) -> Any:
        return self.premises.degree(self.premises.of_rule(symbol, rule, Link(rule, conclusion).logical))

    def test(self, condition: Condition) -> Any:
        return self.premises.degree(self.premises.signal(condition, False))

    def margin(self, condition: Condition) -> Any:
        return self.premises.degree(self.premises.signal(condition, True))

    def value(self, expression: Term) -> Any:
        return self.premises.amount(expression).value

    def belief(self, name: str, value: Value | None) -> Any:
        return self.premises.settled[name, value].belief

    def _choice(self, symbol: Symbol) -> Any:
        query, answers = self.premises.query, self.premises.answers
        index: Any = (self.test(Proposition(symbol.name)) > 0) * 1.0 if symbol.kind is Kind.YES_NO else -1.0
        if symbol.kind is Kind.ONE_OF and symbol.values:
            cases = (
                f"WHEN {query.dialect.string(str(each))} THEN {at}" for at, each in enumerate(symbol.values)
            )
            index = Symbolic(query, f"CASE {answers.value(symbol)} {' '.join(cases)} ELSE -1 END")
        is_blank: Any = answers.is_blank(symbol)
        return np.where(is_blank, -2.0, index)


def _decisions(premises: SqlPremises, goal: Symbol, complete: Any) -> Any:
    """As `Contrast.standings` takes them."""
    if goal.kind.numeric:
        return np.where(complete & ~np.isnan(premises.numbers[goal.name].value), 0.0, -1.0)
    _, margins = premises.by_class(goal)
    if goal.kind is Kind.ANY_OF or len(margins) < 2:
        return np.float64(-1)
    return total((complete & (margin > TIE)) * place for place, margin in enumerate(margins, 1)) - 1


def reason_columns(premises: SqlPremises, goal: Symbol, complete: Any, voice: Voice) -> dict[str, str]:
    """The formulas of `reason_1` to `reason_4`. There is a decision only where a row is `complete`."""
    query, rows, explainer = premises.query, SqlObserver(premises), explainer_for(premises.network, goal)
    decisions, codes = _decisions(premises, goal, complete), list[Any]()
    for contrast in explainer.contrasts:
        shares = contrast.shares(rows)
        own = contrast.codes(rows, contrast.costs(shares), contrast.standings(rows, shares, decisions))
        if codes:
            is_second, width = decisions == explainer.contrasts[0].decision, explainer.inputs.width
            own = (np.where(is_second, new + (new >= 0) * width, old) for old, new in zip(codes, own))
        codes = [*own]
    cases = " ".join(
        f"WHEN {code} THEN {query.dialect.string(text)}" for code, text in enumerate(explainer.texts(voice))
    )
    return {
        f"reason_{rank}": f"CASE {query.let(as_sql(query, code), 'reason')} {cases or 'WHEN 0 THEN NULL'} END"
        for rank, code in enumerate(codes, 1)
    }
