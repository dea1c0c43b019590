"""One version of a served base, and how it takes the answers of a request."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from babel import Locale

from kbshell.base import load
from kbshell.consultation.compiled import CompiledBase
from kbshell.consultation.consultation import Consultation
from kbshell.consultation.interview import Question
from kbshell.consultation.results import json_ready, results_json
from kbshell.consultation.voice import Voice
from kbshell.data.store import Record
from kbshell.engine.answers import check_domain, interpret
from kbshell.errors import KbshellError, LanguageError, listing
from kbshell.model import Kind, Symbol
from kbshell.scoring.reasons import reason_lists
from kbshell.scoring.results import scored_json
from kbshell.scoring.risk import risk_network, risks_of
from kbshell.service import limits, views
from kbshell.service.archives import companions, unpack
from kbshell.service.problems import Problem
from kbshell.service.steps import CaseStep, SharedSteps

QUICK_RULES = 2000
MOST_REASONS = 8
MOST_ERRORS = 20


class BaseSnapshot:
    """All threads share it. Its base never changes, so what its consultations work out stays true."""

    has_rules = True

    def __init__(self, name: str, base: CompiledBase, folder: TemporaryDirectory[str] | None = None) -> None:
        self.name, self.base, self.version = name, base, base.version
        self._folder = folder  # which holds its files for as long as it is in use
        self._steps = SharedSteps()
        base.run().check_defined()
        theory, network = base.theory, base.network()
        self.inputs = {
            name: each for name, each in theory.vocabulary.items() if each.is_input and not each.goal
        }
        self.goals: Mapping[str, Symbol] = {each.name: each for each in base.run().goals}
        self.is_batched = self.has_rules and not theory.is_relational  # all its cases share one network
        self.is_quick = self.is_batched and len(network.links) <= QUICK_RULES  # enough for the event loop
        self._may_have_risk = theory.is_relational or any(risk_network(network, name) for name in self.goals)
        self.voices: dict[str | None, Voice] = {None: Voice(base)}
        for path in companions(base.path) if base.path else ():
            if path.suffix == ".po":
                voice = base.consult(lang=str(path)).voice
                self.voices[voice.locale] = voice

    @classmethod
    def unpacked(cls, name: str, archive: bytes) -> "BaseSnapshot":
        """It reads copies of its files, so that nothing that happens to the originals can reach it."""
        folder = TemporaryDirectory(prefix="kbshell-")
        return cls(name, load(unpack(archive, Path(folder.name))).compiled, folder)

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def rehearse(self) -> None:
        """Go through a consultation's steps, so that what they import and compile is ready for the first."""
        with suppress(KbshellError, Problem):
            if question := self.next_question(step := self.step(self.case({}, asking=True))):
                self.purpose(step, question.name)
            (result,) = self.results([case := self.case({})])
            self.shown(case, *Record.new(self.name, self.version, [json.dumps(result)]))
            case.voice.money(1)

    def title(self, voice: Voice) -> str:
        title = self.base.theory.title
        return voice.text(title) if title else self.name.replace("_", " ").replace("-", " ").capitalize()

    def case(self, answers: Any, asking: bool = False, lang: Any = None, strict: bool = True) -> Consultation:
        """Raises a Problem that names each answer that is refused."""
        if not isinstance(answers, dict):
            raise Problem(422, 'The answers must be an object, such as {"income": 80000}.')
        check_size(answers)
        try:
            return self._told(answers, asking, lang, strict)
        except KbshellError as error:
            causes = dict(islice(self._causes(answers), MOST_ERRORS))
            raise Problem(422, "" if causes else str(error), causes) from None

    def _told(self, answers: dict[str, Any], asking: bool, lang: str | None, strict: bool) -> Consultation:
        case = Consultation(self.base, asking=asking)
        if lang:
            case.voice = self.voices.get(lang, case.voice)
        if self.base.theory.is_relational:
            own = case.relations.limits
            case.relations.limits = own._replace(seconds=min(own.seconds, limits.SECONDS))
        case.tell_all(answers, strict)
        if not case.answers.keys() <= self.inputs.keys():
            check_size(case.answers)  # now that nested and delimited ones are taken apart
            if given := [
                name for name in case.answers if name not in self.inputs and not case.symbol(name).is_input
            ]:
                raise KbshellError(f"`{given[0]}` is for the rules to conclude, so it takes no answer.")
        elif self.base.theory.is_relational:
            check_size(case.answers)
        return case

    def _causes(self, answers: dict[str, Any]) -> Iterator[tuple[tuple[str | int, ...], str]]:
        for name, answer in answers.items():
            try:
                self._told({name: answer}, False, None, True)
            except KbshellError as error:
                yield (name,), str(error)

    def results(self, cases: Sequence[Consultation]) -> list[dict[str, Any]]:
        try:
            for case in cases:
                case.check_defined()
        except LanguageError as error:  # its full text quotes the rules, which are not for every client
            raise Problem(422, error.diagnostics[0].message) from None
        if not self._may_have_risk:
            return results_json(cases)
        return [
            result | {"risk": json_ready(risk)} if risk else result
            for result, risk in zip(results_json(cases), risks_of(cases))
        ]

    def explanation(self, case: Consultation) -> dict[str, Any]:
        return {"proof": json_ready(case.how().to_json()), "reasons": scored_json(case, True)["reasons"]}

    def step(self, case: Consultation) -> CaseStep:
        return CaseStep(case, self._steps)

    def next_question(self, step: CaseStep) -> Question | None:
        return step.shared("next", step.case.next_question)

    def shown(self, case: Consultation, record: Record) -> views.Result:
        """A recorded decision as its page shows it, with the reasons that its letter gives."""
        summary = case.summary(MOST_REASONS)
        return views.Result(
            summary,
            [(each, views.bars(case, each)) for each in summary.outcomes],
            views.violations(case),
            reason_lists(case, summary.reasons),
        )

    def purpose(self, step: CaseStep, name: str) -> tuple[str, list[str]]:
        return step.shared(("purpose", name), lambda: views.purpose(step.case, name))

    def languages(self) -> dict[str, str]:
        """Each in its own words, by its code. The base's own has none."""
        names = {code: Locale.parse(code).get_display_name() or code for code in self.voices if code}
        return {"": "Original" if any(code.startswith("en") for code in names) else "English", **names}

    def goals_in(self, answers: dict[str, Any]) -> Mapping[str, Symbol]:
        """A goal with arguments is one goal for each entity of a case."""
        if not self.base.theory.is_relational:
            return self.goals
        return {each.name: each for each in self.case(answers, strict=False).goals}

    def outcome(self, given: Any, goals: Mapping[str, Symbol]) -> dict[str, Any]:
        """What some goals turned out to be, checked. None withdraws an outcome."""
        if not isinstance(given, dict) or not given:
            raise Problem(422, f"Give an object with the true value of any of {listing(goals)}.")
        check_size(given)
        outcome, causes = {}, dict[tuple[str | int, ...], str]()
        for name, raw in given.items():
            try:
                outcome[name] = json_ready(self._truth(name, raw, goals))
            except KbshellError as error:
                causes[name,] = str(error)
        if causes:
            raise Problem(422, fields=causes)
        return outcome

    def _truth(self, name: str, raw: Any, goals: Mapping[str, Symbol]) -> Any:
        if name not in goals:
            raise KbshellError(f"`{name}` is not a goal. The goals are {listing(goals)}.")
        truth = interpret(goal := goals[name], raw)
        if isinstance(truth, dict) or (goal.kind is Kind.YES_NO and isinstance(truth, float)):
            raise KbshellError(f"Say what `{name}` turned out to be, without a degree of belief.")
        check_domain(goal, truth)
        return truth


def check_size(answers: Mapping[str, Any]) -> None:
    if len(answers) > limits.ANSWERS:
        raise Problem(413, f"A case may have at most {limits.ANSWERS:,} answers.")
    items = 0
    for name, answer in answers.items():
        if answer.__class__ is list:
            items += len(answer)
            if items > limits.ENTITIES:
                raise Problem(
                    413, fields={(name,): f"The lists of a case may have {limits.ENTITIES:,} items in all."}
                )
        texts = answer if answer.__class__ is list else [answer] if answer.__class__ is str else ()
        if len(name) > limits.TEXT_LETTERS or (
            texts and max(map(len, map(str, texts))) > limits.TEXT_LETTERS
        ):
            raise Problem(
                413, fields={(name[:100],): f"A text may have at most {limits.TEXT_LETTERS:,} letters."}
            )
