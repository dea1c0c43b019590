"""Which question comes next: sections in order, and within each the one that matters most."""

from collections.abc import Iterable
from typing import Any

from kbshell.consultation.advice import advice_of, fill, is_stopped
from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.results import json_ready
from kbshell.model import Kind, Symbol, Value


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
        question.text = (
            fill(case, ask.question, symbol.name) if ask and ask.question else f"{voice.name(symbol)}?"
        )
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


def next_input(case: WorkingMemory, sharpen: bool = False) -> Symbol | None:
    """The input to ask for, or None once no answer could change a decision or the advice."""
    if not case.asking or is_stopped(case):
        return None
    stops = [each.name for each in advice_of(case) if each.stop and not case.is_settled(each.name)]
    promises = (stops and _askable(case, _promises(case, stops))) or _askable(case, _open(case, sharpen))
    if not promises:
        return None
    vocabulary = case.network.theory.vocabulary
    places = {name: section_place(case, vocabulary[name]) for name in promises}
    earliest = min(places.values())
    return vocabulary[_best({name: promises[name] for name in promises if places[name] == earliest})]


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


def _open(case: WorkingMemory, sharpen: bool) -> dict[str, float]:
    required = [name for name, symbol in case.network.theory.vocabulary.items() if symbol.required]
    return _promises(case, [*pursued(case, sharpen), *required])


def _promises(case: WorkingMemory, names: Iterable[str]) -> dict[str, float]:
    """How much each open question could tell about some names, in the order of the base."""
    return case.relevance(names).scores()


def _askable(case: WorkingMemory, promises: dict[str, float]) -> dict[str, float]:
    """A question whose `when` is still open gives way to the questions that would settle it."""
    guards, askable, seen = case.guards, dict[str, float](), set[str]()
    while promises:
        waiting: dict[str, float] = {}
        for name, promise in promises.items():
            guard = guards.get(name)
            if guard and not case.is_settled(guard):
                waiting[guard] = promise
            elif not guard or case.decision(guard):
                askable[name] = max(promise, askable.get(name, 0))
        fresh = {guard: promise for guard, promise in waiting.items() if guard not in seen}
        seen.update(fresh)
        scale = max(fresh.values(), default=0)
        promises = {name: scale * each for name, each in _promises(case, fresh).items()} if fresh else {}
    return askable


def _best(promises: dict[str, float]) -> str:
    """Of questions that promise alike, the first."""
    most = max(promises.values())
    return next(name for name, promise in promises.items() if promise >= most * (1 - 1e-9))
