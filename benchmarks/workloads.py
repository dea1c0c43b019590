"""The inputs of `interfaces`, written to the current folder, and the peers that do the same work on them."""

import json
import random
import re
from pathlib import Path

import clips as clips_library
import duckdb as duckdb_library
import numpy as np
import polars as pl
from clingo import Control
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import kbshell
from benchmarks import decision_tables as tariffs
from benchmarks.engine import Layered
from benchmarks.ilp import write_trains
from benchmarks.tables import make_frame, make_rules

UNITS = {"rules": 100, "table rows": 100, "entities": 3, "rows": 1000, "texts": 300, "objects": 30}
UNITS |= {"facts": 1000, "trains": 100, "clients": 300, "trials": 1000}
BATCH = 1000
ABOVE = "above(X, Y) :- over(X, Y). above(X, Z) :- over(X, Y), above(Y, Z)."


def sizes(scale):
    return {unit: scale * count for unit, count in UNITS.items()}


def write_inputs(sizes):
    chance = random.Random(1)
    write_rules(sizes["rules"])
    write_table(sizes["table rows"])
    write_family(sizes["entities"], chance)
    write_rows(sizes["rows"], sizes["objects"])
    write_tickets(sizes["texts"], chance)
    write_bank(sizes["clients"], chance)
    write_trains(Path("trains.kb"), sizes["trains"])
    edges = "".join(f"over({chance.randrange(node)}, {node}).\n" for node in range(1, sizes["facts"]))
    Path("tree.kb").write_text(edges + ABOVE)


def write_case(file, base, answers):
    """The answers for the command and Python, and as the body of a request."""
    Path(file).write_text(json.dumps(answers))
    Path(f"{base}.jsonl").write_text(json.dumps({"answers": answers}))


def write_rules(count):
    layered = Layered(count, seed=1)
    tests = (f'\ntest "{at}": given {name} expect {name}.' for at, name in enumerate(layered.true[:20]))
    Path("rules.kb").write_text(layered.kb() + "".join(tests) + "\n")
    Path("other.kb").write_text(layered.kb().replace("(0.6)", "(0.7)"))
    Path("causes.kb").write_text(re.sub(r" \(0\.\d+\)", "", layered.kb()))
    Path("advice.kb").write_text("".join(f'if x = {at} then say "Advice {at}.".\n' for at in range(count)))
    Path("rules.json").write_text(kbshell.export(kbshell.load("rules.kb"), "json"))
    write_case("rule.json", "rules", {"n0_0": True})
    layered.clips(Path())


def write_table(count):
    rows, cases = tariffs.tariff(count)
    tariffs.ours(rows, "first", Path())
    Path("fees.dmn").write_text(tariffs.as_dmn(rows))
    write_case("fee.json", "fees", cases[0])


def write_family(count, chance):
    children = [f"child{at}" for at in range(count)]
    answers = {
        "today": "2026-05-01",
        "born": "1980-01-01",
        "resident": True,
        "partner": False,
        "income": 30000,
    }
    for child in children:
        answers |= {f"birthday({child})": f"{chance.randint(2012, 2025)}-03-01", f"disabled({child})": False}
    write_case("family.json", "family", answers | {"child": children})


def write_rows(count, few):
    """The labels are drawn from 30 rules, of which `stale.kb` lacks five."""
    truth, frame, noise = make_rules(count=30)[0], make_frame(count), np.random.default_rng(1).random(count)
    Path("flat.kb").write_text(truth)
    Path("stale.kb").write_text("\n".join(truth.splitlines()[:-5]))
    belief = kbshell.parse(truth).predict(frame)["belief_good"]
    frame.with_columns(label=pl.Series(["bad", "good"]).gather((belief > noise).cast(int))).write_csv("t.csv")
    frame.with_columns(label=1000 * belief + 100 * noise).write_csv("amounts.csv")
    frame.head(few).write_csv("few.csv")
    batches = frame.select(name for name in frame.columns if re.search(rf"\b{name}\b", truth)).drop("label")
    bodies = (json.dumps({"cases": batch.to_dicts()}) for batch in batches.iter_slices(BATCH))
    Path("flat.jsonl").write_text("\n".join(bodies))
    kbshell.import_cases("t.csv", "t.cases").close()
    write_case("t.json", "t", {"x0": 5, "x1": 9})


def write_tickets(count, chance):
    """Each of 30 fixes has words of its own among common ones."""
    words = ["".join(chance.choices("aeioubdgklmnprst", k=chance.randint(3, 9))) for _ in range(3000)]
    fixes = [chance.randrange(30) for _ in range(count)]
    texts = [
        " ".join(chance.sample(words[fix * 20 : fix * 20 + 20], 3) + chance.sample(words, 8)) for fix in fixes
    ]
    pl.DataFrame({"problem": texts, "fix": [f"fix {fix}" for fix in fixes]}).write_csv("tickets.csv")
    kbshell.import_cases("tickets.csv", "tickets.cases").close()
    write_case("ticket.json", "tickets", {"problem": texts[0][4:]})


def write_bank(count, chance):
    """A client defaults after three late payments of eight."""
    late = [[chance.random() < 0.25 for _ in range(8)] for _ in range(count)]
    clients = [
        (f"c{at}", chance.randint(18, 80), "yes" if sum(each) >= 3 else "no") for at, each in enumerate(late)
    ]
    payments = [
        (f"c{at}", chance.randint(5, 900), "late" if is_late else "prompt")
        for at, each in enumerate(late)
        for is_late in each
    ]
    Path("bank").mkdir()
    tariffs.write_csv("bank/clients.csv", ("id", "age", "default"), clients)
    tariffs.write_csv("bank/payments.csv", ("client", "amount", "status"), payments)


def clips():
    environment = clips_library.Environment()
    environment.load("rules.clp")
    environment.assert_string("(n0_0)")
    environment.run()


def zen():
    rows = pl.read_csv("fees.csv", infer_schema=False).rows()
    return tariffs.with_zen(rows)(json.loads(Path("fee.json").read_text()))


def clingo():
    control = Control(["--warn=none"])
    control.load("tree.kb")
    control.ground()
    return [atom.symbol for atom in control.symbolic_atoms.by_signature("above", 2)]


def duckdb():
    return duckdb_library.connect().sql(f"select *, {make_rules(count=30)[1]} from 't.csv'").pl()


def boosted(trees, path):
    frame = pl.read_csv(path)
    return trees.fit(frame.drop("label").cast({pl.String: pl.Categorical}), frame["label"])


def boosted_classes():
    return boosted(HistGradientBoostingClassifier(), "t.csv")


def boosted_numbers():
    return boosted(HistGradientBoostingRegressor(), "amounts.csv")


PEERS = {clips: "CLIPS", zen: "zen", clingo: "clingo", duckdb: "DuckDB"}
PEERS |= dict.fromkeys([boosted_classes, boosted_numbers], "boosted trees")
