import random
from pathlib import Path

import openpyxl
import pytest

import kbshell
from tests.engine.random_bases import random_answers, random_base, random_policy, random_policy_answers


def flat(beliefs):
    return {
        (name, value): belief
        for name, own in beliefs.items()
        for value, belief in (own.items() if isinstance(own, dict) else [(None, own)])
    }


def exported(kb):
    Path("r.xlsx").write_bytes(kbshell.export(kb, "xlsx", destination="r.xlsx"))
    return kbshell.import_base("r.xlsx")


@pytest.mark.parametrize("seed", range(6, 12))
def test_random_bases_read_back_with_the_same_beliefs(cli, seed):
    draw = random.Random(seed)
    kb = kbshell.parse("\n".join(random_base(draw, policies=True, notes=True)))
    again = exported(kb)
    for answers in (random_answers(draw) for _ in range(8)):
        assert flat(again.run(answers).beliefs) == pytest.approx(flat(kb.run(answers).beliefs))


@pytest.mark.parametrize("seed", [1, 2, 3, 34, 60])
def test_random_policies_read_back_with_the_same_decisions(cli, seed):
    draw = random.Random(seed)
    kb = kbshell.parse("\n".join(random_policy(draw)))
    again = exported(kb)
    for answers in (random_policy_answers(draw) for _ in range(5)):
        answers = {name: each for name, each in answers.items() if name in kb.theory.vocabulary}
        ours, theirs = kb.run(answers), again.run(answers)
        assert (
            flat(theirs.beliefs) == pytest.approx(flat(ours.beliefs)) and theirs.decisions == ours.decisions
        )


@pytest.mark.parametrize("name", ["loan", "bursary", "car"])
def test_bundled_bases_pass_their_tests_from_a_workbook(cli, name):
    assert exported(kbshell.load(name)).test().passed


def test_awkward_names_and_values_read_back_without_the_declarations(cli):
    kb = kbshell.parse(
        """ask weight: number. ask 'min x': number. ask 'max x': number.
        ask vote: one of y, n, '=1+1', 'a, b', '-'.
        goal note: one of yes, no, '<=50K', 3. prior note = yes 0.4.
        if weight > 1 and weight <= 5 and vote = y then note = no (0.8).
        if vote in {'=1+1', 'a, b'} and 'min x' = 2 and 'max x' = 3 then note = '<=50K' (ls 3, ln 0.5).
        if vote != '-' or weight > 9 then not note = yes (0.7) [source "=HYPERLINK(1)"]."""
    )
    exported(kb)
    alone = kbshell.parse('table note from "r.xlsx".')
    for vote in ("y", "=1+1", "-"):
        answers = {"weight": 5, "vote": vote, "min x": 2, "max x": 3}
        assert alone.run(answers).beliefs["note"] == pytest.approx(kb.run(answers).beliefs["note"])
    assert all(cell.data_type != "f" for row in openpyxl.load_workbook("r.xlsx").active for cell in row)


def test_an_expert_edits_learned_rules(cli, examples):
    cli("learn", examples / "loans.csv", "-o", "a.kb")
    assert cli("export", "a.kb", "-o", "a.xlsx").status == 0
    assert cli("import", "a.xlsx", "-o", "b.kb").status == 0
    assert cli("diff", "a.kb", "b.kb").out == "No difference.\n"
    book = openpyxl.load_workbook("a.xlsx")
    book.active.delete_rows(book.active.max_row)
    book.save("a.xlsx")
    assert "1 removed" in cli("diff", "a.kb", "b.kb").out
    assert "edited since" in cli("export", "a.kb", "-o", "a.xlsx").err


def test_it_says_which_labels_are_left_out(cli):
    assert "left out: `solvency`" in cli("export", "loan", "-o", "rules.xlsx").err
