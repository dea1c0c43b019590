"""`kbshell report`: write a page about a base."""

import click

from kbshell.data.options import ReadOptions
from kbshell.shell.answering import answers_option, give_answers, lang_option, set_option
from kbshell.shell.command import Command, force_option, kb_argument, output_option, pass_session
from kbshell.shell.data_options import data_options, mapping_options, weights_option
from kbshell.shell.outputs import PAGE, PLAIN_LETTER, Output
from kbshell.shell.session import Session

cases_option = click.option(
    "--cases",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Show the N worst-judged rows, with their answers. By default the page holds no row's answers.",
)


@click.command("report", cls=Command)
@kb_argument
@click.argument("data", required=False)
@click.option("--goal", metavar="NAME", help="The goal to score and draw, where there are several.")
@click.option("--by", metavar="COLUMN", help="Compare the groups of a column.")
@weights_option
@cases_option
@click.option("--tables", is_flag=True, help="List the rows of every relation, not only of look-up tables.")
@click.option("--title", metavar="TEXT", help="The heading of the page.")
@set_option
@answers_option
@click.option("--template", metavar="FILE", help="The letter's template, in place of kbshell's own.")
@lang_option
@output_option
@force_option
@mapping_options
@data_options
@pass_session
def command(
    session: Session,
    kb: str,
    data: str | None,
    goal: str | None,
    by: str | None,
    weights: str | None,
    cases: int,
    tables: bool,
    title: str | None,
    settings: tuple[str, ...],
    answers_file: str | None,
    template: str | None,
    lang: str | None,
    output: str | None,
    force: bool,
    options: ReadOptions,
) -> None:
    """Write one self-contained HTML page: the rules in words, their network, and how they do on DATA.

    Given answers, it writes a letter for that one case instead, as plain text if the output ends in .txt.

    \b
    Examples:
      kbshell report loan -o loan.html
      kbshell report credit.kb last-quarter.csv -o credit.html
      kbshell report loan --answers client.json -o letter.html
    """
    base = session.open(kb)
    if settings or answers_file:
        from kbshell.exchange.reports.letters import PLAIN_SUFFIXES, letter

        if data or goal or by or weights or cases or tables:
            raise click.UsageError(
                "A letter is for one case, so it takes no DATA, --goal, --by, --weights, --cases or --tables."
            )
        case = session.speaking(base.run(), lang)
        give_answers(session.screen, case, settings, answers_file)
        plain = (template or output or "").lower().endswith(PLAIN_SUFFIXES)
        text = letter(case, template=template, plain=plain, title=title)
        session.write(text, Output(output, PLAIN_LETTER if plain else PAGE, force))
        return
    if template or lang:
        raise click.UsageError(
            f"--{'template' if template else 'lang'} is for a letter. Give --answers or --set."
        )
    from kbshell.exchange.reports.reports import report

    target = Output(output, PAGE, force)
    with session.screen.monitor(partial=False) as monitor:
        page = report(
            base,
            data,
            goal=goal,
            by=by,
            weights=weights,
            cases=cases,
            tables=tables,
            title=title,
            options=options,
            monitor=monitor,
        )
    session.write(page, target)
