"""Each mistake is placed, named and, where possible, mended."""

import random

import pytest

import kbshell
from kbshell import KbshellError, LanguageError
from tests.language.test_round_trip import EVERY_FORM


def mistakes(text):
    with pytest.raises(LanguageError) as raised:
        kbshell.parse(text)
    return raised.value.diagnostics


@pytest.mark.parametrize(
    ("text", "underlined", "said"),
    [
        ("ask a: one of low, high. if a = hgih then b.", "hgih", "Did you mean `high`?"),
        ("if work = State-gov then b.", "State-gov", "'State-gov'"),
        ("if age = 40-49 then b.", "40-49", "in quotes"),
        ("if a -1 > 0 then b.", "-1", "spaces around the minus"),
        ("if x > 5% then b.", "%", "0.05"),
        ("if language = C# then b.", "#", "in quotes"),
        ("if Colour is red then b.", "is", "`Colour = red`"),
        ("if a then h(0.8).", "h", "`h (0.8)`"),
        ("if a then h(ls 2, ln 1).", "(", "follows a space"),
        ("if a then loan = grant(0.9).", "grant", "`grant (0.9)`"),
        ("if a then b (80).", "80", "between 0 and 1"),
        ("if a then b (0,8).", ",", "decimal point"),
        ("if zip = 02134 then b.", "02134", "'02134'"),
        ("if class = 1st then b.", "1st", "'1st'"),
        ("if state = or then b.", "or", "is a keyword"),
        ("if Sepal Length > 3 then b.", "Length", "'Sepal Length'"),
        ('if a = "red" then b.', '"red"', "'red'"),
        ("if a = ‘red’ then b.", "‘", "word processor"),
        ("if a == 1 then b.", "==", "Write `=`"),
        ("if a thn b.", "thn", "Did you mean `then`?"),
        ("aks a.", "a", "Did you mean `ask`"),
        ("ask a: numbr.", "numbr", "Did you mean `number`?"),
        ("if a then b [priorty 1].", "priorty", "Did you mean `priority`?"),
        ("if a then 'b.", "'", "not closed"),
        ("if born > 2024-02-30 then b.", "2024-02-30", "not a date"),
        ("ask x: number. if x then b.", "x", "not yes/no"),
        ("ask p. if p = yes then b.", "p", "`p` or `not p`"),
        ("ask a: one of u, v. if a > 1 then b.", "a", "not a number"),
        ("ask a: one of 'radio/tv', car. if a = radio/tv then b.", "radio/tv", "division"),
        ("if purpose = radio/tv then b.", "radio/tv", "division"),
        ("goal g [refer 0.5..inf].", "0.5", "between 0 and 1"),
        ("prior p 1.", "1", "strictly between"),
        ("goal g: one of u, v, w. prior g = u 0.6. prior g = v 0.5.", "0.5", "add up to 1.1"),
        ("goal g: one of u, v [cutoff 0.2].", "cutoff", "which value"),
        ("r: a. r: b.", "r", "given twice"),
        ("if a then b. if not b then a.", "b", "cycle through `not`: a → b → a"),
        ("if a then b (0.8). if b then c. if c then a.", "a", "weighted rule: b → c → a → b"),
        ("let x = y + 1. let y = x.", "y", "cycle"),
        ("ask d: date. if d > 2024 then b.", "d", "`2024` is a number"),
        ("ask d: date. if d in 1/2/2024..1/3/2024 then b.", "d", "written 2024-01-31"),
        ("ask d: date. if d > '2024-01-31' then b.", "2024-01-31", "takes no quotes"),
        ("ask d: date. ask n: number. if n > d + 1 then b.", "d", "`n` is a number"),
        ("goal due: date. if a then due = 30.", "due", "`30` is a number"),
        ("if d in fuzzy(0, 2024-01-31, inf, inf) then b.", "fuzzy", "all dates"),
        ("if N = count(p(_)) and N > 2 then b.", "N", "`count(p(_))` in its place"),
        ("if a then b and c.", "and", "comma"),
        ("if a then b else c.", "else", "begin the next with `otherwise`"),
        ("if a then b; c.", ";", "ends with a full stop"),
        ("if a then b 0.8.", "0.8", "`(0.8)`"),
        ("if a, b then c.", ",", "`and`"),
        ("if 1 < x <= 5 then b.", "<=", "two tests"),
        ("if c in (u, v) then b.", ",", "braces"),
        ("ask a 'Is it?'.", "'Is it?'", "double quotes"),
        ("if a then x -= 1.", "-", "`+= -5`"),
        ("if age >= 18 years then adult.", "years", "`years(born, today) >= 18`"),
        ("if a then say 'Hello'.", "'Hello'", "double quotes"),
        ("if income > $500 then b.", "$", "`currency EUR.`"),
        ("if a then b [from 1/2/2024].", "1/2/2024", "year-month-day"),
        ("let band = if x > 1 then high else low.", "high", "For values, write rules"),
        ("if weekday(d) = monday then b.", "monday", "Monday is 1"),
        ("let n = count(a and b).", "count", "`at least 2 of"),
        ("ask fee(C): money [when child(D)].", "D", "Did you mean `C`?"),
        ('ask fee(C): money "For {D}?".', "D", "Did you mean `C`?"),
        ("ask a: on/off.", "/", "`one of a, b`"),
        ("ask a: list in 1..2.", "list", "has a range"),
        ("ask n: integer [default 1.5].", "default", "whole number"),
        ("ask n: number in 1..5 [default 0].", "default", "outside 1..5"),
        ("ask c: one of red, blue [default rde].", "rde", "Did you mean `red`?"),
        ("ask a [default no, required].", "required", "always has a value"),
        ("ask a [default no]. if b then a.", "a", "only an input"),
        ("section you. ask a [section yuo].", "yuo", "Did you mean `you`?"),
        ("ask n: number [when n > 1].", "n", "once it is answered"),
        ("ask c: one of red. ask a [when c = rde].", "rde", "Did you mean `red`?"),
        ('ask c: one of red. label c = rde "Red".', "rde", "Did you mean `red`?"),
        ('ask colour. label color "Colour".', "color", "Did you mean `colour`?"),
        ("currency euro.", "euro", "three capital letters"),
        ('ask name: text. if a then say "Hello, {nmae}.".', "{nmae}", "Did you mean `name`?"),
        ('if a then say "Hello, {a".', "say", "no partner"),
        ('ask fee(C): money. if a then say "{fee(C)}".', "{fee(C)}", "not a variable"),
        ('otherwise say "Nothing".', "otherwise", "needs a name"),
        ("if a then b [from 2025-01-01, until 2024-01-01].", "until", "never apply"),
        ("if a then b [from 2025].", "from", "`from 2025-04-06`"),
        ("if a then x += 1. otherwise x = 0.", "x", "`[priority 1]`"),
        ("if a then x += 1 [priority 2].", "priority", "no priority"),
        ("if a then x += 1 (0.8).", "x", "neither a weight"),
        ("let x = 1 + if a then 1 else 2.", "if", "in brackets"),
        ("let x = if a then 1.", ".", "needs an `else`"),
        ("ask d: date. let x = if a then d else 0.", "d", "`0` is a number"),
        ("ask c: one of red. let x = if c = rde then 1 else 0.", "rde", "Did you mean `red`?"),
        ("if x > 1 then p. let x = if p then 1 else 0.", "p", "cycle"),
        ("ask d: date. if d * 2 > 5 then b.", "d", "needs a number"),
        ("ask d: date. ask e: date. let x = d + e.", "e", "needs a number"),
        ("ask d: date. let x = 5 - d.", "5", "needs a date"),
        ("ask d: date. let x = max(d, 5).", "d", "`5` is a number"),
        ("ask d: date. if d in {2024} then b.", "2024", "is a date"),
        ("ask d: date. if d in fuzzy(1, 2, 3, 4) then b.", "d", "is a date"),
        ("ask n: number. if n rises from 2024-01-01 to 2025-01-01 then b.", "2024-01-01", "`n` is a number"),
        ("ask n: number. let x = years(n, today).", "n", "needs a date"),
        ("ask n: number. let x = n + 2 months.", "n", "needs a date"),
        ("let x = born + 2 weeks.", "weeks", "`days`"),
        ("table fee(C):\n| a | fee(C) |\n| 1 | 2 |.", "fee", "[when member(C)]"),
        ("if today > 2024 then b.", "today", "is a date"),
        ("ask born(C): date. if p(C) and born(C) > 2024 then b.", "born", "is a date"),
        ("ask fee(C): money. if p(C) and fees(C) > 1 then b.", "fees", "Did you mean `fee`?"),
        ("ask fee(C): money. if fee(C) then b.", "fee", "not yes/no"),
        ("ask kind(V): one of car. if p(V) and kind(V) = cra then b.", "cra", "Did you mean `car`?"),
        ("ask child: list. if child then b.", "child", "`child(X)`"),
        ("ask name: text. let x = name + 1.", "name", "is text"),
        ("let x = round(y, 1, 2).", "round", "one argument or two"),
        ("if a or x rises from 1 to 2 then b (0.8).", "rises", "joined to the rest by `and`"),
        ("if x falls from 1 to 2 then b (0.8).", "falls", "the other way"),
        ("goal g: one of u, v. increasing x toward g = w.", "w", "not a value"),
        ("prior b = 0.2.", ".", "`prior NAME 0.2.`"),
        ("if a and.", ".", "found the full stop"),
        ("rule 1: if a then b.", "1", "A label is one word"),
        ("// Notes.", "//", "`#`"),
        ("a :- b, !.", "!", "not supported"),
        ('include "nowhere.kb".', "nowhere.kb", "Cannot read"),
    ],
)
def test_a_mistake_is_underlined_and_explained(text, underlined, said):
    [mistake] = mistakes(text)
    column, width, line = mistake.location[2:5]
    assert line[column - 1 : column - 1 + width] == underlined
    assert said in f"{mistake.message} {mistake.hint}"


