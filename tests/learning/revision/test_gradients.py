"""The backward pass against finite differences."""

import numpy as np
import pytest

import kbshell
from kbshell.data.table import Nominal, Numeric, Table
from kbshell.learning.learner import Examples
from kbshell.learning.revision.objective import Objective

LOWER = """
ask x: number.  ask c: one of u, v, w.  ask q.
define mood: one of up, flat, down.
define side: one of left, right.
prior h 0.2.  prior mood = up 0.5.
if x in fuzzy(0, 0.5, 0.6, 1) then h (ls 9, ln 0.3).
if c = u and q then not h (0.8), k (0.7).
if x > 0.4 then k (ls 0.2, ln 3).
if c = w and x > 0.9 then k.
if h or k then mood = up (0.8).
if not h then mood = down (ls 5, ln 0.5).
if at least 2 of (h, k, q) then mood = flat (0.7).
if h and not k then s.
if mood = down then s.
if k then side = left.
otherwise side = right.
if s then tags = a (0.8).
"""
GOALS = {
    "yes/no": ("goal g.", "g", "not g", ("false", "true")),
    "one of": ("goal g: one of a, b, c.", "g = a", "g = c", ("a", "b", "c")),
    "undeclared": ("goal g.", "g = a", "g = b", ("a", "b")),
}


@pytest.mark.parametrize("kind", GOALS)
@pytest.mark.parametrize("seed", range(3))
def test_gradients_match_finite_differences(kind, seed):
    goal, one, other, classes = GOALS[kind]
    text = f"""{LOWER}{goal}
        always {one} (0.4).
        if s then {one} (ls 6, ln 0.4).
        if mood in {{up, flat}} and not k then {other} (0.75).
        if side = right or tags = a then {other} (ls 3, ln 0.6).
        if mood = flat then {one} (0.3)."""
    random, rows = np.random.default_rng(seed), 60
    x = np.where(random.random(rows) < 0.1, np.nan, random.random(rows))
    codes = [random.integers(-1, size, rows) for size in (3, 2)]
    inputs = Table(
        [Numeric("x", x), Nominal("c", codes[0], tuple("uvw")), Nominal("q", codes[1], ("no", "yes"))]
    )
    examples = Examples(inputs, Nominal("g", random.integers(len(classes), size=rows), classes))
    objective = Objective(kbshell.parse(text).theory, examples)
    point = objective.written + random.normal(0, 0.3, len(objective.written))

    def losses(weights):
        objective.reweigh(weights)
        return objective.losses()

    steps = 1e-6 * np.eye(len(point))
    by_row = np.array([(losses(point + step) - losses(point - step)) / 2e-6 for step in steps])
    assert len(point) == 18
    assert by_row.any(axis=1).sum() >= 15
    assert objective.gradient(point, objective.batches)[1] == pytest.approx(by_row.sum(axis=1), abs=1e-5)
    squares = objective.gradient(point, objective.batches, power=2)[1]
    assert squares == pytest.approx((by_row**2).sum(axis=1), abs=1e-5)
