import math
import random
import re
import tomllib
from fnmatch import fnmatch
from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import auc

import kbshell
from kbshell.base import bundled
from kbshell.progress import Monitor
from tests.engine.random_bases import INPUTS, VALUES, random_answer, random_base
from tests.exchange.reports.pages import HOSTILE_ROWS, NAME, VALUE, WORDS, YES, having, hostile, parsed, text

RISK = """
goal risk: one of good, bad [cost bad 2].
prior risk = bad 0.25.
if debt > 5 then risk = bad (0.8).
if owner then risk = bad (0.1).
if debt > 99 then risk = bad (0.9).
"""
CLIENTS = (
    "debt,owner,risk\n9,no,bad\n9,no,bad\n9,no,good\n1,yes,good\n9,yes,bad\n1,yes,bad\n9,no,\n1,yes,bad\n"
)


def report(base, data=None, **options):
    base = kbshell.parse(base) if isinstance(base, str) else base
    return parsed(kbshell.report(base, data, monitor=Monitor(), **options))


def section(page, name):
    return page.find(f".//section[@id='{name}']")


def tiles(element):
    return {text(tile[0]): (*map(text, tile[1:]),) for tile in having(element, "tiles")[0]}


def cells(table):
    return [[text(cell) for cell in row.findall("td")] for row in table.iter("tr") if row.findall("td")]


@pytest.fixture
def clients(tmp_path):
    (tmp_path / "risk.kb").write_text(RISK)
    (tmp_path / "clients.csv").write_text(CLIENTS)
    return tmp_path / "clients.csv"


@pytest.mark.parametrize(
    ("rule", "sentence"),
    [
        (
            "if a then b [threshold 0.6].",
            "If a holds, then b holds. "
            "It applies in full above a certainty of 0.6, and otherwise not at all.",
        ),
        ("if x >= 3 and not p then q.", "If x is at least 3 and p does not hold, then q holds."),
        (
            "if p and (q or a != u) then r (0.2).",
            "If p holds and (q holds or a is not u), then it is less likely that r holds.",
        ),
        ("if a in {u, v} then not r (0.2).", "If a is one of u, v, then it is more likely that r holds."),
        ("ask s: any of u, v. if s = u then r (0).", "If s includes u, then it is ruled out that r holds."),
        ("if not (p and q) then y = x * 2.", "If it is not so that (p holds and q holds), then y is x * 2."),
        (
            "if at least 1 of (p, x is unknown) then r.",
            "If at least 1 of these hold (p holds; x is unknown), then r holds.",
        ),
        ("always a = u (0.6).", "In every case, it is more likely that a is u."),
    ],
)
def test_rules_read_as_sentences(rule, sentence):
    assert text(having(report(rule), "sentence")[0]) == sentence


def test_each_rule_has_its_effect_and_support(clients):
    assert [row[2:] for row in cells(having(report(RISK, clients), "rules")[0])] == [
        ["×4 weight 0.8", "5 62.5%", "75% all rows: 71%"],
        ["÷9 weight 0.1", "4 50.0%", "25% all rows: 29%"],
        ["×9 weight 0.9", "0 0.0%", "–"],
    ]


def test_the_worst_cases_come_first_and_their_waterfalls_add_up(clients):
    cases = having(report(RISK, clients, cases=8), "case")
    assert [text(case[0]) for case in cases] == [
        "Row 7: risk was bad, but the rules say good belief in bad: 0.04 · 1 more row like it",
        "Row 6: risk was bad, but the rules say good belief in bad: 0.13",
        "Row 4: risk was good, but the rules say bad belief in good: 0.43",
    ]
    steps = having(cases[1], "step")[1:]
    assert [text(step[1]) for step in steps] == [
        "×3 toward good",
        "×9 toward good",
        "÷4 toward bad",
        "×6.75 toward good",
    ]
    assert [link.get("href") for link in cases[1].iter("a")] == ["#rule-2", "#rule-1"]


