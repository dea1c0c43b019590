"""One column from its parts, which the files of a folder or the rows of a query store in different types."""

from collections.abc import Sequence

import polars as pl

from kbshell.data.cells import NO_VALUE, as_texts, stored_type, truth_of, whole_as_integers
from kbshell.data.parsing import numbers_as_dates


def joined_column(parts: Sequence[pl.Series]) -> tuple[pl.Series, frozenset[str]]:
    """In the type that suits all the parts, or else in text, as one CSV file would have it.

    With it come the texts that were stored as fractions, whose decimal mark is not in doubt.
    """
    filled = [part for part in parts if part.count()] or parts[:1]
    if all(part.dtype == filled[0].dtype for part in filled):
        blank = filled[0].clear
        return pl.concat([part if part.count() else blank(len(part)) for part in parts]), frozenset()
    if all(stored_type(part) == "date" for part in filled):
        return pl.concat(map(_local_times, parts)), frozenset()
    truths = _truth_spellings(filled) if any(part.dtype == pl.Boolean for part in filled) else {}
    texts = [_texts(part, truths) for part in parts]
    whole = pl.concat(texts)
    if any(stored_type(part) == "date" for part in filled):
        return numbers_as_dates(whole), frozenset()
    if all(stored_type(part) == "category" for part in filled):
        return whole.cast(pl.Categorical), frozenset()
    if all(part.dtype.is_numeric() for part in filled):
        integers = whole.cast(pl.Int64, strict=False)
        if integers.count() == whole.count():
            return integers, frozenset()
        if not whole.str.contains(r"^-?\d{16,}$").any():  # longer codes would lose digits
            return whole.cast(pl.Float64), frozenset()
    numbers = (own for own, part in zip(texts, parts) if part.dtype.is_numeric())
    fractions = (own.filter(own.str.contains(".", literal=True)).unique() for own in numbers)
    return whole, frozenset(text for own in fractions for text in own.to_list())


def _local_times(part: pl.Series) -> pl.Series:
    """As the clock showed them, so that each stays on its own day."""
    return (part.dt.replace_time_zone(None) if part.dtype == pl.Datetime else part).cast(pl.Datetime("us"))


def _texts(part: pl.Series, truths: dict[str, str]) -> pl.Series:
    if part.dtype == pl.Boolean:
        return as_texts(part).replace(truths)
    if part.dtype == pl.Datetime:
        return as_texts(_local_times(part)).str.replace(r"( 00:00:00)?\.0+$", "")
    if part.dtype.is_float():  # a gap makes floats of whole numbers, and of codes
        return as_texts(whole_as_integers(part.fill_nan(None))).str.strip_suffix(".0")
    return as_texts(part)


def _truth_spellings(parts: Sequence[pl.Series]) -> dict[str, str]:
    """A stored truth value has no spelling of its own, so it takes that of the other parts."""
    others = [_texts(part, {}) for part in parts if part.dtype != pl.Boolean]
    counts = pl.concat(others).drop_nulls().alias("text").value_counts().sort("count", "text")
    truths = {text: truth_of(text) for text in counts["text"] if text.strip() not in (*NO_VALUE, "")}
    if None in truths.values():
        return {}
    return {str(truth).lower(): text for text, truth in truths.items()}  # the commonest comes last
