"""What `predict` and `evaluate` tell the user beside their results."""

from collections import Counter

from kbshell.data.table import Nominal, Table
from kbshell.errors import counted, listing, named, option
from kbshell.model import TRUE, Conclusion, Kind, Symbol, Unknown, atoms
from kbshell.model.estimates import interval_ends
from kbshell.model.partly_known import is_partly_known
from kbshell.progress import Monitor
from kbshell.scoring.outcomes import better_outcome, class_names, ranked_outcomes
from kbshell.scoring.scorers import Outcomes, Scorable, Scorer, has_rules

FEWEST_BLANK = 20  # rows; fewer may well all lack an answer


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


class BlankColumns:
    """Finds columns that are empty in every row, which is not neutral where a rule weighs their gaps."""

    def __init__(self, model: Scorable) -> None:
        rules = model.theory.rules if has_rules(model) else ()
        weighing = (rule for rule in rules if rule.notes.support or any(map(_has_weight, rule.conclusions)))
        tests = (atoms(rule.premise or TRUE) for rule in weighing if not is_partly_known(rule))
        gaps = (
            [each.name for each in own if isinstance(each, Unknown) and not each.arguments] for own in tests
        )
        vocabulary = model.theory.vocabulary if has_rules(model) else {}
        self.by_rule = [names for names in gaps if names and all(vocabulary[each].is_input for each in names)]
        self.blank = {name for names in self.by_rule for name in names}
        self.given: set[str] = set()
        self.rows = 0

    def count(self, inputs: Table) -> None:
        self.rows += len(inputs)
        self.given |= self.blank & inputs.columns.keys()
        self.blank -= {name for name in self.blank & self.given if not inputs[name].missing.all()}

    def report(self, monitor: Monitor) -> None:
        blank = self.blank if self.rows >= FEWEST_BLANK else self.blank - self.given
        fired = [each for each in self.by_rule if blank.issuperset(each)]
        if names := sorted({name for each in fired for name in each}):
            monitor.note(
                f"A rule takes an empty {named(names)} as evidence, and now does so in every row. "
                "If the column is gone for good, learn the base again without it."
            )


def _has_weight(conclusion: object) -> bool:
    return isinstance(conclusion, Conclusion) and conclusion.weight is not None


def mention_other_goals(model: Scorable, asked: str | None, scorer: Scorer, monitor: Monitor) -> None:
    if not has_rules(model):
        return
    name = scorer.goal.name
    own = (name, *interval_ends(model.theory, name).values())
    others = [goal for goal in model.theory.goals if goal not in own]
    if asked is None and others:
        monitor.note(f"This is for the goal `{name}`. For {named(others)}, give {option('goal')}.")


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
