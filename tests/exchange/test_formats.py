"""JSON there and back, and the table of rules."""

import copy
import csv
import io
import json
import random
from pathlib import Path

import pytest

import kbshell
from kbshell import KbshellError
from kbshell.base import bundled
from tests.engine.random_bases import random_base

SAMPLE = Path(__file__).with_name("version-1.json")
EVERYTHING = """\ufeff# A base with one of everything.\r
calculus mycin.   ask 'a "b"': one of 1, 2.5, 'x\\ny' "Žluť?".  % a remark
ask since: date in 2000-01-01..2030-12-31. ask x: number in -5..inf.  ask fever(P) "Does P?".
goal g: one of u, v [cost u 3, refer 0.4..0.6].
define d: any of u, v "Inner".   let y = -x ** 2 mod max(1, x).   prior g = u 0.2.

r1: if x in fuzzy(1, 2, inf, inf)   # inside
       and not (x in 1..2 or since > 2020-01-01) then g = u (ls inf, ln 0.5), not d = v [priority 2, context].
if at least 2 of (x is unknown, 'a "b"' in {1, 2.5}, d = u) then z = y + 1 [disabled, source "=1+1"].
otherwise g = v.
edge(a, [1, f(b)]). edge(b, 2024-01-01).
path(X, [Y|T]) :- edge(X, [Y|T]), \\+ edge(Y, _).
:- dynamic seen/1.
never x < 0 "Negative".  column x = "X".  column g = "G": u = 1.  similarity x: linear(5) [weight 2].
test "t": given x = 1 expect g = u (0.1..0.9)."""


@pytest.fixture
def imported(tmp_path):
    def load(document):
        (tmp_path / "base.json").write_text(document if isinstance(document, str) else json.dumps(document))
        return kbshell.import_base(tmp_path / "base.json")

    return load


def without_texts(document):
    for entry in document["statements"]:
        if entry["type"] != "comment":
            del entry["text"]
    return document


def bases():
    yield kbshell.parse(EVERYTHING)
    yield from map(kbshell.load, bundled())
    yield from (
        kbshell.parse("\n".join(random_base(random.Random(seed), policies=True))) for seed in range(10)
    )


def test_json_keeps_every_byte_and_its_fields_alone_keep_the_meaning(imported):
    for kb in bases():
        text = kbshell.export(kb, "json")
        assert str(imported(text)) == str(kb)
        assert imported(without_texts(json.loads(text))) == kb


def test_the_stored_sample_opens():
    assert kbshell.import_base(SAMPLE) == kbshell.parse(EVERYTHING)


def test_an_edited_field_wins_over_the_text(imported):
    document = json.loads(kbshell.export(kbshell.parse("if p then q (0.8). if r then q (0.7)."), "json"))
    document["statements"][0]["conclusions"][0]["weight"] = 0.9
    assert imported(document) == kbshell.parse("if p then q (0.9). if r then q (0.7).")


def test_includes_are_written_out_and_tables_are_still_found(cli, tmp_path):
    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
    (tmp_path / "old" / "a.kb").write_text('include "b.kb".\nrelation staff from "staff.csv".\n')
    (tmp_path / "old" / "b.kb").write_text("if staff(X, ann) then reports(X).\n")
    (tmp_path / "old" / "staff.csv").write_text("name,boss\nbob,ann\n")
    assert cli("export", "old/a.kb", "-o", "new/a.json").status == 0
    (tmp_path / "old" / "b.kb").unlink()
    assert cli("import", "new/a.json", "-o", "a.kb").status == 0
    assert cli("query", "a.kb", "reports(X)", "--json").json["answers"] == [{"X": "bob"}]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"type": "rulle"}, "Did you mean `rule`"),
        ({"type": "ask", "name": 3}, r"\.name: expected text"),
        ({"type": "ask"}, 'needs the field "name"'),
        ({"type": "ask", "name": "a", "questoin": "?"}, "Did you mean `question`"),
        ({"type": "include", "path": "other.kb"}, "expected"),
        ({"type": "comment", "text": "# a\nif p then q."}, "not one statement"),
        (
            {"type": "prior", "target": {"type": "proposition", "name": "p"}, "probability": 2},
            "not one statement",
        ),
    ],
)
def test_json_that_does_not_fit_is_placed(imported, entry, message):
    with pytest.raises(KbshellError, match=rf"(?s)base.json: statements\[0\].*{message}"):
        imported({"format": "kbshell base", "version": 1, "statements": [entry]})


def test_other_json_is_refused(imported):
    for text, message in [
        ("[]", "not a base"),
        ('{"format": "kbshell base", "version": 2}', "version 2"),
        ("{", "1:2"),
    ]:
        with pytest.raises(KbshellError, match=message):
            imported(text)
    with pytest.raises(KbshellError, match="too deep"):
        imported("[" * 100_000)


def places(part):
    for key in part if isinstance(part, dict) else range(len(part)) if isinstance(part, list) else ():
        yield part, key
        yield from places(part[key])


def test_any_json_gives_a_base_or_a_message(imported, rounds=120):
    original, results = json.loads(SAMPLE.read_text()), 0
    odd = [None, True, -1, 0.5, 10**400, float("nan"), "", "\ud800", "X). a(", [], {}, [[]]]
    for seed in range(rounds):
        rng = random.Random(seed)
        document = copy.deepcopy(original) if seed % 2 else without_texts(copy.deepcopy(original))
        found = list(places(document["statements"]))
        (owner, key), (other, its) = rng.choice(found), rng.choice(found)
        alike = [each[at] for each, at in found if at == key]
        owner[key] = copy.deepcopy(rng.choice([rng.choice(odd), other[its], rng.choice(alike)]))
        try:
            results += bool(str(imported(document)).encode())
        except KbshellError as error:
            assert "base.json" in str(error)
    assert results > rounds / 5


def test_the_table_has_a_row_for_each_conclusion_and_no_formula(cli, tmp_path):
    (tmp_path / "a.kb").write_text(EVERYTHING)
    rows = list(csv.DictReader(io.StringIO(cli("export", "a.kb", "--to", "csv").out)))
    assert [(row["rule"], row["kind"], row["then"]) for row in rows] == [
        ("1", "weighted", "g = u"),
        ("1", "logical", "not d = v"),
        ("2", "numeric", "z = y + 1"),
        ("3", "logical", "g = v"),
        ("4", "logical", "path(X, [Y|T])"),
    ]
    first = rows[0]
    assert (first["label"], first["line"], first["ls"], first["ln"], first["conditions"]) == (
        "r1",
        "7",
        "inf",
        "0.5",
        "3",
    )
    assert (rows[2]["disabled"], rows[2]["source"], rows[3]["if"]) == ("true", "'=1+1", "otherwise")
    assert kbshell.export(kbshell.parse("if p then žluť."), "csv").startswith("\ufeffrule,line")


def test_the_table_of_rules_names_the_attribute_of_an_entity_and_its_value():
    base = kbshell.parse("kid(ann). if kid(C) then band(C) = high.")
    assert ",band(C) = high,band,high," in kbshell.export(base, "csv")
