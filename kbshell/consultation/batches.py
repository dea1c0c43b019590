"""Splits a table into the groups of rows that one network can evaluate at once.

In a base with relations, the network depends on a row's lists, and on the values that it gives relations
as arguments. A column such as `birthday(ann)` holds the answers about one entity.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.source import Base
from kbshell.consultation.worlds import World
from kbshell.data.table import Ints, Nominal, Table
from kbshell.engine import Network
from kbshell.engine.relations.instances import has_fixed_values
from kbshell.errors import KbshellError
from kbshell.model import Kind, Symbol, Term


class RowGroup(NamedTuple):
    rows: Ints  # where they are in the whole table
    table: Table
    world: World


def entity_input(base: Base, header: str) -> Symbol | None:
    """The question about one entity that a column's header names, if it names one."""
    if not (base.theory.vocabulary.attributes and header.endswith(")")):
        return None
    symbol = WorkingMemory(base).relations.attribute(header)
    return symbol if symbol and symbol.is_input else None


def _blank(base: Base) -> WorkingMemory:
    case = WorkingMemory(base, asking=False)
    case.check_defined()
    return case


def shaping_values(base: Base) -> list[Term]:
    """The expressions whose values decide which rules a row has, so that no one network serves all rows."""
    if not base.theory.is_relational:
        return []
    world = _blank(base).relations.world
    symbols = (
        (each, world.network.theory.vocabulary.symbol_of(each)) for each in world.grounding.probes.values()
    )
    return [each for each, symbol in symbols if not (symbol and has_fixed_values(symbol))]


def networks_for(base: Base, table: Table) -> list[tuple[Ints, Table, Network]]:
    """The rows of a table in groups, each with its places in the table and its network, for any base."""
    if not base.theory.is_relational:
        return [(np.arange(len(table)), table, base.network())]
    return [(rows, own, world.network) for rows, own, world in row_groups(base, table)]


def row_groups(base: Base, table: Table) -> Iterator[RowGroup]:
    """Each row is in one group, and a table without rows has one too."""
    everything = np.arange(len(table))
    blank = _blank(base)
    if not len(table):
        yield RowGroup(everything, table, blank.relations.world)
        return
    symbols = (
        (each, base.theory.vocabulary.get(each.name) or entity_input(base, each.name)) for each in table
    )
    columns = {
        symbol: replace(each, name=symbol.name) for each, symbol in symbols if symbol and symbol.is_input
    }
    inputs = Table(columns.values(), len(table))
    lists = [each for symbol, each in columns.items() if symbol.kind is Kind.LIST]
    waiting = _split(everything, [each.codes for each in lists if isinstance(each, Nominal)])
    while waiting:
        rows = waiting.pop()
        world = _case(blank, inputs, int(rows[0])).relations.world
        own = Table((each.take(rows) for each in inputs if each.name in world.network.inputs), len(rows))
        parts = _split(rows, _values(list(world.grounding.probes.values()), own, world.network))
        if len(parts) > 1:
            waiting += parts
        else:
            yield RowGroup(rows, own, world)


def _case(blank: WorkingMemory, table: Table, row: int) -> WorkingMemory:
    case = blank.copy()
    try:
        case.tell_all({name: each for name, each in table.row(row).items() if each is not None}, strict=False)
    except KbshellError as error:
        raise KbshellError(f"Data row {row + 1}: {error}") from None
    return case


def _values(expressions: list[Term], table: Table, network: Network) -> list[Ints]:
    """For each expression, codes that are equal in the rows where it gives the joins the same values."""
    found = []
    for each in expressions:
        symbol = network.theory.vocabulary.get(each) if isinstance(each, str) else None
        if symbol is None or symbol.kind.numeric:
            numbers = np.concatenate(network.map(lambda state, each=each: state.value(each), table))  # type: ignore[misc]
            found.append(np.unique(numbers, return_inverse=True)[1])
        elif symbol.name in table and isinstance(column := table[symbol.name], Nominal):
            found.append(column.codes)
    return found


def _split(rows: Ints, keys: list[Ints]) -> list[Ints]:
    if not keys:
        return [rows]
    groups = np.unique(np.stack(keys, axis=1), axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(groups, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(groups[order])) + 1)
