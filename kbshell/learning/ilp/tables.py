"""A folder or a workbook of tables as a task: one column is the target, and all the others are relations."""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbshell.data.folders import tables_at
from kbshell.data.options import ReadOptions
from kbshell.data.reading import read_table
from kbshell.data.table import Floats, Nominal, Numeric, Series, Table
from kbshell.engine.relations import Predicate
from kbshell.engine.relations.builtins import BUILTINS
from kbshell.engine.relations.facts import Tables
from kbshell.errors import KbshellError, did_you_mean, listing, option
from kbshell.learning.core.inputs import calendar_dates, calendar_numbers
from kbshell.learning.ilp.aggregates import RowAggregate, aggregates, owners_of
from kbshell.learning.ilp.bias import Bias
from kbshell.learning.ilp.dates import DateFormula, date_relations
from kbshell.learning.ilp.examples import Example
from kbshell.learning.ilp.schema import TableSchema, View
from kbshell.learning.screening import note_calendar_dates, note_calendar_numbers
from kbshell.model import Ask, Domain, Kind, Subtype, TableRelation, Value
from kbshell.model.terms import TRUTH
from kbshell.progress import Monitor

_USUAL_TARGETS = ("target", "class", "label")
_MOST_CLASSES = 50


class Tabulated(NamedTuple):
    """`narrow` are the relations that the search works on."""

    narrow: Tables
    examples: list[Example]
    bias: Bias
    schema: TableSchema


def tables_in(path: Path) -> list[TableRelation]:
    """A relation for each file of a folder, or each sheet of a workbook."""
    tables = sorted(tables_at(path).items(), key=lambda pair: _name(pair[0]))
    if not tables:
        raise KbshellError(f"{path} is empty.")
    for (first, _), (second, _) in pairwise(tables):
        if _name(first) == _name(second):
            raise KbshellError(
                f"{path}: `{first}` and `{second}` would both be called `{_name(first)}`. Rename one."
            )
    return [TableRelation(_name(title), each.path.as_posix(), sheet=each.sheet) for title, each in tables]


