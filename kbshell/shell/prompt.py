"""The shell's prompt: highlighting, history, completion, and Enter that waits for a statement's end."""

import os
from collections.abc import Callable, Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.auto_suggest import AutoSuggestFromHistory
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.history import FileHistory, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import Lexer

from kbshell.data.database import without_credentials
from kbshell.errors import harmless
from kbshell.files import user_file
from kbshell.language.grammar import grammar
from kbshell.shell.completion import Suggester
from kbshell.shell.session import Session

_COLOURS = {
    "STRING": "ansigreen",
    "QUOTED": "ansigreen",
    "NUMBER": "ansimagenta",
    "DATE": "ansimagenta",
    "COMMENT": "ansibrightblack",
    **dict.fromkeys(("KEYWORD", "ONE_OF", "ANY_OF", "AT_LEAST", "AT_MOST"), "ansiblue bold"),
}


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(without_credentials(string))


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


class Completions(Completer):
    def __init__(self, session: Session) -> None:
        self._suggester = Suggester(session)

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed, suggestions = self._suggester.suggest(document.text_before_cursor)
        for text, remark, _ in suggestions:
            yield Completion(harmless(text), -len(typed), display_meta=harmless(remark))


class Prompt:
    def __init__(self, session: Session, is_unfinished: Callable[[str], bool]) -> None:
        keys = KeyBindings()

        @keys.add("enter")
        def enter(event: KeyPressEvent) -> None:
            buffer = event.current_buffer
            if buffer.complete_state and buffer.complete_state.current_completion:
                buffer.complete_state = None  # Enter takes the choice from the menu
            elif is_unfinished(buffer.text) and not buffer.text.endswith("\n"):  # an empty line gives up
                buffer.insert_text("\n")
            else:
                buffer.validate_and_handle()

        history = user_file("state", "history")
        self._terminal: PromptSession[str] = PromptSession(
            [("ansicyan bold", "kb> ")],
            multiline=True,
            prompt_continuation="... ",
            lexer=Highlighter(),
            history=_History(history) if os.access(history.parent, os.W_OK) else InMemoryHistory(),
            completer=Completions(session),
            complete_while_typing=False,
            auto_suggest=AutoSuggestFromHistory(),
            key_bindings=keys,
        )

    def read(self) -> str:
        """One command or statement. Ctrl-D is `quit`."""
        try:
            return self._terminal.prompt()
        except EOFError:
            return "quit"
