"""The engine on random bases: against the plain evaluator, and against itself."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product

import pytest

import kbshell
from kbshell.data.table import Table
from kbshell.model import CALCULI
from tests.engine.oracle import Oracle
from tests.engine.random_bases import (
    POLICY_INPUTS,
    VALUES,
    random_answers,
    random_base,
    random_policy,
    random_policy_answers,
)

# After a change to the engine, try some hundreds.
seeds = pytest.mark.parametrize("seed", range(int(os.environ.get("KBSHELL_SEEDS", "21"))))


def flat(beliefs):
    return {
        (name, value): belief
        for name, entry in beliefs.items()
        for value, belief in (entry.items() if isinstance(entry, dict) else [(None, entry)])
    }


def any_base(rng, seed):
    """Every other base has numbers, dates and conditional questions. The calculus goes round as well."""
    statements = random_policy(rng) if seed % 2 else random_base(rng, policies=True, notes=seed % 4)
    calculus = [*CALCULI, "prospector", "prospector"][seed % 7]
    draw = random_policy_answers if seed % 2 else random_answers
    return kbshell.parse("\n".join([f"calculus {calculus}.", *statements])), partial(draw, rng)


def propositions(kb):
    symbols = [symbol for symbol in kb.theory.vocabulary.values() if symbol.rules]
    return [(symbol.name, value) for symbol in symbols for value in symbol.outcomes]


def assert_same(one, other):
    assert flat(one.beliefs) == pytest.approx(flat(other.beliefs), abs=1e-9)
    assert one.decisions == other.decisions


@seeds
def test_agrees_with_the_plain_evaluator(seed):
    rng = random.Random(seed)
    kb, draw = any_base(rng, seed)
    for _ in range(15):
        answers, overridden = draw(), kb.theory.vocabulary["c1"]
        if rng.random() < 0.2:  # an answer for a concluded name overrides its rules
            answers["c1"] = (
                2 if overridden.kind.numeric else rng.choice(overridden.values or [True, False, 0.3])
            )
        case, oracle = kb.run(answers), Oracle(kb.theory, answers, kb.theory.calculus)
        for name, value in propositions(kb):
            assert case.belief(name, value) == pytest.approx(oracle.beliefs(name)[value], abs=1e-9)
            assert (name in case.contradictions) == oracle.verdict(name).contradicted
        assert case.decisions == pytest.approx({name: oracle.decision(name) for name in case.decisions})


@seeds
def test_neither_rule_order_nor_answer_order_matters(seed):
    rng = random.Random(seed)
    statements, calculus, answers = random_base(rng), CALCULI[seed % len(CALCULI)], random_answers(rng)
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
    assert all(retracted.range(*key) == fresh.range(*key) for key in propositions(kb))


@seeds
def test_a_batch_equals_its_rows_run_singly(seed):
    rng = random.Random(seed)
    kb, draw = any_base(rng, seed)
    rows = [draw(graded=False) for _ in range(12)]
    rows[0]["p"] = 0.75 if seed % 3 else True

    def cell(answer):
        return ";".join(answer) or "none" if isinstance(answer, list) else answer

    table = Table.of({name: [cell(row[name]) for row in rows * 20] for name in rows[0]})
    cases = [kb.run(row) for row in rows]
    [(_, batch)] = kb.network().evaluations(table)
    needed = batch.needed()
    for index, case in enumerate(cases, -len(rows)):
        assert [name for name, where in needed.items() if where[index]] == case.needed
        assert batch.decisions(index) == case.decisions
        assert flat(batch.all_beliefs(index)) == pytest.approx(flat(case.beliefs), abs=1e-14)
    for goal in kb.goals:
        values, _, decisions, _ = kb.network().score(table, goal)
        for case, decision in zip(cases, decisions) if values else ():
            assert (*values, None)[decision] == case.decisions[goal]


@seeds
def test_ranges_hold_every_outcome_and_settled_decisions_stand(seed):
    rng = random.Random(seed)
    kb, draw = any_base(rng, seed)
    for _ in range(4):
        answers = draw()
        known = {name: answers[name] for name in answers if name == "today" or rng.random() < 0.6}
        begun = kb.consult()
        begun.tell_all(known)
        ranges = {key: begun.range(*key) for key in propositions(kb)}
        settled = {name: decided for name, decided in begun.decisions.items() if begun.is_settled(name)}
        for _ in range(8):
            full = kb.run(without_unaskable(kb, known, draw()))
            for key, (low, high) in ranges.items():
                assert low - 1e-9 <= full.belief(*key) <= high + 1e-9
            assert settled == {name: full.decisions[name] for name in settled}


def without_unaskable(kb, known, rest):
    """The known answers and the rest, less those for questions whose `when` does not hold."""
    oracle = Oracle(kb.theory, rest | known, kb.theory.calculus)
    asks = {name: kb.theory.vocabulary[name].ask for name in rest.keys() & kb.theory.vocabulary}
    barred = [
        name for name, ask in asks.items() if ask and ask.when and oracle.test(ask.when, True).signal <= 0
    ]
    return rest | dict.fromkeys(barred) | known


@seeds
def test_a_consultation_never_asks_twice_and_decides_as_the_full_case_does(seed):
    rng = random.Random(seed)
    kb, draw = any_base(rng, seed)
    for sharpen in (False, False, False, True):
        answers, consultation = without_unaskable(kb, {}, draw()), kb.consult()
        consultation.tell_all({"today": answers["today"]} if seed % 2 else {})
        while question := consultation.next_question(sharpen):
            assert question in POLICY_INPUTS and question not in consultation.answers
            assert seed % 2 or "is a goal" in str(consultation.why(question))
            consultation.tell(question, answers[question])
        full = kb.run(answers)
        for goal in kb.goals:
            assert consultation.decisions[goal] == full.decisions[goal]
            assert not sharpen or consultation.beliefs.get(goal) == pytest.approx(full.beliefs.get(goal))
        assert str(consultation.how()) and str(consultation.trace())
        assert seed % 2 or str(consultation.why_not(kb.goals[0]))


@seeds
def test_only_needed_answers_change_a_decision(seed):
    rng = random.Random(seed)
    kb, draw = any_base(rng, seed)
    for _ in range(5):
        known = {name: answer for name, answer in draw().items() if name == "today" or rng.random() < 0.7}
        case = kb.run(known)
        assert all(known.get(name) is None for name in case.needed)
        fixed = {name: known.get(name) for name in (*case.needed, *case.defaulted)}
        for _ in range(4):
            other = kb.run(draw() | {name: each for name, each in known.items() if each is not None} | fixed)
            assert [other.decisions[goal] for goal in kb.goals] == [case.decisions[goal] for goal in kb.goals]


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


def test_threads_share_a_network_whatever_their_weights():
    kb, draw = any_base(random.Random(7), 7)
    network = kb.network()
    inputs = network.variants([draw() for _ in range(130)])

    def beliefs(power):
        state = network.evaluate(inputs, None if power == 1 else network.factors**power)
        return [state.beliefs(name).tolist() for name, _ in propositions(kb)], list(state.needed())

    powers = [1, 0.5, 1, 2] * 3
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(beliefs, powers))
    assert together == list(map(beliefs, powers)) and together[0] != together[1]
