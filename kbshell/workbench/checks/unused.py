"""Statements that have no effect on any goal."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeGuard

from kbshell.errors import Diagnostic, did_you_mean
from kbshell.language import format_condition
from kbshell.language.analysis import unqualified
from kbshell.model import (
    Ask,
    Conclusion,
    Constraint,
    Fact,
    Goal,
    Let,
    Prior,
    Proposition,
    Rule,
    Similarity,
    Statement,
    Term,
    Theory,
)
from kbshell.model.dependencies import reachable
from kbshell.model.rewriting import names_read_by


def unused(theory: Theory) -> Iterator[Diagnostic]:
    needed, read = _needs(theory)
    vocabulary = theory.vocabulary
    has_goals = bool(theory.all(Goal))
    for symbol in vocabulary.symbols:
        name = symbol.name
        if symbol.ask and not symbol.is_input and not symbol.ask.arguments:
            message = (
                f"`{name}` is never asked, since it is {'computed' if symbol.let else 'concluded by rules'}."
            )
            yield symbol.ask.diagnose(
                "unused-question", message, name, hint="Write `define` in place of `ask`."
            )
        elif symbol.ask and name not in needed:
            message = (
                f"`{name}` is never asked: {'no goal depends on it' if name in read else 'no rule uses it'}."
            )
            hint = "Use it in a rule or delete it. If it is only for a letter, mark it `[required]`."
            yield symbol.ask.diagnose("unused-question", message, name, hint=hint)
        elif (
            not symbol.is_input
            and name not in needed
            and name not in read
            and (has_goals or name in vocabulary)
        ):
            hint = did_you_mean(name, theory.goals) or f"Use it in a premise, or declare `goal {name}.`"
            place = symbol.let or symbol.rules[0][0]
            yield place.diagnose(
                "unused-conclusion", f"`{name}` is no goal, and nothing uses it.", name, hint=hint
            )
    yield from _ignored_priors(theory)


def _needs(theory: Theory) -> tuple[set[str], set[str]]:
    """The names that something wanted depends on, and those that anything reads. Disabled rules count."""
    sources: dict[str | None, set[str]] = defaultdict(set)  # under None, what is wanted for its own sake
    sources[None] = {*theory.goals, *(each.name for each in theory.all(Similarity))}
    sources[None] |= {each.name for each in theory.vocabulary.symbols if each.goal or each.required}
    has_goals = bool(theory.all(Goal))
    for statement in theory.without_facts:
        for result in _results(statement, has_goals):
            sources[result].update(names_read_by(statement))
    for fact in theory.all(Fact):  # an argument may be the name of an input
        sources[None].update(each for each in fact.relation.arguments if _has_value(each, theory))
    needed = reachable(sources[None], lambda name: (*sources.get(name, ()), unqualified(name)))
    return needed, set().union(*sources.values())


def _has_value(word: Term, theory: Theory) -> TypeGuard[str]:
    symbol = theory.vocabulary.get(word) if isinstance(word, str) else None
    return symbol is not None and symbol.kind.valued


def _results(statement: Statement, has_goals: bool) -> Iterator[str | None]:
    """What a statement serves. None is what is wanted anyway: advice, a constraint, a relation to query."""
    if isinstance(statement, (Ask, Let)):
        yield statement.name
    elif isinstance(statement, Constraint):
        yield None
    elif isinstance(statement, Rule):
        yield from [None] * bool(statement.advice or statement.notes.stop)
        for each in statement.conclusions:
            name, arguments = each.subject
            is_relation = isinstance(each, Conclusion) and each.target.name == name and bool(arguments)
            yield None if is_relation or (arguments and not has_goals) else name


def _ignored_priors(theory: Theory) -> Iterator[Diagnostic]:
    for prior in theory.all(Prior):
        subject = format_condition(prior.target)
        if theory.calculus != "prospector":
            message = f"The prior of `{subject}` is ignored: the {theory.calculus} calculus has no priors."
            yield prior.diagnose("ignored-prior", message, hint="Write it as an `always` rule with a weight.")
        elif isinstance(prior.target, Proposition) and theory.vocabulary[prior.target.name].is_defined:
            message = f"The prior of `{subject}` is ignored: rules without weights define it."
            yield prior.diagnose(
                "ignored-prior", message, hint="Delete the prior, or give the rules weights."
            )
