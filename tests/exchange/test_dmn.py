"""DMN models, against plain Python versions of their hit policies and their FEEL."""

import random
from datetime import date
from xml.sax.saxutils import escape, quoteattr

import polars as pl
import pytest

import kbshell
from kbshell import KbshellError
from kbshell.exchange.importing import import_and_list

TYPES = {"x": "number", "y": "number", "p": "boolean", "d": "date", "Full Name": "string", "size": "tSize"}
SIZE = (
    '<itemDefinition name="tSize"><typeRef>string</typeRef><allowedValues>{}</allowedValues></itemDefinition>'
)


def text(tag, feel):
    return f"<{tag}><text>{escape(feel)}</text></{tag}>"


def decision(name, logic):
    logic = logic if logic.startswith("<") else text("literalExpression", logic)
    return f"<decision id={quoteattr(name)} name={quoteattr(name)}>{logic}</decision>\n"


def table(policy, inputs, rules, outputs="<output/>"):
    hit, _, aggregation = policy.partition("+")
    columns = "".join(f"<input>{text('inputExpression', each)}</input>" for each in inputs)
    rows = "".join(
        "<rule>"
        + "".join(
            text("inputEntry" if at < len(inputs) else "outputEntry", cell) for at, cell in enumerate(rule)
        )
        + "</rule>\n"
        for rule in rules
    )
    opening = f'<decisionTable hitPolicy="{hit}" aggregation="{aggregation}">'
    return f"{opening}{columns}{outputs}\n{rows}</decisionTable>"


@pytest.fixture
def imported(tmp_path):
    def load(*parts, types=TYPES):
        inputs = (
            f'<inputData name="{name}"><variable typeRef="{each}"/></inputData>'
            for name, each in types.items()
        )
        body = "".join([SIZE.format('<text>"S", "M", "XL"</text>'), *inputs, "\n", *parts])
        path = tmp_path / "model.dmn"
        path.write_text(
            f'<definitions xmlns="https://www.omg.org/spec/DMN/20230324/MODEL/">{body}</definitions>', "utf-8"
        )
        return import_and_list(path)

    return load


TESTS = {
    "x": {
        "-": lambda x: True,
        "< 3": lambda x: x < 3,
        "[2..5)": lambda x: 2 <= x < 5,
        "]1..4]": lambda x: 1 < x <= 4,
        "1, 6": lambda x: x in (1, 6),
        "not(2, > 5)": lambda x: x != 2 and x <= 5,
        "? * 2 > 7": lambda x: x > 3.5,
    },
    "size": {
        "-": bool,
        '"S"': "S".__eq__,
        '"S", "M"': "XL".__ne__,
        'not("M")': "M".__ne__,
        '"XXL"': "".__eq__,
    },
    "p": {"-": lambda p: True, "true": bool, "false": lambda p: not p},
}
ORDER = [30, 10, 20, 40]
POLICIES = {
    "UNIQUE": lambda hits: hits[0] if len(hits) == 1 else ...,
    "ANY": lambda hits: hits[0] if len(set(hits)) == 1 else ...,
    "FIRST": lambda hits: hits[0],
    "PRIORITY": lambda hits: min(hits, key=ORDER.index),
    **dict.fromkeys(("COLLECT", "RULE ORDER", "OUTPUT ORDER"), set),
    "COLLECT+SUM": sum,
    "COLLECT+MIN": min,
    "COLLECT+MAX": max,
    "COLLECT+COUNT": len,
}


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("default", [None, 40])
def test_every_hit_policy(imported, policy, default):
    rng = random.Random(f"{policy}{default}")
    rules = [[*(rng.choice([*TESTS[name]]) for name in TESTS), rng.choice(ORDER[:3])] for _ in range(5)]
    output = text("outputValues", "30, 10, 20, 40") + text("defaultOutputEntry", str(default or ""))
    kb = imported(
        decision(
            "r", table(policy, TESTS, [[*map(str, each)] for each in rules], f"<output>{output}</output>")
        )
    ).base
    for _ in range(40):
        case = {"x": rng.randint(0, 7), "size": rng.choice(["S", "M", "XL"]), "p": rng.random() < 0.5}
        hits = [
            rule[-1]
            for rule in rules
            if all(TESTS[name][cell](case[name]) for name, cell in zip(TESTS, rule))
        ]
        expected, found = POLICIES[policy](hits) if hits else default, kb.run(case).decision("r")
        if POLICIES[policy] is set:
            assert set(found) == (expected if hits else {default} - {None})
        elif expected is not ...:  # otherwise the table breaks its own policy
            assert found == (0 if policy == "COLLECT+COUNT" and expected is None else expected), (
                case,
                str(kb),
            )


