"""A letter for one case: the outcome, the advice, the reasons and the answers."""

from datetime import date
from itertools import groupby
from pathlib import Path
from typing import Any

from kbshell import pages
from kbshell.consultation.consultation import Consultation
from kbshell.files import PathLike, read_text
from kbshell.model import TODAY
from kbshell.pages.authored import render_authored
from kbshell.pages.overview import title_of
from kbshell.scoring.reasons import reason_lists

MOST_REASONS = 20
PLAIN_SUFFIXES = (".txt", ".md")


def letter(
    case: Consultation, *, template: PathLike | None = None, plain: bool = False, title: str | None = None
) -> str:
    """A letter in the case's language, as one page of HTML or, if `plain`, as text.

    The template is the one given, or else `NAME.letter.html` beside the base's file, or else kbshell's own.
    Values are escaped unless the template's name ends in `.txt` or `.md`.

    >>> import kbshell
    >>> case = kbshell.parse('goal wet "Wet roads". if rain then wet.').run({"rain": True})
    >>> "Wet roads: yes" in letter(case, plain=True)
    True
    """
    path = Path(template) if template else _template_for(case, ".txt" if plain else ".html")
    is_html = path.suffix.lower() not in PLAIN_SUFFIXES
    return render_authored(read_text(path).removeprefix("\ufeff"), str(path), _contents(case, title), is_html)


def _template_for(case: Consultation, suffix: str) -> Path:
    """One for the case's language, such as `NAME.letter.es.html`, comes before the base's usual one."""
    home, locale = case.base.path, case.voice.locale or "en"
    endings = (f".{locale}", f".{locale.partition('_')[0]}", "")
    own = (home.with_suffix(f".letter{ending}{suffix}") for ending in endings if home)
    return next(
        (path for path in own if path.is_file()),
        Path(pages.__file__).with_name("templates") / f"letter{suffix}",
    )


def _contents(case: Consultation, title: str | None) -> dict[str, Any]:
    """All that a template can show: texts, and lists and mappings of them."""
    voice, theory, summary = case.voice, case.base.theory, case.summary(MOST_REASONS)
    replies = [*{each.name: each for each in (*case.review(), *summary.assumed)}.values()]
    symbols = {each.name: each for each in theory.vocabulary.values()}
    day = case.value(symbols[TODAY]) if TODAY in symbols else None
    values = {name: voice.result(symbol, case.value(symbol)) for name, symbol in symbols.items()}
    lists = reason_lists(case, summary.reasons)
    return {
        "title": title or voice.text(title_of(theory, case.base.path).removesuffix(".kb")),
        "lang": (voice.locale or "en").replace("_", "-"),
        "date": voice.date(day if isinstance(day, date) else date.today()),
        "version": case.base.version,
        "outcomes": [
            {"name": each.name, "label": each.label, "text": each.text} for each in summary.outcomes
        ],
        "advice": summary.advice,
        "needed": [question.text for question in summary.needed],
        "reasons": lists.reasons,
        "counted": list(lists.counted),
        "sections": [
            {"title": section, "answers": [{"question": each.question, "text": each.text} for each in own]}
            for section, own in groupby(
                (each for each in replies if each.name != TODAY), lambda each: each.section
            )
        ],
        "value": values
        | {each.name: each.text for each in replies}
        | {each.name: each.text for each in summary.outcomes},
        "words": {
            "outcomes": voice.gettext("Conclusions"),
            "nothing": voice.gettext("Nothing applies."),
            "advice": voice.gettext("Advice"),
            "needed": voice.gettext("Still needed"),
            "reasons": lists.heading,
            "counted": lists.counted_heading,
            "answers": voice.gettext("Your answers"),
            "version": voice.gettext("Version of the rules"),
        },
    }
