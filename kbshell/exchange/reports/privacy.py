"""Keeps single rows' cells off a page that was not asked to show cases."""

import re
from collections.abc import Container

import numpy as np

from kbshell.data.table import MISSING, Nominal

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
    counts = np.bincount(labels.codes[~labels.missing], minlength=len(labels.values))
    values = [
        value if code < known or counts[code] >= FEWEST_ROWS else RARE_OUTCOMES
        for code, value in enumerate(labels.values)
    ]
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return Nominal(labels.name, np.array([*map(codes.get, values), MISSING])[labels.codes], tuple(codes))
