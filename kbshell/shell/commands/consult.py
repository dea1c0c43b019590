"""`kbshell consult`: ask, conclude, explain."""

from typing import Any

import click

from kbshell.shell.answering import (
    answers_option,
    answers_output,
    calculus_option,
    give_answers,
    lang_option,
    save_answers,
    set_option,
)
from kbshell.shell.command import Command, force_option, json_option, kb_argument, pass_session
from kbshell.shell.session import Session

cases_option = click.option(
    "--cases", metavar="BASE", help="Show the nearest past cases too, and fall back on them."
)


@click.command("consult", cls=Command)
@kb_argument
@set_option
@answers_option
@click.option("--save", metavar="FILE", help="Save the answers as JSON, for `run --answers`.")
@click.option("--all", "sharpen", is_flag=True, help="Ask on while an answer could still move a belief.")
@calculus_option
@lang_option
@cases_option
@force_option
@json_option
@pass_session
def command(
    session: Session,
    kb: str,
    settings: tuple[str, ...],
    answers_file: str | None,
    save: str | None,
    sharpen: bool,
    calculus: str | None,
    lang: str | None,
    cases: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Answer questions until every goal is decided, then see the result.

    At any question, type `help`, `why`, `how`, `back` or `unknown`. Answers may come from a pipe, one a line.

    \b
    Examples:
      kbshell consult loan
      kbshell consult credit.kb --set duration=24 --save client.json
    """
    from kbshell.shell.dialogue import Dialogue

    if answers_file == "-":
        raise click.UsageError("Standard input is for the dialogue. Give --answers a file, or use `run`.")
    case = session.consultation = session.speaking(session.open(kb).consult(calculus), lang)
    destination = answers_output(case, save, force)
    give_answers(session.screen, case, settings, answers_file)
    use_cases(session, cases)
    session.screen.aside = as_json
    try:
        Dialogue(session).hold(sharpen)
    finally:  # answers that took time to give outlive a Ctrl-C
        session.screen.aside = False
        if destination and case.answers:
            save_answers(case.answers, destination)
    if as_json:
        session.screen.json(result_of(session))


def use_cases(session: Session, path: str | None) -> None:
    """Set a case base, or none, beside the consultation. One that does not fit is refused now."""
    session.cases = None
    if path is not None:
        from kbshell.cases.casebase import CaseBase
        from kbshell.cases.precedents import shared_names

        shared_names(session.consultation, cases := CaseBase(path))
        session.cases = cases


def result_of(session: Session) -> dict[str, Any]:
    if session.cases is None:
        return session.consultation.to_json()
    from kbshell.shell.proposals import with_precedents

    return with_precedents(session.consultation.to_json(), session.consultation, session.cases)
