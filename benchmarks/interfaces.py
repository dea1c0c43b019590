"""Every feature through every interface, on a small input, a usual one and ten times that.

The command is a whole process, with its peak memory. The shell, Python and the peer have their libraries
loaded already, and read their files afresh. The service has loaded its bases, and records each decision.
"""

import contextlib
import json
import os
import re
import shlex
import tempfile
import warnings
from collections.abc import Callable
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import kbshell
from benchmarks import workloads as work
from benchmarks.harness import KBSHELL, arguments, process, ratio, table, timed
from benchmarks.service import serving
from kbshell.shell.repl import Shell
from kbshell.shell.session import Session

SMALL, USUAL, LARGE = 1, 10, 100
FINDING = ("check", "fmt", "monitor")  # exit with 1 when they find something
SERVED = ("rules.kb", "fees.kb", "family", "flat.kb", "t.cases", "tickets.cases")


class Feature(NamedTuple):
    unit: str
    command: str
    python: str
    about: str = ""
    route: str = ""  # its bodies are the lines of the file NAME.jsonl, where NAME is the base's
    peer: Callable[[], object] | None = None

    @property
    def name(self):
        return re.match(r"(cases )?\w+", self.command)[0]


FEATURES = [
    Feature(
        "rules",
        "run rules.kb --set n0_0",
        "load('rules.kb').run({{'n0_0': True}}).beliefs",
        "",
        "rules/decide",
        work.clips,
    ),
    Feature(
        "table rows",
        "run fees.kb --answers fee.json",
        "load('fees.kb').run(read('fee.json')).decisions",
        "a table",
        "fees/decide",
        work.zen,
    ),
    Feature(
        "entities",
        "run family --answers family.json",
        "load('family').run(read('family.json')).to_json()",
        "entities",
        "family/decide",
    ),
    Feature(
        "entities",
        "report family --answers family.json -o out",
        "letter(load('family').run(read('family.json')))",
        "a letter",
    ),
    Feature("rules", "check rules.kb", "check('rules.kb')"),
    Feature("table rows", "check fees.kb", "check('fees.kb')", "a table"),
    Feature("rules", "test rules.kb", "load('rules.kb').test()"),
    Feature("rules", "fmt --check rules.kb", "formatted(open('rules.kb').read())"),
    Feature("rules", "diff rules.kb other.kb", "diff(load('rules.kb'), load('other.kb'))"),
    Feature("rules", "merge rules.kb other.kb -o out.kb", "merge('rules.kb', 'other.kb')"),
    Feature("rules", "graph rules.kb --to dot -o out", "graph(load('rules.kb')).to_dot()"),
    Feature("rules", "translate advice.kb --lang es -o out.po", "translate(load('advice.kb'), 'es')"),
    Feature("rules", "export rules.kb --to json -o out", "export(load('rules.kb'), 'json')", "JSON"),
    Feature(
        "rules",
        "export rules.kb --to sql --goal n6_0 -o out",
        "export(load('rules.kb'), 'sql', goal='n6_0')",
        "SQL",
    ),
    Feature("table rows", "export fees.kb -o out.xlsx", "export(load('fees.kb'), 'xlsx')", "a workbook"),
    Feature(
        "rows",
        "export flat.kb --to scorecard --data t.csv -o out",
        "export(load('flat.kb'), 'scorecard', data='t.csv')",
        "a scorecard",
    ),
    Feature("rules", "import rules.json -o out.kb", "import_base('rules.json')", "JSON"),
    Feature("table rows", "import fees.dmn -o out.kb", "import_base('fees.dmn')", "DMN"),
    Feature("rules", "abduce causes.kb n1_0 n1_1", "abduce('causes.kb', {{'n1_0': True, 'n1_1': True}})"),
    Feature(
        "facts",
        "query tree.kb 'above(X, Y)' --count",
        "load('tree.kb').query('above(X, Y)')",
        peer=work.clingo,
    ),
    Feature("rows", "learn t.csv -o out.kb", "learn('t.csv')", "classes", peer=work.boosted_classes),
    Feature(
        "rows", "learn amounts.csv -o out.kb", "learn('amounts.csv')", "numbers", peer=work.boosted_numbers
    ),
    Feature(
        "rows",
        "predict flat.kb t.csv -o out",
        "load('flat.kb').predict('t.csv')",
        "",
        "flat/batch",
        work.duckdb,
    ),
    Feature(
        "rows",
        "predict flat.kb t.csv --explain -o out",
        "load('flat.kb').predict('t.csv', explain=True)",
        "reasons",
    ),
    Feature(
        "rows", "evaluate flat.kb t.csv --by c0", "evaluate(load('flat.kb'), 't.csv', by='c0')", "by group"
    ),
    Feature(
        "rows", "monitor flat.kb t.csv --against t.csv", "monitor(load('flat.kb'), 't.csv', against='t.csv')"
    ),
    Feature("rows", "report flat.kb t.csv -o out", "report(load('flat.kb'), 't.csv')"),
    Feature("rows", "compare t.csv --methods kex+,bayes", "compare('t.csv', ['kex+', 'bayes'])"),
    Feature("rows", "revise stale.kb t.csv -o out.kb", "revise('stale.kb', 't.csv')"),
    Feature("rows", "tune stale.kb t.csv -o out.kb", "tune('stale.kb', 't.csv')"),
    Feature("rows", "cases import t.csv -o out.cases", "import_cases('t.csv', 'out.cases').close()"),
    Feature(
        "rows",
        "cases solve t.cases --set x0=5 --set x1=9",
        "CaseBase('t.cases').solve({{'x0': 5, 'x1': 9}})",
        "",
        "t/decide",
    ),
    Feature(
        "texts",
        "cases import tickets.csv -o out.cases",
        "import_cases('tickets.csv', 'out.cases').close()",
        "words",
    ),
    Feature(
        "texts",
        "cases solve tickets.cases --answers ticket.json",
        "CaseBase('tickets.cases').solve(read('ticket.json'))",
        "words",
        "tickets/decide",
    ),
    Feature("rows", "stream t.csv", "stream('t.csv')"),
    Feature("objects", "cluster few.csv", "cluster('few.csv')"),
    Feature("trains", "induce trains.kb -o out.kb", "induce('trains.kb')"),
    Feature("clients", "induce bank --target default -o out.kb", "induce('bank', 'default')", "tables"),
    Feature(
        "trials",
        "evolve multiplexer-11 --trials {trials} -o out.kb",
        "evolve('multiplexer-11', trials={trials}).kb",
    ),
]