ANSWERS = {"x": 2.5, "y": -7, "p": True, "d": date(2008, 2, 29), "Full Name": "Ann Lee", "size": "XL"}
CONSTANTS = '{x: 2.5, y: -7, p: true, d: date("2008-02-29"), Full Name: "Ann Lee", size: "XL", r: %s}.r'
FEEL = {
    "-x ** 2 + y / 2": 2.75,
    "modulo(y, 3) + abs(y) + floor(x) + ceiling(n: x)": 14,
    "decimal(x, 0) + decimal(x + 1, 0) + round half down(x, 0) + round up(y / 4, 1)": 6.2,
    "if x in (1, [2..3[) and not(p = false) then min([x, y, 0]) else null": -7,
    "x / (y + 7)": None,
    "mean(x, y, 9) between 1 and 2": True,
    "y > 0 or null": None,
    'x + "a"': None,
    "odd(y) and size != null": True,
    "{a: x * 2, b: {c: a + 1}}.b.c + (function(n) n * n)(y) /* 49 */": 55,
    '["u", "v", "w"][x + 0.5]': "w",
    'd + duration("P1Y1M") - @"P2D"': date(2009, 3, 27),
    "(date(2008, 3, 10) - d).days + d.weekday + d.year": 2023,
    'years and months duration(d, date("2026-02-28")).years': 17,
    'years and months duration(d, date("2026-03-01")).years': 18,
    "date(d.year + 1, d.month, d.day)": None,
    "day of week(d)": "Friday",
    'lower case(size) + "-" + string(string length(size))': "xl-2",
    'size > "M" and matches(size, "^X+L$")': True,
    '"Dear " + Full Name + " {" + string(x * 2) + "}, " + string(d)': "Dear Ann Lee {5}, 2008-02-29",
    'if Full Name in ("Bob", "Ann Lee") then Full Name else "nobody"': "Ann Lee",
}


def test_feel_gives_the_same_from_answers_as_from_constants(imported):
    asked = (decision(f"a{at}", each) for at, each in enumerate(FEEL))
    constant = (decision(f"c{at}", CONSTANTS % each) for at, each in enumerate(FEEL))
    kb, _, omissions = imported(*asked, *constant)
    decisions = kb.run(ANSWERS).decisions
    assert all("is null whatever" in each.message for each in omissions)
    for side in "ac":
        assert {each: decisions[f"{side}{at}"] for at, each in enumerate(FEEL)} == FEEL


def test_functions_contexts_and_structures(imported):
    parameters = '<formalParameter name="Net Price" typeRef="number"/><formalParameter name="size"/>'
    outputs = '<output name="Band"/><output name="Fee"/>'
    logic = table("FIRST", ["size"], [['"S"', '"small"', "1"], ["-", "size", "Net Price / 10"]], outputs)
    logic = f"<encapsulatedLogic>{parameters}{logic}</encapsulatedLogic>"
    model = f'<businessKnowledgeModel name="Fee table">{logic}</businessKnowledgeModel>'
    bindings = "".join(
        f'<binding><parameter name="{name}"/>{text("literalExpression", feel)}</binding>'
        for name, feel in (("size", "size"), ("Net Price", "x + y"))
    )
    invocation = f"<invocation>{text('literalExpression', 'Fee table')}{bindings}</invocation>"
    kb = imported(
        model,
        decision("Total", 'Post-tax fee.Fee + Fee table(100, "M").Fee'),
        decision("Post-tax fee", invocation),
    ).base
    for size, expected in (("S", ["small", 1, 11]), ("M", ["M", 3, 13])):
        case = kb.run({"x": 10, "y": 20, "size": size})
        assert [*map(case.decision, ("Post-tax fee.Band", "Post-tax fee.Fee", "Total"))] == expected


def test_a_missing_answer_is_null_only_where_the_model_expects_null(imported):
    rules = [["< 5", '"low"'], ["-", '"other"']]
    kb = imported(
        decision("plain", table("FIRST", ["x"], rules)),
        decision("aware", table("FIRST", ["y"], [*rules, ["null", '"never"']])),
    ).base
    case = kb.run({})
    assert (case.decision("plain"), case.decision("aware"), case.needed[0]) == (None, "other", "x")


def test_camunda_declares_no_inputs_and_reads_outputs_by_name(imported):
    dish = table(
        "UNIQUE",
        ["season", "guests"],
        [['"Fall"', "<= 8", '"Ribs"'], ['"Fall"', "> 8", '"Stew"']],
        '<output name="dish"/>',
    )
    drink = table("FIRST", ["dish", "kids"], [['"Ribs"', "false", '"Ale"'], ["", "", '"Water"']])
    link = '<informationRequirement><requiredDecision href="#Meal"/></informationRequirement>'
    kb = imported(decision("Drink", link + drink), decision("Meal", dish), types={}).base
    assert kb.run({"season": "Fall", "guests": 4, "kids": False}).decisions == {
        "Meal": "Ribs",
        "Drink": "Ale",
    }


