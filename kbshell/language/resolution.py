"""Settles what `x = y` means, which depends on the whole base: a value, or a number."""

from dataclasses import replace

from kbshell.model import (
    And,
    Assignment,
    AtLeast,
    Comparison,
    Conclusion,
    Condition,
    Consequent,
    Constraint,
    Not,
    Or,
    Proposition,
    Rule,
    Statement,
    Theory,
    Vocabulary,
)


def resolve(theory: Theory) -> Theory:
    """The theory with each `x = y` on a numeric name turned into a comparison or an assignment."""
    vocabulary = theory.vocabulary
    numeric = [symbol for symbol in vocabulary.values() if symbol.kind.numeric]
    concluded = any(isinstance(each, Conclusion) for symbol in numeric for _, each in symbol.rules)
    if not concluded and not any(_is_equation(atom, vocabulary) for atom in vocabulary.tested):
        return theory
    return Theory(tuple(_resolve(statement, vocabulary) for statement in theory.statements))


def resolve_condition(condition: Condition, vocabulary: Vocabulary) -> Condition:
    match condition:
        case Proposition(name, value) if value is not None and _is_equation(condition, vocabulary):
            return Comparison(name, "=", value)
        case Not(Proposition(name, value) as test) if value is not None and _is_equation(test, vocabulary):
            return Comparison(name, "!=", value)
        case Not(operand):
            return Not(resolve_condition(operand, vocabulary))
        case And(operands) | Or(operands) | AtLeast(_, operands):
            return replace(
                condition, operands=tuple(resolve_condition(each, vocabulary) for each in operands)
            )
    return condition


def _is_equation(atom: object, vocabulary: Vocabulary) -> bool:
    if not isinstance(atom, Proposition) or atom.value is None:
        return False
    names = (atom.name, atom.value) if isinstance(atom.value, str) else (atom.name,)
    return all(name in vocabulary and vocabulary[name].kind.numeric for name in names)


def _resolve(statement: Statement, vocabulary: Vocabulary) -> Statement:
    resolved: Statement
    if isinstance(statement, Rule):
        premise = statement.premise and resolve_condition(statement.premise, vocabulary)
        conclusions = tuple(_resolve_conclusion(each, vocabulary) for each in statement.conclusions)
        resolved = replace(statement, premise=premise, conclusions=conclusions)
    elif isinstance(statement, Constraint):
        resolved = replace(statement, condition=resolve_condition(statement.condition, vocabulary))
    else:
        return statement
    if resolved == statement:
        return statement
    if statement.source and statement.source.parsed == statement:
        statement.source.parsed = resolved  # this is what its text means, not an edit
    return resolved


def _resolve_conclusion(conclusion: Consequent, vocabulary: Vocabulary) -> Consequent:
    match conclusion:
        case Conclusion(Proposition(name, value) as target, None, False) if value is not None:
            return Assignment(name, value) if _is_equation(target, vocabulary) else conclusion
    return conclusion
