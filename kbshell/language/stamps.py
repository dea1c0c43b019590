"""Tells a text that kbshell wrote, and may write again, from one that a person has worked on."""

import re
import zlib

_STAMP = re.compile(r"(?:\r?\n)?^(?:[#%]|--) Written by kbshell \(checksum (\w+)\)[^\n]*\n?", re.MULTILINE)


def stamped(text: str, comment: str = "#") -> str:
    """The text of a base or a query, closed by a comment that holds its checksum."""
    text = _STAMP.sub("", text)
    promise = "Once edited, it is not overwritten unasked."
    return f"{text}\n{comment} Written by kbshell (checksum {_checksum(text)}). {promise}\n"


def _checksum(text: str) -> str:
    return f"{zlib.crc32(' '.join(text.split()).encode()):08x}"


def is_as_written(text: str, comments: str | tuple[str, ...] = ("#", "%")) -> bool:
    """Whether the text has a stamp in such a comment, and has not been edited since."""
    stamp = _STAMP.search(text)
    if stamp is None or not stamp[0].lstrip().startswith(comments):
        return False
    return stamp[1] == _checksum(_STAMP.sub("", text))
