"""What `say` rules tell a person, with the values of the case filled in."""

from collections.abc import Iterable
from typing import NamedTuple

from kbshell.consultation.bounds import bounds_text
from kbshell.consultation.memory import WorkingMemory
from kbshell.language.lowering import lowered
from kbshell.model import Define, Goal, Symbol, Term, Theory, Variable, filled, placeholders


class Saying(NamedTuple):
    """A rule with advice. `name` holds where it applies, and `mentions` are the names in its texts."""

    name: str
    texts: tuple[str, ...]
    mentions: list[str]
    stop: bool


def advice_of(case: WorkingMemory) -> list[Saying]:
    """All that could be said, in the order of the base. A rule that speaks of entities is there for each."""
    return case.once("advice", lambda: _sayings(case))


def _sayings(case: WorkingMemory) -> list[Saying]:
    found = []
    for advice in lowered(case.base.theory).advice:
        for name in case.relations.world.advice(advice.name) if advice.variables else [advice.name]:
            texts = (case.about(name, text) for text in advice.rule.advice)
            mentions = [each.name for each in quoted(case.network.theory, texts)]
            found.append(Saying(name, advice.rule.advice, mentions, advice.rule.notes.stop))
    return found


def quoted(theory: Theory, texts: Iterable[str]) -> list[Symbol]:
    """The names in the placeholders of some texts."""
    terms = (each.term for text in texts for each in placeholders(text, frozenset()))
    return [theory.vocabulary[each] for each in terms if isinstance(each, str) and each in theory.vocabulary]


def tells_decision(theory: Theory, name: str, mentions: Iterable[Symbol]) -> bool:
    """Whether advice tests a goal or quotes a conclusion, so that it has to wait for required answers."""
    tests_goal = any(each in theory.goals for each in theory.vocabulary[name].names_read())
    return tests_goal or not all(each.is_input for each in mentions)


def said(case: WorkingMemory) -> list[str]:
    """The advice that applies, each text once."""
    applying = [each for each in advice_of(case) if case.decision(each.name) and _can_be_said(case, each)]
    if applying and case.lacks_required:  # then nothing is decided, and advice must not say otherwise
        applying = [
            each
            for each in applying
            if each.stop
            or not tells_decision(case.network.theory, each.name, map(case.symbol, each.mentions))
        ]
    return list(dict.fromkeys(fill(case, text, each.name) for each in applying for text in each.texts))


def _can_be_said(case: WorkingMemory, saying: Saying) -> bool:
    """Advice waits for a conclusion that it would quote. A reason to stop does not."""
    return saying.stop or all(
        each.is_input or _in_words(case, each) for each in map(case.symbol, saying.mentions)
    )


def is_stopped(case: WorkingMemory) -> bool:
    """Whether a `[stop]` rule has fired."""
    return any(
        each.stop and case.decision(each.name) and case.is_settled(each.name) for each in advice_of(case)
    )


def fill(case: WorkingMemory, text: str, name: str = "") -> str:
    """An author's text in the consultation's language, with its placeholders filled in.

    Its variables stand for the entities that `name` is about.
    """
    return _filled_in(case, case.about(name, case.voice.text(text)))


def _filled_in(case: WorkingMemory, text: str) -> str:
    vocabulary = case.network.theory.vocabulary

    def spell(term: Term) -> str | None:
        symbol = vocabulary.get(term) if isinstance(term, str) else None
        return (_in_words(case, symbol) or case.voice.blank(symbol)) if symbol else None

    return filled(text, spell, frozenset())


def _in_words(case: WorkingMemory, symbol: Symbol) -> str:
    """Its value or, for a computed number that has none yet, its bounds."""
    if (value := case.value(symbol)) is not None:
        return case.voice.answer(symbol, value)
    return "" if symbol.is_input else bounds_text(case, symbol)


def label_of(case: WorkingMemory, symbol: Symbol) -> str:
    """What the author calls a name. An entity's label names the entity."""
    if not (entity := case.entity(symbol.name)):
        return case.voice.name(symbol)
    written = case.origin(symbol.name)
    if written.label() == written.name:
        return symbol.name
    text, theory = case.voice.text(written.label()), case.base.theory
    declarations: list[Goal | Define] = [*theory.all(Goal), *theory.all(Define)]
    declared = (each.arguments for each in declarations if each.name == written.name)
    variables = next(declared, (written.ask and written.ask.arguments) or ())
    values = {each.name: value for each, value in zip(variables, entity) if isinstance(each, Variable)}
    if not placeholders(text):
        return f"{text} ({', '.join(map(str, entity))})"
    from kbshell.engine.relations.texts import instantiated

    return _filled_in(case, instantiated(text, values))
