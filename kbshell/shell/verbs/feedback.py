"""The verb that tells a base how a case really turned out."""

from kbshell.consultation.typed import is_value, read_answer, read_setting, unquoted
from kbshell.errors import KbshellError, counted
from kbshell.model.terms import TRUTH
from kbshell.shell.session import Session
from kbshell.shell.verbs import verb


@verb("feedback", "[GOAL =] VALUE", consulting=True)
def feedback(session: Session, text: str) -> None:
    """Keep this case with its true outcome, for `revise`.

    As in `feedback loan = refuse`, `feedback refuse` or `feedback not fraud`.
    """
    from kbshell.learning.revision.feedback import feedback_file, give_feedback

    case, text = session.consultation, text.removesuffix(".")
    if not text or not case.goals:
        raise KbshellError("After a consultation, say how it turned out, as in `feedback loan = refuse`.")
    word = unquoted(text)
    meant = [
        goal for goal in case.goals if is_value(goal, word) or (word.casefold() in TRUTH and not goal.values)
    ]
    name, outcome = (
        (meant[0].name, read_answer(case, meant[0], text)) if len(meant) == 1 else read_setting(case, text)
    )
    cases = counted(give_feedback(case, name, outcome), "case")
    session.screen.note(f"Kept. {feedback_file(case.base)} now holds {cases}, which `revise` can learn from.")
