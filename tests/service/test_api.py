"""Decisions over HTTP: their results, their refusals, their records, and who may have them."""

import asyncio
import json
import os
import random
import sqlite3
import stat
from pathlib import Path

import pytest

import kbshell
from kbshell import KbshellError
from kbshell.base import bundled
from kbshell.data.reading import read_table
from kbshell.service.deciding import Recorder
from tests.service.conftest import STAFF

SOLVENT = {"income": 80000, "unemployed": False}


def decide(client, answers=SOLVENT, base="loan", **options):
    return client.post(f"/api/bases/{base}/decide", json={"answers": answers}, **options)


def test_a_decision_is_that_of_run_and_is_recorded(serve, cli):
    client = serve("loan")
    reply = decide(client).json()
    run = cli("run", "loan", "--answers", "-", "--json", stdin=json.dumps(SOLVENT)).json
    assert reply["decisions"]["loan"] == "grant" and reply["version"] == kbshell.load("loan").version
    assert {key: reply[key] for key in run.keys() & reply.keys()} == {
        key: run[key] for key in reply.keys() - {"id", "version"}
    }
    record = client.get(f"/api/decisions/{reply['id']}", headers=STAFF).json()
    assert (record["answers"], record["decisions"], record["outcome"]) == (SOLVENT, reply["decisions"], None)
    assert stat.S_IMODE(os.stat("kbshell-decisions.db").st_mode) == 0o600
    assert client.post("/api/bases/loan/decide", json={"answers": SOLVENT, "explain": True}).json()["proof"]


@pytest.mark.parametrize("name", ["loan", "bursary", "triage"])
def test_a_batch_decides_as_each_case_alone(serve, name):
    draw, kb = random.Random(0), kbshell.load(name)

    def answer(symbol):
        if symbol.kind.numeric:
            return (
                "2001-02-03"
                if symbol.kind.value == "date"
                else symbol.domain.bounds[0] + draw.choice([0, 1, 5])
            )
        return draw.choice(symbol.values or [True, False, 0.7])

    inputs = [each for each in kb.theory.vocabulary.values() if each.is_input]
    cases = [{each.name: answer(each) for each in inputs if draw.random() < 0.8} for _ in range(25)]
    results = serve(name).post(f"/api/bases/{name}/batch", json={"cases": cases}).json()["results"]
    for case, result in zip(cases, results, strict=True):
        alone = kb.run(case).to_json()
        assert {key: result[key] for key in alone if key != "beliefs"} == {
            key: alone[key] for key in alone if key != "beliefs"
        }


def test_risks_are_worked_out_as_a_batch(serve):
    Path("b.kb").write_text("goal ok. if barred then not ok. if x > 5 then ok (0.8). if y then ok (0.3).")
    cases = [{"barred": True, "x": 9}, {"x": 1, "y": 0.9}, {}, {"barred": False, "x": 9, "y": True}]
    results = serve("b.kb").post("/api/bases/b/batch", json={"cases": cases}).json()["results"]
    expected = [0.8, kbshell.load("b.kb").run(cases[1]).belief("ok"), 0.5, 0.24 / 0.38]
    assert [each["risk"]["ok"] for each in results] == pytest.approx(expected)


def test_next_leads_through_entities(serve):
    client, answers = serve("family"), {"resident": True, "claimant": "A", "partner": True, "child": ["Zoë"]}
    step = client.post("/api/bases/family/next", json={"answers": answers}).json()
    assert (step["question"]["text"], step["question"]["type"]) == ("When was Zoë born?", "date")
    step = client.post(
        "/api/bases/family/next", json={"answers": {"resident": False, "posted": False}}
    ).json()
    assert step["question"] is None and step["stopped"] and step["advice"]


@pytest.mark.parametrize(
    ("step", "body", "status", "field", "cause"),
    [
        ("decide", {"answers": {"incom": 1}}, 422, "#/answers/incom", "Did you mean `income`?"),
        ("decide", {"answers": {"income": -1}}, 422, "#/answers/income", "lies in 0..1000000"),
        ("decide", {"answers": {"loan": "grant"}}, 422, "#/answers/loan", "for the rules to conclude"),
        ("decide", {"answers": []}, 422, "#/answers", "must be an object"),
        ("decide", SOLVENT, 422, "#/answers", "with `answers`"),
        ("next", {"answers": {}, "explian": 1}, 422, "#/explian", "no field"),
        ("decide", {"answers": {"account": "x" * 3000}}, 413, "#/answers/account", "2,000 letters"),
        ("decide", {"answers": {"assets": ["car"] * 1001}}, 413, "#/answers/assets", "1,000 items"),
        ("batch", {"cases": [{}, {"account": "hihg"}]}, 422, "#/cases/1/account", "`high`"),
        ("batch", {"cases": [{}] * 1001}, 413, "#/cases", "1,000 cases"),
    ],
)
def test_a_refusal_names_the_field_and_the_cause(serve, step, body, status, field, cause):
    client = serve("loan")
    reply = client.post(f"/api/bases/loan/{step}", json=body)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert reply.json()["errors"][0]["pointer"] == field and cause in reply.json()["detail"]
    assert not client.site.store.counts()


