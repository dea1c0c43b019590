"""The learning methods by name. Each family lists its own in METHODS, and is imported only when used."""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from kbshell import learning
from kbshell.errors import KbshellError, did_you_mean, listing
from kbshell.learning import classics
from kbshell.learning.learner import Learner

DEFAULT_METHOD = "kex+"


class Method(NamedTuple):
    name: str
    learner: str  # "package.module:Class"
    advice: str  # one line on when to use it
    incremental: bool = False


def families() -> list[ModuleType]:
    """The package of each family of learners."""
    folders = (classics, learning)
    packages = (each for f in folders for each in pkgutil.iter_modules(f.__path__, f"{f.__name__}."))
    return [import_module(each.name) for each in packages if each.ispkg]


@cache
def methods() -> dict[str, Method]:
    return {method.name: method for family in families() for method in getattr(family, "METHODS", ())}


def make_learner(name: str, **settings: object) -> Learner:
    """The learner of that name, with its default settings except for those given."""
    if name not in methods():
        hint = did_you_mean(name, methods()) or f"The methods are {listing(methods(), most=40)}."
        raise KbshellError(f"There is no method `{name}`. {hint}")
    learner: Learner = pkgutil.resolve_name(methods()[name].learner)(**settings)
    return learner
