"""Lines from a person at a terminal, or from a pipe."""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from kbshell.errors import KbshellError, harmless
from kbshell.shell.screen import Screen, Styled

if TYPE_CHECKING:
    from prompt_toolkit.completion import Completer


class Keyboard:
    def __init__(self, screen: Screen) -> None:
        self.screen = screen
        self.interactive = sys.stdin is not None and sys.stdin.isatty()

    def piped_line(self) -> str:
        """The next line of a pipe. Raises EOFError at its end."""
        line = sys.stdin.readline() if sys.stdin else ""
        if not line:
            raise EOFError
        return line.removeprefix("\ufeff").rstrip("\r\n")

    def ask(
        self, prompt: str, words: Iterable[str] = (), check: Callable[[str], object] | None = None
    ) -> str:
        """One line, completed from `words`. At a terminal, it cannot be entered while `check` objects."""
        if not self.interactive:
            line = self.piped_line().strip()
            self.screen.say(Styled(prompt, "dim"), line)
            return line
        from prompt_toolkit import PromptSession
        from prompt_toolkit.document import Document
        from prompt_toolkit.output import create_output
        from prompt_toolkit.validation import ValidationError, Validator

        class Checked(Validator):
            def validate(self, document: Document) -> None:
                try:
                    if check:
                        check(document.text.strip())
                except KbshellError as error:
                    raise ValidationError(len(document.text), harmless(error)) from None

        sys.stdout.flush()
        terminal: PromptSession[str] = PromptSession(
            completer=_completer(words),
            validator=Checked(),
            validate_while_typing=False,
            complete_while_typing=False,
            output=create_output(always_prefer_tty=True),
        )
        return terminal.prompt([("ansicyan", harmless(prompt))]).strip()

    def confirm(self, question: str) -> bool:
        """Yes or no. With nobody to ask, it is no."""
        try:
            return self.interactive and self.ask(f"{question} [y/N] ").casefold() in ("y", "yes")
        except EOFError:
            return False


def _completer(words: Iterable[str]) -> "Completer":
    import re

    from prompt_toolkit.completion import WordCompleter

    after_comma = re.compile(r"[^,\s][^,]*")
    return WordCompleter([harmless(word) for word in words], ignore_case=True, pattern=after_comma)
