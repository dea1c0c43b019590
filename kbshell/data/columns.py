"""Gives cells their types: the one step that every source shares."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl

from kbshell.data.cells import NO_VALUE, SAMPLE, as_texts, factorise, nominal, stored_type, truth_of
from kbshell.data.options import ReadOptions
from kbshell.data.parsing import numbers_as_dates
from kbshell.data.scales import DATE, NUMBER, Parsed, Scale, ScaleReader, finite
from kbshell.data.sheet import Sheet, quoted, value_key
from kbshell.data.table import Floats, Ints, Nominal, Numeric, Series, tally
from kbshell.errors import KbshellError, option
from kbshell.model import Value, as_value
from kbshell.model.terms import TRUTH, TRUTH_OR_BIT
from kbshell.progress import Monitor

MANY = 12  # more distinct numbers than a list of categories would have
MOST_SPELLINGS = 100_000  # remembered between parts, so that an endless pipe of identifiers stays in bounds
_CASES = (str.capitalize, str.lower, str.upper)
_CODE = r"^\s*(?:0[0-9]+|[0-9]{16,})\s*$"  # a leading zero, or more digits than a number keeps


class Typist:
    """Types the columns of one source, and keeps to its choices from one part of the source to the next."""

    def __init__(self, options: ReadOptions, monitor: Monitor) -> None:
        self.options, self.monitor = options, monitor
        self._scales = ScaleReader(options, self.note)
        self._types: dict[str, str] = {}
        self._spellings: dict[str, dict[str, str]] = {}  # by column, the text that stands for each key
        self._stored: dict[str, type[pl.DataType]] = {}  # how each column of categories was first stored
        self._bits: set[str] = set()  # the columns of numbers that have held only 0 and 1
        self._noted: set[str] = set()

    def column(self, sheet: Sheet, header: str, type_: str | None = None) -> Series:
        """A column of the given type, or else of the type that its cells show."""
        if header in self._bits:
            sheet = _with_bits(sheet, header, self.is_missing)
        type_ = type_ or self._types.get(header) or _own_type(sheet.cells[header])
        if type_ in ("number", "date"):
            column: Series = self.scaled(sheet, header, type_)
        else:
            column = (None if type_ else self._guessed(sheet, header)) or self._categories(sheet, header)
        if header not in self._types and not column.missing.all():
            self._types[header] = type_of(column)
            self._bits.add(header)
        if header in self._bits and not _holds_bits(column):
            self._bits.remove(header)
        return column

    def scaled(self, sheet: Sheet, header: str, type_: str) -> Numeric:
        """A column that must hold numbers, or dates."""
        scale, cells = DATE if type_ == "date" else NUMBER, sheet.cells[header]
        if stored_type(cells) == type_ == "date":
            return Numeric(header, finite(cells.dt.date().cast(pl.Int32).cast(float)), is_date=True)
        if stored_type(cells) == type_:
            # By way of text, a float32's 0.1 stays 0.1, and is not above a threshold of 0.1.
            cells = cells.cast(pl.String) if cells.dtype == pl.Float32 else cells
            return Numeric(header, self._scales.unmarked(finite(cells.cast(float))))
        texts = numbers_as_dates(as_texts(cells)) if scale is DATE else as_texts(cells)
        numbers, strays = self._scales.read(sheet, texts, scale)
        if len(strays):
            raise _stray_fault(sheet, texts, strays[0], scale)
        return Numeric(header, numbers, scale is DATE)

    def is_missing(self, text: str) -> bool:
        return not text or text in (NO_VALUE if self.options.missing is None else self.options.missing)

    def note(self, sheet: Sheet, header: str, message: str) -> None:
        """Tell the user something about a column, once."""
        if (note := f"{sheet.name}, column `{header}`: {message}") not in self._noted:
            self._noted.add(note)
            self.monitor.note(note)

    def _guessed(self, sheet: Sheet, header: str) -> Numeric | None:
        """The column as numbers or dates, if that is what it holds."""
        texts = sheet.cells[header]
        sample = self._sample(texts)
        for scale in (NUMBER, DATE):
            shaped = sum(count for text, count in sample.items() if scale.shape.fullmatch(text.strip()))
            if 2 * shaped < sample.total():
                continue
            if scale is DATE and sample and not _has_dates(sample):
                continue
            reading = self._scales.read(sheet, texts, scale)
            if scale is NUMBER and (
                _holds_codes(texts, reading.numbers) or _is_graded(texts, reading.numbers)
            ):
                return None
            if len(reading.strays):
                self._judge_strays(sheet, texts, reading, scale)
            elif sample or all(map(self.is_missing, factorise(texts)[1])):
                return Numeric(header, reading.numbers, scale is DATE)
        return None

    def _sample(self, texts: pl.Series) -> Counter[str]:
        """Cells from all over a column that say something. Where those are rare, it looks at every cell."""

        def telling(some: pl.Series) -> Counter[str]:
            counts = Counter(some.to_list())
            absent = self._scales.absent
            return Counter({t: n for t, n in counts.items() if t and t.strip().lower() not in absent})

        sample = telling(texts.gather(np.arange(0, len(texts), len(texts) // 100 + 1)))
        return sample if sample.total() > 20 or len(texts) < 100 else telling(texts.unique().sort()[:SAMPLE])

    def _judge_strays(self, sheet: Sheet, texts: pl.Series, reading: Parsed, scale: Scale) -> None:
        """A few words among many numbers are slips. More of them make a column of categories."""
        numbers, strays = reading
        different = len(np.unique(numbers[~np.isnan(numbers)]))
        few = len(strays) <= len(texts) / 20 and texts.gather(strays).n_unique() <= 5
        is_measured = different > 4 or (different > 2 and (numbers % 1 > 0).any())
        if (different > MANY and few) or (is_measured and len(strays) == 1):
            advice = ", or " + option("types", {texts.name: "category"})
            raise _stray_fault(sheet, texts, strays[0], scale, advice)
        if different > MANY:
            place = sheet.place(strays[0]).removeprefix(f"{sheet.name}, ")
            example = f"{quoted(texts[int(strays[0])])} in {place}"
            self.note(sheet, texts.name, f"read as categories, since {example} is no {scale.name}.")

    def _categories(self, sheet: Sheet, header: str) -> Nominal:
        cells = sheet.cells[header]
        if stored_type(cells) == "date":
            return self.scaled(sheet, header, "date").as_nominal()
        codes, texts = factorise(cells)
        stored = cells.dtype.base_type()
        if stored is pl.String or (cells.count() and self._stored.get(header, stored) is not stored):
            # Parts of different types are text, as they would be in one file.
            self._stored[header] = pl.String
            return nominal(header, codes, self._tidied(sheet, header, texts, tally(codes, len(texts))))
        if cells.count():
            self._stored[header] = stored
            self._remember(header, texts)
        absent = ("", *(self.options.missing or ()))
        values = [None if text in absent else as_value(text) for text in texts]
        if header in sheet.ordered:
            order = (value for value in values if value is not None)
            return replace(nominal(header, codes, values, first=order), ordered=True)
        return nominal(header, codes, values)

    def _remember(self, header: str, texts: list[str]) -> None:
        """Later parts that are stored in another type follow these spellings."""
        spellings = self._spellings.setdefault(header, {})
        for text in texts if len(texts) <= SAMPLE and len(spellings) < MOST_SPELLINGS else ():
            if not self.is_missing(text):
                spellings.setdefault(text if self.options.keep_case else value_key(text), text)

    def _keys(self, header: str, texts: list[str]) -> list[str]:
        """What each text shares with the other spellings of its value."""
        keys = texts if self.options.keep_case else [*map(value_key, texts)]
        present = {text: key for key, text in zip(keys, texts) if not self.is_missing(text)}
        met = [*islice(self._spellings.get(header, ()), MANY), *present.values()]
        if _are_truths(met, self.options.keep_case):
            first = {truth_of(key): key for key in reversed(met)}
            return [first[truth_of(key)] if text in present else key for key, text in zip(keys, texts)]
        if len(present) > len({*present.values()}) == 1 and header not in self._spellings:
            return texts  # case is all that varies, as in AA, Aa and aa
        return keys

    def _tidied(self, sheet: Sheet, header: str, texts: list[str], counts: Ints) -> list[Value | None]:
        """The value of each text: the commonest of its spellings, or None where it marks a missing cell."""
        texts = [text.replace("\xa0", " ") for text in texts]
        keys = self._keys(header, texts)
        spellings = self._spellings.setdefault(header, {})
        if "NA" in texts and self.options.missing is None and _na_is_code(sheet, texts):
            spellings.setdefault(keys[texts.index("NA")], "NA")
            advice = f"If it means missing, give {option('missing', ['NA'])}."
            self.note(sheet, header, f"`NA` is read as a value. {advice}")
        spelt: list[str | None] = [None] * len(texts)
        merits = counts if len({*keys}) == len(keys) else _favouring_usual_case(texts, counts)
        for at in np.argsort(-merits, kind="stable").tolist():
            if not self.is_missing(text := texts[at]) or spellings.get(keys[at]) == text:
                spelt[at] = spellings.setdefault(keys[at], text)
        while len(spellings) > MOST_SPELLINGS:
            spellings.popitem()
        values = [None if text is None else as_value(text) for text in spelt]
        for text, spelling, value in zip(texts, spelt, values):
            if spelling not in (None, text) and as_value(text) != value:
                advice = f"To keep such spellings apart, give {option('keep_case', True)}."
                self.note(sheet, header, f"{quoted(text)} is read as {quoted(spelling)}. {advice}")
                break
        return values


def type_of(column: Series) -> str:
    return "category" if isinstance(column, Nominal) else "date" if column.is_date else "number"


def _are_truths(keys: list[str], keep_case: bool) -> bool:
    """Whether all say yes or no. Lone letters such as f, n, t and y may be the codes of anything."""
    if keep_case:  # but `true` and `false` may be stored truth values, which have no case to keep
        return bool({"true", "false"} & {*keys}) and all(truth_of(key) is not None for key in keys)
    has_words = any(len(key) > 1 for key in keys)
    return {*keys} <= TRUTH_OR_BIT.keys() if has_words else {*keys} in ({*"01yn"}, {*"01tf"})


def _favouring_usual_case(texts: list[str], counts: Ints) -> Ints:
    """So that spellings which are about as common give `No, Yes`, and not `No, yes`."""
    styles = np.array([[text == case(text) for text in texts] for case in _CASES])
    return np.where(styles[(styles @ counts).argmax()], 3 * counts, counts)


def _holds_bits(column: Series) -> bool:
    if isinstance(column, Nominal) or column.is_date:
        return False
    return bool(((column.numbers == 0) | (column.numbers == 1) | column.missing).all())


def _with_bits(sheet: Sheet, header: str, is_missing: Callable[[str], bool]) -> Sheet:
    """With 1 and 0 for a column's yes and no, as its earlier parts had them."""
    if (cells := sheet.cells[header]).dtype.is_numeric():
        return sheet
    texts = as_texts(cells)
    words = (text for text in texts.unique().drop_nulls() if text not in ("0", "1") and not is_missing(text))
    bits = {text: str(int(truth)) for text in words if (truth := truth_of(text)) is not None}
    return replace(sheet, cells=sheet.cells.with_columns(texts.replace(bits))) if bits else sheet


