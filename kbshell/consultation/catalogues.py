"""A second language: gettext catalogues of a base's texts, and the voice that speaks from them."""

import io
import re
from collections.abc import Iterator
from functools import cache
from gettext import GNUTranslations, NullTranslations
from pathlib import Path
from typing import Any

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog, Message
from babel.messages.mofile import write_mo
from babel.messages.pofile import PoFileError, read_po, write_po

from kbshell.consultation.source import Base
from kbshell.consultation.voice import Voice, is_free_text
from kbshell.errors import KbshellError, named
from kbshell.files import read_text
from kbshell.model import Ask, Constraint, Rule, Section, Statement, Theory, Title, placeholders
from kbshell.progress import Monitor

OWN_WORDS = Path(__file__).with_name("locale")


def voice_for(base: Base, lang: str | None, monitor: Monitor | None = None) -> Voice:
    """The voice for a language such as `es` or `de_CH`, or for the catalogue that a `.po` file holds."""
    if lang is None:
        return Voice(base)
    is_file = lang.lower().endswith(".po")
    path = Path(lang) if is_file else catalogue_path(base, locale_named(lang))
    catalogue = read_catalogue(path) if path else None
    if is_file and not (catalogue and catalogue.locale):
        raise KbshellError(f"{lang} names no language. Its header needs a line such as `Language: es`.")
    locale = catalogue.locale if catalogue and is_file else locale_named(lang)
    assert locale is not None
    if catalogue is None and locale.language != "en":
        (monitor or Monitor()).note(
            f"The base has no catalogue for `{lang}`, so its texts stay as they are written."
        )
    texts, words = _compiled(catalogue), _compiled(catalogue)
    words.add_fallback(_own_words(locale.language))
    return Voice(base, str(locale), words, texts)


