"""Where things are: definitions, references, the outline of a file, and the edits of a rename."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types

from kbshell.errors import KbshellError
from kbshell.language import format_statement
from kbshell.language.analysis import Mention, Target, analyse, unqualified
from kbshell.language.incremental import ParsedText
from kbshell.language.loading import real
from kbshell.language.occurrences import Role, Use
from kbshell.language.printer import newline_of
from kbshell.lsp.positions import Positions
from kbshell.lsp.snapshot import Snapshot
from kbshell.model import (
    Ask,
    Define,
    Goal,
    Include,
    Let,
    Rule,
    Section,
    Statement,
    TableRelation,
    Test,
    Vocabulary,
    as_value,
)
from kbshell.model.source import SourceFile
from kbshell.model.tables import DecisionTable
from kbshell.workbench.editing.finding import source_of
from kbshell.workbench.editing.renaming import (
    Renaming,
    TextEdit,
    applied,
    check_tables,
    renamed_tables,
    respelt,
)

NAMED = frozenset({Role.NAME, Role.VALUE, Role.VARIABLE, Role.CONSTANT, Role.LABEL, Role.SECTION})

_KINDS: dict[type, types.SymbolKind] = {
    Ask: types.SymbolKind.Field,
    Goal: types.SymbolKind.Property,
    Define: types.SymbolKind.Variable,
    Let: types.SymbolKind.Variable,
    Section: types.SymbolKind.Namespace,
    TableRelation: types.SymbolKind.Struct,
}


def mention_at(text: ParsedText, offset: int, vocabulary: Vocabulary) -> Mention | None:
    """The word under the cursor, or else the one that ends at it."""
    if piece := text.piece_at(offset):
        touched = [
            each for each in piece.reading.occurrences if each.start <= offset - piece.lead <= each.end
        ]
        words = [each for each in touched if each.role is not Role.TEXT] or touched
        return Mention(text.file, piece, words[-1].settled(vocabulary)) if words else None
    return None


def references(mention: Mention, snapshots: list[Snapshot]) -> list[Mention]:
    """All the occurrences of the same thing, in each base that the file is a part of."""
    _, _, role, word, owner, *_ = mention.occurrence
    if role is Role.VARIABLE:
        alike = (each for each in mention.piece.reading.occurrences if (each.role, each.word) == (role, word))
        return [mention] if word == "_" else [mention._replace(occurrence=each) for each in alike]
    if role not in NAMED:
        return []
    target = Target(role, unqualified(str(word)) if role is Role.NAME else word, owner and unqualified(owner))
    found = (each for snapshot in snapshots for each in snapshot.analysis.mentions(target))
    return list({(file_key(each.file), each.span): each for each in found}.values())


def definitions(mention: Mention, snapshots: list[Snapshot]) -> list[Mention]:
    """Its declarations, or else what concludes it, or else its first use."""
    found = references(mention, snapshots)
    for use in (Use.DECLARED, Use.CONCLUDED):
        if chosen := [each for each in found if each.occurrence.use is use]:
            return chosen
    return found[:1]


def file_named(mention: Mention) -> Path | None:
    """The file that an `include`, a `relation` or a `table` reads."""
    statement = mention.piece.reading.statement
    if not isinstance(statement, (Include, TableRelation, DecisionTable)) or not statement.path:
        return None
    home = mention.file.path
    return home.parent / statement.path if home and mention.occurrence.role is Role.TEXT else None


def file_key(file: SourceFile) -> Path:
    return real(file.path or file.name)


def rename_edits(
    mention: Mention, new_name: str, snapshots: list[Snapshot]
) -> dict[SourceFile, list[TextEdit]]:
    """Raises KbshellError for a rename that would leave the base with more mistakes than it has."""
    _, _, role, word, owner, *_ = mention.occurrence
    new = new_name.strip().removeprefix("'").removesuffix("'")
    if role not in NAMED or not new:
        raise KbshellError("A name cannot be empty." if role in NAMED else "This is not a name or a value.")
    is_value = role in (Role.VALUE, Role.CONSTANT)
    renaming = (
        Renaming(word, as_value(new), owner or "") if is_value else Renaming(unqualified(str(word)), new)
    )
    files: dict[Path, SourceFile] = {}
    edits: dict[Path, set[TextEdit]] = defaultdict(set)
    for each in references(mention, snapshots):
        if not isinstance(each.piece.reading.statement, DecisionTable):
            files[key := file_key(each.file)] = each.file
            edits[key].add(respelt(each, renaming.old, renaming.new))
    for snapshot in snapshots if role in (Role.NAME, Role.VALUE) else ():
        for old, table in renamed_tables(snapshot.theory, renaming):
            source = source_of(old)
            files[key := file_key(source.file)] = source.file
            edits[key].add(
                TextEdit(source.start, source.end, format_statement(table).replace("\n", newline_of([old])))
            )
    for snapshot in snapshots:
        _try_out(snapshot, {key: applied(files[key].text, own) for key, own in edits.items()}, renaming, role)
    return {files[key]: sorted(own) for key, own in edits.items()}


def _try_out(snapshot: Snapshot, changed: dict[Path, str], renaming: Renaming, role: Role) -> None:
    before = snapshot.analysis
    buffers = dict(before.texts)
    for key in changed.keys() & buffers.keys():
        buffers[key] = ParsedText(buffers[key].file.with_text(changed[key]), buffers[key])
    after = analyse(snapshot.root, buffers)
    if len(after.diagnostics) > len(before.diagnostics):
        known = {each.message for each in before.diagnostics}
        fresh = next((each for each in after.diagnostics if each.message not in known), after.diagnostics[0])
        raise KbshellError(f"That would be a mistake: {fresh.message}")
    if role in (Role.NAME, Role.VALUE):
        check_tables(before.theory, after.theory, renaming)


def outline(text: ParsedText, positions: Positions) -> Iterator[types.DocumentSymbol]:
    """The declarations, tables, labelled rules and tests of a file."""
    for lead, reading in text.pieces:
        if reading.statement and (entry := _entry(reading.statement)):
            whole = positions.range(text.file, lead + reading.start, lead + reading.end)
            detail = format_statement(reading.statement, None).partition("\n")[0][:80]
            yield types.DocumentSymbol(
                entry[0].strip() or "…", entry[1], whole, types.Range(whole.start, whole.start), detail
            )


def _entry(statement: Statement) -> tuple[str, types.SymbolKind] | None:
    match statement:
        case Rule(label=str(label)):
            return label, types.SymbolKind.Function
        case Test(title):
            return title, types.SymbolKind.Event
        case DecisionTable(outputs):
            return ", ".join(outputs), types.SymbolKind.Array
        case Ask() | Goal() | Define() | Let() | Section() | TableRelation():
            return statement.name, _KINDS[type(statement)]
    return None
