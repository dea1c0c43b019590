"""Verbs about the current case."""

from kbshell.consultation.outline import Explanation
from kbshell.consultation.typed import read_settings, unquoted
from kbshell.consultation.wording import answer_text
from kbshell.errors import KbshellError, counted
from kbshell.model import TODAY
from kbshell.shell.answering import answers_output, save_answers
from kbshell.shell.conclusions import show_beliefs, show_conflicts, show_result
from kbshell.shell.screen import Styled
from kbshell.shell.session import Session
from kbshell.shell.verbs import verb


def subject(text: str) -> tuple[str, str | None]:
    """`NAME`, `NAME = VALUE`, or a relation, which may have an equals sign between its brackets."""
    if text.removesuffix(".").endswith(")") and "=" not in text.partition("(")[0]:
        return text.removesuffix("."), None
    name, _, value = text.removesuffix(".").partition("=")
    return unquoted(name), unquoted(value) or None


@verb("why", "[NAME]", consulting=True)
def why(session: Session, text: str) -> Explanation:
    """Why a question is asked."""
    case, (name, value) = session.consultation, subject(text)
    if name and name != session.question and (case.is_relation(name) or not case.symbol(name).is_input):
        return case.how(name, value)
    return case.why(name or session.question)


@verb("how", "[NAME [= VALUE] | FACT]", consulting=True)
def how(session: Session, text: str) -> Explanation:
    """How a conclusion was reached, and what each rule added."""
    return session.consultation.how(*subject(text))


@verb("why not", "NAME [= VALUE] | FACT", consulting=True)
def why_not(session: Session, text: str) -> Explanation:
    """The rules that came nearest to a conclusion, and what failed."""
    if not text:
        raise KbshellError("Say what was not concluded, as in `why not loan = grant`.")
    return session.consultation.why_not(*subject(text))


@verb("beliefs", consulting=True)
def beliefs(session: Session, text: str) -> None:
    """Where the goals stand now."""
    show_beliefs(session.screen, session.consultation)


@verb("result", consulting=True)
def result(session: Session, text: str) -> None:
    """The decisions, the advice, what is still needed and the main reasons."""
    show_result(session.screen, session.consultation)


@verb("review", consulting=True)
def review(session: Session, text: str) -> None:
    """The questions with their answers, numbered for `change`."""
    section = ""
    for number, reply in enumerate(session.consultation.review(), 1):
        if reply.section not in ("", section):
            session.screen.say(Styled(section := reply.section, "heading"))
        session.screen.say(Styled(f"{number:3} ", "dim"), reply.question, " ", Styled(reply.text, "accent"))


@verb("change", "NUMBER | NAME", consulting=True)
def change(session: Session, text: str) -> None:
    """Answer a question again. The other answers stay."""
    from kbshell.shell.dialogue import Dialogue

    case = session.consultation
    names = {str(number): reply.name for number, reply in enumerate(case.review(), 1)}
    if not text or (text.isdigit() and text not in names):
        raise KbshellError("Give the name of an answer, or its number in `review`.")
    Dialogue(session).amend(case.question(names.get(text) or unquoted(text)))


@verb("trace", consulting=True)
def trace(session: Session, text: str) -> Explanation:
    """The chaining, step by step."""
    return session.consultation.trace()


@verb("back", consulting=True)
def back(session: Session, text: str) -> None:
    """Take back the last answer."""
    case = session.consultation
    name = next(
        (each for each in reversed(case.answers) if each != TODAY or not case.symbol(each).is_today), None
    )
    if name is None:
        raise KbshellError(case.voice.gettext("There is no answer to take back."))
    case.take_back(name)
    session.screen.say(case.voice.gettext("Took back the answer for {name}.", name=name))


@verb("more", consulting=True)
def more(session: Session, text: str) -> None:
    """Go on with the questions, to sharpen the beliefs."""
    from kbshell.shell.dialogue import Dialogue

    if session.question:
        raise KbshellError("Answer this question first, or type `unknown`.")
    Dialogue(session).interview(sharpen=True)


@verb("answers", "[FILE] [--force]", consulting=True)
def answers(session: Session, text: str) -> None:
    """List the answers, or save them for `run --answers`."""
    given = session.consultation.answers
    if path := unquoted(name := text.removesuffix("--force")):
        save_answers(given, answers_output(session.consultation, path, force=name != text))
        session.screen.note(f"Saved {counted(len(given), 'answer')} to {path}.")
    else:
        session.screen.table(["", ""], [(name, answer_text(answer)) for name, answer in given.items()])


@verb("tell", "NAME [= VALUE] | FACT, ...")
def tell(session: Session, text: str) -> None:
    """Give answers, or add facts, in the current case."""
    case = session.consultation
    if not (settings := read_settings(case, text.removesuffix("."))):
        raise KbshellError("Say which answer to give, as in `tell income = 9000, not unemployed`.")
    case.tell_all(settings)
    show_conflicts(session.screen, case)


@verb("retract", "NAME | FACT")
def retract(session: Session, text: str) -> None:
    """Take an answer back, or a fact away, in the current case."""
    case, name = session.consultation, subject(text)[0]
    was_there = case.is_relation(name) and case.relations.is_stated(case.relations.fact(name))
    case.retract(name)
    if case.is_relation(name) and case.decision(name):
        session.screen.note(f"{name} still follows from the rules; `how` shows from what.")
    elif case.is_relation(name) and not was_there:
        session.screen.note(f"{name} was not a fact.")


@verb("lang", "[CODE]")
def lang(session: Session, text: str) -> None:
    """Consult in another language, such as es. With no code, in the base's own."""
    with session.screen.monitor(partial=False) as monitor:
        session.consultation.speak(text or None, monitor)
    session.lang = text or None


@verb("restart")
def restart(session: Session, text: str) -> None:
    """Forget all the answers."""
    session.consultation = None
