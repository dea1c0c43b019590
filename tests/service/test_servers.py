"""A real server on loopback: killed under load, on PostgreSQL, under schemathesis, and in Chromium."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx2
import pytest

from kbshell.data.store import Store
from tests.exchange.conftest import postgresql  # noqa: F401 (a fixture)
from tests.service.conftest import STAFF


def test_every_acknowledged_decision_survives_a_kill(server, tmp_path):
    process, acknowledged = server("loan"), []

    def ask(income):
        with httpx2.Client(trust_env=False) as client, suppress(httpx2.TransportError):
            for _ in range(200):
                reply = client.post(
                    f"{process.address}/api/bases/loan/decide", json={"answers": {"income": income}}
                )
                acknowledged.append(reply.json()["id"])
                if len(acknowledged) >= 100:
                    os.kill(process.pid, signal.SIGKILL)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(8)))
    stored = {each.id for each in Store(str(tmp_path / "kbshell-decisions.db")).all_records("loan")}
    assert 100 <= len(acknowledged) < 1600 and stored >= set(acknowledged)
    assert process.token and str(tmp_path) in process.greeting


@pytest.mark.engines
def test_workers_share_a_token_and_take_up_a_changed_file(server, tmp_path):
    (tmp_path / "b.kb").write_text("if a then p.")
    process = server("b.kb", "--workers", "2")

    def decided():
        return httpx2.post(
            f"{process.address}/api/bases/b/decide", json={"answers": {"a": True}}, timeout=60
        ).json()

    record = f"{process.address}/api/decisions/{decided()['id']}"
    assert all(
        httpx2.get(record, headers={"Authorization": f"Bearer {process.token}"}).is_success for _ in range(8)
    )
    (tmp_path / "b.kb").write_text("if a then not p.")
    for _ in range(60):
        time.sleep(0.5)
        if all(decided()["decisions"] == {"p": False} for _ in range(8)):
            break
    else:
        pytest.fail("The change was not taken up.")
    assert server("b.kb").token is None


@pytest.mark.engines
def test_two_servers_share_postgresql_and_recover_from_its_loss(serve, cli, postgresql):  # noqa: F811
    admin = postgresql.connection
    admin.execute("CREATE DATABASE decisions")
    url = f"postgresql://tests:{admin.info.password}@127.0.0.1:{admin.info.port}/decisions"
    one, other = serve("loan", store=url), serve("loan", store=url)

    def decide():
        return one.post("/api/bases/loan/decide", json={"answers": {"income": 80000}})

    record = f"/api/decisions/{decide().json()['id']}"
    assert other.post(f"{record}/outcome", json={"loan": "grant"}, headers=STAFF).is_success
    assert cli("evaluate", "loan", url, "--json").json["accuracy"] == 1
    assert len(other.site.store.records("loan", "80000", has_outcome=True)) == 1
    one.open("/loan")
    other.open(one.submit().url)
    while "/question/" in other.page.url.path:
        other.submit(action="unknown")
    assert "Your result" in other.submit().text
    admin.execute("ALTER DATABASE decisions ALLOW_CONNECTIONS false")
    admin.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = 'decisions'")
    assert (decide().status_code, one.get("/health").status_code) == (503, 503)
    admin.execute("ALTER DATABASE decisions ALLOW_CONNECTIONS true")
    assert (decide().status_code, other.get("/health").status_code) == (200, 200)
    assert one.delete("/api/decisions?older_than_days=0", headers=STAFF).json() == {"deleted": 3}


@pytest.mark.engines
def test_postgresql_keeps_versions_in_blocks(postgresql, monkeypatch):  # noqa: F811
    admin = postgresql.connection
    admin.execute("CREATE DATABASE blocks")
    url = f"postgresql://tests:{admin.info.password}@127.0.0.1:{admin.info.port}/blocks"
    common = os.urandom(2**17)
    with closing(Store(url, create=True)) as store:
        for version in ("old", "new"):
            store.publish("b", version, [], common + version.encode(), in_blocks=True)
        assert store.files("b", "old") == common + b"old"
        monkeypatch.setattr("kbshell.data.store._HANDOVER_DAYS", -1)
        store.retire("b")
        assert (store.files("b", "old"), store.files("b", "new")) == (None, common + b"new")
        assert store.database.read("SELECT count(*) FROM kbshell_blocks") == [(5,)]


@pytest.mark.engines
def test_the_api_keeps_to_its_document(server, tmp_path, cli, examples):
    """Like `run`, the API also takes "80000" for a number, which the document does not promise."""
    (tmp_path / "fees.kb").write_text(
        """ask who: text. ask child: list. ask born(C): date [when child(C)]. ask income: money in 0..inf.
        ask days: integer in 1..7. let young = count(child(C) and years(born(C), today) < 5).
        goal fee: money. if income > 100 then fee = young * days. otherwise fee = 0."""
    )
    cli("cases", "import", examples / "tickets.csv", "-o", tmp_path / "tickets.cases")
    process = server("loan", "fees.kb", "tickets.cases")
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{process.address}/openapi.json",
        "--seed=0",
    ]
    command += ["--max-examples=10", "--phases=coverage,fuzzing", "--exclude-checks=negative_data_rejection"]
    command += ["--request-timeout=60", "-H", f"Authorization: Bearer {process.token}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


@pytest.mark.engines
@pytest.mark.parametrize(("scheme", "width"), [("light", 390), ("dark", 1100)])
def test_the_pages_work_by_keyboard_and_pass_axe(server, scheme, width):
    from axe_playwright_python.sync_playwright import Axe
    from playwright.sync_api import sync_playwright

    process, shots = server("family", "loan"), os.environ.get("KBSHELL_SCREENSHOTS")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(color_scheme=scheme, viewport={"width": width, "height": 720})
        faults = []
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))

        def look(name):
            tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
            results = Axe().run(page, options={"runOnly": tags, "preload": False}).response
            faults.extend((name, each["id"], each["nodes"][0]["html"]) for each in results["violations"])
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
            if shots:
                page.screenshot(path=f"{shots}/{scheme}-{name}.png", full_page=True)

        def press(words, then=""):
            with page.expect_navigation():
                page.locator("button:not(.unseen), a", has_text=words).first.press("Enter")
            if then:
                look(then)

        def answer(text):
            if page.locator("[name=answer][type=radio]").count():
                page.locator(f"[name=answer][value={text}]").press("Space")
            else:
                page.locator("[name=answer]").last.fill(text)
            with page.expect_navigation():
                page.keyboard.press("Enter")

        page.goto(process.address)
        look("home")
        press("Family benefit", "start")
        press("Start", "radio")
        press("Continue", "error")
        for text in ("yes", "Sam Lee", "yes"):
            answer(text)
        page.go_back()
        assert page.locator("[value=yes]").is_checked()
        answer("yes")
        page.locator("[name=answer]").fill("Ann")
        press("Add another", "list")
        answer("")
        look("date")
        while "savings" not in (heading := page.locator("h1").inner_text()):
            answer(time.strftime("%Y-01-01") if "born?" in heading else "no" if "disab" in heading else "120")
        page.locator("summary").first.click()
        press("Continue", "section-error")
        for field in page.locator("input.short").all():
            field.fill("120")
        page.locator("summary").first.click()
        look("section")
        press("Continue")
        look("answers")
        press("See the result", "result")
        for words, name in (("What would change", "changes"), ("every rule", "proof"), ("letter", "letter")):
            press(words, name)
            page.go_back()
        page.goto(f"{process.address}/loan")
        press("Start")
        page.locator("summary", has_text="not certain").click()
        look("degree")
        while "/question/" in page.url:
            press("I don't know")
        press("See the result", "weighed")
        page.goto(f"{process.address}/staff")
        look("signin")
        page.locator("#token").fill(process.token)
        press("Sign in", "records")
        press("UTC", "record")
        page.locator("select").first.select_option("refuse")
        press("Save the outcome")
        press("Bases", "bases")
        press("loan", "base")
        browser.close()
    assert [
        each for each in faults if each[:2] not in (("letter", "region"), ("letter", "landmark-one-main"))
    ] == []
