"""The pages, as a browser with no scripts meets them."""

import random
import re
from pathlib import Path

import kbshell
from kbshell.consultation.catalogues import OWN_WORDS, read_catalogue
from tests.exchange.reports.pages import VALUE, hostile
from tests.service.conftest import STAFF, TOKEN


def begin(browser, name):
    browser.open(f"/{name}")
    return browser.submit()


def test_a_whole_consultation(serve):
    browser, visited = serve("family"), []
    begin(browser, "family")
    for answer in ("yes", "Sam <b>Lee</b>", "yes"):
        browser.submit(answer=answer)
    assert browser.submit(answer="Ann", action="add").text.count('name="answer"') == 2
    assert 'value="Ann"' not in browser.submit(answer=["Ann", "Zoë"], remove="0").text
    browser.submit(answer=["Zoë", ""])
    assert "When was Zoë born?" in browser.text and "helps to decide" in browser.text
    born = f"{kbshell.load('family').run().answers['today'].year - 14}-01-01"
    while "Your income and savings" not in browser.text:
        visited.append(str(browser.page.url))
        assert browser.submit(answer=born if "born?" in browser.text else "no").status_code == 200
    browser.fill(savings=None, partner="0", income="€20,000")
    assert "€20,000.00" in browser.text and not browser.site.store.counts()
    result = browser.submit()
    assert "Sam <b>Lee</b>, you get €27.05 a week." in browser.text and "<b>" not in result.text
    assert "default-src 'none'" in result.headers["content-security-policy"]
    assert not any("Zo%C3" in each or "birthday" in each for each in visited)
    for link, words in (
        ("Print a letter", "€27.05"),
        ("What would change", "It would be"),
        ("every rule", "family.kb"),
    ):
        browser.page = result
        browser.follow(link)
        assert words in browser.text
    browser.open(str(result.url).replace("result", "answers"))
    browser.submit()
    assert browser.site.store.counts() == {"family": (1, 0)}


def test_errors_degrees_and_going_back(serve):
    Path("b.kb").write_text(
        'ask n: integer in 0..9 "How many?". ask c: one of u, v "Which?". '
        "if n > 3 then g (ls 99, ln 0.5). if c = u then g (ls 90, ln 0.001)."
    )
    browser = serve("b.kb")
    first = begin(browser, "b")
    assert browser.submit().status_code == 422 and browser.text.count("Choose an answer.") == 2
    browser.submit(answer="u", degree="0.6")
    for typed, said in (("12", "0..9"), ("many", "“many” is not a number"), ("", "Enter an answer")):
        assert f'value="{typed}"' in browser.submit(answer=typed).text and said in browser.text
    browser.submit(answer="5")
    browser.open(first.url)
    assert re.findall(r'value="([^"]*)"[^>]* checked', browser.page.text) == ["u", "0.6"]
    browser.submit(answer="v")
    browser.submit()
    assert "How sure this is" in browser.text
    assert browser.site.store.records()[0].to_json()["answers"] == {"n": 5, "c": "v"}


def test_a_section_is_asked_together(serve):
    Path("b.kb").write_text(
        """section car "Your car" [together]. goal fee: number.
        ask size: integer in 1..9 "Size?" [section car]. ask towing "Towing?" [section car].
        ask load: number "Load?" [section car, when towing]. ask idle "Idle?" [section car].
        ask young "Young?".
        always fee += size. if towing then fee += load. if young then fee += 100."""
    )
    first = begin(browser := serve("b.kb"), "b")
    assert "Size?" in browser.text and "Towing?" in browser.text
    assert not any(each in browser.text for each in ("Load?", "Idle?", "Young?"))
    refused = browser.fill(Size="12", Towing="yes")
    assert refused.status_code == 422 and re.search('value="yes"[^>]* checked', refused.text)
    assert "Size? Expected: a whole number, 1..9." in browser.text
    browser.fill(Size="2", Towing="yes")
    assert "Load?" in browser.text and "Size?" not in browser.text
    browser.submit(answer="30")
    browser.follow("Back")
    browser.fill(Size="3", Towing="no", Load="30")
    browser.submit(answer="no")
    assert "Load?" not in browser.text
    browser.page = first  # as from a tab that was left open
    browser.fill(Size="4", Towing="(unknown)")
    browser.submit()
    assert browser.site.store.records()[0].to_json()["answers"] == {"young": False, "size": 4, "towing": None}