@pytest.mark.parametrize(
    "text",
    [
        "if x > 1 and »x then p.",
        "x: if x + x > 1 or # x\n not »x then p.",
        "ask c: one of u. if d = w and c = u and c = »w then p.",
        "ask c: one of u. if c = u then d = w, c = u, c = »w.",
        'ask n: number. ask a "when n?" [help "n", when n > 1 and »n].',
        "if a > 80 then b (»80).",
        "if a is unknown and a »is red then b.",
        "if a in 1..2 and b »in c then d.",
        "goal g: one of u, v. prior g = u 0.60. prior g = v »0.60.",
    ],
)
def test_of_several_like_words_the_one_at_fault_is_marked(text):
    [mistake] = mistakes(text.replace("»", ""))
    assert mistake.location.column == text.splitlines()[-1].index("»") + 1


def test_one_run_reports_every_mistake_in_order():
    text = "ask a: one of u.\nif a = w then b.\nif a then\nif c then d\nif e and then f.\ng.\nif i then"
    assert [each.location.line for each in mistakes(text)] == [2, 4, 4, 5, 7]


def test_a_mistake_shows_the_file_the_place_and_the_line(cli, tmp_path):
    (tmp_path / "rules.kb").write_text("ask account: one of low, high.\n\tif account = hihg then ok.\n")
    assert cli("run", "rules.kb") == (
        2,
        "",
        "error: rules.kb:2:15: `hihg` is not a value of `account`.\n"
        "  2 |     if account = hihg then ok.\n"
        "    |                  ^^^^\n"
        "  Did you mean `high`?\n",
    )


