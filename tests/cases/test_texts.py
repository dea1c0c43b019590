"""Cases that are described in words."""

import functools
import random
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.special import softmax

import kbshell
from kbshell.cases import embedding, meanings
from kbshell.cases.typicality import Typicality
from kbshell.progress import Monitor

MODEL = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture
def tickets(make, examples):
    return make(examples / "tickets.csv", learn=True)


@pytest.mark.filterwarnings("error")  # a new sentence is no unknown value
@pytest.mark.parametrize(
    ("problem", "fix"),
    [
        ("I would like to know whether there is something wrong with my VPN password", "reset VPN password"),
        ("the papper is stuk", "clean the rollers"),
        ("BATTERIES: swollen!", "replace the battery"),
        ("asdf qwerty zxcv", None),
        ("what is for lunch today", None),
        ("?!", None),
    ],
)
def test_what_matters_in_a_description_decides(tickets, problem, fix):
    proposal = tickets.solve({"problem": problem})
    assert (proposal.solution, proposal.nothing_similar, proposal.notes) == (fix, fix is None, [])
    assert (
        tickets.predict({"problem": [problem], "device": [None], "location": [None]})["prediction"][0] == fix
    )


@pytest.mark.parametrize(
    ("texts", "asked"),
    [
        (["Tiskárna netiskne žádné stránky", "Zapomněl jsem své heslo"], "nefunguje tiskarny"),
        (["打印机卡纸了无法打印", "我忘记了登录密码"], "打印机又卡纸"),
        (["प्रिंटर में कागज़ फंस गया है", "मैं अपना पासवर्ड भूल गया"], "कागज़ प्रिंटर"),
    ],
)
def test_any_script(make, texts, asked):
    assert make({"text": texts, "fix": ["printer", "password"]}).solve({"text": asked}).solution == "printer"


@pytest.mark.parametrize(
    "polite",
    [
        "Sehr geehrte Damen und Herren, {}. Mit freundlichen Grüßen",
        "Good morning team, sorry to bother you but {}. Many thanks in advance",
        "Buongiorno, vorrei sapere perché {}. Cordiali saluti",
        "Здравствуйте, подскажите пожалуйста: {}. Заранее спасибо",
    ],
)
def test_greetings_do_not_decide_even_among_three_cases(make, polite):
    base = make(
        {"text": [polite.format("wifi drops"), "Outlook hangs at start", "no toner left"], "fix": [*"abc"]}
    )
    assert base.solve({"text": polite.format("Outlook hangs")}).solution == "b"
    assert base.solve({"text": polite.format("")}).nothing_similar


def test_until_weights_can_be_learned_the_description_counts_most(make):
    texts = ["Paper jam in the second tray", "The screen flickers when opened"]
    base = make(
        {"text": texts, "site": ["north", "south"], "age": [1, 3], "fix": ["rollers", "cable"]}, learn=True
    )
    assert base.solve({"text": "papper jam in tray", "site": "south", "age": 3}).solution == "rollers"


def test_the_words_that_matched_are_shown_as_the_case_spells_them(tickets):
    nearest = tickets.solve({"problem": "please, my vpn pasword"}).neighbours[0]
    assert set(nearest.words["problem"]) == {"VPN", "password"}


def test_a_retained_text_counts_at_once_and_as_it_does_after_reopening(tickets):
    assert tickets.solve({"problem": "webcam upside down"}).nothing_similar
    tickets.retain({"problem": "The webcam picture is upside down", "fix": "update the driver"})
    with kbshell.CaseBase(tickets) as again:
        found = [each.solve({"problem": "webcam upside down"}) for each in (tickets, again)]
    assert found[0].solution == "update the driver"
    assert found[0].beliefs == pytest.approx(found[1].beliefs)


def test_text_mixes_with_filters_and_adaptation(make, examples):
    base = make(
        examples / "tickets.csv",
        "if query.device = phone and case.fix = 'replace the battery' then fix = swap.",
        learn=True,
    )
    assert base.solve({"problem": "battery runs flat", "device": "phone"}).solution == "swap"
    assert (
        base.solve({"problem": "screen flickers"}, where="device = desktop").solution
        == "replace monitor lead"
    )


