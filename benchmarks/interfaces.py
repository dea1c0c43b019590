"""Every feature through every interface, on a small input, a usual one and ten times that.

The command line is a whole process, with its peak memory. The shell and Python have their libraries loaded
already, and read their files afresh. The other benchmarks set each feature beside its peers.
"""

import contextlib
import os
import random
import re
import shlex
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import kbshell
from benchmarks.engine import Layered
from benchmarks.harness import KBSHELL, arguments, process, table, timed
from benchmarks.ilp import write_trains
from benchmarks.tables import make_frame, make_rules
from kbshell.shell.repl import Shell
from kbshell.shell.session import Session

SCALES = (1, 10, 100)
UNITS = {"rules": 100, "rows": 1000, "objects": 100, "facts": 1000, "trains": 100, "trials": 1000}
FINDING = ("check", "fmt")  # exit with 1 when they find something


class Feature(NamedTuple):
    unit: str
    command: str
    python: str

    @property
    def name(self):
        return re.match(r"(cases )?\w+", self.command)[0]


FEATURES = [
    Feature("rules", "run rules.kb --set n0_0", "load('rules.kb').run({{'n0_0': True}}).beliefs"),
    Feature("rules", "check rules.kb", "check('rules.kb')"),
    Feature("rules", "test rules.kb", "load('rules.kb').test()"),
    Feature("rules", "fmt --check rules.kb", "formatted(open('rules.kb').read())"),
    Feature("rules", "diff rules.kb other.kb", "diff(load('rules.kb'), load('other.kb'))"),
    Feature("rules", "merge rules.kb other.kb -o out.kb", "merge('rules.kb', 'other.kb')"),
    Feature("rules", "graph rules.kb --to dot -o out", "graph(load('rules.kb')).to_dot()"),
    Feature("rules", "export rules.kb --to json -o out", "export(load('rules.kb'), 'json')"),
    Feature("rules", "import rules.json -o out.kb", "import_base('rules.json')"),
    Feature("rules", "abduce causes.kb n1_0 n1_1", "abduce('causes.kb', {{'n1_0': True, 'n1_1': True}})"),
    Feature("facts", "query tree.kb 'above(X, Y)' --count", "load('tree.kb').query('above(X, Y)')"),
    Feature("rows", "learn t.csv -o out.kb", "learn('t.csv')"),
    Feature("rows", "predict flat.kb t.csv -o out", "load('flat.kb').predict('t.csv')"),
    Feature("rows", "evaluate flat.kb t.csv", "load('flat.kb').evaluate('t.csv')"),
    Feature("rows", "report flat.kb t.csv -o out", "report(load('flat.kb'), 't.csv')"),
    Feature("rows", "compare t.csv --methods kex+,bayes", "compare('t.csv', ['kex+', 'bayes'])"),
    Feature("rows", "revise stale.kb t.csv -o out.kb", "revise('stale.kb', 't.csv')"),
    Feature("rows", "tune stale.kb t.csv -o out.kb", "tune('stale.kb', 't.csv')"),
    Feature("rows", "cases import t.csv -o out.cases", "import_cases('t.csv', 'out.cases').close()"),
    Feature(
        "rows", "cases solve t.cases --set x0=5 --set x1=9", "CaseBase('t.cases').solve({{'x0': 5, 'x1': 9}})"
    ),
    Feature("rows", "stream t.csv", "stream('t.csv')"),
    Feature("objects", "cluster few.csv", "cluster('few.csv')"),
    Feature("trains", "induce trains.kb -o out.kb", "induce('trains.kb')"),
    Feature(
        "trials",
        "evolve multiplexer-11 --trials {trials} -o out.kb",
        "evolve('multiplexer-11', trials={trials}).kb",
    ),
]


def write_inputs(sizes):
    """Inputs in the current folder. The labels are drawn from 30 rules, of which `stale.kb` lacks five."""
    layered, chance = Layered(sizes["rules"], seed=1), random.Random(1)
    tests = "".join(
        f'\ntest "{at}": given {name} expect {name}.' for at, name in enumerate(layered.true[:20])
    )
    Path("rules.kb").write_text(layered.kb() + tests + "\n")
    Path("other.kb").write_text(layered.kb().replace("(0.6)", "(0.7)"))
    Path("causes.kb").write_text(re.sub(r" \(0\.\d+\)", "", layered.kb()))
    Path("rules.json").write_text(kbshell.export(kbshell.load("rules.kb"), "json"))
    edges = "".join(f"over({chance.randrange(node)}, {node}).\n" for node in range(1, sizes["facts"]))
    Path("tree.kb").write_text(edges + "above(X, Y) :- over(X, Y). above(X, Z) :- over(X, Y), above(Y, Z).")
    write_trains(Path("trains.kb"), sizes["trains"])
    truth, frame = make_rules(30)[0], make_frame(sizes["rows"])
    Path("flat.kb").write_text(truth)
    Path("stale.kb").write_text("\n".join(truth.splitlines()[:-5]))
    good = kbshell.parse(truth).predict(frame)["belief_good"] > np.random.default_rng(1).random(len(frame))
    frame.with_columns(label=pl.Series(["bad", "good"]).gather(good.cast(int))).write_csv("t.csv")
    frame.head(sizes["objects"]).write_csv("few.csv")
    kbshell.import_cases("t.csv", "t.cases").close()


def clear_outputs():
    for path in Path().glob("out*"):
        path.unlink()


def in_shell(line):
    with open(os.devnull, "w") as sink, contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
        assert Shell(Session()).obey(line) < 2, line


def costs(feature, sizes):
    line, code = feature.command.format(**sizes), feature.python.format(**sizes)
    clear_outputs()
    whole, _ = process(*KBSHELL, *shlex.split(line), repeat=1, statuses=(0, int(feature.name in FINDING)))
    public = {name: getattr(kbshell, name) for name in kbshell.__all__}
    repeat = 2 if whole.seconds < 2 else 1
    shell, _ = timed(lambda _: in_shell(line), repeat, clear_outputs)
    python, _ = timed(lambda _: eval(code, public), repeat, clear_outputs)
    return f"{whole}", f"{shell} / {python}"


def measurements(root):
    sizes = {root / str(scale): {unit: scale * count for unit, count in UNITS.items()} for scale in SCALES}
    for folder in sizes:
        folder.mkdir()
        with contextlib.chdir(folder):
            write_inputs(sizes[folder])
    for feature in FEATURES:
        row = [f"`{feature.name}`", f"{UNITS[feature.unit]:,} {feature.unit}"]
        for folder in sizes:
            with contextlib.chdir(folder):
                row += costs(feature, sizes[folder])
        yield row


def main():
    arguments(__doc__)
    warnings.simplefilter("ignore")
    headers = [title for scale in SCALES for title in (f"×{scale}: process", "shell / Python")]
    with tempfile.TemporaryDirectory() as root:
        table("Every feature, every interface", ["Command", "×1 is", *headers], measurements(Path(root)))


if __name__ == "__main__":
    main()
