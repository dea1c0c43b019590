"""What commands share: the screen and, in the shell, the current base and its consultation."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kbshell.files import PathLike, write_text
from kbshell.shell.screen import Screen

if TYPE_CHECKING:
    from kbshell.base import KnowledgeBase
    from kbshell.cases.casebase import CaseBase
    from kbshell.consultation.consultation import Consultation
    from kbshell.shell.keyboard import Keyboard

CURRENT = "@"  # as a KB argument, the shell's current base


class Session:
    def __init__(self) -> None:
        self.screen = Screen()
        self.in_shell = False
        self.question: str | None = None  # the one that is being asked
        self.cases: CaseBase | None = None  # the past cases that are shown beside a conclusion
        self._consultation: Consultation | None = None

    @cached_property
    def base(self) -> "KnowledgeBase":
        from kbshell.base import KnowledgeBase

        return KnowledgeBase()

    @cached_property
    def keyboard(self) -> "Keyboard":
        from kbshell.shell.keyboard import Keyboard

        return Keyboard(self.screen)

    @property
    def consultation(self) -> "Consultation":
        """The latest case, or a new one on the current base."""
        if self._consultation is None:
            self._consultation = self.base.consult()
        return self._consultation

    @consultation.setter
    def consultation(self, consultation: "Consultation | None") -> None:
        self._consultation = consultation

    def open(self, name: str, *more: str) -> "KnowledgeBase":
        """The base that a KB argument names."""
        from kbshell.base import KnowledgeBase, load

        if name != CURRENT:
            return load(name, *more)
        return KnowledgeBase(self.base.theory.extended(load(*more).theory.statements)) if more else self.base

    def write(self, text: str, output: PathLike | None) -> None:
        """Hand over a document: to its output, or else to standard output."""
        if output is None or output == "-":
            self.screen.document(text)
        else:
            write_text(output, text)
            self.screen.note(f"Wrote {output}.")

    def deliver(self, base: "KnowledgeBase", output: PathLike | None, show: bool = True) -> None:
        """Hand over a base that a command made: to its output, to the shell, or else to standard output.

        The command has called `check_output` before its work.
        """
        from kbshell.language.splitting import flattened, text_at
        from kbshell.provenance import stamped

        path = None if output is None else Path(output)
        if path:
            write_text(path, stamped(text_at(list(flattened(base.theory).statements), path)))
        elif show and not self.in_shell:
            self.screen.document(str(base))
        if self.in_shell:
            context = click.get_current_context(silent=True)
            step = f"`{context.info_name}`" if context else "learning"
            self.base.adopt(base.theory, step, path if path and path.is_file() else None)
            self.screen.note("This is now the current base; `undo` goes back.")
