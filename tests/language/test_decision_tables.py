import itertools
import random
from datetime import date
from pathlib import Path

import openpyxl
import pytest

import kbshell
from kbshell.language import format_condition
from kbshell.pages.wording import rule_text


def inline(opening, *rows):
    return f"{opening}:\n" + "\n".join(f"| {row} |" for row in rows) + ".\n"


def book(rows, merged=(), title="Rates", formats=()):
    workbook = openpyxl.Workbook()
    workbook.active.title = "Read me"
    workbook.active.append(["Kept by the pricing team"])
    sheet = workbook.create_sheet(title)
    for row in rows:
        sheet.append(row)
    for area in merged:
        sheet.merge_cells(area)
    for cell, style in formats:
        sheet[cell].number_format = style
    workbook.save("t.xlsx")


def rules(text):
    return [rule_text(each) for each in kbshell.parse(text).theory.rules]


@pytest.mark.parametrize(
    ("cell", "meaning"),
    [
        ("-", "true"),
        ("", "true"),
        ("5", "x = 5"),
        ("< 100", "x < 100"),
        ("≥ $1,200.50", "x >= 1200.5"),
        ("100..200", "x in 100..200"),
        ("-5..-1.5", "x in -5..-1.5"),
        ("[100..200)", "x >= 100 and x < 200"),
        ("]1..2]", "x > 1 and x <= 2"),
        ("[10,000..20,000)", "x >= 10000 and x < 20000"),
        ("18-25", "x in 18..25"),
        ("65+", "x >= 65"),
        ("up to 7%", "x <= 0.07"),
        ("> 1 and <= 3", "x > 1 and x <= 3"),
        ("1, 2, 3", "x = 1 or x = 2 or x = 3"),
        ("[1..2], [5..6]", "x in 1..2 or x in 5..6"),
        ("not(< 3)", "not x < 3"),
        ("< limit * 2", "x < limit * 2"),
        ("unknown", "x is unknown"),
        ("north", "x = north"),
        ("north, south", "x in {north, south}"),
        ("not(north)", "x != north"),
        ('"a, b", "c"', "x in {'a, b', c}"),
        ("New York", "x = 'New York'"),
        ("007", "x = '007'"),
        ("Yes", "x"),
        ("false", "not x"),
        (">= 2024-01-31", "x >= 2024-01-31"),
        ("31/12/2024", "x = 2024-12-31"),
        ("2024-01-01..2024-06-30", "x in 2024-01-01..2024-06-30"),
    ],
)
def test_condition_cells(cell, meaning):
    [rule] = kbshell.parse("ask limit: number.\n" + inline("table r", "x | r", f"{cell} | 1")).theory.rules
    assert format_condition(rule.premise) == meaning


@pytest.mark.parametrize(
    ("rows", "place", "cause"),
    [
        (["x | r", "< 5 | 1", "< ten | 2"], (5, 3), "`ten` is not a number"),
        (["x | r", "1,5 | 1"], (4, 3), "two ways"),
        (["x | r", "< 2,5 | 1"], (4, 3), "Write `2.5` for one number"),
        (["x | r", "0,5-1,5 | 1", "> 2 | 2"], (4, 3), "two ways"),
        (["x | r", ">= 18, < 65 | 1"], (4, 3), "write `>= 18 and < 65`"),
        (["x | r", "0-4 | 1", "2026-10-05 | 2", "11+ | 3"], (5, 3), "turns a range such as 5-10 into a date"),
        (["x | r", "< 1 | 1", "over 2 kg | 2"], (5, 3), "A unit may stand in the header"),
        (["pay | r", "< 18.000 | 1"], (4, 3), "Write 18 or 18000"),
        (["pay | r", "< $500 | 1"], (4, 3), "another currency"),
        (["pay | r", "< 10% | 1"], (4, 3), "a percentage"),
        (["ltv | r", "<= 60% | 1"], (4, 3), "60 or 0.6"),
        (["Pay (€000) | r", "< 20 | 1"], (3, 3), "face value"),
        (["Pay from (k€) | r", "20 | 1"], (3, 3), "face value"),
        (["x | r", "9..1 | 1"], (4, 3), "empty"),
        (["x | r", "1 | 1", "2 | 2", "3 | n/a"], (6, 7), "not a number"),
        (["c | r", "nort | 1"], (4, 3), "Did you mean `north`"),
        (["x | r", "1 | "], (4, 6), "no result"),
        (["x | rr", "1 | 2"], (2, 7), "no column `r`"),
        (["x | r", "1"], (4, 1), "1 cell"),
        (["x | r | weight", "1 | a | 7"], (4, 11), "between 0 and 1"),
        (["x | r", "< 01/02/2024 | 1"], (4, 3), "two ways"),
    ],
)
def test_a_cell_that_cannot_be_understood_is_an_error_with_its_place(rows, place, cause):
    with pytest.raises(kbshell.LanguageError) as error:
        names = "currency EUR. ask c: one of north, south. ask pay: money. ask ltv: number in 0..100.\n"
        kbshell.parse(names + inline("table r", *rows))
    [mistake] = error.value.diagnostics
    assert mistake.location[1:3] == place and cause in str(mistake)


