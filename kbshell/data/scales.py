"""Reads numbers and dates in the convention that the user gives, the column shows, or the file shows.

Most cells can be read in one way only, and so witness a convention. The others, such as 1,504 and
01/02/2024, follow the witnesses. All of those in a column are read alike, or the file is refused.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from kbshell.data.cells import NO_VALUE, SAMPLE, distinct
from kbshell.data.literals import GROUPING
from kbshell.data.options import DATE_ORDERS, DECIMALS, ReadOptions
from kbshell.data.parsing import DATE_SHAPE, NUMBER_SHAPE, currencies, parse_dates, parse_numbers
from kbshell.data.sheet import Sheet, quoted
from kbshell.data.table import Floats, Ints, tally
from kbshell.errors import KbshellError, listing, option

NO_NUMBER = frozenset(
    (*map(str.lower, NO_VALUE), "", "none", "nat", "n.a.", "missing", "unknown", "-", "--", "–", "—", ".")
) | {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity")}
CELLS_PER_WITNESS = 20  # rarer witnesses are more likely slips than the file's convention


class Scale(NamedTuple):
    """Numbers or dates, each of which may be written in two conventions."""

    name: str
    option: str  # the one that gives the convention
    conventions: tuple[str, str]
    parse: Callable[[pl.Series, str], pl.Series]
    shape: re.Pattern[str]  # a quick test that every such text passes


NUMBER = Scale("number", "decimal", DECIMALS, parse_numbers, NUMBER_SHAPE)
DATE = Scale("date", "dates", DATE_ORDERS, parse_dates, DATE_SHAPE)


class Parsed(NamedTuple):
    """The numbers or dates in a column, and the rows that hold something else."""

    numbers: Floats
    strays: Ints


@dataclass
class _Usage:
    """What the parts of a column that have been read so far show of its convention."""

    witnesses: Counter[str] = field(default_factory=Counter)
    ambiguous: int = 0
    example: tuple[str, str] = ("", "")  # the first ambiguous text and its place
    chosen: str | None = None
    currencies: dict[str, None] = field(default_factory=dict)

    def add(self, sheet: Sheet, texts: pl.Series, ambiguous: pl.Series) -> None:
        if not self.ambiguous and ambiguous.any():
            row = ambiguous.arg_true()[0]
            self.example = texts[row], sheet.place(row)
        self.ambiguous += int(ambiguous.sum())


class ScaleReader:
    """Keeps to what it has learnt about a source from one part of it to the next."""

    def __init__(self, options: ReadOptions, note: Callable[[Sheet, str, str], None]) -> None:
        self.note = note
        self.absent = NO_NUMBER | {marker.lower() for marker in options.missing or ()}
        self._markers = finite(pl.Series(options.missing or (), dtype=pl.String).cast(float, strict=False))
        self._given = {NUMBER: options.decimal, DATE: options.dates}
        self._usage: dict[tuple[Scale, str], _Usage] = defaultdict(_Usage)
        self._file_witnesses: dict[Scale, Counter[str]] = {}

    def read(self, sheet: Sheet, texts: pl.Series, scale: Scale) -> Parsed:
        typed = sheet.typed.get(texts.name) if scale is NUMBER else None
        if scale is NUMBER and not typed and (plain := self._plain(sheet, texts)) is not None:
            return Parsed(self.unmarked(finite(plain)), np.empty(0, int))
        codes, found = distinct(texts)
        present = self._present(found)
        # A cell that was stored as a number has no convention, and witnesses none.
        is_typed = found.is_in([*(typed or ())])
        numbers = self._settled(sheet, texts, present.set(is_typed, None), codes, scale)
        if scale is NUMBER:
            numbers = present.cast(float, strict=False).zip_with(is_typed, numbers)
            self._check_units(sheet, texts.name, present.filter(numbers.is_not_null()))
        is_stray = np.append((numbers.is_null() & present.is_not_null()).to_numpy(), False)
        cells = self.unmarked(finite(numbers)) if scale is NUMBER else finite(numbers)
        return Parsed(np.append(cells, np.nan)[codes], np.flatnonzero(is_stray[codes]))

    def unmarked(self, numbers: Floats) -> Floats:
        """Numbers without those, such as -999, that the user says mean missing."""
        return np.where(np.isin(numbers, self._markers), np.nan, numbers) if len(self._markers) else numbers

    def _plain(self, sheet: Sheet, texts: pl.Series) -> pl.Series | None:
        """The numbers of a column that has no units and one kind of mark. Most need no more than a cast."""
        usage, given = self._usage[NUMBER, texts.name], self._given[NUMBER]
        sample = [*filter(None, texts.head(50).to_list())]
        mark = given or ("," if "," in "".join(sample) else ".")
        if mark == "," and texts.str.contains(".", literal=True).any():
            return None
        if sample != [*map(str.strip, sample)]:
            texts = texts.str.strip_chars()
        is_whole = all(map(str.isdigit, sample)) and not usage.ambiguous
        if is_whole and (whole := texts.cast(pl.Int64, strict=False)).count() == texts.count():
            return whole.cast(float)  # with no marks, there is nothing to witness or to doubt
        pointed = texts.str.replace(",", ".", literal=True) if mark == "," else texts
        numbers = pointed.cast(float, strict=False)
        if (
            numbers.count() < texts.count()
            and self._present(texts.filter(numbers.is_null()).unique()).count()
        ):
            return None
        if given or (usage.chosen == mark and {*+usage.witnesses} == {mark}):
            return numbers
        # Two quick tests rule out most columns, for which the exact ones would treble the time.
        is_first_witness = not usage.witnesses[mark] and _has_fractions(numbers)
        if is_first_witness or (pointed.cast(pl.Binary).bin.get(-4, null_on_oob=True) == ord(".")).any():
            marked = pointed.str.contains(".", literal=True) & numbers.is_not_null()
            ambiguous = pointed.str.contains(r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$")
            usage.add(sheet, texts, ambiguous)
            usage.witnesses[mark] += int((marked & ~ambiguous).sum())
        if self._convention(sheet, texts.name, NUMBER) in (None, mark):
            return numbers
        return parse_numbers(texts, GROUPING[mark])

    def _present(self, texts: pl.Series) -> pl.Series:
        """Trimmed texts, with null for all that says that there is no number."""
        text = pl.first().str.strip_chars()
        present = pl.when(~text.str.to_lowercase().is_in([*self.absent])).then(text)
        return texts.to_frame().select(present).to_series()

    def _settled(
        self, sheet: Sheet, texts: pl.Series, found: pl.Series, codes: Ints, scale: Scale
    ) -> pl.Series:
        """The reading of each distinct text that was found in a column."""
        if given := self._given[scale]:
            return scale.parse(found, given)
        usage = self._usage[scale, texts.name]
        first, second = (scale.parse(found, convention) for convention in scale.conventions)
        usage.witnesses += _witnesses(scale, first, second, tally(codes, len(found)))
        usage.add(sheet, texts, (first != second).extend_constant(None, 1).gather(codes))
        is_second = self._convention(sheet, texts.name, scale) == scale.conventions[1]
        return second.fill_null(first) if is_second else first.fill_null(second)

    def _convention(self, sheet: Sheet, header: str, scale: Scale) -> str | None:
        """The convention for a column's ambiguous cells, if it has any."""
        usage = self._usage[scale, header]
        if not usage.ambiguous:
            return None
        text, place = usage.example
        if usage.chosen is None:
            usage.chosen = self._choice(sheet, usage, scale)
            if scale is NUMBER and usage.chosen and usage.chosen not in text:
                advice = f"If not, give {option('decimal')}."
                self.note(sheet, header, f"its marks are read as grouping thousands. {advice}")
        if usage.chosen is None or {*+usage.witnesses} - {usage.chosen}:
            mixed = " The column has cells of both kinds." * bool(usage.chosen or len(+usage.witnesses) > 1)
            choices = " or ".join(option(scale.option, each) for each in scale.conventions)
            problem = f"{quoted(text)} in `{header}` can be read two ways.{mixed}"
            raise KbshellError(f"{place}: {problem} Give {choices}")
        return usage.chosen

    def _choice(self, sheet: Sheet, usage: _Usage, scale: Scale) -> str | None:
        text, in_file = usage.example[0], self.file_witnesses(sheet, scale)
        # Commas between cells imply a decimal point, and 1.504 is a fraction unless they are semicolons.
        is_point = sheet.separator == "," or (sheet.separator != ";" and "." in text)
        default = "." if scale is NUMBER and is_point else None
        witnesses = +usage.witnesses or in_file
        if len(witnesses) != 1 or default in witnesses:
            return default
        [convention] = witnesses
        count = max(witnesses[convention], in_file[convention])
        # One odd cell must not make a thousand times more or less of the others.
        rescales = scale is NUMBER and (default or (convention not in text and usage.ambiguous > 1))
        is_backed = count * CELLS_PER_WITNESS >= min(usage.ambiguous, SAMPLE) and (count > 1 or not rescales)
        return convention if is_backed else None

    def file_witnesses(self, sheet: Sheet, scale: Scale) -> Counter[str]:
        """The witnesses in the first rows of all of a source's columns."""
        if scale not in self._file_witnesses:
            top = (each for each in sheet.cells.head(SAMPLE) if each.dtype == pl.String)
            columns = (each.filter(~each.is_in([*sheet.typed.get(each.name, ())])) for each in top)
            texts = pl.concat([pl.Series(dtype=pl.String), *columns])
            texts = texts.filter(texts.str.contains(r"\d[.,]\d" if scale is NUMBER else r"\d[-/]\d"))
            first, second = (scale.parse(texts, each) for each in scale.conventions)
            self._file_witnesses[scale] = _witnesses(scale, first, second, np.ones(len(texts), int))
        return self._file_witnesses[scale]

    def _check_units(self, sheet: Sheet, header: str, texts: pl.Series) -> None:
        money = self._usage[NUMBER, header].currencies
        money.update(dict.fromkeys(currencies(texts)))
        if len(money) > 1:
            raise KbshellError(f"{sheet.name}, column `{header}`: it mixes {listing(money)}.")
        if texts.str.ends_with("%").any():
            self.note(sheet, header, "percentages are read as fractions, so 5% is 0.05.")


def _witnesses(scale: Scale, first: pl.Series, second: pl.Series, counts: Ints) -> Counter[str]:
    """How many cells only the first convention reads, and how many only the second."""
    only = (first.is_not_null() & second.is_null(), second.is_not_null() & first.is_null())
    return +Counter({name: int(counts[rows.to_numpy()].sum()) for name, rows in zip(scale.conventions, only)})


def _has_fractions(numbers: pl.Series) -> bool:
    array = numbers.to_numpy()
    return bool((array > np.floor(array)).any())


def finite(numbers: pl.Series) -> Floats:
    """No threshold or mean can be made of infinity, so it counts as missing."""
    array = numbers.to_numpy()
    return np.where(infinite, np.nan, array) if (infinite := np.isinf(array)).any() else array
