"""What scoring adds to one case's result."""

from typing import Any

from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.results import json_ready
from kbshell.scoring.reasons import reasons_for
from kbshell.scoring.risk import risks


def scored_json(case: WorkingMemory, explain: bool) -> dict[str, Any]:
    """`risk` where hard and weighted rules meet, and with `explain` the `reasons` for each goal."""
    found: dict[str, Any] = {"risk": risk} if (risk := risks(case)) else {}
    if explain:
        found["reasons"] = {goal.name: reasons_for(case, goal.name) for goal in case.goals}
    return json_ready(found)  # type: ignore[no-any-return]
