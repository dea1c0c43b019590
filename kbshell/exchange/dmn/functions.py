"""FEEL's built-in functions. Those on text need a constant, or a name that has few values."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from functools import partial, reduce
from typing import NamedTuple

import polars as pl

from kbshell.exchange.dmn.operators import (
    MOST_LETTERS,
    arithmetic,
    calculate,
    choose,
    compare,
    connect,
    for_each_case,
    joined_texts,
    negate,
    passes,
    spelt_out,
)
from kbshell.exchange.dmn.values import (
    Duration,
    Feel,
    Members,
    Phrase,
    Quantity,
    Refusal,
    Word,
    finite,
    is_constant,
    type_of,
    typed,
)
from kbshell.language.spelling import format_value
from kbshell.model import TODAY

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = "January February March April May June July August September October November December"
_DURATION = re.compile(r"(-?)P(?=\d)(?:(?:(\d{1,9})Y)?(?:(\d{1,9})M)?|(\d{1,9})D)")


class Signature(NamedTuple):
    """One way to call a function. With `rest`, the arguments are the items of its one list."""

    parameters: tuple[tuple[str, str], ...]
    optional: int
    function: Callable[..., Feel]
    rest: bool = False


def _signature(parameters: str, function: Callable[..., Feel], rest: bool = False) -> Signature:
    """Parameters are written `name: type`. The type is `string` unless given, and `?` makes one optional."""
    pairs = (each.rstrip("?").partition(": ") for each in parameters.split(", ") if each)
    return Signature(
        tuple((name, type_ or "string") for name, _, type_ in pairs), parameters.count("?"), function, rest
    )


def call(name: str, arguments: Sequence[tuple[str | None, Feel]]) -> Feel:
    """Null, unless the arguments fit one of the function's signatures."""
    for parameters, optional, function, rest in BUILT_INS[name]:
        names, given = [name for name, _ in parameters], [value for _, value in arguments]
        if named := {key: value for key, value in arguments if key}:
            if named.keys() != set(names[: len(named)]):
                continue
            given = [named[key] for key in names[: len(named)]]
        if rest and given and (len(given) > 1 or type_of(given[0]) not in ("list", "null")):
            given = [given]
        if len(parameters) - optional <= len(given) <= len(parameters):
            types = [type_ for _, type_ in parameters]
            given = [each if type_ == "Any" else typed(each, type_) for each, type_ in zip(given, types)]
            if _fit(given, types):
                return for_each_case(partial(_unless_null, function, types), *given)
    return None


def _fit(given: Sequence[Feel], types: list[str]) -> bool:
    return all(type_ in ("Any", type_of(each)) for each, type_ in zip(given, types))


def _unless_null(function: Callable[..., Feel], types: list[str], *given: Feel) -> Feel:
    return function(*given) if _fit(given, types) else None


def _on_constants(function: Callable[..., Feel]) -> Callable[..., Feel]:
    def applied(*operands: Feel) -> Feel:
        words = [at for at, each in enumerate(operands) if isinstance(each, Word) and each.values]

        def checked(*given: Feel) -> Feel:
            if not all(map(is_constant, given)):
                raise Refusal("this function needs a constant, or a text whose allowed values are listed")
            return None if any(given[at] is None for at in words) else function(*given)

        return for_each_case(
            checked, *(spelt_out(each) if at in words else each for at, each in enumerate(operands))
        )

    return applied


# Numbers


def _rounding(whole: Callable[[Feel], Feel]) -> Callable[..., Feel]:
    def to_places(number: Feel, scale: Feel = 0) -> Feel:
        if scale == 0:
            return whole(number)
        if not isinstance(scale, Quantity) and not -6111 <= scale <= 6176:
            return None
        factor = calculate("**", 10, calculate("floor", scale))
        return calculate("/", whole(calculate("*", number, factor)), factor)

    return to_places


def _half_even(number: Feel) -> Feel:
    is_tie = compare(calculate("mod", number, 2), 0.5, "=")
    return choose(is_tie, calculate("floor", number), calculate("floor", calculate("+", number, 0.5)))


def _by_sign(positive: str, negative: str, shift: float = 0) -> Callable[[Feel], Feel]:
    def whole(number: Feel) -> Feel:
        lower, upper = (calculate(sign, number, shift) if shift else number for sign in "-+")
        return choose(compare(number, 0, ">="), calculate(positive, lower), calculate(negative, upper))

    return whole


_truncated = _by_sign("floor", "ceiling")


def _number(text: str, grouping: str | None, mark: str | None) -> Feel:
    if grouping not in (" ", ",", ".", None) or mark not in (",", ".", None) or (mark and mark == grouping):
        return None
    plain = text.replace(grouping or "\0", "").replace(mark or ".", ".")
    return finite(float(plain)) if re.fullmatch(r"-?(\d+(\.\d+)?|\.\d+)", plain) else None


