"""A question as the fields of a form, and the fields as an answer."""

import re
from dataclasses import dataclass, field
from typing import Any

from starlette.datastructures import ImmutableMultiDict

from kbshell.consultation.consultation import Consultation
from kbshell.consultation.interview import Question, expected_form, open_questions
from kbshell.consultation.typed import read_answer
from kbshell.consultation.wording import answer_text
from kbshell.engine.answers import Answer, UnusualAnswer, check_domain, interpret
from kbshell.errors import KbshellError
from kbshell.model import Kind, Symbol, Theory

OTHER, NONE, UNKNOWN = "(other)", "(none)", "(unknown)"
DEGREES = ("1", "0.8", "0.6")  # certain, fairly sure, not very sure
MOST_RADIOS = 20
MOST_TOGETHER = 6  # questions on one page


def asked_with(case: Consultation, name: str) -> list[str]:
    """The questions on one question's page. In a section that is asked `together`, there are several.

    They are those about the same entity that are open or, for a question that is answered, answered too.
    """
    section, entity = _shared_section(case, name), case.entity(name)
    if section is None:
        return [name]
    alike = {name, *(case.answers if name in case.answers else open_questions(case))}
    names = [
        each
        for each in case.network.theory.vocabulary
        if each in alike
        and _shared_section(case, each) == section
        and case.entity(each) == entity
        and not case.is_set_aside(each)
    ]
    first = names.index(name) // MOST_TOGETHER * MOST_TOGETHER
    return names[first : first + MOST_TOGETHER]


def _shared_section(case: Consultation, name: str) -> str | None:
    """A list has buttons that add and remove names, so it keeps a page of its own."""
    symbol = case.origin(name)
    section = case.base.theory.sections.get((symbol.ask and symbol.ask.section) or "")
    return section.name if section and section.together and symbol.kind is not Kind.LIST else None


