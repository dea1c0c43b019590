"""A theory's clauses, with the ways in which each predicate can be called."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from kbshell.engine.relations.builtins import BUILTINS
from kbshell.engine.relations.definitions import Definition, definitions, items_of
from kbshell.engine.relations.equations import as_argument, as_expression, with_equations
from kbshell.engine.relations.impure import check_directive, check_goal
from kbshell.engine.relations.literals import (
    Absence,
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
from kbshell.engine.relations.store import FactStore, Positions
from kbshell.engine.relations.strata import Strata
from kbshell.engine.relations.terms import Terms
from kbshell.engine.relations.translation import (
    HIDDEN,
    IDENTITIES,
    Conjunction,
    Translator,
    alternatives,
    map_aggregates,
    own_variables,
    terms_of,
    variable_operands,
    visible,
)
from kbshell.engine.relations.uncertainty import Uncertainty, is_plain
from kbshell.errors import Diagnostic, LanguageError
from kbshell.language.tokens import Mistake
from kbshell.model import (
    And,
    Assignment,
    AtLeast,
    Attribute,
    Comparison,
    Conclusion,
    Condition,
    Directive,
    Not,
    Or,
    Relation,
    Statement,
    TableRelation,
    Term,
    Theory,
    Unknown,
    Variable,
    atoms,
    conjuncts,
)
from kbshell.model.terms import subterms


class AnswerSource(NamedTuple):
    """A hidden relation from the values of some variables to the value, or the items, of an expression."""

    variables: tuple[str, ...]
    expression: Term


class Program:
    """`stated` holds each predicate's facts. Raises LanguageError if the rules have no meaning."""

    def __init__(self, theory: Theory, terms: Terms, stated: dict[Predicate, FactStore]) -> None:
        self.theory = theory
        self.terms = terms
        self.stated = stated
        whole = {each.name for each in theory.all(TableRelation) if not each.columns}
        self.translator = Translator(terms, self._read, self.is_builtin, stated, whole)
        self.uncertainty = Uncertainty(theory)
        self.definitions: dict[Predicate, list[Definition]] = {}
        self.of_statement: dict[int, list[Definition]] = {}
        self.sources: dict[Predicate, AnswerSource] = {}
        self.listed: set[Predicate] = set()  # the uncertain relations that give some variable its values
        self.clauses: dict[Predicate, list[Clause]] = {}
        self._accepted: dict[tuple[Predicate, Positions], None] = {}
        self._refused: set[tuple[Predicate, Positions]] = set()
        self._listable: set[Predicate] = set()
        self._endless: set[Predicate] = set()
        self._mistakes: list[Diagnostic] = []
        self.ways: dict[Hashable, list[Any]] = {}
        self._prepared: dict[Condition, Condition] = {}
        self._define(theory)
        self._translate(theory)
        self.strata = Strata(self.clauses)
        if mistakes := self._mistakes or list(self.strata.mistakes()):
            raise LanguageError(list(dict.fromkeys(mistakes)))
        self._find_endless()
        self._growing = self._resting_on_sources()
        for group in self.strata.groups:  # from the bottom up, which keeps `accepts` from nesting deeply
            self._listable.update([each for each in group if self.accepts(each, ())])

    def facts_of(self, predicate: Predicate) -> FactStore:
        if predicate not in self.stated:
            self.stated[predicate] = FactStore(predicate.arity, self.terms.entries)
        return self.stated[predicate]

    def is_builtin(self, predicate: Predicate) -> bool:
        return predicate in BUILTINS and predicate not in self.clauses and predicate not in self.stated

    def is_endless(self, predicate: Predicate) -> bool:
        return predicate in self._endless

    def needs_guards(self, literal: Literal) -> bool:
        if not isinstance(literal, Call):
            return self.terms.prolog and isinstance(literal, (Arithmetic, Absence))
        predicate = literal.predicate
        return self.is_endless(predicate) or (self.terms.prolog and predicate not in self._listable)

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

    def prepared(self, condition: Condition) -> Condition:
        """A condition with each `_` named, and with an equation for each value that is an argument."""
        if condition not in self._prepared:
            self._prepared[condition] = with_equations(self.translator.named(condition))
        return self._prepared[condition]

    def counted(self, definition: Definition) -> tuple[str, ...]:
        """The variables for each of whose values `+=` adds its amount.

        A `_` only asks whether there is any, unless it tells apart the rows that the amount is read from.
        """
        if not isinstance(definition.conclusion, Assignment) or definition.conclusion.operator != "+=":
            return ()
        amounts = set(variable_operands(definition.result))
        rows = (each for each in atoms(definition.premise) if isinstance(each, Relation))
        keys = variables_in(
            *(part for each in rows if amounts & {*each.arguments} for part in each.arguments)
        )
        return tuple(name for name in own_variables(definition.premise) if HIDDEN not in name or name in keys)

    def is_list(self, condition: Condition) -> bool:
        """Whether a condition is a relation whose only tuples are the answers to a list question."""
        return isinstance(condition, Relation) and Predicate.of(condition) in self._lists

    def is_source(self, condition: Condition) -> bool:
        return isinstance(condition, Relation) and Predicate.of(condition) in self.sources

    def rests_on_source(self, predicate: Predicate) -> bool:
        return predicate in self._growing or predicate in self.sources

    def finding(
        self, conditions: Conjunction, given: Iterable[str], result: Term | None = None
    ) -> Conjunction:
        """The conditions that find the instances of a conjunction, when some variables have values.

        What is uncertain is among them only for a variable that nothing crisp gives a value.
        """
        sources = tuple(filter(self.is_source, conditions))
        crisp = tuple(each for each in conditions if not (each in sources or self.uncertainty.is_open(each)))
        if len(crisp) == len(conditions) and result is None:
            return crisp
        scope, bound, chosen = [*given, *visible(conditions)], set(given), list[Condition]()
        body = self.translator.body(crisp, scope)
        while True:
            bound = order(body, bound, self).bound
            offers = (*self._values_offered(conditions, scope, bound), *self._listers(conditions, result))
            finder = next((each for each in offers if not bound.issuperset(visible([each]))), None)
            if finder is None:
                return *crisp, *chosen, *sources
            chosen.append(finder)
            bound.update(visible([finder]))
            self.listed.add(Predicate.of(finder))

    def _values_offered(
        self, conditions: Conjunction, scope: list[str], bound: set[str]
    ) -> Iterator[Relation]:
        """A source for each variable that only an equation with an uncertain expression can give a value."""
        for each in conditions:
            if isinstance(each, Comparison) and each.operator == "=":
                for lone, expression in ((each.left, each.right), (each.right, each.left)):
                    key = tuple(name for name in variables_in(expression) if name in scope)
                    wanted = isinstance(lone, Variable) and lone.name not in bound and bound.issuperset(key)
                    if wanted and self.uncertainty.is_open_term(expression):
                        source = Relation(
                            f"{HIDDEN}value of {expression} for {key}", (*map(Variable, key), lone)
                        )
                        self.sources[Predicate.of(source)] = AnswerSource(key, expression)
                        yield source

    def _listers(self, conditions: Conjunction, result: Term | None) -> list[Relation]:
        """The uncertain relations and attributes that could list values, the most complete first."""
        relations = [
            each
            for each in conditions
            if isinstance(each, Relation)
            and each.name not in IDENTITIES
            and not self.is_source(each)
            and self.uncertainty.is_open(each)
        ]
        terms = [term for each in conditions if not isinstance(each, Not) for term in terms_of(each)]
        outside = (map_aggregates(term, lambda _: 0) for term in (*terms, 0 if result is None else result))
        attributes = [part for term in outside for part in subterms(term) if isinstance(part, Attribute)]
        relations.sort(key=lambda each: (not self.is_list(each), Predicate.of(each) not in self.definitions))
        unknowns = [Relation(each.name, each.arguments) for each in conditions if isinstance(each, Unknown)]
        domains = (*(Relation(each.functor, each.arguments) for each in attributes), *unknowns)
        return [*relations, *(each for each in domains if Predicate.of(each) in self.definitions)]

    def _define(self, theory: Theory) -> None:
        for written in definitions(theory):
            each = self._prepare(written)
            self.definitions.setdefault(each.predicate, []).append(each)
            self.of_statement.setdefault(each.statement.id, []).append(each)
            if each.is_list:
                key = tuple(f"Key{at}" for at in range(each.predicate.arity - 1))
                items = Predicate(items_of(each.head.name), each.predicate.arity)
                self.sources[items] = AnswerSource(key, Attribute(each.head.name, tuple(map(Variable, key))))
        self._lists = {
            each
            for each in self.uncertainty.lists
            if len(self.definitions[each]) == 1 and each not in self.stated
        }

    def _prepare(self, definition: Definition) -> Definition:
        """The values that a head or a result takes as arguments become equations of the premise."""
        head, result, equations = definition.head, definition.result, list[Condition]()
        if isinstance(head, Relation):
            arguments = (as_argument(self.translator.named_term(each), equations) for each in head.arguments)
            head = Relation(head.name, tuple(arguments))
        if result is not None:
            settle = as_argument if isinstance(definition.conclusion, Conclusion) else as_expression
            result = settle(self.translator.named_term(result), equations)
        premise = with_equations(self.translator.named(definition.premise))
        premise = And((*conjuncts(premise), *equations)) if equations else premise
        if (
            isinstance(definition.conclusion, Assignment)
            and definition.conclusion.operator == "+="
            and result is not None
        ):
            premise = self.translator.with_repeats(premise, result)
        return definition._replace(head=head, premise=premise, result=result)

    def _translate(self, theory: Theory) -> None:
        uncertain = self.uncertainty.predicates
        horn = [
            each
            for predicate, own in self.definitions.items()
            for each in own
            if predicate.arity or (predicate not in uncertain and not each.is_otherwise)
        ]
        for predicate in self.uncertainty.askable:
            self.facts_of(predicate)
        for predicate in dict.fromkeys(each.predicate for each in horn):
            arguments = tuple(self.translator.fresh() for _ in range(predicate.arity))
            self.clauses[predicate] = [Clause(arguments, (Lookup(self.facts_of(predicate), arguments),))]
        # The crisp ones come first, since `finding` asks how they can be called.
        for each in sorted(horn, key=lambda each: each.predicate in uncertain):
            with self._noting(each.statement):
                self.clauses[each.predicate] += self._clauses(each)
        for directive in theory.all(Directive):
            with self._noting(directive):
                check_directive(directive.term)

    def _resting_on_sources(self) -> set[Predicate]:
        found = set(self.sources)
        for group in self.strata.groups if found else ():
            finders = (finder for each in group for clause in self.clauses[each] for finder in clause.finders)
            if any(isinstance(each, Relation) and Predicate.of(each) in found for each in finders):
                found.update(group)
        return found

    @contextmanager
    def _noting(self, statement: Statement) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            self._mistakes.append(located(mistake, statement))

    def _clauses(self, definition: Definition) -> Iterator[Clause]:
        head, takes_value = definition.head, definition.result is not None
        if definition.is_otherwise and not takes_value and is_plain(definition.conclusion):
            raise Mistake("`otherwise` cannot conclude a relation.", head.name, "Use `if not …`.")
        applies_to_any = takes_value or definition.predicate in self.uncertainty.weighted
        own = variables_in(*arguments_of(head))
        for conditions in self.alternatives(definition.premise, ()):
            opening: list[Literal] = []
            arguments = tuple(self.translator.flatten(each, opening) for each in arguments_of(head))
            finders = self.finding(conditions, (), definition.result)
            body = self.translator.body(finders, [*own, *visible(conditions)])
            # A rule such as `always flu(P) (0.3)` speaks of the tuples that others find, and finds none.
            if not (applies_to_any and own and all(isinstance(each, Not) for each in finders)):
                yield Clause(arguments, (*opening, *body), definition.statement, head, conditions, finders)

    def alternatives(self, condition: Condition, given: Iterable[str]) -> list[Conjunction]:
        """The ways of a condition. An `or` of uncertain tests that find no values is left to the calculus."""
        bound = {*given, *visible(list(filter(self.is_list, conjuncts(condition))))}

        def is_test(part: Or | AtLeast) -> bool:
            finds = not bound.issuperset(variables_in(*terms_of(part)))
            return not finds and all(map(self.uncertainty.is_open, part.operands))

        return alternatives(condition, is_test)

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
