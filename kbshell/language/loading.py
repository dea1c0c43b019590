"""From files to a checked theory: parse, follow includes, resolve, validate."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from kbshell.errors import Diagnostic, KbshellError, LanguageError
from kbshell.files import PathLike, read_text
from kbshell.language.clauses import with_consults
from kbshell.language.parser import MAX_MISTAKES, collector_paused, parse_statements
from kbshell.language.resolution import resolve
from kbshell.language.validation import validate
from kbshell.model import (
    Conclusion,
    Include,
    Proposition,
    Rule,
    Statement,
    TableRelation,
    Theory,
)
from kbshell.model.source import Source, SourceFile
from kbshell.model.tables import DecisionTable

PROLOG_SUFFIXES = (".pl", ".b", ".f", ".n")


def load_theory(*paths: PathLike) -> Theory:
    """The theory in one or more .kb or Prolog files. Raises LanguageError with every mistake in them."""
    loader = Loader()
    for path in paths:
        loader.load(Path(path))
    return loader.theory()


def parse_theory(text: str, name: str = "<text>") -> Theory:
    """The theory in a text. What it includes is looked for in the current folder."""
    loader = Loader()
    loader.add(SourceFile(text, name))
    return loader.theory()


def link(
    statements: Iterable[Statement], mistakes: Iterable[Diagnostic] = (), earlier: Theory | None = None
) -> Theory:
    """Make a theory of statements, settling what only the whole can tell. Raises LanguageError."""
    theory, diagnostics = link_partially(statements, mistakes, earlier)
    if diagnostics:
        raise LanguageError(diagnostics)
    return theory


def relink(earlier: Theory, statements: Sequence[Statement]) -> Theory:
    """`link` for an edit of a linked theory, which keeps what the edit leaves alone."""
    from kbshell.language.amending import amended

    with collector_paused():
        return amended(earlier, statements) or link(statements, earlier=earlier)


def link_partially(
    statements: Iterable[Statement], mistakes: Iterable[Diagnostic] = (), earlier: Theory | None = None
) -> tuple[Theory, list[Diagnostic]]:
    """The theory, whether or not it has a meaning, and all its mistakes in the order of the text."""
    with collector_paused():
        theory = Theory(tuple(statements))
        if theory.tables:
            from kbshell.language.tables.expansion import expanded

            statements, in_tables = expanded(theory.statements)
            theory, mistakes = Theory(tuple(statements)), [*mistakes, *in_tables]
        theory = resolve(theory)
        if earlier:
            theory.inherit(earlier)
        diagnostics = [*mistakes, *islice(validate(theory), MAX_MISTAKES)]
    return theory, sorted(diagnostics, key=lambda each: each.location[:3] if each.location else ("~",))


class Loader:
    """Gathers the statements of files and of those that they include, each file once.

    `drafts` stand in for files on disk. Both they and `read` are keyed by resolved path.
    """

    def __init__(self, drafts: Mapping[Path, str] | None = None) -> None:
        self.drafts = drafts or {}
        self.read: dict[Path, str] = {}  # what came from disk
        self.statements: list[Statement] = []
        self.diagnostics: list[Diagnostic] = []
        self._loaded: set[Path] = set()

    def theory(self) -> Theory:
        return link(self.statements, self.diagnostics)

    def load(self, path: Path) -> None:
        key = real(path)
        if key not in self._loaded:
            text = self.drafts[key] if key in self.drafts else self.read.setdefault(key, read_text(path))
            self.add(SourceFile(text, str(path), path, prolog=is_prolog(path)))

    def add(self, file: SourceFile) -> None:
        if file.path:
            self._loaded.add(real(file.path))
        statements, diagnostics = self.parse(file)
        self.diagnostics += diagnostics
        for statement in with_consults(statements) if file.prolog else statements:
            self.statements.append(statement)
            if isinstance(statement, Include):
                self._include(statement)
        if file.prolog:
            self.statements += _closed_world(statements, file)

    def parse(self, file: SourceFile) -> tuple[list[Statement], list[Diagnostic]]:
        return parse_statements(file)

    def _include(self, include: Include) -> None:
        try:
            self.load(path_of(include))
        except KbshellError as error:
            self.diagnostics.append(include.diagnose("include", str(error), include.path))


def is_prolog(path: Path) -> bool:
    return path.suffix.lower() in PROLOG_SUFFIXES


def real(path: PathLike) -> Path:
    """The one name of a file. Unlike `Path.resolve`, it leaves a loop of links for the reader to report."""
    return Path(os.path.realpath(path))


def path_of(statement: Include | TableRelation | DecisionTable) -> Path:
    """The file that a statement names, which is relative to the file that the statement is in."""
    origin = statement.source and statement.source.file.path
    return (origin.parent if origin else Path()) / (statement.path or "")


def _closed_world(statements: list[Statement], file: SourceFile) -> list[Statement]:
    """In Prolog, a proposition that no clause concludes is false, where in a .kb it would be asked."""
    inputs = [symbol.name for symbol in Theory(tuple(statements)).vocabulary.values() if symbol.is_input]
    end = [len(file.text)] * 4
    return [
        Rule(None, (Conclusion(Proposition(name), negated=True),), source=Source(file, *end))
        for name in inputs
    ]