def test_a_sheet_as_people_keep_it(cli):
    rows = [
        ["Rates for 2026"],
        [],
        ["No.", "Region", "Income (EUR)", None, "Valid from", "Rate", "Band", "Notes"],
        [None, None, "From", "To", None, None, None, None],
        [1, "North", 0, 9999, date(2026, 1, 1), 0.05, "low", "Tariff p. 4"],
        [2, None, 10000, None, None, 0.075, '"high, really"'],
        ["Other regions"],
        [3, "south, EAST", "-", None, None, "12%", "Low"],
        [],
        ["Source: the board"],
    ]
    book(rows, ["A1:H1", "C3:D3", "B5:B6", "A7:H7"], formats=[("F5", "0%")])
    text = 'ask region: one of north, south, east. ask income: number. table rate, band from "t.xlsx".'
    assert rules(text) == [
        "if region = north and income >= 0 and income <= 9999 and today >= 2026-01-01"
        " then rate = 0.05, band = low",
        "if region = north and income >= 10000 then rate = 0.075, band = 'high, really'",
        "if region in {south, east} then rate = 0.12, band = low",
    ]
    kb = kbshell.parse(text)
    assert kb.theory.rules[0].notes.source == "Tariff p. 4"
    assert "t.xlsx, sheet Rates, row 8" in str(kb.run({"region": "east"}).how("rate"))
    assert rules(str(kb)) == rules(text) and "from" not in str(kb).splitlines()[0]
    rows[5][2] = "1O000"
    book(rows, ["A1:H1", "C3:D3", "B5:B6", "A7:H7"])
    Path("a.kb").write_text(text)
    assert "t.xlsx, Rates!C6: `1O000` is not a number" in cli("run", "a.kb").err


@pytest.mark.parametrize(
    ("rows", "merged"),
    [
        ([["zone \\ kg", "< 2", ">= 2"], ["a", 5, 6], ["b", 7, 8]], []),
        ([["Postage"], [None, "kg"], ["zone", "< 2", ">= 2"], ["a", 5, 6], ["b", 7, 8]], ["B2:C2"]),
        ([["zone", "kg"], [None, "< 2", ">= 2"], ["a", 5, 6], ["b", 7, 8]], ["A1:A2", "B1:C1"]),
    ],
)
def test_a_crosstab(cli, rows, merged):
    book(rows, merged)
    assert rules('table fee from "t.xlsx" [sheet "Rates"].') == [
        f"if zone = {zone} and kg {test} then fee = {fee}"
        for (zone, test), fee in zip(itertools.product("ab", ("< 2", ">= 2")), range(5, 9))
    ]


@pytest.mark.parametrize(
    "content",
    [
        'weight,born,fee\n< 2.5,< 13/01/2020,"$1,200.50"\n2.5..9,>= 01/02/2020,3\n',
        "\ufeffweight;born;fee\r\n< 2,5;< 13.01.2020;1.200,50 €\r\n2,5..9;>= 1.2.2020;3\r\n",
    ],
)
def test_a_csv_file_in_either_convention(cli, content):
    Path("t.csv").write_text(content)
    assert rules('table fee from "t.csv".') == [
        "if weight < 2.5 and born < 2020-01-13 then fee = 1200.5",
        "if weight in 2.5..9 and born >= 2020-02-01 then fee = 3",
    ]


