import shutil
import signal
import sys
from pathlib import Path

import pexpect
import pytest

import kbshell
from kbshell.shell.completion import Suggester
from kbshell.shell.session import Session

RULES = "# Mine.\nif rain   then wet (0.9).\nif hose then wet (0.8).\n"


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "rules.kb").write_text(RULES)
    return tmp_path / "rules.kb"


def test_edits_show_in_the_current_case_and_in_the_file(cli, rules):
    script = "tell rain\nreweight 2 0.1\nundo\ndisable 3\n"
    script += "if sun then wet (0.3).\nkeep a wet day\ndiff\nsave\ntest\n"
    result = cli(rules, stdin=script)
    assert result.status == 0, result.err
    assert "wet is now no, and was yes" in result.out and "wet is now yes, and was no" in result.out
    assert "2 added, 1 removed." in result.out and "1 passed" in result.out
    assert rules.read_text() == (
        "# Mine.\nif rain   then wet (0.9).\nif hose then wet (0.8) [disabled].\nif sun then wet (0.3).\n"
        '\ntest "a wet day": given rain expect wet.\n'
    )


def test_an_edit_at_a_question_takes_effect_at_once(cli, rules):
    result = cli(rules, stdin="consult\ndelete 2\nyes\n")
    assert "hose?" in result.out.partition("delete 2")[2] and "from 1 answer" in result.out


def test_a_command_at_a_question_is_not_taken_for_a_bad_answer(cli, rules):
    assert "`check` has to wait" in cli("rules.kb", stdin="consult\ncheck\n").err


def test_one_ctrl_c_stops_check(cli, rules, monkeypatch):
    monkeypatch.setattr(
        "kbshell.workbench.checks.findings.typos", lambda _: signal.raise_signal(signal.SIGINT) or []
    )
    assert cli("check", "rules.kb").status == 130


def test_show_and_search(cli):
    shown = cli("loan", stdin="show solvent\n").out
    assert (
        shown.index("Concluded") < shown.index("solvency:") < shown.index("Used") < shown.index("if solvent")
    )
    assert len(cli("loan", stdin="search HISTORY refuse\n").out.split("then")) == 3


def test_a_learned_base_is_undoable_and_does_not_take_over_the_file(cli, rules, examples):
    shutil.copy(examples / "loans.csv", "loans.csv")
    result = cli(rules, stdin="learn loans.csv --method id3 --folds 0\nsave\nsave rules.kb\nundo\nlist\n")
    assert "Name the file" in result.err and "rules.kb exists" in result.err
    assert rules.read_text() == RULES and "if rain   then wet" in result.out


def test_a_base_learned_into_a_file_is_saved_there(cli, rules, examples):
    shutil.copy(examples / "loans.csv", "loans.csv")
    result = cli(rules, stdin="learn loans.csv --method id3 --folds 0 -o new.kb\nif p then q.\nsave\n")
    assert result.status == 0 and rules.read_text() == RULES and "if p then q." in Path("new.kb").read_text()
    assert "by hand" in cli("learn", "loans.csv", "--method", "id3", "-o", "new.kb").err


def test_a_tuned_base_stays_with_its_file(cli, rules):
    rows = ["yes,no,no"] * 60 + ["no,yes,yes"] * 60 + ["no,no,no", "no,no,yes"] * 20
    Path("days.csv").write_text("\n".join(["rain,hose,wet", *rows]))
    result = cli(rules, stdin="tune days.csv\nsave\n")
    assert result.status == 0, result.err
    assert rules.read_text().startswith("# Mine.\n")
    assert kbshell.load(rules).run({"rain": True}).decisions["wet"] is False


@pytest.fixture
def editor(tmp_path, monkeypatch):
    """An editor that replaces one text by another."""

    def use(old, new):
        script = tmp_path / "editor.py"
        script.write_text(
            "import sys, pathlib\nfile = pathlib.Path(sys.argv[1])\n"
            f"file.write_text(file.read_text().replace({old!r}, {new!r}))"
        )
        monkeypatch.setenv("VISUAL", f"{sys.executable} -S {script}")

    return use


