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
    return {text(tile[0]): (text(tile[1]), text(tile[2])) for tile in having(element, "tiles")[0]}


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
    cases = having(report(RISK, clients), "case")
    assert [text(case[0]) for case in cases] == [
        "Row 7: risk was bad, but the rules say good belief in bad: 0.04 · 1 more row like it",
        "Row 6: risk was bad, but the rules say good belief in bad: 0.13",
        "Row 4: risk was good, but the rules say bad belief in good: 0.43",
    ]
    steps = having(cases[1], "step")[1:]
    assert [text(step[1]) for step in steps] == ["×3 for good", "×9 for good", "×4 for bad", "×6.75 for good"]
    assert [link.get("href") for link in cases[1].iter("a")] == ["#rule-2", "#rule-1"]


def assert_figures_agree(base, data):
    page, figures = report(base, data), base.evaluate(data, monitor=Monitor())
    shown = {title: figure for title, (figure, _) in tiles(section(page, "results")).items()}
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
            if total := re.fullmatch(r"×([\d.,]+) for (\w+)", text(waterfall[-1][1])):
                odds = float(total[1].replace(",", "")) ** (1 if f"was {total[2]}" in text(case[0]) else -1)
                assert odds / (1 + odds) == pytest.approx(belief, abs=0.01)


def test_many_classes_get_a_list_of_mistakes():
    base = "\n".join(f"if x = {at} then y = c{at} (0.9)." for at in range(50))
    page = report(base, pl.DataFrame({"x": [1, 1, 2, 3], "y": ["c7", "c7", "c9", "c3"]}))
    assert cells(section(page, "results").find(".//table")) == [["c7", "c1", "2"], ["c9", "c2", "1"]]


def test_a_numeric_goal_is_judged_by_its_errors():
    page = report("if x > 0 then y = x * 2.", pl.DataFrame({"x": [1, 2, 3], "y": [2, 10, 9]}))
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
    )


def test_a_page_never_replaces_an_input(cli, clients):
    assert cli("report", "risk.kb", clients, "-o", clients).status == 2
    assert cli("diff", "risk.kb", "risk.kb", "--data", clients, "--html", "-o", clients).status == 2
    assert clients.read_text() == CLIENTS


@pytest.mark.parametrize("name", bundled())
def test_every_rule_of_a_bundled_base_is_listed(name):
    base = kbshell.load(name)
    page = report(base)
    assert len(cells(having(page, "rules")[0])) == sum(len(rule.conclusions) for rule in base.theory.rules)
    assert cells(section(page, "names"))
    assert section(page, "network").find(".//svg") is not None


def test_a_large_network_is_cut_down_to_what_is_near_the_goal():
    network = section(report(" ".join(f"if p{at} then q (0.6)." for at in range(200))), "network")
    assert len([*network.iter("rect")]) == 120
    assert "81 names are left out" in text(network)


def test_text_stays_text_and_the_page_needs_nothing_else():
    page = report(hostile(), HOSTILE_ROWS, since=hostile(0.2), title=YES)
    for part in ("changes", "results", "cases", "network", "rules", "names"):
        assert YES in text(section(page, part))
    assert all(word in text(page) for word in WORDS)
    assert "\x1b" not in text(page)
    assert text(page.find(".//title")) == YES
    (script,), (style,) = page.iter("script"), page.iter("style")
    assert not re.search(r"alert|url\(|@import|http|fetch", script.text + style.text)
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