def read_tables(
    sources: Sequence[TableRelation], target: str | None, monitor: Monitor, keep: Collection[str] = ()
) -> Tabulated:
    """A table with a key gives a relation for each other column; any other, one in all.

    The target's arguments are its table's key or, if that has none, all its other columns. Only the dates
    to `keep`, and dates of birth, may be compared with a threshold.
    """
    whole = {each.name: read_table(each.path, ReadOptions(sheet=each.sheet), monitor) for each in sources}
    home, label = _find(whole, target)
    labels, tables = whole[home][label], whole | {home: whole[home].without(label)}
    if not (columns := list(tables[home])):
        raise KbshellError(f"`{home}` needs a column that says what each row is about, beside `{label}`.")
    keys = {name: key for name in tables if (key := _key(name, tables)) is not None}
    columns = [keys[home]] if home in keys else columns
    classes = _classes(labels)
    if not (examples := list(_examples(columns, labels, classes))):
        raise KbshellError(f"`{home}` has no complete row with a value of `{label}` to learn from.")
    names = {each: _table_name(each, _name(label)) for each in tables}
    searched = {name: table for name, table in tables.items() if name != home or home in keys}
    views = _views(searched, keys, _name(label))
    narrow = {name: [tables[view.table][each] for each in view.columns] for name, view in views.items()}
    types = {
        name: tuple(_type(each, views[name].table, keys) for each in own) for name, own in narrow.items()
    }
    kept = _kept(tables, keep)
    calendar = {each: calendar_dates(table, kept[each]) for each, table in tables.items()}
    note_calendar_dates([*dict.fromkeys(chain(*calendar.values()))], monitor)
    spared = [key.name for key in keys.values()]
    numbered = {each: calendar_numbers(table, [*kept[each], *spared]) for each, table in tables.items()}
    note_calendar_numbers([*dict.fromkeys(chain(*numbered.values()))], monitor)
    calendar = {each: calendar[each] + numbered[each] for each in tables}
    totals: dict[str, RowAggregate] = {}
    for owner, aggregate, values in _aggregates(searched, keys, calendar):
        name = _unused(f"aggregate{len(totals) + 1}", narrow)
        totals[name] = aggregate._replace(table=names[aggregate.table])
        narrow[name], types[name] = (
            [keys[owner], Numeric(name, values)],
            (_type(keys[owner], owner, keys), name),
        )
    formulas: dict[str, DateFormula] = {}
    for owner, table in tables.items():
        for formula, own in date_relations(names[owner], table, keys.get(owner), kept[owner]):
            name = _unused(f"date{len(formulas) + 1}", narrow)
            formulas[name], narrow[name] = formula, own
            types[name] = (*(_type(each, owner, keys) for each in own[:-1]), name)
    name, row, _ = examples[0]
    types[name] = (*(_type(each, home, keys) for each in columns), None)[: len(row)]
    computed = [Predicate(name, len(narrow[name])) for name in (*totals, *formulas)]
    bias = Bias(
        types={Predicate(name, len(own)): own for name, own in types.items()},
        inputs={Predicate(name, len(narrow[name])): (0,) for name in _one_way(views, searched)}
        | {each: tuple(range(each.arity - 1)) for each in computed},
        totals=frozenset(each for each in computed if each.name in totals or formulas[each.name].dates[1:]),
        calendar=frozenset(
            _type(tables[owner][each], owner, keys) for owner, dates in calendar.items() for each in dates
        )
        - {_type(key, owner, keys) for owner, key in keys.items()},
    )
    declared = sorted(sources, key=lambda each: each.name != home)
    schema = TableSchema(
        {replace(each, name=names[each.name]): list(whole[each.name]) for each in declared},
        {name: view._replace(table=names[view.table]) for name, view in views.items()},
        totals,
        formulas,
        [(_question(each), each.name) for each in columns],
        _name(label),
        label,
        classes,
    )
    return Tabulated(
        {TableRelation(name, "", tuple(each.name for each in own)): own for name, own in narrow.items()},
        examples,
        bias,
        schema,
    )


def read_test_tables(path: Path, schema: TableSchema, monitor: Monitor) -> tuple[Tables, list[Example]]:
    """Further tables and their examples, with the keys and classes of the task, which few rows may hide."""
    found = {_table_name(each.name, schema.target): each for each in tables_in(path)}
    tables: dict[TableRelation, list[Series]] = {}
    for name in (each.name for each in schema.tables):
        if not (source := found.get(name)):
            raise KbshellError(f"{path} has no table `{name}`, which the task has.")
        table = read_table(source.path, ReadOptions(sheet=source.sheet), monitor)
        tables[replace(source, name=name)] = list(table)
    home, columns = next(iter(tables.items()))
    cases = {_name(each.name): each for each in columns} | {each.name: each for each in columns}

    def column(header: str) -> Series:
        if (series := cases.get(header, cases.get(_name(header)))) is None:
            raise KbshellError(f"{path}: `{home.name}` has no column `{header}`.")
        return series

    keys = [column(header) for _, header in schema.inputs]
    if not (examples := list(_examples(keys, column(schema.label), schema.classes))):
        raise KbshellError(f"{path}: `{home.name}` has no complete row with a value of `{schema.label}`.")
    return tables, examples


def _kept(tables: dict[str, Table], keep: Collection[str]) -> dict[str, list[str]]:
    """By table, the columns that the user names, as `COLUMN` or `TABLE.COLUMN`."""
    kept: dict[str, list[str]] = {name: [] for name in tables}
    columns = [(owner, name) for owner, table in tables.items() for name in table.columns]
    for wanted in [keep] if isinstance(keep, str) else keep:
        found = [each for each in columns if _name(wanted) in (_name(*each), _name(each[1]))]
        if not found:
            hint = did_you_mean(wanted, [name for _, name in columns])
            raise KbshellError(f"No table has a column `{wanted}` to keep. {hint}".strip())
        for owner, name in found:
            kept[owner].append(name)
    return kept


