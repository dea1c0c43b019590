"""Numbers as spreadsheets show them: grouped, with either decimal mark, as money or as percentages."""

import re

import polars as pl

MARKS = {".": ",", ",": "."}  # each decimal mark, and the mark that then groups digits

_CURRENCY_WORDS = r"US\$|R\$|Kč|zł|kr\.?|USD|EUR|GBP|CHF|CZK|PLN"
_CURRENCY = rf"(?:{_CURRENCY_WORDS}|\p{{Sc}})"
_DRESS = rf"(?:{_CURRENCY_WORDS}|\W){{0,4}}"
NUMBER_SHAPE = re.compile(rf"{_DRESS}\d[\d\s.,'’]*(?:[eE][-+]?\d+)?{_DRESS}")


def parse_numbers(texts: pl.Series, mark: str) -> pl.Series:
    """The number in each text, or null, given the decimal mark."""
    group = f"[{MARKS[mark]} '’]"
    # Indian grouping has pairs of digits before the last three.
    whole = (
        rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+{group}[0-9]{{3}})"
    )
    number = rf"^[-+]?(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?(?: ?%)?$"
    bare = texts.str.strip_chars()
    if (bare.str.contains(r"[^-0-9.,]")).any():
        bare = (
            bare.str.normalize("NFKC")
            .str.replace(r"^[−–]", "-")
            .str.replace(r"^\((.+)\)$", "-$1")
            .str.replace(rf"^([-+]?){_CURRENCY} ?| ?{_CURRENCY}$", "$1")
        )
    plain = bare.str.replace_many([MARKS[mark], " ", "'", "’", "%", mark], ["", "", "", "", "e-2", "."])
    return plain.cast(pl.Float64, strict=False).set(~bare.str.contains(number).fill_null(False), None)


def currencies(texts: pl.Series) -> list[str]:
    """The currencies that the texts name."""
    return texts.str.extract(f"({_CURRENCY})").drop_nulls().unique(maintain_order=True).to_list()
