"""Calendar dates for the methods that know only plain columns.

All later cases would pass a cut-off on a date, so a method sees its parts instead, as `kex+` does: the month,
the weekday and the days from other dates. What the method makes of those is then put in terms of the dates.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kbshell.data.table import Floats, Numeric, Table
from kbshell.engine.arithmetic import compute
from kbshell.learning.core.inputs import calendar_dates, inputs_of
from kbshell.learning.learner import Examples, Learner, Model, Predictor
from kbshell.learning.parts.encoding import SchemaColumn
from kbshell.learning.parts.plain import Plain
from kbshell.learning.saving import model_from_data, model_to_data
from kbshell.model import (
    Ask,
    Atom,
    Compound,
    Condition,
    Domain,
    Kind,
    Statement,
    Term,
    Theory,
    Unknown,
    Value,
    any_of,
    map_atoms,
)
from kbshell.model.conditions import map_terms
from kbshell.model.terms import map_parts
from kbshell.progress import Monitor


@dataclass(eq=False)
class DateParts(Plain):
    dates: list[str] = field(default_factory=list)  # the columns that give way to their parts
    parts: dict[str, tuple[str, tuple[str, ...]]] = field(default_factory=dict)  # a function, and its dates

    @classmethod
    def of(cls, table: Table, kept: Collection[str] = ()) -> Self:
        """The `kept` dates stay as they are."""
        dates = Table(column for column in table if isinstance(column, Numeric) and column.is_date)
        found = cls(calendar_dates(dates, kept))
        for each in inputs_of(dates, kept) if found.dates else ():
            if isinstance(each.term, Compound):
                found.parts[each.read(dates).name] = each.term.functor, tuple(map(str, each.term.arguments))
        return found

    def term(self, name: str) -> Term:
        return Compound(*self.parts[name]) if name in self.parts else name

    def applied(self, table: Table) -> Table:
        """The table with the parts in place of the dates."""

        def days(name: str) -> Floats:
            is_there = name in table
            return SchemaColumn(name, None).encode(table[name]) if is_there else np.full(len(table), np.nan)

        parts = (Numeric(name, compute(self.term(name), days)) for name in self.parts)
        return Table([*table.without(*(name for name in self.dates if name in table)), *parts], len(table))

    def spelt(self, condition: Condition) -> Condition:
        """A condition on the parts as one on the dates."""

        def inlined(term: Term) -> Term:
            return self.term(term) if isinstance(term, str) else map_parts(term, inlined)

        def spell(atom: Atom) -> Condition:
            if isinstance(atom, Unknown) and atom.name in self.parts:
                return any_of(map(Unknown, self.parts[atom.name][1]))
            return map_terms(atom, inlined)

        return map_atoms(condition, spell) if self.parts else condition

    def restored(self, model: Model) -> Model:
        """A model of the parts as one that reads the dates."""
        if not self.parts:
            return model
        return self.in_rules(model) if isinstance(model, Theory) else DatedPredictor(self, model)

    def in_rules(self, model: Theory) -> Theory:
        changes: dict[int, list[Statement]] = {
            rule.id: [replace(rule, premise=self.spelt(rule.premise))] for rule in model.rules if rule.premise
        }
        asked = {ask.name for ask in model.all(Ask)}
        for ask in (each for each in model.all(Ask) if each.name in self.parts):
            dates = self.parts[ask.name][1]
            changes[ask.id] = [Ask(name, Domain(Kind.DATE)) for name in dates if name not in asked]
            asked.update(dates)
        return model.replaced(changes)


@dataclass(frozen=True)
class OnDateParts:
    """A method that is shown the parts of dates."""

    learner: Learner
    parts: DateParts

    def fit(self, examples: Examples, monitor: Monitor) -> Model:
        shown = replace(examples, inputs=self.parts.applied(examples.inputs))
        return self.parts.restored(self.learner.fit(shown, monitor))


@dataclass(frozen=True)
class DatedPredictor:
    parts: DateParts
    model: Predictor

    @property
    def target(self) -> str:
        return self.model.target

    @property
    def classes(self) -> tuple[Value, ...]:
        return self.model.classes

    @property
    def columns(self) -> Table:
        own, parts = self.model.columns, self.parts.parts
        read = [name for part in own.columns if part in parts for name in parts[part][1]]
        dates = {name: Numeric(name, np.full(len(own), np.nan), is_date=True) for name in read}
        return Table(({each.name: each for each in own if each.name not in parts} | dates).values())

    def beliefs(self, inputs: Table) -> Floats:
        return self.model.beliefs(self.parts.applied(inputs))

    def to_data(self) -> dict[str, Any]:
        return {"parts": self.parts.to_data(), "model": model_to_data(self.model)}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(DateParts.from_data(data["parts"]), model_from_data(data["model"]))  # type: ignore[arg-type]
