"""The engine on random bases: against the plain evaluator, and against itself."""

import random
from itertools import product

import pytest

import kbshell
from kbshell.data.table import Table
from kbshell.model import CALCULI
from tests.engine.oracle import CONTRADICTION, Oracle
from tests.engine.random_bases import INPUTS, VALUES, random_answers, random_base

seeds = pytest.mark.parametrize("seed", range(40))


def flat(beliefs):
    return {
        (name, value): belief
        for name, entry in beliefs.items()
        for value, belief in (entry.items() if isinstance(entry, dict) else [(None, entry)])
    }


def assert_same(one, other):
    assert flat(one.beliefs) == pytest.approx(flat(other.beliefs), abs=1e-9)
    assert one.decisions == other.decisions


@seeds
def test_agrees_with_the_plain_evaluator(seed):
    rng = random.Random(seed)
    kb = kbshell.parse("\n".join(random_base(rng, notes=seed % 2)))
    for _ in range(15):
        answers = random_answers(rng)
        if rng.random() < 0.2:  # an answer for a concluded name overrides its rules
            answers["c1"] = rng.choice(kb.theory.vocabulary["c1"].values or [True, False, 0.3])
        case, oracle = kb.run(answers), Oracle(kb.theory, answers)
        expected = {(name, value): b for name in case.beliefs for value, b in oracle.beliefs(name).items()}
        assert flat(case.beliefs) == pytest.approx(expected, abs=1e-9)
        assert case.decisions == {name: oracle.decision(name) for name in case.beliefs}
        assert set(case.contradictions) == {
            name for name in case.beliefs if oracle.state(name) == CONTRADICTION
        }


@seeds
def test_neither_rule_order_nor_answer_order_matters(seed):
    rng = random.Random(seed)
    statements, calculus, answers = random_base(rng), CALCULI[seed % 4], random_answers(rng)
    shuffled = kbshell.parse("\n".join(rng.sample(statements, len(statements)))).consult(calculus)
    for name in rng.sample(list(answers), len(answers)):
        shuffled.tell(name, answers[name])
        assert shuffled.beliefs  # evaluating on the way must leave no trace
    assert_same(shuffled, kbshell.parse("\n".join(statements)).run(answers, calculus))


@seeds
def test_retracting_an_answer_equals_never_giving_it(seed):
    rng = random.Random(seed)
    kb, answers = kbshell.parse("\n".join(random_base(rng))), random_answers(rng)
    gone = rng.sample(list(answers), 3)
    retracted, fresh = kb.consult(), kb.consult()
    retracted.tell_all(answers | {"c0": (kb.theory.vocabulary["c0"].values or [True])[0]})
    retracted.next_question()
    for name in [*gone, "c0"]:
        retracted.retract(name)
    fresh.tell_all({name: answer for name, answer in answers.items() if name not in gone})
    assert_same(retracted, fresh)
    assert retracted.next_question() == fresh.next_question()
    assert (retracted.state(ranged=True).beliefs == fresh.state(ranged=True).beliefs).all()


@seeds
def test_a_batch_equals_its_rows_run_singly(seed):
    rng = random.Random(seed)
    kb, calculus = kbshell.parse("\n".join(random_base(rng, policies=True))), CALCULI[seed % 4]
    rows = [random_answers(rng, graded=False) for _ in range(12)]
    rows[0]["p"] = 0.75 if seed % 2 else True

    def cell(answer):
        return ";".join(answer) or "none" if isinstance(answer, list) else answer

    table = Table.of({name: [cell(row[name]) for row in rows * 20] for name in INPUTS})
    for goal in kb.goals:
        values, beliefs, decisions, _ = kb.network(calculus).score(table, goal)
        for index, row in enumerate(rows):
            case = kb.run(row, calculus)
            belief = case.beliefs[goal]
            expected = list(belief.values()) if isinstance(belief, dict) else [1 - belief, belief]
            assert beliefs[index - len(rows)].tolist() == pytest.approx(expected, abs=1e-12)
            assert (*values, None)[decisions[index]] == case.decisions[goal]


