"""Reading and writing users' files so that nothing is lost."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from kbshell.errors import KbshellError

PathLike = str | os.PathLike[str]
MAX_TEXT_BYTES = 256 * 2**20


def read_bytes(path: PathLike) -> bytes:
    """All that a text file holds, before it is decoded."""
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise KbshellError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_TEXT_BYTES:
        raise KbshellError(f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MB.")
    return content


def read_text(path: PathLike) -> str:
    """A UTF-8 file exactly as it is, line ends and byte-order mark included."""
    return decoded(read_bytes(path), path)


def decoded(content: bytes, path: PathLike) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        if b"\0\0\0\0" in content[:1024]:
            raise KbshellError(f"{path} is not a text file.") from None
        line = content.count(b"\n", 0, error.start) + 1
        raise KbshellError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file to write that takes the place of `path` only once it is complete and on disk."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if Path(path).exists() and not Path(path).is_file():  # a device or a pipe cannot be replaced
            with open(path, "wb") as stream:
                yield stream
            return
        with open(draft, "wb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise KbshellError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: PathLike, text: str) -> None:
    """Write a UTF-8 file atomically."""
    with replacing(path) as file:
        file.write(text.encode())


def user_file(kind: str, name: str) -> Path:
    """Where the user's own `cache` or `state` file goes, by the XDG convention."""
    default = {"cache": "~/.cache", "state": "~/.local/state"}[kind]
    folder = Path(os.path.expanduser(os.environ.get(f"XDG_{kind.upper()}_HOME") or default), "kbshell")
    with suppress(OSError):  # a read-only home costs only the convenience
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / name
