"""Answers as people type them: `high`, `yes 0.8`, `income = 80000, not unemployed`."""

import re
from typing import Any

from kbshell.consultation.memory import WorkingMemory
from kbshell.engine.answers import interpret
from kbshell.errors import KbshellError
from kbshell.model import Kind, Symbol

UNKNOWN = ("unknown", "?", "null")

_SEPARATOR = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\((?:[^()]|\([^()]*\))*\)|(?P<outside>,|\sand\s)""")
_DEGREE = re.compile(r"(?P<answer>.*?)\s*(?:\(|(?<!\S))(?P<degree>[0-9]*\.?[0-9]+)\s*(?P<percent>%?)\)?")


def read_answer(symbol: Symbol, text: str) -> Any:
    """What a typed answer means. A value of the attribute wins over any other reading."""
    text = unquoted(text)
    if is_value(symbol, text):
        return text
    if text.casefold() in UNKNOWN:
        return None
    if symbol.kind.numeric:
        return text
    if symbol.kind is Kind.YES_NO:
        answer, degree = _with_degree(text)
        return answer if degree is None else degree if interpret(symbol, answer or True) else 1 - degree
    parts = [
        (unquoted(part), None) if is_value(symbol, unquoted(part)) else _with_degree(part)
        for part in text.split(",")
    ]
    if all(degree is None or not answer for answer, degree in parts):
        return [answer for answer, _ in parts] if len(parts) > 1 and symbol.kind is Kind.ANY_OF else text
    others = dict.fromkeys(symbol.values, 0.0) if symbol.kind is Kind.ANY_OF else {}
    return others | {answer: 1.0 if degree is None else degree for answer, degree in parts}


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
        return name, read_answer(case.symbol(name), text)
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
