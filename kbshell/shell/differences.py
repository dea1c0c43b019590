"""Shows how two bases differ."""

from collections.abc import Sequence
from datetime import date
from itertools import chain, repeat
from statistics import fmean
from typing import TYPE_CHECKING, Any, cast

from kbshell.consultation.counterfactuals import decision_text
from kbshell.consultation.wording import place_text, rule_text
from kbshell.errors import counted, listing, significant
from kbshell.model import Statement, as_number
from kbshell.model.tables import row_of
from kbshell.shell.screen import Screen, Styled, trailing
from kbshell.workbench.diff import Change, Diff

if TYPE_CHECKING:
    from kbshell.workbench.impact import FlippedRow, Impact

MOST_GROUPS = 12


def show_diff(screen: Screen, diff: Diff, most: int | None = None, remarks: Sequence[object] = ()) -> None:
    """A line for each change, or for the first `most`, with its remark if it has one; then the counts."""
    for change, remark in zip(diff.changes[:most], chain(remarks, repeat(None))):
        _show_change(screen, change)
        if remark is not None:
            screen.say(Styled(f"    {remark}", "dim"))
    if most is not None and len(diff.changes) > most:
        screen.say(Styled(f"… and {len(diff.changes) - most:,} more", "dim"))
    screen.say(Styled(f"{diff.summary().capitalize()}.", "heading"))


def show_impact(screen: Screen, impact: "Impact") -> None:
    flips = f"{len(impact.flips):,} of {counted(impact.rows, 'row')}"
    words = "value of {} changes" if impact.is_numeric else "decision on {} flips"
    screen.say("\n", Styled(f"The {words.format(impact.goal)} in {flips}.", "heading"))
    (_show_moves if impact.is_numeric else _show_flips)(screen, impact.flips)
    if impact.fixed or impact.broken:
        screen.say(f"  {impact.fixed:,} now right, {impact.broken:,} now wrong.")
    for name, (before, after) in impact.scores.items():
        screen.say(f"  {name.replace('_', ' ')} {before:.4f} → {after:.4f}")


def _show_flips(screen: Screen, flips: Sequence["FlippedRow"]) -> None:
    groups: dict[tuple[str, str], list[int]] = {}
    for row, old, new, _ in flips:
        groups.setdefault((decision_text(old), decision_text(new)), []).append(row)
    for (old, new), rows in sorted(groups.items(), key=lambda group: -len(group[1]))[:MOST_GROUPS]:
        screen.say(f"  {old} → {new}: {len(rows):,}", _rows(rows))
    if len(groups) > MOST_GROUPS:
        screen.say(Styled(f"  … and {counted(len(groups) - MOST_GROUPS, 'other change')}", "dim"))


def _show_moves(screen: Screen, flips: Sequence["FlippedRow"]) -> None:
    """How many numbers or dates rise and fall, and by how much. The rows that move most are named first."""
    moves: dict[str, list[tuple[float, int]]] = {}
    for row, old, new, _ in cast("Sequence[tuple[int, Any, Any, Any]]", flips):
        if old is None or new is None:
            moves.setdefault("no longer decided" if new is None else "now decided", []).append((0, row))
        else:
            words = ("earlier", "later") if isinstance(new, date) else ("lower", "higher")
            moves.setdefault(words[new > old], []).append((abs(as_number(new) - as_number(old)), row))
    for word, own in sorted(moves.items(), key=lambda move: -len(move[1])):
        sizes, rows = zip(*sorted(own, key=lambda move: -move[0]))
        extent = _extent(sizes, " days" * (word in ("earlier", "later"))) if sizes[0] else ""
        screen.say(f"  {word}: {len(rows):,}{extent}", _rows(rows))


def _extent(sizes: Sequence[float], unit: str) -> str:
    mean, most = (significant(size, 4) for size in (fmean(sizes), max(sizes)))
    return f", by {mean}{unit}" + f" on average and {most} at most" * (mean != most)


def _rows(rows: Sequence[int]) -> Styled:
    return Styled(f"  data row {listing(rows, 8)}", "dim")


def _show_change(screen: Screen, change: Change) -> None:
    kind, old, new = change
    row = new and row_of(new)
    if old and new and change.cells is not None:
        cells = [f"{header}: {was} → {now}" for header, was, now in change.cells]
        was = row_of(old)
        text = "; ".join(cells) or (
            f"moved from {was.name}, past a row that can match with it" if was else ""
        )
        screen.say(Styled(f"~ {place_text(new) or (row and row.name)}  {text}", "warning"))
        screen.say(Styled(f"    {rule_text(new)}", "dim"))
    elif old and new:
        before, after = rule_text(old), rule_text(new)
        (stem, _, weight), (same, _, _) = before.rpartition(" ("), after.rpartition(" (")
        if kind == "reweighted" and stem and stem == same:
            screen.say(Styled(f"~ {stem} ({weight} →{after.removeprefix(stem)}", "warning"), _place(new))
        else:
            screen.say(Styled(f"~ {before}", "dim"))
            screen.say(Styled(f"→ {after}", "warning"), _place(new))
    elif new:
        screen.say(Styled(f"+ {rule_text(new)}", "good"), _place(new))
    elif old:
        screen.say(Styled(f"- {rule_text(old)}", "bad"), _place(old))


def _place(statement: Statement) -> Styled:
    return trailing(place_text(statement))
