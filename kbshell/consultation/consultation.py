"""A consultation: one case, with its questions, its alternatives and its explanations."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

from kbshell.consultation import explanations
from kbshell.consultation.advice import advice_of, is_stopped, said
from kbshell.consultation.interview import Question, next_input
from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.narrator import Narrator
from kbshell.consultation.outline import Explanation
from kbshell.consultation.results import json_ready, results_json
from kbshell.consultation.source import Base
from kbshell.consultation.summary import Reply, Summary, replies, summarise
from kbshell.consultation.voice import Voice
from kbshell.errors import KbshellError
from kbshell.model import Symbol
from kbshell.progress import Monitor

if TYPE_CHECKING:
    from kbshell.consultation.counterfactuals import Alternative


class Consultation(WorkingMemory):
    """One case. It belongs to one thread at a time, while its base may be shared."""

    # Storing

    def to_json(self) -> dict[str, Any]:
        """The result for programs, which every front gives alike."""
        return results_json([self])[0]

    def stored(self) -> dict[str, Any]:
        """The case as plain data, for `resume`, in this process or another.

        >>> import json, kbshell
        >>> case = kbshell.load("loan").consult()
        >>> case.tell("income", 80000)
        >>> kbshell.Consultation.resume(kbshell.load("loan"), json.loads(json.dumps(case.stored()))).answers
        {'income': 80000}
        """
        answers = json_ready(self.fitting_answers())
        return {
            "version": self.base.version,
            "answers": answers,
            "asking": self.asking,
            "calculus": self.calculus,
        }

    @classmethod
    def resume(cls, base: Base, stored: Mapping[str, Any]) -> Self:
        """Go on with a stored case, on the version of the base that it began with."""
        if not isinstance(stored, Mapping) or not isinstance(stored.get("answers"), Mapping):
            raise KbshellError("A stored case is an object with a `version` and `answers`.")
        if (version := stored.get("version")) != base.version:
            raise KbshellError(
                f"This case began on version {version} of the base, which is now {base.version}."
            )
        calculus, asking = stored.get("calculus"), stored.get("asking", True)
        if not isinstance(calculus, str | None) or not isinstance(asking, bool):
            raise KbshellError("In a stored case, `calculus` is a name and `asking` is true or false.")
        case = cls(base, calculus, asking)
        case.tell_all(stored["answers"], strict=False)
        for name in filter(case.answers.__contains__, stored["answers"]):
            case.answers[name] = case.answers.pop(name)  # `tell_all` put the facts last
        return case

    # Questions

    def next_question(self, sharpen: bool = False) -> Question | None:
        """The question that promises most, or None once every goal is decided.

        With `sharpen`, questions go on for as long as an answer could move a goal's belief.
        """
        symbol = next_input(self, sharpen)
        return Question.about(self, symbol) if symbol else None

    def question(self, name: str) -> Question:
        """The question for an input, whether or not it is due."""
        return Question.about(self, self.symbol(name))

    def change(self, answers: Mapping[str, Any], strict: bool = True) -> list[str]:
        """Give answers, and take back those to the questions that no longer apply. Returns their names."""
        applied = [name for name in self.answers if name not in answers and not self.is_set_aside(name)]
        self.tell_all(answers, strict)
        dropped: list[str] = []
        while lapsed := [name for name in applied if name in self.answers and self.is_set_aside(name)]:
            for name in lapsed:
                self.take_back(name)
            dropped += lapsed
        return dropped

    # For people

    def speak(self, lang: str | None, monitor: Monitor | None = None) -> Self:
        """Go on in a language such as `es`, with the base's catalogue for it. None is the base's own."""
        if lang is None:
            self.voice = Voice(self.base)
        else:
            from kbshell.consultation.catalogues import voice_for

            self.voice = voice_for(self.base, lang, monitor)
        return self

    @property
    def advice(self) -> list[str]:
        """The texts of the `say` rules that apply, in the order of the base."""
        return said(self)

    @property
    def stopped(self) -> bool:
        """Whether a `[stop]` rule has ended the questions."""
        return is_stopped(self)

    def summary(self, most_reasons: int | None = None) -> Summary:
        """The outcomes, the advice, what is needed and the reasons, all in words for people."""
        return summarise(self._narrator(), most_reasons)

    def review(self) -> list[Reply]:
        """Each question that was answered, with its answer in words."""
        return replies(self)

    # Alternatives

    def what_if(self, answers: Mapping[str, Any] | str, answer: Any = True) -> "Alternative[Self]":
        """What other answers would lead to, given as a mapping or as one name and answer. None is kept."""
        from kbshell.consultation.counterfactuals import what_if

        return what_if(self, {answers: answer} if isinstance(answers, str) else answers)

    def flip(self, name: str | None = None, value: Any = None) -> "Alternative[Self]":
        """The smallest change of answers that changes a decision, by default the first goal's."""
        from kbshell.consultation.counterfactuals import flip

        return flip(self, name, value)

    # Explanations

    def how(self, name: str | None = None, value: Any = None) -> Explanation:
        """The proof of a conclusion, or of every goal, with what each rule added."""
        if name and self.is_relation(name):
            from kbshell.consultation.proofs import how_fact

            return how_fact(self, name)
        if name and not self._means_advice(name):
            return explanations.how(self._narrator(), [self.concluded(name)], value)
        if name and not self._sayings(said=True):
            return self.why_not(name)
        return explanations.how(self._narrator(), self.goals * (not name) + self._sayings(said=True))

    def why(self, name: str | None = None) -> Explanation:
        """Why a question is asked, by default the next one: the rules from it up to a goal."""
        return explanations.why(self._narrator(), name)

    def why_not(self, name: str, value: Any = None) -> Explanation:
        """The rules that came nearest to a conclusion, what failed in them, and what spoke against it."""
        if self.is_relation(name):
            from kbshell.consultation.proofs import why_not_fact

            return why_not_fact(self, name)
        narrator = self._narrator()
        symbols = self._sayings(said=False) if self._means_advice(name) else [self.concluded(name)]
        return Explanation(
            [line for each in symbols for line in explanations.why_not(narrator, each, value).lines]
        )

    def _means_advice(self, name: str) -> bool:
        return name == "advice" and name not in self.network.theory.vocabulary and bool(advice_of(self))

    def _sayings(self, said: bool) -> list[Symbol]:
        return [self.symbol(each.name) for each in advice_of(self) if bool(self.decision(each.name)) == said]

    def trace(self) -> Explanation:
        """The chaining, step by step."""
        return explanations.trace(self._narrator())

    def _narrator(self) -> Narrator:
        if not self.base.theory.is_relational:
            return Narrator(self)
        from kbshell.consultation.proofs import RelationalNarrator

        return RelationalNarrator(self)