def test_a_consultation_resumes_after_a_restart_on_its_own_version(serve):
    Path("b.kb").write_text("goal fee: number. if a and b then fee = 1. otherwise fee = 0.")
    begin(browser := serve("b.kb"), "b")
    link = browser.submit(answer="yes").url
    Path("b.kb").write_text("goal fee: number. if c then fee = 2.")
    (later := serve("b.kb")).open(link)
    later.submit(answer="yes")
    later.submit()
    assert "Fee 1" in later.text
    assert later.open(re.sub(r"/b/.", "/b/~", link.path)).status_code == 404


def test_a_stop_gives_its_advice_at_once(serve):
    begin(browser := serve("triage"), "triage")
    browser.submit(answer="yes")
    assert "Call an ambulance now" in browser.text and browser.site.store.counts()


def test_a_forged_form_is_refused(serve):
    begin(browser := serve("loan"), "loan")
    question = browser.page
    assert browser.submit(answer="yes", proof="guessed").status_code == 403
    browser.cookies.clear()
    assert browser.post(question.url, data={"answer": "yes"}).status_code == 403


def test_text_stays_text(serve):
    hostile().save("odd.kb")
    pages = [
        (browser := serve("odd.kb")).open("/"),
        begin(browser, "odd"),
        browser.submit(answer=VALUE),
        browser.submit(),
    ]
    record = browser.site.store.records()[0].id
    pages += [
        browser.get(path, headers=STAFF)
        for path in ("/staff", f"/staff/decisions/{record}", "/staff/bases/odd")
    ]
    assert [page.status_code for page in pages] == [200] * 7
    assert not any(re.search("<img|<script|<!--", page.text) for page in pages)


def test_the_language_follows_the_catalogues(serve, cli):
    Path("b.kb").write_text('ask rain "Is it raining?". if rain then wet.')
    cli("translate", "b.kb", "--lang", "es")
    catalogue = Path("b.es.po")
    catalogue.write_text(
        catalogue.read_text().replace('raining?"\nmsgstr ""', 'raining?"\nmsgstr "¿Llueve?"')
    )
    (browser := serve("b.kb")).open("/b", headers={"Accept-Language": "fr, es-MX;q=0.8"})
    assert (
        '<html lang="es">' in browser.submit().text
        and "¿Llueve?" in browser.text
        and "Continuar" in browser.text
    )


def test_the_pages_own_words_are_in_every_shipped_language():
    sources = Path(kbshell.__file__).with_name("service").rglob("*.[hp][ty]*")
    texts = (path.read_text() for path in sources if path.suffix != ".pyc")
    words = {each for text in texts for each in re.findall(r'(?:\b_|gettext)\(\s*"([^"]+)"', text)}
    for path in OWN_WORDS.glob("*.po"):
        catalogue = read_catalogue(path)
        assert sorted(each for each in words if each not in catalogue) == []


