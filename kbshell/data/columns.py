"""Gives cells their types: the one step that every source shares."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from kbshell.data.dates import parse_dates
from kbshell.data.numbers import currencies, parse_numbers
from kbshell.data.options import DATE_ORDERS, DECIMALS, ReadOptions
from kbshell.data.sheet import Sheet, folded, quoted
from kbshell.data.table import MISSING, Floats, Ints, Nominal, Numeric, Series
from kbshell.errors import KbshellError, listing
from kbshell.model import Value, as_value
from kbshell.progress import Monitor

SAMPLE = 1000
_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!")
NO_VALUE = frozenset(("?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *_ERRORS))
NO_NUMBER = [*map(str.lower, NO_VALUE), "none", "nat", "n.a.", "missing", "unknown", "-", "--", "–", "—", "."]
_CODE = r"^\s*(?:0[0-9]+|[0-9]{16,})\s*$"  # a leading zero, or more digits than a number keeps
_INFINITE = r"(?i)^[-+]?inf(inity)?$"


class Scale(NamedTuple):
    """Numbers or dates, each of which has two conventions that a text may be written in."""

    name: str
    conventions: tuple[str, str]
    parse: Callable[[pl.Series, str], pl.Series]
    advice: str


NUMBER = Scale("number", DECIMALS, parse_numbers, "Give the decimal mark: --decimal . or --decimal ,")
DATE = Scale("date", DATE_ORDERS, parse_dates, "Give --dates dmy if the day is first, or --dates mdy.")


class Typist:
    """Types the columns of one source, and keeps to its choices from one part of the source to the next."""

    def __init__(self, options: ReadOptions, monitor: Monitor) -> None:
        self.options, self.monitor = options, monitor
        self._types: dict[str, str] = {}
        self._conventions: dict[tuple[str, str | None], str | None] = {}  # by scale and column, or for all
        self._spellings: dict[str, dict[str, str | None]] = {}  # by column, what stands for a folded text
        self._noted: set[str] = set()

    def column(self, sheet: Sheet, header: str, type_: str | None = None) -> Series:
        """A column of the given type, or else of the type that its cells show."""
        cells = sheet.cells[header]
        type_ = type_ or self._types.get(header) or _stored_type(cells)
        if type_:
            column = (
                self.categories(sheet, header) if type_ == "category" else self.scaled(sheet, header, type_)
            )
        else:
            column = self._guessed(sheet, header) or self.categories(sheet, header)
        if header not in self._types and not column.missing.all():
            self._types[header] = type_of(column)
        return column

    def scaled(self, sheet: Sheet, header: str, type_: str) -> Numeric:
        """A column that must hold numbers, or dates."""
        scale, cells = DATE if type_ == "date" else NUMBER, sheet.cells[header]
        if _stored_type(cells) == type_:
            return self._stored(cells, scale)
        texts = as_texts(cells)
        if scale is DATE:
            texts = texts.str.replace(r"^\s*(\d{4})(\d\d)(\d\d)\s*$", "$1-$2-$3")
        numbers, strays = self._read(sheet, texts, scale)
        if len(strays):
            raise _stray_fault(sheet, texts, strays[0], scale)
        return Numeric(header, numbers, scale is DATE)

    def categories(self, sheet: Sheet, header: str) -> Nominal:
        """A column as values, in which spellings that differ only in letter case are one."""
        cells = sheet.cells[header]
        if _stored_type(cells) == "date":
            return self._stored(cells, DATE).as_nominal()
        codes, texts = factorise(cells)
        if cells.dtype == pl.String:
            counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
            return nominal(header, codes, self._tidied(sheet, header, texts, counts))
        return nominal(header, codes, [as_value(text) if text else None for text in texts])

    def is_missing(self, text: str) -> bool:
        return not text or text in (NO_VALUE if self.options.missing is None else self.options.missing)

    def note(self, sheet: Sheet, header: str, message: str) -> None:
        if (note := f"{sheet.name}, column `{header}`: {message}") not in self._noted:
            self._noted.add(note)
            self.monitor.note(note)

    def _stored(self, cells: pl.Series, scale: Scale) -> Numeric:
        if scale is DATE:
            cells = cells.dt.date().cast(pl.Int32)
        elif cells.dtype == pl.Float32:
            cells = cells.cast(pl.String)  # so that 0.1 stays 0.1, and is not above a threshold of 0.1
        if self.options.missing and scale is NUMBER:
            markers = pl.Series(self.options.missing, dtype=pl.String).cast(pl.Float64, strict=False)
            cells = cells.set(cells.cast(pl.Float64).is_in(markers.implode()).fill_null(False), None)
        return Numeric(cells.name, _finite(cells.cast(pl.Float64)), scale is DATE)

    def _guessed(self, sheet: Sheet, header: str) -> Numeric | None:
        """The column as numbers or dates, if that is what it holds."""
        texts = as_texts(sheet.cells[header])
        sample = texts.gather_every(len(texts) // SAMPLE + 1).drop_nulls()
        sample = self._present(sample if len(sample) > 20 else texts.drop_nulls().head(SAMPLE)).drop_nulls()
        if len(sample) and 2 * sample.str.contains(r"\d").sum() < len(sample):
            return None
        for scale in (NUMBER, DATE):
            if len(sample) and not any(
                2 * scale.parse(sample, convention).count() > len(sample) for convention in scale.conventions
            ):
                continue
            if scale is NUMBER and texts.str.contains(_CODE).any() and not sample.str.contains("[.,]").any():
                return None
            numbers, strays = self._read(sheet, texts, scale)
            if not len(strays):
                is_blank = np.isnan(numbers).all() and texts.str.contains("(?i)none|unknown|missing|-").any()
                return None if is_blank else Numeric(header, numbers, scale is DATE)
            self._judge_strays(sheet, texts, numbers, strays, scale)
        return None

    def _judge_strays(
        self, sheet: Sheet, texts: pl.Series, numbers: Floats, strays: Ints, scale: Scale
    ) -> None:
        """A few words among many numbers are slips. More of them make a column of categories."""
        distinct = len(np.unique(numbers[~np.isnan(numbers)]))
        few = len(strays) <= len(texts) / 20 and texts.gather(strays).n_unique() <= 5
        if (distinct > 12 and few) or (distinct > 4 and len(strays) == 1):
            raise _stray_fault(sheet, texts, strays[0], scale, f', or --type "{texts.name}=category"')
        if distinct > 12:
            example = f"{quoted(texts[int(strays[0])])} in row {sheet.row_numbers[strays[0]]}"
            self.note(sheet, texts.name, f"read as categories, since {example} is no {scale.name}.")

    def _present(self, texts: pl.Series) -> pl.Series:
        """Trimmed texts, with null for all that says that there is no number."""
        texts, markers = texts.str.strip_chars(), self.options.missing or ()
        absent = texts.str.to_lowercase().is_in(["", *NO_NUMBER, *map(str.lower, markers)])
        return texts.set((absent | texts.str.contains(_INFINITE)).fill_null(False), None)

    def _read(self, sheet: Sheet, texts: pl.Series, scale: Scale) -> tuple[Floats, Ints]:
        """The numbers or dates in a column, and the rows that hold something else."""
        if scale is NUMBER and self._reads_plainly(sheet):
            plain = texts.cast(pl.Float64, strict=False)
            if plain.null_count() == texts.null_count():
                return _finite(plain), np.empty(0, np.int64)
        codes, distinct = _distinct(texts)
        distinct = self._present(distinct)
        numbers = self._settled(sheet, texts, distinct, scale)
        if scale is NUMBER and len(money := currencies(distinct.filter(numbers.is_not_null()))) > 1:
            raise KbshellError(f"{sheet.name}, column `{texts.name}`: it mixes {listing(money)}.")
        if scale is NUMBER and (distinct.str.ends_with("%") & numbers.is_not_null()).any():
            self.note(sheet, texts.name, "percentages are read as fractions, so 5% is 0.05.")
        is_stray = np.append((numbers.is_null() & distinct.is_not_null()).to_numpy(), False)
        return np.append(_finite(numbers), np.nan)[codes], np.flatnonzero(is_stray[codes])

    def _reads_plainly(self, sheet: Sheet) -> bool:
        """Whether whatever looks like a program's number is that number."""
        return not self.options.missing and self._usual(sheet, NUMBER) == "."

    def _settled(self, sheet: Sheet, texts: pl.Series, distinct: pl.Series, scale: Scale) -> pl.Series:
        """Texts read in the convention that the user gives, the column shows, or else the file shows."""
        key = scale.name, texts.name
        if known := self._given(scale) or self._conventions.get(key):
            return scale.parse(distinct, known)
        readings = {convention: scale.parse(distinct, convention) for convention in scale.conventions}
        first, second = readings.values()
        differ = (first != second).fill_null(False)
        if shown := _shown(readings):
            self._conventions[key] = shown
        elif differ.any() and not (shown := self._usual(sheet, scale)):
            text = distinct.filter(differ)[0]
            if scale is DATE or "," in text or sheet.separator == ";":
                row = (texts.str.strip_chars() == text).arg_true()[0]
                raise sheet.fault(
                    row, f"{quoted(text)} in `{texts.name}` can be read two ways. {scale.advice}"
                )
        return readings.get(shown or "", first)

    def _given(self, scale: Scale) -> str | None:
        return self.options.dates if scale is DATE else self.options.decimal

    def _usual(self, sheet: Sheet, scale: Scale) -> str | None:
        """The convention of the source as a whole, as far as its first rows and its separator show."""
        key = scale.name, None
        if key not in self._conventions:
            top = sheet.cells.head(SAMPLE).select(pl.col(pl.String))
            texts = pl.concat([pl.Series(dtype=pl.String), *top]).str.strip_chars()
            texts = texts.filter(texts.str.contains(r"\d[.,]\d" if scale is NUMBER else r"\d[-/]\d")).unique()
            shown = _shown({convention: scale.parse(texts, convention) for convention in scale.conventions})
            # Where commas part the cells, a decimal comma takes more proof than a cell or two such as `1,2`.
            if scale is NUMBER and sheet.separator == "," and (shown is None or len(texts) < 5):
                shown = "."
            self._conventions[key] = shown if scale is DATE or sheet.separator else None
        return self._given(scale) or self._conventions[key]

    def _tidied(self, sheet: Sheet, header: str, texts: list[str], counts: Ints) -> list[Value | None]:
        """The value of each text: its commonest spelling, or None where it marks a missing cell."""
        keys = [*texts] if self.options.keep_case else [folded(text) for text in texts]
        if len(set(keys) - {""}) == 1 and header not in self._spellings:
            keys = [*texts]  # case is all that varies, as in the genotypes AA, Aa and aa
        spellings = self._spellings.setdefault(header, {})
        if "NA" in texts and self.options.missing is None and _is_code(sheet, texts):
            spellings.setdefault(keys[texts.index("NA")], "NA")
            self.note(sheet, header, "`NA` is read as a value. If it means missing, give --missing NA.")
        values: dict[str, Value | None] = {}
        for _, text, key in sorted(zip((-counts).tolist(), texts, keys)):
            is_missing = self.is_missing(text) and spellings.get(key) != text
            spelling = None if is_missing else spellings.setdefault(key, text)
            values[text] = None if spelling is None else as_value(spelling)
        merged = [
            text for text in texts if values[text] not in (None, text) and values[text] != as_value(text)
        ]
        if merged:
            example = f"{quoted(merged[0])} is read as {quoted(values[merged[0]])}"
            self.note(sheet, header, f"{example}. If letter case matters, give --keep-case.")
        return [values[text] for text in texts]


