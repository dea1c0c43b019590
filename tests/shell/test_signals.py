"""A command that is stopped in the middle of its input leaves its output as it was."""

import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

ROWS = b"low,high,yes,own,grant\n" * 100_000


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda stop: stop.name)
@pytest.mark.parametrize(
    "line", ["predict loans.kb - -o out", "revise loans.kb - -o out", "cases import - -o past"]
)
@pytest.mark.slow
def test_the_output_stays_whole(cli, examples, line, stop):
    cli("learn", examples / "loans.csv", "--method", "id3", "-o", "loans.kb")
    cli("cases", "import", examples / "loans.csv", "-o", "past")
    cli("predict" if "predict" in line else "tune", "loans.kb", examples / "loans.csv", "-o", "out")
    before = [Path(name).read_bytes() for name in ("out", "past")]
    command = [sys.executable, "-m", "kbshell", *line.split()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdin.write(b"income,account,employed,home,loan\n" + ROWS)  # returns once most of it is read
        child.stdin.flush()
        for _ in range(20):  # a first Ctrl-C may only ask it to stop
            child.send_signal(stop)
            with suppress(subprocess.TimeoutExpired):
                child.wait(1)
        child.kill()
        assert child.returncode in (128 + stop, -stop)  # a further Ctrl-C may catch it as it exits
        assert b"Traceback" not in child.stderr.read()
    assert [Path(name).read_bytes() for name in ("out", "past")] == before
