"""Runs every benchmark, each in a process of its own, and prints their tables under a line on the machine."""

import os
import platform
import subprocess
import sys
from pathlib import Path

from benchmarks.harness import arguments


def main():
    folder = Path(__file__).parent
    names = [path.stem for path in sorted(folder.glob("[!_]*.py")) if '== "__main__"' in path.read_text()]
    chosen = arguments(__doc__, lambda parser: parser.add_argument("--only", nargs="+", choices=names))
    options = [str(chosen.data)] * bool(chosen.data) + ["--full"] * chosen.full
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}", flush=True)
    runs = [
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options])
        for name in chosen.only or names
    ]
    sys.exit(any(run.returncode for run in runs))


main()
