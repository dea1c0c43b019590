"""The protocol's messages, each handed on to the module that knows the answer."""

import asyncio
import os
import sys
from collections.abc import Callable
from copy import copy
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from kbshell.errors import KbshellError
from kbshell.language.analysis import Mention
from kbshell.language.incremental import ParsedText
from kbshell.language.loading import real
from kbshell.language.occurrences import Role, Use
from kbshell.lsp import highlighting, navigation, testing
from kbshell.lsp.hover import hover
from kbshell.lsp.positions import Positions, uri_of
from kbshell.lsp.project import Project, path_of
from kbshell.lsp.reports import quick_fixes, to_protocol
from kbshell.lsp.snapshot import Snapshot
from kbshell.workbench.editing.completion import Suggestion
from kbshell.workbench.editing.formatting import formatted

T = TypeVar("T")

MOST_DIAGNOSTICS = 500  # in one file
_WATCHED = "**/*.{kb,pl,csv,tsv,xlsx,xlsm,xls,ods,parquet}"
_COMPLETION_KINDS = {
    Role.NAME: types.CompletionItemKind.Field,
    Role.VALUE: types.CompletionItemKind.EnumMember,
    Role.VARIABLE: types.CompletionItemKind.Variable,
    Role.FUNCTION: types.CompletionItemKind.Function,
    Role.SECTION: types.CompletionItemKind.Module,
    Role.TEXT: types.CompletionItemKind.File,
}


class Request(NamedTuple):
    """The buffer that a request is about, as it was when the request came, and the bases that it is in."""

    path: Path
    text: ParsedText
    snapshots: list[Snapshot]


class Server(LanguageServer):
    def __init__(self) -> None:
        # Clients send whole texts, because pygls misplaces an edit after a form feed or U+2028.
        super().__init__(
            "kbshell", version("kbshell"), text_document_sync_kind=types.TextDocumentSyncKind.Full
        )
        self.positions = Positions()
        self.project = Project(self.publish)
        self.runs = testing.Runs(self.project)

    def report_server_error(self, error: Exception, source: object) -> None:
        """The client shows a refusal itself, and a stale request is no error."""
        if not (isinstance(error, JsonRpcException) and error.code in tuple(types.LSPErrorCodes)):
            super().report_server_error(error, source)  # type: ignore[arg-type]

    def publish(self, path: Path) -> None:
        text, uri = self.project.text(path), self.project.uri(path)
        reports = [*self.runs.reports(text), *self.project.reports(path)][:MOST_DIAGNOSTICS] if text else []
        found = [to_protocol(each, text, self.positions) for each in reports if text]
        document = self.workspace.get_text_document(uri) if path in self.project.buffers else None
        self.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(uri, found, document.version if document else None)
        )

    def forget_runs(self) -> None:
        if self.runs.clear():
            self.refresh_marks()

    def refresh_marks(self) -> None:
        """Have the client ask again for lenses and hints."""
        abilities = self.client_capabilities.workspace
        if abilities and abilities.code_lens and abilities.code_lens.refresh_support:
            self.workspace_code_lens_refresh(None)
        if abilities and abilities.inlay_hint and abilities.inlay_hint.refresh_support:
            self.workspace_inlay_hint_refresh(None)

    def buffer(self, document: types.TextDocumentIdentifier) -> tuple[Path, ParsedText]:
        if (text := self.project.buffers.get(path := real(path_of(document.uri)))) is None:
            raise _refusal("This file is not open.")
        return path, text

    async def request(self, document: types.TextDocumentIdentifier, hurried: bool = False) -> Request:
        path, text = self.buffer(document)
        request = Request(path, text, await self.project.snapshots(path, hurried))
        if self.project.buffers.get(path) is not text or not request.snapshots:
            raise _stale()
        return request

    async def aside(self, work: Callable[[], T]) -> T:
        """Work in a thread, so that other requests go on. If a text changes meanwhile, it is dropped."""
        generation = self.project.generation
        try:
            result = await asyncio.to_thread(work)
        except KbshellError as error:
            raise _refusal(str(error)) from None
        if generation != self.project.generation:
            raise _stale()
        return result

    def mention(self, request: Request, position: types.Position) -> Mention | None:
        offset = self.positions.offset(request.text.file, position)
        return navigation.mention_at(request.text, offset, request.snapshots[0].vocabulary)

    def locations(self, mentions: list[Mention]) -> list[types.Location]:
        uris = {
            file: self.project.uri(navigation.file_key(file)) for file in {each.file for each in mentions}
        }
        return [
            types.Location(uris[each.file], self.positions.range(each.file, *each.span)) for each in mentions
        ]

    def span(self, text: ParsedText, range_: types.Range) -> tuple[int, int]:
        return self.positions.offset(text.file, range_.start), self.positions.offset(text.file, range_.end)


