"""`kbshell translate`: write a gettext catalogue of a base's texts."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kbshell.errors import KbshellError, counted
from kbshell.files import read_text, update_text
from kbshell.shell.command import Command, extra_output_option, json_option, kb_argument, pass_session
from kbshell.shell.outputs import Output, beginning_with
from kbshell.shell.session import Session

if TYPE_CHECKING:
    from kbshell.consultation.source import Base

CATALOGUE = beginning_with(r'(\s*#.*\n)*\s*msgid "', "a gettext catalogue")


@click.command("translate", cls=Command)
@kb_argument
@click.option("--lang", required=True, metavar="CODE", help="The language, such as es or de_CH.")
@extra_output_option
@json_option
@pass_session
def command(session: Session, kb: str, lang: str, output: str | None, as_json: bool) -> None:
    """Write the texts of KB to a gettext catalogue, keeping the translations that it already has.

    With no -o it is NAME.CODE.po beside the base, where --lang finds it. KB may be a case base, for `serve`.

    \b
    Examples:
      kbshell translate benefit.kb --lang es
      kbshell consult benefit.kb --lang es
    """
    from kbshell.consultation.catalogues import catalogue_path, locale_named, progress_of, translate

    base, locale = _base(session, kb), locale_named(lang)
    found = catalogue_path(base, locale)
    if output is None and base.path:
        is_own = found and (not locale.territory or str(locale) in found.name)
        output = str(found if is_own else base.path.with_suffix(f".{locale}.po"))
    target = Output(output, CATALOGUE, updating=True)
    path = Path(target.name)
    earlier = read_text(path) if target and path.is_file() else ""
    try:
        text = translate(base, lang, earlier or (read_text(found) if found else ""))
    except KbshellError as error:
        raise KbshellError(str(error).replace("The catalogue", str(path if earlier else found))) from None
    counts = progress_of(text)
    if target:
        update_text(path, text, expected=earlier)
    if as_json:
        session.screen.json(counts | ({"output": target.name} if target else {"catalogue": text}))
    elif not target:
        session.screen.document(text)
    else:
        work = f"{counts['untranslated']:,} to translate and {counts['fuzzy']:,} to check"
        session.screen.note(f"Wrote {path}: {counted(counts['texts'], 'text')}, {work}.")
        if catalogue_path(base, locale) is None:
            session.screen.note(f"It is not beside the base, so use it with --lang {path}.")


def _base(session: Session, kb: str) -> "Base":
    from kbshell.data.casefile import is_case_file

    if not is_case_file(kb):
        return session.open(kb)
    from kbshell.cases.casebase import CaseBase
    from kbshell.cases.declarations import declarations_of

    with CaseBase(kb) as cases:
        return declarations_of(cases)
