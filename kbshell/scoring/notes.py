"""What `predict` and `evaluate` tell the user beside their results."""

from collections import Counter
from collections.abc import Iterable

from kbshell.data.sheet import find_header
from kbshell.data.table import Nominal
from kbshell.errors import counted, listing, named, option
from kbshell.model import Kind, Profile, Symbol, Unknown
from kbshell.progress import Monitor
from kbshell.scoring.outcomes import better_outcome, class_names, ranked_outcomes
from kbshell.scoring.scorers import Outcomes, Scorable, Scorer, has_rules


class Gaps:
    """Counts why rows have no decision."""

    def __init__(self) -> None:
        self.needed: Counter[str] = Counter()
        self.problem: Counter[str] = Counter()

    def count(self, outcomes: Outcomes) -> None:
        for column in outcomes.remarks:
            if isinstance(column, Nominal) and column.name in ("needed", "problem") and column.values:
                for text, count in column.counts().items():
                    getattr(self, column.name).update(dict.fromkeys(str(text).split("; "), count))

    def report(self, monitor: Monitor) -> None:
        for problem, count in self.problem.items():
            monitor.note(f"No decision in {counted(count, 'row')}, where {problem}.")
        if self.needed:
            names = listing(
                f"`{name}` in {counted(count, 'row')}" for name, count in self.needed.most_common()
            )
            monitor.note(f"Still needed for a decision: {names}.")


def mention_other_goals(model: Scorable, asked: str | None, scorer: Scorer, monitor: Monitor) -> None:
    name = scorer.goal.name
    own = (name, f"{name}_low", f"{name}_high")
    others = [goal for goal in model.theory.goals if goal not in own] if has_rules(model) else []
    if asked is None and others:
        monitor.note(f"This is for the goal `{name}`. For {named(others)}, give {option('goal')}.")


def mention_telling_gaps(model: Scorable, ignored: Iterable[str], monitor: Monitor) -> None:
    """Leaving out a column is not neutral where a rule has learned from its empty cells."""
    tests = model.theory.vocabulary.tested if has_rules(model) else ()
    tested = {atom.name for atom in tests if isinstance(atom, Unknown)}
    profiles = model.theory.all(Profile) if has_rules(model) else ()
    telling = [each.name for each in profiles if each.missing and each.name in tested]
    if names := [found for name in ignored if (found := find_header(name, telling))]:
        monitor.note(
            f"A rule takes an empty {named(names)} as evidence, and now does so in every row. "
            "If the column is gone for good, learn the base again without it."
        )


def mention_unknown_better(goal: Symbol, monitor: Monitor) -> None:
    if (
        goal.kind in (Kind.YES_NO, Kind.ONE_OF)
        and len(class_names(goal)) == 2
        and better_outcome(goal) is None
    ):
        monitor.note(
            "Each row's reasons are for its own decision. To measure all rows from one outcome, "
            f"add `[better {ranked_outcomes(goal)[0]}]` to the goal `{goal.name}`, or name the other."
        )
