import random
from pathlib import Path

import pytest

import kbshell
from kbshell import KbshellError
from kbshell.workbench.editing.document import ChangedOnDisk

TEXT = """\
# Weather.
ask sky :  one of clear,grey  "Sky?".
goal wet.

dull:if sky=grey   then rain (0.8).  % as a rule
if   rain then wet (ls 9, ln 0.5).

# The second paragraph.
if hose   then wet (0.9), cold (0.6).
prior rain 0.2.
test "grey": given sky = grey, hose expect wet.
"""


@pytest.fixture(params=["\n", "\r\n"], ids=["lf", "crlf"])
def file(request, tmp_path):
    path = tmp_path / "weather.kb"
    path.write_bytes(TEXT.replace("\n", request.param).encode())
    return path


def lines(path):
    return path.read_bytes().splitlines(keepends=True)


def test_saving_without_edits_changes_no_byte(file):
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().rstrip())
    before = file.read_bytes()
    kbshell.load(file).save()
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("edit", "line", "text"),
    [
        (lambda kb: kb.reweight("dull", 0.7), 5, "dull: if sky = grey then rain (0.7).  % as a rule"),
        (lambda kb: kb.reweight(6, (4, 0.1)), 6, "if rain then wet (ls 4, ln 0.1)."),
        (lambda kb: kb.reweight(9, None, "cold"), 9, "if hose then wet (0.9), cold."),
        (lambda kb: kb.reweight(10, 0.3), 10, "prior rain 0.3."),
        (
            lambda kb: kb.disable("if rain then wet (ls 9, ln 0.5)"),
            6,
            "if rain then wet (ls 9, ln 0.5) [disabled].",
        ),
        (
            lambda kb: kb.replace(5, "if sky!=clear then rain (0.6)."),
            5,
            "if sky!=clear then rain (0.6).  % as a rule",
        ),
        (lambda kb: kb.rename("cold", "Very cold"), 9, "if hose   then wet (0.9), 'Very cold' (0.6)."),
        (lambda kb: kb.rename("clear", "blue", of="sky"), 2, 'ask sky :  one of blue,grey  "Sky?".'),
    ],
)
def test_an_edit_touches_its_own_line_alone(file, edit, line, text):
    expected = lines(file)
    expected[line - 1] = text.encode() + expected[0].removeprefix(b"# Weather.")
    kb = kbshell.load(file)
    edit(kb)
    kb.save()
    assert lines(file) == expected


def test_deleting_keeps_paragraphs_and_the_numbers_of_other_lines(file):
    expected = [line for number, line in enumerate(lines(file), 1) if number not in (5, 9)]
    kb = kbshell.load(file)
    kb.delete(5)
    kb.delete(9)
    kb.save()
    assert lines(file) == expected


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda kb: kb.add("if sky = green then wet."), "not a value"),
        (lambda kb: kb.add("if wet then rain (0.7)."), "cycle"),
        (lambda kb: kb.replace(5, "if then."), "weather.kb:5"),
        (lambda kb: kb.reweight(5, 1.5), "between 0 and 1"),
        (lambda kb: kb.reweight(9, 0.5), "which conclusion"),
        (lambda kb: kb.reweight(10, 1), "strictly between"),
        (lambda kb: kb.delete(4), "no statement at line 4"),
        (lambda kb: kb.delete("dul"), "Did you mean `dull`"),
        (lambda kb: kb.disable(2), "Only a rule"),
        (lambda kb: kb.rename("rian", "x"), "Did you mean `rain`"),
        (lambda kb: kb.rename("hose", "sky"), "not yes/no"),
    ],
)
def test_a_bad_edit_changes_nothing(edit, cause, tmp_path):
    (tmp_path / "weather.kb").write_text(TEXT)
    kb = kbshell.load(tmp_path / "weather.kb")
    with pytest.raises(KbshellError, match=cause):
        edit(kb)
    assert str(kb) == TEXT and not kb.modified


def test_a_statement_keeps_its_id_through_edits():
    kb = kbshell.parse(TEXT)
    ids = [each.id for each in kb.theory.statements]
    kb.reweight("dull", 0.7)
    kb.disable(6)
    kb.rename("hose", "pipe")
    assert [each.id for each in kb.theory.statements] == ids and len(set(ids)) == len(ids)


def random_edit(kb, draw, step):
    rule, chance = draw.choice(kb.theory.rules), draw.random()
    if chance < 0.25 or len(kb.theory.rules) < 3:
        kb.add(f"if a{step} then wet (0.6). if b{step} then wet (0.4). # two")
    elif chance < 0.5:
        kb.reweight(rule, 0.25, rule.conclusions[0].target.name)
    elif chance < 0.75:
        kb.replace(rule, f"if c{step} then wet (0.7).\nif d{step} then wet (0.2).")
    else:
        kb.delete(rule)


def test_random_edits_save_what_they_mean_and_undo_exactly(file):
    draw, kb = random.Random(0), kbshell.load(file)
    texts = [str(kb)]
    for step in range(40):
        random_edit(kb, draw, step)
        assert kbshell.parse(str(kb)) == kb
        texts.append(str(kb))
    for text in reversed(texts[:-1]):
        kb.undo()
        assert str(kb) == text
    assert not kb.modified
    for text in texts[1:]:
        kb.redo()
        assert str(kb) == text


