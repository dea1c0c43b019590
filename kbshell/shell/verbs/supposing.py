"""Verbs that try other answers, and keep none of them."""

import re

from kbshell.consultation.outline import Explanation
from kbshell.errors import KbshellError
from kbshell.shell.answering import read_setting
from kbshell.shell.session import Session
from kbshell.shell.verbs import verb
from kbshell.shell.verbs.consulting import subject

_PART = re.compile(r"""((?:'[^']*'|"[^"]*"|\([^)]*\)|[^,])+?)(?:,|\sand\s|\Z)""")


@verb("what if", "NAME [= VALUE], ...", consulting=True)
def what_if(session: Session, text: str) -> Explanation:
    """Try answers without keeping them, as in `what if income = 9000, not unemployed`."""
    from kbshell.consultation.counterfactuals import what_if

    case = session.consultation
    settings: list[str] = []
    vocabulary = case.network.theory.vocabulary
    for part in _PART.findall(text.removesuffix(".")):
        part = part.strip()
        name = subject(part.removeprefix("not "))[0]
        if (
            settings
            and "=" in settings[-1]
            and "=" not in part
            and name not in vocabulary
            and "(" not in part
        ):
            settings[-1] += f", {part}"  # a further value of an `any of`
        elif part:
            settings.append(part)
    if not settings:
        raise KbshellError("Say which answer to try, as in `what if income = 9000`.")
    return what_if(case, dict(read_setting(case, setting) for setting in settings))


@verb("flip", "[NAME [= VALUE]]", consulting=True)
def flip(session: Session, text: str) -> Explanation:
    """The smallest change of answers that changes a decision, or that makes it VALUE."""
    from kbshell.consultation.counterfactuals import flip

    name, value = subject(text)
    return flip(session.consultation, name or None, value)
