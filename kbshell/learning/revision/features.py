"""What new conditions can be made of: the base's inputs and conclusions, and the columns it does not know."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from kbshell.data.table import MISSING, Bools, Floats, Nominal, Numeric, Series, Table
from kbshell.engine import TIE, Evaluation
from kbshell.learning.core.inputs import arranged, inputs_of
from kbshell.learning.dates import DateParts
from kbshell.learning.kex.antecedents import subject_of
from kbshell.learning.learner import Examples
from kbshell.learning.revision.exclusions import tainted_names
from kbshell.learning.revision.objective import Objective, upstream
from kbshell.model import (
    FALSE,
    TRUE,
    And,
    Ask,
    Atom,
    Condition,
    Constraint,
    Goal,
    Kind,
    Monotone,
    Not,
    Proposition,
    Statement,
    Symbol,
    Theory,
    Unknown,
    map_atoms,
    names_read,
)
from kbshell.model.dependencies import reachable
from kbshell.model.vocabulary import tested_values

if TYPE_CHECKING:
    from kbshell.learning.core.leads import Lead, LeadFinder

COMMON = 10  # rows with a new category, fewer of which may be slips of the pen

_SCAFFOLD = "Never true: it only mentions the values of an undeclared input, so that rules can test them."


class FeatureTable:
    """The cases of a state as a plain table, in which each yes/no proposition is a column of its own."""

    def __init__(self, objective: Objective, state: Evaluation) -> None:
        self.theory, self.state = objective.theory, state
        self._propositions: dict[str, Proposition] = {}
        given, vocabulary = objective.examples.inputs, self.theory.vocabulary
        usable = {*given.columns, *(symbol.name for symbol in objective.symbols)} - {objective.goal.name}
        usable -= {
            each.name for each in self.theory.all(Monotone)
        }  # a new rule on one could break its promise
        barred = tainted_names(self.theory)
        symbols = [
            each for name, each in vocabulary.items() if (name in usable or each.let) and name not in barred
        ]
        columns = [column for symbol in symbols for column in self._columns(symbol)]
        self._dates = DateParts.of(table := Table(columns, state.cases))
        self.examples = Examples(self._dates.applied(table), objective.examples.target)

    @classmethod
    def of(cls, objective: Objective) -> Self:
        return cls(objective, objective.network.evaluate(objective.whole(objective.examples).inputs))

    def _columns(self, symbol: Symbol) -> Iterator[Series]:
        name = symbol.name
        if symbol.kind.numeric:
            yield Numeric(name, self.state.number(name), symbol.kind is Kind.DATE)
        elif symbol.kind is Kind.ONE_OF and symbol.is_input:
            yield Nominal(name, self.state.codes(name), tuple(symbol.values))
        else:
            propositions = [Proposition(name, value) for value in symbol.outcomes]
            for proposition, signal in zip(propositions, self.state.signals([*propositions], logical=False)):
                key = f"\0{len(self._propositions)}"
                self._propositions[key] = proposition
                yield Nominal(key, np.where(np.abs(signal) > TIE, signal > 0, MISSING), (0, 1))

    def spelt(self, condition: Condition) -> Condition:
        """A condition on the table, in the base's own terms."""

        def spell(atom: Atom) -> Condition:
            if (proposition := self._propositions.get(names_read(atom)[0])) is None:
                return atom
            unknown = Unknown(proposition.name)
            spellings: dict[object, Condition] = {(): unknown, (0,): Not(proposition), (1,): proposition}
            return spellings.get(tested_values(atom), Not(unknown))

        return self._dates.spelt(map_atoms(condition, spell))

    def holds(self, conditions: Sequence[Condition], logical: bool = False) -> Bools:
        """A line for each condition, and a column for each case."""
        return self.state.signals([*conditions], logical) > TIE

    @cached_property
    def _finder(self) -> "LeadFinder":
        from kbshell.learning.core.leads import LeadFinder  # it loads numba

        return LeadFinder(self.examples)

    def leads(
        self, slopes: Floats, names: Sequence[str], longest: int, most: int, logical: bool = False
    ) -> list["Lead"]:
        """Premises where residuals stand out. Each line is for a name, which must not come to need itself."""
        if not len(slopes):
            return []
        leads = self._finder.find(slopes, longest, logical)
        below: dict[str, set[str]] = {}
        found = []
        for lead in (each._replace(premise=self.spelt(each.premise)) for each in leads):
            read = subject_of(lead.premise)
            for name in read - below.keys():
                below[name] = {name, *(symbol.name for symbol in upstream(self.theory, name))}
            if not any(names[lead.line] in below[name] for name in read):
                found.append(lead)
            if len(found) == most:
                break
        return found


def with_columns(theory: Theory, table: Table) -> Theory:
    """The theory with a question for each column that it does not know, and with every value named.

    A rule can then read any of them. `without_unused` takes back what no rule needed.
    """
    vocabulary = theory.vocabulary
    questions: list[Statement] = [_question(column) for column in table if column.name not in vocabulary]
    for column in table:
        symbol = vocabulary.get(column.name)
        if symbol and symbol.kind is Kind.ONE_OF and not symbol.domain and isinstance(column, Nominal):
            mentions = (Proposition(column.name, value) for value in column.values)
            questions.append(Constraint(And((FALSE, *mentions)), _SCAFFOLD))
    return with_questions(theory, questions)


def _question(column: Series) -> Ask:
    """As `learn` would ask it: a 0/1 column is a yes/no question, and a count an integer."""
    return inputs_of(Table([column]))[0].questions[0]


def with_questions(theory: Theory, questions: Sequence[Statement]) -> Theory:
    """With more statements after its last question, but none that asks for a name that it knows."""
    questions = [each for each in questions if not (isinstance(each, Ask) and each.name in theory.vocabulary)]
    statements = theory.statements
    ends = {type(each): at + 1 for at, each in enumerate(statements)}
    place = ends.get(Ask, ends.get(Goal, len(statements)))
    return Theory((*statements[:place], *questions, *statements[place:]))


def with_new_values(theory: Theory, table: Table) -> Theory:
    """Its open questions also list the categories that have become common, so that rules can name them."""
    promised, edits = {each.name for each in theory.all(Monotone)}, dict[int, list[Statement]]()
    for ask in theory.all(Ask):
        column = table[ask.name] if ask.open and ask.name in table and ask.name not in promised else None
        if isinstance(column, Nominal) and ask.domain.kind is Kind.ONE_OF:
            common = (value for value, rows in column.counts().items() if rows >= COMMON)
            if new := sorted((value for value in common if value not in ask.domain.values), key=str):
                in_order, is_graded = arranged(listed := (*ask.domain.values, *new))
                values = in_order if is_graded else listed
                edits[ask.id] = [replace(ask, domain=ask.domain._replace(values=values))]
    return theory.replaced(edits) if edits else theory


def without_unused(theory: Theory, original: Theory) -> Theory:
    """The inverse of `with_columns`: without the new questions, and new propositions, that nothing reads."""

    def read_for(name: str) -> Iterator[str]:
        for rule, _ in symbol.rules if (symbol := theory.vocabulary.get(name)) else ():
            yield from subject_of(rule.premise or TRUE)

    needed = reachable(original.vocabulary, read_for)
    spare = [symbol for name, symbol in theory.vocabulary.items() if name not in needed]
    unused = [*(symbol.ask for symbol in spare), *(rule for symbol in spare for rule, _ in symbol.rules)]
    scaffolds = [each for each in theory.all(Constraint) if each.message is _SCAFFOLD]
    return theory.replaced({statement.id: [] for statement in (*unused, *scaffolds) if statement})
