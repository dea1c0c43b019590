"""Rules in English, as HTML, for readers who do not know the language."""

import math
from collections.abc import Container

from markupsafe import Markup

from kbshell.language import format_condition, format_statement, format_value
from kbshell.language.spelling import Speller
from kbshell.model import (
    TRUE,
    Among,
    And,
    Assignment,
    AtLeast,
    Atom,
    Between,
    Comparison,
    Condition,
    Consequent,
    Constraint,
    Fuzzy,
    Let,
    Not,
    Notes,
    Or,
    Proposition,
    Relation,
    Rule,
    Statement,
    Term,
    Unknown,
    Value,
)

_COMPARATORS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least", "=": "", "!=": "other than"}


def sentence(statement: Statement, sets: Container[str] = ()) -> Markup:
    """A rule, formula or constraint, without its weights. Anything else is shown as it is written.

    `sets` are the names that may have several values at once.
    """
    match statement:
        case Rule(premise, conclusions, notes=notes):
            opening = "Otherwise," if premise is None else "In every case," if premise == TRUE else None
            opening = opening or Markup("If {}, then").format(_clause(premise or TRUE, sets))
            outcomes = Markup(" and ").join(_outcome(each, sets) for each in conclusions)
            return Markup("{} {}.{}").format(opening, outcomes, _provisos(notes))
        case Let(name, expression):
            return _outcome(Assignment(name, expression), sets) + "."
        case Constraint(condition):
            return Markup("It must never be that {}.").format(_clause(condition, sets))
    return Markup("<code>{}</code>").format(format_statement(statement, None))


def _provisos(notes: Notes) -> str:
    scaled = " Its first condition scales the others." * notes.context
    if notes.threshold is None:
        return scaled
    return f"{scaled} It applies in full above a certainty of {notes.threshold:g}, and otherwise not at all."


def _outcome(conclusion: Consequent, sets: Container[str]) -> Markup:
    if isinstance(conclusion, Assignment):
        return Markup("{} is {}").format(_name(conclusion.name), _term(conclusion.expression))
    if conclusion.weight is None:
        return _test(conclusion.target, sets, not conclusion.negated)
    ls, ln = conclusion.factors
    if ls == 1:
        silent = "nothing follows on whether {}" + ", but the opposite case is evidence" * (ln != 1)
        return Markup(silent).format(_test(conclusion.target, sets))
    degree = (
        "certain" if ls == math.inf else "ruled out" if ls == 0 else f"{'more' if ls > 1 else 'less'} likely"
    )
    return Markup("it is {} that {}").format(degree, _test(conclusion.target, sets))


def _clause(condition: Condition, sets: Container[str], nested: bool = False) -> Markup:
    match condition:
        case And(()) | Or(()):
            return Markup(format_condition(condition))
        case And(operands) | Or(operands):
            joint = Markup(" and " if isinstance(condition, And) else " or ")
            text = joint.join(_clause(each, sets, nested=True) for each in operands)
            return Markup("({})").format(text) if nested else text
        case AtLeast(count, operands):
            return Markup("at least {} of these hold ({})").format(
                count, Markup("; ").join(_clause(each, sets) for each in operands)
            )
        case Not(operand):
            if isinstance(operand, Atom):
                return _test(operand, sets, holds=False)
            return Markup("it is not so that ({})").format(_clause(operand, sets))
    return _test(condition, sets)


def _test(atom: Atom, sets: Container[str], holds: bool = True) -> Markup:
    verb = "is" if holds else "is not"
    match atom:
        case Proposition(name, value) if value is not None:
            including = "includes" if holds else "does not include"
            parts = _name(name), including if name in sets else verb, _value(value)
        case Among(name, values):
            # A bare "or" between the values would be mistaken for one between conditions.
            verb = f"{'includes' if name in sets else 'is'} {'one' if holds else 'none'} of"
            parts = _name(name), verb, Markup(", ").join(map(_value, values))
        case Comparison(left, operator, right):
            parts = _term(left), f"{verb} {_COMPARATORS[operator]}".rstrip(), _term(right)
        case Between(expression, low, high):
            parts = _term(expression), verb, Markup("from {} to {}").format(_term(low), _term(high))
        case Fuzzy(expression, corners):
            parts = _term(expression), verb, _blurred(*corners)
        case Unknown(name):
            parts = _name(name), "is", Markup("unknown" if holds else "known")
        case Proposition() | Relation():
            subject = atom.name if isinstance(atom, Proposition) else format_condition(atom)
            return _name(subject) + (" holds" if holds else " does not hold")
    return Markup(" ").join(parts)


def _blurred(start: float, low: float, high: float, end: float) -> Markup:
    sides = [
        Markup(words).format(_value(core), _value(edge))
        for words, core, edge in (
            ("at least {} (partly from {})", low, start),
            ("at most {} (partly to {})", high, end),
        )
        if math.isfinite(core)
    ]
    return Markup(" and ").join(sides or ["any number"])


def _term(term: Term) -> Markup:
    if isinstance(term, (str, int, float)):
        return _name(term) if isinstance(term, str) else _value(term)
    return Markup("<i>{}</i>").format(Speller().term(term))


def _name(name: str) -> Markup:
    return Markup("<b>{}</b>").format(name)


def _value(value: Value) -> Markup:
    return Markup("<i>{}</i>").format(value if isinstance(value, str) else format_value(value))
