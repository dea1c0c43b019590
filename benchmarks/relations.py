"""Relations beside clingo, tabled SWI-Prolog, DuckDB and, with --full, CLIPS.

    python -m benchmarks.relations [--full]

The workloads are generated, so no data folder is needed. Each engine's time is the CPU time from loaded
facts to the count of the result, on one thread. Every count is checked against kbshell's.
"""

import gc
import math
import random
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import clingo
import duckdb
import pyarrow

import kbshell
from benchmarks.harness import KBSHELL, Cost, arguments, process, ratio, table

LEFT = "r(X,Y) :- e(X,Y). r(X,Z) :- r(X,Y), e(Y,Z)."
RIGHT = "r(X,Y) :- e(X,Y). r(X,Z) :- e(X,Y), r(Y,Z)."
CLOSURE = "r(x, y) as (select x, y from e union select r.x, e.y from r join e on r.y = e.x)"


class Work(NamedTuple):
    """Rules over `e/2` that define `r`, in Prolog, and the same as SQL's common table expressions."""

    title: str
    edges: list
    rules: str
    sql: str | None
    goal: str = "r(X,Y)"

    @property
    def facts(self):
        return "".join(f"e({x},{y}).\n" for x, y in self.edges)

    @property
    def text(self):
        return self.rules.replace(". ", ".\n") + "\n" + self.facts


