"""`kbshell query`: the solutions of a goal."""

from typing import TYPE_CHECKING

import click

from kbshell.errors import named
from kbshell.shell.answering import answers_option, gather_answers, set_option
from kbshell.shell.command import Command, json_option, pass_session
from kbshell.shell.screen import Screen, Styled
from kbshell.shell.session import CURRENT, Session

if TYPE_CHECKING:
    from kbshell.consultation.queries import Solutions

MOST_IN_SHELL = 100
_LINES_AT_A_TIME = 2**14


@click.command("query", cls=Command)
@click.argument("kb", nargs=-1, required=True)
@click.argument("goal")
@click.option("--count", is_flag=True, help="Print only how many solutions there are.")
@click.option(
    "--all", "everything", is_flag=True, help="Include uncertain solutions that are not decided true."
)
@click.option("--first", type=click.IntRange(0), metavar="N", help="Print only the first solutions.")
@click.option("--explain", is_flag=True, help="Show the proofs of one relation, or the missing step.")
@set_option
@answers_option
@click.option(
    "--max-facts", type=click.IntRange(1), metavar="N", help="Stop after deriving so many facts. [20000000]"
)
@click.option(
    "--max-depth",
    type=click.IntRange(1),
    metavar="N",
    help="Stop a recursion that makes new terms after so many rounds. [100000]",
)
@json_option
@pass_session
def command(
    session: Session,
    kb: tuple[str, ...],
    goal: str,
    count: bool,
    everything: bool,
    first: int | None,
    explain: bool,
    settings: tuple[str, ...],
    answers_file: str | None,
    max_facts: int | None,
    max_depth: int | None,
    as_json: bool,
) -> None:
    """List the solutions of a goal, from the facts and rules in one or more files.

    \b
    Examples:
      kbshell query access "may(User, write, payroll)"
      kbshell query rules.pl facts.pl "ancestor(X, Y), \\+ parent(X, Y)" --count
      kbshell query access "may(dana, read, payroll)" --explain
    """
    screen = session.screen
    case = session.consultation if kb == (CURRENT,) else session.open(*kb).run()
    if limits := {name: most for name, most in (("facts", max_facts), ("depth", max_depth)) if most}:
        case.relations.limits = case.relations.limits._replace(**limits)
    if settings or answers_file:
        case.tell_all(gather_answers(case, settings, answers_file))
    solutions = case.query(goal, undecided=everything)
    proof = case.how(goal) if explain else None
    if as_json:
        answers = {} if count else {"answers": solutions[:first]}
        needed = {"needed": solutions.needed} if solutions.needed else {}
        screen.json(
            {"count": len(solutions)} | answers | needed | ({"proof": proof.to_json()} if proof else {})
        )
        return
    if count:
        screen.say(len(solutions))
    else:
        _show(
            screen,
            solutions,
            MOST_IN_SHELL if first is None and session.in_shell and session.keyboard.interactive else first,
        )
    if solutions.needed:
        screen.note(f"The solutions may change with {named(solutions.needed)}.")
    if proof:
        from kbshell.shell.conclusions import show_explanation

        screen.say()
        show_explanation(screen, proof)


def _show(screen: Screen, solutions: "Solutions", first: int | None) -> None:
    """A line for each solution, spelt as it could be typed."""
    from kbshell.consultation.wording import belief_text
    from kbshell.language import format_term

    shown = len(range(len(solutions))[:first])
    for start in range(0, shown, _LINES_AT_A_TIME):
        columns = solutions.columns(slice(start, min(shown, start + _LINES_AT_A_TIME)), format_term)
        beliefs = [f"  belief {belief_text(each)}" for each in columns.pop("belief", ())]
        template = ", ".join(f"{name} = {{}}" for name in columns) or (
            "yes" if solutions.beliefs is None or solutions.beliefs[0] > 0.5 else "no"
        )
        rows = zip(*columns.values(), beliefs or [""] * min(shown - start, _LINES_AT_A_TIME))
        screen.say("\n".join(f"{template}{{}}".format(*row) for row in rows))
    if not solutions:
        screen.say("undecided" if solutions.needed else "no")
    elif shown < len(solutions):
        screen.note(Styled(f"and {len(solutions) - shown:,} more; `--first N` shows more of them", "dim"))
