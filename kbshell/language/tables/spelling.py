"""Prints a decision table, with its columns aligned."""

from unicodedata import combining, east_asian_width

from kbshell.language.spelling import Speller, format_condition, format_name, format_text
from kbshell.model.tables import HIT_POLICIES, SEPARATOR, Cells, DecisionTable

_WIDEST = 60  # a longer cell does not widen its column


def format_table(table: DecisionTable) -> str:
    notes = [table.policy] * (table.policy != HIT_POLICIES[0])
    texts = [("sheet", table.sheet), ("range", table.area), *table.roles]
    notes += [f"{key} {format_text(text)}" for key, text in texts if text is not None]
    notes += [f"column {format_name(name)} {format_text(header)}" for name, header in table.renamed]
    notes += [f"when {format_condition(table.when)}"] if table.when else []
    origin = "" if table.path is None else f" from {format_text(table.path)}"
    results = map(Speller().term, table.subjects) if table.arguments else map(format_name, table.outputs)
    opening = f"table {', '.join(results)}{origin}" + f" [{', '.join(notes)}]" * bool(notes)
    return (
        f"{opening}."
        if table.path is not None or not table.cells
        else "\n    ".join([f"{opening}:", *_aligned(table.cells)]) + "."
    )


def written_out(table: DecisionTable) -> DecisionTable:
    """A table that reads a file, as one that holds its cells itself."""
    if table.path is None or not table.cells:
        return table
    filled = [number for number, row in enumerate(table.cells) if any(row)]
    used = [at for at, column in enumerate(zip(*table.cells)) if any(column)]
    cells = tuple(row[used[0] : used[-1] + 1] for row in table.cells[filled[0] : filled[-1] + 1])
    return table.edited(cells=cells, path=None, sheet=None, area=None)


def _aligned(cells: Cells) -> list[str]:
    rows = [[cell.replace("|", "\\|") for cell in row] for row in cells]
    widths = [
        max((width for row in rows if at < len(row) and (width := _width(row[at])) <= _WIDEST), default=0)
        for at in range(max(map(len, rows), default=0))
    ]
    return [
        "|" + "".join(f"{'-' * (width + 2)}|" for width in widths[: len(row)])
        if set(row) == {SEPARATOR}
        else "|" + "".join(f" {cell}{' ' * (width - _width(cell))} |" for cell, width in zip(row, widths))
        for row in rows
    ]


def _width(text: str) -> int:
    """How many columns a text takes on a terminal."""
    if text.isascii():
        return len(text)
    return sum(0 if combining(letter) else 1 + (east_asian_width(letter) in "WF") for letter in text)
