"""Writes a body that the search found as a clause that people, the engine and Prolog can all run."""

from collections import Counter
from itertools import count
from string import ascii_uppercase

from kbshell.engine.relations import Predicate
from kbshell.learning.ilp.clauses import ANY, Body, Literal, condition_of, term_of, variables_of
from kbshell.learning.ilp.modes import Language
from kbshell.model import Compound, Conclusion, Directive, Relation, Rule


def rule_of(body: Body, language: Language) -> Rule:
    head = Literal(language.target.name, tuple(range(language.target.arity)))
    body = _named(body, language)
    head, *literals = _unified((head, *(callable_order(body, language) or body)))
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


def callable_order(body: Body, language: Language) -> Body | None:
    """An order in which each literal has the inputs that the bias asks for, given the head's. None if none."""
    inputs = language.bias.inputs
    bound = set(inputs.get(language.target, range(language.target.arity)))
    if not inputs or any(each.negation > 1 for each in body):
        return body
    waiting, ordered = list(body), []

    def is_ready(literal: Literal) -> bool:
        name, arguments, negation = literal
        if name == "=" and not negation:
            return True
        needed = range(len(arguments)) if negation else inputs.get(Predicate(name, len(arguments)), ())
        if Predicate(name, len(arguments)) not in inputs:
            needed = range(len(arguments)) if not name[0].isalpha() else needed
        return all(arguments[at] in bound or not 0 <= arguments[at] < ANY for at in needed)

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
            if each < 0 and (name := language.name_of(~each, types and types[at])):
                if name not in variables:
                    variables[name] = next(fresh)
                    literals.append(
                        Literal(name, (variables[name],), literal.negation * (literal.negation > 1))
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


def _letter(number: int) -> str:
    return ascii_uppercase[number % 26] + str(number // 26 or "")
