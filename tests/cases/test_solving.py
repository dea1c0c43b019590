"""Retrieval against a plain scan, the local measures, and reuse."""

from datetime import date

import numpy as np
import pytest

from kbshell import KbshellError
from kbshell.cases.retrieval import EVERY, NumberProbe, ValueProbe, nearest

CARS = {
    "year": [2010, 2014, 2018, 2020],
    "miles": [90, 60, 30, None],
    "fuel": ["diesel", "petrol", "diesel", None],
    "towbar": ["yes", "no", "no", "yes"],
    "price": [1000, 2000, 4000, 6000],
}


def similarities(base, **query):
    return {each.case.id: each.similarity for each in base.solve(query, k=99).neighbours}


def adapted(base, **query):
    return [each.adapted for each in sorted(base.solve(query, k=99).neighbours)]


@pytest.mark.parametrize("size", [40, 6000])
def test_retrieval_equals_a_plain_scan(make, size):
    random = np.random.default_rng(size)

    def row():
        cells = {f"x{at}": int(random.integers(50)) for at in range(3)}
        cells |= {f"c{at}": "abcd"[random.integers(4)] for at in range(3)}
        return {name: None if random.random() < 0.15 else cell for name, cell in cells.items()}

    rows, weights = [row() for _ in range(size)], dict(zip(row(), [1, 2, 0.5, 3, 1, 0.25]))
    rules = "".join(
        f"similarity {name}: {'linear(20)' if name[0] == 'x' else 'equal'} [weight {weight}].\n"
        for name, weight in weights.items()
    )
    base = make([each | {"s": "any"} for each in rows], rules)

    def alike(asked, found):
        return (
            0
            if found is None
            else asked == found
            if isinstance(asked, str)
            else max(0, 1 - abs(asked - found) / 20)
        )

    for trial in range(12):
        query = {name: cell for name, cell in row().items() if cell is not None}
        least = [None, 25, 49][trial % 3]
        scan = [
            (round(sum(weights[name] * alike(query[name], each[name]) for name in query), 9), id_)
            for id_, each in enumerate(rows, 1)
            if least is None or (each["x0"] or 0) >= least
        ]
        expected, whole = sorted(scan, reverse=True)[:5], sum(weights[name] for name in query)
        found = base.solve(query, k=5, where=least and f"x0 >= {least}").neighbours
        assert [each.case.id for each in found] == [id_ for _, id_ in expected]
        assert [each.similarity for each in found] == pytest.approx([score / whole for score, _ in expected])
        assert [sum(each.parts.values()) for each in found] == pytest.approx(
            [each.similarity for each in found]
        )


@pytest.mark.parametrize(
    ("measure", "cells", "asked", "expected"),
    [
        ("linear(10)", [0, 4, 30, None], 5, [0.5, 0.9, 0, 0]),
        ("linear(10)", [date(2024, 1, 1), None], "2024-01-03", [0.8, 0]),
        ("equal", [1.5, 1.6], 1.5, [1, 0]),
        ("equal", ["Red", "blue", None], "red", [1, 0, 0]),
        ("ordered(a, b, c, d, e)", ["a", "b", "e", "z"], "d", [0.25, 0.5, 0.75, 0]),
        (
            "taxonomy(fruit(citrus(lime, lemon), pear), leek)",
            ["lime", "lemon", "pear", "leek"],
            "lime",
            [1, 2 / 3, 0.4, 0],
        ),
        ("taxonomy(fruit(lime, pear), leek)", ["lime", "leek"], "fruit", [2 / 3, 0]),
        ("table([a, b, 0.7], [c, a, 0.2], [a, c, 0.4], [d, a, 0.1])", [*"abcde"], "a", [1, 0.7, 0.4, 0.1, 0]),
        ("set", ["x; y", "y; z; w", "w", None], ["y", "x"], [1, 0.25, 0, 0]),
    ],
)
def test_each_measure(make, measure, cells, asked, expected):
    base = make({"a": cells, "s": ["any"] * len(cells)}, f"similarity a: {measure}.")
    assert similarities(base, a=asked) == pytest.approx(dict(enumerate(expected, 1)))


