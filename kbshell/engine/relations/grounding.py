"""Turns what is uncertain about relations into plain propositional rules, for the one calculus to weigh.

Each uncertain tuple becomes a name such as `fever(ann)`, and so does each attribute of an entity. A rule
becomes one rule for each of its conclusions, with its instances joined by `or`, so that it counts once,
through the best of them. Amounts are the exception: `+=` and aggregates get a rule for each instance.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from itertools import chain
from typing import TypeVar

from kbshell.engine.relations.amounts import Aggregation, amount_of, by_amount, signs_of
from kbshell.engine.relations.bindings import Bindings
from kbshell.engine.relations.database import Database
from kbshell.engine.relations.definitions import Definition
from kbshell.engine.relations.ground_theory import GroundLet, GroundRule, completed, declaration, ground_rule
from kbshell.engine.relations.instances import (
    UNDEFINED,
    Instance,
    Instantiator,
    Values,
    as_quantity,
    either,
    has_fixed_values,
)
from kbshell.engine.relations.limits import blamed
from kbshell.engine.relations.literals import Head, Predicate, variables_in
from kbshell.engine.relations.program import located
from kbshell.engine.relations.ramps import merged_ramps
from kbshell.engine.relations.safety import UnboundError
from kbshell.engine.relations.texts import instantiated
from kbshell.engine.relations.translation import HIDDEN, substitute_in, terms_of, variable_operands
from kbshell.engine.relations.uncertainty import is_plain
from kbshell.errors import LanguageError
from kbshell.language import format_condition, format_term
from kbshell.language.lowering import Advice, guard_of
from kbshell.language.tokens import Mistake
from kbshell.language.typecheck import undeclared
from kbshell.model import (
    FALSE,
    TRUE,
    Ask,
    Assignment,
    Attribute,
    Auxiliary,
    Conclusion,
    Condition,
    Consequent,
    Constraint,
    Define,
    Directive,
    Goal,
    Kind,
    Label,
    Let,
    Prior,
    Proposition,
    Relation,
    Rule,
    Statement,
    Symbol,
    TableRelation,
    Term,
    Test,
    Unknown,
    Value,
    Variable,
    atoms,
)
from kbshell.model.templates import placeholders
from kbshell.model.terms import has_variables, is_relational

S = TypeVar("S", Ask, Prior, Goal)


class Grounding:
    """`theory` is the propositional theory, and `atoms` the tuple that each new name stands for.

    `given` has what the database's sources hold, and `probes` the expression that each of them waits for.
    The tuples `answered` are in the database only so that rules find them. Each instance of a `query`
    becomes a defined name, listed in `solutions` with its bindings, and one more name stands for those
    that are yet to come.

    `guards` names what must hold for an entity's question to be asked, `advice` lists the instances of each
    piece of advice, and `bindings` has the values of the variables in the texts of both.
    """

    def __init__(
        self,
        database: Database,
        given: Mapping[Relation, Sequence[Value]],
        answered: Collection[Relation] = (),
        query: Condition | None = None,
    ) -> None:
        self.database = database
        self._program = program = database.program
        self._written = written = program.theory
        self._answered = answered
        self._instantiator = instantiator = Instantiator(database, written.vocabulary, given)
        self.atoms, self.probes = instantiator.atoms, instantiator.probes
        self._ranks: dict[object, int] = {
            item: rank for rank, item in enumerate(dict.fromkeys(chain(*given.values())))
        }
        self.guards: dict[str, str] = {}
        self.bindings: dict[str, Values] = {}
        self.advice: dict[str, list[str]] = {}
        self.stand_ins: dict[str, str] = {}
        goals = list(self._goals())
        self._advise(database.advice)
        statements = [new for old in written.without_facts for new in self._ground(old)]
        self.solutions = Bindings(size=0)
        if query is not None:
            statements += self._solve(query)
        for atom in answered:
            instantiator.name(atom)
        while waiting := instantiator.take_waiting():
            statements += (each for tuples in waiting for each in self._define(tuples))
        if instantiator.aggregates:
            statements += Aggregation(
                statements, instantiator.aggregates, written, database.guards | self.guards
            ).statements()
        self.theory = completed([*statements, *goals], program)

    def _ground(self, statement: Statement) -> Iterator[Statement]:
        """What stands for a statement. Those about tuples and attributes wait until these are known."""
        match statement:
            case Prior(Relation()) | TableRelation() | Directive() | Test():
                return
            case Ask() | Goal() | Define() | Let() if statement.arguments:
                return
            case Label(name) if name not in self._written.vocabulary:
                return
            case Rule() | Let():
                yield from self._conclude_names(statement)
            case Constraint(condition, message) if _speaks_of_relations(condition):
                message = message or f"never {format_condition(condition)}"
                yield replace(statement, condition=self._whether(statement, condition), message=message)
            case _:
                yield statement

    def _conclude_names(self, statement: Rule | Let) -> Iterator[Statement]:
        definitions = self._program.of_statement.get(statement.id, [])
        named = [each for each in definitions if not each.predicate.arity]
        if any(_speaks_of_relations(each.premise, each.result) for each in named):
            for each in named:
                yield from self._rules(each, each.head.name, self._instances(each, Bindings())[0])
        elif len(named) == len(definitions):
            yield statement
        elif named and isinstance(statement, Rule):
            yield statement.edited(conclusions=tuple(filter(None, (each.conclusion for each in named))))

    def _whether(self, statement: Statement, condition: Condition) -> Condition:
        with _located(statement):
            return either(self._instantiator.instances(self._program.prepared(condition), Bindings())[0])

    def _instances(self, definition: Definition, table: Bindings) -> list[list[Instance]]:
        result, wanted = definition.result, self._program.counted(definition)
        if isinstance(definition.conclusion, Conclusion) and result is not None:
            wanted, result = tuple(variables_in(result)), None
        with _located(definition.statement):
            return self._instantiator.instances(definition.premise, table, result, wanted)

    def _rules(self, definition: Definition, name: str, instances: list[Instance]) -> Iterator[Statement]:
        """What a definition says about one name: a rule, or one for each value or amount that it gives."""
        statement, conclusion = definition.statement, definition.conclusion
        if isinstance(statement, Ask):  # the tuple of a list
            yield ground_rule(definition, Conclusion(Proposition(name)), instances)
            return
        if isinstance(conclusion, Conclusion):
            symbol = self._written.vocabulary.attributes.get(definition.predicate)
            for value, same in _by_value(definition, instances).items():
                if value is not None and symbol and symbol.domain and value not in symbol.values:
                    raise LanguageError([undeclared(symbol, value).within(statement)])
                target = conclusion.target if definition.predicate.arity == 0 else Proposition(name, value)
                yield self._ground_rule(definition, replace(conclusion, target=target), same)
            return
        self._check_numbers(definition, instances)
        if isinstance(statement, Let) and [each.premise for each in instances] == [TRUE]:
            yield GroundLet(
                name,
                amount_of(instances[0]),
                source=statement.source,
                definition=definition,
                instances=tuple(instances),
            )
            return
        operator = conclusion.operator if conclusion else "="
        nothing: tuple[Term, list[Instance]] = 0 if operator == "+=" else UNDEFINED, []
        signs = signs_of(definition.result, operator, self._written)
        for amount, same in list(by_amount(instances, self._program.counted(definition), signs)) or [nothing]:
            yield self._ground_rule(definition, Assignment(name, amount, operator), same)

    def _ground_rule(self, definition: Definition, conclusion: Consequent, instances: list[Instance]) -> Rule:
        rule, aggregates = ground_rule(definition, conclusion, instances), self._instantiator.aggregates
        name = f"{HIDDEN}degree {len(aggregates)}"
        if not (merged := merged_ramps(name, instances)):
            return rule
        premise, aggregates[name] = merged
        return replace(rule, premise=premise)

    def _check_numbers(self, definition: Definition, instances: list[Instance]) -> None:
        for instance in (each for each in instances if each.result is None and not each.partial):
            for variable in variable_operands(definition.result):
                if as_quantity(value := instance.values.get(variable.name, 0)) is None:
                    name = variable.name
                    message = f"This computes a number, but `{name}` can be `{format_term(value)}`."
                    hint = f"To conclude a value, use a relation, as in `then colour({name})`."
                    raise LanguageError([located(Mistake(message, name, hint), definition.statement)])

    def _goals(self) -> Iterator[Statement]:
        """Names every tuple that rules could conclude. The final ones are goals, unless some are declared."""
        uncertainty, declared = self._program.uncertainty, bool(self._written.all(Goal))
        if not declared:
            yield from (
                Goal(name) for name in self._written.goals if uncertainty.is_final(Predicate(name, 0))
            )
        for predicate in self._program.clauses:
            symbol = self._written.vocabulary.attributes.get(predicate) or Symbol(predicate.name)
            is_internal = predicate in uncertainty.lists or (symbol.auxiliary and symbol.kind.numeric)
            if predicate in uncertainty.predicates and not is_internal and self.database.can_call(predicate):
                atoms = sorted(self.database.tuples(predicate), key=lambda each: self._rank(each.arguments))
                names = list(map(self._instantiator.name, atoms))
                is_goal = not (declared or symbol.ask or symbol.auxiliary) and uncertainty.is_final(predicate)
                yield from map(Goal, names if is_goal else ())
                if is_goal or symbol.goal or symbol.auxiliary:
                    yield from self._stand_in(predicate, Auxiliary if symbol.auxiliary else Goal)

    def _stand_in(self, predicate: Predicate, role: type[Goal | Auxiliary]) -> Iterator[Statement]:
        """A name such as `qualifies(_)`, which stays undecided while a list may bring more tuples."""
        if (waiting := self._instantiator.awaiting_lists(predicate)) != FALSE:
            name = format_condition(Relation(predicate.name, (Variable("_"),) * predicate.arity))
            self.stand_ins[predicate.name] = name
            yield from (
                role(name),
                GroundRule(
                    waiting,
                    (Conclusion(Proposition(name)),),
                    instances=(Instance(waiting, (), {}, partial=True),),
                ),
            )

    def _rank(self, entities: Iterable[object]) -> list[int]:
        """Entities keep the order in which they were listed."""
        return [self._ranks.get(each, -1) for each in entities]

    def _solve(self, query: Condition) -> Iterator[Rule]:
        self.solutions = self.database.query(query)
        found = self._instantiator.instances(self._program.prepared(query), self.solutions)
        awaited = self._instantiator.instances(self._program.prepared(query), Bindings())[0]
        for row, instances in enumerate([*found, [each for each in awaited if each.partial]]):
            yield Rule(either(instances), (Conclusion(Proposition(f"{HIDDEN}{row}")),))

    def _define(self, atoms: Sequence[Relation]) -> Iterator[Statement]:
        """The rules and declarations of some tuples of one relation, or of one attribute of some entities."""
        predicate, names = Predicate.of(atoms[0]), list(map(self._instantiator.name, atoms))
        symbol = self._written.vocabulary.attributes.get(predicate) or Symbol(predicate.name)
        asked, goals = self._declared(atoms, Ask), self._declared(atoms, Goal)
        priors = self._declared(atoms, Prior)
        whens = self._instantiator.whens(atoms)
        for row, (atom, name, rules) in enumerate(zip(atoms, names, self._rules_for(atoms))):
            if row in asked:
                yield from self._ask(*asked[row], name, whens[row])
            elif symbol.auxiliary or symbol.kind.numeric or has_fixed_values(symbol):
                yield declaration(symbol, name)
            if row in goals:
                goal, self.bindings[name] = goals[row]
                description = self._filled(goal.description, self.bindings[name])
                yield replace(goal, name=name, arguments=(), domain=None, description=description)
            if row in priors:
                yield replace(priors[row][0], target=Proposition(name))
            yield from (
                Label(name, text, value) for value, text in symbol.labels.items() if value is not None
            )
            yield from rules
            if symbol.kind is Kind.YES_NO:
                yield from self._defaults(atom, name, rules, is_asked=row in asked)
            elif not rules and row not in asked:
                yield _never(name, symbol)

    def _rules_for(self, atoms: Sequence[Relation]) -> list[list[Statement]]:
        rules: list[list[Statement]] = [[] for _ in atoms]
        for definition in self._program.definitions.get(Predicate.of(atoms[0]), ()):
            if definition.is_list or not isinstance(definition.statement, Ask):
                rows, table = self._instantiator.match(definition.head, atoms)
                for row, instances in zip(rows, self._instances(definition, table)):
                    rules[row] += self._rules(definition, self._instantiator.name(atoms[row]), instances)
        return rules

    def _ask(self, ask: Ask, values: Values, name: str, when: Condition) -> Iterator[Statement]:
        self.bindings[name] = values
        question, help = (self._filled(each, values) for each in (ask.question, ask.help))
        yield replace(ask, name=name, arguments=None, question=question, help=help, when=None)
        if when != TRUE:
            guard = self.guards[name] = guard_of(name)
            target = Proposition(guard)
            yield Auxiliary(guard)
            yield ground_rule(Definition(ask, target, when), Conclusion(target), [Instance(when, (), values)])

    def _filled(self, text: str | None, values: Values) -> str | None:
        """A text about one entity. The attributes that it mentions get their names."""
        for each in placeholders(text or ""):
            if isinstance(term := substitute_in(each.term, values), Attribute) and not has_variables(term):
                self._instantiator.name(Relation(term.functor, term.arguments))
        return text and instantiated(text, values)

    def _advise(self, advice: Iterable[Advice]) -> None:
        for name, variables, rule in advice:
            for flat, atom in list(self.atoms.items()) if variables else ():
                if atom.name == name:
                    values = self.bindings[flat] = {
                        each.name: at for each, at in zip(variables, atom.arguments)
                    }
                    self.advice.setdefault(name, []).append(flat)
                    for text in rule.advice:
                        self._filled(text, values)

    def _defaults(self, atom: Relation, name: str, rules: list[Statement], is_asked: bool) -> list[Statement]:
        """The rules that say that a tuple is a fact, that it keeps its prior, or that nothing derives it."""
        target, found = Proposition(name), list[Statement]()
        if atom not in self._answered and self.database.is_stated(atom):
            found.append(GroundRule(TRUE, (Conclusion(target),)))
        if is_asked:
            return found
        conclusions = (each.conclusions[0] for each in rules if isinstance(each, Rule))
        if Predicate.of(atom) in self._program.uncertainty.weighted and all(map(is_plain, conclusions)):
            return [*found, GroundRule(FALSE, (Conclusion(target, 0.5),))]
        return found if rules or found else [GroundRule(FALSE, (Conclusion(target),))]

    def _declared(self, atoms: Sequence[Relation], kind: type[S]) -> dict[int, tuple[S, Values]]:
        """For each tuple, the most specific declaration that fits it, and the values of its variables."""
        found: dict[int, tuple[S, Values]] = {}
        patterns = ((each, _subject(each)) for each in self._written.all(kind))
        fitting = [pair for pair in patterns if Predicate.of(pair[1]) == Predicate.of(atoms[0])]
        for statement, pattern in sorted(
            fitting, key=lambda pair: -sum(map(has_variables, terms_of(pair[1])))
        ):
            rows, table = self._instantiator.match(pattern, atoms)
            found |= {row: (statement, values) for row, values in zip(rows, self.database.values(table))}
        return found


@contextmanager
def _located(statement: Statement) -> Iterator[None]:
    try:
        with blamed(statement):
            yield
    except Mistake as mistake:
        raise LanguageError([located(mistake, statement)]) from None
    except UnboundError as error:
        if error.variable is None:
            raise
        hint = "A variable takes its values from a relation that is not negated."
        message = f"Nothing gives `{error.variable}` a value here."
        raise LanguageError(
            [statement.diagnose("unsafe-variable", message, error.variable, hint=hint)]
        ) from None


def _speaks_of_relations(condition: Condition, result: Term | None = None) -> bool:
    terms = terms_of(condition) + ([] if result is None else [result])
    return (
        any(isinstance(each, Relation) for each in atoms(condition))
        or any(map(is_relational, terms))
        or any(isinstance(each, Unknown) and each.arguments for each in atoms(condition))
    )


def _subject(declaration: Ask | Prior | Goal) -> Head:
    if isinstance(declaration, Prior):
        return declaration.target
    return Relation(declaration.name, declaration.arguments or ())


def _by_value(definition: Definition, instances: list[Instance]) -> dict[Value | None, list[Instance]]:
    """The instances of a conclusion, by the value that they give an attribute, if they give one."""
    if definition.result is None:
        return {None: instances}
    found: dict[Value | None, list[Instance]] = defaultdict(list)
    if not isinstance(definition.result, Variable):
        return {definition.result: instances}  # type: ignore[dict-item]
    for instance in instances:
        if isinstance(value := instance.values.get(definition.result.name), (str, int, float, date)):
            found[value].append(instance)
    return found


def _never(name: str, symbol: Symbol) -> Rule:
    """The rule for an attribute to which no other gives a value."""
    if symbol.kind.numeric:
        return GroundRule(FALSE, (Assignment(name, 0, symbol.operator),))
    return GroundRule(FALSE, (Conclusion(Proposition(name, (*symbol.values, "none")[0])),))
