"""Puts together the query for one goal, and refuses what SQL cannot say."""

import csv
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from kbshell.consultation.batches import shaping_values
from kbshell.consultation.source import Base
from kbshell.data.mappings import mappings_of
from kbshell.data.options import ReadOptions
from kbshell.engine import Network
from kbshell.errors import Diagnostic, KbshellError, LanguageError, listing, named, option
from kbshell.exchange.sql.beliefs import Concluder
from kbshell.exchange.sql.decisions import ResultColumns
from kbshell.exchange.sql.dialects import DIALECTS, Dialect
from kbshell.exchange.sql.inputs import InputColumns
from kbshell.exchange.sql.premises import SqlPremises
from kbshell.exchange.sql.query import Query
from kbshell.exchange.sql.reasons import reason_columns
from kbshell.exchange.sql.symbolic import as_sql, missing_unless
from kbshell.language import format_term
from kbshell.language.lowering import Advice, lowered
from kbshell.model import Ask, Kind, Symbol, Theory, Value, placeholders
from kbshell.model.dependencies import Unit, reachable, units
from kbshell.model.estimates import interval_ends
from kbshell.pages.network import ADVICE, InferenceNetwork
from kbshell.progress import Monitor
from kbshell.scoring.notes import mention_other_goals
from kbshell.scoring.outcomes import class_names
from kbshell.scoring.risk import risk_network
from kbshell.scoring.scorers import RuleScorer

Level = dict[str, list[Value | None]]  # the names that can be concluded side by side, with their values

_REMEDY = "Export a goal that does not rest on it, or use `predict`."


def to_sql(
    theory: Theory,
    base: Base,
    dialect: str,
    table: str,
    goal: str | None,
    beliefs: bool,
    explain: bool,
    prefix: str,
    options: ReadOptions,
    monitor: Monitor,
) -> str:
    """One SELECT of a table's columns, with the prediction and the belief for each row."""
    chosen = DIALECTS.get("postgresql" if dialect.lower() == "postgres" else dialect.lower())
    if chosen is None:
        raise KbshellError(f"There is no dialect `{dialect}`. The dialects are {listing(DIALECTS)}.")
    if not (goal or theory.goals):
        raise KbshellError("The knowledge base has no goal that a row of a table could decide.")
    scorer = RuleScorer(base, goal or theory.goals[0], options)
    mention_other_goals(base, goal, scorer, monitor)
    network, symbol = scorer.network, scorer.goal
    read = [
        network.symbol(each.name)
        for each in (*scorer.inputs, *scorer.spare([]))
        if each.name in network.inputs
    ]
    sayings = [each for each in lowered(theory).advice if each.rule.advice]
    columns = InputColumns(Query(chosen), mappings_of(theory, options), options)
    premises = SqlPremises(network, columns)
    _refuse_relations(base, symbol.name, sayings)
    mentioned = [
        str(each.term)
        for saying in sayings
        for text in saying.rule.advice
        for each in placeholders(text, frozenset())
    ]
    asked = [*(each for each in read if each.required), *map(network.symbol, mentioned)]
    ends = _ends(scorer, read)
    names = [
        symbol.name,
        *(each.name for each in ends.values()),
        *(each.name for each in sayings),
        *mentioned,
        *filter(None, map(premises.answers.guard, asked)),
    ]
    levels = _needed(network, [*map(network.symbol, names)])
    if refusals := list(_recursions(network, levels)):
        raise LanguageError(refusals)
    with np.errstate(all="ignore"):
        _conclude(premises, levels)
        results = ResultColumns(premises, symbol, read)
        formulas = results.decision(beliefs)
        for side, end in ends.items():
            formulas[side] = ResultColumns(premises, end, read).decision(False)["prediction"]
        formulas |= results.remarks(sayings, scorer.voice)
        if explain:
            formulas |= _risks(network, symbol, columns, results)
            formulas |= reason_columns(premises, symbol, results.complete, scorer.voice)
    formulas["base_version"] = f"CAST({chosen.string(base.version)} AS {chosen.text})"
    formulas = {prefix + name: each for name, each in formulas.items()}
    _check_names(formulas, columns)
    return columns.query.text(_qualified(table, chosen), formulas, columns.absent)


