"""Finds the statements of a base by their lines, labels or text.

Lines keep their numbers through edits, until the base is renumbered.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

from kbshell.errors import KbshellError, did_you_mean
from kbshell.language import format_statement, parse_statements
from kbshell.language.analysis import Mention, Target, mentions_in
from kbshell.language.incremental import ParsedText, word_finder
from kbshell.language.splitting import by_file
from kbshell.model import (
    Rule,
    Statement,
)
from kbshell.model.source import Source, SourceFile
from kbshell.model.tables import DecisionTable
from kbshell.workbench.editing.document import Document

Reference: TypeAlias = int | str | Statement

_LINES = re.compile(r"(?:(?P<file>.+):)?(?P<first>[0-9]{1,9})(?:(?:-|\.\.)(?P<last>[0-9]{1,9}))?")


def find(document: Document, reference: Reference) -> list[Statement]:
    statements = document.statements()
    if isinstance(reference, Statement):
        found = [each for each in statements if each is reference]
        found = found or [each for each in statements if each == reference][:1]
        reference = format_statement(reference, None)
    elif lines := _LINES.fullmatch(str(reference)):
        return _at(document, lines["file"], int(lines["first"]), lines["last"] and int(lines["last"]))
    else:
        found = [each for each in statements if isinstance(each, Rule) and each.label == reference]
        found = found or _spelt(str(reference), statements)
    if not found:
        hint = did_you_mean(reference, (rule.label for rule in document.theory.all(Rule) if rule.label))
        raise KbshellError(
            f"No rule is labelled or written `{reference}`. {hint or '`list` shows the lines.'}"
        )
    return found


def _at(document: Document, file: str | None, first: int, last: int | str | None) -> list[Statement]:
    statements: Iterable[Statement] = own_statements(document)
    if file:
        statements = (
            each for each in document.theory.statements if Path(source_of(each).file.name).match(file)
        )
    files: dict[SourceFile, list[Statement]] = defaultdict(list)
    for statement in statements:
        files[source_of(statement).file].append(statement)
    found = []
    for own in files.values():
        own.sort(key=lambda each: source_of(each).start)
        start = bisect_left(own, first, key=lambda each: line_span(each)[1])
        found += own[start : bisect_right(own, int(last or first), key=lambda each: line_span(each)[0])]
    found.sort(key=line_span)
    if not found:
        raise KbshellError(f"There is no statement at line {first}{f' to {last}' if last else ''}.")
    if len(found) > 1 and not last:
        raise KbshellError(
            f"Line {first} holds {len(found)} statements. Write one out, or {first}-{first} for them all."
        )
    return found


def own_statements(document: Document) -> list[Statement]:
    """The statements of the main file."""
    return by_file(document.theory, document.home().path)[None]


def find_one(document: Document, reference: Reference) -> Statement:
    found = find(document, reference)
    if len(found) > 1:
        raise KbshellError(f"`{reference}` is {len(found)} statements. Choose one.")
    return found[0]


def search(document: Document, text: str) -> list[Statement]:
    words = text.casefold().split()
    spelt = ((each, written(each).casefold()) for each in document.statements())
    return [each for each, own in spelt if all(word in own for word in words)]


def mentions(document: Document, targets: list[Target]) -> Iterator[tuple[Statement, list[Mention]]]:
    """The statements that hold any of some targets, each with the occurrences in its own text.

    A table also counts if only the file that it reads has the name.
    """
    word, vocabulary = targets[0].word, document.theory.vocabulary
    may_hold = word_finder(word)  # spares most statements a second parse
    for statement in document.statements():
        is_table = isinstance(statement, DecisionTable) and _table_has(statement, word)
        if is_table or may_hold(written(statement)):
            texts = [ParsedText(written_file(statement))]
            if (
                found := [each for target in targets for each in mentions_in(texts, target, vocabulary)]
            ) or is_table:
                yield statement, found


def _table_has(table: DecisionTable, word: object) -> bool:
    from kbshell.language.tables.renaming import words_in

    return word in words_in(table)


def written_file(statement: Statement) -> SourceFile:
    """A statement's text as a file of its own."""
    return SourceFile(
        written(statement), "", prolog=source_of(statement).file.prolog and not is_edited(statement)
    )


def line_span(statement: Statement) -> tuple[int, int]:
    """The first and the last line of a statement, as it was read."""
    source = source_of(statement)
    first = source.file.locate(source.start, source.end).line
    return first, first + source.file.text.count("\n", source.start, source.end)


def written(statement: Statement) -> str:
    """A statement as it would be saved, with the comment that closes its line."""
    source = source_of(statement)
    body = "\n".join([*source.comments, format_statement(statement)]) if is_edited(statement) else source.text
    return (body + source.file.text[source.end : source.trail]).rstrip().replace("\r\n", "\n")


def is_edited(statement: Statement) -> bool:
    parsed = source_of(statement).parsed
    return statement is not parsed and statement != parsed


def source_of(statement: Statement) -> Source:
    assert statement.source is not None, "`statements` gives each one a source"
    return statement.source


def _spelt(text: str, statements: Sequence[Statement]) -> list[Statement]:
    """The first statement that reads as `text` does."""
    wanted, _ = parse_statements(SourceFile(text.removesuffix(".") + ".", ""))
    if len(wanted) != 1:
        return []
    spelling, kind = format_statement(wanted[0]), type(wanted[0])
    alike = (each for each in statements if isinstance(each, kind) and format_statement(each) == spelling)
    return [found] if (found := next(alike, None)) else []
