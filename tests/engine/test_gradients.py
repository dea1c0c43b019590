"""The way back against finite differences, under every calculus and through every kind of gate."""

import random

import numpy as np
import pytest

import kbshell
from kbshell.model import CALCULI
from tests.engine.random_bases import random_policy_answers
from tests.engine.test_properties import any_base, seeds

STEP = 1e-6
EVERY_GATE = """
ask x: number.  ask p.  ask q [when p].  ask r.  ask a: one of u, v, w.
define mood: one of up, flat, down.  define side: one of left, right.  goal g.
prior h 0.2.  prior mood = up 0.5.
if x in fuzzy(0, 1.5, 2, 4.5) then h (ls 9, ln 0.3).
if p or q then k (ls 4, ln 0.6).
if r and a != u then not h (0.6), k (0.7).
if h or k then mood = up (0.8).
if not h then mood = down (ls 5, ln 0.5).
if at least 2 of (h, k, r) then mood = flat (0.7).
if h and not k then s.  if mood = up then s.  if loop then s.  if s and p then loop.
if k then side = left.  otherwise side = right.
if h and k then g (0.61) [context].
if not h then g (ls 1.3, ln 0.8) [threshold 0.3].
if loop then g (ls 1.4, ln 0.9) [doubt 0.5].
if mood in {up, flat} then not g (0.56) [doubt 0.7].
if side = right then g (ls 1.2, ln 0.7).
if k and x rises from 0.5 to 3.5 then g (ls 1.5, ln 0.8).
"""


def compare(network, cases, names):
    """The slopes of a made-up loss, in the cases and for the factors where it has no kink."""
    inputs, generator = network.variants(cases), np.random.default_rng(0)
    logs = np.log(network.factors, where=network.factors > 0, out=np.full(network.factors.shape, np.inf))
    free = np.argwhere(np.isfinite(logs) & ~np.array([link.logical for link in network.links]))
    factors = network.factors.copy()
    factors[*free.T] *= np.exp(generator.normal(0, 0.05, len(free)))
    state = network.evaluate(inputs, factors)
    by_belief = {name: generator.normal(size=state.beliefs(name).shape) for name in names}

    def losses(place, step):
        moved = factors.copy()
        moved[*place] *= np.exp(step)
        state = network.evaluate(inputs, moved)
        return sum((state.beliefs(name) * slope).sum(axis=0) for name, slope in by_belief.items())

    below, at, above = (np.array([losses(place, step) for place in free]) for step in (-STEP, 0, STEP))
    smooth = (np.abs(above - 2 * at + below) < 1e-10).all(axis=0)
    expected = (above - below) / (2 * STEP) * smooth
    by_belief = {name: slope * smooth for name, slope in by_belief.items()}
    for power in 1, 2:
        found = state.gradients(by_belief, power).factors[*free.T]
        if power == 1 or not network.dependencies.cycles:
            assert found == pytest.approx((expected**power).sum(axis=1), abs=1e-5, rel=1e-5)
    return expected


@pytest.mark.parametrize("calculus", CALCULI)
def test_every_gate(calculus):
    rng, network = random.Random(0), kbshell.parse(EVERY_GATE).network(calculus)
    cases = [
        {name: each for name, each in random_policy_answers(rng).items() if name in "xpqra"}
        for _ in range(80)
    ]
    slopes = compare(network, cases, ["g"])
    assert (np.abs(slopes) > 1e-4).any(axis=1).sum() >= (6 if calculus == "logical" else 15)


@seeds
def test_random_bases(seed):
    kb, draw = any_base(random.Random(seed), seed)
    network = kb.network()
    names = [name for name, symbol in kb.theory.vocabulary.items() if symbol.rules and symbol.outcomes]
    cases = [draw() for _ in range(12)]
    if any(not link.logical for link in network.links):
        compare(network, cases, names)


def test_a_context_has_the_slopes_of_a_product():
    network = kbshell.parse(
        "if a then h (0.8). if b then k (0.7). if h and k then g (0.9) [context]."
    ).network()
    state = network.evaluate(network.case({"a": True, "b": True}))
    slopes = state.gradients({"g": -1 / state.beliefs("g")}).factors[0]
    assert slopes[0] < 0 and slopes[1] / slopes[0] == pytest.approx(1.691 / 0.859, abs=0.01)
