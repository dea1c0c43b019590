"""Serves a case base. Each version is a copy of its file, and kept cases go to the file itself."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, cast

from kbshell.cases.casebase import CaseBase, Proposal
from kbshell.cases.declarations import declarations_of
from kbshell.cases.precedents import precedents
from kbshell.consultation.consultation import Consultation
from kbshell.consultation.interview import Question
from kbshell.consultation.results import json_ready
from kbshell.consultation.summary import Outcome, Summary
from kbshell.consultation.voice import Voice
from kbshell.consultation.wording import estimate
from kbshell.data.casefile import Case
from kbshell.data.store import Record, Store
from kbshell.errors import KbshellError
from kbshell.model import Value
from kbshell.service import views
from kbshell.service.archives import companions, pack, unpack
from kbshell.service.publishing import ServedBase
from kbshell.service.snapshots import BaseSnapshot
from kbshell.service.steps import CaseStep


class CaseSnapshot(BaseSnapshot):
    """Its theory has no rules. It declares the attributes, so that answers are checked as for any base."""

    has_rules = False

    def __init__(self, name: str, cases: CaseBase, folder: TemporaryDirectory[str]) -> None:
        super().__init__(name, declarations_of(cases), folder)
        self.cases, self.version = cases, _version(cases)
        self._target = self.base.theory.vocabulary[cases.target]
        self.goals = {cases.target: self._target}

    @classmethod
    def unpacked(cls, name: str, archive: bytes) -> "CaseSnapshot":
        folder = TemporaryDirectory(prefix="kbshell-")
        return cls(name, CaseBase(unpack(archive, Path(folder.name))), folder)

    def close(self) -> None:
        self.cases.close()
        super().close()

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

    def next_question(self, step: CaseStep) -> Question | None:
        found = self.cases.next_question(step.case.answers)
        return step.case.question(found.name) if found else None

    def purpose(self, step: CaseStep, name: str) -> tuple[str, list[str]]:
        return step.case.voice.gettext("Your answer helps to find the most similar past cases."), []

    def shown(self, case: Consultation, record: Record) -> views.Result:
        recorded, name, voice = record.to_json(), self._target.name, case.voice
        solution, beliefs = recorded["decisions"][name], recorded["beliefs"][name]
        text, advice, bars = voice.gettext("undecided"), [], []
        if recorded.get("nothing_similar"):
            text = voice.gettext("nothing similar")
            advice = [voice.gettext("No past case is near enough to go by.")]
        elif isinstance(beliefs, dict):
            bars = views.leading_bars({voice.text(each): belief for each, belief in beliefs.items()})
        if solution is not None:
            spread = recorded.get("spread")
            text = self.solution_text(solution, voice) + (f" ± {_rounded(spread, voice)}" if spread else "")
        outcome = Outcome(name, voice.name(self._target), text, exact=not bars)
        violations = [*map(voice.text, recorded["violations"])]
        return views.Result(Summary([outcome], advice, [], [], []), [(outcome, bars)], violations)

    def solution_text(self, solution: Value, voice: Voice | None = None) -> str:
        voice = voice or self.voices[None]
        if self._target.kind.numeric and isinstance(solution, (int, float)):
            return _rounded(solution, voice)
        return voice.value(self._target, solution)

    def doubt(self, solution: Any) -> str:
        """Why a solution looks like a slip, if it does."""
        reasoner, name = self.cases.reasoner, self._target.name
        if (value := reasoner.value(name, solution)) is None:
            raise KbshellError(f"Enter the right {name}.")
        return next(reasoner.doubts({name: value}), "")

    def proposal(self, case: Consultation) -> Proposal | None:
        """The case may be one of rules that share attributes with these cases."""
        is_own = case.base.version == self.base.version
        return self._solve(case) if is_own else precedents(case, self.cases).proposal

    def has(self, past: Case) -> bool:
        with suppress(KbshellError):
            return self.cases[past.id][:3] == past[:3]
        return False

    def similar(self, case: Consultation, current: "CaseSnapshot") -> list[views.PastCase]:
        """The nearest cases that the current version still has, with the attributes that were compared."""
        if (proposal := self.proposal(case)) is None or proposal.nothing_similar:
            return []
        voice, symbols = case.voice, self.base.theory.vocabulary
        nearest = [each for each in proposal.neighbours if current.has(each.case)]
        return [
            views.PastCase(
                voice.value(self._target, each.case.solution),
                views.percent(each.similarity),
                {
                    voice.name(symbols[name]): voice.value(symbols[name], value)
                    for name in proposal.query
                    if (value := each.case.values[name]) is not None
                },
                [word for words in each.words.values() for word in words],
            )
            for each in nearest[: views.MOST_PAST_CASES]
        ]


def _version(cases: CaseBase) -> str:
    with cases.file.reading():
        file = cases.file
        digest = hashlib.sha256(
            repr([file.settings, file.ids(), *(each.values for each in file.columns)]).encode()
        )
        for column in file.columns:
            digest.update(column.cells.tobytes())
    return digest.hexdigest()[:16]


def _rounded(number: float, voice: Voice) -> str:
    return voice.number(float(estimate(number)))


class Verdict(NamedTuple):
    """What came of confirming or correcting a proposal."""

    record: Record  # with its outcome
    kept: Case | None  # unless the policy had no use for the case
    notes: list[str]


class ServedCaseBase(ServedBase):
    kind = CaseSnapshot

    def __init__(self, path: Path, store: Store, decides: bool) -> None:
        """One that only stands beside rules decides nothing, so the store knows nothing of it."""
        self._decides = decides
        super().__init__(path, store)

    def _last_published(self) -> BaseSnapshot:
        if not self._decides:
            raise KbshellError(self.obstacle)
        return super()._last_published()

    def refresh(self) -> None:
        """A database is never read half written, so there is no need to wait until it rests."""
        self.take_up_changes()

    def _checked(self, files: set[Path]) -> BaseSnapshot:
        files.add(self.path)
        snapshot = CaseSnapshot.unpacked(self.name, archive := pack(self.path, companions(self.path)))
        if self._decides:
            self.store.publish(self.name, snapshot.version, [*snapshot.inputs], archive, in_blocks=True)
        return snapshot

    def sweep(self) -> None:
        """A forgotten case stays in the store only for as long as some record rests on it."""
        self.store.retire(self.name)

    def similar(self, case: Consultation, version: str) -> list[views.PastCase]:
        """The version is that of the case, which counts only if these cases decided it."""
        current = cast(CaseSnapshot, self.snapshot)
        return cast(CaseSnapshot, self.at(version) if self._decides else current).similar(case, current)

    def kept(self, record: Record) -> Case | None:
        with CaseBase(self.path) as cases:
            return _kept(cases, record)

    def retain(self, record: Record, solution: Any) -> Verdict:
        """Keep a decision's case, once, and save its solution as the outcome. None confirms the proposal."""
        snapshot, facts, notes = cast(CaseSnapshot, self.at(record.version)), record.to_json(), list[str]()
        with CaseBase(self.path) as cases, cases.file.writing():
            target, proposed = cases.target, facts["decisions"][snapshot.cases.target]
            if not (kept := _kept(cases, record)):
                if (proposal := snapshot.proposal(snapshot.case(facts["answers"]))) is None:
                    raise KbshellError("A case needs an answer besides its solution.")
                notes = cases.retain(
                    proposal._replace(solution=proposed), solution, origin=_origin(record)
                ).notes
                kept = _kept(cases, record)
            solution = (
                kept.solution
                if kept
                else cases.reasoner.value(target, proposed if solution is None else solution)
            )
        record = self.store.add_outcome(record.id, {target: json_ready(solution)}) or record
        self.take_up_changes()
        return Verdict(record, kept, notes)


def _kept(cases: CaseBase, record: Record) -> Case | None:
    with cases.file.reading():
        return next((cases[id_] for id_ in cases.file.ids_from(_origin(record))), None)


def _origin(record: Record) -> str:
    return f"decision {record.id}"
