"""A theory's clauses, with the ways in which each predicate can be called."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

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
)
from kbshell.engine.relations.planning import Ordering, order
from kbshell.engine.relations.store import Positions, Store
from kbshell.engine.relations.strata import Strata
from kbshell.engine.relations.terms import Terms
from kbshell.engine.relations.translation import Conjunction, Translator, alternatives, visible
from kbshell.engine.relations.uncertainty import Uncertainty
from kbshell.errors import Diagnostic, LanguageError
from kbshell.language.tokens import Mistake
from kbshell.model import Conclusion, Directive, Not, Proposition, Relation, Rule, Statement, Theory

Head = Relation | Proposition


class Program:
    """`stated` holds each predicate's facts. Raises LanguageError if the rules have no meaning."""

    def __init__(self, theory: Theory, terms: Terms, stated: dict[Predicate, Store]) -> None:
        self.terms = terms
        self.stated = stated
        self.translator = Translator(terms, self._read, self.is_builtin)
        self.uncertainty = Uncertainty(theory)
        self.listed: set[Predicate] = set()  # the uncertain relations that give some variable its values
        self._accepted: dict[tuple[Predicate, Positions], None] = {}
        self._refused: set[tuple[Predicate, Positions]] = set()
        self._listable: set[Predicate] = set()
        self._endless: set[Predicate] = set()
        self._mistakes: list[Diagnostic] = []
        self.clauses: dict[Predicate, list[Clause]] = {}
        self._translate(theory)
        self.strata = Strata(self.clauses)
        if mistakes := self._mistakes or list(self.strata.mistakes()):
            raise LanguageError(list(dict.fromkeys(mistakes)))
        self._find_endless()
        for group in self.strata.groups:  # from the bottom up, which keeps `accepts` from nesting deeply
            self._listable.update([each for each in group if self.accepts(each, ())])

    def facts_of(self, predicate: Predicate) -> Store:
        if predicate not in self.stated:
            self.stated[predicate] = Store(predicate.arity, self.terms.entries)
        return self.stated[predicate]

    def is_builtin(self, predicate: Predicate) -> bool:
        return predicate in BUILTINS and predicate not in self.clauses and predicate not in self.stated

    def is_endless(self, predicate: Predicate) -> bool:
        return predicate in self._endless

    def accepts(self, predicate: Predicate, mode: Positions) -> bool:
        """Whether values for these arguments lead to values for all, given that they do in a recursion."""
        if predicate not in self.clauses:
            return not self.is_builtin(predicate) or BUILTINS[predicate].accepts(mode)
        call = predicate, mode
        if predicate in self._listable:
            return True
        if call not in self._accepted and call not in self._refused:
            earlier = len(self._accepted)
            self._accepted[call] = None
            if any(self.is_unsafe(clause, mode) for clause in self.clauses[predicate]):
                self._accepted = dict.fromkeys(list(self._accepted)[:earlier])
                self._refused.add(call)
        return call in self._accepted

    def ordering(self, clause: Clause, mode: Positions) -> Ordering:
        return order(clause.body, variables(clause.arguments[at] for at in mode), self)

    def is_unsafe(self, clause: Clause, mode: Positions) -> bool:
        ordering = self.ordering(clause, mode)
        return bool(ordering.stuck) or not ordering.bound.issuperset(variables(clause.arguments))

    def finding(self, conditions: Conjunction, given: Iterable[str]) -> Conjunction:
        """The conditions that find the instances of a conjunction, when some variables have values.

        An uncertain relation is among them only for a variable that nothing crisp gives a value.
        """
        crisp = tuple(each for each in conditions if not self.uncertainty.is_open(each))
        chosen, bound = set(crisp), set(given)
        for each in conditions:
            if isinstance(each, Relation) and each not in chosen:
                bound = order(self.translator.body(crisp, [*bound, *visible(conditions)]), bound, self).bound
                if not bound.issuperset(visible([each])):
                    chosen.add(each)
                    bound.update(visible([each]))
                    self.listed.add(Predicate.of(each))
        return tuple(each for each in conditions if each in chosen)

    def _translate(self, theory: Theory) -> None:
        uncertain = self.uncertainty.predicates
        rules = [
            (rule, each.target)
            for rule in theory.rules
            for each in rule.conclusions
            if isinstance(each, Conclusion)
            and (
                isinstance(each.target, Relation)
                or (rule.premise and Predicate.of(each.target) not in uncertain)
            )
        ]
        for predicate in self.uncertainty.askable:
            self.facts_of(predicate)
        for predicate in dict.fromkeys(Predicate.of(head) for _, head in rules):
            arguments = tuple(self.translator.fresh() for _ in range(predicate.arity))
            self.clauses[predicate] = [Clause(arguments, (Lookup(self.facts_of(predicate), arguments),))]
        # The crisp ones come first, since `finding` asks how they can be called.
        for rule, head in sorted(rules, key=lambda each: Predicate.of(each[1]) in uncertain):
            with self._noting(rule):
                self.clauses[Predicate.of(head)] += self._clauses(rule, head)
        for directive in theory.all(Directive):
            with self._noting(directive):
                check_directive(directive.term)

    @contextmanager
    def _noting(self, statement: Statement) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            self._mistakes.append(located(mistake, statement))

    def _clauses(self, rule: Rule, written: Head) -> Iterator[Clause]:
        if rule.premise is None:
            raise Mistake("`otherwise` cannot conclude a relation.", written.name, "Use `if not …`.")
        head = self.translator.named(written)
        assert isinstance(head, Head)
        weighs = Predicate.of(head) in self.uncertainty.weighted
        for conditions in alternatives(self.translator.named(rule.premise)):
            opening: list[Literal] = []
            arguments = tuple(self.translator.flatten(each, opening) for each in arguments_of(head))
            scope = [*variables_in(*arguments_of(head)), *visible(conditions)]
            finders = self.finding(conditions, ())
            body = self.translator.body(finders, scope)
            # A rule such as `always flu(P) (0.3)` weighs the tuples that others find, and finds none itself.
            if not (weighs and variables(arguments) and all(isinstance(each, Not) for each in finders)):
                yield Clause(arguments, (*opening, *body), rule, head, conditions)

    def _read(self, predicate: Predicate, arguments: Arguments) -> Literal:
        if predicate in self.clauses or self.is_builtin(predicate):
            return Call(predicate, arguments)
        if predicate not in self.stated:
            check_goal(predicate)
        return Lookup(self.facts_of(predicate), arguments)

    def _find_endless(self) -> None:
        creative: set[Predicate] = set()  # those that may give a number or structure that no fact holds
        for group in self.strata.groups:
            bodies = [clause.body for predicate in group for clause in self.clauses[predicate]]
            making = [body for body in bodies if any(self._creates(each, creative) for each in body)]
            creative.update(group if making else ())
            called = {each.predicate for body in making for each in body if isinstance(each, Call)}
            if called.intersection(group) or any(self._endless & self.strata.needs[each] for each in group):
                self._endless.update(group)

    def _creates(self, literal: Literal, creative: set[Predicate]) -> bool:
        if isinstance(literal, Call):
            predicate = literal.predicate
            return predicate in creative or (self.is_builtin(predicate) and predicate.arity > 1)
        return isinstance(literal, Structure) or (isinstance(literal, Arithmetic) and literal.operator == "=")


def located(mistake: Mistake, statement: Statement) -> Diagnostic:
    words = [] if mistake.at is None else [mistake.at]
    return statement.diagnose("unsupported", str(mistake), *words, hint=mistake.hint)
