"""Turns what is uncertain about relations into plain propositional rules, for the one calculus to weigh.

Each uncertain tuple becomes a name such as `fever(ann)`. A rule becomes one rule for each of its
conclusions, with its instances joined by `or`, so that it counts once, through the best of them.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from kbshell.engine.relations.bindings import Bindings
from kbshell.engine.relations.database import Database
from kbshell.engine.relations.instances import Instance, Instantiator, either
from kbshell.engine.relations.limits import LimitError
from kbshell.engine.relations.literals import Predicate
from kbshell.engine.relations.program import located
from kbshell.engine.relations.translation import HIDDEN, aggregates_in, terms_of
from kbshell.engine.relations.uncertainty import concluded, is_plain, relations_in
from kbshell.errors import LanguageError
from kbshell.language import format_condition, format_term
from kbshell.language.tokens import Mistake
from kbshell.language.validation import validate
from kbshell.model import (
    FALSE,
    TRUE,
    And,
    Ask,
    Assignment,
    Comparison,
    Compound,
    Conclusion,
    Condition,
    Consequent,
    Constraint,
    Directive,
    Goal,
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
    Theory,
)
from kbshell.model.terms import has_variables

S = TypeVar("S", Ask, Prior)
UNDEFINED = Compound("/", (0, 0))


@dataclass(frozen=True, slots=True)
class GroundRule(Rule):
    """`origin` is the rule as it was written, and None for one that only says what a tuple is by default."""

    origin: Rule | None = field(default=None, compare=False)
    instances: tuple[Instance, ...] = field(default=(), compare=False)


class Grounding:
    """`theory` is the propositional theory, and `atoms` the tuple that each new name stands for.

    The tuples `answered` are in the database only so that rules find them. Each instance of a `query`
    becomes a defined name, listed in `solutions` with its bindings.
    """

    def __init__(
        self,
        written: Theory,
        database: Database,
        answered: Collection[Relation] = (),
        query: Condition | None = None,
    ) -> None:
        self._written = written
        self._database = database
        self._answered = answered
        self._uncertainty = database.program.uncertainty
        self._instantiator = Instantiator(database, written.vocabulary)
        self.atoms = self._instantiator.atoms
        statements = [new for old in written.without_facts for new in self._ground(old)]
        goals = list(self._goals())
        self.solutions = Bindings(size=0)
        if query is not None:
            statements += self._solve(query)
        for atom in answered:
            self._instantiator.name(atom)
        while waiting := self._instantiator.take_waiting():
            for atoms in waiting:
                statements += self._define(atoms)
        self.theory = _completed(Theory((*statements, *goals)), written)

    def _ground(self, statement: Statement) -> Iterator[Statement]:
        """What stands for a statement. Those about uncertain tuples wait until the tuples are known."""
        match statement:
            case Ask(arguments=tuple()) | Prior(Relation()) | TableRelation() | Directive() | Test():
                return
            case Rule(premise, conclusions, notes=notes) if not notes.disabled:
                named = tuple(each for each in conclusions if not concluded(each).arity)
                if _speaks_of_relations(premise or TRUE, *named):
                    for conclusion in named:
                        yield from self._conclude(statement, conclusion)
                elif named:
                    yield statement if named == conclusions else replace(statement, conclusions=named)
            case Constraint(condition, message) if _speaks_of_relations(condition):
                ground = either(self._instances(statement, condition, Bindings())[0])
                yield replace(
                    statement, condition=ground, message=message or f"never {format_condition(condition)}"
                )
            case Let(_, expression) if aggregates_in(expression):
                found = self._instances(statement, TRUE, Bindings(), expression)[0]
                yield replace(statement, expression=found[0].result if found else UNDEFINED)
            case _:
                yield statement

    def _instances(
        self, statement: Statement, condition: Condition, table: Bindings, result: Term = 0
    ) -> list[list[Instance]]:
        try:
            return self._instantiator.instances(condition, table, result)
        except Mistake as mistake:
            raise LanguageError([located(mistake, statement)]) from None
        except LimitError as error:
            error.rule = error.rule or statement
            raise

    def _conclude(self, rule: Rule, conclusion: Consequent) -> Iterator[Rule]:
        """The rules for a conclusion about a name: one, or one for each value that it assigns."""
        premise = rule.premise or TRUE
        if isinstance(conclusion, Conclusion):
            yield _instantiated(rule, conclusion, conclusion, self._instances(rule, premise, Bindings())[0])
            return
        by_result = defaultdict(list)
        for instance in self._instances(rule, premise, Bindings(), conclusion.expression)[0]:
            by_result[instance.result].append(instance)
        for result, instances in (by_result or {UNDEFINED: []}).items():
            ground = _instantiated(rule, conclusion, replace(conclusion, expression=result), instances)
            yield ground if rule.premise else replace(ground, premise=None)

    def _goals(self) -> Iterator[Goal]:
        """Names every tuple that rules could conclude. The final ones are goals, unless some are declared."""
        uncertainty, declared = self._uncertainty, bool(self._written.all(Goal))
        if not declared:
            yield from (
                Goal(name) for name in self._written.goals if uncertainty.is_final(Predicate(name, 0))
            )
        for predicate in self._database.program.clauses:
            if predicate in uncertainty.predicates and self._database.can_call(predicate):
                names = [self._instantiator.name(atom) for atom in self._database.tuples(predicate)]
                yield from map(Goal, names if not declared and uncertainty.is_final(predicate) else ())

    def _solve(self, query: Condition) -> Iterator[Rule]:
        self.solutions = self._database.query(query)
        for row, instances in enumerate(self._instantiator.instances(query, self.solutions)):
            yield Rule(either(instances), (Conclusion(Proposition(f"{HIDDEN}{row}")),))

    def _define(self, atoms: Sequence[Relation]) -> Iterator[Statement]:
        """The rules, questions and priors of some tuples of one relation."""
        predicate, names = Predicate.of(atoms[0]), list(map(self._instantiator.name, atoms))
        asked = self._declared(
            atoms, {each: Relation(each.name, each.arguments or ()) for each in self._written.all(Ask)}
        )
        priors = self._declared(atoms, {each: each.target for each in self._written.all(Prior)})
        rules: list[list[Rule]] = [[] for _ in atoms]
        for rule in self._written.rules:
            for conclusion in rule.conclusions:
                if concluded(conclusion) == predicate and isinstance(conclusion, Conclusion):
                    rows, table = self._instantiator.match(conclusion.target, atoms)
                    for row, instances in zip(rows, self._instances(rule, rule.premise or TRUE, table)):
                        ground = replace(conclusion, target=Proposition(names[row]))
                        rules[row].append(_instantiated(rule, conclusion, ground, instances))
        for row, (atom, name, own) in enumerate(zip(atoms, names, rules)):
            target = Proposition(name)
            if atom not in self._answered and self._database.is_stated(atom):
                own.append(GroundRule(TRUE, (Conclusion(target),)))
            if row in asked:
                ask, values = asked[row]
                yield Ask(name, question=ask.question and _filled(ask.question, values), source=ask.source)
            elif predicate in self._uncertainty.weighted and all(
                is_plain(each.conclusions[0]) for each in own
            ):
                own.append(GroundRule(FALSE, (Conclusion(target, 0.5),)))  # so it keeps its prior
            elif not own:
                own.append(GroundRule(FALSE, (Conclusion(target),)))
            if row in priors:
                yield replace(priors[row][0], target=target)
            yield from own

    def _declared(
        self, atoms: Sequence[Relation], patterns: Mapping[S, Relation | Proposition]
    ) -> dict[int, tuple[S, dict[str, Term]]]:
        """For each tuple, the most specific declaration that fits it, and the values of its variables."""
        found, decode = {}, self._database.terms.decode
        fitting = [pair for pair in patterns.items() if Predicate.of(pair[1]) == Predicate.of(atoms[0])]
        for statement, pattern in sorted(
            fitting, key=lambda pair: -sum(map(has_variables, terms_of(pair[1])))
        ):
            rows, table = self._instantiator.match(pattern, atoms)
            for at, row in enumerate(rows):
                found[row] = statement, {name: decode(column[at]) for name, column in table.columns.items()}
        return found


def _speaks_of_relations(condition: Condition, *conclusions: Consequent) -> bool:
    results = [each.expression for each in conclusions if isinstance(each, Assignment)]
    return any(relations_in(condition)) or any(has_variables(each) or aggregates_in(each) for each in results)


def _instantiated(rule: Rule, written: Consequent, conclusion: Consequent, instances: list[Instance]) -> Rule:
    return GroundRule(
        either(instances),
        (conclusion,),
        rule.label,
        rule.notes,
        source=rule.source,
        origin=replace(rule, conclusions=(written,)),
        instances=tuple(instances),
    )


def _filled(question: str, values: Mapping[str, Term]) -> str:
    """A question with values for the variables that it mentions, bare or in braces."""

    def spelt(word: re.Match[str]) -> str:
        value = values.get(word[1] or word[2], word[0])
        return value if isinstance(value, str) else format_term(value)

    return re.sub(r"\{(\w+)\}|(\w+)", spelt, question)


def _completed(ground: Theory, written: Theory) -> Theory:
    """The ground theory with every name of the written one, once it is found to have no forbidden cycle."""
    lost = [symbol for name, symbol in written.vocabulary.items() if name not in ground.vocabulary]
    ground = ground.extended(map(_mention, lost)) if lost else ground
    for mistake in validate(ground) if ground.dependencies.cycles else ():
        if mistake.code == "cycle":
            raise LanguageError([mistake])
    return ground


def _mention(symbol: Symbol) -> Constraint:
    """Keeps a name that only rules without instances test, so that it can still be answered."""
    tests: list[Condition] = [Proposition(symbol.name, value) for value in symbol.outcomes or ["unknown"]]
    return Constraint(And((FALSE, *([Comparison(symbol.name, ">", 0)] if symbol.kind.numeric else tests))))