def type_of(column: Series) -> str:
    return "category" if isinstance(column, Nominal) else "date" if column.is_date else "number"


def as_texts(cells: pl.Series) -> pl.Series:
    """Any column as text. A list becomes its items between semicolons."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    try:
        if isinstance(cells.dtype, pl.List):
            return cells.cast(pl.List(pl.String)).list.join("; ")
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        return pl.Series(cells.name, [None if cell is None else str(cell) for cell in cells], pl.String)


def factorise(cells: pl.Series) -> tuple[Ints, list[str]]:
    """Trimmed texts, and each cell's place among them or MISSING."""
    if isinstance(cells.dtype, pl.Enum):
        codes, distinct = _codes(cells), cells.dtype.categories
    elif cells.dtype.is_numeric():
        places, codes = np.unique(cells.to_numpy(), return_inverse=True)
        rows = np.empty(len(places), np.int64)
        rows[codes] = np.arange(len(codes))
        distinct = as_texts(cells.gather(rows)).fill_null("")
    else:
        codes, distinct = _distinct(as_texts(cells))
    return codes, distinct.str.strip_chars().to_list()


def nominal(name: str, codes: Ints, values: list[Value | None], first: Iterable[Value] = ()) -> Nominal:
    """A column whose codes index `values`, which may repeat. Those not put `first` are sorted."""
    others = sorted({value for value in values if value is not None}, key=lambda v: (type(v) is str, v))
    index = {value: code for code, value in enumerate(dict.fromkeys((*first, *others)))}
    recoded = np.array([*(MISSING if value is None else index[value] for value in values), MISSING], np.int32)
    return Nominal(name, recoded[codes], tuple(index))


