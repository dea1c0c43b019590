"""`report`, `diff --html` and `graph`, beside `evaluate`, which scores the same rows and draws nothing."""

import shutil
import tempfile
from pathlib import Path

import kbshell
from benchmarks.harness import KBSHELL, arguments, process, table, timed
from benchmarks.tables import make_frame, make_rules
from kbshell.progress import Monitor

SIZES = ((20, 500), (200, 10_000), (1_000, 100_000))


def pages(folder, sizes):
    old, new, data, page = (folder / name for name in ("old.kb", "new.kb", "cases.csv", "page.html"))
    for rules, rows in sizes:
        old.write_text(make_rules(rules * 9 // 10)[0])
        new.write_text(make_rules(rules)[0])
        frame, base = make_frame(rows), kbshell.load(new)
        frame.write_csv(data)
        scoring, _ = process(*KBSHELL, "evaluate", new, data, repeat=2)
        revision, _ = process(*KBSHELL, "diff", old, new, "--data", data, "--html", "-o", page, repeat=2)
        whole, _ = process(*KBSHELL, "report", new, data, "-o", page, repeat=2)
        call, _ = timed(lambda base=base, frame=frame: kbshell.report(base, frame, monitor=Monitor()), 2)
        yield (
            f"{rules:,}",
            f"{rows:,}",
            whole,
            call,
            revision,
            scoring,
            f"{page.stat().st_size / 1000:,.0f} kB",
        )


def drawings(folder):
    """Every rule gets a box. Graphviz lays out the same graph, where it is installed."""
    base, dot = folder / "drawn.kb", folder / "drawn.dot"
    for rules, _ in SIZES:
        base.write_text(make_rules(rules)[0])
        graph = kbshell.graph(kbshell.load(base), rules=True)
        dot.write_text(graph.to_dot())
        whole, _ = process(*KBSHELL, "graph", base, "--rules", repeat=2)
        peer = process("dot", "-Tsvg", dot, repeat=1)[0] if shutil.which("dot") else "not installed"
        yield f"{rules:,}", whole, timed(graph.to_svg)[0], peer


def main():
    longest = ((10_000, 100_000), (1_000, 1_000_000)) * arguments(__doc__).full
    with tempfile.TemporaryDirectory() as name:
        headers = ["Rules", "Rows", "report", "kbshell.report", "diff --html", "evaluate", "Page"]
        table(
            "Pages (target: 1,000 rules on 100,000 rows in 10 s)", headers, pages(Path(name), SIZES + longest)
        )
        table("The network as SVG", ["Rules", "graph --rules", "to_svg", "Graphviz"], drawings(Path(name)))


if __name__ == "__main__":
    main()
