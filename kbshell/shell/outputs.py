"""A command's output files, each of which may replace only an earlier result of its own kind."""

import json
import os
import re
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import AbstractContextManager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, NamedTuple

import click

from kbshell.errors import KbshellError
from kbshell.files import WORKBOOK_DATE, check_writable, files_read, locked, replacing, user_file
from kbshell.language.stamps import is_as_written, stamped

HEAD_BYTES = 2**20


class FileKind(NamedTuple):
    """A kind of result, and how a file that holds one is recognised."""

    complaint: str  # about a file that holds something else
    recognises: Callable[[Path], bool]
    is_state: bool = False  # it holds work that cannot be done again, so it may have only one writer
    comment: str = ""  # what opens a comment, if the file is to end in one that holds its checksum


def head_of(path: Path) -> str:
    with open(path, "rb") as file:
        return file.read(HEAD_BYTES).decode("utf-8-sig", "replace")


def beginning_with(pattern: str, what: str, is_state: bool = False) -> FileKind:
    return FileKind(f"is not {what}", lambda path: bool(re.match(pattern, head_of(path))), is_state)


def _json_format(name: str, what: str, is_state: bool = False) -> FileKind:
    return beginning_with(rf'\s*{{\s*"format":\s*"kbshell {name}"', what, is_state)


def _stamped_with(comment: str, what: str) -> FileKind:
    return FileKind(
        f"is not {what} that kbshell wrote, or was edited since",
        lambda path: is_as_written(path.read_text("utf-8", "replace"), (comment,)),
        comment=comment,
    )


def _is_written_workbook(title: str, path: Path) -> bool:
    """A spreadsheet program that saves it changes the date that kbshell gave it, or that of its parts."""
    from zipfile import BadZipFile, ZipFile

    with suppress(BadZipFile, KeyError), ZipFile(path) as archive:
        properties = archive.getinfo("docProps/core.xml")
        marks = f"<dc:title>{title}<.*>{WORKBOOK_DATE.isoformat()}Z</dcterms:modified".encode()
        return properties.date_time[0] == 1980 and bool(re.search(marks, archive.read(properties)))
    return False


def _table_or_workbook(header: str, title: str, what: str) -> FileKind:
    table = beginning_with(header, what)
    return FileKind(
        f"is not {what}, or was edited since",
        lambda path: table.recognises(path) or _is_written_workbook(title, path),
    )


def predictions_kind(has_version: bool) -> FileKind:
    """A table whose last columns are `prediction` and those that `predict` writes after it, and no other.

    Only a model that has no version may write the prediction alone.
    """
    results = (
        r'belief|(?:belief|risk)_(?:(?!\1)[^\r\n])*|"(?:belief|risk)_(?:[^"]|"")*"|(?:reason|share)_(?:\d|rest)'
        "|low|high|by_rule|referred|needed|problem|advice|base_version|today"
    )
    after = rf"(?:(?=([,;\t]))(?:\1(?:{results}))+){'' if has_version else '?'}"
    return _table_or_workbook(
        rf"(?:.*[,;\t])?prediction{after}\r?(?:\n|$)", "Predictions", "a file of predictions"
    )


def answers_to(names: Container[str]) -> FileKind:
    """A JSON object that answers nothing but these names. An entity's answer has arguments after its name."""

    def recognises(path: Path) -> bool:
        with suppress(ValueError, RecursionError):
            answers = json.loads(head_of(path))
            return isinstance(answers, dict) and all(
                key in names or key.partition("(")[0] in names for key in answers
            )
        return False

    return FileKind("is not a file of answers to this base", recognises)


BASE = FileKind(
    "was written or edited by hand", lambda path: is_as_written(path.read_text("utf-8", "replace"))
)
_PREDICTOR = _json_format("model", "a saved model")
MODEL = FileKind(BASE.complaint, lambda path: _PREDICTOR.recognises(path) or BASE.recognises(path))
STREAM = _json_format("stream", "a saved stream", is_state=True)
RUN = _json_format("run", "a saved run", is_state=True)
PAGE = _stamped_with("<!--", "a page")
# Plain text has no comment to hold a checksum, so nothing shows that such a letter is as it was written.
PLAIN_LETTER = FileKind("exists already", lambda path: False)
BY_FORMAT = {
    "prolog": BASE._replace(comment="%"),
    "json": _json_format("base", "a base that was exported to JSON"),
    "sql": _stamped_with("--", "a query"),
    "csv": beginning_with("rule,line,label,kind,", "an exported table of rules"),
    "xlsx": _table_or_workbook("(?!)", "Rules", "an exported workbook"),
    "scorecard": _table_or_workbook("characteristic,condition,points", "Scorecard", "a scorecard"),
    "svg": _stamped_with("<!--", "a graph"),
    "dot": _stamped_with("//", "a graph"),
    "mermaid": _stamped_with("%%", "a graph"),
}


