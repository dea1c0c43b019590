"""`kbshell diff`: compare the meaning of two bases."""

import click

from kbshell.data.options import ReadOptions
from kbshell.shell.command import json_option, pass_session
from kbshell.shell.data_options import data_options, mapping_options
from kbshell.shell.session import CURRENT, Session


@click.command("diff")
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option(
    "--data", metavar="DATA", help="Show which decisions flip on these rows, and how the score moves."
)
@click.option("--goal", metavar="NAME", help="The goal to compare, if there are several.")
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
    """
    from kbshell.api.base import KnowledgeBase
    from kbshell.api.differences import diff
    from kbshell.shell.differences import show_diff, show_impact

    if new is None and not session.in_shell:
        raise click.UsageError("Name two bases, OLD and NEW.", click.get_current_context())
    bases = session.open(old) if old else KnowledgeBase(session.base.saved), session.open(new or CURRENT)
    with session.screen.monitor() as monitor:
        difference = diff(*bases, data, goal=goal, options=options, monitor=monitor)
    if as_json:
        session.screen.json(difference.to_json())
        return
    show_diff(session.screen, difference.changes)
    if difference.impact:
        show_impact(session.screen, difference.impact)
