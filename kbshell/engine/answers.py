"""What counts as an answer to a question, in whatever form a person, a file or a program gives it."""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, TypeAlias

from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.model import Kind, Subtype, Symbol, Value, as_number, as_value
from kbshell.model.terms import TRUTH

# None is unknown. A yes/no name takes a bool or a belief, an attribute a value, values, or their beliefs.
Answer: TypeAlias = bool | Value | list[Value] | dict[Value, float] | None

_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")

_PANDAS_BLANKS = ("NaTType", "NAType")  # by name, so that pandas need not be imported


class UnusualAnswer(KbshellError):
    """A number that is allowed, but so far from all that was learned from that it is probably a slip."""


def interpret(symbol: Symbol, raw: Any) -> Answer:
    """An answer in its one form. A value that the base does not know is kept: it equals none that it does."""
    if raw is None or (raw.__class__ is str and symbol.kind is Kind.ONE_OF and raw in symbol.values):
        return raw
    if hasattr(raw, "tolist"):  # numpy's scalars and arrays
        raw = raw.tolist()
    if raw is None or (isinstance(raw, float) and math.isnan(raw)) or type(raw).__name__ in _PANDAS_BLANKS:
        return None
    if symbol.kind.numeric:
        return _date(symbol, raw) if symbol.kind is Kind.DATE else _number(symbol, raw)
    if symbol.kind is Kind.YES_NO:
        return _belief(symbol, raw)
    if symbol.kind is Kind.LIST:
        return _entities(symbol, raw)
    if isinstance(raw, Mapping):
        return _degrees(symbol, raw)
    if isinstance(raw, (list, tuple, set, frozenset)):
        return _several(symbol, list(raw))
    return _several(symbol, _split(symbol, raw)) if symbol.kind is Kind.ANY_OF else _value(symbol, raw)


def check_domain(symbol: Symbol, answer: Answer) -> None:
    """Refuse what lies outside a declared domain, as a person's slip most likely does."""
    if symbol.profile and isinstance(answer, (int, float)):
        _check_usual(symbol, answer)
    if symbol.domain is None or answer is None or not symbol.kind.valued:
        return
    if not symbol.kind.numeric:
        for value in answer if isinstance(answer, (list, dict)) else [answer]:
            if value not in symbol.values:
                raise _not_a_value(symbol, value)
    elif symbol.domain.bounds:
        low, high = bounds = symbol.domain.bounds
        if not as_number(low) <= as_number(answer) <= as_number(high):  # type: ignore[arg-type]
            raise KbshellError(
                f"`{symbol.name}` lies in {'..'.join(map(str, bounds))}, and {answer} does not."
            )


def _check_usual(symbol: Symbol, number: float) -> None:
    limits = None if symbol.domain and symbol.domain.bounds else symbol.plausible
    if limits and limits.excludes(number) and symbol.profile:
        learned = "..".join(map(str, symbol.profile.range or ()))
        raise UnusualAnswer(f"`{symbol.name}` was learned from {learned}, and {number} is far outside that.")


def beliefs_in(symbol: Symbol, answer: Answer) -> list[float]:
    """The belief that an answer puts in each outcome; NaN where it leaves one open."""
    if symbol.kind is Kind.YES_NO:
        return [float(answer)]  # type: ignore[arg-type]
    if not isinstance(answer, dict):
        chosen = answer if isinstance(answer, list) else [answer]
        return [float(value in chosen) for value in symbol.values]
    if symbol.kind is Kind.ANY_OF:
        return [answer.get(value, math.nan) for value in symbol.values]
    # The values that the answer leaves out share the rest, as their priors do.
    priors = dict(zip(symbol.values, symbol.priors))
    unlisted = sum(prior for value, prior in priors.items() if value not in answer)
    if symbol.domain is None:
        unlisted += max(0, 1 - sum(priors.values()))
    rest = max(0, 1 - sum(answer.values()))
    return [answer[value] if value in answer else rest * prior / unlisted for value, prior in priors.items()]


def _belief(symbol: Symbol, raw: Any) -> bool | float:
    belief = raw
    if isinstance(raw, str):
        word = raw.strip().casefold()
        belief = TRUTH.get(word, float(word) if _NUMBER.fullmatch(word) else None)
    if not isinstance(belief, (int, float)) or not 0 <= belief <= 1:
        raise KbshellError(f"`{symbol.name}` takes yes, no, or a belief from 0 to 1, not `{raw}`.")
    return bool(belief) if belief in (0, 1) else belief


