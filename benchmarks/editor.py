"""Loading a base of 10,000 rules again, beside SWI-Prolog; and the language server's delays on it."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import kbshell
from benchmarks.engine import Layered
from benchmarks.harness import Cost, arguments, ratio, table, timed
from benchmarks.workbench import rivals
from tests.lsp.client import Client, position

SIZE = 10_000
CONSULT = "get_time(A), consult('{}'), get_time(B), Seconds is B - A, print(Seconds)"


def swi_prolog(base, folder):
    """The same rules without weights, each name's clauses together. The start of swipl is left out."""
    clauses = (
        f"{head} :- {', '.join(body)}.\n" for body, head, _ in sorted(base.rules, key=lambda each: each[1])
    )
    (path := folder / "rules.pl").write_text("".join(clauses))
    command = ["swipl", "-g", CONSULT.format(path), "-t", "halt"]
    return Cost(min(float(subprocess.run(command, capture_output=True, check=True).stdout) for _ in range(5)))


def loading(folder):
    base, path = Layered(SIZE), folder / "layered.kb"
    theirs = swi_prolog(base, folder)
    first, _ = timed(
        lambda _: kbshell.load(path), setup=lambda: path.write_text(f"{base.kb()} # {time.time()}")
    )
    again, _ = timed(lambda: kbshell.load(path), repeat=5)
    answered, _ = timed(lambda: kbshell.load(path).run(base.answers).belief(base.goal), repeat=5)
    for work, ours in (
        ("A changed base", first),
        ("The same again", again),
        ("… and its first case", answered),
    ):
        yield work, ours, theirs, ratio(ours, theirs)


def delay(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def typing(shape, text, name, folder):
    """A rule is typed into the middle at eight keys a second, with completion and hover after each."""
    client, path = Client(folder), folder / "typed.kb"
    client.type(path, text)
    middle = text.index("\n", len(text) // 2) + 1
    client.ask("hover", path, middle + 4)
    rule, delays = f"if {name} and {name} then typed (0.6).", []

    def published():
        return client.published.get(path.as_uri(), {}).get("version") == client.versions[path]

    for length in [*range(1, len(rule) + 1)] * 2:
        now = f"{text[:middle]}{rule[:length]}\n{text[middle:]}"
        places = [
            client.about(path) | {"position": position(now, middle + at)} for at in (length, length + 5)
        ]
        delays.append(
            [
                delay(lambda now=now: (client.type(path, now), client.until(published))),
                delay(lambda at=places[0]: client.call("textDocument/completion", at)),
                delay(lambda at=places[1]: client.call("textDocument/hover", at)),
            ]
        )
        time.sleep(max(0, 0.125 - sum(delays[-1])))
    client.leave()
    spreads = (
        (statistics.median(each), statistics.quantiles(each, n=20)[-1], max(each)) for each in zip(*delays)
    )
    return shape, *(", ".join(str(Cost(seconds)) for seconds in spread) for spread in spreads)


def main():
    arguments(__doc__)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table("Loading 10,000 rules", ["Work", "kbshell", "SWI-Prolog's consult", "Ratio"], loading(folder))
        shapes = [
            ("layered, weighted", Layered(SIZE).kb(), "n2_10"),
            ("one goal, logical", rivals(SIZE), "a1 = p"),
        ]
        table(
            "The language server at 10,000 rules: the median, the 95th percentile and the worst",
            ["Rules", "Syntax diagnostics", "Completion", "Hover"],
            (typing(*shape, folder) for shape in shapes),
        )


if __name__ == "__main__":
    main()
