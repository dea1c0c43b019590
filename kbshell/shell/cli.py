"""The command line: finds a command by its name, runs it, and turns errors into messages and exit codes."""

import io
import os
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module

import click

from kbshell.errors import OPTION_SPELLING, KbshellError, LanguageError, counted, did_you_mean
from kbshell.shell import commands
from kbshell.shell.command import pass_session
from kbshell.shell.session import Session

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141
_SINGULAR = {"types": "type", "columns": "column", "values": "value", "costs": "cost"}


def command_names() -> list[str]:
    files = os.listdir(commands.__path__[0])
    return sorted(name[:-3].rstrip("_") for name in files if name.endswith(".py") and name[0] != "_")


def find_command(name: str) -> click.Command | None:
    """Imports the one module. A command named after a Python keyword has a trailing underscore."""
    if name not in command_names():
        return None
    command: click.Command = import_module(f"{commands.__name__}.{name}{'_' * (name == 'import')}").command
    return command


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return command_names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return find_command(cmd_name)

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
    cls=Commands,
    invoke_without_command=True,
    subcommand_metavar="[KB] | COMMAND [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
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
    """Run one command, report what went wrong, and give its exit status."""
    spelling = OPTION_SPELLING.set(as_flag)
    try:
        with kbshell.make_context("kbshell", list(arguments), obj=session) as context:
            kbshell.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as misuse:
        where = getattr(misuse, "ctx", None)
        session.screen.error(
            misuse.format_message() + (f"\nSee `{where.command_path} --help`." if where else "")
        )
        return BAD_INPUT
    except (KbshellError, OSError, MemoryError, KeyboardInterrupt) as error:
        return report(session, error)
    finally:
        OPTION_SPELLING.reset(spelling)
    return 0


def as_flag(keyword: str, value: object) -> str:
    """A Python keyword and its value, as they are typed on the command line."""
    flag = "--" + _SINGULAR.get(keyword, keyword).replace("_", "-")
    if value is None or value is True:
        return flag
    return " ".join(f"{flag} {shlex.quote(argument)}" for argument in _arguments(value))


def _arguments(value: object) -> list[str]:
    """A list repeats its flag. A mapping gives NAME=TEXT, and a nested one NAME:VALUE=TEXT."""
    if not isinstance(value, dict):
        return [*map(str, value)] if isinstance(value, list) else [str(value)]
    return [
        f"{key}{':' if isinstance(inner, dict) else '='}{text}"
        for key, inner in value.items()
        for text in _arguments(inner)
    ]


def report(session: Session, error: BaseException) -> int:
    """Tell the user about an error, and give the exit status for it."""
    screen = session.screen
    screen.aside = False
    if isinstance(error, BrokenPipeError):
        raise error
    if isinstance(error, KeyboardInterrupt):
        screen.note("Interrupted.")
        return INTERRUPTED
    if isinstance(error, LanguageError):
        for diagnostic in error.diagnostics:
            screen.error(diagnostic)
        if len(error.diagnostics) > 1:
            screen.note(f"{counted(len(error.diagnostics), 'mistake')}.")
    elif isinstance(error, OSError):
        screen.error(
            f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
        )
    else:
        screen.error("There is not enough memory for this." if isinstance(error, MemoryError) else error)
    return BAD_INPUT


def main() -> None:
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
    sys.exit(status)
