"""`consult` and `run`, from a pipe and at a real terminal."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pexpect
import pytest

from kbshell.base import bundled

RULES = """
ask wet "Is the grass wet?".
ask sky: one of clear, grey, unknown "How is the sky?".
ask signs: any of puddles, umbrellas "What do you see?".
ask degrees: number in -50..50 "Temperature?".
goal rain.
if wet then rain (ls 50, ln 0.02).
if sky = grey then rain (0.8).
if sky = unknown then rain (0.6).
if signs = puddles then rain (0.7).
if degrees > 30 then rain (0.4).
"""


@pytest.fixture(autouse=True)
def weather(tmp_path):
    (tmp_path / "weather.kb").write_text(RULES)


def answers(cli, *lines, options=("--all",)):
    return cli("consult", "weather.kb", "--json", *options, stdin="\n".join(lines)).json["answers"]


def test_it_stops_once_the_decision_is_settled(cli):
    result = cli("consult", "weather.kb", stdin="yes\nhow\n")
    assert result.status == 0
    assert "How is the sky?" not in result.out
    assert "0.98  yes  range 0.97–0.999" in result.out
    assert "×50  if wet then rain (ls 50, ln 0.02)  weather.kb:7" in result.out


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Y", True),
        ("no", False),
        ("0.8", 0.8),
        ("yes 80%", 0.8),
        ("no (0.75)", 0.25),
        ("unknown", None),
        ("?", None),
    ],
)
def test_a_yes_no_answer(cli, typed, meant):
    assert answers(cli, typed) == {"wet": meant}


def test_every_kind_of_answer(cli):
    expected = {"wet": None, "sky": {"grey": 0.7}, "signs": ["umbrellas", "puddles"], "degrees": -3.5}
    assert answers(cli, "?", "Grey 0.7", "umbrellas, puddles", "-3.5") == expected


def test_a_value_wins_over_a_command_of_the_same_spelling(cli):
    assert answers(cli, "?", "unknown")["sky"] == "unknown"


def test_a_bad_answer_is_asked_again(cli):
    result = cli("consult", "weather.kb", "--json", stdin="?\ngray\n\ngrey\n")
    assert "Did you mean `grey`?" in result.err
    assert result.json["answers"]["sky"] == "grey"


def test_back_and_volunteered_answers(cli):
    assert answers(cli, "yes", "back", "degrees = 35", "no", "done") == {"degrees": 35, "wet": False}


def test_why_how_and_help_leave_the_question_open(cli):
    result = cli("consult", "weather.kb", stdin="why\nhow\nhelp\nyes\n")
    assert "wet is asked because" in result.out and "rain is a goal" in result.out
    assert "an answer with a degree of belief" in result.out
    assert "from 1 answer" in result.out


def test_the_user_can_go_on_to_sharpen(cli):
    assert list(answers(cli, "yes", "more", "grey", "none", "20", options=())) == [
        "wet",
        "sky",
        "signs",
        "degrees",
    ]


def test_saved_answers_replay(cli):
    consulted = cli(
        "consult", "weather.kb", "--save", "case.json", "--json", stdin="0.4\ngrey 0.9\npuddles\n12\n"
    ).json
    replayed = cli("run", "weather.kb", "--answers", "case.json", "--json").json
    assert (replayed["beliefs"], replayed["decisions"]) == (consulted["beliefs"], consulted["decisions"])


def test_run_takes_settings_and_another_calculus(cli):
    settings = ["run", "weather.kb", "--set", "sky=grey", "--set", "signs=puddles", "--json"]
    assert cli(*settings).json["beliefs"] == {"rain": pytest.approx(0.903226, abs=1e-6)}
    assert cli(*settings, "--calculus", "mycin").json["beliefs"] == {"rain": pytest.approx((1 + 0.76) / 2)}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["run", "wether.kb"], "Did you mean `weather.kb`?"),
        (["run", "weather.kb", "--set", "skye=grey"], "Did you mean `sky`?"),
        (["run", "weather.kb", "--set", "sky"], "needs a value"),
        (["run", "weather.kb", "--set", "degrees=99"], "lies in -50..50"),
        (["run", "weather.kb", "--answers", "weather.kb"], "weather.kb:2:1: this is not JSON"),
        (["consult", "weather.kb", "--save", "weather.kb"], "is not a file of answers"),
        (["consul", "weather.kb"], "Did you mean `consult`?"),
    ],
)
def test_bad_usage_exits_with_2(cli, arguments, said):
    result = cli(*arguments)
    assert (result.status, result.out) == (2, "")
    assert said in result.err


def test_a_contradiction_names_both_rules(cli, tmp_path):
    (tmp_path / "clash.kb").write_text("if a then s.\nif b then not s.\n")
    out = cli("run", "clash.kb", "--set", "a", "--set", "b").out
    assert "Contradiction about s" in out and "clash.kb:1" in out and "clash.kb:2" in out


def test_control_characters_never_reach_the_terminal(cli, tmp_path):
    (tmp_path / "odd.kb").write_text("ask p \"\x1b[2J[red]Ready?\". if p then '\x07' (0.9).")
    out = cli("consult", "odd.kb", stdin="yes\n").out
    assert "\\x1b[2J[red]Ready?" in out and not {"\x1b", "\x07"} & set(out)


@pytest.mark.parametrize("name", bundled())
def test_a_bundled_base_passes_its_tests_and_can_be_consulted(cli, name):
    assert cli("test", name).status == 0
    assert cli("consult", name, stdin="?\n" * 60).status == 0


def test_run_imports_nothing_heavy():
    program = (
        "import sys; from kbshell.shell.cli import *; invoke(Session(), ['run', 'loan']); print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert not {"polars", "numba", "scipy", "networkx", "rich", "prompt_toolkit"} & set(modules.split())


def test_a_closed_pipe_and_a_narrow_encoding_give_no_traceback():
    command = [sys.executable, "-m", "kbshell", "run", "loan", "--explain"]
    ascii_only = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (ascii_only.returncode, ascii_only.stderr) == (0, b"") and b"####" in ascii_only.stdout
    reader, writer = os.pipe()
    os.close(reader)
    closed = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (closed.returncode, closed.stderr) == (141, b"")


def finish(child):
    child.expect(pexpect.EOF)
    child.close()
    assert "Traceback" not in child.before
    return child.exitstatus


def type_at(child, question, keys):
    """Waits for the prompt, since keys that come before it would be read as lines."""
    child.expect_exact(question)
    child.expect_exact(">")
    child.send(keys)


def test_at_a_terminal_answers_are_completed_and_validated(terminal, tmp_path):
    child = terminal("consult", "weather.kb", "--save", "case.json")
    type_at(child, "Is the grass wet?", "why\r")
    type_at(child, "rain is a goal", "perhaps\r")
    type_at(child, "takes yes, no, or a belief from 0 to 1, not `perhaps`.", "?\r")
    type_at(child, "How is the sky?", "gr\t")
    child.expect_exact("ey")
    child.send("\r")
    type_at(child, "press Enter to finish", "\r")
    assert finish(child) == 0
    assert json.loads((tmp_path / "case.json").read_text()) == {"wet": None, "sky": "grey"}


def test_ctrl_c_leaves_quietly_and_keeps_the_answers(terminal, tmp_path):
    child = terminal("consult", "weather.kb", "--save", "case.json")
    type_at(child, "Is the grass wet?", "?\r")
    type_at(child, "How is the sky?", "\x03")
    assert finish(child) == 130
    assert json.loads((tmp_path / "case.json").read_text()) == {"wet": None}


def test_ctrl_d_concludes_from_what_is_known(terminal):
    child = terminal("consult", "weather.kb", NO_COLOR="1")
    type_at(child, "Is the grass wet?", "\x04")
    type_at(child, "press Enter to finish", "\x04")
    assert finish(child) == 0


def test_no_output_takes_the_place_of_a_database(cli, tmp_path):
    with closing(sqlite3.connect(tmp_path / "past.cases")) as database:
        database.execute("create table kept (x)")
    before = (tmp_path / "past.cases").read_bytes()
    assert "never overwritten" in cli("consult", "weather.kb", "--save", "past.cases", stdin="yes\n").err
    assert (tmp_path / "past.cases").read_bytes() == before


WARD = """ask age: integer. ask sepsis. ask smoker "Does the patient smoke?". goal back: one of no, yes.
prior back = yes 0.1.
if age rises from 30 to 90 then back = yes (ls 6, ln 0.2).
if sepsis then back = yes (ls 30, ln 0.9).
if smoker then back = yes (ls 1.5, ln 0.9).
profile age [range 30..90, cuts 66, counts 50 50, typical 66 72].
profile back [cuts 0.1, counts 50 50, classes no yes].
"""


def test_a_settled_interview_needs_only_what_was_answered_unknown(cli, tmp_path):
    (tmp_path / "ward.kb").write_text(WARD)
    result = cli("consult", "ward.kb", stdin="unknown\n70\n")
    text = result.out + result.err
    assert "Still needed\n  sepsis?\n\n" in text and "No further answer" not in text
    assert "The other questions alone cannot change a decision." in text
    assert "Reasons, compared with a typical case of back = yes\n" in text and "age is low" in text


def test_with_no_answer_there_are_questions_but_no_reasons(cli, tmp_path):
    (tmp_path / "ward.kb").write_text(WARD)
    shown = cli("run", "ward.kb").out
    assert shown.endswith("Still needed\n  age?\n  sepsis?\n  Does the patient smoke?  smoker\n")
