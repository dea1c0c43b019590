"""`kbshell induce`: learn Horn clauses from examples and a background theory."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kbshell.errors import counted
from kbshell.files import note_read
from kbshell.shell.command import (
    FINDINGS,
    Command,
    force_option,
    json_option,
    output_option,
    pass_session,
    seed_option,
    time_limit_option,
    trace_option,
)
from kbshell.shell.outputs import BASE, Output
from kbshell.shell.screen import Screen, Styled
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.learning.ilp.inducing import Induced

_COUNT = click.IntRange(1)


@click.command("induce", cls=Command)
@click.argument("task")
@click.option("--target", metavar="NAME", help="The relation to learn or, in a folder of tables, the column.")
@click.option("--keep", multiple=True, metavar="COLUMN", help="Allow thresholds on a table's date.")
@output_option
@click.option(
    "--weighted/--no-weighted",
    default=None,
    help="Fit weights to the clauses. [if they cross-validate better]",
)
@click.option("--prior", type=float, metavar="P", help="With --weighted: the share of positives in use.")
@click.option("--test", metavar="FILE", help="Score on these examples, or further tables, too.")
@click.option("--folds", type=click.IntRange(0), default=0, metavar="N", help="Cross-validate in N folds.")
@click.option("--bias/--no-bias", default=True, help="Honour the task's bias, or infer all from the data.")
@click.option("--recursion/--no-recursion", default=None, help="Allow clauses that call the target.")
@click.option("--negation/--no-negation", default=None, help="Allow negated literals.")
@click.option("--constants/--no-constants", default=None, help="Allow constants and thresholds.")
@click.option("--invention/--no-invention", default=None, help="Allow invented predicates.")
@click.option("--max-body", type=_COUNT, metavar="N", help="At most so many literals in a body.")
@click.option("--max-variables", type=_COUNT, metavar="N", help="At most so many in a clause.")
@click.option("--max-clauses", type=_COUNT, metavar="N", help="At most so many clauses.")
@click.option(
    "--effort", type=click.FloatRange(0), default=1.0, metavar="TIMES", help="Search so many times as long."
)
@time_limit_option
@trace_option
@seed_option
@force_option
@json_option
@pass_session
def command(
    session: Session,
    /,
    output: str | None,
    time_limit: float | None,
    trace: bool,
    force: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Learn clauses from examples and a background theory.

    TASK is a .kb with examples, a Popper folder (bk.pl, exs.pl, bias.pl), an Aleph triple (.b, .f, .n),
    or a folder or workbook of tables. A .pl output is plain Prolog. Ctrl-C keeps the best clauses so far.

    \b
    Examples:
      kbshell induce trains.kb -o eastbound.kb
      kbshell induce kinship --test kinship/test.pl -o ancestor.pl
      kbshell induce bank --target clients.default --weighted -o risk.kb
    """
    screen = session.screen
    with screen.monitor(time_limit, trace) as monitor:
        from kbshell.language.loading import is_prolog
        from kbshell.learning.ilp.inducing import check_format, induce_and_score
        from kbshell.learning.ilp.task import task_files

        for path in task_files(Path(choices["task"])):
            note_read(path)
        destination = Output(output, BASE, force)
        check_format(output, choices["weighted"])
        if output is not None and is_prolog(Path(output)):
            choices["weighted"] = False
        induced = induce_and_score(**choices, monitor=monitor)
    if not induced.clauses:
        output = None
    elif output is not None:
        destination.write(induced.text(output))
    if as_json:
        screen.json(_figures(induced) | {"output": output})
    else:
        _report(screen, induced, output, aside=output is None and not session.in_shell)
    if not induced.clauses:
        raise click.exceptions.Exit(FINDINGS)
    if session.in_shell:
        session.deliver(induced.kb, None)


def _figures(induced: "Induced") -> dict[str, Any]:
    others = {"test": induced.test, "cross_validation": induced.cross_validation}
    return (
        {"clauses": induced.clauses, "literals": induced.literals, **induced.score.figures()}
        | {name: score and score.figures() for name, score in others.items()}
        | {"program": induced.program, "ended": induced.ended, "reasons": induced.reasons}
    )


def _report(screen: Screen, induced: "Induced", output: str | None, aside: bool) -> None:
    """Where the clauses themselves are the output, the rest goes to standard error."""
    say = screen.note if aside else screen.say
    if induced.clauses:
        screen.say(induced.program.rstrip())
        what = f"Induced {counted(induced.clauses, 'clause')} with {counted(induced.literals, 'literal')}"
        say()
        say(Styled(what, "heading"), f" and wrote {output}." if output else ".")
        scores = {
            "Training": induced.score,
            "Test": induced.test,
            "Cross-validated": induced.cross_validation,
        }
        for name, score in scores.items():
            if score:
                say(f"{name}: {score}.")
    else:
        say(Styled("No clause was found.", "heading"))
    for reason in induced.reasons:
        say(reason)
