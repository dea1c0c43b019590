"""What would be decided under other answers: `what_if` tries some, and `flip` looks for them."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, Generic, TypeVar

from kbshell.consultation.advice import said
from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.outline import Explanation, Line
from kbshell.consultation.wording import answer_text, belief_text, rule_text
from kbshell.engine import TIE, Decision
from kbshell.engine.answers import Answer
from kbshell.errors import KbshellError, counted, listing
from kbshell.model import Symbol

MOST_VALUES = 5

M = TypeVar("M", bound=WorkingMemory)


class Alternative(Explanation, Generic[M]):
    """Other answers, as `changes`, and the `case` that they make. The original case stays as it was."""

    def __init__(self, lines: list[Line], changes: dict[str, Answer], case: M) -> None:
        super().__init__(lines)
        self.changes = changes
        self.case = case
        self.beliefs = case.beliefs
        self.decisions = case.decisions


def what_if(case: M, answers: Mapping[str, Any]) -> Alternative[M]:
    trial = case.copy()
    trial.tell_all(answers)
    changes = {
        name: each
        for name, each in trial.answers.items()
        if name in answers or case.answers.get(name) != each
    }
    text = ", ".join(f"{name} = {answer_text(answer)}" for name, answer in changes.items())
    heading = Line(0, f"If {text}", status="heading", facts={"changes": changes})
    return Alternative([heading, *_consequences(case, trial)], changes, trial)


def flip(case: M, name: str | None = None, value: Any = None, deadline: float = math.inf) -> Alternative[M]:
    """With no such change, `changes` is empty. The search ends once `time.monotonic()` passes `deadline`."""
    from kbshell.consultation.flipping import Aim, FlipSearch
    from kbshell.logic.definitions import Definitions

    if name is None and not case.goals:
        raise KbshellError("The knowledge base concludes nothing yet.")
    goal = case.concluded(name) if name else case.goals[0]
    now, wanted = case.state().decision(goal.name), None if value is None else case.claim(goal, value)
    if wanted is not None and wanted in (now if isinstance(now, list) else [now]):
        raise KbshellError(f"{goal.name} = {answer_text(wanted)} is what is decided already.")
    aim, definitions = Aim(goal, now, wanted), Definitions(case.network.theory)
    # Definite answers that give another decision come first, and losing the decision comes last.
    stages = [(aim, False), (aim, True)]
    stages += [(aim._replace(undecided=True), False)] * (wanted is None and now is not None)
    proofs = []
    for aim, forgetting in stages:
        changes, proved = FlipSearch(case, definitions, aim, forgetting, deadline).run()
        trial = case.copy()
        trial.tell_all(changes, strict=False)
        if changes and trial.decision(goal.name) != case.decision(goal.name):
            return Alternative(list(_flip_lines(case, trial, goal, changes, proved)), changes, trial)
        proofs.append(proved and not changes)
    return Alternative([_no_flip(goal, wanted, proofs)], {}, case.copy())


def _no_flip(goal: Symbol, wanted: Decision, proofs: list[bool]) -> Line:
    proved = all(proofs[:2])
    if wanted is not None:
        effect = f"makes {goal.name} = {answer_text(wanted)}"
    else:
        effect = f"{'gives another' if proved and not all(proofs) else 'changes the'} decision on {goal.name}"
    text = f"No change of answers {effect}."
    if not proved:
        text = f"The search found nothing that {effect}, but it could not try everything."
    return Line(0, text, facts={"name": goal.name, "changes": {}, "fewest": proved})


def _flip_lines(
    case: WorkingMemory, trial: WorkingMemory, goal: Symbol, changes: dict[str, Answer], fewest: bool
) -> Iterator[Line]:
    old, new = case.decision(goal.name), trial.decision(goal.name)
    turn = f"from {decision_text(old)} to {decision_text(new)}"
    text = f"{goal.name} turns {turn} with {counted(len(changes), 'change')}"
    facts = {"name": goal.name, "old": old, "new": new, "changes": changes, "fewest": fewest}
    yield Line(0, text, "" if fewest else "fewer may do", "heading", facts=facts)
    for name, answer in changes.items():
        before = case.answers.get(name)
        yield Line(
            1,
            f"{name}: {answer_text(before)} → {answer_text(answer)}",
            facts={"name": name, "old": before, "new": answer},
        )
    yield Line(0, "Then", status="heading")
    yield from _consequences(case, trial)


def _consequences(case: WorkingMemory, trial: WorkingMemory) -> Iterator[Line]:
    before = {goal.name for goal in case.goals}
    for goal in trial.goals:
        name, new = goal.name, trial.decision(goal.name)
        old = case.decision(name) if name in before else None
        text = (
            f"{name} stays {decision_text(new)}"
            if old == new
            else f"{name}: {decision_text(old)} → {decision_text(new)}"
        )
        yield Line(1, text, facts={"name": name, "old": old, "new": new, "changed": old != new})
        if name in before and not (case.is_exact(case.concluded(name)) and trial.is_exact(goal)):
            beliefs = [
                (value, case.belief(name, value), trial.belief(name, value)) for value in goal.outcomes
            ]
            moved = sorted(
                (each for each in beliefs if abs(each[2] - each[1]) > TIE), key=lambda each: -max(each[1:])
            )
            for value, was, now in moved[:MOST_VALUES]:
                remark = f"belief {belief_text(was)} → {belief_text(now)}"
                facts = {"name": name, "value": value, "old": was, "new": now}
                yield Line(2, name if value is None else f"{name} = {value}", remark, facts=facts)
    was_said, is_said = said(case), said(trial)
    for label, own, other in ("No longer said", was_said, is_said), ("Now said", is_said, was_said):
        for text in (each for each in own if each not in other):
            yield Line(1, f"{label}: {text}", facts={"advice": text, "applies": own is is_said})
    if needed := [name for name in trial.needed if name not in case.needed]:
        yield Line(1, f"Now needed: {listing(needed)}", facts={"needed": needed})
    for constraint in trial.violations:
        yield Line(1, f"Constraint broken: {constraint.message or rule_text(constraint)}", status="fails")


def decision_text(decision: Decision) -> str:
    return "undecided" if decision is None else answer_text(decision)