def _one_way(views: dict[str, View], tables: dict[str, Table]) -> Iterator[str]:
    """The relations that are only entered by their first column, since the others merely describe a row.

    Otherwise the search would go from a late payment to the clients of all the other late payments.
    """

    def describes(column: Series, table_name: str) -> bool:
        if isinstance(column, Numeric):
            return bool((column.numbers % 1 > 0).any())
        others = (
            each for name, table in tables.items() for each in table if name != table_name or _is_key(each)
        )
        values = set(column.values)
        return all(values.isdisjoint(each.values) for each in others if isinstance(each, Nominal))

    for name, (table_name, columns, _) in views.items():
        if columns[1:] and all(describes(tables[table_name][each], table_name) for each in columns[1:]):
            yield name


def _question(column: Series) -> Ask:
    """A key is text even where it is made of digits, since it is looked up and never measured."""
    is_measure = isinstance(column, Numeric) and (column.is_date or (column.numbers % 1 > 0).any())
    return Ask(_name(column.name), column.domain if is_measure else Domain(Kind.ONE_OF, subtype=Subtype.TEXT))


def _aggregates(
    tables: dict[str, Table], keys: dict[str, Series], calendar: dict[str, list[str]]
) -> Iterator[tuple[str, RowAggregate, Floats]]:
    """Those over each column by which several rows refer to one row of a table, with that table's name."""
    for name, table in tables.items():
        free = [each for each in table if each is not keys.get(name)]
        references = [
            (column, owner, rows)
            for column in free
            for owner, key in keys.items()
            if type(column) is type(key) and _type(column, name, keys) == _type(key, owner, keys)
            if (known := ~column.missing).any()
            and ((rows := owners_of(column, key))[known] >= 0).mean() >= 0.9
        ]
        barred = {*calendar[name], *(column.name for column, _, _ in references)}
        others = [each for each in free if each.name not in barred]
        for column, owner, rows in references:
            if np.bincount(rows[rows >= 0]).max() > 1:
                found = aggregates(name, table, column.name, others, rows, len(keys[owner]))
                yield from ((owner, *each) for each in found)


def _type(column: Series, table_name: str, keys: dict[str, Series]) -> str | None:
    """Names show their kind by themselves, but an age of 30 is not client 30.

    So numbers are of the table that they are the key of, or are named after, or whose key they fill.
    """
    if not isinstance(column, Numeric):
        return None
    numbered = {each: key.numbers for each, key in keys.items() if isinstance(key, Numeric)}
    name, values = _name(column.name), np.unique(column.numbers[~column.missing])
    within = [each for each, key in numbered.items() if np.isin(values, key).mean() >= 0.9]
    named = [
        each
        for each in within
        if (name == _name(keys[each].name) and (name != "id" or len(values) == len(numbered[each])))
        or each.removesuffix("s") in name.split("_")
    ]
    if keys.get(table_name) is column:
        # Tables with the same key, or a part of it, are about the same things.
        named = [each for each in named if each != table_name] + [table_name]
        return max(named, key=lambda each: (len(numbered[each]), each))
    filled = [each for each in within if 2 * len(values) > len(numbered[each]) or name.endswith("id")]
    found = named or sorted(filled, key=lambda each: len(numbered[each]))
    return _type(keys[found[0]], found[0], keys) if found else name


def _find(tables: dict[str, Table], target: str | None) -> tuple[str, str]:
    columns = {
        f"{table_name}.{name}": (table_name, name)
        for table_name, table in tables.items()
        for name in table.columns
    }
    found = [
        full
        for full, (_, name) in columns.items()
        if (_name(target) in (_name(full), _name(name)) if target else name.lower() in _USUAL_TARGETS)
    ]
    found = [each for each in found if target in (each, columns[each][1])] or found
    if len(found) == 1:
        return columns[found[0]]
    if target and not found:
        hint = did_you_mean(target, [*columns, *(name for _, name in columns.values())])
        raise KbshellError(f"No table has a column `{target}`. {hint}".strip())
    raise KbshellError(f"Name the column with {option('target')}: one of {listing(found or columns)}.")