def assert_figures_agree(base, data):
    page, figures = report(base, data, cases=4), base.evaluate(data, monitor=Monitor())
    shown = {title: figure for title, (figure, *_) in tiles(section(page, "results")).items()}
    assert shown["Decided rightly"] == f"{figures.accuracy:.1%}"
    assert shown["Area under the ROC curve"] == f"{figures.auc:.3f}"
    assert shown["Log loss"] == f"{figures.log_loss:.3f}"
    assert shown["Calibration error"] == f"{figures.calibration_error:.3f}"
    assert shown.get("Cost of mistakes") == (None if figures.cost is None else f"{figures.cost:.3f}")
    matrix = [[*map(int, row), *[0] * (not figures.undecided)] for row in cells(having(page, "matrix")[0])]
    assert matrix == figures.confusion
    roc, calibration = having(page, "chart")
    assert len([*calibration.iter("circle")]) == len(figures.calibration)
    areas = [each.auc for each in figures.classes.values() if each.auc is not None]
    for curve in roc.iter("polyline"):
        x, y = zip(*(map(float, point.split(",")) for point in curve.get("points").split()))
        assert any(math.isclose(1 - auc(x, y) / 260**2, area, abs_tol=0.005) for area in areas)
    return page


def test_the_figures_are_those_of_evaluate_for_a_learned_base(examples):
    data = examples / "penguins.csv"
    assert_figures_agree(kbshell.learn(data, method="cn2"), data)


@pytest.mark.parametrize("seed", range(12))
def test_the_figures_are_those_of_evaluate_for_any_base(seed):
    rng = random.Random(seed)
    base = kbshell.parse("\n".join(random_base(rng, policies=True)))
    rows = {name: [random_answer(rng, kind, False) for _ in range(60)] for name, kind in INPUTS.items()}
    rows["s"] = [(each and "; ".join(each)) or None for each in rows["s"]]
    outcomes = VALUES if base.theory.vocabulary["c5"].values else [True, False]
    page = assert_figures_agree(base, pl.DataFrame(rows | {"c5": rng.choices([*outcomes, None], k=60)}))
    for case in having(page, "case"):
        belief = float(re.search(r"belief in \w+: [<>]?([\d.]+)", text(case[0]))[1])
        for waterfall in having(case, "waterfall") if outcomes != VALUES else ():
            if total := re.fullmatch(r"[×÷]([\d.,]+) toward (\w+)", text(waterfall[-1][1])):
                odds = float(total[1].replace(",", "")) ** (1 if f"was {total[2]}" in text(case[0]) else -1)
                assert odds / (1 + odds) == pytest.approx(belief, abs=0.01)


def test_many_classes_get_a_list_of_mistakes():
    base = "\n".join(f"if x = {at} then y = c{at} (0.9)." for at in range(50))
    page = report(base, pl.DataFrame({"x": [1, 1, 2, 3], "y": ["c7", "c7", "c9", "c3"]}))
    assert cells(section(page, "results").find(".//table")) == [["c7", "c1", "2"], ["c9", "c2", "1"]]


def test_a_numeric_goal_is_judged_by_its_errors():
    page = report("if x > 0 then y = x * 2.", pl.DataFrame({"x": [1, 2, 3], "y": [2, 10, 9]}), cases=1)
    assert tiles(page)["Mean absolute error"][0] == "3"
    assert "y was 10, but the rules say 4" in text(having(page, "case")[0])


def test_one_mistake_is_not_rounded_away():
    rows = pl.DataFrame({"p": [True] * 5000, "q": [False] + [True] * 4999})
    assert tiles(report("if p then q (0.9).", rows))["Decided rightly"][0] == ">99.9%"


def test_rows_without_outcomes_still_give_support():
    page = report(RISK, pl.DataFrame({"debt": [9, 1], "owner": [True, True]}))
    assert section(page, "results") is None
    assert "no outcomes" in text(having(page, "notice")[0])
    assert [row[3] for row in cells(having(page, "rules")[0])] == ["1 50.0%", "2 100.0%", "0 0.0%"]


def test_a_revision_shows_its_changes_and_what_they_do(cli, clients, tmp_path):
    (tmp_path / "new.kb").write_text(RISK.replace("(0.1)", "(0.7)").replace("99", "99 and owner"))
    arguments = "diff", "risk.kb", "new.kb", "--data", clients
    facts = cli(*arguments, "--json").json
    assert cli(*arguments, "--html", "-o", "page.html").status == 0
    page = parsed((tmp_path / "page.html").read_text("utf-8"))
    changes = section(page, "changes")
    assert [row[0] for row in cells(having(changes, "rules")[0])] == ["reweighted", "changed"]
    counts = [int(figure) for figure, _ in tiles(changes).values()]
    assert counts == [len(facts["flips"]), facts["fixed"], facts["broken"]] == [4, 3, 1]
    accuracy = facts["scores"]["accuracy"]
    assert tiles(section(page, "results"))["Decided rightly"] == (
        f"{accuracy['new']:.1%}",
        f"was {accuracy['old']:.1%}",
        "95% interval 35.9% to 91.8%; always saying bad: 71.4%",
    )


