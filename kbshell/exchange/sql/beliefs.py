"""From rules to beliefs and numbers in SQL. The engine's own formulas weigh the evidence and settle it."""

import math
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kbshell.engine import Link
from kbshell.engine.arrays import TIE, some
from kbshell.engine.blocks import without_rivals
from kbshell.engine.calculus import graded_evidence
from kbshell.engine.decisions import is_referred, policy_margins
from kbshell.engine.premises import ramp_of
from kbshell.engine.settling import Claims, outvoted, settle, threatened
from kbshell.exchange.sql.amounts import Offer, SqlNumber, added, chosen, limited
from kbshell.exchange.sql.premises import Settled, Signal, SqlPremises
from kbshell.exchange.sql.symbolic import Symbolic, SymbolicArray, either, greatest, total
from kbshell.model import Assignment, Conclusion, Kind, Policy, Proposition, Symbol, Value


class Argument(NamedTuple):
    """What one rule says of a proposition: its finite evidence, and where it claims more than that."""

    rank: int
    evidence: Any
    certain: tuple[Any, Any]  # where it leaves no doubt, for and against
    firing: tuple[Any, Any]  # the same, or where it is a logical rule that holds
    waiting: tuple[Any, Any]  # where it is a logical rule that waits
    waits: Any


class Concluder:
    """Adds the conclusions about a name to those that premises can read."""

    def __init__(self, premises: SqlPremises) -> None:
        self.premises, self.query, self.network = premises, premises.query, premises.network
        self._links: dict[str, dict[Value | None, list[Link]]] = {}

    def conclude(self, symbol: Symbol, values: list[Value | None]) -> None:
        """`values` are those of an `any of` that stand at one level. Other names are concluded whole."""
        if symbol.kind.numeric:
            number = self.premises.numbers[symbol.name] = self._number(symbol)
            number.value = self._named(number.value, symbol.name)
            assert number.ends  # worked out now, so that a long chain needs no deep recursion
            return
        values = values if symbol.kind is Kind.ANY_OF else symbol.outcomes
        size = len(values) if symbol.kind is Kind.ONE_OF else 1
        priors = dict(zip(symbol.outcomes, self.network.priors(symbol)))
        links = [self._links_of(symbol)[value] for value in values]
        ranks = _ranks([link for own in links for link in own])
        arguments = [
            [self._argument(symbol, link, priors[value], ranks) for link in own]
            for value, own in zip(values, links)
        ]
        scale = self._scale(symbol, [link for own in links for link in own])
        scores = [self._score(symbol, own, priors[value], scale) for value, own in zip(values, arguments)]
        settling = Settling(symbol, values, arguments, size, self.network.competing(symbol))
        scores = [self._named(each, f"{symbol.name} score") for each in scores]
        shaped = np.array([priors[value] for value in values]).reshape(-1, size, 1)
        for value, each in zip(values, settling.settled(settling.shaped(scores), shaped)):
            belief = self._named(each.belief, f"{symbol.name} {value or ''}")
            self.premises.settled[symbol.name, value] = each._replace(belief=belief)

    def _named(self, value: Any, about: str) -> Any:
        """The same value, as a column that a reader of the query can find."""
        if isinstance(value, Symbolic) and not value.is_test:
            value = copy(value)
            value.sql = self.query.let(value.sql, about)
        return value

    def _links_of(self, symbol: Symbol) -> dict[Value | None, list[Link]]:
        if symbol.name not in self._links:
            links = self._links[symbol.name] = defaultdict(list)
            for rule, conclusion in symbol.rules:
                assert isinstance(conclusion, Conclusion) and isinstance(conclusion.target, Proposition)
                links[conclusion.target.value].append(Link(rule, conclusion))
        return self._links[symbol.name]

    def _argument(self, symbol: Symbol, link: Link, prior: float, ranks: dict[float, int]) -> Argument:
        premises, (rule, conclusion), never = self.premises, link, np.False_
        assert isinstance(conclusion, Conclusion)
        signal = premises.of_rule(symbol, rule, link.logical)
        waits = premises.waits(symbol, rule, link.logical)
        if symbol.is_defined:
            evidence, certain = premises.degree(signal), (self._is_certain(signal, 1), never)
        else:
            evidence, certain = self._evidence(symbol, link, signal, prior)
        firing, waiting = certain, (never, never)
        if link.logical:
            side, holds = conclusion.negated, premises.holds(signal)
            own = holds if signal.crisp else holds | certain[side]
            firing = (certain[0], own) if side else (own, certain[1])
            waiting = (never, waits) if side else (waits, never)
        return Argument(ranks[rule.notes.priority], evidence, certain, firing, waiting, waits)

    def _is_certain(self, signal: Signal, sign: int) -> Any:
        if signal.crisp:
            return (self.premises.holds if sign > 0 else self.premises.fails)(signal)
        return self.premises.degree(signal) >= 1 if sign > 0 else self.premises.degree(signal) <= -1

    def _evidence(
        self, symbol: Symbol, link: Link, signal: Signal, prior: float
    ) -> tuple[Any, tuple[Any, Any]]:
        """A rule's finite evidence, and where it leaves no doubt."""
        assert isinstance(link.conclusion, Conclusion)
        premises, calculus, factors = self.premises, self.premises.calculus, np.array(link.conclusion.factors)
        strengths, degree = calculus.strengths(factors, np.float64(prior)), premises.degree(signal)
        ls, ln = np.log(factors)
        if ramp_of(link.rule) and calculus.bayesian and math.isfinite(ls + ln):
            undetermined = premises.undetermined(symbol, link.rule, link.logical)
            return np.where(undetermined, 0.0, graded_evidence(degree, ls, ln)), (np.False_, np.False_)
        signs = [sign for sign, factor in zip((1, -1), factors) if factor != 1]
        extremes = {sign: float(calculus.evidence(np.float64(sign), strengths)) for sign in signs}
        if isinstance(degree, Symbolic) and not signal.crisp:  # the formula reads it five times
            degree = Symbolic(self.query, self.query.let(degree.sql, "premise"), span=degree.span)
            if len(signs) == 2 and all(map(math.isfinite, extremes.values())):
                return calculus.evidence(degree, strengths), (np.False_, np.False_)
        evidence: Any = 0.0
        certain = [np.False_, np.False_]
        for sign, extreme in extremes.items():
            sure = self._is_certain(signal, sign) if signal.crisp or math.isinf(extreme) else np.False_
            if math.isinf(extreme):
                certain[extreme < 0] |= sure
            if signal.crisp:
                evidence = np.where(sure, 0.0 if math.isinf(extreme) else extreme, evidence)
            else:
                own = np.where(sure, 0.0, np.maximum(degree, 0.0) if sign > 0 else np.minimum(degree, 0.0))
                one_sided = calculus.strengths(np.full(2, factors[int(sign < 0)]), np.float64(prior))
                applies = degree > 0 if sign > 0 else degree < 0
                evidence = np.where(applies, calculus.evidence(own, one_sided), evidence)
        return evidence, (certain[0], certain[1])

    def _scale(self, symbol: Symbol, links: Sequence[Link]) -> Any:
        """By how much the doubt of undetermined rules weakens all evidence for a name."""
        doubting = {link.rule.id: link for link in links if link.rule.notes.doubt}
        doubts = (
            self.premises.undetermined(symbol, link.rule, link.logical) * link.rule.notes.doubt
            for link in doubting.values()
        )
        return 1 / np.sqrt(1 + total(doubts))

    def _score(self, symbol: Symbol, arguments: list[Argument], prior: float, scale: Any) -> Any:
        """The belief from finite evidence or, among competing values, its log."""
        evidence = [each.evidence for each in arguments]
        if symbol.is_defined:
            return (1.0 + greatest([*evidence, -1.0])) / 2
        if self.network.competing(symbol):
            return math.log(prior) + total(evidence) * scale
        return self.premises.calculus.belief(
            SymbolicArray(evidence), lambda rows: total(rows.items) * scale, prior
        )

    def _number(self, symbol: Symbol) -> SqlNumber:
        if symbol.let:
            return copy(self.premises.amount(symbol.let.expression))
        links = [Link(*pair) for pair in symbol.rules]
        ranks = _ranks(links)
        offers = [self._offer(symbol, link, ranks) for link in links]
        if symbol.operator != "=":
            return added(offers) if symbol.operator == "+=" else limited(offers, symbol.operator)
        notes = [link.rule.notes for link in links]
        leaky = any(each.threshold is not None or each.context or each.since or each.until for each in notes)
        return chosen(
            offers, any(rule.premise is None or rule.notes.branch for rule, _ in links) and not leaky
        )

    def _offer(self, symbol: Symbol, link: Link, ranks: dict[float, int]) -> Offer:
        premises, rule = self.premises, link.rule
        assert isinstance(link.conclusion, Assignment)
        signal, waits = premises.of_rule(symbol, rule, True), premises.waits(symbol, rule, True)
        portion = holds = premises.holds(signal)
        if symbol.operator == "+=" and ramp_of(rule):
            portion, waits = (1 + premises.degree(signal)) / 2, premises.undetermined(symbol, rule, True)
        if symbol.operator == "+=" and rule.notes.share is not None:
            is_open = premises.undetermined(symbol, rule, True)
            portion, waits = np.where(is_open, rule.notes.share, portion), np.False_
        amount = premises.amount(link.conclusion.expression)
        return Offer(amount, holds, waits, ~premises.fails(signal), ranks[rule.notes.priority], portion)


