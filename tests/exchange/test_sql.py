"""Exported SQL against `predict`, on real databases."""

import os
import random
import runpy
from datetime import date
from itertools import product

import polars as pl
import pytest

import kbshell
from kbshell import KbshellError
from tests.engine.random_bases import INPUTS, random_answer, random_base, random_policy, random_policy_answers
from tests.exchange.databases import assert_scores_as_predict

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SEEDS = {"duckdb": 3, "sqlite": 12, "postgresql": 40, "spark": 3}
CALCULI = ["prospector", "mycin", "prospector", "logical", "prospector", "neural", "nest"]


def random_rows(rng, count=40):
    def cell(kind):
        answer = random_answer(rng, kind, graded=kind == "")
        if isinstance(answer, list):
            return "; ".join(answer) or "none"
        return float(answer) if kind == "" and answer is not None else answer

    return pl.DataFrame({name: [cell(kind) for _ in range(count)] for name, kind in INPUTS.items()})


def test_random_bases(database):
    first = 1000 * list(SEEDS).index(database.dialect)
    for seed in range(first, first + int(os.environ.get("KBSHELL_SEEDS", SEEDS[database.dialect]))):
        rng = random.Random(seed)
        statements = random_base(rng, policies=True, notes=True)
        kb = kbshell.parse("\n".join([f"calculus {CALCULI[seed % 7]}.", *statements]))
        assert_scores_as_predict(database, kb, random_rows(rng), goal="c5")


@pytest.mark.slow
def test_random_policies(database):
    first = 1000 * list(SEEDS).index(database.dialect)
    for seed in range(first, first + int(os.environ.get("KBSHELL_SEEDS", SEEDS[database.dialect]))):
        rng = random.Random(seed)
        kb = kbshell.parse("\n".join([f"calculus {CALCULI[seed % 7]}.", *random_policy(rng)]))
        days = pl.DataFrame(
            [random_policy_answers(rng) for _ in range(40)], {"born": pl.Date, "today": pl.Date}
        )
        for goal in kb.goals[-2:]:
            frame = random_rows(rng).hstack(days)
            options = {"columns": {"today": "today"}} if "today" in kb.theory.vocabulary else {}
            assert_scores_as_predict(database, kb, frame, goal=goal, **options)


@pytest.mark.slow
def test_learned_bases(database, examples):
    frame = pl.read_csv(examples / "penguins.csv")
    for method in ("kex+", "cn2")[: 1 if database.dialect == "spark" else 2]:
        kb = kbshell.learn(frame, method=method)
        scored = assert_scores_as_predict(database, kb, frame)
        assert (scored["prediction"] == frame["species"]).mean() > 0.9


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_learned_interval_widens_as_in_predict(database):
    kb = kbshell.parse("""
        goal y: number. goal y_low: number. goal y_high: number.
        always y += 10. if a > 1 then y += 5 [share 0.4]. if b = u then y += 2 [share 0.5].
        ask a: number. ask b: one of u, v [open].
        let y_missing = min(1, round(((if a is unknown then 0.8 else 0)
            + (if b is unknown then 0.3 else 0)) ** 0.5, 2)).
        let y_low = y - 1 - 3 * y_missing. let y_high = 1.1 * y + 1 + 4 * y_missing.
    """)
    frame = pl.DataFrame({"a": [2, 2, 2, None, None], "b": ["u", None, "w", "u", None]})
    assert assert_scores_as_predict(database, kb, frame)["low"].to_list() == [16, 13.35, 13.35, 10.33, 9]


AWKWARD = r"""
ask 'select': one of 'O\'Neil', 'a"b', 'back\\slash', '${HOME}', '--', 'Žluť', '東京', 'c1_', ')))', 'x\ny'.
ask 'a "b" `c`.d': number.
ask 'kb_row'.
ask 'příjem; DROP TABLE cases': any of 'a, b', a, b, '[c]'.
goal 'from': one of '<=50K', 'it\'s', 'да'.
if 'select' in {'O\'Neil', '東京', 'x\ny'} then 'from' = '<=50K' (0.9).
if 'select' in {'a"b', '${HOME}', ')))'} and not 'kb_row' then 'from' = 'it\'s' (0.8).
if 'select' in {'back\\slash', 'Žluť', 'c1_'} or 'a "b" `c`.d' > 0.1 then 'from' = 'да' (0.7).
if 'příjem; DROP TABLE cases' = 'a, b' then 'from' = 'да' (0.6).
if 'příjem; DROP TABLE cases' in {a, '[c]'} then 'from' = 'да' (0.2).
"""