def test_a_running_consultation_follows_edits_and_renames():
    kb = kbshell.parse(TEXT)
    case = kb.consult()
    case.tell("sky", "grey")
    before = case.belief("rain")
    kb.rename("sky", "heaven")
    kb.rename("grey", "gray", of="heaven")
    assert case.answers == {"heaven": "gray"} and case.belief("rain") == before == pytest.approx(0.5)
    kb.disable("dull")
    kb.add("if heaven = gray then rain (0.2).")
    assert case.belief("rain") == pytest.approx(1 / 17)
    for _ in range(4):
        kb.undo()
    assert case.answers == {"sky": "grey"} and case.belief("rain") == before


def test_renaming_reaches_every_kind_of_statement():
    text = """ask x: number. column x = "X". let y = max(x, 1) * 2. similarity x [weight 2]. never x < 0.
    if x in 1..y and x is known then z = x + 1. r(x). if count(r(_)) > x then w.
    test "t": given x = 1 expect x > 0."""
    kb = kbshell.parse(text)
    kb.rename("x", "v")
    kb.rename("r", "s")
    renamed = text.replace("ask x", "ask v").replace(" x ", " v ").replace("(x,", "(v,").replace("r(", "s(")
    assert kb == kbshell.parse(renamed)


@pytest.fixture
def split(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "main.kb").write_text('include "parts/more.kb".\nif b   then c.\n')
    (tmp_path / "parts/more.kb").write_text("# More.\nif a   then b (0.9).\nif z   then b (0.2).\n")
    return tmp_path


def test_a_file_is_the_same_under_another_spelling(file, monkeypatch):
    monkeypatch.chdir(file.parent)
    lost, kb = kbshell.load(file), kbshell.load(file.name)
    lost.add("if fog then wet.")
    kb.document.restore(lost.document.draft())
    assert kb.document.saved == kbshell.load(file).theory
    kb.save(file)
    kb.undo()
    assert kb.modified


def test_formatting_keeps_the_dates_of_a_fuzzy_interval():
    text = "if sent in fuzzy(2024-01-01, 2024-02-01, inf, inf) then late.\n"
    assert kbshell.formatted(text) == text


def test_an_included_file_is_saved_in_its_own_place(split):
    kb = kbshell.load(split / "main.kb")
    kb.reweight("more.kb:2", 0.8)
    kb.add("if c then d.")
    assert [path.name for path in kb.save()] == ["more.kb", "main.kb"]
    assert (split / "main.kb").read_text() == 'include "parts/more.kb".\nif b   then c.\nif c then d.\n'
    assert (split / "parts/more.kb").read_text() == "# More.\nif a then b (0.8).\nif z   then b (0.2).\n"


def test_saving_under_a_new_name_leaves_the_old_files_alone(split):
    before = {path: path.read_text() for path in split.rglob("*.kb")}
    kb = kbshell.load(split / "main.kb")
    kb.delete("more.kb:3")
    kb.save(split / "copy.kb")
    assert {path: path.read_text() for path in before} == before
    assert kbshell.load(split / "copy.kb").size.rules == 2


def test_an_include_comes_and_goes_with_its_statements(split):
    kb = kbshell.load(split / "main.kb")
    kb.delete(1)
    assert kb.size.rules == 1
    kb.add('include "parts/more.kb".')
    assert kb.size.rules == 3
    assert [path.name for path in kb.save()] == ["main.kb"]


def test_a_table_is_still_found_from_another_folder(split):
    (split / "likes.csv").write_text("who,what\nann,tea\n")
    (split / "facts.kb").write_text('relation likes from "likes.csv".\n')
    kbshell.load(split / "facts.kb").save(split / "parts/facts.kb")
    assert len(kbshell.load(split / "parts/facts.kb").query("likes(ann, X)")) == 1


@pytest.mark.parametrize("changed", ["main.kb", "parts/more.kb"])
def test_a_file_that_changed_on_disk_is_not_overwritten_unasked(split, changed):
    kb = kbshell.load(split / "main.kb")
    kb.rename("b", "bee")
    (split / changed).write_text("# Theirs.\n")
    before = {path: path.read_text() for path in split.rglob("*.kb")}
    with pytest.raises(ChangedOnDisk, match=Path(changed).name):
        kb.save()
    assert {path: path.read_text() for path in before} == before
    kb.save(force=True)
    assert kbshell.load(split / "main.kb") == kb


def test_a_prolog_file_is_never_rewritten(tmp_path):
    (tmp_path / "old.pl").write_text("p :- q.\n")
    (tmp_path / "new.kb").write_text('include "old.pl".\n')
    with pytest.raises(KbshellError, match="Prolog"):
        kbshell.load(tmp_path / "old.pl").save()
    kb = kbshell.load(tmp_path / "new.kb")
    with pytest.raises(KbshellError, match="Prolog"):
        kb.rename("q", "r")
    kb.save()
    assert (tmp_path / "new.kb").read_text() == 'include "old.pl".\n'


def test_a_rename_follows_into_tables_or_is_refused(tmp_path):
    (tmp_path / "fees.csv").write_text("Region,Amount from,Amount to,fee\nnorth,0,9,1\nsouth,0,9,2\n")
    (tmp_path / "main.kb").write_text(
        'ask region: one of north, south. ask amount: number.\ntable fee from "fees.csv".\n'
        "table tax:\n| region | tax |\n| north | amount * 2 |\n| south | 0 |.\n"
    )
    kb = kbshell.load(tmp_path / "main.kb")
    kb.rename("region", "area")
    kb.rename("fee", "charge")
    kb.rename("amount", "total")
    assert kb.run({"area": "north", "total": 5}).decisions == {"charge": 1, "tax": 10}
    assert "| area " in str(kb) and set(kb.theory.vocabulary) == {"area", "total", "charge", "tax"}
    with pytest.raises(KbshellError, match=r"fees\.csv"):
        kb.rename("north", "top", of="area")
