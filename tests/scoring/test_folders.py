"""A folder or a workbook of tables as the data."""

import pandas as pd
import pytest

import kbshell
from tests.learning.ilp.test_tables import as_folder, as_workbook

RULES = """
ask id: text.
goal late.
if id = Id and clients(id: Id) and payments(client: Id, status: late) then late.
"""
SOURCES = [
    'relation clients from "old/clients.csv". relation payments from "old/payments.csv".',
    'relation clients from "old.xlsx" [sheet "Clients"].\n'
    'relation payments from "old.xlsx" [sheet "Payments"].',
]


def tables(*statuses):
    payments = pd.DataFrame({"client": ["a", "b"], "status": statuses})
    return {"clients": pd.DataFrame({"id": ["a", "b"]}), "payments": payments}


def loaded(folder, text):
    (folder / "base.kb").write_text(text)
    return kbshell.load(folder / "base.kb")


@pytest.mark.parametrize("stored", [as_folder, as_workbook])
@pytest.mark.parametrize("sources", SOURCES)
def test_a_folder_and_a_workbook_stand_for_each_other(tmp_path, sources, stored):
    as_folder(tmp_path / "old", tables("late", "paid"))
    as_workbook(tmp_path / "old", tables("late", "paid"))
    base, new = loaded(tmp_path, sources + RULES), tables("paid", "late")
    assert base.predict(stored(tmp_path / "new", new))["prediction"].to_list() == [False, True]
    with pytest.raises(kbshell.KbshellError, match=r"has no table `[pP]ayments`"):
        base.predict(stored(tmp_path / "part", {"clients": new["clients"]}))


@pytest.mark.parametrize("title", ["sheet1", "clients"])
def test_a_workbook_of_rows_does_not_replace_a_table_that_is_looked_up(tmp_path, title):
    as_workbook(tmp_path / "limits", {"sheet1": pd.DataFrame({"region": ["north"], "most": [10]})})
    rows = as_workbook(tmp_path / "rows", {title: pd.DataFrame({"region": ["north"] * 2, "debt": [5, 50]})})
    base = loaded(
        tmp_path,
        """relation limits from "limits.xlsx" [sheet "Sheet1"]. goal over.
        if region = R and limits(region: R, most: Most) and debt > Most then over.""",
    )
    assert base.predict(rows)["prediction"].to_list() == [False, True]
