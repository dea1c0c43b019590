"""`kbshell abduce`: which causes would explain these effects?"""

from typing import TYPE_CHECKING

import click

from kbshell.errors import counted, listing
from kbshell.shell.answering import answers_option, gather_answers, set_option
from kbshell.shell.command import (
    FINDINGS,
    Command,
    extra_output_option,
    force_option,
    json_option,
    kb_argument,
    pass_session,
    time_limit_option,
)
from kbshell.shell.outputs import BASE, Output
from kbshell.shell.screen import Screen, Styled
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.abduction.diagnosis import Abduction


@click.command("abduce", cls=Command)
@kb_argument
@click.argument("effects", nargs=-1, metavar="[EFFECT]...")
@set_option
@answers_option
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", help="List at most so many sets.")
@click.option("--max-causes", type=click.IntRange(0), metavar="N", help="Try no larger sets.")
@extra_output_option
@time_limit_option
@force_option
@json_option
@pass_session
def command(
    session: Session,
    kb: str,
    effects: tuple[str, ...],
    settings: tuple[str, ...],
    answers_file: str | None,
    limit: int,
    max_causes: int | None,
    output: str | None,
    time_limit: float | None,
    force: bool,
    as_json: bool,
) -> None:
    """List the smallest sets of causes that explain some effects, by logical cause-to-effect rules.

    An EFFECT is a name that was observed, or NAME=VALUE. With -o, write diagnostic rules that lead from
    each effect back to its causes.

    \b
    Examples:
      kbshell abduce engine.kb overheats puddle=no
      kbshell abduce engine.kb -o diagnosis.kb
    """
    from kbshell.abduction.diagnosis import abduce, diagnostic_rules

    screen, base = session.screen, session.open(kb)
    target = Output(output, BASE, force)
    pairs = tuple(each if "=" in each else f"{each}=yes" for each in effects)
    observed = gather_answers(base.run(), (*pairs, *settings), answers_file)
    with screen.monitor(time_limit) as monitor:
        rules = diagnostic_rules(base, observed, monitor) if output else None
        asked = not output or any(not base.network().symbol(name).is_input for name in observed)
        found = abduce(base, observed, limit=limit, max_causes=max_causes, monitor=monitor) if asked else None
    if rules:
        session.deliver(rules, target)
    if as_json:
        screen.json((found._asdict() if found else {}) | ({"rules": rules.size.rules} if rules else {}))
    elif found:
        _show(screen, found)
    if rules and target and not as_json:
        screen.say(f"Wrote {counted(rules.size.rules, 'diagnostic rule')} to {output}.")
    if found and not found.explanations:
        raise click.exceptions.Exit(FINDINGS)


def _show(screen: Screen, found: "Abduction") -> None:
    for place, causes in enumerate(found.explanations, 1):
        screen.say(Styled(f"{place:>3}. ", "dim"), " and ".join(causes) or "No cause is needed.")
    if not found.complete:
        screen.say(Styled("The search ended early, so there may be more, none of them smaller.", "dim"))
    elif found.unexplained:
        screen.say(f"Nothing explains {listing(found.unexplained)}.")
    elif not found.explanations:
        screen.say("Each observation has an explanation, but no set of causes explains them together.")
