"""The statements that grounding makes, and the propositional theory that they add up to."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import chain

from kbshell.engine.relations.definitions import Definition
from kbshell.engine.relations.instances import (
    UNDEFINED,
    Instance,
    either,
)
from kbshell.engine.relations.program import Program
from kbshell.errors import Diagnostic, LanguageError
from kbshell.language.typecheck import formula_misuses, misuses
from kbshell.language.validation import validate
from kbshell.model import (
    FALSE,
    TRUE,
    And,
    Assignment,
    Auxiliary,
    Comparison,
    Condition,
    Consequent,
    Constraint,
    Define,
    Domain,
    Kind,
    Let,
    Proposition,
    Rule,
    Statement,
    Subtype,
    Symbol,
    Theory,
    Vocabulary,
    atoms,
)

_NO_AMOUNTS = (UNDEFINED, math.inf, -math.inf)


@dataclass(frozen=True, slots=True)
class GroundRule(Rule):
    """It has no `definition` if it is part of an aggregate, or only says what a tuple is by default."""

    definition: Definition | None = field(default=None, compare=False)
    instances: tuple[Instance, ...] = field(default=(), compare=False)


@dataclass(frozen=True, slots=True)
class GroundLet(Let):
    definition: Definition | None = field(default=None, compare=False)
    instances: tuple[Instance, ...] = field(default=(), compare=False)


def ground_rule(definition: Definition, conclusion: Consequent, instances: list[Instance]) -> Rule:
    written = definition.statement
    rule = written if isinstance(written, Rule) else Rule(TRUE, ())
    return GroundRule(
        None if rule.premise is None and instances else either(instances),
        (conclusion,),
        rule.label,
        rule.notes,
        source=written.source,
        definition=definition,
        instances=tuple(instances),
    )


def declaration(symbol: Symbol, name: str) -> Define:
    """What gives a concluded name the type that a symbol of the written theory has."""
    if symbol.kind is Kind.YES_NO:
        return Auxiliary(name)
    domain = symbol.domain or Domain(symbol.kind, tuple(symbol.values), subtype=symbol.subtype)
    return (Auxiliary if symbol.auxiliary else Define)(name, domain)


def completed(statements: list[Statement], program: Program) -> Theory:
    """The ground theory with every name of the written one. Raises LanguageError if it has no meaning."""
    symbols = program.theory.vocabulary.values()
    # What shows a name to be a date or money may be a rule that has no instance.
    typed = [
        each
        for each in symbols
        if not each.domain and (each.kind is Kind.DATE or each.subtype is Subtype.MONEY)
    ]
    kept = (_mention(each) if each.is_input else declaration(each, each.name) for each in typed)
    ground = Theory((*statements, *kept))
    if lost := [each for each in symbols if each.name not in ground.vocabulary]:
        ground = ground.extended(map(_mention, lost))
    cycles = (
        (each for each in validate(ground) if each.code == "cycle") if program.uncertainty.has_cycles else ()
    )
    for mistake in chain(cycles, _misused_dates(statements, ground.vocabulary)):
        raise LanguageError([mistake])
    return ground


def _mention(symbol: Symbol) -> Constraint:
    """Keeps a name that only rules without instances test, so that it can still be answered."""
    tests: list[Condition] = [Proposition(symbol.name, value) for value in symbol.outcomes or ["unknown"]]
    if symbol.kind.numeric:
        tests = [Comparison(symbol.name, ">", date.min if symbol.kind is Kind.DATE else 0)]
    return Constraint(And((FALSE, *tests)))


def _misused_dates(statements: list[Statement], vocabulary: Vocabulary) -> Iterator[Diagnostic]:
    """Only the facts tell whether a variable holds a date or a number."""
    for each in statements:
        if isinstance(each, (GroundRule, GroundLet)) and any(map(_has_quantities, each.instances)):
            parts = each.conclusions if isinstance(each, Rule) else (each,)
            formulas = [
                part
                for part in parts
                if isinstance(part, (Assignment, Let)) and part.expression not in _NO_AMOUNTS
            ]
            found = [
                misuse
                for part in formulas
                for misuse in formula_misuses(part.name, part.expression, vocabulary)
            ]
            found += (
                misuse
                for one in each.instances
                for atom in atoms(one.premise)
                for misuse in misuses(atom, vocabulary)
            )
            yield from (misuse.within(each) for misuse in found if " a date" in misuse.message)


def _has_quantities(instance: Instance) -> bool:
    return any(isinstance(each, (int, float, date)) for each in instance.values.values())
