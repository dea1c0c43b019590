"""Reads numbers and dates in the convention that the user gives, the column shows, or the file shows."""

import re
from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from kbshell.data.cells import NO_VALUE, SAMPLE, distinct
from kbshell.data.options import DATE_ORDERS, DECIMALS, ReadOptions
from kbshell.data.parsing import DATE_SHAPE, NUMBER_SHAPE, currencies, parse_dates, parse_numbers
from kbshell.data.sheet import Sheet, quoted
from kbshell.data.table import Floats, Ints
from kbshell.errors import KbshellError, listing

NO_NUMBER = frozenset(
    (*map(str.lower, NO_VALUE), "", "none", "nat", "n.a.", "missing", "unknown", "-", "--", "–", "—", ".")
) | {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}


class Scale(NamedTuple):
    """Numbers or dates, each of which may be written in two conventions."""

    name: str
    conventions: tuple[str, str]
    parse: Callable[[pl.Series, str], pl.Series]
    shape: re.Pattern[str]  # a quick test that every such text passes
    advice: str


NUMBER = Scale(
    "number", DECIMALS, parse_numbers, NUMBER_SHAPE, "Give the decimal mark: --decimal . or --decimal ,"
)
DATE = Scale(
    "date", DATE_ORDERS, parse_dates, DATE_SHAPE, "Give --dates dmy if the day is first, or --dates mdy."
)


class Reading(NamedTuple):
    """The numbers or dates in a column, and the rows that hold something else."""

    numbers: Floats
    strays: Ints


class ScaleReader:
    """Keeps to what it has learnt about a source from one part of it to the next."""

    def __init__(self, options: ReadOptions, note: Callable[[Sheet, str, str], None]) -> None:
        self.note = note
        self.absent = NO_NUMBER | {marker.lower() for marker in options.missing or ()}
        self._markers = finite(pl.Series(options.missing or (), dtype=pl.String).cast(float, strict=False))
        self._given = {NUMBER: options.decimal, DATE: options.dates}
        self._shown: dict[tuple[Scale, str | None], str | None] = {}  # by each column, and by the file

    def read(self, sheet: Sheet, texts: pl.Series, scale: Scale) -> Reading:
        if scale is NUMBER and (plain := self._plain(sheet, texts)) is not None:
            return Reading(self.unmarked(finite(plain)), np.empty(0, int))
        codes, found = distinct(texts)
        found = self._present(found)
        numbers = self._settled(sheet, texts, found, scale)
        if scale is NUMBER:
            self._check_units(sheet, texts.name, found.filter(numbers.is_not_null()))
        is_stray = np.append((numbers.is_null() & found.is_not_null()).to_numpy(), False)
        return Reading(np.append(finite(numbers), np.nan)[codes], np.flatnonzero(is_stray[codes]))

    def unmarked(self, numbers: Floats) -> Floats:
        """Numbers without those, such as -999, that the user says mean missing."""
        return np.where(np.isin(numbers, self._markers), np.nan, numbers) if len(self._markers) else numbers

    def _plain(self, sheet: Sheet, texts: pl.Series) -> pl.Series | None:
        """The numbers of a column that has no grouping and no units. Most have none, and need no more."""
        mark = self._given[NUMBER] or self._shown.get((NUMBER, texts.name)) or self._usual(sheet, NUMBER)
        if (mark == "," or (mark is None and sheet.separator == ";")) and texts.str.contains(r"\.").any():
            return None
        if any(text != text.strip() for text in texts.head(10).to_list() if text):
            texts = texts.str.strip_chars()
        numbers = (texts.str.replace(",", ".", literal=True) if mark == "," else texts).cast(
            float, strict=False
        )
        if numbers.null_count() == texts.null_count():
            return numbers
        return None if self._present(texts.filter(numbers.is_null()).unique()).count() else numbers

    def _present(self, texts: pl.Series) -> pl.Series:
        """Trimmed texts, with null for all that says that there is no number."""
        text = pl.first().str.strip_chars()
        present = pl.when(~text.str.to_lowercase().is_in([*self.absent])).then(text)
        return texts.to_frame().select(present).to_series()

    def _settled(self, sheet: Sheet, texts: pl.Series, found: pl.Series, scale: Scale) -> pl.Series:
        if given := self._given[scale]:
            return scale.parse(found, given)
        first, second = readings = [scale.parse(found, convention) for convention in scale.conventions]
        key, counts = (scale, texts.name), [reading.count() for reading in readings]
        if counts[0] != counts[1]:
            self._shown.setdefault(key, scale.conventions[counts[1] > counts[0]])
        if not len(doubtful := (first != second).arg_true()):
            return first.fill_null(second)
        convention, text = self._shown.get(key), found[doubtful[0]]
        if convention is None:
            convention = self._usual(sheet, scale)
            if convention is None and (scale is DATE or sheet.separator == ";" or "," in text):
                row = (texts.str.strip_chars() == text).arg_true()[0]
                raise sheet.fault(
                    row, f"{quoted(text)} in `{texts.name}` can be read two ways. {scale.advice}"
                )
            if scale is NUMBER and convention and convention not in text:
                self.note(
                    sheet, texts.name, "its marks are read as grouping thousands. If not, give --decimal."
                )
        return second if convention == scale.conventions[1] else first

    def _usual(self, sheet: Sheet, scale: Scale) -> str | None:
        """The convention of a whole source, as far as its first rows and its separator show."""
        if (scale, None) not in self._shown:
            top = sheet.cells.head(max(20, 10 * SAMPLE // sheet.cells.width))
            texts = pl.concat(
                [pl.Series(dtype=pl.String), *(each for each in top if each.dtype == pl.String)]
            )
            shown: list[str] = []
            # Commas between cells speak for a decimal point, and only decimal commas can speak against it.
            by_default = "." if scale is NUMBER and sheet.separator == "," else None
            if not by_default or texts.str.contains(r"\d,\d").any():
                texts = texts.filter(texts.str.contains(r"\d[.,]\d" if scale is NUMBER else r"\d[-/]\d"))
                first, second = (scale.parse(texts, each).is_null() for each in scale.conventions)
                shown = [*compress(scale.conventions, ((second & ~first).any(), (first & ~second).any()))]
            is_telling = len(shown) == 1 and (scale is DATE or sheet.separator)
            self._shown[scale, None] = shown[0] if is_telling else by_default
        return self._shown[scale, None]

    def _check_units(self, sheet: Sheet, header: str, texts: pl.Series) -> None:
        if len(money := currencies(texts)) > 1:
            raise KbshellError(f"{sheet.name}, column `{header}`: it mixes {listing(money)}.")
        if texts.str.ends_with("%").any():
            self.note(sheet, header, "percentages are read as fractions, so 5% is 0.05.")


def finite(numbers: pl.Series) -> Floats:
    """No threshold or mean can be made of infinity, so it counts as missing."""
    array = numbers.to_numpy()
    return np.where(infinite, np.nan, array) if (infinite := np.isinf(array)).any() else array
