"""Learning from a folder of files or a query, which are read in parts."""

import sqlite3
from contextlib import closing

import numpy as np
import polars as pl
import pytest

import kbshell
from kbshell.data.database import without_credentials
from kbshell.data.table import Table
from kbshell.learning import sampling

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def orders(rows, seed):
    random = np.random.default_rng(seed)
    weight, carrier = random.integers(0, 100, rows), random.choice(["post", "van", "ship"], rows)
    late = random.random(rows) < 1 / (1 + np.exp(2 - 3 * (weight > 60) - 2 * (carrier == "ship")))
    cells = {"weight": weight, "carrier": carrier, "noise": random.random(rows)}
    return pl.DataFrame(cells | {"late": np.where(late, "yes", "no")})


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "orders" / "2025").mkdir(parents=True)
    orders(6000, 0).write_parquet(tmp_path / "orders" / "a.parquet")
    orders(6000, 1).select("late", "noise", "carrier", "weight").write_csv(tmp_path / "orders" / "b.csv")
    (tmp_path / "orders" / "_SUCCESS").touch()
    orders(6000, 2).write_parquet(tmp_path / "orders" / "c.parquet")
    return tmp_path / "orders"


def test_rules_from_a_sample_are_counted_and_weighed_on_all_rows(folder, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 2000)
    learned, whole = kbshell.learn_and_score(folder), pl.concat(orders(6000, seed) for seed in range(3))
    counts = {whole.filter(pl.col("weight") > 60).height, whole.filter(carrier="ship").height}
    assert learned.rows == 18_000 and {rule.notes.support for rule in learned.model.theory.rules} == counts
    belief = learned.model.run({"weight": 90, "carrier": "post"}).belief("late", "yes")
    assert belief == pytest.approx(1 / (1 + np.exp(-1)), abs=0.02)
    assert learned.model.evaluate(folder).rows == 18_000


@pytest.mark.parametrize("values", [3, 40, 10**9])
def test_the_sample_is_even_whatever_the_order_of_equal_rows(values, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_ROWS", 2000)
    random = np.random.default_rng(0)
    cells = random.integers(1, values, (2, 12_000)) * (random.random(12_000) < 0.6) * 1.0

    def drawn(order):
        parts = [Table.of({"a": cells[0, rows], "b": cells[1, rows]}) for rows in np.split(order, 6)]
        sample, total = sampling.sample_of(lambda: parts)
        assert total == 12_000
        return sorted(zip(sample["a"].numbers, sample["b"].numbers))

    sample = drawn(np.arange(12_000))
    assert sample == drawn(np.argsort(cells[0])) == drawn(random.permutation(12_000))
    assert len(sample) > 1980 and sample.count((0, 0)) / len(sample) == pytest.approx(0.4, abs=0.04)


def test_a_file_with_other_columns_is_named(folder):
    orders(5, 0).drop("noise").write_csv(folder / "d.csv")
    with pytest.raises(kbshell.KbshellError, match=r"d\.csv has other columns.*`noise`"):
        kbshell.learn(folder)


def test_a_query_gives_what_the_same_rows_in_a_file_give(cli):
    frame = orders(1500, 0)
    with closing(sqlite3.connect("shop.db")) as connection:
        connection.execute("CREATE TABLE orders (weight, carrier, noise, late)")
        connection.executemany("INSERT INTO orders VALUES (?, ?, ?, ?)", frame.rows())
        connection.commit()
    found = cli("learn", "shop.db", "--query", "SELECT * FROM orders")
    assert kbshell.parse(found.out).theory.rules == kbshell.learn(frame).theory.rules
    assert "no such table" in cli("learn", "shop.db", "--query", "SELECT * FROM nowhere").err
    assert "readonly" in cli("learn", "shop.db", "--query", "DELETE FROM orders").err


@pytest.mark.parametrize(
    "address", ["postgresql://ann:s3cret@db", "postgres://ann:s3@cret@db/x?password=s3cret"]
)
def test_credentials_are_taken_out_of_what_is_written(address):
    assert "cret" not in without_credentials(f"learn '{address}' --query 'SELECT 1'")
    assert without_credentials("tell mail = http://ann@home") == "tell mail = http://ann@home"
