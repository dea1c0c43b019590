"""`kbshell cases`: build a case base, solve with it, and keep it in order."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kbshell.data.options import ReadOptions
from kbshell.errors import KbshellError, counted
from kbshell.shell.answering import answers_option, set_option
from kbshell.shell.command import (
    FINDINGS,
    Group,
    force_option,
    json_option,
    output_option,
    pass_session,
    time_limit_option,
)
from kbshell.shell.data_options import Callback, data_options, with_all
from kbshell.shell.outputs import FileKind, Output, head_of
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.cases.casebase import CaseBase

MOST_LISTED = 1000


def _opened(context: click.Context, _: click.Parameter, path: str) -> "CaseBase":
    from kbshell.cases.casebase import CaseBase

    return context.with_resource(CaseBase(path))


base_argument = click.argument("base", callback=_opened)
k_option = click.option("-k", "--k", type=click.IntRange(1), metavar="N", help="How many cases have a say.")
where_option = click.option("--where", metavar="PREMISE", help="Only the cases for which this holds.")
origin_option = click.option("--origin", metavar="TEXT", help="Who or what the solution comes from.")
anyway_option = click.option("--force", is_flag=True, help="Keep a case though it breaks a constraint.")
policy_option = click.option(
    "--policy", type=click.Choice(["always", "ib2", "ib3"]), help="Which new cases are worth retaining."
)


def tuning_options(command: Callback) -> Callback:
    rules = click.option("--rules", metavar="FILE", help="Measures, adaptation rules and constraints.")
    learn = click.option("--learn/--no-learn", default=None, help="Learn weights, or leave them equal.")
    model = click.option(
        "--text-model",
        metavar="NAME",
        help="Compare texts by meaning: a model on the Hugging Face hub, a folder, or none.",
    )
    refusals = click.option(
        "--refusals",
        type=click.FloatRange(0, 0.5),
        metavar="SHARE",
        help="The share of usual descriptions that may get `nothing similar`.",
    )
    return with_all([rules, learn, k_option, policy_option, model, refusals], command)


@click.group("cases", cls=Group)
def command() -> None:
    """Solve new cases from past ones, which are kept in one file.

    \b
    Examples:
      kbshell cases import bikes.csv --target price --rules bikes.kb -o bikes.cases
      kbshell cases solve bikes.cases --set kind=road --set year=2021 --revise
    """


@command.command("import")
@click.argument("data")
@click.option("-o", "--output", required=True, metavar="BASE", help="The case base to make, or to add to.")
@click.option("--target", metavar="COLUMN", help="The solution; by default the last column.")
@click.option("--widen", is_flag=True, help="Take in columns that the base lacks, as new attributes.")
@origin_option
@tuning_options
@data_options
@json_option
@pass_session
def import_(
    session: Session, /, data: str, output: str, options: ReadOptions, as_json: bool, **choices: Any
) -> None:
    """Add the rows of a table as cases.

    Example: kbshell cases import bikes.csv --target price -o bikes.cases
    """
    from kbshell.cases.tables import import_cases

    with (
        session.screen.monitor(partial=False) as monitor,
        import_cases(data, output, options=options, monitor=monitor, **choices) as base,
    ):
        size, target = len(base), base.target
    if as_json:
        session.screen.json({"cases": size, "target": target})
    else:
        session.screen.note(f"{output} now holds {counted(size, 'case')}, with `{target}` as the solution.")


@command.command("solve")
@base_argument
@set_option
@answers_option
@k_option
@where_option
@click.option("--no-adapt", is_flag=True, help="Take the cases' solutions as they are.")
@click.option("--revise", is_flag=True, help="Ask whether the proposal is right, and retain the answer.")
@click.option("--confirm", is_flag=True, help="Retain the case with the proposal.")
@click.option("--correct", metavar="VALUE", help="Retain the case with this in place of the proposal.")
@origin_option
@policy_option
@anyway_option
@json_option
@pass_session
def solve(
    session: Session,
    /,
    base: "CaseBase",
    settings: tuple[str, ...],
    answers_file: str | None,
    k: int | None,
    where: str | None,
    no_adapt: bool,
    revise: bool,
    confirm: bool,
    correct: str | None,
    as_json: bool,
    **keeping: Any,
) -> None:
    """Propose a solution from the most similar cases. What is not set is left out of the comparison.

    Example: kbshell cases solve bikes.cases --set kind=road --set year=2021 --where "price < 900"
    """
    from kbshell.shell.case_dialogue import verdict
    from kbshell.shell.proposals import show_proposal, show_retained

    if revise + confirm + (correct is not None) > 1:
        raise click.UsageError("Give one of --revise, --confirm and --correct.")
    screen, retained = session.screen, None
    proposal = base.solve(_given(base, settings, answers_file), k, where, adapt=not no_adapt)
    screen.aside = as_json
    if revise or not as_json:
        show_proposal(screen, base.target, proposal)
    if revise:
        confirm, correct = verdict(session.keyboard, base, proposal, keeping["force"])
    screen.aside = False
    if confirm or correct is not None:
        origin = keeping.pop("origin") or ("confirmed" if confirm else "corrected")
        retained = base.retain(proposal, correct, origin=origin, **keeping)
        show_retained(screen, retained, proposal.notes)
    if as_json:
        screen.json(proposal.to_data() | ({"retained": retained} if retained else {}))


@command.command("consult")
@base_argument
@set_option
@k_option
@where_option
@origin_option
@pass_session
def consult(
    session: Session,
    base: "CaseBase",
    settings: tuple[str, ...],
    k: int | None,
    where: str | None,
    origin: str | None,
) -> None:
    """Describe a problem, answer a few questions, see what past cases propose, and keep the outcome.

    Example: kbshell cases consult tickets.cases
    """
    from kbshell.shell.case_dialogue import interview, verdict
    from kbshell.shell.proposals import show_proposal, show_retained

    if where:
        base.cases(where, last=1)  # a faulty filter is reported before anything is typed
    answers = interview(session.keyboard, base, _given(base, settings))
    proposal = base.solve(answers, k, where)
    session.screen.say()
    show_proposal(session.screen, base.target, proposal, brief=True)
    confirm, correct = verdict(session.keyboard, base, proposal)
    if confirm or correct is not None:
        origin = origin or ("confirmed" if confirm else "corrected")
        show_retained(session.screen, base.retain(proposal, correct, origin=origin), proposal.notes)
    else:
        session.screen.note("Nothing was kept.")


def _given(base: "CaseBase", settings: Sequence[str], answers_file: str | None = None) -> dict[str, Any]:
    from kbshell.consultation.typed import unquoted
    from kbshell.exchange.importing import read_answers

    given = read_answers(answers_file) if answers_file else {}
    for setting in settings:
        # A name and a value may both hold an equals sign.
        whole = (each.name for each in base.file.columns if setting.startswith(f"{each.name}="))
        name = next(whole, setting.partition("=")[0])
        if "=" not in setting:
            raise KbshellError(f"`{setting}` needs a value: write {setting}=VALUE.")
        given[unquoted(name)] = unquoted(setting[len(name) + 1 :])
    return given


@command.command("retain")
@base_argument
@set_option
@answers_option
@origin_option
@policy_option
@anyway_option
@json_option
@pass_session
def retain(
    session: Session,
    /,
    base: "CaseBase",
    settings: tuple[str, ...],
    answers_file: str | None,
    origin: str | None,
    as_json: bool,
    **keeping: Any,
) -> None:
    """Keep one case, whose solution is set like its attributes.

    Example: kbshell cases retain bikes.cases --set kind=road --set year=2021 --set price=750
    """
    from kbshell.shell.proposals import show_retained

    retained = base.retain(_given(base, settings, answers_file), origin=origin or "retained", **keeping)
    session.screen.json(retained) if as_json else show_retained(session.screen, retained)


@command.command("list")
@base_argument
@where_option
@click.option("--last", type=click.IntRange(1), metavar="N", help="Only the latest N.")
@json_option
@pass_session
def list_(session: Session, base: "CaseBase", where: str | None, last: int | None, as_json: bool) -> None:
    """List the cases, with where each came from.

    Example: kbshell cases list bikes.cases --where "kind = road" --last 5
    """
    from kbshell.shell.proposals import show_cases

    cases = base.cases(where, last)
    if as_json:
        session.screen.json({"count": len(cases), "cases": cases})
        return
    if len(cases) > MOST_LISTED and not last:
        session.screen.note(
            f"These are the latest {MOST_LISTED} of {len(cases):,} cases; see --last and `cases export`."
        )
        cases = cases[-MOST_LISTED:]
    show_cases(session.screen, [each.name for each in base.file.columns], cases)


@command.command("edit")
@base_argument
@click.argument("number", metavar="ID", type=int)
@click.option(
    "--set", "settings", multiple=True, required=True, metavar="NAME=VALUE", help="A change; ? makes a gap."
)
@anyway_option
@pass_session
def edit(session: Session, base: "CaseBase", number: int, settings: tuple[str, ...], force: bool) -> None:
    """Change a case.

    Example: kbshell cases edit bikes.cases 7 --set price=430
    """
    base.edit(number, _given(base, settings), force)
    session.screen.note(f"Changed case {number}.")


@command.command("forget")
@base_argument
@click.argument("ids", metavar="ID...", type=int, nargs=-1, required=True)
@pass_session
def forget(session: Session, base: "CaseBase", ids: tuple[int, ...]) -> None:
    """Remove cases for good.

    Example: kbshell cases forget bikes.cases 7 12
    """
    base.forget(*ids)
    session.screen.note(f"Forgot {counted(len(set(ids)), 'case')}.")


@command.command("export")
@base_argument
@output_option
@click.option("--history", is_flag=True, help="Add each case's id, time, origin and revision.")
@force_option
@pass_session
def export(session: Session, base: "CaseBase", output: str | None, history: bool, force: bool) -> None:
    """Write the cases as CSV.

    Example: kbshell cases export bikes.cases -o all-bikes.csv
    """
    from kbshell.data.writing import as_csv

    full, plain = base.frame(history=True), base.frame()
    headers = tuple(as_csv(frame.clear()).decode() for frame in (full, plain))

    def is_export(path: Path) -> bool:
        """A table that the cases were imported from has the same header, but is no export."""
        return head_of(path).startswith(headers) and path.name not in full["case.origin"]

    target = Output(output, FileKind("is not an export of these cases", is_export), force)
    session.write(as_csv(full if history else plain).decode(), target)


@command.command("show")
@base_argument
@json_option
@pass_session
def show(session: Session, base: "CaseBase", as_json: bool) -> None:
    """Print the settings, the measures and weights in use, and the rules.

    Example: kbshell cases show bikes.cases
    """
    settings = {"cases": len(base), "target": base.target} | base.file.settings
    if as_json:
        session.screen.json(settings | {"weights": base.reasoner.weights})
        return
    heading = (
        f"# {counted(len(base), 'case')} for {base.target}; k {settings['k']}, policy {settings['policy']}."
    )
    rules = f"\n# The rules as they were given:\n{settings['rules']}" * bool(settings["rules"])
    session.screen.document(f"{heading}\n{settings['measures']}{rules}")


@command.command("tune")
@base_argument
@tuning_options
@pass_session
def tune(session: Session, /, base: "CaseBase", **settings: Any) -> None:
    """Change the rules or settings, and learn the weights afresh.

    Example: kbshell cases tune bikes.cases --rules bikes.kb -k 5
    """
    with session.screen.monitor(partial=False) as monitor:
        base.tune(monitor=monitor, **settings)
    session.screen.note("Tuned. `cases show` prints the weights, and `cases audit` the score.")


@command.command("audit")
@base_argument
@k_option
@time_limit_option
@json_option
@pass_session
def audit(session: Session, base: "CaseBase", k: int | None, time_limit: float | None, as_json: bool) -> None:
    """Find duplicate, conflicting and noisy cases, and score the base by leaving each case out.

    Example: kbshell cases audit bikes.cases
    """
    from kbshell.shell.proposals import show_audit

    with session.screen.monitor(time_limit) as monitor:
        found = base.audit(k, monitor)
    session.screen.json(found) if as_json else show_audit(session.screen, base.target, found)
    if found.duplicates or found.conflicts or found.noisy:
        raise click.exceptions.Exit(FINDINGS)
