"""Joins what several bases declare, and keeps one copy of what they all say."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, permutations
from typing import NamedTuple

from kbshell.errors import KbshellError
from kbshell.language import format_statement
from kbshell.language.tables.literals import spelling_key
from kbshell.learning.kex.antecedents import subject_of
from kbshell.logic.normal import normal
from kbshell.model import (
    TRUE,
    Ask,
    Column,
    Comment,
    Constraint,
    Define,
    Domain,
    Exclude,
    Goal,
    Include,
    Let,
    Monotone,
    Prior,
    Rule,
    Similarity,
    Statement,
    TableRelation,
    Theory,
)
from kbshell.model.statements import Declaration


class Conflict(NamedTuple):
    """Two statements that disagree, and what the merged base does about it."""

    one: Statement
    other: Statement
    outcome: str

    def to_json(self) -> dict[str, str]:
        one, other = (format_statement(each, None) for each in self[:2])
        return {"one": one, "other": other, "outcome": self.outcome}


FIRST_KEPT = "the first is kept"


def joined(theories: Sequence[Theory]) -> tuple[list[Statement], list[Conflict]]:
    """Every rule, and the other statements once each, in the order of the bases."""
    if len({theory.calculus for theory in theories}) > 1:
        raise KbshellError("The bases use different calculi, so their weights cannot be compared.")
    statements: list[Statement] = []
    conflicts: list[Conflict] = []
    places: dict[Hashable, int] = {}
    for theory in theories:
        earlier = dict(places)
        for statement, subject in zip(theory.statements, _subjects(theory)):
            if isinstance(statement, Include):
                continue
            if subject is None or subject not in earlier:
                places.setdefault(subject, len(statements))
                statements.append(statement)
                continue
            first = statements[earlier[subject]]
            statements[earlier[subject]] = _combined(first, statement)
            if _disagree(first, statement, theories):
                conflicts.append(Conflict(first, statement, FIRST_KEPT))
    return _typed_once(statements), [*conflicts, *_broken_exclusions(theories)]


def _broken_exclusions(theories: Sequence[Theory]) -> Iterator[Conflict]:
    """Each `exclude` with the first rule of another base that reads a name in it."""
    for theory, other in permutations(theories, 2):
        for exclusion in (each for each in theory.all(Exclude) if each not in other.all(Exclude)):
            barred = set(map(spelling_key, exclusion.names))
            for rule in other.rules:
                if not barred.isdisjoint(map(spelling_key, subject_of(rule.premise or TRUE))):
                    yield Conflict(exclusion, rule, "both are kept, so the base reads what it excludes")
                    break


def _subjects(theory: Theory) -> Iterator[Hashable]:
    """A comment of several lines is kept or dropped whole, though another may have some of its lines."""
    for is_comment, run in groupby(theory.statements, lambda each: isinstance(each, Comment)):
        lines = tuple(run)
        yield from ((lines, at) for at in range(len(lines))) if is_comment else map(_subject, lines)


def _subject(statement: Statement) -> Hashable:
    """What a base may say only once. The priors of one name are taken as a whole."""
    match statement:
        case Rule():
            return None
        case (
            Ask(name)
            | Goal(name)
            | Define(name)
            | Let(name)
            | Column(name)
            | Similarity(name)
            | TableRelation(name)
        ):
            return type(statement).__name__, name
        case Prior(target):
            return Prior, target.name
        case Monotone(name, _, target):
            return Monotone, name, target
        case Constraint(condition):
            return Constraint, normal(condition)
    return statement


def _disagree(first: Statement, other: Statement, theories: Sequence[Theory]) -> bool:
    if isinstance(first, Goal) and isinstance(other, Goal):
        return any(first.policy) and any(other.policy) and first.policy != other.policy
    if isinstance(other, Prior):
        return other not in next(theory for theory in theories if first in theory.statements).statements
    return first != other and not isinstance(first, (Ask, Define, Constraint, Comment))


def _combined(first: Statement, other: Statement) -> Statement:
    if isinstance(first, Ask) and isinstance(other, Ask):
        return replace(first, domain=_union(first, other), question=first.question or other.question)
    if isinstance(first, Goal) and isinstance(other, Goal):
        domain = _union(first, other) if first.domain and other.domain else first.domain or other.domain
        return replace(first, domain=domain, policy=first.policy if any(first.policy) else other.policy)
    if isinstance(first, Define) and isinstance(other, Define):
        return replace(first, domain=_union(first, other))
    return first


def _union(first: Declaration, other: Declaration) -> Domain:
    one, two = first.domain or Domain(), other.domain or Domain()
    if one.kind is not two.kind:
        places = " and ".join(str(place) for each in (first, other) if (place := each.locate()))
        kinds = f"`{first.name}` is `{one.kind.value}` in one base and `{two.kind.value}` in another"
        raise KbshellError(f"{kinds}{places and f' ({places})'}. Make them agree, or rename one.")
    ends = [*one.bounds, *two.bounds] if one.bounds and two.bounds else []
    return Domain(
        one.kind, tuple(dict.fromkeys(one.values + two.values)), (min(ends), max(ends)) if ends else None
    )


def _typed_once(statements: list[Statement]) -> list[Statement]:
    """Where one base asks for a name that another declares as concluded, the conclusion has the type."""
    declared = [each for each in statements if isinstance(each, (Ask, Goal, Define)) and each.domain]
    owners: dict[str, Declaration] = {}
    changes: dict[int, list[Declaration]] = {}
    for each in sorted(declared, key=lambda each: (Goal, Define, Ask).index(type(each))):
        if (owner := owners.setdefault(each.name, each)) is not each and not getattr(each, "arguments", None):
            (kept,) = changes.get(owner.id, [owner])
            changes |= {owner.id: [replace(kept, domain=_union(kept, each))], each.id: []}
    return list(Theory(tuple(statements)).replaced(changes).statements)
