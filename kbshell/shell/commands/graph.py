"""`kbshell graph`: draw the inference network, or a proof."""

from pathlib import PurePath

import click

from kbshell.shell.answering import answers_option, give_answers, set_option
from kbshell.shell.command import Command, force_option, kb_argument, output_option, pass_session
from kbshell.shell.outputs import BY_FORMAT, Output
from kbshell.shell.session import CURRENT, Session

SUFFIXES = {".svg": "svg", ".dot": "dot", ".gv": "dot", ".mmd": "mermaid", ".mermaid": "mermaid"}


@click.command("graph", cls=Command)
@kb_argument
@click.option(
    "--to",
    "--format",
    type=click.Choice(["svg", "dot", "mermaid"]),
    help="The format. By default, what the output's name ends in, or SVG.",
)
@click.option("--goal", metavar="NAME", help="Draw only what this name rests on.")
@click.option("--depth", type=click.IntRange(1), metavar="N", help="Draw only N levels of rules.")
@click.option("--rules/--no-rules", default=None, help="Give each rule a box. By default, up to 40 get one.")
@click.option("--proof", is_flag=True, help="Draw the proof of a case: in the shell, of the current one.")
@set_option
@answers_option
@output_option
@force_option
@pass_session
def command(
    session: Session,
    kb: str,
    to: str | None,
    goal: str | None,
    depth: int | None,
    rules: bool | None,
    proof: bool,
    settings: tuple[str, ...],
    answers_file: str | None,
    output: str | None,
    force: bool,
) -> None:
    """Draw the inference network or, given answers, the proof of that case.

    \b
    Examples:
      kbshell graph loan -o loan.svg
      kbshell graph loan --goal fraud --to mermaid
      kbshell graph loan --set income=80000 --set unemployed=no -o proof.svg
    """
    from kbshell.exchange.reports.pictures import graph

    suffix = PurePath(output or "").suffix.lower()
    if not to and suffix and suffix not in SUFFIXES:
        raise click.UsageError(f"A graph is written as .svg, .dot or .mmd, not as {suffix}.")
    to = to or SUFFIXES.get(suffix, "svg")
    target = Output(output, BY_FORMAT[to], force)
    base, case = session.open(kb), None
    if settings or answers_file:
        case = base.run()
        give_answers(session.screen, case, settings, answers_file)
    elif proof:
        case = session.consultation if kb == CURRENT else base.run()
    drawn = graph(case or base, goal=goal, depth=depth, rules=rules)
    notations = {"svg": drawn.to_svg, "dot": drawn.to_dot, "mermaid": drawn.to_mermaid}
    session.write(notations[to](), target)
