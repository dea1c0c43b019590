"""Tells the crisp relations from the uncertain ones, which rest on a weight, a question or an input.

An uncertain relation is left to the calculus. The joins only find which of its tuples could matter.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kbshell.engine.relations.builtins import BUILTINS
from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.translation import IDENTITIES, Conjunction, aggregates_in, terms_of, visible
from kbshell.language.clauses import read_body
from kbshell.model import (
    Ask,
    Conclusion,
    Condition,
    Fuzzy,
    Kind,
    Prior,
    Relation,
    Rule,
    Symbol,
    Theory,
    atoms,
    names_read,
)


def conclusions(theory: Theory) -> Iterator[tuple[Rule, Conclusion]]:
    """What the rules conclude about relations and yes/no names."""
    for rule in theory.rules:
        for each in rule.conclusions:
            if isinstance(each, Conclusion) and (
                isinstance(each.target, Relation) or each.target.value is None
            ):
                yield rule, each


def predicates_read(condition: Condition) -> Iterator[Predicate]:
    """The relations in a condition, those that its aggregates range over included."""
    for atom in atoms(condition):
        if isinstance(atom, Relation):
            yield Predicate.of(atom)
        else:
            for aggregate in (found for term in terms_of(atom) for found in aggregates_in(term)):
                yield from predicates_read(read_body(aggregate.arguments[-1]))


class Uncertainty:
    """`predicates` are the uncertain relations. Every name counts as a predicate without arguments."""

    def __init__(self, theory: Theory) -> None:
        self.askable = {
            Predicate(ask.name, len(ask.arguments)): ask for ask in theory.all(Ask) if ask.arguments
        }
        self.weighted = {Predicate.of(prior.target) for prior in theory.all(Prior)}
        open_names = {
            Predicate(name, 0) for name, symbol in theory.vocabulary.items() if not _is_logical(symbol)
        }
        fuzzy, readers = set(), defaultdict(set)
        for rule, conclusion in conclusions(theory):
            head = Predicate.of(conclusion.target)
            if head.arity and (conclusion.weight is not None or conclusion.negated):
                self.weighted.add(head)
            for atom in atoms(rule.premise) if rule.premise else ():
                for read in (*predicates_read(atom), *(Predicate(name, 0) for name in names_read(atom))):
                    readers[read].add(head)
                if isinstance(atom, Fuzzy):
                    fuzzy.add(head)
        self.predicates: set[Predicate] = set()
        reached = {*self.askable, *self.weighted, *open_names, *fuzzy}
        while reached:
            self.predicates |= reached
            reached = {reader for each in reached for reader in readers[each]} - self.predicates

    def is_open(self, condition: Condition) -> bool:
        """Whether it takes the calculus to say if a condition holds."""
        read = [
            *predicates_read(condition),
            *(Predicate(name, 0) for atom in atoms(condition) for name in names_read(atom)),
        ]
        return not self.predicates.isdisjoint(read) or any(
            isinstance(atom, Fuzzy) for atom in atoms(condition)
        )

    def finding(self, conditions: Conjunction, given: Iterable[str]) -> Conjunction:
        """The conditions that find the instances of a conjunction, when some variables have values.

        An uncertain relation is among them only for a variable that no crisp relation gives a value.
        """
        chosen = [each for each in conditions if not self.is_open(each)]
        stored = (each for each in chosen if isinstance(each, Relation) and not _only_tests(each))
        bound = {*given, *visible(list(stored))}
        for each in conditions:
            if isinstance(each, Relation) and each not in chosen and not bound.issuperset(visible([each])):
                chosen.append(each)
                bound.update(visible([each]))
        return tuple(each for each in conditions if each in chosen)


def _only_tests(relation: Relation) -> bool:
    return relation.name in IDENTITIES or (
        len(relation.arguments) == 1 and Predicate.of(relation) in BUILTINS
    )


def _is_logical(symbol: Symbol) -> bool:
    """Whether a name is true or false by its rules alone, as every name in a Prolog file is."""
    return (
        symbol.kind is Kind.YES_NO
        and bool(symbol.rules)
        and symbol.ask is None
        and all(
            isinstance(each, Conclusion) and each.weight is None and each.negated == (rule.premise is None)
            for rule, each in symbol.rules
        )
    )
