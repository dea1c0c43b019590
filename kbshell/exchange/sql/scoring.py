"""Puts together the query for one goal, and refuses what SQL cannot say."""

import csv
from collections.abc import Iterator

from kbshell.data.mappings import mappings_of
from kbshell.data.options import ReadOptions
from kbshell.engine.calculus import CALCULI
from kbshell.engine.layout import Layout
from kbshell.errors import Diagnostic, KbshellError, LanguageError, did_you_mean, listing, named, option
from kbshell.exchange.sql.beliefs import Concluder
from kbshell.exchange.sql.decisions import is_undecided, results
from kbshell.exchange.sql.dialects import DIALECTS, Dialect
from kbshell.exchange.sql.inputs import InputColumns
from kbshell.exchange.sql.premises import Premises
from kbshell.exchange.sql.query import Query
from kbshell.model import (
    TRUE,
    Assignment,
    Compound,
    Relation,
    Statement,
    Symbol,
    Term,
    Theory,
    Unknown,
    atoms,
)
from kbshell.model.conditions import expressions
from kbshell.model.dependencies import Unit, units
from kbshell.model.terms import is_aggregate
from kbshell.progress import Monitor

_REMEDY = "Export a goal that does not rest on it, or use `predict`."


def to_sql(
    theory: Theory,
    dialect: str,
    table: str,
    goal: str | None,
    beliefs: bool,
    prefix: str,
    options: ReadOptions,
    monitor: Monitor,
) -> str:
    """One SELECT of a table's columns, with the prediction and the belief for each row."""
    chosen = DIALECTS.get("postgresql" if dialect.lower() == "postgres" else dialect.lower())
    if chosen is None:
        raise KbshellError(f"There is no dialect `{dialect}`. The dialects are {listing(DIALECTS)}.")
    return _select(theory, _goal(theory, goal, monitor), chosen, table, options, beliefs, prefix)


def _goal(theory: Theory, name: str | None, monitor: Monitor) -> Symbol:
    vocabulary = theory.vocabulary
    if name is None:
        if not theory.goals:
            raise KbshellError("The knowledge base has no goal that a row of a table could decide.")
        name, *others = theory.goals
        if others:
            monitor.note(f"This is for the goal `{name}`. For {named(others)}, give {option('goal')}.")
    if name not in vocabulary:
        raise KbshellError(
            f"The knowledge base has no name `{name}`. {did_you_mean(name, vocabulary)}".strip()
        )
    if vocabulary[name].is_input:
        raise KbshellError(f"No rule concludes `{name}`.")
    return vocabulary[name]


def _select(
    theory: Theory,
    goal: Symbol,
    dialect: Dialect,
    table: str,
    options: ReadOptions,
    every_belief: bool,
    prefix: str,
) -> str:
    vocabulary, needed = theory.vocabulary, _needed(theory, goal)
    if refusals := list(dict.fromkeys(_refusals(theory, needed))):
        raise LanguageError(refusals)
    query = Query(dialect)
    inputs = InputColumns(query, mappings_of(theory, options), options)
    premises = Premises(query, Layout(vocabulary, CALCULI[theory.calculus], {}), inputs)
    concluder = Concluder(premises)
    doubted = {atom.name for atom in vocabulary.tested if isinstance(atom, Unknown)}
    for name, value in needed:
        symbol = vocabulary[name]
        concluder.conclude(symbol, value)
        if name in doubted and not symbol.kind.numeric and _is_concluded(premises, symbol):
            premises.concluded.undecided[name] = is_undecided(premises, symbol)
    columns = {prefix + name: each for name, each in results(premises, goal, every_belief).items()}
    spelt = [*map(dialect.compared, columns)]
    for name, form in zip(columns, spelt):
        if form in inputs.headers:
            raise KbshellError(f"An input's column is named `{name}`. Give {option('prefix', 'new_')}.")
    if len(set(spelt)) < len(spelt):
        raise KbshellError(f"{dialect.name} cannot tell the columns {listing(columns)} apart.")
    return query.text(_qualified(table, dialect), columns)


def _is_concluded(premises: Premises, symbol: Symbol) -> bool:
    return all((symbol.name, outcome) in premises.concluded.beliefs for outcome in symbol.outcomes)


def _qualified(table: str, dialect: Dialect) -> str:
    """`sales.clients` in the dialect's quotes. A part with a dot of its own is given in double quotes."""
    parts = next(csv.reader([table], delimiter="."), []) if table.isprintable() else []
    if not parts or not all(parts):
        raise KbshellError(f"`{table}` is not the name of a table. Write it as TABLE or SCHEMA.TABLE.")
    return ".".join(map(dialect.identifier, parts))


def _needed(theory: Theory, goal: Symbol) -> list[Unit]:
    """What a goal rests on, each before what needs it."""
    reached, pending = set(), units(goal)
    while pending:
        if (unit := pending.pop()) not in reached:
            reached.add(unit)
            pending += theory.dependencies.needs.get(unit, ())
    return [unit for level in theory.dependencies.levels for unit in level if unit in reached]


def _refusals(theory: Theory, needed: list[Unit]) -> Iterator[Diagnostic]:
    for cycle in theory.dependencies.cycles:
        if names := list(dict.fromkeys(unit[0] for unit in needed if unit in cycle)):
            message = f"SQL cannot express the recursion through {listing(f'`{name}`' for name in names)}."
            yield theory.vocabulary[names[0]].rules[0][0].diagnose("sql", message, names[0], hint=_REMEDY)
    for name in dict.fromkeys(name for name, _ in needed) if theory.is_relational else ():
        for statement, term in _terms(theory.vocabulary[name]):
            if relation := _relation_in(term):
                message = f"SQL scores each row by itself, so it cannot express `{relation}`."
                yield statement.diagnose("sql", message, relation, hint=_REMEDY)


def _terms(symbol: Symbol) -> Iterator[tuple[Statement, Term | Relation]]:
    if symbol.let:
        yield symbol.let, symbol.let.expression
    for rule, conclusion in symbol.rules:
        for atom in atoms(rule.premise or TRUE):
            yield from (
                [(rule, atom)] if isinstance(atom, Relation) else ((rule, e) for e in expressions(atom))
            )
        if isinstance(conclusion, Assignment):
            yield rule, conclusion.expression


def _relation_in(term: Term | Relation) -> str | None:
    """The name of a relation, an aggregate or a variable."""
    if not isinstance(term, Compound):
        return getattr(term, "name", None)
    return term.functor if is_aggregate(term) else next(filter(None, map(_relation_in, term.arguments)), None)
