"""Decision tables that conclude for each entity."""

import random
from pathlib import Path

import openpyxl
import pytest

import kbshell
from tests.language.test_decision_tables import inline

CLUB = """
ask home: one of town, county.
ask member: list.
ask age(P): integer in 0..120 [when member(P)].
ask sport(P): one of swim, dive, polo [when member(P)].
ask student(P) [when member(P)].
"""
TOTAL = "goal total: money. let total = sum(fee(P), member(P)).\n"
# Each cell, with what it means for a person.
AGES = {"-": range(121), "< 18": range(18), "6..64": range(6, 65), "65+": range(65, 121)}
SPORTS = {"-": "swim dive polo", "Swim": "swim", "dive, polo": "dive polo", "not(dive)": "swim polo"}
STUDENTS = {"-": (True, False), "yes": (True,), "no": (False,)}
HOMES = {"-": "town county", "town": "town"}
COLUMNS = AGES, SPORTS, STUDENTS, HOMES


def household(home="town", **people):
    answers = {"home": home, "member": [*people]}
    for name, person in people.items():
        answers |= {f"{key}({name})": each for key, each in zip(("age", "sport", "student"), person)}
    return answers


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("first", lambda fees: fees[0] if fees else None),
        ("any", lambda fees: fees[0] if len({*fees}) == 1 else None),
        ("sum", sum),
        ("max", lambda fees: max(fees, default=None)),
        ("count", len),
    ],
)
def test_each_entity_gets_what_reading_the_rows_gives(policy, expected, seed):
    chance = random.Random(seed)
    rows = [([chance.choice([*each]) for each in COLUMNS], chance.randint(1, 9) / 2) for _ in range(4)]
    lines = [f"{' | '.join(cells)} | {fee:.2f}" for cells, fee in rows]
    header = "Age | sport(M) | Student? | Home | Fee (EUR)"
    kb = kbshell.parse(CLUB + TOTAL + inline(f"table fee(M) [{policy}]", header, *lines))
    people = {
        name: (chance.choice([3, 17, 18, 65]), chance.choice(["swim", "dive", "polo"]), chance.random() < 0.5)
        for name in "abcdef"
    }
    for home in ("town", "county"):
        decisions = kb.run(household(home, **people)).decisions
        for name, person in people.items():
            fees = [
                fee
                for cells, fee in rows
                if all(each in column[cell] for each, column, cell in zip((*person, home), COLUMNS, cells))
            ]
            assert decisions[f"fee({name})"] == expected(fees)


def test_words_truths_formulas_and_otherwise():
    kb = kbshell.parse(
        CLUB
        + "goal band(P). goal insured(P). goal fee(P): money. if age(P) < 18 then minor(P).\n"
        + inline(
            "table band(M), insured(M), fee(M)",
            "Minor | Sport | Band | Insured | Fee",
            "yes | - | junior | no | age(M) * 0.50",
            "no | polo | team | yes | 30",
            "otherwise | | adult | yes | 20",
        )
    )
    found = kb.run(household(a=(9, "polo", False), b=(30, "polo", False), c=(30, "dive", False))).decisions
    assert [[found[f"{name}({who})"] for name in ("band", "insured", "fee")] for who in "abc"] == [
        ["junior", False, 4.5],
        ["team", True, 30],
        ["adult", True, 20],
    ]


def test_a_crosstab_in_a_workbook_is_consulted_checked_and_exported(cli):
    workbook = openpyxl.Workbook()
    for row in ["Age \\ Sport", "Swim", "Dive, Polo"], ["under 18", 3.5, 4], ["over 18", 7, 9.9]:
        workbook.active.append(row)
    workbook.save("fees.xlsx")
    Path("club.kb").write_text(CLUB + TOTAL + 'table fee(M) from "fees.xlsx".\n')
    kb = kbshell.load("club.kb")
    case, answers = kb.consult(), household(ann=(40, "polo"), ben=(7, "swim"))
    while question := case.next_question():
        case.tell(question.name, answers[question.name])
    assert case.decisions["total"] == 13.4 and "fees.xlsx" in str(case.how("total"))
    gaps = [each.message for each in kb.check() if each.code == "no-value"]
    assert len(gaps) == 1 and gaps[0].startswith("No row matches age(P) = 18")
    cli("export", "club.kb", "-o", "club.json")
    assert kbshell.import_base("club.json").run(answers).decisions["total"] == 13.4


def test_when_says_which_entities_get_a_result_and_which_cases_the_rows_must_cover():
    rows = "age | student | free", "< 6 | - | yes", "6..16 | no | no", "6..16 | yes | yes"
    base = CLUB + "goal n. let n = count(free(_)). if age(P) < 18 then minor(P).\n"
    kb = kbshell.parse(base + inline("table free(M) [when minor(M)]", *rows))
    assert (
        kb.run(household(a=(3, "swim", False), b=(9, "swim", True), c=(30, "swim", True))).decisions["n"] == 2
    )
    gaps = [each.message for each in kb.check() if each.code != "unused-question"]
    assert len(gaps) == 1 and gaps[0].startswith("No row matches age(P) = 17")


def test_a_table_about_two_entities():
    kb = kbshell.parse(
        CLUB
        + "ask job(P): list [when member(P)]. ask hours(P, J): number [when job(P, J)].\n"
        + "goal total. let total = sum(pay(P, J), job(P, J)).\n"
        + inline(
            "table pay(P, J) [first]", "age(P) | hours | pay", "< 18 | - | 1", "- | > 9 | 10", "- | - | 100"
        )
    )
    jobs = {"job(a)": ["x"], "job(b)": ["x", "y"], "hours(a, x)": 20, "hours(b, x)": 20, "hours(b, y)": 5}
    assert kb.run(household(a=(16,), b=(40,)) | jobs).decisions["total"] == 111


def test_renaming_formatting_and_comparing():
    rows = "age(M) | Sport | Student | fee", "< 18 | swim | - | age(M) / 2", "- | swim, dive | yes | 3"
    old = kbshell.parse(CLUB + TOTAL + inline("table fee(M) [first, when member(M)]", *rows))
    assert "table fee(M) [first, when member(M)]:" in kbshell.formatted(str(old))
    swapped = kbshell.parse(CLUB + TOTAL + inline("table fee(M) [first]", rows[0], rows[2], rows[1]))
    assert len(kbshell.diff(old, swapped).changes) == 1
    for name, new in ("age", "years_old"), ("student", "studies"), ("fee", "price"), ("member", "swimmer"):
        old.rename(name, new)
    old.rename("swim", "crawl", of="sport")
    answers = {"swimmer": ["a"], "years_old(a)": 9, "sport(a)": "crawl", "studies(a)": True}
    assert kbshell.parse(str(old)).run(answers).decisions["price(a)"] == 4.5


@pytest.mark.parametrize(
    ("opening", "header", "said"),
    [
        ("table fee", "Age | fee", "write `table fee(M)`"),
        ("table fee(P, J) [when member(P) and member(J)]", "Age | fee", "Head it like `age(P)`"),
        ("ask car: list. table fee(M)", "Age | fee", "such as `[when member(M)]`"),
        ("table fee [when home = town]", "x | fee", "has no variable"),
        ("table fee(ann)", "Age | fee", "takes only variables"),
        ("table fee(M), band", "band | fee", "not about the same entities"),
    ],
)
def test_a_slip_gets_one_message(opening, header, said):
    with pytest.raises(kbshell.LanguageError) as error:
        kbshell.parse(CLUB + inline(opening, header, "1 | 2", "3 | 4"))
    assert len(error.value.diagnostics) == 1 and said in str(error.value)
