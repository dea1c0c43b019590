"""Compares the output that a page shows with the real output, and brings it up to date.

A page shows every line, in order. A line that is only `…` stands for any number of lines, and `…` within a
line for any text. Spacing, timings and the current date may differ. Other figures may not.
"""

import re
from datetime import date
from difflib import SequenceMatcher

GAP = "…"
LONGEST_INSERTION = 8  # lines; more than this are left out of a page that never showed them
TIMING = re.compile(r"\b[\d.,]+ ?(?:ms|s|seconds)\b")
DATE = re.compile(r"\d{4}-\d\d-\d\d")
FIGURE = re.compile(r"\d+(?:[.,]\d+)*|[█░]+")


def agrees(shown, printed):
    def or_today(text):
        return DATE.sub(lambda day: f"(?:{day[0]}|{date.today()})", re.escape(text).replace(r"\-", "-"))

    wanted = "".join(
        r"(?:.*\n)*?" if line == GAP else f"{_pattern(line, or_today)}\n" for line in _plain(shown)
    )
    return bool(re.fullmatch(wanted, "".join(f"{line}\n" for line in _plain(printed))))


def refreshed(shown, printed):
    """The real lines, with what the page left out still left out."""
    shapes = [_shape(line) for line in printed]
    cut = {}  # the lines that the page cuts short, by the shape of the real line
    wanted = []
    for line in shown:
        real = next((each for each in printed if GAP in line and _like(line, each)), None)
        wanted.append(_shape(line if real is None else real))
        if real is not None:
            cut[wanted[-1]] = line
    lines = []
    for change, start, end, first, last in SequenceMatcher(None, wanted, shapes, False).get_opcodes():
        if change == "equal":
            lines += [_refigured(cut.get(_shape(line)), line) for line in printed[first:last]]
        else:
            lines += _replacement(shown[start:end], printed[first:last])
    while lines and not lines[-1]:
        lines.pop()
    return lines


def _replacement(shown, printed):
    stripped = [line.strip() for line in shown]
    if GAP not in stripped:
        too_long = len(printed) > len(shown) + LONGEST_INSERTION
        return [*printed[: len(shown)], GAP] if too_long else printed
    before, after = stripped.index(GAP), stripped[::-1].index(GAP)
    if before + after > len(printed):
        return printed
    return [*printed[:before], GAP, *printed[len(printed) - after :]]


def _plain(lines):
    return [TIMING.sub("TIME", " ".join(line.split())) for line in lines if line.strip()]


def _shape(line):
    return FIGURE.sub("#", " ".join(line.split()))


def _pattern(line, spell):
    return ".*".join(spell(part.strip()) for part in line.split(GAP))


def _like(line, real):
    """Matches a line that is cut short with a real one. The groups are the figures that the page shows."""

    def any_figures(text):
        return f"({FIGURE.pattern})".join(map(re.escape, FIGURE.split(text)))

    line, real = " ".join(line.split()), " ".join(real.split())
    return line != GAP and re.fullmatch(_pattern(line, any_figures).replace(".*", ".*?"), real)


def _refigured(line, real):
    if line is None or not (found := _like(line, real)):
        return real
    figures = iter(found.groups())

    def real_figure(shown):
        is_cut_short = line.startswith(GAP, shown.end())
        return next(figures)[: len(shown[0]) if is_cut_short else None]

    return FIGURE.sub(real_figure, line)