def test_weights_and_priors():
    table = inline(
        "table g",
        "a | b | g | weight",
        "yes | | yes | 80%",
        "| yes | no | ls 2, ln 0.5",
        "| | yes | prior 0.1",
    )
    written = "prior g 0.1. if a then g (0.8). if b then not g (ls 2, ln 0.5)."
    answers = {"a": True, "b": False}
    assert kbshell.parse(table).run(answers).beliefs == kbshell.parse(written).run(answers).beliefs


def test_fmt_aligns_a_table_and_saving_keeps_it(cli):
    messy = "table r [ first ]:\n|name|r|\n|---|---|\n  | Zoë | 1|\n|a\\|b|22|.  # why\n"
    tidy = "table r [first]:\n    | name | r   |\n    |------|-----|\n"
    tidy += "    | Zoë  | 1   |\n    | a\\|b | 22  |.  # why\n"
    assert kbshell.formatted(messy) == tidy == kbshell.formatted(tidy)
    kb = kbshell.parse(messy)
    kb.add("goal r.")
    assert str(kb).startswith(messy)
    Path("a.json").write_text(kbshell.export(kb, "json"))
    assert kbshell.import_base("a.json") == kb


def test_an_empty_result_of_the_first_row_is_not_filled_from_a_later_one():
    kb = kbshell.parse(
        inline("table r, s [first]", "x | r | s", "> 5 | 1 | -", "> 0 | 2 | 7", "otherwise | 3 | 8")
    )
    assert [[*kb.run({"x": x}).decisions.values()] for x in (9, 1, 0)] == [[1, None], [2, 7], [3, 8]]


def test_renaming_reaches_the_cells(cli):
    rows = [
        "region | Income from | income to | income / 2 | fee",
        "North, south | 0 | 9 | < 4 | income * 2",
        "not(north) | 10 | | | 1",
    ]
    kb = kbshell.parse("ask income: number. ask region: one of north, south.\n" + inline("table fee", *rows))
    before = rules(str(kb))
    kb.rename("income", "pay")
    kb.rename("fee", "cost")
    kb.rename("north", "up north", "region")
    respelt = (
        each.replace("income", "pay").replace("fee", "cost").replace("north", "'up north'") for each in before
    )
    assert rules(str(kb)) == [*respelt]
    Path("t.csv").write_text("region,income,fee\nnorth,< 5,1\n")
    Path("a.kb").write_text('ask income: number. table fee from "t.csv".')
    assert "t.csv" in cli("a.kb", stdin="rename income to pay\nrename fee to cost\nshow pay\nsave\n").out
    assert kbshell.load("a.kb").run({"region": "north", "pay": 1}).decision("cost") == 1
    assert "t.csv" in cli("a.kb", stdin="rename region = north to n\n").err


@pytest.mark.parametrize("command", ["tune", "revise"])
def test_revision_changes_the_rows_of_a_table(cli, command):
    Path("t.csv").write_text("x,g,weight\n> 5,yes,0.3\n<= 5,no,0.6\n")
    Path("a.kb").write_text('goal g. table g from "t.csv".')
    Path("d.csv").write_text(
        "x,g\n" + "".join(f"{x % 10},{'yes' if x % 10 > 5 else 'no'}\n" for x in range(200))
    )
    assert cli(command, "a.kb", "d.csv", "-o", "b.kb").status == 0
    assert kbshell.load("b.kb").run({"x": 9}).decision("g") is True
    assert "0.3" in Path("t.csv").read_text()


def test_a_cell_with_an_error_is_refused(cli):
    book([["x", "r"], ["#N/A", 1]])
    with pytest.raises(kbshell.LanguageError, match="Rates!A2: this cell holds the error #N/A"):
        kbshell.parse('table r from "t.xlsx".')


