"""What a person types and what a cell holds are read by the same rules."""

import random
import subprocess
import sys
from datetime import date

import polars as pl
import pytest
from babel.dates import format_date
from babel.numbers import format_decimal

from kbshell.data.literals import number_in, read_date, read_number
from kbshell.data.parsing import parse_numbers
from kbshell.errors import KbshellError


@pytest.mark.parametrize(
    ("text", "locale", "amount"),
    [
        ("30,000", None, (30000, "")),
        ("1.500", None, (1.5, "")),
        ("-$30,000.50", None, (-30000.5, "$")),
        ("7%", None, (0.07, "%")),
        ("1.500", "de", (1500, "")),
        ("2.5", "de", (2.5, "")),
        ("1 500,25 Kč", "cs", (1500.25, "Kč")),
        ("1,500", "cs", (1.5, "")),
    ],
)
def test_a_typed_number(text, locale, amount):
    assert read_number(text, locale) == amount


@pytest.mark.parametrize(
    ("read", "text", "locale", "cause"),
    [
        (read_number, "2,5", None, "two ways"),
        (read_number, "1.500", "cs", "could be 1500 or 1.5"),
        (read_number, "1e999", None, "not a number"),
        (read_number, "1,23,4", None, "not a number"),
        (read_date, "01/02/2025", None, "could be 2025-02-01 or 2025-01-02"),
        (read_date, "01/02/2025", "en", "could be"),
        (read_date, "29/2/2025", "en_GB", "not a date"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(read, text, locale, cause):
    with pytest.raises(KbshellError, match=cause):
        read(text, locale)


@pytest.mark.parametrize("locale", ["en_US", "en_GB", "en_IN", "cs", "pl", "de", "es"])
def test_what_a_locale_writes_it_reads_back(locale):
    chance = random.Random(locale)
    for _ in range(40):
        number = round(chance.uniform(-1, 1) * 10 ** chance.randrange(9), chance.randrange(4))
        assert read_number(format_decimal(number, locale=locale), locale).number == number
        day = date.fromordinal(chance.randint(date(1930, 1, 1).toordinal(), date(2029, 12, 31).toordinal()))
        for form in ("short", "medium", "long"):
            assert read_date(format_date(day, form, locale), locale) == day


def test_a_column_is_read_as_its_cells_would_be_typed():
    chance = random.Random(0)
    pieces = [*"0123456789", "123", "000", *".,., -+()%$€e'−", "Kč", "EUR"]
    texts = ["".join(chance.choices(pieces, k=chance.randint(1, 6))) for _ in range(3000)]
    for mark in ".,":
        assert parse_numbers(pl.Series(texts), mark).to_list() == [number_in(text, mark) for text in texts]


def test_a_prompt_loads_no_heavy_library():
    code = "import sys, kbshell.data.literals; print({'polars', 'babel'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