def test_bodies_that_are_not_json_or_too_long(serve):
    client = serve("loan")
    bodies = [
        b"{",
        b'{"answers": {"income": NaN}}',
        b"\xff\xfe{",
        b"[" * 100_000,
        b" " * 2**21,
        iter([b" " * 2**20] * 2),
    ]
    statuses = [client.post("/api/bases/loan/decide", content=body).status_code for body in bodies]
    assert statuses == [400, 400, 400, 400, 413, 413]
    assert (client.get("/api/bases/lone").status_code, client.get("/api/bases/loan/decide").status_code) == (
        404,
        405,
    )


def test_who_is_let_in(serve):
    local = serve("loan")
    record = f"/api/decisions/{decide(local).json()['id']}"
    assert [local.get(path).status_code for path in (record, "/staff", "/staff/bases", "/loan")] == [
        401,
        401,
        401,
        200,
    ]
    assert local.post(f"{record}/outcome", json={"loan": "grant"}).status_code == 401
    assert local.get(record, headers={"Authorization": "Bearer another"}).status_code == 401
    assert decide(local, headers={"Host": "elsewhere.example"}).status_code == 400
    assert decide(local, headers={"Origin": "http://elsewhere.example"}).status_code == 403
    assert decide(local, headers={"Origin": "http://127.0.0.1"}).status_code == 200
    assert decide(local, headers={"X-Forwarded-For": "127.0.0.2"}).status_code == 401
    for settings in ({"host": "0.0.0.0"}, {"names": ("kb.example",)}):
        exposed, public = serve("loan", **settings), serve("loan", public=True, **settings)
        assert [exposed.get(path).status_code for path in ("/loan", "/api/bases", "/health")] == [
            401,
            401,
            200,
        ]
        assert [public.get(path).status_code for path in ("/loan", "/api/bases", "/staff")] == [200, 401, 401]
        assert decide(exposed, headers=STAFF).status_code == 200


def test_outcomes_make_the_store_a_table_of_cases(serve, cli):
    client = serve("loan")
    for income, truth in ((80000, "grant"), (90000, "refuse"), (1, None)):
        id_ = decide(client, {"income": income, "assets": ["house", "car"]}).json()["id"]
        assert (
            client.post(f"/api/decisions/{id_}/outcome", json={"loan": truth}, headers=STAFF).status_code
            == 200
        )
    assert (
        client.post(f"/api/decisions/{id_}/outcome", json={"loan": "maybe"}, headers=STAFF).status_code == 422
    )
    scores = cli("evaluate", "loan", "kbshell-decisions.db", "--json").json
    assert (scores["rows"], scores["unlabelled"], scores["accuracy"]) == (2, 1, 0.5)
    assert cli("cases", "import", "kbshell-decisions.db", "-o", "past.cases").status == 0
    decide(serve("triage"), {}, "triage")
    assert "--sheet" in cli("evaluate", "loan", "kbshell-decisions.db").err
    assert cli("evaluate", "loan", "kbshell-decisions.db", "--sheet", "loan").status == 0


def test_the_time_of_a_decision_splits_the_rows_and_is_no_input(serve, cli):
    Path("b.kb").write_text(
        "ask x: number. goal y: one of p, q. if x > 50 then y = p (0.8). always y = q (0.6)."
    )
    client, place = serve("b.kb"), "kbshell-decisions.db"
    cases = [{"x": n * 37 % 100} for n in range(120)]
    for n, each in enumerate(client.post("/api/bases/b/batch", json={"cases": cases}).json()["results"]):
        month = 1 + n // 40  # which tells the outcome better than any answer
        client.site.store.database.write(
            "UPDATE kbshell_decisions SET time = ?, outcome = ? WHERE id = ?",
            *(f"2026-0{month}-10T08:{n % 40:02}:00.000+00:00", f'{{"y": "{"qpq"[month - 1]}"}}', each["id"]),
        )
    watched = cli("monitor", "b.kb", place, "--against", place, "--by", "time", "--json").json
    assert {name: each["rows"] for name, each in watched["periods"].items()} == dict.fromkeys(
        ("2026-01", "2026-02", "2026-03"), 40
    )
    assert cli("learn", place, "--by-date", "time", "-o", "new.kb").status == 0
    assert "time" not in kbshell.load("new.kb").theory.vocabulary
    assert list(read_table(place).columns) == ["x", "y"]  # as `revise` and `cases import` read it


