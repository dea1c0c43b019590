"""The store of tuples, with Python's sets as the oracle."""

import numpy as np
import pytest

from kbshell.engine.relations.store import FactStore


def columns_of(rows, arity):
    return list(np.array(rows, np.intp).reshape(-1, arity).T.copy())


@pytest.mark.parametrize(("arity", "values"), [(1, 50), (1, 10**6), (2, 90), (2, 10**5), (3, 40), (7, 10**6)])
def test_a_store_is_a_set_through_additions_and_removals(arity, values):
    generator = np.random.default_rng(arity)
    pool = generator.integers(values, size=(9000, arity))
    pool[:, 0] %= 700
    store, expected = FactStore(arity, range(values)), set()
    for size in (1, 5, 3000, 40, 9000, 0, 700):
        rows = list(map(tuple, pool[generator.integers(len(pool), size=size)].tolist()))
        assert store.add(columns_of(rows, arity), size) == len(set(rows) - expected)
        gone = list(set(rows[: size // 3]))
        store.remove(store.find(columns_of(gone, arity), len(gone)))
        expected = (expected | set(rows)) - set(gone)

        assert sorted(zip(*(column.tolist() for column in store.between()[0]))) == sorted(expected)
        found = store.find(columns_of(pool, arity), len(pool)) >= 0
        assert found.tolist() == [tuple(row) in expected for row in pool.tolist()]
        keys = np.arange(0, min(values, 700), 3)
        matched = [
            (keys[hit], *row)
            for hits, at in store.match((0,), [keys], len(keys), store.size, first_only=False)
            for hit, *row in zip(hits, *store.take(at))
        ]
        assert sorted(matched) == sorted((row[0], *row) for row in expected if row[0] % 3 == 0)
