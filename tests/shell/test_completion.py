"""Tab in a system shell completes a command line."""

import os
import sys
from pathlib import Path

import pexpect
import pytest

from kbshell.shell.arguments import complete_line

BASE = "ask 'home town': one of 'New York', leeds \"Where?\".\nif 'home town' = leeds then near.\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my rules").mkdir()
    Path("my rules/towns.kb").write_text(BASE)
    Path("broken.kb").write_text("if")
    Path("x$(touch ran).csv").touch()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("kbshell co", ["consult", "compare", "completion"]),
        ("kbshell loa", ["loan"]),
        ("kbshell cases so", ["solve"]),
        ("kbshell completion ", ["bash", "zsh", "fish"]),
        ("kbshell completion --li", []),
        ("kbshell export loan --to s", ["sql", "scorecard"]),
        ("kbshell learn t.csv --method id3", ["id3"]),
        ("kbshell run loan --expl", ["--explain"]),
        ("kbshell run loan --set hist", ["history="]),
        ("kbshell run 'my rules/towns.kb' --set home\\ town=N", ["home town=New York"]),
        ("kbshell run broken.kb --set ", []),
        ("kbshell nothing ", []),
    ],
)
def test_suggestions(line, expected):
    assert sorted(each.text for each in complete_line(line)[1]) == sorted(expected)


SHELLS = {
    "bash": ("bash --norc", 'eval "$(kbshell completion bash)"'),
    "zsh": ("zsh -f", 'eval "$(kbshell completion zsh)"'),
    "fish": ("fish --no-config", "kbshell completion fish | source"),
}
TYPED = {
    "cons\tloa\t": "<consult><loan>",
    "run loan --set hist\tla\t": "<run><loan><--set><history=late>",
    "run my\tto\t--set ho\tN\t": "<run><my rules/towns.kb><--set><home town=New York>",
    "run 'my rules/to\t": "<run><my rules/towns.kb>",
    "learn x\t": "<learn><x$(touch ran).csv>",
}


@pytest.mark.engines
@pytest.mark.parametrize("shell", SHELLS)
def test_in_a_real_shell(shell, tmp_path):
    program, setting_up = SHELLS[shell]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    settings = os.environ | {"PATH": path, "TERM": "dumb", "HOME": str(tmp_path)}
    with pexpect.spawn(program, env=settings, encoding="utf-8", timeout=90, dimensions=(50, 200)) as child:
        child.sendline(setting_up + "; printf '<%s>' ready")
        child.expect_exact("<ready>")
        for keys, words in TYPED.items():
            # Ctrl-A goes to the start of the line, so that its words are printed instead of run.
            child.sendline(f"kbshell {keys}\x01printf '<%s>' ")
            child.expect_exact("<kbshell>" + words)
    assert not Path("ran").exists()
