"""`translate`, and consulting in a second language."""

from pathlib import Path

import pytest
from babel.messages.extract import extract_from_dir

import kbshell
from kbshell.consultation.catalogues import OWN_WORDS, read_catalogue, voice_for
from kbshell.model import placeholders

BASE = """title "Help with rent".
currency EUR.
ask rent: money "Your rent?" [help "100% of it."].
ask job: one of none, employed "Your work?".
label job = none "Out of work".
goal grant: money "Monthly help".
if job = none then grant += rent / 2.
if grant > 0 then say "You get {grant}.".
"""
SPANISH = {
    "Your rent?": "¿Su alquiler?",
    "Your work?": "¿Su trabajo?",
    "Out of work": "Sin trabajo",
    "Monthly help": "Ayuda mensual",
    "You get {grant}.": "Recibe {grant}.",
}


def fill(path, translations):
    text = Path(path).read_text()
    for original, translation in translations.items():
        entry = f'msgid "{original}"\nmsgstr "'
        assert entry + '"' in text
        text = text.replace(entry, entry + translation)
    Path(path).write_text(text)


@pytest.fixture
def translated(cli):
    Path("rent.kb").write_text(BASE)
    assert cli("translate", "rent.kb", "--lang", "es", "-o", "spanish.po").status == 0
    fill("spanish.po", SPANISH)


def test_a_consultation_is_held_in_the_language(cli, translated):
    said = cli("consult", "rent.kb", "--lang", "es", "--set", "job=Sin trabajo", stdin="25.000,50\n").out
    assert all(words in said for words in ("¿Su alquiler?", "Ayuda mensual", "Recibe 12.500,25\xa0€."))
    assert "Conclusiones" in said


def test_translations_outlive_edits_of_the_base(cli, translated):
    before = Path("spanish.po").read_text()
    edited = BASE.replace("Your rent?", "Your rents?").replace('label job = none "Out of work".', "")
    Path("rent.kb").write_text(edited)
    assert cli("translate", "rent.kb", "--lang", "es", "--json").json["fuzzy"] == 1
    voice = voice_for(kbshell.load("rent.kb"), "es")
    assert [voice.text("Your rents?"), voice.text("Your work?")] == ["Your rents?", "¿Su trabajo?"]
    Path("rent.kb").write_text(BASE)
    cli("translate", "rent.kb", "--lang", "es")
    voice = voice_for(kbshell.load("rent.kb"), "es_MX")
    assert {text: voice.text(text) for text in SPANISH} == SPANISH
    assert "python-format" not in before and [path.name for path in Path().glob("*.po")] == ["spanish.po"]


def test_mistakes_are_named_and_nothing_is_overwritten(cli, translated):
    before = Path("spanish.po").read_text()
    assert "is for `es`" in cli("translate", "rent.kb", "--lang", "de", "-o", "spanish.po").err
    assert cli("translate", "rent.kb", "--lang", "es", "-o", "rent.kb").status == 2
    assert "no language `spanish`" in cli("translate", "rent.kb", "--lang", "spanish").err
    assert (Path("spanish.po").read_text(), Path("rent.kb").read_text()) == (before, BASE)
    for damage, cause in (
        ("Recibe {ayuda}.", "`{ayuda}`, which its original lacks"),
        ('"\nRecibe', "not a line"),
    ):
        Path("spanish.po").write_text(before.replace("Recibe {grant}.", damage))
        with pytest.raises(kbshell.KbshellError, match=rf"spanish.po:\d+: .*{cause}"):
            voice_for(kbshell.load("rent.kb"), "es")


def test_a_language_that_is_not_shipped_gets_the_own_words_too(cli):
    Path("rent.kb").write_text(BASE)
    cli("translate", "rent.kb", "--lang", "fr")
    fill("rent.fr.po", {"yes": "oui"})
    assert voice_for(kbshell.load("rent.kb"), "fr").gettext("yes") == "oui"


def test_every_shipped_language_has_all_the_own_words():
    source, keywords = Path(kbshell.__file__).parent, {"gettext": None, "ngettext": (1, 2), "N_": None}
    folders = (source / name for name in ("consultation", "scoring", "shell", "pages", "exchange/reports"))
    words = {found[2] for folder in folders for found in extract_from_dir(folder, keywords=keywords)}
    for language in ("cs", "de", "es", "pl"):
        catalogue = read_catalogue(OWN_WORDS / f"{language}.po")
        assert "Model-translated" in catalogue.header_comment
        assert [each for each in words if each not in catalogue] == []
        for message in (each for each in catalogue if each.id and not each.pluralizable):
            assert {*placeholders(message.id)} == {*placeholders(message.string)}
