"""`kbshell tune`: fit every weight of a base to cases."""

from typing import Any

import click

from kbshell.shell.command import Command, pass_session
from kbshell.shell.revising import improve, improving_options
from kbshell.shell.session import Session


@click.command("tune", cls=Command)
@click.option("--grow", is_flag=True, help="Also add and delete links and intermediate propositions.")
@click.option("--extract", is_flag=True, help="Turn the tuned weights into logical M-of-N rules.")
@click.option(
    "--pull", type=float, default=1.0, metavar="X", help="How firmly weights are held where they were."
)
@improving_options
@pass_session
def command(session: Session, /, **choices: Any) -> None:
    """Fit all the weights to past cases, through every level. Logical rules are softened first.

    It shows each change with its evidence, and the score on rows that it did not train on. A rule marked
    [fixed] is never touched. Without DATA, it uses what the `feedback` verb has gathered.

    \b
    Examples:
      kbshell tune credit.kb 2024.csv -o tuned.kb
      kbshell tune promoters.kb promoters.csv --grow --extract -o crisp.kb
    """
    from kbshell.learning.revision.operations import tune_and_review

    improve(session, tune_and_review, **choices)
