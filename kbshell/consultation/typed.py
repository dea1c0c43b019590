"""Answers as people type them: `high`, `yes 0.8`, `income = 80000, not unemployed`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

from kbshell.consultation.memory import WorkingMemory
from kbshell.consultation.voice import Voice, is_free_text
from kbshell.consultation.wording import answer_text
from kbshell.data.literals import read_date, read_number
from kbshell.data.units import check_unit
from kbshell.engine.answers import interpret
from kbshell.errors import KbshellError
from kbshell.model import TODAY, Kind, Subtype, Symbol

UNKNOWN = ("unknown", "?", "null")

_SEPARATOR = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\((?:[^()]|\([^()]*\))*\)|(?P<outside>,|\sand\s)""")
_ENTITY = re.compile(r"""\s*(?:and\s+)?("[^"]*"|'[^']*'(?!\w)|(?:(?!\sand\s)[^,;])+)""")
_DEGREE = re.compile(r"(?P<answer>.*?)\s*(?:\(|(?<!\S))(?P<degree>[0-9]*\.?[0-9]+)\s*(?P<percent>%?)\)?")


def read_answer(case: WorkingMemory, symbol: Symbol, text: str) -> Any:
    """What a typed answer means, in the consultation's locale. A value wins over any other reading."""
    voice, bare = case.voice, unquoted(text)
    choices = _choices(voice, symbol)
    if (word := bare.casefold()) in choices:
        return bare if is_value(symbol, bare) else choices[word]
    if is_free_text(symbol) and bare != text.strip():  # quotes keep a word from having any other meaning
        return _entities(text) if symbol.kind is Kind.LIST else bare
    if word in (*UNKNOWN, voice.gettext("unknown").casefold()):
        return None
    if symbol.kind in (Kind.ANY_OF, Kind.LIST) and word in _words_for_none(voice):
        return []
    if is_free_text(symbol):
        return _entities(text) if symbol.kind is Kind.LIST else bare
    if symbol.kind.numeric:
        return _date(case, symbol, bare) if symbol.kind is Kind.DATE else _number(voice, symbol, bare)
    if symbol.kind is Kind.YES_NO:
        answer, degree = _with_degree(bare)
        truth = choices.get(answer.casefold(), answer or True)
        return answer if degree is None else degree if interpret(symbol, truth) else 1 - degree
    return _values(symbol, bare, choices)


def _words_for_none(voice: Voice) -> set[str]:
    return {"none", "no", voice.gettext("none").casefold(), voice.gettext("no").casefold()}


def _choices(voice: Voice, symbol: Symbol) -> dict[str, Any]:
    """The answers that can be picked, by their labels and by their own spellings, in lower case."""
    values: list[Any] = [True, False] if symbol.kind is Kind.YES_NO else symbol.values
    words: dict[str, Any] = (
        {voice.gettext("yes"): True, voice.gettext("no"): False} if symbol.kind is Kind.YES_NO else {}
    )
    words |= {voice.answer(symbol, value): value for value in values}
    words |= {str(value): value for value in symbol.values}
    return {word.casefold(): value for word, value in words.items()}


def _values(symbol: Symbol, text: str, choices: dict[str, Any]) -> Any:
    """Values of an attribute, each perhaps with a degree of belief."""
    typed = [
        (unquoted(part), None) if unquoted(part).casefold() in choices else _with_degree(part)
        for part in text.split(",")
    ]
    parts = [
        (word if is_value(symbol, word) else choices.get(word.casefold(), word), degree)
        for word, degree in typed
    ]
    if all(degree is None or answer == "" for answer, degree in parts):
        return [answer for answer, _ in parts] if len(parts) > 1 and symbol.kind is Kind.ANY_OF else text
    others = dict.fromkeys(symbol.values, 0.0) if symbol.kind is Kind.ANY_OF else {}
    return others | {answer: 1.0 if degree is None else degree for answer, degree in parts}


def _entities(text: str) -> list[str]:
    return [unquoted(part) for part in _ENTITY.findall(text) if part.strip()]


