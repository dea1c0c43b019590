"""The shell: statements go into the current base, and anything else is a command."""

import os
import re
import shlex
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from kbshell.base import bundled
from kbshell.errors import KbshellError, did_you_mean
from kbshell.language import parse_statements
from kbshell.language.loading import PROLOG_SUFFIXES
from kbshell.language.syntax_errors import UNFINISHED
from kbshell.model.source import SourceFile
from kbshell.shell.command import Command
from kbshell.shell.dispatch import INTERRUPTED, command_names, dispatch, find_command, report
from kbshell.shell.recovery import Recovery
from kbshell.shell.screen import Styled
from kbshell.shell.session import CURRENT, Session
from kbshell.shell.verbs import find_verb, verbs
from kbshell.shell.verbs.editing import append
from kbshell.shell.verbs.files import settle_edits

_QUERY = re.compile(r'(?:query\s+|\?-\s*)(?P<goal>(?!["@-]).+?)(?P<options>\s+--[a-z].*)?', re.DOTALL)
_LEAVING = ("quit", "exit")
_MODEL_SUFFIXES = (".kb", ".json", ".model", ".db", ".sqlite", ".cases", *PROLOG_SUFFIXES)


class Shell:
    def __init__(self, session: Session) -> None:
        self.session = session
        session.in_shell = True

    def run(self, kb: str | None) -> int:
        """Read and obey until the end. From a pipe, the exit status is the worst that any line had."""
        session, worst = self.session, 0
        if kb:
            session.base = session.open(kb)
        read, recovery = self._reader(), Recovery(session)
        base = None
        while True:
            try:
                if session.base is not base:
                    base = session.base
                    recovery.offer(any_file=not kb and not base.theory.statements)
                recovery.keep()
                text = read().strip()
                if text in _LEAVING and not settle_edits(session):
                    continue
            except KeyboardInterrupt:
                if not session.keyboard.interactive:
                    return INTERRUPTED
                continue
            except EOFError:  # at a question about unsaved edits, which then stay on offer
                return 0
            if text in _LEAVING:
                recovery.discard()
                return 0 if session.keyboard.interactive else worst
            worst = max(worst, self.obey(text)) if text else worst

    def _reader(self) -> Callable[[], str]:
        if not self.session.keyboard.interactive:
            return self._read_piped
        from kbshell.shell.prompt import Prompt

        self.session.screen.say(
            Styled("kbshell", "heading"), ". Type rules, `consult`, or `help`. Ctrl-D leaves."
        )
        return Prompt(self.session, is_unfinished).read

    def _read_piped(self) -> str:
        text = "quit"
        try:
            text = self.session.keyboard.piped_line()
            while is_unfinished(text):
                text += "\n" + self.session.keyboard.piped_line()
        except EOFError:
            pass
        return text

    def obey(self, text: str) -> int:
        session = self.session
        try:
            if not is_command(text):
                self._add(text)
            elif found := find_verb(text):
                found[0].perform(session, found[1])
            else:
                return dispatch(session, _arguments(text))
        except (KbshellError, OSError, MemoryError, KeyboardInterrupt) as error:
            return report(session, error)
        except EOFError:  # Ctrl-D at a question cancels the command
            pass
        return 0

    def _add(self, text: str) -> None:
        if _is_stray(text):
            word = text.split()[0]
            hint = (
                did_you_mean(word, command_words())
                or "A statement ends with a full stop; `help` lists the commands."
            )
            raise KbshellError(f"There is no command `{word}`. {hint}")
        append(self.session, text)


def command_words() -> list[str]:
    return [*command_names(), *(each.name for each in verbs()), *_LEAVING]


def _mistakes(text: str) -> list[str]:
    return [diagnostic.message for diagnostic in parse_statements(SourceFile(text, "<input>"))[1]]


def is_command(text: str) -> bool:
    """A line that begins with a command's name is one, unless it is a statement, as `test "a case": …` is."""
    if text.startswith("?-"):
        return True
    first, rest = (*text.split(None, 1), "", "")[:2]
    if not find_verb(text) and first not in command_words():
        return False
    if text.endswith(".") and rest.startswith("(") and not _mistakes(text):  # `flip (0.8).`
        return False
    return not (
        rest.startswith(("=", ":", ",")) or (first == "test" and rest.startswith('"') and ":" in rest)
    )


def _is_stray(text: str) -> bool:
    """A word or two with no full stop, which is a mistyped command rather than a statement."""
    words = text.split()
    opening = words[0] in ("if", "always", "otherwise", "not") or not words[0].isidentifier()
    unread = len(words) == 1 or not all(mistake.startswith(UNFINISHED) for mistake in _mistakes(text))
    return not opening and not text.endswith(".") and "\n" not in text and unread


def is_unfinished(text: str) -> bool:
    """Whether the parser wants more lines."""
    if not text.strip() or is_command(text.strip()) or _is_stray(text.strip()):
        return False
    mistakes = _mistakes(text)
    return bool(mistakes) and mistakes[0].startswith(UNFINISHED)


def _arguments(text: str) -> list[str]:
    """A command's words, with the current base put in where its KB is left out. A goal stays as typed."""
    try:
        if (query := _QUERY.fullmatch(text)) and not _names_base(query["goal"].split()[0]):
            return ["query", *_words(query["options"] or ""), "--", CURRENT, query["goal"]]
        name, *words = (os.path.expanduser(word) for word in _words(text))
    except ValueError as error:
        raise KbshellError(f"{error}.") from None
    command = find_command(name)
    takes_base = command is not None and any(each.name == "kb" for each in command.params)
    values = command.options_with_values() if isinstance(command, Command) else ()
    first = next(
        (word for before, word in pairwise(["", *words]) if word[:1] != "-" and before not in values), ""
    )
    return [name, *[CURRENT] * (takes_base and not _names_base(first)), *words]


def _words(text: str) -> list[str]:
    """Split at spaces outside quotes. A backslash is an ordinary letter, as it is in a Windows path."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape = True, "", ""
    return list(lexer)


def _names_base(word: str) -> bool:
    return word in (CURRENT, *bundled()) or Path(word).suffix.lower() in _MODEL_SUFFIXES
