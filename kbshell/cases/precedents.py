"""Past cases beside a consultation: a second opinion, and an answer where the rules have none."""

from contextlib import suppress
from typing import Any, Literal, NamedTuple

from kbshell.cases.casebase import CaseBase, Proposal
from kbshell.consultation.consultation import Consultation
from kbshell.engine.answers import Answer
from kbshell.errors import KbshellError, listing
from kbshell.model import Column, Kind, Value, as_number

Verdict = Literal["agree", "disagree", "split", "fallback", "aside"]
LEEWAY = 0.05  # the share by which two numbers may always differ and still agree
CLOSE = 0.02  # a vote that is won by less is split


class Precedents(NamedTuple):
    """The verdict is `aside` where there is nothing to compare, or the rules refer the case to a person."""

    goal: str
    proposal: Proposal | None  # None if no answer is an attribute of the cases
    verdict: Verdict
    decision: Any  # that of the rules or, on a fall-back, that of the cases

    def to_data(self) -> dict[str, Any]:
        found = self.proposal.to_data() if self.proposal else {"solution": None, "neighbours": []}
        return {"goal": self.goal, "verdict": self.verdict, "decision": self.decision} | found


def precedents(consultation: Consultation, cases: CaseBase, k: int | None = None) -> Precedents:
    """What the nearest cases say about the name that is their solution. `column` statements apply.

    >>> case = kbshell.parse("if income = low then loan = refuse.").run({"income": "low"})
    >>> with kbshell.import_cases("loans.csv", "loans.cases") as cases:
    ...     precedents(case, cases).verdict
    'agree'
    """
    names = shared_names(consultation, cases)
    goal, query = names.pop(cases.target, None), query_of(consultation, cases)
    concluded = goal is not None and not consultation.symbol(goal.name).is_input
    name = goal.name if goal else cases.target
    decision = consultation.decision(name) if concluded else None
    proposal = cases.solve(query, k) if any(cases.reasoner.weights[each] for each in query) else None
    if proposal and proposal.solution is None and proposal.beliefs and not proposal.nothing_similar:
        return Precedents(name, proposal, "split", decision)
    if proposal is None or proposal.solution is None or goal is None or name in consultation.referred:
        return Precedents(name, proposal, "aside", decision)
    if decision is None or decision == []:
        return Precedents(name, proposal, "fallback", _in_rules(consultation, goal, cases, proposal.solution))
    decided = [
        _in_cases(each, goal, cases) for each in (decision if isinstance(decision, list) else [decision])
    ]
    leading = [value for value, belief in proposal.beliefs.items() if belief > (proposal.belief or 0) - CLOSE]
    if len(leading) > 1 and any(each in leading for each in decided):
        return Precedents(name, proposal, "split", decision)
    agree = any(_agree(each, proposal) for each in decided if each is not None)
    return Precedents(name, proposal, "agree" if agree else "disagree", decision)


def shared_names(consultation: Consultation, cases: CaseBase) -> dict[str, Column]:
    """For the attributes that the rules know too, their names and values there."""
    theory = consultation.base.theory
    attributes = {_key(name): name for name in cases.reasoner.columns}
    mappings = [*(Column(name, name) for name in theory.vocabulary), *theory.all(Column)]
    shared = {attributes[_key(each.header)]: each for each in mappings if _key(each.header) in attributes}
    if not shared.keys() - {cases.target}:
        raise KbshellError(
            f"The rules know no attribute of {cases.file.path}, which has {listing(attributes.values())}. "
            'Match them with statements such as `column income = "Monthly Income".`'
        )
    return {name: Column(each.name, name, each.values) for name, each in shared.items()}


def query_of(consultation: Consultation, cases: CaseBase) -> dict[str, Value]:
    """The answers that the cases have an attribute for, as they spell them."""
    values = {
        name: _in_cases(consultation.answers.get(mapping.name), mapping, cases)
        for name, mapping in shared_names(consultation, cases).items()
        if name != cases.target
    }
    return {name: value for name, value in values.items() if value is not None}


def solution_of(consultation: Consultation, cases: CaseBase, outcome: Answer) -> Value | None:
    """An outcome in the words of the rules or of the cases, as the cases spell it."""
    goal = shared_names(consultation, cases).get(cases.target, Column(cases.target, cases.target))
    return _in_cases(outcome, goal, cases)


def _key(name: str) -> str:
    return name.replace("_", " ").casefold()


def _in_cases(answer: Answer, mapping: Column, cases: CaseBase) -> Value | None:
    """An answer by degrees counts as its likeliest value."""
    if isinstance(answer, dict):
        answer = max(answer, key=answer.__getitem__)
    if isinstance(answer, float) and 0 < answer < 1 and _is_yes_no(cases, mapping):
        answer = None if answer == 0.5 else answer > 0.5
    spelt = str(answer).lower() if isinstance(answer, bool) else answer
    theirs = next((cell for value, cell in mapping.values if value == spelt), answer)
    return cases.reasoner.value(mapping.header, theirs)


def _is_yes_no(cases: CaseBase, mapping: Column) -> bool:
    column = cases.reasoner.columns[mapping.header]
    return not column.numeric and len(column.values) <= 2


def _in_rules(consultation: Consultation, goal: Column, cases: CaseBase, solution: Value) -> Any:
    symbol = consultation.symbol(goal.name)
    outcomes: list[Any] = [False, True] if symbol.kind is Kind.YES_NO else symbol.values
    for outcome in outcomes:
        with suppress(KbshellError):
            if _in_cases(outcome, goal, cases) == solution:
                return outcome
    return solution


def _agree(decided: Value, proposal: Proposal) -> bool:
    if (
        proposal.spread is None
        or isinstance(decided, str)
        or isinstance(proposal.solution, (str, type(None)))
    ):
        return decided == proposal.solution
    estimate = as_number(proposal.solution)
    return abs(as_number(decided) - estimate) <= max(2 * proposal.spread, LEEWAY * abs(estimate))
