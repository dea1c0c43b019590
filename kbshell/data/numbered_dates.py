"""Tells calendar dates that are written as whole numbers, such as 20190131, from amounts and codes."""

import re
from collections.abc import Iterable

import numpy as np

from kbshell.data.table import Floats, Numeric, Series

FIRST_YEAR, LAST_YEAR = 1900, 2099
_DATED = re.compile(r"(?i)date|day|month|period|yymm|(^|[\W_])(dt|ym|ymd)($|[\W_])")
_POSTAL = re.compile(r"(?i)zip|post(al|[\W_]?code)|(^|[\W_])(pin|pincode|plz|psc|cep)($|[\W_])")
_ORIGIN = re.compile(r"(?i)buil[dt]|construct|made|manufactur|model|found|vintage")
_NO_DATE = (0, -1, 999_912, 999_999, 99_991_231, 99_999_999)  # what databases write for none


def numbered_dates(columns: Iterable[Series]) -> list[str]:
    """The columns of days or months, and those that only repeat the year of another column's date.

    Any other column of years may say when a house was built, and so is not among them.
    """
    numeric = [each for each in columns if isinstance(each, Numeric)]
    years = {each.name: found for each in numeric if (found := _years(each)) is not None}
    return [
        each.name
        for each in numeric
        if not each.is_date and (each.name in years or any(_repeats(each, own) for own in years.values()))
    ]


def _years(column: Numeric) -> Floats | None:
    """The year in each row, if the column holds dates in any form."""
    if column.is_date:
        days = np.nan_to_num(column.numbers).astype(np.int64).astype("datetime64[D]")
        return np.where(column.missing, np.nan, days.astype("datetime64[Y]").astype(float) + 1970)
    if (column.numbers[:1000] % 1 > 0).any() or _POSTAL.search(column.name):
        return None
    distinct = np.setdiff1d(column.numbers[~column.missing], _NO_DATE)
    if not len(distinct) or (distinct % 1).any():
        return None
    is_named = bool(_DATED.search(column.name))
    if _are_months(distinct // 100) and _are_between(distinct % 100, 1, 31):
        return column.numbers // 10_000 if is_named or len(distinct) >= 3 else None
    return column.numbers // 100 if _are_months(distinct) and (is_named or _is_run(distinct)) else None


def _are_months(numbers: Floats) -> bool:
    return _are_between(numbers // 100, FIRST_YEAR, LAST_YEAR) and _are_between(numbers % 100, 1, 12)


def _are_between(numbers: Floats, least: int, most: int) -> bool:
    return bool(least <= numbers.min() and numbers.max() <= most)


def _is_run(months: Floats) -> bool:
    """Whether sorted months go on into another year at short steps, which a town's postcodes do not."""
    steps = np.diff(months // 100 * 12 + months % 100)
    return bool(len(months) >= 6 and np.median(steps) <= 3 and (steps[np.diff(months // 100) > 0] <= 3).any())


def _repeats(column: Numeric, years: Floats) -> bool:
    known = ~column.missing & (years >= FIRST_YEAR) & (years <= LAST_YEAR)
    return bool(known.any() and (column.numbers == years)[known].all() and not _ORIGIN.search(column.name))
