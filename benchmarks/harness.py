"""What every benchmark shares: its arguments, its clocks and its table."""

import argparse
import compileall
import gc
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import kbshell

KBSHELL = [sys.executable, "-m", "kbshell"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float | None = None  # the peak of a whole process

    def __str__(self):
        return duration(self.seconds) + (f", {self.megabytes:,.0f} MB" if self.megabytes else "")


def arguments(description, extend=lambda parser: None):
    """`data` is the folder of public data sets, and `full` asks for the long studies too."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of public data sets")
    parser.add_argument("--full", action="store_true", help="run the long studies too")
    extend(parser)
    for folder in (Path(kbshell.__file__).parent, sysconfig.get_path("purelib")):
        compileall.compile_dir(folder, quiet=2)  # start-up is timed as it is after an installation
    return parser.parse_args()


def timed(work, repeat=3, setup=None):
    """The best wall time of some calls, and the last result. `setup` makes the argument, untimed."""
    best = float("inf")
    for _ in range(repeat):
        given = (setup(),) if setup else ()
        gc.collect()
        start = time.perf_counter()
        result = work(*given)
        best = min(best, time.perf_counter() - start)
    return Cost(best), result


def process(*command, repeat=3, stdin="", statuses=(0,)):
    """The best wall time of a whole process with its peak memory, and its standard output."""
    costs = []
    for _ in range(repeat):
        with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile("w+") as out:
            given.write(stdin)
            given.seek(0)
            # A child's peak starts from its parent's, so a small process in between does the measuring.
            meter = [sys.executable, "-S", "-c", _METER, *map(str, command)]
            done = subprocess.run(meter, stdin=given, stdout=out, stderr=subprocess.PIPE, text=True)
            *messages, figures = done.stderr.splitlines()
            if done.returncode not in statuses:
                raise RuntimeError(f"{command} failed:\n" + "\n".join(messages))
            costs.append(Cost(*map(float, figures.split())))
            out.seek(0)
            output = out.read()
    return min(costs), output


_METER = f"""
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
megabytes = usage.ru_maxrss / {2**20 if sys.platform == "darwin" else 2**10}
print("\\n", time.perf_counter() - start, megabytes, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def ratio(ours, theirs):
    """How our cost compares with a peer's."""
    times = theirs.seconds / ours.seconds
    return f"{times:.1f}× faster" if times >= 1 else f"{1 / times:.1f}× slower"


def table(title, headers, rows):
    """Print a Markdown table, a row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(headers)} |\n|{'---|' * len(headers)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