def _date(case: WorkingMemory, symbol: Symbol, text: str) -> Any:
    if text.casefold() in (TODAY, case.voice.gettext("today").casefold()):
        return (symbol.name != TODAY and case.answers.get(TODAY)) or date.today()
    with _about(symbol):
        return read_date(text, case.voice.locale)


def _number(voice: Voice, symbol: Symbol, text: str) -> float:
    with _about(symbol):
        amount = read_number(text, voice.locale)
        check_unit(text, amount, symbol, voice.base.theory.currency, voice.locale)
    return amount.number


@contextmanager
def _about(symbol: Symbol) -> Iterator[None]:
    """Names the input in a complaint about its answer."""
    try:
        yield
    except KbshellError as error:
        wanted = {None: f"a {symbol.kind.value}", Subtype.INTEGER: "a whole number"}.get(
            symbol.subtype, "an amount"
        )
        raise KbshellError(f"`{symbol.name}` takes {wanted}. {error}") from None


def echo(case: WorkingMemory, symbol: Symbol, text: str) -> str:
    """How a typed number, date or list was understood, unless it could be read in no other way."""
    answer = case.answers.get(symbol.name)
    if symbol.kind is Kind.LIST and isinstance(answer, list) and answer:
        names = "; ".join(map(str, answer))
        return case.voice.ngettext(
            "{count} name: {names}", "{count} names: {names}", len(answer), names=names
        )
    if not symbol.kind.numeric or answer is None or (text == answer_text(answer) and not symbol.subtype):
        return ""
    understood = case.voice.answer(symbol, answer)
    return "" if understood == text and text.isdigit() else understood


def is_choice(voice: Voice, symbol: Symbol, text: str) -> bool:
    return text.casefold() in _choices(voice, symbol)


def is_value(symbol: Symbol, text: str) -> bool:
    return any(str(value).casefold() == text.casefold() for value in symbol.values)


def unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _with_degree(text: str) -> tuple[str, float | None]:
    match = _DEGREE.fullmatch(text.strip())
    degree = float(match["degree"]) / (100 if match["percent"] else 1) if match else 2
    return (unquoted(match["answer"]), degree) if match and degree <= 1 else (unquoted(text), None)


def read_setting(case: WorkingMemory, setting: str) -> tuple[str, Any]:
    """`NAME=VALUE`, or for a yes/no name `NAME` or `not NAME`."""
    vocabulary = case.base.theory.vocabulary
    splits = [
        (unquoted(setting[: sign.start()]), setting[sign.end() :]) for sign in re.finditer("=", setting)
    ]
    if splits:  # a name and a value may both hold an equals sign
        name, text = next((split for split in splits if split[0] in vocabulary), splits[0])
        return name, read_answer(case, case.symbol(name), text)
    name = unquoted(setting)
    denied = name not in vocabulary and name.startswith("not ")
    symbol = case.symbol(unquoted(name[4:]) if denied else name)
    if symbol.outcomes != [None]:
        raise KbshellError(f"`{symbol.name}` needs a value: write {symbol.name}=VALUE.")
    return symbol.name, not denied


def read_settings(case: WorkingMemory, text: str) -> dict[str, Any]:
    """Several settings, as in `income = 30,000, assets = house, car and not unemployed`."""
    separators = [each.span() for each in _SEPARATOR.finditer(text) if each["outside"]]
    starts, ends = [0, *(end for _, end in separators)], [*(start for start, _ in separators), len(text)]
    spans: list[tuple[int, int]] = []
    for start, end in zip(starts, ends):
        if spans and _continues(case, text[slice(*spans[-1])], text[start:end].strip()):
            start = spans.pop()[0]
        spans.append((start, end))
    return dict(
        read_setting(case, text[start:end].strip()) for start, end in spans if text[start:end].strip()
    )


def _continues(case: WorkingMemory, setting: str, part: str) -> bool:
    """Whether what follows a comma belongs to the value before it."""
    name, sign, _ = setting.partition("=")
    if not sign or "=" in part or not part:
        return False
    if is_value(case.symbol(unquoted(name)), unquoted(part)):
        return True
    subject = unquoted(part.removeprefix("not "))
    return subject not in case.network.theory.vocabulary and not case.is_relation(subject)
