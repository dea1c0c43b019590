"""Dates in their usual spellings. A time of day is dropped."""

import re

import polars as pl

from kbshell.data.cells import distinct

_SPREADSHEET_1970 = 25569
_TIME = r"(?i)(?:T|,? +)\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|GMT|[-+]\d\d:?(?:\d\d)?)?$"
_WEEKDAY = r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +"
_DAY_FIRST = r"^\d\d?\. ?\d\d?\. ?\d{4}\.?$|^\d\d\.\d\d\.\d\d$"  # dots leave no doubt
DATE_SHAPE = re.compile(r"(?=.{6,50}$)(?:\d{4}-\d\d|.*\d\D{1,2}\d+\D{1,2}\d.*|(?=.*[A-Za-z]{3}).*\d\D+\d.*)")


def parse_dates(texts: pl.Series, order: str) -> pl.Series:
    """The date in each text as days since 1970, or null. `order` settles such as 01/02/2024."""
    codes, days = distinct(texts.str.strip_chars().str.replace(_TIME, ""))
    return _days(days, order).extend_constant(None, 1).gather(codes)


def _days(texts: pl.Series, order: str) -> pl.Series:
    text = pl.first().str.replace(_WEEKDAY, "")
    text = text.str.replace(r"(\d)(?:st|nd|rd|th)\b", "$1").str.replace(r"(?i)\bsept\b", "Sep")
    parts = pl.col("parts")
    either = "%d %m" if order == "dmy" else "%m %d"
    spellings = [
        (r"^\d{4}[-/.年] ?\d\d?[-/.月] ?\d\d?[.日]?$", "%Y %m %d"),
        (r"^(?:19|20)\d\d-\d\d$", "%Y %m"),
        *_both_years(_DAY_FIRST, "%d %m"),
        *_both_years(r"^\d\d?/\d\d?/\d+$|^\d\d?-\d\d?-\d+$", either),
        *_both_years(r"^\d\d?[-/. ]*[A-Za-z]{3,9}[-/., ]+\d+$", "%d %B"),
        *_both_years(r"^[A-Za-z]{3,9}[-/. ]+\d\d?[-/, ]+\d+$", "%B %d"),
    ]
    frame = texts.to_frame().select(text=text, parts=text.str.replace_all(r"[-/., 年月日]+", " "))
    dates = [
        pl.when(pl.col("text").str.contains(shape))
        .then(parts.str.strip_chars())
        .str.to_date(form, strict=False)
        for shape, form in spellings
    ]
    date = pl.coalesce(dates)
    return frame.select(
        pl.when(date.dt.year() >= 1000).then(date).cast(pl.Int32).cast(pl.Float64)
    ).to_series()


def numbers_as_dates(texts: pl.Series) -> pl.Series:
    """For a column that is known to hold dates: spells out 20240131, and a spreadsheet's day 45322."""
    text = pl.first().str.strip_chars()
    day = text.str.extract(r"^([0-9]{5})(?:[.,][0-9]+)?$").cast(pl.Int32) - _SPREADSHEET_1970
    compact = text.str.replace(r"^(\d{4})(\d\d)(\d\d)(?:\.0)?$", "$1-$2-$3")
    return texts.to_frame().select(pl.coalesce(day.cast(pl.Date).cast(pl.String), compact)).to_series()


def _both_years(shape: str, form: str) -> list[tuple[str, str]]:
    return [(shape, f"{form} %y"), (shape, f"{form} %Y")]
