"""The options that `learn` and `compare` share."""

from collections.abc import Callable
from typing import Any

import click


def row_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Columns that say how much a row counts, and how rows are split for a score."""
    for flag, text in (
        ("--by-date", "Score on the latest rows by this column."),
        ("--group", "Keep rows with the same value, such as a client, on one side of a split."),
        ("--weights", "How much each row counts."),
    ):
        command = click.option(flag, metavar="COLUMN", help=text)(command)
    return command
