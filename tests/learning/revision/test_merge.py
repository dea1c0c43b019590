"""`merge`: shared evidence counts once, and conflicts come to light."""

import pytest

import kbshell
from kbshell.learning.revision.operations import merge_and_review
from tests.learning.revision.worlds import ADVISER, drawn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def merged(*texts, **choices):
    return merge_and_review(*map(kbshell.parse, texts), **choices)


def belief(result, **answers):
    return kbshell.parse(str(result.base)).run(answers).belief("h")


def test_a_base_merged_with_itself_is_itself():
    base = kbshell.load("loan")
    result = merge_and_review(base, base, "loan")
    assert str(result.base) == str(base)
    assert not result.conflicts


def test_shared_rules_count_once_and_separate_evidence_in_full():
    result = merged(
        "if a and b then h (0.8).\nif c then h (0.7).", "if b and a then not h (0.2).\nif d then h (0.9)."
    )
    assert belief(result, a=True, b=True) == pytest.approx(0.8)
    assert belief(result, c=True) == pytest.approx(0.7)
    assert belief(result, d=True) == pytest.approx(0.9)
    assert not result.conflicts


def test_rival_readings_of_the_same_evidence_are_averaged():
    assert belief(merged("if a then h (0.6).", "if a then h (0.96)."), a=True) == pytest.approx(0.86)
    assert belief(merged("if x > 5 then h (0.9).", "if x > 6 then h (0.9)."), x=7) == pytest.approx(0.9)
    assert belief(merged("if x > 5 then h (0.9).", "if x < 1 then h (0.1)."), x=7) == pytest.approx(0.9)
    factors = merged("if a then h (ls 9, ln 0.25).", "if a then h (0.9).")
    assert [belief(factors, a=True), belief(factors, a=False)] == pytest.approx([0.9, 1 / 3])


def test_learned_sums_are_averaged_and_a_written_rule_adds_in_full():
    one = "always y += 100.\nif x > 5 then y += 40 [support 9].\nif z > 1 then y += 6 [support 7]."
    other = "always y += 110.\nif x > 6 then y += 30 [support 8].\nif z > 1 then y += 8 [support 7]."
    result = merged(one, other, "if vip then y += 5.")
    base = kbshell.parse(str(result.base))
    assert base.run({"x": 9, "z": 2, "vip": True}).decisions == {"y": (146 + 148) / 2 + 5}
    assert base.run({"x": 6, "z": 0, "vip": False}).decisions == {"y": (140 + 110) / 2}
    assert not result.conflicts
    assert str(merged(one, one).base) == str(kbshell.parse(one))


def test_a_promise_that_another_base_goes_against_is_a_conflict():
    rising, falling = (f"{way} x toward h.\nif x > 3 then h (0.7)." for way in ("increasing", "decreasing"))
    result = merged(rising, falling)
    assert [each.outcome for each in result.conflicts] == ["the first is kept"]
    assert "decreasing" not in str(result.base)
    (conflict,) = merged("exclude sex.\nif a then h (0.7).", "if sex = m then h (0.7).").conflicts
    assert conflict.to_json()["one"] == "exclude sex."


def test_bases_learned_from_two_batches_are_not_overconfident():
    bases = [kbshell.learn(drawn(ADVISER, 500, seed), method="kex", folds=0) for seed in (1, 2)]
    later = drawn(ADVISER, 3000, seed=3)
    losses = [base.evaluate(later).log_loss for base in bases]
    assert kbshell.merge(*bases).evaluate(later).log_loss < sum(losses) / 2


def test_no_piece_of_any_score_is_kept():
    bases = [kbshell.learn(drawn(ADVISER, 600, seed)) for seed in (1, 2)]
    assert all("# Accuracy" in str(base) for base in bases)
    comments = [line for line in str(kbshell.merge(*bases)).splitlines() if line.startswith("#")]
    assert comments[0] == "# Learned by kex+."
    assert not [line for line in comments if any(word in line for word in ("Accuracy", "held-out", "score"))]


def test_comments_that_share_a_line_stay_whole():
    texts = [f"# From {who},\n# checked in May.\nif {sign} then h (0.7)." for who, sign in ("Aa", "Bb")]
    merged = str(kbshell.merge(*map(kbshell.parse, texts)))
    assert all(text in merged for text in texts)


def test_declarations_labels_and_tests_are_joined():
    result = merged(
        "ask c: one of u, v.\nask s.\nr: if c = u and s then h.\n"
        'test "t": given c = u, s expect h.\nprior k 0.1.',
        'ask c: one of w, u "Colour?".\ndefine s.\nr: if c = w then s.\nprior k 0.3.',
    )
    text = str(result.base)
    assert (
        'ask c: one of u, v, w "Colour?".' in text and "r_2: if c = w then s." in text and 'test "t"' in text
    )
    assert [conflict.to_json()["other"] for conflict in result.conflicts] == ["prior k 0.3."]
    with pytest.raises(kbshell.KbshellError, match="`c` is `number` in one base and `yes/no` in another"):
        merged("ask c: number.", "ask c.")


GOAL = "goal loan: one of grant, refuse.\n"
RIGHT, WRONG = (f"{GOAL}if history = bad then loan = {value} (0.8).\n" for value in ("refuse", "grant"))


def test_a_conflict_is_listed_and_settled_by_data():
    (conflict,) = merged(WRONG, RIGHT).conflicts
    assert conflict.outcome == "their weights are averaged"
    result = merged(WRONG, RIGHT, data=drawn(ADVISER, 500))
    assert result.conflicts[0].outcome.startswith("the data favour the second")
    assert result.base.run({"history": "bad"}).belief("loan", "refuse") > 0.7
    assert result.scores[2].log_loss <= result.scores[1].log_loss < result.scores[0].log_loss


def test_a_fixed_rule_stands_against_the_other_base_and_the_data():
    fixed = WRONG.replace("(0.8)", "(0.8) [fixed]")
    for data in (None, drawn(ADVISER, 500)):
        assert merged(RIGHT, fixed, data=data).base.run({"history": "bad"}).belief(
            "loan", "grant"
        ) == pytest.approx(0.8)


def test_logical_rules_that_can_clash_are_ranked_by_data():
    texts = f"{GOAL}if owner then loan = grant.", f"{GOAL}if history = bad then loan = refuse."
    assert "contradiction" in merged(*texts).conflicts[0].outcome
    base = merged(*texts, data=drawn(ADVISER, 500)).base
    assert base.run({"owner": True, "history": "bad"}).decisions == {"loan": "refuse"}
    assert base.run({"owner": True, "history": "late"}).decisions == {"loan": "grant"}
    assert not merged(f"{GOAL}if x > 5 then loan = grant.", f"{GOAL}if x < 5 then loan = refuse.").conflicts


def test_the_command(cli, tmp_path):
    (tmp_path / "ann.kb").write_text(RIGHT)
    (tmp_path / "bob.kb").write_text(WRONG)
    result = cli("merge", "ann.kb", "bob.kb", "-o", "both.kb")
    assert "Conflict" in result.out and "bob.kb:2" in result.out
    assert kbshell.load(tmp_path / "both.kb").size.rules == 1
    assert len(cli("merge", "ann.kb", "bob.kb", "--json").json["conflicts"]) == 1
