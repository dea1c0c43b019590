"""Runs every example in the README and the manual, a page at a time, in a copy of examples/.

`pytest tests/test_manual.py --refresh` rewrites the outputs that the pages show.
"""

import re
import shutil
from pathlib import Path

import pytest

import kbshell
from kbshell.shell.cli import command_names
from tests.manual import command_reference
from tests.manual.outputs import agrees, refreshed
from tests.manual.reader import Reader

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# What is typed, and then the output that is shown for it.
EXAMPLE = {
    "console": re.compile(r"^(\$ (?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", re.MULTILINE),
    "pycon": re.compile(r"^(>>> .*\n(?:\.\.\. .*\n)*)((?:(?!>>> ).*\n)*)", re.MULTILINE),
}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def reader(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "examples").symlink_to(tmp_path)
    monkeypatch.chdir(tmp_path)
    reader = Reader(monkeypatch)
    yield reader
    reader.stop_server()


def run_example(reader, example):
    """Gives the example with its real output. One that shows no output only has to succeed."""
    typed, shown = example[1], example[2].splitlines()
    if typed.startswith("$"):
        status, output = reader.run_command(typed[2:], shown)
        assert status in (0, 1) or "error:" in example[2], f"{typed}{output}"
    else:
        output = reader.run_python(re.sub(r"(?m)^.{4}", "", typed), "single")
    printed = [line.rstrip() for line in output.strip("\n").splitlines()]
    if not example[2].strip() or agrees(shown, printed):
        return example[0]
    lines = refreshed(shown, printed)
    return typed + "".join(f"{line}\n" for line in (lines if agrees(lines, printed) else printed))


def run_block(reader, block):
    language, text = block.groups()
    if language == "kb":
        reader.write_rules(text)
    elif language == "python":
        reader.run_python(text)
    elif language in EXAMPLE:
        return EXAMPLE[language].sub(lambda example: run_example(reader, example), block[0])
    return block[0]


def assert_current(page, text, request):
    if request.config.getoption("--refresh") and page.read_text("utf-8") != text:
        page.write_text(text, "utf-8")
    hint = f"Run `pytest tests/test_manual.py --refresh -k {page.name}`, and read the diff."
    assert page.read_text("utf-8") == text, hint


@pytest.mark.parametrize("page", PAGES, ids=name_of)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_examples_print_what_the_page_shows(page, reader, request):
    text = BLOCK.sub(lambda block: run_block(reader, block), page.read_text("utf-8"))
    assert_current(page, text, request)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (["3 rules in 9.9 s", "…", "Accuracy 89.2%…"], None),
        (["4 rules in 0.2 s", "…"], ["3 rules in 0.2 s", "…"]),
        (["…", "Accuracy 80.0%, …"], ["…", "Accuracy 89.2%, …"]),
        (["a", "b", "…"], ["3 rules in 0.2 s", "a", "b", "…"]),
        (["…", "b", "a"], ["…", "b", "Accuracy 89.2%, on 240 rows"]),
    ],
)
def test_a_wrong_figure_or_line_is_noticed_and_mended(shown, expected):
    printed = ["3 rules in 0.2 s", "a", "b", "Accuracy 89.2%, on 240 rows"]
    assert agrees(shown, printed) == (expected is None)
    assert expected is None or refreshed(shown, printed) == expected


def prose_of(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def links_of(page):
    found = re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", re.sub(r"`[^`]*`", "", prose_of(page)))
    return [((page.parent / target).resolve() if target else page, anchor) for target, anchor in found]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.parametrize(
    "page", [*sorted({*PAGES, *ROOT.glob("*.md")}), ROOT / "examples/README.md"], ids=name_of
)
def test_the_links_lead_somewhere(page):
    broken = [
        f"{linked.name}#{anchor}"
        for linked, anchor in links_of(page)
        if not linked.exists() or (anchor and anchor not in anchors_of(linked))
    ]
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert set(PAGES) - {linked for linked, _ in links_of(index)} <= {index, ROOT / "README.md"}


@pytest.mark.parametrize("page", [ROOT / "docs/reference/commands.md"], ids=name_of)
def test_the_command_reference_is_current(page, request):
    assert_current(page, command_reference.page(), request)


@pytest.mark.parametrize("name", command_names())
def test_each_command_has_an_example_in_its_help(cli, name):
    assert f"kbshell {name}" in cli(name, "--help").out.partition("Example")[2]


def test_each_public_name_has_a_place_in_the_manual():
    page = (ROOT / "docs/reference/python.md").read_text("utf-8")
    assert [name for name in kbshell.__all__ if not re.search(rf"`{name}\b", page)] == []
