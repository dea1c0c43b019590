"""Nothing that a user has is lost to a command's output, or to another writer."""

import json
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import kbshell
from kbshell.learning.revision.feedback import give_feedback
from kbshell.shell.outputs import BASE, STREAM, Output

RULES = "ask x: number.\ngoal y: one of yes, no.\nif x > 1010 then y = yes (0.8).\n"
ROWS = "x,y\n" + "".join(f"{1000 + row},{'yes' if row > 10 else 'no'}\n" for row in range(200))
WRITERS = {
    "learn t.csv --method id3 -o": "out",
    "learn t.csv --method bayes -o": "out",
    "predict b.kb t.csv -o": "out",
    "predict b.kb t.csv --semicolons --bom --explain -o": "out",
    "report b.kb -o": "out",
    "diff b.kb b.kb --html -o": "out",
    "export b.kb --to json -o": "out",
    "export b.kb --to csv -o": "out",
    "export b.kb --to sql -o": "out",
    "export b.kb --to xlsx -o": "out",
    "export b.kb --to sql --dialect postgresql -o": "out",
    "export access --to prolog -o": "out",
    "graph b.kb -o": "out.svg",
    "graph b.kb --to dot -o": "out",
    "graph b.kb --to mermaid -o": "out",
    "merge b.kb b.kb -o": "out",
    "stream t.csv --method bayes -o": "out",
    "cases export t.cases -o": "out",
    "consult b.kb --set x=1 --save": "out",
}


@pytest.fixture
def folder(cli):
    Path("b.kb").write_text(RULES)
    Path("t.csv").write_text(ROWS)


@pytest.mark.parametrize("command", WRITERS)
def test_a_command_replaces_only_its_own_kind_of_result(cli, folder, command):
    if "t.cases" in command:
        cli("cases", "import", "t.csv", "-o", "t.cases")
    words, out = command.split(), Path(WRITERS[command])
    for _ in range(2):
        assert (done := cli(*words, out.name)).status == 0, done.err
    out.chmod(0o444)
    assert "read-only" in cli(*words, out.name).err
    out.chmod(0o644)
    for precious in (
        "a,b\n1,2\n",
        "match,prediction\n1,2\n",
        "x,prediction,belief,my notes\n1,yes,0.8,called back\n",
        RULES,
        '{"name": "settings"}',
        "<!doctype html><p>Mine",
        "digraph { a -> b }",
    ):
        out.write_text(precious)
        assert "--force" in cli(*words, out.name).err
        assert out.read_text() == precious
    assert cli(*words, out.name, "--force").status == 0
    assert out.read_bytes() != precious.encode()


@pytest.mark.parametrize(
    "command",
    [
        "report b.kb -o out.html",
        "report b.kb --set x=1 -o out.html",
        "report b.kb --set x=1 -o out.txt",
        "graph b.kb -o out.svg",
        "graph b.kb -o out.dot",
        "graph b.kb -o out.mmd",
    ],
)
def test_a_page_letter_or_graph_that_was_edited_is_kept(cli, folder, command):
    assert cli(*command.split()).status == 0
    out = Path(command.split()[-1])
    out.write_text(edited := out.read_text().replace("y", "Y", 1))
    assert "--force" in cli(*command.split()).err and out.read_text() == edited


def test_an_input_is_kept_however_it_arrived(cli, folder):
    cli("learn", "t.csv", "--method", "id3", "-o", "learned.kb")
    cli("predict", "b.kb", "t.csv", "-o", "scored.csv")
    cli("cases", "import", "t.csv", "-o", "t.cases")
    Path("top.kb").write_text('include "learned.kb".\n')
    Path("related.kb").write_text(f'{RULES}relation past from "scored.csv".\n')
    Path("link.csv").symlink_to("scored.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for command in (
        "tune top.kb t.csv -o learned.kb",
        "merge top.kb b.kb -o learned.kb",
        "predict related.kb t.csv -o scored.csv",
        "predict b.kb link.csv -o scored.csv",
        "cases export t.cases -o t.csv",
    ):
        assert "--force" in cli(*command.split()).err, command
    assert "is an input" in cli("top.kb", stdin="tune t.csv -o learned.kb\n").err
    with open("scored.csv") as piped:
        command = [sys.executable, "-m", "kbshell", "predict", "b.kb", "-", "-o", "scored.csv"]
        assert b"is an input" in subprocess.run(command, stdin=piped, capture_output=True).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_edit_made_during_the_work_survives_and_so_does_the_result(cli, folder):
    cli("learn", "t.csv", "--method", "id3", "-o", "m.kb")
    output = Output("m.kb", BASE)
    Path("m.kb").write_text(edited := Path("m.kb").read_text() + "if mine then precious.\n")
    with pytest.raises(kbshell.KbshellError, match=r"kept in .*m-2\.kb"):
        output.write("result.\n")
    assert (Path("m.kb").read_text(), Path("m-2.kb").read_text()) == (edited, "result.\n")