def test_awkward_names_and_values(database):
    kb = kbshell.parse(AWKWARD)
    cells = [
        [*kb.theory.vocabulary["select"].values, None, "unlisted", "o'neil"],
        [0.1, 0.2, None, float("nan")],
        [True, False, None],
        ["a, b", "b;a", "b | [c]", "none", None],
    ]
    frame = pl.DataFrame(list(product(*cells)), list(kb.theory.vocabulary)[:4], orient="row")
    frame = frame.with_columns(pl.col(pl.Float64).cast(pl.Float32))
    scored = assert_scores_as_predict(database, kb, frame, table="order by")
    assert scored["prediction"].n_unique() == 4


def test_cells_as_people_store_them(database):
    kb = kbshell.parse("""
        ask grade: one of 1, 2, 2.5, 3.  ask married: one of yes, no.  ask size: one of S, M, NA.
        ask income: number.  ask since: date.  ask smoker.  ask absent.
        column smoker = "Smokes?": true = daily, false = never.
        column size = "Size": S = small.
        goal ok [cutoff 0.6].
        if grade = 2 then ok (0.8).  if grade > 2.2 then ok (0.3).  if married = yes then ok (0.61).
        if size = S then ok (0.7).   if size = NA then ok (0.45).   if size is unknown then ok (0.52).
        if income >= 10.5 then ok (ls 3, ln 0.5).  if since < 2020-01-01 then ok (ls 1.2, ln 0.7).
        if smoker then ok (ls 0.2, ln 1.4).  if absent then ok (0.9).
    """)
    rng = random.Random(0)
    cells = {
        "grade": [1.0, 2.0, 2.5, 3.0, 7.0, None],
        "married": [True, False, None],
        "Size": ["small", " S ", "m", "NA", "?", "Unknown", "", "XL"],
        "income": ["10.5", " 3 ", "", "NA", "1e3", None],
        "since": [date(2019, 12, 31), date(2020, 1, 1), None],
        "Smokes?": ["daily", "Daily", "never", None],
    }
    frame = pl.DataFrame({name: rng.choices(some, k=200) for name, some in cells.items()})
    assert_scores_as_predict(database, kb, frame, ignore=["absent"])


FORMULAS = [
    "x / y", "x mod y", "x ** y", "sqrt(x) + log(y)", "exp(x * 200)", "round(x) - floor(y) * ceiling(x)",
    "min(x, y, 2) - max(-x, abs(y))", "1 / 2 * x - -3",
]  # fmt: skip


def test_arithmetic_where_it_has_no_value(database):
    numbers = [None, 0.0, 1.0, -1.0, 0.1, -2.5, 2.5, 7.0, -400.0]
    frame = pl.DataFrame(
        [(k, x, y) for k in range(8) for x in numbers for y in numbers], ["k", "x", "y"], orient="row"
    )
    rules = [f"if k = {k} then z = {formula}." for k, formula in enumerate(FORMULAS)]
    scored = assert_scores_as_predict(database, kbshell.parse("\n".join(rules)), frame)
    assert 100 < scored["prediction"].null_count() < 400


KINDS = """
ask x: number.  ask day: date.  ask p.
goal tags: any of a, b, c.  goal due: date.  goal price: number.
goal stars: one of 1, 2, 3, 4, 5, 6 [cost 2 1.5].
let double = 2 * x.
if x in fuzzy(0, 2, 3, 5) then tags = a (0.9).
if double in fuzzy(2, 6, inf, inf) and tags = a then tags = b.
if x in {1, 4} or x in fuzzy(-inf, -inf, 0, 1) then tags = c (ls 3, ln 0.3).
if tags is unknown then stars = 1 (0.9).
if at least 2 of (p, tags = b, x > 3) then stars = 2 (0.8).
if price is known then stars = 5 (0.7).
if x > 0 then price = double.  if p then price = 4.  if x > 4 then price = 9 [priority 1].
if stars = 2 then due = day + 30.
otherwise due = day.
"""


