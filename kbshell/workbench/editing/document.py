"""A theory as something that is worked on: its versions, and the files that it is saved in."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from weakref import WeakSet

from kbshell.errors import KbshellError, listing
from kbshell.files import PathLike, check_writable, locked, read_text, write_text
from kbshell.language.loading import Loader, is_prolog, real
from kbshell.language.splitting import UNNAMED, by_file, flattened, included_texts, text_at
from kbshell.model import Statement, Theory
from kbshell.model.source import SourceFile
from kbshell.workbench.editing.renaming import Renaming

MOST_UNDOS = 200


class ChangedOnDisk(KbshellError):
    """Saving would overwrite what something else wrote."""

    def __init__(self, paths: list[Path]) -> None:
        self.fact = f"{listing(path.name for path in paths)} changed on disk since it was read."
        super().__init__(f"{self.fact} Save under another name, or force the save.")


class Answered(Protocol):
    answers: dict[str, Any]


class Version(NamedTuple):
    """A state of the document, and the step that led to it."""

    theory: Theory
    path: Path | None
    step: str = ""
    renaming: Renaming | None = None


class UnsavedText(NamedTuple):
    """A version as plain text, with what its files held when they were read."""

    path: Path | None
    home: SourceFile
    included: dict[Path, str]
    read: dict[Path, str]


class Document:
    """Every change can be undone. Theories are immutable, so versions share what they have in common."""

    def __init__(
        self, theory: Theory | None = None, path: Path | None = None, read: dict[Path, str] | None = None
    ) -> None:
        self._now = Version(theory or Theory(), path)
        self._past: list[Version] = []
        self._future: list[Version] = []
        self._saved = {path: self._now.theory}
        self._read = read or {}  # each file's text, as last read or written
        self.cases: WeakSet[Answered] = WeakSet()  # those whose answers follow a rename

    @property
    def theory(self) -> Theory:
        return self._now.theory

    @theory.setter
    def theory(self, theory: Theory) -> None:
        self.advance(Version(theory, self.path, "a change"))

    @property
    def path(self) -> Path | None:
        """Where a plain `save` writes."""
        return self._now.path

    # Versions

    def advance(self, version: Version) -> None:
        # A theory holds on to all that was worked out from it, which would outweigh the statements.
        bare = self._now._replace(theory=Theory(self.theory.statements))
        self._past = [*self._past[1 - MOST_UNDOS :], bare]
        self._future = []
        self._become(version, version.renaming)

    def _become(self, version: Version, renaming: Renaming | None) -> None:
        self._now = version
        if renaming:
            for case in self.cases:
                case.answers = renaming.of_answers(case.answers)

    def undo(self) -> str:
        """Take back the last step, and say what it was."""
        if not self._past:
            raise KbshellError("There is nothing to undo.")
        self._future.append(undone := self._now)
        self._become(self._past.pop(), undone.renaming and undone.renaming.inverse())
        return undone.step

    def redo(self) -> str:
        """Take the last undone step again, and say what it was."""
        if not self._future:
            raise KbshellError("There is nothing to redo.")
        self._past.append(self._now)
        self._become(redone := self._future.pop(), redone.renaming)
        return redone.step

    def adopt(self, theory: Theory, step: str, written_to: Path | None = None) -> None:
        """Go on with a theory that was learned or revised, or with the file that it was written to.

        Only a theory that grew out of this one stays tied to its file.
        """
        if written_to := self._as_known(written_to):
            loader = Loader()
            loader.load(written_to)
            theory = self._saved[written_to] = loader.theory()
            self._read |= loader.read
            self.advance(Version(theory, written_to, step))
            return
        related = not _files(theory).isdisjoint(_files(self.theory))
        writable = not any(file.prolog for file in _files(theory))
        path = self.path if related and writable else None
        self.advance(Version(theory if path else flattened(theory), path, step))

    def unsaved(self) -> Version | None:
        """The latest version that no file holds, even if a learned base has taken its place since."""
        latest = {version.path: version for version in (*self._past, self._now)}
        versions = (self._now, *reversed(latest.values()))
        return next((each for each in versions if not self._is_saved(each)), None)

    @property
    def saved(self) -> Theory:
        """The theory as it was last loaded or saved."""
        return self._saved.get(self.path) or Theory()

    @property
    def modified(self) -> bool:
        """Whether it has changed since it was loaded or saved."""
        return not self._is_saved(self._now)

    def _is_saved(self, version: Version) -> bool:
        return (
            version.path in self._saved and version.theory.statements is self._saved[version.path].statements
        )

    # Text

    def statements(self) -> tuple[Statement, ...]:
        """All the statements, each with a line. Learned ones get theirs here."""
        if any(statement.source is None for statement in self.theory.statements):
            self.renumber()
        return self.theory.statements

    def home(self) -> SourceFile:
        return _home(self.theory, self.path)

    def draft(self, version: Version | None = None) -> UnsavedText:
        theory, path, *_ = version or self._now
        home = _home(theory, path)
        return self.draft_of(by_file(theory, home.path), home, path)

    def draft_of(
        self, groups: dict[Path | None, list[Statement]], home: SourceFile, path: Path | None
    ) -> UnsavedText:
        home.text = text_at(groups[None], home.path)
        return UnsavedText(path, home, included_texts(groups), self._read)

    def restore(self, draft: UnsavedText) -> None:
        """Go on with a draft that an earlier run left."""
        theory = self.parsed(draft)
        self._read |= draft.read
        self.advance(Version(theory, self._as_known(draft.path), "recovering unsaved edits"))

    def _as_known(self, path: Path | None) -> Path | None:
        """A file under the spelling that it already has here, so that its versions stay together."""
        return next((known for known in self._saved if known and path and real(known) == real(path)), path)

    def parsed(self, draft: UnsavedText) -> Theory:
        loader = Loader(draft.included)
        loader.add(draft.home)
        theory = checked(loader.theory())
        self._read |= loader.read
        return theory

    def renumber(self) -> None:
        """Number the lines afresh, as they would be saved."""
        theory = self.parsed(self.draft())
        if not self.modified:
            self._saved[self.path] = theory
        self._now = self._now._replace(theory=theory)

    # Files

    def save(self, path: PathLike | None = None, force: bool = False) -> list[Path]:
        """Write the base, and any included file that was edited. Returns the files written.

        Unless `force`, it raises ChangedOnDisk rather than overwrite what changed since it was read.
        Saved under a new name, a base leaves its old files alone, and may have to take in what they hold.
        """
        target = self.path if path is None else self._as_known(Path(path))
        if target is None:
            raise KbshellError("Name the file, as in `save rules.kb`.")
        if is_prolog(target):
            raise KbshellError(f"{target} is a Prolog file. Save as a .kb file, or export it to Prolog.")
        theory, texts = self._texts_for(target)
        for file in texts:
            check_writable(file, force)
        with locked(*texts):
            if not force and (changed := list(self._changed_on_disk(texts))):
                raise ChangedOnDisk(changed)
            for file, text in texts.items():
                write_text(file, text, force)
                self._read[real(file)] = text
        self._move(target, theory)
        return list(texts)

    def _texts_for(self, target: Path) -> tuple[Theory, dict[Path, str]]:
        theory, home = self.theory, self.home().path
        groups = by_file(theory, home)
        edited = {file: text for file, text in included_texts(groups).items() if text != self._read.get(file)}
        edited = {file: text for file, text in edited.items() if text or self._read.get(file, "").strip()}
        elsewhere = self.path is None or real(self.path) != real(target)
        if elsewhere and (
            edited or real(target) in groups or (home and real(home.parent) != real(target.parent))
        ):
            theory = flattened(theory)
            return theory, {target: text_at(list(theory.statements), target)}
        return theory, {**edited, target: text_at(groups[None], target)}

    def _changed_on_disk(self, texts: dict[Path, str]) -> Iterator[Path]:
        for file, text in texts.items():
            known = self._read.get(real(file))
            try:
                if known is not None and file.is_file() and read_text(file) not in (known, text):
                    yield file
            except KbshellError:  # it was readable before
                yield file

    def _move(self, target: Path, theory: Theory) -> None:
        """Tie the versions of the current file to the one that was just written."""
        old = self.path
        self._past, self._future = (
            [each._replace(path=target) if each.path == old else each for each in versions]
            for versions in (self._past, self._future)
        )
        self._now = self._now._replace(theory=theory, path=target)
        self._saved[target] = theory


def checked(theory: Theory) -> Theory:
    """Refuses rules over relations that have no meaning, such as a cycle through `not`."""
    if theory.is_relational:
        from kbshell.engine.relations.facts import program_alone

        program_alone(theory)
    return theory


def _files(theory: Theory) -> set[SourceFile]:
    return {statement.source.file for statement in theory.statements if statement.source}


def _home(theory: Theory, path: Path | None) -> SourceFile:
    """An empty stand-in for the main file. A bundled base has a place, though it cannot be saved there."""
    if path:
        return SourceFile("", str(path), path)
    first = theory.statements[0].source if theory.statements else None
    return SourceFile("", first.file.name, first.file.path) if first else SourceFile("", UNNAMED)