def test_the_data_choose_measures_and_weights(make):
    random = np.random.default_rng(0)
    signal, words = random.random(300), [f"word{each}" for each in range(40)]
    base = make(
        {
            "id": range(300),
            "signal": signal,
            "noise": random.random(300),
            "given": random.random(300),
            "tags": ["; ".join(random.choice(words[:4], 2)) for _ in signal],
            "story": [" ".join(random.choice(words, 5)) for _ in signal],
            "s": np.where(signal > 0.5, "high", "low"),
        },
        "similarity given [weight 0.5].",
        learn=True,
    )
    weights, statements = base.reasoner.weights, base.reasoner.statements
    assert (weights["id"], weights["given"]) == (0, 0.5)
    assert weights["signal"] > 5 * weights["noise"]
    assert (statements["tags"].measure, statements["story"].measure) == ("set", "text")
    assert base.audit().accuracy > 0.9


def test_a_gap_in_one_case_affects_no_other(make):
    base = make(CARS)
    before = similarities(base, year=2015, miles=40, fuel="diesel")
    base.edit(1, {"miles": None, "fuel": None})
    base.retain({"towbar": "no", "price": 5})
    after = similarities(base, year=2015, miles=40, fuel="diesel")
    assert [after[id_] for id_ in (2, 3, 4)] == [before[id_] for id_ in (2, 3, 4)]
    assert after[1] < before[1]


@pytest.mark.parametrize(
    ("premise", "ids"),
    [
        ("fuel = diesel and price < 2000", {1}),
        ("not fuel = diesel", {2}),
        ("towbar", {1, 4}),
        ("miles is unknown or year in 2013..2015", {2, 4}),
        ("case.year >= query.year", {3, 4}),
        ("case.fuel != query.fuel", {2}),
        ("price > 9000", set()),
    ],
)
def test_filters_are_premises(make, premise, ids):
    found = make(CARS).solve({"year": 2016, "fuel": "diesel"}, where=premise)
    assert {each.case.id for each in found.neighbours} == ids
    assert (found.solution is None) == (not ids)


def test_an_estimate_is_a_weighted_mean_with_its_spread(make):
    found = make(CARS).solve({"year": 2016}, k=2)
    assert (found.solution, found.spread, found.belief) == (
        3000,
        pytest.approx(np.std([2000, 4000], ddof=1)),
        None,
    )


def test_equally_similar_cases_all_vote_whatever_their_order(make):
    found = make({"x": ["same"] * 100, "s": ["a"] * 80 + ["b"] * 20}).solve({"x": "same"}, k=5)
    assert (found.solution, found.belief, len(found.neighbours)) == ("a", pytest.approx(0.8, abs=0.01), 5)


@pytest.mark.parametrize("seed", range(30))
def test_graded_similarities_drop_no_case_that_could_win(seed):
    random, size = np.random.default_rng(seed), 6000
    probes = [
        ValueProbe(random.integers(-1, 9, size), weight * np.append(random.random(9), 1), weight)
        for weight in random.random(random.integers(1, 7))
    ]
    probes += [NumberProbe(random.random(size), 0.5, 1, weight) for weight in random.random(seed % 3)]
    barred = random.random(size) < 0.9 if seed % 2 else None
    scan = sum(probe.distances(EVERY) for probe in probes)
    expected = np.sort(scan if barred is None else scan[~barred])[:5]
    rows, distances = nearest(probes, size, 5, barred)
    assert distances == pytest.approx(expected) and scan[rows] == pytest.approx(expected)
    assert barred is None or not barred[rows].any()


def test_the_latest_exact_match_wins_the_vote(make):
    base = make({"x": [1, 2, 2, 2, 50], "s": [*"aaaab"]})
    first = base.solve({"x": 1})
    assert (first.solution, sum(first.beliefs.values())) == ("a", pytest.approx(1))
    kept = base[base.retain(first, "b").id]
    assert (kept.solution, kept.proposed, kept.values) == ("b", "a", {"x": 1})
    assert base.solve({"x": 1}).solution == base.predict({"x": [1]})["prediction"][0] == "b"