@pytest.mark.parametrize("goal", ["tags", "due", "price", "stars"])
def test_every_kind_of_goal(database, goal):
    cells = [None, -1.0, 0.5, 1.0, 2.0, 2.5, 4.0, 4.5], [date(2024, 2, 28), None], [True, False, None]
    frame = pl.DataFrame(list(product(*cells)), ["x", "day", "p"], orient="row")
    scored = assert_scores_as_predict(database, kbshell.parse(KINDS), frame, goal=goal)
    assert scored["prediction"].n_unique() > 2


def layered_base(rules, levels, width):
    """Weighted rules over some inputs, and over the names of the level below."""
    rng, lines = random.Random(0), ["goal top."]
    for number in range(rules):
        level = number * levels // rules
        test = (
            f"x{rng.randrange(10)} > {rng.random():.3f} and {'not ' * rng.randrange(2)}p{rng.randrange(10)}"
        )
        test += f" or h{level - 1}_{rng.randrange(width)}" if level else ""
        head = "top" if level == levels - 1 else f"h{level}_{number % width}"
        lines.append(f"if {test} then {head} ({rng.uniform(0.4, 0.6):.3f}).")
    return kbshell.parse("\n".join(lines))


def layered_rows(count=10):
    rng = random.Random(0)
    numbers = {f"x{at}": [rng.random() for _ in range(count)] for at in range(10)}
    return pl.DataFrame(numbers | {f"p{at}": rng.choices([True, False, None], k=count) for at in range(10)})


def test_many_rules(database):
    assert_scores_as_predict(
        database, layered_base(1000 if database.dialect != "duckdb" else 200, 5, 20), layered_rows()
    )


@pytest.mark.parametrize(("rules", "levels", "width"), [(2500, 1, 1), (400, 200, 1)], ids=["wide", "deep"])
@pytest.mark.slow
def test_more_rules_than_columns_and_many_levels(sqlite, rules, levels, width):
    assert_scores_as_predict(sqlite, layered_base(rules, levels, width), layered_rows())


def test_deep_and_long_premises(sqlite):
    nested = "p0"
    for at in range(60):
        nested = f"not (x{at % 10} > 0.{at} {'and' if at % 2 else 'or'} {nested})"
    long = " or ".join(f"(p{at % 10} and x{at % 7} > 0.{at})" for at in range(1200))
    total = " + ".join(f"sqrt(x{at % 10})" for at in range(150))
    kb = kbshell.parse(f"if {nested} then h (0.8). if {long} then h (0.3). if {total} > 100 then h (0.6).")
    assert_scores_as_predict(sqlite, kb, layered_rows())


@pytest.mark.parametrize("dialect", SEEDS)
def test_the_query_grows_linearly(dialect):
    small, large = (len(kbshell.export(layered_base(10 * n, n, 2), "sql", dialect=dialect)) for n in (6, 24))
    assert large < 4.2 * small


def test_a_cell_that_is_neither_yes_nor_no_stops_the_query(database):
    database.load("cases", pl.DataFrame({"p": ["yes", "perhaps"]}))
    with pytest.raises(Exception, match="perhaps in p is neither yes nor no"):
        database.run(kbshell.export(kbshell.parse("if p then q."), "sql", dialect=database.dialect))


