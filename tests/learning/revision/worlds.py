"""Known bases, and cases drawn from them."""

import numpy as np
import polars as pl

import kbshell

ADVISER = """\
# A loan adviser.
ask income: number "Monthly income?".
ask age: number.
ask account: one of low, medium, high.
ask history: one of clean, late, bad.
ask owner.
ask moved.

goal loan: one of grant, refuse.

solvency: if income > 60 or account = high then solvent.  # the bank's own rule
always loan = grant (0.4).
if solvent then loan = grant (0.85).
if history = bad then loan = refuse (0.9).
young: if age < 30 and not owner then loan = refuse (0.85).
if account = low and moved then loan = refuse (0.85).
if history = clean then loan = grant (0.7).

test "a bad history": given history = bad, income = 10, account = low expect loan = refuse.
"""


def clients(rows, seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "income": random.integers(0, 100, rows),
            "age": random.integers(18, 70, rows),
            "account": random.choice(["low", "medium", "high"], rows),
            "history": random.choice(["clean", "late", "bad"], rows),
            "owner": random.choice(["yes", "no"], rows),
            "moved": random.choice(["yes", "no"], rows),
        }
    )


def drawn(text, rows, seed=0, noise=0.0):
    """Clients, each with an outcome drawn from the base's beliefs or, in a share `noise`, at random."""
    base, frame = kbshell.parse(text), clients(rows, seed)
    beliefs = base.predict(frame).select(pl.col("^belief_.*$"))
    shares = beliefs.to_numpy() / beliefs.to_numpy().sum(axis=1, keepdims=True)
    shares = (1 - noise) * shares + noise / beliefs.width
    picks = (shares.cumsum(axis=1) < np.random.default_rng(seed + 1000).random((rows, 1))).sum(axis=1)
    classes = np.array([name.removeprefix("belief_") for name in beliefs.columns])
    return frame.with_columns(pl.Series(base.goals[0], classes[picks]))


def swapped(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text
