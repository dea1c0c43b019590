"""`kbshell check`: find what is probably not meant."""

from collections import Counter
from typing import Any

import click

from kbshell.data.options import ReadOptions
from kbshell.errors import Diagnostic, counted, listing
from kbshell.shell.command import FINDINGS, Command, json_option, kb_argument, pass_session
from kbshell.shell.data_options import data_options, mapping_options
from kbshell.shell.screen import Screen, Styled
from kbshell.shell.session import CURRENT, Session


@click.command("check", cls=Command)
@kb_argument
@click.option("--data", metavar="DATA", help="Past cases: find rules that never fire, and harmful weights.")
@click.option(
    "--skip", multiple=True, metavar="CODE", help="Leave out the findings with a code. May be repeated."
)
@data_options
@mapping_options
@json_option
@pass_session
def command(
    session: Session, kb: str, data: str | None, skip: tuple[str, ...], options: ReadOptions, as_json: bool
) -> None:
    """Find mistakes, typos, dead and redundant rules, contradictions and gaps.

    A comment `# check: skip CODE` on the line of a finding accepts it.

    \b
    Examples:
      kbshell check loan
      kbshell check credit.kb --data clients.csv
    """
    from kbshell.workbench.checks.findings import check

    screen = session.screen
    with screen.monitor(partial=False) as monitor:
        found = check(
            session.base if kb == CURRENT else kb, data, skip=skip, options=options, monitor=monitor
        )
    if as_json:
        screen.json({"findings": [_to_json(each) for each in found]})
    else:
        _show(screen, found)
    if found:
        raise click.exceptions.Exit(FINDINGS)


def _to_json(finding: Diagnostic) -> dict[str, Any]:
    file, line, column = finding.location[:3] if finding.location else (None, None, None)
    place = {"file": file, "line": line, "column": column}
    return {"code": finding.code, **place, "message": finding.message, "hint": finding.hint}


def _show(screen: Screen, findings: list[Diagnostic]) -> None:
    for code, message, place, hint in findings:
        screen.say(Styled(f"{place}: " if place else "", "heading"), Styled(code, "bad"), f": {message}")
        if place:
            screen.say(place.underlined())
        if hint:
            screen.say(Styled(f"  {hint}", "accent"))
        screen.say()
    counts = listing(
        f"{count:,} {code}" for code, count in Counter(each.code for each in findings).most_common()
    )
    screen.say(
        f"{counted(len(findings), 'finding')}: {counts}." if findings else Styled("No findings.", "good")
    )
