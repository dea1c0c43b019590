"""All the files of one version of a base as one archive, from which it can be loaded at any time."""

import io
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from kbshell.base import load
from kbshell.files import files_read, is_database, read_bytes
from kbshell.language.loading import path_of
from kbshell.model import TableRelation

Signature = dict[Path, tuple[int, int, int] | None]


def gather(main: Path, found: set[Path]) -> None:
    """Add the files that a base is made of. If it does not load, those that were tried are added too."""
    reading = files_read.set(read := {main})
    try:
        theory = load(main).theory
        read |= {
            *map(path_of, theory.all(TableRelation)),
            *(each.file for each in theory.tables if each.path),
        }
    finally:
        files_read.reset(reading)
        found |= {Path(os.path.abspath(each)) for each in read}


def companions(main: Path) -> list[Path]:
    """The catalogues and the templates for letters that stand beside a base."""
    beside = (each for each in main.parent.glob("*.*") if each.name.startswith(f"{main.stem}."))
    return sorted(
        each for each in beside if each.suffix == ".po" or each.name.startswith(f"{main.stem}.letter.")
    )


def signature(paths: Iterable[Path]) -> Signature:
    """What changes whenever one of the files is written, made or removed."""
    found: Signature = dict.fromkeys(paths)
    for path in found:
        with suppress(OSError):
            status = path.stat()
            found[path] = status.st_ino, status.st_size, status.st_mtime_ns
    return found


def pack(main: Path, others: Iterable[Path]) -> bytes:
    """The main file comes first. A database is left uncompressed, so that its versions stay mostly alike."""
    paths = list(dict.fromkeys([main, *sorted(others)]))
    root = os.path.commonpath([each.parent for each in paths])
    with ZipFile(archive := io.BytesIO(), "w") as file:
        for path in paths:
            entry = ZipInfo(path.relative_to(root).as_posix())
            if is_database(path):
                file.writestr(entry, _committed(path), ZIP_STORED)
            else:
                file.writestr(entry, read_bytes(path), ZIP_DEFLATED)
    return archive.getvalue()


def _committed(path: Path) -> bytes:
    """The bytes of a database between two of its transactions."""
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True)) as database:
        return database.serialize()


def unpack(archive: bytes, folder: Path) -> Path:
    """Gives the main file."""
    with ZipFile(io.BytesIO(archive)) as file:
        main, *_ = [file.extract(name, folder) for name in file.namelist()]
    return Path(main)
