"""Writes a body that the search found as a clause that people, the engine and Prolog can all run."""

import math
from collections import Counter
from itertools import count
from string import ascii_uppercase

from kbshell.engine.relations import Predicate
from kbshell.learning.ilp.clauses import ALONE, ANY, Body, Literal, condition_of, term_of, variables_of
from kbshell.learning.ilp.modes import Language
from kbshell.model import Compound, Conclusion, Directive, Relation, Rule

_IDLE, _IDLE_IN_BASE = 0.4, 1.5


def rule_of(body: Body, language: Language, head: Literal | None = None, is_weighted: bool = False) -> Rule:
    """The head is the target's, unless it is that of an invented predicate."""
    head = head or Literal(language.target.name, tuple(range(language.target.arity)))
    body = _named(body, language)
    clause = _unified((head, *(callable_order(body, language) or body)))
    # Aleph's modes promise that the caller gives the head's values, but weights need tuples to be listed.
    needs_types = is_weighted or language.bias.declarations is None
    head, *literals = _restricted(clause, language, is_weighted) if needs_types else clause
    uses = Counter(each for literal in (head, *literals) for each in literal.arguments)
    repeated = [each for each in variables_of((head, *literals)) if uses[each] > 1]
    names = dict.fromkeys(uses, "_") | {each: _letter(at) for at, each in enumerate(repeated)}
    terms = language.prover.terms
    literals = [Literal("\\=", each.arguments) if each[::2] == ("=", 1) else each for each in literals]
    target = Relation(head.name, tuple(term_of(each, terms, names) for each in head.arguments))
    return Rule(condition_of(literals, terms, names), (Conclusion(target),), prolog=True)


def tabling(loops: bool, language: Language) -> list[Directive]:
    """What makes Prolog find the same answers as the engine, where a recursion comes back to a goal."""
    return [Directive(Compound("table", (Compound("/", tuple(language.target)),)))] if loops else []


def surcharge(body: Body, language: Language, is_base: bool = False) -> float:
    """What a clause costs beyond its literals. One that cannot be called as the bias says is out of reach.

    An argument of the head that the body ignores may be anything at all, which is seldom what is meant.
    """
    if callable_order(body, language) is None:
        return math.inf
    used, target = variables_of(each for each in body if not each.negation), language.target
    inputs = language.bias.inputs.get(target, range(target.arity))
    idle = [at for at in range(target.arity) if at not in used]
    if not set(inputs).issuperset(idle):
        return math.inf
    if not is_base:
        fixed = variables_of(each for each in body if each[::2] == ("=", 0) and each.arguments[1] < 0)
        if set(fixed).issuperset(range(target.arity)):
            return math.inf  # it would only repeat an example
        return _IDLE * len(idle)
    # No example vouches for a base case as such, and `ancestor(A, A)` would always be the shortest.
    related = variables_of(each for each in body if not each.negation and each.name != "=")
    return _IDLE_IN_BASE * (len(idle) + sum(at not in related for at in range(target.arity)))


def callable_order(body: Body, language: Language) -> Body | None:
    """An order in which each literal has the inputs that the bias asks for, given those of the head."""
    inputs = language.bias.inputs
    if not inputs or any(each.negation > ALONE for each in body):
        return body
    bound = set(inputs.get(language.target, range(language.target.arity)))
    waiting, ordered = list(body), []

    def is_ready(literal: Literal) -> bool:
        name, arguments, negation = literal
        known = [each in bound or not 0 <= each < ANY for each in arguments]
        if negation or name in (">", "=<"):
            return all(known)
        return (
            any(known)
            if name == "="
            else all(known[at] for at in inputs.get(Predicate(name, len(known)), ()))
        )

    while ready := next(filter(is_ready, waiting), None):
        waiting.remove(ready)
        ordered.append(ready)
        bound.update(ready.arguments)
    return None if waiting else tuple(ordered)


def _named(body: Body, language: Language) -> Body:
    """The body with a variable for each constant that the bias lets only a predicate name."""
    if not language.names:
        return body
    fresh, literals = count(max([language.target.arity, *variables_of(body)]) + 1), []
    variables: dict[str, int] = {}
    for literal in body:
        types = language.bias.types.get(Predicate(literal.name, len(literal.arguments)))
        arguments = list(literal.arguments)
        for at, each in enumerate(arguments):
            if each < 0 and (name := language.name_of(~each, types[at] if types else None)):
                if name not in variables:
                    variables[name] = next(fresh)
                    literals.append(
                        Literal(name, (variables[name],), literal.negation * (literal.negation > ALONE))
                    )
                arguments[at] = variables[name]
        literals.append(literal._replace(arguments=tuple(arguments)))
    return tuple(literals)


def _unified(clause: Body) -> Body:
    """The clause with each equation carried out, as in `illegal(A, B, A, B)`."""
    for at, (name, arguments, negation) in enumerate(clause):
        if at and name == "=" and not negation and max(arguments) >= 0:
            kept, gone = sorted(arguments)
            rest = clause[:at] + clause[at + 1 :]
            return _unified(tuple(each.renamed(lambda old: kept if old == gone else old) for each in rest))  # noqa: B023
    return clause


def _restricted(clause: Body, language: Language, is_weighted: bool) -> Body:
    """The clause with a type for each argument that nothing gives a value, so that a query can list it."""
    head, *body = clause
    bound = variables_of(each for each in body if not each.negation and not _only_tests(each))
    types = [
        language.type_of(head.arguments.index(each), each)
        for each in variables_of([head])
        if each not in bound
    ]
    literals = [*filter(None, types), *body]
    return (head, *literals) if is_weighted or len(literals) <= language.bias.max_body else clause


def _only_tests(literal: Literal) -> bool:
    """A name that begins with `#` holds the place of a weighted rule's test of a number."""
    return literal.name in (">", "=<") or literal.name.startswith("#")


def _letter(number: int) -> str:
    return ascii_uppercase[number % 26] + str(number // 26 or "")
