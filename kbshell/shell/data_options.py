"""The options of every command that reads a table. They reach it as one argument, `options`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial, wraps
from typing import Any, TypeAlias

import click

from kbshell.data.options import DATE_ORDERS, DECIMALS, ReadOptions
from kbshell.shell.command import TableOption

Callback: TypeAlias = Callable[..., Any]


def _pairs(pattern: str) -> Callable[[click.Context, click.Parameter, Sequence[str]], list[tuple[str, ...]]]:
    def split(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> list[tuple[str, ...]]:
        found = [re.fullmatch(pattern, text, re.DOTALL) for text in texts]
        if None in found:
            raise click.BadParameter(f"write it as {option.metavar}, not `{texts[found.index(None)]}`.")
        return [tuple(part.strip() for part in match.groups()) for match in found if match]

    return split


# A value such as `<=50K` holds the sign that parts it from its cell.
_EQUALS = "(?<![<>])="

_option = partial(click.option, cls=TableOption)
_CELLS = [
    _option(
        "--missing", multiple=True, metavar="TEXT", help="What marks a missing cell, in place of ? and NA."
    ),
    _option("--keep-case", is_flag=True, help="Keep apart values that differ only in letter case."),
    _option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out."),
]
_READING = [
    _option("--sheet", metavar="NAME", help="The sheet of a workbook, by name or position."),
    _option(
        "--query", metavar="SQL", help="The rows to take from an SQLite file or a postgresql:// address."
    ),
    _option("--encoding", metavar="NAME", help="The encoding of a text file, such as cp1250."),
    _option("--separator", metavar="CHAR", help="What parts the cells; `tab` for a tab."),
    _option(
        "--header-row", type=click.IntRange(0), metavar="N", help="The row with the column names; 0 for none."
    ),
    _option("--decimal", type=click.Choice(DECIMALS), help="The decimal mark."),
    _option("--dates", type=click.Choice(DATE_ORDERS), help="Whether the day or the month is first."),
    _option(
        "--type",
        "types",
        multiple=True,
        metavar="COLUMN=TYPE",
        callback=_pairs("(.+)=(.+)"),
        help="Read a column as number, date or category.",
    ),
    *_CELLS,
]
_MAPPING = [
    _option(
        "--column",
        "columns",
        multiple=True,
        metavar="NAME=HEADER",
        callback=_pairs(f"(.+?){_EQUALS}(.+)"),
        help="The file's column for a name in the base.",
    ),
    _option(
        "--value",
        "values",
        multiple=True,
        metavar="NAME:VALUE=CELL",
        callback=_pairs(f"(.+?):(.+?){_EQUALS}(.+)"),
        help="What stands in the file for a value in the base.",
    ),
]


def data_options(command: Callback) -> Callback:
    """How to read a table."""
    return with_all(_READING, _gathering(command))


def cell_options(command: Callback) -> Callback:
    """How to read the cells of a table that is not in a file."""
    return with_all(_CELLS, _gathering(command))


def _gathering(command: Callback) -> Callback:
    @wraps(command)
    def with_options(*arguments: Any, **given: Any) -> Any:
        read = {field.name: given.pop(field.name) for field in fields(ReadOptions) if field.name in given}
        values: dict[str, dict[str, list[str]]] = {}
        for name, value, cell in read.get("values", ()):
            values.setdefault(name, {}).setdefault(value, []).append(cell)
        read |= {
            "types": dict(read.get("types", ())),
            "columns": dict(read.get("columns", ())),
            "values": values,
        }
        read["missing"] = read["missing"] or None
        read["separator"] = "\t" if read.get("separator") in ("tab", "\\t") else read.get("separator")
        return command(*arguments, options=ReadOptions(**read), **given)

    return with_options


def mapping_options(command: Callback) -> Callback:
    """What a base's names and values are called in the table. It goes with `data_options`."""
    return with_all(_MAPPING, command)


def with_all(options: Sequence[Callable[[Callback], Callback]], command: Callback) -> Callback:
    for option in reversed(options):
        command = option(command)
    return command


weights_option = click.option(
    "--weights", metavar="COLUMN", help="How much each row counts, or `none`. By default as the base records."
)
