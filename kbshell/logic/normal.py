"""One spelling for conditions and rules that mean the same, so that they can be compared."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

from kbshell.model import (
    Among,
    And,
    Assignment,
    AtLeast,
    Atom,
    Between,
    Comparison,
    Conclusion,
    Condition,
    Consequent,
    Not,
    Or,
    Proposition,
    Relation,
    Rule,
    Unknown,
    Variable,
    all_of,
    any_of,
    names_in,
)
from kbshell.model.conditions import map_terms
from kbshell.model.terms import map_variables

NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


class RuleClaim(NamedTuple):
    """What one conclusion of a rule is about, and when. Its weight is no part of it."""

    premise: Condition | None
    target: Proposition | Relation


def normal(condition: Condition, negated: bool = False) -> Condition:
    """The condition with negations on its atoms alone, nested connectives merged, and operands sorted."""
    if isinstance(condition, Not):
        return normal(condition.operand, not negated)
    if not isinstance(condition, (And, Or, AtLeast)):
        return _normal_atom(condition, negated)
    operands = [normal(operand, negated) for operand in condition.operands]
    size, needed = len(operands), quorum(condition, negated)
    if 1 < needed < size:
        return AtLeast(needed, tuple(sorted(operands, key=repr)))
    kind, join = (And, all_of) if needed == size else (Or, any_of)
    merged = {part for each in operands for part in (each.operands if isinstance(each, kind) else (each,))}
    return join(sorted(merged, key=repr))


def needs_a_gap(condition: Condition) -> bool:
    """Whether it can hold only where something is unknown."""
    if isinstance(condition := normal(condition), (And, Or, AtLeast)):
        return sum(not needs_a_gap(each) for each in condition.operands) < quorum(condition)
    return isinstance(condition, Unknown)


def quorum(condition: And | Or | AtLeast, negated: bool = False) -> int:
    """How many true operands make a connective true or, if `negated`, how many false ones make it false."""
    size = len(condition.operands)
    needed = size if isinstance(condition, And) else 1 if isinstance(condition, Or) else condition.count
    return size + 1 - needed if negated else needed


def _normal_atom(atom: Atom, negated: bool) -> Condition:
    if isinstance(atom, Between):
        return normal(And(atom.ends), negated)
    if isinstance(atom, Comparison):
        operator = NEGATED[atom.operator] if negated else atom.operator
        if names_in(atom.right) and not names_in(atom.left) and not isinstance(atom.left, Variable):
            return Comparison(atom.right, MIRRORED[operator], atom.left)
        return Comparison(atom.left, operator, atom.right)
    if isinstance(atom, Among):
        name, values = atom.name, tuple(sorted(atom.values, key=repr))
        atom = Among(name, values) if len(values) > 1 else Proposition(name, values[0])
    return Not(atom) if negated else atom


def claim_of(rule: Rule, conclusion: Consequent) -> RuleClaim:
    premise, conclusion = renumbered(rule.premise, conclusion)
    if isinstance(conclusion, Conclusion):
        return RuleClaim(premise and normal(premise), conclusion.target)
    name, arguments = conclusion.subject
    return RuleClaim(
        premise and normal(premise), Relation(name, arguments) if arguments else Proposition(name)
    )


def renumbered(premise: Condition | None, conclusion: Consequent) -> tuple[Condition | None, Consequent]:
    """A rule about entities with its variables numbered as they appear, so that their names do not count."""
    if premise is None or not conclusion.subject[1]:
        return premise, conclusion
    numbers: dict[Variable, Variable] = {}

    def numbered(leaf: Variable) -> Variable:
        return leaf if leaf.name == "_" else numbers.setdefault(leaf, Variable(f"V{len(numbers)}"))

    renumber = partial(map_variables, change=numbered)
    if isinstance(conclusion, Conclusion):
        conclusion = replace(conclusion, target=cast(Relation, map_terms(conclusion.target, renumber)))
        return map_terms(premise, renumber), conclusion
    arguments = tuple(map(renumber, conclusion.arguments))
    premise = map_terms(premise, renumber)
    return premise, replace(conclusion, expression=renumber(conclusion.expression), arguments=arguments)


def effect_of(rule: Rule, conclusion: Consequent) -> object:
    """What a conclusion does, the same for `h (0.8)`, `not h (0.2)` and `h (ls 4)`."""
    if isinstance(conclusion, Assignment):
        return renumbered(rule.premise, conclusion)[1], rule.notes.binding
    factors = tuple(float(f"{factor:.10g}") for factor in conclusion.factors)
    return factors, conclusion.weight is None, rule.notes.binding
