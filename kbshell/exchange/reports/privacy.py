"""Keeps single rows' cells off a page that was not asked to show cases."""

import re
from collections.abc import Container

from kbshell.data.table import Nominal

FEWEST_ROWS = 5  # that share an outcome which the base does not know, for the page to name it
RARE_OUTCOMES = "(rare outcomes)"


def without_cells(note: str, names: Container[str]) -> str:
    """A note on the data, up to where it quotes anything but a name."""
    for quote in re.finditer("`([^`]*)`?", note):
        if quote[1] not in names:
            return f"{note[: quote.start()].rstrip(' :,')} (the cells are not shown)."
    return note


def without_rare_labels(labels: Nominal, known: int) -> Nominal:
    """Beyond the first `known` values, rare ones become one. They may be cells from another column."""
    values = [
        value if code < known or count >= FEWEST_ROWS else RARE_OUTCOMES
        for code, (value, count) in enumerate(labels.counts().items())
    ]
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return Nominal(labels.name, labels.recoded(codes[value] for value in values), tuple(codes))
