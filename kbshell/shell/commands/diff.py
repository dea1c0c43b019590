"""`kbshell diff`: compare the meaning of two bases."""

import click

from kbshell.data.options import ReadOptions
from kbshell.shell.command import Command, force_option, json_option, output_option, pass_session
from kbshell.shell.commands.report import cases_option
from kbshell.shell.data_options import data_options, mapping_options
from kbshell.shell.outputs import PAGE, Output
from kbshell.shell.session import CURRENT, Session


@click.command("diff", cls=Command)
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option(
    "--data", metavar="DATA", help="Show which decisions flip on these rows, and how the score moves."
)
@click.option("--goal", metavar="NAME", help="The goal to compare, if there are several.")
@click.option("--html", is_flag=True, help="Write it as one self-contained page, like `report`.")
@cases_option
@click.option("--tables", is_flag=True, help="List the changed rows of every relation on the page.")
@output_option
@force_option
@data_options
@mapping_options
@json_option
@pass_session
def command(
    session: Session,
    old: str | None,
    new: str | None,
    data: str | None,
    goal: str | None,
    html: bool,
    cases: int,
    tables: bool,
    output: str | None,
    force: bool,
    options: ReadOptions,
    as_json: bool,
) -> None:
    """Show the rules added, removed, reweighted and changed from OLD to NEW.

    Layout, comments and order do not count. In the shell, NEW is the current base if you leave it out, and
    OLD is the base as it was last loaded or saved.

    \b
    Examples:
      kbshell diff credit.kb revised.kb
      kbshell diff credit.kb revised.kb --data clients.csv
      kbshell diff credit.kb revised.kb --data clients.csv --html -o changes.html
    """
    from kbshell.base import KnowledgeBase
    from kbshell.shell.differences import show_diff, show_impact
    from kbshell.workbench.differences import diff

    if new is None and not session.in_shell:
        raise click.UsageError("Name two bases, OLD and NEW.", click.get_current_context())
    if html and as_json:
        raise click.UsageError("Choose --html or --json.", click.get_current_context())
    if (output or cases) and not html:
        raise click.UsageError(
            f"{'-o' if output else '--cases'} is for a page, so it needs --html.", click.get_current_context()
        )
    target = Output(output, PAGE, force)
    before = session.open(old) if old else KnowledgeBase(session.base.document.saved)
    after = session.open(new or CURRENT)
    if html:
        from kbshell.exchange.reports.reports import report

        with session.screen.monitor(partial=False) as monitor:
            page = report(
                after,
                data,
                since=before,
                goal=goal,
                cases=cases,
                tables=tables,
                options=options,
                monitor=monitor,
            )
        session.write(page, target)
        return
    with session.screen.monitor(partial=False) as monitor:
        difference = diff(before, after, data, goal=goal, options=options, monitor=monitor)
    if as_json:
        session.screen.json(difference.to_json())
        return
    show_diff(session.screen, difference.changes)
    if difference.impact:
        show_impact(session.screen, difference.impact)
