"""What the checks share: a theory's network, its logic, and how far its questions can take each premise."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import PurePath

from kbshell.consultation.source import Base
from kbshell.engine import Network, Ranges
from kbshell.engine.answers import Answer
from kbshell.language import format_condition, format_name, format_value
from kbshell.language.lowering import lowered
from kbshell.language.resolution import resolve_condition
from kbshell.logic.definitions import Definitions
from kbshell.model import TRUE, Condition, Not, Proposition, Statement, Symbol, Variable, all_of, conjuncts
from kbshell.model.tables import DecisionTable, RowSource, row_of
from kbshell.workbench.checks.abstraction import Abstraction


class TheorySurvey:
    """`theory` is the `written` one as the engine runs it, with an abstraction in place of its relations."""

    def __init__(self, base: Base) -> None:
        self.written = written = base.theory
        self.abstraction = Abstraction(lowered(written).theory) if written.is_relational else None
        self.network = Network(self.abstraction.theory()) if self.abstraction else base.network()
        self.theory = self.network.theory
        self.vocabulary = self.theory.vocabulary
        self.definitions = Definitions(self.theory)
        self.space = self.definitions.space
        self.tabled: set[object] = set()  # the rows of the tables that have checks of their own

    def results_of(self, table: DecisionTable) -> list[str]:
        """The names that a table's results have in `theory`."""
        named = self.abstraction.name if self.abstraction and table.arguments else str
        return [named(each) for each in table.outputs]

    def premise_of(self, row: RowSource) -> Condition:
        """What a row's cells ask for, with the names of `theory`."""
        return self._abstract(row.table, row.premise or TRUE)

    def scope_of(self, table: DecisionTable) -> Condition:
        """Where a table applies, given that its entity is on the list."""
        if not (table.when and self.abstraction):
            return TRUE
        when = self._abstract(table, resolve_condition(table.when, self.written.vocabulary))
        return all_of(each for each in conjuncts(when) if each not in self.abstraction.memberships())

    def _abstract(self, table: DecisionTable, condition: Condition) -> Condition:
        match table.arguments:
            case (Variable() as entity,) if self.abstraction:
                return self.abstraction.about(entity, condition)
        return condition

    def is_one_table(self, symbol: Symbol) -> bool:
        """Whether all the rules for a name are the rows of one such table."""
        rows = [row_of(rule) for rule, _ in symbol.rules]
        return self.tabled.issuperset(rows) and len({row and row.table.id for row in rows}) == 1

    @cached_property
    def ranges(self) -> Ranges:
        """With every question open."""
        return self.network.ranges(self.network.case({}, asking=True))

    @cached_property
    def concluded(self) -> list[Symbol]:
        return [symbol for symbol in self.vocabulary.values() if symbol.rules]


def where(statement: Statement, beside: Statement) -> str:
    """`the rule on line 4`, with its file if that is another."""
    place, here = statement.locate(), beside.locate()
    if place is None:
        return "another rule"
    file = "" if here and here.file == place.file else f" of {PurePath(place.file).name}"
    if row := row_of(statement):
        return f"{row.name}{file}"
    return f"the rule on line {place.line}{file}"


def spelt(answers: Mapping[str, Answer]) -> str:
    """Answers as the `given` of a test spells them."""
    parts = []
    for name, answer in answers.items():
        if isinstance(answer, bool):
            parts.append(format_condition(Proposition(name) if answer else Not(Proposition(name))))
        elif answer is not None:
            values = list(answer) if isinstance(answer, (list, dict)) else [answer]
            parts += [f"{format_name(name)} = {format_value(value)}" for value in values or ["none"]]
    return ", ".join(parts) or "no answers at all"
