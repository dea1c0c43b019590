"""`kbshell run`: decide one case."""

import click

from kbshell.shell.answering import answers_option, calculus_option, give_answers, lang_option, set_option
from kbshell.shell.command import Command, json_option, kb_argument, pass_session
from kbshell.shell.commands.consult import cases_option, result_of, use_cases
from kbshell.shell.session import Session


@click.command("run", cls=Command)
@kb_argument
@set_option
@answers_option
@click.option(
    "--unseen", is_flag=True, help="Accept values that the base does not declare, or was not learned from."
)
@click.option("--explain", is_flag=True, help="Show the proof of each goal.")
@click.option("--trace", is_flag=True, help="Show the chaining, step by step.")
@calculus_option
@lang_option
@cases_option
@json_option
@pass_session
def command(
    session: Session,
    kb: str,
    settings: tuple[str, ...],
    answers_file: str | None,
    unseen: bool,
    explain: bool,
    trace: bool,
    calculus: str | None,
    lang: str | None,
    cases: str | None,
    as_json: bool,
) -> None:
    """Decide one case from the answers given. All else is unknown.

    \b
    Examples:
      kbshell run loan --set income=80000 --set account=high --set unemployed=no
      kbshell run loan --answers client.json --explain
      echo '{"income": 80000}' | kbshell run loan --answers - --json
    """
    from kbshell.scoring.results import scored_json
    from kbshell.shell.conclusions import show_explanation, show_result

    screen, case = session.screen, session.speaking(session.open(kb).run(calculus=calculus), lang)
    give_answers(screen, case, settings, answers_file, strict=not unseen)
    session.consultation = case
    use_cases(session, cases)
    if as_json:
        extras = ({"trace": case.trace().to_json()} if trace else {}) | (
            {"proof": case.how().to_json()} if explain else {}
        )
        screen.json(result_of(session) | scored_json(case, explain) | extras)
        return
    if trace:
        show_explanation(screen, case.trace())
        screen.say()
    show_result(screen, case, before_proof=explain)
    if session.cases is not None:
        from kbshell.shell.proposals import show_precedents

        show_precedents(screen, case, session.cases)
    if explain:
        screen.say()
        show_explanation(screen, case.how())
