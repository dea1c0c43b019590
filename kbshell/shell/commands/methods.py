"""`kbshell methods`: the learners, and when to use each."""

import click

from kbshell.shell.command import Command, json_option, pass_session
from kbshell.shell.screen import Styled
from kbshell.shell.session import Session


@click.command("methods", cls=Command)
@click.argument("names", nargs=-1, metavar="[METHOD]...")
@json_option
@pass_session
def command(session: Session, names: tuple[str, ...], as_json: bool) -> None:
    """List the learning methods with a line on when to use each, or show the settings of some.

    \b
    Examples:
      kbshell methods
      kbshell methods id3 cn2
    """
    from kbshell.learning.comparison import methods

    screen, found = session.screen, methods(names)
    if as_json:
        screen.json({"methods": found})
    elif names:
        for method in found:
            screen.say(Styled(method.name, "heading"), f": {method.advice}")
            for key, default in method.settings.items():
                screen.say(f"  --option {key}={_spelt(default)}")
    else:
        rows = ((Styled(each.name, "accent"), "✓" * each.incremental, each.advice) for each in found)
        screen.table(["method", "stream", "when to use it"], rows)
        screen.say(Styled("\n`kbshell methods NAME` shows a method's settings.", "dim"))


def _spelt(default: object) -> str:
    """A default as --option takes it."""
    if isinstance(default, tuple):
        return ",".join(default)
    return ("yes" if default else "no") if isinstance(default, bool) else str(default).lower()
