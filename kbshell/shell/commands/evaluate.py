"""`kbshell evaluate`: score a model against known outcomes."""

from typing import Any

import click

from kbshell.data.options import ReadOptions
from kbshell.shell.command import Command, json_option, kb_argument, pass_session
from kbshell.shell.data_options import data_options, mapping_options, weights_option
from kbshell.shell.scoring import Chosen, deciding_options
from kbshell.shell.session import Session


@click.command("evaluate", cls=Command)
@kb_argument
@click.argument("data")
@click.option("--positive", metavar="VALUE", help="The class to show cut-offs and calibration for.")
@click.option(
    "--by", metavar="COLUMN", help="Compare the groups of a column, whether or not the base reads it."
)
@weights_option
@deciding_options
@mapping_options
@data_options
@json_option
@pass_session
def command(
    session: Session,
    /,
    kb: str,
    data: str,
    positive: str | None,
    by: str | None,
    weights: str | None,
    options: ReadOptions,
    as_json: bool,
    **deciding: Any,
) -> None:
    """Compare decisions and beliefs with the goal's column of DATA.

    KB may also be a saved model or a case base. DATA is a CSV, Excel or Parquet file, or - for a pipe.

    \b
    Examples:
      kbshell evaluate credit.kb last-quarter.csv
      kbshell evaluate credit.kb last-quarter.csv --cutoff bad=0.2 --save
      kbshell evaluate credit.kb last-quarter.csv --by sex
      kbshell evaluate loan.kb clients.csv --column loan=Default --value loan:refuse=1
    """
    from kbshell.scoring.evaluating import evaluate
    from kbshell.shell.figures import show_evaluation

    screen, chosen = session.screen, Chosen(session, kb, options, **deciding)
    with screen.monitor(partial=False) as monitor:
        result = evaluate(
            chosen.model,
            data,
            goal=chosen.goal,
            positive=positive,
            by=by,
            weights=weights,
            options=options,
            monitor=monitor,
        )
    screen.json(result.to_data()) if as_json else show_evaluation(screen, result)
    chosen.save(monitor.inferred)
