"""Tells dates that are written as numbers or labels, such as 20190131 or Q3 2024, from amounts and codes."""

import re
from collections.abc import Iterable
from itertools import compress

import numpy as np

from kbshell.data.literals import MONTH_NAME
from kbshell.data.table import Floats, Nominal, Numeric, Series, tally

FIRST_YEAR, LAST_YEAR = 1900, 2099
MOST_PERIODS = 5000
_DATED = re.compile(r"(?i)date|day|month|period|quarter|yymm|(^|[\W_])(dt|ym|ymd)($|[\W_])")
_POSTAL = re.compile(r"(?i)zip|post(al|[\W_]?code)|(^|[\W_])(pin|pincode|plz|psc|cep)($|[\W_])")
_ORIGIN = re.compile(r"(?i)buil[dt]|construct|made|manufactur|model|found|vintage")
_NO_DATE = (0, -1, 999_912, 999_999, 99_991_231, 99_999_999)  # what databases write for none
_PART = rf"(?:{MONTH_NAME}|q[1-4]|[1-4]q|(?:quarter|qtr) ?[1-4]|h[12]|[12]h)"  # of a year
_COUNTED = r"(?:m(?:0?[1-9]|1[0-2])|(?:w|wk|cw|week) ?[0-5]?\d)"
_MONTH, _YEAR = r"(?:0?[1-9]|1[0-2])", r"(?:19|20)\d\d"
_BETWEEN, _ANY_YEAR = r"[-/.,_'’ ]*", r"(?:fy ?)?(?:19|20)?\d\d"
_PERIOD = re.compile(
    rf"{_PART}{_BETWEEN}{_ANY_YEAR}|{_ANY_YEAR}{_BETWEEN}{_PART}|fy ?(?:19|20)?\d\d(?:[-/]\d{{2,4}})?"
    rf"|{_COUNTED}[-/ ]+{_YEAR}|{_YEAR}{_BETWEEN}{_COUNTED}"
    rf"|{_MONTH}[-/.]{_YEAR}|{_YEAR}[-/.]{_MONTH}|{_YEAR}/\d\d|(?:0[1-9]|1[0-2])/[2-3]\d",
    re.I,
)
# As likely a diagnosis, a duration or a size, such as H101, 1h30 or 10/20.
_CODE = re.compile(r"(?i)[hq]\d{3}|\d\d[hq]\d|\dh\d\d|\d\d/\d\d")


def numbered_dates(columns: Iterable[Series]) -> list[str]:
    """The columns of days or longer periods, and those that only repeat the year of another column's date.

    Any other column of years may say when a house was built, and so is not among them.
    """
    columns = list(columns)
    years = {each.name: found for each in columns if (found := _years(each)) is not None}

    def is_dated(column: Series) -> bool:
        if isinstance(column, Nominal):
            return column.name in years
        return not column.is_date and (
            column.name in years or any(_repeats(column, own) for own in years.values())
        )

    return [each.name for each in columns if is_dated(each)]


def _period_years(column: Nominal) -> Floats | None:
    """For labels such as `Aug 2024`, among which a few may say `pending`. A year of two digits gives NaN."""
    if _ORIGIN.search(column.name) or len(column.values) > MOST_PERIODS:
        return None
    labels, counts = [*map(str, column.values)], tally(column.codes, len(column.values))
    is_period = np.array([bool(_PERIOD.fullmatch(label)) for label in labels], bool)
    if counts[is_period].sum() <= 0.8 * counts.sum():
        return None
    if not _DATED.search(column.name) and all(map(_CODE.fullmatch, compress(labels, is_period))):
        return None
    found = (re.search(_YEAR, label) for label in labels)
    return np.array([*(float(each[0]) if each else np.nan for each in found), np.nan])[column.codes]


def _pointed_years(numbers: Floats) -> Floats | None:
    """For months such as 08.2024, which are read as fractions."""
    months, years = np.divmod(np.round(numbers * 10_000, 6), 10_000)
    if not len(known := np.flatnonzero(~np.isnan(numbers))) or (years[known] % 1).any():
        return None
    fits = _are_between(months[known], 1, 12) and _are_between(years[known], FIRST_YEAR, LAST_YEAR)
    return years if fits and len(np.unique(months[known])) >= 3 and (years[known] % 100).any() else None


def _years(column: Series) -> Floats | None:
    """The year in each row, if the column holds dates in any form."""
    if isinstance(column, Nominal):
        return _period_years(column)
    if column.is_date:
        days = np.nan_to_num(column.numbers).astype(np.int64).astype("datetime64[D]")
        return np.where(column.missing, np.nan, days.astype("datetime64[Y]").astype(float) + 1970)
    if (column.numbers[:1000] % 1 > 0).any():
        return None if (column.numbers[:1000] >= 13).any() else _pointed_years(column.numbers)
    if _POSTAL.search(column.name):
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
