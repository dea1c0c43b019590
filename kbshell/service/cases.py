"""Serves a case base. It is read as it is now, since a copy of each version would outlive `cases forget`."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kbshell.cases.casebase import CaseBase, Proposal
from kbshell.cases.precedents import precedents
from kbshell.consultation.compiled import CompiledBase
from kbshell.consultation.consultation import Consultation
from kbshell.consultation.interview import Question
from kbshell.consultation.results import json_ready
from kbshell.consultation.summary import Outcome, Summary
from kbshell.consultation.wording import answer_text
from kbshell.data.growing import GrowingColumn
from kbshell.data.store import Store
from kbshell.errors import KbshellError
from kbshell.model import Ask, Domain, Goal, Kind, Subtype, Theory
from kbshell.service import views
from kbshell.service.archives import Signature, signature
from kbshell.service.editions import Edition
from kbshell.service.publishing import Publication

MOST_CHOICES = 50


class CaseEdition(Edition):
    """Its theory has no rules. It declares the attributes, so that answers are checked as for any base."""

    has_rules = False

    def __init__(self, name: str, cases: CaseBase) -> None:
        with cases.file.reading():
            *attributes, target = columns = cases.file.columns
            free = {
                *cases.reasoner.texts,
                *(name for name, each in cases.reasoner.statements.items() if each.measure == "set"),
            }
            asks = [Ask(each.name, _domain(each, each.name in free)) for each in attributes]
            theory = Theory((*asks, Goal(target.name, _domain(target, False))))
            content = hashlib.sha256(repr([cases.file.settings, *(each.values for each in columns)]).encode())
            for column in columns:
                content.update(column.cells.tobytes())
        super().__init__(name, CompiledBase(theory))
        self._cases, self.version, self.is_quick = cases, content.hexdigest()[:16], False
        self._target = theory.vocabulary[target.name]
        self.goals = {target.name: self._target}

    def _told(self, answers: dict[str, Any], asking: bool, lang: str | None, strict: bool) -> Consultation:
        """The cases take a value that none of them has."""
        case = super()._told(answers, asking, lang, strict=False)
        if self._target.name in case.answers:
            raise KbshellError(f"`{self._target.name}` is what the cases solve, so it takes no answer.")
        return case

    def _solve(self, case: Consultation) -> Proposal | None:
        weights = self._cases.reasoner.weights
        query = {name: answer for name, answer in case.answers.items() if answer is not None}
        return self._cases.solve(query) if any(map(weights.get, query)) else None

    def results(self, cases: Sequence[Consultation]) -> list[dict[str, Any]]:
        """Of a neighbour, a result gives the id but not the answers, which are someone else's."""
        results, name = super().results(cases), self._target.name
        for result, proposal in zip(results, map(self._solve, cases)):
            solution, beliefs = (proposal.solution, proposal.beliefs) if proposal else (None, {})
            nearest = proposal.neighbours if proposal else []
            result |= json_ready(
                {
                    "beliefs": {name: beliefs or solution},
                    "decisions": {name: solution},
                    "goals": [name],
                    "needed": [],
                    "violations": proposal.violations if proposal else [],
                    "notes": proposal.notes if proposal else [],
                    "neighbours": [
                        {"id": each.case.id, "similarity": each.similarity, "solution": each.case.solution}
                        for each in nearest
                    ],
                }
            )
        return results

    def explanation(self, case: Consultation) -> dict[str, Any]:
        return {}

    def next_question(self, case: Consultation) -> Question | None:
        found = self._cases.next_question(case.answers)
        return case.question(found.name) if found else None

    def purpose(self, case: Consultation, name: str) -> tuple[str, list[str]]:
        return case.voice.gettext("Your answer helps to find the most similar past cases."), []

    def summary(self, case: Consultation) -> Summary:
        proposal, voice, goal = self._solve(case), case.voice, self._target
        solution = proposal.solution if proposal else None
        text = voice.gettext("undecided") if solution is None else voice.answer(goal, solution)
        return Summary([Outcome(goal.name, goal.name, text, exact=True)], [], [], [], [])

    def similar(self, case: Consultation) -> list[views.PastCase]:
        """The case may be one of rules that share attributes with these cases."""
        return past_cases(
            self._solve(case) if case.base is self.base else precedents(case, self._cases).proposal
        )


def past_cases(proposal: Proposal | None) -> list[views.PastCase]:
    """The nearest cases, each with only the attributes that it was compared on."""
    if proposal is None or proposal.nothing_similar:
        return []
    return [
        views.PastCase(
            answer_text(each.case.solution),
            views.percent(each.similarity),
            {name: answer_text(each.case.values[name]) for name in proposal.query},
        )
        for each in proposal.neighbours[: views.MOST_PAST_CASES]
    ]


def _domain(column: GrowingColumn, is_free: bool) -> Domain:
    if column.numeric:
        return Domain(Kind.DATE if column.type == "date" else Kind.NUMBER)
    if is_free or not 0 < len(column.values) <= MOST_CHOICES:
        return Domain(Kind.ONE_OF, subtype=Subtype.TEXT)
    return Domain(Kind.ONE_OF, tuple(column.values))


class CasePublication(Publication):
    def __init__(self, path: Path, store: Store, decides: bool) -> None:
        """One that only stands beside rules decides nothing, so the store knows nothing of it."""
        self._decides = decides
        super().__init__(path, store)

    def at(self, version: str) -> Edition:
        return self.edition

    def _signature(self) -> Signature:
        return signature([self.path])

    def _checked(self, files: set[Path]) -> Edition:
        edition = CaseEdition(self.name, CaseBase(self.path))
        if self._decides:
            self.store.publish(self.name, edition.version, [*edition.inputs], b"")
        return edition
