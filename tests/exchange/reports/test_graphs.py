import random
import re
import shutil
import subprocess
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest

import kbshell
from kbshell.base import bundled
from kbshell.pages.layout import lay_out
from tests.engine.random_bases import random_answers, random_base
from tests.exchange.reports.pages import NAME, VALUE, hostile

SVG = "{http://www.w3.org/2000/svg}"


def arrows(graph):
    return {(graph.nodes[each.source].label, graph.nodes[each.target].label) for each in graph.edges}


def lines(graph):
    return [line for node in graph.nodes for line in node.lines + node.details]


def test_the_picture_in_the_readme_is_what_graph_draws(cli):
    stored = Path(__file__).parents[3] / "docs" / "images" / "loan.svg"
    assert cli("graph", "loan").out == stored.read_text("utf-8"), f"Run `kbshell graph loan -o {stored}`."


def test_the_network_joins_answers_rules_and_conclusions():
    base = kbshell.parse(
        "let x = a * 2. if x > 1 and p then q. if q then r = u (0.2). if p then r = v (0.8)."
    )
    graph = kbshell.graph(base)
    assert arrows(graph) == {
        *(("a", "x"), ("x", "x > 1 and p"), ("p", "x > 1 and p"), ("x > 1 and p", "q")),
        *(("q", "q"), ("q", "r = u"), ("p", "p"), ("p", "r = v")),
    }
    senses = {graph.nodes[each.target].label: each.sense for each in graph.edges}
    assert (senses["r = u"], senses["r = v"]) == ("against", "for")
    assert arrows(kbshell.graph(base, rules=False)) == {*map(tuple, ("ax", "xq", "pq", "qr", "pr"))}


def test_a_goal_and_a_depth_narrow_the_network():
    def names(**focus):
        return {node.label for node in kbshell.graph(kbshell.load("loan"), rules=False, **focus).nodes}

    assert names(goal="fraud") == {"fraud", "address_changed", "papers_differ"}
    assert "solvent" in names(goal="loan", depth=1)
    assert "income" in names(goal="loan", depth=2) - names(goal="loan", depth=1)


def test_a_recursive_relation_is_drawn_without_builtins():
    base = kbshell.parse("p(a, b). q(X, Y) :- p(X, Y), X \\= Y. q(X, Z) :- q(X, Y), p(Y, Z).")
    assert arrows(kbshell.graph(base, rules=False)) == {("p/2", "q/2"), ("q/2", "q/2")}


def test_a_proof_holds_only_what_counted(cli):
    drawn = cli("graph", "loan", "--set", "account=high", "--set", "unemployed=no", "--goal", "loan").out
    assert "✓ solvent" in drawn
    assert "×19" in drawn
    assert "history" not in drawn


def test_the_shell_draws_its_current_case(cli):
    assert "✓ papers_differ" in cli("loan", stdin="tell papers_differ\ngraph --proof --to dot\n").out


def test_the_format_follows_the_name_of_the_output(cli, tmp_path):
    for name, opening in (("a.svg", "<svg"), ("a.dot", "digraph"), ("a.mmd", "flowchart")):
        assert cli("graph", "loan", "-o", name).status == 0
        assert (tmp_path / name).read_text("utf-8").startswith(opening)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["loan", "-o", "a.png"], "not as .png"),
        (["loan", "--goal", "frod"], "Did you mean `fraud`?"),
        (["facts.kb", "--proof"], "Name what to prove"),
    ],
)
def test_what_cannot_be_drawn_is_refused(cli, tmp_path, arguments, message):
    (tmp_path / "facts.kb").write_text("p(a). q(X) :- p(X).")
    result = cli("graph", *arguments)
    assert result.status == 2
    assert message in result.err


def graphs():
    yield from (kbshell.graph(kbshell.load(name), rules=True) for name in bundled())
    yield kbshell.graph(kbshell.load("access").run(), goal="may(X, read, Y)")
    for seed in range(10):
        rng = random.Random(seed)
        base = kbshell.parse("\n".join(random_base(rng)))
        yield from (kbshell.graph(base), kbshell.graph(base.run(random_answers(rng))))


def test_boxes_are_in_view_and_never_overlap():
    for graph in graphs():
        drawing = lay_out(graph.nodes, graph.edges)
        assert len(drawing.strokes) == len(graph.edges)
        for box in drawing.boxes:
            assert 0 <= box.x <= drawing.width - box.width
            assert box.height / 2 <= box.y <= drawing.height - box.height / 2
        for a, b in combinations(drawing.boxes, 2):
            assert a.x + a.width < b.x or b.x + b.width < a.x or abs(a.y - b.y) > (a.height + b.height) / 2


hostile_graphs = pytest.mark.parametrize(
    "graph", [kbshell.graph(hostile()), kbshell.graph(hostile().run({NAME: VALUE}))], ids=["network", "proof"]
)


@hostile_graphs
def test_text_stays_text_in_svg(graph):
    picture = ElementTree.fromstring(graph.to_svg())
    assert {each.tag for each in picture.iter()} == {
        SVG + tag for tag in ("svg", "g", "title", "rect", "path", "text")
    }
    assert [each.text for each in picture.iter(f"{SVG}text")] == lines(graph)
    assert any(NAME in line for line in lines(graph))


@hostile_graphs
def test_text_stays_text_in_mermaid(graph):
    labels = re.findall(r'^  n\d+\("(.*)"\):::\w+$', graph.to_mermaid(), re.MULTILINE)
    written = "<br>".join(labels).split("<br>")
    assert [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), each) for each in written] == lines(graph)
    assert not set(re.sub(r"#\d+;", "", "".join(written))) & set('<>"`*_%$#&\\[]{}:')


@pytest.mark.engines
@hostile_graphs
def test_graphviz_reads_text_as_text(graph):
    assert shutil.which("dot"), "Install Graphviz."
    drawn = subprocess.run(["dot", "-Tsvg"], input=graph.to_dot().encode(), capture_output=True, check=True)
    shown = [each.text for each in ElementTree.fromstring(drawn.stdout).iter(f"{SVG}text")]
    assert sorted(shown) == sorted(lines(graph))
