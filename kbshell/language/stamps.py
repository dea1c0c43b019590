"""Tells a text that kbshell wrote, and may write again, from one that a person has worked on."""

import re
import zlib

_STAMP = re.compile(
    r"(?:\r?\n)?^([#%]|--|//|%%|<!--) Written by kbshell \(checksum (\w+)\)[^\n]*\n?", re.MULTILINE
)


def stamped(text: str, comment: str = "#") -> str:
    """The text, closed by a comment that holds its checksum. `comment` is what opens one."""
    text = _STAMP.sub("", text)
    promise = "Once edited, it is not overwritten unasked." + " -->" * (comment == "<!--")
    return f"{text}\n{comment} Written by kbshell (checksum {_checksum(text)}). {promise}\n"


def _checksum(text: str) -> str:
    return f"{zlib.crc32(' '.join(text.split()).encode()):08x}"


def is_as_written(text: str, comments: tuple[str, ...] = ("#", "%")) -> bool:
    """Whether the text has a stamp in such a comment, and has not been edited since."""
    stamp = _STAMP.search(text)
    return stamp is not None and stamp[1] in comments and stamp[2] == _checksum(_STAMP.sub("", text))
