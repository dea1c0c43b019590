"""`kbshell learn`: induce a model from a table."""

from itertools import takewhile
from typing import TYPE_CHECKING, Any

import click

from kbshell.errors import counted
from kbshell.shell.command import (
    Command,
    force_option,
    json_option,
    output_option,
    pass_session,
    seed_option,
    time_limit_option,
    trace_option,
)
from kbshell.shell.data_options import data_options
from kbshell.shell.learning_options import class_weights_in, row_options
from kbshell.shell.outputs import MODEL, Output
from kbshell.shell.screen import Styled, first_lines
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.learning.fitting import Learned
    from kbshell.model import Theory

SHOWN = 10  # rules, where the whole base goes elsewhere
SETTINGS = ("max_rules", "max_conditions", "increasing", "decreasing", "toward")  # those with an option


@click.command("learn", cls=Command)
@click.argument("data")
@click.option("--target", metavar="COLUMN", help="What to predict; by default the last column.")
@output_option
@click.option("--method", default="kex+", metavar="NAME", help="The learner; see `kbshell methods`.")
@click.option("--max-rules", type=click.IntRange(0), metavar="N", help="At most so many rules.")
@click.option("--max-conditions", type=click.IntRange(1), metavar="N", help="At most so many in a rule.")
@click.option("--increasing", multiple=True, metavar="COLUMN", help="More of it never lowers the result.")
@click.option("--decreasing", multiple=True, metavar="COLUMN", help="More of it never raises the result.")
@click.option("--toward", metavar="CLASS", help="The class whose belief those two options speak of.")
@click.option("--option", "pairs", multiple=True, metavar="KEY=VALUE", help="Any setting of the method.")
@click.option(
    "--class-weight",
    "class_weights",
    multiple=True,
    metavar="CLASS=W",
    help="Count each row of a class W times; or `balanced`.",
)
@click.option("--cut", "cuts", multiple=True, type=float, metavar="X", help="Bin a numeric target there.")
@click.option("--keep", multiple=True, metavar="COLUMN", help="Use an identifier or a date as it is.")
@row_options
@click.option("--validate", metavar="FILE", help="Score on this table, such as a later period.")
@click.option(
    "--folds", type=click.IntRange(0), metavar="N", help="Cross-validate in N folds; 0 for no score."
)
@time_limit_option
@trace_option
@seed_option
@data_options
@force_option
@json_option
@pass_session
def command(
    session: Session,
    /,
    output: str | None,
    pairs: tuple[str, ...],
    class_weights: tuple[str, ...],
    time_limit: float | None,
    trace: bool,
    force: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Learn rules from past cases, and score them on rows that they were not learned from.

    DATA is a CSV, TSV, xlsx or Parquet file, or - for standard input. Ctrl-C keeps the best rules so far.

    \b
    Examples:
      kbshell learn clients.csv -o credit.kb
      kbshell learn clients.csv --target loan --max-rules 10 --ignore sex -o credit.kb
      kbshell learn houses.csv --target price --group street -o price.kb
      kbshell learn 2023.csv --validate 2024.csv --increasing income --toward grant -o credit.kb
    """
    from kbshell.base import KnowledgeBase
    from kbshell.learning import settings
    from kbshell.learning.fitting import learn_and_score
    from kbshell.learning.saving import model_text

    destination = Output(output, MODEL, force)
    given = {key: value for key in SETTINGS if (value := choices.pop(key)) not in (None, ())}
    given |= settings.pairs(pairs)
    screen = session.screen
    with screen.monitor(time_limit, trace) as monitor:
        learned = learn_and_score(
            **choices, class_weights=class_weights_in(class_weights), monitor=monitor, settings=given
        )
    model = learned.model
    if isinstance(model, KnowledgeBase):
        session.deliver(model, destination, show=not as_json)
    elif destination:
        destination.write(model_text(model))
    elif session.in_shell:
        screen.warn("This model is not rules, so the shell cannot hold it. Give -o FILE to keep it.")
    elif not as_json:
        screen.document(model_text(model))
    theory = model.theory if isinstance(model, KnowledgeBase) else None
    if as_json:
        screen.json(_figures(learned, theory) | {"method": choices["method"], "output": output})
    else:
        _report(session, learned, theory, output, is_named=choices["target"] is not None)


def _figures(learned: "Learned", theory: "Theory | None") -> dict[str, Any]:
    rules, conditions = theory.size if theory else (None, None)
    return {"rules": rules, "conditions": conditions, "rows": learned.rows, "score": learned.score}


def _report(
    session: Session, learned: "Learned", theory: "Theory | None", output: str | None, is_named: bool
) -> None:
    """Where the model itself is the output, this goes to standard error. `is_named` is said of the target."""
    from kbshell.base import KnowledgeBase

    screen, elsewhere = session.screen, output is not None or session.in_shell
    say = screen.say if elsewhere else screen.note
    if theory and elsewhere:
        for line in _preview(theory, learned):
            say(line)
        say()
    if theory is None:
        from kbshell.learning.streams.outlines import drawing_of

        if drawing := drawing_of(learned.model):
            say(drawing)
    what = "a model"
    if theory:
        what = f"{counted(theory.size.rules, 'rule')} with {counted(theory.size.conditions, 'condition')}"
    say(Styled(f"Learned {what}", "heading"), f" and wrote {output}." if output else ".")
    if not is_named:
        model = learned.model
        target = model.goals[0] if isinstance(model, KnowledgeBase) else model.target
        say(f"The target is `{target}`, the last column. Give --target for another.")
    if learned.score:
        say(learned.score)


def _preview(theory: "Theory", learned: "Learned") -> list[Styled]:
    """The heading, which may draw a tree, and the first rules."""
    from kbshell.language.printer import format_statement
    from kbshell.model import Comment
    from kbshell.model.heading import without_score

    opening = takewhile(lambda each: isinstance(each, Comment), without_score(theory).statements)
    heading = [each.text for each in opening]  # type: ignore[attr-defined]
    lines = [Styled(line, "dim") for line in heading[: 5 * SHOWN]]
    rules = [rule for rule in theory.rules if rule.conditional] or theory.rules
    return lines + first_lines([*map(format_statement, rules)], SHOWN)
