"""`kbshell diff`: compare the meaning of two bases."""

import click

from kbshell.shell.command import json_option, pass_session
from kbshell.shell.session import Session


@click.command("diff")
@click.argument("old")
@click.argument("new")
@json_option
@pass_session
def command(session: Session, old: str, new: str, as_json: bool) -> None:
    """Show the rules added, removed, reweighted and changed from OLD to NEW.

    \b
    Examples:
      kbshell diff loan mine.kb
    """
    from kbshell.analysis.diff import diff
    from kbshell.shell.differences import show_diff

    changes = diff(session.open(old).theory, session.open(new).theory)
    if as_json:
        session.screen.json(changes.to_json())
    else:
        show_diff(session.screen, changes)
