"""A compiled base: a theory with all that is worked out from it once, for any number of cases."""

import hashlib
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar

from kbshell.consultation.consultation import Consultation
from kbshell.data.table import Nominal
from kbshell.engine import Network
from kbshell.language import format_statement
from kbshell.model import Comment, Include, TableRelation, Theory
from kbshell.model.tables import DecisionTable

T = TypeVar("T")


class CompiledBase:
    """It never changes, so any number of threads may share it. Each part is built on first use.

    >>> from kbshell.language import parse_theory
    >>> CompiledBase(parse_theory("if rain then wet.")).run({"rain": True}).decisions
    {'wet': True}
    """

    def __init__(self, theory: Theory, path: Path | None = None) -> None:
        self.theory = theory
        self.path = path
        self._parts: dict[Hashable, Any] = {}
        self._lock = RLock()

    @property
    def version(self) -> str:
        """A hash of its statements and of the tables that they read. Layout and comments do not count."""
        return self.shared(_version)

    def network(self, calculus: str | None = None) -> Network:
        """The compiled rules, under the base's own calculus or another.

        With relations, it is the network of a case that has no answers.
        """
        calculus = calculus or self.theory.calculus
        return self._parts.get(calculus) or self._once(calculus, lambda: self._compile(calculus))

    def _compile(self, calculus: str | None) -> Network:
        if self.theory.is_relational:
            return self.run(calculus=calculus).network
        return Network(self.theory, calculus)

    def shared(self, build: Callable[[Theory], T]) -> T:
        """What a function makes of the theory. It is called once, and nobody may change its result."""
        return self._parts.get(build) or self._once(build, lambda: build(self.theory))

    def _once(self, key: Hashable, build: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._parts:
                self._parts[key] = build()
            return self._parts[key]  # type: ignore[no-any-return]

    def consult(self, calculus: str | None = None, lang: str | None = None) -> Consultation:
        """Begin a consultation, with every question still open."""
        return Consultation(self, calculus).speak(lang)

    def run(
        self, answers: Mapping[str, Any] | None = None, calculus: str | None = None, lang: str | None = None
    ) -> Consultation:
        """Decide one case, in which whatever is not answered is unknown."""
        case = Consultation.closed(self, answers, calculus)
        return case.speak(lang) if lang else case


def _version(theory: Theory) -> str:
    digest = hashlib.sha256()
    for statement in theory.statements:
        if not isinstance(statement, (Comment, Include)):
            digest.update(f"{format_statement(statement, width=None)}\n".encode())
        if isinstance(statement, DecisionTable):
            digest.update(repr(statement.cells).encode())
        if isinstance(statement, TableRelation):
            digest.update(_rows_read(theory, statement))
    return digest.hexdigest()[:16]


def _rows_read(theory: Theory, relation: TableRelation) -> bytes:
    """A hash of the rows that cases are decided on, which its file may no longer hold."""
    from kbshell.engine.relations.facts import read_tables

    digest = hashlib.sha256()
    for column in theory.once(read_tables)[relation]:
        if isinstance(column, Nominal):
            digest.update(repr((column.name, column.values)).encode() + column.codes.astype("<i4").tobytes())
        else:
            digest.update(
                repr((column.name, column.is_date)).encode() + column.numbers.astype("<f8").tobytes()
            )
    return digest.digest()
