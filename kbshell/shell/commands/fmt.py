"""`kbshell fmt`: rewrite bases in the standard style."""

from pathlib import Path

import click

from kbshell.errors import KbshellError, counted
from kbshell.files import read_text, update_text
from kbshell.shell.command import FINDINGS, Command, json_option, kb_argument, pass_session
from kbshell.shell.session import CURRENT, Session


@click.command("fmt", cls=Command)
@kb_argument
@click.argument("more", nargs=-1, metavar="[KB]...")
@click.option("--check", is_flag=True, help="Change nothing, and fail if a file is not in the style.")
@json_option
@pass_session
def command(session: Session, kb: str, more: tuple[str, ...], check: bool, as_json: bool) -> None:
    """Rewrite bases in place, in the one standard style. Comments and order stay.

    \b
    Examples:
      kbshell fmt rules.kb
      kbshell fmt --check *.kb
    """
    from kbshell.base import find
    from kbshell.workbench.editing.formatting import formatted

    changed = {}
    for name in (kb, *more):  # a mistake in any file leaves all of them alone
        text = session.base.document.draft().home.text if name == CURRENT else read_text(find(name))
        if (tidy := formatted(text, name)) != text:
            changed[name] = text, tidy
    for name, (text, tidy) in changed.items() if not check else ():
        if name == CURRENT:
            session.base.rewrite(tidy)
        elif find(name) != Path(name):
            raise KbshellError(f"`{name}` is bundled with kbshell and is not changed.")
        else:
            update_text(name, tidy, expected=text)
    if as_json:
        session.screen.json({"changed": list(changed)})
    else:
        for name in changed:
            shown = "the current base" if name == CURRENT else name
            session.screen.say(f"{'Would reformat' if check else 'Reformatted'} {shown}")
        if tidy_ones := len({kb, *more}) - len(changed):
            session.screen.say(f"{counted(tidy_ones, 'file')} already in the style.")
    if check and changed:
        raise click.exceptions.Exit(FINDINGS)