def topics(count, seed, first=0):
    """Texts of two of their topic's eight words, among words that any text may have."""
    draw, spell = random.Random(seed), random.Random(0)
    words = ["".join(spell.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(900)]
    kinds = [first + draw.randrange(20) for _ in range(count)]
    texts = [" ".join(draw.sample(words[8 * kind :][:8], 2) + draw.sample(words[400:], 9)) for kind in kinds]
    return pl.DataFrame({"text": texts, "topic": [f"t{kind}" for kind in kinds]})


def test_the_level_refuses_the_share_that_was_asked_for(make):
    base = make(topics(400, 0), refusals=0.1)
    known, new = (base.predict(topics(200, 1, first))["prediction"].null_count() / 200 for first in (0, 20))
    assert 0.02 < known < 0.16 < 0.7 < new
    base.tune(refusals=0)
    assert not base.predict(topics(50, 1, 20))["prediction"].null_count()


def test_an_audit_is_not_flattered_by_words_that_only_seem_to_tell(make):
    noise = topics(300, 0).with_columns(topic=np.random.default_rng(0).choice(["p", "q"], 300))
    assert make(noise).audit().accuracy < 0.6


def test_the_dialogue_asks_only_what_separates_the_nearest_cases(tickets):
    assert tickets.next_question({}) == ("problem", "text", [])
    assert tickets.next_question({"problem": "my screen flickers"}).name == "device"
    assert tickets.next_question({"problem": "the connection drops"}).name == "location"
    assert tickets.next_question({"problem": "My VPN password has expired"}) is None
    assert tickets.next_question({"problem": "zzzz qqqq"}) is None


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("My VPN password has expired\nok\n", ("reset VPN password", "confirmed")),
        ("my screen flickers\ndone\nreplace the monitor\n", ("replace the monitor", "corrected")),
        ("webcam upside down\nupdate the driver\n", ("update the driver", "corrected")),
        ("My VPN password has expired\nno\n", None),
        ("my screen flickers\n", None),
    ],
)
def test_the_dialogue_confirms_corrects_or_declines(cli, tickets, typed, kept):
    assert cli("cases", "consult", tickets.file.path, stdin=typed).status == 0
    assert [(each.solution, each.origin) for each in tickets.cases()[30:]] == [kept] * bool(kept)


def test_the_dialogue_reports_a_faulty_filter_before_it_asks(cli, tickets):
    done = cli("cases", "consult", tickets.file.path, "--where", "devise = phone", stdin="screen flickers\n")
    assert done.status != 0
    assert "Describe it" not in done.out + done.err


def test_a_base_of_format_2_opens_without_its_model(tmp_path):
    with kbshell.CaseBase(shutil.copy(Path(__file__).with_name("format-2.cases"), tmp_path)) as base:
        assert (len(base), base.file.settings["text_model"][0]) == (30, MODEL)
        assert base.solve({"problem": base[9].values["problem"]}).solution == "reset VPN password"


@pytest.mark.engines
def test_a_model_compares_by_meaning(make, examples, monkeypatch, tmp_path):
    base, asked = (
        make(examples / "tickets.csv"),
        {"problem": "notebook dies quickly when unplugged, no power left"},
    )
    assert base.solve(asked).solution != "replace the battery"
    base.tune(text_model=MODEL, monitor=Monitor())
    assert base.solve(asked).solution == "replace the battery"
    assert base.solve({"problem": "asdf qwerty zxcv"}).nothing_similar

    embedded, encoder = [], embedding._encoder
    monkeypatch.setattr(
        embedding, "_encoder", lambda *files: lambda texts: embedded.extend(texts) or encoder(*files)(texts)
    )
    with kbshell.CaseBase(base) as again:
        kept = again.retain(again.solve(asked))
        again.solve(asked)
        assert embedded == [asked["problem"]]
        again.forget(kept.id)
    assert b"unplugged" not in base.file.path.read_bytes()

    name, revision, _ = base.file.settings["text_model"]
    folder = shutil.copytree(embedding._snapshot(name, revision), tmp_path / "model")
    base.tune(text_model=folder, monitor=Monitor())
    assert len(embedded) == 1  # the weights are the same, so the vectors stay
    (folder / "onnx" / "model.onnx").write_bytes(b"another")
    with kbshell.CaseBase(base) as again, pytest.raises(kbshell.KbshellError, match="has changed"):
        again.solve({"problem": "anything new"})
    base.tune(text_model="none")
    assert sqlite3.connect(base).execute("PRAGMA user_version").fetchone() == (1,)


