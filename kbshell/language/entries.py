"""The files in the user's cache folder. Each is sealed with a hash of its content and of what that rests on.

So an entry that is damaged or out of date is as good as none. A new one takes its place in one step.
"""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from kbshell.files import user_file

MOST_ENTRIES = 16  # of each kind

_SEAL_BYTES = 32


def entry_path(kind: str, key: bytes) -> Path:
    return user_file("cache", f"{kind}-{sha256(key).hexdigest()[:32]}")


def fetch(entry: Path, basis: bytes) -> bytes | None:
    """What was stored on the same basis, if it is whole."""
    with suppress(OSError):
        stored = entry.read_bytes()
        if stored[:_SEAL_BYTES] == sha256(basis + (content := stored[_SEAL_BYTES:])).digest():
            return content
    return None


def store(entry: Path, basis: bytes, content: bytes) -> None:
    """Keep some content if that is possible, and drop the oldest entries of its kind."""
    with suppress(OSError):
        draft = entry.with_suffix(f".{os.urandom(8).hex()}")
        draft.touch(0o600, exist_ok=False)
        draft.write_bytes(sha256(basis + content).digest() + content)
        draft.replace(entry)
        alike = entry.parent.glob(entry.name.partition("-")[0] + "-*")
        for old in sorted(alike, key=os.path.getmtime)[:-MOST_ENTRIES]:
            old.unlink()
