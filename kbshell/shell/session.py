"""What commands share: the screen and, in the shell, the current base and its consultation."""

from functools import cached_property
from typing import TYPE_CHECKING

from kbshell.files import PathLike, write_text
from kbshell.shell.screen import Screen

if TYPE_CHECKING:
    from kbshell.api.base import KnowledgeBase
    from kbshell.api.consultation import Consultation
    from kbshell.shell.keyboard import Keyboard

CURRENT = "@"  # as a KB argument, the shell's current base


class Session:
    def __init__(self) -> None:
        self.screen = Screen()
        self.in_shell = False
        self.question: str | None = None  # the one that is being asked
        self._consultation: Consultation | None = None

    @cached_property
    def base(self) -> "KnowledgeBase":
        from kbshell.api.base import KnowledgeBase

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
        from kbshell.api.base import KnowledgeBase, load

        if name != CURRENT:
            return load(name, *more)
        return KnowledgeBase(self.base.theory.extended(load(*more).theory.statements)) if more else self.base

    def deliver(self, base: "KnowledgeBase", output: PathLike | None, show: bool = True) -> None:
        """Hand over a base that a command made: to its output, to the shell, or else to standard output.

        The command has called `check_output` before its work.
        """
        from kbshell.api.provenance import stamped

        if output is not None:
            write_text(output, stamped(str(base)))
        elif show and not self.in_shell:
            self.screen.document(str(base))
        if self.in_shell:
            self.base.theory = base.theory
