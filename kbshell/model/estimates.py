"""The numbers that a base estimates from past cases, and the goals that bound them."""

from kbshell.model.statements import Profile
from kbshell.model.theory import Theory


def interval_ends(theory: Theory, name: str) -> dict[str, str]:
    """The goals `NAME_low` and `NAME_high` by side, if it has both. They end in `_` to avoid a column."""
    goals = {goal.rstrip("_"): goal for goal in sorted(theory.goals, key=len, reverse=True)}
    ends = {side: goals[end] for side in ("low", "high") if (end := f"{name}_{side}") in goals}
    return ends if len(ends) == 2 else {}


def estimates(theory: Theory) -> set[str]:
    """The sums that were fitted to data, with the ends of their intervals. Other numbers are exact."""
    profiled = {each.name for each in theory.all(Profile)}
    fitted = [
        name
        for name, symbol in theory.vocabulary.items()
        if symbol.operator == "+="
        and (name in profiled or any(rule.notes.support for rule, _ in symbol.rules))
    ]
    return {*fitted, *(end for name in fitted for end in interval_ends(theory, name).values())}
