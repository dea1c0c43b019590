"""Shows how two bases differ."""

from kbshell.analysis.diff import Change, Diff
from kbshell.api.wording import place_text, rule_text
from kbshell.model import Statement
from kbshell.shell.screen import Screen, Styled


def show_diff(screen: Screen, diff: Diff, most: int | None = None) -> None:
    """A line for each change, or for the first `most`, then the counts."""
    for change in diff.changes[:most]:
        _show_change(screen, change)
    if most is not None and len(diff.changes) > most:
        screen.say(Styled(f"… and {len(diff.changes) - most:,} more", "dim"))
    screen.say(Styled(f"{diff.summary().capitalize()}.", "heading"))


def _show_change(screen: Screen, change: Change) -> None:
    kind, old, new = change
    if old and new:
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
    return Styled(f"  {place_text(statement)}".rstrip(), "dim")
