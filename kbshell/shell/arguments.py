"""What fits after a command: its options, their values, and files. Every shell completes from here."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import click
from click.shell_completion import split_arg_string

from kbshell.base import bundled, load
from kbshell.consultation.typed import unquoted
from kbshell.errors import KbshellError
from kbshell.model import Theory
from kbshell.shell.dispatch import command_names, find_command
from kbshell.workbench.editing.completion import Completer, Suggestion, fitting, paths, plain

_BASE_ARGUMENTS = {"kb", "old", "bases"}


def complete_line(line: str) -> tuple[str, list[Suggestion]]:
    """The last word of a whole command line, without its quotes, and the words that could take its place.

    >>> typed, found = complete_line("kbshell run loan --set history=la")
    >>> typed, [each.text for each in found]
    ('history=la', ['history=late'])
    """
    # The extra letter makes a word of nothing, where the line ends in a space.
    *words, last = split_arg_string(line + "x")
    words, typed = words[1:], last[:-1]
    if not words:
        return typed, fitting(typed, plain(command_names())) or fitting(typed, files(typed, bases=True))
    if not (command := find_command(words[0])):
        return typed, []
    kept, candidates = after_command(command, words[1:], typed, lambda: Completer(_theory_among(words)))
    return typed, [each._replace(text=kept + each.text) for each in fitting(typed[len(kept) :], candidates)]


def after_command(
    command: click.Command, words: Sequence[str], typed: str, completer: Callable[[], Completer]
) -> tuple[str, Iterable[Suggestion]]:
    """The start of the typed word that stays, such as `history=`, and what could follow it, unquoted."""
    if isinstance(command, click.Group):
        if not words:
            return "", plain(command.commands)
        command = command.commands.get(words[0], command)
    shown = (each for each in command.params if isinstance(each, click.Option) and not each.hidden)
    options = {flag: each for each in shown for flag in each.opts}
    if typed.startswith("-"):
        return "", [Suggestion(flag, each.help or "") for flag, each in options.items()]
    option = options.get(words[-1]) if words else None
    if option is None or option.is_flag:
        return "", _argument(command, typed)
    if option.name not in ("settings", "goal"):
        return "", _choices(option) or files(typed)
    name, sign, _ = typed.partition("=")
    found = completer().values(name) if sign else completer().names(name)
    ending = "=" if option.name == "settings" and not sign else ""
    return name * bool(sign) + sign, (each._replace(text=unquoted(each.text) + ending) for each in found)


def files(typed: str, bases: bool = False) -> list[Suggestion]:
    return [*plain(paths(typed)), *(Suggestion(name, "bundled") for name in (bundled() if bases else ()))]


def _argument(command: click.Command, typed: str) -> list[Suggestion]:
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    choices = [choice for each in arguments for choice in _choices(each)]
    return choices or files(typed, any(each.name in _BASE_ARGUMENTS for each in arguments))


def _choices(parameter: click.Parameter) -> list[Suggestion]:
    if parameter.name == "method" or parameter.metavar == "[METHOD]...":
        from kbshell.learning.registry import methods

        return plain(methods())
    return plain(map(str, parameter.type.choices)) if isinstance(parameter.type, click.Choice) else []


def _theory_among(words: Iterable[str]) -> Theory:
    """The first base that the words name and that loads, or else an empty one."""
    for word in words:
        if word.endswith(".kb") or word in bundled():
            with suppress(KbshellError, OSError):
                return load(word).theory
    return Theory()
