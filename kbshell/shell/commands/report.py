"""`kbshell report`: write a page about a base."""

import click

from kbshell.data.options import ReadOptions
from kbshell.shell.command import Command, force_option, kb_argument, output_option, pass_session
from kbshell.shell.data_options import data_options, mapping_options
from kbshell.shell.outputs import PAGE, Output
from kbshell.shell.session import Session

cases_option = click.option(
    "--cases",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Show the N worst-judged rows, with their answers. By default the page holds no row's answers.",
)


@click.command("report", cls=Command)
@kb_argument
@click.argument("data", required=False)
@click.option("--goal", metavar="NAME", help="The goal to score and draw, where there are several.")
@cases_option
@click.option("--tables", is_flag=True, help="List the rows of every relation, not only of look-up tables.")
@click.option("--title", metavar="TEXT", help="The heading of the page.")
@output_option
@force_option
@mapping_options
@data_options
@pass_session
def command(
    session: Session,
    kb: str,
    data: str | None,
    goal: str | None,
    cases: int,
    tables: bool,
    title: str | None,
    output: str | None,
    force: bool,
    options: ReadOptions,
) -> None:
    """Write one self-contained HTML page: the rules in words, their network, and how they do on DATA.

    \b
    Examples:
      kbshell report loan -o loan.html
      kbshell report credit.kb last-quarter.csv -o credit.html
    """
    from kbshell.exchange.reports.reports import report

    base = session.open(kb)
    target = Output(output, PAGE, force)
    with session.screen.monitor(partial=False) as monitor:
        page = report(
            base, data, goal=goal, cases=cases, tables=tables, title=title, options=options, monitor=monitor
        )
    session.write(page, target)