def _distinct(texts: pl.Series) -> tuple[Ints, pl.Series]:
    """The first rows mostly show every value, which saves a pass over the rest."""
    distinct = texts.head(SAMPLE).drop_nulls().unique(maintain_order=True)
    coded = texts.cast(pl.Enum(distinct), strict=False)
    if coded.null_count() > texts.null_count():
        distinct = pl.concat(
            [distinct, texts.filter(coded.is_null()).drop_nulls().unique(maintain_order=True)]
        )
        coded = texts.cast(pl.Enum(distinct))
    return _codes(coded), distinct


def _codes(coded: pl.Series) -> Ints:
    return coded.to_physical().cast(pl.Int32).fill_null(MISSING).to_numpy()


def _stored_type(cells: pl.Series) -> str | None:
    """The type that a frame, a workbook or a Parquet file gives a column, unless that is just text."""
    if cells.dtype.is_numeric():
        return "number"
    if cells.dtype in (pl.Date, pl.Datetime):
        return "date"
    return None if cells.dtype == pl.String else "category"


def _finite(numbers: pl.Series) -> Floats:
    """No threshold or mean can be made of infinity, so it counts as missing."""
    array = numbers.to_numpy()
    return np.where(infinite, np.nan, array) if (infinite := np.isinf(array)).any() else array


def _shown(readings: Mapping[str, pl.Series]) -> str | None:
    """The convention in which more texts can be read."""
    fewer, more = sorted(readings, key=lambda convention: readings[convention].count())
    return more if readings[more].count() > readings[fewer].count() else None


def _is_code(sheet: Sheet, texts: list[str]) -> bool:
    """Whether `NA` is one of a set of codes such as EU and APAC, in a file that has no NA among numbers."""
    others = {text for text in texts if text and text not in NO_VALUE}
    if not others or others <= {"YES", "NO", "TRUE", "FALSE"}:
        return False
    if not all(re.fullmatch("[A-Z]{2,5}", text) for text in others):
        return False
    with_na = (column for column in sheet.cells if column.dtype == pl.String and (column == "NA").any())
    return all(column.head(SAMPLE).str.contains("^[A-Z?]*$").all() for column in with_na)


def _stray_fault(sheet: Sheet, texts: pl.Series, row: int, scale: Scale, advice: str = "") -> KbshellError:
    cell = texts[int(row)].strip()
    return sheet.fault(
        row,
        f"{quoted(cell)} in `{texts.name}` is not a {scale.name} like the rest. "
        f'Correct it, or give --missing "{cell[:60]}"{advice}.',
    )