def _items(items: Feel, type_: str) -> list[Feel]:
    if isinstance(items, Members):
        raise Refusal(f"`{items.name}` keeps only the members of its list")
    return [typed(each, type_) for each in items]


def _total(sign: str, items: Feel) -> Feel:
    numbers = _items(items, "number")
    is_fit = numbers and all(type_of(each) == "number" for each in numbers)
    return reduce(lambda left, right: arithmetic(left, right, sign), numbers) if is_fit else None


def _extreme(functor: str, items: Feel) -> Feel:
    def plain(*values: Feel) -> Feel:
        if len(types := {*map(type_of, values)}) != 1 or None in values:
            return None
        if types <= {"number", "date"}:
            return calculate(functor, *values, is_date="date" in types) if values[1:] else values[0]
        return _on_constants({"min": min, "max": max}[functor])(*values, values[0])

    return for_each_case(plain, *_items(items, "number"))


# Text


def _string(value: Feel) -> Feel:
    if isinstance(value, Quantity):
        return Phrase((value,))
    if type_of(value) == "boolean":
        return choose(value, "true", "false")
    if type_of(value) not in ("null", "string", "number", "date"):
        raise Refusal(f"`string` is given a {type_of(value)}")
    return value if type_of(value) in ("null", "string") else format_value(value)


def _substring(text: str, start: float, length: float | None = None) -> str:
    rest = text[int(start) - 1 :] if start > 0 else text[int(start) :]
    return rest if length is None else rest[: int(length)]


def _by_pattern(use: Callable[[pl.Series, str], Feel], text: str, pattern: str, flags: str | None) -> Feel:
    """Polars matches in linear time, so no pattern can make an import hang."""
    if re.search(r"-\[|\\[icIC1-9]|\\[pP]\{Is", pattern) or set(flags or "") & set("xq"):
        raise Refusal(f"the pattern `{pattern}` uses what only XPath has")
    with suppress(pl.exceptions.PolarsError):
        if set(flags or "") <= set("smi"):
            return use(pl.Series([text]), f"(?R{flags or ''}){pattern}")[0]
    return None


def _replace(text: str, pattern: str, new: str, flags: str | None = None) -> Feel:
    if len(text) * len(new) > 100 * MOST_LETTERS:
        raise Refusal("a text grows too long")
    braced = re.sub(r"\$(\d)", r"${\1}", new)
    return _by_pattern(lambda texts, own: texts.str.replace_all(own, braced), text, pattern, flags)


def _matches(text: str, pattern: str, flags: str | None = None) -> Feel:
    return _by_pattern(lambda texts, own: texts.str.contains(own), text, pattern, flags)


def _join(items: Feel, delimiter: Feel = None) -> Feel:
    texts = [each for each in _items(items, "string") if each is not None]
    if any(type_of(each) != "string" for each in texts) or type_of(delimiter) not in ("string", "null"):
        return None
    return for_each_case(
        lambda *parts: joined_texts(parts), *[part for each in texts for part in (delimiter or "", each)][1:]
    )


# Dates


def _date(text: str) -> Feel:
    if re.fullmatch(r"(-\d{4,}|[1-9]\d{4,8})-\d\d-\d\d", text):
        raise Refusal(f"the date {text} is outside the years 1 to 9999")
    with suppress(ValueError):
        return date.fromisoformat(text) if re.fullmatch(r"\d{4}-\d\d-\d\d", text) else None
    return None


def _date_of(year: Feel, month: Feel, day: Feel) -> Feel:
    if all(isinstance(each, int) for each in (year, month, day)):
        return _date(f"{year:0{4 + (year < 0)}}-{month:02}-{day:02}")
    months = calculate("+", calculate("*", calculate("-", year, 2000), 12), calculate("-", month, 1))
    first = calculate("add_months", date(2000, 1, 1), months, is_date=True)
    result = calculate("add_days", first, calculate("-", day, 1), is_date=True)
    is_real = (compare(calculate(part, result), each, "=") for part, each in (("month", month), ("day", day)))
    return choose(connect("and", is_real), result, None)


def _duration(text: str) -> Feel:
    if found := _DURATION.fullmatch(text):
        sign, years, months, days = found.groups()
        count = int(days) if days else 12 * int(years or 0) + int(months or 0)
        return Duration("days" if days else "months", -count if sign else count)
    if re.match(r"-?P.*T\d", text):
        raise Refusal(f"the duration {text} has a time of day")
    return None


def temporal(text: str) -> Feel:
    """`@"2024-01-31"`."""
    if ":" in text:
        raise Refusal(f"`{text}` has a time of day")
    return _duration(text) if "P" in text else _date(text)


def _months_between(start: Feel, end: Feel) -> Duration:
    """A month is whole only once its day has come, even where the last month is too short to have it."""
    years, months, days = (
        calculate("-", calculate(part, end), calculate(part, start)) for part in ("year", "month", "day")
    )
    whole = calculate("+", calculate("*", 12, years), months)
    return Duration("months", _truncated(calculate("+", whole, calculate("/", days, 32))))