def test_a_page_never_replaces_an_input(cli, clients):
    assert cli("report", "risk.kb", clients, "-o", clients).status == 2
    assert cli("diff", "risk.kb", "risk.kb", "--data", clients, "--html", "-o", clients).status == 2
    assert clients.read_text() == CLIENTS


@pytest.mark.parametrize("name", bundled())
def test_every_rule_of_a_bundled_base_is_listed(name):
    base = kbshell.load(name)
    page = report(base)
    statements = sum(len(rule.conclusions) + len(rule.advice) for rule in base.theory.rules)
    assert len(cells(having(page, "rules")[0])) == statements
    assert cells(section(page, "names"))
    assert section(page, "network").find(".//svg") is not None


def test_a_large_network_is_cut_down_to_what_is_near_the_goal():
    network = section(report(" ".join(f"if p{at} then q (0.6)." for at in range(200))), "network")
    assert len([*network.iter("rect")]) == 120
    assert "81 names are left out" in text(network)


def test_text_stays_text_and_the_page_needs_nothing_else():
    page = report(hostile(), HOSTILE_ROWS, since=hostile(0.2), title=YES, cases=8)
    for part in ("changes", "results", "cases", "network", "rules", "names"):
        assert YES in text(section(page, part))
    assert all(word in text(page) for word in WORDS)
    assert "\x1b" not in text(page)
    assert text(page.find(".//title")) == YES
    (script,), (style,) = page.iter("script"), page.iter("style")
    assert not re.search(r"alert\(|url\(|@import|http|fetch", script.text + style.text)
    targets = {f"#{each.get('id')}" for each in page.iter()}
    for element in page.iter():
        assert not any(name == "src" or name.startswith("on") for name in element.attrib)
        assert element.get("href", "#rules") in targets


def test_a_notebook_shows_a_base_an_explanation_and_a_graph():
    base = hostile()
    for shown in (base, base.run({NAME: VALUE}).how()):
        fragment = parsed(shown._repr_html_())
        assert NAME in text(fragment)
        assert "×9" in text(fragment)
        assert not {"img", "script"} & {each.tag for each in fragment.iter()}
    assert kbshell.graph(base)._repr_svg_().startswith("<svg")


def test_every_template_is_packaged():
    root = Path(__file__).parents[3]
    patterns = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["setuptools"]["package-data"]["*"]
    for template in (root / "kbshell" / "pages" / "templates").iterdir():
        assert any(fnmatch(template.name, pattern) for pattern in patterns), template


def test_a_change_that_flips_nothing(cli, clients, tmp_path):
    (tmp_path / "new.kb").write_text(RISK.replace("0.8", "0.8001"))
    page = parsed(cli("diff", "risk.kb", "new.kb", "--data", clients, "--html", "--cases", 3).out)
    assert [row[0] for row in cells(having(page, "rules")[0])] == ["reweighted"]
    assert [figure for figure, _ in tiles(page).values()] == ["0", "0", "0"]


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.slow
def test_any_two_bases_and_any_few_rows_give_a_page(seed):
    rng = random.Random(seed)
    old, new = (kbshell.parse("\n".join(random_base(rng, policies=True))) for _ in range(2))
    count = rng.choice([1, 2, 9])
    rows = {name: [random_answer(rng, kind, False) for _ in range(count)] for name, kind in INPUTS.items()}
    rows["s"] = [(each and "; ".join(each)) or None for each in rows["s"]]
    data = pl.DataFrame(rows)
    data = data.with_columns(c5=new.predict(data, goal="c5")["prediction"]) if seed % 2 else data
    page = report(
        new,
        data,
        since=new
        if seed % 4 == 1 or old.theory.vocabulary["c5"].kind != new.theory.vocabulary["c5"].kind
        else old,
        goal="c5",
        cases=2,
    )
    assert section(page, "changes") is not None and not having(page, "case")


