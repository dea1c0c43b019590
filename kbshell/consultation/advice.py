"""What `say` rules tell a person, with the values of the case filled in."""

from typing import NamedTuple

from kbshell.consultation.memory import WorkingMemory
from kbshell.language.lowering import lowered
from kbshell.model import Term, filled, placeholders


class Saying(NamedTuple):
    """A rule with advice. `name` holds where it applies, and `mentions` are the names in its texts."""

    name: str
    texts: tuple[str, ...]
    mentions: list[str]
    stop: bool


def advice_of(case: WorkingMemory) -> list[Saying]:
    """All that could be said, in the order of the base."""
    return [
        Saying(
            each.name,
            each.rule.advice,
            [
                place.term
                for text in each.rule.advice
                for place in placeholders(text, frozenset())
                if isinstance(place.term, str)
            ],
            each.rule.notes.stop,
        )
        for each in lowered(case.base.theory).advice
        if not each.variables
    ]


def said(case: WorkingMemory) -> list[str]:
    """The advice that applies, each text once."""
    applying = (each for each in advice_of(case) if case.decision(each.name))
    return list(dict.fromkeys(fill(case, text) for each in applying for text in each.texts))


def is_stopped(case: WorkingMemory) -> bool:
    """Whether a `[stop]` rule has fired."""
    return any(
        each.stop and case.decision(each.name) and case.is_settled(each.name) for each in advice_of(case)
    )


def fill(case: WorkingMemory, text: str) -> str:
    """An author's text in the consultation's language, with its placeholders filled in."""
    vocabulary = case.network.theory.vocabulary

    def spell(term: Term) -> str | None:
        symbol = vocabulary.get(term) if isinstance(term, str) else None
        return symbol and case.voice.answer(symbol, case.value(symbol))

    return filled(case.voice.text(text), spell, frozenset())
