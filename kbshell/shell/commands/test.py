"""`kbshell test`: run a base's own tests."""

from typing import TYPE_CHECKING

import click

from kbshell.errors import counted
from kbshell.shell.command import (
    FINDINGS,
    Command,
    json_option,
    kb_argument,
    more_argument,
    pass_session,
    whole_option,
)
from kbshell.shell.screen import Screen, Styled, trailing
from kbshell.shell.session import CURRENT, Session

if TYPE_CHECKING:
    from kbshell.workbench.testing import Results


@click.command("test", cls=Command)
@kb_argument
@more_argument
@whole_option
@click.option(
    "-k", "--matching", default="", metavar="TEXT", help="Run only the tests with TEXT in their title."
)
@click.option("--coverage", is_flag=True, help="List the rules that fire in no test.")
@click.option("--if-any", is_flag=True, help="Pass if there is no test.")
@json_option
@pass_session
def command(
    session: Session,
    kb: str,
    more: tuple[str, ...],
    whole: bool,
    matching: str,
    coverage: bool,
    if_any: bool,
    as_json: bool,
) -> None:
    """Run the `test` statements of a base. It fails if there is none.

    \b
    Examples:
      kbshell test loan
      kbshell test rules.kb --coverage
    """
    from kbshell.workbench.includes import main_files
    from kbshell.workbench.testing import Results, run_tests

    names = main_files([kb, *more]) if whole and kb != CURRENT else [kb, *more]
    runs = [run_tests(session.open(name), matching) for name in names]
    run = Results(*([item for part in parts for item in part] for parts in zip(*runs)))
    if as_json:
        session.screen.json(run.to_json())
    elif run.outcomes:
        _show(session.screen, run, coverage)
    if not run.outcomes and if_any:
        return
    if not run.outcomes:
        advice = 'Write one, such as: test "a wet day": given rain expect wet.'
        session.screen.error(
            f"No test has `{matching}` in its title." if matching else f"There is no test. {advice}"
        )
    if not run.passed:
        raise click.exceptions.Exit(FINDINGS)


def _show(screen: Screen, run: "Results", coverage: bool) -> None:
    from kbshell.consultation.wording import place_text, rule_text
    from kbshell.shell.conclusions import show_explanation

    for test, failures in run.outcomes:
        mark = Styled("✗ ", "bad") if failures else Styled("✓ ", "good")
        screen.say(mark, test.title, trailing(place_text(test) if failures else ""))
        for message, proof in failures:
            screen.say("  ", Styled(message, "bad"))
            if proof:
                screen.say()
                show_explanation(screen, proof)
                screen.say()
    if coverage and run.uncovered:
        screen.say("\n", Styled("Fired in no test", "heading"))
        for rule in run.uncovered:
            screen.say("  ", rule_text(rule), trailing(place_text(rule)))
    failed, rules = len(run.failed), len(run.covered) + len(run.uncovered)
    verdict = f"{len(run.outcomes) - failed:,} passed" + f", {failed:,} failed" * bool(failed)
    reach = f" {len(run.covered):,} of {counted(rules, 'rule')} fired ({run.coverage:.0%})." if rules else ""
    screen.say("\n", Styled(f"{verdict}.", "bad" if failed else "good"), reach)
