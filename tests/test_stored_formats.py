"""A sample of every stored format of every release still opens, and means what it meant.

Never change a sample. When a format changes, add one beside it.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import kbshell

TESTS = Path(__file__).parent
MEMBER = {"joined": "2010-03-01", "plan": "full", "guest": ["ann", "bo"], "age(ann)": 40, "age(bo)": 9}
MEMBER |= {"today": "2027-01-02"}
FEE = 140 + 20 - 15


@pytest.fixture
def sample(tmp_path):
    """A copy, since opening a file may write to it."""
    return lambda name: shutil.copy(TESTS / name, tmp_path)


def test_a_base_and_its_json_have_as_many_statements_as_the_first_release_saw(sample, tmp_path):
    (tmp_path / "owns.csv").write_text("person,thing\nann,car\n")
    assert len(kbshell.load(sample("language/version-1.kb")).theory.statements) == 28
    assert len(kbshell.import_base(TESTS / "exchange/version-1.json").theory.statements) == 22


def test_a_policy_and_its_json():
    for base in (
        kbshell.load(TESTS / "samples/policy.kb"),
        kbshell.import_base(TESTS / "samples/policy.json"),
    ):
        assert base.run(MEMBER).decisions["fee"] == FEE


def test_a_stored_case_resumes_in_the_language_of_a_catalogue():
    stored = json.loads((TESTS / "samples/case.json").read_text())
    case = kbshell.Consultation.resume(kbshell.load(TESTS / "samples/policy.kb"), stored).speak("es")
    assert case.advice == [f"Paga {FEE},00\xa0€."]


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("learned.kb", kbshell.load),
        ("rules.xlsx", kbshell.import_base),
        ("stream.json", lambda path: kbshell.Stream.load(path).model),
    ],
)
def test_rules_for_a_threshold_of_fifty(name, opening):
    base = opening(TESTS / "samples" / name)
    assert [base.run({"x": x}).decisions["y"] for x in (10, 90)] == ["low", "high"]


def test_a_saved_model_stream_and_run_of_the_first_release():
    model = kbshell.load_model(TESTS / "learning/classics/version-1.model")
    stream = kbshell.Stream.load(TESTS / "learning/streams/stream-1.json")
    run = kbshell.evolve("multiplexer-6", resume=TESTS / "learning/evolution/run-1.json", trials=60)
    assert model.classes and stream.rows and run.trials == 60


@pytest.mark.parametrize("name", ["cases/format-1.cases", "cases/format-2.cases", "samples/words.cases"])
def test_a_case_base_keeps_all_its_cases(sample, name):
    with closing(sqlite3.connect(path := sample(name))) as database:
        [(count,)] = database.execute("select count(*) from cases")
    with kbshell.CaseBase(path) as base:
        assert len(base.cases()) == count > 0


def test_a_store_of_decisions(tmp_path):
    with closing(sqlite3.connect(tmp_path / "store.db")) as database:
        database.executescript((TESTS / "service/store-1.sql").read_text())
        [(count,)] = database.execute("select count(*) from kbshell_decisions")
    assert len(kbshell.read_table(tmp_path / "store.db")) == count > 0
