"""A case as plain data, and one compiled base for many cases."""

import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import kbshell
from kbshell import Consultation, KbshellError
from kbshell.consultation.typed import read_settings

ANSWERS = {
    "applied": "2026-09-01",
    "circumstances": ["carer"],
    "documents": {"complete": 0.8},
    "arrears": None,
}


def test_a_stored_case_resumes_in_another_process():
    case = kbshell.load("bursary").consult()
    case.tell_all(ANSWERS)
    program = """
import json, sys, kbshell
case = kbshell.Consultation.resume(kbshell.load("bursary"), json.load(sys.stdin))
print(json.dumps([case.next_question(), case.to_json()]))"""
    output = subprocess.check_output(
        [sys.executable, "-c", program], input=json.dumps(case.stored()).encode()
    )
    assert json.loads(output) == [case.next_question(), case.to_json()]


def test_a_case_resumes_only_on_its_own_version():
    stored = kbshell.parse("if a then p.").consult().stored()
    assert Consultation.resume(kbshell.parse("# The same.\nif a\n  then p."), stored).next_question() == "a"
    with pytest.raises(KbshellError, match="began on version"):
        Consultation.resume(kbshell.parse("if a then p (0.9)."), stored)


def test_a_resumed_case_keeps_the_order_of_its_facts_and_answers():
    kb = kbshell.parse("parent(ann, bob). if rain and parent(bob, _) then wet.")
    case = kb.consult()
    case.tell("parent(bob, cid)")
    case.tell("rain")
    assert list(Consultation.resume(kb, case.stored()).answers) == ["parent(bob, cid)", "rain"]
    with pytest.raises(KbshellError, match="`calculus` is a name"):
        Consultation.resume(kb, case.stored() | {"calculus": ["mycin"]})


def test_the_version_covers_tables(tmp_path):
    (tmp_path / "b.kb").write_text('relation r from "r.csv". if r(1, M) then cap = M.')
    versions = set()
    for cap in (7152, 7512):
        (tmp_path / "r.csv").write_text(f"k,m\n1,{cap}\n")
        versions.add(kbshell.load(tmp_path / "b.kb").version)
    assert len(versions) == 2


@pytest.mark.parametrize("first", ["run", "version"])
def test_a_stored_case_names_the_rows_that_it_was_decided_on(tmp_path, first):
    (path := tmp_path / "b.kb").write_text('relation r from "r.csv". if r(1, M) then cap = M.')
    (tmp_path / "r.csv").write_text("k,m\n1,10\n")
    kb, version = kbshell.load(path), kbshell.load(path).version
    assert kb.run().decisions if first == "run" else kb.version
    (tmp_path / "r.csv").write_text("k,m\n1,20\n")
    case = kb.run()
    assert (case.decisions, case.stored()["version"]) == ({"cap": 10}, version)
    assert kbshell.load(path).version != version


def test_a_consultation_follows_edits_and_a_compiled_base_does_not():
    kb = kbshell.parse("if a then p.")
    following, fixed = kb.run({"a": True}), kb.compiled.run({"a": True})
    kb.add("if a then q.")
    assert (following.decisions, fixed.decisions) == ({"p": True, "q": True}, {"p": True})


@pytest.mark.parametrize(
    "text",
    [
        "ask x: number. ask y: number. if x > 3 then p (0.8). if p and y < x then q (0.9). "
        "let z = x * y. goal z: number.",
        "ask x: number. ask y: number. edge(1, 2). edge(2, 3). edge(3, 5). if edge(A, B) then path(A, B). "
        "if path(A, B) and edge(B, C) then path(A, C). if path(1, B) and x > B and y < B then q (0.9).",
    ],
)
def test_threads_share_one_compiled_base(text):
    draw = random.Random(0)
    cases = [{"x": draw.randrange(9), "y": draw.randrange(9)} for _ in range(60)]

    def decided(base):
        return lambda answers: ((case := base.run(answers)).to_json(), str(case.how()))

    expected = list(map(decided(kbshell.parse(text)), cases))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(decided(kbshell.parse(text).compiled), cases)) == expected
    finally:
        sys.setswitchinterval(interval)


def test_a_nested_object_stands_for_dotted_names():
    kb = kbshell.parse(
        "ask c: one of u, v. if 'Applicant.Age' > 30 and 'Applicant.Job.Paid' and c = u then p."
    )
    case = kb.run({"Applicant": {"Age": 35, "Job": {"Paid": True}}, "c": {"u": 1}})
    assert case.answers == {"Applicant.Age": 35, "Applicant.Job.Paid": True, "c": {"u": 1}}
    with pytest.raises(KbshellError, match=r"Did you mean `Applicant\.Age`"):
        kb.run({"Applicant": {"Aeg": 35}})


def test_several_settings_on_one_line():
    case = kbshell.load("loan").consult()
    case.tell_all(read_settings(case, "income=1, assets = house, car and not unemployed, address_changed"))
    assert case.answers == {
        "income": 1,
        "assets": ["house", "car"],
        "unemployed": False,
        "address_changed": True,
    }
