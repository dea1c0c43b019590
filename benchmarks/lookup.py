"""A look-up of logical rules beside zen-engine, and an edit followed by the next question."""

import json
import random
from functools import partial

import zen

import kbshell
from benchmarks.engine import Layered, loaded
from benchmarks.harness import Cost, arguments, ratio, table, timed

REGIONS, CASES = 10, 50


def rows_of(size):
    """A region and a range of amounts give a fee."""
    return [(f"r{index % REGIONS}", index // REGIONS * 100, index * 7 % 1000 + 0.5) for index in range(size)]


def as_rules(rows):
    rules = (
        f"if region = {r} and amount >= {low} and amount < {low + 100} then fee = {fee}."
        for r, low, fee in rows
    )
    return "\n".join(["goal fee: number.", *rules])


def as_zen(rows):
    rules = [
        {"_id": str(index), "region": f'"{region}"', "amount": f"[{low}..{low + 100})", "fee": str(fee)}
        for index, (region, low, fee) in enumerate(rows)
    ]
    inputs, outputs = (
        [{"id": n, "name": n, "field": n} for n in names] for names in (["region", "amount"], ["fee"])
    )
    content = {"hitPolicy": "first", "inputs": inputs, "outputs": outputs, "rules": rules}
    nodes = [
        {"id": "in", "name": "in", "type": "inputNode"},
        {"id": "table", "name": "table", "type": "decisionTableNode", "content": content},
        {"id": "out", "name": "out", "type": "outputNode"},
    ]
    edges = [{"id": a, "sourceId": a, "targetId": b} for a, b in (("in", "table"), ("table", "out"))]
    return zen.ZenEngine().create_decision(json.dumps({"nodes": nodes, "edges": edges}))


def look_up(size):
    rng, rows = random.Random(size), rows_of(size)
    kb, decision = loaded(as_rules(rows)), as_zen(rows)
    cases = [
        {"region": region, "amount": low + rng.randrange(100)}
        for region, low, _ in rng.choices(rows, k=CASES)
    ]
    ours, fees = timed(lambda: [kb.run(case).decisions["fee"] for case in cases], repeat=15)
    theirs, expected = timed(lambda: [decision.evaluate(case)["result"]["fee"] for case in cases], repeat=15)
    assert fees == expected
    ours, theirs = Cost(ours.seconds / CASES), Cost(theirs.seconds / CASES)
    return f"Look up a case in {size:,} rules", ours, f"zen {theirs}", ratio(ours, theirs)


def edits(title, text, rules):
    """Each edit is followed by the next question. The first is timed once, and the others at their best."""
    kb = kbshell.parse(text)
    case, numbers = kb.consult(), iter(range(51, 99))
    case.next_question()

    def work(rule):
        kb.add(rule.format(next(numbers)))
        return case.next_question()

    yield f"The first edit of 10,000 {title}", timed(partial(work, rules["a rule"]), repeat=1)[0], "", ""
    for what, rule in rules.items():
        yield f"… add {what}", timed(partial(work, rule), repeat=7)[0], "", ""


def measurements():
    yield from map(look_up, (10, 100, 2_000, 10_000))
    layered = {
        "a rule": "if n2_1 and n2_2 then n3_3 (0.{}).",
        "one with a new input": "if n2_1 and input{} then n3_3 (0.6).",
        "one with a new conclusion": "if n2_1 and n2_2 then goal{} (0.6).",
        "a declaration": "ask number{}: number.",
    }
    yield from edits("layered rules", Layered(10_000).kb(), layered)
    listed = {
        "a rule": "if region = r1 and amount < -{} then fee = 1.",
        "one with a new value": "if region = s{} then fee = 1.",
    }
    yield from edits("rules in a look-up", as_rules(rows_of(10_000)), listed)


def main():
    arguments(__doc__)
    table("Look-ups and edits", ["Work", "kbshell", "Peer", "Ratio"], measurements())


if __name__ == "__main__":
    main()
