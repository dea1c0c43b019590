"""Reading and writing users' files so that nothing is lost."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from kbshell.errors import KbshellError

PathLike = str | os.PathLike[str]
MAX_TEXT_BYTES = 256 * 2**20
# Workbooks get a fixed date: equal rows then give equal bytes, and a later date shows that someone saved one.
WORKBOOK_DATE = datetime(2000, 1, 1)
SQLITE_PAGE = 512  # a database's size is a multiple of this

# While a command runs, the files that it has read, none of which its output may replace.
files_read: ContextVar[set[Path]] = ContextVar("files_read")


def note_read(path: PathLike) -> None:
    files_read.get(set()).add(Path(path))


def read_bytes(path: PathLike) -> bytes:
    """All that a text file holds, before it is decoded."""
    if is_database(path):
        raise KbshellError(f"{path} is a database, not a text file.")
    note_read(path)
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


def application_id(path: PathLike) -> int | None:
    """The number by which a SQLite database says what it holds, or None for any other file.

    SQLite itself must look: closing a file that `open` opened drops every lock that this process has on it.
    """
    path = os.path.abspath(os.path.expanduser(path))
    if not os.path.isfile(path) or not (size := os.path.getsize(path)) or size % SQLITE_PAGE:
        return None
    import sqlite3

    try:  # as an immutable file, it is read without waiting for a writer
        with closing(sqlite3.connect(f"{Path(path).as_uri()}?immutable=1", uri=True)) as database:
            return int(database.execute("PRAGMA application_id").fetchone()[0])
    except sqlite3.Error as error:
        return 0 if error.sqlite_errorname == "SQLITE_CORRUPT" else None


def is_database(path: PathLike) -> bool:
    return application_id(path) is not None


def is_read_only(path: PathLike) -> bool:
    """The administrator can write to any file, so its permissions are looked at as well."""
    return os.path.isfile(path) and not (os.access(path, os.W_OK) and os.stat(path).st_mode & 0o222)


def check_writable(path: PathLike, force: bool = False) -> None:
    """Refuse what cannot be written, a database, and unless `force` a read-only file."""
    if os.path.isdir(path):
        raise KbshellError(f"Cannot write {path}: it is a folder.")
    if not Path(path).parent.is_dir():
        raise KbshellError(f"Cannot write {path}: no such folder.")
    if is_database(path):
        raise KbshellError(f"{path} is a database, and is never overwritten. Choose another name.")
    if is_read_only(path) and not force:
        raise KbshellError(f"{path} is read-only. Choose another name, or make it writable.")


@contextmanager
def locked(*paths: PathLike) -> Iterator[None]:
    """Take turns with other processes and threads at changing these files. The lock is not re-entrant.

    It is their folders that are locked, because a file that is replaced would not keep its lock.
    """
    with ExitStack() as held:
        for folder in sorted({os.path.dirname(os.path.realpath(path)) for path in paths}):
            try:
                _lock(folder, held)
            except OSError as error:
                raise KbshellError(f"Cannot write in {folder}: {error.strerror}.") from None
        yield


def _lock(folder: str, held: ExitStack) -> None:
    if sys.platform == "win32":  # a folder cannot be opened there
        from filelock import FileLock

        held.enter_context(FileLock(os.path.join(folder, ".kbshell.lock")))
    else:
        import fcntl

        held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        fcntl.flock(descriptor, fcntl.LOCK_EX)


@contextmanager
def replacing(
    path: PathLike, force: bool = False, move: Callable[[Path, Path], object] = os.replace
) -> Iterator[BinaryIO]:
    """A file to write, which `move` puts in the place of `path` only once it is complete and on disk."""
    check_writable(path, force)
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:60]}.{os.urandom(4).hex()}.part")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe cannot be replaced
            with open(path, "wb") as stream:
                yield stream
            return
        with open(draft, "xb") as file:
            if target.exists():
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        move(draft, target)
        _flush_folder(target.parent)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise KbshellError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def written_back(file: BinaryIO) -> Iterator[None]:
    """Start what is written in here on its way to the disk, so that `replacing` need not wait for it all."""
    start = file.tell()
    yield
    with suppress(OSError, AttributeError):  # it is only advice, which not every system takes
        os.posix_fadvise(file.fileno(), start, 0, os.POSIX_FADV_DONTNEED)


def _flush_folder(folder: Path) -> None:
    """Until this is done, a power cut could undo the move. Some systems neither need nor allow it."""
    with suppress(OSError), ExitStack() as opened:
        opened.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        os.fsync(descriptor)


def write_text(path: PathLike, text: str, force: bool = False) -> None:
    """Write a UTF-8 file atomically."""
    with replacing(path, force) as file:
        file.write(text.encode())


def update_text(path: PathLike, text: str, expected: str | None) -> None:
    """Write a file, unless something else has changed it since it held `expected`. None expects anything."""
    with locked(path):
        if expected is not None and os.path.isfile(path) and read_text(path) not in (expected, text):
            raise KbshellError(f"{path} changed on disk since it was read, so it was left as it is.")
        write_text(path, text)


def user_file(kind: str, name: str) -> Path:
    """Where the user's own `cache` or `state` file goes, by the XDG convention."""
    default = {"cache": "~/.cache", "state": "~/.local/state"}[kind]
    folder = Path(os.path.expanduser(os.environ.get(f"XDG_{kind.upper()}_HOME") or default), "kbshell")
    with suppress(OSError):  # a read-only home costs only the convenience
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder / name
