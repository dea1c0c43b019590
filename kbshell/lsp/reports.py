"""Diagnostics that are tied to their statements, and move with them until they are worked out anew."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types

from kbshell.errors import Diagnostic, Location
from kbshell.language.incremental import ParsedText, Reading
from kbshell.language.loading import real
from kbshell.lsp.positions import Positions, span_of, uri_of
from kbshell.lsp.snapshot import Snapshot
from kbshell.workbench.editing.fixes import accepting, fixes


class Report(NamedTuple):
    """A diagnostic. Its span counts from the lead of a statement or, with None, from the file's start."""

    reading: Reading | None
    start: int
    end: int
    diagnostic: Diagnostic
    is_error: bool


def reports_of(
    diagnostics: Iterable[Diagnostic], snapshot: Snapshot, is_error: bool
) -> dict[Path, list[Report]]:
    """By file. What is wrong in a spreadsheet is shown at the statement that reads it."""
    texts, found = snapshot.analysis.texts, defaultdict(list)
    readers = {str(table.file): table.locate() for table in snapshot.theory.tables if table.path}
    for diagnostic in diagnostics:
        place = diagnostic.location
        place = place and readers.get(place.file, place)
        if place and (text := texts.get(path := real(place.file))):
            found[path].append(report_at(text, place, diagnostic, is_error))
        else:
            found[snapshot.root].append(Report(None, 0, 0, diagnostic, is_error))
    return found


def report_at(text: ParsedText, place: Location, diagnostic: Diagnostic, is_error: bool) -> Report:
    start, end = span_of(place, text.file)
    piece = text.piece_at(start)
    lead = piece.lead if piece else 0
    return Report(piece and piece.reading, start - lead, end - lead, diagnostic, is_error)


def placed(reports: list[Report], text: ParsedText) -> list[Report]:
    """The syntax errors of a text and the reports whose statements it still has, with spans in that text."""
    leads = {reading: lead for lead, reading in text.pieces} if reports else {}
    syntax = [
        Report(None, *span_of(each.location, text.file), each, True)
        for each in text.diagnostics
        if each.location
    ]
    return syntax + [
        Report(None, lead + each.start, lead + each.end, each.diagnostic, each.is_error)
        for each in reports
        if (lead := leads.get(each.reading) if each.reading else 0) is not None
    ]


def to_protocol(report: Report, text: ParsedText, positions: Positions) -> types.Diagnostic:
    code, message, place, hint = report.diagnostic
    related = None
    if place and place.cell:
        message = f"{Path(place.file).name}, {place.cell}: {message}"
        row = types.Range(types.Position(place.line - 1, 0), types.Position(place.line - 1, 0))
        related = [
            types.DiagnosticRelatedInformation(types.Location(uri_of(Path(place.file)), row), place.text)
        ]
    return types.Diagnostic(
        positions.range(text.file, report.start, report.end),
        f"{message}\n{hint.partition(' In the shell:')[0]}".strip(),
        types.DiagnosticSeverity.Error if report.is_error else types.DiagnosticSeverity.Warning,
        code=code,
        source="kbshell",
        related_information=related,
    )


def quick_fixes(
    report: Report, text: ParsedText, uri: str, positions: Positions
) -> Iterator[types.CodeAction]:
    file, place = text.file, report.diagnostic.location
    if place is None or place.cell:
        return
    now = report.diagnostic._replace(location=(place := file.locate(report.start, report.end)))
    line, mending = report.start - (place.column - 1), list(fixes(now))
    for fix in (*mending, *(() if report.is_error else accepting(now))):
        edit = types.TextEdit(positions.range(file, line + fix.start, line + fix.end), fix.text)
        yield types.CodeAction(
            fix.title,
            types.CodeActionKind.QuickFix,
            [to_protocol(report, text, positions)],
            is_preferred=fix in mending,
            edit=types.WorkspaceEdit({uri: [edit]}),
        )