class Output:
    """Where a result goes: a file, or standard output, in which case this is false.

    Whether the file may be replaced is judged now, before the work, and again at each moment of writing.
    With `updating`, the command reads the file in order to renew it, so it may be an input too.
    """

    def __init__(self, name: str | None, kind: FileKind, force: bool = False, updating: bool = False) -> None:
        self.name = "" if name in (None, "-") else os.path.expanduser(str(name))
        self.is_standard = name == "-"  # asked for by name, so nothing else may be printed there
        self.kind, self.force, self.updating = kind, force, updating
        self.is_refused = False  # at the moment of writing, so that the result went to another file
        self._version = _version(self.name)
        if self.name:
            self._check()

    def __bool__(self) -> bool:
        return bool(self.name)

    def __str__(self) -> str:
        return self.name

    def open(self) -> AbstractContextManager[BinaryIO]:
        return replacing(self.name, force=True, move=self._move)

    def write(self, text: str) -> None:
        with self.open() as file:
            file.write((stamped(text, self.kind.comment) if self.kind.comment else text).encode())

    def _move(self, draft: Path, target: Path) -> None:
        with locked(target):
            try:
                self._check()
            except KbshellError as refusal:
                self.is_refused = True
                draft.rename(spare := _spare_name(target))
                raise KbshellError(f"{refusal}\nThe result is kept in {spare}.") from None
            draft.replace(target)
            self._version = _version(self.name)

    def _check(self) -> None:
        path = Path(self.name)
        check_writable(path, self.force)
        if not self.force and path.is_file() and (complaint := self._complaint(path)):
            raise KbshellError(f"{path} {complaint}. Choose another name, or add --force to overwrite it.")

    def _complaint(self, path: Path) -> str:
        if not self.updating and any(os.path.samestat(path.stat(), each) for each in _inputs(self.name)):
            return "is an input of this command"
        if self.kind.is_state and _version(self.name) != self._version:
            return "was written by another program while this one ran"
        return self.kind.complaint if head_of(path).strip() and not self.kind.recognises(path) else ""


def result_and_state(
    output: str | None,
    kind: FileKind,
    save: str | None,
    state_kind: FileKind,
    resume: str | None,
    force: bool,
) -> tuple[Output, Output]:
    """The two outputs of a command that can be resumed."""
    if output and save and Path(output).resolve() == Path(save).resolve():
        raise KbshellError("The result and the state need a file each: give -o and --save different names.")
    updating = bool(save and resume and Path(save).resolve() == Path(resume).resolve())
    return Output(output, kind, force), Output(save, state_kind, force, updating)


def unnamed_state(name: str, kind: FileKind) -> Output:
    """A new file in the user's own folder, for stopped work that was given none."""
    path = user_file("state", name)
    return Output(str(_spare_name(path) if path.exists() else path), kind)


def _version(name: str) -> tuple[int, int, int] | None:
    """What changes whenever the file is written."""
    with suppress(OSError):
        status = os.stat(name)
        return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def _inputs(output: str) -> Iterator[os.stat_result]:
    """Standard input, the files read so far, and every other file that the command line names."""
    with suppress(OSError, ValueError):
        yield os.fstat(sys.stdin.fileno())
    context = click.get_current_context(silent=True)
    given = (
        each if isinstance(each, tuple) else [each] for each in (context.params.values() if context else ())
    )
    words = [os.path.expanduser(word) for each in given for word in each if isinstance(word, str)]
    if output in words:
        words.remove(output)
    for name in (*words, *files_read.get(())):
        with suppress(OSError, ValueError):
            yield os.stat(name)


def _spare_name(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(name for name in names if not os.path.lexists(name))
