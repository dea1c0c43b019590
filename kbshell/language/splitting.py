"""Takes a theory apart into the files that it was read from, and gives new text a place in them."""

import os
from dataclasses import replace
from pathlib import Path

from kbshell.errors import Location
from kbshell.language.loading import is_prolog, path_of, real
from kbshell.language.printer import format_statements
from kbshell.model import Include, Statement, TableRelation, Theory
from kbshell.model.source import SourceFile
from kbshell.model.tables import DecisionTable

UNNAMED = "<input>"


class Excerpt(SourceFile):
    """New text that counts its lines as if it stood in a file already."""

    def __init__(self, text: str, within: SourceFile, first_line: int) -> None:
        super().__init__(text, within.name, within.path)
        self.first_line = first_line

    def locate(self, start: int, end: int) -> Location:
        place = super().locate(start, end)
        return place._replace(line=place.line + self.first_line - 1)


def by_file(theory: Theory, home: Path | None) -> dict[Path | None, list[Statement]]:
    """The statements of each included file by its resolved path, and under None all the others."""
    included = {real(path_of(include)) for include in theory.all(Include)} - {home and real(home)}
    if not included:
        return {None: list(theory.statements)}
    groups: dict[Path | None, list[Statement]] = {path: [] for path in (None, *sorted(included))}
    owners: dict[Path | None, Path | None] = {None: None}
    for statement in theory.statements:
        path = statement.source.file.path if statement.source else None
        if path is not None and path not in owners:
            owners[path] = real(path) if real(path) in included else None
        groups[owners[path]].append(statement)
    return groups


def included_texts(groups: dict[Path | None, list[Statement]]) -> dict[Path, str]:
    """What each included file should hold. Prolog files are only ever read."""
    return {path: text_at(own, path) for path, own in groups.items() if path and not is_prolog(path)}


def text_at(statements: list[Statement], path: Path | None) -> str:
    """Statements as the text of a file at `path`, from where the files that they name are still found."""
    folder = real(path.parent if path else ".")
    return format_statements([_repointed(each, folder) for each in statements])


def _repointed(statement: Statement, folder: Path) -> Statement:
    if not isinstance(statement, (Include, TableRelation, DecisionTable)) or statement.path is None:
        return statement
    if real(folder / statement.path) == (target := real(path_of(statement))):
        return statement
    return replace(statement, path=Path(os.path.relpath(target, folder)).as_posix())


def flattened(theory: Theory) -> Theory:
    """The theory with what it includes as its own."""
    return theory.replaced({each.id: () for each in theory.all(Include)})