@pytest.mark.parametrize(
    ("rows", "merged", "first"),
    [
        ([["From", "To", "Rate %"], [0, 9, 1]], [], "if pay >= 0 and pay <= 9 then rate = 1"),
        ([["Min Age", "Max Age", "Rate"], [0, 17, 1]], [], "if Age >= 0 and Age <= 17 then rate = 1"),
        ([["from", "to", "rate"], ["Oslo", "Rome", 1]], [], "if from = Oslo and to = Rome then rate = 1"),
        ([["start", "rate"], [">= 1 Apr 2024", 1]], [], "if start >= 2024-04-01 then rate = 1"),
        ([["weight", "rate"], [0.5, 5], [1, 6]], [], "if weight = 0.5 then rate = 5"),
        ([["x", "rate", None, "Checked"], ["<> a", 1, None, "ok"]], [], "if x != a then rate = 1"),
        ([["size", "rate"], ["not S", 1]], [], "if size != s then rate = 1"),
        ([[None, "S", "M"], ["north", 1, 2]], [], "if region = north and size = s then rate = 1"),
        (
            [[None, None, "n"], [None, None, 1, 2], ["zone", "a", 5, 6], [None, "b", 7, 8]],
            ["C1:D1", "A3:A4"],
            "if zone = a and n = 1 then rate = 5",
        ),
    ],
)
def test_headers_as_people_write_them(cli, rows, merged, first):
    book(rows, merged)
    known = "ask pay: number. ask size: one of s, m. ask region: one of north, south."
    assert rules(f'{known} table rate from "t.xlsx" [sheet "Rates"].')[0] == first


CELLS = {
    "x": {
        "-": range(6),
        "< 2": [0, 1],
        "[2..4)": [2, 3],
        ">= 3": [3, 4, 5],
        "1, 4": [1, 4],
        "not(2)": [0, 1, 3, 4, 5],
    },
    "c": {"-": "uvw", "u": "u", "v, w": "vw", "not(v)": "uw"},
}


@pytest.mark.parametrize("policy", ["unique", "first", "collect", "sum", "min", "max", "count"])
@pytest.mark.parametrize("seed", range(4))
def test_policies_agree_with_reading_the_rows(policy, seed):
    draw = random.Random(seed)
    rows = [(draw.choice([*CELLS["x"]]), draw.choice([*CELLS["c"]]), draw.randint(1, 4)) for _ in range(5)]
    words = policy in ("unique", "first", "collect") and seed % 2
    rows = [(x, c, f"v{result}" if words else result) for x, c, result in rows]
    text = inline(f"table r [{policy}]", "x | c | r", *(" | ".join(map(str, row)) for row in rows))
    kb = kbshell.parse(f"ask x: number. ask c: one of u, v, w.\n{text}")
    for x, c in itertools.product(range(6), "uvw"):
        hits = [
            result for tested, chosen, result in rows if x in CELLS["x"][tested] and c in CELLS["c"][chosen]
        ]
        expected = {
            "unique": lambda hits: hits[0] if len(set(hits)) == 1 else None,
            "first": lambda hits: next(iter(hits), None),
            "collect": lambda hits: sorted(set(hits)),
            "sum": sum,
            "min": lambda hits: min(hits, default=None),
            "max": lambda hits: max(hits, default=None),
            "count": len,
        }[policy](hits)
        decided = kb.run({"x": x, "c": c}).decision("r")
        assert (sorted(decided) if policy == "collect" else decided) == expected


@pytest.mark.parametrize("results", [("1", "2"), ("high", "low"), ("yes", "no")])
def test_a_first_table_waits_while_an_earlier_row_could_match(results):
    kb = kbshell.parse(
        inline("table r [first]", "x | y | r", f"> 5 | - | {results[0]}", f"- | > 5 | {results[1]}")
    )
    assert kb.run({"y": 9}).decision("r") is None
    assert kb.run({"y": 9, "x": 1}).decision("r") in (2, "low", False)
    assert kb.run({"x": 9}).decision("r") in (1, "high", True)


