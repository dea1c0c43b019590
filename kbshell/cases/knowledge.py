"""The rules that go with a case base: its measures, its adaptation rules, its constraints, and filters.

They speak of `query.x` and `case.x`. A bare name is the query's, and in a filter the case's.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from kbshell.cases.measures import items
from kbshell.data.growing import GrowingColumn
from kbshell.data.table import Bools, Floats, Nominal, Numeric, Rows, Series, Table
from kbshell.engine import TIE, Evaluation, Network
from kbshell.engine.arithmetic import BINARY, shown
from kbshell.errors import Diagnostic, KbshellError, LanguageError, did_you_mean, listing
from kbshell.language import link, parse_statements
from kbshell.model import (
    Assignment,
    Atom,
    Constraint,
    Define,
    Domain,
    Goal,
    Include,
    Kind,
    Let,
    Prior,
    Proposition,
    Rule,
    Similarity,
    Statement,
    Symbol,
    Theory,
    Value,
    names_in,
)
from kbshell.model.conditions import map_atoms
from kbshell.model.source import SourceFile
from kbshell.model.terms import TRUTH_OR_BIT

QUERY, CASE = "query.", "case."
KINDS = {"number": Kind.NUMBER, "date": Kind.DATE, "category": Kind.ONE_OF}
Query = Mapping[str, Value | None]


def statements_in(text: str, name: str) -> list[Statement]:
    statements, mistakes = parse_statements(SourceFile(text, name))
    if mistakes:
        raise LanguageError(mistakes)
    return statements


class Rules:
    """Statements that are compiled against the attributes of a base, and run on a query and some cases."""

    def __init__(self, statements: Sequence[Statement], columns: Sequence[GrowingColumn], sets: set[str]):
        self.columns = {column.name: column for column in columns}
        self._equations: dict[str, tuple[str, str]] = {}
        statements = [self._with_equations(each) for each in statements]
        self.theory = link([*statements, *self._declarations(Theory(tuple(statements)), sets)])
        if self.theory.is_relational or self.theory.all(Include):
            raise KbshellError("The rules of a case base take no relations, variables or `include`.")
        self.inputs = [each for each in self.theory.vocabulary.values() if each.is_input and not each.goal]
        if mistakes := [mistake for symbol in self.inputs for mistake in self._mistakes(symbol)]:
            raise LanguageError(mistakes)

    @cached_property
    def network(self) -> Network:
        return Network(self.theory)

    def column(self, name: str) -> GrowingColumn | None:
        return self.columns.get(name.removeprefix(QUERY if name.startswith(QUERY) else CASE))

    @property
    def attributes(self) -> set[str]:
        names = (name for each in self.inputs for name in self._equations.get(each.name, [each.name]))
        return {column.name for name in names if (column := self.column(name))}

    def _with_equations(self, statement: Statement) -> Statement:
        """The language reads `query.fuel = case.fuel` as a test for a value. Here it is a yes/no input."""

        def equation(atom: Atom) -> Atom:
            if isinstance(atom, Proposition) and str(atom.value).startswith((QUERY, CASE)):
                sides = atom.name, str(atom.value)
                if not all(column and column.numeric for column in map(self.column, sides)):
                    self._equations[name := " = ".join(sides)] = sides
                    return Proposition(name)
            return atom

        if isinstance(statement, Rule) and statement.premise is not None:
            return replace(statement, premise=map_atoms(statement.premise, equation))
        if isinstance(statement, Constraint):
            return replace(statement, condition=map_atoms(statement.condition, equation))
        return statement

    def _declarations(self, theory: Theory, sets: set[str]) -> Iterator[Statement]:
        for symbol in theory.vocabulary.values():
            if (column := self.column(symbol.name)) and not symbol.domain:
                if column.numeric:
                    yield Define(symbol.name, Domain(KINDS[column.type]))
                elif symbol.values and column.name in sets:
                    yield Define(symbol.name, Domain(Kind.ANY_OF, tuple(symbol.values)))

    def _mistakes(self, symbol: Symbol) -> Iterator[Diagnostic]:
        for name in self._equations.get(symbol.name, [symbol.name]):
            column = self.column(name)
            if column is None:
                bare = name.removeprefix(QUERY).removeprefix(CASE)
                hint = did_you_mean(bare, self.columns) or f"Its attributes are {listing(self.columns)}."
                yield self._diagnose(name, f"The case base has no attribute `{bare}`.", hint)
            elif symbol.kind.numeric and not column.numeric:
                yield self._diagnose(name, f"`{column.name}` holds categories, not numbers.")
            elif symbol.kind is Kind.YES_NO and name == symbol.name and not _is_yes_no(column):
                hint = f"Write, for example, `{name} = {column.values[0]}`."
                yield self._diagnose(name, f"`{column.name}` is not yes/no.", hint)

    def _diagnose(self, name: str, message: str, hint: str = "") -> Diagnostic:
        written = (each for each in self.theory.statements if each.source and name in each.source.text)
        return next(written, Statement()).diagnose("attribute", message, name, hint=hint)

    def doubts(self) -> Iterator[str]:
        """Values that are tested for and that no case has, as slips are."""
        for symbol in self.inputs:
            if (column := self.column(symbol.name)) and not column.numeric:
                is_set = symbol.kind is Kind.ANY_OF
                known = set().union(*map(items, column.values)) if is_set else column.codes
                for value in symbol.values:
                    if (str(value).casefold() if is_set else value) not in known:
                        yield f"No case has `{column.name} = {value}`. {did_you_mean(value, known)}".strip()

    def states(self, query: Query, rows: Rows | None, bare: str = QUERY) -> Iterator[Evaluation]:
        """The rules run on the query, alone or beside each of some cases. A bare name is one of `bare`."""
        size = 1 if rows is None else len(next(iter(self.columns.values())).cells[rows])

        def series(name: str) -> Series:
            if name in self._equations:
                return _equal(name, *map(series, self._equations[name]))
            column = self.column(name)
            assert column is not None
            if rows is not None and (name.startswith(CASE) or (bare == CASE and not name.startswith(QUERY))):
                return replace(column.take(rows).series(), name=name)
            return Table.of({name: [query.get(column.name)]})[name].take(np.zeros(size, int))

        table = Table((series(each.name) for each in self.inputs), size)
        return (state for _, state in self.network.evaluations(table))

    def holding(self, query: Query, rows: Rows | None) -> Bools:
        """For each constraint and case, whether its condition holds."""
        conditions = [each.condition for each in self.theory.all(Constraint)]
        margins = [state.signals(conditions) for state in self.states(query, rows, CASE)]
        return np.hstack([np.zeros((len(conditions), 0)), *margins]) > TIE


def _is_yes_no(column: GrowingColumn) -> bool:
    return not column.values or any(str(value).casefold() in TRUTH_OR_BIT for value in column.values)


def _equal(name: str, one: Series, other: Series) -> Series:
    one, other = (each if isinstance(each, Nominal) else each.as_nominal() for each in (one, other))
    codes = {value: code for code, value in enumerate(one.values)}
    same = one.codes == other.recoded(codes.get(value, -1) for value in other.values)
    return Numeric(name, np.where(one.missing | other.missing, np.nan, same))


class Knowledge:
    """The text of a base's rules, sorted by what each is for."""

    def __init__(self, statements: list[Statement], columns: Sequence[GrowingColumn], sets: set[str]) -> None:
        self.target, self._columns, self._sets = columns[-1], columns, sets
        solving = [each for each in statements if not isinstance(each, (Constraint, Similarity))]
        checking = [each for each in statements if not _concludes(each, self.target.name)]
        self.adaptation, self.checks = Rules(solving, columns, sets), Rules(checking, columns, sets)
        self.solution = self.adaptation.theory.vocabulary.get(self.target.name, Symbol(self.target.name))
        self.constraints = self.checks.theory.all(Constraint)

    def filter(self, premise: str) -> Rules:
        """A premise as the one constraint of some rules."""
        match statements_in(f"if {premise.strip().removesuffix('.')} then retrieve.", "<filter>"):
            case [Rule(premise=condition) as rule] if condition is not None:
                return Rules([Constraint(condition, source=rule.source)], self._columns, self._sets)
        raise KbshellError(f"A filter is one premise, such as `price < 9000 and not sold`, not `{premise}`.")

    def broken(self, values: Query) -> list[Constraint]:
        """The constraints that a case with these values, its solution among them, would break."""
        if not self.constraints:
            return []
        return [
            each for each, holds in zip(self.constraints, self.checks.holding(values, None)) if holds.any()
        ]

    def adapted(self, query: Query, rows: Rows, solutions: list[Any]) -> list[Any]:
        """The solutions of some cases as the rules fit them to the query. Where none fires, they stay."""
        if self.solution.is_input or not solutions:
            return solutions
        outcome: Callable[[Evaluation], list[Any]] = self._numbers if self.target.numeric else self._values
        found = [each for state in self.adaptation.states(query, rows) for each in outcome(state)]
        return [old if new is None else new for old, new in zip(solutions, found)]

    def _values(self, state: Evaluation) -> list[Value | None]:
        values, _, decisions, _ = state.scores(self.solution.name)
        return [values[code] if code >= 0 else None for code in decisions]

    def _numbers(self, state: Evaluation) -> list[float | None]:
        """Rules that start from the case's number each change it, and their changes add up."""
        name = self.target.name
        numbers: Floats = state.number(name)
        network = self.adaptation.network
        if CASE + name in network.theory.vocabulary:
            given = {
                row: each
                for row, (_, each) in enumerate(network.links)
                if isinstance(each, Assignment) and each.name == name
            }
            proposals, own = state.amounts()[list(given)], state.number(CASE + name)
            relative = np.array([CASE + name in names_in(each.expression) for each in given.values()], bool)
            fixed = np.fmax.reduce(proposals[~relative], initial=np.nan)
            with np.errstate(all="ignore"):
                changes = np.nan_to_num(BINARY["-"](proposals[relative], own))
                numbers = np.where(np.isnan(fixed), reduce(BINARY["+"], changes, own), fixed)
        return [None if np.isnan(number) else number for number in shown(numbers).tolist()]


def _concludes(statement: Statement, name: str) -> bool:
    if isinstance(statement, Rule):
        return any(name == each.name for each in statement.conclusions)
    if isinstance(statement, Prior):
        return name == statement.target.name
    return isinstance(statement, (Let, Goal)) and name == statement.name
