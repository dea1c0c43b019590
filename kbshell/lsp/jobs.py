"""The slow work, which another process does so that it never delays a keystroke: checks and tests."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from kbshell.base import KnowledgeBase
from kbshell.errors import Diagnostic, KbshellError, LanguageError, Location
from kbshell.language.analysis import Analysis, analyse
from kbshell.language.incremental import ParsedText
from kbshell.model import Rule, Test, Theory
from kbshell.model.source import SourceFile
from kbshell.workbench.editing.document import checked

_latest: dict[Path, Analysis] = {}  # by main file, so that this process too parses only what was edited


class TestRun(NamedTuple):
    """`failures` hold their proofs, and `fired` says for the place of each rule whether its premise held."""

    failures: list[str]
    fired: dict[Location, bool]


def findings(root: Path, files: Mapping[Path, SourceFile]) -> tuple[list[Diagnostic], bool]:
    """What `check` says of a base, and whether it fails to load. `files` stand in for those on disk."""
    try:
        return KnowledgeBase(_theory(root, files)).check(), False
    except LanguageError as error:
        return list(error.diagnostics), True
    except KbshellError as error:
        return [Diagnostic("refused", str(error))], True


def run_test(root: Path, files: Mapping[Path, SourceFile], number: int) -> TestRun:
    """Run one of the base's tests, counted from 0."""
    try:
        theory = _theory(root, files)
        others = {test.id: () for at, test in enumerate(theory.all(Test)) if at != number}
        results = KnowledgeBase(theory.replaced(others)).test()
    except KbshellError as error:
        return TestRun([str(error)], {})
    failures = [
        f"{message}\n\n{proof or ''}".strip()
        for each in results.outcomes
        for message, proof, *_ in each.failures
    ]
    return TestRun(failures, _marked(results.uncovered, False) | _marked(results.covered, True))


def _marked(rules: list[Rule], fired: bool) -> dict[Location, bool]:
    return {place: fired for rule in rules if (place := rule.locate())}


def _theory(root: Path, files: Mapping[Path, SourceFile]) -> Theory:
    earlier = _latest.get(root)
    known = earlier.texts if earlier else {}
    buffers = {path: ParsedText(file, known.get(path)) for path, file in files.items()}
    analysis = _latest[root] = analyse(root, buffers, earlier)
    if analysis.diagnostics:
        raise LanguageError(analysis.diagnostics)
    return checked(analysis.theory)
