"""Arithmetic against Python's `decimal`."""

import operator
import random
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal

import numpy as np
import pytest

import kbshell
from kbshell.engine.arithmetic import compute, shown, sums
from kbshell.model import Compound


def decimals(rng, digits, count=3000):
    sizes = (rng.randint(1, digits) for _ in range(count))
    return [
        Decimal(rng.choice((1, -1)) * rng.randrange(1, 10**size)).scaleb(-rng.randint(0, min(size, 6)))
        for size in sizes
    ]


def computed(functor, *columns):
    named = {str(index): np.array(column, float) for index, column in enumerate(columns)}
    return compute(Compound(functor, tuple(named)), named.__getitem__)


def assert_exact(results, expected):
    short = [len(each.normalize().as_tuple().digits) <= 13 and abs(each) < 1e14 for each in expected]
    assert sum(short) > len(short) / 4
    assert np.array_equal(results[short], np.array(expected, float)[short])
    assert np.allclose(results, np.array(expected, float), rtol=1e-14, atol=0)


@pytest.mark.parametrize(
    ("functor", "exact"), [("+", operator.add), ("-", operator.sub), ("*", operator.mul)]
)
def test_operators(functor, exact):
    rng = random.Random(0)
    left, right = decimals(rng, 12), decimals(rng, 12)
    assert_exact(computed(functor, left, right), list(map(exact, left, right)))


def test_cancellation_quotients_and_powers():
    rng = random.Random(1)
    large, small, other = decimals(rng, 12), decimals(rng, 6), decimals(rng, 6)
    near = [each + rng.randint(-99, 99) * Decimal(1).scaleb(each.as_tuple().exponent) for each in large]
    assert_exact(computed("-", large, near), list(map(operator.sub, large, near)))
    assert_exact(computed("/", list(map(operator.mul, small, other)), other), small)
    assert_exact(computed("sqrt", [each * each for each in small]), list(map(abs, small)))
    bases, powers = decimals(rng, 2), [rng.randint(0, 6) for _ in range(3000)]
    assert_exact(computed("**", bases, powers), list(map(operator.pow, bases, powers)))


def test_remainders():
    rng = random.Random(2)
    left, right = decimals(rng, 7), decimals(rng, 3)
    expected = [a - b * (a / b).to_integral_value(ROUND_FLOOR) for a, b in zip(left, right)]
    assert_exact(computed("mod", left, right), expected)
    assert computed("mod", [2**53 - 1], [97]) == (2**53 - 1) % 97


@pytest.mark.parametrize("places", [-2, 0, 1, 2, 5])
def test_rounding(places):
    numbers, unit = decimals(random.Random(3), 12), Decimal(1).scaleb(-places)
    rounded = computed("round", numbers, [places])
    assert rounded.tolist() == [float(each.quantize(unit, ROUND_HALF_UP)) for each in numbers]
    scaled = computed("/", numbers, [unit])
    for functor, mode in ("floor", ROUND_FLOOR), ("ceiling", ROUND_CEILING), ("round", ROUND_HALF_UP):
        expected = [float((each / unit).to_integral_value(mode)) for each in numbers]
        assert np.array_equal(*np.minimum(np.abs([computed(functor, scaled), expected]), 1e14))


@pytest.mark.parametrize("parts", [3, 7, 12, 52, 365])
def test_parts_make_the_whole_again(parts):
    amounts = np.array(decimals(random.Random(4), 10), float)
    assert np.array_equal(computed("*", computed("/", amounts, [parts]), [parts]), amounts)


def test_a_long_sum_gathers_no_error():
    cents = np.random.default_rng(0).integers(-(10**7), 10**7, 100_000)
    groups = np.arange(len(cents)) % 3
    assert sums(cents / 100, groups, 4).tolist() == [cents[groups == each].sum() / 100 for each in range(4)]


def test_results_show_fifteen_digits():
    rng = random.Random(5)
    amounts, rates = decimals(rng, 12), decimals(rng, 3)
    assert shown(computed("*", amounts, rates)).tolist() == [float(a * b) for a, b in zip(amounts, rates)]


def test_a_base_reckons_in_decimals():
    kb = kbshell.parse("""
        let down = floor(a * 100) / 100. let near = round(b * 100) / 100. let total = c * 3.
        if 100 * c > 110 then over. goal down: number. goal near: number. goal total: number. goal over.""")
    decisions = kb.run({"a": 19.99, "b": 1.005, "c": 1.1}).decisions
    assert decisions == {"down": 19.99, "near": 1.01, "total": 3.3, "over": False}
