"""Reads a Prolog term as a statement: a fact, a rule or a directive."""

import math
from pathlib import PurePath

from kbshell.language.tokens import Mistake
from kbshell.model import (
    FALSE,
    TRUE,
    And,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Directive,
    Fact,
    Include,
    ListTerm,
    Not,
    Or,
    Proposition,
    Relation,
    Rule,
    Statement,
    Term,
    Value,
    Variable,
    as_value,
)
from kbshell.model.source import Source
from kbshell.model.terms import has_variables, is_aggregate

# Prolog's arithmetic comparisons, and ours. `X is E` is an equation that gives X its value.
COMPARATORS = {"is": "=", "=:=": "=", "=\\=": "!=", "=<": "<=", "<=": "<=", "<": "<", ">": ">", ">=": ">="}
COMPARATORS |= {"#=": "=", "#\\=": "!=", "#=<": "<=", "#<": "<", "#>": ">", "#>=": ">="}  # of CLP(FD)
_TYPE_TESTS = frozenset(
    ["number", "integer", "float", "atom", "atomic", "compound", "callable", "is_list", "nonvar", "ground"]
)
_CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf}
_CONNECTIVES = frozenset({",", ";", "->", "*->", "\\+", ":-"})


def read_clause(term: Term) -> Statement:
    match term:
        case Compound(":-" | "?-", (goal,)):
            return _directive(goal)
        case Compound(":-", (head, body)):
            return Rule(read_body(body), (Conclusion(_head(head)),), prolog=True)
        case Compound("-->", _):
            raise Mistake("Grammar rules are not supported.", "-->", "Write the two list arguments out.")
    target = _head(term)
    if isinstance(target, Relation) and not has_variables(term):
        return Fact(target)
    return Rule(TRUE, (Conclusion(target),), prolog=True)


def read_ground_fact(text: str, source: Source) -> Fact:
    """The fact that a GROUND_FACT token spells."""
    name, _, inside = text[:-2].partition("(")
    functor, nested, constants = inside.rpartition("(")
    words = (constants[:-1] if nested else constants).replace(", ", ",").split(",")
    arguments = tuple(
        [word if word >= "a" else int(word) if word.isdigit() else _constant(word, source) for word in words]
    )
    return Fact(Relation(name, (Compound(functor, arguments),) if nested else arguments), source=source)


def _constant(word: str, source: Source) -> Value:
    value = word[1:-1] if word[0] == "'" else float(word) if "." in word else int(word)
    return value if source.file.prolog else as_value(value)  # in Prolog, '2' is not 2


def _directive(goal: Term) -> Statement:
    match goal:
        case Compound("include" | "consult" | "ensure_loaded" | "use_module", (str(path),)) | ListTerm(
            (str(path),), None
        ):
            return Include(path if PurePath(path).suffix else f"{path}.pl")
    return Directive(goal)


def _head(term: Term) -> Proposition | Relation:
    if isinstance(term, str):
        return Proposition(term)
    if isinstance(term, Compound) and term.functor not in _CONNECTIVES and term.functor not in COMPARATORS:
        return Relation(term.functor, term.arguments)
    if isinstance(term, Variable):
        hint = f"In a clause a capitalised word is a variable. Put a name in quotes: '{term.name}'."
        raise Mistake("A variable cannot be a goal or a head.", term.name, hint)
    raise Mistake(
        "A name or a relation is expected here.", term.functor if isinstance(term, Compound) else term
    )


def read_body(term: Term) -> Condition:
    """A term that stands as a goal."""
    match term:
        case Compound(";", (Compound("->", (test, then)), otherwise)) if _is_test(test):
            failed = Compound(",", (Compound("\\+", (test,)), otherwise))
            return Or((read_body(Compound(",", (test, then))), read_body(failed)))
        case Compound("," | ";" as connective, (_, _)):
            operands = tuple(map(read_body, _chain(term, connective)))
            return And(operands) if connective == "," else Or(operands)
        case Compound("\\+" | "not", (goal,)):
            return Not(read_body(goal))
        case Compound("forall", (instance, claim)):
            return Not(And((read_body(instance), Not(read_body(claim)))))
        case Compound(operator, (left, right)) if operator in COMPARATORS:
            return Comparison(_expression(left), COMPARATORS[operator], _expression(right))
        case Compound("!=", arguments):
            return Relation("\\=", arguments)
        case "!" | Compound("->" | "*->", _):
            word = "!" if term == "!" else "->"
            hint = "State the conditions of each alternative in full, with `\\+` where one must not hold."
            raise Mistake(f"`{word}` is not supported: it depends on the order of clauses.", word, hint)
        case "true":
            return TRUE
        case "fail" | "false":
            return FALSE
    return _head(term)


def _is_test(goal: Term) -> bool:
    """Whether a goal gives no variable a value, so that `->` has no first solution to commit to."""
    match goal:
        case Compound("," | ";" | "\\+" | "not", goals):
            return all(map(_is_test, goals))
        case Compound(name, (_,)):
            return name in _TYPE_TESTS
        case Compound(name, (_, _)):
            return name in ("<", ">", "=<", ">=", "=:=", "=\\=", "==", "\\==")
    return False


def _expression(term: Term) -> Term:
    """Arithmetic with Prolog's constants as numbers, since any other word in it is a name."""
    if isinstance(term, Compound) and not is_aggregate(term):
        return Compound(term.functor, tuple(map(_expression, term.arguments)))
    return _CONSTANTS.get(term, term) if isinstance(term, str) else term


def _chain(term: Term, connective: str) -> list[Term]:
    links = []
    while isinstance(term, Compound) and term.functor == connective and len(term.arguments) == 2:
        first, term = term.arguments
        links.append(first)
    return [*links, term]
