"""Decision tables beside zen-engine and pyDMNrules: one case, a file of cases, and `check`."""

import csv
import json
import random
import tempfile
import time
from pathlib import Path
from xml.sax.saxutils import escape

import pyDMNrules
import zen

import kbshell
from benchmarks.harness import Cost, arguments, ratio, table, timed

COLUMNS = ("region", "plan", "amount")
FILE_CASES = 100_000


def tariff(size):
    """Rows of a region, a plan and a band of amounts, and cases that fall evenly on them."""
    regions, bands = (1, size // 2) if size < 100 else (10, size // 20)
    keys = [(r, p, b) for r in range(regions) for p in ("basic", "full") for b in range(bands)]
    rows = [
        (f'"r{r}"', f'"{p}"', f"[{b * 100}..{b * 100 + 100})", str(fee))
        for fee, (r, p, b) in enumerate(keys, 1)
    ]
    draw = random.Random(size)
    chosen = draw.choices(keys, k=FILE_CASES)
    return rows, [dict(zip(COLUMNS, (f"r{r}", p, b * 100 + draw.randrange(100)))) for r, p, b in chosen]


def write_csv(path, header, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def ours(rows, policy, folder):
    write_csv(folder / "fees.csv", (*COLUMNS, "fee"), rows)
    (folder / "fees.kb").write_text(f'ask amount: number. table fee from "fees.csv" [{policy}].')
    return kbshell.load(folder / "fees.kb")


def with_zen(rows):
    content = {
        "hitPolicy": "first",
        "inputs": [{"id": name, "name": name, "field": name} for name in COLUMNS],
        "outputs": [{"id": "fee", "name": "fee", "field": "fee"}],
        "rules": [{"_id": str(at), **dict(zip((*COLUMNS, "fee"), row))} for at, row in enumerate(rows)],
    }
    kinds = {"in": "inputNode", "table": "decisionTableNode", "out": "outputNode"}
    nodes = [
        {"id": key, "name": key, "type": kind, "position": {"x": 0, "y": 0}} for key, kind in kinds.items()
    ]
    nodes[1]["content"] = content
    edges = [
        {"id": a + b, "sourceId": a, "targetId": b, "type": "edge"}
        for a, b in (("in", "table"), ("table", "out"))
    ]
    decision = zen.ZenEngine().create_decision(
        zen.ZenDecisionContent(json.dumps({"nodes": nodes, "edges": edges}))
    )
    return lambda case: decision.evaluate(case)["result"]["fee"]


def as_dmn(rows):
    def entries(tag, cells):
        return "".join(f"<{tag}><text>{escape(cell)}</text></{tag}>" for cell in cells)

    inputs = "".join(
        f'<input id="{n}" label="{n}"><inputExpression><text>{n}</text></inputExpression></input>'
        for n in COLUMNS
    )
    rules = "".join(
        f'<rule id="r{at}">{entries("inputEntry", row[:3])}{entries("outputEntry", row[3:])}</rule>'
        for at, row in enumerate(rows)
    )
    return (
        '<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" name="fees" namespace="fees">'
        '<decision id="d" name="fees"><variable name="fees"/><decisionTable hitPolicy="FIRST">'
        f'{inputs}<output name="fee" label="fee"/>{rules}</decisionTable></decision></definitions>'
    )


def with_pydmn(rows):
    model = pyDMNrules.DMN()
    status = model.useXML(as_dmn(rows))
    assert not status, status
    return lambda case: model.decide(dict(case))[1]["Result"]["fee"]


def per_case(decide, cases, seconds=0.5):
    """The mean time of as many cases as fit in the time, and their results."""
    decide(cases[0])
    results, start = [], time.perf_counter()
    for case in cases:
        results.append(decide(case))
        if time.perf_counter() - start > seconds and len(results) > 2:
            break
    return Cost((time.perf_counter() - start) / len(results)), results


def measure(size, folder):
    rows, cases = tariff(size)
    kb = ours(rows, "first", folder)
    own, fees = per_case(lambda case: kb.run(case).decisions["fee"], cases)
    peers = [per_case(make(rows), cases) for make in (with_zen, with_pydmn)[: 1 + (size <= 1000)]]
    assert all(mine == theirs for _, results in peers for mine, theirs in zip(fees, results))
    best = min(cost for cost, _ in peers)
    write_csv(folder / "cases.csv", COLUMNS, [case.values() for case in cases])
    whole, _ = timed(lambda: kb.predict(folder / "cases.csv"), repeat=2)
    theirs = Cost(best.seconds * FILE_CASES)  # they decide a file case by case, and its reading is left out
    slower = peers[1][0] if len(peers) > 1 else "not run"
    return f"{size:,}", own, peers[0][0], slower, ratio(own, best), whole, ratio(whole, theirs)


def checking(size, policy, folder):
    """One row in a hundred is missing, and one in a hundred is widened."""
    rows = [row for at, row in enumerate(tariff(size)[0]) if at % 100 != 50]
    rows = [
        (*row[:2], row[2].replace(")", "]"), row[3]) if at % 100 == 7 else row for at, row in enumerate(rows)
    ]
    load, kb = timed(lambda: ours(rows, policy, folder), repeat=1)
    check, findings = timed(kb.check, repeat=1)
    return f"{size:,}", policy, load, check, len(findings)


def main():
    arguments(__doc__)
    with tempfile.TemporaryDirectory() as name:
        headers = [
            "Rows",
            "One case",
            "zen-engine",
            "pyDMNrules",
            "Against the better",
            "100,000 cases",
            "Against the better",
        ]
        table("Deciding", headers, (measure(size, Path(name)) for size in (10, 100, 1000, 10_000)))
        checks = (checking(10_000, policy, Path(name)) for policy in ("unique", "first"))
        table("Checking", ["Rows", "Policy", "Loading", "`check`", "Findings"], checks)


if __name__ == "__main__":
    main()
