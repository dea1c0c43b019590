"""Edits to a theory that leave every other statement, and its place, as it was."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from itertools import takewhile
from typing import TypeAlias

from kbshell.model import Comment, Conclusion, Condition, Consequent, Goal, Rule, Statement, Symbol, Theory

# What each edited rule has become, or None if it is gone. An existing rule has its `id` for a key,
# and a new one a tuple that starts with the name after whose rules it goes.
Edits: TypeAlias = Mapping[Hashable, Rule | None]


def edited(theory: Theory, edits: Edits) -> Theory:
    """The theory after some edits. A rule that is left with no conclusion is gone."""
    changes = {
        key: [rule] if rule and rule.conclusions else []
        for key, rule in edits.items()
        if isinstance(key, int)
    }
    for key, rule in edits.items():
        if isinstance(key, tuple) and rule:
            last = theory.vocabulary[key[0]].rules[-1][0]
            changes.setdefault(last.id, [last]).append(rule)
    return theory.replaced(changes)


def added(premise: Condition, conclusion: Conclusion) -> Edits:
    """The edit that makes a new rule."""
    return {(conclusion.target.name, conclusion.target, premise): Rule(premise, (conclusion,))}


def links_of(symbol: Symbol) -> list[tuple[Rule, Conclusion]]:
    return [(rule, each) for rule, each in symbol.rules if isinstance(each, Conclusion)]


def conclusions_of(rule: Rule | None) -> list[Conclusion]:
    """All but the numeric ones."""
    return [each for each in (rule.conclusions if rule else ()) if isinstance(each, Conclusion)]


def is_soft(conclusion: Consequent) -> bool:
    """Whether it has a weight that leaves some doubt."""
    return isinstance(conclusion, Conclusion) and conclusion.weight not in (None, 0, 1)


def with_premise(rule: Rule, premise: Condition | None) -> Rule:
    """A rule about other rows, and so without its counts."""
    return replace(rule, premise=premise, notes=rule.notes._replace(support=None, validity=None))


def with_conclusion(rule: Rule, old: Consequent, *new: Consequent) -> Rule:
    """A rule with one of its conclusions replaced by any number of others."""
    conclusions = (kept for each in rule.conclusions for kept in (new if each is old else (each,)))
    return replace(rule, conclusions=tuple(conclusions))


def with_rules_together(theory: Theory, old: Theory) -> Theory:
    """Rules for missing answers are added at the very end, each under a comment. They go after the others."""
    known = {each.id for each in old.statements}

    def is_added(each: Statement) -> bool:
        return isinstance(each, (Rule, Comment)) and not each.source and each.id not in known

    added = [*takewhile(is_added, reversed(theory.statements))][::-1]
    rules = [each for each in theory.statements[: -len(added)] if isinstance(each, Rule)]
    if not rules or not isinstance(added[0], Comment):
        return theory
    return theory.replaced({each.id: [] for each in added} | {rules[-1].id: [rules[-1], *added]})


def with_goals(theory: Theory, goals: list[str]) -> Theory:
    """The theory with its goals declared, if they would otherwise come out differently."""
    if theory.goals == goals:
        return theory
    declared = {goal.name for goal in theory.all(Goal)}
    return theory.extended(Goal(name) for name in goals if name not in declared)
