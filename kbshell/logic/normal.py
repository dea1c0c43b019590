"""One spelling for conditions and rules that mean the same, so that they can be compared."""

from typing import NamedTuple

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
    Term,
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
    """Variables are numbered in order of appearance, so their names do not count."""
    target: Proposition | Relation
    if isinstance(conclusion, Assignment):
        name, arguments = conclusion.name, conclusion.arguments
        target = Relation(name, arguments) if arguments else Proposition(name)
    else:
        target = conclusion.target
    premise = rule.premise
    if isinstance(target, Relation) and premise is not None:
        numbers: dict[Term, Variable] = {}

        def numbered(leaf: Variable) -> Term:
            if leaf.name == "_":
                return leaf
            return numbers.setdefault(leaf, Variable(f"V{len(numbers)}"))

        target = Relation(target.name, tuple(map_variables(each, numbered) for each in target.arguments))
        premise = map_terms(premise, lambda term: map_variables(term, numbered))
    return RuleClaim(premise if premise is None else normal(premise), target)


def effect_of(rule: Rule, conclusion: Consequent) -> object:
    """What a conclusion does, the same for `h (0.8)`, `not h (0.2)` and `h (ls 4)`."""
    if not isinstance(conclusion, Conclusion):
        return conclusion.expression, conclusion.operator, rule.notes.binding
    factors = tuple(float(f"{factor:.10g}") for factor in conclusion.factors)
    return factors, conclusion.weight is None, rule.notes.binding
