"""Statements that have no effect on any goal."""

from collections import defaultdict
from collections.abc import Iterator

from kbshell.errors import Diagnostic, did_you_mean
from kbshell.language import format_condition
from kbshell.model import (
    TRUE,
    Assignment,
    Constraint,
    Let,
    Prior,
    Proposition,
    Rule,
    Similarity,
    Theory,
    atoms,
    names_in,
    names_read,
)


def unused(theory: Theory) -> Iterator[Diagnostic]:
    needed, read = _needs(theory)
    for name, symbol in theory.vocabulary.items():
        if symbol.ask and not symbol.is_input:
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
            yield symbol.ask.diagnose(
                "unused-question", message, name, hint="Use it in a rule, or delete it."
            )
        elif not symbol.is_input and name not in needed and name not in read:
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
    for constraint in theory.all(Constraint):
        sources[None].update(name for atom in atoms(constraint.condition) for name in names_read(atom))
    for let in theory.all(Let):
        sources[let.name].update(names_in(let.expression))
    for rule in theory.all(Rule):
        tested = [name for atom in atoms(rule.premise or TRUE) for name in names_read(atom)]
        for each in rule.conclusions:
            if isinstance(each, Assignment):
                sources[each.name].update(tested, names_in(each.expression))
            else:
                sources[each.target.name if isinstance(each.target, Proposition) else None].update(tested)
    needed, pending = set(), list(sources[None])
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += (*sources.get(name, ()), name.removeprefix("query.").removeprefix("case."))
    return needed, set().union(*sources.values())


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
