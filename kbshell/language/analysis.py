"""One analysis of a base: as much of a theory as its text gives, every mistake, and every occurrence."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from kbshell.errors import Diagnostic, KbshellError, Location
from kbshell.files import PathLike
from kbshell.language.incremental import ParsedText, Piece
from kbshell.language.loading import Loader, link_partially, real
from kbshell.language.occurrences import Occurrence, Role
from kbshell.model import Statement, Theory, Value, Vocabulary
from kbshell.model.source import SourceFile


class Target(NamedTuple):
    """What several occurrences can be of: a name, a value of its `owner`, a label or a section."""

    role: Role
    word: Value
    owner: str | None = None

    def matches(self, occurrence: Occurrence) -> bool:
        """Rules that adapt a case read its attributes as `query.price` and `case.price`."""
        if occurrence.role is not self.role:
            return False
        if self.role is Role.VALUE:
            return occurrence.word == self.word and unqualified(occurrence.owner or "") == self.owner
        return self.word in (occurrence.word, unqualified(str(occurrence.word)))


class Mention(NamedTuple):
    """An occurrence in a file. Its own span counts from the lead of its piece."""

    file: SourceFile
    piece: Piece
    occurrence: Occurrence

    @property
    def span(self) -> tuple[int, int]:
        return self.piece.lead + self.occurrence.start, self.piece.lead + self.occurrence.end


class Analysis(NamedTuple):
    """`theory` holds the statements that could be read, and `texts` each file by its resolved path."""

    theory: Theory
    diagnostics: list[Diagnostic]
    texts: dict[Path, ParsedText]

    def mentions(self, target: Target) -> Iterator[Mention]:
        """Every occurrence of something, also in statements that have mistakes."""
        return mentions_in(self.texts.values(), target, self.theory.vocabulary)

    def occurrences(self, name: str) -> list[Location]:
        """Each place where a name or a relation is written."""
        return [each.file.locate(*each.span) for each in self.mentions(Target(Role.NAME, name))]


def analyse(
    path: PathLike,
    buffers: Mapping[Path, ParsedText] | None = None,
    earlier: Analysis | None = None,
    *,
    text: str | None = None,
) -> Analysis:
    """Analyse the base in a file, and never raise for what is wrong with it.

    `text` stands in for the file, and `buffers` for any files, by resolved path. What an `earlier`
    analysis read is reused.

    >>> analysis = analyse("rules.kb", text="if rain then wet. if wet thn icy.")
    >>> len(analysis.theory.rules), len(analysis.diagnostics)
    (1, 1)
    >>> [each.column for each in analysis.occurrences("wet")]
    [14, 22]
    """
    loader = _IncrementalLoader(buffers or {}, earlier.texts if earlier else {})
    if text is not None:
        loader.drafts = {**loader.drafts, real(path): text}
    try:
        loader.load(Path(path))
    except KbshellError as error:
        loader.diagnostics.append(Diagnostic("include", str(error)))
    return Analysis(*link_partially(loader.statements, loader.diagnostics), loader.texts)


def mentions_in(texts: Iterable[ParsedText], target: Target, vocabulary: Vocabulary) -> Iterator[Mention]:
    for text in texts:
        for piece in text.mentioning(target.word):
            settled = (each.settled(vocabulary) for each in piece.reading.occurrences)
            yield from (Mention(text.file, piece, each) for each in settled if target.matches(each))


def unqualified(name: str) -> str:
    return name.removeprefix("query.").removeprefix("case.")


class _IncrementalLoader(Loader):
    def __init__(self, buffers: Mapping[Path, ParsedText], earlier: Mapping[Path, ParsedText]) -> None:
        super().__init__({path: text.file.text for path, text in buffers.items()})
        self._known = {**earlier, **buffers}
        self.texts: dict[Path, ParsedText] = {}

    def parse(self, file: SourceFile) -> tuple[list[Statement], list[Diagnostic]]:
        assert file.path is not None
        text = self._known.get(key := real(file.path))
        if text is None or text.file.text != file.text:
            text = ParsedText(file, text)
        self.texts[key] = text
        return text.statements, text.diagnostics