# The odd seeds out reach a clash only by degrees. From 1,000 on, rules have thresholds and contexts.
@pytest.mark.parametrize("seed", [*range(40), 56, 67, 103, 147, 218, *range(1000, 1020)])
def test_ranges_hold_every_outcome_and_settled_decisions_stand(seed):
    rng = random.Random(seed)
    kb, calculus = (
        kbshell.parse("\n".join(random_base(rng, policies=True, notes=seed >= 1000))),
        rng.choice([*CALCULI, *["prospector"] * 4]),
    )
    for _ in range(4):
        known = dict(rng.sample(list(random_answers(rng).items()), rng.randint(2, 7)))
        partial = kb.consult(calculus)
        partial.tell_all(known)
        ranges = {key: partial.range(*key) for key in flat(partial.beliefs)}
        settled = {name: decided for name, decided in partial.decisions.items() if partial.is_settled(name)}
        for _ in range(12):
            full = kb.run(random_answers(rng) | known, calculus)
            for key, belief in flat(full.beliefs).items():
                assert ranges[key].low - 1e-9 <= belief <= ranges[key].high + 1e-9
            assert settled == {name: full.decisions[name] for name in settled}


@seeds
def test_a_consultation_never_asks_twice_and_decides_as_the_full_case_does(seed):
    rng = random.Random(seed)
    kb = kbshell.parse("\n".join(random_base(rng, policies=True, notes=seed % 2)))
    for sharpen in (False, False, False, True):
        answers, consultation = random_answers(rng), kb.consult()
        while question := consultation.next_question(sharpen):
            assert question in INPUTS and question not in consultation.answers
            assert "is a goal" in str(consultation.why(question))
            consultation.tell(question, answers[question])
        full = kb.run(answers)
        for goal in kb.goals:
            assert consultation.decisions[goal] == full.decisions[goal]
            assert not sharpen or consultation.beliefs[goal] == pytest.approx(full.beliefs[goal], abs=1e-9)
        assert (
            str(consultation.how()) and str(consultation.why_not(kb.goals[0])) and str(consultation.trace())
        )


def test_ranges_are_exact_where_each_input_is_used_once():
    kb = kbshell.parse("""
        ask a: one of u, v, w.  goal g: one of u, v, w.  prior m 0.2.
        if p and a = u then m (ls 6, ln 0.5).   if q then m (ls 2, ln 3).
        if m then g = u (ls 4, ln 0.2).   if r then g = v (0.8).   if t then g = w (0.3).
    """)
    choices = {name: [True, False, None] for name in "pqrt"} | {"a": [*VALUES[:2], None]}
    cases = [flat(kb.run(dict(zip(choices, row))).beliefs) for row in product(*choices.values())]
    for key in cases[0]:
        reached = [case[key] for case in cases]
        assert kb.consult().range(*key) == pytest.approx((min(reached), max(reached)))


@pytest.mark.parametrize("seed", range(20))
def test_recursive_rules_reach_the_least_fixpoint(seed):
    rng = random.Random(seed)
    names = [f"n{index}" for index in range(10)]
    clauses = [(head, rng.sample([*names, "p", "q", "r"], rng.randint(1, 2))) for head in names * 2]
    kb = kbshell.parse(
        "\n".join(f"{head} :- {', '.join(body)}." for head, body in clauses) + " ask p. ask q. ask r."
    )
    for _ in range(4):
        answers = {name: rng.random() < 0.6 for name in "pqr"}
        true = {name for name in answers if answers[name]}
        for _ in names:
            true |= {head for head, body in clauses if true.issuperset(body)}
        assert kb.run(answers).decisions == {name: name in true for name in names}
        consultation = kb.consult()
        while question := consultation.next_question():
            consultation.tell(question, answers[question])
        assert all(consultation.decisions[goal] == (goal in true) for goal in kb.goals)