def test_a_merged_heading_a_question_for_a_header_and_bands_in_words(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        ["Smoker?", "Age", "Fee*"],
        ["Young drivers"],
        ["Y", "over 17 up to 25", 9],
        ["All", "over 25", 5],
    ]
    book(rows, ["A2:C2"])
    assert rules('ask smoker. ask age: number. table fee from "t.xlsx".') == rules(
        "ask age: number. if smoker and age > 17 and age <= 25 then fee = 9. if age > 25 then fee = 5."
    )
    assert len(rules(inline("table grade", "exam | essay | grade", "A | A | A", "A | B | B"))) == 2


def test_a_bad_header_of_a_crosstab_and_a_ditto_mark_are_each_reported_once():
    text = inline(
        "ask kg: number. table fee", "zone \\ kg | < 2 | heavy", "home | 1 | 2", "away | 3 | 4", '" | 5 |'
    )
    with pytest.raises(kbshell.KbshellError) as caught:
        kbshell.parse(text)
    assert [each.message for each in caught.value.diagnostics] == [
        "`heavy` is not a number.",
        "A ditto mark is not read.",
    ]


def test_a_gap_does_not_mention_a_column_that_may_have_any_value():
    base = kbshell.parse(
        inline("table fee", "zone | size | fee", "uk | s | 1", "uk | l | 2", "eu | s | 3", "eu | l | 4")
    )
    gaps = [each.message.split(", as for")[0] for each in kbshell.check(base)]
    assert "No row matches zone not in {uk, eu}" in gaps


@pytest.mark.parametrize("policy", ["first", "unique", "sum", "max"])
def test_numbers_with_trailing_zeros_are_numbers(policy):
    kb = kbshell.parse(
        f"table fee [{policy}]:\n| kg | fee |\n| < 2.50 | 3.50 |\n| [2.50..10.00) | 17.50 |\n"
        "| >= 10.00 | 40.00 |."
    )
    assert [kb.run({"kg": kg}).decisions["fee"] for kg in (2.4, 2.5, 10)] == [3.5, 17.5, 40]
    assert not kb.check()


def test_a_choice_of_numbers_with_trailing_zeros_and_a_text_for_a_result():
    table = inline("table letter", "Hours (h) | letter", "0.50 | Sorry, no.", "1.00, 1.50 | Welcome")
    kb = kbshell.parse("ask hours: one of 0.50, 1.00, 1.50. goal letter: text.\n" + table)
    assert [kb.run({"hours": each}).decision("letter") for each in (0.5, 1.5)] == ["Sorry, no.", "Welcome"]


def test_check_does_not_advise_a_policy_that_would_hide_a_row():
    table = inline("table rate", "income from | rate", "0 | 0%", "12,570 | 20%")
    [overlap] = kbshell.parse("ask income: money in 0..inf.\n" + table).check()
    assert "put line 5 above it" in overlap.hint


def test_check_reports_a_column_that_has_become_a_question():
    rows = "Zone | Last year | Fee", "a | 3 | 3.50", "otherwise | | 4"
    [stray] = kbshell.parse("ask zone: one of a, b.\n" + inline("table fee", *rows)).check()
    assert stray.code == "undeclared-column" and '[ignore "Last year"]' in stray.hint
    assert not kbshell.parse(inline("table fee", *rows)).check()


def test_a_gap_does_not_mention_a_yes_no_column_that_may_have_either_value():
    table = inline("table fee", "age | student | fee", "< 6 | - | 0", "6..16 | no | 2", "6..16 | yes | 1")
    [gap] = kbshell.parse("ask age: integer in 0..99. ask student.\n" + table).check()
    assert gap.message.startswith("No row matches age >= 17, as for")


def test_a_code_with_a_trailing_zero_keeps_it():
    kb = kbshell.parse("ask v: one of '3.10', 3.1. table r:\n| v | r |\n| 3.10 | new |\n| 3.1 | old |.")
    assert [kb.run({"v": v}).decisions["r"] for v in ("3.10", 3.1)] == ["new", "old"]


def test_a_line_of_dashes_hides_no_row_and_values_are_spelt_as_in_data():
    kb = kbshell.parse(
        "table r [first]:\n| a | x | r |\n| | - | - |\n| north | 1 | 5 |\n| Ｎorth. | 2 | 6 |."
    )
    assert [kb.run({"a": "north", "x": x}).decisions["r"] for x in (1, 2)] == [5, 6]
