"""Reads a Prolog term as a statement: a fact, a rule or a directive."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePath

from kbshell.language.tokens import Mistake, Token, read_name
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
PROLOG_CONSTANTS = {"pi": math.pi, "e": math.e, "inf": math.inf}
_LOADERS = frozenset({"consult", "ensure_loaded", "use_module", "load_files", "reexport"})
_SYMBOLS = re.compile(r"[-+*/\\^<>=:.?@#&$]+")
_NUMBER = re.compile(
    r"""(-?)(0'(?:''|\\[\\ntr'"]|[^\\'\n])|0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+"""
    r"|[0-9]+(?:(?:_[0-9]+)+|(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?))"
)
_CONNECTIVES = frozenset({",", ";", "->", "*->", "\\+", ":-"})


@dataclass(frozen=True, slots=True)
class Consult(Include):
    """A Prolog file that is loaded as a whole of its own, whereas `include` copies its text."""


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
        case Compound("include", (str(path),)):
            return Include(_with_suffix(path))
        case Compound(functor, (str(path),)) if functor in _LOADERS:
            return Consult(_with_suffix(path))
        case ListTerm((str(path),), None):
            return Consult(_with_suffix(path))
    return Directive(goal)


def with_consults(statements: list[Statement]) -> Iterator[Statement]:
    """The statements, with one for each file in place of a directive such as `:- [a, b].`"""
    for statement in statements:
        paths = files_loaded(statement.term) if isinstance(statement, Directive) else ()
        yield from (Consult(_with_suffix(each), source=statement.source) for each in paths)
        if not paths:
            yield statement


def files_loaded(goal: Term) -> list[str]:
    match goal:
        case Compound("," | "initialization", goals):
            return [path for each in goals for path in files_loaded(each)]
        case Compound(functor, (files, *_)) if functor in _LOADERS:
            return _paths(files)
        case ListTerm():
            return _paths(goal)
    return []


def _paths(files: Term) -> list[str]:
    match files:
        case ListTerm(items):
            return [path for each in items for path in _paths(each)]
        case Compound("/", (folder, name)):
            return [f"{first}/{last}" for first in _paths(folder) for last in _paths(name)]
    return [files] if isinstance(files, str) else []  # `library(lists)` needs no file


def _with_suffix(path: str) -> str:
    return str(path) if PurePath(path).suffix else f"{path}.pl"


def prolog_token(text: str, token: Token) -> tuple[Token, int] | None:
    """A token as Prolog reads it where a term begins, and its end, if that is not as a .kb file reads it."""
    start, word = token.start, token.text
    if token.type in ("NUMBER", "DATE", "MINUS") and (number := _NUMBER.match(text, start)):
        sign, digits = number.groups()
        if digits.startswith("0'"):
            digits = str(ord(read_name(Token("QUOTED", f"'{digits[2:]}'", start))))
        elif digits[:2] in ("0x", "0o", "0b"):
            digits = str(int(digits, 0))
        return Token("NUMBER", sign + digits.replace("_", ""), start), number.end()
    if text.startswith("(", token.end) and _SYMBOLS.fullmatch(word) and word not in (":-", "?-", "#"):
        return Token("FUNCTOR", word, start), token.end
    if token.type == "MINUS":  # it is read as `+` is, since `- 1` is a structure and no number
        return Token("PLUS", word, start), token.end
    return None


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
            return Comparison(_expression(left), COMPARATORS[operator], _expression(right), operator)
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
    return PROLOG_CONSTANTS.get(term, term) if isinstance(term, str) else term


def _chain(term: Term, connective: str) -> list[Term]:
    links = []
    while isinstance(term, Compound) and term.functor == connective and len(term.arguments) == 2:
        first, term = term.arguments
        links.append(first)
    return [*links, term]
