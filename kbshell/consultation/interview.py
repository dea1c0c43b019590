"""Which question comes next: sections in order, and within each the one that matters most."""

import math
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

from kbshell.consultation.advice import advice_of, fill, is_stopped
from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.results import json_ready
from kbshell.consultation.voice import Voice
from kbshell.consultation.wording import answer_text
from kbshell.errors import listing
from kbshell.model import Kind, Subtype, Symbol, Term, Value

MOST_CHOICES = 30


class Question(str):
    """The name of an input, with what is needed to ask for it, in the consultation's language."""

    def __init__(self, _: str) -> None:
        self.name = str(self)
        self.text = self.help = self.section = ""  # the section's title
        self.kind = Kind.YES_NO
        self.type = self.kind.value  # as declared, such as `money`
        self.values: tuple[Value, ...] = ()
        self.labels: dict[bool | Value, str] = {}  # of each choice
        self.bounds: tuple[Value, Value] | None = None
        self.required = False

    @classmethod
    def about(cls, case: WorkingMemory, symbol: Symbol) -> "Question":
        question, voice, ask = cls(symbol.name), case.voice, case.origin(symbol.name).ask
        if ask and ask.question:
            question.text = fill(case, ask.question, symbol.name)
        else:  # a catalogue may have a whole question for it, or only its name
            whole = voice.text(symbol.question)
            question.text = whole if whole != symbol.question else f"{voice.name(symbol)}?"
        if symbol.is_today:
            question.text = voice.gettext("Today's date")
        question.help = fill(case, ask.help, symbol.name) if ask and ask.help else ""
        if section := case.base.theory.sections.get((ask and ask.section) or ""):
            question.section = voice.text(section.title or section.name)
        question.kind, question.type = symbol.kind, (symbol.subtype or symbol.kind).value
        question.values = () if symbol.subtype else tuple(symbol.values)
        choices = (True, False) if symbol.kind is Kind.YES_NO else question.values
        question.labels = {choice: voice.answer(symbol, choice) for choice in choices}
        question.bounds, question.required = symbol.domain and symbol.domain.bounds, symbol.required
        return question

    def to_json(self) -> dict[str, Any]:
        choices = [{"value": value, "label": label} for value, label in self.labels.items()]
        fields = ("name", "text", "help", "section", "type", "bounds", "required")
        return {field: json_ready(getattr(self, field)) for field in fields} | {
            "choices": json_ready(choices)
        }


def expected_form(voice: Voice, question: Question) -> str:
    """What an answer looks like."""
    if question.kind.numeric:
        return _expected_number(voice, question)
    if question.kind is Kind.LIST:
        return voice.gettext("names with commas between them, or none")
    choices = listing(question.labels.values(), MOST_CHOICES) or voice.gettext("text")
    return (
        voice.gettext("any of {choices}; or none", choices=choices)
        if question.kind is Kind.ANY_OF
        else choices
    )


def _expected_number(voice: Voice, question: Question) -> str:
    currency = voice.base.theory.currency
    form = {
        "date": voice.gettext("a date, year-month-day"),
        "money": voice.gettext("an amount in {currency}", currency=currency)
        if currency
        else voice.gettext("an amount"),
        "integer": voice.gettext("a whole number"),
    }.get(question.type, voice.gettext("a number"))
    if question.bounds is None or question.bounds == (0, math.inf):
        return form
    bounds = "..".join(map(answer_text, question.bounds))
    return bounds if question.type == "number" else f"{form}, {bounds}"


def next_input(case: WorkingMemory, sharpen: bool = False) -> Symbol | None:
    """The input to ask for, or None once no answer could change a decision or the advice."""
    if not case.asking or is_stopped(case):
        return None
    stops = [each.name for each in advice_of(case) if each.stop and not case.is_settled(each.name)]
    promises = (stops and case.relevance(stops).scores()) or open_questions(case, sharpen)
    if not promises:
        return None
    vocabulary, distance = case.network.theory.vocabulary, _entity_order(case)
    ranks = {
        name: (
            section_place(case, vocabulary[name]),
            distance(name),
            vocabulary[name].subtype is not Subtype.TEXT,
        )
        for name in promises
    }
    first = min(ranks.values())
    return vocabulary[_best({name: promises[name] for name in promises if ranks[name] == first})]


