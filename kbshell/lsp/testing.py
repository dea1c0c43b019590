"""A lens on each test, and what the latest runs showed."""

from collections.abc import Iterator
from pathlib import Path

from lsprotocol import types

from kbshell.errors import Diagnostic, KbshellError
from kbshell.language.incremental import ParsedText, Reading
from kbshell.language.loading import real
from kbshell.lsp import jobs
from kbshell.lsp.positions import Positions, span_of
from kbshell.lsp.project import Project
from kbshell.lsp.reports import Report
from kbshell.lsp.worker import Worker
from kbshell.model import Test

COMMAND = "kbshell.runTest"


class Runs:
    """Results hold only for the text that they were run on, so any change clears them."""

    def __init__(self, project: Project) -> None:
        self.worker = Worker()
        self._project = project
        self._failures: dict[Reading, list[str]] = {}  # for each test that was run
        self._fired: dict[Path, dict[int, bool]] = {}  # in the latest run, by the offset at which a rule ends
        self._title = ""

    def clear(self) -> bool:
        """Returns whether there was anything to forget."""
        had_any = bool(self._failures)
        self._failures, self._fired = {}, {}
        return had_any

    async def run(self, path: Path, number: int) -> tuple[str, list[str]]:
        """Run a file's test, counted from 0, and return its title and failures."""
        project = self._project
        snapshots = await project.snapshots(path)
        generation = project.generation
        tests = _tests(project.buffers[path]) if snapshots else []
        if number not in range(len(tests)):
            raise KbshellError("That test is no longer there.")
        snapshot, (_, reading, test) = snapshots[0], tests[number]
        own = [
            at
            for at, each in enumerate(snapshot.theory.all(Test))
            if each.source and real(each.source.file.name) == path
        ]
        failures, fired = await self.worker.run(jobs.run_test, snapshot.root, project.files(), own[number])
        if generation == project.generation:
            self._failures[reading], self._fired, self._title = failures, {}, test.title
            keys = {name: real(name) for name in {place.file for place in fired}}
            for place, held in fired.items():
                if text := project.text(keys[place.file]):
                    start, end = span_of(place, text.file)
                    if text.file.text[end - 1 : end] != ".":  # a rule of several lines is marked on its first
                        end = start - place.column + 1 + len(place.text)
                    marks = self._fired.setdefault(keys[place.file], {})
                    marks[end] = held or marks.get(end, False)
        return test.title, failures

    def lenses(self, text: ParsedText, uri: str, positions: Positions) -> Iterator[types.CodeLens]:
        for number, (lead, reading, _) in enumerate(_tests(text)):
            failures = self._failures.get(reading)
            verdict = "✗ Failed" if failures else "✓ Passed"
            title = "▶ Run test" if failures is None else f"{verdict}. Run again"
            start = lead + reading.start
            yield types.CodeLens(
                positions.range(text.file, start, start + len("test")),
                types.Command(title, COMMAND, arguments=[uri, number]),
            )

    def reports(self, text: ParsedText) -> Iterator[Report]:
        for lead, reading, _ in _tests(text) if self._failures else ():
            for failure in self._failures.get(reading, ()):
                yield Report(
                    None, lead + reading.start, lead + reading.end, Diagnostic("test", failure), True
                )

    def hints(
        self, path: Path, text: ParsedText, start: int, end: int, positions: Positions
    ) -> Iterator[types.InlayHint]:
        for offset, fired in sorted(self._fired.get(path, {}).items()):
            if start <= offset <= end:
                place = positions.range(text.file, offset, offset).end
                label = "✓ fired" if fired else "did not fire"
                yield types.InlayHint(place, label, tooltip=f"In the test {self._title!r}", padding_left=True)


def _tests(text: ParsedText) -> list[tuple[int, Reading, Test]]:
    return [(lead, each, each.statement) for lead, each in text.pieces if isinstance(each.statement, Test)]
