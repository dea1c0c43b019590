"""Numbers, amounts, percentages and dates as people write them, at a prompt or in a cell.

This module needs neither polars nor, unless a locale is given, Babel.
"""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from functools import cache
from typing import NamedTuple
from unicodedata import normalize

from kbshell.errors import KbshellError

GROUPING = {".": ",", ",": "."}  # each decimal mark, and the mark that then groups digits
CURRENCY = r"US\$|R\$|Kč|zł|kr\.?|USD|EUR|GBP|CHF|CZK|PLN|[$¢£¤¥₠-₿֏฿៛]"
# A number such as 1,504, which either decimal mark can read.
TWO_WAY_NUMBER = r"^([^0-9.,]*[1-9][0-9]{0,2})([.,])([0-9]{3})([^0-9]*)$"
TIME_OF_DAY = (
    r"(?i)(?:T|,? +)\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|GMT|[-+]\d\d:?(?:\d\d)?)?$"
)
CENTURY_PIVOT = 30  # as in spreadsheets, the year 29 is 2029 and 30 is 1930

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    "sept": 9,
    **{name[:end]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, None)},
}
MONTH_NAME = "|".join(_MONTHS)  # as a pattern
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +")
_ORDINAL = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b| (?:of|de)(?= )")
_DAY, _MONTH, _NAMED = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<month>[^\W\d_]{3,})"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_FIXED_ORDER = (
    rf"(?P<year>\d{{4}})[-/.年] ?{_MONTH}[-/.月] ?{_DAY}[.日]?",
    r"(?P<year>(?:19|20)\d\d)-(?P<month>\d\d)(?P<day>)",
    rf"{_DAY}\. ?{_MONTH}\. ?(?P<year>\d{{4}})\.?",  # with dots, the day is always first
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    rf"{_DAY}[-/. ]*{_NAMED}[-/., ]+{_YEAR}",
    rf"{_NAMED}[-/. ]+{_DAY}[-/, ]+{_YEAR}",
)
_DATES = {
    order: [re.compile(form) for form in (*_FIXED_ORDER, rf"{first}(?P<mark>[-/]){second}(?P=mark){_YEAR}")]
    for order, first, second in (("dmy", _DAY, _MONTH), ("mdy", _MONTH, _DAY))
}


class Amount(NamedTuple):
    """A number, and the currency or `%` that was written with it. 7% is the number 0.07."""

    number: float
    unit: str = ""


def read_number(text: str, locale: str | None = None) -> Amount:
    """The number that a person typed. With no locale, the decimal mark is the point.

    >>> read_number("$30,000"), read_number("30.000", "de").number
    (Amount(number=30000.0, unit='$'), 30000.0)
    """
    decimal, group = _marks(locale) if locale else ".,"
    own, foreign = number_in(text, decimal), number_in(text, GROUPING[decimal])
    if own is not None and foreign not in (None, own) and decimal not in text and group not in text:
        raise KbshellError(f"`{text}` could be {own:g} or {foreign:g}. Write it without grouping the digits.")
    if own is None and foreign is not None and decimal == ".":  # `2,5` may as well be a slip for `2,500`
        raise KbshellError(f"`{text}` can be read two ways. Write a decimal point, as in {foreign:.15g}.")
    number = foreign if own is None else own
    if number is None or not math.isfinite(number):
        raise KbshellError(f"`{text}` is not a number.")
    return Amount(number, unit_in(text))


def unit_in(text: str) -> str:
    """The currency or `%` that a number is written with, if any."""
    unit = re.search(f"{CURRENCY}|%", normalize("NFKC", text))
    return unit[0] if unit else ""


def read_date(text: str, locale: str | None = None) -> date:
    """The date that a person typed. One such as 01/02/2024 takes a locale that orders day and month.

    >>> read_date("31/12/2025"), read_date("1/2/2025", "en_US")
    (datetime.date(2025, 12, 31), datetime.date(2025, 1, 2))
    """
    bare, months = re.sub(TIME_OF_DAY, "", text.strip()), _month_names(locale) if locale else _MONTHS
    readings = {order: day for order in _DATES if (day := date_in(bare, order, months))}
    if not readings:
        raise KbshellError(f"`{text}` is not a date. Write it like 2024-01-31.")
    if len(set(readings.values())) == 1:
        return readings.popitem()[1]
    if not locale or locale == "en":  # English is written in both orders
        raise KbshellError(
            f"`{text}` could be {readings['dmy']} or {readings['mdy']}. Write the one you mean."
        )
    return readings[_date_order(locale)]


@cache
def number_pattern(mark: str) -> str:
    """What a number with this decimal mark looks like, as a pattern for both `re` and polars."""
    group = f"[{GROUPING[mark]} '’]"
    indian = rf"[1-9][0-9]?(?:,[0-9]{{2}})+{group}[0-9]{{3}}"
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|{indian})"
    digits = rf"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    sign, money = "[-+−–]", f"(?:{CURRENCY})"
    unsigned = f"(?:{money} ?{digits}|{digits}(?: ?{money}| ?%)?)"
    return rf"^(?:{sign}?{unsigned}|{money} ?{sign}{digits}|\({unsigned}\)|{money} ?\({digits}\))$"


@cache
def plain_spelling(mark: str) -> dict[str, str]:
    """The replacements that turn a number, once its currency is gone, into what `float` reads."""
    dropped = dict.fromkeys(f"{GROUPING[mark]} '’)", "")
    return {**dropped, **dict.fromkeys("(−–", "-"), mark: ".", "%": "e-2"}


def number_in(text: str, mark: str) -> float | None:
    """The number that a text spells with this decimal mark, if any."""
    text = normalize("NFKC", text).strip()
    with suppress(ValueError):
        if re.fullmatch(number_pattern(mark), text):
            return float(re.sub(CURRENCY, "", text).translate(str.maketrans(plain_spelling(mark))))
    return None


def date_in(text: str, order: str, months: Mapping[str, int] = _MONTHS) -> date | None:
    """The date that a text spells, if any. `order`, dmy or mdy, settles one such as 01/02/2024."""
    text = _ORDINAL.sub("", _WEEKDAY.sub("", text.lower()))
    for form in _DATES[order]:
        if parts := form.fullmatch(text):
            year = int(parts["year"])
            if len(parts["year"]) == 2:
                year += 2000 if year < CENTURY_PIVOT else 1900
            with suppress(ValueError):
                day = date(year, months.get(parts["month"]) or int(parts["month"]), int(parts["day"] or 1))
                return day if year >= 1000 else None
    return None


@cache
def _marks(locale: str) -> tuple[str, str]:
    from babel.numbers import get_decimal_symbol, get_group_symbol

    return "," if get_decimal_symbol(locale) == "," else ".", get_group_symbol(locale)


def _date_order(locale: str) -> str:
    from babel.dates import get_date_format

    pattern = get_date_format("short", locale).pattern
    return "dmy" if pattern.index("d") < pattern.index("M") else "mdy"


@cache
def _month_names(locale: str) -> dict[str, int]:
    from babel.dates import get_month_names

    forms = (
        get_month_names(width, context, locale)
        for width in ("wide", "abbreviated")
        for context in ("format", "stand-alone")
    )
    return _MONTHS | {name.lower().rstrip("."): month for form in forms for month, name in form.items()}
