"""What fits at the shell's cursor: a verb or a command with its arguments, or the rest of a statement."""

import re
import shlex
from collections.abc import Iterable
from itertools import islice

import click

from kbshell.model import Theory
from kbshell.shell.arguments import after_command, files
from kbshell.shell.dispatch import command_names, find_command
from kbshell.shell.session import Session
from kbshell.shell.verbs import Verb, find_verb, verbs
from kbshell.workbench.editing.completion import MOST, Completer, Suggestion, fitting, last_word, plain

_ARGUMENT = re.compile(r"""(?:'[^']*'|"[^"]*"|[^'"])*?(?P<word>'[^']*|"[^"]*|[^\s'"]*)\Z""")
_SETTING = re.compile(r"(?P<name>'[^']*'|[^\s=,]+)\s*=\s*\Z")


class Suggester:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._names = Completer(Theory())

    def suggest(self, text: str) -> tuple[str, list[Suggestion]]:
        """The word that `text` ends in, and what could take its place."""
        if self._names.theory is not self.session.base.theory:
            self._names = Completer(self.session.base.theory)
        typed, candidates = self._candidates(text.lstrip())
        return typed, fitting(typed, candidates)

    def _candidates(self, text: str) -> tuple[str, Iterable[Suggestion]]:
        before, typed = last_word(text)
        found = find_verb(before)
        phrases = [each for each in _commands() if each.text.startswith(text) and each.text != text]
        if not before:
            return typed, [*phrases, *self._names.in_statement("", typed)] if typed else _commands()
        if phrases and (typed or not found):  # `what i`, `why n`
            rest = [each._replace(text=each.text[len(before) :]) for each in phrases]
            return typed, [*rest, *(self._after_verb(found[0], before, typed)[1] if found else ())]
        if found:
            return self._after_verb(found[0], before, typed)
        name = before.split()[0]
        if not before.startswith('test "') and (command := find_command(name)):
            return self._after_command(command, *last_word(text, _ARGUMENT))
        return typed, self._names.in_statement(before, typed)

    def _after_verb(self, verb: Verb, before: str, typed: str) -> tuple[str, Iterable[Suggestion]]:
        """A verb's usage line tells what it takes."""
        names, takes = self._names, re.findall("[A-Z]+", verb.usage)
        rest = before[len(verb.name) :].lstrip()
        if "STATEMENT" in takes and (rest or takes[0] == "STATEMENT"):
            return typed, self._names.in_statement(rest.partition(" ")[2] if "RULE" in takes else rest, typed)
        if "RULE" in takes and "NAME" not in takes:
            return typed, names.labels()
        if "FILE" in takes or "KB" in takes:
            typed = last_word(before + typed, _ARGUMENT)[1]
            return typed, _quoted(files(typed, "KB" in takes))
        if "COMMAND" in takes:
            return typed, _commands()
        if setting := _SETTING.search(rest):
            return typed, names.values(setting["name"])
        if {"NAME", "WORDS", "GOAL"}.isdisjoint(takes):
            return typed, ()
        return typed, [*islice(names.names(typed), MOST), *(names.labels() if "RULE" in takes else ())]

    def _after_command(
        self, command: click.Command, before: str, typed: str
    ) -> tuple[str, Iterable[Suggestion]]:
        kept, candidates = after_command(command, before.split()[1:], typed, lambda: self._names)
        return typed[len(kept) :], _quoted(candidates)


def _commands() -> list[Suggestion]:
    own = [Suggestion(each.name, each.summary) for each in verbs()]
    return sorted([*plain(command_names()), *own, Suggestion("quit", "Leave the shell.")])


def _quoted(suggestions: Iterable[Suggestion]) -> Iterable[Suggestion]:
    return (
        each._replace(text=shlex.quote(each.text)) if re.search(r"[\s'\"]", each.text) else each
        for each in suggestions
    )