def _ends(scorer: RuleScorer, read: list[Symbol]) -> dict[str, Symbol]:
    """The goals that bound a number, by the names of their columns, if they need no further input."""
    theory, name = scorer.base.theory, scorer.goal.name
    ends = interval_ends(theory, name)
    if not scorer.goal.kind.numeric or theory.is_relational or not ends:
        return {}
    is_read = {each.name for each in theory.needed_inputs(ends.values())} <= {each.name for each in read}
    return {side: scorer.network.symbol(end) for side, end in ends.items() if is_read}


def _conclude(premises: SqlPremises, levels: list[Level]) -> None:
    concluder = Concluder(premises)
    for name, values in (each for level in levels for each in level.items()):
        concluder.conclude(premises.network.symbol(name), values)


def _risks(network: Network, goal: Symbol, columns: InputColumns, results: ResultColumns) -> dict[str, str]:
    """The beliefs by the weighted rules alone, if hard rules stand beside them."""
    if (weighted := risk_network(network, goal.name)) is None:
        return {}
    _conclude(premises := SqlPremises(weighted, columns), _needed(weighted, [weighted.symbol(goal.name)]))
    beliefs, _ = premises.by_class(goal)
    formulas = (as_sql(columns.query, missing_unless(results.sound, each)) for each in beliefs)
    return {f"risk_{value}": formula for value, formula in zip(class_names(goal), formulas)}


def _check_names(names: Collection[str], columns: InputColumns) -> None:
    spelt = [*map(columns.dialect.compared, names)]
    for name, form in zip(names, spelt):
        if form in columns.headers:
            raise KbshellError(f"An input's column is named `{name}`. Give {option('prefix', 'new_')}.")
    if len(set(spelt)) < len(spelt):
        raise KbshellError(f"{columns.dialect.name} cannot tell the columns {listing(names)} apart.")


def _qualified(table: str, dialect: Dialect) -> str:
    """`sales.clients` in the dialect's quotes. A part with a dot of its own is given in double quotes."""
    parts = next(csv.reader([table], delimiter="."), []) if table.isprintable() else []
    if not parts or not all(parts):
        raise KbshellError(f"`{table}` is not the name of a table. Write it as TABLE or SCHEMA.TABLE.")
    return ".".join(map(dialect.identifier, parts))


def _needed(network: Network, goals: list[Symbol]) -> list[Level]:
    """What some goals rest on, each level before those that need it."""

    def needs(unit: Unit) -> Iterable[Unit]:
        symbol = network.symbol(unit[0])
        values_interact = symbol.policy.refer or any(rule.notes.doubt for rule, _ in symbol.rules)
        return *network.dependencies.needs.get(unit, ()), *(units(symbol) if values_interact else ())

    reached = reachable((unit for goal in goals for unit in units(goal)), needs)
    levels: list[Level] = [defaultdict(list) for _ in network.dependencies.levels]
    for level, own in zip(levels, network.dependencies.levels):
        for name, value in filter(reached.__contains__, own):
            level[name].append(value)
    return levels


def _recursions(network: Network, levels: list[Level]) -> Iterator[Diagnostic]:
    needed = [(name, value) for level in levels for name in level for value in level[name]]
    for cycle in network.dependencies.cycles:
        if names := list(dict.fromkeys(unit[0] for unit in needed if unit in cycle)):
            message = f"SQL cannot express the recursion through {named(names)}."
            yield network.symbol(names[0]).rules[0][0].diagnose("sql", message, names[0], hint=_REMEDY)


def _refuse_relations(base: Base, goal: str, sayings: list[Advice]) -> None:
    """Facts and tables are fixed, so they become rules. What is asked about entities has no one column."""
    questions = [ask for ask in base.theory.all(Ask) if ask.arguments or ask.domain.kind is Kind.LIST]
    needed: set[str] = set()
    if questions:
        network = InferenceNetwork(base.theory)
        needed = {
            each.name
            for root in (goal, *[ADVICE.name] * bool(sayings))
            for each in network.around(root, None)
        }
    message = "SQL has one row for a case, so it cannot hold the entities of `{}`."
    refusals = [
        ask.diagnose("sql", message.format(ask.name), ask.name, hint=_REMEDY)
        for ask in questions
        if ask.name in needed
    ][:1]  # the others have the same cause
    message = "SQL cannot say this once for each of its solutions."
    if refusals := refusals or [
        each.rule.diagnose("sql", message, "say", hint=_REMEDY) for each in sayings if each.variables
    ]:
        raise LanguageError(refusals)
    for each in shaping_values(base):
        raise KbshellError(
            f"Relations get their tuples from `{format_term(each)}`, which SQL cannot follow. {_REMEDY}"
        )
