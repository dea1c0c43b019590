"""`kbshell revise`: let cases correct an expert's rules."""

from typing import Any

import click

from kbshell.shell.command import Command, pass_session, trace_option
from kbshell.shell.revising import improve, improving_options
from kbshell.shell.session import Session


@click.command("revise", cls=Command)
@click.option(
    "--method", type=click.Choice(["kex+", "kex"]), default="kex+", help="`kex` is the published algorithm."
)
@improving_options
@trace_option
@pass_session
def command(session: Session, /, **choices: Any) -> None:
    """Correct the rules from past cases: only the few edits that the data pay for.

    It shows each change with its evidence, and the score on rows that it did not train on. A rule marked
    [fixed] is never touched. Without DATA, it uses what the `feedback` verb has gathered.

    \b
    Examples:
      kbshell revise credit.kb 2024.csv -o credit-2024.kb
      kbshell revise credit.kb 2023.csv --validate 2024.csv -o revised.kb
    """
    from kbshell.learning.revision.operations import revise_and_review

    improve(session, revise_and_review, **choices)
