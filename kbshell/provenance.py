"""Tells a base that kbshell wrote, and may write again, from one that a person has worked on."""

import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from kbshell.errors import KbshellError
from kbshell.files import PathLike, read_text
from kbshell.language.loading import PROLOG_SUFFIXES

_STAMP = re.compile(r"(?:\r?\n)?^[#%] Written by kbshell \(checksum (\w+)\)[^\n]*\n?", re.MULTILINE)


def stamped(text: str, comment: str = "#") -> str:
    """The text of a base, closed by a comment that holds its checksum."""
    text = _STAMP.sub("", text)
    promise = "Once edited, it is not overwritten unasked."
    return f"{text}\n{comment} Written by kbshell (checksum {_checksum(text)}). {promise}\n"


def _checksum(text: str) -> str:
    return f"{zlib.crc32(' '.join(text.split()).encode()):08x}"


def check_output(
    output: PathLike | None, inputs: Iterable[PathLike | None] = (), force: bool = False
) -> None:
    """Before any work: refuse an output that is an input, or a base that a person wrote or edited."""
    if output is None:
        return
    path = Path(output)
    if path.is_dir() or not path.parent.is_dir():
        raise KbshellError(
            f"Cannot write {output}: {'it is a folder' if path.is_dir() else 'no such folder'}."
        )
    from kbshell.cases.casefile import is_database

    if is_database(path):
        raise KbshellError(f"{output} is a database, and is never overwritten. Choose another name.")
    if force or not path.is_file():
        return
    remedy = "Choose another name, or add --force to overwrite it."
    if any(each is not None and Path(each).exists() and path.samefile(each) for each in inputs):
        raise KbshellError(f"{output} is an input of this command. {remedy}")
    if path.suffix.lower() in (".kb", *PROLOG_SUFFIXES) and (text := read_text(path)).strip():
        stamp = _STAMP.search(text)
        if stamp is None or stamp[1] != _checksum(_STAMP.sub("", text)):
            raise KbshellError(f"{output} was written or edited by hand. {remedy}")
