"""The file: nothing is lost, whatever happens to the processes that use it."""

import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

import kbshell
from kbshell import CaseBase, KbshellError

DATA = {"x": [1.5, 2.5, 9.5], "colour": ["red", "secret", None], "s": ["a", "a", "b"]}
RETAINER = """
import itertools, os, sys
from kbshell.data import casefile
from kbshell import CaseBase
casefile.SNAPSHOT_LAG = 3
base = CaseBase(sys.argv[1])
print(flush=True)
sys.stdin.readline()
for x in range(int(sys.argv[3])):
    os.write(1, b"%d\\n" % base.retain({"x": x, "colour": sys.argv[2], "s": "a"}).id)
"""


def retainers(base, colours, count):
    """Processes that start retaining at the same moment, and print each id that they are given."""
    commands = ([sys.executable, "-c", RETAINER, base, colour, str(count)] for colour in colours)
    children = [subprocess.Popen(each, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for each in commands]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.close()
    return children


def assert_whole(base):
    """The columns that retrieval reads hold exactly the rows."""
    with CaseBase(base) as fresh:
        rows = [(*case.values.values(), case.solution) for case in fresh.cases()]
        assert fresh.frame().rows() == base.frame().rows() == rows


def test_a_retained_case_survives_a_kill(make):
    base, told = make(DATA), {}
    for turn, child in enumerate(retainers(base, ["c0", "c1", "c2"], 10**6)):
        with child:
            first = child.stdout.readline() if not turn else b""
            time.sleep(0.02 + 0.013 * turn)
            child.kill()
            told[f"c{turn}"] = [*map(int, (first + child.stdout.read()).split())]
    assert told["c0"]
    for colour, ids in told.items():
        assert [base[id_].values for id_ in ids] == [{"x": x, "colour": colour} for x in range(len(ids))]
    assert_whole(base)


def test_two_processes_retain_at_once(make):
    base = make(DATA)
    for child in retainers(base, ["one", "two"], 25):
        with child:
            assert len(child.stdout.read().split()) == 25
    for colour in ("one", "two"):
        assert [case.values["x"] for case in base.cases(f"colour = {colour}")] == [*range(25)]
    assert_whole(base)


def test_changes_reach_a_base_that_is_open_elsewhere(make):
    base = make(DATA)
    with CaseBase(base) as other:
        base.retain({"x": 5, "colour": "green", "s": "c"}, origin="desk")
        assert other.solve({"colour": "green"}).neighbours[0].case.origin == "desk"
        base.edit(1, {"s": "d", "x": 7})
        base.forget(2, 4)
        assert other.solve({"x": 7}).solution == "d"
        assert other.retain({"x": 0, "s": "a"}).id == 5
    assert b"secret" not in Path(base).read_bytes()
    assert_whole(base)


def test_retaining_appends_to_the_index(make):
    base = make({"x": range(0, 300, 3), "s": ["a"] * 100})
    base.retain({"x": 1, "s": "b"})
    reasoner, cells = base.reasoner, base.file.columns[0].cells
    base.retain({"x": 2, "s": "c"})
    assert base.reasoner is reasoner
    assert base.file.columns[0].cells.base is cells.base is not None
    assert base.solve({"x": 2}).solution == "c"


@pytest.mark.parametrize(
    ("text", "more"),
    [
        ("x,colour,s\n1,red,a\noops,red,a\n", []),
        ("x,size,s\n1,big,a\n", []),
        ("x,colour\n1,red\n", []),
        ("x,colour,s\n1,red,a\n", ["--rules", "bad.kb"]),
    ],
)
def test_a_failed_import_leaves_the_base_as_it_was(make, cli, text, more):
    base = make(DATA)
    before = Path(base).read_bytes()
    Path("more.csv").write_text(text)
    Path("bad.kb").write_text("similarity size: equal.")
    assert cli("cases", "import", "more.csv", "-o", Path(base), *more).status == 2
    assert Path(base).read_bytes() == before
    assert cli("cases", "import", "more.csv", "-o", "new", "--rules", "absent.kb").status == 2
    assert not Path("new").exists()


def test_a_later_import_is_read_in_the_terms_of_the_base(make):
    base = make(DATA)
    with pytest.warns(UserWarning, match="gaps for x"):
        kbshell.import_cases({"S": ["B", "new"], "Colour": ["RED", "7"]}, base).close()
    assert base.frame().rows()[3:] == [(None, "red", "b"), (None, "7", "new")]


def test_a_failed_change_changes_nothing(make):
    base = make(DATA)
    with pytest.raises(KbshellError, match="no case 9"):
        base.forget(1, 9)
    with pytest.raises(KbshellError, match="Cannot read"):
        base.tune("absent.kb")
    assert len(base) == 3


def test_foreign_newer_and_damaged_files_are_named_and_left_alone(make, cli):
    whole = Path(make(DATA)).read_bytes()
    Path("text").write_text("x,s\n1,a\n" * 50)
    Path("newer").write_bytes(whole)
    Path("cut").write_bytes(whole[:5000])
    for name, statement in (("other", "CREATE TABLE t (a)"), ("newer", "PRAGMA user_version = 3")):
        with closing(sqlite3.connect(name)) as database:
            database.execute(statement)
    messages = {
        "text": "not a case base",
        "other": "not a case base",
        "newer": "later kbshell",
        "cut": "damaged",
    }
    for name, message in messages.items():
        before = Path(name).read_bytes()
        for command in (["list", name], ["import", "text", "-o", name]):
            status, _, err = cli("cases", *command)
            assert (status, message in err, Path(name).read_bytes()) == (2, True, before)
    assert "no case base" in cli("cases", "list", "absent").err


def test_the_first_format_still_opens(tmp_path):
    with CaseBase(shutil.copy(Path(__file__).with_name("format-1.cases"), tmp_path)) as base:
        assert base.frame().rows() == [
            (1.5, "červená", date(2024, 1, 31), 100),
            (3, None, date(2023, 5, 1), 250),
            (2, "02", None, 180),
        ]
        assert [(case.id, case.origin, case.proposed, bool(case.edited)) for case in base.cases()] == [
            (1, "imported", None, False),
            (3, "imported", None, True),
            (4, "desk", 200, False),
        ]
        assert base.solve({"x": 3.5}, k=1).solution == 500
        assert base.retain({"x": 1, "price": 20}).id == 5


def test_ib2_keeps_only_what_it_gets_wrong(make):
    base = make(DATA, policy="ib2")
    assert [base.retain({"x": 2, "s": label}).id for label in "ab"] == [None, 4]
    assert base.retain({"x": 9, "s": "b"}, policy="always").id == 5


def test_ib3_drops_a_case_that_keeps_misleading(make):
    base = make({"x": [x / 2 for x in range(20)], "s": [*"aabaaaaaaa", *"b" * 10]}, policy="ib3")
    dropped = [id_ for _ in range(6) for id_ in base.retain({"x": 1.1, "s": "a"}).dropped]
    assert dropped == [3]
    assert len(base) < 25


def test_a_base_takes_in_new_attributes_and_keeps_its_history(make):
    base = make({"size": [1, 9], "fix": ["oil", "glue"]}, origin="archive")
    later = {"fix": ["tape", "oil"], "colour": ["red", "blue"], "size": [5, 5]}
    with kbshell.CaseBase(base) as elsewhere:
        with pytest.raises(kbshell.KbshellError, match="widen=True"):
            kbshell.import_cases(later, base)
        with pytest.raises(kbshell.KbshellError, match="policy"):
            kbshell.import_cases(later, base, widen=True, policy="never")
        assert elsewhere[1].values == {"size": 1}
        kbshell.import_cases(later, base, widen=True).close()
        assert elsewhere[1][1:3] == ({"size": 1, "colour": None}, "oil")
        assert elsewhere[1].origin == "archive"
        assert elsewhere.solve({"colour": "red"}).solution == "tape"
        assert elsewhere.frame().rows() == [
            (1, None, "oil"),
            (9, None, "glue"),
            (5, "red", "tape"),
            (5, "blue", "oil"),
        ]
