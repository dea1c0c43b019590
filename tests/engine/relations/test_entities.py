"""Lists of entities, and the names that have a value for each."""

import pandas as pd
import pytest

import kbshell
from tests.engine.relations.random_entities import TODAY, RandomBase

SEEDS = range(12)


def decided(case, names):
    return {name: case.decision(name) for name in names}


@pytest.mark.parametrize("seed", SEEDS)
def test_random_bases_mean_what_their_python_versions_do(seed):
    random = RandomBase(seed)
    base = kbshell.parse(random.text)
    for _ in range(3):
        house = random.household()
        case = base.run(house)
        assert decided(case, random.goals) == random.expected(house), random.text
        assert case.advice == random.advice(house)
        assert not case.needed


@pytest.mark.parametrize("seed", SEEDS)
def test_no_missing_answer_could_overturn_what_is_decided(seed):
    random = RandomBase(seed)
    base = kbshell.parse(random.text)
    for share in (0.1, 0.4):
        house = random.household()
        given = {name: each for name, each in house.items() if "pay" in name or random.random() > share}
        case = base.run(given | {"today": TODAY})
        for name, decision in decided(case, random.goals).items():
            outcomes = {random.expected(random.household(given))[name] for _ in range(12)}
            assert decision is None or outcomes == {decision}, (name, given, random.text)
            assert len(outcomes) == 1 or case.needed, (name, given, random.text)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_interview_ends_with_the_results_of_all_answers(seed):
    random = RandomBase(seed)
    house, case = random.household(), kbshell.parse(random.text).consult()
    expected = random.expected(house)
    case.tell("today", TODAY)
    while question := case.next_question():
        assert question not in case.answers
        for name in (name for name, each in expected.items() if type(each) in (int, float)):
            low, high = case.range(name)
            assert not (low > expected[name] or high < expected[name]), (name, case.answers, random.text)
        assert case.why().lines[1:]
        case.tell(question, house[question])
    assert decided(case, random.goals) == expected, (case.answers, random.text)
    assert case.advice == random.advice(house)
    assert case.how().lines
    assert case.trace().lines


@pytest.mark.parametrize("seed", SEEDS[:4])
def test_a_table_gives_what_its_rows_do(seed):
    random = RandomBase(seed)
    base, houses = kbshell.parse(random.text), [random.household() for _ in range(6)]
    cells = [
        {name: "; ".join(each) or "none" if type(each) is list else each for name, each in house.items()}
        for house in houses
    ]
    for name in random.goals:
        found = [
            None if pd.isna(each) else each
            for each in base.predict(pd.DataFrame(cells), goal=name).prediction
        ]
        assert found == [random.expected(house)[name] for house in houses]
