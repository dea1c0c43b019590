"""Tells the crisp relations from the uncertain ones, which rest on a weight, a question or an input.

An uncertain relation is left to the calculus. The joins only find which of its tuples could matter.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from kbshell.engine.relations.definitions import Definition, concluding, definitions
from kbshell.engine.relations.literals import Predicate, arguments_of, ranged_over
from kbshell.engine.relations.translation import aggregates_in
from kbshell.model import (
    TRUE,
    And,
    Ask,
    Attribute,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Consequent,
    Constraint,
    Fuzzy,
    Kind,
    Prior,
    Proposition,
    Relation,
    Rule,
    Symbol,
    Term,
    Theory,
    Unknown,
    atoms,
    names_read,
)
from kbshell.model.conditions import expressions, terms_in
from kbshell.model.terms import subterms

_DEGREE = Predicate("", 0)  # stands for a fuzzy test among what a condition reads


class Uncertainty:
    """`predicates` are the uncertain relations. Every name counts as a predicate too."""

    def __init__(self, theory: Theory) -> None:
        vocabulary = theory.vocabulary
        self.askable = {Predicate(ask.name, len(ask.arguments)) for ask in theory.all(Ask) if ask.arguments}
        self.weighted = {Predicate.of(prior.target) for prior in theory.all(Prior)}
        self.lists: set[Predicate] = set()
        self.readers: dict[Predicate, set[Predicate]] = defaultdict(set)
        for each in definitions(theory):
            if each.is_list:
                self.lists.add(each.predicate)
            elif each.predicate.arity and each.result is None and not is_plain(each.conclusion):
                self.weighted.add(each.predicate)
            for read in reads_of(each):
                self.readers[read].add(each.predicate)
        names = {Predicate(name, 0) for name, symbol in vocabulary.items() if not _is_logical(symbol)}
        names.update(Predicate(*each) for each in vocabulary.attributes)
        self.predicates = self.resting_on({*self.weighted, *self.lists, *names, _DEGREE})

    def resting_on(self, predicates: Iterable[Predicate]) -> set[Predicate]:
        """These predicates, and all that rules conclude from them."""
        found, reached = set(), set(predicates)
        while reached:
            found |= reached
            reached = {reader for each in reached for reader in self.readers.get(each, ())} - found
        return found

    def is_open(self, condition: Condition) -> bool:
        """Whether it takes the calculus to say if a condition holds."""
        return not self.predicates.isdisjoint(reads(condition))

    def is_open_term(self, expression: Term) -> bool:
        return self.is_open(Comparison(expression, "=", 0))

    @cached_property
    def has_cycles(self) -> bool:
        """Whether the tuples of some uncertain relation may rest on others of its own."""
        relations = (each for each in self.predicates if each.arity)
        return any(each in self.resting_on(self.readers.get(each, ())) for each in relations)

    def is_final(self, predicate: Predicate) -> bool:
        """Whether no premise outside its own cycle reads it, which is what makes a goal."""
        return all(predicate in self.resting_on([reader]) for reader in self.readers.get(predicate, ()))


def concluded(conclusion: Consequent) -> Predicate:
    return concluding(Rule(TRUE, ()), TRUE, conclusion).predicate


def conditions_of(theory: Theory) -> Iterator[Condition]:
    """All that a theory tests, with each formula as a comparison."""
    for each in definitions(theory):
        yield each.premise
        if each.result is not None:
            yield Comparison(each.result, "=", 0)
    yield from (each.condition for each in theory.all(Constraint))


def relations_in(condition: Condition) -> Iterator[Relation]:
    """The relations in a condition, those that its aggregates range over included."""
    for atom in atoms(condition):
        if isinstance(atom, Relation):
            yield atom
        for aggregate in (found for term in expressions(atom) for found in aggregates_in(term)):
            yield from relations_in(_whole(aggregate))


def _whole(aggregate: Compound) -> Condition:
    """What an aggregate reads, as one condition."""
    measured = (Comparison(each, "=", 0) for each in aggregate.arguments[:-1])
    return And((ranged_over(aggregate), *measured))


def reads(condition: Condition) -> Iterator[Predicate]:
    for atom in atoms(condition):
        if isinstance(atom, (Relation, Unknown)):
            yield Predicate(atom.name, len(atom.arguments))
        if isinstance(atom, Fuzzy):
            yield _DEGREE
        yield from (Predicate(name, 0) for name in names_read(atom))
        for term in terms_in(atom):
            yield from _attributes(term)
        for aggregate in (found for term in expressions(atom) for found in aggregates_in(term)):
            yield from reads(_whole(aggregate))


def reads_of(definition: Definition) -> Iterator[Predicate]:
    yield from reads(definition.premise)
    for argument in arguments_of(definition.head):
        yield from _attributes(argument)
    if definition.result is not None and not isinstance(definition.conclusion, Conclusion):
        yield from reads(Comparison(definition.result, "=", 0))
    elif definition.result is not None:
        yield from _attributes(definition.result)


def _attributes(term: Term) -> Iterator[Predicate]:
    return (
        Predicate(each.functor, len(each.arguments)) for each in subterms(term) if isinstance(each, Attribute)
    )


def is_plain(conclusion: Consequent | None) -> bool:
    """Whether it has neither a weight nor `not`. A question has no conclusion, and counts as plain."""
    if conclusion is None:
        return True
    return isinstance(conclusion, Conclusion) and conclusion.weight is None and not conclusion.negated


def _is_logical(symbol: Symbol) -> bool:
    """Whether a name is true or false by its rules alone, as every name in a Prolog file is."""
    denial = Conclusion(Proposition(symbol.name), negated=True)
    return (
        symbol.kind is Kind.YES_NO
        and bool(symbol.rules)
        and symbol.ask is None
        and all(is_plain(each) if rule.premise else each == denial for rule, each in symbol.rules)
    )
