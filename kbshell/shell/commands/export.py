"""`kbshell export`: write a base as SQL, Prolog, JSON or a table of rules."""

from pathlib import PurePath
from typing import Any

import click

from kbshell.data.options import AS_FOUND, ReadOptions
from kbshell.errors import listing
from kbshell.exchange.formats import EXPORTERS
from kbshell.shell.command import Command, force_option, kb_argument, output_option, pass_session
from kbshell.shell.data_options import cell_options, mapping_options
from kbshell.shell.outputs import BY_FORMAT, Output
from kbshell.shell.session import Session

SUFFIXES = {exporter.suffix: name for name, exporter in EXPORTERS.items() if exporter.suffix}


@click.command("export", cls=Command)
@kb_argument
@click.option(
    "--to",
    type=click.Choice([*EXPORTERS], case_sensitive=False),
    help="The format. By default, what the output's name ends in.",
)
@click.option("--dialect", metavar="NAME", help="For SQL: duckdb (the default), sqlite, postgresql or spark.")
@click.option("--table", metavar="[SCHEMA.]NAME", help="For SQL: the table to score. By default, `cases`.")
@click.option(
    "--goal", metavar="NAME", help="For SQL or a scorecard: what to decide. By default, the first goal."
)
@click.option("--beliefs", is_flag=True, help="For SQL: add the belief in each value.")
@click.option("--explain", is_flag=True, help="For SQL: add four reasons, and the risk beside hard rules.")
@click.option("--prefix", metavar="TEXT", help="For SQL: put this before the names of the new columns.")
@click.option(
    "--score", type=float, metavar="POINTS", help="For a scorecard: the score at --odds; 600 by default."
)
@click.option(
    "--odds",
    type=float,
    metavar="N",
    help="For a scorecard: the odds of the better class there; 50 by default.",
)
@click.option(
    "--double", type=float, metavar="POINTS", help="For a scorecard: what doubles the odds; 20 by default."
)
@click.option(
    "--step",
    type=float,
    metavar="POINTS",
    help="For a scorecard: how far a slope's bins lie apart; 2 by default.",
)
@click.option("--data", metavar="DATA", help="For a scorecard: rows on which to count what rounding changes.")
@mapping_options
@cell_options
@output_option
@force_option
@pass_session
def command(
    session: Session,
    /,
    kb: str,
    to: str | None,
    options: ReadOptions,
    output: str | None,
    force: bool,
    **settings: Any,
) -> None:
    """Write a base as one SQL query that scores a table, as Prolog, as JSON, or as a table of its rules.

    \b
    Examples:
      kbshell export loan --to sql --dialect postgresql --table clients -o score.sql
      kbshell export access --to prolog -o access.pl
      kbshell export loan -o rules.csv
      kbshell export loan -o rules.xlsx
      kbshell export credit.kb --to scorecard --data clients.csv -o card.xlsx
    """
    from kbshell.exchange.exporting import export

    to = to or SUFFIXES.get(PurePath(output or "").suffix.lower())
    if to is None:
        raise click.UsageError(f"Choose a format with --to, among {listing(EXPORTERS)}.")
    settings = {name: given for name, given in settings.items() if given is not None and given is not False}
    for name in (*settings, *["options"] * (options != AS_FOUND)):
        if name not in EXPORTERS[to].takes:
            formats = " or ".join(each for each, exporter in EXPORTERS.items() if name in exporter.takes)
            raise click.UsageError(
                f"{'Reading a table' if name == 'options' else f'--{name}'} goes with --to {formats}."
            )
    if to == "xlsx" and not output:
        raise click.UsageError("A workbook needs a file: add -o rules.xlsx.")
    base = session.open(kb)
    target = Output(output, BY_FORMAT[to], force)
    with session.screen.monitor(partial=False) as monitor:
        text = export(base, to, destination=output, options=options, monitor=monitor, **settings)
    if isinstance(text, bytes):
        with target.open() as file:
            file.write(text)
        session.screen.note(f"Wrote {target}.")
        return
    session.write(text, target)