def test_the_answers_about_entities_are_columns_of_the_store(serve, cli):
    Path("b.kb").write_text(
        "ask child: list. ask age(C): integer [when child(C)]. goal ok. if child(C) and age(C) < 16 then ok."
    )
    client = serve("b.kb")
    for name, age in (("ann", 3), ("bo", 30)):
        id_ = decide(client, {"child": [name], f"age({name})": age}, "b").json()["id"]
        client.post(f"/api/decisions/{id_}/outcome", json={"ok": age < 16}, headers=STAFF)
    assert cli("evaluate", "b.kb", "kbshell-decisions.db", "--json").json["accuracy"] == 1


def test_deleting_leaves_no_trace(serve):
    client = serve("family")
    first, _ = (
        decide(client, {"claimant": name}, "family").json()["id"] for name in ("Rumpelstiltskin", "B")
    )
    assert client.delete(f"/api/decisions/{first}", headers=STAFF).status_code == 204
    assert client.get(f"/api/decisions/{first}", headers=STAFF).status_code == 404
    assert client.delete("/api/decisions?older_than_days=1", headers=STAFF).json() == {"deleted": 0}
    assert not any(b"Rumpel" in path.read_bytes() for path in Path().glob("kbshell-decisions.db*"))
    assert client.delete("/api/decisions?older_than_days=0", headers=STAFF).json() == {"deleted": 1}


def test_a_lost_or_full_store_gives_503_until_it_is_back(serve, monkeypatch):
    client = serve("loan")
    os.rename("kbshell-decisions.db", "away.db")
    assert (decide(client).status_code, client.get("/health").status_code) == (503, 503)
    os.rename("away.db", "kbshell-decisions.db")
    assert (decide(client).status_code, client.get("/health").status_code) == (200, 200)

    def connect_to_a_full_disk(*arguments, connect=sqlite3.connect, **options):
        (connection := connect(*arguments, **options)).execute("PRAGMA max_page_count = 1")
        return connection

    with monkeypatch.context() as full:
        full.setattr(sqlite3, "connect", connect_to_a_full_disk)
        client.site.store.close()
        assert client.post("/api/bases/loan/batch", json={"cases": [SOLVENT] * 500}).status_code == 503
        assert any(decide(client).status_code == 503 for _ in range(200))
        assert client.get("/health").status_code == 503
    client.site.store.close()
    assert (decide(client).status_code, client.get("/health").status_code) == (200, 200)


@pytest.mark.parametrize("quick_rules", [0, 2000])
def test_concurrent_decisions_share_a_commit(serve, monkeypatch, quick_rules):
    monkeypatch.setattr("kbshell.service.snapshots.QUICK_RULES", quick_rules)
    site, commits = serve("loan").site, []
    snapshot, add = site.served("loan").snapshot, site.store.add
    monkeypatch.setattr(site.store, "add", lambda records: commits.append(len(records)) or add(records))

    async def many(recorder):
        return await asyncio.gather(
            *(recorder.record(snapshot, snapshot.case({"income": n})) for n in range(50))
        )

    records = asyncio.run(many(Recorder(site.store)))
    assert commits == [25, 25]
    assert [site.record(each.id).to_json()["answers"]["income"] for each in records] == [*range(50)]


def test_publishing(serve):
    Path("rates.csv").write_text("kind,fee\na,10\n")
    text = 'relation rate from "rates.csv". goal fee: number. if rate(a, F) and due then fee = F.\n'
    text += 'test "paid": given due expect fee > 0.\n'
    Path("fees.kb").write_text(text)
    client = serve("fees.kb")

    def after_change(name, content):
        Path(name).write_text(content)
        (served := client.site.served("fees")).refresh()
        served.refresh()
        return decide(client, {"due": True}, "fees").json()["decisions"]["fee"]

    first = decide(client, {"due": True}, "fees").json()
    assert after_change("rates.csv", "kind,fee\na,200\n") == 200
    assert after_change("fees.kb", "if then.") == 200
    assert "fees.kb:1" in client.get("/staff/bases/fees", headers=STAFF).text
    assert after_change("fees.kb", text.replace("fee = F", "fee = -F")) == 200
    assert "fails 1 test" in client.get("/staff/bases", headers=STAFF).text
    restarted = serve("fees.kb")
    assert decide(restarted, {"due": True}, "fees").json()["decisions"] == {"fee": 200}
    replayed = restarted.get(f"/api/decisions/{first['id']}/replay", headers=STAFF).json()
    assert (replayed["decisions"], replayed["version"], replayed["same"]) == (
        {"fee": 10},
        first["version"],
        True,
    )
    assert after_change("fees.kb", text.replace("fee = F", "fee = F + 1")) == 201
    assert 'kbshell_decisions_total{base="fees"' in client.get("/metrics").text


