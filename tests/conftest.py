import gc
import io
import json
import os
import signal
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parent.parent


def pytest_addoption(parser):
    parser.addoption("--refresh", action="store_true", help="rewrite the outputs that the manual shows")


def pytest_configure():
    # The suite runs a process on each core, so more threads would only wait for each other.
    for library in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(library, "1")
    # With every library loaded, Python's usual pace of garbage collection takes much of the time.
    gc.set_threshold(50_000, 20, 100)
    # The suite leaves the user's own history and recovery files alone.
    os.environ["XDG_STATE_HOME"] = tempfile.mkdtemp(prefix="kbshell-state-")
    # A suite run in the background ignores Ctrl-C, and so would the commands that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `kbshell ARGUMENTS` in this process, in an empty folder, with `stdin` as its piped input."""
    from kbshell.shell.cli import invoke
    from kbshell.shell.session import Session

    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin="", on_terminal=False):
        piped = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped), "utf-8"))
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        out.isatty = err.isatty = lambda: on_terminal
        with redirect_stdout(out), redirect_stderr(err):
            status = invoke(Session(), [str(argument) for argument in arguments])
        return Result(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    return run


@pytest.fixture
def terminal(tmp_path):
    """Starts `kbshell ARGUMENTS` on a pseudo-terminal, as a pexpect child."""
    import pexpect

    children = []

    def start(*arguments, **environment):
        settings = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"} | environment
        command = ["-m", "kbshell", *map(str, arguments)]
        children.append(
            pexpect.spawn(
                sys.executable,
                command,
                cwd=tmp_path,
                env=settings,
                encoding="utf-8",
                timeout=60,
                dimensions=(50, 160),
            )
        )
        return children[-1]

    yield start
    for child in children:
        child.close(force=True)


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture(scope="session")
def shared_data():
    """The public data sets, which are not part of the repository. Tests that read them are extras."""
    folder = Path(os.environ.get("KBSHELL_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are not here")
    return folder
