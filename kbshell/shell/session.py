"""What commands share: the screen and, in the shell, the current base and its consultation."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kbshell.files import note_read
from kbshell.shell.screen import Screen

if TYPE_CHECKING:
    from kbshell.base import KnowledgeBase
    from kbshell.cases.casebase import CaseBase
    from kbshell.consultation.consultation import Consultation
    from kbshell.shell.keyboard import Keyboard
    from kbshell.shell.outputs import Output

CURRENT = "@"  # as a KB argument, the shell's current base


class Session:
    def __init__(self) -> None:
        self.screen = Screen()
        self.in_shell = False
        self.question: str | None = None  # the one that is being asked
        self.cases: CaseBase | None = None  # the past cases that are shown beside a conclusion
        self.lang: str | None = None  # of the shell's consultations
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
            self._consultation = self.base.consult(lang=self.lang)
        return self._consultation

    @consultation.setter
    def consultation(self, consultation: "Consultation | None") -> None:
        self._consultation = consultation

    def speaking(self, case: "Consultation", lang: str | None) -> "Consultation":
        """The case, in a language or else in the shell's."""
        if lang := lang or self.lang:
            with self.screen.monitor(partial=False) as monitor:
                case.speak(lang, monitor)
        return case

    def open(self, name: str, *more: str) -> "KnowledgeBase":
        """The base that a KB argument names."""
        from kbshell.base import KnowledgeBase, load

        if name != CURRENT:
            base = load(name, *more)
        else:
            base = (
                KnowledgeBase(self.base.theory.extended(load(*more).theory.statements)) if more else self.base
            )
        note_files(base)
        return base

    def write(self, text: str, output: "Output") -> None:
        """Hand over a document: to its file, or else to standard output."""
        if output:
            output.write(text)
            self.screen.note(f"Wrote {output}.")
        else:
            self.screen.document(text)

    def deliver(self, base: "KnowledgeBase", output: "Output | None", show: bool = True) -> None:
        """Hand over a base that a command made: to its file, to the shell, or else to standard output."""
        from kbshell.language.splitting import flattened, text_at
        from kbshell.language.stamps import stamped

        path = Path(output.name) if output else None
        if output:
            output.write(stamped(text_at(list(flattened(base.theory).statements), path)))
        elif output is not None and output.is_standard:
            self.screen.document(str(base))
            self.screen.aside = True
        elif show and not self.in_shell:
            self.screen.document(str(base))
        if self.in_shell:
            context = click.get_current_context(silent=True)
            step = f"`{context.info_name}`" if context else "learning"
            self.base.document.adopt(base.theory, step, path if path and path.is_file() else None)
            self.screen.note("This is now the current base; `undo` goes back.")


def note_files(base: "KnowledgeBase") -> None:
    """All that a base is made of is an input of the command, even what was read before it or not yet."""
    from kbshell.language.loading import path_of
    from kbshell.model import TableRelation

    paths = {each.source.file.path for each in base.theory.statements if each.source}
    paths |= {table.file for table in base.theory.tables if table.path}
    for path in filter(None, [base.path, *paths, *map(path_of, base.theory.all(TableRelation))]):
        note_read(path)