def graph(nodes, edges, name=lambda node: node):
    pairs = random.Random(nodes).sample(range(nodes * nodes), edges)
    return [(name(pair // nodes), name(pair % nodes)) for pair in pairs]


def chain(nodes):
    return [(node, node + 1) for node in range(nodes - 1)]


def headline():
    yield Work("Closure, random graph of 1,000 nodes and 5,000 edges", graph(1000, 5000), LEFT, CLOSURE)
    yield Work("Closure, chain of 1,500 nodes", chain(1500), LEFT, CLOSURE)
    yield Work(
        "Same generation, tree of 2,047 nodes",
        [(node, node // 2) for node in range(2, 2048)],
        r"r(X,Y) :- e(X,P), e(Y,P), X \= Y. r(X,Y) :- e(X,P), r(P,Q), e(Y,Q).",
        """r(x, y) as (select a.x, b.x from e a join e b on a.y = b.y and a.x <> b.x
        union select a.x, b.x from r join e a on a.y = r.x join e b on b.y = r.y)""",
    )


def general():
    yield Work("Right-recursive closure, chain of 1,500", chain(1500), RIGHT, CLOSURE)
    yield Work(
        "Non-linear closure, chain of 300", chain(300), "r(X,Y) :- e(X,Y). r(X,Z) :- r(X,Y), r(Y,Z).", None
    )
    yield Work(
        "Triangles, 2,000 nodes and 60,000 edges",
        graph(2000, 60_000),
        "r(X,Y,Z) :- e(X,Y), e(Y,Z), e(Z,X).",
        "r as (select a.x, a.y, b.y from e a join e b on a.y = b.x join e c on c.x = b.y and c.y = a.x)",
        "r(X,Y,Z)",
    )
    yield Work(
        "Negation: unreachable pairs, 1,000 nodes",
        graph(1000, 1500),
        LEFT.replace("r(", "p(") + r" n(X) :- e(X,_). n(X) :- e(_,X). r(X,Y) :- n(X), n(Y), \+ p(X,Y).",
        """p(x, y) as (select x, y from e union select p.x, e.y from p join e on p.y = e.x),
        n as (select x from e union select y from e),
        r as (select a.x, b.x from n a, n b
        where not exists (select 1 from p where p.x = a.x and p.y = b.x))""",
    )
    named = graph(1000, 5000, "customer_{:07}".format)
    yield Work("String keys: closure of the random graph", named, LEFT, CLOSURE)
    clusters = random.Random(0)
    scattered = [
        (node, node - node % 25 + clusters.randrange(25)) for node in range(40_000) for _ in range(3)
    ]
    yield Work(
        "Many constants: closure of 1,600 clusters of 25", list(dict.fromkeys(scattered)), LEFT, CLOSURE
    )


def cpu(work, setup, repeat=3):
    """The least CPU time of some calls, and the last result."""
    best = math.inf
    for _ in range(repeat):
        given = setup()
        gc.collect()
        start = time.process_time()
        result = work(given)
        best = min(best, time.process_time() - start)
    return Cost(best), result


def ours(work, repeat=3):
    return cpu(lambda case: len(case.query(work.goal)), lambda: loaded(work), repeat)


def loaded(work):
    """A case of a new base, since those of one base share what is derived."""
    case = kbshell.parse(work.text).consult()
    case.query("e(X, X), fail")
    return case


def for_clingo(text):
    control = clingo.Control(["--warn=none"])
    control.add("base", [], text.replace("\\+", "not").replace("\\=", "!="))
    return control


def with_clingo(work):
    def ground(control):
        control.ground([("base", [])])
        return control

    cost, control = cpu(ground, lambda: for_clingo(work.text), repeat=1)
    atoms = control.symbolic_atoms  # walking a million of them from Python takes longer than the work
    others = (each for each in atoms.signatures if each[0] != "r")
    return cost, len(atoms) - sum(1 for each in others for _ in atoms.by_signature(*each))


def prolog(text, goal):
    """The CPU time of a goal in SWI-Prolog, and the value that it gives N."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "work.pl").write_text(text)
        timing = (
            f"statistics(cputime, A), {goal}, statistics(cputime, B), T is B - A, format('~w ~w', [T, N])"
        )
        command = ["swipl", "--table-space=8g", "-q", "-g", timing, "-t", "halt"]
        loaded = [] if "consult" in goal else ["work.pl"]
        output = subprocess.run([*command, *loaded], cwd=folder, capture_output=True, text=True, check=True)
    seconds, count = output.stdout.split()
    return Cost(float(seconds)), int(count)


def with_prolog(work):
    """A negated relation is tabled whole and first, or each test of a pair would make a table of its own."""
    tables, goal = f":- table r/{work.goal.count(',') + 1}.", f"aggregate_all(count, {work.goal}, N)"
    if "\\+ p(" in work.rules:
        tables, goal = f"{tables}\n:- table n/1, p/2 as subsumptive.", f"forall(p(_, _), true), {goal}"
    return prolog(f"{tables}\n{work.text}", goal)


def with_duckdb(work):
    database = duckdb.connect(config={"threads": 1})
    database.from_arrow(pyarrow.table(dict(zip("xy", map(list, zip(*work.edges)))))).create("e")
    query = f"with recursive {work.sql} select count(*) from r"
    return cpu(lambda _: database.execute(query).fetchall()[0][0], lambda: None)


def with_clips(work):
    import clips

    def pattern(literal):
        if "\\=" in literal:
            return "(test (neq ?{} ?{}))".format(*literal.split(" \\= "))
        name, *words = re.findall(r"\w+", literal)
        fact = f"({name} {' '.join('?' + word.strip('_') for word in words)})"
        return f"(not {fact})" if literal.startswith("\\+") else fact

    def prepare():
        environment = clips.Environment()
        for at, rule in enumerate(work.rules.removesuffix(".").split(". ")):
            head, body = rule.split(" :- ")
            patterns = " ".join(map(pattern, body.split(", ")))
            salience = f"(declare (salience {-('+' in body)}))"
            environment.build(f"(defrule r{at} {salience} {patterns} => (assert {pattern(head)}))")
        return environment

    def run(environment):
        for x, y in work.edges:
            environment.assert_string(f"(e {x} {y})")
        environment.run()
        return environment

    cost, environment = cpu(run, prepare, repeat=1)
    return cost, environment.eval("(length$ (find-all-facts ((?f r)) TRUE))")


def compare(title, works, engines):
    shares = []

    def rows():
        for work in works:
            cost, count = ours(work)
            theirs = [engine(work) for engine in engines.values()]
            sql = with_duckdb(work) if work.sql else None
            assert all(each[1] == count for each in (*theirs, sql) if each), (work.title, count, theirs, sql)
            shares.extend([sql[0].seconds / cost.seconds] if sql else [])
            costs = [each[0] for each in theirs]
            yield work.title, f"{count:,}", cost, *costs, ratio(cost, min(costs)), sql[0] if sql else "–"

    table(title, ["Work", "Tuples", "kbshell", *engines, "Against the best of those", "DuckDB"], rows())
    mean = math.prod(shares) ** (1 / len(shares))
    print(f"\nAgainst DuckDB, in the geometric mean: {ratio(Cost(1), Cost(mean))}.")


def retractions():
    last = "e(1498,1499)"
    for title, rules in (("left-recursive", LEFT), ("right-recursive", RIGHT)):
        work = Work(title, chain(1500), rules, None)

        def computed(work=work):
            case = loaded(work)
            case.query("r(X,Y)")
            return case

        def retract(case):
            case.retract(last)
            return len(case.query("r(X,Y)"))

        def solved(work=work):
            control = for_clingo(work.text.replace(f"{last}.", f"#external {last}."))
            control.ground([("base", [])])
            control.assign_external(clingo.parse_term(last), True)
            control.solve()
            return control

        def release(control):
            control.assign_external(clingo.parse_term(last), False)
            control.solve()

        (cost, count), (theirs, _) = cpu(retract, computed), cpu(release, solved, repeat=1)
        assert count == 1499 * 1498 // 2
        yield f"Retract the chain's last edge, {title}", cost, f"clingo {theirs}", ratio(cost, theirs)


def others():
    yield from retractions()
    facts = "".join(f"bought(c{at % 9973}, item{at * 7 % 4001}, {at}).\n" for at in range(100_000))
    cost, count = cpu(lambda _: len(kbshell.parse(facts).consult().query("bought(C, I, N)")), lambda: None)
    theirs = min(prolog(facts, "consult(work), aggregate_all(count, bought(_, _, _), N)") for _ in range(3))
    assert count == theirs[1]
    yield "Load and count 100,000 facts", cost, f"SWI-Prolog {theirs[0]}", ratio(cost, theirs[0])
    for title, edges in (("chain of 20,000", chain(20_000)), ("graph of 50,000", graph(50_000, 150_000))):
        work = Work(title, edges, LEFT, None, f"r({edges[0][0]},Y)")
        (cost, count), theirs = ours(work), with_prolog(work)
        assert count == theirs[1]
        yield f"All that one node reaches, {title}", cost, f"SWI-Prolog {theirs[0]}", ratio(cost, theirs[0])


def scaling():
    with tempfile.TemporaryDirectory() as folder:
        for title, edges in (
            ("Chain of 50", chain(50)),
            ("Chain of 1,500", chain(1500)),
            ("Chain of 4,500", chain(4500)),
            ("Random graph of 1,000", graph(1000, 5000)),
            ("Random graph of 3,200", graph(3200, 16_000)),
        ):
            work, path = Work(title, edges, LEFT, None), Path(folder, "closure.pl")
            path.write_text(work.text)
            cost, count = ours(work, repeat=2)
            whole, output = process(*KBSHELL, "query", path, work.goal, "--count", repeat=2)
            assert int(output) == count
            yield title, f"{count:,}", cost, f"{cost.seconds / count * 1e9:,.0f} ns", whole


def main():
    options = arguments(__doc__)
    if not shutil.which("swipl"):
        raise SystemExit("This benchmark needs SWI-Prolog: `swipl` is not on the path.")
    engines = {"clingo": with_clingo, "SWI-Prolog": with_prolog} | (
        {"CLIPS": with_clips} if options.full else {}
    )
    compare("Recursion", headline(), engines)
    compare("Other joins", general(), engines)
    table("Updates, loading and bound queries", ["Work", "kbshell", "Peer", "Ratio"], others())
    table("Scaling", ["Closure", "Tuples", "Python, CPU", "A tuple", "`kbshell query --count`"], scaling())


if __name__ == "__main__":
    main()
