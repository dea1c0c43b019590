"""Rewrites a theory in a smaller language, so that each evaluator has less to implement.

What goes: conditional expressions, `from` and `until`, `say` and `[stop]`, and
rules that overrule a sum. Each becomes plain rules, most of them for an auxiliary name.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kbshell.language.spelling import Speller
from kbshell.model import (
    TRUE,
    Ask,
    Assignment,
    Attribute,
    Auxiliary,
    Conclusion,
    Condition,
    Conditional,
    Consequent,
    Factors,
    Not,
    Notes,
    Proposition,
    Relation,
    Rule,
    Statement,
    Symbol,
    Term,
    Theory,
    Variable,
    Vocabulary,
    all_of,
    conjuncts,
    leaves,
    placeholders,
)
from kbshell.model.rewriting import Rewriter, terms_of, variables_of
from kbshell.model.tables import without_tables
from kbshell.model.terms import is_aggregate, parts, subterms

_ANONYMOUS = Variable("_")


class Advice(NamedTuple):
    """A rule that says something or stops the questions, and the name that holds where it does.

    If its texts mention `variables`, the name is a relation over them.
    """

    name: str
    variables: tuple[Variable, ...]
    rule: Rule


@dataclass(frozen=True)
class Lowered:
    """`guards` gives, for each plain question with a `when`, the name that holds where it is asked."""

    theory: Theory
    advice: list[Advice] = field(default_factory=list)
    guards: dict[str, str] = field(default_factory=dict)
    origins: dict[object, Statement] = field(default_factory=dict)

    def origin(self, statement: Statement) -> Statement:
        """The written statement that a lowered one came from."""
        return self.origins.get(statement.id, statement)


def lowered(theory: Theory) -> Lowered:
    """The theory in the smaller language. One that needs no change is passed on as it is.

    >>> from kbshell.language import format_statement, parse_theory
    >>> [rule] = lowered(parse_theory("always x += 1 [until 2030-01-01].")).theory.rules
    >>> format_statement(rule)
    'if today <= 2030-01-01 then x += 1.'
    """
    return theory.once(_lower)


def guard_of(name: str) -> str:
    """The name that holds where a question is asked."""
    return f"(when {name})"


def note_lowered(theory: Theory, known: Lowered) -> None:
    """Give a theory the lowered form that an edit has made of an earlier one."""
    theory.once(_lower, known)


def _lower(theory: Theory) -> Lowered:
    rewrites = _has_rewritten_terms(theory.vocabulary)
    if rewrites or any(map(_is_split, theory.without_facts)):
        return Lowering(theory).result(rewrites)
    return Lowered(theory)


def _is_split(statement: Statement) -> bool:
    """Whether it has a `when`, dates, advice or `[stop]`."""
    if isinstance(statement, Rule):
        notes = statement.notes
        marks = statement.advice or notes.stop or (statement.premise and (notes.since or notes.until))
        return bool(marks) and not notes.disabled
    return isinstance(statement, Ask) and statement.when is not None and not statement.arguments


def _has_rewritten_terms(vocabulary: Vocabulary) -> bool:
    terms = (each for term in vocabulary.expressions for each in subterms(term))
    symbols = (*vocabulary.values(), *vocabulary.attributes.values())
    return any(isinstance(each, Conditional) for each in terms) or any(map(is_overruled, symbols))


def overruled_total(name: str) -> str:
    """The auxiliary name of a sum that another rule can overrule."""
    return f"({name}, unless overruled)"


def is_overruled(symbol: Symbol) -> bool:
    """Whether some rules give it a value outright, while others add to it."""
    return (
        symbol.kind.numeric
        and symbol.operator != "="
        and any(isinstance(each, Assignment) and each.operator == "=" for _, each in symbol.rules)
    )


class Lowering(Rewriter):
    def __init__(self, theory: Theory) -> None:
        self._written = theory
        self._advice: list[Advice] = []
        self._guards: dict[str, str] = {}
        self._declared: set[tuple[str, int]] = set()
        self._pending: list[Statement] = []  # what the statement at hand has given rise to
        self._variables: set[Variable] = set()  # those that have their values where the rewriting has come to

    def result(self, rewrites: bool) -> Lowered:
        statements: list[Statement] = []
        origins: dict[object, Statement] = {}
        for written in without_tables(self._written.statements):
            if not (rewrites or _is_split(written)):
                statements.append(written)
                continue
            first = len(statements)
            self._pending = list(self._split(written))
            for statement in self._pending:  # it grows meanwhile
                self._variables = set(_unenclosed(terms_of(statement)))
                new = self.statement(statement)
                statements.append(
                    new if new.source is written.source else replace(new, source=written.source)
                )
            origins |= {each.id: written for each in statements[first:] if each is not written}
        return Lowered(Theory(tuple(statements)), self._advice, self._guards, origins)

    def _split(self, statement: Statement) -> Iterator[Statement]:
        if not _is_split(statement):
            yield statement
        elif isinstance(statement, Ask) and statement.when:
            name = self._guards[statement.name] = guard_of(statement.name)
            yield from (replace(statement, when=None), Auxiliary(name), _definition(statement.when, name))
        elif isinstance(rule := statement, Rule):
            if rule.advice or rule.notes.stop:
                yield from self._advise(rule)
                rule = replace(rule, advice=(), notes=rule.notes._replace(stop=False))
            yield from _undated(rule) if rule.conclusions else ()

    def _advise(self, rule: Rule) -> Iterator[Statement]:
        own = frozenset(variables_of(rule))
        terms = (each.term for text in rule.advice for each in placeholders(text, own))
        variables = tuple(
            dict.fromkeys(leaf for term in terms for leaf in leaves(term) if isinstance(leaf, Variable))
        )
        name = f"(advice {len(self._advice) + 1})"
        self._advice.append(Advice(name, variables, rule))
        premise = rule.condition or self._written.vocabulary[rule.conclusions[0].name].premise_of(rule)
        notes = Notes(threshold=rule.notes.threshold, context=rule.notes.context)
        yield Auxiliary(name, arguments=variables)
        yield replace(_definition(premise, name, variables), label=None, notes=notes)

    def _is_new(self, name: str, arguments: tuple[Term, ...]) -> bool:
        """Declare an auxiliary name, unless an earlier statement has."""
        if (name, len(arguments)) in self._declared:
            return False
        self._declared.add((name, len(arguments)))
        self._pending.append(Auxiliary(name, arguments=arguments))
        return True

    def conclusion(self, conclusion: Consequent) -> Consequent:
        if isinstance(conclusion, Assignment) and conclusion.operator != "=":
            name, arguments = conclusion.name, conclusion.arguments
            symbol = self._written.vocabulary.symbol_of(_value(name, arguments))
            if symbol and is_overruled(symbol):
                total = overruled_total(name)
                anyone = tuple(Variable(f"X{place}") for place in range(len(arguments)))
                if self._is_new(total, anyone):
                    self._pending.append(
                        Rule(TRUE, (Assignment(name, _value(total, anyone), arguments=anyone),))
                    )
                conclusion = replace(conclusion, name=total)
        return super().conclusion(conclusion)

    def term(self, term: Term) -> Term:
        if not isinstance(term, Conditional):
            outer = self._variables
            self._variables = outer | {*_unenclosed(parts(term))} if is_aggregate(term) else outer
            rewritten, self._variables = super().term(term), outer
            return rewritten
        shared = tuple(
            dict.fromkeys(each for each in leaves(term) if each in self._variables and each != _ANONYMOUS)
        )
        name = f"({Speller().term(term)})"
        if self._is_new(name, shared):
            self._pending += (
                Rule(premise, (Assignment(name, value, arguments=shared),), notes=Notes(branch=True))
                for premise, value in _cases(term)
            )
        return _value(name, shared)


def _unenclosed(terms: Iterable[Term]) -> Iterator[Variable]:
    """The variables of some terms, less those that only an aggregate or a conditional has."""
    for term in terms:
        if isinstance(term, Variable):
            yield term
        elif not (isinstance(term, Conditional) or is_aggregate(term)):
            yield from _unenclosed(parts(term))


def _value(name: str, arguments: tuple[Term, ...]) -> Term:
    return Attribute(name, arguments) if arguments else name


def _definition(premise: Condition, name: str, arguments: tuple[Term, ...] = ()) -> Rule:
    return Rule(premise, (Conclusion(Relation(name, arguments) if arguments else Proposition(name)),))


def _cases(term: Term) -> Iterator[tuple[Condition, Term]]:
    """The branches of a chain of conditionals, each with all that must hold for it to be taken."""
    failed: list[Condition] = []
    while isinstance(term, Conditional):
        yield all_of((*failed, *conjuncts(term.condition))), term.then
        failed.append(Not(term.condition))
        term = term.otherwise
    yield all_of(failed), term


def _undated(rule: Rule) -> Iterator[Rule]:
    """A rule with its dates in its premise. Its `ln` gets its own rule, so as not to count outside them."""
    if rule.premise is None or not (rule.notes.since or rule.notes.until):
        yield rule
        return
    holding: list[Consequent] = []
    failing: list[Consequent] = []
    for each in rule.conclusions:
        if isinstance(each, Conclusion) and isinstance(each.weight, Factors) and each.weight.ln != 1:
            failing.append(replace(each, weight=Factors(each.weight.ln)))
            each = replace(each, weight=Factors(each.weight.ls))
        holding.append(each)
    notes = rule.notes._replace(since=None, until=None)
    yield replace(rule, premise=rule.condition, conclusions=tuple(holding), notes=notes)
    if failing:
        yield Rule(
            rule.notes.dated(Not(rule.premise)), tuple(failing), notes=notes._replace(doubt=0, context=False)
        )