def _entity_order(case: WorkingMemory) -> Callable[[str], tuple[float, ...]]:
    """Keeps an entity's questions together, and takes the entities of a list in their order.

    Questions about the entity of the last answer come first, then those about the rest of the last list.
    """
    if not case.base.theory.vocabulary.attributes:
        return lambda name: ()
    last = next(reversed(case.answers), "")
    current, places = case.entity(last), dict[tuple[Term, ...], tuple[float, float]]()
    for age, (name, answer) in enumerate(reversed(case.answers.items())):
        if isinstance(answer, list) and name in case.network.inputs and case.origin(name).kind is Kind.LIST:
            for place, item in enumerate(answer):
                places.setdefault((*case.entity(name), item), (age, place))

    def distance(name: str) -> tuple[float, ...]:
        entity = case.entity(name)
        prefixes = (entity[: length + 1] for length in range(len(entity)))
        steps = (
            (-1, 0) if each == current[: len(each)] else places.get(each, (math.inf, 0)) for each in prefixes
        )
        return (*chain.from_iterable(steps), math.inf, -1)

    return distance


def section_place(case: WorkingMemory, symbol: Symbol) -> int:
    """Where a question's section comes among the others. Questions with none come last."""
    sections, own = list(case.base.theory.sections), symbol.ask and symbol.ask.section
    return sections.index(own) if own in sections else len(sections)


def pursued(case: WorkingMemory, sharpen: bool = False) -> list[str]:
    """The goals and the advice that are still open, and the names that such advice would mention."""
    names = [goal.name for goal in case.goals if sharpen or not case.is_settled(goal.name, required=False)]
    for advice in advice_of(case):
        if not case.is_settled(advice.name):
            names += [advice.name, *advice.mentions]
        elif case.decision(advice.name):
            names += advice.mentions
    return names


def open_questions(case: WorkingMemory, sharpen: bool = False) -> dict[str, float]:
    """How much each question that may be asked could tell.

    Those that matter only for a list's entities are among them if their section comes before the list's.
    """
    promises, vocabulary = _promises(case, sharpen), case.network.theory.vocabulary
    if not case.base.theory.sections or not (lists := _lists_among(case, promises)):
        return promises
    place = min(section_place(case, vocabulary[name]) for name in lists)
    earlier = {name for name, each in vocabulary.items() if each.ask and section_place(case, each) < place}
    if not (waiting := earlier - case.answers.keys() - promises.keys()):
        return promises
    return promises | {name: each for name, each in once_listed(case, sharpen).items() if name in waiting}


def once_listed(case: WorkingMemory, sharpen: bool = False) -> dict[str, float]:
    """The questions that would be open if each list that is still to be asked had one entity."""

    def supposed() -> dict[str, float]:
        twin = case.copy()
        twin.tell_all({name: ["someone"] for name in _lists_among(case, _promises(case, sharpen))})
        return _promises(twin, sharpen)

    return case.once(("once listed", sharpen), supposed)


def _lists_among(case: WorkingMemory, names: Iterable[str]) -> list[str]:
    if not case.base.theory.is_relational:
        return []
    return [name for name in names if case.origin(name).kind is Kind.LIST and not case.entity(name)]


def _promises(case: WorkingMemory, sharpen: bool) -> dict[str, float]:
    vocabulary = case.network.theory.vocabulary
    required = [name for name, symbol in vocabulary.items() if symbol.required and name not in case.answers]
    return case.relevance([*pursued(case, sharpen), *required]).scores()


def _best(promises: dict[str, float]) -> str:
    """Of questions that promise alike, the first."""
    most = max(promises.values())
    return next(name for name, promise in promises.items() if promise >= most * (1 - 1e-9))
