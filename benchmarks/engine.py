"""Loading, consulting and scoring, beside CLIPS, clingo and DuckDB."""

import math
import random
import sys
import tempfile
from pathlib import Path

import clingo
import clips
import duckdb
import numpy as np
import pandas as pd

import kbshell
from benchmarks.harness import KBSHELL, Cost, arguments, process, ratio, table, timed
from kbshell.data.table import Nominal, Numeric, Table

LEVELS = 6


class Layered:
    """Rules of 1 to 4 conditions on six levels, four rules for each name, and answers to all the inputs."""

    def __init__(self, size, seed=0):
        rng = random.Random(seed)
        width = max(1, size // LEVELS // 4)
        self.answers = {f"n0_{index}": rng.random() < 0.7 for index in range(width)}
        self.rules = [
            (
                [f"n{level - 1}_{rng.randrange(width)}" for _ in range(rng.randint(1, 4))],
                f"n{level}_{index // LEVELS % width}",
                rng.randint(55, 95) / 100,
            )
            for index in range(size)
            for level in [1 + index % LEVELS]
        ]
        self.goal = f"n{LEVELS}_0"
        self.true = [name for name, answer in self.answers.items() if answer]

    def kb(self):
        return "\n".join(f"if {' and '.join(body)} then {head} ({w})." for body, head, w in self.rules)

    def clips(self, folder):
        """CLIPS and clingo get the same rules without weights. `logical` lets CLIPS retract."""
        path = folder / "rules.clp"
        path.write_text(
            "\n".join(
                f"(defrule r{index} (logical {' '.join(f'({name})' for name in body)}) => (assert ({head})))"
                for index, (body, head, _) in enumerate(self.rules)
            )
        )
        environment = clips.Environment()
        environment.load(str(path))
        return environment

    def run_clips(self, environment):
        environment.reset()
        facts = [environment.assert_string(f"({name})") for name in self.true]
        environment.run()
        return facts

    def clingo(self, open_answers=False):
        """Given the answers as facts, the grounder does all the reasoning, and `solve` has little left."""
        control = clingo.Control(["--warn=none"])
        control.add("".join(f"{head} :- {', '.join(body)}." for body, head, _ in self.rules))
        given = (
            (f"#external {name}." for name in self.answers)
            if open_answers
            else (f"{name}." for name in self.true)
        )
        control.add("".join(given))
        return control

    def answer_clingo(self, control):
        """What `kb.run(answers).beliefs` does: take the answers, and give all that follows."""
        for name, answer in self.answers.items():
            control.assign_external(clingo.Function(name), answer)
        with control.solve(yield_=True) as models:
            return [str(atom) for atom in next(iter(models)).symbols(atoms=True)]


def ground(control):
    control.ground()
    return control


def solve(control):
    return ground(control).solve()


def loaded(text):
    kb = kbshell.parse(text)
    kb.network()
    return kb


def layered(size, folder):
    base = Layered(size, seed=size)
    text = base.kb()
    load, kb = timed(lambda: loaded(text), repeat=1 + (size <= 10_000) * 2)
    whole, _ = timed(lambda: kb.run(base.answers).belief(base.goal), repeat=20)
    every, _ = timed(lambda: kb.run(base.answers).beliefs, repeat=20)
    grounded, _ = timed(solve, setup=base.clingo)
    solved, _ = timed(lambda control: control.solve(), setup=lambda: ground(base.clingo()))
    if size > 10_000:  # CLIPS does not load that many in a minute
        yield f"Load {size:,} rules", load, "", ""
        yield f"Consult {size:,} rules", whole, f"clingo {grounded}", ratio(whole, grounded)
        yield "… and read every belief", every, "", ratio(every, grounded)
        return
    clips_load, environment = timed(lambda: base.clips(folder))
    fired, facts = timed(lambda: base.run_clips(environment))
    yield f"Load {size:,} rules", load, f"CLIPS {clips_load}", ratio(load, clips_load)
    yield (
        f"Consult {size:,} rules",
        whole,
        f"clingo {grounded}, CLIPS {fired}",
        ratio(whole, min(grounded, fired)),
    )
    yield "… and read every belief", every, f"clingo's `solve` alone {solved}", ratio(every, solved)
    control = ground(base.clingo(open_answers=True))
    answered, _ = timed(lambda: base.answer_clingo(control), repeat=20)
    yield "… the same", every, f"clingo from the answers to the names {answered}", ratio(every, answered)
    yield changing(base, kb, environment, facts)


def changing(base, kb, environment, facts):
    """The mean cost of turning one answer over and reading a goal."""
    consultation, count = kb.consult(), min(100, len(facts))
    consultation.tell_all(base.answers)
    goal = environment.find_template(base.goal)

    def ours():
        for name in base.true[:count]:
            for answer in (False, True):
                consultation.tell(name, answer)
                consultation.belief(base.goal)

    def theirs():
        for index, name in enumerate(base.true[:count]):
            facts[index].retract()
            environment.run()
            any(goal.facts())
            facts[index] = environment.assert_string(f"({name})")
            environment.run()
            any(goal.facts())

    our, their = (Cost(timed(work)[0].seconds / count / 2) for work in (ours, theirs))
    return "… change one answer", our, f"CLIPS {their}", ratio(our, their)


def scoring(rows):
    """200 weighted rules on ten numeric and ten nominal attributes, and the same as one SQL expression."""
    rng, arrays, values = random.Random(1), np.random.default_rng(1), tuple("abcde")
    numeric = [Numeric(f"x{index}", arrays.random(rows)) for index in range(10)]
    nominal = [
        Nominal(f"c{index}", arrays.integers(0, 5, rows, dtype=np.int32), values) for index in range(10)
    ]

    def condition():
        if rng.random() < 0.5:
            return f"x{rng.randrange(10)} {rng.choice(['>', '<='])} {rng.randint(5, 95) / 100}"
        return f"c{rng.randrange(10)} = '{rng.choice(values)}'"

    rules = [
        (" and ".join(condition() for _ in range(rng.randint(1, 4))), rng.randint(30, 70) / 100)
        for _ in range(200)
    ]
    kb = loaded("\n".join(f"if {premise} then g ({weight})." for premise, weight in rules))
    columns = {each.name: each.numbers for each in numeric}
    frame = pd.DataFrame(
        columns | {each.name: pd.Categorical.from_codes(each.codes, values) for each in nominal}
    )
    database = duckdb.connect()
    database.register("frame", frame)
    database.execute("create table cases as select * from frame")
    total = " + ".join(
        f"case when {premise} then {math.log(w / (1 - w)):.17e} else 0 end" for premise, w in rules
    )
    theirs, expected = timed(
        lambda: database.sql(f"select 1 / (1 + exp(-({total}))) b from cases").fetchnumpy()
    )
    ours, scores = timed(lambda: kb.network().score(Table([*numeric, *nominal]), "g"))
    framed, _ = timed(lambda: kb.predict(frame))
    assert np.allclose(scores.beliefs[:, 1], expected["b"])
    yield f"Score {rows:,} rows, 200 rules", ours, f"DuckDB {theirs}", ratio(ours, theirs)
    yield "… `kb.predict` on pandas categoricals", framed, "", ratio(framed, theirs)


def start_up():
    floor, _ = process(sys.executable, "-c", "import numpy, lark", repeat=15)
    for name, stdin in (("run", ""), ("consult", "unknown\n" * 9)):
        ours, _ = process(*KBSHELL, name, "loan", repeat=15, stdin=stdin)
        yield f"`kbshell {name} loan`", ours, f"`import numpy, lark` {floor}", ratio(ours, floor)


def measurements(folder):
    for size in (1_000, 10_000, 100_000):
        yield from layered(size, folder)
    for rows in (100_000, 1_000_000):
        yield from scoring(rows)
    yield from start_up()


def main():
    arguments(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        table("Engine", ["Work", "kbshell", "Peer", "Ratio"], measurements(Path(folder)))


if __name__ == "__main__":
    main()
