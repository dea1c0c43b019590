"""What only the shell and a consultation can do. Every module here declares its verbs with `@verb`."""

import inspect
import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import NamedTuple

from kbshell.consultation.outline import Explanation
from kbshell.shell.conclusions import show_explanation
from kbshell.shell.session import Session

# Takes the rest of the line as it was typed. An explanation that it returns is shown as a tree, or as JSON.
Action = Callable[[Session, str], Explanation | None]

_VERBS: dict[str, "Verb"] = {}


class Verb(NamedTuple):
    name: str
    usage: str
    consulting: bool  # whether it can be typed at a question too
    action: Action

    @property
    def help(self) -> str:
        return inspect.getdoc(self.action) or ""

    @property
    def summary(self) -> str:
        return self.help.partition("\n")[0]

    def perform(self, session: Session, text: str) -> None:
        explanation = self.action(session, text.removesuffix("--json").strip())
        if explanation and text.endswith("--json"):
            session.screen.json(explanation.to_json())
        elif explanation:
            show_explanation(session.screen, explanation)


def verb(name: str, usage: str = "", consulting: bool = False) -> Callable[[Action], Action]:
    def declare(action: Action) -> Action:
        _VERBS[name] = Verb(name, usage, consulting, action)
        return action

    return declare


@cache
def _declare_all() -> None:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")


def verbs() -> list[Verb]:
    """By module, whichever of them happened to be imported first."""
    _declare_all()
    return sorted(_VERBS.values(), key=lambda each: each.action.__module__)


def find_verb(line: str) -> tuple[Verb, str] | None:
    """The verb that a line begins with, the longest if several, and the rest of the line."""
    for each in sorted(verbs(), key=lambda each: -len(each.name)):
        words = each.name.split()
        typed = line.split(None, len(words))
        if typed[: len(words)] == words:
            return each, "".join(typed[len(words) :]).strip()
    return None
