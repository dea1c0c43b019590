"""`kbshell merge`: make one base of several."""

from typing import TYPE_CHECKING, Any

import click

from kbshell.errors import counted
from kbshell.shell.command import Command, force_option, json_option, kb_argument, output_option, pass_session
from kbshell.shell.data_options import data_options, mapping_options, weights_option
from kbshell.shell.outputs import BASE, Output
from kbshell.shell.revising import (
    class_weight_option,
    delivering,
    goal_option,
    show_broken_tests,
)
from kbshell.shell.screen import Screen, Styled, trailing
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.learning.revision.operations import Merged


@click.command("merge", cls=Command)
@kb_argument
@click.argument("others", metavar="KB...", nargs=-1, required=True)
@output_option
@click.option("--data", metavar="FILE", help="Cases that settle the conflicts.")
@goal_option
@weights_option
@class_weight_option
@mapping_options
@data_options
@force_option
@json_option
@pass_session
def command(
    session: Session,
    /,
    kb: str,
    others: tuple[str, ...],
    output: str | None,
    force: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Join the bases of several experts or batches of data, counting shared evidence once.

    Conflicts are listed and, with --data, settled. In the shell, @ is the current base.

    \b
    Examples:
      kbshell merge ann.kb bob.kb -o both.kb
      kbshell merge 2023.kb 2024.kb --data recent.csv -o all.kb
    """
    from kbshell.learning.revision.operations import merge_and_review

    names, screen = [kb, *others], session.screen
    bases = [*map(session.open, names)]
    target = Output(output, BASE, force)
    with screen.monitor(partial=False) as monitor:
        merged = merge_and_review(*bases, monitor=monitor, **choices)
    with delivering(session, merged.base, target, as_json):
        if as_json:
            screen.json(merged.to_json() | {"output": output})
        else:
            _report(screen, merged, names)


def _report(screen: Screen, merged: "Merged", names: list[str]) -> None:
    from kbshell.consultation.wording import place_text, rule_text
    from kbshell.learning.revision.review import ClassFit

    for one, other, outcome in merged.conflicts:
        screen.say(Styled(f"Conflict: {outcome}.", "warning"))
        for statement in (one, other):
            screen.say(f"  {rule_text(statement)}", trailing(place_text(statement)))
    if merged.scores:
        scored = [
            (name, score)
            for name, score in zip([*names, "merged"], merged.scores)
            if isinstance(score, ClassFit)
        ]
        rows = [(name, f"{score.accuracy:.1%}", f"{score.log_loss:.3f}") for name, score in scored]
        screen.table(["On the data", "Accuracy", "Log loss"], rows, "lrr")
    sizes = counted(merged.base.size.rules, "rule"), counted(len(merged.conflicts), "conflict")
    screen.say(Styled(f"Merged {len(names)} bases into {sizes[0]}, with {sizes[1]}.", "heading"))
    show_broken_tests(screen, merged.broken_tests)
