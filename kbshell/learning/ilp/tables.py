"""A folder of tables as a task: one column is the target, and all the others are relations."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from kbshell.data.reading import read_table
from kbshell.data.table import Nominal, Numeric, Series, Table
from kbshell.engine.relations import Predicate
from kbshell.engine.relations.builtins import BUILTINS
from kbshell.errors import KbshellError, did_you_mean, listing, option
from kbshell.learning.ilp.bias import Bias
from kbshell.learning.ilp.examples import Example
from kbshell.model import Statement, TableRelation, Term
from kbshell.model.terms import TRUTH
from kbshell.progress import Monitor

_USUAL_TARGETS = ("target", "class", "label")
_MOST_CLASSES = 50


def read_tables(
    paths: Sequence[Path], target: str | None, monitor: Monitor
) -> tuple[list[Statement], list[Example], Bias]:
    """A table with a key gives a relation for each other column; any other, one in all.

    The target's arguments are its table's key or, if that has none, all its other columns.
    """
    tables = {path: read_table(path, monitor=monitor) for path in paths}
    home, label = _find(tables, target)
    labels, tables[home] = tables[home][label], tables[home].without(label)
    if not (columns := list(tables[home])):
        raise KbshellError(f"{home} needs a column that says what each row is about, beside `{label}`.")
    keys = {path: key for path in tables if (key := _key(path, tables)) is not None}
    columns = [keys[home]] if home in keys else columns
    if not (examples := list(_examples(columns, labels))):
        raise KbshellError(f"{home} has no complete row with a value of `{label}` to learn from.")
    head = [_type(each, home, keys) for each in columns]
    types: dict[Predicate, tuple[Term | None, ...]] = {
        Predicate(name, len(row)): (*head, None)[: len(row)] for name, row, _ in examples[:1]
    }
    relations = list(
        _relations(
            {path: table for path, table in tables.items() if path != home or home in keys},
            keys,
            _name(label),
        )
    )
    for each in relations:
        path = Path(each.path)
        types[Predicate(each.name, len(each.columns))] = tuple(
            _type(tables[path][name], path, keys) for name in each.columns
        )
    return [*relations], examples, Bias(types=types)


def _type(column: Series, path: Path, keys: dict[Path, Series]) -> str | None:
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
        or _name(each.stem).removesuffix("s") in name.split("_")
    ]
    if keys.get(path) is column:
        # Tables with the same key, or a part of it, are about the same things.
        named = [each for each in named if each != path] + [path]
        return max(named, key=lambda each: (len(numbered[each]), each)).name
    filled = [each for each in within if 2 * len(values) > len(numbered[each]) or name.endswith("id")]
    found = named or sorted(filled, key=lambda each: len(numbered[each]))
    return _type(keys[found[0]], found[0], keys) if found else name


def _find(tables: dict[Path, Table], target: str | None) -> tuple[Path, str]:
    columns = {
        f"{path.stem}.{name}": (path, name) for path, table in tables.items() for name in table.columns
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


def _key(path: Path, tables: dict[Path, Table]) -> Series | None:
    """A column with no repeats that is named like a key, or that other tables refer to, or else the first.

    The first is the last choice, since amounts and dates often have no repeats either.
    """
    table, own = tables[path], _name(path.stem).removesuffix("s")
    unique = [each for each in table if _is_key(each)]
    others = [column for other, each in tables.items() if other != path for column in each]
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


def _relations(tables: dict[Path, Table], keys: dict[Path, Series], target: str) -> Iterator[TableRelation]:
    def rank(column: Series, path: Path) -> tuple[bool, bool]:
        """What a row is about comes first, wherever the file has it."""
        return column is not keys.get(path), not any(_refers(column, key) for key in keys.values())

    ordered = {
        path: [each.name for each in sorted(table, key=partial(rank, path=path))]
        for path, table in tables.items()
    }
    uses = Counter([target, *(_name(name) for names in ordered.values() for name in names[1:])])
    uses.update(_name(path.stem) for path in tables)
    for path, (key, *others) in ordered.items():
        file = path.as_posix()
        if not others or path not in keys:
            name = _name(path.stem)
            yield TableRelation(name + "_table" * (name == target), file, (key, *others))
            continue
        for other in others:
            is_free = uses[_name(other)] == 1 and Predicate(_name(other), 2) not in BUILTINS
            yield TableRelation(_name(other) if is_free else _name(path.stem, other), file, (key, other))


def _examples(keys: list[Series], column: Series) -> Iterator[Example]:
    """A yes/no column is the truth of `name(Key)`. Any other is the one value of `name(Key, Value)`."""
    labels: Nominal = column.as_nominal() if isinstance(column, Numeric) else column
    if len(labels.values) > _MOST_CLASSES:
        raise KbshellError(
            f"`{column.name}` has {len(labels.values):,} values; a target has at most {_MOST_CLASSES}."
        )
    truths = [(TRUTH | {"1": True, "0": False}).get(str(value).lower()) for value in labels.values]
    for row, code in enumerate(labels.codes.tolist()):
        key = tuple(cell for each in keys if (cell := each.cell(row)) is not None)
        if code < 0 or len(key) < len(keys):
            continue
        if None in truths:
            yield from (
                (_name(column.name), (*key, value), at == code) for at, value in enumerate(labels.values)
            )
        else:
            yield _name(column.name), key, bool(truths[code])