def _named(part: str, names: Sequence[str], day: Feel) -> Feel:
    number, chosen = calculate(part, day), names[-1]
    for at in range(len(names) - 1, 0, -1):
        chosen = choose(compare(number, at, "="), names[at - 1], chosen)
    return chosen


def property_of(value: Feel, name: str) -> Feel:
    """`d.year`, and the like."""
    if type_of(value) == "date" and name in ("year", "month", "day", "weekday"):
        return calculate(name, value)
    if type_of(value) == "date" and name in ("hour", "minute", "second", "time offset", "timezone"):
        raise Refusal("a date has no time of day")
    if not isinstance(value, Duration):
        return None
    if value.unit == "days":
        return {"days": value.count, "hours": 0, "minutes": 0, "seconds": 0}.get(name)
    years = _truncated(calculate("/", value.count, 12))
    return {"years": years, "months": calculate("-", value.count, calculate("*", 12, years))}.get(name)


def _absolute(value: Feel) -> Feel:
    if isinstance(value, Duration):
        return Duration(value.unit, calculate("abs", value.count))
    return calculate("abs", value) if type_of(value := typed(value, "number")) == "number" else None


_PLACES = "n: number, scale: number"
_ON_TEXT: dict[str, tuple[str, Callable[..., Feel]]] = {
    "substring": ("string, start position: number, length: number?", _substring),
    "string length": ("string", len),
    "upper case": ("string", str.upper),
    "lower case": ("string", str.lower),
    "substring before": ("string, match", lambda text, part: text[: max(text.find(part), 0)]),
    "substring after": ("string, match", lambda text, part: text.partition(part)[2] if part else text),
    "contains": ("string, match", lambda text, part: part in text),
    "starts with": ("string, match", str.startswith),
    "ends with": ("string, match", str.endswith),
    "matches": ("input, pattern, flags: Any?", _matches),
    "replace": ("input, pattern, replacement, flags: Any?", _replace),
    "number": ("from, grouping separator: Any, decimal separator: Any", _number),
    "duration": ("from", _duration),
    "day of year": ("date: date", lambda day: day.timetuple().tm_yday),
    "week of year": ("date: date", lambda day: day.isocalendar().week),
}
_ON_ANY: dict[str, tuple[str, Callable[..., Feel]]] = {
    "not": ("negand: boolean", negate),
    "abs": ("n: Any", _absolute),
    **{name: ("number: number", partial(calculate, name)) for name in ("sqrt", "exp", "log")},
    **{name: (f"{_PLACES}?", _rounding(partial(calculate, name))) for name in ("floor", "ceiling")},
    "decimal": (_PLACES, _rounding(_half_even)),
    "round up": (f"{_PLACES}?", _rounding(_by_sign("ceiling", "floor"))),
    "round down": (f"{_PLACES}?", _rounding(_truncated)),
    "round half up": (f"{_PLACES}?", _rounding(partial(calculate, "round"))),
    "round half down": (f"{_PLACES}?", _rounding(_by_sign("ceiling", "floor", 0.5))),
    "modulo": ("dividend: number, divisor: number", partial(calculate, "mod")),
    "even": ("number: number", lambda number: compare(calculate("mod", number, 2), 0, "=")),
    "odd": ("number: number", lambda number: compare(calculate("mod", number, 2), 1, "=")),
    "string": ("from: Any", _string),
    "string join": ("list: list, delimiter: Any?", _join),
    "list contains": ("list: list, element: Any", lambda items, item: passes(item, items)),
    "count": ("list: list", lambda items: len(_items(items, "Any"))),
    "get value": ("m: context, key", lambda context, key: _on_constants(context.get)(key)),
    "today": ("", lambda: Quantity(TODAY, is_date=True)),
    "years and months duration": ("from: date, to: date", _months_between),
    "day of week": ("date: date", partial(_named, "weekday", _WEEKDAYS)),
    "month of year": ("date: date", partial(_named, "month", _MONTHS.split())),
}
_ON_LISTS: dict[str, Callable[..., Feel]] = {
    "min": partial(_extreme, "min"),
    "max": partial(_extreme, "max"),
    "sum": partial(_total, "+"),
    "product": partial(_total, "*"),
    "mean": lambda items: arithmetic(_total("+", items), len(items), "/"),
    "all": lambda items: connect("and", _items(items, "boolean")),
    "any": lambda items: connect("or", _items(items, "boolean")),
}
BUILT_INS = {
    **{name: [_signature(each, _on_constants(function))] for name, (each, function) in _ON_TEXT.items()},
    **{name: [_signature(each, function)] for name, (each, function) in _ON_ANY.items()},
    **{name: [_signature("list: list", function, rest=True)] for name, function in _ON_LISTS.items()},
    "date": [
        _signature("from: date", lambda day: day),
        _signature("from", _on_constants(_date)),
        _signature("year: number, month: number, day: number", _date_of),
    ],
}
