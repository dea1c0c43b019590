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
from kbshell.consultation.wording import answer_text, estimate
from kbshell.data.casefile import Case
from kbshell.data.growing import GrowingColumn
from kbshell.data.store import Record, Store
from kbshell.errors import KbshellError
from kbshell.model import Ask, Domain, Goal, Kind, Subtype, Theory, Value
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
            helps = dict.fromkeys(free, "Any number of them, with commas between.")
            helps |= dict.fromkeys(cases.reasoner.texts, "Describe it in your own words.")
            asks = [
                Ask(each.name, _domain(each, each.name in free), help=helps.get(each.name))
                for each in attributes
            ]
            theory = Theory((*asks, Goal(target.name, _domain(target, False))))
            content = hashlib.sha256(repr([cases.file.settings, *(each.values for each in columns)]).encode())
            for column in columns:
                content.update(column.cells.tobytes())
        super().__init__(name, CompiledBase(theory))
        self.cases, self.version, self.is_quick = cases, content.hexdigest()[:16], False
        self._target = theory.vocabulary[target.name]
        self.goals = {target.name: self._target}

    def _told(self, answers: dict[str, Any], asking: bool, lang: str | None, strict: bool) -> Consultation:
        """The cases take a value that none of them has."""
        case = super()._told(answers, asking, lang, strict=False)
        if self._target.name in case.answers:
            raise KbshellError(f"`{self._target.name}` is what the cases solve, so it takes no answer.")
        return case

    def _solve(self, case: Consultation) -> Proposal | None:
        weights = self.cases.reasoner.weights
        query = {name: answer for name, answer in case.answers.items() if answer is not None}
        return self.cases.solve(query) if any(map(weights.get, query)) else None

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
                    "nothing_similar": bool(proposal and proposal.nothing_similar),
                    "spread": proposal and proposal.spread,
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
        found = self.cases.next_question(case.answers)
        return case.question(found.name) if found else None

    def purpose(self, case: Consultation, name: str) -> tuple[str, list[str]]:
        return case.voice.gettext("Your answer helps to find the most similar past cases."), []

    def shown(self, case: Consultation, record: Record) -> views.Result:
        """It is read from the record, since the cases may have changed, if only by keeping this one."""
        recorded, name = record.to_json(), self._target.name
        solution, beliefs = recorded["decisions"][name], recorded["beliefs"][name]
        text, advice, bars = "undecided", [], []
        if recorded.get("nothing_similar"):
            text, advice = "nothing similar", ["No past case is near enough to go by."]
        elif isinstance(beliefs, dict):
            bars = views.leading_bars(beliefs)
        if solution is not None:
            spread = recorded.get("spread")
            text = self.solution_text(solution) + (f" ± {estimate(spread)}" if spread else "")
        outcome = Outcome(name, name, text, exact=not bars)
        return views.Result(Summary([outcome], advice, [], [], []), [(outcome, bars)], recorded["violations"])

    def solution_text(self, solution: Value) -> str:
        return estimate(solution) if self._target.kind.numeric else answer_text(solution)

    def doubt(self, solution: Any) -> str:
        """Why a solution looks like a slip, if it does."""
        reasoner, name = self.cases.reasoner, self._target.name
        if (value := reasoner.value(name, solution)) is None:
            raise KbshellError(f"Enter the right {name}.")
        return next(reasoner.doubts({name: value}), "")

    def kept(self, decision: str) -> Case | None:
        with self.cases.file.reading():
            return next((self.cases[id_] for id_ in self.cases.file.ids_from(_origin(decision))), None)

    def retain(
        self, case: Consultation, decision: str, proposed: Value | None, solution: Any
    ) -> tuple[Value | None, Case | None]:
        """Keep a decision's case, once. Gives its solution, and the case if the policy took it."""
        with self.cases.file.writing():
            if not self.kept(decision):
                if (proposal := self._solve(case)) is None:
                    raise KbshellError("A case needs an answer besides its solution.")
                self.cases.retain(proposal._replace(solution=proposed), solution, origin=_origin(decision))
            kept = self.kept(decision)
            return kept.solution if kept else self.cases.reasoner.value(self._target.name, solution), kept

    def similar(self, case: Consultation) -> list[views.PastCase]:
        """The case may be one of rules that share attributes with these cases."""
        return past_cases(
            self._solve(case) if case.base is self.base else precedents(case, self.cases).proposal
        )


def past_cases(proposal: Proposal | None) -> list[views.PastCase]:
    """The nearest cases, each with only the attributes that it was compared on."""
    if proposal is None or proposal.nothing_similar:
        return []
    return [
        views.PastCase(
            answer_text(each.case.solution),
            views.percent(each.similarity),
            {
                name: answer_text(value)
                for name in proposal.query
                if (value := each.case.values[name]) is not None
            },
            [word for words in each.words.values() for word in words],
        )
        for each in proposal.neighbours[: views.MOST_PAST_CASES]
    ]


def _origin(decision: str) -> str:
    return f"decision {decision}"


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
