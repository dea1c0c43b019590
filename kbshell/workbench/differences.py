"""`diff`: how two bases differ in what they say, and in what they decide for some rows."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from kbshell.consultation.source import Base
from kbshell.data.options import AS_FOUND, ReadKeywords, ReadOptions, Source
from kbshell.progress import Monitor, Warner
from kbshell.workbench import diff as rules

if TYPE_CHECKING:
    from kbshell.workbench.impact import Impact


class Difference(NamedTuple):
    changes: rules.Diff
    impact: "Impact | None"

    def to_json(self) -> dict[str, Any]:
        if self.impact is None:
            return self.changes.to_json()
        figures = {name: {"old": old, "new": new} for name, (old, new) in self.impact.scores.items()}
        flips = [flip._asdict() for flip in self.impact.flips]
        impact = self.impact._asdict()
        del impact["is_numeric"]
        return self.changes.to_json() | impact | {"flips": flips, "scores": figures}


def diff(
    old: Base,
    new: Base,
    data: Source = None,
    *,
    goal: str | None = None,
    options: ReadOptions = AS_FOUND,
    monitor: Monitor | None = None,
    **reading: Unpack[ReadKeywords],
) -> Difference:
    """Compare the meaning of two bases and, given `data`, their decisions on a goal that they share.

    Further keywords are those of ReadOptions.

    >>> import kbshell
    >>> diff(kbshell.parse("if a then p (0.8)."), kbshell.parse("if a then p (0.9).")).changes.summary()
    '1 reweighted'
    """
    changes = rules.diff(old.theory, new.theory)
    if data is None:
        return Difference(changes, None)
    from kbshell.data.sheet import joined
    from kbshell.data.sources import sheets
    from kbshell.workbench.impact import impact_of

    options, monitor = replace(options, **reading), monitor or Warner()
    sheet = joined(sheets(data, options, monitor))
    return Difference(changes, impact_of(old, new, sheet, goal, options, monitor))
