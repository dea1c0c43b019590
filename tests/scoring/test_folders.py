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


def as_workbooks(path, tables):
    path.mkdir()
    for name, table in tables.items():
        table.to_excel(path / f"{name}.xlsx", index=False)
    (path / "~$clients.xlsx").write_bytes(b"Excel's lock")
    return path


def from_a_mac(path, tables):
    (as_folder(path, tables) / "._clients.csv").write_bytes(b"\0\5\26\7\0\2\0\0Mac OS X")
    return path


def with_an_empty_sheet(path, tables):
    return as_workbook(path, {"sheet1": pd.DataFrame(), **tables})


@pytest.mark.parametrize("stored", [as_workbooks, from_a_mac, with_an_empty_sheet])
def test_tables_are_found_as_people_save_them(tmp_path, stored):
    old, new = tables("late", "paid"), tables("paid", "late")
    ids = [f"c{number}" for number in range(20)]
    old["clients"] = pd.DataFrame({"id": ids, "default": ["yes", "no"] * 10})
    old["payments"] = pd.DataFrame({"client": ids, "status": ["late", "paid"] * 10})
    task, test = stored(tmp_path / "old", old), as_workbook(tmp_path / "test", old)
    induced = kbshell.induce_and_score(task, target="default", test=test)
    assert induced.test.accuracy == 1
    assert induced.kb.predict(stored(tmp_path / "new", new))["prediction"].to_list() == [False, True]


def test_new_tables_may_spell_a_value_in_another_letter_case(tmp_path):
    as_folder(tmp_path / "old", tables("late", "paid"))
    base, new = loaded(tmp_path, SOURCES[0] + RULES), as_folder(tmp_path / "new", tables("PAID", "LATE"))
    assert base.predict(new)["prediction"].to_list() == [False, True]


@pytest.mark.parametrize("statuses", [("overdue", "paid"), (None, None)])
def test_a_tested_word_that_the_new_tables_lack_is_mentioned(tmp_path, statuses):
    as_folder(tmp_path / "old", tables("late", "paid"))
    base = loaded(tmp_path, SOURCES[0] + RULES)
    with pytest.warns(UserWarning, match="No row of `payments` has `late` in `status`"):
        base.predict(as_folder(tmp_path / "new", tables(*statuses)))