def clear_outputs():
    for path in Path().glob("out*"):
        path.unlink()


def best(call):
    """A call is repeated only if it is short."""
    first, _ = timed(lambda _: call(), 1, clear_outputs)
    return first if first.seconds > 1 else min(first, timed(lambda _: call(), 2, clear_outputs)[0])


def as_command(feature, sizes):
    clear_outputs()
    words = shlex.split(feature.command.format(**sizes))
    return process(*KBSHELL, *words, repeat=1, statuses=(0, int(feature.name in FINDING)))[0]


def in_shell(feature, sizes):
    line = feature.command.format(**sizes)
    with open(os.devnull, "w") as sink, contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
        assert Shell(Session()).obey(line) < 2, line


def in_python(feature, sizes):
    public = {name: getattr(kbshell, name) for name in kbshell.__all__}
    eval(feature.python.format(**sizes), public | {"read": lambda name: json.loads(Path(name).read_text())})


def over_http(route, port):
    with contextlib.closing(HTTPConnection("127.0.0.1", port)) as connection:
        for body in Path(route.split("/")[0] + ".jsonl").read_text().splitlines():
            connection.request("POST", f"/api/bases/{route}", body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            assert (text := reply.read()) and reply.status == 200, text


def costs(feature, scale, port):
    """The command, the shell, Python, HTTP and the peer. The usual size shows how the time grows."""
    sizes = work.sizes(scale)
    python = best(lambda: in_python(feature, sizes))
    if scale == USUAL:
        return None, None, python, None, None
    http = feature.route and best(lambda: over_http(feature.route, port))
    peer = feature.peer and ratio(python, best(feature.peer))
    return as_command(feature, sizes), best(lambda: in_shell(feature, sizes)), python, http, peer


def measurements(root, features):
    ports = {}
    with contextlib.ExitStack() as servers:
        for scale in (SMALL, USUAL, LARGE):
            (folder := root / str(scale)).mkdir()
            with contextlib.chdir(folder):
                work.write_inputs(work.sizes(scale))
                if scale != USUAL:
                    server = serving("kbshell", "serve", *SERVED, "--store", folder / "store.db")
                    ports[scale] = servers.enter_context(server)[0]
        for feature in features:
            found = []
            for scale in (SMALL, USUAL, LARGE):
                with contextlib.chdir(root / str(scale)):
                    found.append(costs(feature, scale, ports.get(scale)))
            yield row(feature, *found)


def row(feature, small, usual, large):
    *times, peer = (f"{one} / {other}" if one else "" for one, other in zip(small, large))
    return [
        f"`{feature.name}`" + f", {feature.about}" * bool(feature.about),
        f"{work.sizes(LARGE)[feature.unit]:,} {feature.unit}",
        *times,
        f"{large[2].seconds / usual[2].seconds:.0f}×",
        peer and f"{work.PEERS[feature.peer]}: {peer}",
    ]


def main():
    chosen = arguments(__doc__, lambda parser: parser.add_argument("--commands", nargs="+"))
    features = [each for each in FEATURES if not chosen.commands or each.name in chosen.commands]
    warnings.simplefilter("ignore")
    headers = [
        "Feature",
        "The large input",
        "Command",
        "Shell",
        "Python",
        "HTTP",
        "Growth",
        "Python beside a peer",
    ]
    with tempfile.TemporaryDirectory() as root:
        table("Every feature, every interface: small / large", headers, measurements(Path(root), features))


if __name__ == "__main__":
    main()
