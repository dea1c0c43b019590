import pytest

import kbshell
from kbshell.progress import Monitor


class Listener(Monitor):
    def __init__(self, time_limit=None):
        super().__init__(time_limit)
        self.notes = []

    def note(self, message):
        self.notes.append(message)


@pytest.fixture
def files(tmp_path):
    """Writes files, named with `_` for the dot, into a new folder."""

    def write(**texts):
        folder = tmp_path / f"task{len(list(tmp_path.glob('task*')))}"
        folder.mkdir()
        for name, text in texts.items():
            (folder / ".".join(name.rsplit("_", 1))).write_text(text, newline="")
        return folder

    return write


@pytest.fixture
def listener():
    return Listener()


@pytest.fixture
def induce(listener):
    """Induces with little patience, which is enough for small tasks."""
    return lambda task, *target, **choices: kbshell.induce_and_score(
        task, *target, **{"monitor": listener, "effort": 0.1} | choices
    )
