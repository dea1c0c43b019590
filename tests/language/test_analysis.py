"""The analysis of a text that is being typed: reparsing, partial theories and occurrences."""

import random
import re
from pathlib import Path

import pytest

import kbshell
from kbshell.language import parse_statements
from kbshell.language.analysis import Target, analyse
from kbshell.language.incremental import ParsedText
from kbshell.language.loading import real
from kbshell.language.occurrences import Role, Use
from kbshell.model.source import SourceFile
from tests.engine.random_bases import random_base
from tests.language.test_policy import POLICY
from tests.language.test_round_trip import EVERY_FORM

TYPED = [*"\n\n. '\"#%(),", "/*", "*/", "if ", " then ", "ask ", "\r\n", "é", ".5", "a", ""]


@pytest.mark.parametrize("seed", range(6))
def test_reparsing_after_edits_reads_what_a_fresh_parse_does(seed):
    rng = random.Random(seed)
    text = "".join(rng.sample((POLICY + EVERY_FORM).splitlines(keepends=True), 12))
    parsed = ParsedText(SourceFile(text, "t"))
    for _ in range(60):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(TYPED) + text[at + rng.choice([0, 0, 1, 9]) :]
        parsed = ParsedText(SourceFile(text, "t"), parsed)
        statements, diagnostics = parse_statements(SourceFile(text, "t"))
        assert (parsed.statements, parsed.diagnostics) == (statements, diagnostics)
        assert [each.locate() for each in parsed.statements] == [each.locate() for each in statements]
        spans = [
            (lead + each.start, lead + each.end) for lead, read in parsed.pieces for each in read.occurrences
        ]
        assert all(end <= start for (_, end), (start, _) in zip(spans, spans[1:], strict=False))  # noqa: RUF007


def test_an_edit_leaves_the_readings_of_distant_statements_alone():
    text = "".join(f"if a{each} then b.\n" for each in range(50))
    before = ParsedText(SourceFile(text, "t"))
    after = ParsedText(SourceFile(text.replace("a25", "a25 and c"), "t"), before)
    assert sum(old.reading is not new.reading for old, new in zip(before.pieces, after.pieces)) <= 4
    assert before.statements[40].id == after.statements[40].id != after.statements[41].id


def analysed(text, path=Path("main.kb")):
    return analyse(path, {real(path): ParsedText(SourceFile(text, str(path), path))})


def marked(text, target):
    for mention in reversed(list(analysed(text).mentions(target))):
        start, end = mention.span
        text = f"{text[:start]}«{text[start:end]}»{text[end:]}"
    return text


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("ask «x»: number. x: if c = x and «x» > 1 then y = «x» + 1. # x", Target(Role.NAME, "x")),
        ("ask «x»: number. ask y: number. if y = «x» and p(«x») then q. p(x).", Target(Role.NAME, "x")),
        ("if «x» and thn «x» then. if «'x'» then p.", Target(Role.NAME, "x")),
        (
            'ask «year»(V): integer. if p(V) and «year»(V) < year(today) then say "{«year»(V)}".',
            Target(Role.NAME, "year"),
        ),
        ("ask «count». if «count» and count(p(_)) > 1 then q.", Target(Role.NAME, "count")),
        (
            "ask a: one of «u», v [default «u»]. if a in {«u»} or a != «u» or b = u then u.",
            Target(Role.VALUE, "u", "a"),
        ),
        (
            'goal g: one of «1», 2 [cost «1» 1]. column g = "G": «1» = 1. prior g = «1» 0.1.',
            Target(Role.VALUE, 1, "g"),
        ),
        (
            "ask k(V): one of «car». if p(V) and k(V) = «car» and q(car) then r.",
            Target(Role.VALUE, "car", "k"),
        ),
        ("section «you». ask you [section «you»].", Target(Role.SECTION, "you")),
    ],
)
def test_occurrences_are_told_from_like_words(text, target):
    assert marked(re.sub("[«»]", "", text), target) == text


def test_an_occurrence_says_whether_it_declares_concludes_or_reads():
    analysis = analysed("goal b. if b then c. r: if a then x = b + 1, not b (0.6). b :- a.")
    uses = [each.occurrence.use for each in analysis.mentions(Target(Role.NAME, "b"))]
    assert uses == [Use.DECLARED, Use.READ, Use.READ, Use.CONCLUDED, Use.CONCLUDED]


def test_a_buffer_wins_over_its_file_and_mistakes_leave_the_rest(tmp_path):
    main, part = tmp_path / "main.kb", tmp_path / "part.kb"
    main.write_text('include "part.kb".\nif c = w then p.\nif thn.\n')
    part.write_text("ask c: one of w.")
    first = analyse(main)
    second = analyse(main, {real(part): ParsedText(SourceFile("ask c: one of u.", str(part), part))}, first)
    assert [[each.location.line for each in one.diagnostics] for one in (first, second)] == [[3], [2, 3]]
    assert len(second.theory.rules) == 1 and second.texts[real(main)] is first.texts[real(main)]


def whole_words(text, old, new):
    return re.sub(rf"(?<![\w'])(?<!\.){old}(?![\w'])", new, text)


@pytest.mark.parametrize("seed", range(5))
def test_renaming_in_a_random_base_is_replacing_the_word(seed):
    text = "\n".join(random_base(rng := random.Random(seed), policies=True)) + "\n"
    kb = kbshell.parse(text)
    for name in rng.sample(sorted(kb.theory.vocabulary.keys() - {"today"}), 4):
        kb.rename(name, f"{name}_new")
        text = whole_words(text, name, f"{name}_new")
        assert str(kb) == text


@pytest.mark.parametrize(
    "old", ["claimant", "fee", "child", "job", "income", "at_school", "rate", "savings", "born"]
)
def test_every_occurrence_in_the_policy_is_found(old):
    code = re.sub(r'"[^"]*"', lambda text: " ".join(re.findall(r"\{.*?\}", text[0])), POLICY)
    found = list(analysed(POLICY).mentions(Target(Role.NAME, old)))
    assert len(found) == len(re.findall(rf"\b{old}\b", code))


def test_a_new_name_gets_quotes_where_it_needs_them_and_values_merge():
    kb = kbshell.parse('ask c: one of u, v. p(a). if p(X) and c = u then q(X). if c = v then say "{c}".')
    kb.rename("c", "Colour")
    kb.rename("v", "u", of="Colour")
    assert " ".join(str(kb).split()) == (
        "ask Colour: one of u. p(a). if p(X) and 'Colour' = u then q(X). if Colour = u then say \"{Colour}\"."
    )
