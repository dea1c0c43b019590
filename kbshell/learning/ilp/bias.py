"""What a clause may be made of, as the user says it: in Popper's way, in Aleph's, or not at all."""

import math
import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from kbshell.engine.relations import Database, Predicate
from kbshell.engine.relations.uncertainty import relations_in
from kbshell.language import format_term
from kbshell.learning.ilp.clauses import PARTS
from kbshell.model import Compound, Directive, Fact, ListTerm, Relation, Rule, Statement, Term, Theory

INPUT, OUTPUT, CONSTANT = "+", "-", "#"
Ignore = Callable[[Statement], None]  # hears of each statement that is not honoured

_POPPER = {"head_pred", "body_pred", "type", "direction", "max_vars", "max_body", "max_clauses"}
_POPPER_FLAGS = {"enable_recursion", "enable_pi", "enable_negation", "allow_singletons", "non_datalog"}
_ORDER = re.compile(r"^(?:[gl][te]q?|[gl]teq?)(?:_|$)|less|great|^above|^below")
ALEPH = {"modeh", "modeb", "mode", "determination", "set"}


class Declaration(NamedTuple):
    """One of Aleph's modes: INPUT, OUTPUT or CONSTANT for each argument, and its type."""

    predicate: Predicate
    signs: str
    types: tuple[Term | None, ...]
    negated: bool = False


@dataclass(frozen=True)
class Bias:
    """The defaults are no bias: every relation, in every way that the data allows."""

    target: Predicate | None = None
    predicates: tuple[Predicate, ...] | None = None
    declarations: tuple[Declaration, ...] | None = None
    types: dict[Predicate, tuple[Term | None, ...]] = field(default_factory=dict)
    inputs: dict[Predicate, tuple[int, ...]] = field(default_factory=dict)  # must have values in a call
    totals: frozenset[Predicate] = frozenset()  # compared with thresholds, and never with one value
    calendar: frozenset[Term | None] = frozenset()  # the types of dates that take no threshold or constant
    recursion: bool = True
    negation: bool = True
    constants: bool = True  # and thresholds
    invention: bool | None = None  # None is for where it shortens a theory that is exact without it
    noise: bool = True  # whether a few errors are taken for noise, however exact a longer theory would be
    max_body: int = 10
    max_variables: float = math.inf
    max_clauses: float = math.inf
    max_depth: float = math.inf  # of a variable: the literals between it and the head
    max_negatives: float = math.inf  # that one clause covers
    min_positives: int = 1
    min_precision: float = 0.0

    def undefined_comparisons(self, defined: Container[Predicate]) -> list[Predicate]:
        """Those declared like `gteq(+x, #y)`. Most are written with a cut, and so are left out."""
        declared = (each.predicate for each in self.declarations or () if each.signs == INPUT + CONSTANT)
        return [each for each in dict.fromkeys(declared) if each not in defined and _ORDER.search(each.name)]


def popper_bias(statements: Sequence[Statement], ignore: Ignore) -> Bias:
    """The bias is a logic program itself, so its rules are run."""
    clauses = [each for each in statements if isinstance(each, (Fact, Rule))]
    needed = _POPPER | _POPPER_FLAGS
    known = 0
    while known < (known := len(needed)):
        premises = (each.premise for each in clauses if isinstance(each, Rule) and head_name(each) in needed)
        needed |= {atom.name for each in premises if each for atom in relations_in(each)}
    for statement in statements:
        if isinstance(statement, (Fact, Rule, Directive)) and head_name(statement) not in needed:
            ignore(statement)
    database = Database(Theory(tuple(each for each in clauses if head_name(each) in needed)))

    def said(name: str, arity: int) -> list[Any]:
        return [each.arguments for each in database.tuples(Predicate(name, arity))]

    def lists(name: str) -> dict[Predicate, tuple[Term | None, ...]]:
        return {Predicate(each, len(_items(items))): _items(items) for each, items in said(name, 2)}

    flags = set(map(head_name, clauses))
    names = {"max_body": "max_body", "max_vars": "max_variables", "max_clauses": "max_clauses"}
    limits: dict[str, Any] = {
        ours: most for theirs, ours in names.items() for (most,) in said(theirs, 1) if type(most) is int
    }
    return Bias(
        target=next((Predicate(*each) for each in said("head_pred", 2)), None),
        predicates=tuple(Predicate(*each) for each in said("body_pred", 2)) or None,
        types=lists("type"),
        inputs={
            predicate: tuple(at for at, way in enumerate(ways) if way == "in")
            for predicate, ways in lists("direction").items()
        },
        recursion="enable_recursion" in flags,
        negation="enable_negation" in flags,
        constants=False,
        invention="enable_pi" in flags,
        noise=False,
        **limits,
    )


