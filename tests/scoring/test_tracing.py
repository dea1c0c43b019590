"""A replayed trace gives what its formulas give."""

import random

import numpy as np
import pytest

from kbshell.scoring.tracing import Trace

OPERATIONS = [np.add, np.subtract, np.multiply, np.maximum, lambda a, b: np.where(a > b, a, 0.5)]


def formulas(seed, *values):
    chance, values = random.Random(seed), [*values, 2.0]
    for _ in range(30):
        values.append(chance.choice(OPERATIONS)(*chance.choices(values, k=2)))
    return chance.sample(values, 5)


@pytest.mark.parametrize("seed", range(20))
def test_a_replay_gives_the_same_results_and_leaves_its_arguments_alone(seed):
    trace, arrays = Trace(2), np.random.default_rng(seed).random((2, 7))
    replay, given = trace.function(formulas(seed, *trace.arguments)), arrays.copy()
    for _ in range(2):
        for found, expected in zip(replay(*given), formulas(seed, *arrays), strict=True):
            np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(given, arrays)