@dataclass
class Settling:
    """The decision about some values of a name, in the steps that the engine's `Block` takes."""

    symbol: Symbol
    values: list[Value | None]
    arguments: list[list[Argument]]  # for each value
    size: int  # how many of the values exclude each other
    competing: bool

    @property
    def has_policy(self) -> bool:
        return self.symbol.policy != Policy()

    def shaped(self, items: Any) -> Any:
        """One for each value, indexed as the engine does: by name, by value and by case."""
        return SymbolicArray(np.array([*items, None], object)[:-1].reshape(-1, self.size, 1))

    def flat(self, array: Any) -> list[Any]:
        items = array.items if isinstance(array, SymbolicArray) else array
        return [*np.broadcast_to(items, (len(self.values) // self.size, self.size, 1)).flat]

    def claims(self, field: str) -> Claims:
        def top(own: list[Argument], side: int) -> Any:
            claims = ((getattr(each, field)[side], each.rank) for each in own)
            return greatest([0.0, *(where * rank for where, rank in claims if where is not np.False_)])

        return Claims(*(self.shaped(top(own, side) for own in self.arguments) for side in (0, 1)))

    def settled(self, scores: Any, priors: Any) -> list[Settled]:
        firing = self.claims("firing")
        beliefs, plain, contradicted = self._outcome(scores, priors, firing)
        margins, referred = self._under_policy(beliefs, plain, contradicted)
        plain = plain if self.symbol.is_defined else margins
        waits = contradicted | referred
        if not self.symbol.is_defined or self.has_policy or (self.size > 1 and self._is_ranked()):
            withheld = threatened(plain, firing, self.claims("waiting"), False)
            new = np.minimum(margins, 0) * (plain < -TIE) if self.symbol.is_defined else 0.0
            margins, waits = np.where(withheld, new, margins), waits | withheld
        undecided = np.abs(margins) <= TIE if self.size == 1 else ~some(margins > TIE)
        waits |= undecided & some(self.shaped(either(each.waits for each in own) for own in self.arguments))
        if self.size > 1 and not self.competing:
            margins = without_rivals(margins, False)
        signals = np.sign(margins) * (np.abs(margins) > TIE) if self.has_policy else margins
        return [
            Settled(*each)
            for each in zip(*map(self.flat, (beliefs, margins, signals, waits, contradicted, referred)))
        ]

    def _is_ranked(self) -> bool:
        return any(each.rank > 1 for own in self.arguments for each in own)

    def _outcome(self, scores: Any, priors: Any, firing: Claims) -> tuple[Any, Any, Any]:
        """The beliefs, their margins, and where they are contradicted."""
        certain = self.claims("certain")
        has_claims = any(side.any() for side in certain) and (self.size > 1 or not self.symbol.is_defined)
        beliefs, margins, contradicted = outcome = settle(
            scores, certain if has_claims else None, priors, self.competing, False
        )
        contradicted = self.shaped([np.False_] * len(self.values)) if contradicted is None else contradicted
        is_same = all(_same(*pair) for sides in zip(firing, certain) for pair in zip(*map(self.flat, sides)))
        if is_same or (
            self.symbol.is_defined and not (self._is_ranked() and (self.size > 1 or self.has_policy))
        ):
            return beliefs, margins, contradicted
        strict = settle(scores, firing, priors, self.competing, False)
        where = outvoted(outcome, strict, False)
        return (
            np.where(where, strict.beliefs, beliefs),
            np.where(where, strict.margins, margins),
            contradicted & ~where,
        )

    def _under_policy(self, beliefs: Any, margins: Any, contradicted: Any) -> tuple[Any, Any]:
        """The margins under a goal's cut-off, costs and band, and where the case is referred."""
        if not self.has_policy:
            return margins, self.shaped([np.False_] * len(self.values))
        rows: Any = SymbolicArray(beliefs.items.reshape(-1, 1))
        own: Any = policy_margins(self.symbol, self.values, rows, self.competing, False)
        referred = self.shaped(
            [is_referred(self.symbol.policy, self.values, rows, False)[0]] * len(self.values)
        )
        return np.where(
            contradicted | referred, 0.0, margins if own is None else self.shaped(own.items.flat)
        ), referred


def _ranks(links: Sequence[Link]) -> dict[float, int]:
    return {
        priority: rank
        for rank, priority in enumerate(sorted({link.rule.notes.priority for link in links}), 1)
    }


def _same(one: Any, other: Any) -> bool:
    return bool(getattr(one, "sql", one) == getattr(other, "sql", other))
