"""What a table's columns are to a rule: yes/no questions, counts, ordered categories, parts of dates."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from operator import itemgetter

import numpy as np

from kbshell.data.numbered_dates import numbered_dates
from kbshell.data.table import MISSING, Floats, Nominal, Numeric, Series, Table
from kbshell.engine.arithmetic import UNARY
from kbshell.learning.parts.rulebase import question_for
from kbshell.model import Ask, Compound, Domain, Kind, Monotone, Subtype, Term, Theory, Value
from kbshell.model.terms import TRUTH

LARGEST_COUNT = 200  # greater whole numbers are more often rounded amounts than counts
MOST_DATES = 6  # whose differences are taken
_BIRTH = re.compile(r"(?i)birth|born|(^|[\W_])dob($|[\W_])")
_UNITS = {"k": 1e3, "m": 1e6, "day": 1, "week": 7, "month": 365 / 12, "year": 365}
_AMOUNT = re.compile(
    rf"(?i)((?:\d{{1,3}}(?:,\d{{3}})+(?!\d)|\d+)(?:\.\d+)?)(?:\+?\s*({'|'.join(_UNITS)})s?\b)?"
)
_BEFORE_AMOUNT = re.compile(r"(?i)\s*(<=?|>=?|under|below|up to|over|above)?\s*[$€£]?(-?)(?=\d)")
_SCALES = [
    scale.split()
    for scale in (
        "none verylow vlow low med mid medium moderate normal high veryhigh vhigh",
        "tiny xs small s med medium m large big l xl xxl huge",
        "none absent minimal mild moderate severe critical",
        "never rarely seldom sometimes often usually always",
        "verybad verypoor bad poor fair average good verygood vgood excellent",
        "stronglydisagree disagree neutral agree stronglyagree",
        "first second third fourth fifth",
        "1st 2nd 3rd 4th 5th",
    )
]


@dataclass(frozen=True)
class Input:
    """Something that a premise may test: a column, or a number computed from dates."""

    term: Term
    questions: tuple[Ask, ...]
    read: Callable[[Table], Series]
    graded: bool = True  # whether an effect may grow smoothly with it

    @property
    def is_yes_no(self) -> bool:
        return self.questions[0].domain.kind is Kind.YES_NO


def inputs_of(table: Table, raw_dates: Collection[str] = ()) -> list[Input]:
    """By name, so that the order of a file's columns makes no difference.

    A cut-off on a calendar date is one that all later cases pass, so a date enters by its month, its weekday
    and its distance from other dates. Dates of birth, and those among `raw_dates`, enter as they are.
    """
    columns = sorted(table, key=lambda column: column.name)
    dates = [column.name for column in columns if isinstance(column, Numeric) and column.is_date]
    calendar = sorted(calendar_dates(table, raw_dates))
    inputs = [_plain(column) for column in columns if column.name not in calendar]
    for name in calendar:
        parts = ("month",) if are_months(_numbers(table, name)) else ("month", "weekday")
        inputs += [_date_part(part, name) for part in parts]
    by_time = sorted(dates[:MOST_DATES], key=lambda name: np.nanmedian(np.r_[_numbers(table, name), 0]))
    return inputs + [_days_between(*pair) for pair in combinations(by_time, 2)]


def inputs_for(theory: Theory, table: Table) -> list[Input]:
    """As `inputs_of`, but a name that a base knows keeps its type and its values."""
    inputs, monotone = [], {each.name for each in theory.all(Monotone)}
    for each in inputs_of(table):
        symbol = theory.vocabulary.get(each.term) if isinstance(each.term, str) else None
        if symbol and symbol.kind is Kind.ONE_OF:
            values = tuple(symbol.values)
            ordered = symbol.name in monotone or arranged(values) == (values, True)
            read = partial(_listed_values, symbol.name, values, ordered)
            inputs.append(Input(symbol.name, (question_for(read(table)),), read))
        elif symbol and symbol.kind is Kind.NUMBER and each.is_yes_no:
            inputs += as_they_are(Table([table[symbol.name]]))
        elif symbol and symbol.kind is Kind.YES_NO:
            inputs.append(_yes_no(symbol.name))
        elif not symbol or symbol.kind.numeric:
            inputs.append(each)
    return inputs


def calendar_dates(table: Table, raw_dates: Collection[str] = ()) -> list[str]:
    dates = (column.name for column in table if isinstance(column, Numeric) and column.is_date)
    return [name for name in dates if name not in raw_dates and not _BIRTH.search(name)]


def calendar_numbers(columns: Iterable[Series], kept: Collection[str] = ()) -> list[str]:
    """The columns that are calendar dates too, but written as whole numbers, which have no parts to test."""
    found = numbered_dates(each for each in columns if not _BIRTH.search(each.name))
    return [name for name in found if name not in kept]


def are_months(days: Floats) -> bool:
    """Whether each is the first or the last day of a month, which it stands for. Its weekday is chance."""
    days = np.unique(days[~np.isnan(days)])
    return bool(((UNARY["day"](days) == 1) | (UNARY["day"](days + 1) == 1)).all())


def as_they_are(table: Table) -> list[Input]:
    """Each column with its own type and values, for a base that has declared them already."""
    columns = sorted(table, key=lambda column: column.name)
    return [Input(each.name, (question_for(each),), itemgetter(each.name)) for each in columns]


def _plain(column: Series) -> Input:
    name = column.name
    if holds_yes_no(column):
        return _yes_no(name)
    if isinstance(column, Nominal):
        values, ordered = (column.values, True) if column.ordered else arranged(column.values)
        question = Ask(name, Domain(Kind.ONE_OF, values), open=True)
        return Input(name, (question,), lambda table: _recoded(table[name], values, ordered))
    numbers = column.numbers[~column.missing]
    question = question_for(column)
    if not column.is_date and (numbers % 1 == 0).all() and np.abs(numbers).max(initial=0) <= LARGEST_COUNT:
        question = Ask(name, Domain(Kind.NUMBER, subtype=Subtype.INTEGER))
    return Input(name, (question,), itemgetter(name))


def _yes_no(name: str) -> Input:
    return Input(name, (Ask(name),), lambda table: _as_yes_no(table[name]))


def _listed_values(name: str, values: tuple[Value, ...], ordered: bool, table: Table) -> Series:
    return _recoded(table[name], values, ordered)


def _truth(value: Value) -> bool | None:
    return {0: False, 1: True}.get(value) if isinstance(value, int) else TRUTH.get(str(value).lower())


def holds_yes_no(column: Series) -> bool:
    if isinstance(column, Nominal):
        return len(column.values) == 2 and set(map(_truth, column.values)) == {False, True}
    zeros, ones = column.numbers == 0, column.numbers == 1
    return bool(not column.is_date and zeros.any() and ones.any() and (zeros | ones | column.missing).all())


def _as_yes_no(column: Series) -> Nominal:
    if isinstance(column, Nominal):
        codes = np.array([*(bool(_truth(value)) for value in column.values), MISSING])[column.codes]
    else:
        codes = np.where(column.missing, MISSING, column.numbers == 1)
    return Nominal(column.name, codes.astype(np.int32), ("no", "yes"))


def _recoded(column: Series, values: tuple[Value, ...], ordered: bool) -> Nominal:
    column = column if isinstance(column, Nominal) else column.as_nominal()
    places = {value: place for place, value in enumerate(values)}
    codes = np.array([*(places.get(value, MISSING) for value in column.values), MISSING], np.int32)
    return Nominal(column.name, codes[column.codes], values, ordered and len(values) > 2)


def arranged(values: Sequence[Value]) -> tuple[tuple[Value, ...], bool]:
    """Values in their natural order and True, if they are grades or bands of numbers; else by name."""
    by_name = sorted(values, key=lambda value: (isinstance(value, str), str(value).zfill(20), str(value)))
    if not all(isinstance(value, (int, float)) for value in values):  # numbers alone are codes
        # Beside `5-10 years`, `10+` is in years too; but beside `1k-2k`, `500` is not in thousands.
        units = {unit for value in values for _, unit in _amounts(value) if unit}
        band = partial(_band, scaled=len(units) > 1 or "k" in units)
        for rank in (band, *(partial(_grade, scale=scale) for scale in _SCALES)):
            ranks = [rank(value) for value in by_name]
            if None not in ranks and len(set(ranks)) == len(ranks):
                return tuple(value for _, value in sorted(zip(ranks, by_name))), True
    return tuple(
        sorted(by_name, key=lambda value: (isinstance(value, str) and value.casefold()) or "")
    ), False


def _grade(value: Value, scale: list[str]) -> float | None:
    word = re.sub(r"[\W_]", "", str(value).lower())
    return scale.index(word) if word in scale else None


def _band(value: Value, scaled: bool) -> float | None:
    """Where a band such as `<18`, `18-25`, `3+` or `over 1,000` begins. If `scaled`, its unit counts."""
    text = str(value).lower()
    if text == "more":
        return math.inf
    if not (found := _BEFORE_AMOUNT.match(text)) or re.match(r"0\d", text):
        return None
    (start, unit), *ends = _amounts(text)
    if ends and not unit and start < ends[0][0]:  # `5-10k` begins at 5k, but `500-1k` at 500
        unit = ends[0][1]
    start *= (_UNITS[unit] if scaled and unit else 1) * (-1 if found[2] else 1)
    side, step = found[1] or "", 1e-9 * max(1, abs(start))
    return start - step if side.startswith(("<", "u", "b")) else start + step if side else start


def _amounts(value: Value) -> list[tuple[float, str]]:
    """The numbers in a value, each with its unit, if it has one."""
    return [(float(digits.replace(",", "")), unit.lower()) for digits, unit in _AMOUNT.findall(str(value))]


def _numbers(table: Table, name: str) -> Floats:
    column = table[name]
    assert isinstance(column, Numeric)
    return column.numbers


def _date_part(part: str, name: str) -> Input:
    def read(table: Table) -> Series:
        with np.errstate(all="ignore"):
            return Numeric(f"{part}({name})", np.asarray(UNARY[part](_numbers(table, name)), float))

    return Input(Compound(part, (name,)), (Ask(name, Domain(Kind.DATE)),), read, graded=False)


def _days_between(earlier: str, later: str) -> Input:
    def read(table: Table) -> Series:
        return Numeric(f"{later} - {earlier}", _numbers(table, later) - _numbers(table, earlier))

    questions = tuple(Ask(name, Domain(Kind.DATE)) for name in (earlier, later))
    return Input(Compound("-", (later, earlier)), questions, read)