def test_a_case_base_is_served(serve, cli, examples):
    cli("cases", "import", examples / "penguins.csv", "-o", "birds.cases")
    client, cases = serve("birds.cases"), kbshell.CaseBase("birds.cases")
    query = {name: value for name, value in cases[1].values.items() if name != cases.target}
    reply = decide(client, query, "birds").json()
    assert (
        reply["decisions"] == {cases.target: cases.solve(query).solution}
        and reply["neighbours"][0]["id"] == 1
    )
    client.open("/birds")
    client.submit()
    while "/question/" in client.page.url.path:
        asked = client.page.text.partition("<h1>")[2].lower()
        client.submit(answer=next(value for name, value in query.items() if f"{name.lower()}?" in asked[:80]))
    client.submit()
    assert "Similar past cases" in client.text


def test_a_file_that_is_no_store_is_left_alone(cli):
    Path("notes.txt").write_text("precious")
    assert "not a store" in cli("serve", "loan", "--port", "0", "--store", "notes.txt").err
    assert Path("notes.txt").read_text() == "precious"


def test_version_1_of_the_store_still_opens(serve):
    with sqlite3.connect("old.db") as database:
        database.executescript(Path(__file__).with_name("store-1.sql").read_text())
    database.close()
    client, query = serve("loan", store="old.db"), "SELECT sql FROM sqlite_master ORDER BY name"
    # If this fails, the format has changed, and needs a new version with a migration.
    assert client.site.store.database.read(query) == serve("loan").site.store.database.read(query)
    (record,) = client.site.store.records()
    assert record.to_json()["outcome"] == {"loan": "refuse"}
    assert client.get(f"/api/decisions/{record.id}/replay", headers=STAFF).json()["decisions"] == {
        "loan": "grant"
    }


def test_a_large_base_that_was_loaded_before_keeps_what_it_includes(serve):
    Path("more.kb").write_text("".join(f"if x = {n} then fee = {n}.\n" for n in range(400)))
    Path("b.kb").write_text('include "more.kb". ask x: number. goal fee: number.')
    for _ in range(2):
        assert decide(serve("b.kb"), {"x": 7}, "b").json()["decisions"] == {"fee": 7}


def test_every_bundled_base_is_served(serve):
    client = serve(*bundled())
    for name in bundled():
        assert decide(client, {}, name).is_success and client.get(f"/api/bases/{name}").json()["inputs"]
        client.open(f"/{name}")
        assert client.submit().is_success
    assert client.get("/openapi.json").is_success


@pytest.mark.parametrize("answers", [{"late": True, "income": 5}, {"fraud": True, "income": 50}])
def test_an_explained_decision_is_that_of_run(serve, cli, answers):
    Path("mixed.kb").write_text(
        """goal loan: one of grant, refuse.
        if fraud then loan = refuse. if late then loan = refuse (0.8).
        if income > 9 then loan = grant (0.7)."""
    )
    settings = [f"--set={name}={value}" for name, value in answers.items()]
    expected = cli("run", "mixed.kb", *settings, "--json", "--explain").json
    reply = serve("mixed.kb").post("/api/bases/mixed/decide", json={"answers": answers, "explain": True})
    assert expected["risk"] and expected["reasons"]["loan"]["reasons"]
    assert {key: reply.json()[key] for key in expected} == expected


def test_nothing_is_decided_on_a_relation_that_nothing_defines(serve):
    Path("b.kb").write_text("goal ok. if parent(X, Y) then ok.")
    with pytest.raises(KbshellError, match="No fact or rule defines `parent/2`"):
        serve("b.kb")
    Path("b.kb").write_text(":- dynamic parent/2.\ngoal ok. if parent(X, Y) then ok.")
    assert decide(serve("b.kb"), {"parent(a, b)": True}, "b").json()["decisions"] == {"ok": True}


def test_cases_share_a_next_question_only_if_their_answers_are_the_same(serve):
    browser, loan = serve("loan"), kbshell.load("loan")
    firsts = [{}, {"papers_differ": False}, {"papers_differ": True}, {"papers_differ": None}]
    for answers in [*firsts, {"papers_differ": False, "history": "clean"}] * 2:
        (case := loan.consult()).tell_all(answers)
        reply = browser.post("/api/bases/loan/next", json={"answers": answers}).json()
        assert reply["question"]["name"] == case.next_question().name