def _refusal(message: str) -> JsonRpcException:
    return JsonRpcException(message, types.LSPErrorCodes.RequestFailed)


def _stale() -> JsonRpcException:
    return JsonRpcException("The text has changed.", types.LSPErrorCodes.ContentModified)


server = Server()


def serve() -> None:
    """Speak the protocol on standard input and output, until the client leaves."""
    sys.setswitchinterval(0.001)  # a request waits this long, several times over, for a busy thread
    server.project.checker.start()  # on Windows, a process cannot start while standard input is being read
    try:
        server.start_io(stdout=open(os.dup(sys.stdout.fileno()), "wb"))  # noqa: SIM115 (pygls closes it)
    finally:
        server.project.checker.stop()
        server.runs.worker.stop()


# Changes


@server.feature(types.INITIALIZE)
def initialize(params: types.InitializeParams) -> None:
    encoding = server.workspace.position_encoding or "utf-16"
    server.positions = Positions(getattr(encoding, "value", encoding))
    folders = [each.uri for each in params.workspace_folders or ()] or filter(
        None, [server.workspace.root_uri]
    )
    server.project.folders = [*map(path_of, folders)]


@server.feature(types.INITIALIZED)
def initialized(params: types.InitializedParams) -> None:
    abilities = server.client_capabilities.workspace
    watching = abilities.did_change_watched_files if abilities else None
    if watching and watching.dynamic_registration:
        options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher(_WATCHED)])
        registration = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        server.client_register_capability(types.RegistrationParams([registration]))


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def changed(params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    if isinstance(params, types.DidChangeTextDocumentParams):
        server.forget_runs()
    server.project.put(uri, server.workspace.get_text_document(uri).source)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: types.DidCloseTextDocumentParams) -> None:
    server.project.close(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def written(params: types.DidSaveTextDocumentParams | types.DidChangeWatchedFilesParams) -> None:
    if isinstance(params, types.DidChangeWatchedFilesParams) and any(
        real(path_of(each.uri)) not in server.project.buffers for each in params.changes
    ):
        server.forget_runs()
    server.project.refresh(rescan=True)


# Writing


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[*"\"'{[/"]))
async def completion(params: types.CompletionParams) -> types.CompletionList:
    path, text, snapshots = await server.request(params.text_document, hurried=True)
    cursor = server.positions.offset(text.file, params.position)
    start = next((each.lead for each in text.between(cursor - 1, cursor - 1) if each.lead < cursor), 0)
    completer = copy(snapshots[0].completer)
    completer.folder = path.parent
    typed, suggestions = completer.complete(text.file.text[start:cursor])
    closed = typed[:1] in ("'", '"') and text.file.text.startswith(typed[0], cursor)  # editors pair quotes
    items = [
        _item(each, rank, text, cursor - len(typed), cursor + (closed and each.text[-1] == typed[0]))
        for rank, each in enumerate(suggestions)
    ]
    return types.CompletionList(items=items, is_incomplete=True)


def _item(suggestion: Suggestion, rank: int, text: ParsedText, start: int, end: int) -> types.CompletionItem:
    word, remark, role = suggestion
    return types.CompletionItem(
        word,
        kind=_COMPLETION_KINDS.get(role, types.CompletionItemKind.Keyword),
        detail=remark or None,
        sort_text=f"{rank:03}",
        filter_text=word if text.file.text[start : start + 1] in ("'", '"') else word.lstrip("'\""),
        text_edit=types.TextEdit(server.positions.range(text.file, start, end), word),
    )


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
    """The fixes for all that is wrong on the lines of a range."""
    path, text = server.buffer(params.text_document)
    lines = types.Range(
        types.Position(params.range.start.line, 0), types.Position(params.range.end.line, 2**31 - 1)
    )
    start, end = server.span(text, lines)
    near = (each for each in server.project.reports(path) if each.start <= end and each.end >= start)
    return [
        fix for each in near for fix in quick_fixes(each, text, params.text_document.uri, server.positions)
    ]


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
async def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    """A text with a syntax error is left as it is, so that formatting on save does not get in the way."""
    _, text = server.buffer(params.text_document)
    file = text.file
    if text.diagnostics or file.prolog:
        return []
    tidy = await server.aside(lambda: formatted(file.text, file.name))
    return [types.TextEdit(server.positions.range(file, 0, len(file.text)), tidy)] * (tidy != file.text)