def _number(symbol: Symbol, raw: Any) -> Value:
    try:
        number = float(raw)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if isinstance(raw, bool) or not math.isfinite(number):
        hint = " Write it with a decimal point and no thousands separator." if "," in str(raw) else ""
        raise KbshellError(f"`{symbol.name}` takes a number, not `{raw}`.{hint}")
    if symbol.subtype is Subtype.INTEGER and not number.is_integer():
        raise KbshellError(f"`{symbol.name}` takes a whole number, not `{raw}`.")
    return as_value(number)


def _date(symbol: Symbol, raw: Any) -> date:
    if isinstance(raw, date):
        return raw.date() if isinstance(raw, datetime) else raw
    try:
        return date.fromisoformat(raw.strip())
    except (AttributeError, ValueError):
        raise KbshellError(f"`{symbol.name}` takes a date such as 2024-01-31, not `{raw}`.") from None


def _value(symbol: Symbol, raw: Any) -> Value:
    if isinstance(raw, bool):
        spelt = (value for value in symbol.values if TRUTH.get(str(value).casefold(), value) == raw)
        return next(spelt, str(raw).lower())
    if not isinstance(raw, (str, int, float, date)):
        raise _not_a_value(symbol, raw)
    if raw in symbol.values:
        return raw if isinstance(raw, str) else as_value(raw)
    value = as_value(raw.strip() if isinstance(raw, str) else raw)
    alike = [known for known in symbol.values if str(known).casefold() == str(value).casefold()]
    if not alike and symbol.subtype is None and isinstance(value, str) and _DECIMAL.fullmatch(value):
        alike = [known for known in symbol.values if known == float(value)]  # 2.50 for 2.5
    return alike[0] if len(alike) == 1 else value


def _split(symbol: Symbol, raw: Any) -> list[Any]:
    """`house, car`, as one is typed or stands in a cell."""
    if not isinstance(raw, str) or _value(symbol, raw) in symbol.values:
        return [raw]
    return (
        [] if raw.strip().casefold() == "none" else [part for part in re.split(r"[,;|]", raw) if part.strip()]
    )


def _entities(symbol: Symbol, raw: Any) -> list[Value]:
    """The names on a list. In a text they are parted by semicolons or, if it has none, by commas."""
    if isinstance(raw, str):
        parts = raw.split(";" if ";" in raw else ",") if raw.strip().casefold() != "none" else []
        raw = [part for part in parts if part.strip()]
    names: dict[Value, None] = {}
    for each in raw if isinstance(raw, (list, tuple)) else sorted(raw) if isinstance(raw, set) else [raw]:
        if isinstance(each, bool) or not isinstance(each, (str, int, float, date)) or not str(each).strip():
            raise KbshellError(f"`{symbol.name}` takes a list of names, and `{each}` is not a name.")
        if (name := as_value(each.strip() if isinstance(each, str) else each)) in names:
            raise KbshellError(f"`{name}` is twice in `{symbol.name}`. Give each a name of its own.")
        names[name] = None
    return list(names)


def _several(symbol: Symbol, raw: list[Any]) -> Answer:
    values = list(dict.fromkeys(_value(symbol, each) for each in raw))
    if symbol.kind is Kind.ANY_OF or (symbol.domain is None and len(values) != 1):
        return values
    if len(values) != 1:
        raise KbshellError(f"`{symbol.name}` takes one value, not {len(values)}.")
    return values[0]


def _degrees(symbol: Symbol, raw: Mapping[Any, Any]) -> Answer:
    degrees: dict[Value, float] = {}
    for value, degree in raw.items():
        if degree is not None:
            degrees[_value(symbol, value)] = float(_belief(Symbol(f"{symbol.name} = {value}"), degree))
    if symbol.kind is Kind.ONE_OF and symbol.domain:
        total = sum(degrees.values())
        complete = all(value in degrees for value in symbol.values)
        if total > 1.01 or (complete and total < 0.99):
            raise KbshellError(f"The beliefs in the values of `{symbol.name}` add up to {total:g}, not to 1.")
        if complete or total > 1:
            degrees = {value: degree / total for value, degree in degrees.items()}
    return degrees or None


def _not_a_value(symbol: Symbol, value: object) -> KbshellError:
    hint = did_you_mean(value, symbol.values) or f"Its values are {listing(symbol.values)}."
    return KbshellError(f"`{value}` is not a value of `{symbol.name}`. {hint}")