def head_name(statement: Statement) -> str:
    if isinstance(statement, Fact):
        return statement.relation.name
    target = getattr(statement.conclusions[0], "target", None) if isinstance(statement, Rule) else None
    return target.name if target else ""


def _items(term: Term) -> tuple[Term, ...]:
    if isinstance(term, Compound) and term.functor == ",":
        return term.arguments[0], *_items(term.arguments[1])
    return (term,)


def is_popper(statements: Iterable[Statement]) -> bool:
    """Whether a file of background holds a Popper bias too."""
    return any(head_name(each) in ("head_pred", "body_pred") for each in statements)


def of_popper(statement: Statement) -> bool:
    return head_name(statement) in _POPPER | _POPPER_FLAGS


def of_aleph(statement: Statement) -> bool:
    return isinstance(statement, Directive) and getattr(statement.term, "functor", "") in ALEPH


def aleph_bias(directives: Sequence[Statement], ignore: Ignore) -> Bias:
    heads: list[Declaration] = []
    bodies: list[Declaration] = []
    determined: set[Predicate] = set()
    targets: set[Predicate] = set()
    settings: dict[str, Any] = {}
    for directive in directives:
        match getattr(directive, "term", None):
            case Compound("modeh" | "modeb" | "mode" as kind, (_, goal) | (goal,)) if mode := _declaration(
                goal
            ):
                (heads if kind == "modeh" else bodies).append(mode)
            case Compound(
                "determination", (Compound("/", (str(of), int(size))), Compound("/", (str(name), int(arity))))
            ):
                targets.add(Predicate(of, size))
                determined.add(Predicate(name, arity))
            case Compound("set", (str(name), int(value) | float(value))) if name in _SETTINGS:
                settings[_SETTINGS[name]] = int(value) - 1 if name == "clauselength" else value
            case _:
                ignore(directive)
    if not bodies:
        return Bias(heads[0].predicate if heads else None, tuple(sorted(determined)) or None, **settings)
    heads = heads or [each for each in bodies if each.predicate in targets]
    head = (heads or bodies)[0]
    allowed = tuple(
        each for each in bodies if not determined or each.negated or each.predicate in {*determined, PARTS}
    )
    return Bias(
        target=head.predicate if heads else None,
        predicates=tuple(dict.fromkeys(each.predicate for each in allowed)),
        declarations=(*heads[:1], *allowed),
        types={each.predicate: each.types for each in heads[:1]},
        recursion=any(each.predicate == head.predicate for each in allowed),
        negation=False,
        constants=False,
        invention=False,
        **settings,
    )


_SETTINGS = {
    "clauselength": "max_body",
    "i": "max_depth",
    "noise": "max_negatives",
    "minpos": "min_positives",
    "minacc": "min_precision",
}


def _declaration(goal: Term, negated: bool = False) -> Declaration | None:
    """None for a mode with other structure than `+list = [-item|-list]`, which the search has no form for."""
    if not isinstance(goal, Compound):
        return None
    if goal.functor in ("not", "\\+") and len(goal.arguments) == 1:
        return _declaration(goal.arguments[0], negated=True)
    match goal:
        case Compound("=", (whole, ListTerm((first,), Compound() as rest))):
            goal = Compound(PARTS.name, (whole, first, rest))
    marks = list(_marks(goal))
    if len(marks) < len(goal.arguments):
        return None
    signs, types = zip(*marks)
    return Declaration(Predicate.of(Relation(goal.functor, goal.arguments)), "".join(signs), types, negated)


def _marks(goal: Compound) -> Iterator[tuple[str, str]]:
    for each in goal.arguments:
        if isinstance(each, Compound) and each.functor in "+-#" and len(each.arguments) == 1:
            yield each.functor, format_term(each.arguments[0])
