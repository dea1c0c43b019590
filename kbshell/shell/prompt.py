"""The shell's prompt: highlighting, history, completion, and Enter that waits for a statement's end."""

import os
from collections.abc import Callable

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import Lexer

from kbshell.files import user_file
from kbshell.language.grammar import grammar
from kbshell.shell.cli import command_names
from kbshell.shell.session import Session
from kbshell.shell.verbs import verbs

_COLOURS = {
    "STRING": "ansigreen",
    "QUOTED": "ansigreen",
    "NUMBER": "ansimagenta",
    "DATE": "ansimagenta",
    "COMMENT": "ansibrightblack",
    **dict.fromkeys(("KEYWORD", "ONE_OF", "ANY_OF", "_AT_LEAST"), "ansiblue bold"),
}


class Highlighter(Lexer):
    """Colours a line by the grammar's own scanner."""

    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        def line(number: int) -> StyleAndTextTuples:
            return [
                (
                    _COLOURS.get(
                        "KEYWORD" if token[0].strip() in grammar().keywords else token.lastgroup or "", ""
                    ),
                    token[0],
                )
                for token in grammar().scanner.finditer(document.lines[number])
            ]

        return line


class Prompt:
    def __init__(self, session: Session, is_unfinished: Callable[[str], bool]) -> None:
        keys = KeyBindings()

        @keys.add("enter")
        def enter(event: KeyPressEvent) -> None:
            buffer = event.current_buffer
            if is_unfinished(buffer.text) and not buffer.text.endswith("\n"):  # an empty line gives up
                buffer.insert_text("\n")
            else:
                buffer.validate_and_handle()

        def words() -> list[str]:
            return [*command_names(), *(each.name for each in verbs()), *session.base.theory.vocabulary]

        history = user_file("state", "history")
        self._terminal: PromptSession[str] = PromptSession(
            [("ansicyan bold", "kb> ")],
            multiline=True,
            prompt_continuation="... ",
            lexer=Highlighter(),
            history=FileHistory(history) if os.access(history.parent, os.W_OK) else InMemoryHistory(),
            completer=WordCompleter(words),
            complete_while_typing=False,
            key_bindings=keys,
        )

    def read(self) -> str:
        return self._terminal.prompt()