def test_a_saved_stream_has_one_writer(cli, folder):
    cli("stream", "t.csv", "--method", "bayes", "--save", "s.json")
    output, (one, other) = Output("s.json", STREAM, updating=True), map(kbshell.Stream.load, ["s.json"] * 2)
    one.learn_one({"x": 1}, "no")
    one.save("s.json")
    other.learn_one({"x": 2}, "no")
    for save in (lambda: other.save("s.json"), lambda: output.write(other.to_text())):
        with pytest.raises(kbshell.KbshellError, match=r"changed on disk|another program"):
            save()
    assert Path("s.json").read_text() == one.to_text()


def test_feedback_from_many_writers_is_all_kept(folder):
    def keep(x):
        return give_feedback(kbshell.load("b.kb").run({"x": x}), "y", "yes")

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(keep, range(30))) == [*range(1, 31)]
    assert sorted(kbshell.read_table("b.feedback.csv")["x"].numbers) == [*range(30)]


def test_of_simultaneous_saves_only_the_acknowledged_one_is_in_the_file(folder):
    bases = [kbshell.load("b.kb") for _ in range(6)]

    def save(number):
        bases[number].add(f"if x > {number} then mark_{number}.")
        try:
            return bool(bases[number].save())
        except kbshell.KbshellError:
            return False

    with ThreadPoolExecutor(6) as pool:
        saved = [*pool.map(save, range(6))]
    assert saved == [f"mark_{number}" in Path("b.kb").read_text() for number in range(6)]
    assert sum(saved) == 1


def test_looking_at_a_case_base_keeps_this_process_s_locks(cli, folder):
    cli("cases", "import", "t.csv", "-o", "t.cases")
    held = sqlite3.connect("t.cases")
    held.execute("begin immediate")
    kbshell.load_model("t.cases").close()
    kbshell.read_table("t.cases")
    for command in (
        "run t.cases",
        "export b.kb --to sql -o t.cases --force",
        "stream t.cases --method bayes",
    ):
        cli(*command.split())
    other = "import sqlite3; sqlite3.connect('t.cases', timeout=0).execute('begin immediate')"
    assert b"locked" in subprocess.run([sys.executable, "-c", other], capture_output=True).stderr


def test_read_only_files_are_not_changed_in_place(cli, folder):
    cli("cases", "import", "t.csv", "-o", "t.cases")
    Path("b.kb").write_text(RULES.replace(" then", "  then"))
    shutil.copy("t.csv", "b.feedback.csv")
    for path in Path().iterdir():
        path.chmod(0o444)
    assert "read-only" in cli("fmt", "b.kb").err
    assert "read-only" in cli("cases", "forget", "t.cases", "1").err
    assert "read-only" in cli("b.kb", stdin="if x > 1 then z.\nsave\n").err
    assert "read-only" in cli("b.kb", stdin="tell x = 1\nfeedback yes\n").err


def test_backslashes_and_wildcards_in_file_names(cli, folder):
    cli("b.kb", stdin="export --to json -o out\\new.json\n")
    assert json.loads(Path("out\\new.json").read_text())["format"] == "kbshell base"
    for name in ("one.kb", "two.kb"):
        Path(name).write_text("if a  then b.\n")
    assert cli("fmt", "--check", "--json", "*.kb").json["changed"] == ["one.kb", "two.kb"]
    assert "two.kb" in cli(stdin="fmt --check t*.kb\n").out


def test_feedback_keeps_its_numbers_in_a_file_that_a_spreadsheet_saved(cli, folder):
    Path("b.feedback.csv").write_text("x;y\n1,5;yes\n2,250;no\n")
    for x in (1.504, 3.125):
        give_feedback(kbshell.load("b.kb").run({"x": x}), "y", "yes")
    assert kbshell.read_table("b.feedback.csv")["x"].numbers.tolist() == [1.5, 2.25, 1.504, 3.125]


def test_a_query_that_was_edited_is_not_replaced(cli, tmp_path):
    command, query = ("export", "loan", "-o", "score.sql"), tmp_path / "score.sql"
    assert cli(*command).status == cli(*command).status == 0
    assert cli("export", "loan", "--to", "prolog", "-o", "score.sql").status != 0
    query.write_text(edited := query.read_text().replace("cases", "clients"))
    assert "edited since" in cli(*command).err
    assert query.read_text() == edited