def test_from_outcomes_to_a_revision(serve):
    Path("b.kb").write_text(
        "ask x: number. ask z: number. goal y: one of p, q. if x > 50 then y = p (0.8). always y = q (0.6)."
    )
    browser, draw = serve("b.kb"), random.Random(0)
    cases = [{"x": draw.randrange(100), "z": draw.randrange(100)} for _ in range(300)]
    for result in browser.post("/api/bases/b/batch", json={"cases": cases}).json()["results"]:
        browser.site.store.add_outcome(result["id"], {"y": "p" if result["answers"]["z"] > 70 else "q"})
    browser.open("/staff")
    assert browser.submit("/staff/signin", token="wrong").status_code == 401
    browser.submit("/staff/signin", token=TOKEN)
    assert "Older decisions" in browser.text
    assert browser.submit("/staff", text=result["id"]).text.count("/staff/decisions/") == 1
    browser.follow("UTC")
    browser.submit(**{"outcome.y": ""})
    assert "The same decisions" in browser.text and browser.site.record(result["id"]).outcome is None
    browser.open("/staff/bases/b")
    assert "of 299 outcomes" in browser.text
    before = Path("b.kb").read_text()
    browser.submit("/staff/bases/b/revision", goal="y")
    assert "would flip" in browser.text and Path("b.kb").read_text() == before
    assert kbshell.parse(browser.follow("Download").text).run({"x": 1, "z": 99}).decisions["y"] == "p"


def test_an_outcome_matches_whatever_the_order_of_its_values(serve):
    Path("b.kb").write_text("goal tags: any of p, q. if x then tags = p, tags = q.")
    browser = serve("b.kb")
    result = browser.post("/api/bases/b/decide", json={"answers": {"x": True}}).json()
    browser.site.store.add_outcome(result["id"], {"tags": ["q", "p"]})
    browser.open("/staff")
    browser.submit("/staff/signin", token=TOKEN)
    browser.open("/staff/bases/b")
    assert "1 of 1 outcome" in browser.text


def test_the_search_for_a_change_is_limited(serve, monkeypatch):
    Path("small.kb").write_text("goal ok. if income > 9 then ok. if income <= 9 then not ok.")
    client = serve("small.kb")
    client.open("/small")
    client.submit()
    client.submit(answer="5")
    client.submit()
    search = client.follow("What would change").url
    assert "It would be “yes”" in client.text
    monkeypatch.setattr("kbshell.service.limits.FLIP_SECONDS", 0)
    client.open(search)
    assert "could not try everything" in client.text
    while client.site.flips.acquire(blocking=False):
        pass
    assert client.open(search).status_code == 503


def test_a_goal_for_each_entity_is_shown_and_takes_outcomes(serve):
    Path("b.kb").write_text(
        """ask child: list. ask age(C): integer [when child(C)]. goal qualifies(C).
        if child(C) and age(C) < 16 then qualifies(C)."""
    )
    client, answers = serve("b.kb"), {"child": ["ann", "bo"], "age(ann)": 3, "age(bo)": 4}
    client.headers.update(STAFF)
    id_ = client.post("/api/bases/b/decide", json={"answers": answers}).json()["id"]
    assert client.post(f"/api/decisions/{id_}/outcome", json={"qualifies(cy)": False}).status_code == 422
    assert client.post(f"/api/decisions/{id_}/outcome", json={"qualifies(ann)": False}).status_code == 200
    client.open(f"/staff/decisions/{id_}")
    assert "(ann) yes" in client.text and "(_)" not in client.text
    client.submit(**{"outcome.qualifies(ann)": "no", "outcome.qualifies(bo)": "yes"})
    outcome = client.get(f"/api/decisions/{id_}").json()["outcome"]
    assert outcome == {"qualifies(ann)": False, "qualifies(bo)": True}
    client.open("/staff/bases/b")
    assert "yes 100%" in client.text and "matched 1 of 2 outcomes" in client.text
    assert "(_)" not in client.text and "Propose a revision" not in client.text


def test_the_author_sees_how_far_off_a_number_was(serve):
    Path("b.kb").write_text("goal price: number. always price = 10 * size.")
    client = serve("b.kb")
    cases = [{"size": size} for size in range(1, 10)]
    for each in client.post("/api/bases/b/batch", json={"cases": cases}).json()["results"][:2]:
        client.site.store.add_outcome(each["id"], {"price": 13})
    client.open("/staff/bases/b", headers=STAFF)
    assert "from 10 to 90, with a median of 50" in client.text and "off by 5" in client.text
