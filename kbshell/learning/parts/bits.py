"""Words the rules that a method found about a column of 0 and 1 as rules about a yes/no question."""

from collections.abc import Collection
from dataclasses import replace

from kbshell.model import (
    Ask,
    Atom,
    Comparison,
    Condition,
    Conditional,
    Kind,
    Not,
    Proposition,
    Statement,
    Term,
    Theory,
    map_atoms,
)
from kbshell.model.conditions import map_terms
from kbshell.model.terms import map_parts


def with_yes_no_questions(theory: Theory, bits: Collection[str]) -> Theory:
    """It decides as before wherever those columns hold 0 or 1."""
    asks = [each for each in theory.all(Ask) if each.name in bits and each.domain.kind is Kind.NUMBER]
    if not (names := {each.name for each in asks}):
        return theory

    def as_number(term: Term) -> Term:
        if isinstance(term, str) and term in names:
            return Conditional(Proposition(term), 1, 0)
        return map_parts(term, as_number)

    def spelt(atom: Atom) -> Condition:
        match atom:
            case Comparison(str(name), "<=" | ">", int(cut) | float(cut)) if name in names and 0 <= cut < 1:
                return Proposition(name) if atom.operator == ">" else Not(Proposition(name))
        return map_terms(atom, as_number)

    changes: dict[int, list[Statement]] = {each.id: [Ask(each.name)] for each in asks}
    for rule in theory.rules:
        if rule.premise:
            changes[rule.id] = [replace(rule, premise=map_atoms(rule.premise, spelt))]
    return theory.replaced(changes)
