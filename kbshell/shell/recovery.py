"""Keeps the shell's unsaved edits in the user's state folder, and offers them back after a kill."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

from kbshell.errors import KbshellError
from kbshell.files import read_text, user_file, write_text
from kbshell.language.loading import real
from kbshell.model import Theory
from kbshell.model.source import SourceFile
from kbshell.shell.session import Session
from kbshell.shell.verbs.files import choose
from kbshell.workbench.editing.document import UnsavedText


class Recovery:
    """One file for each shell at a terminal, named after its process. A script's edits are in the script."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._file = user_file("state", f"unsaved-{os.getpid()}-{time.time_ns()}.json")
        self._kept: Theory | None = None

    def keep(self) -> None:
        """Bring the file up to date with the base."""
        base = self.session.base
        version = base.document.unsaved() if self.session.keyboard.interactive else None
        if version is None:
            self.discard()
        elif version.theory is not self._kept:
            self._kept = version.theory
            try:
                write_text(self._file, _encoded(base.document.draft(version)))
            except KbshellError as error:
                self.session.screen.warn(f"{error} Unsaved edits would not outlive a crash.")

    def discard(self) -> None:
        if self._kept is not None:
            self._kept = None
            self._file.unlink(missing_ok=True)

    def offer(self, any_file: bool) -> None:
        """Ask about what dead shells left for the current base's file, or for `any_file`, latest first."""
        session = self.session
        files = self._file.parent.glob("unsaved-*-*.json") if session.keyboard.interactive else ()
        for file in sorted(files, key=lambda each: each.stem.rpartition("-")[2], reverse=True):
            with suppress(KbshellError, OSError, ValueError, KeyError):  # a damaged file is left as it is
                if _is_running(int(file.stem.split("-")[1])):
                    continue
                draft = _decoded(read_text(file))
                wanted = any_file or draft.path == (session.base.path and real(session.base.path))
                if wanted and self._ask(file, draft):
                    return

    def _ask(self, file: Path, draft: UnsavedText) -> bool:
        session = self.session
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(file.stat().st_mtime))
        session.screen.note(f"There are unsaved edits to {draft.path or 'an unnamed base'} from {when}.")
        choice = choose(session, "Recover them?", "yes", "discard", "later")
        if choice == "yes":
            try:
                session.base.document.restore(draft)
            except KbshellError as error:
                session.screen.error(f"{error}\nThe edits stay in {file}.")
                return False
            self.keep()
            session.screen.note("Recovered. `save` writes them.")
        if choice != "later":
            file.unlink()
        return choice == "yes"


def _is_running(process: int) -> bool:
    if os.name != "posix" or process == os.getpid():  # elsewhere, signal 0 is not a mere question
        return False
    try:
        os.kill(process, 0)
    except OSError:  # gone, or the number is now another user's
        return False
    return True


def _encoded(draft: UnsavedText) -> str:
    path, home, included, read = draft
    return json.dumps(
        {
            "path": path and str(real(path)),
            "home": [home.text, home.name, home.path and str(real(home.path))],
            "included": {str(file): text for file, text in included.items()},
            "read": {str(file): text for file, text in read.items()},
        }
    )


def _decoded(text: str) -> UnsavedText:
    data = json.loads(text)
    body, name, place = data["home"]
    included, read = ({Path(file): text for file, text in data[key].items()} for key in ("included", "read"))
    return UnsavedText(
        data["path"] and Path(data["path"]), SourceFile(body, name, place and Path(place)), included, read
    )
