"""What a case came to, in the author's words and the consultation's language: for a screen or a letter."""

from itertools import islice
from typing import NamedTuple

from kbshell.consultation.advice import is_stopped, label_of, said
from kbshell.consultation.grounds import Grounds
from kbshell.consultation.interview import Question, section_place
from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.narrator import Narrator
from kbshell.engine import TIE
from kbshell.model import Kind, Symbol


class Outcome(NamedTuple):
    """A goal's decision. It is `exact` where no evidence was weighed, so that its belief adds nothing."""

    name: str
    label: str
    text: str
    exact: bool


class Reply(NamedTuple):
    """A question with its answer, or with the default that stood in."""

    name: str
    section: str
    question: str
    text: str


class Summary(NamedTuple):
    outcomes: list[Outcome]
    advice: list[str]
    needed: list[Question]
    reasons: list[str]
    assumed: list[Reply]


def summarise(narrator: Narrator, most_reasons: int | None) -> Summary:
    """Once a `[stop]` rule has fired, nothing more is needed, and only what is settled is reported."""
    case = narrator.consultation
    goals, stopped = reported_goals(case), is_stopped(case)
    return Summary(
        [
            Outcome(goal.name, label_of(case, goal), verdict(case, goal), case.is_exact(goal))
            for goal in goals
        ],
        said(case),
        [] if stopped else [Question.about(case, case.symbol(name)) for name in _askable(case, case.needed)],
        list(islice(Grounds(narrator).sentences(goals), most_reasons)),
        [] if stopped else [_reply(case, case.symbol(name)) for name in case.defaulted],
    )


def _askable(case: WorkingMemory, needed: list[str]) -> list[str]:
    """Questions whose `when` is not known to hold are left out, as long as there are others.

    Once an interview is settled, what it skipped is not needed. What was answered `unknown` may be.
    """
    if needed and case.asking and all(case.is_settled(goal.name) for goal in case.goals):
        needed = [name for name in needed if name in case.answers or case.symbol(name).required]
    return [*filter(case.applies, needed)] or needed


def reported_goals(case: WorkingMemory) -> list[Symbol]:
    """Of several exact yes/no goals, those that do not apply are left out."""
    goals = case.goals
    if case.base.theory.is_relational:  # a goal for the entities yet to be listed has nothing to report
        awaited = case.relations.world.grounding.stand_ins.values()
        goals = [goal for goal in goals if goal.name not in awaited] or goals
    if is_stopped(case):
        goals = [goal for goal in goals if _stands(case, goal.name)]
    actions = [goal for goal in goals if goal.kind is Kind.YES_NO and case.is_exact(goal)]
    idle = {goal.name for goal in actions if len(actions) > 1 and case.decision(goal.name) is False}
    return [goal for goal in goals if goal.name not in idle]


def _stands(case: WorkingMemory, goal: str) -> bool:
    """Whether a goal has a decision that no missing answer could change."""
    is_open = not case.is_settled(goal) if case.asking else case.state().needed([goal])
    return not is_open and case.decision(goal) is not None


def verdict(case: WorkingMemory, goal: Symbol) -> str:
    voice, decided = case.voice, case.decision(goal.name)
    if decided is not None:
        return voice.result(goal, decided)
    if goal.name in case.referred:
        return voice.gettext("refer to a person")
    return voice.gettext("does not apply") if _is_ruled_out(case, goal) else voice.gettext("undecided")


def _is_ruled_out(case: WorkingMemory, goal: Symbol) -> bool:
    """Whether a number or a date has no value because the premise of each of its rules fails."""
    if not goal.kind.numeric or goal.let or goal.operator == "+=" or case.state().withheld(goal.name)[0]:
        return False
    premises = [goal.premise_of(rule) for rule, _ in goal.rules]
    return case.is_settled(goal.name) and bool((case.state().signals(premises) < -TIE).all())


def replies(case: WorkingMemory) -> list[Reply]:
    """The answers in their order, by section and with each entity's together. The case's date comes last.

    Those about an entity that is no longer listed are kept in the case, but not shown.
    """
    vocabulary = case.network.theory.vocabulary
    symbols = [vocabulary[name] for name in case.fitting_answers() if name in vocabulary]
    firsts: dict[object, int] = {}
    places = {
        each.name: firsts.setdefault(case.entity(each.name)[:1] or each.name, place)
        for place, each in enumerate(symbols)
    }
    symbols.sort(key=lambda each: (each.is_today, section_place(case, each), places[each.name]))
    return [_reply(case, symbol) for symbol in symbols]


def _reply(case: WorkingMemory, symbol: Symbol) -> Reply:
    question, voice = Question.about(case, symbol), case.voice
    answer = case.answers.get(symbol.name)
    if symbol.default is not None and not case.applies(symbol.name):
        answer = None
    text = voice.answer(symbol, case.value(symbol) if answer is None and symbol.is_input else answer)
    if answer is None and symbol.default is not None:
        text = voice.gettext("{value} (assumed)", value=text)
    return Reply(symbol.name, question.section, question.text, text)
