"""Whether the currency or per cent sign that a number is written with fits the name that it is for."""

import math
from contextlib import suppress
from functools import lru_cache
from unicodedata import normalize

from kbshell.data.literals import Amount
from kbshell.errors import KbshellError
from kbshell.model import Symbol


def check_unit(
    text: str, amount: Amount, symbol: Symbol | None, currency: str | None, locale: str | None = None
) -> None:
    """Refuse a number in another currency than the base's, and a percentage that has no clear meaning."""
    number, unit = amount
    if unit != "%":
        if unit and currency and not _stands_for(unit, currency, locale):
            raise KbshellError(f"`{text}` is in another currency. Give the amount in {currency}.")
    elif symbol and symbol.subtype:
        raise KbshellError(f"`{text}` is a percentage.")
    elif symbol and _may_be_in_per_cent(symbol):
        raise KbshellError(
            f"`{text}` could be {number * 100:.12g} or {number:.12g}. Write it without the sign."
        )


def _may_be_in_per_cent(symbol: Symbol) -> bool:
    bounds = symbol.domain and symbol.domain.bounds
    return bounds is not None and isinstance(bounds[1], (int, float)) and 10 <= bounds[1] < math.inf


@lru_cache(64)
def _stands_for(sign: str, currency: str, own_locale: str | None) -> bool:
    """Whether a currency is written so in English, in the reader's language or at home."""
    from babel import UnknownLocaleError
    from babel.numbers import get_currency_symbol

    for locale in ("en", "en_001", own_locale or "en", f"und_{currency[:2]}"):
        with suppress(UnknownLocaleError):
            if sign == currency or sign.rstrip(".") in normalize(
                "NFKC", get_currency_symbol(currency, locale)
            ):
                return True
    return False
