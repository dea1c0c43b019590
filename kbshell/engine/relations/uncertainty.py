"""Tells the crisp relations from the uncertain ones, which rest on a weight, a question or an input.

An uncertain relation is left to the calculus. The joins only find which of its tuples could matter.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.translation import aggregates_in, terms_of
from kbshell.language.clauses import read_body
from kbshell.model import (
    Ask,
    Assignment,
    Conclusion,
    Condition,
    Consequent,
    Fuzzy,
    Kind,
    Prior,
    Proposition,
    Relation,
    Symbol,
    Theory,
    atoms,
    names_read,
)

_DEGREE = Predicate("", 0)  # stands for a fuzzy test among what a condition reads


class Uncertainty:
    """`predicates` are the uncertain relations. Every name counts as a predicate without arguments."""

    def __init__(self, theory: Theory) -> None:
        self.askable = {Predicate(ask.name, len(ask.arguments)) for ask in theory.all(Ask) if ask.arguments}
        self.weighted = {Predicate.of(prior.target) for prior in theory.all(Prior)}
        self.readers: dict[Predicate, set[Predicate]] = defaultdict(set)
        for rule in theory.rules:
            for conclusion in rule.conclusions:
                head = concluded(conclusion)
                if head.arity and not is_plain(conclusion):
                    self.weighted.add(head)
                for read in _reads(rule.premise) if rule.premise else ():
                    self.readers[read].add(head)
        names = {Predicate(name, 0) for name, symbol in theory.vocabulary.items() if not _is_logical(symbol)}
        self.predicates = self.resting_on({*self.askable, *self.weighted, *names, _DEGREE})

    def resting_on(self, predicates: Iterable[Predicate]) -> set[Predicate]:
        """These predicates, and all that rules conclude from them."""
        found, reached = set(), set(predicates)
        while reached:
            found |= reached
            reached = {reader for each in reached for reader in self.readers[each]} - found
        return found

    def is_open(self, condition: Condition) -> bool:
        """Whether it takes the calculus to say if a condition holds."""
        return not self.predicates.isdisjoint(_reads(condition))

    def is_final(self, predicate: Predicate) -> bool:
        """Whether no premise outside its own cycle reads it, which is what makes a goal."""
        return all(predicate in self.resting_on([reader]) for reader in list(self.readers[predicate]))


def concluded(conclusion: Consequent) -> Predicate:
    return (
        Predicate(conclusion.name, 0)
        if isinstance(conclusion, Assignment)
        else Predicate.of(conclusion.target)
    )


def relations_in(condition: Condition) -> Iterator[Relation]:
    """The relations in a condition, those that its aggregates range over included."""
    for atom in atoms(condition):
        if isinstance(atom, Relation):
            yield atom
        else:
            for aggregate in (found for term in terms_of(atom) for found in aggregates_in(term)):
                yield from relations_in(read_body(aggregate.arguments[-1]))


def _reads(condition: Condition) -> Iterator[Predicate]:
    yield from map(Predicate.of, relations_in(condition))
    for atom in atoms(condition):
        yield from (Predicate(name, 0) for name in names_read(atom))
        if isinstance(atom, Fuzzy):
            yield _DEGREE


def is_plain(conclusion: Consequent) -> bool:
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