def _own_type(cells: pl.Series) -> str | None:
    """Whole numbers of 16 digits are codes, as they are in a file: floats would not tell them apart."""
    is_code = cells.dtype.is_integer() and (cells.cast(float).abs() >= 1e15).any()
    return "category" if is_code else stored_type(cells)


def _holds_codes(texts: pl.Series, numbers: Floats) -> bool:
    """Whether whole numbers are really names, as postal codes and account numbers are."""
    if (numbers[:SAMPLE] % 1 > 0).any():
        return False
    suspects = texts.filter((texts < "1") | pl.Series(numbers >= 1e15))  # a zero or a space comes first
    return bool(len(suspects)) and suspects.str.contains(_CODE).any() and not (numbers % 1 > 0).any()


def _is_graded(texts: pl.Series, numbers: Floats) -> bool:
    """Whether `None` is one of a few grades, as in None, 1, 2."""
    missing = np.isnan(numbers)
    if not missing.any() or len(np.unique(numbers[~missing][:SAMPLE])) > MANY:
        return False
    return texts.filter(missing).str.contains(r"(?i)^\s*none\s*$").any()


def _has_dates(sample: Iterable[str]) -> bool:
    return any(DATE.parse(pl.Series([*sample]), order).count() for order in DATE.conventions)


def _na_is_code(sheet: Sheet, texts: list[str]) -> bool:
    """Whether `NA` is one of a set of codes such as EU and APAC, in a file that has it among no others."""
    others = {text for text in texts if text and text not in NO_VALUE}
    if all(text.lower() in TRUTH for text in others) or not all(
        re.fullmatch("[A-Z]{2,5}", t) for t in others
    ):
        return False
    with_na = (column for column in sheet.cells if column.dtype == pl.String and (column == "NA").any())
    return all(column.head(SAMPLE).str.contains("^[A-Z?]*$").all() for column in with_na)


def _stray_fault(sheet: Sheet, texts: pl.Series, row: int, scale: Scale, advice: str = "") -> KbshellError:
    cell = texts[int(row)].strip()
    problem = f"{quoted(cell)} in `{texts.name}` is not a {scale.name}."
    return sheet.fault(row, f"{problem} Correct it, or give {option('missing', [cell[:60]])}{advice}.")