def test_an_even_vote_decides_nothing(make):
    base = make({"x": [1, 1, 4, 6], "s": [*"abab"]})
    assert [base.solve({"x": x}, k=2).solution for x in (1, 5)] == [None, None]
    assert base.predict({"x": [1]})["prediction"][0] is None


def test_the_changes_of_adaptation_rules_add_up(make):
    rules = """if query.year > case.year then price = case.price * 1.5.
        if query.fuel != case.fuel then price = case.price - 100.
        if miles > 500 then price = 50."""
    base = make(CARS, rules)
    assert adapted(base, year=2016, fuel="diesel") == [1500, 2900, 4000, 6000]
    assert adapted(base, fuel="petrol") == [900, 2000, 3900, 6000]
    assert adapted(base, year=2016, miles=600) == [50] * 4
    assert (
        base.predict({name: [2016 if name == "year" else None] for name in CARS})["prediction"][0]
        == base.solve({"year": 2016}).solution
    )


def test_rules_adapt_a_class_too(make):
    data = {"allergic": ["no", "no"], "age": [30, 70], "drug": ["penicillin", "rest"]}
    base = make(data, "if query.allergic and case.drug = penicillin then drug = macrolide.")
    assert base.solve({"allergic": True, "age": 31}).solution == "macrolide"
    assert base.solve({"allergic": "no", "age": 31}).solution == "penicillin"
    assert "macrolide" in base.classes


def test_constraints_check_proposals_and_cases(make):
    base = make(CARS, 'price = case.price + 1.\nnever fuel = diesel and price > 3000 "Too dear.".')
    proposal = base.solve({"year": 2018, "fuel": "diesel"})
    assert (proposal.solution, proposal.violations) == (4001, ["Too dear."])
    for change in (lambda: base.retain(proposal), lambda: base.edit(1, {"price": 3500})):
        with pytest.raises(KbshellError, match="Too dear"):
            change()
    assert (base.retain(proposal, 2900).id, base.retain(proposal, force=True).id) == (5, 6)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("similarity yaer: equal.", r"kb:1:12: .*\n.*\n.*\n.*Did you mean `year`"),
        ("similarity year: set.", "no measure for the numbers"),
        ("similarity fuel: table([a, b, 2]).", "no measure for the categories"),
        ("similarity year. similarity year.", "twice"),
        ("if query.yaer > 3 then price = 1.", "no attribute `yaer`"),
        ("if case.fuel > 3 then price = 1.", "categories, not numbers"),
        ("if case.fuel then price = 1.", "not yes/no"),
        ("then price.", "kb:1:1"),
        ("parent(ann, bob).", "no relations"),
    ],
)
def test_mistakes_in_rules_are_named(make, rules, message):
    with pytest.raises(KbshellError, match=message):
        make(CARS, rules)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"yaer": 1}, "Did you mean `year`"),
        ({"year": "new"}, "a number"),
        ({"price": 1}, "solution"),
        ({}, "nothing"),
    ],
)
def test_mistakes_in_queries_are_named(make, query, message):
    with pytest.raises(KbshellError, match=message):
        make(CARS).solve(query)


def test_an_audit_finds_what_was_planted(make):
    base = make({"x": [*np.arange(40) / 2, 3, 15], "s": [*"aaab", *"a" * 16, *"b" * 20, "a", "a"]})
    found = base.audit()
    assert (found.duplicates, found.conflicts) == ([[7, 41]], [[31, 42]])
    assert (4, "b", "a") in found.noisy
    assert {each.id for each in found.noisy} <= {4, 31, 42}


def test_a_shared_little_word_does_not_outweigh_a_telling_one(make):
    notes = ["Screen flickers when the lid is moved", "Paper jams in the rear tray every time"]
    base = make({"note": notes, "fix": ["cable", "roller"]}, "similarity note: text.")
    assert base.solve({"note": "the paper is stuck"}).solution == "roller"


def test_an_audit_does_not_mistake_learned_noise_for_skill(make):
    random = np.random.default_rng(0)
    columns = {f"a{at}": random.choice([*"uvwxyz"], 80).tolist() for at in range(30)}
    base = make(columns | {"y": random.choice(["p", "q"], 80).tolist()}, learn=True)
    assert base.audit().accuracy < 0.65
