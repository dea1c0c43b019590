"""Takes up a base's files when they change, but only if they load and their tests pass."""

import logging
import os
from functools import lru_cache
from pathlib import Path
from threading import Lock

from kbshell.consultation.consultation import Consultation
from kbshell.data.database import Unavailable
from kbshell.data.store import Store
from kbshell.errors import KbshellError, counted, harmless
from kbshell.service.archives import Signature, companions, gather, pack, signature
from kbshell.service.problems import Problem
from kbshell.service.snapshots import BaseSnapshot
from kbshell.service.views import PastCase
from kbshell.workbench.testing import run_tests

KEPT_EDITIONS = 16

log = logging.getLogger("kbshell.service")


class ServedBase:
    """`snapshot` is its current version, and `obstacle` says why its files are not that one."""

    kind: type[BaseSnapshot] = BaseSnapshot

    def __init__(self, path: Path, store: Store) -> None:
        self.path, self.name, self.store = Path(os.path.abspath(path)), path.stem, store
        self.obstacle = ""
        self._files = {self.path}
        self._tried: Signature = {}
        self._seen: Signature = {}
        self._lock = Lock()
        self._stored = lru_cache(KEPT_EDITIONS)(self._restore)
        self.snapshot = self._take_up() or self._last_published()

    def _last_published(self) -> BaseSnapshot:
        if not (versions := self.store.versions(self.name)):
            raise KbshellError(self.obstacle)
        return self._restore(versions[0][0])

    def at(self, version: str) -> BaseSnapshot:
        """The current version, or any that was ever published."""
        return snapshot if (snapshot := self.snapshot).version == version else self._stored(version)

    def _restore(self, version: str) -> BaseSnapshot:
        archive = self.store.files(self.name, version)
        try:
            snapshot = self.kind.unpacked(self.name, archive) if archive else None
            if snapshot and (snapshot.version == version or _is_self_contained(snapshot)):
                snapshot.version = version  # another release of kbshell may hash it otherwise
                return snapshot
        except KbshellError as error:
            log.warning("Version %s of %s does not load: %s", version, self.name, harmless(error))
        raise Problem(410, f"Version {version} of {self.name} can no longer be loaded.")

    def close(self) -> None:
        """Remove the copies of its files."""
        self._stored.cache_clear()
        self.snapshot.close()

    def refresh(self) -> None:
        """Files are taken up once they have stayed the same between two looks, as their writer is done."""
        seen, self._seen = self._seen, self._signature()
        if self._seen == seen:
            self.take_up_changes()

    def take_up_changes(self) -> None:
        with self._lock:
            if self._signature() != self._tried and (snapshot := self._take_up()):
                if snapshot.version != self.snapshot.version:
                    log.info("%s is now at version %s.", self.name, snapshot.version)
                self.snapshot = snapshot

    def similar(self, case: Consultation, version: str) -> list[PastCase]:
        return []

    def sweep(self) -> None:
        """Every version of some rules is kept."""

    def _signature(self) -> Signature:
        return signature([*self._files, *companions(self.path)])

    def _take_up(self) -> BaseSnapshot | None:
        before, files = self._signature(), set[Path]()
        try:
            snapshot = self._checked(files)
            self.obstacle = ""
        except Unavailable:
            raise  # the files are tried again at the next look
        except Exception as error:  # whatever is wrong with new files, the old version must go on
            snapshot, self.obstacle = None, str(error) if isinstance(error, KbshellError) else repr(error)
        self._files = files
        self._tried = {path: before.get(path, now) for path, now in self._signature().items()}
        if self.obstacle and hasattr(self, "snapshot"):
            log.warning(
                "%s stays at version %s. %s", self.name, self.snapshot.version, harmless(self.obstacle)
            )
        return snapshot

    def _checked(self, files: set[Path]) -> BaseSnapshot:
        gather(self.path, files)
        archive = pack(self.path, [*files, *companions(self.path)])
        snapshot = BaseSnapshot.unpacked(self.name, archive)
        if (
            all(each.is_input for each in snapshot.base.theory.vocabulary.values())
            and not snapshot.base.theory.rules
        ):
            raise KbshellError(f"{self.path.name} concludes nothing.")
        if failed := run_tests(snapshot.base).failed:
            lines = [
                f"{each.test.title}: {' '.join(message for message, _ in each.failures)}" for each in failed
            ]
            raise KbshellError("\n".join([f"{self.path.name} fails {counted(len(failed), 'test')}.", *lines]))
        self.store.publish(self.name, snapshot.version, [*snapshot.inputs], archive)
        return snapshot


def _is_self_contained(snapshot: BaseSnapshot) -> bool:
    """Whether it names no file by an absolute path, which would be read as it is now."""
    return not any(
        os.path.isabs(getattr(each, "path", None) or "") for each in snapshot.base.theory.without_facts
    )
