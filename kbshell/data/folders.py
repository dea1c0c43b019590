"""Finds the tables that a folder or a workbook holds."""

from pathlib import Path
from typing import NamedTuple

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


class StoredTable(NamedTuple):
    path: Path
    sheet: str | None = None


def tables_at(place: Path) -> dict[str, StoredTable]:
    """By title: the sheets that are not empty, or a folder's CSV files, or else its workbooks."""
    if not place.is_dir():
        from kbshell.data.grid import filled_sheets

        return {title: StoredTable(place, title) for title in filled_sheets(place)}
    # macOS and Excel leave files of their own beside a user's.
    files = sorted(each for each in place.iterdir() if not each.name.startswith((".", "~$")))
    texts = [each for each in files if each.suffix.lower() in (".csv", ".tsv")]
    workbooks = [each for each in files if each.suffix.lower() in WORKBOOK_SUFFIXES]
    return {each.stem: StoredTable(each) for each in texts or workbooks}
