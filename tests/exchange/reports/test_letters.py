"""The letter for one case, and the templates that authors write for it."""

import json

import pytest

import kbshell
from kbshell import KbshellError
from tests.exchange.reports.pages import YES, parsed, text

BASE = """
title "Rent support". currency EUR.
section you "About you".
ask who: text "Your name?" [section you].
ask rent: money "Monthly rent?".
ask savings: money "Savings?" [default 0].
ask student "Are you a student?".
goal support: money "Monthly support".
goal discount "Travel discount".
if savings < 5000 then support = rent / 4.
if student then discount.
if support > 0 then say "{who}, you get {support} a month.".
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "rent.kb").write_text(BASE)
    (tmp_path / "case.json").write_text(json.dumps({"who": YES, "rent": 4802}))
    return tmp_path


def test_a_letter_has_the_outcome_the_advice_the_reasons_and_the_answers(cli, files):
    for _ in range(2):  # it replaces an earlier letter
        assert cli("report", "rent.kb", "--answers", "case.json", "-o", "letter.html").status == 0
    page = parsed((files / "letter.html").read_text("utf-8"))
    words = text(page)
    assert "Monthly support: €1,200.50" in words
    assert f"{YES}, you get €1,200.50 a month." in words
    assert "Still needed Are you a student?" in words
    assert "is below €5,000" in words
    rows = [[*map(text, row)] for row in page.iter("tr")]
    assert rows == [["Your name?", YES], ["Monthly rent?", "€4,802.00"], ["Savings?", "€0.00 (assumed)"]]
    assert page.find(".//script") is None


def test_a_letter_follows_the_language_and_can_be_plain_text(cli, files):
    assert cli("report", "rent.kb", "--set", "rent=4802", "--lang", "de", "-o", "letter.txt").status == 0
    words = (files / "letter.txt").read_text("utf-8")
    assert "1.200,50" in words and "Ihre Antworten" in words and "<" not in words


def test_a_template_beside_the_base_replaces_the_usual_one(cli, files):
    (files / "rent.letter.html").write_text("<p>Dear {{ value.who }}: {{ value.support }}</p>")
    (files / "rent.letter.es.html").write_text("<p>Hola</p>")
    assert text(parsed(cli("report", "rent.kb", "--answers", "case.json").out)) == f"Dear {YES}: €1,200.50"
    assert text(parsed(cli("report", "rent.kb", "--answers", "case.json", "--lang", "es").out)) == "Hola"
    assert cli("report", "rent.kb", "--answers", "case.json", "-o", "rent.letter.html").status == 2


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("\n{{ advise }}", "t.html:2: there is no `advise`. Did you mean `advice`"),
        ("{{ value.whom }}", "whom"),
        ("{% if advice %}", "t.html:1: Unexpected end"),
        ("{{ title.__class__ }}", "unsafe"),
        ("{{ title.upper() }}", "can only show values"),
        ("{% include 'rent.kb' %}", "can only show values"),
        ("{{ 'a' * 10 ** 12 }}", "can only show values"),
        ("{{ value.who | safe }}", "the filters are"),
        ("{% for a in title %}" * 3 + "{% endfor %}" * 3, "loops nest 2 deep"),
        (
            "{% for a in advice %}{% for b in a %}" + "x" * 400_000 + "{% endfor %}" * 2,
            "more than 10,000,000",
        ),
    ],
    ids=lambda part: part[:24],
)
def test_a_template_can_only_show_the_case(files, template, message):
    (files / "t.html").write_text(template)
    with pytest.raises(KbshellError, match=message):
        kbshell.letter(kbshell.parse(BASE).run({"who": "Annabel", "rent": 400}), template=files / "t.html")
