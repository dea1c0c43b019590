"""What a case came to, as the JSON that every front gives to programs."""

import math
from datetime import date
from typing import Any

from kbshell.consultation.advice import is_stopped, said
from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.wording import rule_text


def result_json(case: WorkingMemory) -> dict[str, Any]:
    return {
        "beliefs": json_ready(case.beliefs),
        "decisions": json_ready(case.decisions),
        "goals": [goal.name for goal in case.goals],
        "referred": case.referred,
        "contradictions": case.contradictions,
        "violations": [each.message or rule_text(each) for each in case.violations],
        "needed": case.needed,
        "defaulted": case.defaulted,
        "advice": said(case),
        "stopped": is_stopped(case),
        "answers": json_ready(case.answers),
    }


def json_ready(data: Any) -> Any:
    """Data in JSON's own types. Dates become text, and numbers that are not finite become None."""
    if hasattr(data, "_asdict"):
        data = data._asdict()
    if isinstance(data, dict):
        return {str(key) if isinstance(key, date) else key: json_ready(value) for key, value in data.items()}
    if isinstance(data, (list, tuple)):
        return [json_ready(item) for item in data]
    if hasattr(data, "tolist"):
        return json_ready(data.tolist())
    if isinstance(data, float):
        return data if math.isfinite(data) else None
    return data if data is None or isinstance(data, (str, int)) else str(data)
