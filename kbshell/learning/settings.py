"""A method's settings as people give them: by name, and often as text."""

import dataclasses
import math
from collections.abc import Iterable, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.learning.learner import Learner
from kbshell.learning.registry import make_learner

_TRUTH = {"yes": True, "true": True, "no": False, "false": False}
_WANTED = {int: "a whole number", float: "a number", bool: "yes or no", str: "text", NoneType: "none"}


def pairs(texts: Iterable[str], example: str = "max_rules=10") -> dict[str, str]:
    """Texts such as `key=value`, by key."""
    parts = [text.partition("=") for text in texts]
    for key, equals, _ in parts:
        if not equals:
            raise KbshellError(f"`{key}` needs a value, as in `{example}`.")
    return {key.strip(): value.strip() for key, _, value in parts}


def settings_of(method: str) -> dict[str, Any]:
    """The type of each setting of a method."""
    learner: Any = type(make_learner(method))
    types = get_type_hints(learner)
    return {field.name: types[field.name] for field in dataclasses.fields(learner)}


def configured(method: str, settings: Mapping[str, object], seed: int = 0) -> Learner:
    """The learner with some settings changed. Text is read as the type that its setting has."""
    types = settings_of(method)
    chosen: dict[str, object] = {"seed": seed} if "seed" in types else {}
    for spelling, value in settings.items():
        key = spelling.replace("-", "_")
        if key not in types:
            hint = did_you_mean(key, types) or f"Its settings are: {listing(types, most=30) or 'none'}."
            raise KbshellError(f"The method `{method}` has no setting `{spelling}`. {hint}")
        chosen[key] = _read(key, value, types[key]) if isinstance(value, str) else value
    return make_learner(method, **chosen)


def _read(key: str, text: str, type_: Any) -> object:
    options = get_args(type_) if get_origin(type_) in (Union, UnionType) else (type_,)
    for option in options:
        try:
            return _converted(text, option)
        except (ValueError, KeyError):
            continue
    wanted = (_WANTED.get(each) or " or ".join(map(str, get_args(each))) for each in options)
    raise KbshellError(f"The setting `{key}` takes {' or '.join(wanted)}, not `{text}`.")


def _converted(text: str, type_: Any) -> object:
    if get_origin(type_) is Literal:
        return {str(choice): choice for choice in get_args(type_)}[text]
    if get_origin(type_) is tuple:
        return tuple(_converted(part.strip(), get_args(type_)[0]) for part in text.split(",") if part)
    if type_ is bool:
        return _TRUTH[text.lower()]
    if type_ is NoneType:
        return {"none": None}[text.lower()]
    value = {int: int, float: float, str: str}[type_](text)
    if type_ is not str and not 0 <= value < math.inf:
        raise KbshellError(f"No setting can be `{text}`: it must be finite and not negative.")
    return value
