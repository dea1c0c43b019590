"""The options that the commands which learn from a table share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from kbshell.errors import KbshellError

if TYPE_CHECKING:
    from kbshell.learning.preparing import ClassWeights


def row_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Columns that say how much a row counts, and how rows are split for a score."""
    return click.option("--weights", metavar="COLUMN", help="How much each row counts.")(
        split_options(command)
    )


def class_weights_in(texts: tuple[str, ...], words: tuple[str, ...] = ("balanced",)) -> "ClassWeights":
    """From the values of --class-weight, which may be one of some `words` instead."""
    if len(texts) == 1 and texts[0] in words:
        return texts[0]
    try:
        return {name.strip(): float(weight) for name, weight in (text.rsplit("=", 1) for text in texts)}
    except ValueError:
        alone = " or ".join(f"`{word}`" for word in words)
        raise KbshellError(f"Write --class-weight as CLASS=NUMBER, or as {alone} alone.") from None


def split_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for flag, text in (
        ("--by-date", "Score on the latest rows by this column."),
        ("--group", "Keep rows with the same value, such as a client, on one side of a split."),
    ):
        command = click.option(flag, metavar="COLUMN", help=text)(command)
    return command
