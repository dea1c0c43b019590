import csv
import random
from pathlib import Path

import pytest

# What would retitle a terminal's window or ring its bell, with the markup of rich and of HTML.
HOSTILE = "\x1b]2 x\x07\x9b[/b]<b>"


@pytest.fixture
def files(cli):
    """A table, a base, an ILP task and a case base, with hostile text wherever a user's text can stand."""
    chance, name = random.Random(0), "'{}" + HOSTILE + "'"
    with open("t.csv", "w", newline="") as file:
        rows = [(chance.choice("uv"), chance.randrange(10)) for _ in range(120)]
        csv.writer(file).writerows(
            [
                [f"a{HOSTILE}", "x", f"c{HOSTILE}"],
                *([a + HOSTILE, x, "pq"[a == "u" or x > 6] + HOSTILE] for a, x in rows),
            ]
        )
    a, u, v, c, p, q, m = map(name.format, "auvcpqm")
    Path("b.kb").write_text(
        f'# {HOSTILE}\nask {a}: one of {u}, {v} "{HOSTILE}?".\ngoal {c}: one of {p}, {q} "{HOSTILE}".\n'
        f'{name.format("r")}: if {a} = {v} then {m} [source "{HOSTILE}"].\n'
        f"if {m} then {c} = {p} (0.6).\nif {m} then {c} = {p} (0.6).\nif x > 2 then {c} = {q} (0.55).\n"
        f'never {m} "{HOSTILE}".\ntest "{HOSTILE}": given {a} = {v} expect {c} = {q}.\n'
    )
    Path("task").mkdir()
    Path("task/bk.pl").write_text("".join(f"{m}({each}, {u}). {a}({each}).\n" for each in (p, q, c)))
    Path("task/exs.pl").write_text(f"pos(f({p})). pos(f({q})). pos(f({c})). neg(f({u})). neg(f({v})).")
    Path("causes.kb").write_text(f"if {a} and {u} then seen. if {v} then seen.")
    assert cli("export", "b.kb", "-o", "b.json").status == 0
    assert cli("cases", "import", "t.csv", "-o", "t.cases").status == 0
