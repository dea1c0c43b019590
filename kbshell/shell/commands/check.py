"""`kbshell check`: find what is probably not meant."""

from collections import Counter
from itertools import chain
from typing import Any

import click

from kbshell.data.options import ReadOptions
from kbshell.errors import Diagnostic, counted, listing
from kbshell.shell.command import (
    FINDINGS,
    Command,
    json_option,
    kb_argument,
    more_argument,
    pass_session,
    whole_option,
)
from kbshell.shell.data_options import data_options, mapping_options
from kbshell.shell.screen import Screen, Styled
from kbshell.shell.session import CURRENT, Session


@click.command("check", cls=Command)
@kb_argument
@more_argument
@whole_option
@click.option("--data", metavar="DATA", help="Past cases: find rules that never fire, and harmful weights.")
@click.option(
    "--skip", multiple=True, metavar="CODE", help="Leave out the findings with a code. May be repeated."
)
@click.option(
    "--format", "form", type=click.Choice(["github", "sarif"]), help="Write GitHub's annotations, or SARIF."
)
@data_options
@mapping_options
@json_option
@pass_session
def command(
    session: Session,
    kb: str,
    more: tuple[str, ...],
    whole: bool,
    form: str | None,
    data: str | None,
    skip: tuple[str, ...],
    options: ReadOptions,
    as_json: bool,
) -> None:
    """Find mistakes, typos, dead and redundant rules, contradictions and gaps.

    A comment `# check: skip CODE` on the line of a finding accepts it.

    \b
    Examples:
      kbshell check loan
      kbshell check credit.kb --data clients.csv
      kbshell check *.kb --whole --format github
    """
    from kbshell.base import check
    from kbshell.workbench.annotations import github_annotation, sarif
    from kbshell.workbench.includes import main_files

    if form and as_json:
        raise click.UsageError("Choose --json or --format.")
    names = main_files([kb, *more]) if whole and kb != CURRENT else [kb, *more]
    screen = session.screen
    with screen.monitor(partial=False) as monitor:
        bases = (session.base if name == CURRENT else name for name in names)
        each_own = (check(base, data, skip=skip, options=options, monitor=monitor) for base in bases)
        found = list(dict.fromkeys(chain.from_iterable(each_own)))
    if form == "github":
        for finding in found:
            screen.say(github_annotation(finding))
    elif form == "sarif":
        screen.json(sarif(found))
    elif as_json:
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