def test_sqlite_scores_a_view_and_takes_no_word_for_a_number(sqlite):
    kb = kbshell.parse("if x < 1 then q (0.8).")
    sqlite.connection.execute("CREATE VIEW few AS SELECT 0 AS x UNION ALL SELECT 2")
    names, rows = sqlite.run(kbshell.export(kb, "sql", dialect="sqlite", table="main.few"))
    assert names == ["x", "prediction", "belief", "base_version"]
    assert rows == [(0, 1, pytest.approx(0.8), kb.version), (2, None, None, kb.version)]
    sqlite.load("cases", pl.DataFrame({"x": ["1,5"]}))
    with pytest.raises(Exception, match="1,5 in x is not a number"):
        sqlite.run(kbshell.export(kb, "sql", dialect="sqlite"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("goal a. if p or b then a. if a then b.", {}, "recursion through `a`, `b`"),
        ("ask child: list. let n = count(child(_)). if n > x then g.", {}, "the entities of `child`"),
        ("if p then g.", {"goal": "p"}, "No rule concludes `p`"),
        ("if p then g.", {"dialect": "oracle"}, "The dialects are duckdb, sqlite"),
        ("if p then g.", {"table": "a..b"}, "not the name of a table"),
        ("if '${p}' then g.", {"dialect": "spark"}, "Spark cannot spell"),
        ("likes(a, b).", {}, "no goal"),
    ],
)
def test_what_cannot_be_said_is_refused_by_name(text, options, message):
    with pytest.raises(KbshellError, match=message):
        kbshell.export(kbshell.parse(text), "sql", **options)


def test_a_goal_that_needs_no_relation_is_exported(sqlite):
    kb = kbshell.parse("goal g. likes(a, b). if likes(a, _) then other. if p then g (0.8).")
    assert_scores_as_predict(sqlite, kb, pl.DataFrame({"p": [True, False]}))


def test_the_results_can_be_filtered(database):
    kb, frame = layered_base(20, 4, 1), layered_rows()
    database.load("cases", frame)
    query = kbshell.export(kb, "sql", dialect=database.dialect)
    _, [(count,)] = database.run(
        f"SELECT count(*) FROM ({query}) AS scored WHERE prediction AND belief > 0.51"
    )
    assert 0 < count == len(kb.predict(frame).filter("prediction", pl.col("belief") > 0.51))


def test_too_many_levels_are_refused():
    with pytest.raises(KbshellError, match="the limit for Spark is 120"):
        kbshell.export(layered_base(150, 150, 1), "sql", dialect="spark")


@pytest.mark.engines
def test_the_spark_example(spark, examples, tmp_path):
    data = examples / "penguins.csv"
    kb = kbshell.learn(data)
    runpy.run_path(examples / "score_with_spark.py")["score"](
        spark.session, kb, str(data), str(tmp_path / "out")
    )
    scored, expected = pl.read_parquet(tmp_path / "out" / "*.parquet"), kb.predict(data)
    assert scored["prediction"].equals(expected["prediction"])
    assert (scored["belief"] - expected["belief"]).abs().max() < 1e-9


def test_the_command(cli, duckdb, tmp_path):
    (tmp_path / "a.kb").write_text("ask size: one of S, M, L. if size = S then fits (0.9).")
    duckdb.load("shirts", pl.DataFrame({"Größe": ["klein", "L"]}))
    options = "--table", "shirts", "--column", "size=Größe", "--value", "size:S=klein"
    assert cli("export", "a.kb", *options, "-o", "a.sql").status == 0
    names, rows = duckdb.run((tmp_path / "a.sql").read_text())
    assert (names[:3], [row[:3] for row in rows]) == (
        ["Größe", "prediction", "belief"],
        [("klein", True, pytest.approx(0.9)), ("L", None, None)],
    )
    assert "goes with --to sql" in cli("export", "a.kb", "--to", "json", "--table", "t").err
    assert "is an input" in cli("export", "a.kb", "--to", "sql", "-o", "a.kb").err


LOOK_UPS = """
ask income: money.  ask children: integer.  ask region: text.
relation zone from "zones.csv".
band(12570, 50270, 0.2).  band(50270, 1000000000, 0.4).  cap(1, 4328).  cap(2, 7152).
let tax = sum(max(0, min(income, H) - L) * R, band(L, H, R)).
if cap(children, M) then credit = M.  otherwise credit = 0.
goal due: money.
if zone(region, F) then due = round((tax - credit) * F, 2).
"""


