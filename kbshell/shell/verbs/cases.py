"""Verbs that join the current consultation with a case base."""

from kbshell.consultation.typed import unquoted
from kbshell.errors import KbshellError
from kbshell.shell.session import Session
from kbshell.shell.verbs import verb

_WHICH = "Name the case base first, as in `similar past.cases`, or consult with --cases."


@verb("similar", "[FILE]", consulting=True)
def similar(session: Session, text: str) -> None:
    """The past cases most like this one, attribute by attribute.

    A case base that is named stays in use until the next `consult` or `run`.
    """
    from kbshell.cases.casebase import CaseBase
    from kbshell.cases.precedents import query_of
    from kbshell.shell.proposals import show_proposal

    cases = CaseBase(unquoted(text)) if text else session.cases
    if cases is None:
        raise KbshellError(_WHICH)
    query, session.cases = query_of(session.consultation, cases), cases
    show_proposal(session.screen, cases.target, cases.solve(query))


@verb("retain", "[VALUE]", consulting=True)
def retain(session: Session, text: str) -> None:
    """Keep this case in the case base, as it was decided or with the solution given."""
    from kbshell.cases.precedents import precedents, solution_of
    from kbshell.shell.proposals import show_retained

    if (cases := session.cases) is None:
        raise KbshellError(_WHICH)
    found = precedents(session.consultation, cases)
    name, equals, value = text.partition("=")
    typed = unquoted(value if equals and unquoted(name) in (found.goal, cases.target) else text)
    decided = solution_of(session.consultation, cases, found.decision)
    solution = solution_of(session.consultation, cases, typed) if typed else decided
    if found.proposal is None or solution is None:
        raise KbshellError("It takes some answers and a solution: answer on, or type `retain VALUE`.")
    proposal = found.proposal._replace(solution=decided)
    show_retained(session.screen, cases.retain(proposal, solution, origin="consultation"))