@server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
async def prepare_rename(params: types.PrepareRenameParams) -> types.Range | None:
    mention = server.mention(await server.request(params.text_document), params.position)
    is_named = mention and mention.occurrence.role in navigation.NAMED
    return server.positions.range(mention.file, *mention.span) if mention and is_named else None


@server.feature(types.TEXT_DOCUMENT_RENAME, types.RenameOptions(prepare_provider=True))
async def rename(params: types.RenameParams) -> types.WorkspaceEdit | None:
    request = await server.request(params.text_document)
    if (mention := server.mention(request, params.position)) is None:
        return None
    edits = await server.aside(lambda: navigation.rename_edits(mention, params.new_name, request.snapshots))
    return types.WorkspaceEdit(
        {
            server.project.uri(navigation.file_key(file)): [
                types.TextEdit(server.positions.range(file, start, end), new) for start, end, new in own
            ]
            for file, own in edits.items()
        }
    )


# Reading


@server.feature(types.TEXT_DOCUMENT_HOVER)
async def hovering(params: types.HoverParams) -> types.Hover | None:
    request = await server.request(params.text_document, hurried=True)
    mention = server.mention(request, params.position)
    if mention is None or not (words := hover(mention, request.snapshots[0])):
        return None
    return types.Hover(
        types.MarkupContent(types.MarkupKind.Markdown, words),
        server.positions.range(mention.file, *mention.span),
    )


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
async def definition(params: types.DefinitionParams) -> list[types.Location]:
    request = await server.request(params.text_document)
    if (mention := server.mention(request, params.position)) is None:
        return []
    if file := navigation.file_named(mention):
        return [types.Location(uri_of(real(file)), types.Range(types.Position(0, 0), types.Position(0, 0)))]
    return await server.aside(lambda: server.locations(navigation.definitions(mention, request.snapshots)))


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
async def references(params: types.ReferenceParams) -> list[types.Location]:
    request = await server.request(params.text_document)
    if (mention := server.mention(request, params.position)) is None:
        return []
    found = await server.aside(lambda: navigation.references(mention, request.snapshots))
    if not params.context.include_declaration:
        found = [each for each in found if each.occurrence.use is not Use.DECLARED]
    return server.locations(found)


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
async def outline(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    _, text = server.buffer(params.text_document)
    return await server.aside(lambda: list(navigation.outline(text, server.positions)))


@server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, highlighting.LEGEND)
@server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, highlighting.LEGEND)
async def semantic_tokens(
    params: types.SemanticTokensParams | types.SemanticTokensRangeParams,
) -> types.SemanticTokens:
    part = params.range if isinstance(params, types.SemanticTokensRangeParams) else None
    _, text, snapshots = await server.request(params.text_document, hurried=part is not None)
    start, end = server.span(text, part) if part else (0, len(text.file.text))
    vocabulary = snapshots[0].vocabulary
    return types.SemanticTokens(
        await server.aside(
            lambda: highlighting.semantic_tokens(text, start, end, vocabulary, server.positions)
        )
    )


# Tests


@server.feature(types.TEXT_DOCUMENT_CODE_LENS)
def lenses(params: types.CodeLensParams) -> list[types.CodeLens]:
    _, text = server.buffer(params.text_document)
    return list(server.runs.lenses(text, params.text_document.uri, server.positions))


@server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
def hints(params: types.InlayHintParams) -> list[types.InlayHint]:
    path, text = server.buffer(params.text_document)
    return list(server.runs.hints(path, text, *server.span(text, params.range), server.positions))


@server.command(testing.COMMAND)
async def run_test(uri: str, number: int) -> dict[str, object]:
    path, _ = server.buffer(types.TextDocumentIdentifier(uri))
    try:
        title, failures = await server.runs.run(path, number)
    except KbshellError as error:
        raise _refusal(str(error)) from None
    server.publish(path)
    server.refresh_marks()
    said = f'"{title}" failed: ' + "\n\n".join(failures) if failures else f'"{title}" passed.'
    server.window_show_message(
        types.ShowMessageParams(types.MessageType.Warning if failures else types.MessageType.Info, said)
    )
    return {"passed": not failures, "failures": failures}