class Hashing:
    """Stands in for a model: a text's vector is the sum of a random one for each of its words."""

    def __call__(self, texts):
        rows = np.array([sum(map(self.word, text.split())) for text in texts])
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    @staticmethod
    @functools.cache
    def word(word):
        return np.random.default_rng([*word.encode()]).normal(size=48)


@pytest.fixture
def model(tmp_path, monkeypatch):
    (folder := tmp_path / "hashing").mkdir()
    for name in ("model.onnx", "tokenizer.json"):
        (folder / name).touch()
    monkeypatch.setattr(embedding, "_require_extra", lambda: None)
    monkeypatch.setattr(embedding, "_encoder", lambda *files: Hashing())
    return folder


def test_the_projections_gradient_is_the_slope_of_its_loss():
    draw = np.random.default_rng(0)
    vectors, solutions = draw.normal(size=(12, 5)) + 2, draw.integers(3, size=12)
    start, change = np.eye(5) + 0.1 * draw.normal(size=(5, 5)), 1e-6 * draw.normal(size=(5, 5))

    def loss(projection):
        apart = squareform(pdist(vectors @ projection, "cosine")) + np.diag([np.inf] * 12)
        votes = softmax(-meanings.SHARPNESS * apart, axis=1)
        return -np.log((votes * (solutions[:, None] == solutions)).sum(axis=1) + 0.05).sum()

    expected = (loss(start + change) - loss(start - change)) / 2 / meanings.SHARPNESS
    assert (meanings._gradient(vectors, solutions, start) * change).sum() == pytest.approx(expected, rel=1e-4)


def test_the_projection_is_stored_and_serves_retained_cases_too(make, model):
    base = make(topics(300, 0), text_model=model, refusals=0)
    projection = base.reasoner.texts["text"].meanings.projection
    assert 0 < np.abs(projection - np.eye(48)).max() < 0.1
    *new, asked = topics(4, 1, first=20).to_dicts()
    for case in new:
        base.retain(case)
        base.solve({"text": case["text"]})
    with kbshell.CaseBase(base) as again:
        found = [each.solve({"text": asked["text"]}, k=303).neighbours for each in (base, again)]
    similarities = [{each.case.id: each.similarity for each in neighbours} for neighbours in found]
    assert similarities[0] == pytest.approx(similarities[1], abs=1e-5)


def test_solutions_that_occur_once_leave_the_model_as_it_is(make, model):
    cases = topics(150, 0).with_columns(topic=pl.format("fix{}", pl.int_range(150)))
    assert make(cases, text_model=model).reasoner.texts["text"].meanings.projection is None


def test_a_text_that_strays_where_its_solution_never_does_is_less_typical():
    draw = np.random.default_rng(0)
    solutions = draw.integers(4, size=400)
    vectors = np.eye(6)[solutions] + draw.normal(size=(400, 6)) * [0.05, 0.05, 0.05, 0.05, 0.05, 0.8]
    judge = Typicality(vectors, solutions)
    usual, stray = (judge.of(np.eye(6)[0] + np.eye(6)[axis], vectors, solutions) for axis in (5, 4))
    assert usual > stray + 0.5
    strange = np.array([[0.0, 0, 0, 0, 1, 0]])  # a retained case, with a solution that is new
    assert judge.of(strange[0] + 0.01, strange, np.array([9])) > usual


def test_with_a_model_the_level_refuses_the_share_that_was_asked_for(make, model):
    base = make(topics(300, 0), text_model=model, refusals=0.1)
    known, new = (base.predict(topics(100, 1, first))["prediction"].null_count() / 100 for first in (0, 20))
    assert 0.01 < known < min(0.2, new)
