"""What scoring adds to one case's result."""

from typing import Any

from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.results import json_ready
from kbshell.scoring.outcomes import better_outcome
from kbshell.scoring.reasons import leads_with_inputs, reasons_for
from kbshell.scoring.risk import risks


def scored_json(case: WorkingMemory, explain: bool) -> dict[str, Any]:
    """`risk` where hard and weighted rules meet, and with `explain` the `reasons` for each goal."""
    found: dict[str, Any] = {"risk": risk} if (risk := risks(case)) else {}
    if explain:
        found["reasons"] = {
            goal.name: reasons_for(case, goal.name) for goal in case.goals if not goal.is_input
        }
    return json_ready(found)  # type: ignore[no-any-return]


def reasons_heading(case: WorkingMemory) -> str:
    """Reasons are measured from the better outcome, so for a case that got it they are not its grounds."""
    goal = next(iter(case.goals), None)
    if goal and leads_with_inputs(case) and (better := better_outcome(goal)) is not None:
        decision = case.decision(goal.name)
        if (str(decision).lower() if isinstance(decision, bool) else decision) == better:
            return case.voice.gettext("What counted against it")
    return case.voice.gettext("Reasons")
