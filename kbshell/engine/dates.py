"""The calendar, over days since 1970. It is plain arithmetic, so that SQL can do the very same."""

from typing import Any

import numpy as np

_EPOCH = 719_468  # days from 1 March of the year 0. Years that begin in March have their leap day last
_ERA = 146_097  # days in 400 years


def _march_first(year: Any) -> Any:
    return 365 * year + np.floor(year / 4) - np.floor(year / 100) + np.floor(year / 400) - _EPOCH


def _first_of(month: Any) -> Any:
    """The first day of a month, counted from March of the year 0."""
    year = np.floor(month / 12)
    return _march_first(year) + np.floor((153 * (month - 12 * year) + 2) / 5)


def _month_of(days: Any) -> Any:
    """The inverse of `_first_of`. Months of mean length give it, or the month before."""
    guess = np.floor((np.floor(days) + _EPOCH - 10) * 4800 / _ERA)
    return np.where(days >= _first_of(guess + 1), guess + 1, guess)


def year(days: Any) -> Any:
    return np.floor((_month_of(days) + 2) / 12)


def month(days: Any) -> Any:
    months = _month_of(days) + 2
    return months - 12 * np.floor(months / 12) + 1


def day(days: Any) -> Any:
    return np.floor(days) - _first_of(_month_of(days)) + 1


def weekday(days: Any) -> Any:
    """From 1 for Monday to 7 for Sunday."""
    return np.floor(days) + 4 - 7 * np.floor((days + 3) / 7)


def add_months(days: Any, months: Any) -> Any:
    """It stops at a month's last day. A fraction of a month gives no date."""
    start = _month_of(days)
    end = start + np.where(months == np.floor(months), months, np.nan)
    return np.minimum(np.floor(days) - _first_of(start) + _first_of(end), _first_of(end + 1) - 1)


def months(start: Any, end: Any) -> Any:
    """How many months can be added to one date without passing another. Backwards it is negative."""
    most = _month_of(end) - _month_of(start)
    excess = np.sign(add_months(start, most) - np.floor(end))
    return np.where(excess * most > 0, most - excess, most)


def years(start: Any, end: Any) -> Any:
    whole = months(start, end)
    return np.sign(whole) * np.floor(np.abs(whole) / 12)
