"""Random bases for the revision benchmark, damage to them, and cases drawn from them."""

import numpy as np
import polars as pl

import kbshell

THRESHOLD_RULE = "if x0 > {} and c0 != v1 then g = a (0.85)."


def random_base(seed, levels, classes):
    """Twelve rules on twelve inputs; with two levels, seven more for a logical and a weighted proposition."""
    random, names = np.random.default_rng(seed), "abc"[:classes]

    def premise(derived=()):
        tests = {name: f"{random.choice(['', 'not '])}{name}" for name in (*derived, "b0", "b1", "b2", "b3")}
        for number in range(4):
            tests[f"c{number}"] = f"c{number} = v{random.integers(3)}"
            tests[f"x{number}"] = (
                f"x{number} {random.choice(['>', '<=', '>=', '<'])} {random.integers(3, 8)}0"
            )
        return " and ".join(random.choice(list(tests.values()), random.integers(1, 3), replace=False))

    def weight():
        return random.choice([0.15, 0.25, 0.75, 0.8, 0.9])

    lines = [f"ask x{n}: number.\nask c{n}: one of v0, v1, v2.\nask b{n}." for n in range(4)]
    lines += [f"goal g: one of {', '.join(names)}.", "always g = a (0.4).", THRESHOLD_RULE.format(50)]
    if levels > 1:
        lines += [f"if {premise()} then s." for _ in range(2)]
        lines += [f"if {premise()} then h ({weight()})." for _ in range(3)]
        lines += ["if s then g = a (ls 6, ln 1).", "if h then g = b (ls 8, ln 0.2)."]
    premises = dict.fromkeys(premise(["s"] * (levels > 1)) for _ in range(10))
    lines += [f"if {each} then g = {random.choice(list(names))} ({weight()})." for each in premises]
    return "\n".join(lines) + "\n"


def damaged(text, seed):
    """Two wrong weights, a missing rule, a spurious rule and a moved threshold."""
    lines, moved = text.splitlines(), THRESHOLD_RULE.format(50)
    weighted = [
        at for at, line in enumerate(lines) if line.startswith("if") and "(0." in line and line != moved
    ]
    missing, *wrong = np.random.default_rng(seed).choice(weighted, 3, replace=False)
    for at in wrong:
        stem, weight = lines[at].removesuffix(").").split("(")
        lines[at] = f"{stem}({0.35 if float(weight) > 0.5 else 0.6})."
    lines[missing] = "if b1 and x3 > 40 then g = b (0.8)."
    return "\n".join(lines).replace(moved, THRESHOLD_RULE.format(70)) + "\n"


def cases(base, rows, seed):
    random = np.random.default_rng(seed)
    columns = {f"x{n}": random.uniform(0, 100, rows).round(1) for n in range(4)}
    columns |= {f"c{n}": random.choice(["v0", "v1", "v2"], rows) for n in range(4)}
    return labelled(
        base, pl.DataFrame(columns | {f"b{n}": random.random(rows) < 0.5 for n in range(4)}), random
    )


def labelled(base, frame, random):
    """The frame with a class drawn from the base's beliefs."""
    beliefs = base.predict(frame).select(pl.col("^belief_.*$"))
    picks = (beliefs.to_numpy().cumsum(axis=1) < random.random((len(frame), 1))).sum(axis=1)
    return frame.with_columns(g=pl.Series([name.removeprefix("belief_") for name in beliefs.columns])[picks])


def layered(rules, rows, seed=0):
    """A true base of three levels, a guess at it with every weight disturbed, and cases on 40 inputs."""
    random = np.random.default_rng(seed)
    below, statements = [f"a{n} = {value}" for n in range(40) for value in "uvw"], []
    for level, (share, width) in enumerate([(0.7, rules // 20), (0.25, rules // 50), (0.05, 0)]):
        names = [f"h{level}_{n}" for n in range(width)] or ["g"]
        for number in range(round(share * rules)):
            tests = random.choice(below, random.integers(1, 3), replace=False)
            statements.append(f"if {' and '.join(tests)} then {names[number % len(names)]}")
        below = [f"{sign}{name}" for name in names for sign in ("", "not ")]
    log_odds = random.normal(0, 1.5, len(statements))

    def written(log_odds):
        weights = np.clip(1 / (1 + np.exp(-log_odds)), 0.01, 0.99)
        return kbshell.parse("goal g.\n" + "".join(f"{s} ({w:.2f}).\n" for s, w in zip(statements, weights)))

    true, guess = written(log_odds), written(log_odds + random.normal(0, 1.5, len(statements)))
    frame = pl.DataFrame({f"a{n}": pl.Series(list("uvw"))[random.integers(3, size=rows)] for n in range(40)})
    return true, guess, labelled(true, frame, random)
