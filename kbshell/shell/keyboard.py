"""Lines from a person at a terminal, or from a pipe."""

import re
import sys
from collections.abc import Callable, Iterable

from kbshell.errors import KbshellError, harmless
from kbshell.shell.screen import Screen, Styled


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
        """One line, completed from `words`. At a terminal, it is asked again while `check` objects."""
        if not self.interactive:
            line = self.piped_line().strip()
            self.screen.say(Styled(prompt, "dim"), line)
            return line
        while True:
            line = _read(prompt, words)
            try:
                if check:
                    check(line)
                return line
            except KbshellError as error:
                self.screen.error(error)

    def confirm(self, question: str) -> bool:
        """Yes or no. With nobody to ask, it is no."""
        try:
            return self.interactive and self.ask(f"{question} [y/N] ").casefold() in ("y", "yes")
        except EOFError:
            return False


def _read(prompt: str, words: Iterable[str]) -> str:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.output import create_output

    after_comma = re.compile(r"[^,\s][^,]*")
    sys.stdout.flush()
    terminal: PromptSession[str] = PromptSession(
        completer=WordCompleter([harmless(word) for word in words], ignore_case=True, pattern=after_comma),
        complete_while_typing=False,
        output=create_output(always_prefer_tty=True),
    )
    return terminal.prompt([("ansicyan", harmless(prompt))]).strip()