@pytest.mark.parametrize(("command", "changed"), [("edit", 2), ("edit 3", 1)])
def test_editing_in_an_editor(cli, rules, editor, command, changed):
    editor("wet (", "damp (")
    assert cli(rules, stdin=f"{command}\nsave\n").status == 0
    assert rules.read_text().count("damp") == changed and rules.read_text().startswith(
        "# Mine.\nif rain   then"
    )


def test_text_with_a_mistake_is_kept(cli, rules, editor):
    editor("then", "than")
    result = cli(rules, stdin="edit\nsave\n")
    assert rules.read_text() == RULES
    assert Path(result.err.split("Your text is in ")[1].split(".\n")[0]).read_text() == RULES.replace(
        "then", "than"
    )


def test_a_terminal_session_loses_nothing(terminal, rules, tmp_path):
    state = {"XDG_STATE_HOME": str(tmp_path / "state")}
    first = terminal("rules.kb", **state)
    first.expect("kb>")
    first.send("if rain and ho\t")
    first.expect("se")
    first.send(" then flood.\r")
    first.send("search flood\r")
    first.expect("1 statement found")
    first.kill(signal.SIGKILL)
    first.wait()
    rules.write_text(RULES + "# Theirs.\n")

    second = terminal("rules.kb", **state)
    for awaited, reply in [
        ("Recover them", "y\r"),
        ("kb>", "\x04"),
        ("Save the edits", "y\r"),
        ("changed on disk", "n\r"),
        ("kb>", "quit\r"),
        ("Save the edits", "y\r"),
        ("changed on disk", "y\r"),
    ]:
        second.expect(awaited)
        assert "Theirs" in rules.read_text()
        second.send(reply)
    second.expect(pexpect.EOF)
    assert rules.read_text() == RULES + "if rain and hose then flood.\n"
    assert not list(tmp_path.glob("state/*/unsaved-*"))


@pytest.fixture(scope="module")
def suggest():
    session = Session()
    session.base = kbshell.parse(
        """ask sky: one of clear, grey, 'very dark'. ask size: number. ask 'Sea level': number. ask sunny.
        goal soaked. dull: if sky = grey then soaked (0.8). sibling(a, b)."""
    )
    suggester = Suggester(session)
    return lambda text: [each.text for each in suggester.suggest(text)[1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rewe", ["reweight"]),
        ("what ", ["if"]),
        ("why n", ["not"]),
        ("othe", ["otherwise"]),
        ("if s", ["sky", "size", "'Sea level'", "sunny", "soaked", "sibling(", "sqrt(", "sum("]),
        ("if 'Se", ["'Sea level'"]),
        ("if sky ", ["=", "!=", "not", "in", "is"]),
        ("if sky = ", ["clear", "grey", "'very dark'"]),
        ("if sunny and\n sky != v", ["'very dark'"]),
        ("if sky not in {clear, ", ["grey", "'very dark'"]),
        ("if sky = grey t", ["then"]),
        ("if size is ", ["unknown", "known"]),
        ("if sunny then so", ["soaked"]),
        ("if sunny then su", []),
        ("if sunny then soaked (0.6) [pr", ["priority"]),
        ("ask age: n", ["number"]),
        ("calculus m", ["mycin"]),
        ('test "x": given sky = c', ["clear"]),
        ('ask age "How s', []),
        ("tell sky = g", ["grey"]),
        ("what if sunny, sky = c", ["clear"]),
        ("delete d", ["dull"]),
        ("replace dull if sky = g", ["grey"]),
        ("run --cal", ["--calculus"]),
        ("run --calculus my", ["mycin"]),
        ("run --set sky=v", ["'very dark'"]),
        ("load loa", ["loan"]),
    ],
)
def test_completion_knows_what_fits(suggest, text, expected):
    assert sorted(suggest(text)) == sorted(expected)


def test_completion_of_files(suggest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my data").mkdir()
    Path("my data/past.csv").touch()
    Path("more.kb").touch()
    assert suggest("check --data my") == ["'my data/'"]
    assert suggest("learn 'my data/p") == ["'my data/past.csv'"]
    assert suggest('include "mo') == ['"more.kb']
