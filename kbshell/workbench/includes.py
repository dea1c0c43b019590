"""Finds the main file of a base from one of its parts, since a part by itself would seem full of mistakes."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from kbshell.errors import KbshellError
from kbshell.files import read_text
from kbshell.language.loading import real

MOST_FOLDERS = 2000  # that are searched in one workspace

_INCLUDE = re.compile(r'^[^#%\n]*?\binclude\s+"[^\n]*', re.MULTILINE)
_PATH = re.compile(r'\binclude\s+"([^"\n]+)"')
_SKIPPED = frozenset({"node_modules", "__pycache__", "site-packages"})


class IncludeGraph:
    """Which of the .kb files in some folders include which. All paths are resolved."""

    def __init__(self) -> None:
        self._on_disk: dict[Path, tuple[int, set[Path]]] = {}  # with the time at which each was written

    def scan(self, folders: Iterable[Path], near: Iterable[Path]) -> None:
        """Look through whole `folders`, and beside and above the files that lie `near`."""
        files = {each for folder in folders for each in _bases_under(folder)}
        for folder in {parent for path in near for parent in path.parents[:2]}:
            with suppress(OSError):
                files.update(folder.glob("*.kb"))
        found = {}
        for path in map(real, files):
            with suppress(OSError, KbshellError):
                written, known = path.stat().st_mtime_ns, self._on_disk.get(path)
                if path.is_file():
                    found[path] = (
                        known
                        if known and known[0] == written
                        else (written, _included(path, read_text(path)))
                    )
        self._on_disk = found

    def roots(self, path: Path, buffers: Mapping[Path, str]) -> list[Path]:
        """The files that lead to one, and that nothing includes. If there are none, the file itself."""
        includes = {each: parts for each, (_, parts) in self._on_disk.items()}
        includes |= {each: _included(each, text) for each, text in buffers.items()}
        reached, roots = [path], []
        for part in reached:
            above = [each for each, parts in includes.items() if part in parts and each != part]
            reached += (each for each in above if each not in reached)
            roots += [part] * (not above)
        return sorted(roots) or [path]


def _included(path: Path, text: str) -> set[Path]:
    lines = _INCLUDE.findall(text) if "include" in text else ()
    return {real(path.parent / name) for line in lines for name in _PATH.findall(line) if "\0" not in name}


def _bases_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in islice(os.walk(folder), MOST_FOLDERS):
        folders[:] = [each for each in folders if each[0] != "." and each not in _SKIPPED]
        yield from (Path(parent, name) for name in names if name.endswith(".kb"))


def main_files(names: Iterable[str]) -> list[str]:
    """Some files, each part of a base replaced by the files under the current folder that include it."""
    paths = {name: real(name) for name in names}
    graph = IncludeGraph()
    graph.scan([Path()], paths.values())
    roots = ((name, root) for name, path in paths.items() for root in graph.roots(path, {}))
    return list(
        {root: name if root == paths[name] else os.path.relpath(root) for name, root in roots}.values()
    )
