"""From rules to beliefs and margins in SQL, as `engine.blocks` and `engine.settling` go in arrays."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from kbshell.engine import TIE
from kbshell.engine.blocks import Member, Shape
from kbshell.engine.levels import Members
from kbshell.exchange.sql.calculi import Weigher
from kbshell.exchange.sql.premises import Premises
from kbshell.exchange.sql.query import Query
from kbshell.model import Assignment, Symbol, Value

_EXCLUDED = "-1e300"  # the score of a value that certain evidence has put out


class Weighing(NamedTuple):
    """The case for a proposition. The last two give the top rank of a rule that leaves no doubt, or 0."""

    score: str
    proof: str | None = None
    refutation: str | None = None


class Concluder:
    """Adds the conclusions about a name to those that premises can read."""

    def __init__(self, premises: Premises) -> None:
        self.premises, self.query, self.concluded = premises, premises.query, premises.concluded
        self.number = self.query.dialect.number
        self._members = Members(premises.layout)
        self._weigher = Weigher(self.query, premises.layout.calculus)

    def conclude(self, symbol: Symbol, value: Value | None) -> None:
        if symbol.kind.numeric:
            self.concluded.numbers[symbol.name] = self.query.let(self._assigned(symbol), symbol.name)
            return
        shape, members = self._members.of(symbol, value)
        priorities = sorted({link.rule.notes.priority for member in members for link in member.links})
        ranks = {priority: rank for rank, priority in enumerate(priorities, 1)}
        tallies = [self._tally(shape, member, ranks) for member in members]
        beliefs, contradicted = self._settle(shape, tallies)
        keys = [(symbol.name, member.value) for member in members]
        for key, member, belief in zip(keys, members, beliefs):
            if contradicted:
                self.concluded.contradicted[key] = contradicted
                belief = f"CASE WHEN {contradicted} THEN {self.number(member.prior)} ELSE {belief} END"
            self.concluded.beliefs[key] = self.query.let(belief, f"{symbol.name} {member.value or ''}")
        margins = self._margins([self.concluded.beliefs[key] for key in keys], shape.competing)
        for key, margin in zip(keys, margins):
            self.concluded.margins[key] = unless(contradicted, margin)

    def _tally(self, shape: Shape, member: Member, ranks: dict[float, int]) -> Weighing:
        query, links = self.query, member.links
        signals = [self.premises.of_rule(member.symbol, rule, each.weight is None) for rule, each in links]
        ranked = [ranks[link.rule.notes.priority] for link in links]
        if shape.defined:
            best = query.greatest([*map(self.premises.graded, signals)] or [self.number(-1)])
            sure = [(sql if crisp else f"{sql} >= 1", rank) for (sql, crisp), rank in zip(signals, ranked)]
            return Weighing(f"(1 + {best}) / {self.number(2)}", self._top(sure) if shape.size > 1 else None)
        evidence = self._weigher.evidence(signals, [link.conclusion.factors for link in links], member.prior)
        certain = [
            (each.certain, ranked[at // 2], each.amount) for at, each in enumerate(evidence) if each.certain
        ]
        proof, refutation = (
            self._top([(test, rank) for test, rank, amount in certain if amount * sign > 0])
            for sign in (1, -1)
        )
        if shape.competing:
            score = f"{self.number(math.log(member.prior))} + {self._weigher.total(evidence)}"
            return Weighing(score, proof, refutation)
        return Weighing(self._weigher.belief(evidence, member.prior), proof, refutation)

    def _top(self, tests: Sequence[tuple[str, int]]) -> str | None:
        """The highest rank whose test holds."""
        ranks = [f"CASE WHEN {test} THEN {rank} ELSE 0 END" for test, rank in tests]
        return self.query.let(self.query.greatest(ranks), "rank") if ranks else None

    def _settle(self, shape: Shape, tallies: list[Weighing]) -> tuple[list[str], str | None]:
        """The beliefs, and the condition under which they are contradicted, if they can be."""
        query, let, scores = self.query, self.query.let, [tally.score for tally in tallies]
        if not any(tally.proof or tally.refutation for tally in tallies):
            return self._weigher.shares(scores) if shape.competing else scores, None
        sides = [(proof or "0", refutation or "0") for _, proof, refutation in tallies]
        if shape.size == 1:
            [(pro, contra)] = sides
            score = query.part(scores[0])
            belief = f"CASE WHEN {pro} > {contra} THEN 1 WHEN {pro} < {contra} THEN 0 ELSE {score} END"
            return [belief], None if "0" in (pro, contra) else f"({pro} = {contra} AND {pro} > 0)"
        tiers = [
            let(
                pro if contra == "0" else f"CASE WHEN {pro} >= {contra} THEN {pro} ELSE -{contra} END", "tier"
            )
            for pro, contra in sides
        ]
        top = let(query.greatest(tiers), "top")
        leading = [f"{tier} = {top}" for tier in tiers]
        shared = let(
            query.joined("+", (f"CASE WHEN {each} THEN 1 ELSE 0 END" for each in leading)) + " > 1", "tie"
        )
        clashes = [
            f"{each.proof} = {top} AND {each.refutation} = {top} AND {top} > 0"
            for each in tallies
            if all(each)
        ]
        rivals = f"{shared} AND {top} {'<>' if shape.competing else '>'} 0"
        if shape.competing:
            standing = [
                f"CASE WHEN {lead} THEN {score} ELSE {_EXCLUDED} END" for lead, score in zip(leading, scores)
            ]
            beliefs = [
                f"CASE WHEN {tier} < {top} THEN 0 WHEN {shared} THEN {share} ELSE 1 END"
                for tier, share in zip(tiers, self._weigher.shares(standing))
            ]
        else:
            beliefs = [
                f"CASE WHEN {tier} = 0 THEN {score} WHEN {tier} = {top} AND {top} > 0 THEN 1 ELSE 0 END"
                for tier, score in zip(tiers, map(query.part, scores))
            ]
        return beliefs, let(query.joined("OR", [rivals, *clashes]), "contradicted")

    def _margins(self, beliefs: list[str], competing: bool) -> list[str]:
        plain = [f"(2 * {belief} - 1)" for belief in beliefs]
        if len(beliefs) == 1:
            return plain
        return [
            lead if competing else f"CASE WHEN {lead} > {TIE} OR {margin} < 0 THEN {margin} ELSE 0 END"
            for lead, margin in zip(leads(self.query, beliefs), plain)
        ]

    def _assigned(self, symbol: Symbol) -> str:
        """The firing rule of highest priority gives the value. If several disagree, there is none."""
        query, compute = self.query, self.premises.compute
        if symbol.let:
            return compute(symbol.let.expression)
        priorities = sorted({rule.notes.priority for rule, _ in symbol.rules})
        proposals = []
        for rule, each in symbol.rules:
            assert isinstance(each, Assignment)
            sql, crisp = self.premises.of_rule(symbol, rule, logical=True)
            rank = priorities.index(rule.notes.priority) + 1
            proposals.append((sql if crisp else f"{sql} > {TIE}", rank, compute(each.expression)))
        top = self._top([(fires, rank) for fires, rank, _ in proposals])
        values = [
            query.let(f"CASE WHEN {fires} AND {top} = {rank} THEN {value} END", symbol.name)
            for fires, rank, value in proposals
        ]
        # SQLite's least and greatest are NULL if any operand is.
        low = query.let(query.least(f"coalesce({value}, 1e308)" for value in values), "least")
        high = query.let(query.greatest(f"coalesce({value}, -1e308)" for value in values), "greatest")
        return (
            f"CASE WHEN {low} > {high} THEN NULL WHEN {high} - {low} <= {TIE} * abs({high}) THEN {high} END"
        )


def leads(query: Query, numbers: list[str]) -> list[str]:
    """By how much each number is above the largest of the others."""
    if len(numbers) == 1:
        return ["1e300"]
    if len(numbers) < 5:
        return [
            f"({each} - {query.greatest(numbers[:at] + numbers[at + 1 :])})"
            for at, each in enumerate(numbers)
        ]
    first, second = (
        query.let(query.greatest(numbers), "first"),
        query.let(query.dialect.ranked(2, numbers), "second"),
    )
    return [f"({each} - CASE WHEN {each} = {first} THEN {second} ELSE {first} END)" for each in numbers]


def unless(condition: str | None, margin: str) -> str:
    return f"CASE WHEN {condition} THEN 0 ELSE {margin} END" if condition else margin