def test_what_cannot_be_carried_over_is_named_with_its_line(imported):
    loop, upper = decision("Loop", "sum(for i in 1..x return i)"), decision("Loud", "upper case(Full Name)")
    kb, _, omissions = imported(decision("Twice", "2 * x"), loop, decision("More", "Loop + 1"), upper)
    assert kb.goals == ["Twice"]
    assert [*map(str, omissions)] == [
        "Line 3: `Loop` is left out: `for` goes through a list.",
        "Line 4: `More` is left out: it needs `Loop`.",
        "Line 5: `Loud` is left out: `upper case` needs a constant, "
        "or a text whose allowed values are listed.",
    ]
    with pytest.raises(KbshellError, match=r"model.dmn:2:.*`Loop` is left out"):
        imported(loop)


def doubling(first, step):
    return (
        "{"
        + ", ".join([f"a0: {first}", *(f"a{at + 1}: {step.replace('#', f'a{at}')}" for at in range(40))])
        + "}.a40"
    )


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (decision("r", "(" * 5000 + "1" + ")" * 5000), "nested more than 60 deep"),
        (decision("r", "x" + " + x" * 5000), "too deep"),
        (decision("r", doubling('"ab"', "# + #")), "longer than 100,000"),
        (decision("r", doubling("1", "[#, #]")), "more than 10,000 parts"),
        (decision("r", "{f: function(g, n) g(g, n) + g(g, n), r: f(f, x)}.r"), "more than 20 deep"),
        (decision("r", "s") + decision("s", "r"), "needs its own result"),
        ("<a>" * 100, "nested more than 50 deep"),
        (decision("r", table("FIRST", ["x"], [["1"]])), "one entry for each"),
    ],
    ids=lambda part: part[-24:],
)
def test_a_model_that_would_never_end_is_refused(imported, part, message):
    with pytest.raises(KbshellError, match=message):
        imported(part)


def test_the_example_becomes_an_interview(cli, examples):
    assert cli("import", examples / "shipping.dmn", "-o", "shipping.kb").status == 0
    assert cli("check", "shipping.kb").status == 0
    kb = kbshell.load("shipping.kb")
    case, answers = kb.consult(), {"Parcel.Zone": "abroad", "Parcel.Weight": 3, "Express": True}
    while question := case.next_question():
        case.tell(question, answers[question])
    assert case.decisions == {"Rate": 16.5, "Price": 23.1}
    assert kb.predict(pl.DataFrame([answers]), goal="Price")["prediction"][0] == 23.1


@pytest.mark.parametrize("cell", ['not in("Fall", "Winter")', "not rainy", "True"])
def test_a_slip_does_not_become_an_input(imported, cell):
    with pytest.raises(KbshellError, match="is not FEEL"):
        imported(decision("dish", table("UNIQUE", ["season"], [[cell, '"Soup"']])), types={})


def test_a_string_column_of_numeric_tests_keeps_its_rules(imported):
    logic = table("UNIQUE", ["age"], [["< 18", '"no"'], [">= 18", '"ok"']])
    logic = logic.replace("<inputExpression>", '<inputExpression typeRef="string">')
    base, _, omitted = imported(decision("entry", logic), types={})
    assert base.run({"age": 30}).decisions == {"entry": "ok"} and not omitted


def test_a_test_that_nothing_passes_and_a_decision_that_is_always_null_are_named(imported):
    logic = table("UNIQUE", ["x"], [['"five"', "1"], ["6", "2"]])
    *_, omitted = imported(decision("rate", logic), decision("total", 'x + "a"'))
    assert 'passes `"five"`' in str(omitted) and "`total` is null whatever" in str(omitted)


def test_a_question_mark_in_a_text_is_only_a_letter(imported):
    rules = [['"?"', "1"], ['not("why?")', "2"], ["-", "3"]]
    base, _, omissions = imported(decision("r", table("FIRST", ["Full Name"], rules)))
    assert [base.run({"Full Name": each}).decisions["r"] for each in ("?", "Ann", "why?")] == [1, 2, 3]
    assert not omissions


def test_the_first_branch_wins_where_a_list_has_the_members_of_two(imported):
    allowed = text("allowedValues", '"a", "b"')
    inside = f"<typeRef>string</typeRef>{allowed}"
    tags = f'<itemDefinition name="tTags" isCollection="true">{inside}</itemDefinition>'
    feel = 'if list contains(tags, "a") then "A" else if "b" in tags then "B" else null'
    base = imported(tags, decision("r", feel), types={"tags": "tTags"}).base
    cases = ["a", "b"], ["b"], []
    assert [base.run({"tags": each}).decisions["r"] for each in cases] == ["A", "B", None]
