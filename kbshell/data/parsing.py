"""Whole columns of numbers and dates, in the spellings that `literals` defines."""

import re

import polars as pl

from kbshell.data.cells import distinct
from kbshell.data.literals import CURRENCY, TIME_OF_DAY, date_in, number_pattern, plain_spelling

_SPREADSHEET_1970 = 25569
_DRESS = rf"(?:{CURRENCY}|\W){{0,4}}"
# Quick tests that every number, and every date, passes.
NUMBER_SHAPE = re.compile(rf"{_DRESS}\d[\d\s.,'’]*(?:[eE][-+]?\d+)?{_DRESS}")
DATE_SHAPE = re.compile(r"(?=.{6,50}$)(?:\d{4}-\d\d|.*\d\D{1,2}\d+\D{1,2}\d.*|(?=.*[A-Za-z]{3}).*\d\D+\d.*)")


def parse_numbers(texts: pl.Series, mark: str) -> pl.Series:
    """The number in each text, or null, given the decimal mark."""
    texts = bare = texts.str.strip_chars()
    if texts.str.contains(r"[^-0-9.,]").any():
        texts = texts.str.normalize("NFKC")
        bare = texts.str.replace(CURRENCY, "")
    numbers = bare.str.replace_many(plain_spelling(mark)).cast(pl.Float64, strict=False)
    return numbers.set(~texts.str.contains(number_pattern(mark)).fill_null(False), None)


def currencies(texts: pl.Series) -> list[str]:
    """The currencies that the texts name."""
    return texts.str.extract(f"({CURRENCY})").drop_nulls().unique(maintain_order=True).to_list()


def parse_dates(texts: pl.Series, order: str) -> pl.Series:
    """The date in each text as days since 1970, or null. A time of day is dropped."""
    codes, days = distinct(texts.str.strip_chars().str.replace(TIME_OF_DAY, ""))
    dates = pl.Series([*(date_in(day, order) for day in days), None], dtype=pl.Date)
    return dates.cast(pl.Int32).cast(pl.Float64).gather(codes)


def numbers_as_dates(texts: pl.Series) -> pl.Series:
    """For a column that is known to hold dates: spells out 20240131, and a spreadsheet's day 45322."""
    text = pl.first().str.strip_chars()
    day = text.str.extract(r"^([0-9]{5})(?:[.,][0-9]+)?$").cast(pl.Int32) - _SPREADSHEET_1970
    compact = text.str.replace(r"^(\d{4})(\d\d)(\d\d)(?:\.0)?$", "$1-$2-$3")
    return texts.to_frame().select(pl.coalesce(day.cast(pl.Date).cast(pl.String), compact)).to_series()