PRIVATE = "debt,job,risk,fee\n987654,Astronaut,good,1\n9,clerk,Ann Smith,2\n1,clerk,bad,3\n"
FEES = (
    "ask job: one of clerk, cook. if job = cook then risk = bad (0.6). goal fee: number. let fee = debt * 2."
)


@pytest.mark.parametrize("goal", ["risk", "fee"])
@pytest.mark.parametrize("command", [("report", "new.kb"), ("diff", "old.kb", "new.kb", "--html", "--data")])
def test_no_cell_of_a_row_is_shown_unless_cases_are_asked_for(cli, tmp_path, command, goal):
    text = RISK.replace("owner", "job = clerk") + FEES
    for name, content in {
        "old.kb": text.replace("* 2", "* 3").replace("0.9", "0.1"),
        "new.kb": text,
        "t.csv": PRIVATE,
    }.items():
        (tmp_path / name).write_text(content)
    arguments = *command, tmp_path / "t.csv", "--goal", goal
    page = cli(*arguments).out
    assert "How well" in page
    assert not re.search(rf"987,?654|1,?975,?308|Astronaut|Smith|{re.escape(str(tmp_path))}", page)
    assert "987654" in cli(*arguments, "--cases", 3).out


def test_the_tables_that_a_base_reads_are_part_of_the_page(cli, tmp_path):
    for folder, cap in (("old", 7152), ("new", 7512)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "r.csv").write_text(f"k,m\n1,4328\n2,{cap}\n")
        (tmp_path / folder / "b.kb").write_text(
            'relation r from "r.csv". salary(ann, 900). if r(K, M) and n = K then cap = M.'
        )
    page = parsed(cli("diff", "old/b.kb", "new/b.kb", "--html").out)
    assert re.search("7512.*7152", text(section(page, "changes")))
    assert cells(section(page, "tables")) == [["1", "4328"], ["2", "7512"]]
    assert ["ann", "900"] in cells(section(parsed(cli("report", "new/b.kb", "--tables").out), "tables"))


def test_a_score_from_the_head_of_the_file_comes_last():
    for comment, place in (("# Accuracy 74.0%.", -1), ("# For small loans.", 0)):
        assert comment[2:] in text(report(f"{comment}\n{RISK}").find(".//main")[place])


def test_every_flipped_row_and_every_line_of_a_proof_is_there():
    rules = " ".join(f"if x > -{at} then g (0.6)." for at in range(70))
    page = report(
        rules,
        pl.DataFrame({"x": range(1, 100), "g": False}),
        since=kbshell.parse("if x > 0 then not g."),
        cases=1,
    )
    assert re.findall(r"\d+", cells(section(page, "changes"))[0][3])[-1] == "99"
    assert len(having(having(page, "case")[0], "said")) == 1 + 2 * 70


def test_a_proof_opens_with_the_two_outcomes_at_stake():
    rules = [f"if x > {at} then y = c{at} (0.01)." for at in range(2, 12)]
    base = f"goal y: one of {', '.join(f'c{at}' for at in range(12))}."
    base += " if x > 0 then y = c0 (0.7). if x > 1 then y = c1 (0.6)."
    page = report(" ".join([base, *rules]), pl.DataFrame({"x": [99], "y": ["c1"]}), cases=1)
    assert [text(each) for each in having(page, "said")[1:5:2]] == [
        "if x > 0 then y = c0 (0.7)",
        "if x > 1 then y = c1 (0.6)",
    ]


@pytest.mark.parametrize("base", [RISK, "if debt > 5 then risk (0.8). if owner then risk (0.1)."])
def test_a_factor_has_one_colour_in_the_waterfall_and_the_proof(base):
    outcomes = ["good", "bad"] if base == RISK else [False, True]
    rows = pl.DataFrame({"debt": [9, 9], "owner": [False, True], "risk": outcomes})
    cases = having(report(base, rows, cases=2), "case")
    assert len(cases) == 2
    for case in cases:
        in_chart, in_proof = (
            {(text(each), each.get("class")) for each in having(having(case, part)[0], "effect")}
            for part in ("waterfall", "outline")
        )
        assert in_proof and in_proof <= in_chart


def test_the_key_shows_only_the_arrows_that_are_drawn():
    many = " ".join(f"if p{at} then q (0.6)." for at in range(50))
    assert [text(each) for each in having(report(many), "arrow")] == ["is read by"]
    assert len(having(report(RISK), "arrow")) == 3
