"""Parquet files and partitioned folders, as pandas and Spark save them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import kbshell
from kbshell.data.reading import read_batches, read_table
from kbshell.learning import sampling

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RENTS = {"North": 500, "Old Town": 900, "a/b=c": 1500}


def flats(rows=600):
    random = np.random.default_rng(0)
    districts, areas = random.choice([*RENTS], rows), random.integers(20, 90, rows)
    rents = [RENTS[each] for each in districts] + random.normal(0, 10, rows).round(1)
    return pd.DataFrame({"district": districts, "area": areas, "rent": rents})


@pytest.mark.parametrize(
    "indexed, columns",
    [
        (lambda frame: frame, ["district", "area", "rent"]),
        (lambda frame: frame[frame.area > 40], ["district", "area", "rent"]),
        (lambda frame: frame.set_index("area"), ["area", "district", "rent"]),
        (lambda frame: frame[frame.area > 40].set_index("area", append=True), ["area", "district", "rent"]),
    ],
)
def test_an_index_is_never_the_last_column_and_without_a_name_is_none(tmp_path, indexed, columns):
    indexed(flats()).to_parquet(path := tmp_path / "flats.parquet")
    assert [*read_table(path).columns] == [*next(read_batches(path)).columns] == columns


@pytest.mark.parametrize(
    "name, metadata",
    [
        ("__index_level_0__", "not JSON"),
        ("row", '{"index_columns": ["row"], "columns": [{"name": null, "field_name": "row"}]}'),
    ],
)
def test_an_unnamed_index_is_known_by_its_header_or_by_the_metadata(tmp_path, name, metadata):
    pl.DataFrame({"x": [1], name: [7]}).write_parquet(tmp_path / "a", metadata={"pandas": metadata})
    assert read_table(tmp_path / "a").row(0) == {"x": 1}


def test_learn_names_the_target_that_it_chose(cli):
    flats().query("area > 40").to_parquet("flats.parquet")
    assert "The target is `rent`, the last column." in cli("learn", "flats.parquet", "-o", "a.kb").out
    assert "The target" not in cli("learn", "flats.parquet", "--target", "rent", "-o", "a.kb").out


@pytest.mark.parametrize("most_rows", [300, 10_000])
def test_every_command_sees_the_column_that_folders_are_named_by(tmp_path, monkeypatch, most_rows):
    monkeypatch.setattr(sampling, "MOST_ROWS", most_rows)
    flats().query("area > 30").to_parquet(folder := tmp_path / "flats", partition_cols=["district"])
    base = kbshell.learn(folder)
    scored = base.predict(folder)
    assert scored.columns[:4] == ["district", "area", "rent", "prediction"]
    assert scored["prediction"].to_list() == pytest.approx([*map(RENTS.get, scored["district"])], rel=0.03)
    assert kbshell.evaluate(base, folder).r2 > 0.99


def test_partitions_are_typed_as_cells_are_and_yield_to_a_file_s_own_column(tmp_path):
    for place in ("year=2019/zone=1/x=0", "year=2020/zone=north/x=0", "year=__HIVE_DEFAULT_PARTITION__", "z"):
        (tmp_path / place).mkdir(parents=True)
        (tmp_path / place / "p.csv").write_text("x,y\n5,a\n")
    labels = [{"year": 2019, "zone": 1}, {"year": 2020, "zone": "north"}, {}, {}]
    whole = read_table(tmp_path)
    for rows in ([*map(whole.row, range(4))], [part.row(0) for part in read_batches(tmp_path)]):
        known = [{name: cell for name, cell in row.items() if cell is not None} for row in rows]
        assert known == [each | {"x": 5, "y": "a"} for each in labels]
