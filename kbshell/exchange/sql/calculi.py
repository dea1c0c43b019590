"""The calculi in SQL: what rules contribute, and what that adds up to. The constants are the engine's own."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbshell.engine.arrays import EDGE
from kbshell.engine.calculus import Calculus, Lukasiewicz, Mycin
from kbshell.exchange.sql.premises import Signal
from kbshell.exchange.sql.query import Query
from kbshell.model import Factors

_MOST_EXPONENT = 300  # far past what a belief can show, and short of where PostgreSQL's `exp` raises an error


class Contribution(NamedTuple):
    """A finite contribution, or if that is infinite, the condition under which there is no doubt."""

    amount: float  # of a premise that is certain
    finite: str | None
    certain: str | None


class Weigher:
    def __init__(self, query: Query, calculus: Calculus) -> None:
        self.query, self.calculus, self.number = query, calculus, query.dialect.number

    def evidence(
        self, premises: Sequence[Signal], factors: Sequence[Factors], prior: float
    ) -> list[Contribution]:
        """What each of a proposition's rules says where its premise holds, and where it fails."""
        with np.errstate(all="ignore"):
            pairs = np.array(factors, float).reshape(-1, 2).T[:, :, None]
            strengths = self.calculus.strengths(pairs, np.array(prior))
            extremes = self.calculus.evidence(np.array([[1.0, -1.0]]), strengths).tolist()
        found = []
        for link, (sql, crisp) in enumerate(premises):
            sql = sql if crisp else self.query.let(sql, "premise")
            for side, signal in enumerate((sql, f"(NOT {sql})" if crisp else f"(-{sql})")):
                strength = strengths[..., side, link, 0].ravel().tolist()
                found.append(self._side(Signal(signal, crisp), extremes[link][side], strength))
                if factors[link][side] == 1:
                    found[-1] = Contribution(0, None, None)
        return found

    def _side(self, premise: Signal, amount: float, strength: list[float]) -> Contribution:
        sql, sure = premise.sql, math.isinf(amount)
        if premise.crisp:
            finite = None if sure else f"CASE WHEN {sql} THEN {self.number(amount)} ELSE 0 END"
            return Contribution(amount, finite, sql if sure else None)
        floor = self.number(Mycin.THRESHOLD + 1e-12) if isinstance(self.calculus, Mycin) else 0
        fires = f"{sql} > {floor}" + (f" AND {sql} < 1" if sure else "")
        finite = f"CASE WHEN {fires} THEN {self._contribution(sql, strength)} ELSE 0 END"
        return Contribution(amount, finite, f"{sql} >= 1" if sure else None)

    def _contribution(self, degree: str, strength: list[float]) -> str:
        if self.calculus.bayesian:
            true, false = (f"(1 - {degree} + {degree} * {self.number(each)})" for each in strength)
            return f"ln({true} / {false})"
        sign, size = "-" if strength[0] < 0 else "", self.number(abs(strength[0]))
        if isinstance(self.calculus, Mycin):
            return f"{sign}ln(1 / (1 - {degree} * {size}))"
        if isinstance(self.calculus, Lukasiewicz):
            return sign + self.query.greatest([f"{degree} + {size} - 1", "0"])
        return f"{sign}{degree} * {size}"

    def total(self, evidence: Sequence[Contribution]) -> str:
        return self.query.sum(each.finite for each in evidence if each.finite)

    def belief(self, evidence: Sequence[Contribution], prior: float) -> str:
        """The belief in an independent proposition, from the finite evidence."""
        query, number = self.query, self.number
        if isinstance(self.calculus, Lukasiewicz):
            pro, contra = (self.total([e for e in evidence if e.amount * sign > 0]) for sign in (1, -1))
            pro, contra = query.part(pro), query.part(contra)
            return f"(1 + {query.clip(pro, 0, 1)} + {query.clip(contra, -1, 0)}) / {number(2)}"
        total = query.part(self.total(evidence))
        if self.calculus.bayesian:
            p, q = number(prior), number(1 - prior)
            return self.uncertain(f"{p} / ({p} + {q} * {self.exp(f'-{total}')})")
        if isinstance(self.calculus, Mycin):
            net = query.let(total, "evidence")
            return self.uncertain(f"(1 + sign({net}) * (1 - {self.exp(f'-abs({net})')})) / {number(2)}")
        return f"(1 + {query.clip(total, -1, 1)}) / {number(2)}"

    def shares(self, scores: Sequence[str]) -> list[str]:
        """The beliefs in competing values, from their logarithms."""
        let = self.query.let
        scores = [let(score, "score") for score in scores]
        top = self.query.greatest(scores)
        top = let(top, "top") if len(scores) > 3 else top
        odds = [let(self.exp(f"{score} - {top}"), "odds") for score in scores]
        total = let(self.query.sum(odds), "total") if len(odds) > 3 else self.query.joined("+", odds)
        return [self.uncertain(f"{each} / {total}") for each in odds]

    def exp(self, exponent: str) -> str:
        return f"exp({self.query.clip(exponent, -_MOST_EXPONENT, _MOST_EXPONENT)})"

    def uncertain(self, belief: str) -> str:
        return self.query.clip(belief, EDGE, 1 - EDGE)
