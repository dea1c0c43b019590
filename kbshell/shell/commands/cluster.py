"""`kbshell cluster`: a hierarchy of concepts, formed without labels."""

from typing import Any

import click

from kbshell.shell.command import (
    Command,
    json_option,
    pass_session,
    seed_option,
    time_limit_option,
    trace_option,
)
from kbshell.shell.data_options import data_options
from kbshell.shell.session import Session


@click.command("cluster", cls=Command)
@click.argument("data")
@click.option("--label", metavar="COLUMN", help="Keep a column out, and show how the concepts match it.")
@click.option("--levels", type=click.IntRange(1), metavar="N", help="By default, as many as fit a page.")
@click.option("--option", "pairs", multiple=True, metavar="KEY=VALUE", help="Any setting of `cobweb`.")
@time_limit_option
@trace_option
@seed_option
@data_options
@json_option
@pass_session
def command(
    session: Session,
    /,
    pairs: tuple[str, ...],
    time_limit: float | None,
    trace: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Group the rows of a table into a tree of concepts, by COBWEB. No target is needed.

    \b
    Examples:
      kbshell cluster clients.csv
      kbshell cluster penguins.csv --label species --levels 2
    """
    from kbshell.learning import settings
    from kbshell.learning.streams.clustering import cluster

    with session.screen.monitor(time_limit, trace) as monitor:
        found = cluster(**choices, settings=settings.pairs(pairs, "max_depth=3"), monitor=monitor)
    if as_json:
        session.screen.json(found)
    else:
        session.screen.say(str(found))
