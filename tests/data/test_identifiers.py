"""Running numbers of which some recur, and the measurements that could be taken for them."""

import numpy as np
import pytest

import kbshell
from kbshell.data.identifiers import is_identifier
from kbshell.data.table import Numeric


def running(rows, repeated, step=1):
    """In order of time. A case that is opened again comes back at any later row."""
    random = np.random.default_rng(0)
    numbers = 50_000 + np.cumsum(
        random.integers(1, step + 1, rows) * (again := random.random(rows) >= repeated)
    )
    for row in np.flatnonzero(~again[1:]) + 1:
        numbers[row] = numbers[random.integers(row)]
    return numbers


def is_left_out(name, numbers):
    return is_identifier(Numeric(name, np.round(numbers).astype(float)), alone=False)


@pytest.mark.parametrize("rows", [300, 4000])
@pytest.mark.parametrize("repeated", [0.01, 0.05, 0.15, 0.3])
def test_a_running_number_may_repeat(rows, repeated):
    shuffled = np.random.default_rng(0).permutation
    for order in (np.array, np.sort, shuffled):
        assert is_left_out("ticket", order(running(rows, repeated)))
        assert is_left_out("case_no", order(running(rows, repeated, step=60)))


def test_one_with_gaps_and_no_telling_name_is_known_by_its_order():
    assert is_left_out("ticket", running(4000, 0.05, step=600))


@pytest.mark.parametrize("rows", [60, 300, 4000])
@pytest.mark.parametrize("order", [np.array, np.sort])
def test_measurements_stay_even_if_the_file_is_sorted_by_them(rows, order):
    for seed in range(10):
        random = np.random.default_rng(seed)
        columns = {
            "income": random.lognormal(10, 0.5, rows),
            "salary": random.lognormal(10, 0.5, rows).round(-2),
            "number_of_views": random.exponential(rows / 2, rows),
            "age": random.uniform(18, 90, rows),
            "week_no": random.uniform(1, 52, rows),
            "distance": random.uniform(0, 2 * rows, rows),
            "price": random.integers(0, 2 * rows, rows) * 50,
        }
        assert [name for name, cells in columns.items() if is_left_out(name, order(cells))] == [], seed


def test_learn_leaves_it_out_with_a_note_unless_it_is_kept():
    size = np.random.default_rng(0).integers(0, 10, 600)
    rows = {"case_no": running(600, 0.08), "size": size, "late": (size > 7) | (np.arange(600) > 400)}
    with pytest.warns(match="identifier-like column: `case_no`"):
        assert "ask case_no" not in str(kbshell.learn(rows, folds=0))
    assert "ask case_no" in str(kbshell.learn(rows, folds=0, keep=["case_no"]))