def test_fixed_tables_are_written_into_the_query(database, tmp_path):
    (tmp_path / "zones.csv").write_text("region,factor\nnorth,1.1\nsouth,0.95\n")
    (tmp_path / "tax.kb").write_text(LOOK_UPS)
    cells = [60000.0, 12000.0, None], [2, 0, None], ["North", "south", "west", None]
    frame = pl.DataFrame(list(product(*cells)), ["income", "children", "region"], orient="row")
    scored = assert_scores_as_predict(database, kbshell.load(tmp_path / "tax.kb"), frame, exact=True)
    assert scored["prediction"][0] == 4708


def test_arithmetic_for_spark_has_no_nullif():
    """Spark takes exponential time to analyse one inside another."""
    kb = kbshell.parse("goal z: number. let z = round(max(x, 1) * y / (x - y), 2) + x mod y + x ** y.")
    assert "nullif" not in kbshell.export(kb, "sql", dialect="spark")


def test_today_is_the_current_date_and_a_column_of_that_name_is_not_passed_over(database):
    kb = kbshell.parse("ask born: date. goal age: integer. let age = years(born, today).")
    frame = pl.DataFrame({"born": [date(2000, 2, 29), date(date.today().year - 1, 1, 1)]})
    assert assert_scores_as_predict(database, kb, frame)["prediction"][1] == 1
    database.load("cases", frame.with_columns(today=date(2018, 2, 28)))
    with pytest.raises(Exception, match=r"(?i)ambiguous"):
        database.run(kbshell.export(kb, "sql", dialect=database.dialect))


ADVICE = """
currency EUR.
ask who: text.  ask pay: money in -10..inf.  ask kids: integer.
ask day: date.  ask p.  ask owns: any of car, house.
ask job: one of none, clerk [default none].  label job = none "Out of work".
goal sum: money.  goal letter: text.  define rich.
if kids > 0 then sum += pay / 7 * kids.
if pay > 5000 then rich.
if sum != 0 then say "{who} ({job}) gets {sum}, as of {day}.".
if p or kids > 1 then say "{kids} and {p}; {owns}, {rich}.", say "It's {{so}}.".
if p then say "It's {{so}}." [stop].
ask car: money in 0..900.  let most = min(sum, car).  let fee = car + 5.  let least = max(car * pay, 1).
if p then say "{fee}; {least}.".  if not p then say "{most}!" [stop].
if who is known and day is known and sum is known then letter = 'Dear {who}: {sum} on {day}'.
"""


@pytest.mark.parametrize(("goal", "day"), [("sum", "day: date [required]"), ("letter", "day: date")])
def test_advice_and_joined_texts_read_as_in_predict(database, goal, day):
    rng = random.Random(0)
    cells = {
        "who": ["Ann", "O'Neil", None],
        "pay": [0.0, 0.35, -7.0, -99.0, 7000.0, 8641975.23, 699.97, None],
        "kids": [0.0, 1.0, 2.0, 12345.0, 1.5, None],
        "day": [date(2024, 2, 29), date(1999, 12, 1), None],
        "p": [1.0, 0.0, 0.75, None],
        "owns": ["car", "car; house", "none", None],
        "job": ["clerk", "cook", None],
        "car": [20.0, None],
    }
    frame = pl.DataFrame({name: rng.choices(some, k=150) for name, some in cells.items()})
    base = kbshell.parse(ADVICE.replace("day: date", day))
    scored = assert_scores_as_predict(database, base, frame, goal=goal)
    assert scored["advice"].str.contains("from €5.00 to €905.00; at least €1.00").any()
    assert scored["advice"].str.contains("Ann .Out of work. gets €").any()
    assert scored["problem"].n_unique() == 4 and scored["prediction"].n_unique() > 5


def test_a_share_of_nothing_does_not_stop_the_query(database):
    kb = kbshell.parse("ask p. goal points: number. if p then points += 3 [share 0.25].")
    scored = assert_scores_as_predict(database, kb, pl.DataFrame({"p": [True, False, None]}))
    assert scored["prediction"].to_list() == [3, 0, 0.75]


def test_entities_are_refused_once():
    kb = kbshell.parse("ask child: list. ask ill(C) [when child(C)]. if child(C) and ill(C) then g.")
    with pytest.raises(kbshell.LanguageError) as error:
        kbshell.export(kb, "sql")
    assert len(error.value.diagnostics) == 1