def _key(table_name: str, tables: dict[str, Table]) -> Series | None:
    """A column with no repeats that is named like a key, or that other tables refer to, or else the first.

    The first is the last choice, since amounts and dates often have no repeats either.
    """
    table, own = tables[table_name], table_name.removesuffix("s")
    unique = [each for each in table if _is_key(each)]
    others = [column for other, each in tables.items() if other != table_name for column in each]
    named = (each for each in unique if _name(each.name) in ("id", "key", own, f"{own}_id", f"{own}id"))
    linked = (each for each in unique if any(_refers(other, each) for other in others))
    first = (each for each in unique if each is next(iter(table)))
    return next(chain(named, linked, first), None)


def _refers(column: Series, key: Series) -> bool:
    """Whether a column holds most of a key's values, and hardly any others."""
    theirs, ours = (
        set(each.numbers[~each.missing].tolist() if isinstance(each, Numeric) else each.values)
        for each in (column, key)
    )
    return len(theirs & ours) > max(0.9 * len(theirs), 0.5 * len(ours))


def _is_key(column: Series) -> bool:
    if isinstance(column, Numeric) and (column.numbers % 1 > 0).any():
        return False
    cells = column.numbers if isinstance(column, Numeric) else column.codes
    return not column.missing.any() and len(np.unique(cells)) == len(cells)


def _name(*words: str) -> str:
    """A name that needs no quotes."""
    return re.sub(r"\W+", "_", "_".join(words)).strip("_").lower() or "column"


def _table_name(name: str, target: str) -> str:
    """A table cannot share the target's name."""
    return f"{name}_table" if name == target else name


def _unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _views(tables: dict[str, Table], keys: dict[str, Series], target: str) -> dict[str, View]:
    def rank(column: Series, table_name: str) -> tuple[bool, bool]:
        """What a row is about comes first, wherever the file has it."""
        return column is not keys.get(table_name), not any(_refers(column, key) for key in keys.values())

    ordered = {
        table_name: [each.name for each in sorted(table, key=partial(rank, table_name=table_name))]
        for table_name, table in tables.items()
    }
    uses = Counter([target, *(_name(name) for names in ordered.values() for name in names[1:])])
    uses.update(tables.keys())
    views: dict[str, View] = {}
    for table_name, (key, *others) in ordered.items():
        if not others or table_name not in keys:
            views[_unused(_table_name(table_name, target), views)] = View(table_name, (key, *others), False)
            continue
        for other in others:
            is_free = uses[_name(other)] == 1 and Predicate(_name(other), 2) not in BUILTINS
            # Headers such as `Debt (%)` and `Debt ($)` come to the same name.
            name = _unused(_name(other) if is_free else _name(table_name, other), {target, *views})
            views[name] = View(table_name, (key, other), True)
    return views


def _truth(value: Value) -> bool | None:
    return (TRUTH | {"1": True, "0": False}).get(str(value).lower())


def _nominal(column: Series) -> Nominal:
    return column.as_nominal() if isinstance(column, Numeric) else column


def _classes(column: Series) -> tuple[Value, ...]:
    """The values of a target, or none if it says yes or no."""
    values = _nominal(column).values
    if len(values) > _MOST_CLASSES:
        raise KbshellError(
            f"`{column.name}` has {len(values):,} values; a target has at most {_MOST_CLASSES}."
        )
    return tuple(values) if None in map(_truth, values) else ()


def _examples(keys: list[Series], column: Series, classes: Sequence[Value]) -> Iterator[Example]:
    """A yes/no column is the truth of `name(Key)`. Any other is the one value of `name(Key, Value)`."""
    name, labels = _name(column.name), _nominal(column)
    values = dict.fromkeys([*classes, *labels.values])
    for row in range(len(labels)):
        key = tuple(cell for each in keys if (cell := each.cell(row)) is not None)
        if (label := labels.cell(row)) is None or len(key) < len(keys):
            continue
        if classes:
            yield from ((name, (*key, value), value == label) for value in values)
        elif (holds := _truth(label)) is None:
            raise KbshellError(f"`{column.name}` says yes or no in the task, but here it has `{label}`.")
        else:
            yield name, key, holds
