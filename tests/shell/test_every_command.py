"""What must hold for every command: users' text stays text, and a failed write loses nothing."""

import os
import re
import resource
import shlex
from contextlib import contextmanager
from pathlib import Path

import pytest

from kbshell.shell import commands
from kbshell.shell.cli import command_names
from tests.shell.conftest import HOSTILE

ANSWER = shlex.quote(f"a{HOSTILE}=v{HOSTILE}")
WRITING = [
    "learn t.csv --trace",
    "learn t.csv --method id3",
    "predict b.kb t.csv --explain",
    "revise b.kb t.csv",
    "tune b.kb t.csv",
    "merge b.kb loan",
    "induce task --trace",
    "evolve t.csv --trials 300",
    "graph b.kb --to dot",
    "report b.kb t.csv",
    "cases export t.cases",
    "stream t.csv --trace",
    "abduce causes.kb",
    "export b.kb --to sql",
    "export b.kb --to csv",
    "import b.json",
]
SHOWING = [
    f"run b.kb --set {ANSWER} --explain --trace --cases t.cases",
    "consult b.kb",
    "query task/bk.pl " + shlex.quote(f"'a{HOSTILE}'(X)"),
    "check b.kb --data t.csv",
    "test b.kb --coverage",
    "fmt --check b.kb",
    "diff b.kb loan",
    "evaluate b.kb t.csv",
    "monitor b.kb t.csv --against t.csv --by x",
    "translate b.kb --lang es -o -",
    "compare t.csv --methods id3 --folds 2",
    "methods",
    "completion fish --line 'kbshell run b.kb --set '",
    "cluster t.csv",
    "abduce causes.kb seen",
    f"cases solve t.cases --set {ANSWER}",
    "cases list t.cases",
    "cases show t.cases",
    "cases audit t.cases",
    "b.kb",
]
TYPED = f"why\nv{HOSTILE}\nhow\nlist\nshow x\nflip\nanswers\nno{HOSTILE} = 1\n"


def brief(line):
    return " ".join(line.split()[:2])


def test_no_command_that_ends_is_left_out():
    assert {line.split()[0] for line in WRITING + SHOWING} >= set(command_names()) - {"serve", "lsp"}


def test_the_help_lists_every_command_once(cli):
    modules = {path.stem.rstrip("_") for path in Path(commands.__path__[0]).glob("[a-z]*.py")}
    listed = re.findall(r"^  ([a-z]+)  ", cli("--help").out, re.MULTILINE)
    assert sorted(listed) == sorted(modules) and listed[0] == "consult"


@pytest.mark.parametrize("line", WRITING + SHOWING, ids=brief)
@pytest.mark.slow
def test_no_control_character_reaches_a_terminal(cli, files, line):
    output = ["-o", "out"] * (line == "abduce causes.kb")  # it has nothing to show without one
    status, out, err = cli(*shlex.split(line), *output, stdin=TYPED, on_terminal=True)
    assert status < 2 or line == "b.kb", err
    assert not any(sequence in out + err for sequence in ("\x1b]", "\x07", "\x9b"))


@pytest.mark.parametrize("line", [each for each in WRITING if not each.startswith("revise")], ids=brief)
def test_a_dash_for_the_output_prints_what_the_file_would_hold(cli, files, line):
    before = os.listdir()
    printed = cli(*shlex.split(line), "-o", "-")
    assert printed.status == 0 and os.listdir() == before, printed.err
    cli(*shlex.split(line), "-o", "out")
    assert (
        printed.out.split()[-3:]
        == re.sub(r".*Written by kbshell.*", "", Path("out").read_text()).split()[-3:]
    )
    assert "rote -" not in printed.err


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("line", WRITING, ids=brief)
@pytest.mark.slow
def test_a_full_disk_leaves_the_old_output_whole(cli, files, line):
    command = [*shlex.split(line), "-o", "out"]
    assert cli(*command).status == 0
    before = {name: Path(name).read_bytes() for name in os.listdir() if Path(name).is_file()}
    with full_disk():
        status, _, err = cli(*command)
    assert status == 2 and "Cannot write out" in err
    assert {name: Path(name).read_bytes() for name in os.listdir() if Path(name).is_file()} == before


@pytest.mark.parametrize("line", WRITING, ids=brief)
def test_an_output_never_replaces_an_input(cli, files, line):
    words = shlex.split(line)
    given = next(word for word in words[1:] if Path(word).exists())
    given = "task/bk.pl" if given == "task" else given
    before = Path(given).read_bytes()
    assert cli(*words, "-o", given).status == 2
    assert Path(given).read_bytes() == before
