"""A case base's loop in a browser: describe, answer, see the proposal, and keep the case."""

import re
import zlib
from pathlib import Path

import pytest

import kbshell
from tests.service.conftest import STAFF, TOKEN


@pytest.fixture
def desk(serve, cli, examples):
    cli("cases", "import", examples / "tickets.csv", "-o", "tickets.cases")
    return serve("tickets.cases")


def consult(client, name, **answers):
    client.open(f"/{name}")
    client.submit()
    while "/question/" in client.page.url.path:
        given = [value for key, value in answers.items() if f"{key}?" in client.text.lower()]
        client.submit(answer=given[0]) if given else client.submit(action="unknown")
    return client.submit().url


def open_verdict(client):
    assert client.follow("Confirm or correct").status_code == 401
    return client.submit("/staff/signin", token=TOKEN)


def last_case(name="tickets.cases"):
    with kbshell.CaseBase(name) as cases:
        return cases.cases(last=1)[0]


def test_only_staff_keep_a_case_and_only_once(desk):
    consult(desk, "tickets", problem="my screen flickers", device="desktop")
    assert "Fix Replace monitor lead" in desk.text and "Matched words: flickers, screen" in desk.text
    open_verdict(desk)
    form, session = desk.page, desk.cookies.pop("kbshell_staff")
    assert desk.submit(action="confirm").status_code == 401 and last_case().id == 30
    desk.cookies.set("kbshell_staff", session)
    for _ in range(2):
        desk.page = form
        desk.submit(action="confirm")
        assert "Kept as case 31" in desk.text
    kept = last_case()
    assert (kept.id, kept.solution, kept.values["device"]) == (31, "replace monitor lead", "desktop")
    record = desk.get(f"/api/decisions/{kept.origin.split()[1]}", headers=STAFF).json()
    assert record["outcome"] == {"fix": "replace monitor lead"}


def test_a_new_problem_is_kept_with_its_correction(desk):
    result = consult(desk, "tickets", problem="zebra quiz")
    assert "Nothing similar" in desk.text and "Similar past cases" not in desk.text
    open_verdict(desk)
    assert desk.submit(action="confirm").status_code == desk.submit(solution="").status_code == 422
    assert desk.submit(solution="replace the tonre").status_code == 422 and last_case().id == 30
    desk.submit(solution="replace the toner")
    assert (last_case().solution, last_case().proposed) == ("replace the toner", None)
    desk.open(result)
    assert "Nothing similar" in desk.text
    consult(desk, "tickets", problem="zebra quiz")
    assert "Fix Replace the toner" in desk.text


def test_a_verdict_on_answers_that_have_changed_is_refused(desk):
    consult(desk, "tickets", problem="my screen flickers", device="desktop")
    form = open_verdict(desk)
    desk.follow("Back")
    desk.follow("Change your answers")
    desk.follow("device")
    desk.submit(answer="laptop")
    while "/result" not in desk.page.url.path:
        desk.submit(action="unknown")
    desk.page = form
    assert desk.submit(action="confirm").status_code == 422 and last_case().id == 30


def test_a_strange_note_of_little_weight_does_not_end_the_questions(serve, cli, examples):
    cli("cases", "import", examples / "bikes.csv", "--rules", examples / "bikes.kb", "-o", "bikes.cases")
    client = serve("bikes.cases")
    consult(client, "bikes", note="zzz", kind="road", brand="Corvo", year="2021")
    assert " ± " in client.text
    open_verdict(client)
    assert client.submit(solution="5").status_code == 422
    client.submit(solution="5")
    assert "Nothing is sold for under 20." in client.text and "force" not in client.text
    client.submit(solution="900")
    assert last_case("bikes.cases").solution == 900


@pytest.mark.parametrize("public", [False, True])
def test_cases_beside_rules_are_not_for_the_public(serve, cli, public):
    Path("b.kb").write_text("goal loan: one of grant, refuse. if income > 9 then loan = grant.")
    Path("b.csv").write_text("income,loan\n5,refuse\n20,grant\n31,grant\n")
    cli("cases", "import", "b.csv", "-o", "b.cases")
    client = serve("b.kb", "b.cases", public=public)
    consult(client, "b", income="30")
    assert ("income: 31" in client.text) is not public and "Confirm or correct" not in client.text


def decide(desk, problem):
    return desk.post("/api/bases/tickets/decide", json={"answers": {"problem": problem}}).json()


def test_a_program_keeps_a_case_and_earlier_records_replay_without_it(desk, serve):
    first = decide(desk, "zebra quiz")
    keep = f"/api/decisions/{first['id']}/case"
    assert desk.post(keep, json={"solution": "feed it"}).status_code == 401
    desk.headers.update(STAFF)
    assert [desk.post(keep, json=body).status_code for body in ({}, [], {"fix": "x"})] == [422] * 3
    for solution in ("feed it", "too late"):
        reply = desk.post(keep, json={"solution": solution}).json()
        assert (reply["case"], reply["outcome"]) == (31, {"fix": "feed it"})
    second = decide(desk, "zebra quiz")
    assert second["decisions"] == {"fix": "feed it"} and second["version"] != first["version"]
    assert desk.post(f"/api/decisions/{second['id']}/case", json={}).json()["case"] == 32
    with kbshell.CaseBase("tickets.cases") as cases:
        cases.forget(31, 32)
    restarted = serve("tickets.cases")
    for record in (first, second):
        again = restarted.get(f"/api/decisions/{record['id']}/replay", headers=STAFF).json()
        assert again["same"] and again["neighbours"] == record["neighbours"]


def test_a_forgotten_case_is_not_shown_and_leaves_the_store_with_its_last_record(desk, monkeypatch):
    served, store = desk.site.served("tickets"), desk.site.store
    with kbshell.CaseBase("tickets.cases") as cases:
        id_ = cases.retain({"problem": "zebra of Mr Quux", "fix": "feed it"}).id
        served.take_up_changes()
        result, version = consult(desk, "tickets", problem="zebra"), served.snapshot.version
        assert "Mr Quux" in desk.text
        cases.forget(id_)
    served.take_up_changes()
    assert "Quux" not in desk.open(result).text and "Fix Feed it" in desk.text
    monkeypatch.setattr("kbshell.data.store._HANDOVER_DAYS", -1)
    served.sweep()
    assert b"Mr Quux" in store.files("tickets", version) and len(store.versions("tickets")) == 2
    store.delete(store.records()[0].id)
    served.sweep()
    ((latest, _),) = store.versions("tickets")
    blocks = store.database.read("SELECT content FROM kbshell_blocks")
    assert store.files("tickets", latest) and not any(b"Quux" in zlib.decompress(each) for (each,) in blocks)


def test_a_case_base_speaks_the_language_of_its_catalogue(desk, serve, cli):
    cli("translate", "tickets.cases", "--lang", "es")
    text = (catalogue := Path("tickets.es.po")).read_text()
    for english, spanish in {"problem?": "¿Problema?", "replace monitor lead": "cambiar el cable"}.items():
        text = text.replace(f'"{english}"\nmsgstr ""', f'"{english}"\nmsgstr "{spanish}"')
    catalogue.write_text(text)
    (client := serve("tickets.cases")).headers["Accept-Language"] = "es"
    consult(client, "tickets", problema="my screen flickers")
    assert "Cambiar el cable" in client.text and not re.search("monitor lead|Confirm or", client.text)
    consult(client, "tickets", problema="zebra quiz")
    assert "Nada parecido" in client.text
