"""The open buffers, and what is known of the bases that they belong to.

After a keystroke, syntax errors are published at once. A thread then analyses the whole base, and if that
finds no mistake, the worker checks it. Each stage replaces what the one before had carried over.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pygls.uris import to_fs_path

from kbshell.errors import Diagnostic, KbshellError
from kbshell.language.analysis import analyse
from kbshell.language.incremental import ParsedText
from kbshell.language.loading import is_prolog, real
from kbshell.language.parser import collector_paused
from kbshell.lsp import jobs
from kbshell.lsp.positions import uri_of
from kbshell.lsp.reports import Report, placed, reports_of
from kbshell.lsp.snapshot import Snapshot
from kbshell.lsp.worker import Worker
from kbshell.model.source import SourceFile
from kbshell.workbench.includes import IncludeGraph

PAUSE = 0.2  # seconds without a keystroke, after which slow work begins
SMALL = 500  # statements. With more, a hurried request makes do with the last analysis


def path_of(uri: str) -> Path:
    """A buffer that has no file yet counts as lying in the current folder."""
    return Path(to_fs_path(uri) or uri.replace("/", "_"))


class Project:
    """Files are keyed by resolved path. `publish` is called with each file whose diagnostics have changed."""

    def __init__(self, publish: Callable[[Path], None]) -> None:
        self.folders: list[Path] = []
        self.buffers: dict[Path, ParsedText] = {}
        self.generation = 0  # counts the changes, so that a stale result can be told
        self.checker = Worker()
        self._publish = publish
        self._uris: dict[Path, str] = {}
        self._includes = IncludeGraph()
        self._rescan = True
        self._roots: dict[Path, list[Path]] = {}  # of each buffer
        self._snapshots: dict[Path, Snapshot] = {}  # by root
        self._reports: dict[Path, dict[Path, list[Report]]] = {}  # by root, and then by file
        self._thread = ThreadPoolExecutor(1)
        self._analysing: asyncio.Task[None] | None = None
        self._checking: asyncio.Task[None] | None = None

    def uri(self, path: Path) -> str:
        """As the client spells it, if it has ever named the file."""
        return self._uris.get(path) or uri_of(path)

    def text(self, path: Path) -> ParsedText | None:
        on_disk = (each.analysis.texts.get(path) for each in self._snapshots.values())
        return self.buffers.get(path) or next(filter(None, on_disk), None)

    def reports(self, path: Path) -> list[Report]:
        """What is to be shown in a file now. A part of several bases goes by the first."""
        text = self.text(path)
        roots = self._roots.get(path) or sorted(
            root for root, files in self._reports.items() if path in files
        )
        return placed(self._reports.get(roots[0], {}).get(path, []) if roots else [], text) if text else []

    def files(self) -> dict[Path, SourceFile]:
        """The buffers, without what was worked out from them."""
        return {key: each.file.with_text(each.file.text) for key, each in self.buffers.items()}

    # Changes

    def put(self, uri: str, text: str) -> None:
        key = real(path := path_of(uri))
        self._rescan |= key not in self.buffers
        self._uris[key] = uri
        self.buffers[key] = ParsedText(SourceFile(text, str(path), path, is_prolog(path)), self.text(key))
        self._publish(key)
        self.refresh()

    def close(self, uri: str) -> None:
        self.buffers.pop(real(path_of(uri)), None)
        self.refresh(rescan=True)

    def refresh(self, rescan: bool = False) -> None:
        """Work everything out again. `rescan` is for when files have changed on disk."""
        self.generation += 1
        self._rescan |= rescan
        if self._checking:
            self._checking.cancel()
        if self._analysing is None or self._analysing.done():
            self._analysing = asyncio.create_task(self._analyse())

    async def snapshots(self, path: Path, hurried: bool = False) -> list[Snapshot]:
        """The bases that a buffer is a part of: as they are now or, if `hurried`, as they last were."""
        is_slow = self._size() > SMALL and path in self._roots
        if self._analysing and not (hurried and is_slow):
            await asyncio.wait([self._analysing])
        return [self._snapshots[root] for root in self._roots.get(path, ())]

    def _size(self) -> int:
        return sum(
            max(len(each.theory.statements), len(each.theory.without_facts))
            for each in self._snapshots.values()
        )

    # The stages

    async def _analyse(self) -> None:
        generation = None
        while generation != self.generation:  # keystrokes that came meanwhile are taken together
            generation = self.generation
            if self._size() > SMALL:  # it would slow down the requests of someone who is still typing
                await asyncio.sleep(PAUSE)
                if generation != self.generation:
                    continue
            loop, rescan, self._rescan = asyncio.get_running_loop(), self._rescan, False
            self._roots, self._snapshots = await loop.run_in_executor(
                self._thread, self._analyse_all, dict(self.buffers), rescan
            )
        for root in self._reports.keys() - self._snapshots.keys():
            self._show(root, {})
            del self._reports[root]
        for root, snapshot in self._snapshots.items():
            if mistakes := snapshot.analysis.diagnostics:
                texts = snapshot.analysis.texts.values()
                syntax = {each for text in texts for each in text.diagnostics if each.location}
                others = (each for each in mistakes if each not in syntax)
                self._show(root, reports_of(others, snapshot, is_error=True))
            else:
                earlier = self._reports.get(root, {}).items()
                self._show(root, {path: [each for each in own if not each.is_error] for path, own in earlier})
        self._checking = asyncio.create_task(self._check())

    def _analyse_all(
        self, buffers: dict[Path, ParsedText], rescan: bool
    ) -> tuple[dict[Path, list[Path]], dict[Path, Snapshot]]:
        if rescan:
            self._includes.scan(self.folders, buffers)
        snapshots: dict[Path, Snapshot] = {}

        def snapshot(root: Path) -> Snapshot:
            if root not in snapshots:
                earlier = self._snapshots.get(root)
                with collector_paused():
                    snapshots[root] = Snapshot(
                        root, analyse(root, buffers, earlier.analysis if earlier else None)
                    )
            return snapshots[root]

        texts, roots = {path: text.file.text for path, text in buffers.items()}, {}
        for path in buffers:
            found = self._includes.roots(path, texts)
            roots[path] = [root for root in found if path in snapshot(root).analysis.texts] or [
                snapshot(path).root
            ]
        return roots, snapshots

    async def _check(self) -> None:
        await asyncio.sleep(PAUSE)
        for root, snapshot in self._snapshots.items():
            if not snapshot.analysis.diagnostics:
                try:
                    found, is_error = await self.checker.run(jobs.findings, root, self.files())
                except KbshellError as error:
                    found, is_error = [Diagnostic("refused", str(error))], False
                self._show(root, reports_of(found, snapshot, is_error))

    def _show(self, root: Path, reports: dict[Path, list[Report]]) -> None:
        snapshot = self._snapshots.get(root)
        files = {path: list[Report]() for path in (snapshot.analysis.texts if snapshot else ())} | reports
        earlier, self._reports[root] = self._reports.get(root, {}), files
        for path in {**earlier, **files}:
            self._publish(path)
