"""The command line: a command, or else the shell."""

import gc
import io
import os
import sys
from collections.abc import Sequence

import click

from kbshell.errors import did_you_mean
from kbshell.shell.command import pass_session
from kbshell.shell.dispatch import (
    CLOSED_PIPE,
    HELP_SETTINGS,
    Commands,
    command_names,
    dispatch,
    find_command,
    report,
)
from kbshell.shell.session import Session

YOUNG_OBJECTS = 100_000  # between collections. At Python's 700, importing alone sets off a hundred of them


class CommandOrBase(Commands):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """A first word that is no command is the base to open the shell on."""
        if command := find_command(args[0]):
            return args[0], command, args[1:]
        from kbshell.base import bundled

        is_base = args[0] in bundled() or os.path.exists(args[0]) or "." in args[0]
        if len(args) > 1 or not is_base:
            raise click.UsageError(
                f"There is no command `{args[0]}`. {did_you_mean(args[0], [*command_names(), *bundled()])}",
                ctx,
            )
        return "", shell, args


@click.command()
@click.argument("kb", required=False)
@pass_session
def shell(session: Session, kb: str | None = None) -> None:
    from kbshell.shell.repl import Shell

    raise click.exceptions.Exit(Shell(session).run(kb))


@click.group(
    cls=CommandOrBase,
    invoke_without_command=True,
    subcommand_metavar="[KB] | COMMAND [ARGS]...",
    context_settings=HELP_SETTINGS,
)
@click.version_option(package_name="kbshell")
@click.pass_context
def kbshell(context: click.Context) -> None:
    """An expert-system shell that learns. With no command, it opens the shell, on KB if one is named.

    \b
    Examples:
      kbshell consult loan
      kbshell learn clients.csv -o credit.kb
      kbshell predict credit.kb new-clients.csv -o scored.csv
    """
    if context.invoked_subcommand is None:
        context.invoke(shell)


def invoke(session: Session, arguments: Sequence[str]) -> int:
    """Obey a command line, and give its exit status."""
    return dispatch(session, arguments, kbshell)


def main() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    session = Session()
    try:
        status = invoke(session, sys.argv[1:])
        sys.stdout.flush()
    except OSError as error:
        # Whoever read the output has gone, or its disk is full. Python must not try to flush it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = CLOSED_PIPE if isinstance(error, BrokenPipeError) else report(session, error)
    if "sqlite3" not in sys.modules:  # a database may need the collector to close it
        gc.freeze()  # or Python would search all that it has imported for cycles before it exits
    sys.exit(status)
