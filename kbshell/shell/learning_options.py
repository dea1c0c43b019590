"""The options that the commands which learn from a table share."""

from collections.abc import Callable
from typing import Any

import click


def row_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Columns that say how much a row counts, and how rows are split for a score."""
    return click.option("--weights", metavar="COLUMN", help="How much each row counts.")(
        split_options(command)
    )


def split_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for flag, text in (
        ("--by-date", "Score on the latest rows by this column."),
        ("--group", "Keep rows with the same value, such as a client, on one side of a split."),
    ):
        command = click.option(flag, metavar="COLUMN", help=text)(command)
    return command
