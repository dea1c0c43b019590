"""Finds a command by its name, runs it, and turns errors into messages and exit codes."""

import shlex
from collections.abc import Sequence
from importlib import import_module

import click

from kbshell.errors import OPTION_SPELLING, KbshellError, LanguageError, counted
from kbshell.shell import commands
from kbshell.shell.session import Session

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141
HELP_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 110}
_SINGULAR = {
    "class_weights": "class_weight",
    "types": "type",
    "columns": "column",
    "values": "value",
    "costs": "cost",
    "cuts": "cut",
}
# Every command, in the order of the help: the main jobs first.
JOBS = {
    "Decide cases": ("consult", "run", "predict", "serve"),
    "Learn from past cases": (
        "learn",
        "evaluate",
        "revise",
        "monitor",
        "report",
        "tune",
        "compare",
        "methods",
    ),
    "Write and check rules": ("check", "test", "fmt", "diff", "merge", "graph", "translate"),
    "Work with other tools": ("import", "export", "lsp", "completion"),
    "Reason and learn in other ways": ("cases", "query", "abduce", "induce", "stream", "cluster", "evolve"),
}


def command_names() -> list[str]:
    return [name for names in JOBS.values() for name in names]


def summaries(job: str) -> list[tuple[str, str]]:
    """The commands for a job, each with the first sentence of its help."""
    return [(name, command.get_short_help_str(200)) for name in JOBS[job] if (command := find_command(name))]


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

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, command_names()))
        for job in JOBS:
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in summaries(job)])


_COMMANDS = Commands(context_settings=HELP_SETTINGS)


def dispatch(session: Session, arguments: Sequence[str], group: click.Group = _COMMANDS) -> int:
    """Run one command, report what went wrong, and give its exit status."""
    spelling = OPTION_SPELLING.set(as_flag)
    try:
        with group.make_context("kbshell", list(arguments), obj=session) as context:
            group.invoke(context)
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
        session.screen.aside = False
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
