"""What a case came to, as the JSON that every front gives to programs."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import compress
from typing import Any

from kbshell.consultation.advice import advice_of, is_stopped, said
from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.wording import rule_text
from kbshell.data.table import Bools
from kbshell.engine import Evaluation
from kbshell.model import Constraint

_PLAIN = frozenset({str, int, bool, type(None)})


def results_json(cases: Sequence[WorkingMemory]) -> list[dict[str, Any]]:
    """The result of each case. Those that have the same network are evaluated as one batch."""
    batches: dict[object, list[int]] = defaultdict(list)
    for place, case in enumerate(cases):
        network = case.network
        is_plain = not case.asking and case.answers.keys() <= network.inputs
        batches[network if is_plain else place].append(place)
    results: dict[int, dict[str, Any]] = {}
    for places in batches.values():
        results.update(zip(places, _results([cases[place] for place in places])))
    return [results[place] for place in range(len(cases))]


def _results(cases: list[WorkingMemory]) -> Iterator[dict[str, Any]]:
    first = cases[0]
    network, goals, guards = first.network, first.goals, first.guards
    state = (
        first.state()
        if len(cases) == 1
        else network.evaluate(network.variants([each.taken for each in cases]))
    )
    referred = _by_case({goal.name: state.referred(goal.name) for goal in goals if goal.policy.refer}, state)
    needed, defaulted = _by_case(state.needed(), state), _by_case(state.defaulted(), state)
    has_advice, violations = bool(advice_of(first)), _violations(first, state)
    for at, case in enumerate(cases):
        case.join_batch(state, at)
        yield {
            "beliefs": json_ready(state.all_beliefs(at)),
            "decisions": json_ready(case.decisions),
            "goals": [goal.name for goal in goals],
            "referred": referred[at],
            "contradictions": state.contradictions(at),
            "violations": violations[at],
            "needed": needed[at],
            "defaulted": [
                name for name in defaulted[at] if name not in guards or not case.is_set_aside(name)
            ],
            "advice": said(case) if has_advice else [],
            "stopped": has_advice and is_stopped(case),
            "answers": json_ready(case.answers),
        }


def _violations(first: WorkingMemory, state: Evaluation) -> list[list[str]]:
    """For each case, the constraints that it breaks, in words."""
    broken: list[list[Constraint]] = [[] for _ in range(state.cases)]
    if first.asking:
        broken = [first.violations]
    elif constraints := first.network.theory.all(Constraint):
        broken = [[*compress(constraints, column)] for column in state.broken().T.tolist()]
    return [[each.message or rule_text(each) for each in own] for own in broken]


def _by_case(marks: Mapping[str, Bools], state: Evaluation) -> list[list[str]]:
    """For each case, the names that are marked for it."""
    names: list[list[str]] = [[] for _ in range(state.cases)]
    for name, where in marks.items():
        for at in where.nonzero()[0].tolist():
            names[at].append(name)
    return names


def json_ready(data: Any) -> Any:
    """Data in JSON's own types. Dates become text, and numbers that are not finite become None."""
    if data.__class__ in _PLAIN:
        return data
    if data.__class__ is float:
        return data if math.isfinite(data) else None
    if hasattr(data, "_asdict"):
        data = data._asdict()
    if isinstance(data, dict):
        return {str(key) if isinstance(key, date) else key: json_ready(value) for key, value in data.items()}
    if isinstance(data, (list, tuple)):
        return [json_ready(item) for item in data]
    if hasattr(data, "tolist"):
        return json_ready(data.tolist())
    if isinstance(data, float):
        return json_ready(float(data))
    return data if isinstance(data, (str, int)) else str(data)
