"""A theory's crisp clauses, grouped into strata, with the ways in which each predicate can be called."""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from kbshell.engine.relations.builtins import BUILTINS
from kbshell.engine.relations.impure import check_directive, check_goal
from kbshell.engine.relations.literals import (
    Arguments,
    Arithmetic,
    Call,
    Clause,
    Literal,
    Lookup,
    Predicate,
    Structure,
    arguments_of,
    variables,
    variables_in,
    walk,
)
from kbshell.engine.relations.planning import Ordering, order
from kbshell.engine.relations.store import Positions, Store
from kbshell.engine.relations.terms import Terms
from kbshell.engine.relations.translation import Translator, alternatives, visible
from kbshell.engine.relations.uncertainty import Uncertainty, conclusions
from kbshell.errors import Diagnostic, LanguageError
from kbshell.language.tokens import Mistake
from kbshell.model import Conclusion, Directive, Proposition, Relation, Rule, Statement, Theory

Group = tuple[Predicate, ...]  # predicates that depend on each other


class Program:
    """`stated` holds each predicate's facts. Raises LanguageError if the rules have no meaning."""

    def __init__(self, theory: Theory, terms: Terms, stated: dict[Predicate, Store]) -> None:
        self.terms = terms
        self.stated = stated
        self.translator = Translator(terms, self._read)
        self.uncertainty = Uncertainty(theory)
        self._accepted: dict[tuple[Predicate, Positions], None] = {}
        self._refused: set[tuple[Predicate, Positions]] = set()
        self._endless: set[Predicate] = set()
        rules = [(rule, each) for rule, each in conclusions(theory) if self._is_clause(rule, each)]
        self.clauses = {Predicate.of(each.target): list[Clause]() for _, each in rules}
        mistakes = list(self._translate(theory, rules))
        self.needs = {head: {call.predicate for call, _ in self._calls(head)} for head in self.clauses}
        self.strata = _strata(self.needs)
        self.stratum_of = {predicate: stratum for stratum in self.strata for predicate in stratum}
        if mistakes := mistakes or list(self._unstratified()):
            raise LanguageError(mistakes)
        creative: set[Predicate] = set()  # those that may give a number or structure that no fact holds
        for stratum in self.strata:
            bodies = [clause.body for predicate in stratum for clause in self.clauses[predicate]]
            making = [body for body in bodies if any(self._creates(each, creative) for each in body)]
            if making:
                creative.update(stratum)
            recurs = any(
                isinstance(each, Call) and each.predicate in stratum for body in making for each in body
            )
            if recurs or any(self._endless & self.needs[each] for each in stratum):
                self._endless.update(stratum)

    def facts_of(self, predicate: Predicate) -> Store:
        if predicate not in self.stated:
            self.stated[predicate] = Store(predicate.arity, self.terms.entries)
        return self.stated[predicate]

    def is_builtin(self, predicate: Predicate) -> bool:
        return predicate in BUILTINS and predicate not in self.clauses and predicate not in self.stated

    def is_recursive(self, stratum: Group) -> bool:
        return not self.needs[stratum[0]].isdisjoint(stratum)

    def is_endless(self, predicate: Predicate) -> bool:
        return predicate in self._endless

    def accepts(self, predicate: Predicate, mode: Positions) -> bool:
        """Whether values for these arguments lead to values for all. A recursive call is given the benefit."""
        if predicate not in self.clauses:
            return not self.is_builtin(predicate) or BUILTINS[predicate].accepts(mode)
        call = predicate, mode
        if call not in self._accepted and call not in self._refused:
            earlier = len(self._accepted)
            self._accepted[call] = None
            if any(self.unsafe(clause, mode) for clause in self.clauses[predicate]):
                self._accepted = dict.fromkeys(list(self._accepted)[:earlier])
                self._refused.add(call)
        return call in self._accepted

    def ordering(self, clause: Clause, mode: Positions) -> Ordering:
        return order(clause.body, variables(clause.arguments[at] for at in mode), self)

    def unsafe(self, clause: Clause, mode: Positions) -> bool:
        ordering = self.ordering(clause, mode)
        return bool(ordering.stuck) or not ordering.bound.issuperset(variables(clause.arguments))

    def _is_clause(self, rule: Rule, conclusion: Conclusion) -> bool:
        if isinstance(conclusion.target, Relation):
            return True
        return rule.premise is not None and Predicate.of(conclusion.target) not in self.uncertainty.predicates

    def _translate(self, theory: Theory, rules: list[tuple[Rule, Conclusion]]) -> Iterator[Diagnostic]:
        for predicate, clauses in self.clauses.items():
            arguments = tuple(self.translator.fresh() for _ in range(predicate.arity))
            clauses.append(Clause(arguments, (Lookup(self.facts_of(predicate), arguments),)))
        for statement, conclusion in (*rules, *((each, None) for each in theory.all(Directive))):
            try:
                if isinstance(statement, Directive):
                    check_directive(statement.term)
                elif conclusion:
                    self.clauses[Predicate.of(conclusion.target)] += self._clauses(statement, conclusion)
            except Mistake as mistake:
                yield located(mistake, statement)

    def _clauses(self, rule: Rule, conclusion: Conclusion) -> Iterator[Clause]:
        if rule.premise is None:
            raise Mistake("`otherwise` cannot conclude a relation.", conclusion.target.name, "Use `not`.")
        head = self.translator.named(conclusion.target)
        assert isinstance(head, (Relation, Proposition))
        for conditions in alternatives(self.translator.named(rule.premise)):
            opening: list[Literal] = []
            arguments = tuple(self.translator.flatten(each, opening) for each in arguments_of(head))
            scope = [*variables_in(*arguments_of(head)), *visible(conditions)]
            body = self.translator.body(self.uncertainty.finding(conditions, ()), scope)
            yield Clause(arguments, (*opening, *body), rule, head, conditions)

    def _read(self, predicate: Predicate, arguments: Arguments) -> Literal:
        if predicate in self.clauses or self.is_builtin(predicate):
            return Call(predicate, arguments)
        if predicate not in self.stated:
            check_goal(predicate)
        return Lookup(self.facts_of(predicate), arguments)

    def _calls(self, predicate: Predicate) -> Iterator[tuple[Call, Clause | None]]:
        """The derived predicates that one reads; with its clause, if under a negation or an aggregate."""
        for clause in self.clauses[predicate]:
            for literal, nested in walk(clause.body):
                if isinstance(literal, Call) and literal.predicate in self.clauses:
                    yield literal, clause if nested else None

    def _creates(self, literal: Literal, creative: set[Predicate]) -> bool:
        if isinstance(literal, Call):
            return literal.predicate in creative or (
                self.is_builtin(literal.predicate) and literal.predicate.arity > 1
            )
        return isinstance(literal, Structure) or (isinstance(literal, Arithmetic) and literal.operator == "=")

    def _unstratified(self) -> Iterator[Diagnostic]:
        for head, stratum in self.stratum_of.items():
            for call, clause in self._calls(head):
                if clause and clause.rule and call.predicate in stratum:
                    cycle = " → ".join(each.name for each in (*self._chain(head, call.predicate), head))
                    message = f"This is part of a cycle through `not` or an aggregate: {cycle}."
                    hint = "A relation must be complete before it is negated or counted."
                    yield clause.rule.diagnose("cycle", message, call.predicate.name, hint=hint)
                    return

    def _chain(self, start: Predicate, end: Predicate) -> list[Predicate]:
        """The fewest steps by which `start` leads to `end`, in the direction of inference."""
        chains = {end: [end]}
        while start not in chains:
            chains = {
                need: [need, *chain] for each, chain in chains.items() for need in self.needs[each]
            } | chains
        return chains[start]


def located(mistake: Mistake, statement: Statement) -> Diagnostic:
    words = [] if mistake.at is None else [mistake.at]
    return statement.diagnose("unsupported", str(mistake), *words, hint=mistake.hint)


def _strata(needs: dict[Predicate, set[Predicate]]) -> list[Group]:
    """Groups of predicates that depend on each other, each after those that it reads."""
    group: dict[Predicate, Group] = {predicate: (predicate,) for predicate in needs}
    while True:
        graph = defaultdict(set)
        for predicate, read in needs.items():
            graph[group[predicate]] |= {group[each] for each in read} - {group[predicate]}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            merged = tuple(sorted({predicate for each in error.args[1] for predicate in each}))
            group.update(dict.fromkeys(merged, merged))
