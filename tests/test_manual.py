"""Runs every example in the README and the manual, a page at a time, in a copy of examples/."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kbshell
from kbshell.shell.cli import command_names

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(console|python|kb)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
TYPED = re.compile(r"^(?:kb)?> ?(.*)$", re.MULTILINE)

pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def pattern(line):
    """A line of output as the page shows it. `…` stands for anything, and figures may differ."""
    parts = (re.escape(" ".join(part.split())) for part in line.split("…"))
    return re.sub(r"[0-9]+", "[0-9]+", ".*".join(parts))


def run_command(cli, command, shown):
    """Runs a command, typing what the page shows after a prompt, and looks for each line that it shows."""
    typed = "".join(f"{line}\n" for line in TYPED.findall(shown))
    words = shlex.split(command.replace("\\\n", " "), comments=True)
    if words[0] == "kbshell" and not {"|", ">", ">>", "<", "&&"} & set(words):
        status, out, err = cli(*words[1:], stdin=typed)
    else:
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(
            command, shell=True, input=typed, capture_output=True, text=True, env=os.environ | path
        )
        status, out, err = done.returncode, done.stdout, done.stderr
    assert status in (0, 1) or "error:" in shown, f"{command}\n{err}"
    printed = "\n".join(" ".join(line.split()) for line in (out + err).splitlines())
    for line in TYPED.sub("", shown).splitlines():
        assert re.search(pattern(line), printed), f"{command}\ndoes not print\n{line}\nbut\n{out}{err}"


@pages
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_examples_run(page, cli, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "examples").symlink_to(tmp_path)
    namespace = {}
    for language, text in BLOCK.findall(page.read_text()):
        if language == "kb":
            kbshell.parse(text)
        elif language == "python":
            exec(text, namespace)
        else:
            for command, shown in COMMAND.findall(text):
                run_command(cli, command, shown)


@pages
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                anchor
            )


@pytest.mark.parametrize("name", command_names())
def test_each_command_has_an_example_in_its_help_and_a_place_in_the_manual(cli, name):
    assert f"kbshell {name}" in cli(name, "--help").out.partition("Example")[2]
    assert f"`{name}" in (ROOT / "docs/reference/commands.md").read_text()


def test_each_public_name_has_a_place_in_the_manual():
    page = (ROOT / "docs/reference/python.md").read_text()
    assert [name for name in kbshell.__all__ if not re.search(rf"`{name}\b", page)] == []
