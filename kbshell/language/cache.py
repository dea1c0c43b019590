"""Keeps the theory of a large base in the user's cache folder, so that loading it again skips parsing.

An entry holds data alone. It counts only if it was written by this very code and every file still has the
same text. Otherwise the base is simply read afresh.
"""

import hashlib
import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

from kbshell.errors import KbshellError
from kbshell.files import read_text
from kbshell.language import columns, entries
from kbshell.language.loading import Loader, is_prolog, real
from kbshell.language.parser import collector_paused
from kbshell.model import Theory
from kbshell.model.source import SourceFile

FEWEST_RULES = 300  # a smaller base is parsed in about the time that the cache takes


def load_cached(paths: Sequence[Path]) -> tuple[Theory, dict[Path, str]]:
    """The theory in some files, and the text of each file that was read. Raises LanguageError."""
    key = json.dumps([[str(path), str(real(path))] for path in paths]).encode()
    entry = entries.entry_path("base", key)
    is_on = not os.environ.get("KBSHELL_NO_CACHE")
    with collector_paused():
        if is_on and os.path.exists(entry) and (found := _fetch(entry, key)):
            return found
        loader = _RecordingLoader()
        for path in paths:
            loader.load(path)
        theory = loader.theory()
        # Plain facts are read as fast as they are fetched, and a table's file is more than a text.
        rules = len(theory.without_facts)
        if is_on and rules >= max(FEWEST_RULES, len(theory.statements) / 2) and not theory.tables:
            with suppress(columns.NotStorable):
                _store(entry, key, theory, loader)
    return theory, loader.read


class _RecordingLoader(Loader):
    def __init__(self) -> None:
        super().__init__()
        self.named: list[Path] = []  # every path that led to a file, even to one that was loaded already
        self.files: list[SourceFile] = []

    def load(self, path: Path) -> None:
        self.named.append(path)
        super().load(path)

    def add(self, file: SourceFile) -> None:
        self.files.append(file)
        super().add(file)


def _store(entry: Path, key: bytes, theory: Theory, loader: _RecordingLoader) -> None:
    links = {str(path): str(real(path)) for path in loader.named}
    texts = {file.name: _digest(file.text.encode()).hex() for file in loader.files}
    header = json.dumps([links, texts, theory.is_relational]).encode()
    entries.store(
        entry, _reader_digest() + key, header + b"\n" + columns.dump(theory.statements, loader.files)
    )


def _fetch(entry: Path, key: bytes) -> tuple[Theory, dict[Path, str]] | None:
    if (content := entries.fetch(entry, _reader_digest() + key)) is None:
        return None
    try:
        header, _, body = content.partition(b"\n")
        links, texts, is_relational = json.loads(header)
        if any(str(real(name)) != target for name, target in links.items()):
            return None
        files = [SourceFile(read_text(name), name, Path(name), is_prolog(Path(name))) for name in texts]
    except (OSError, KbshellError):
        return None
    if any(_digest(file.text.encode()).hex() != texts[file.name] for file in files):
        return None
    theory = Theory(columns.load(body, files))
    vars(theory)["is_relational"] = is_relational  # working it out would take longer than all the rest
    return theory, {real(file.name): file.text for file in files}


@cache
def _reader_digest() -> bytes:
    """A hash of all the code that gives a text its meaning."""
    folders = [
        Path(import_module(f"kbshell.{name}").__path__[0]) for name in ("grammars", "language", "model")
    ]
    files = sorted(file for folder in folders for file in folder.iterdir() if file.suffix in (".py", ".lark"))
    return _digest(b"".join([f"{sys.version} {sys.byteorder}".encode(), *map(Path.read_bytes, files)]))


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
