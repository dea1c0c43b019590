"""Verbs that try other answers, and keep none of them."""

from kbshell.consultation.outline import Explanation
from kbshell.consultation.typed import read_settings
from kbshell.errors import KbshellError
from kbshell.shell.session import Session
from kbshell.shell.verbs import verb
from kbshell.shell.verbs.consulting import subject


@verb("what if", "NAME [= VALUE], ...", consulting=True)
def what_if(session: Session, text: str) -> Explanation:
    """Try answers without keeping them, as in `what if income = 9000, not unemployed`."""
    from kbshell.consultation.counterfactuals import what_if

    case = session.consultation
    settings = read_settings(case, text.removesuffix("."))
    if not settings:
        raise KbshellError("Say which answer to try, as in `what if income = 9000`.")
    return what_if(case, settings)


@verb("flip", "[NAME [= VALUE]]", consulting=True)
def flip(session: Session, text: str) -> Explanation:
    """The smallest change of answers that changes a decision, or that makes it VALUE."""
    from kbshell.consultation.counterfactuals import flip

    name, value = subject(text)
    return flip(session.consultation, name or None, value)