def locale_named(lang: str) -> Locale:
    try:
        return Locale.parse(lang.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise KbshellError(f"There is no language `{lang}`. Give a code such as es, cs or en_GB.") from None


def catalogue_path(base: Base, locale: Locale) -> Path | None:
    """The base's catalogue among the files beside it: `NAME.es.po`, or any that was made from it."""
    home = _home(base)
    if home is None:
        return None
    for code in dict.fromkeys((str(locale), locale.language)):
        if (usual := home.with_suffix(f".{code}.po")).is_file():
            return usual
        header = rf'(?ms)^"Project-Id-Version: {re.escape(home.stem)} .*^"Language: {code}\\n"'
        for path in sorted((*home.parent.glob("*.po"), *home.parent.glob("*/*.po"))):
            if re.search(header.encode(), path.read_bytes()):
                return path
    return None


def _home(base: Base) -> Path | None:
    """The base's main file, even if it is a bundled one."""
    first = next((each.source.file.path for each in base.theory.statements if each.source), None)
    return base.path or (Path(first) if first else None)


def read_catalogue(path: Path) -> Catalog:
    catalogue = _parsed(read_text(path), str(path))
    for message in catalogue:
        if message.id and not message.fuzzy and (strangers := _places(message.string) - _places(message.id)):
            problem = f"the translation has {named(sorted(strangers))}, which its original lacks."
            raise KbshellError(f"{path}:{message.lineno}: {problem}")
    try:
        translations = _compiled(catalogue)
        for count in range(200):
            translations.ngettext("", "", count)
    except (ValueError, IndexError, ZeroDivisionError):
        raise KbshellError(f"{path}: its `Plural-Forms` header is broken.") from None
    return catalogue


def _parsed(text: str, name: str) -> Catalog:
    if "\0" in text:  # gettext parts the plural forms with it
        line = text.count("\n", 0, text.index("\0")) + 1
        raise KbshellError(f"{name}:{line}: a catalogue cannot hold the character NUL.")
    try:
        return read_po(io.StringIO(text.removeprefix("\ufeff"), newline=None), abort_invalid=True)
    except (PoFileError, ValueError, IndexError) as error:
        place = f"{name}:{error.lineno + 1}" if isinstance(error, PoFileError) else name
        raise KbshellError(f"{place}: this is not a line of a gettext catalogue.") from None


def _places(texts: str | tuple[str, ...] | list[str] | None) -> set[str]:
    forms = [texts] if isinstance(texts, str) else texts or ()
    return {each.written for form in forms for each in placeholders(form)}


def _compiled(catalogue: Catalog | None) -> NullTranslations:
    """Translations that are empty or marked fuzzy are left out."""
    if catalogue is None:
        return NullTranslations()
    catalogue.charset = "utf-8"
    write_mo(file := io.BytesIO(), catalogue)
    file.seek(0)
    return GNUTranslations(file)


@cache
def _own_words(language: str) -> NullTranslations:
    path = OWN_WORDS / f"{language}.po"
    return _compiled(read_catalogue(path) if path.exists() else None)


def translate(base: Base, lang: str, earlier: str = "") -> str:
    """The text of a gettext catalogue for a base, with the translations of an `earlier` one kept.

    A text that has changed a little keeps its translation, marked fuzzy and unused until someone checks it.

    >>> 'msgid "Is it raining?"' in kbshell.translate(kbshell.parse('ask rain "Is it raining?".'), "es")
    True
    """
    locale, home, template = locale_named(lang), _home(base), Catalog()
    for text, remark, statement in _texts(base.theory):
        place = statement and statement.locate()
        template.add(
            text, locations=[(Path(place.file).name, place.line)] if place else [], auto_comments=[remark]
        )
    if locale.language != "en" and not (OWN_WORDS / f"{locale.language}.po").exists():
        for message in filter(lambda message: message.id, read_catalogue(OWN_WORDS / "es.po")):
            template.add(message.id, auto_comments=["the consultation's own words"])
    catalogue = _parsed(earlier, "The catalogue") if earlier.strip() else _empty(locale)
    if catalogue.locale and catalogue.locale.language != locale.language:
        raise KbshellError(f"The catalogue is for `{catalogue.locale}`, not `{lang}`. Choose another file.")
    for key in [key for key in catalogue.obsolete if key in template and key not in catalogue]:
        catalogue[key] = catalogue.obsolete.pop(key)  # a text that has come back
    retired: dict[Any, Message] = {
        message.id: message.clone() for message in catalogue if message.id and message.id not in template
    }
    catalogue.update(template, update_creation_date=False)
    obsolete = catalogue.obsolete | retired
    catalogue.obsolete = {key: message for key, message in obsolete.items() if _is_translated(message)}
    catalogue.locale, catalogue.charset = locale, "utf-8"
    catalogue.project, catalogue.version = home.stem if home else "base", base.version
    for message in catalogue:
        message.flags.discard("python-format")  # a percent sign is no placeholder here
    write_po(file := io.BytesIO(), catalogue, width=0)
    return re.sub(r'(?m)^"(POT-Creation-Date|Generated-By):.*\n', "", file.getvalue().decode())


def progress_of(text: str) -> dict[str, int]:
    """How many texts a catalogue has, and how many of them still need work."""
    messages = [message for message in _parsed(text, "The catalogue") if message.id]
    untranslated = sum(not _is_translated(message) for message in messages)
    return {
        "texts": len(messages),
        "untranslated": untranslated,
        "fuzzy": sum(each.fuzzy for each in messages),
    }


def _is_translated(message: Message) -> bool:
    return any(message.string or ())


def _empty(locale: Locale) -> Catalog:
    advice = "# Write each translation after msgstr, and keep what stands in braces as it is."
    return Catalog(locale, header_comment=advice, fuzzy=False, msgid_bugs_address=" ")


def _texts(theory: Theory) -> Iterator[tuple[str, str, Statement | None]]:
    """Each text that people read, with a remark for its translator and the statement that holds it."""
    for statement in theory.without_facts:
        yield from ((text, remark, statement) for text, remark in _written(statement) if text)
    for symbol in theory.vocabulary.symbols:
        declaration = symbol.ask or symbol.goal
        yield symbol.label(), f"the name {symbol.name}", declaration
        if symbol.is_input and not symbol.is_today and not (symbol.ask and symbol.ask.question):
            yield symbol.question, f"the question about {symbol.name}", declaration
        words = () if is_free_text(symbol) else (each for each in symbol.values if isinstance(each, str))
        for value in dict.fromkeys((*words, *symbol.labels)):
            if value is not None and value != "":
                yield symbol.label(value), f"a value of {symbol.name}", declaration


def _written(statement: Statement) -> list[tuple[str | None, str]]:
    match statement:
        case Title(title):
            return [(title, "the title")]
        case Section(name, title):
            return [(title or name, "a section")]
        case Ask(name):
            texts = {
                "the question about": statement.question,
                "help for": statement.help,
                "a reason for": statement.reason,
            }
            return [(text, f"{role} {name}") for role, text in texts.items()]
        case Rule():
            return [(text, "advice") for text in statement.advice]
        case Constraint(_, message):
            return [(message, "a message about answers that cannot all be true")]
    return []
