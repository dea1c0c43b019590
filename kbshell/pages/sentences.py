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
    Attribute,
    Between,
    Comparison,
    Condition,
    Conditional,
    Consequent,
    Constraint,
    Exclude,
    Fuzzy,
    Let,
    Monotone,
    Not,
    Notes,
    Or,
    Proposition,
    Relation,
    Rule,
    Statement,
    Symbol,
    Term,
    Unknown,
    Value,
)

_COMPARATORS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least", "=": "", "!=": "other than"}
_ASSIGNMENTS = {
    "=": "{name} is {value}",
    "+=": "{value} is added to {name}",
    "min": "{name} is at most {value}",
    "max": "{name} is at least {value}",
}


def sentence(statement: Statement, sets: Container[str] = ()) -> Markup:
    """A rule, formula or constraint, without its weights. Anything else is shown as it is written.

    `sets` are the names that may have several values at once.
    """
    match statement:
        case Rule(premise, conclusions, notes=notes):
            opening = "Otherwise," if premise is None else "In every case," if premise == TRUE else None
            opening = opening or Markup("If {}, then").format(clause(premise or TRUE, sets))
            outcomes = [_outcome(each, sets) for each in conclusions]
            outcomes += [Markup("the advice is “{}”").format(text) for text in statement.advice]
            outcomes += [Markup("no more questions are asked")] * notes.stop
            return Markup("{} {}.{}").format(opening, Markup(" and ").join(outcomes), _provisos(notes))
        case Let(name, expression, arguments):
            return _outcome(Assignment(name, expression, arguments=arguments), sets) + "."
        case Exclude(names, reason):
            listed = Markup(", ").join(map(_name, names))
            return Markup("No rule may read {}{}.").format(listed, f" ({reason})" if reason else "")
        case Monotone(name, increasing, target):
            words = Markup("More {} must never speak {} {}.")
            return words.format(
                _name(name), "against" if increasing else "for", _name(format_condition(target))
            )
        case Constraint(condition):
            return Markup("It must never be that {}.").format(clause(condition, sets))
    return Markup("<code>{}</code>").format(format_statement(statement, None))


def _provisos(notes: Notes) -> str:
    said = [" Its first condition scales the others."] * notes.context
    if notes.threshold is not None:
        said.append(
            f" It applies in full above a certainty of {notes.threshold:g}, and otherwise not at all."
        )
    ends = [f"{word} {day}" for word, day in (("from", notes.since), ("until", notes.until)) if day]
    said += [f" It applies {' '.join(ends)}."] * bool(ends)
    if notes.share is not None:
        said.append(f" While its condition cannot be told, it adds {notes.share:.0%} of that.")
    return "".join(said)


def _outcome(conclusion: Consequent, sets: Container[str]) -> Markup:
    if isinstance(conclusion, Assignment):
        subject = _name(
            Speller().subject(conclusion.name, conclusion.arguments)
            if conclusion.arguments
            else conclusion.name
        )
        return Markup(_ASSIGNMENTS[conclusion.operator]).format(
            name=subject, value=_amount(conclusion.expression, sets)
        )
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


def clause(condition: Condition, sets: Container[str], nested: bool = False) -> Markup:
    match condition:
        case And(()) | Or(()):
            return Markup(format_condition(condition))
        case And(operands) | Or(operands):
            joint = Markup(" and " if isinstance(condition, And) else " or ")
            text = joint.join(clause(each, sets, nested=True) for each in operands)
            return Markup("({})").format(text) if nested else text
        case AtLeast(count, operands):
            return Markup("at least {} of these hold ({})").format(
                count, Markup("; ").join(clause(each, sets) for each in operands)
            )
        case Not(operand):
            if isinstance(operand, Atom):
                return _test(operand, sets, holds=False)
            return Markup("it is not so that ({})").format(clause(operand, sets))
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
        case Fuzzy(expression, graded=True):
            a, b, c, d = map(_value, atom.written)
            rising = math.isfinite(atom.corners[0])
            slope = Markup("(by degrees, from {} to {})").format(*((a, b) if rising else (d, c)))
            parts = _term(expression), f"{verb} {'high' if rising else 'low'}", slope
        case Fuzzy(expression):
            parts = _term(expression), verb, _blurred(*atom.written)
        case Unknown(name, arguments):
            subject = Speller().subject(name, arguments) if arguments else name
            parts = _name(subject), "is", Markup("unknown" if holds else "known")
        case Relation("=" | "\\=" as sign, (Attribute() as attribute, value)):
            same = "is" if holds == (sign == "=") else "is not"
            parts = _term(attribute), same, _value(value) if isinstance(value, str) else _term(value)
        case Proposition() | Relation():
            subject = atom.name if isinstance(atom, Proposition) else format_condition(atom)
            return _name(subject) + (" holds" if holds else " does not hold")
    return Markup(" ").join(parts)


def _blurred(start: Value, low: Value, high: Value, end: Value) -> Markup:
    sides = [
        Markup(words).format(_value(core), _value(edge))
        for words, core, edge in (
            ("at least {} (partly from {})", low, start),
            ("at most {} (partly to {})", high, end),
        )
        if core not in (math.inf, -math.inf)
    ]
    return Markup(" and ").join(sides or ["any number"])


def _amount(term: Term, sets: Container[str]) -> Markup:
    if isinstance(term, Conditional):
        parts = _amount(term.then, sets), clause(term.condition, sets), _amount(term.otherwise, sets)
        return Markup(
            "({}) if {}, or else {}" if isinstance(term.then, Conditional) else "{} if {}, or else {}"
        ).format(*parts)
    return _term(term)


def _term(term: Term) -> Markup:
    if isinstance(term, Attribute):
        return _name(Speller().term(term))
    if isinstance(term, (str, int, float)):
        return _name(term) if isinstance(term, str) else _value(term)
    return Markup("<i>{}</i>").format(Speller().term(term))


def _name(name: str) -> Markup:
    return Markup("<b>{}</b>").format(name)


def _value(value: Value) -> Markup:
    return Markup("<i>{}</i>").format(value if isinstance(value, str) else format_value(value))


def type_text(symbol: Symbol) -> str:
    """`money`, `one of`, and so on."""
    return symbol.subtype.value if symbol.subtype else symbol.kind.value