def test_a_case_base_is_not_taken_for_text(cli, examples):
    cli("cases", "import", examples / "loans.csv", "-o", "past.cases")
    assert "not a text file" in cli("run", "past.cases").err


def test_a_file_in_another_encoding_is_refused_with_its_line(tmp_path):
    (tmp_path / "old.kb").write_bytes("a.\nif příjem then b.".encode("cp1250"))
    with pytest.raises(KbshellError, match=r"old\.kb:2: this is not UTF-8"):
        kbshell.load(tmp_path / "old.kb")


@pytest.mark.parametrize(
    "text",
    [
        "if " + "(" * 5000 + "a" + ")" * 5000 + " then b.",
        "if " + "not " * 5000 + "a then b.",
        "let x = " + " + ".join(["y"] * 5000) + ".",
        "p(" + "f(" * 5000 + "a" + ")" * 5001 + ".",
    ],
    ids=["brackets", "negations", "sum", "term"],
)
def test_nesting_past_the_limit_is_refused(text):
    assert "nested more than" in mistakes(text)[0].message


def test_a_statement_past_the_limit_of_length_is_refused(monkeypatch):
    monkeypatch.setattr("kbshell.language.parser.MAX_TOKENS", 500)
    assert "more than 500 words" in mistakes(f"if {' and '.join('a' * 300)} then b.")[0].message


@pytest.mark.parametrize("opening", ['"\\', "/* "])
def test_a_flood_of_openings_is_one_mistake(opening):
    assert len(mistakes(opening * 200_000)) == 1


def test_mistakes_after_an_open_quotation_are_found_too():
    assert [each.location.line for each in mistakes("if a then 'b.\nc d.\nif e thn f.")] == [1, 2, 3]


def test_long_statements_within_the_limit_work():
    names = [f"q{index}" for index in range(3000)]
    kb = kbshell.parse(
        f"if {' and '.join(names)} then all. let total = {' + '.join(['x'] * 150)}. goal total."
    )
    assert kb.run(dict.fromkeys(names, True) | {"x": 2}).decisions == {"all": True, "total": 300}


@pytest.mark.parametrize("seed", range(8))
def test_mangled_text_gives_a_base_or_a_located_mistake(seed):
    rng = random.Random(seed)
    lines = [line for line in EVERY_FORM.splitlines() if "owns" not in line]
    words = [
        *EVERY_FORM.split(),
        *"()[]{}'\"\\.,:-|#%\0\x1b",
        "..",
        "1e999",
        "9" * 500,
        "inf",
        "[]",
        "_",
        "∞",
    ]
    for _ in range(300):
        pieces = " ".join(rng.sample(lines, 3)).split(" ")
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(len(pieces))
            pieces[at : at + rng.randint(0, 2)] = rng.choices(words, k=rng.randint(0, 2))
        try:
            kb = kbshell.parse(" ".join(pieces))
        except LanguageError as error:
            assert all(each.location and str(each) for each in error.diagnostics)
        else:
            assert kbshell.parse(str(kb)) == kb
            assert kb.theory.is_relational or kb.run().how() is not None