@dataclass
class Control:
    """`given` is what its fields hold: one text, the choices that are ticked, or the names of a list."""

    case: Consultation
    question: Question
    suffix: str = ""  # of its fields' names and ids, where a page has several questions
    given: list[str] = field(default_factory=list)
    degree: str = "1"
    error: str = ""
    doubted: str = ""  # a number that is taken if it is sent again
    is_unknown: bool = False

    @classmethod
    def filled(cls, case: Consultation, question: Question, suffix: str) -> "Control":
        control, answer = cls(case, question, suffix), case.answers.get(question.name)
        control.is_unknown = answer is None and question.name in case.answers
        if question.kind is Kind.YES_NO and isinstance(answer, float):
            answer = {"yes": answer} if answer >= 0.5 else {"no": round(1 - answer, 9)}
        if isinstance(answer, dict):
            answer, degree = max(answer.items(), key=lambda item: item[1])
            control.degree = answer_text(degree)
        control.given = control._spelt(answer)
        return control

    def _spelt(self, answer: Answer) -> list[str]:
        if isinstance(answer, list):
            return [*map(answer_text, answer)] or [NONE]
        if self.question.kind is Kind.NUMBER and isinstance(answer, (int, float)):
            return [self.case.voice.number(answer)]
        return [] if answer is None else [answer_text(answer)]

    @property
    def symbol(self) -> Symbol:
        return self.case.symbol(self.question.name)

    @property
    def shape(self) -> str:
        """Which part of the template shows it."""
        question = self.question
        if question.kind.numeric or question.kind is Kind.LIST:
            return question.kind.value
        if question.kind is Kind.ANY_OF:
            return "checkbox"
        return "text" if not question.labels else "radio" if len(question.labels) <= MOST_RADIOS else "select"

    @property
    def choices(self) -> dict[str, str]:
        """The label of each choice, by its value in the form."""
        voice = self.case.voice
        choices = {answer_text(value): label for value, label in self.question.labels.items()}
        if self.question.kind is Kind.ONE_OF and self.symbol.domain is None:
            choices[OTHER] = voice.gettext("Something else")
        return choices | ({NONE: voice.gettext("None of these")} if self.question.kind is Kind.ANY_OF else {})

    @property
    def names(self) -> list[str]:
        """The fields of a list, of which there is always one."""
        return [each for each in self.given if each != NONE] or [""]

    @property
    def hint(self) -> str:
        return expected_form(self.case.voice, self.question) if self.question.kind is Kind.NUMBER else ""

    @property
    def takes_degree(self) -> bool:
        name = self.case.origin(self.question.name).name
        return self.shape in ("radio", "select") and name in self.case.base.shared(_weighed)

    @property
    def summary(self) -> str:
        """Its error, as the list at the top of the page gives it."""
        return f"{self.question.text} {self.error}" if self.suffix else self.error

    def read(self, form: ImmutableMultiDict[str, str]) -> None:
        self.given = form.getlist(f"answer{self.suffix}")
        self.degree, self.doubted = (form.get(name + self.suffix, "") for name in ("degree", "doubted"))
        self.is_unknown = form.get("action") == "unknown" or f"unknown{self.suffix}" in form
        if self.shape == "radio" and self.given == [UNKNOWN]:
            self.given, self.is_unknown = [], True

    def checked(self) -> Answer:
        """The answer in its fields. If there is none that can be taken, `error` says why."""
        voice, typed, doubted, self.doubted = self.case.voice, " ".join(self.given), self.doubted, ""
        if self.is_unknown:
            if self.suffix and typed.strip():
                self.error = voice.gettext("Give an answer or choose “I don't know”, but not both.")
            return None
        answer = None
        try:
            answer = interpret(self.symbol, self._answer())
            check_domain(self.symbol, answer)
        except UnusualAnswer:
            self.doubted = typed
            if doubted != typed:
                self.error = voice.gettext("This is far from any usual value. Send it again if it is right.")
        except KbshellError as error:
            self.complain(error)
        return answer

    def _answer(self) -> Any:
        """Raises KbshellError with a message for the person."""
        voice, given = self.case.voice, [each.strip() for each in self.given if each.strip()]
        if self.shape == "list":
            if len(set(given)) < len(given):
                raise KbshellError(voice.gettext("Give each a different name."))
            return given
        if self.shape in ("checkbox", "radio", "select"):
            return self._chosen(given)
        if not given:
            raise KbshellError(voice.gettext("Enter an answer."))
        return given[0] if self.shape == "text" else read_answer(self.case, self.symbol, given[0])

    def _chosen(self, given: list[str]) -> Any:
        voice = self.case.voice
        if not given or not set(given) <= self.choices.keys():
            raise KbshellError(voice.gettext("Choose an answer."))
        if NONE in given and len(given) > 1:
            raise KbshellError(voice.gettext("Choose some of these or “None of these”, but not both."))
        values = {answer_text(value): value for value in self.question.labels}
        chosen = [values.get(each, each) for each in given if each != NONE]
        if self.shape == "checkbox":
            return chosen
        if self.degree not in DEGREES[1:] or not self.takes_degree:
            return chosen[0]
        degree = float(self.degree)
        if self.question.kind is Kind.ONE_OF:
            return {chosen[0]: degree}
        return degree if chosen[0] else round(1 - degree, 9)

    def complain(self, error: KbshellError) -> None:
        """Messages that name the input are written in English, for people who know its name."""
        voice, text = self.case.voice, str(error)
        if f"`{self.question.name}`" not in text:
            self.error = text
        elif (voice.locale or "en").startswith("en") and not text.endswith("does not."):
            text = text.replace(f"`{self.question.name}`", "This question")
            self.error = re.sub(r"`([^`]*)`", r"“\1”", re.sub(r"^This question takes [\w ]+\. ", "", text))
        else:
            self.error = voice.gettext("Expected: {form}.", form=expected_form(voice, self.question))


def _weighed(theory: Theory) -> frozenset[str]:
    """The names on which some weighted rule rests, through every level."""
    symbols = theory.vocabulary.symbols
    weighted = [symbol.name for symbol in symbols if not all(link.logical for link in symbol.rules)]
    inputs = symbols if theory.is_relational else theory.needed_inputs(weighted)
    return frozenset(each.name for each in inputs if weighted)
